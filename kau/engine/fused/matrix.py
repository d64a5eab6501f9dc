"""Reading and writing of embeddings, including those with pending Adam steps."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from kau.engine.fused.algebra import MIN_NORM, ONE, normalize_vector, scale_vector
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import (
    LOG2_WIDTH,
    WIDTH,
    Array,
    Row,
    fma,
    get_row,
    load_first,
    offset_row,
    prefetch_row,
    slice_row,
    splat,
    store_first,
    sum_lanes,
)
from kau.engine.fused.low_precision import load_bfloat16
from kau.support.memory import allocate_aligned


class EmbeddingMatrix(NamedTuple):
    """An embedding matrix in the form that kernels accept.

    Embedding `i` is `values[i] − pending_distance[last_step[i]] · direction[i]`, scaled to `norms[i]`. `values` shares
    the memory of the caller's tensor. In kernels, each part of an embedding is zero-padded to complete vectors.
    """

    values: Array
    part_count: int
    dim: int
    vector_count: int
    """The number of SIMD vectors in a padded embedding."""
    direction: Array
    """Adam's direction, in bfloat16, because every read of an embedding also loads it."""
    last_step: Array
    """The step of each row's last moment update, or −1 if it had none. Empty if the matrix has no optimizer."""
    pending_distance: Array
    """The sum of the pending step sizes, indexed by `last_step`."""
    norms: Array
    """The norms to preserve. Empty if they are unconstrained."""


_EMPTY_DIRECTIONS = allocate_aligned(0, WIDTH, np.uint16)
_EMPTY_STEPS = np.zeros(0, np.int32)
_EMPTY_FLOATS = np.zeros(0, np.float32)


def wrap_matrix(tensor: Tensor, dim: int) -> EmbeddingMatrix:
    """Wrap `tensor`, without optimizer state. A contiguous float32 tensor is shared, and any other is copied."""
    part_count = tensor.shape[1] // dim
    values = np.ascontiguousarray(tensor.detach().numpy(), np.float32)
    return EmbeddingMatrix(
        values,
        part_count,
        dim,
        part_count * -(-dim // WIDTH),
        _EMPTY_DIRECTIONS,
        _EMPTY_STEPS,
        _EMPTY_FLOATS,
        _EMPTY_FLOATS,
    )


@inline
def read_embedding(matrix: EmbeddingMatrix, row_index: int, out: Row, p: int) -> None:
    """Read an embedding into `out` with its pending steps applied, divided by its `p`-norm unless `p` is 0."""
    last_index = (matrix.dim - 1) >> LOG2_WIDTH
    has_pending_steps = len(matrix.last_step) > 0 and matrix.last_step[row_index] >= 0
    displacement = -matrix.pending_distance[matrix.last_step[row_index]] if has_pending_steps else np.float32(0)
    square_sums = splat(0.0)
    for part in range(matrix.part_count):
        source = offset_row(get_row(matrix.values, row_index), part * matrix.dim)
        target = slice_row(out, part, last_index + 1)
        last_vector = load_first(source, last_index, matrix.dim - WIDTH * last_index)
        if has_pending_steps:
            direction = get_row(matrix.direction, row_index)
            part_offset = part * (last_index + 1)
            for k in range(last_index):
                updated = fma(load_bfloat16(direction, part_offset + k), displacement, source[k])
                target[k], square_sums = updated, fma(updated, updated, square_sums)
            last_vector = fma(load_bfloat16(direction, part_offset + last_index), displacement, last_vector)
        else:
            for k in range(last_index):
                target[k], square_sums = source[k], fma(source[k], source[k], square_sums)
        target[last_index], square_sums = last_vector, fma(last_vector, last_vector, square_sums)
    if p == 1:
        normalize_vector(out, 1, out)
    elif p == 2 or (has_pending_steps and len(matrix.norms)):
        scale_vector(out, (ONE if p else matrix.norms[row_index]) / max(np.sqrt(sum_lanes(square_sums)), MIN_NORM), out)


@inline
def write_embedding(matrix: EmbeddingMatrix, row_index: int, embedding: Row) -> None:
    """Store `embedding` in `matrix.values`, without its padding."""
    last_index = (matrix.dim - 1) >> LOG2_WIDTH
    for part in range(matrix.part_count):
        target = offset_row(get_row(matrix.values, row_index), part * matrix.dim)
        source = slice_row(embedding, part, last_index + 1)
        for k in range(last_index):
            target[k] = source[k]
        store_first(target, last_index, matrix.dim - WIDTH * last_index, source[last_index])


@inline
def prefetch_embedding(matrix: EmbeddingMatrix, row_index: int) -> None:
    """Prefetch an embedding that will be read soon. The kernels are limited by memory latency, not arithmetic."""
    for k in range(matrix.vector_count):
        prefetch_row(get_row(matrix.values, row_index), k)
    if len(matrix.last_step) and matrix.last_step[row_index] >= 0:
        for k in range(len(get_row(matrix.direction, row_index))):
            prefetch_row(get_row(matrix.direction, row_index), k)
