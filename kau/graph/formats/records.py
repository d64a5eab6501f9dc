"""Triples in tables whose columns have names: Parquet, JSON lines, and tables in memory."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import pyarrow as pa

from kau.graph.formats.columns import (
    MAX_LISTED_COLUMNS,
    TRIPLE_WIDTH,
    ColumnSelection,
    Indices,
    describe_unknown_header,
    format_positions,
    get_roles,
    select_by_header,
)
from kau.graph.formats.content import MAX_QUOTED_LENGTH
from kau.graph.formats.content_checks import check_no_break_spaces, check_relation_column, check_relation_names
from kau.graph.formats.table import LabelTable
from kau.graph.vocabulary import Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.limits import check_memory

_JSON_START = re.compile(r'[\s\[]*\{\s*"[^"]*"\s*:|\s*\[[\s\[]*"[^"]*"\s*,')
_JSON_SUFFIXES = (".jsonl", ".ndjson")
_NOT_JSON_LINES = (
    "expected JSON lines, with one whole object or array on each line; convert a JSON document with `jq -c '.[]'`"
)
_PARQUET_BYTES_PER_ROW = 300
"""Peak memory for each triple. Parquet is compressed, so its size does not bound that."""


def _select_columns(
    source: object, names: Sequence[str], selection: ColumnSelection, vocabulary: Vocabulary | None
) -> tuple[Indices, bool]:
    """Return the columns of head, relation and tail, and whether they were stated by name or position."""
    if indices := select_by_header(names, selection):
        return indices, True
    if selection.kind == "positions" and max(selection.indices) < len(names):
        return selection.indices, True
    if selection.kind != "order":
        if vocabulary:
            return _select_columns(source, names, ColumnSelection(), vocabulary)
        option = f"--columns {','.join(selection.names)}" if selection.names else format_positions(selection.indices)
        listed_names = list(names[:MAX_LISTED_COLUMNS])
        raise KauError(f"{source} has the {len(names)} columns {listed_names}, so {option} does not fit it")
    roles = get_roles(names)
    if len(names) != TRIPLE_WIDTH or any(
        roles[index] not in (None, role) for role, index in enumerate(selection.indices)
    ):
        raise KauError(f"{source}: {describe_unknown_header(names)}")
    return selection.indices, False


def _convert_cells(source: object, name: str, cells: Any) -> Any:
    """Return an Arrow column or a list as Arrow text. Raises `KauError` unless each cell is text or an integer."""
    if isinstance(cells, pa.ChunkedArray):
        value_type = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if not cells.null_count and (pa.types.is_integer(value_type) or value_type in (pa.string(), pa.large_string())):
            return cells
        cells = cells.to_pylist()
    for row_index, cell in enumerate(cells):
        if type(cell) is not str and (isinstance(cell, bool) or not isinstance(cell, str | Integral)):
            raise KauError(
                f"{source}, row {row_index + 1}: the column {name!r} has {cell!r:.{MAX_QUOTED_LENGTH}}, but a label is "
                "text or an integer. With pandas, read the table with dtype=str and keep_default_na=False"
            )
    try:
        return pa.chunked_array([[*map(str, cells)]], pa.large_string())
    except UnicodeEncodeError as error:
        raise KauError(f"{source}: the label {error.object!r:.{MAX_QUOTED_LENGTH}} is not valid Unicode") from None


def read_named_columns(
    source: object,
    names: Sequence[str],
    get_column: Callable[[int], Any],
    selection: ColumnSelection,
    vocabulary: Vocabulary | None,
    strip: bool,
) -> LabelTable:
    """Return the triples of a table.

    Args:
        source: The table's name in error messages.
        get_column: Returns the cells of the column with an index, as a list or a chunked Arrow array.
        strip: Whether to drop the spaces around labels, as in every file.
    """
    indices, is_explicit = _select_columns(source, names, selection, vocabulary)
    columns = [_convert_cells(source, names[index], get_column(index)) for index in indices]
    table = LabelTable.from_columns(columns, strip)
    if (has_empty_cell := table.find_label("").any(axis=0)).any():
        raise KauError(f"{source}, row {has_empty_cell.argmax() + 1}: a label is empty")
    if not is_explicit:
        check_relation_column(source, table, indices, vocabulary)
    elif selection.kind == "order":
        check_relation_names(source, table, names[indices[1]])
    if strip:
        check_no_break_spaces(source, table)
    return table


def read_records(
    source: object, records: Sequence[Any], selection: ColumnSelection, vocabulary: Vocabulary | None, strip: bool
) -> LabelTable:
    """Return the triples of `records`, which are all mappings or all lists of one length. There is at least one."""
    is_mapping = isinstance(records[0], Mapping)
    for row_index, record in enumerate(records):
        if is_mapping:
            is_consistent = isinstance(record, Mapping)
        else:
            is_consistent = isinstance(record, list) and len(record) == len(records[0])
        if not is_consistent:
            raise KauError(
                f"{source}, row {row_index + 1}: expected a row like the first, "
                f"but found {record!r:.{MAX_QUOTED_LENGTH}}"
            )
    keys = list(records[0] if is_mapping else range(len(records[0])))

    def get_column(index: int) -> list[Any]:
        return [record.get(keys[index]) if is_mapping else record[index] for record in records]

    return read_named_columns(source, [*map(str, keys)], get_column, selection, vocabulary, strip)


def read_parquet(path: StrPath, data: bytes, selection: ColumnSelection, vocabulary: Vocabulary | None) -> LabelTable:
    """Return the triples of a Parquet file's bytes."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        # pandas stores an index that is not a range as a column.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_memory(_PARQUET_BYTES_PER_ROW * file.metadata.num_rows, f"reading {path}")
        return read_named_columns(
            path, names, lambda index: file.read([names[index]])[0], selection, vocabulary, strip=True
        )
    except (pa.ArrowException, OSError) as error:
        raise KauError(f"{path} is a damaged Parquet file: {error}") from None


def is_json(text: str, suffix: str) -> bool:
    """Return whether the file's `suffix` or the first line of `text` indicates JSON."""
    if suffix in _JSON_SUFFIXES:
        return True
    return bool(re.match(r"\s*[\[{]", text) if suffix == ".json" else _JSON_START.match(text))


def read_json_lines(path: StrPath, text: str, selection: ColumnSelection, vocabulary: Vocabulary | None) -> LabelTable:
    """Return the triples of JSON lines. A number keeps its spelling, so `7` and `7.0` are two labels."""
    decode_line = json.JSONDecoder(parse_int=str, parse_float=str).decode
    records = []
    for line_index, line in enumerate(text.split("\n")):
        try:
            if line.strip():
                records.append(decode_line(line))
        except (ValueError, RecursionError):
            raise KauError(f"{path}, line {line_index + 1}: {_NOT_JSON_LINES}") from None
    if not records:
        return LabelTable.from_triples([])
    values = records[0].values() if isinstance(records[0], dict) else records[0]
    is_record = isinstance(records[0], dict | list)
    # A JSON document on a single line parses as one record whose values are not labels.
    if not is_record or (len(records) == 1 and sum(isinstance(value, str) for value in values) < TRIPLE_WIDTH):
        raise KauError(f"{path}: {_NOT_JSON_LINES}")
    return read_records(path, records, selection, vocabulary, strip=True)
