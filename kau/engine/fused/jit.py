"""Compilation and caching of the kernels."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

_LOGGER = logging.getLogger(__name__)

_DIGEST_LENGTH = 16
"""The number of hexadecimal digits in the name of a cache directory."""

# Reference counting is disabled, so that threads do not contend for the counters of shared arrays.
INNER_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

inline = numba.njit(forceinline=True, **INNER_OPTIONS)
"""The decorator for a short function that is inlined into kernels. The function cannot allocate."""


@cache
def _get_cache_directory() -> Path | None:
    """Return the cache directory for this source code, Numba version and CPU, or None if it is not writable.

    Numba's own invalidation misses edits to a callee in another file, so the name includes a hash of the source.
    """
    target = (numba.config.CPU_NAME, numba.config.CPU_FEATURES, llvmlite.binding.get_host_cpu_name())
    features = llvmlite.binding.get_host_cpu_features().flatten()
    digest = hashlib.sha256(repr((numba.__version__, target, features)).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    directory = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("kau")) / digest.hexdigest()[:_DIGEST_LENGTH]
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return directory if os.access(directory, os.W_OK) else None


@cache
def _log_compilation() -> None:
    """Log that kernels are being compiled, once per process."""
    _LOGGER.info("Compiling kernels for this CPU, which takes about half a minute.")


class _KernelCache(FunctionCache):
    """Numba's cache in a given directory. A failed write, as on a full disk, is not an error."""

    def __init__(self, function: Callable[..., Any], directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        TemporaryFile(dir=directory).close()
        # Numba takes the directory from its global configuration.
        with global_compiler_lock:
            default_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
            try:
                super().__init__(function)
            except RuntimeError as error:
                raise OSError(f"cannot write to {directory}") from error
            finally:
                numba.config.CACHE_DIR = default_directory

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


@cache
def compile_function(function: Callable[..., Any], variant: str = "only", parallel: bool = False) -> Any:
    """Return a Numba dispatcher for `function`, cached on disk. `variant` names one set of argument types.

    Each variant has its own directory. When two processes add different signatures to one Numba index concurrently, an
    entry can refer to the other signature's code.
    """
    directory = _get_cache_directory()
    if directory is None or not (directory / variant).exists():
        _log_compilation()
    dispatcher = numba.njit(function, parallel=parallel, nogil=True, error_model="numpy")
    if directory is not None:
        # Without a writable directory, the kernel is cached in memory only.
        with suppress(OSError):
            dispatcher._cache = _KernelCache(function, directory / variant)
    return dispatcher
