"""A file's decompressed bytes and its text, within the stated limits."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.limits import check_memory

MAX_QUOTED_LENGTH = 80
"""The maximum number of characters of a file's content that an error message quotes."""
MAX_FILE_BYTES = 8 * 10**9
"""The maximum size of a file, before and after decompression."""
MAX_LINE_LENGTH = 100_000
"""The maximum number of characters in a line of delimited text."""
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MAX_LISTED_MEMBERS = 5
"""The maximum number of an archive's file names in an error message."""
_CHUNK_BYTES = 1 << 24
"""The number of bytes that are read between checks of the size limits."""
_MEMORY_PER_BYTE = 16
"""Peak memory of reading a file of short labels, as a multiple of its size."""

_UNSUPPORTED_SUFFIXES = {
    ".xlsx .xlsm .xls .ods .numbers": "a spreadsheet; save it as CSV UTF-8",
    ".rdf .owl .jsonld .trig .hdt": "in an RDF format other than N-Triples, N-Quads and Turtle; convert it to one of "
    "them, for example with `rdfpipe` or `riot`",
    ".graphml .gexf .gml": "a graph document; save `networkx.to_pandas_edgelist(graph)` as CSV",
    ".npy .npz .pt .pth .pkl .pickle .ckpt .safetensors": "a binary array or a model; save the labelled triples as "
    "CSV, or use `kau import` for a model",
    ".tar .tgz .7z .rar .zst": "an archive other than gzip, bzip2, xz and zip; extract the triples file",
    ".sqlite .sqlite3 .duckdb .feather .arrow .h5": "a database or a binary table; export it as CSV or Parquet",
}
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|rdf:RDF)[\s>]", re.IGNORECASE)


class FileBytes(NamedTuple):
    """The decompressed content of a file."""

    data: bytes
    suffix: str
    """The lower-case suffix of the file's name, ignoring a compression suffix."""


def _check_size(path: StrPath, byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise KauError(f"{path} is over the limit of {MAX_FILE_BYTES / 1e9:g} GB")
    check_memory(_MEMORY_PER_BYTE * byte_count, f"reading {path}")


def _open_decompressed(path: Path, stack: ExitStack) -> tuple[IO[bytes], Path]:
    """Return the stream of the content, and the name that the content would have as a file."""
    if decompressor := DECOMPRESSORS.get(path.suffix.lower()):
        return stack.enter_context(decompressor(path)), path.with_suffix("")
    if path.suffix.lower() != ".zip":
        return stack.enter_context(path.open("rb")), path
    archive = stack.enter_context(zipfile.ZipFile(path))
    # macOS adds metadata files whose names start with a dot.
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        examples = names[:_MAX_LISTED_MEMBERS]
        raise KauError(f"{path} has {len(names)} files, {examples}, but must have one; extract the triples file")
    return stack.enter_context(archive.open(names[0])), Path(names[0])


def read_bytes(path: StrPath) -> FileBytes:
    """Return the decompressed content. Raises `KauError` if it is unreadable, too large or in an unsupported format."""
    buffer = io.BytesIO()
    try:
        with ExitStack() as stack:
            stream, name = _open_decompressed(Path(path), stack)
            for suffixes, description in _UNSUPPORTED_SUFFIXES.items():
                if name.suffix.lower() in suffixes.split():
                    raise KauError(f"{path} is {description}")
            _check_size(path, Path(path).stat().st_size)
            while chunk := stream.read(_CHUNK_BYTES):
                buffer.write(chunk)
                _check_size(path, buffer.tell())
    # zipfile raises RuntimeError for an encrypted member or an unknown compression method.
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise KauError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return FileBytes(buffer.getvalue(), name.suffix.lower())


def decode_text(path: StrPath, data: bytes) -> str:
    """Return UTF-8 `data` as text in which every line ends with a line feed. `path` is for error messages."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise KauError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8). The name of a compressed file "
            "must end in .gz, .bz2, .xz or .zip"
        )
    if _MARKUP.match(text):
        raise KauError(
            f"{path} is XML or HTML; convert RDF/XML to N-Triples with `rdfpipe` or `riot`, and others to CSV"
        )
    return text if text.endswith("\n") else text + "\n"


def check_line_lengths(path: StrPath, text: str) -> None:
    """Raise `KauError` if a line of `text` has more than `MAX_LINE_LENGTH` characters."""
    start = 0
    while len(text) - start > MAX_LINE_LENGTH:
        if (end := text.rfind("\n", start, start + MAX_LINE_LENGTH + 1)) < 0:
            line_number = text.count("\n", 0, start) + 1
            raise KauError(f"{path}, line {line_number}: a line may have at most {MAX_LINE_LENGTH:,} characters")
        start = end + 1


def read_text(path: StrPath) -> str:
    """Return the decompressed text of a UTF-8 file."""
    return decode_text(path, read_bytes(path).data)
