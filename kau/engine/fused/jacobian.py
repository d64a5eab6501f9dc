"""The score Jacobian `Φ`, quantized to int8 and grouped by entity.

`ΦΦᵀx` then reads memory once and sequentially, and never materializes `Φᵀx`. Quantization changes a gradient's
components by at most 1/254 of the largest one. `Φ` and `Φᵀ` use the same codes, so `ΦΦᵀ` remains symmetric and positive
semidefinite.

A slot holds the gradient for one endpoint. Endpoint `2 * i` is the head of triple `i`, and `2 * i + 1` is its tail.
"""

import numpy as np
import torch
from torch import Tensor

from kau.backbones.base import Weights
from kau.engine.base import ScoreJacobian
from kau.engine.fused.algebra import (
    ONE,
    backpropagate_distance,
    backpropagate_normalization,
    clear_vector,
    compute_distance,
    compute_dot,
    normalize_vector,
)
from kau.engine.fused.backbones.base import Kernels, Layout
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import (
    WIDTH,
    Array,
    Row,
    allocate_scratch,
    fabs,
    fma,
    get_row,
    max_lanes,
    rint,
    select_if_less,
    splat,
    sum_lanes,
)
from kau.engine.fused.low_precision import MAX_CODE, load_codes, store_codes
from kau.engine.fused.matrix import EmbeddingMatrix, prefetch_embedding, read_embedding, wrap_matrix, write_embedding
from kau.engine.fused.operations import EMPTY_MATRIX, Operations, make_contiguous
from kau.engine.fused.scoring import get_side_sign, read_projected_entity
from kau.engine.fused.slots import Slots
from kau.engine.fused.threads import get_worker_range, parallelize_kernel

_MIN_MAGNITUDE = 1e-30
"""The lower bound of a gradient's largest magnitude, which keeps the scale of a zero gradient positive."""
_PREFETCH_DISTANCE = 4
"""How many slots ahead the other endpoint's embedding is prefetched."""
_TILE_SIZE = 4
"""The number of slots per iteration. The products are unrolled by hand for this value."""

# The rows of `slot_values`.
_SCALE, _SQUARED_NORM, _SCORE = range(3)


@inline
def _get_balanced_row_range(worker: int, worker_count: int, slots: Slots) -> tuple[int, int]:
    """Return the range of `slots.row_indices` for `worker`, so that the workers have about equal slot counts."""
    slot_count = slots.offsets[-1]
    start, stop = 0, 0
    for i in range(len(slots.row_indices)):
        start += slots.offsets[i] < slot_count * worker // worker_count
        stop += slots.offsets[i] < slot_count * (worker + 1) // worker_count
    return start, stop


@inline
def _quantize_gradient(gradient: Row, codes: Row) -> float:
    """Store `gradient` in `codes` as int8, and return the scale that converts the codes back."""
    max_magnitudes = splat(_MIN_MAGNITUDE)
    for k in range(len(gradient)):
        max_magnitudes = select_if_less(max_magnitudes, fabs(gradient[k]), fabs(gradient[k]), max_magnitudes)
    scale = max_lanes(max_magnitudes) / np.float32(MAX_CODE)
    for k in range(len(gradient)):
        store_codes(codes, 2 * k, 2 * k + 1, rint(gradient[k] * (ONE / scale)))
    return scale


@parallelize_kernel
def _compute_slot_gradients(
    worker: int,
    worker_count: int,
    kernels: Kernels,
    layout: Layout,
    entities: EmbeddingMatrix,
    prepared_relations: Array,
    directed_triples: Array,
    slots: Slots,
    codes: Array,
    slot_values: Array,
) -> None:
    """Fill each slot's `codes` and its column of `slot_values`: the scale, the squared norm and the triple's score."""
    vector_count = entities.vector_count
    endpoints = slots.slot_indices
    stored = allocate_scratch(vector_count)
    normalized = allocate_scratch(vector_count)
    anchor_embedding = allocate_scratch(vector_count)
    projected = allocate_scratch(vector_count)
    query = allocate_scratch(vector_count)
    gradient = allocate_scratch(vector_count)
    relation_gradient = allocate_scratch(len(get_row(prepared_relations, 0)))
    clear_vector(relation_gradient)
    start, stop = _get_balanced_row_range(worker, worker_count, slots)
    for i in range(start, stop):
        read_embedding(entities, slots.row_indices[i], stored, 0)
        normalize_vector(stored, layout.entity_norm, normalized)
        for slot in range(slots.offsets[i], slots.offsets[i + 1]):
            prefetch_endpoint = endpoints[min(slot + _PREFETCH_DISTANCE, len(endpoints) - 1)]
            prefetch_embedding(entities, directed_triples[prefetch_endpoint >> 1, 2 - 2 * (prefetch_endpoint & 1)])
            # This entity is the answer to the query that is anchored at the triple's other endpoint.
            triple_index, side = endpoints[slot] >> 1, 1 - (endpoints[slot] & 1)
            relation = get_row(prepared_relations, directed_triples[triple_index, 1])
            anchor = read_projected_entity(
                layout,
                entities,
                kernels,
                directed_triples[triple_index, 2 * side],
                relation,
                anchor_embedding,
                projected,
            )
            kernels.apply_relation(anchor, relation, get_side_sign(side), query)
            answer = kernels.project_entity(normalized, relation, projected)
            backpropagate_distance(layout.distance, query, answer, ONE, gradient)
            kernels.backpropagate_projection(normalized, relation, answer, gradient, relation_gradient)
            backpropagate_normalization(stored, layout.entity_norm, gradient)
            slot_values[_SCALE, slot] = _quantize_gradient(gradient, get_row(codes, slot))
            slot_values[_SQUARED_NORM, slot] = compute_dot(gradient, gradient)
            slot_values[_SCORE, slot] = compute_distance(layout.distance, query, answer)


