"""Exact filtered ranks, without storing or even computing most scores.

Queries and entities are quantized to bytes, whose L1 distance is cheap to compute and gives a lower and an upper bound
on the score. An entity is scored exactly only if the target's score lies between its bounds.
"""

import numpy as np

from kau.engine.fused.algebra import L1, MODULI, compute_distance, compute_dot, split_halves
from kau.engine.fused.backbones.base import Kernels, Layout
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import (
    WIDTH,
    Array,
    Lanes,
    Row,
    count_bits,
    fabs,
    find_lowest_bit,
    fma,
    get_less_mask,
    get_row,
    rint,
    select_if_less,
    splat,
    sum_lanes,
)
from kau.engine.fused.low_precision import MAX_CODE, add_differences, convert_to_floats, store_codes
from kau.engine.fused.matrix import EmbeddingMatrix, prefetch_embedding, read_embedding
from kau.engine.fused.operations import Operations, make_contiguous
from kau.engine.fused.scoring import get_side_sign, read_projected_entity
from kau.engine.fused.threads import get_worker_count, get_worker_range, parallelize_kernel
from kau.graph.queries import Queries
from kau.support.memory import allocate_aligned

_MAX_CHUNK_SIZE = 512
"""The maximum number of queries in a chunk. Entities are read once per chunk, and its queries should stay in cache."""
_MAX_EXACT_GROUP_SIZE = 2
"""A group of at most this many queries is scored exactly, which is cheaper than quantizing the entities for it."""
_TOLERANCE = 1e-4
"""The relative amount by which the bounds are widened, so that they hold despite float32 rounding."""
_CODE_RANGE = 3.5
"""The range of the codes, in standard deviations of the queries' components. Clipping errors widen the bounds."""
_CODE_OFFSET = 128.0
"""Makes the codes unsigned, as `add_differences` requires."""
_MIN_SQUARE_SUM = 1e-30
"""Keeps the quantization scale finite when all queries are zero."""
_TILE_SIZE = 4
"""The number of queries per call of `_compute_code_distances`, which is unrolled by hand for this value."""
_PREFETCH_DISTANCE = 4
"""How many entities ahead an embedding is prefetched."""
_LOG2_WORD_BYTES = 3
"""The shift that converts a byte count to a count of 64-bit words."""
_DIRECTION_COUNT = 4
"""The number of directions, 45° apart, onto which a complex number is projected."""

_MODULUS_RATIO_BOUNDS = 1 + np.sqrt(2), np.sqrt(4 + 2 * np.sqrt(2))
"""The minimum and maximum ratio of the sum of a complex number's absolute projections to its modulus."""

# The columns of `query_state`.
_LOWER_BOUND, _UPPER_BOUND, _TARGET_SCORE, _RANK = range(4)

_BLOCK_ROW = _MAX_CHUNK_SIZE
"""The first row of the current block of entities in a worker's buffers. The chunk's queries precede it."""
_PROJECTION_ROW = _MAX_CHUNK_SIZE + WIDTH
"""The first row of the block's projections."""
_ERROR_ROW = _MAX_CHUNK_SIZE + 2 * WIDTH
"""The row of the block's quantization errors."""


@inline
def _quantize_lanes(x: Lanes, k: int, codes: Row, first_word: int, stride: int) -> Lanes:
    """Quantize vector `k` of a row into two words of `codes`, `stride` apart, and return the absolute errors."""
    rounded = rint(select_if_less(x, MAX_CODE, select_if_less(-MAX_CODE, x, x, -MAX_CODE), MAX_CODE))
    store_codes(codes, first_word + 2 * k * stride, first_word + (2 * k + 1) * stride, rounded + _CODE_OFFSET)
    return fabs(x - rounded)


@inline
def _quantize_row(kind: int, x: Row, scale: float, codes: Row, first_word: int, stride: int) -> float:
    """Quantize `scale * x`, or its four projections if `kind` is `MODULI`, and return the L1 quantization error."""
    error = splat(0.0)
    if kind == MODULI:
        real, imaginary = split_halves(x)
        for k in range(len(real)):
            a, b = real[k] * scale, imaginary[k] * scale
            index = _DIRECTION_COUNT * k
            real_error = _quantize_lanes(a, index, codes, first_word, stride)
            imaginary_error = _quantize_lanes(b, index + 1, codes, first_word, stride)
            error += real_error + imaginary_error
            error += _quantize_lanes((a + b) * np.sqrt(0.5), index + 2, codes, first_word, stride)
            error += _quantize_lanes((a - b) * np.sqrt(0.5), index + 3, codes, first_word, stride)
    else:
        for k in range(len(x)):
            error += _quantize_lanes(x[k] * scale, k, codes, first_word, stride)
    return sum_lanes(error)


