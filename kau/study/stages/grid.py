"""Apply every update of a grid to one model."""

from pathlib import Path

from kau.auditing.curves import measure_curves
from kau.auditing.grid import Grid
from kau.engine.factory import ComputeConfig
from kau.graph.split import Split
from kau.model.model import Model
from kau.support.arrays import write_arrays
from kau.support.checkpoints import CheckpointManager

_FORMAT_VERSION = 1
"""The version of the grid file that this stage writes."""


def run_stage(
    grid: Grid, compute: ComputeConfig, split: Path, release: Path, out: Path, checkpoints: CheckpointManager
) -> None:
    """Write the `GridCurves` of `release` to `out`."""
    curves = measure_curves(Model.load(release, compute), Split.load(split), grid, grid.updates, checkpoints)
    write_arrays(out, "grid", _FORMAT_VERSION, curves._asdict(), {})
