"""Select the loss by validation MRR, and measure its oracle under updates near the highest benign rate."""

from functools import partial
from pathlib import Path
from typing import Any

from kau.auditing.calibration import measure_cells
from kau.auditing.grid import Grid
from kau.engine.factory import ComputeConfig
from kau.graph.ranks import compute_mrr
from kau.graph.split import Split
from kau.model.model import Model
from kau.study.analysis.calibration import choose_next_rate
from kau.support.checkpoints import CheckpointManager, CheckpointState
from kau.support.files import write_json
from kau.training.evaluation import compute_ranks, create_queries


def _compute_retention(cells: list[dict[str, Any]]) -> dict[float, float]:
    """Return the lowest fraction of its retained MRR that the oracle keeps, for each rate."""
    return {
        rate: min(1 + cell["retain_change"] / cell["retain_mrr"] for cell in cells if cell["rate"] == rate)
        for rate in {cell["rate"] for cell in cells}
    }


def run_stage(
    grid: Grid, compute: ComputeConfig, split: Path, oracles: list[Path], out: Path, checkpoints: CheckpointManager
) -> None:
    """Write the calibration cells to `out`. `oracles` has one model per loss, and `grid` has one neighbour count."""
    data_split = Split.load(split)
    models = {model.recipe.loss: model for model in (Model.load(path, compute) for path in oracles)}
    valid_mrr = {
        loss: compute_mrr(compute_ranks(model, create_queries(model, data_split.valid, data_split.filter)))
        for loss, model in models.items()
    }
    best_loss = max(valid_mrr, key=valid_mrr.__getitem__)
    loss_columns = {"loss": best_loss, **{f"valid_mrr_{name}": value for name, value in valid_mrr.items()}}
    cells = saved_state.values["cells"] if (saved_state := checkpoints.load()) else []
    while (rate := choose_next_rate(grid.get_rates(grid.neighbours[0]), _compute_retention(cells))) is not None:
        for update in (update for update in grid.updates if update.rate == rate):
            cells += [
                loss_columns | update._asdict() | cell
                for cell in measure_cells(models[best_loss], data_split, grid, update)
            ]
        checkpoints.save_if_due(partial(CheckpointState, {}, {"cells": cells}))
    write_json(out, {"cells": cells})
