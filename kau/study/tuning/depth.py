"""The estimate of forget MRR by which releases are matched to a depth."""

from collections.abc import Callable

import numpy as np

from kau.auditing.metrics import Values
from kau.graph.index import Triples
from kau.graph.ranks import compute_reciprocal_ranks
from kau.graph.split import Split
from kau.model.model import Model
from kau.training.evaluation import compute_ranks, create_queries


def measure_reciprocal_ranks(model: Model, split: Split, triples: Triples) -> Values:
    """Return the reciprocal ranks of `triples` under `split.filter`, which the result tables use.

    Depth under a method's filter, which contains only F and K, differs by up to 0.04.
    """
    return compute_reciprocal_ranks(compute_ranks(model, create_queries(model, triples, split.filter)))


def fit_development_weights(original: Model, oracle: Model, split: Split) -> Values:
    """Return weights for `split.forget_dev` under which both models have their MRR on `split.forget_full`.

    The weighted sum is the regression estimator of survey sampling. Its error is a fifth below the plain mean's.
    """
    triples = np.concatenate([split.forget_dev, split.forget_full])
    development_count = len(split.forget_dev)
    reciprocal_ranks = [measure_reciprocal_ranks(model, split, triples) for model in (original, oracle)]
    predictors = np.stack([np.ones(len(triples)), *reciprocal_ranks])
    return np.linalg.lstsq(predictors[:, :development_count], predictors[:, development_count:].mean(axis=1))[0]


def create_mrr_estimator(split: Split, weights: Values) -> Callable[[Model], float]:
    """Return a function that estimates a model's MRR on `split.forget_full` from its development ranks alone."""
    return lambda model: float(weights @ measure_reciprocal_ranks(model, split, split.forget_dev))
