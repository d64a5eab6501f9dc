"""The contract common to all methods, and the defining properties of each."""

from dataclasses import fields

import numpy as np
import pytest
import torch
from conftest import BACKBONES, convert_to_set, create_request, has_same_weights

from kau import KauError
from kau.graph.ranks import compute_mrr
from kau.support.plugins import list_builtin_modules
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import corruptions
from kau.unlearning.methods.base import GradientMethod, Run, get_method_class
from kau.unlearning.methods.graphdpo import sample_alternatives
from kau.unlearning.methods.zerofisher import compute_influence
from kau.unlearning.objectives import compute_target_scores
from kau.unlearning.request import Request
from kau.unlearning.runner import iterate_releases, run_method
from kau.unlearning.update_sampler import UpdateSampler

METHODS = [*list_builtin_modules("kau.unlearning.methods"), "demote"]
CONTROLS = ["kau_no_forgetting", "nothing", "fine_tune"]
FAST_SETTINGS = {"epochs": 3, "alpha": 1, "steps": 4, "preservation": 0.3, "perturbations": 60, "stride": 0.1}
SETTING_OVERRIDES = {
    "noise": {"stride": 0.3},
    "zerofisher_published": {"stride": 1},
    **{name: {"preference": 0.001, "epochs": 5} for name in METHODS if name.startswith("graphdpo_published")},
}


def create_method(name, **overrides):
    method_class = get_method_class(name)
    settings = FAST_SETTINGS | ({"epochs": 1} if method_class().epochs == 1 else {}) | SETTING_OVERRIDES.get(name, {})
    return method_class(
        **{key: value for key, value in settings.items() if key in method_class.model_fields} | overrides
    )


def test_plugin_cannot_reuse_built_in_name():
    with pytest.raises(KauError, match="another name"):

        class ConflictingMethod(GradientMethod):
            name = "plain"


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("backbone", "reciprocal"), [*((backbone, True) for backbone in [*BACKBONES, "distmult"]), ("transe", False)]
)
def test_method_forgets_both_directions_deterministically_without_mutating_inputs(name, backbone, reciprocal, split):
    request = create_request(backbone, reciprocal)
    original, forget, retain = request.original.copy(), request.forget.copy(), request.retain.copy()
    release = run_method(create_method(name), request, seed=1).model

    queries = create_queries(original, split.forget, split.filter)
    before, after = compute_ranks(original, queries), compute_ranks(release, queries)
    if name not in CONTROLS:
        assert compute_mrr(after[:, :1]) < 0.9 * compute_mrr(before[:, :1])
        assert compute_mrr(after[:, 1:]) < 0.9 * compute_mrr(before[:, 1:])
    assert has_same_weights(
        release, run_method(create_method(name), create_request(backbone, reciprocal), seed=1).model
    )
    assert has_same_weights(release, run_method(create_method(name), request, seed=2).model) == (name == "nothing")
    assert has_same_weights(request.original, original)
    assert np.array_equal(request.forget, forget)
    assert np.array_equal(request.retain, retain)


@pytest.mark.parametrize("backbone", [*BACKBONES, "distmult"])
@pytest.mark.parametrize("name", ["kau", "zerofisher"])
def test_relation_and_uninvolved_embeddings_stay_bit_identical(backbone, name):
    request = create_request(backbone)
    before, after = request.original.weights, run_method(create_method(name), request, seed=1).model.weights
    assert 0 < request.involved.sum() < len(request.involved)
    assert torch.equal(after.relation, before.relation)
    assert np.array_equal((after.entity != before.entity).any(dim=1), request.involved)
    if name == "kau":
        torch.testing.assert_close(after.entity.norm(dim=1), before.entity.norm(dim=1))


def test_request_contains_only_original_forget_set_and_retain_set(split):
    request = create_request("transe")
    assert [field.name for field in fields(Request)] == [
        "original",
        "forget",
        "retain",
        "forget_dev",
        "retain_dev",
        "holdout",
    ]
    assert not len(request.holdout)
    queries = request._development_queries
    filtered = {
        (h, r, t)
        for h, r, start, stop in zip(queries.anchor, queries.relation, queries.start, queries.stop, strict=True)
        for t in queries.answers[start:stop]
    }
    assert filtered <= convert_to_set(request.forget_edges) | convert_to_set(request.retain_edges)


def test_shorter_run_matches_intermediate_release():
    request = create_request("transe")
    releases = list(iterate_releases(create_method("kau"), request, seed=1))
    assert has_same_weights(releases[1].model, run_method(create_method("kau", epochs=2), request, seed=1).model)


@pytest.mark.parametrize(("forgetting_weight", "epoch"), [(1, 3), (0, 1)])
def test_checkpoint_selection_trades_forgetting_against_retention(forgetting_weight, epoch):
    release = run_method(
        create_method("zerofisher", stride=0.2, forgetting_weight=forgetting_weight), create_request("transe"), seed=1
    )
    assert release.checkpoint.epoch == epoch


