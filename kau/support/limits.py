"""The memory and the CPUs that this process may use, under its cgroups and its resource limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from kau.support.errors import KauError

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_BYTES_PER_GB = 1e9
"""Messages use decimal gigabytes."""


def _read_cgroup_values(controller: str, *file_names: str) -> Iterator[list[int]]:
    """Yield the numbers in the files `file_names` for this process's cgroup and each ancestor that sets a limit.

    `controller` is the name of a version 1 hierarchy, or empty for version 2.
    """
    lines = _CGROUP_MEMBERSHIP.read_text().splitlines() if _CGROUP_MEMBERSHIP.is_file() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            for ancestor in (Path(group), *Path(group).parents):
                directory = _CGROUP_ROOT / controller / ancestor.relative_to("/")
                # No limit is written as `max` or -1. A container sees only some of the directories.
                with suppress(OSError, ValueError):
                    values = [
                        int(token) for file_name in file_names for token in (directory / file_name).read_text().split()
                    ]
                    if min(values) > 0:
                        yield values


def get_memory_limit() -> tuple[int, str]:
    """Return the bytes that this process may use, and what sets that limit."""
    limits = [(psutil.virtual_memory().total, "this machine has")]
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        limits += [(value, "this process's cgroup allows") for (value,) in _read_cgroup_values(controller, name)]
    if psutil.LINUX:
        process = psutil.Process()
        usage = process.memory_info()
        for resource, mapped_bytes, flag in ((psutil.RLIMIT_AS, usage.vms, "v"), (psutil.RLIMIT_DATA, usage.data, "d")):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                # These limits also count memory that is mapped and not resident.
                limits.append((limit - max(0, mapped_bytes - usage.rss), f"`ulimit -{flag}` leaves"))
    return min(limits)


def check_memory(byte_count: float, description: str) -> None:
    """Raise `KauError` if the work that `description` names needs more memory than this process may use."""
    limit, limit_source = get_memory_limit()
    if byte_count > limit:
        required_gb, limit_gb = byte_count / _BYTES_PER_GB, limit / _BYTES_PER_GB
        raise KauError(
            f"{description} needs about {required_gb:,.1f} GB of memory, and {limit_source} {limit_gb:,.1f} GB"
        )


def count_available_cpus() -> int:
    """Return the number of CPUs in this process's affinity mask, or its cgroup's quota rounded up if that is less."""
    quotas = [*_read_cgroup_values("", "cpu.max"), *_read_cgroup_values("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpu_count, *(math.ceil(quota / period) for quota, period in quotas)])
