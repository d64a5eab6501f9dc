"""Selecting, by training ranks, among the interpretations of a checkpoint that does not record its score function."""

from collections.abc import Sequence

import numpy as np

from kau.graph.index import Triples
from kau.graph.queries import RankingFilter
from kau.model.model import Model
from kau.support.randomness import create_rng
from kau.training.evaluation import compute_ranks, create_queries

_SAMPLE_SIZE = 2000
"""The maximum number of training triples that are ranked."""
_MIN_Z_SCORE = 3.0
"""The best model must outperform every other model, and random ranking, by this many standard errors."""


def _is_significant(differences: np.ndarray) -> bool:
    return bool(differences.mean() * np.sqrt(len(differences)) > _MIN_Z_SCORE * differences.std(ddof=1))


def select_by_training_ranks(models: Sequence[Model], triples: Triples) -> int | None:
    """Return the index of the model that ranks the training `triples` best, or None if none clearly does."""
    if len(triples) < 2:
        return None
    sample = triples[create_rng(0, "conventions").permutation(len(triples))[:_SAMPLE_SIZE]]
    ranking_filter = RankingFilter(triples, *models[0].vocabulary.sizes)
    rank_arrays = [
        compute_ranks(model, create_queries(model, sample, ranking_filter)).reshape(len(sample), -1) for model in models
    ]
    log_ranks = [np.log(ranks).mean(axis=1) for ranks in rank_arrays]
    best_index = int(np.argmin([values.mean() for values in log_ranks]))
    margins = [values - log_ranks[best_index] for index, values in enumerate(log_ranks) if index != best_index]
    margin_over_chance = (models[0].n_entities + 1) / 2 - rank_arrays[best_index].mean(axis=1)
    return best_index if all(map(_is_significant, [margin_over_chance, *margins])) else None