@inline
def _get_tile_codes(codes: Array, slot: int, last_slot: int) -> tuple[Row, Row, Row, Row]:
    """Return the codes of four consecutive slots, repeating `last_slot` beyond the end."""
    b, c, d = min(slot + 1, last_slot), min(slot + 2, last_slot), min(slot + 3, last_slot)
    return get_row(codes, slot), get_row(codes, b), get_row(codes, c), get_row(codes, d)


@inline
def _compute_row_vjp(
    codes: Array, scales: Array, endpoints: Array, coefficients: Array, start: int, stop: int, out: Row
) -> None:
    """Write one entity's row of `Φᵀ · coefficients` to `out`, from its slots `start` to `stop`."""
    clear_vector(out)
    for slot in range(start, stop, _TILE_SIZE):
        a, b, c, d = _get_tile_codes(codes, slot, stop - 1)
        weight_a = coefficients[endpoints[slot] >> 1] * scales[slot]
        weight_b = coefficients[endpoints[slot + 1] >> 1] * scales[slot + 1] if slot + 1 < stop else np.float32(0)
        weight_c = coefficients[endpoints[slot + 2] >> 1] * scales[slot + 2] if slot + 2 < stop else np.float32(0)
        weight_d = coefficients[endpoints[slot + 3] >> 1] * scales[slot + 3] if slot + 3 < stop else np.float32(0)
        for k in range(len(out)):
            sums = fma(load_codes(a, k), weight_a, fma(load_codes(b, k), weight_b, out[k]))
            out[k] = fma(load_codes(c, k), weight_c, fma(load_codes(d, k), weight_d, sums))


@inline
def _compute_row_jvp(
    codes: Array, scales: Array, entity_vector: Row, start: int, stop: int, slot_products: Array
) -> None:
    """Write the dot products of `entity_vector` with the slots `start` to `stop` to `slot_products`."""
    for slot in range(start, stop, _TILE_SIZE):
        a, b, c, d = _get_tile_codes(codes, slot, stop - 1)
        sums_a = sums_b = sums_c = sums_d = splat(0.0)
        for k in range(len(entity_vector)):
            sums_a = fma(load_codes(a, k), entity_vector[k], sums_a)
            sums_b = fma(load_codes(b, k), entity_vector[k], sums_b)
            sums_c = fma(load_codes(c, k), entity_vector[k], sums_c)
            sums_d = fma(load_codes(d, k), entity_vector[k], sums_d)
        sums = sum_lanes(sums_a), sum_lanes(sums_b), sum_lanes(sums_c), sum_lanes(sums_d)
        for j in range(min(_TILE_SIZE, stop - slot)):
            slot_products[slot + j] = sums[j] * scales[slot + j]


@parallelize_kernel
def _multiply_slots(
    worker: int,
    worker_count: int,
    slots: Slots,
    codes: Array,
    scales: Array,
    coefficients: Array,
    matrix: EmbeddingMatrix,
    slot_products: Array,
) -> None:
    """Multiply by `Φᵀ`, by `Φ`, or by both, one entity at a time.

    An entity's vector is its row of `Φᵀ · coefficients`, or of `matrix` if `coefficients` is empty. The vector's dot
    products with the entity's slots are written to `slot_products`. If that is empty, the vector is written to
    `matrix`.
    """
    entity_vector = allocate_scratch(matrix.vector_count)
    start, stop = _get_balanced_row_range(worker, worker_count, slots)
    for i in range(start, stop):
        if len(coefficients):
            _compute_row_vjp(
                codes, scales, slots.slot_indices, coefficients, slots.offsets[i], slots.offsets[i + 1], entity_vector
            )
        else:
            read_embedding(matrix, slots.row_indices[i], entity_vector, 0)
        if len(slot_products):
            _compute_row_jvp(codes, scales, entity_vector, slots.offsets[i], slots.offsets[i + 1], slot_products)
        else:
            write_embedding(matrix, slots.row_indices[i], entity_vector)


