"""The audit verdict, and the control releases that it must distinguish."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from conftest import create_request, get_trained_model
from reference_models import SPLIT, create_release, examine_release, get_reference_examinations, get_reference_model
from scipy import stats

from kau.auditing.checks import Check, compute_leaks, decide_verdict, run_checks, run_weak_checks
from kau.auditing.dataset import AuditDataset
from kau.auditing.examination import examine_model
from kau.auditing.statistics import Interval
from kau.auditing.suites import get_workflow_suite
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.index import TripleSet
from kau.graph.ranks import compute_mrr
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method, unlearn_to_target


@cache
def examine_plain_release():
    return examine_release(
        unlearn_to_target(get_method_class("plain")(alpha=1), Request.from_split(get_reference_model(), SPLIT), 0)[0]
    )


def get_failed_checks(release):
    return {
        name
        for name, check in run_checks(examine_release(release), *get_reference_examinations()).items()
        if check.status == "failed"
    }


def test_oracle_passes_with_enough_held_out_triples():
    # SPLIT's 450 test triples cannot resolve 5% of an MRR. These come from the same generator.
    extra_triples = generate_graph(GeneratorConfig(entities=600, relations=8, triples=30_000))["train"]
    known_triples = TripleSet(np.concatenate([SPLIT.retain, SPLIT.forget, SPLIT.never_trained]), 600)
    dataset = AuditDataset.from_split(replace(SPLIT, test=extra_triples[~known_triples.contains(*extra_triples.T)]))
    release, original, oracle = (
        examine_model(get_reference_model(seed), get_reference_model(), dataset, get_workflow_suite("grid"), 0)
        for seed in (4, None, 1)
    )
    assert decide_verdict(run_checks(release, original, [oracle])) == "passed"
    statuses = {
        name: check.status
        for name, check in run_checks(examine_release(get_reference_model(4)), *get_reference_examinations()).items()
    }
    assert statuses == dict.fromkeys(statuses, "passed") | {"test": "inconclusive"}


def test_unchanged_model_fails_audit_without_leak():
    failed_checks = get_failed_checks(get_reference_model())
    assert {"depth", "distance", "auc"} <= failed_checks
    assert "leak" not in failed_checks


def test_rescaled_oracle_fails_despite_equal_ranks():
    rescaled = get_reference_model(4).copy()
    rescaled.weights.entity.mul_(64)
    assert {"learning", "lengths"} <= get_failed_checks(rescaled)
    assert "depth" not in get_failed_checks(rescaled)


def test_excessive_forgetting_fails_audit():
    assert {"depth", "auc", "leak"} <= get_failed_checks(
        create_release("plain", epochs=1, steps=30, alpha=3, rate=3, utility=0)
    )


def test_weak_checks_never_pass_and_detect_unchanged_model():
    original = get_reference_examinations()[0]
    assert decide_verdict(run_weak_checks(original, original)) == "failed"
    assert decide_verdict(run_weak_checks(examine_release(get_reference_model(4)), original)) == "inconclusive"


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ((0.85, 1.15), "passed"),
        ((0.7, 1.1), "inconclusive"),
        ((0.5, 1.5), "inconclusive"),
        ((1.1, 1.6), "inconclusive"),
        ((1.25, 1.4), "failed"),
        ((0.1, 0.7), "failed"),
        ((np.nan, np.nan), "inconclusive"),
    ],
)
def test_check_status_follows_interval(interval, expected):
    check, passing = Check(Interval(np.mean(interval), *interval), 0.8, 1.2), Check(Interval(1, 1, 1), 0, 2)
    assert check.status == expected
    assert (check.reason is None) == (expected != "inconclusive")
    assert decide_verdict({"depth": passing, "leak": passing, "test": check}) == expected


def select_triples(examination, triple_count):
    return examination._replace(
        forgotten=examination.forgotten[:triple_count],
        relearned=examination.relearned[:, :triple_count],
        forgotten_scores=examination.forgotten_scores[:triple_count],
    )


@pytest.mark.parametrize("triple_count", [1, 5, 20, 50, 200, 900])
def test_leaking_release_never_passes_at_any_sample_size(triple_count):
    original, oracles = get_reference_examinations()
    release, original, *oracles = (
        select_triples(examination, triple_count) for examination in (examine_plain_release(), original, *oracles)
    )
    assert run_checks(release, original, oracles)["leak"].status != "passed"


def test_leak_is_maximum_over_updates_regardless_of_variance():
    original, oracles = get_reference_examinations()
    release = examine_release(get_reference_model(4))
    relearned = release.relearned.copy()
    relearned[-1, ::4] = 1
    relearned[-1, 1::4] = 500
    for examination in (release, release._replace(relearned=relearned)):
        drop = compute_mrr(original.forgotten) - np.mean([compute_mrr(oracle.forgotten) for oracle in oracles])
        expected = 100 * compute_leaks(examination, oracles).mean(axis=1).max() / drop
        assert run_checks(examination, original, oracles)["leak"].estimate.value == pytest.approx(expected)


def test_auc_check_agrees_with_mann_whitney():
    original, oracles = get_reference_examinations()
    actual, *reference = (
        stats.mannwhitneyu(examination.unseen_scores, examination.forgotten_scores).statistic
        for examination in (original, *oracles)
    )
    expected = abs(actual - np.mean(reference)) / len(original.unseen_scores) / len(original.forgotten_scores)
    assert run_checks(original, original, oracles)["auc"].estimate.value == pytest.approx(expected)


def test_short_retrain_ignores_original_weights():
    request = create_request("transe")
    other = replace(request, original=get_trained_model("transe", include_forget_set=False))
    first_release, second_release = (
        run_method(get_method_class("short_retrain")(), source_request, 0).model for source_request in (request, other)
    )
    assert torch.equal(first_release.weights.entity, second_release.weights.entity)


def test_rescaled_control_is_multiple_of_plain_release():
    plain, rescaled = (create_release(name, epochs=2) for name in ("plain", "rescaled"))
    assert torch.equal(rescaled.weights.entity, 64 * plain.weights.entity)
