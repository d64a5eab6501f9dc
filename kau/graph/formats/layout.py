"""Detection of the header of delimited text, and of the columns that contain the triples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kau.graph.formats.columns import (
    ALL_ROLES,
    TRIPLE_WIDTH,
    ColumnSelection,
    Indices,
    describe_unknown_header,
    format_positions,
    get_roles,
    is_placeholder_header,
    match_header,
    select_by_header,
)
from kau.graph.formats.dialect import SEPARATOR_NAMES, Dialect, Row, choose_separator, list_dialects, sample_rows
from kau.graph.vocabulary import Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath

SAMPLE_ROW_COUNT = 200
"""This many rows decide the separator and are searched for a header."""
_MAX_TITLE_LINES = 2
"""More lines of three cells than this above a header are data, whatever their separator."""
_MIN_HEADER_NAMES = 2
"""A row with this many known column names that occur in no other row is a header."""
_MIN_TITLE_LABELS = 2
"""A title line may be a triple if at least this many of its cells, and half of them, are labels of the graph."""
_MAX_LISTED_CELLS = 8
"""The maximum number of cells of a row without a header that an error message quotes."""
_ADD_HEADER_ADVICE = "if it is a triple, add the header 'head, relation, tail' above it"


class Layout(NamedTuple):
    """The columns of the head, the relation and the tail in delimited text, and its header if it has one."""

    indices: Indices
    width: int
    """The largest number of cells that a row may have."""
    header: Row | None = None
    is_named: bool = False
    """Whether the header's names selected `indices`."""


def is_comment(row: Row, separator: str) -> bool:
    """Return whether `row` starts with `#` and cannot be a triple, as `#nlp related_to #ai` can."""
    first_cell = row.cells[0]
    return first_cell[:1] == "#" and (len(row.cells) == 1 or (separator == " " and not first_cell.strip("#")))


def _is_standard_header(row: Row) -> bool:
    names = {cell.lower() for cell in row.cells}
    return names in ({"head", "relation", "tail"}, {"subject", "predicate", "object"})


def _has_recurring_relation(row: Row, relation_index: int, rows: Sequence[Row]) -> bool:
    """Return whether the name of the relation column in `row` is also the relation of a row that is not a header."""
    return len(row.cells) == TRIPLE_WIDTH and any(
        len(other.cells) == TRIPLE_WIDTH
        and other.cells[relation_index] == row.cells[relation_index]
        and not match_header(other.cells)
        for other in rows
    )


def find_separator(path: StrPath, sample_text: str, selection: ColumnSelection) -> str:
    """Return the separator of the first header in `sample_text`, or else the one that fits its rows best."""
    samples = {
        separator: sample_rows(sample_text, list_dialects(sample_text, separator)[0], SAMPLE_ROW_COUNT)
        for separator in SEPARATOR_NAMES
    }
    headers = [
        (row.line_number, separator)
        for separator, rows in samples.items()
        for row in rows
        # Between spaces, a sentence can contain three column names.
        if select_by_header(row.cells, selection) and (separator != " " or _has_header_width(row, rows))
    ]
    if headers:
        return min(headers, key=lambda header: (header[1] == " ", header[0]))[1]
    uncommented_samples: dict[str, Sequence[Row]] = {
        separator: [row for row in rows if not row.cells[0].startswith("#")] or rows
        for separator, rows in samples.items()
    }
    return choose_separator(path, uncommented_samples)


def _has_header_width(header: Row, rows: Sequence[Row]) -> bool:
    widths = [len(row.cells) for row in rows if row.line_number > header.line_number]
    matches_most_rows = 2 * widths.count(len(header.cells)) > len(widths)
    return len(header.cells) == TRIPLE_WIDTH or (matches_most_rows and header.cells[0] != "#")


def _find_header(
    path: StrPath, rows: Sequence[Row], selection: ColumnSelection, vocabulary: Vocabulary | None
) -> Layout | None:
    for row_index, row in enumerate(rows):
        if not (indices := select_by_header(row.cells, selection)):
            continue
        is_known = vocabulary and len(row.cells) == TRIPLE_WIDTH and vocabulary.has_labels(row.cells)
        may_be_triple = is_known or _has_recurring_relation(row, indices[1], rows)
        if may_be_triple and selection.kind != "names" and not _is_standard_header(row):
            if row_index or selection.kind == "positions":
                continue
            cause = "the model has all three labels" if is_known else "other rows have its names as labels"
            raise KauError(
                f"{path}, line {row.line_number}: this looks like a header, but {cause}. If it is a header, pass "
                f"--columns '{','.join(row.cells[index] for index in indices)}'; if not, pass --columns 1,2,3"
            )
        data_widths = {len(other.cells) for other in rows[row_index + 1 :]}
        if selection.kind == "positions" and data_widths == {len(row.cells) + 1}:
            # R writes no name above its row names.
            return Layout(selection.indices, len(row.cells) + 1, row)
        return Layout(indices, len(row.cells), row, is_named=True)
    return None


