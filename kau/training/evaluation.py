"""Filtered ranking of triples."""

import numpy as np

from kau.graph.index import Triples
from kau.graph.queries import Queries, RankingFilter
from kau.graph.ranks import Ranks
from kau.model.model import Model


def create_queries(model: Model, triples: Triples, query_filter: RankingFilter) -> Queries:
    """Return the tail and head query of each triple, valid for any model with the same vocabulary and backbone."""
    return query_filter.create_queries(triples, model.backbone.reciprocal)


def compute_ranks(model: Model, queries: Queries) -> Ranks:
    """Return the filtered ranks for the result of `create_queries`, of shape (n, 2): tail query, then head query.

    Raises:
        KauError: If a weight is not finite or a score is NaN.
    """
    return np.ascontiguousarray(model.engine.compute_ranks(model.weights, queries).reshape(2, -1).T)
