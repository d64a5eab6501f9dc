"""Lazy Adam updates of one embedding, any number of steps after its last gradient.

Between gradients both moments decay geometrically, so the embedding keeps moving in one direction, `m / (√v + ε)`, by a
distance that depends only on the step of its last gradient: `EmbeddingMatrix.pending_distance`. The result equals dense
Adam's, except that ε is assumed to decay with `√v` and that the direction is rounded to bfloat16.
"""

from typing import NamedTuple

import numpy as np

from kau.engine.fused.algebra import RSQRT_EPSILON, clear_vector
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import (
    Array,
    Row,
    allocate_scratch,
    fabs,
    fma,
    get_row,
    prefetch_for_write,
    rsqrt,
    select_if_less,
)
from kau.engine.fused.low_precision import load_bfloat16, store_bfloat16
from kau.engine.fused.matrix import EmbeddingMatrix, read_embedding, write_embedding
from kau.engine.fused.threads import get_worker_range, parallelize_kernel
from kau.engine.optimizer import BETA1, BETA2

MAX_PENDING_STEPS = 4096
"""The maximum number of steps between two calls of `flush_pending_steps`."""
MOMENTUM_STEP_COUNT = 256
"""The number of steps after which momentum is treated as zero. It has then decayed to below 1e-11 of its value."""
_MIN_FIRST_MOMENT = 1e-25
"""A first moment of smaller magnitude is set to zero, because denormal numbers would slow every later step."""

_STEPS = np.arange(MAX_PENDING_STEPS + 1)
_FIRST_MOMENT_DECAY = np.where(_STEPS < MOMENTUM_STEP_COUNT, BETA1**_STEPS, 0).astype(np.float32)
_SECOND_MOMENT_DECAY = (BETA2**_STEPS).astype(np.float32)


class Moments(NamedTuple):
    """Adam's state for one matrix. The first moment is not stored: it is `direction * (rms + epsilon[last_step])`."""

    rms: Array
    """The square root of the second moment."""
    epsilon: Array
    """Adam's ε times the bias correction, indexed by step."""
    current_step: int
    """The number of steps since the last flush, including the current step."""


@inline
def update_moments(
    matrix: EmbeddingMatrix, moments: Moments, row_index: int, gradient: Row, prefetch_index: int
) -> None:
    """Update a row's moments with this step's `gradient`. The step is applied when the row is next read.

    The square roots and divisions leave the memory bus idle, so the row `prefetch_index` is prefetched meanwhile.
    """
    direction = get_row(matrix.direction, row_index)
    rms = get_row(moments.rms, row_index)
    previous_step = max(matrix.last_step[row_index], 0)
    elapsed_steps = moments.current_step - previous_step
    first_decay, second_decay = _FIRST_MOMENT_DECAY[elapsed_steps], _SECOND_MOMENT_DECAY[elapsed_steps]
    previous_epsilon, current_epsilon = moments.epsilon[previous_step], moments.epsilon[moments.current_step]
    for k in range(len(rms)):
        prefetch_for_write(get_row(matrix.values, prefetch_index), k)
        prefetch_for_write(get_row(matrix.direction, prefetch_index), k >> 1)
        prefetch_for_write(get_row(moments.rms, prefetch_index), k)
        first_moment = fma(
            load_bfloat16(direction, k) * (rms[k] + previous_epsilon), first_decay, gradient[k] * (1 - BETA1)
        )
        second_moment = fma(rms[k] * rms[k], second_decay, fma(gradient[k], gradient[k] * (1 - BETA2), RSQRT_EPSILON))
        new_rms = second_moment * rsqrt(second_moment)
        first_moment = select_if_less(fabs(first_moment), _MIN_FIRST_MOMENT, 0.0, first_moment)
        store_bfloat16(direction, k, first_moment / (new_rms + current_epsilon))
        rms[k] = new_rms
    matrix.last_step[row_index] = moments.current_step


@parallelize_kernel
def flush_pending_steps(
    worker: int,
    worker_count: int,
    matrix: EmbeddingMatrix,
    moments: Moments,
    trainable_mask: Array,
    dense_gradient: EmbeddingMatrix,
) -> None:
    """Apply the pending steps to every row. A non-empty `dense_gradient` belongs to the only pending step."""
    scratch = allocate_scratch(matrix.vector_count)
    start, stop = get_worker_range(worker, worker_count, len(matrix.values))
    for row_index in range(start, stop):
        if len(dense_gradient.values) and trainable_mask[row_index]:
            read_embedding(dense_gradient, row_index, scratch, 0)
            update_moments(matrix, moments, row_index, scratch, row_index)
        if matrix.last_step[row_index] >= 0:
            read_embedding(matrix, row_index, scratch, 0)
            write_embedding(matrix, row_index, scratch)
            if matrix.last_step[row_index] < moments.current_step:
                clear_vector(scratch)
                update_moments(matrix, moments, row_index, scratch, row_index)
            matrix.last_step[row_index] = 0
