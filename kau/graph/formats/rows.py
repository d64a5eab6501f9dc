"""The rows of delimited text below its header, checked against its layout."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from kau.graph.formats.columns import format_positions
from kau.graph.formats.content import MAX_QUOTED_LENGTH
from kau.graph.formats.dialect import SEPARATOR_NAMES, Dialect, Row
from kau.graph.formats.layout import Layout, is_comment
from kau.graph.formats.table import LabelTable
from kau.support.errors import KauError
from kau.support.files import StrPath


def find_line_start(text: str, line_index: int) -> int:
    """Return the offset of the line with the zero-based `line_index`."""
    match = re.match(rf"(?:.*\n){{{line_index}}}+", text)
    return match.end() if match else len(text)


def _is_blank(column: Any) -> bool:
    return not any(column.unique().to_pylist())


@dataclass(frozen=True)
class RowReader:
    """Parses the rows of `text` with a known dialect and layout. `path` is for error messages."""

    path: StrPath
    text: str
    dialect: Dialect
    layout: Layout

    def read_table(self, sample: Sequence[Row]) -> LabelTable:
        """Return the triples of the text, whose first rows are `sample`. Raises `KauError` for any other row."""
        header_line = self.layout.header.line_number if self.layout.header else 0
        first_row = next((row for row in sample if row.line_number > header_line and self._select_triple(row)), None)
        line_offset = first_row.line_number - 1 if first_row else header_line
        body = self.text[find_line_start(self.text, line_offset) :]
        if first_row and (table := self._read_regular_table(body, first_row.raw_count)):
            return table
        # A quote that spans lines can merge rows, so it must be well formed.
        has_open_quote = '"' in body and any(line.count('"') % 2 for line in body.split("\n"))
        try:
            rows = self.dialect.iterate_rows(body, has_open_quote, line_offset)
            return LabelTable.from_triples(filter(None, map(self._select_triple, rows)))
        except csv.Error as error:
            raise KauError(f"{self.path}, {error}") from None

    def _read_regular_table(self, body: str, column_count: int) -> LabelTable | None:
        """Return the table if every row is a triple or empty, or else None."""
        columns = self.dialect.read_regular_columns(body, column_count)
        if not columns or not all(map(_is_blank, columns[self.layout.width :])):
            return None
        if self.dialect.separator == " " and "\n#" in body:
            return None
        table = LabelTable.from_columns([columns[index] for index in self.layout.indices], strip=True)
        if not (has_empty_cell := table.find_label("").any(axis=0)).any():
            return table
        is_empty_row = all(_is_blank(column.filter(has_empty_cell)) for column in columns)
        return table.select_rows(np.flatnonzero(~has_empty_cell)) if is_empty_row else None

    def _select_triple(self, row: Row) -> list[str] | None:
        """Return the row's triple, or None for a comment or a repeated header."""
        indices, width, header, _ = self.layout
        cells = row.cells
        separator = self.dialect.separator
        has_valid_width = max(indices) < len(cells) <= width
        if cells[0][:1] == "#" and (is_comment(row, separator) or (cells[0][:2] == "# " and not has_valid_width)):
            return None
        if header and cells == header.cells:
            return None
        # Before an unused last column, an unquoted separator could shift the labels unnoticed.
        if len(cells) > width or (header and max(indices) + 1 < width and row.raw_count > max(width, header.raw_count)):
            advice = f"quote a label that contains {SEPARATOR_NAMES[separator]}"
            if header and cells[0].isdecimal():
                advice += f", or for R's row names pass {format_positions(tuple(index + 1 for index in indices))}"
            reference = "the header has" if header else "the other rows have"
            self._raise_row_error(row, f"this row has {row.raw_count} cells, but {reference} {width}; {advice}")
        if not has_valid_width or "" in (triple := [cells[index] for index in indices]):
            expected = f"expected a head, a relation and a tail between {SEPARATOR_NAMES[separator]}"
            self._raise_row_error(row, f"{expected}, but found {sum(map(bool, cells))} column(s)")
        if "\n" in "".join(triple):
            self._raise_row_error(row, "a label has a line break, so a quote may be unbalanced")
        return triple

    def _raise_row_error(self, row: Row, cause: str) -> NoReturn:
        line = self.text[find_line_start(self.text, row.line_number - 1) :].partition("\n")[0]
        raise KauError(f"{self.path}, line {row.line_number}: {cause}: {line.strip()[:MAX_QUOTED_LENGTH]!r}")
