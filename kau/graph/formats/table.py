"""Triples as indices into their distinct labels, which is what every reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kau.graph.formats.columns import TRIPLE_WIDTH
from kau.graph.vocabulary import LabelledTriple

_DECODE_BLOCK_ROWS = 1024
"""A block's strings stay in the CPU cache while their reference counts change."""
_SPARSE_DECODE_RATIO = 8
"""With more labels per row than this, `decode` looks up each label instead of building an array of all labels."""


def _encode_strings(column: Any) -> tuple[NDArray[Any], list[str]]:
    encoded = column.dictionary_encode().combine_chunks()
    # `to_numpy` would import pandas, which takes half a second.
    return np.from_dlpack(encoded.indices), encoded.dictionary.to_pylist()


@dataclass(frozen=True)
class LabelTable:
    """Dictionary-encoded triples, in the order of their source and with its duplicates."""

    codes: NDArray[np.int32]
    """Indices into `labels`, of shape (3, row_count): the heads, the relations and the tails."""
    labels: list[str]

    @classmethod
    def from_columns(cls, columns: Sequence[Any], strip: bool) -> Self:
        """Encode three chunked Arrow arrays of text without nulls. `strip` drops the spaces around labels."""
        chunks = [chunk for column in columns for chunk in column.cast(pa.large_string()).chunks]
        codes, labels = _encode_strings(pa.chunked_array(chunks, pa.large_string()))
        if strip and (stripped := [*map(str.strip, labels)]) != labels:
            new_codes, labels = _encode_strings(pa.chunked_array([stripped], pa.large_string()))
            codes = new_codes[codes]
        return cls(codes.reshape(TRIPLE_WIDTH, -1), labels)

    @classmethod
    def from_triples(cls, triples: Iterable[Sequence[str]]) -> Self:
        """Encode `triples` with their labels unchanged."""
        indices: dict[str, int] = {}
        codes = [indices.setdefault(label, len(indices)) for triple in triples for label in triple]
        return cls(np.array(codes, np.int32).reshape(-1, TRIPLE_WIDTH).T, list(indices))

    def __len__(self) -> int:
        return self.codes.shape[1]

    def select_rows(self, rows: NDArray[Any] | slice) -> Self:
        """Return the table of `rows`, which is a mask, indices or a slice."""
        return type(self)(self.codes[:, rows], self.labels)

    def find_label(self, label: str) -> NDArray[np.bool_]:
        """Return the mask of the cells that equal `label`, of shape (3, row_count)."""
        return self.codes == (self.labels.index(label) if label in self.labels else -1)

    def count_labels(self) -> NDArray[np.int64]:
        """Return how often each label occurs in each column, of shape (3, label_count)."""
        return np.stack([np.bincount(column, minlength=len(self.labels)) for column in self.codes])

    def drop_duplicates(self) -> Self:
        """Return the table of each distinct triple's first row."""
        heads, relations, tails = self.codes.astype(np.int64)
        # Overflow can only make distinct triples share a key, and those rows are compared exactly below.
        keys = (heads * len(self.labels) + tails) * len(self.labels) + relations
        sorted_keys = np.sort(keys)
        repeated_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
        if not len(repeated_keys):
            return self
        is_repeated = np.isin(keys, repeated_keys)
        row_indices = np.flatnonzero(is_repeated)
        row_indices = row_indices[np.lexsort(self.codes[:, row_indices])]
        is_first_occurrence = np.diff(self.codes[:, row_indices], prepend=-1).any(axis=0)
        is_repeated[row_indices[is_first_occurrence]] = False
        return self.select_rows(~is_repeated)

    def decode(self) -> list[LabelledTriple]:
        """Return the labelled triples. Equal labels share one string."""
        if len(self) < len(self.labels) // _SPARSE_DECODE_RATIO:
            return [(self.labels[h], self.labels[r], self.labels[t]) for h, r, t in self.codes.T.tolist()]
        labels = np.array(self.labels, object)
        triples: list[LabelledTriple] = []
        for start in range(0, len(self), _DECODE_BLOCK_ROWS):
            triples += zip(*labels[self.codes[:, start : start + _DECODE_BLOCK_ROWS]].tolist(), strict=True)
        return triples
