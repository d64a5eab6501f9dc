"""The target scores and the terms of the forgetting loss."""

import numpy as np
import torch
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Triples
from kau.model.model import Model
from kau.training.loop import corruptions
from kau.unlearning.methods.base import Run

_CHUNK_SIZE = 1 << 13
"""Number of directed triples whose negative samples are drawn and scored in one call."""
_MIN_NORM = 1e-12
"""Lower bound on a norm that is used as a divisor."""


@torch.no_grad()
def compute_target_scores(
    model: Model,
    directed_triples: Triples,
    alpha: float,
    negative_count: int,
    quantile: float,
    rng: np.random.Generator,
) -> Tensor:
    """Return `τ = s + α·max(0, q − s)` for each directed triple, with shape `(n,)`.

    `s` is the triple's score, and `q` is the `quantile` of the scores of its `negative_count` negative samples.
    """
    quantile_index = quantile * (negative_count - 1)
    lower_index = int(quantile_index)
    target_chunks = []
    for start in range(0, len(directed_triples), _CHUNK_SIZE):
        chunk = directed_triples[start : start + _CHUNK_SIZE]
        scores = model.score(chunk, corruptions(model, chunk, rng, negative_count))
        # The interpolated quantile depends only on the lowest scores.
        lowest_scores = scores[:, 1:].topk(min(lower_index + 2, negative_count), largest=False).values
        positive_scores = scores[:, 0]
        quantile_scores = lowest_scores[:, lower_index].lerp(lowest_scores[:, -1], quantile_index - lower_index)
        target_chunks.append(positive_scores + alpha * (quantile_scores - positive_scores).relu())
    return torch.cat(target_chunks)


def compute_pessimistic_score(current_scores: Tensor, anticipated_scores: Tensor) -> Tensor:
    """Return `p = s̃ + stopgrad(min(s, s̃) − s̃)`: the lower score, always with the gradient of the anticipated `s̃`."""
    return anticipated_scores + (torch.minimum(current_scores, anticipated_scores) - anticipated_scores).detach()


def compute_forgetting_loss(target_scores: Tensor, scores: Tensor) -> Tensor:
    """Return `mean max(0, τ − p)²`, where `τ` is `target_scores` and `p` is `scores`."""
    return (target_scores - scores).relu().square().mean()


def compute_preservation_loss(run: Run, weights: Weights, sample_size: int) -> Tensor:
    """Return `mean (s(θ) − s(θ₀))²` over retained directed triples, sampled with replacement from `run.rng`."""
    indices = run.rng.integers(0, len(run.request.retain_edges), sample_size)
    scores = run.model.engine.score(weights, run.request.retain_edges.take(indices, axis=0))
    return (scores - run.request.retain_scores[indices]).square().mean()


def compute_row_distances(run: Run, weights: Weights) -> Tensor:
    """Return each involved embedding's distance from the original's, as a fraction of the original's norm."""
    original_embeddings = run.request.original.weights.entity
    distances = (weights.entity - original_embeddings).norm(dim=1) / original_embeddings.norm(dim=1).clamp(
        min=_MIN_NORM
    )
    return distances[torch.from_numpy(run.request.involved)]
