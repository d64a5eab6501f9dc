"""The effect of an update on an oracle. No unlearning method takes part, so calibration cannot favour one."""

from collections.abc import Iterator

import numpy as np

from kau.auditing.dataset import AuditDataset
from kau.auditing.grid import Grid, Update
from kau.auditing.relearning import iterate_update
from kau.auditing.statistics import NORMAL_QUANTILE
from kau.graph.ranks import compute_reciprocal_ranks
from kau.graph.split import Split
from kau.model.model import Model
from kau.training.evaluation import compute_ranks, create_queries

_MAX_NEW_TRIPLES = 1000
"""Maximum number of never-trained triples that are ranked. Their MRR gain is large, so a small sample measures it."""


def measure_cells(oracle: Model, split: Split, grid: Grid, update: Update) -> Iterator[dict[str, float]]:
    """Apply `update` to a copy of `oracle`, and yield a record after each of `grid.evaluation_epochs`.

    A record has `epoch` and, for each of the subsets `retain`, `forget` and `new`, the MRR before the update
    (`<subset>_mrr`), its change (`<subset>_change`) and that change's 95% half width (`<subset>_noise`).
    """
    subsets = {
        "retain": split.retain_dev,
        "forget": split.forget_dev[: grid.selection],
        "new": split.never_trained[:_MAX_NEW_TRIPLES],
    }
    queries_by_subset = {name: create_queries(oracle, triples, split.filter) for name, triples in subsets.items()}
    initial_reciprocal_ranks = {
        name: compute_reciprocal_ranks(compute_ranks(oracle, queries)) for name, queries in queries_by_subset.items()
    }
    for epoch, model in iterate_update(oracle, AuditDataset.from_split(split), update, grid.seed, grid.epochs):
        if epoch in grid.evaluation_epochs:
            cell: dict[str, float] = {"epoch": epoch}
            for name, queries in queries_by_subset.items():
                change = compute_reciprocal_ranks(compute_ranks(model, queries)) - initial_reciprocal_ranks[name]
                cell |= {
                    f"{name}_mrr": float(initial_reciprocal_ranks[name].mean()),
                    f"{name}_change": float(change.mean()),
                    f"{name}_noise": float(NORMAL_QUANTILE * change.std() / np.sqrt(len(change))),
                }
            yield cell
