"""Enumeration of the training sets that are consistent with a graph and a ledger."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from kau.deletion.ledger import Blocklist, DeletionEntry, Ledger
from kau.graph.index import Mask, Triples
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.model.history import History


class Candidate(NamedTuple):
    """A possible training set, as masks over `TripleTable.triples`."""

    members: Mask
    restored: Mask
    """Members that are neither in the graph nor in an update, and are assumed from a deletion request."""


class TripleTable:
    """The distinct triples of several named groups.

    Attributes:
        vocabulary: The given vocabulary, extended by the unknown labels.
        triples: The union of the groups, sorted by id.
        known: Mask of the triples whose labels are all in the given vocabulary.
        masks: The membership mask of each group, by name.
    """

    def __init__(self, vocabulary: Vocabulary, **groups: Sequence[LabelledTriple]) -> None:
        labelled_triples = [triple for group in groups.values() for triple in group]
        # Unknown labels get ids after the model's, so that known triples keep the model's ids.
        encoded_triples, self.vocabulary = vocabulary.encode_extending(labelled_triples)
        shape = (*self.vocabulary.sizes, len(self.vocabulary.entities))
        keys, row_indices = np.unique(np.ravel_multi_index(tuple(encoded_triples.T), shape), return_inverse=True)
        self.triples: Triples = np.stack(np.unravel_index(keys, shape), axis=1)
        self.known: Mask = np.asarray((self.triples < (*vocabulary.sizes, len(vocabulary.entities))).all(axis=1))
        group_indices = np.split(row_indices, np.cumsum([len(group) for group in groups.values()])[:-1])
        self.masks: dict[str, Mask] = {
            name: np.bincount(indices, minlength=len(keys)) > 0
            for name, indices in zip(groups, group_indices, strict=True)
        }

    def select_by_label(self, blocklist: Blocklist) -> Mask:
        """Return the mask of the triples with an entity or a relation of `blocklist`."""
        return self.vocabulary.select_by_label(self.triples, blocklist.entities, blocklist.relations)


def _list_triples(entries: Iterable[DeletionEntry]) -> list[LabelledTriple]:
    return [triple for entry in entries for targets in (entry, entry.blocked) for triple in targets.facts]


class CandidateSets:
    """The training sets that a graph and a ledger can represent. The model's hash selects one of them.

    A deleted triple is never added again, so the order of the ledger's entries does not matter. `requested` and
    `excluded` are as in `verify_training_set`.

    Attributes:
        table: Every triple of the inputs. The masks index its `triples`.
        blocked: Mask of the triples that any ledger entry deletes or blocks, whether applied or pending.
        replayed: Mask of the graph after the model's own updates and deletions.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        history: History,
        graph: Sequence[LabelledTriple],
        ledger: Ledger,
        requested: Sequence[LabelledTriple],
        excluded: Sequence[LabelledTriple],
    ) -> None:
        self._has_hash = history.training_hash is not None
        attempted_ids = history.attempted_requests
        applied_entries = [entry for entry in ledger.entries if entry.id in attempted_ids]
        pending_entries = [entry for entry in ledger.entries if entry.id not in attempted_ids]
        self.table = TripleTable(
            vocabulary,
            graph=graph,
            own_updates=[
                triple for update in ledger.updates if update.id in history.updates for triple in update.facts
            ],
            other_updates=[
                triple for update in ledger.updates if update.id not in history.updates for triple in update.facts
            ],
            applied=_list_triples(applied_entries),
            pending=[triple for entry in pending_entries for triple in entry.facts],
            pending_blocked=[triple for entry in pending_entries for triple in entry.blocked.facts],
            requested=requested,
            excluded=excluded,
        )
        masks = self.table.masks
        self._deleted = masks["applied"] | self.table.select_by_label(Blocklist.from_entries(applied_entries))
        self.blocked = self._deleted | masks["pending"] | masks["pending_blocked"]
        self.blocked |= self.table.select_by_label(Blocklist.from_entries(pending_entries))
        self.replayed = (masks["graph"] | masks["own_updates"]) & ~self._deleted

    def __iter__(self) -> Iterator[Candidate]:
        """Yield the candidates, those with the fewest assumptions first."""
        masks = self.table.masks
        empty_mask = np.zeros_like(self.replayed)
        graph, own_updates, other_updates = masks["graph"], masks["own_updates"], masks["other_updates"]
        # Pending requests may already be excluded from training, as in a model retrained on the current graph.
        base_masks = [self.replayed, self.replayed & ~self.blocked]
        if other_updates.any():
            # After a rollback the graph has later updates. A retrained model has updates that it does not list.
            base_masks += [
                self.replayed & ~(other_updates & ~own_updates),
                (self.replayed | other_updates) & ~self.blocked,
            ]
        if self._has_hash:
            # An unchecked update may have added deleted triples again. Only a hash can prove that.
            base_masks += [graph, graph | own_updates]
        pending, requested = (masks[name] & self.table.known & ~self._deleted for name in ("pending", "requested"))
        additions = [empty_mask, *(mask for mask in (requested, pending, requested | pending) if mask.any())]
        removals = [empty_mask, masks["excluded"]] if masks["excluded"].any() else [empty_mask]
        for addition, removal, base_mask in product(additions, removals, base_masks):
            members = base_mask & ~removal | addition
            if self.table.known[members].all():
                yield Candidate(members, addition & ~base_mask)
