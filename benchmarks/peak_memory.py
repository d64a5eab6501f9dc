"""The peak memory of the current process."""

import resource
import sys

_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
"""`ru_maxrss` is in bytes on macOS, and in kibibytes on Linux."""


def get_peak_bytes() -> int:
    """Return the maximum resident set size so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT_BYTES