@inline
def _compute_code_distances(
    block_codes: Row, codes: Array, first_query: int, word_count: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the bytewise L1 distances from four queries to 16 entities, whose words are interleaved."""
    a, b = get_row(codes, first_query), get_row(codes, first_query + 1)
    c, d = get_row(codes, first_query + 2), get_row(codes, first_query + 3)
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
    for k in range(word_count):
        low, high = block_codes[2 * k], block_codes[2 * k + 1]
        a0, a1 = add_differences(a0, low, a, k), add_differences(a1, high, a, k)
        b0, b1 = add_differences(b0, low, b, k), add_differences(b1, high, b, k)
        c0, c1 = add_differences(c0, low, c, k), add_differences(c1, high, c, k)
        d0, d1 = add_differences(d0, low, d, k), add_differences(d1, high, d, k)
    return convert_to_floats(a0, a1), convert_to_floats(b0, b1), convert_to_floats(c0, c1), convert_to_floats(d0, d1)


@inline
def _get_filter_mask(queries: Queries, query_index: int, block_start: int) -> int:
    """Return a bit mask of the 16 entities from `block_start` that are the query's target or are filtered.

    Blocks must be visited in ascending order, because `queries.start` is advanced as a cursor.
    """
    mask = 0
    cursor = queries.start[query_index]
    while cursor < queries.stop[query_index] and queries.answers[cursor] < block_start + WIDTH:
        if queries.answers[cursor] >= block_start:
            mask |= 1 << (queries.answers[cursor] - block_start)
        cursor += 1
    queries.start[query_index] = cursor
    target_lane = queries.target[query_index] - block_start
    return mask | 1 << target_lane if 0 <= target_lane < WIDTH else mask


@inline
def _count_better_candidates(
    kind: int, workspace: Array, query_row: int, candidate_row: int, mask: int, target_score: float
) -> float:
    """Count the rows from `candidate_row` in `mask` that score below `target_score`. A tie counts as one half."""
    better_count = 0.0
    while mask:
        score = compute_distance(
            kind, get_row(workspace, query_row), get_row(workspace, candidate_row + find_lowest_bit(mask))
        )
        better_count += (score < target_score) + 0.5 * (score == target_score)
        mask &= mask - 1
    return better_count


@inline
def _find_query_group(layout: Layout, queries: Queries, start: int, stop: int) -> tuple[int, bool]:
    """Return the end of the queries that share query `start`'s entity projection, and whether they use bounds."""
    group_stop = start + 1 if layout.has_projection else stop
    while group_stop < stop and queries.relation[group_stop] == queries.relation[start]:
        group_stop += 1
    return group_stop, layout.distance in (L1, MODULI) and group_stop - start > _MAX_EXACT_GROUP_SIZE


@inline
def _rank_chunk(
    start: int,
    stop: int,
    kernels: Kernels,
    layout: Layout,
    entities: EmbeddingMatrix,
    prepared_relations: Array,
    queries: Queries,
    query_state: Array,
    workspace: Array,
    codes: Array,
) -> None:
    """Write the ranks of the queries `start` to `stop` to `query_state`."""
    kind = layout.distance
    entity_count = len(entities.values)
    embedding = get_row(workspace, _BLOCK_ROW)
    projection = get_row(workspace, _PROJECTION_ROW)
    errors = workspace[_ERROR_ROW]

    square_sum = _MIN_SQUARE_SUM
    for query_index in range(start, stop):
        relation = get_row(prepared_relations, queries.relation[query_index])
        query = get_row(workspace, query_index - start)
        anchor = read_projected_entity(
            layout, entities, kernels, queries.anchor[query_index], relation, embedding, projection
        )
        kernels.apply_relation(anchor, relation, get_side_sign(queries.side[query_index]), query)
        target_embedding = read_projected_entity(
            layout, entities, kernels, queries.target[query_index], relation, embedding, projection
        )
        query_state[query_index, _TARGET_SCORE] = compute_distance(kind, query, target_embedding)
        query_state[query_index, _RANK] = 1 if np.isfinite(query_state[query_index, _TARGET_SCORE]) else np.nan
        square_sum += compute_dot(query, query)
    scale = np.float32(
        MAX_CODE / _CODE_RANGE / np.sqrt(square_sum / ((stop - start) * entities.part_count * entities.dim))
    )
    min_ratio, max_ratio = _MODULUS_RATIO_BOUNDS if kind == MODULI else (1.0, 1.0)
    group_stop, uses_bounds = start, False
    for query_index in range(start, stop):
        if query_index == group_stop:
            group_stop, uses_bounds = _find_query_group(layout, queries, query_index, stop)
        query_row = query_index - start
        query_error = _quantize_row(kind, get_row(workspace, query_row), scale, get_row(codes, query_row), 0, 1)
        error = query_error * (1 + _TOLERANCE) + 1
        scaled_target = query_state[query_index, _TARGET_SCORE] * scale
        lower_bound = scaled_target * min_ratio * (1 - _TOLERANCE) - error if uses_bounds else -np.inf
        upper_bound = scaled_target * max_ratio * (1 + _TOLERANCE) + error if uses_bounds else np.inf
        query_state[query_index, _LOWER_BOUND] = lower_bound
        query_state[query_index, _UPPER_BOUND] = upper_bound

    block_codes = get_row(codes, _BLOCK_ROW)
    candidate_row = _PROJECTION_ROW if layout.has_projection else _BLOCK_ROW
    for block_start in range(0, entity_count, WIDTH):
        block_size = min(WIDTH, entity_count - block_start)
        group_stop = start
        for j in range(block_size):
            prefetch_embedding(entities, min(block_start + j + _PREFETCH_DISTANCE, entity_count - 1))
            read_embedding(entities, block_start + j, get_row(workspace, _BLOCK_ROW + j), layout.entity_norm)
        while group_stop < stop:
            group_start = group_stop
            relation = get_row(prepared_relations, queries.relation[group_stop])
            group_stop, uses_bounds = _find_query_group(layout, queries, group_start, stop)
            for j in range(block_size):
                kernels.project_entity(
                    get_row(workspace, _BLOCK_ROW + j), relation, get_row(workspace, candidate_row + j)
                )
            for j in range(block_size if uses_bounds else 0):
                errors[j] = _quantize_row(kind, get_row(workspace, candidate_row + j), scale, block_codes, j, WIDTH)
            error = get_row(workspace, _ERROR_ROW)[0]
            for tile_start in range(group_start, group_stop, _TILE_SIZE):
                estimates = _compute_code_distances(
                    block_codes, codes, tile_start - start, codes.shape[1] >> _LOG2_WORD_BYTES if uses_bounds else 0
                )
                for query_index in range(tile_start, min(tile_start + _TILE_SIZE, group_stop)):
                    estimate = estimates[query_index - tile_start]
                    worse_mask = get_less_mask(
                        query_state[query_index, _UPPER_BOUND], fma(error, -1 - _TOLERANCE, estimate)
                    )
                    candidate_mask = ~worse_mask & (1 << block_size) - 1
                    if not candidate_mask:
                        continue
                    candidate_mask &= ~_get_filter_mask(queries, query_index, block_start)
                    better_mask = candidate_mask & get_less_mask(
                        fma(error, 1 + _TOLERANCE, estimate), query_state[query_index, _LOWER_BOUND]
                    )
                    exact_count = _count_better_candidates(
                        kind,
                        workspace,
                        query_index - start,
                        candidate_row,
                        candidate_mask ^ better_mask,
                        query_state[query_index, _TARGET_SCORE],
                    )
                    query_state[query_index, _RANK] += count_bits(better_mask) + exact_count


@parallelize_kernel
def _rank_chunks(
    worker: int,
    worker_count: int,
    kernels: Kernels,
    layout: Layout,
    entities: EmbeddingMatrix,
    prepared_relations: Array,
    queries: Queries,
    query_state: Array,
    workspace: Array,
    codes: Array,
) -> None:
    chunk_count = min(len(query_state), worker_count * -(-len(query_state) // (_MAX_CHUNK_SIZE * worker_count)))
    for chunk in range(worker, chunk_count, worker_count):
        start, stop = get_worker_range(chunk, chunk_count, len(query_state))
        _rank_chunk(
            start,
            stop,
            kernels,
            layout,
            entities,
            prepared_relations,
            queries,
            query_state,
            workspace[worker],
            codes[worker],
        )


def compute_ranks(
    operations: Operations, entities: EmbeddingMatrix, relations: EmbeddingMatrix, queries: Queries
) -> Array:
    """Return each query's filtered rank, or NaN if the score of its target is not finite."""
    ranks = np.empty(len(queries.anchor), np.float32)
    layout = operations.layout
    if not len(ranks):
        return ranks
    order = np.argsort(queries.relation, kind="stable")
    # These are copies, so the kernel may use `start` as its cursor.
    queries = Queries._make(map(make_contiguous, [*(column[order] for column in queries[:-1]), queries.answers]))
    triples = np.stack([queries.anchor, queries.relation, queries.target], axis=1)
    prepared_relations = operations.prepare_relations(
        entities, relations, triples, np.empty((len(triples), 0), np.int64)
    )

    worker_count = get_worker_count()
    row_count = _ERROR_ROW + 1
    width = WIDTH * entities.vector_count
    workspace = allocate_aligned(worker_count * row_count, width).reshape(worker_count, row_count, -1)
    codes = allocate_aligned(worker_count * row_count, width * (2 if layout.distance == MODULI else 1), np.uint8)
    codes = codes.reshape(worker_count, row_count, -1)
    query_state = np.empty((len(ranks), _RANK + 1))
    _rank_chunks(operations.kernels, layout, entities, prepared_relations, queries, query_state, workspace, codes)
    ranks[order] = query_state[:, _RANK]
    return ranks
