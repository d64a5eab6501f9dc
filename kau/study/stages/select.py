"""Select a method's worst update and peak epoch, and rank all of its releases at that point."""

from pathlib import Path

import numpy as np

from kau.auditing.curves import GridCurves, compute_ranks_before_and_after, measure_curves
from kau.auditing.grid import Grid
from kau.auditing.selection import select_peak_epoch, select_worst_cell, select_worst_update
from kau.engine.factory import ComputeConfig
from kau.graph.ranks import Ranks
from kau.graph.split import Split
from kau.model.model import Model
from kau.study.analysis.audits import Audit
from kau.support.arrays import read_arrays
from kau.training.evaluation import compute_ranks, create_queries

_GRID_FORMAT_VERSION = 1
"""The newest version of the grid file that this stage reads."""


def run_stage(
    grid: Grid,
    compute: ComputeConfig,
    split: Path,
    original: Path,
    releases: list[Path],
    grids: list[Path],
    oracles: list[Path],
    oracle_grid: Path,
    out: Path,
) -> None:
    """Write the arm's `Audit` to `out`.

    `grids` has the results of the whole grid for the first releases. The others receive only the selected update.
    """
    data_split = Split.load(split)
    oracle_curves, *release_curves = (
        GridCurves(**read_arrays(path, "grid", _GRID_FORMAT_VERSION)[0]) for path in (oracle_grid, *grids)
    )
    probe_ranks, selection_mrr = (np.array(part) for part in zip(*release_curves, strict=True))
    worst_update = select_worst_update(probe_ranks, oracle_curves.probe)
    # The other seeds need only the probe.
    probe_grid = grid.model_copy(update={"selection": 1})
    curves = list(probe_ranks[:, worst_update])
    for path in releases[len(grids) :]:
        curves.append(
            measure_curves(Model.load(path, compute), data_split, probe_grid, [grid.updates[worst_update]]).probe[0]
        )
    epoch = select_peak_epoch(np.array(curves), oracle_curves.probe[worst_update])

    full_update, epoch_index = select_worst_cell(selection_mrr, oracle_curves.selection)
    full_epoch = grid.evaluation_epochs[epoch_index]
    full_ranks = {
        path: compute_ranks_before_and_after(
            Model.load(path, compute), data_split, grid.updates[full_update], grid.seed, full_epoch
        )
        for path in dict.fromkeys([*releases, *oracles])
    }

    def rank_models(paths: list[Path], subset_name: str) -> Ranks:
        models = (Model.load(path, compute) for path in paths)
        return np.array(
            [
                compute_ranks(model, create_queries(model, getattr(data_split, subset_name), data_split.filter))
                for model in models
            ]
        )

    Audit(
        grid=grid,
        update=worst_update,
        epoch=epoch,
        full_update=full_update,
        full_epoch=full_epoch,
        n_selection=len(data_split.forget_dev[: grid.selection]),
        n_forget=len(data_split.forget),
        release_grids=probe_ranks,
        oracle_grid=oracle_curves.probe,
        release_selection=selection_mrr,
        oracle_selection=oracle_curves.selection,
        curves=np.array(curves),
        original=rank_models([original], "forget_full")[0],
        releases=np.array([full_ranks[path] for path in releases]),
        oracles=np.array([full_ranks[path] for path in oracles]),
        retain=rank_models(releases, "retain_report"),
        oracle_retain=rank_models(oracles[:1], "retain_report")[0],
        test=rank_models(releases, "test"),
    ).save(out)
