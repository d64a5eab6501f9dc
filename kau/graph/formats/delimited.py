"""Triples delimited by tabs, commas, semicolons, bars or spaces, with or without a header."""

import re
from contextlib import suppress
from functools import partial

from kau.graph.formats.columns import MAX_LISTED_COLUMNS, ColumnSelection, format_positions
from kau.graph.formats.content import check_line_lengths
from kau.graph.formats.content_checks import (
    check_no_break_spaces,
    check_relation_column,
    check_relation_names,
    count_known_cells,
    drop_repeated_headers,
    find_isolated_rows,
    is_first_row_anomalous,
)
from kau.graph.formats.dialect import Dialect, list_dialects, sample_rows
from kau.graph.formats.layout import SAMPLE_ROW_COUNT, Layout, check_title, find_layout, find_separator
from kau.graph.formats.rows import RowReader, find_line_start
from kau.graph.formats.table import LabelTable
from kau.graph.vocabulary import Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath

_SAMPLE_LINES = re.compile(rf"(?:[\s,;|]*+.*\n){{,{SAMPLE_ROW_COUNT}}}+")
"""The first lines that are not empty rows."""
_HEADER_CANDIDATE_COUNT = 3
"""If the selected names are missing, the error message quotes the widest of this many leading rows."""


class _MissingNamesError(KauError):
    """No header has the column names that were selected."""


def read_delimited(path: StrPath, text: str, selection: ColumnSelection, vocabulary: Vocabulary | None) -> LabelTable:
    """Return the triples of `text`. A model's `vocabulary` decides what the text alone leaves ambiguous."""
    check_line_lengths(path, text)
    # Joined files have a byte order mark at each start. A stored model may have been trained with those.
    if "\n\ufeff" in text and not (vocabulary and any(label[:1] == "\ufeff" for label in vocabulary.entities)):
        text = text.replace("\n\ufeff", "\n")
    sample_text = text[: match.end()] if (match := _SAMPLE_LINES.match(text)) else text
    try:
        return _read_with_selection(path, text, sample_text, selection, vocabulary)
    except _MissingNamesError:
        if not vocabulary:
            raise
    # A command's other files, such as its request, need not have the graph's columns.
    return _read_with_selection(path, text, sample_text, ColumnSelection(), vocabulary)


def _read_with_selection(
    path: StrPath, text: str, sample_text: str, selection: ColumnSelection, vocabulary: Vocabulary | None
) -> LabelTable:
    dialects = list_dialects(text, find_separator(path, sample_text, selection))
    rows = sample_rows(sample_text, dialects[0], SAMPLE_ROW_COUNT)
    if selection.kind == "names" and not any(selection.find_names(row.cells) for row in rows):
        first_cells = max((row.cells for row in rows[:_HEADER_CANDIDATE_COUNT]), key=len, default=[])
        raise _MissingNamesError(
            f"{path} has no header with the columns {list(selection.names)}, each once; it starts with the "
            f"{len(first_cells)} columns {first_cells[:MAX_LISTED_COLUMNS]}. Correct --columns"
        )
    if sample_text.lstrip()[:1] == '"' and rows and all(len(row.cells) == 1 for row in rows):
        raise KauError(f"{path}: each line is one quoted cell; save the file with each label in a column of its own")

    read_with_dialect = partial(_read_dialect, path, text, sample_text, selection=selection, vocabulary=vocabulary)
    preferred, *alternatives = dialects
    try:
        table = read_with_dialect(preferred)
    except KauError:
        # Literal quotes can pair up by chance, like those of a CSV writer.
        if alternatives and preferred.quoted:
            with suppress(KauError):
                return read_with_dialect(alternatives[0])
        raise
    if alternatives and vocabulary:
        with suppress(KauError):
            alternative_table = read_with_dialect(alternatives[0])
            return max(table, alternative_table, key=partial(count_known_cells, vocabulary=vocabulary))
    return table


def _read_dialect(
    path: StrPath,
    text: str,
    sample_text: str,
    dialect: Dialect,
    selection: ColumnSelection,
    vocabulary: Vocabulary | None,
) -> LabelTable:
    rows = sample_rows(sample_text, dialect, SAMPLE_ROW_COUNT)
    layout = find_layout(path, rows, dialect.separator, selection, vocabulary)
    table = RowReader(path, text, dialect, layout).read_table(rows)
    header = layout.header.cells if layout.header else []
    column_names = [header[index] for index in layout.indices if index < len(header)]
    table = drop_repeated_headers(path, table, column_names, vocabulary)
    if layout.header and (title := text[: find_line_start(text, layout.header.line_number - 1)]).strip():
        labels = {*table.labels, *(vocabulary.entities + vocabulary.relations if vocabulary else ())}
        check_title(path, title, dialect.separator, labels)
    if layout.header and layout.is_named:
        if selection.kind == "order":
            check_relation_names(path, table, header[layout.indices[1]])
    elif len(table) and (selection.kind, selection.indices) != ("positions", layout.indices):
        _check_comments(path, text, table, layout, vocabulary)
        _check_unnamed_columns(path, table, layout, vocabulary)
    if "\xa0" in text:
        check_no_break_spaces(path, table)
    return table


def _check_unnamed_columns(path: StrPath, table: LabelTable, layout: Layout, vocabulary: Vocabulary | None) -> None:
    """Raise `KauError` unless the content confirms a layout that neither a header nor the user's positions state."""
    (first_row,) = table.select_rows(slice(1)).decode()
    positions = format_positions(layout.indices)
    cells = [first_row[layout.indices.index(index)] for index in sorted(layout.indices)]
    if not layout.header and not (vocabulary and vocabulary.has_any_label(cells)) and is_first_row_anomalous(table):
        raise KauError(
            f"{path}: the first row, {cells}, looks like a header of 3 columns with unknown names. If it is, name the "
            f"head, relation and tail columns, as in --columns '{','.join(first_row)}'; if not, pass {positions}"
        )
    check_relation_column(path, table, layout.indices, vocabulary)


def _check_comments(path: StrPath, text: str, table: LabelTable, layout: Layout, vocabulary: Vocabulary | None) -> None:
    """Raise `KauError` if a line that starts like a comment has the cells of a triple."""
    if "#" not in text:
        return
    # No part of a comment occurs in another row.
    is_isolated = find_isolated_rows(table)
    first_cells = table.codes[layout.indices.index(min(layout.indices)), is_isolated]
    for label in map(table.labels.__getitem__, first_cells):
        if label.startswith("# ") and not (vocabulary and vocabulary.has_any_label([label])):
            raise KauError(
                f"{path}: the line that starts with {label!r} has 3 columns, so it may be a comment or a triple; "
                f"remove a comment, or pass {format_positions(layout.indices)}"
            )
