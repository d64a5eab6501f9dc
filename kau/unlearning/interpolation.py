"""Interpolation of a release to a target forget MRR. Both too little and too much depth reveal a deleted triple."""

import math
from collections.abc import Callable

import torch

from kau.model.model import Model

_BISECTION_STEPS = 7
"""Bisection steps, which locate the target to 1% of the distance between the two models."""
_MIN_NORM = 1e-12
"""Lower bound on a norm that is used as a divisor."""


def interpolate_to_target(
    measure_mrr: Callable[[Model], float],
    shallow_model: Model,
    deep_model: Model,
    target_mrr: float,
    max_fraction: float = 1,
    tolerance: float = 0,
) -> Model:
    """Bisect the line through two models, and return a new model whose `measure_mrr` is nearest `target_mrr`.

    Entity norms are interpolated too, so an embedding that has the same norm in both models keeps it.

    Args:
        measure_mrr: Returns a model's forget MRR, which is assumed to decrease along the line.
        shallow_model: The model at fraction 0 of the line.
        deep_model: The model at fraction 1.
        target_mrr: The MRR to approach.
        max_fraction: The upper bound of the search. A value above 1 extrapolates beyond `deep_model`.
        tolerance: The search stops early when the absolute MRR error is below this value.
    """
    model = shallow_model.copy()
    is_changed = (shallow_model.weights.entity != deep_model.weights.entity).any(dim=1, keepdim=True)
    embeddings = model.weights.entity
    norms = [end.weights.entity.norm(dim=1, keepdim=True).where(is_changed, 1) for end in (shallow_model, deep_model)]

    def interpolate_weights(fraction: float) -> Model:
        # In place, because a copy of a large embedding matrix is a large fraction of a job's memory.
        for start, end, embedding_matrix in zip(shallow_model.weights, deep_model.weights, model.weights, strict=True):
            torch.lerp(start, end, fraction, out=embedding_matrix)
        embeddings.div_(embeddings.norm(dim=1, keepdim=True).clamp(min=_MIN_NORM).where(is_changed, 1)).mul_(
            norms[0].lerp(norms[1], fraction)
        )
        return model

    # The MRR of a few triples is a step function, so the final bound with the smaller error is returned.
    bounds = [0.0, max_fraction]
    errors = [math.inf, math.inf]
    for _ in range(_BISECTION_STEPS):
        fraction = sum(bounds) / 2
        mrr_error = measure_mrr(interpolate_weights(fraction)) - target_mrr
        if abs(mrr_error) < tolerance:
            return model
        bounds[mrr_error < 0], errors[mrr_error < 0] = fraction, abs(mrr_error)
    return interpolate_weights(bounds[errors[1] < errors[0]])
