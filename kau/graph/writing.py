"""Writing labelled triples to a file that reads back unchanged."""

import csv
import gzip
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from kau.graph.triples import read_triples
from kau.graph.vocabulary import LabelledTriple
from kau.support.errors import KauError
from kau.support.files import StrPath, write_atomically


def _format_triples(triples: Sequence[LabelledTriple], is_csv: bool) -> Iterator[str]:
    """Yield the plain form that other libraries read, then a form that no label can make ambiguous."""
    if not is_csv:
        yield "".join("\t".join(triple) + "\n" for triple in triples)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if is_csv else "\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([("head", "relation", "tail"), *triples])
    yield text.getvalue()


def write_triples(path: StrPath, triples: Sequence[LabelledTriple]) -> None:
    """Write distinct `triples` tab-separated, or comma-separated for `.csv`, and compressed for `.gz`.

    Raises `KauError` if they would not read back exactly, since the file must identify a training set.
    """
    suffixes = Path(path).suffixes
    parsed_triples: set[LabelledTriple] = set()
    with write_atomically(path) as temporary_path:
        for text in _format_triples(triples, ".csv" in suffixes):
            data = text.encode()
            temporary_path.write_bytes(gzip.compress(data, mtime=0) if ".gz" in suffixes[-1:] else data)
            with suppress(KauError):
                if (parsed_triples := set(read_triples(temporary_path).triples)) == set(triples):
                    return
        example = next((triple for triple in triples if triple not in parsed_triples), triples[0])
        raise KauError(
            f"cannot write {path}: triples such as {example!r} would not read back unchanged. A label in a triples "
            "file has no line break and no space at its ends, and the file's name ends in .tsv, .txt or .csv"
        )
