"""Detection of retained triples that imply a deleted one, which any model of the graph may therefore rank high."""

from collections import defaultdict

import numpy as np

from kau.graph.index import KeySet, Triples, TripleSet

MIN_CONFIDENCE = 0.5
"""Minimum fraction of a rule's retained premises whose conclusion is also retained."""
MIN_SUPPORT = 3
"""Minimum number of a rule's retained premises whose conclusion is also retained."""


def find_implications(forget: Triples, retain: Triples, entity_count: int) -> dict[int, int]:
    """Map the index of each implied triple in `forget` to the index of its premise in `retain`.

    A premise connects the same two entities, in either direction. The rule from its relation to the deleted triple's
    relation must reach `MIN_CONFIDENCE` and `MIN_SUPPORT` on `retain`. The most confident premise is returned.
    """

    def compute_pair_keys(triples: Triples) -> Triples:
        return triples[:, ::2].min(axis=1) * entity_count + triples[:, ::2].max(axis=1)

    forget_keys, retain_keys = compute_pair_keys(forget), compute_pair_keys(retain)
    retain_indices_by_key = defaultdict(list)
    for retain_index in np.flatnonzero(KeySet(forget_keys).contains(retain_keys)).tolist():
        retain_indices_by_key[retain_keys[retain_index]].append(retain_index)
    retain_set = TripleSet(retain, entity_count)
    premise_indices = {}
    confidences: dict[tuple[int, int, bool], float] = {}
    for forget_index, (head, relation, _) in enumerate(forget.tolist()):
        best_confidence = MIN_CONFIDENCE
        for retain_index in retain_indices_by_key.get(forget_keys[forget_index], []):
            premise_relation = int(retain[retain_index, 1])
            is_inverse = bool(retain[retain_index, 0] != head)
            if (rule := (premise_relation, relation, is_inverse)) not in confidences:
                heads, _, tails = retain[retain[:, 1] == premise_relation].T[:: -1 if is_inverse else 1]
                has_conclusion = retain_set.contains(heads, np.full_like(heads, relation), tails)
                confidences[rule] = has_conclusion.mean() if has_conclusion.sum() >= MIN_SUPPORT else 0
            if confidences[rule] >= best_confidence:
                best_confidence = confidences[rule]
                premise_indices[forget_index] = retain_index
    return premise_indices
