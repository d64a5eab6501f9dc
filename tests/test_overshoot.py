"""Unlearning to a target depth without an oracle."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from reference_models import (
    SPLIT,
    create_release,
    examine_release,
    get_reference_examinations,
    get_reference_model,
    measure_depth,
)

from kau.auditing.checks import run_checks
from kau.engine.counting import count_work
from kau.study.tuning.depth import create_mrr_estimator, fit_development_weights, measure_reciprocal_ranks
from kau.unlearning.interpolation import interpolate_to_target
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method, unlearn_to_depth, unlearn_to_target


def test_overshoot_reaches_depth_preserves_norms_and_leaks_less_than_plain():
    release, request = create_release("overshoot"), Request.from_split(get_reference_model(), SPLIT)
    assert 0.85 < measure_depth(release) < 1.15
    torch.testing.assert_close(release.weights.entity.norm(dim=1), get_reference_model().weights.entity.norm(dim=1))
    assert torch.equal(release.weights.relation, get_reference_model().weights.relation)
    plain, _ = unlearn_to_target(get_method_class("plain")(alpha=1), request, 0)
    assert 0.85 < measure_depth(plain) < 1.15
    overshoot_leak, plain_leak = (
        run_checks(examine_release(model), *get_reference_examinations())["leak"].estimate.value
        for model in (release, plain)
    )
    assert overshoot_leak < 0.5 * plain_leak


def test_overshoot_reaches_depth_with_holdout():
    request = replace(
        Request.from_split(get_reference_model(), SPLIT), holdout=np.concatenate([SPLIT.valid, SPLIT.test])
    )
    assert 0.8 < measure_depth(run_method(get_method_class("overshoot")(), request, 0).model) < 1.2


def test_small_request_changes_only_involved_embeddings():
    triples = SPLIT.forget[::60]
    request = Request(get_reference_model(), triples, SPLIT.retain, triples, SPLIT.retain_dev)
    release = run_method(get_method_class("overshoot")(), request, 0).model
    assert np.array_equal((release.weights.entity != get_reference_model().weights.entity).any(dim=1), request.involved)
    assert measure_depth(release, triples) > 0.5


def test_interpolation_reaches_target_mrr():
    request, deep_release = Request.from_split(get_reference_model(), SPLIT), create_release("plain", epochs=3, alpha=2)
    target_mrr = (request.compute_forget_mrr(get_reference_model()) + request.compute_forget_mrr(deep_release)) / 2
    assert request.compute_forget_mrr(
        interpolate_to_target(request.compute_forget_mrr, get_reference_model(), deep_release, target_mrr)
    ) == pytest.approx(target_mrr, abs=0.005)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("plain", {"alpha": 2}), ("graphdpo_published", {"rate": 1}), ("zerofisher_published", {}), ("overshoot", {})],
)
def test_release_reaches_target_depth_under_report_filter(name, settings):
    request, triple_count = Request.from_split(get_reference_model(), SPLIT), len(SPLIT.forget_dev)
    estimate_mrr = create_mrr_estimator(SPLIT, np.full(triple_count, 1 / triple_count))
    original_mrr, oracle_mrr = estimate_mrr(get_reference_model()), estimate_mrr(get_reference_model(1))
    method, drop = get_method_class(name)(**settings), original_mrr - oracle_mrr
    release = unlearn_to_depth(method, request, 0, estimate_mrr, original_mrr - 0.93 * drop, 0.005 * drop).model
    assert measure_depth(release, SPLIT.forget_dev) == pytest.approx(0.93, abs=0.015)


def test_development_weights_reproduce_original_and_oracle_mrr():
    estimate_mrr = create_mrr_estimator(
        SPLIT, fit_development_weights(get_reference_model(), get_reference_model(1), SPLIT)
    )
    for reference in (get_reference_model(), get_reference_model(1)):
        expected = measure_reciprocal_ranks(reference, SPLIT, SPLIT.forget_full).mean()
        assert estimate_mrr(reference) == pytest.approx(expected, abs=1e-5)


def test_overshoot_work_includes_proxy_model_and_fine_tuning():
    request = Request.from_split(get_reference_model(), SPLIT)
    with count_work() as with_proxy:
        run_method(get_method_class("overshoot")(), request, 0)
    with count_work() as without_proxy:
        run_method(get_method_class("overshoot")(), replace(request, holdout=SPLIT.test), 0)
    # Three passes of four epochs each.
    assert without_proxy.trained_triples == 12 * len(request.retain_edges)
    assert with_proxy.steps > without_proxy.steps + 1000
