"""Consistency checks between a model, a graph, a ledger and a request, shared by the commands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kau.deletion.candidates import Candidate, CandidateSets
from kau.deletion.ledger import Blocklist, DeletionEntry, Ledger
from kau.deletion.plausibility import find_coverage_anomaly, find_rank_anomaly
from kau.deletion.recheck import find_recovered_triples
from kau.graph.identity import hash_triples
from kau.graph.index import Mask, Triples, compute_endpoint_mask
from kau.graph.vocabulary import LabelledTriple
from kau.model.history import History
from kau.model.model import Model
from kau.support.errors import KauError

_PENDING_REQUEST_ADVICE = (
    "run `kau forget` on this model with --graph and --ledger, which needs no new request, and use its output"
)


class TrainingSet(NamedTuple):
    """A model's verified training triples."""

    triples: Triples
    """Distinct and sorted by the model's ids, so that the order of a file's lines changes nothing."""
    blocked: Mask
    """Mask of the triples that the ledger lists as deleted, but that this model was trained on."""


def get_pending_entries(history: History, ledger: Ledger) -> list[DeletionEntry]:
    """Return the requests of `ledger` that the model has not carried out in full."""
    return [
        entry
        for entry in ledger.entries
        if entry.id == history.unfinished_request or not (entry.repeat or entry.id in history.requests)
    ]


def verify_training_set(
    model: Model,
    graph: Sequence[LabelledTriple] | None,
    ledger: Ledger | None,
    *,
    requested: Sequence[LabelledTriple] = (),
    excluded: Sequence[LabelledTriple] = (),
    allow_pending: bool = False,
    check_coverage: bool = True,
    role: str = "model",
) -> TrainingSet:
    """Return the training set of `model`, reconstructed from `graph` and `ledger`.

    Args:
        graph: The original graph, the current one, or one from a time in between. With None, only the ledger is
            verified and the result is empty.
        ledger: The model's ledger, or None if the user gave none.
        requested: Training triples that `graph` may lack, because they are about to be deleted.
        excluded: Triples that `graph` may have although the model was not trained on them.
        allow_pending: Whether the caller carries out, or can ignore, deletions that the model is missing.
        check_coverage: Whether the graph of a model with neither hash nor count must mention most of its entities.
        role: The model's name in error messages.

    Raises:
        KauError: If the ledger lacks one of the model's requests, no candidate derived from `graph` is the
            training set, or the model is missing a deletion and `allow_pending` is false.
    """
    history = model.history
    if ledger is not None and (missing_ids := history.attempted_requests - ledger.ids):
        raise KauError(
            f"the ledger lacks {len(missing_ids)} of the {role}'s {len(history.attempted_requests)} deletion "
            f"request(s), such as {min(missing_ids)}; pass the ledger that recorded them. If a request was made "
            "without --ledger, repeat it with the ledger on the model that preceded it, or continue without a ledger"
        )
    if not allow_pending:
        _check_no_pending_requests(model, ledger)
    if graph is None:
        if ledger is not None and history.unchecked:
            raise KauError(
                f"the {role} was trained further without its ledger; pass --graph, so that it can be checked"
            )
        return TrainingSet(np.empty((0, 3), np.int64), np.empty(0, bool))
    if not graph:
        raise KauError(f"the graph has no triples; pass the {role}'s training triples")

    candidates = CandidateSets(model.vocabulary, history, graph, ledger or Ledger(), requested, excluded)
    if history.training_hash:
        match = _match_hash(model, candidates)
    else:
        match = _match_by_ranks(model, candidates, ledger, check_coverage and not history.triples, role)
    if match is None:
        raise KauError(_describe_mismatch(model, candidates, ledger, role))
    training_set = TrainingSet(candidates.table.triples[match.members], candidates.blocked[match.members])
    if ledger is not None and not allow_pending:
        _check_no_relearned_triples(model, training_set, ledger)
    return training_set


def adopt_training_set(model: Model, graph: Sequence[LabelledTriple], ledger: Ledger | None, force: bool) -> History:
    """Return the history of an imported model, with the training set that the user states for it.

    Raises `KauError` if the model does not rank that set like a training set. Without `force`, also if the set
    mentions few of the entities or contradicts the one that the source records.
    """
    unrecorded_model = replace(model, history=model.history.replace(triples=0, training_hash=None))
    triples = verify_training_set(unrecorded_model, graph, ledger, allow_pending=True, check_coverage=not force).triples
    history = model.history.with_training_set(triples, model.vocabulary)
    if model.history.training_hash not in (None, history.training_hash) and not force:
        raise KauError(
            f"the source records {model.history.triples:,} training triples, which are not the graph's "
            f"{history.triples:,}; omit --graph, or pass --force if the model was trained on the graph"
        )
    return history


def _check_no_pending_requests(model: Model, ledger: Ledger | None) -> None:
    if model.history.unfinished_request:
        raise KauError(f"the model's last deletion request was `too shallow`; {_PENDING_REQUEST_ADVICE}")
    if ledger is None:
        return
    if pending_entries := get_pending_entries(model.history, ledger):
        raise KauError(
            f"the ledger has {len(pending_entries)} deletion request(s) that the model has not carried out, such as "
            f"{pending_entries[0].id} of {pending_entries[0].time}; use the model that the request wrote, "
            f"or {_PENDING_REQUEST_ADVICE}"
        )
    if erased_entities := Blocklist.from_entries(ledger.entries).entities.intersection(model.vocabulary.entities):
        raise KauError(
            f"the model has {len(erased_entities)} erased entities, such as {min(erased_entities)!r}; "
            f"{_PENDING_REQUEST_ADVICE}"
        )


