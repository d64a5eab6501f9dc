"""The versioned, checksummed safetensors container of every array that kau stores."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from kau.support.errors import DamagedFileError, KauError
from kau.support.files import FileContent, StrPath, write_files

_SIGNATURE_OFFSET = 4
"""A safetensors file starts with its header's 8-byte little-endian length, whose low 4 bytes vary."""
_SIGNATURE = b"\0\0\0\0{"
"""The high 4 bytes of the header's length, and the first character of the JSON header."""


def _compute_checksum(arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view("u1").data)
    return digest.hexdigest()


def serialize_arrays(kind: str, version: int, arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any]) -> bytes:
    """Serialize `arrays` and a JSON `header` deterministically, tagged with the file's `kind` and format `version`."""
    contiguous_arrays = {name: array if array.flags.c_contiguous else array.copy() for name, array in arrays.items()}
    envelope = {
        "kind": kind,
        "version": version,
        "header": header,
        "sha256": _compute_checksum(contiguous_arrays, header),
    }
    # A single metadata key, because safetensors writes multiple keys in a nondeterministic order.
    return safetensors.numpy.save(contiguous_arrays, {"kau": json.dumps(envelope, sort_keys=True)})


def write_arrays(
    path: StrPath, kind: str, version: int, arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any]
) -> None:
    """Write the result of `serialize_arrays` to `path` atomically."""
    write_files([FileContent(path, serialize_arrays(kind, version, arrays, header))])


def is_array_file(path: StrPath) -> bool:
    """Return whether `path` is a file that starts like safetensors: an 8-byte length, then JSON."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(_SIGNATURE_OFFSET + len(_SIGNATURE))[_SIGNATURE_OFFSET:] == _SIGNATURE


def read_arrays(path: StrPath, kind: str, version: int) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Return the arrays and the header that `write_arrays` stored.

    Raises:
        DamagedFileError: If the file cannot be parsed or does not match its checksum.
        KauError: If the file is missing, is of another `kind`, or has a format newer than `version`.
    """
    if not Path(path).is_file():
        raise KauError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            envelope = json.loads((file.metadata() or {})["kau"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        file_kind, file_version, header, checksum = (envelope[key] for key in ("kind", "version", "header", "sha256"))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise DamagedFileError(f"{path} is not a kau {kind} file, or it is truncated or damaged") from None
    if file_kind != kind:
        raise KauError(f"{path} is a kau {file_kind} file, not a {kind} file")
    if file_version not in range(1, version + 1):
        raise KauError(f"{path} has {kind} format {file_version}, and this kau reads up to {version}; upgrade kau")
    if checksum != _compute_checksum(arrays, header):
        raise DamagedFileError(f"{path} is damaged: its content does not match its checksum")
    return arrays, header
