"""The scoring and gradient kernels, bound to one backbone."""

import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch

from kau.engine.fused import gradient, scoring
from kau.engine.fused.backbones.base import Kernels, Layout
from kau.engine.fused.jit import compile_function
from kau.engine.fused.lanes import WIDTH, Array
from kau.engine.fused.losses import KernelLoss
from kau.engine.fused.matrix import EmbeddingMatrix, wrap_matrix
from kau.engine.fused.moments import Moments
from kau.engine.fused.slots import Slots, group_by_row
from kau.engine.fused.threads import get_worker_count
from kau.support.memory import allocate_aligned

EMPTY_MATRIX = wrap_matrix(torch.empty(0, 1), 1)
EMPTY_MOMENTS = Moments(allocate_aligned(0, WIDTH), np.zeros(0, np.float32), 0)

_HEADROOM_DIVISOR = 8
"""A byte buffer has `row_count // _HEADROOM_DIVISOR` extra rows, so that a slightly larger request can reuse it."""


def make_contiguous(array: Array, dtype: Any = np.int64) -> Array:
    """Return `array` as a writable, C-contiguous array of `dtype`, the only type that kernels are compiled for."""
    return np.ascontiguousarray(array, dtype) if array.flags.writeable else np.array(array, dtype, order="C")


class Operations:
    """Calls the kernels for one backbone, and owns their reusable buffers."""

    def __init__(self, kernels: Kernels, layout: Layout, dim: int) -> None:
        self.kernels = kernels
        self.layout = layout
        self.dim = dim
        self._prepared_width = layout.prepared_parts * WIDTH * -(-dim // WIDTH)
        self._buffers: dict[Hashable, Array] = {}

    def _get_buffer(self, name: str, row_count: int, width: int) -> Array:
        """Return a buffer that is reused between calls, because page faults cost more than the kernels do."""
        key = name, threading.get_ident()  # Python threads may share a model.
        buffer = self._buffers.get(key)
        if buffer is None or len(buffer) < row_count or buffer.shape[1] != width:
            buffer = self._buffers[key] = allocate_aligned(row_count, width)
        return buffer

    def acquire_byte_buffer(self, owner_object: object, row_count: int, width: int) -> Array:
        """Return an int8 matrix. Its memory is reused by a later call once `owner_object` is garbage-collected."""
        memory = self._buffers.pop("bytes", None)
        if memory is None or len(memory) < row_count:
            memory = allocate_aligned(row_count + row_count // _HEADROOM_DIVISOR, width, np.int8)
        weakref.finalize(owner_object, self._buffers.__setitem__, "bytes", memory)
        return memory[:row_count]

    def group_by_row(self, slot_rows: Array, row_count: int) -> Slots:
        """Group slots by their row index in `slot_rows`, which is below `row_count`, or −1 for an unused slot."""
        counters = self._get_buffer("counter", row_count, 1).view(np.int32).ravel()
        return Slots(*compile_function(group_by_row)(slot_rows, counters))

    def prepare_relations(
        self, entities: EmbeddingMatrix, relations: EmbeddingMatrix, triples: Array, negatives: Array
    ) -> Array:
        """Return a matrix in which the relations of `triples` are prepared. It is valid until the next call.

        Raises:
            IndexError: If an id in `triples` or `negatives` is out of range.
        """
        row_counts = len(entities.values), len(relations.values)
        used_relations = compile_function(scoring.find_used_relations)(triples, negatives, *row_counts)
        prepared_relations = self._get_buffer("prepared", len(relations.values), self._prepared_width)
        scoring.prepare_relations(self.kernels, relations, used_relations, prepared_relations)
        return prepared_relations

    def score_triples(
        self, entities: EmbeddingMatrix, prepared_relations: Array, triples: Array, negatives: Array
    ) -> Array:
        """Return the scores, of shape (n, 1 + k). `prepared_relations` is the result of `prepare_relations`."""
        scores = np.empty((len(triples), 1 + negatives.shape[1]), np.float32)
        scoring.score_triples(self.kernels, self.layout, entities, prepared_relations, triples, negatives, scores)
        return scores

    def compute_gradient_step(
        self,
        matrices: Sequence[EmbeddingMatrix],
        triples: Array,
        negatives: Array,
        loss: KernelLoss,
        score_gradients: Array,
        trainable_masks: Sequence[Array],
        moments: Sequence[Moments] = (EMPTY_MOMENTS, EMPTY_MOMENTS),
        dense_gradients: Sequence[EmbeddingMatrix] = (EMPTY_MATRIX, EMPTY_MATRIX),
    ) -> Array:
        """Compute a batch's gradient, and update `moments` with it or, if they are empty, add it to `dense_gradients`.

        Each sequence has two items, for the entities and the relations.

        Args:
            score_gradients: Shape (n, 1 + k): the loss's derivatives with respect to the scores. It is an input if
                `loss.kind` is `EXTERNAL`, and is overwritten otherwise.
            trainable_masks: The rows that receive a gradient.

        Returns:
            Each triple's loss, of shape (n,). It is uninitialized if `loss.kind` is `EXTERNAL`.
        """
        triple_count = len(triples)
        entities_per_triple = 2 + negatives.shape[1]
        width = WIDTH * matrices[0].vector_count
        prepared_relations = self.prepare_relations(matrices[0], matrices[1], triples, negatives)
        losses = np.empty(triple_count, np.float32)
        workspace = self._get_buffer("workspace", get_worker_count(), 2 * entities_per_triple * width)
        shapes = {
            "entity slots": (triple_count * entities_per_triple, width),
            "relation slots": (triple_count, self._prepared_width),
        }
        buffers = []
        is_bfloat16 = len(moments[0].rms) > 0
        for row_mask, (name, (slot_count, slot_width)) in zip(trainable_masks, shapes.items(), strict=True):
            memory = self._get_buffer(
                f"{name} {is_bfloat16}",
                slot_count,
                WIDTH * -(-slot_width // (2 * WIDTH)) if is_bfloat16 else slot_width,
            )
            buffers.append(gradient.GradientBuffer(row_mask, np.full(slot_count, -1, np.int32), memory, is_bfloat16))
        backbone_arguments = self.kernels, self.layout
        gradient.compute_contributions(
            *backbone_arguments,
            matrices[0],
            prepared_relations,
            triples,
            negatives,
            loss,
            score_gradients,
            losses,
            workspace,
            *buffers,
        )
        for i, matrix_relations in enumerate((prepared_relations[:0], prepared_relations)):
            slots = self.group_by_row(buffers[i].slot_rows, len(matrices[i].values))
            if len(slots.row_indices):
                gradient.accumulate_contributions(
                    *backbone_arguments,
                    matrices[i],
                    matrix_relations,
                    slots,
                    buffers[i],
                    moments[i],
                    dense_gradients[i],
                )
        return losses
