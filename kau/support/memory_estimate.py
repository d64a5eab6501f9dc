"""Estimates of a workload's peak memory. The factors are fitted to the peaks that the benchmarks measure."""

from typing import Literal

Workload = Literal["training", "unlearning"]

LIBRARY_BYTES = 450e6
"""The memory of the imported libraries."""
_EMBEDDING_MATRIX_COPIES = {"training": 3.6, "unlearning": 12}
"""Peak memory, as a multiple of the size of the entity embedding matrix."""
_BYTES_PER_TRIPLE = {"training": 120, "unlearning": 420}
"""Additional peak memory for each triple of the graph."""
_FLOAT32_BYTES = 4
"""The size of one embedding component."""


def estimate_memory_bytes(workload: Workload, entity_count: int, embedding_width: int, triple_count: int) -> float:
    """Return the peak memory, excluding `LIBRARY_BYTES`. `embedding_width` is the number of floats per entity."""
    return (
        _EMBEDDING_MATRIX_COPIES[workload] * _FLOAT32_BYTES * entity_count * embedding_width
        + _BYTES_PER_TRIPLE[workload] * triple_count
    )
