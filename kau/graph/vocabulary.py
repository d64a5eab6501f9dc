"""Labels and their ids."""

import json
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, repeat
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kau.graph.index import Mask, Triples
from kau.support.errors import KauError

LabelledTriple = tuple[str, str, str]
"""A triple of labels."""

_KEY_LIMIT = 1 << 63
"""A directed triple must fit in one signed 64-bit key."""


class EncodedTriples(NamedTuple):
    """The result of `Vocabulary.encode`."""

    triples: Triples
    """The ids of the triples whose labels are all in the vocabulary."""
    skipped: int
    """The number of triples with an unknown label."""
    unknown: list[str]
    """The distinct unknown labels, in order of first occurrence."""


@dataclass(frozen=True)
class Vocabulary:
    """The labels of the entities and of the relations. A label's id is its index."""

    entities: tuple[str, ...]
    relations: tuple[str, ...]

    def __post_init__(self) -> None:
        if 2 * len(self.relations) * len(self.entities) ** 2 >= _KEY_LIMIT:
            raise KauError("the graph is over the limit: relations × entities² must be below 4.6e18")

    @classmethod
    def from_triples(cls, triples: Sequence[LabelledTriple]) -> Self:
        """Return the vocabulary of `triples`, sorted so that ids do not depend on the order of a file."""
        heads, relations, tails = (map(itemgetter(column), triples) for column in range(3))
        return cls(tuple(sorted({*heads, *tails})), tuple(sorted(set(relations))))

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of entities and the number of relations."""
        return len(self.entities), len(self.relations)

    @cached_property
    def entity_ids(self) -> dict[str, int]:
        """Each entity's id, by label."""
        return {label: index for index, label in enumerate(self.entities)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        """Each relation's id, by label."""
        return {label: index for index, label in enumerate(self.relations)}

    def has_any_label(self, labels: Sequence[str]) -> bool:
        """Return whether any of `labels` is an entity or a relation."""
        return any(label in self.entity_ids or label in self.relation_ids for label in labels)

    def has_labels(self, labels: Sequence[str]) -> bool:
        """Return whether the three `labels` are two entities and a relation, in any order."""
        return any(
            head in self.entity_ids and relation in self.relation_ids and tail in self.entity_ids
            for head, relation, tail in permutations(labels)
        )

    def _look_up_ids(self, triples: Sequence[LabelledTriple]) -> Triples:
        """Return the ids, with −1 for an unknown label."""
        ids = np.empty((len(triples), 3), np.int64)
        for column, get_id in enumerate((self.entity_ids.get, self.relation_ids.get, self.entity_ids.get)):
            ids[:, column] = list(map(get_id, map(itemgetter(column), triples), repeat(-1)))
        return ids

    def encode(self, triples: Sequence[LabelledTriple]) -> EncodedTriples:
        """Convert labelled `triples` to ids, skipping those with an unknown label."""
        ids = self._look_up_ids(triples)
        is_known = (ids >= 0).all(axis=1)
        unknown_labels = dict.fromkeys(triples[row][column] for row, column in np.argwhere(ids < 0))
        return EncodedTriples(ids[is_known], int((~is_known).sum()), list(unknown_labels))

    def encode_extending(self, triples: Sequence[LabelledTriple]) -> tuple[Triples, "Vocabulary"]:
        """Return the ids of all `triples`, and the vocabulary that appends their unknown labels to this one."""
        ids = self._look_up_ids(triples)
        new_labels = dict[str, int](), dict[str, int]()
        for row, column in np.argwhere(ids < 0).tolist():
            labels = new_labels[column % 2]
            ids[row, column] = self.sizes[column % 2] + labels.setdefault(triples[row][column], len(labels))
        return ids, Vocabulary((*self.entities, *new_labels[0]), (*self.relations, *new_labels[1]))

    def select_by_label(self, triples: Triples, entities: Container[str], relations: Container[str]) -> Mask:
        """Return the mask of the `triples` that have one of `entities` or `relations`."""
        entity_mask = np.array([label in entities for label in self.entities])
        relation_mask = np.array([label in relations for label in self.relations])
        return entity_mask[triples[:, 0]] | relation_mask[triples[:, 1]] | entity_mask[triples[:, 2]]

    def decode(self, triples: Triples) -> list[LabelledTriple]:
        """Convert `triples` from ids to labels."""
        return [(self.entities[h], self.relations[r], self.entities[t]) for h, r, t in triples.tolist()]

    def to_array(self) -> NDArray[np.uint8]:
        """Serialize the labels as JSON bytes, because a safetensors header is too small for those of a large graph."""
        return np.frombuffer(json.dumps([self.entities, self.relations]).encode(), np.uint8)

    @classmethod
    def from_array(cls, array: NDArray[np.uint8]) -> Self:
        """Deserialize the result of `to_array`."""
        entities, relations = json.loads(array.tobytes())
        return cls(tuple(entities), tuple(relations))
