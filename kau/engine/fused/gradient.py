"""The gradient of a batch's loss, in two passes: each triple writes slots, then each embedding sums its slots."""

from typing import NamedTuple

from kau.engine.fused.algebra import (
    ONE,
    add_scaled,
    backpropagate_distance,
    backpropagate_normalization,
    clear_vector,
    compute_distance,
)
from kau.engine.fused.backbones.base import Kernels, Layout
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Array, Row, allocate_scratch, get_row, prefetch_for_write, prefetch_row, slice_row
from kau.engine.fused.losses import EXTERNAL, KernelLoss, differentiate_loss
from kau.engine.fused.low_precision import load_bfloat16, store_bfloat16
from kau.engine.fused.matrix import EmbeddingMatrix, prefetch_embedding, read_embedding, write_embedding
from kau.engine.fused.moments import Moments, update_moments
from kau.engine.fused.scoring import get_side_sign, get_triple_entity, read_projected_entity
from kau.engine.fused.slots import Slots
from kau.engine.fused.threads import get_worker_range, parallelize_kernel

_ROW_BLOCK_SIZE = 64
"""The number of consecutive rows that a worker accumulates before it skips the other workers' blocks."""
_WRITE_PREFETCH_DISTANCE = 2
"""How many slots ahead a slot is prefetched for writing."""
_READ_PREFETCH_DISTANCE = 3
"""How many slots ahead a slot is prefetched for reading."""
_ROW_PREFETCH_DISTANCE = 2
"""How many rows ahead an embedding and its moments are prefetched."""


class GradientBuffer(NamedTuple):
    """The gradient contributions to one embedding matrix. Each worker fills its own range of slots in order."""

    trainable_mask: Array
    slot_rows: Array
    """The row index of each slot. The caller initializes it to −1, which marks an unused slot."""
    slot_gradients: Array
    is_bfloat16: bool
    """Whether slots are bfloat16. That matches the precision of Adam's direction, and halves inter-core traffic."""


@inline
def _store_gradient(buffer: GradientBuffer, slot: int, row_index: int, gradient: Row) -> int:
    """Store `gradient` in `slot` if the row `row_index` is trainable, and return the next free slot."""
    if not buffer.trainable_mask[row_index]:
        return slot
    target = get_row(buffer.slot_gradients, slot)
    prefetch_target = get_row(buffer.slot_gradients, slot + _WRITE_PREFETCH_DISTANCE)
    if buffer.is_bfloat16:
        for k in range(len(gradient)):
            prefetch_for_write(prefetch_target, k >> 1)
            store_bfloat16(target, k, gradient[k])
    else:
        for k in range(len(gradient)):
            prefetch_for_write(prefetch_target, k)
            target[k] = gradient[k]
    buffer.slot_rows[slot] = row_index
    return slot + 1


