"""The engine interface, which all training, unlearning and ranking code uses."""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kau.backbones.base import Backbone, Weights
from kau.engine.optimizer import Algorithm, Optimizer, TrainableParameters
from kau.graph.index import Ids, Mask, Triples
from kau.graph.queries import Queries
from kau.support.errors import KauError


class ScoreJacobian(ABC):
    """`Φ` at fixed weights. Row `i` is the gradient of directed triple `i`'s score with respect to the entities."""

    scores: Tensor
    """Shape (n,): the scores of the directed triples."""
    squared_norms: Tensor
    """Shape (n, 2): the squared norm of each triple's gradient with respect to its head and to its tail."""
    degrees: Tensor
    """Shape (n, 2): the degree of each triple's head and tail in the graph of these triples."""

    def __init__(self, directed_triples: Triples, device: torch.device) -> None:
        endpoints = directed_triples[:, ::2]
        self.degrees = torch.as_tensor(np.bincount(endpoints.ravel()).astype(np.float32)[endpoints], device=device)

    @abstractmethod
    def compute_jvp(self, entity_vectors: Tensor) -> Tensor:
        """Compute `Φ · entity_vectors`, of shape (n,). `entity_vectors` has the entity embedding matrix's shape."""

    @abstractmethod
    def compute_vjp(self, coefficients: Tensor) -> Tensor:
        """Compute `Φᵀ · coefficients`, of the entity embedding matrix's shape. `coefficients` has shape (n,)."""

    def multiply_gram(self, coefficients: Tensor) -> Tensor:
        """Compute `ΦΦᵀ · coefficients`. The argument and the result have shape (n,)."""
        return self.compute_jvp(self.compute_vjp(coefficients))


class Engine(ABC):
    """Scoring, optimization and ranking for one backbone. Triples are directed: ids index the embedding matrices."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone

    @abstractmethod
    def score(self, weights: Weights, triples: Triples, negatives: Ids | None = None) -> Tensor:
        """Return the differentiable scores of `triples`, which has shape (n, 3).

        Args:
            negatives: Shape (n, k): the negative samples of each triple, as `2 * entity + side`.

        Returns:
            Shape (n,), or with `negatives` shape (n, 1 + k), where column 0 is the score of the triple itself.
        """

    @abstractmethod
    def create_optimizer(
        self, weights: Weights, trainable: TrainableParameters, algorithm: Algorithm = "adam"
    ) -> Optimizer:
        """Return an optimizer with no steps taken, which changes `weights` in place."""

    @abstractmethod
    def compute_jacobian(self, weights: Weights, directed_triples: Triples, endpoint_mask: Mask) -> ScoreJacobian:
        """Compute `Φ` at `weights`. `endpoint_mask`, of shape (n, 2), selects the heads and tails to differentiate."""

    @abstractmethod
    def _compute_ranks(self, weights: Weights, queries: Queries) -> NDArray[np.float32]:
        """Return the filtered ranks, with NaN for a query that has a NaN score."""

    def compute_ranks(self, weights: Weights, queries: Queries) -> NDArray[np.float32]:
        """Return each query's filtered rank, starting at 1. Tied scores get their mean rank.

        Raises:
            KauError: If a weight is not finite or a score is NaN.
        """
        if not all(math.isfinite(matrix.detach().sum()) for matrix in weights):
            raise KauError("cannot compute ranks: the model has NaN or infinite weights")
        ranks = self._compute_ranks(weights, queries)
        if np.isnan(ranks).any():
            raise KauError("cannot compute ranks: the model returns NaN scores")
        return ranks
