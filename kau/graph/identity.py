"""The hash that identifies a set of labelled triples."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from kau.graph.index import Ids, Triples, deduplicate_triples
from kau.graph.vocabulary import Vocabulary


def _renumber_by_label(ids: Ids, labels: Sequence[str]) -> tuple[Ids, list[str]]:
    """Return `ids` as indices into the sorted list of the labels that they use, and that list."""
    used_ids = sorted(np.flatnonzero(np.bincount(ids.ravel())).tolist(), key=labels.__getitem__)
    new_ids = np.zeros(len(labels), np.int64)
    new_ids[used_ids] = np.arange(len(used_ids))
    return new_ids[ids], [labels[index] for index in used_ids]


def hash_triples(triples: Triples, vocabulary: Vocabulary) -> str:
    """Return the SHA-256 of the sorted, distinct triples, as `docs/files.md` defines it.

    It depends on labels only: not on order, repetition, numbering or unused labels.
    """
    endpoint_ids, entities = _renumber_by_label(triples[:, ::2], vocabulary.entities)
    relation_ids, relations = _renumber_by_label(triples[:, 1], vocabulary.relations)
    sorted_triples = deduplicate_triples(np.column_stack([endpoint_ids[:, 0], relation_ids, endpoint_ids[:, 1]]))
    digest = hashlib.sha256(json.dumps([entities, relations]).encode())
    digest.update(sorted_triples.astype("<u4").tobytes())
    return digest.hexdigest()
