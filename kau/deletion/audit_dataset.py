"""The triples that an audit uses, verified against the original, the release and the oracles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from kau.auditing.dataset import AuditDataset
from kau.deletion.ledger import Blocklist, Ledger
from kau.deletion.verification import verify_training_set
from kau.graph.identity import hash_triples
from kau.graph.index import Triples, deduplicate_triples, subtract_triples
from kau.graph.vocabulary import LabelledTriple
from kau.model.model import Model
from kau.support.errors import KauError


class AuditInputs(NamedTuple):
    """The labelled triples and the ledger passed to `kau.audit`. `forgotten` is its `facts`, `new` its `new_facts`."""

    graph: Sequence[LabelledTriple]
    forgotten: Sequence[LabelledTriple]
    new: Sequence[LabelledTriple]
    holdout: Sequence[LabelledTriple]
    ledger: Ledger | None


class VerifiedDataset(NamedTuple):
    """An audit's disjoint triple sets, with counts of the requested triples that were excluded."""

    triples: AuditDataset
    """Encoded with the release's ids."""
    skipped: int
    """Number of requested triples with a label that the release lacks."""
    never_trained: int
    """Number of requested triples that are not in the original's training set."""
    oracle_hashes: set[str]
    """Hashes of the training sets that a given oracle may have."""


def _verify_training_triples(
    model: Model, inputs: AuditInputs, role: str, excluded: Sequence[LabelledTriple]
) -> list[LabelledTriple]:
    requested = inputs.forgotten if role == "original" else ()
    training_set = verify_training_set(
        model, inputs.graph, inputs.ledger, requested=requested, excluded=excluded, allow_pending=True, role=role
    )
    return model.vocabulary.decode(training_set.triples)


def create_audit_dataset(release: Model, original: Model, inputs: AuditInputs) -> VerifiedDataset:
    """Partition `inputs` into disjoint sets, so that no update or oracle trains on a deleted one.

    Raises `KauError` if the graph is not the models' training set, or if no requested triple can be ranked.
    """
    vocabulary, entity_count = release.vocabulary, release.n_entities
    ledger = inputs.ledger or Ledger()
    unrecorded_updates = set(release.history.updates) - set(original.history.updates) - ledger.ids
    # Only a release that kau edited records its retain set.
    is_edited = release.history.origin != "imported" and (release.history.attempted_requests or release.history.updates)
    if is_edited and (unrecorded_updates or not release.history.training_hash):
        # Format 1 records no updates. Without their record, the graph can only be verified against the release.
        original_triples = release_triples = list(inputs.forgotten)
    else:
        original_triples = release_triples = _verify_training_triples(original, inputs, "original", inputs.new)
    if is_edited:
        erased_blocklist = Blocklist(set(), set(original.vocabulary.entities) - set(vocabulary.entities), set())
        excluded = [*inputs.forgotten, *filter(erased_blocklist.blocks, inputs.graph)]
        release_triples = _verify_training_triples(release, inputs, "release", excluded)

    blocklist = Blocklist.from_entries(ledger.entries)

    def encode_triples(triples: Sequence[LabelledTriple], drop_blocked: bool = False) -> Triples:
        included_triples = [triple for triple in triples if not blocklist.blocks(triple)] if drop_blocked else triples
        return deduplicate_triples(vocabulary.encode(included_triples).triples)

    requested = encode_triples(inputs.forgotten)
    never_trained = subtract_triples(requested, encode_triples(original_triples), entity_count)
    forget = subtract_triples(requested, never_trained, entity_count)
    if not len(requested):
        raise KauError(
            "no triple of --facts can be ranked: each has a label that is not, or is no longer, in the release"
        )
    if not len(forget):
        raise KauError("the original was trained on none of the facts; check --facts and the order of its columns")
    retain = subtract_triples(encode_triples(release_triples, drop_blocked=True), requested, entity_count)
    if not len(retain):
        raise KauError("the graph has no retained triple with the release's labels")
    new_triples = subtract_triples(
        encode_triples(inputs.new, drop_blocked=True), np.concatenate([requested, retain]), entity_count
    )
    holdout = subtract_triples(
        encode_triples(inputs.holdout, drop_blocked=True),
        np.concatenate([requested, retain, new_triples]),
        entity_count,
    )
    retain_with_blocked = subtract_triples(encode_triples(release_triples), requested, entity_count)
    return VerifiedDataset(
        AuditDataset(vocabulary, forget, forget, retain, new_triples, holdout, valid=forget[:0]),
        skipped=len(set(inputs.forgotten)) - len(requested),
        never_trained=len(never_trained),
        oracle_hashes={hash_triples(triples, vocabulary) for triples in (retain, retain_with_blocked)},
    )


def check_oracle(oracle: Model, name: str, release: Model, dataset: VerifiedDataset) -> None:
    """Raise `KauError` if `oracle` is known not to be an independent model of the retained triples."""
    history = oracle.history
    if history.attempted_requests:
        raise KauError(f"the oracle {name} was made by unlearning; an oracle is trained without the deleted triples")
    if torch.equal(oracle.weights.entity.cpu(), release.weights.entity.cpu()):
        raise KauError(f"the oracle {name} is the release itself; pass a model that was trained with another seed")
    if history.training_hash and history.training_hash not in dataset.oracle_hashes:
        raise KauError(
            f"the oracle {name} was trained on {history.triples:,} triples that are not exactly the "
            f"{len(dataset.triples.retain):,} retained ones; retrain it on those, or omit --oracle"
        )
