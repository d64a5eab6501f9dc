"""Timing a computation, excluding Numba's compilation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from numba.core import event


@contextmanager
def measure_time() -> Iterator[dict[str, float]]:
    """Yield a dictionary with `threads`, to which `seconds` and `cpu_seconds` are added on exit.

    Both exclude compilation. Unlike `seconds`, `cpu_seconds` does not include time spent waiting for other jobs.
    """
    timing: dict[str, float] = {"threads": torch.get_num_threads()}
    compile_durations: list[float] = []
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    with event.install_timer("numba:compiler_lock", compile_durations.append):
        yield timing
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    execution_fraction = 1 - sum(compile_durations) / wall_seconds
    timing |= {"seconds": wall_seconds * execution_fraction, "cpu_seconds": cpu_seconds * execution_fraction}
