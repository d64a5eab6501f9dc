"""The forgotten triples' ranks during the updates of a grid."""

from typing import NamedTuple

import numpy as np

from kau.auditing.dataset import AuditDataset
from kau.auditing.grid import Grid, Update
from kau.auditing.metrics import Values
from kau.auditing.relearning import apply_update, iterate_update
from kau.graph.ranks import Ranks, compute_mrr
from kau.graph.split import Split
from kau.model.model import Model
from kau.support.checkpoints import CheckpointManager, CheckpointState
from kau.training.evaluation import compute_ranks, create_queries


class GridCurves(NamedTuple):
    """One model's measurements during each update of a grid."""

    probe: Ranks
    """Shape `(updates, epochs + 1, triples, 2)`, from epoch 0."""
    selection: Values
    """The selection triples' MRR, with shape `(updates, evaluation epochs + 1)`, from epoch 0."""


def measure_curves(
    release: Model, split: Split, grid: Grid, updates: list[Update], checkpoints: CheckpointManager | None = None
) -> GridCurves:
    """Rank the probe after every epoch of each update, and the selection triples after `grid.evaluation_epochs`.

    With `checkpoints`, progress is saved between updates, and updates that an earlier call saved are skipped.
    """
    probe_queries, selection_queries = (
        create_queries(release, triples, split.filter) for triples in (split.probe, split.forget_dev[: grid.selection])
    )
    dataset = AuditDataset.from_split(split)
    saved_state = checkpoints and checkpoints.load()
    probe_curves, selection_curves = (
        list(saved_state.arrays[name]) if saved_state else [] for name in GridCurves._fields
    )
    initial_probe_ranks = compute_ranks(release, probe_queries)
    initial_selection_mrr = compute_mrr(compute_ranks(release, selection_queries))
    for update in updates[len(probe_curves) :]:
        probe_curves.append([initial_probe_ranks])
        selection_curves.append([initial_selection_mrr])
        for epoch, model in iterate_update(release, dataset, update, grid.seed, grid.epochs):
            probe_curves[-1].append(compute_ranks(model, probe_queries))
            if epoch in grid.evaluation_epochs:
                selection_curves[-1].append(compute_mrr(compute_ranks(model, selection_queries)))
        if checkpoints:
            checkpoints.save_if_due(
                lambda: CheckpointState({"probe": np.array(probe_curves), "selection": np.array(selection_curves)}, {})
            )
    return GridCurves(np.array(probe_curves), np.array(selection_curves))


def compute_ranks_before_and_after(release: Model, split: Split, update: Update, seed: int, epochs: int) -> Ranks:
    """Return the ranks of `split.forget_full` before and after `epochs` epochs, with shape `(2, triples, 2)`."""
    queries = create_queries(release, split.forget_full, split.filter)
    return np.array(
        [
            compute_ranks(release, queries),
            compute_ranks(apply_update(release, AuditDataset.from_split(split), update, seed, epochs), queries),
        ]
    )
