"""The defining properties of each add-on, alternative objective and ablation. Dense algebra runs in float64."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import BACKBONES, convert_to_set, create_request
from torch.testing import assert_close

from kau.auditing.diagnostics import create_transplanted_models, measure_recovery, predict_recovery
from kau.backbones.base import Weights, normalize_embeddings
from kau.engine.factory import ComputeConfig
from kau.unlearning.methods.base import Run, get_method_class
from kau.unlearning.response import get_linearization_point
from kau.unlearning.runner import run_method
from kau.unlearning.update_sampler import UpdateSampler

BATCH = np.arange(6)


def start_run(backbone="transe", noise_scale=0.1):
    """Return a run whose involved embeddings have Gaussian noise of `noise_scale` standard deviations."""
    request = create_request(backbone)
    weights = Weights(*(matrix.double() for matrix in request.original.weights))
    request = replace(
        request, original=replace(request.original, weights=weights, compute=ComputeConfig(engine="torch"))
    )
    run = Run(request, request.original.copy(), np.random.default_rng(0))
    noise = torch.from_numpy(np.random.default_rng(1).standard_normal(weights.entity.shape) * request.involved[:, None])
    run.model.weights.entity.add_(noise_scale * weights.entity.std() * noise)
    return run


def evaluate_forgetting_term(name, embeddings=None, **settings):
    """Return the forgetting term's value and gradient. The seed is fixed, so all methods sample the same targets."""
    run = start_run()
    weights = run.model.weights._replace(
        entity=(run.model.weights.entity if embeddings is None else embeddings).clone()
    )
    value = get_method_class(name)(**settings).forgetting_term(run)(
        weights._replace(entity=weights.entity.requires_grad_()), BATCH
    )
    return value.detach(), torch.autograd.grad(value, weights.entity)[0]


def compute_dense_jacobian(run, directed_triples, weights, create_graph=False):
    """Return the score Jacobian `Φ` with respect to the involved embeddings, as a dense matrix."""
    embeddings = weights.entity if create_graph else weights.entity.detach().requires_grad_()
    scores = run.model.engine.score(weights._replace(entity=embeddings), directed_triples)
    gradients = [
        torch.autograd.grad(score, embeddings, retain_graph=True, create_graph=create_graph)[0] for score in scores
    ]
    return (torch.stack(gradients) * torch.tensor(run.request.involved)[:, None]).flatten(1)


class KauCase:
    def __init__(self, name, backbone="transe", **settings):
        self.run = start_run(backbone)
        self.method = get_method_class(name)(**{"known": 3, "iterations": 300, **settings})
        self.triples = self.run.request.forget_edges[BATCH[:3]]
        self.sampler = UpdateSampler(self.run.request, self.run.rng)
        self.sampler.rebuild_pool(self.run.model, self.method.pool, self.method.partners)
        self.sample = self.method.draw(self.sampler, self.triples)
        self.linearization_point = get_linearization_point(self.run.model.backbone, self.run.model.weights)

    def compute_shifted(self, weights=None):
        return self.method.shifted(self.run, weights or self.linearization_point, self.sample).entity

    def solve_dense(self, weights, signed=False, create_graph=False, inclusion_probabilities=1):
        phi = compute_dense_jacobian(self.run, self.sample.directed_triples, weights, create_graph)
        rho = self.run.model.engine.score(weights, self.sample.directed_triples) - self.sample.target_scores
        kernel = phi @ phi.T
        inclusion_probabilities = inclusion_probabilities * torch.ones_like(rho)
        sigma = self.method.response(self.run, weights, self.sample).sigma
        x = torch.linalg.solve(kernel + torch.diag(sigma / inclusion_probabilities), rho if signed else rho.relu())
        return weights.entity - (phi.T @ x).view_as(weights.entity)


@pytest.mark.parametrize(("name", "base"), [("projection", "plain"), ("graphdpo_ntk", "graphdpo")])
def test_projected_gradient_preserves_retained_scores(name, base):
    run = start_run()
    directed_triples = (
        UpdateSampler(run.request, run.rng)
        .sample_retained_triples(run.request.forget_edges[BATCH], 1000)
        .directed_triples
    )
    phi = run.model.engine.compute_jacobian(
        run.model.weights, directed_triples, np.ones((len(directed_triples), 2), bool)
    )
    projected = evaluate_forgetting_term(name, known=1000, iterations=300)[1]
    unprojected = evaluate_forgetting_term(base)[1]
    assert phi.compute_jvp(projected).norm() < 0.02 * phi.compute_jvp(unprojected).norm()
    assert projected.norm() > 0.1 * unprojected.norm()


def test_sam_evaluates_gradient_after_ascent_step():
    embeddings, (value, gradient) = start_run().model.weights.entity, evaluate_forgetting_term("plain")
    perturbed_term = evaluate_forgetting_term(
        "plain", embeddings + 0.05 * embeddings.norm(dim=1, keepdim=True) * normalize_embeddings(gradient)
    )
    assert perturbed_term[0] > value
    assert_close(evaluate_forgetting_term("sam", radius=0.05), perturbed_term)


