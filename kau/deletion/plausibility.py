"""Checks that triples can be the training set of a model that stores no hash of it."""

import numpy as np

from kau.graph.index import Triples, compute_endpoint_mask
from kau.graph.queries import RankingFilter
from kau.model.model import Model
from kau.support.randomness import create_rng
from kau.training.evaluation import compute_ranks, create_queries

_SAMPLE_SIZE = 300
"""Gives the mean relative rank a standard error below 0.02."""
_MAX_RELATIVE_RANK = 0.3
"""Chance is 0.5, and a converged model is below 0.05 on its training triples."""
_REVERSAL_FACTOR = 1.5
"""Triples may rank this many times worse than their reversals, because a symmetric relation ranks both equally."""
_REVERSAL_TOLERANCE = 0.01
"""Absolute tolerance of the comparison with the reversals, in mean relative rank."""
_MIN_ENTITY_COVERAGE = 0.9
"""A validation file ranks far above chance too, but it mentions fewer of the entities."""


def find_rank_anomaly(model: Model, triples: Triples, training_set: Triples) -> str | None:
    """Return why `model` does not rank `triples`, a subset of `training_set`, like trained ones, or None if it does."""
    sample = triples[create_rng(0, "plausibility").permutation(len(triples))[:_SAMPLE_SIZE]]
    rank_filter = RankingFilter(training_set, *model.vocabulary.sizes)
    relative_rank, reversed_relative_rank = (
        float(np.mean(compute_ranks(model, create_queries(model, oriented_triples, rank_filter)) - 1))
        / model.n_entities
        for oriented_triples in (sample, sample[:, ::-1])
    )
    if relative_rank > _REVERSAL_FACTOR * reversed_relative_rank + _REVERSAL_TOLERANCE:
        return "rank better with head and tail swapped"
    if relative_rank > _MAX_RELATIVE_RANK:
        return f"rank below {relative_rank:.0%} of the entities on average, where chance is 50%"
    return None


def find_coverage_anomaly(model: Model, triples: Triples) -> str | None:
    """Return why `triples` mention too few of the model's entities to be its training set, or None."""
    entity_count = int(compute_endpoint_mask(triples, model.n_entities).sum())
    if entity_count < _MIN_ENTITY_COVERAGE * model.n_entities:
        return f"mention only {entity_count:,} of its {model.n_entities:,} entities"
    return None
