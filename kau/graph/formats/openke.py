"""OpenKE's triples files: a count, then the ids of head, tail and relation, with label files beside them."""

import re
from pathlib import Path

import numpy as np

from kau.graph.formats.columns import TRIPLE_WIDTH
from kau.graph.formats.dialect import Dialect, sample_rows
from kau.graph.formats.labels import read_label_map
from kau.graph.formats.layout import Layout
from kau.graph.formats.rows import RowReader
from kau.graph.formats.table import LabelTable
from kau.support.errors import KauError
from kau.support.files import StrPath

_FIRST_ROWS = re.compile(r"\s*(?:(?P<count>[0-9]{1,15})[ \t]*\n\s*)?[0-9]+[ \t]+[0-9]+[ \t]+[0-9]+[ \t]*\n")
_COLUMN_INDICES = 0, 2, 1
"""The columns of the head, the relation and the tail: OpenKE writes the relation last."""


def find_label_file(directory: Path, kind: str) -> Path:
    """Return the path of `entity2id.txt` or `relation2id.txt`. Raises `KauError` if it is missing."""
    if not (path := directory / f"{kind}2id.txt").is_file():
        raise KauError(f"OpenKE's ids need their labels, but there is no {path}")
    return path


def is_openke(path: StrPath, text: str) -> bool:
    """Return whether `text` has rows of three ids, after a count or in a `*2id.*` file beside `entity2id.txt`."""
    match = _FIRST_ROWS.match(text)
    is_beside_labels = "2id." in Path(path).name and Path(path).with_name("entity2id.txt").is_file()
    return match is not None and (match["count"] is not None or is_beside_labels)


def read_openke(path: StrPath, text: str) -> LabelTable:
    """Return the labelled triples of `text`, for which `is_openke` is true."""
    entities, relations = (read_label_map(find_label_file(Path(path).parent, kind)) for kind in ("entity", "relation"))
    dialect = Dialect(" ", quoted=False)
    match = _FIRST_ROWS.match(text)
    # The match is the first row of ids, preceded by the count if there is one.
    rows = sample_rows(match[0] if match else "", dialect, max_count=2)
    count_row = rows[0] if len(rows) == 2 else None
    id_table = RowReader(path, text, dialect, Layout(_COLUMN_INDICES, TRIPLE_WIDTH, count_row)).read_table(rows)
    if count_row and int(count_row.cells[0]) != len(id_table):
        raise KauError(
            f"{path} should start with the number of its rows, {len(id_table)}, not with {count_row.cells[0]}"
        )

    index_by_label: dict[str, int] = {}
    columns = []
    for role, (kind, labels) in enumerate([("entity", entities), ("relation", relations), ("entity", entities)]):
        index_by_id = {str(key): index_by_label.setdefault(label, len(index_by_label)) for key, label in labels.items()}
        index_by_code = np.array([index_by_id.get(key, -1) for key in id_table.labels], np.int32)
        columns.append(index_by_code[id_table.codes[role]])
        if columns[-1].min() < 0:
            row_index = int(columns[-1].argmin())
            unknown_id = id_table.labels[id_table.codes[role, row_index]]
            raise KauError(
                f"{path}, row {row_index + 1} of ids: {kind}2id.txt has no id {unknown_id}; "
                "expected the ids of a head, a tail and a relation"
            )
    return LabelTable(np.stack(columns), list(index_by_label))
