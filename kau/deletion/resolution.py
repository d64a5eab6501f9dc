"""Resolution of a request into the forget set, the retain set and the targets that cannot be deleted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kau.deletion.ledger import Blocklist, Ledger, Targets
from kau.deletion.receipt import ReceiptRow, Status
from kau.deletion.recheck import find_recovered_triples
from kau.deletion.twins import find_twins
from kau.deletion.verification import get_pending_entries, verify_training_set
from kau.graph.index import Triples, TripleSet, deduplicate_triples
from kau.graph.vocabulary import LabelledTriple
from kau.model.history import History, create_id
from kau.model.model import Model
from kau.support.errors import KauError


class DeletionPlan(NamedTuple):
    """The changes that one run of `forget` makes. Triples use the ids of the model before the deletion."""

    forget: Triples
    """Triples that are deleted for the first time."""
    forget_again: Triples
    """Triples that the ledger lists as deleted, and that this model still has or has recovered."""
    retain: Triples
    entities: list[str]
    """Entities whose label and embedding are removed from the model."""
    relations: list[str]
    """Relations whose embeddings are reinitialized."""
    blocked: Targets
    """Requested targets that are neither in the model nor in the ledger yet."""
    is_repeat: bool
    """Whether the ledger already has all of the request."""
    other_rows: list[ReceiptRow]
    """Receipt rows for everything that is not unlearned."""
    request_id: str | None
    """Id of the new ledger entry, or None if there is nothing to record."""
    history: History
    """The release's history, provided that unlearning reaches its depth."""


def _create_receipt_rows(targets: Targets, status: Status) -> list[ReceiptRow]:
    """Return a row for each target. An entity fills only the head column, and a relation only the relation column."""
    return [
        *(ReceiptRow(*triple, status) for triple in targets.facts),
        *(ReceiptRow(label, "", "", status) for label in targets.entities),
        *(ReceiptRow("", label, "", status) for label in targets.relations),
    ]


def _subtract_targets(targets: Targets, blocklist: Blocklist) -> Targets:
    return Targets(
        facts=[triple for triple in targets.facts if triple not in blocklist.triples],
        entities=[label for label in targets.entities if label not in blocklist.entities],
        relations=[label for label in targets.relations if label not in blocklist.relations],
    )


def _create_absent_rows(model: Model, absent: Targets, deleted: Blocklist) -> list[ReceiptRow]:
    """Return receipt rows for the parts of a request that the model does not have."""
    never_deleted = _subtract_targets(absent, deleted)
    encodable_triples = model.vocabulary.decode(model.vocabulary.encode(never_deleted.facts).triples)
    return [
        *_create_receipt_rows(_subtract_targets(absent, Blocklist.from_targets([never_deleted])), "already deleted"),
        *_create_receipt_rows(Targets(facts=encodable_triples), "never trained"),
        *_create_receipt_rows(
            _subtract_targets(never_deleted, Blocklist(set(encodable_triples), set(), set())), "unknown"
        ),
    ]


def resolve_request(
    model: Model, graph: Sequence[LabelledTriple], request: Targets, ledger: Ledger | None, seed: int
) -> DeletionPlan:
    """Verify the inputs and return the plan for `request`, including the ledger's pending requests.

    Raises `KauError` if verification fails, if there is nothing to do, or if no triple would be retained.
    """
    if not (request or (ledger and ledger.entries) or model.history.unfinished_request):
        raise KauError("nothing to forget: give facts, an entity or a relation")
    if ledger is None and model.history.unfinished_request:
        raise KauError(
            "the model's last deletion request was `too shallow`; pass its --ledger, so that it is tried again, "
            "or repeat the request on the model that preceded it"
        )
    training_triples, is_blocked = verify_training_set(
        model, graph, ledger, requested=request.facts, allow_pending=True
    )
    vocabulary, history = model.vocabulary, model.history
    effective_ledger = ledger or Ledger()
    pending_entries = get_pending_entries(history, effective_ledger)
    blocklist = Blocklist.from_entries(effective_ledger.entries)
    erased_entities, erased_relations = set(request.entities), set(request.relations)

    is_requested = TripleSet(vocabulary.encode(request.facts).triples, model.n_entities).contains(*training_triples.T)
    is_requested |= vocabulary.select_by_label(training_triples, erased_entities, erased_relations)
    retain = training_triples[~(is_requested | is_blocked)]
    if not len(retain):
        raise KauError("the request deletes every triple of the graph; at least one must be retained")
    # Format 1 does not distinguish a request that was never applied from one that was too shallow.
    shallow_entries = [
        entry for entry in pending_entries if entry.id == history.unfinished_request or not history.training_hash
    ]
    shallow_triples = vocabulary.encode([triple for entry in shallow_entries for triple in entry.facts]).triples
    recovered_triples = find_recovered_triples(model, retain, effective_ledger)
    forget = training_triples[is_requested & ~is_blocked]
    forget_again = deduplicate_triples(
        np.concatenate([training_triples[is_blocked], shallow_triples, recovered_triples])
    )

    erased_entities |= blocklist.entities
    # A relation keeps its label, so it is reset again only if this model was trained on it since.
    erased_relations -= blocklist.relations
    erased_relations |= Blocklist.from_entries(pending_entries).relations
    erased_relations |= blocklist.relations & {vocabulary.relations[index] for index in training_triples[is_blocked, 1]}
    present = Targets(
        facts=vocabulary.decode(np.concatenate([forget, forget_again])),
        entities=[label for label in vocabulary.entities if label in erased_entities],
        relations=[label for label in vocabulary.relations if label in erased_relations],
    )
    absent = _subtract_targets(request, Blocklist.from_targets([present]))
    twins = _subtract_targets(
        find_twins(request, vocabulary, retain), Blocklist(set(), erased_entities, blocklist.relations)
    )
    deleted = Blocklist.from_targets(effective_ledger.entries)
    is_repeat = not _subtract_targets(request, blocklist)
    request_id = create_id() if present or not is_repeat else None
    # Requests that were measured on another copy of the model are listed first.
    request_ids = [entry.id for entry in pending_entries if entry.id != history.unfinished_request]
    request_ids += filter(None, [*history.requests, history.unfinished_request, request_id])
    history_changes = {"origin": "edited", "seed": seed} if present else {}
    return DeletionPlan(
        forget=forget,
        forget_again=forget_again,
        retain=retain,
        entities=present.entities,
        relations=present.relations,
        blocked=_subtract_targets(absent, blocklist),
        is_repeat=is_repeat,
        other_rows=[*_create_absent_rows(model, absent, deleted), *_create_receipt_rows(twins, "unicode twin")],
        request_id=request_id,
        history=history.with_training_set(
            retain,
            vocabulary,
            requests=request_ids,
            unfinished_request=None,
            unchecked=history.unchecked and ledger is None,
            **history_changes,
        ),
    )
