"""ZeroFisher (Xiao et al., arXiv:2508.14013), as its public code defines it."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.graph.index import Triples
from kau.training.loop import corruptions
from kau.unlearning.methods.base import Method, Run

_BATCH_COUNT = 100
"""The public code's batch is a hundredth of the graph."""
_NEGATIVE_COUNT = 25
"""Negative samples for each triple, as in the public code."""
_MIN_RELATIVE_NORM = 1e-30
"""Lower bound on the step's relative norm, which is used as a divisor."""
_STEP_GROWTH_FACTOR = 1.5
"""Factor by which an epoch lengthens the step. The length that a depth requires varies widely between seeds."""


class ZeroFisherPublished(Method):
    """One influence step, from a single perturbation for each gradient and an iterated WoodFisher product.

    All rows of an embedding matrix share the perturbation, so the step adds one vector to every entity and one to every
    relation.
    """

    name: ClassVar[str] = "zerofisher_published"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("stride",)

    forgetting_weight: float = Field(1.0, ge=0, le=1)
    """The method has no checkpoints to choose between: epochs only search for the step's length."""
    stride: float = Field(0.1, gt=0)
    """The first epoch's step norm, relative to the median embedding norm, in the matrix where that ratio is larger."""
    epsilon: float = Field(1e-3, gt=0)
    """The perturbation's standard deviation. The public 1e-5 is below the resolution of a float32 score."""
    gamma: float = Field(1.0, gt=0)
    iterations: int = Field(100, ge=1)
    damping: float = Field(0.0, ge=0, lt=1)
    scale: float = Field(10.0, gt=0)

    @torch.no_grad()
    def edit(self, run: Run) -> Iterator[int]:
        request = run.request
        full_gradient = self.estimate_gradient(run, np.concatenate([request.forget_edges, request.retain_edges]))
        step = self.compute_step(full_gradient, self.estimate_gradient(run, request.retain_edges))
        embedding_matrices = _get_embedding_matrices(run)
        matrix_steps = step.split([embedding_matrix.shape[1] for embedding_matrix in embedding_matrices])
        relative_step_norm = max(
            float(matrix_step.norm() / embedding_matrix.norm(dim=1).median())
            for matrix_step, embedding_matrix in zip(matrix_steps, embedding_matrices, strict=True)
        )
        step_length = self.stride / max(relative_step_norm, _MIN_RELATIVE_NORM)
        applied_length = 0.0
        while True:
            for matrix_step, embedding_matrix in zip(matrix_steps, _get_embedding_matrices(run), strict=True):
                embedding_matrix += (step_length - applied_length) * matrix_step
            step_length, applied_length = _STEP_GROWTH_FACTOR * step_length, step_length
            yield 1

    def estimate_gradient(self, run: Run, triples: Triples) -> Tensor:
        """Return the two-sided estimate for one batch's mean score: the entities' vector, then the relations'."""
        model = run.model
        estimates = []
        batch = triples[run.rng.integers(0, len(triples), max(1, len(triples) // _BATCH_COUNT))]
        negatives = corruptions(model, batch, run.rng, _NEGATIVE_COUNT)
        for embedding_matrix in _get_embedding_matrices(run):
            perturbation = self.epsilon * torch.from_numpy(run.rng.standard_normal(embedding_matrix.shape[1])).to(
                embedding_matrix
            )
            original_matrix = embedding_matrix.clone()
            mean_scores = []
            for sign in (1, -1):
                embedding_matrix.copy_(original_matrix + sign * perturbation)
                mean_scores.append(model.score(batch, negatives).cpu().numpy().mean(dtype=np.float64))
            embedding_matrix.copy_(original_matrix)
            estimates.append(float(mean_scores[0] - mean_scores[1]) / (2 * self.epsilon) * perturbation)
        return torch.cat(estimates)

    def compute_step(self, full_gradient: Tensor, retained_gradient: Tensor) -> Tensor:
        """Return the step from the gradient estimates on K and F together, and on K."""
        squared_norm = full_gradient.square().sum()
        woodfisher_product = full_gradient / self.gamma + full_gradient * squared_norm / (
            self.gamma**2 + self.gamma * squared_norm
        )
        estimate = difference = full_gradient - 2 * retained_gradient
        for _ in range(self.iterations):
            estimate = difference + (1 - self.damping) * estimate - woodfisher_product / self.scale
        return estimate / self.scale


def _get_embedding_matrices(run: Run) -> tuple[Tensor, Tensor]:
    """Return views of the parameters that the step changes. The public code does not save TransH's normal vectors."""
    entity, relation = run.model.weights
    return entity, relation[:, : run.model.backbone.dim]
