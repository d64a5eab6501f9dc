"""The fused engine."""

import importlib
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from kau.backbones.base import Backbone, Weights
from kau.engine.base import Engine, ScoreJacobian
from kau.engine.fused.jacobian import QuantizedJacobian
from kau.engine.fused.losses import KernelLoss
from kau.engine.fused.matrix import EmbeddingMatrix, wrap_matrix
from kau.engine.fused.operations import EMPTY_MATRIX, Operations, make_contiguous
from kau.engine.fused.optimizer import LazyAdam
from kau.engine.fused.ranking import compute_ranks
from kau.engine.optimizer import Algorithm, Optimizer, TrainableParameters
from kau.engine.torch.optimizer import DenseOptimizer
from kau.graph.index import Ids, Mask, Triples
from kau.graph.queries import Queries
from kau.support.plugins import list_builtin_modules

_PACKAGE = "kau.engine.fused.backbones"
_MAX_SLOT_COUNT = 1 << 15
"""The maximum number of gradient slots per batch of a backward pass, which bounds the buffer's size."""


def has_kernels(backbone: Backbone) -> bool:
    """Return whether `backbone` has fused kernels. A subclass of a built-in has none: it may override `score`."""
    return (
        backbone.name in list_builtin_modules(_PACKAGE)
        and type(backbone).__module__ == f"kau.backbones.{backbone.name}"
    )


def _wrap_weights(operations: Operations, entity: Tensor, relation: Tensor) -> tuple[EmbeddingMatrix, EmbeddingMatrix]:
    return wrap_matrix(entity, operations.dim), wrap_matrix(relation, operations.dim)


class _ScoreFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, entity: Tensor, relation: Tensor, operations: Operations, triples: Triples, negatives: Ids
    ) -> Tensor:
        ctx.save_for_backward(entity, relation)
        ctx.arguments = operations, triples, negatives
        matrices = _wrap_weights(operations, entity, relation)
        prepared_relations = operations.prepare_relations(*matrices, triples, negatives)
        return torch.from_numpy(operations.score_triples(matrices[0], prepared_relations, triples, negatives))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        operations, triples, negatives = ctx.arguments
        matrices = _wrap_weights(operations, *ctx.saved_tensors)
        needs_gradient = ctx.needs_input_grad
        gradients = [
            torch.zeros(matrix.values.shape) if needs_gradient[i] else None for i, matrix in enumerate(matrices)
        ]
        dense_gradients = tuple(
            EMPTY_MATRIX if matrix is None else wrap_matrix(matrix, operations.dim) for matrix in gradients
        )
        trainable_masks = [np.full(len(matrix.values), needs_gradient[i]) for i, matrix in enumerate(matrices)]
        score_gradients = make_contiguous(output_gradient.numpy(), np.float32)
        batch_size = max(1, _MAX_SLOT_COUNT // (output_gradient.shape[1] + 1))
        for batch in (slice(i, i + batch_size) for i in range(0, len(triples), batch_size)):
            operations.compute_gradient_step(
                matrices,
                triples[batch],
                negatives[batch],
                KernelLoss(),
                score_gradients[batch],
                trainable_masks,
                dense_gradients=dense_gradients,
            )
        return *gradients, None, None, None


class FusedEngine(Engine):
    """The CPU engine for the backbones for which `has_kernels` is true."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        kernels, layout = importlib.import_module(f"{_PACKAGE}.{backbone.name}").create_kernels(backbone)
        self._operations = Operations(kernels, layout, backbone.dim)

    def _check_weights(self, weights: Weights) -> Weights:
        expected_widths = [
            part_count * self.backbone.dim for part_count in (self.backbone.entity_parts, self.backbone.relation_parts)
        ]
        actual_widths = [matrix.shape[1] for matrix in weights]
        if actual_widths != expected_widths:
            raise ValueError(f"weights have entity and relation widths {actual_widths}; expected {expected_widths}")
        return weights

    def score(self, weights: Weights, triples: Triples, negatives: Ids | None = None) -> Tensor:
        negative_samples = np.empty((len(triples), 0), np.int64) if negatives is None else make_contiguous(negatives)
        if triples.shape != (len(negative_samples), 3):
            raise ValueError(
                f"triples has shape {triples.shape} and negatives has shape {negative_samples.shape}; "
                "expected (n, 3) and (n, k)"
            )
        scores = _ScoreFunction.apply(
            *self._check_weights(weights), self._operations, make_contiguous(triples), negative_samples
        )
        return scores[:, 0] if negatives is None else scores

    def create_optimizer(
        self, weights: Weights, trainable: TrainableParameters, algorithm: Algorithm = "adam"
    ) -> Optimizer:
        if algorithm != "adam":
            return DenseOptimizer(self.score, self._check_weights(weights), trainable, algorithm)
        return LazyAdam(self._operations, self.score, self._check_weights(weights), trainable)

    def compute_jacobian(self, weights: Weights, directed_triples: Triples, endpoint_mask: Mask) -> ScoreJacobian:
        return QuantizedJacobian(self._operations, self._check_weights(weights), directed_triples, endpoint_mask)

    def _compute_ranks(self, weights: Weights, queries: Queries) -> NDArray[np.float32]:
        return compute_ranks(self._operations, *_wrap_weights(self._operations, *self._check_weights(weights)), queries)