def _find_unnamed_layout(
    path: StrPath, rows: Sequence[Row], separator: str, selection: ColumnSelection, vocabulary: Vocabulary | None
) -> Layout:
    first_row, *other_rows = rows
    location = f"{path}, line {first_row.line_number}"
    header = None
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    is_known = (
        vocabulary is not None and len(first_row.cells) == TRIPLE_WIDTH and vocabulary.has_any_label(first_row.cells)
    )
    # pandas leaves the name of its index column empty.
    first_names = first_row.cells if first_row.cells[0] else first_row.cells[1:]
    if is_placeholder_header(first_names) and not is_known:
        is_all_decimal = all(cell.isdecimal() for row in [first_row, *other_rows[:1]] for cell in row.cells)
        has_recurring_relation = any(
            row.cells != first_row.cells and row.cells[1:2] == first_row.cells[1:2] for row in other_rows
        )
        may_be_triple = is_all_decimal or has_recurring_relation
        if may_be_triple and width == TRIPLE_WIDTH and selection.kind == "order":
            raise KauError(
                f"{location}: this may be the header that pandas writes, or a triple; if it is a header, remove it, "
                f"and if it is a triple, pass {format_positions(selection.indices)}"
            )
        header = None if may_be_triple and width == TRIPLE_WIDTH else first_row
    elif not is_known:
        # A title may stand above the header.
        candidate = next(row for row in rows if len(row.cells) >= width)
        roles = get_roles(candidate.cells)
        other_cells = {cell for row in rows if row.cells != candidate.cells for cell in row.cells}
        name_count = sum(
            role is not None and cell not in other_cells for role, cell in zip(roles, candidate.cells, strict=True)
        )
        if name_count >= _MIN_HEADER_NAMES or (name_count and width > TRIPLE_WIDTH and other_rows):
            cause = describe_unknown_header(candidate.cells)
            raise KauError(f"{path}, line {candidate.line_number}: {cause}; {_ADD_HEADER_ADVICE}")

    if selection.kind == "positions" and max(selection.indices) < width:
        return Layout(selection.indices, width, header)
    if selection.kind == "positions" and not (width == TRIPLE_WIDTH and vocabulary):
        raise KauError(f"{path} has {width} columns, so {format_positions(selection.indices)} does not fit it")
    if header and not header.cells[0] and width == TRIPLE_WIDTH + 1:
        return Layout(tuple(index + 1 for index in selection.indices), width, header)
    if width > TRIPLE_WIDTH:
        examples = first_row.cells[:_MAX_LISTED_CELLS]
        raise KauError(
            f"{location}: there are {width} columns between {SEPARATOR_NAMES[separator]}, {examples}, and no "
            "header with the names head, relation and tail; add one, or give their positions, as in --columns 1,2,3"
        )
    return Layout(selection.indices if selection.kind == "order" else ALL_ROLES, TRIPLE_WIDTH, header)


def find_layout(
    path: StrPath, rows: Sequence[Row], separator: str, selection: ColumnSelection, vocabulary: Vocabulary | None
) -> Layout:
    """Return the layout of the text that starts with `rows`. Raises `KauError` if that is ambiguous."""
    if layout := _find_header(path, rows, selection, vocabulary):
        return layout
    if not (rows := [row for row in rows if not is_comment(row, separator)]):
        return Layout(ALL_ROLES, TRIPLE_WIDTH)
    uncommented_rows = [row for row in rows if not row.cells[0].startswith("# ")]
    return _find_unnamed_layout(path, uncommented_rows or rows, separator, selection, vocabulary)


def check_title(path: StrPath, title: str, header_separator: str, labels: set[str]) -> None:
    """Raise `KauError` if a line of `title`, the text above the header, may be a triple of `labels`."""
    rows = [
        (row.line_number, separator, row.cells)
        for separator in SEPARATOR_NAMES
        for row in sample_rows(title, Dialect(separator, separator != "\t"), SAMPLE_ROW_COUNT)
        if sum(map(bool, row.cells)) >= TRIPLE_WIDTH and not (row.cells[0] + " ").startswith(("# ", "## "))
    ]
    triple_counts = Counter(separator for _, separator, cells in rows if len(cells) == TRIPLE_WIDTH)
    for line_number, separator, cells in sorted(rows):
        if (
            separator == "\t"
            or (separator == header_separator and (separator != " " or len(cells) == TRIPLE_WIDTH))
            or (len(cells) == TRIPLE_WIDTH and triple_counts[separator] > _MAX_TITLE_LINES)
            or sum(cell.strip('<>"') in labels for cell in cells) >= max(_MIN_TITLE_LABELS, len(cells) / 2)
        ):
            header_line_number = title.count("\n") + 1
            raise KauError(
                f"{path}, line {header_line_number}: this looks like a header, but line {line_number} above it looks "
                "like a triple; make the header the first line, or start the lines above it with '# '"
            )
