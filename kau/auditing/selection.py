"""Selection of the update and the epoch at which a method's Leak is largest.

Ranks here have the shape `(..., epochs + 1, triples, 2)` and cover the whole probe, the selection half first.
"""

import numpy as np

from kau.auditing.metrics import Values, compute_leak
from kau.graph.ranks import Ranks, compute_reciprocal_ranks

_SELECTION_HALF = 0
"""Index of the half of the probe on which the update and the epoch are selected."""
_REPORT_HALF = 1
"""Index of the half of the probe on which the metrics are reported."""


def _compute_half_mrr(ranks: Ranks, half_index: int) -> Values:
    return np.asarray(compute_reciprocal_ranks(np.split(ranks, 2, axis=-2)[half_index]).mean(axis=-1))


def compute_report_curves(ranks: Ranks) -> Values:
    """Return the forget MRR by epoch on the probe's report half, which no selection uses."""
    return _compute_half_mrr(ranks, _REPORT_HALF)


def _compute_mean_leak(releases: Ranks, oracle: Ranks) -> Values:
    """Return Leak on the selection half from epoch 1, averaged over seeds, the first axis of `releases`."""
    return np.asarray(
        compute_leak(_compute_half_mrr(releases, _SELECTION_HALF), _compute_half_mrr(oracle, _SELECTION_HALF)).mean(
            axis=0
        )[..., 1:]
    )


def select_worst_update(releases: Ranks, oracle: Ranks) -> int:
    """Return the index of the update with the largest peak Leak, averaged over seeds.

    The leading axes are `(seeds, updates)` for `releases`, and `(updates,)` for `oracle`.
    """
    return int(_compute_mean_leak(releases, oracle).max(axis=-1).argmax())


def select_peak_epoch(releases: Ranks, oracle: Ranks) -> int:
    """Return the epoch, from 1, at which one update's mean Leak peaks. `releases` has the seeds as a leading axis."""
    return 1 + int(_compute_mean_leak(releases, oracle).argmax())


def select_worst_cell(releases: Values, oracle: Values) -> tuple[int, int]:
    """Return the indices of the update and of the evaluation epoch with the largest Leak, averaged over seeds.

    The arguments are `GridCurves.selection`, and `releases` has the seeds as a leading axis.
    """
    leaks = compute_leak(releases, oracle).mean(axis=0)[:, 1:]
    update_index, epoch_index = np.unravel_index(leaks.argmax(), leaks.shape)
    return int(update_index), int(epoch_index)
