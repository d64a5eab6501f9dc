"""The training triples in a directory that PyKEEN's `save_to_directory` or `to_path_binary` wrote."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from kau.graph.formats.content import read_bytes
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.support.errors import KauError

TRIPLES_DIRECTORY = "training_triples"
_ID_COLUMNS = ("head", "relation", "tail")


def _read_columns(directory: Path, name: str, column_types: dict[str, Any]) -> list[list[Any]]:
    file = directory / f"{name}.tsv.gz"
    if not file.is_file():
        file = directory / TRIPLES_DIRECTORY / file.name
    if not file.is_file():
        raise KauError(
            f"{directory} is a directory without PyKEEN's {TRIPLES_DIRECTORY}/{file.name}; name a file, or save "
            "PyKEEN's results with save_to_directory"
        )
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(read_bytes(file).data),
            pyarrow.csv.ReadOptions(use_threads=False),
            pyarrow.csv.ParseOptions(delimiter="\t", newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=column_types, include_columns=list(column_types), null_values=[]),
        )
    except pa.ArrowException as error:
        raise KauError(f"{file} is damaged: {error}") from None
    return [column.to_pylist() for column in table.columns]


def read_vocabulary(directory: Path) -> Vocabulary:
    """Return the labels in the order of their ids."""
    label_lists = []
    for kind in ("entity", "relation"):
        ids, labels = _read_columns(directory, f"{kind}_to_id", {"id": pa.int64(), "label": pa.large_string()})
        if sorted(ids) != list(range(len(ids))):
            raise KauError(f"{directory}: {kind}_to_id.tsv.gz should have each id from 0 to {len(ids) - 1} once")
        label_lists.append(tuple(label for _, label in sorted(zip(ids, labels, strict=True))))
    return Vocabulary(*label_lists)


def read_training_triples(source: Path) -> list[LabelledTriple]:
    """Return the triples of a results directory, or of the directory that contains the file `source`."""
    directory = source if source.is_dir() else source.parent
    vocabulary = read_vocabulary(directory)
    columns = []
    id_columns = _read_columns(directory, "numeric_triples", dict.fromkeys(_ID_COLUMNS, pa.uint64()))
    for ids, labels in zip(id_columns, (vocabulary.entities, vocabulary.relations, vocabulary.entities), strict=True):
        if max(ids, default=-1) >= len(labels):
            raise KauError(f"{directory}: numeric_triples.tsv.gz has the id {max(ids)}, which has no label")
        columns.append(map(labels.__getitem__, ids))
    return list(zip(*columns, strict=True))
