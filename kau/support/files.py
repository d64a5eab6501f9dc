"""Atomic file writes that follow symbolic links and preserve permissions."""

import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from kau.support.errors import KauError

StrPath = str | os.PathLike[str]

_TEMPORARY_NAME = re.compile(r"\.partial-(\d{1,9})-(.+)")
_STALE_SECONDS = 3600
"""Minimum age for removing another output's temporary file. Its writer may be a live process on another host."""
_PRIVATE_FILE_MODE = 0o600
"""Only the owner may read and write."""
_PRIVATE_DIRECTORY_MODE = 0o700
"""Only the owner may list, enter and modify."""
_DEFAULT_FILE_MODE = 0o666
"""Leaves a new file's permissions to the umask."""
_DEFAULT_DIRECTORY_MODE = 0o777
"""Leaves a new directory's permissions to the umask."""


class FileContent(NamedTuple):
    """A file for `write_files` to write."""

    path: StrPath
    content: bytes
    private: bool = False
    """Whether the content lists deleted triples, and so must not be world-readable."""


def resolve_path(path: StrPath) -> Path:
    """Return the absolute path without symbolic links or `..`. The file need not exist."""
    return Path(os.path.realpath(path))


def get_temporary_path(target: Path) -> Path:
    """Return the path at which this process writes `target` before renaming it."""
    return target.with_name(f".partial-{os.getpid()}-{target.name}")


def create_directory(directory: Path, private: bool = False) -> None:
    """Create `directory` and its parents if they are missing. A new `private` directory gets mode 0700."""
    directory.mkdir(_PRIVATE_DIRECTORY_MODE if private else _DEFAULT_DIRECTORY_MODE, parents=True, exist_ok=True)


def remove_stale_temporaries(target: Path) -> None:
    """Remove the temporary files that killed processes left in the directory of `target`."""
    for path in target.parent.glob(".partial-*"):
        if not (match := _TEMPORARY_NAME.fullmatch(path.name)):
            continue
        process_id = int(match[1])
        is_same_target = match[2] in (target.name, f".{target.name}.resume")
        # Another process may remove the file first.
        with suppress(OSError):
            if is_same_target:
                # Containers reuse process ids, so the killed writer may have had this one.
                is_stale = process_id == os.getpid() or not psutil.pid_exists(process_id)
            else:
                is_stale = time.time() - path.stat().st_mtime > _STALE_SECONDS and not psutil.pid_exists(process_id)
            if is_stale:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def copy_permissions(target: Path, replacement: Path, private: bool = False) -> None:
    """Give `replacement` the owner and mode of `target`, unless that would make private content world-readable."""
    if not target.exists():
        return
    status = target.stat()
    if private and status.st_mode & stat.S_IRWXO:
        return
    replacement.chmod(stat.S_IMODE(status.st_mode))
    if hasattr(os, "chown"):
        # Only root may set the owner, and only a member may set the group.
        with suppress(PermissionError):
            os.chown(replacement, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)


@contextmanager
def write_atomically(path: StrPath, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds. A `private` file gets mode 0600."""
    target = resolve_path(path)
    temporary_path = get_temporary_path(target)
    try:
        create_directory(target.parent, private)
        remove_stale_temporaries(target)
        temporary_path.touch(_PRIVATE_FILE_MODE if private or target.exists() else _DEFAULT_FILE_MODE, exist_ok=False)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        copy_permissions(target, temporary_path, private)
        temporary_path.replace(target)
    except OSError as error:
        raise KauError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_files(files: Iterable[FileContent]) -> None:
    """Write every file under a temporary name, then rename them in order. A full disk therefore changes none."""
    with ExitStack() as stack:
        # The stack unwinds in reverse.
        for file in reversed(list(files)):
            stack.enter_context(write_atomically(file.path, file.private)).write_bytes(file.content)


def write_text(path: StrPath, text: str, private: bool = False) -> None:
    """Write `text` atomically as UTF-8. A new `private` file gets mode 0600."""
    write_files([FileContent(path, text.encode(), private)])


def write_json(path: StrPath, value: Any) -> None:
    """Write `value` atomically as JSON with sorted keys."""
    write_text(path, json.dumps(value, indent=1, sort_keys=True) + "\n")


def read_json(path: StrPath) -> Any:
    """Parse a UTF-8 JSON file. Raises `OSError` or `ValueError`, not `KauError`."""
    return json.loads(Path(path).read_text(encoding="utf-8"))


def compute_sha256(path: StrPath) -> str:
    """Return the hexadecimal SHA-256 digest of the file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