def test_target_scores_interpolate_to_negative_quantile_by_alpha():
    request = create_request("transe")
    model, directed_triples = request.original, request.forget_edges
    scores = model.score(directed_triples, corruptions(model, directed_triples, np.random.default_rng(0), 128))
    gap = (scores[:, 1:].quantile(0.05, dim=1) - scores[:, 0]).clamp(min=0)
    actual = compute_target_scores(model, directed_triples, 0.3, 128, 0.05, np.random.default_rng(0))
    torch.testing.assert_close(actual, scores[:, 0] + 0.3 * gap)


def test_unseen_samples_are_plausible_and_outside_forget_and_retain_sets(rng):
    request = create_request("transe")
    sampler, retained = UpdateSampler(request, rng), request.retain_edges
    sampler.rebuild_pool(request.original, size=32, partners=4)
    directed_triples, target_scores, *_ = sampler.sample_stand_ins(request.forget, 32)

    assert len(directed_triples) > 20 * request.involved.sum()
    assert not convert_to_set(directed_triples) & (convert_to_set(request.forget_edges) | convert_to_set(retained))
    assert request.involved[directed_triples[:, ::2]].any(axis=1).all()
    assert convert_to_set(directed_triples[:, :2]) <= convert_to_set(retained[:, :2])
    assert convert_to_set(directed_triples[:, 1:]) <= convert_to_set(retained[:, 1:])
    assert target_scores[0] == pytest.approx(request.retain_scores[retained[:, 1] == directed_triples[0, 1]].mean())


def test_known_samples_are_retained_triples_with_original_scores(rng):
    request = create_request("transe")
    sampler = UpdateSampler(request, rng)
    self_loop = np.zeros((1, 3), int)
    directed_triples, target_scores, *_ = sampler.sample_retained_triples(self_loop, 10)
    assert 9 <= len(convert_to_set(directed_triples)) == len(directed_triples) <= 10
    assert (directed_triples[:, ::2] == 0).any(axis=1).all()
    assert convert_to_set(directed_triples) <= convert_to_set(request.retain_edges)
    assert convert_to_set(directed_triples) != convert_to_set(
        sampler.sample_retained_triples(self_loop, 10).directed_triples
    )
    assert torch.equal(target_scores, request.original.score(directed_triples))


def test_kau_gradient_equals_plain_only_without_update_sample():
    request, batch, gradients = create_request("transe"), np.arange(100), []
    for name, overrides in (("plain", {}), ("kau", {"known": 0, "stand_ins": 0}), ("kau", {})):
        run = Run(request, request.original.copy(), np.random.default_rng(0))
        weights = run.model.weights._replace(entity=run.model.weights.entity.clone().requires_grad_())
        loss = create_method(name, **overrides).objective(run)(weights, batch)
        gradients.append(torch.autograd.grad(loss, weights.entity)[0].flatten())
    torch.testing.assert_close(gradients[1], gradients[0])
    assert torch.cosine_similarity(gradients[2], gradients[0], dim=0) < 0.9


def test_graphdpo_alternatives_are_not_adjacent_to_endpoints(rng):
    request = create_request("transe")
    preferred, restoring_negatives = sample_alternatives(request, rng)
    adjacent = convert_to_set(request.retain_edges[:, ::2])
    for triple, alternative in zip(request.forget_edges.tolist(), preferred.tolist(), strict=True):
        (replacement,) = (new_id for old_id, new_id in zip(triple, alternative, strict=True) if old_id != new_id)
        assert not {(triple[0], replacement), (triple[2], replacement)} & adjacent
    restored = request.original.score(preferred, restoring_negatives[:, None])[:, 1]
    torch.testing.assert_close(restored, request.original.score(request.forget_edges))


@pytest.mark.parametrize("signal", ["score", "loss"])
def test_zerofisher_estimate_approximates_gradient(signal, rng):
    request = create_request("transe")
    model, directed_triples = request.original.copy(), request.forget_edges
    estimate, _ = create_method("zerofisher", perturbations=600, signal=signal).estimate_gradients(
        Run(request, model, rng)
    )
    embeddings = model.weights.entity.requires_grad_()
    scores = model.score(directed_triples, corruptions(model, directed_triples, rng, 200))
    (gradient,) = torch.autograd.grad((scores[:, 0] if signal == "score" else model.loss(scores)).mean(), embeddings)
    assert torch.cosine_similarity(estimate.flatten(), gradient.flatten(), dim=0) > 0.85


def test_influence_matches_inverse_damped_fisher():
    v, g = torch.randn(2, 9, dtype=torch.float64)
    gamma = 0.3 * g @ g
    torch.testing.assert_close(
        compute_influence(v, g, 0.3), gamma * torch.linalg.solve(gamma * torch.eye(9) + g.outer(g), v)
    )
