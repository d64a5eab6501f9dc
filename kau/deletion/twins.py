"""Unicode twins: labels that display identically but are different strings."""

import unicodedata
from collections.abc import Iterable

from kau.deletion.ledger import Targets
from kau.graph.index import Triples
from kau.graph.vocabulary import Vocabulary


def normalize_label(label: str) -> str:
    """Return `label` in NFC form, with no-break spaces replaced by spaces and surrounding whitespace removed."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ").strip()


def _find_twin_labels(requested: Iterable[str], labels: Iterable[str]) -> list[str]:
    requested_labels = set(requested)
    normalized_labels = set(map(normalize_label, requested_labels))
    if not requested_labels:
        return []
    return [label for label in labels if label not in requested_labels and normalize_label(label) in normalized_labels]


def find_twins(request: Targets, vocabulary: Vocabulary, retained: Triples) -> Targets:
    """Return the labels of `vocabulary` and the `retained` triples that equal a requested one after normalization."""
    labels = {label for triple in request.facts for label in triple}
    twin_labels = set(_find_twin_labels(labels, vocabulary.entities + vocabulary.relations))
    twin_triples = []
    if twin_labels or len(set(map(normalize_label, labels))) < len(labels):
        normalized_triples = {tuple(map(normalize_label, triple)) for triple in request.facts}
        twin_triples = [
            triple
            for triple in vocabulary.decode(retained)
            if tuple(map(normalize_label, triple)) in normalized_triples
        ]
    return Targets(
        facts=twin_triples,
        entities=_find_twin_labels(request.entities, vocabulary.entities),
        relations=_find_twin_labels(request.relations, vocabulary.relations),
    )
