"""Checks on output paths, made before any work is done."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from kau.support.errors import KauError
from kau.support.files import StrPath, resolve_path


def _is_same_file(first: Path, second: Path) -> bool:
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def check_output_paths(outputs: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `KauError` if an output is not writable, is not a regular file, or is an input or another output."""
    input_paths = [resolve_path(path) for path in inputs]
    earlier_targets: list[Path] = []
    for output in outputs:
        target = resolve_path(output)
        if target.is_dir():
            raise KauError(f"the output {output} is a directory; name a file")
        if Path(output).exists() and not Path(output).is_file():
            raise KauError(f"the output {output} is a device or a pipe; name a regular file")
        directory = next(parent for parent in target.parents if parent.exists())
        if not directory.is_dir() or not os.access(directory, os.W_OK):
            raise KauError(f"cannot write {output}: {directory} is not a writable directory")
        if any(_is_same_file(target, path) for path in input_paths):
            raise KauError(f"the output {output} is also an input; name another file")
        if any(_is_same_file(target, path) for path in earlier_targets):
            raise KauError(f"{output} is named for two outputs; name another file")
        earlier_targets.append(target)


def check_replacement(output: StrPath | None, force: bool, find_conflict: Callable[[Path], str | None]) -> None:
    """Raise `KauError` if `output` exists and `find_conflict` returns a reason to keep it, unless `force` is set."""
    if output is None or force:
        return
    target = resolve_path(output)
    if target.is_file() and target.stat().st_size and (reason := find_conflict(target)):
        raise KauError(f"the output {output} exists and {reason}; name another file, or pass --force to replace it")
