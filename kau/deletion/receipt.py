"""The receipt: a CSV file with the outcome for each target of a request."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from kau.graph.vocabulary import LabelledTriple

Status = Literal[
    "deleted", "deleted again", "already deleted", "unknown", "never trained", "too shallow", "unicode twin"
]
INCOMPLETE_STATUSES: tuple[Status, ...] = ("unknown", "never trained", "too shallow", "unicode twin")

_FORMULA_PREFIXES = tuple("=+-@\t\r")
"""Leading characters that make a spreadsheet evaluate a cell."""


class ReceiptRow(NamedTuple):
    """The outcome for one triple, entity or relation. Ranks are filtered, and None where nothing can be ranked."""

    head: str
    relation: str
    tail: str
    status: Status
    tail_rank_before: float | None = None
    tail_rank_after: float | None = None
    head_rank_before: float | None = None
    head_rank_after: float | None = None
    predicted_recovery: float | None = None
    """The decrease in the triple's score under further training, as predicted by KAU's response model."""
    implied_by: str | None = None
    """A retained triple that implies this one."""


_STATUS_COLUMN_INDEX = ReceiptRow._fields.index("status")


def _format_cell(value: object) -> object:
    """Round a float, and prefix a label such as `=1+1` with an apostrophe so that spreadsheets do not evaluate it."""
    if isinstance(value, float):
        return f"{value:.7g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def serialize_receipt(rows: Iterable[ReceiptRow]) -> bytes:
    """Return `rows` as UTF-8 CSV with a header."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([ReceiptRow._fields, *(map(_format_cell, row) for row in rows)])
    return buffer.getvalue().encode()


def find_receipt_conflict(path: Path, new_triples: Iterable[LabelledTriple]) -> str | None:
    """Return why a receipt that lists `new_triples` must not replace the file at `path`, or None if it may."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        header = ",".join(ReceiptRow._fields)
        if file.readline(len(header) + len("\r\n")).rstrip() != header:
            return "is not a kau receipt"
        rows = [
            row
            for row in csv.reader(file)
            if len(row) > _STATUS_COLUMN_INDEX and row[_STATUS_COLUMN_INDEX] not in INCOMPLETE_STATUSES
        ]
    lost_triples = {tuple(row[:3]) for row in rows} - {tuple(map(_format_cell, triple)) for triple in new_triples}
    return f"lists {len(lost_triples):,} deletion(s) that the new receipt would lack" if lost_triples else None
