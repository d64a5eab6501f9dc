"""Concatenate one kind of result from every arm's inspection into a measurement file."""

from pathlib import Path
from typing import Any

import pandas as pd

from kau.study.analysis.measurements import write_measurement
from kau.support.files import read_json


def run_stage(arms: list[dict[str, Any]], inspections: list[Path], out: Path) -> None:
    """Write the rows under the key `out.stem` of each inspection, prefixed with the labels of its arm."""
    rows = [arm | row for arm, path in zip(arms, inspections, strict=True) for row in read_json(path)[out.stem]]
    write_measurement(out, pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(arms[0])))
