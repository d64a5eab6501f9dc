"""Audit of a release that was produced by kau or by another tool."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kau.auditing.checks import (
    CHECK_DESCRIPTIONS,
    WEAK_CHECK_DESCRIPTIONS,
    Check,
    compute_leaks,
    decide_verdict,
)
from kau.auditing.dataset import AuditDataset
from kau.auditing.examination import (
    Examination,
    select_examined_triples,
)
from kau.auditing.metrics import Values
from kau.auditing.runner import run_audit
from kau.auditing.suites import (
    get_audit_suite,
    list_evaluation_points,
)
from kau.backbones.base import Weights
from kau.deletion.audit_dataset import AuditInputs, check_oracle, create_audit_dataset
from kau.graph.ranks import compute_mrr, compute_reciprocal_ranks
from kau.model.model import Model
from kau.support.errors import KauError
from kau.training.loop import train_model

_MAX_EXPOSED_TRIPLES = 20
"""Number of triples listed under `most_exposed`."""
_MAX_ORACLE_MRR_RATIO = 1.25
"""An oracle is comparable if its retained MRR is within this factor of the original's."""
_QUANTILE_COUNT = 51
"""Number of values in `rank_quantiles`: every second percentile from 0 to 100."""


def _align_model(model: Model, release: Model, role: str) -> Model:
    """Return a copy of `model` with the labels and ids of `release`. Another tool may have numbered them differently.

    Raises `KauError`, which names `model` by its `role`, if the backbones differ or a label is missing.
    """
    if (model.backbone.name, model.backbone.reciprocal) != (release.backbone.name, release.backbone.reciprocal):
        raise KauError(
            f"the {role} has backbone={model.backbone.name!r}, reciprocal={model.backbone.reciprocal}; "
            f"expected the release's backbone={release.backbone.name!r}, reciprocal={release.backbone.reciprocal}"
        )
    indices = []
    actual, expected = model.vocabulary, release.vocabulary
    for ids, labels in ((actual.entity_ids, expected.entities), (actual.relation_ids, expected.relations)):
        if missing_labels := [label for label in labels if label not in ids]:
            raise KauError(
                f"the {role} lacks {len(missing_labels)} of the release's labels, such as {missing_labels[0]!r}"
            )
        indices.append([ids[label] for label in labels])
    entity_indices, relation_indices = indices
    reciprocal_indices = [index + len(actual.relations) for index in relation_indices if model.backbone.reciprocal]
    weights = Weights(
        model.weights.entity[entity_indices], model.weights.relation[relation_indices + reciprocal_indices]
    ).clone()
    return replace(model, vocabulary=release.vocabulary, weights=weights)


def _train_oracle(original: Model, dataset: AuditDataset, seed: int) -> Model:
    oracle = Model.initialize(original.backbone, original.vocabulary, original.recipe, seed, original.compute)
    train_model(oracle, dataset.retain, seed)
    return oracle


