"""Adam with a cost per step that depends only on the batch. `moments.py` explains the method."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import torch

from kau.backbones.base import Weights
from kau.engine.fused.lanes import WIDTH, Array
from kau.engine.fused.losses import get_kernel_loss
from kau.engine.fused.matrix import EmbeddingMatrix, wrap_matrix
from kau.engine.fused.moments import MAX_PENDING_STEPS, MOMENTUM_STEP_COUNT, Moments, flush_pending_steps
from kau.engine.fused.operations import EMPTY_MATRIX, Operations, make_contiguous
from kau.engine.optimizer import (
    BETA1,
    BETA2,
    EPSILON,
    Batch,
    Optimizer,
    ScoreFunction,
    TrainableParameters,
    train_with_autograd,
)
from kau.losses.base import Loss
from kau.support.memory import allocate_aligned

_DIRECTION_DECAY = (BETA1 / math.sqrt(BETA2)) ** np.arange(MOMENTUM_STEP_COUNT)[::-1]
"""The decay of Adam's direction by the number of steps since the last gradient, in descending order of that number."""


class LazyAdam(Optimizer):
    """Adam that defers the steps of embeddings without a gradient. The weights are up to date after each call."""

    def __init__(
        self, operations: Operations, score: ScoreFunction, weights: Weights, trainable: TrainableParameters
    ) -> None:
        if not all(matrix.is_contiguous() and matrix.dtype == torch.float32 for matrix in weights):
            formats = [(matrix.dtype, matrix.is_contiguous()) for matrix in weights]
            raise ValueError(f"weights have (dtype, is_contiguous) of {formats}; expected contiguous float32 tensors")
        self._operations = operations
        self._score = score
        self._weights = weights
        self._step_count = self._current_step = 0
        self._pending_distance, self._epsilon = np.zeros((2, MAX_PENDING_STEPS + 1), np.float32)
        entities, relations = (self._attach_lazy_state(wrap_matrix(matrix, operations.dim)) for matrix in weights)
        if trainable.preserve_norms:
            entities = entities._replace(norms=weights.entity.detach().norm(dim=1).numpy())
        self._matrices = entities, relations
        self._rms = [allocate_aligned(len(matrix.values), WIDTH * matrix.vector_count) for matrix in self._matrices]
        all_entities = np.ones(len(weights.entity), bool)
        self._trainable_masks = (
            make_contiguous(all_entities if trainable.entities is None else trainable.entities, bool),
            np.full(len(weights.relation), trainable.relations),
        )

    def _attach_lazy_state(self, matrix: EmbeddingMatrix) -> EmbeddingMatrix:
        row_count = len(matrix.values)
        direction = allocate_aligned(row_count, WIDTH * (matrix.vector_count + matrix.vector_count % 2), np.uint16)
        last_step = np.full(row_count, -1, np.int32)
        return matrix._replace(direction=direction, last_step=last_step, pending_distance=self._pending_distance)

    def _begin_step(self) -> None:
        self._step_count += 1
        self._current_step += 1
        self._epsilon[self._current_step] = EPSILON * math.sqrt(1 - BETA2**self._step_count)

    def _end_step(self, learning_rate: float) -> None:
        step_size = learning_rate * math.sqrt(1 - BETA2**self._step_count) / (1 - BETA1**self._step_count)
        recent_distances = self._pending_distance[: self._current_step + 1][-len(_DIRECTION_DECAY) :]
        recent_distances += step_size * _DIRECTION_DECAY[-len(recent_distances) :]

    def _get_moments(self) -> tuple[Moments, Moments]:
        return (
            Moments(self._rms[0], self._epsilon, self._current_step),
            Moments(self._rms[1], self._epsilon, self._current_step),
        )

    def _flush_steps(self, dense_gradients: Iterable[EmbeddingMatrix] = (EMPTY_MATRIX, EMPTY_MATRIX)) -> None:
        for arguments in zip(self._matrices, self._get_moments(), self._trainable_masks, dense_gradients, strict=True):
            flush_pending_steps(*arguments)
        self._epsilon[0] = self._epsilon[self._current_step]
        self._pending_distance[: self._current_step + 1] = self._current_step = 0

    def train_batches(self, batches: Iterable[Batch], loss: Loss, learning_rate: float) -> float:
        if (kernel_loss := get_kernel_loss(loss)) is None:
            return train_with_autograd(self, self._score, self._weights, batches, loss, learning_rate)
        batch_losses = []
        try:
            for triples, negatives in batches:
                score_gradients = np.empty((len(triples), 1 + negatives.shape[1]), np.float32)
                batch = make_contiguous(triples), make_contiguous(negatives)
                self._begin_step()
                triple_losses = self._operations.compute_gradient_step(
                    self._matrices, *batch, kernel_loss, score_gradients, self._trainable_masks, self._get_moments()
                )
                self._end_step(learning_rate)
                batch_losses.append(float(triple_losses.sum()) / len(triple_losses))
                if self._current_step == MAX_PENDING_STEPS:
                    self._flush_steps()
        finally:
            self._flush_steps()
        return sum(batch_losses) / max(1, len(batch_losses))

    def apply_gradients(self, gradients: Weights, learning_rate: float) -> None:
        matrices = [wrap_matrix(matrix, self._operations.dim) for matrix in gradients]
        actual_shapes = [matrix.values.shape for matrix in matrices]
        expected_shapes = [matrix.values.shape for matrix in self._matrices]
        if actual_shapes != expected_shapes:
            raise ValueError(f"gradients have shapes {actual_shapes}; expected the weights' shapes {expected_shapes}")
        self._begin_step()
        self._end_step(learning_rate)
        self._flush_steps(matrices)

    def _get_state_arrays(self) -> dict[str, Array]:
        arrays = {"epsilon": self._epsilon[:1], "norms": self._matrices[0].norms}
        for i, matrix in enumerate(self._matrices):
            arrays |= {f"direction{i}": matrix.direction, f"stamp{i}": matrix.last_step, f"rms{i}": self._rms[i]}
        return arrays

    def get_state(self) -> dict[str, Array]:
        return {"steps": np.array([self._step_count]), **self._get_state_arrays()}

    def restore_state(self, state: Mapping[str, Array]) -> None:
        self._step_count = int(state["steps"][0])
        for name, array in self._get_state_arrays().items():
            array[...] = state[name]
