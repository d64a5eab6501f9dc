"""Metrics that are computed from ranks."""

import numpy as np
from numpy.typing import NDArray

Ranks = NDArray[np.float32]
"""Shape `(..., triple_count, 2)`: each triple's rank in its tail query and in its head query."""


def compute_reciprocal_ranks(ranks: Ranks) -> NDArray[np.float64]:
    """Return each triple's reciprocal rank, averaged over its two queries, of shape (..., triple_count)."""
    return np.asarray((1 / ranks.astype(np.float64)).mean(axis=-1))


def compute_mrr(ranks: Ranks) -> float:
    """Return the mean reciprocal rank over all queries."""
    return float(compute_reciprocal_ranks(ranks).mean())


def compute_hits(ranks: Ranks, k: int) -> float:
    """Return Hits@k: the fraction of the queries whose rank is at most `k`."""
    return float((ranks <= k).mean())
