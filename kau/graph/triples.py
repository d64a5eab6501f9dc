"""Reading labelled triples from files in any supported format."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kau.graph.formats.columns import ColumnSelection, ColumnsOption
from kau.graph.formats.content import decode_text, read_bytes
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath

if TYPE_CHECKING:
    from kau.graph.formats.table import LabelTable

_LOGGER = logging.getLogger(__name__)
_PARQUET_SIGNATURE = b"PAR1\x15"


class TriplesFile(NamedTuple):
    """The triples that were read from a file."""

    triples: list[LabelledTriple]
    """The distinct triples, in the file's order."""
    duplicate_count: int
    """The number of rows that repeat an earlier triple."""


def read_label_table(
    path: StrPath, columns: ColumnsOption = "hrt", vocabulary: Vocabulary | None = None
) -> "LabelTable":
    """Return every row of a triples file or a PyKEEN results directory. The arguments are those of `read_triples`."""
    # Arrow is imported here, because most of the workflow's jobs read no triples file.
    from kau.graph.formats import delimited, openke, pykeen, rdf, records
    from kau.graph.formats.table import LabelTable

    selection = ColumnSelection.parse(columns)
    if Path(path).is_dir():
        table = LabelTable.from_triples(pykeen.read_training_triples(Path(path)))
    elif (content := read_bytes(path)).data.startswith(_PARQUET_SIGNATURE) or content.suffix == ".parquet":
        table = records.read_parquet(path, content.data, selection, vocabulary)
    else:
        text = decode_text(path, content.data)
        suffix = content.suffix
        del content
        if rdf_format := rdf.find_rdf_format(text, suffix):
            table = rdf.read_rdf(path, text, rdf_format, vocabulary)
        elif records.is_json(text, suffix):
            table = records.read_json_lines(path, text, selection, vocabulary)
        elif openke.is_openke(path, text):
            table = openke.read_openke(path, text)
        else:
            table = delimited.read_delimited(path, text, selection, vocabulary)
    if not len(table):
        raise KauError(f"{path} holds no triples")
    _LOGGER.debug("Read %d rows from %s.", len(table), path)
    return table


def read_triples(path: StrPath, columns: ColumnsOption = "hrt", vocabulary: Vocabulary | None = None) -> TriplesFile:
    """Return the distinct triples of a file in any format of `docs/files.md`. Labels stay text.

    Args:
        columns: The order of head, relation and tail, or their names or positions, where the file does not give them.
        vocabulary: The labels of the model that the triples are for. They decide what the file leaves ambiguous.

    Raises:
        KauError: If the file is unreadable, malformed, ambiguous or empty.
    """
    table = read_label_table(path, columns, vocabulary)
    distinct_table = table.drop_duplicates()
    return TriplesFile(distinct_table.decode(), len(table) - len(distinct_table))