@parallelize_kernel
def _sum_endpoint_products(
    worker: int, worker_count: int, endpoint_slots: Array, slot_products: Array, out: Array
) -> None:
    """Sum the products of each triple's two slots. Slot −1 reads the last of `slot_products`, which is zero."""
    start, stop = get_worker_range(worker, worker_count, len(out))
    for i in range(start, stop):
        out[i] = slot_products[endpoint_slots[2 * i]] + slot_products[endpoint_slots[2 * i + 1]]


_EMPTY_VECTOR = np.zeros(0, np.float32)


class QuantizedJacobian(ScoreJacobian):
    """Stores an int8 gradient and its scale for each endpoint that `endpoint_mask` selects."""

    def __init__(self, operations: Operations, weights: Weights, directed_triples: Array, endpoint_mask: Array) -> None:
        super().__init__(directed_triples, weights.entity.device)
        self._shape = weights.entity.shape
        self._dim = operations.dim
        entities, relations = (wrap_matrix(matrix, operations.dim) for matrix in weights)
        directed_triples = make_contiguous(directed_triples)
        negatives = np.empty((len(directed_triples), 0), np.int64)
        prepared_relations = operations.prepare_relations(entities, relations, directed_triples, negatives)

        slot_rows = np.where(endpoint_mask, directed_triples[:, ::2], -1).astype(np.int32).ravel()
        self._slots = operations.group_by_row(slot_rows, len(entities.values))
        slot_count = len(self._slots.slot_indices)
        # Each endpoint's slot. Endpoints outside `endpoint_mask` have −1, which indexes one extra slot at the end.
        self._endpoint_slots = endpoint_slots = np.full(len(slot_rows), -1, np.int32)
        endpoint_slots[self._slots.slot_indices] = np.arange(slot_count, dtype=np.int32)
        self._codes = operations.acquire_byte_buffer(self, slot_count, WIDTH * entities.vector_count)
        self._empty_matrix = EMPTY_MATRIX._replace(vector_count=entities.vector_count)
        slot_values = np.zeros((3, slot_count + 1), np.float32)
        _compute_slot_gradients(
            operations.kernels,
            operations.layout,
            entities,
            prepared_relations,
            directed_triples,
            self._slots,
            self._codes,
            slot_values,
        )
        self._scales = slot_values[_SCALE]
        self.squared_norms = torch.from_numpy(slot_values[_SQUARED_NORM][endpoint_slots].reshape(-1, 2))
        triple_slots = np.maximum(endpoint_slots[::2], endpoint_slots[1::2])
        scores = slot_values[_SCORE][triple_slots]
        is_constant = triple_slots < 0
        scores[is_constant] = operations.score_triples(
            entities, prepared_relations, directed_triples[is_constant], negatives[is_constant]
        )[:, 0]
        self.scores = torch.from_numpy(scores)

    def _run_product(self, coefficients: Tensor | None, matrix: EmbeddingMatrix, slot_products: Array) -> None:
        if coefficients is not None and coefficients.shape != self.scores.shape:
            raise ValueError(f"coefficients has shape {tuple(coefficients.shape)}; expected {tuple(self.scores.shape)}")
        coefficient_array = (
            _EMPTY_VECTOR if coefficients is None else make_contiguous(coefficients.detach().numpy(), np.float32)
        )
        _multiply_slots(self._slots, self._codes, self._scales, coefficient_array, matrix, slot_products)

    def _compute_triple_products(self, coefficients: Tensor | None, matrix: EmbeddingMatrix) -> Tensor:
        slot_products = np.zeros_like(self._scales)
        self._run_product(coefficients, matrix, slot_products)
        out = torch.empty_like(self.scores)
        _sum_endpoint_products(self._endpoint_slots, slot_products, out.numpy())
        return out

    def compute_jvp(self, entity_vectors: Tensor) -> Tensor:
        if entity_vectors.shape != self._shape:
            raise ValueError(f"entity_vectors has shape {tuple(entity_vectors.shape)}; expected {tuple(self._shape)}")
        return self._compute_triple_products(None, wrap_matrix(entity_vectors, self._dim))

    def multiply_gram(self, coefficients: Tensor) -> Tensor:
        return self._compute_triple_products(coefficients, self._empty_matrix)

    def compute_vjp(self, coefficients: Tensor) -> Tensor:
        entity_vectors = torch.zeros(self._shape)
        self._run_product(coefficients, wrap_matrix(entity_vectors, self._dim), _EMPTY_VECTOR)
        return entity_vectors
