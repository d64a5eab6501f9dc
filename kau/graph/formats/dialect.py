"""The separator and the quoting of delimited text, and its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from kau.graph.formats.columns import TRIPLE_WIDTH
from kau.support.errors import KauError
from kau.support.files import StrPath

SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_ALL_QUOTED_LINE = re.compile(rf"\s*{_QUOTED_CELL}(?:[\t ]{_QUOTED_CELL}){{2,}}\s*")
_UNQUOTED_NUMBER = re.compile(r"[-+.\de]*|NA", re.IGNORECASE)
_TAB_PREFERENCE = 2
"""Tabs are selected unless a semicolon, a comma or a bar fits over this many times as many rows."""
_SPACE_PENALTY = 2
"""Labels often contain spaces, so spaces must fit over this many times as many rows as another separator."""


class Row(NamedTuple):
    """A non-empty row of delimited text. `line_number` is its first line, counted from 1."""

    line_number: int
    cells: list[str]
    """The cells, stripped of surrounding whitespace, without trailing empty cells."""
    raw_count: int
    """The number of cells, empty ones included."""


class Dialect(NamedTuple):
    """The separator and the quoting rule with which text is parsed."""

    separator: str
    quoted: bool
    """Whether quotes work as in CSV. If not, they do so only on a line whose cells are all quoted."""

    def iterate_rows(self, text: str, strict: bool = False, line_offset: int = 0) -> Iterator[Row]:
        """Yield the rows that are not empty, numbering the lines from `line_offset + 1`.

        With `strict`, an unbalanced quote raises `csv.Error` with its line.
        """
        lines = io.StringIO(text.replace("\t", " ") if self.separator == " " else text).readlines()
        options: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": True}
        reader = csv.reader(
            lines, strict=strict, quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE, **options
        )
        line_index = 0
        try:
            for raw_cells in reader:
                if not self.quoted and _ALL_QUOTED_LINE.fullmatch(lines[line_index]):
                    raw_cells = next(csv.reader([lines[line_index]], **options))
                cells = list(map(str.strip, raw_cells))
                raw_count = len(cells)
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield Row(line_offset + line_index + 1, cells, raw_count)
                line_index = reader.line_num
        except csv.Error:
            line_number = line_offset + line_index + 1
            raise csv.Error(f"line {line_number}: a quote is not closed, or text follows the closing quote") from None

    def read_regular_columns(self, text: str, column_count: int) -> list[Any] | None:
        """Return Arrow columns with one row for each line, or None if `text` needs `iterate_rows`, which is slower."""
        # Arrow neither skips spaces before a quote nor unquotes only the fully quoted lines.
        irregular_quotes = rf'(?:^|[{self.separator}]) +"' if self.quoted else r'^ *".*"\s*$'
        if '"' in text and re.search(irregular_quotes, text, re.MULTILINE):
            return None
        if text.startswith("\ufeff"):
            return None
        if self.separator == " " and ("\t" in text or "  " in text or "\n " in f"\n{text}"):
            return None
        names = [str(index) for index in range(column_count)]
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text.encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, quote_char='"' if self.quoted else False, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
            )
            if len(table) == text.count("\n"):
                return table.columns
        return None


def _is_quoted_by_writer(text: str, separator: str) -> bool:
    """Return whether `text` is quoted as by a CSV writer: around the cells that need quotes, or around all."""
    pattern = re.compile(rf"(?<![^{separator}\n])({_QUOTED_CELL})(?![^{separator}\n])")
    parts = pattern.split(text)
    unquoted_text, quoted_cells = "".join(parts[::2]), parts[1::2]
    if '"' in unquoted_text:
        return False
    # If every line has the same cells, quotes that would join lines have paired up by chance.
    if (
        any("\n" in cell for cell in quoted_cells)
        and len({line.count(separator) for line in text.split("\n") if line}) == 1
    ):
        return False
    needs_quotes = re.compile(rf'[",;\n{separator}]').search
    if all(cell == '""' or needs_quotes(cell, 1, len(cell) - 1) for cell in quoted_cells):
        return True
    unquoted_cells = unquoted_text.split()
    # R quotes its header and all text, but no numbers.
    has_quoted_header = _ALL_QUOTED_LINE.fullmatch(text[: text.find("\n")])
    return not unquoted_cells or bool(has_quoted_header and all(map(_UNQUOTED_NUMBER.fullmatch, unquoted_cells)))


def list_dialects(text: str, separator: str) -> list[Dialect]:
    """Return the possible dialects, the likeliest first. With tabs or spaces, a quote may be part of a label."""
    if separator not in "\t " or '"' not in text:
        return [Dialect(separator, True)]
    is_quoted = _is_quoted_by_writer(text, separator)
    return [Dialect(separator, is_quoted), Dialect(separator, not is_quoted)]


def sample_rows(text: str, dialect: Dialect, max_count: int) -> list[Row]:
    """Return the first rows of `text`, up to the first that cannot be parsed."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice(dialect.iterate_rows(text), max_count))
    return rows


def choose_separator(path: StrPath, samples: dict[str, Sequence[Row]]) -> str:
    """Return the separator that splits most of the sampled rows into the same number of cells, at least three.

    `samples` has the rows as parsed with each separator. Raises `KauError` if two separators fit equally well.
    """
    width_counts = {separator: Counter(len(row.cells) for row in rows) for separator, rows in samples.items()}
    scores = {
        separator: max((count for width, count in counts.items() if width >= TRIPLE_WIDTH), default=0)
        for separator, counts in width_counts.items()
    }
    separators_in_all_rows = [separator for separator, counts in width_counts.items() if not counts[1]]
    best, second_best, _ = sorted(";,|", key=lambda separator: -scores[separator])
    if "\t" in separators_in_all_rows or _TAB_PREFERENCE * scores["\t"] >= max(1, scores[best]):
        return "\t"
    if not scores[best] or _SPACE_PENALTY * scores[best] < width_counts[" "][TRIPLE_WIDTH]:
        return separators_in_all_rows[0] if separators_in_all_rows else " "
    if scores[best] == scores[second_best]:
        raise KauError(
            f"{path} could be separated by {SEPARATOR_NAMES[best]} or by {SEPARATOR_NAMES[second_best]}; "
            f"add a header such as 'head{best}relation{best}tail'"
        )
    return best
