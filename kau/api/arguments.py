"""Conversion and validation of arguments: triples as files or lists, and models and ledgers as files or objects."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from kau.deletion.ledger import Ledger
from kau.graph.formats.columns import ColumnSelection, ColumnsOption
from kau.graph.triples import read_triples
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath, resolve_path
from kau.support.outputs import check_output_paths

if TYPE_CHECKING:
    from kau.model.model import Model


class TriplesFactory(Protocol):
    """The structural type of PyKEEN's `TriplesFactory`, which avoids importing PyKEEN."""

    mapped_triples: Any


TripleSource = StrPath | TriplesFactory | Iterable[Any]
"""A triples file, a PyKEEN results directory, a DataFrame, an array or a `TriplesFactory`; a list of those; or a list
of tuples, named tuples or dictionaries of labels."""


def is_path(value: object) -> bool:
    """Return whether `value` is a string or a path-like object."""
    return isinstance(value, str | os.PathLike)


def is_table(value: object) -> bool:
    """Return whether `value` is a DataFrame, a two-dimensional or structured array, or a PyKEEN triples factory."""
    if isinstance(value, np.ndarray):
        return value.ndim == 2 or (value.ndim == 1 and value.dtype.names is not None)
    return hasattr(value, "mapped_triples") or hasattr(value, "itertuples")


def resolve_triples(
    source: TripleSource | None, columns: ColumnsOption = "hrt", vocabulary: Vocabulary | None = None
) -> list[LabelledTriple]:
    """Return the triples of `source`. Raises `KauError` unless each is three non-empty labels.

    `columns` and `vocabulary` are as in `read_triples`. A plain tuple is always head, relation, tail.
    """
    from kau.graph.formats.objects import read_record_objects, read_table_object

    selection = ColumnSelection.parse(columns)
    items: list[Any] = [] if source is None else [source] if is_path(source) or is_table(source) else list(source)  # type: ignore[arg-type]
    if items and all(is_path(item) or is_table(item) for item in items):
        if len(items) == 3 and all(is_path(item) and not Path(item).exists() for item in items):
            raise KauError(f"expected files or a list of triples, but got {items!r}; put a single triple in a list")
        triple_lists = (
            read_triples(item, columns, vocabulary).triples
            if is_path(item)
            else read_table_object(item, selection, vocabulary)
            for item in items
        )
        return list(chain.from_iterable(triple_lists))
    if any(issubclass(item_type, Mapping) or hasattr(item_type, "_fields") for item_type in set(map(type, items))):
        return read_record_objects(items, selection, vocabulary)
    if (
        set(map(type, items)) - {tuple}
        or set(map(len, items)) - {3}
        or set(map(type, chain.from_iterable(items))) - {str}
    ):
        items = [*map(_convert_triple, items)]
    if invalid_triple := next((item for item in items if "" in item), None):
        raise KauError(f"the triple {invalid_triple!r} has an empty label; to erase an entity, pass it in `entities`")
    return items


def _convert_triple(item: Any) -> LabelledTriple:
    """Return a list, an array row or a tuple of string subclasses as a plain tuple."""
    labels = item.tolist() if isinstance(item, np.ndarray) else item
    if not (isinstance(labels, list | tuple) and len(labels) == 3 and all(isinstance(label, str) for label in labels)):
        raise KauError(f"expected a triple as a tuple of three string labels, but got {item!r}")
    return str(labels[0]), str(labels[1]), str(labels[2])


def resolve_labels(labels: str | Iterable[str], known_labels: Collection[str]) -> list[str]:
    """Return the distinct labels, stripped of surrounding whitespace unless `known_labels` has the unstripped form.

    Raises `KauError` if a label is blank or is not a string.
    """
    items = [labels] if isinstance(labels, str) else list(labels)
    if not all(isinstance(label, str) and label.strip() for label in items):
        raise KauError(f"expected labels as non-empty strings, but got {items!r}")
    return list(
        dict.fromkeys(item if item != item.strip() and item in known_labels else item.strip() for item in items)
    )


def resolve_model(model: "Model | StrPath", device: str = "cpu") -> "Model":
    """Return `model` itself or, if it is a path, the model loaded from it onto `device`."""
    from kau.engine.factory import ComputeConfig
    from kau.model.model import Model

    return model if isinstance(model, Model) else Model.load(model, ComputeConfig.parse({"device": device}))


def resolve_ledger(ledger: Ledger | StrPath | None, allow_missing: bool = False) -> Ledger | None:
    """Load `ledger` if it is a path. A missing file gives an empty ledger with `allow_missing`, or else `KauError`."""
    if ledger is None or isinstance(ledger, Ledger):
        return ledger
    return Ledger() if allow_missing and not resolve_path(ledger).exists() else Ledger.load(resolve_path(ledger))


def check_seed(seed: int) -> None:
    """Raise `KauError` if `seed` is negative."""
    if seed < 0:
        raise KauError(f"seed must be non-negative, not {seed}")


def list_paths(arguments: Iterable[object]) -> Iterator[Path]:
    """Yield the paths in `arguments`, including those in nested lists of triple sources."""
    for argument in arguments:
        if isinstance(argument, str | os.PathLike):
            yield Path(argument)
            # The files that are read from a PyKEEN directory.
            yield from (
                file for prefix in ("", "training_triples/") for file in Path(argument).glob(f"{prefix}*.tsv.gz")
            )
        elif isinstance(argument, list | tuple) and argument and (is_path(argument[0]) or is_table(argument[0])):
            yield from list_paths(argument)


def check_outputs(outputs: Iterable[object], inputs: Iterable[object]) -> None:
    """Raise `KauError` if an output would replace an input or another output. Only path arguments are checked."""
    check_output_paths(list_paths(outputs), list_paths(inputs))