def _check_no_relearned_triples(model: Model, training_set: TrainingSet, ledger: Ledger) -> None:
    relearned_count = int(training_set.blocked.sum())
    if not relearned_count and model.history.unchecked:
        relearned_count = len(find_recovered_triples(model, training_set.triples, ledger))
    if relearned_count:
        raise KauError(
            f"the model has relearned {relearned_count:,} triple(s) that the ledger lists as deleted; "
            f"{_PENDING_REQUEST_ADVICE}"
        )


def _match_hash(model: Model, candidates: CandidateSets) -> Candidate | None:
    """Return the first candidate whose hash is the model's `training_hash`, or None."""
    history = model.history
    tested_masks = set[bytes]()
    for candidate in candidates:
        if (
            np.count_nonzero(candidate.members) == history.triples
            and (key := candidate.members.tobytes()) not in tested_masks
        ):
            tested_masks.add(key)
            if hash_triples(candidates.table.triples[candidate.members], model.vocabulary) == history.training_hash:
                return candidate
    return None


def _match_by_ranks(
    model: Model, candidates: CandidateSets, ledger: Ledger | None, check_coverage: bool, role: str
) -> Candidate | None:
    """Return the first candidate of the stored size, or None. Raises `KauError` if its ranks are implausible."""
    expected_size = model.history.triples
    table = candidates.table
    if not expected_size and model.history.requests and ledger is None:
        raise KauError(
            f"triples were deleted from the {role}, and it does not record its training set, so the graph cannot be "
            "checked for them; pass --ledger"
        )
    matching_size = (
        candidate
        for candidate in candidates
        if np.count_nonzero(candidate.members) == expected_size or not (expected_size or candidate.restored.any())
    )
    if (match := next(matching_size, None)) is None or not match.members.any():
        return None
    triples = table.triples[match.members]
    if check_coverage and (anomaly := find_coverage_anomaly(model, triples)):
        raise KauError(
            f"the graph is not the {role}'s training set: its triples {anomaly}. Pass the graph that the {role} was "
            "trained on or, if this is it, state it with `kau import --graph FILE --force`"
        )
    if anomaly := find_rank_anomaly(model, triples, triples):
        raise KauError(
            f"the graph is not the {role}'s training set: its triples {anomaly}. Pass the graph that the {role} was "
            "trained on, and check --columns"
        )
    if match.restored.any() and (anomaly := find_rank_anomaly(model, table.triples[match.restored], triples)):
        raise KauError(
            f"{match.restored.sum():,} requested triples are not in the graph, and they {anomaly}. Check the "
            f"request's column order, and pass the graph that the {role} was trained on, with the triples to forget"
        )
    is_requested = table.masks["requested"] & table.known & ~candidates.blocked
    if not expected_size and is_requested.any() and not match.members[is_requested].any():
        raise KauError(
            f"none of the requested triples is in the graph, and the {role} does not record its training set. "
            "If it was trained on them, pass the request file as a second --graph"
        )
    return match


def _describe_mismatch(model: Model, candidates: CandidateSets, ledger: Ledger | None, role: str) -> str:
    history = model.history
    table, members = candidates.table, candidates.replayed
    actual_size = np.count_nonzero(members)
    differences = []
    if history.triples and actual_size != history.triples:
        subject = "with the ledger applied it" if (members != table.masks["graph"]).any() else "it"
        differences.append(
            f"{subject} has {actual_size:,} distinct triples, and the training set has {history.triples:,}"
        )
    if len(unknown_triples := table.triples[members & ~table.known]):
        example_triple = table.vocabulary.decode(unknown_triples[:1])[0]
        differences.append(
            f"{len(unknown_triples):,} of its triples have a label that the {role} lacks, such as {example_triple!r}"
        )
    unused_entity_ids = np.flatnonzero(~compute_endpoint_mask(table.triples[members & table.known], model.n_entities))
    if len(unused_entity_ids) and len(unknown_triples) < actual_size:
        example_label = model.vocabulary.entities[unused_entity_ids[0]]
        differences.append(f"it lacks {len(unused_entity_ids):,} of the {role}'s entities, such as {example_label!r}")

    advice = [f"Pass the graph that the {role} was trained on, without validation or test triples."]
    if len(unknown_triples) > actual_size / 2 or not differences:
        advice.append("Check the order of the columns (--columns).")
    if history.attempted_requests and ledger is None:
        advice.append("Triples were deleted from it: pass --ledger, or remove them from the graph.")
    if unrecorded_updates := set(history.updates) - (ledger or Ledger()).ids:
        advice.append(
            f"Add the triples of its {len(unrecorded_updates)} update(s) with another --graph, or pass their ledger."
        )
    if actual_size < history.triples and table.masks["requested"].any():
        advice.append("If the graph lacks the triples to forget, the request must list exactly those.")
    if history.origin in ("imported", "unknown"):
        advice.append("If the recorded training set is wrong, state it with `kau import --graph FILE --force`.")
    summary = "; ".join(differences) or f"it has the same number of triples, {actual_size:,}, but not the same triples"
    return f"the graph is not the {role}'s training set: {summary}. {' '.join(advice)}"
