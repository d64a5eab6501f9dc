"""Triples in other libraries' objects. They are recognized by their attributes, so no library is imported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kau.graph.formats.columns import ColumnSelection
from kau.graph.formats.records import read_named_columns, read_records
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.support.errors import KauError


def _read_triples_factory(factory: Any) -> list[LabelledTriple]:
    if not hasattr(factory, "entity_to_id"):
        raise KauError(f"this {type(factory).__name__} has ids but no labels; pass a TriplesFactory")
    entities, relations = (
        {index: str(label) for label, index in ids.items()} for ids in (factory.entity_to_id, factory.relation_to_id)
    )
    return [(entities[h], relations[r], entities[t]) for h, r, t in factory.mapped_triples.tolist()]


def read_table_object(table: Any, selection: ColumnSelection, vocabulary: Vocabulary | None) -> list[LabelledTriple]:
    """Return the triples of a PyKEEN `TriplesFactory`, a pandas DataFrame or a NumPy array of shape (n, columns)."""
    if hasattr(table, "mapped_triples"):
        return _read_triples_factory(table)
    source = "the array" if isinstance(table, np.ndarray) else "the DataFrame"
    if isinstance(table, np.ndarray) and table.dtype.names:
        names = table.dtype.names
        columns = [table[name] for name in names]
    elif isinstance(table, np.ndarray):
        names = tuple(map(str, range(table.shape[1])))
        columns = list(table.T)
    else:
        names = tuple(map(str, table.columns))
        columns = [column for _, column in table.items()]

    def get_column(index: int) -> list[Any]:
        return columns[index].tolist()

    return read_named_columns(source, names, get_column, selection, vocabulary, strip=False).decode()


def read_record_objects(
    items: Sequence[Any], selection: ColumnSelection, vocabulary: Vocabulary | None
) -> list[LabelledTriple]:
    """Return the triples of named tuples or dictionaries, whose field names identify the head, relation and tail."""
    records = [item if isinstance(item, Mapping) or not hasattr(item, "_asdict") else item._asdict() for item in items]
    return read_records("the list of triples", records, selection, vocabulary, strip=False).decode()
