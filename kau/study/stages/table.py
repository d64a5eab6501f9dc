"""Write one table."""

import importlib
from pathlib import Path

from kau.study.analysis.measurements import Measurements
from kau.study.catalog import TABLES
from kau.study.rendering.table_files import write_table


def run_stage(name: str, measurements: list[Path], out: list[Path]) -> None:
    """Write the table `name` to each file of `out`, in the format that its suffix specifies."""
    frame = importlib.import_module(f"kau.study.tables.{name}").build_table(Measurements(measurements))
    for file in out:
        write_table(frame, TABLES[name], file)