def test_graphdpo_sam_loss_increases_with_radius():
    assert (
        evaluate_forgetting_term("graphdpo_sam", radius=0.05)[0]
        > evaluate_forgetting_term("graphdpo_sam", radius=1e-9)[0]
    )


def test_tar_evaluates_after_update_without_mutating_model():
    assert evaluate_forgetting_term("graphdpo_tar", update_rate=5)[0] != pytest.approx(
        evaluate_forgetting_term("graphdpo_tar", update_rate=1e-9)[0]
    )
    run = start_run()
    get_method_class("graphdpo_tar")().forgetting_term(run)(run.model.weights, BATCH)
    assert torch.equal(run.model.weights.entity, start_run().model.weights.entity)


def test_sam_gp_matches_sam_to_first_order():
    plain, gradient = evaluate_forgetting_term("plain")
    penalised = evaluate_forgetting_term("sam_gp", radius=1e-6)
    sam = evaluate_forgetting_term("sam", radius=1e-6)
    assert float(penalised[0] - plain) == pytest.approx(float(sam[0] - plain), rel=1e-3)
    assert (penalised[1] - sam[1]).norm() < 0.01 * (sam[1] - gradient).norm()


def test_weight_distance_repels_embeddings_from_original():
    run = start_run()
    displacement = run.model.weights.entity - run.request.original.weights.entity
    assert_close(
        normalize_embeddings(evaluate_forgetting_term("plain")[1] - evaluate_forgetting_term("weight_distance")[1]),
        normalize_embeddings(displacement),
    )


def test_connectivity_adds_term_at_midpoint():
    run = start_run()
    midpoint = (run.model.weights.entity + run.request.original.weights.entity) / 2
    assert_close(
        evaluate_forgetting_term("connectivity", midway=2)[0],
        evaluate_forgetting_term("plain")[0] + 2 * evaluate_forgetting_term("plain", midpoint)[0],
    )


def test_unrolled_differentiates_through_update_steps(monkeypatch):
    assert_close(evaluate_forgetting_term("unrolled", update_size=1e-12), evaluate_forgetting_term("plain"))
    value, full_gradient = evaluate_forgetting_term("unrolled", update_size=0.05)
    grad = torch.autograd.grad
    monkeypatch.setattr(torch.autograd, "grad", lambda *args, **kwargs: grad(*args, retain_graph=True))
    first_order_value, first_order_gradient = evaluate_forgetting_term("unrolled", update_size=0.05)
    assert_close(first_order_value, value)
    assert (full_gradient - first_order_gradient).norm() > 0.01 * full_gradient.norm()


def test_one_shot_preserves_sampled_retained_scores():
    request, change_ratios = create_request("transe"), []
    for known in (0, 1000):
        release = run_method(get_method_class("one_shot")(epochs=1, known=known, iterations=50), request, 0)
        assert release.checkpoint.steps == 1
        directed_triples = request.retain_edges, request.forget_edges
        retain_change, forget_change = (
            (release.model.score(part) - request.original.score(part)).abs().mean() for part in directed_triples
        )
        change_ratios.append(retain_change / forget_change)
    assert change_ratios[1] < 0.6 * change_ratios[0]


def test_anchor_penalizes_embedding_change_and_preservation_penalizes_score_change():
    run = start_run(noise_scale=0)
    scaled_weights = run.model.weights._replace(entity=1.5 * run.model.weights.entity)
    assert get_method_class("kau")().anchor(run, scaled_weights, 50) == pytest.approx(0, abs=1e-12)
    assert get_method_class("kau_anchor")().anchor(run, scaled_weights, 50) == pytest.approx(0.25)


def test_no_forgetting_ablation_trains_only_retained_triples():
    request = create_request("transe")
    release = run_method(get_method_class("kau_no_forgetting")(epochs=1), request, 0).model
    run = start_run()
    assert get_method_class("kau_no_forgetting")().forgetting_term(run)(run.model.weights, BATCH) == 0
    assert not torch.equal(release.weights.entity, request.original.weights.entity)


@pytest.mark.parametrize(("settings", "is_retained"), [({"stand_ins": 0}, True), ({"known": 0}, False)])
def test_single_channel_samples_only_its_triple_source(settings, is_retained):
    case = KauCase("kau", **settings)
    assert {
        triple in convert_to_set(case.run.request.retain_edges)
        for triple in convert_to_set(case.sample.directed_triples)
    } == {is_retained}


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", ["kau", "kau_signed"])
def test_signed_residual_restores_lowered_scores(name, backbone):
    case = KauCase(name, backbone)
    assert (case.run.model.score(case.sample.directed_triples) < case.sample.target_scores).any()
    assert_close(case.compute_shifted(), case.solve_dense(case.linearization_point, signed=name == "kau_signed"))


