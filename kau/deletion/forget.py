"""Execution of a resolved deletion request."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kau.auditing.diagnostics import predict_recovery
from kau.deletion.embeddings import remove_entities, reset_relations
from kau.deletion.implied import find_implications
from kau.deletion.ledger import DeletionEntry, Ledger, get_timestamp
from kau.deletion.receipt import INCOMPLETE_STATUSES, ReceiptRow, Status
from kau.deletion.resolution import DeletionPlan
from kau.graph.index import TripleSet, deduplicate_triples
from kau.graph.ranks import Ranks, compute_mrr, compute_reciprocal_ranks
from kau.graph.vocabulary import LabelledTriple
from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.limits import check_memory
from kau.support.memory_estimate import LIBRARY_BYTES, estimate_memory_bytes
from kau.support.randomness import create_rng
from kau.training.evaluation import compute_ranks, create_queries
from kau.unlearning.methods.base import Method, get_method_class
from kau.unlearning.methods.kau import Kau
from kau.unlearning.request import Request
from kau.unlearning.runner import unlearn_to_target

_MAX_MEASURED_TRIPLES = 4000
"""The depth is measured on at most this many triples."""
_DEPTH_TOLERANCE = 0.2
"""Fraction of the target decrease in MRR that a release may miss before it is `too shallow`."""
_TRIPLE_MRR_RESOLUTION = 0.25
"""Change in a triple's MRR when one of its two ranks goes from 1 to 2. It limits the precision of a small request."""
_MIN_HOLDOUT_TRIPLES = 20
"""Minimum number of holdout triples that have known labels and are not in the training set."""
_MAX_TRAINED_HOLDOUT_FRACTION = 0.5
"""A holdout set is rejected if more than this fraction of it is in the training set."""
_LEDGER_DECIMALS = 5
"""Decimal places of the reciprocal ranks in a ledger entry."""
_PREDICTION_POOL_SIZE = 6
"""`Kau.pool` for the receipt's `predicted_recovery`."""
_PREDICTION_SAMPLE_COUNT = 2
"""Number of sampled updates that `predicted_recovery` is averaged over."""
_UNTUNED_SETTINGS: dict[str, dict[str, Any]] = {
    "kau": {"alpha": 1, "preservation": 3, "utility_rate": 0.3, "known": 32},
    "graphdpo": {"rate": 0.3, "own_moments": True, "huber": 0},
}
"""Typical results of the workflow's tuning. GraphDPO's Huber term is off, because its effect depends on the scale."""


class ForgetResult(NamedTuple):
    """The result of `kau.forget`. `model` is the release."""

    model: Model
    receipt: list[ReceiptRow]
    ledger: Ledger
    """The earlier entries and this request's."""
    mrr: dict[str, float]
    """The deleted triples' MRR `before` and `after`, if any can still be ranked."""

    @property
    def complete(self) -> bool:
        """Whether everything that was requested is now deleted."""
        return not any(row.status in INCOMPLETE_STATUSES for row in self.receipt)


def create_method(name: str, settings: Mapping[str, Any]) -> Method:
    """Return the method `name`, with `settings` overriding its defaults. Raises `KauError` if either is invalid."""
    return get_method_class(name).parse({**_UNTUNED_SETTINGS.get(name, {}), **settings}, name)


def create_request(model: Model, plan: DeletionPlan, holdout: Sequence[LabelledTriple], seed: int) -> Request:
    """Return the unlearning method's input. Raises `KauError` if `holdout` is unusable or memory is insufficient."""
    forget = np.concatenate([plan.forget, plan.forget_again])
    holdout_triples = deduplicate_triples(model.vocabulary.encode(holdout).triples)
    if holdout:
        is_trained = TripleSet(np.concatenate([forget, plan.retain]), model.n_entities).contains(*holdout_triples.T)
        if (
            len(holdout_triples := holdout_triples[~is_trained]) < _MIN_HOLDOUT_TRIPLES
            or is_trained.mean() > _MAX_TRAINED_HOLDOUT_FRACTION
        ):
            raise KauError(
                f"only {len(holdout_triples)} of the {len(holdout)} held-out triples have known labels and are outside "
                f"the graph; give at least {_MIN_HOLDOUT_TRIPLES} that the model never saw, or none"
            )
    embedding_width = model.weights.entity.shape[1]
    check_memory(
        LIBRARY_BYTES + estimate_memory_bytes("unlearning", model.n_entities, embedding_width, len(plan.retain)),
        "this request",
    )
    measured_triples = create_rng(seed, "measured").permutation(forget)[:_MAX_MEASURED_TRIPLES]
    return Request(model, forget, plan.retain, measured_triples, plan.retain[:0], holdout_triples)


