"""Label files, which have an id and a label on each line, in either order."""

import csv
import re
from contextlib import suppress
from pathlib import Path

from kau.graph.formats.content import read_text
from kau.support.errors import KauError

_ID = re.compile(r"[0-9]{1,15}")
_HEADER_WORDS = re.compile(r"(?i)(^|[\W_])(id|idx|index|label|name|entity|relation|node|0)s?($|[\W_])")
_LABEL_FIRST_NAME = re.compile(r"(2|_to_)id", re.IGNORECASE)


def _split_lines(lines: list[str], separator: str, is_id_first: bool, has_header: bool) -> dict[int, str] | None:
    """Return the labels by id, or None unless each line has an id and a label that is unique."""
    # Scripts do not quote a label that contains the separator, so a line is split only once.
    if is_id_first:
        parts = [(id_key, label) for id_key, _, label in (line.partition(separator) for line in lines)]
    else:
        parts = [(id_key, label) for label, _, id_key in (line.rpartition(separator) for line in lines)]
    if not all(_ID.fullmatch(id_key.strip()) for id_key, _ in parts):
        return None
    labels = {int(id_key): label.strip() for id_key, label in parts}
    if separator in ",;" or has_header:
        for id_key, label in labels.items():
            if label.startswith('"'):
                with suppress(csv.Error, ValueError):
                    (labels[id_key],) = next(csv.reader([label], strict=True))
    return labels if len(set(labels.values()) - {""}) == len(lines) else None


def read_label_map(path: Path) -> dict[int, str]:
    """Return the labels of `path` by id. The file may start with its row count, as OpenKE's do, or with a header.

    Raises `KauError` if an id or a label occurs twice, or a line lacks one.
    """
    lines = [line.strip(" ") for line in read_text(path).split("\n") if line.strip(" \t,;")]
    if lines and _ID.fullmatch(lines[0].strip()) and (declared_count := int(lines.pop(0))) != len(lines):
        raise KauError(
            f"{path} should start with the number of its rows, {len(lines)}, but starts with {declared_count}"
        )
    if lines and all(line.strip().count("\t") > 1 for line in lines):
        raise KauError(f"{path} has more than 2 columns between tabs; keep only the id and the label")
    # Numeric labels can fit both orders. Then the ids are the column that counts from 0, or the name decides.
    orders = (False, True) if _LABEL_FIRST_NAME.search(path.name) else (True, False)
    may_have_header = len(lines) > 1 and _HEADER_WORDS.search(lines[0])
    for has_header in (False, True) if may_have_header else (False,):
        rows = lines[1:] if has_header else lines
        candidates = [
            labels
            for separator in "\t,; "
            for is_id_first in orders
            if (labels := _split_lines(rows, separator, is_id_first, has_header))
        ]
        if not candidates:
            # OpenKE splits at any whitespace.
            normalized_rows = [" ".join(row.rsplit(maxsplit=1)) for row in rows]
            if labels := _split_lines(normalized_rows, " ", is_id_first=False, has_header=False):
                candidates = [labels]
        if candidates:
            return min(candidates, key=lambda labels: max(labels) != len(labels) - 1)
    raise KauError(f"{path} should have an id and a label on each line, in either order, and no id or label twice")


def read_row_labels(path: Path) -> tuple[str, ...]:
    """Return the labels in order of id. Raises `KauError` unless the ids count from 0 without gaps."""
    labels = read_label_map(path)
    if max(labels) != len(labels) - 1:
        raise KauError(f"{path} should have each id from 0 to {len(labels) - 1}, but has the id {max(labels)}")
    return tuple(label for _, label in sorted(labels.items()))