def test_per_entity_sample_couples_no_embeddings():
    joint, per_entity = KauCase("kau").sample, KauCase("kau_per_entity").sample
    self_loop_mask = per_entity.directed_triples[:, 0] == per_entity.directed_triples[:, 2]
    assert joint.endpoint_mask.all(axis=1).any()
    assert not per_entity.endpoint_mask[~self_loop_mask].all(axis=1).any()
    assert per_entity.endpoint_mask.sum() == joint.endpoint_mask.sum()
    assert convert_to_set(per_entity.directed_triples) == convert_to_set(joint.directed_triples)


def test_first_order_evaluation_is_linear_in_shift():
    case = KauCase("kau_first_order", "rotate")
    embeddings = case.linearization_point.entity.clone().requires_grad_()
    weights = case.linearization_point._replace(entity=embeddings)
    phi = compute_dense_jacobian(case.run, case.triples, case.linearization_point)
    expected = (
        case.run.model.score(case.triples)
        + phi @ (case.solve_dense(weights) - case.linearization_point.entity).flatten()
    )
    actual = case.method.anticipated(case.run, weights, case.sample, case.triples)
    assert_close(actual, expected)
    involved = torch.tensor(case.run.request.involved)
    assert_close(*(torch.autograd.grad(scores.sum(), embeddings)[0][involved] for scores in (actual, expected)))


def test_expected_sample_weights_candidates_by_inclusion_probability():
    case = KauCase("kau_expected", stand_ins=0)
    assert_close(
        case.compute_shifted(),
        case.solve_dense(case.linearization_point, inclusion_probabilities=case.sample.inclusion_probabilities),
    )
    counts = [
        len(UpdateSampler(case.run.request, case.run.rng).sample_retained_triples(case.triples, 3).directed_triples)
        for _ in range(100)
    ]
    assert case.sample.inclusion_probabilities.sum() == pytest.approx(np.mean(counts), rel=0.02)
    assert len(case.sample.directed_triples) > 2 * np.mean(counts)


def test_no_minimum_ablation_returns_anticipated_score():
    current, anticipated = torch.tensor([1.0, 4.0]), torch.tensor([2.0, 3.0])
    assert get_method_class("kau")().composed(current, anticipated).tolist() == [1, 3]
    assert get_method_class("kau_no_minimum")().composed(current, anticipated).tolist() == [2, 3]


def test_own_levels_ablation_has_zero_residual_at_original():
    for name, has_zero_residual in (("kau", False), ("kau_own_levels", True)):
        case = KauCase(name)
        assert (
            torch.allclose(case.run.request.original.score(case.sample.directed_triples), case.sample.target_scores)
            == has_zero_residual
        )


def test_second_round_is_linearized_at_first_round_result():
    case = KauCase("kau_two_rounds")
    assert_close(
        case.compute_shifted(),
        case.solve_dense(
            case.linearization_point._replace(entity=normalize_embeddings(case.solve_dense(case.linearization_point)))
        ),
    )


@pytest.mark.parametrize("backbone", BACKBONES)
def test_live_features_gradient_matches_differentiated_dense_solve(backbone):
    case = KauCase("kau_live_features", backbone, stand_ins=1)
    weights = case.linearization_point._replace(entity=case.linearization_point.entity.clone().requires_grad_())
    actual, expected, frozen = (
        torch.autograd.grad(
            case.run.model.engine.score(weights._replace(entity=embeddings), case.triples).sum(), weights.entity
        )[0][torch.tensor(case.run.request.involved)]
        for embeddings in (
            case.compute_shifted(weights),
            case.solve_dense(weights, create_graph=True),
            case.solve_dense(weights),
        )
    )
    assert_close(actual, expected)
    assert (expected - frozen).norm() > 0.01 * expected.norm()


def test_transplanted_models_partition_updated_embeddings():
    request = create_request("transe")
    release = request.original
    updated = replace(release, weights=Weights(*(matrix + 1 for matrix in release.weights)))
    groups = create_transplanted_models(release, updated, request.involved)
    changed_masks = {
        group: [(after != before).any(1) for after, before in zip(model.weights, release.weights, strict=True)]
        for group, model in groups.items()
    }
    assert np.array_equal(changed_masks["involved"][0], request.involved)
    assert np.array_equal(changed_masks["others"][0], ~request.involved)
    assert [
        (bool(entity_mask.any()), bool(relation_mask.all())) for entity_mask, relation_mask in changed_masks.values()
    ] == [(True, False), (True, False), (False, True)]


def test_predicted_recovery_correlates_with_measured_recovery(rng):
    request = create_request("transe")
    release = run_method(get_method_class("plain")(alpha=1, preservation=0, epochs=3), request, 0).model
    measured = measure_recovery(release, request.original, request.forget)
    predicted = predict_recovery(
        get_method_class("kau_first_order")(stand_ins=0), request, release, request.forget, rng
    )
    assert measured.mean() > 0
    assert np.corrcoef(predicted, measured)[0, 1] > 0.3
