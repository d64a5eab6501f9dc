"""Process-wide settings, which `import kau` applies. A value that the user has set is kept."""

import os
import sys
from dataclasses import dataclass

_SPIN_COUNT = "2000"
"""Threads synchronize several times per step. On a busy machine, a long spin-wait denies the core to other threads."""


@dataclass
class ProcessState:
    """The properties of this process that determine how it may use OpenMP threads."""

    has_wait_policy: bool = False
    """Whether OpenMP was, or will be, loaded with an explicit wait policy."""
    is_forked: bool = False
    """Whether the process was forked after torch was loaded. GNU OpenMP then hangs or aborts with several threads."""


STATE = ProcessState()


def _limit_threads_after_fork() -> None:
    if torch := sys.modules.get("torch"):
        STATE.is_forked = True
        torch.set_num_threads(1)


def configure_process() -> None:
    """Set the variables that torch reads when it is imported, and make forked children safe."""
    if "torch" not in sys.modules:
        # Page faults in newly allocated embeddings grow faster than the graph.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        if "OMP_WAIT_POLICY" not in os.environ:
            os.environ.setdefault("GOMP_SPINCOUNT", _SPIN_COUNT)
    STATE.has_wait_policy = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_limit_threads_after_fork)