@parallelize_kernel
def compute_contributions(
    worker: int,
    worker_count: int,
    kernels: Kernels,
    layout: Layout,
    entities: EmbeddingMatrix,
    prepared_relations: Array,
    triples: Array,
    negatives: Array,
    loss: KernelLoss,
    score_gradients: Array,
    losses: Array,
    workspace: Array,
    entity_buffer: GradientBuffer,
    relation_buffer: GradientBuffer,
) -> None:
    """Store the gradients of the normalized entities and the prepared relations in the two buffers.

    Args:
        score_gradients: Shape (n, 1 + k): the loss's derivatives with respect to the scores. It is an input if
            `loss.kind` is `EXTERNAL`, and is computed here otherwise.
        losses: Shape (n,): receives each triple's loss, unless `loss.kind` is `EXTERNAL`.
        workspace: One row of scratch memory per worker, for a triple's embeddings and their projections.
    """
    vector_count = entities.vector_count
    entities_per_triple = 2 + negatives.shape[1]
    queries = allocate_scratch(2 * vector_count)
    endpoint_gradients = allocate_scratch(2 * vector_count)
    gradient = allocate_scratch(vector_count)
    relation_gradient = allocate_scratch(len(get_row(prepared_relations, 0)))
    # A triple's embeddings stay in cache between the forward and the backward pass.
    embeddings = get_row(workspace, worker)
    projections = slice_row(embeddings, 1 if layout.has_projection else 0, entities_per_triple * vector_count)
    start, stop = get_worker_range(worker, worker_count, len(triples))
    entity_slot, relation_slot = start * entities_per_triple, start
    for i in range(start, stop):
        relation = get_row(prepared_relations, triples[i, 1])
        side_count = 1
        for j in range(entities_per_triple):
            prefetch_embedding(entities, get_triple_entity(triples, negatives, min(i + 1, stop - 1), j)[0])
            entity, side = get_triple_entity(triples, negatives, i, j)
            side_count = max(side_count, 1 + side)
            read_projected_entity(
                layout,
                entities,
                kernels,
                entity,
                relation,
                slice_row(embeddings, j, vector_count),
                slice_row(projections, j, vector_count),
            )
        for side in range(side_count):
            kernels.apply_relation(
                slice_row(projections, side, vector_count),
                relation,
                get_side_sign(side),
                slice_row(queries, side, vector_count),
            )
        if loss.kind != EXTERNAL:
            for j in range(1, entities_per_triple):
                query = slice_row(queries, get_triple_entity(triples, negatives, i, j)[1], vector_count)
                score_gradients[i, j - 1] = compute_distance(
                    layout.distance, query, slice_row(projections, j, vector_count)
                )
            losses[i] = differentiate_loss(loss, score_gradients[i], 1 / len(triples))
        has_gradient = False
        for j in range(1, entities_per_triple):
            has_gradient |= score_gradients[i, j - 1] != 0
        if not has_gradient:
            continue

        clear_vector(endpoint_gradients)
        clear_vector(relation_gradient)
        # The tail is last, so that `gradient` still holds its gradient as a candidate when the loop ends.
        for j in range(entities_per_triple - 1, 0, -1):
            if score_gradients[i, j - 1] != 0 or j == 1:
                entity, side = get_triple_entity(triples, negatives, i, j)
                backpropagate_distance(
                    layout.distance,
                    slice_row(queries, side, vector_count),
                    slice_row(projections, j, vector_count),
                    score_gradients[i, j - 1],
                    gradient,
                )
                add_scaled(gradient, -ONE, slice_row(endpoint_gradients, side, vector_count))
                if j > 1:
                    kernels.backpropagate_projection(
                        slice_row(embeddings, j, vector_count),
                        relation,
                        slice_row(projections, j, vector_count),
                        gradient,
                        relation_gradient,
                    )
                    entity_slot = _store_gradient(entity_buffer, entity_slot, entity, gradient)
        for side in range(2):
            endpoint_gradient = slice_row(endpoint_gradients, side, vector_count)
            if side < side_count:
                kernels.backpropagate_relation(
                    slice_row(projections, side, vector_count),
                    relation,
                    get_side_sign(side),
                    endpoint_gradient,
                    relation_gradient,
                )
            if side:
                add_scaled(gradient, ONE, endpoint_gradient)
            kernels.backpropagate_projection(
                slice_row(embeddings, side, vector_count),
                relation,
                slice_row(projections, side, vector_count),
                endpoint_gradient,
                relation_gradient,
            )
            entity_slot = _store_gradient(entity_buffer, entity_slot, triples[i, 2 * side], endpoint_gradient)
        relation_slot = _store_gradient(relation_buffer, relation_slot, triples[i, 1], relation_gradient)


@parallelize_kernel
def accumulate_contributions(
    worker: int,
    worker_count: int,
    kernels: Kernels,
    layout: Layout,
    matrix: EmbeddingMatrix,
    prepared_relations: Array,
    slots: Slots,
    buffer: GradientBuffer,
    moments: Moments,
    dense_gradient: EmbeddingMatrix,
) -> None:
    """Sum each row's slots, and update `moments` with the sum or, if they are empty, add it to `dense_gradient`.

    `prepared_relations` is empty when `matrix` is the entity embedding matrix.
    """
    embedding = allocate_scratch(matrix.vector_count)
    gradient = allocate_scratch(len(get_row(prepared_relations, 0)) if len(prepared_relations) else matrix.vector_count)
    slot_gradients = buffer.slot_gradients
    row_count = len(slots.row_indices)
    # High-degree entities may have adjacent ids, so blocks are assigned round-robin to balance the load.
    for block_start in range(_ROW_BLOCK_SIZE * worker, row_count, _ROW_BLOCK_SIZE * worker_count):
        for i in range(block_start, min(block_start + _ROW_BLOCK_SIZE, row_count)):
            next_index = i + _ROW_PREFETCH_DISTANCE
            if next_index >= block_start + _ROW_BLOCK_SIZE:
                next_index += _ROW_BLOCK_SIZE * (worker_count - 1)
            prefetch_index = min(next_index, row_count - 1)
            clear_vector(gradient)
            for position in range(slots.offsets[i], slots.offsets[i + 1]):
                source = get_row(slot_gradients, slots.slot_indices[position])
                prefetch_position = min(position + _READ_PREFETCH_DISTANCE, len(slots.slot_indices) - 1)
                prefetch_source = get_row(slot_gradients, slots.slot_indices[prefetch_position])
                if buffer.is_bfloat16:
                    for k in range(len(gradient)):
                        prefetch_row(prefetch_source, k >> 1)
                        gradient[k] += load_bfloat16(source, k)
                else:
                    for k in range(len(gradient)):
                        prefetch_row(prefetch_source, k)
                        gradient[k] += source[k]
            row_index = slots.row_indices[i]
            read_embedding(matrix, row_index, embedding, 0)
            if len(prepared_relations):
                kernels.backpropagate_preparation(embedding, get_row(prepared_relations, row_index), gradient)
            else:
                backpropagate_normalization(embedding, layout.entity_norm, gradient)
            if len(moments.rms):
                write_embedding(matrix, row_index, embedding)
                update_moments(matrix, moments, row_index, gradient, slots.row_indices[prefetch_index])
            else:
                read_embedding(dense_gradient, row_index, embedding, 0)
                add_scaled(gradient, ONE, embedding)
                write_embedding(dense_gradient, row_index, embedding)