def execute_plan(plan: DeletionPlan, request: Request, method: Method, ledger: Ledger, seed: int) -> ForgetResult:
    """Unlearn `request.forget` on a copy of `request.original`, and append the entry to `ledger`."""
    model, triples = request.original, request.forget
    history = plan.history
    if plan.request_id is None:
        return ForgetResult(replace(model.copy(), history=history), plan.other_rows, ledger, {})
    release, target_mrr = unlearn_to_target(method, request, seed) if len(triples) else (model.copy(), 0)
    reset_relations(release, plan.relations, create_rng(seed, "relations"))

    forget_queries = create_queries(model, triples, request.filter)
    ranks_before, ranks_after = compute_ranks(model, forget_queries), compute_ranks(release, forget_queries)
    is_rankable = ~model.vocabulary.select_by_label(triples, set(plan.entities), ())
    statuses: list[Status] = [
        "deleted" if index < len(plan.forget) else "deleted again" for index in range(len(triples))
    ]
    if is_rankable.any() and _is_too_shallow(request, release, target_mrr):
        statuses = [
            "too shallow" if rankable else status for status, rankable in zip(statuses, is_rankable, strict=True)
        ]
        history = history.replace(requests=history.requests[:-1], unfinished_request=plan.request_id)
    rows = _create_receipt_rows(
        request, release, statuses, ranks_before, np.where(is_rankable[:, None], ranks_after, np.nan), seed
    )
    entry = DeletionEntry(
        id=plan.request_id,
        time=get_timestamp(),
        method=method.name,
        facts=model.vocabulary.decode(triples),
        entities=plan.entities,
        relations=plan.relations,
        before=compute_reciprocal_ranks(ranks_before).round(_LEDGER_DECIMALS).tolist(),
        after=(compute_reciprocal_ranks(ranks_after) * is_rankable).round(_LEDGER_DECIMALS).tolist(),
        blocked=plan.blocked,
        repeat=plan.is_repeat,
    )
    release = replace(remove_entities(release, set(plan.entities)), history=history)
    mrr_by_stage = (
        {"before": compute_mrr(ranks_before[is_rankable]), "after": compute_mrr(ranks_after[is_rankable])}
        if is_rankable.any()
        else {}
    )
    return ForgetResult(release, rows + plan.other_rows, ledger.with_entry(entry), mrr_by_stage)


def _is_too_shallow(request: Request, release: Model, target_mrr: float) -> bool:
    resolution = _TRIPLE_MRR_RESOLUTION / len(request.forget_dev)
    tolerance = _DEPTH_TOLERANCE * max(0, request.compute_forget_mrr(request.original) - target_mrr) + resolution
    return request.compute_forget_mrr(release) - target_mrr > tolerance


def _create_receipt_rows(
    request: Request, release: Model, statuses: list[Status], ranks_before: Ranks, ranks_after: Ranks, seed: int
) -> list[ReceiptRow]:
    """Return a receipt row for each triple of `request.forget`. `ranks_after` is NaN where an entity is erased."""
    triples = request.forget
    decode = release.vocabulary.decode
    neighbourhood = request.restrict_to_neighbourhood()
    premise_indices = find_implications(triples, request.retain, release.n_entities)
    premise_triples = decode(request.retain[[*premise_indices.values()]])
    premises = dict(zip(premise_indices, map(" | ".join, premise_triples), strict=True))
    recoveries = np.zeros(len(triples))
    if len(neighbourhood.retain):
        rng = create_rng(seed, "prediction")
        recoveries = predict_recovery(
            Kau(pool=_PREDICTION_POOL_SIZE), neighbourhood, release, triples, rng, _PREDICTION_SAMPLE_COUNT
        )
    rows = []
    for index, (triple, (tail_before, head_before)) in enumerate(
        zip(decode(triples), ranks_before.tolist(), strict=True)
    ):
        is_erased = np.isnan(ranks_after[index, 0])
        tail_after, head_after = (None, None) if is_erased else ranks_after[index].tolist()
        recovery = None if is_erased else float(recoveries[index])
        premise = premises.get(index)
        rows.append(
            ReceiptRow(*triple, statuses[index], tail_before, tail_after, head_before, head_after, recovery, premise)
        )
    return rows