def audit_release(
    release: Model,
    original: Model,
    oracles: Mapping[str, Model],
    inputs: AuditInputs,
    retrain_count: int,
    full: bool,
    max_leak: float,
    seed: int,
) -> dict[str, Any]:
    """Audit `release`, and return the JSON-serializable result that `kau.audit` documents.

    Args:
        release: The model after unlearning.
        original: The model before unlearning. Its recipe is used to update every model.
        oracles: The given oracles, keyed by their names in messages.
        inputs: The labelled triples and the ledger.
        retrain_count: Number of additional oracles to train.
        full: Whether to run the full suite of updates.
        max_leak: Upper limit of the `leak` check, in percent.
        seed: Seed of the samples and updates. Retrained oracles use the subsequent integers.

    Raises:
        KauError: If the models, the graph and the ledger are inconsistent.
    """
    aligned_original = _align_model(original, release, "original")
    dataset = create_audit_dataset(release, original, inputs)
    scenarios = get_audit_suite(full)
    release = replace(release, recipe=original.recipe)
    original = aligned_original
    given_oracles = {
        name: replace(_align_model(oracle, release, "oracle"), recipe=original.recipe)
        for name, oracle in oracles.items()
    }
    for name, oracle in given_oracles.items():
        check_oracle(oracle, name, release, dataset)
    # With the release's seed, an oracle would be the same model as a release that was itself retrained.
    candidate_seeds = range(seed + 1, seed + retrain_count + 2)
    oracle_seeds = [candidate for candidate in candidate_seeds if candidate != release.history.seed][:retrain_count]
    oracle_models = [
        *given_oracles.values(),
        *(_train_oracle(original, dataset.triples, oracle_seed) for oracle_seed in oracle_seeds),
    ]
    release_examination, original_examination, oracle_examinations, checks, sample_sizes = run_audit(
        release, original, oracle_models, dataset.triples, scenarios, max_leak, seed
    )
    descriptions = CHECK_DESCRIPTIONS if oracle_examinations else WEAK_CHECK_DESCRIPTIONS
    examined_triples = select_examined_triples(dataset.triples, sample_sizes)
    # An oracle from the wrong recipe, as an imported model's may be, would make every comparison meaningless.
    is_comparable = all(
        1 / _MAX_ORACLE_MRR_RATIO
        < compute_mrr(examination.neighbours) / compute_mrr(original_examination.neighbours)
        < _MAX_ORACLE_MRR_RATIO
        for examination in oracle_examinations
        if len(examination.neighbours)
    )
    evaluation_points = list_evaluation_points(scenarios)
    leaks = compute_leaks(release_examination, oracle_examinations or [original_examination])
    examinations_by_role = {
        "release": [release_examination],
        "original": [original_examination],
        **({"oracle": oracle_examinations} if oracle_examinations else {}),
    }
    exposure = _compute_exposure(release_examination) - (
        np.mean([_compute_exposure(examination) for examination in oracle_examinations], axis=0)
        if oracle_examinations
        else 0
    )
    exposed_indices = np.argsort(-exposure, kind="stable")[:_MAX_EXPOSED_TRIPLES]
    return {
        "verdict": decide_verdict(checks) if is_comparable else "inconclusive",
        "comparable": is_comparable,
        "oracles": len(oracle_examinations),
        "oracle_sources": [
            *(
                f"{name} (given{'' if oracle.history.training_hash else ', training set unknown'})"
                for name, oracle in given_oracles.items()
            ),
            *(
                f"retrained by the original's recipe ({original.recipe.epochs} epochs, seed {oracle_seed})"
                for oracle_seed in oracle_seeds
            ),
        ],
        "facts": len(examined_triples),
        "skipped": dataset.skipped,
        "never_trained": dataset.never_trained,
        "checks": {name: _serialize_check(check) | {"meaning": descriptions[name]} for name, check in checks.items()},
        "forget_mrr": {
            name: float(np.mean([compute_mrr(examination.forgotten) for examination in examinations]))
            for name, examinations in examinations_by_role.items()
        },
        "updates": [
            {"update": name, "epoch": epoch, "leak": float(leak.mean())}
            | {
                role: float(np.mean([compute_mrr(examination.relearned[index]) for examination in examinations]))
                for role, examinations in examinations_by_role.items()
            }
            for index, ((name, epoch), leak) in enumerate(zip(evaluation_points, leaks, strict=True))
        ],
        "rank_quantiles": {
            role: _compute_rank_quantiles(examinations[0]) for role, examinations in examinations_by_role.items()
        },
        "most_exposed": [
            {
                "fact": triple,
                **{
                    role: examinations[0].forgotten[index].tolist()
                    for role, examinations in examinations_by_role.items()
                },
            }
            for index, triple in zip(
                exposed_indices, release.vocabulary.decode(examined_triples[exposed_indices]), strict=True
            )
        ],
    }


def _compute_exposure(examination: Examination) -> Values:
    """Return, for each triple, the average of its reciprocal rank at release and its mean one during the updates."""
    return (
        np.asarray(
            compute_reciprocal_ranks(examination.forgotten)
            + compute_reciprocal_ranks(examination.relearned).mean(axis=0)
        )
        / 2
    )


def _compute_rank_quantiles(examination: Examination) -> list[float]:
    return np.quantile(examination.forgotten, np.linspace(0, 1, _QUANTILE_COUNT)).astype(float).round(1).tolist()


def _serialize_check(check: Check) -> dict[str, Any]:
    value, interval_low, interval_high, limit_low, limit_high = (
        float(number) if math.isfinite(number) else None for number in (*check.estimate, check.low, check.high)
    )
    return {
        "value": value,
        "interval": [interval_low, interval_high],
        "low": limit_low,
        "high": limit_high,
        "status": check.status,
        "passed": {"passed": True, "failed": False}.get(check.status),
        "reason": check.reason,
    }
