"""Aligned allocation of matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE_BYTES = 64
"""The alignment of a matrix's first element."""


def allocate_aligned(row_count: int, column_count: int, dtype: Any = np.float32) -> NDArray[Any]:
    """Return a zeroed matrix of shape (row_count, column_count) that starts on a cache line boundary."""
    byte_count = row_count * column_count * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(row_count, column_count)
