"""Estimates of an oracle's scores and MRR on the forgotten triples, computed without training an oracle."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Triples
from kau.graph.ranks import compute_mrr
from kau.model.model import Model
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import train_epoch
from kau.unlearning.request import Request

_PROXY_EPOCHS = 3
"""Training epochs of the proxy model, unless the request is small."""
_MAX_SMALL_REQUEST_SIZE = 300
"""Up to this many triples the proxy model trains for one epoch, because its error is below the noise in their MRR."""
_STEPS_PER_EPOCH = 467
"""Minimum optimizer steps for each proxy epoch. A small graph reaches it with smaller batches and more passes."""
_MIN_BATCH_SIZE = 256
"""Lower bound on the proxy model's batch size."""
_MAX_BATCH_SIZE = 1024
"""Upper bound on the proxy model's batch size."""
_MAX_PASS_COUNT = 200
"""Upper bound on the passes over K that a small graph makes to reach `_STEPS_PER_EPOCH`."""
_STAGE_COUNT = 12
"""Number of constant-rate stages in the linear decay of the proxy model's learning rate."""
_EVALUATION_STAGES = (0, 1, 3, _STAGE_COUNT - 1)
"""Indices of the stages after which the proxy model's fit is measured."""
_RELATIVE_INITIAL_STD = 0.2
"""Standard deviation of unconstrained initial entity embeddings, as a fraction of the original's scale."""
_RELATIVE_LEARNING_RATE = 0.035
"""The proxy model's mean learning rate, as a fraction of the original's scale."""
_SMALL_REQUEST_RELATIVE_LEARNING_RATE = 0.05
"""Replaces `_RELATIVE_LEARNING_RATE` for a small request."""
_MIN_FIT = 0.6
"""Lower bound on the fit in the MRR correction. Below a fit of 1, the MRR on unseen triples scales as its root."""
_FIT_TOLERANCE = 0.15
"""Amount by which the fit may exceed 1 without an MRR correction, because an oracle's fit can too."""
_EARLY_STOPPING_FIT = 1.5
"""Fit above which the proxy model's training stops."""
_FIT_SAMPLE_SIZE = 1000
"""Maximum number of retained triples that are ranked to measure the fit."""
_QUANTILE_SAMPLE_SIZE = 10_000
"""Maximum number of held-out triples, and of retained triples, whose score quantiles are matched."""


class OracleEstimate(NamedTuple):
    """The estimated behaviour of an oracle on the forget set."""

    scores: Tensor
    """One score for each of `request.forget_edges`."""
    target_mrr: float
    """The MRR of `request.forget_dev`."""


def estimate_oracle_scores(request: Request, rng: np.random.Generator) -> OracleEstimate:
    """Estimate an oracle's scores from `request.holdout`, or from a proxy model if that is empty."""
    return _estimate_from_holdout(request, rng) if len(request.holdout) else _estimate_from_proxy_model(request, rng)


def _sample_triples(triples: Triples, max_count: int, rng: np.random.Generator) -> Triples:
    return triples[rng.choice(len(triples), min(max_count, len(triples)), replace=False)]


def train_proxy_model(request: Request, rng: np.random.Generator) -> tuple[Model, float]:
    """Train random entity embeddings on K for a few epochs. The original's frozen relations speed up convergence.

    Returns:
        The proxy model, and its MRR on unseen triples as a multiple of an oracle's. That ratio is estimated from the
        fit, which is the proxy model's retained MRR divided by the original's.
    """
    original = request.original
    directed_triples = request.retain_edges
    if len(request.forget) > _MAX_SMALL_REQUEST_SIZE:
        epochs, relative_learning_rate = _PROXY_EPOCHS, _RELATIVE_LEARNING_RATE
    else:
        epochs, relative_learning_rate = 1, _SMALL_REQUEST_RELATIVE_LEARNING_RATE
    batch_size = int(np.clip(len(directed_triples) // _STEPS_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE))
    proxy_model = replace(original.copy(), recipe=original.recipe.model_copy(update={"batch_size": batch_size}))
    embeddings = proxy_model.weights.entity
    embeddings.copy_(torch.from_numpy(rng.standard_normal(original.weights.entity.shape, np.float32)))
    embeddings *= original.scale * (1 if proxy_model.backbone.constrain_entities else _RELATIVE_INITIAL_STD)
    optimizer = proxy_model.create_optimizer(TrainableParameters(relations=False))
    required_pass_count = math.ceil(epochs * _STEPS_PER_EPOCH / math.ceil(len(directed_triples) / batch_size))
    pass_count = max(epochs, min(required_pass_count, _MAX_PASS_COUNT))
    indices = np.concatenate([rng.permutation(len(directed_triples)) for _ in range(pass_count)])
    queries = create_queries(proxy_model, _sample_triples(request.retain, _FIT_SAMPLE_SIZE, rng), request.filter)
    original_mrr = compute_mrr(compute_ranks(original, queries))
    for stage, stage_indices in enumerate(np.array_split(indices, _STAGE_COUNT)):
        learning_rate = relative_learning_rate * original.scale * (2 - (2 * stage + 1) / _STAGE_COUNT)
        train_epoch(proxy_model, optimizer, directed_triples.take(stage_indices, axis=0), learning_rate, rng)
        if stage in _EVALUATION_STAGES:
            fit = compute_mrr(compute_ranks(proxy_model, queries)) / original_mrr
            if fit > _EARLY_STOPPING_FIT:
                break
    return proxy_model, math.sqrt(max(fit, _MIN_FIT)) if fit < 1 else max(1, fit - _FIT_TOLERANCE)


@torch.no_grad()
def _estimate_from_proxy_model(request: Request, rng: np.random.Generator) -> OracleEstimate:
    proxy_model, mrr_ratio = train_proxy_model(request, rng)
    return OracleEstimate(proxy_model.score(request.forget_edges), request.compute_forget_mrr(proxy_model) / mrr_ratio)


@torch.no_grad()
def _estimate_from_holdout(request: Request, rng: np.random.Generator) -> OracleEstimate:
    """Match each forgotten triple's quantile among retained scores to the same quantile among held-out scores."""
    model = request.original
    holdout = _sample_triples(request.holdout, _QUANTILE_SAMPLE_SIZE, rng)
    retained_scores = model.score_triples(_sample_triples(request.retain, _QUANTILE_SAMPLE_SIZE, rng)).sort().values
    holdout_scores, holdout_order = model.score_triples(holdout).sort()

    def match_quantiles(triples: Triples) -> Tensor:
        """Return an index into `holdout_scores` for each triple."""
        retained_indices = torch.searchsorted(retained_scores, model.score_triples(triples))
        return retained_indices * len(holdout_scores) // (len(retained_scores) + 1)

    matched_triples = holdout[holdout_order[match_quantiles(request.forget_dev)].cpu().numpy()]
    score_increases = holdout_scores[match_quantiles(request.forget)] - model.score_triples(request.forget)
    return OracleEstimate(
        model.score(request.forget_edges) + score_increases.repeat(1 + model.backbone.reciprocal),
        compute_mrr(compute_ranks(model, create_queries(model, matched_triples, request.filter))),
    )
