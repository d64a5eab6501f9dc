"""Draw one figure."""

import importlib
from pathlib import Path

import matplotlib as mpl

from kau.study.analysis.measurements import Measurements
from kau.support.files import write_atomically
from kau.support.plot_style import STYLE


def run_stage(name: str, measurements: list[Path], out: list[Path]) -> None:
    """Render the figure `name` to each file of `out`, in the format that its suffix specifies."""
    with mpl.rc_context(STYLE):
        figure = importlib.import_module(f"kau.study.figures.{name}").draw_figure(Measurements(measurements))
        for file in out:
            with write_atomically(file) as temporary_file:
                figure.savefig(temporary_file, metadata={"CreationDate": None} if file.suffix == ".pdf" else None)
