"""The speed and the memory of reading triples files."""

import time
from pathlib import Path

from benchmarks.peak_memory import get_peak_bytes
from kau.graph.triples import read_triples

_RUN_COUNT = 3
"""The number of reads whose median duration is reported."""


def measure_reading(path: str) -> dict[str, float]:
    """Return the median duration of reading `path` into distinct labelled triples, and the memory that this adds."""
    # Imported first, so that loading Arrow is excluded from the time and the memory.
    import kau.graph.formats.delimited  # noqa: F401

    initial_bytes = get_peak_bytes()
    durations = []
    for run_index in range(_RUN_COUNT):
        start = time.perf_counter()
        triples = read_triples(path).triples
        durations.append(time.perf_counter() - start)
        if run_index == 0:
            triple_count = len(triples)
            added_bytes = get_peak_bytes() - initial_bytes
        del triples
    return {
        "triples": triple_count,
        "file_bytes": Path(path).stat().st_size,
        "seconds": sorted(durations)[_RUN_COUNT // 2],
        "added_bytes": added_bytes,
    }
