"""Checkpoints from which an interrupted computation resumes."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from kau.support.arrays import read_arrays, write_arrays
from kau.support.errors import KauError
from kau.support.files import StrPath, compute_sha256

_CHECKPOINT_INTERVAL_FACTOR = 100
"""Minimum checkpoint interval, as a multiple of the last write's duration. 100 limits the overhead to about 1%."""
_FORMAT_VERSION = 1
"""The version of the checkpoint file's format."""


class CheckpointState(NamedTuple):
    """A computation's state: its arrays, and its JSON-serializable values."""

    arrays: Mapping[str, NDArray[Any]]
    values: Mapping[str, Any]


class CheckpointManager:
    """Saves and loads the checkpoint of one computation.

    Args:
        output: The computation's output path. The checkpoint is a hidden file in the same directory.
        job_key: Identifies the computation. A checkpoint with another key is ignored.
        inputs: The input files. A checkpoint is ignored if their content has changed.
        initial_delay_seconds: The minimum delay before the first checkpoint, in seconds.
    """

    def __init__(
        self, output: StrPath, job_key: str, inputs: Iterable[StrPath] = (), initial_delay_seconds: float = 1.0
    ) -> None:
        self.path = Path(output).with_name(f".{Path(output).name}.resume")
        self._fingerprint = hashlib.sha256(" ".join([job_key, *map(compute_sha256, inputs)]).encode()).hexdigest()
        self._next_save_time = time.monotonic() + initial_delay_seconds

    def load(self) -> CheckpointState | None:
        """Return the saved state, or None if it is missing, corrupt, or for another job key or other inputs."""
        try:
            arrays, header = read_arrays(self.path, "resume", _FORMAT_VERSION)
        except KauError:
            return None
        return CheckpointState(arrays, header["values"]) if header["fingerprint"] == self._fingerprint else None

    def save_if_due(self, get_state: Callable[[], CheckpointState]) -> None:
        """Save the result of `get_state` if the checkpoint interval has elapsed."""
        if (start_time := time.monotonic()) >= self._next_save_time:
            arrays, values = get_state()
            write_arrays(
                self.path, "resume", _FORMAT_VERSION, arrays, {"fingerprint": self._fingerprint, "values": values}
            )
            self._next_save_time = start_time + _CHECKPOINT_INTERVAL_FACTOR * (time.monotonic() - start_time)

    def discard(self) -> None:
        """Delete the checkpoint file, if it exists."""
        self.path.unlink(missing_ok=True)
