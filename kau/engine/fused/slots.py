"""Grouping of gradient contributions by the embedding that they belong to.

Each contribution is written to its own slot, and an embedding's slots are summed in batch order. No two threads write
to the same address, and the result does not depend on the thread count.
"""

from typing import NamedTuple

import numpy as np

from kau.engine.fused.lanes import Array, find_lowest_bit

_WORD_BITS = 64
"""The number of rows per word of a bitmap."""
_LOG2_WORD_BITS = 6
"""The shift that divides by `_WORD_BITS`."""


class Slots(NamedTuple):
    """The slots of row `row_indices[i]` are `slot_indices[offsets[i]:offsets[i + 1]]`."""

    row_indices: Array
    offsets: Array
    slot_indices: Array


def group_by_row(slot_rows: Array, counters: Array) -> tuple[Array, Array, Array]:
    """Group slots by their row index in `slot_rows`, where −1 marks an unused slot, and return the fields of `Slots`.

    `counters` has one element per row. It must be zero on entry, and is zero on return.
    """
    # Ascending row order gives the fastest memory access. A bitmap yields that order without a sort.
    bitmap = np.zeros(len(counters) // _WORD_BITS + 1, np.int64)
    for row_index in slot_rows:
        if row_index >= 0:
            bitmap[row_index >> _LOG2_WORD_BITS] |= 1 << (row_index & (_WORD_BITS - 1))
            counters[row_index] += 1
    row_indices = np.empty(len(slot_rows), np.int32)
    row_count = 0
    for word_index, bits in enumerate(bitmap):
        while bits:
            row_indices[row_count] = _WORD_BITS * word_index + find_lowest_bit(bits)
            row_count += 1
            bits &= bits - 1
    offsets = np.empty(row_count + 1, np.int32)
    offsets[0] = 0
    for i in range(row_count):
        offsets[i + 1] = offsets[i] + counters[row_indices[i]]
        counters[row_indices[i]] = offsets[i]
    slot_indices = np.empty(offsets[row_count], np.int32)
    for slot, row_index in enumerate(slot_rows):
        if row_index >= 0:
            slot_indices[counters[row_index]] = slot
            counters[row_index] += 1
    for i in range(row_count):
        counters[row_indices[i]] = 0
    return row_indices[:row_count], offsets, slot_indices
