"""Exact properties of KAU's response, compared with dense linear algebra in float64."""

import numpy as np
import pytest
import torch
from conftest import BACKBONES
from torch.testing import assert_close

from kau.backbones.base import Weights, get_backbone_class
from kau.engine.torch.engine import TorchEngine
from kau.unlearning.objectives import compute_forgetting_loss, compute_pessimistic_score
from kau.unlearning.response import Response, compute_residual, normalize_rows

ENTITY_COUNT = 12
DIM = 6
INVOLVED = np.arange(ENTITY_COUNT) < 6
pytestmark = pytest.mark.parametrize("name", BACKBONES)


class ResponseCase:
    def __init__(self, name, directed_triples=None):
        rng = np.random.default_rng(0)
        backbone = get_backbone_class(name)(dim=DIM)
        self.engine = TorchEngine(backbone)
        self.weights = Weights(*(matrix.double() for matrix in backbone.initial(ENTITY_COUNT, 3, rng)))
        self.directed_triples = (
            np.stack([rng.integers(0, size, 14) for size in (6, 3, ENTITY_COUNT)], axis=1)
            if directed_triples is None
            else directed_triples
        )
        self.response = self.create_response(self.directed_triples, INVOLVED)
        self.sigma = self.response.sigma
        jacobian = torch.autograd.functional.jacobian(
            lambda embeddings: self.compute_scores(embeddings, self.directed_triples), self.weights.entity
        )
        self.phi = (jacobian * torch.tensor(INVOLVED)[:, None]).flatten(1)
        self.rho = torch.rand(len(self.directed_triples), dtype=torch.float64)

    def create_response(self, directed_triples, involved):
        return Response(
            self.engine.compute_jacobian(self.weights, directed_triples, involved[directed_triples[:, ::2]]),
            0.05,
            iterations=200,
        )

    def compute_scores(self, embeddings, triples):
        return self.engine.score(self.weights._replace(entity=embeddings), triples)

    def add_damping(self, matrix):
        return matrix + self.sigma * torch.eye(len(matrix))

    def sample_edit(self):
        return (torch.randn_like(self.weights.entity) * torch.tensor(INVOLVED)[:, None]).flatten()

    def apply_response(self, edit, rho):
        return edit + self.response.compute_shift(rho).flatten()


def test_sigma_is_fraction_of_mean_kernel_diagonal(name):
    case = ResponseCase(name, np.array([[0, 0, 1], [1, 1, 7], [8, 2, 2]]))
    assert_close(case.sigma, 0.05 * (case.phi @ case.phi.T).diagonal().mean())


def test_dual_and_primal_forms_agree(name):
    case = ResponseCase(name)
    primal = -torch.linalg.solve(case.add_damping(case.phi.T @ case.phi), case.phi.T @ case.rho)
    assert_close(case.response.compute_shift(case.rho).flatten(), primal)


def test_signed_response_applies_survival_operator_to_edit(name):
    case = ResponseCase(name)
    edit = case.sample_edit()
    survival = torch.linalg.inv(case.add_damping(case.phi.T @ case.phi)) * case.sigma
    assert_close(case.apply_response(edit, case.phi @ edit), survival @ edit)


def test_signed_response_preserves_only_null_space_edit(name):
    case = ResponseCase(name)
    edit = case.sample_edit()
    null_space_edit = edit - torch.linalg.pinv(case.phi) @ case.phi @ edit
    assert null_space_edit.norm() > 1
    assert_close(case.apply_response(null_space_edit, case.phi @ null_space_edit), null_space_edit)
    assert (case.apply_response(edit, case.phi @ edit) - edit).norm() > 0.1


def test_one_sided_response_preserves_score_lowering_edit(name):
    case = ResponseCase(name, np.array([[0, 0, 1], [1, 1, 7], [8, 2, 2], [3, 0, 0]]))
    lowering_edit, target_scores = -torch.linalg.pinv(case.phi) @ case.rho, case.response.phi.scores
    assert (case.phi @ lowering_edit < 0).all()
    assert torch.equal(
        case.apply_response(lowering_edit, compute_residual(target_scores + case.phi @ lowering_edit, target_scores)),
        lowering_edit,
    )
    raising_residual = compute_residual(target_scores - case.phi @ lowering_edit, target_scores)
    assert case.apply_response(-lowering_edit, raising_residual).norm() < 0.5 * lowering_edit.norm()


@pytest.mark.parametrize("is_coupled", [False, True])
def test_joint_and_per_entity_solves_agree_unless_triple_joins_involved_entities(name, is_coupled):
    directed_triples = np.array([[0, 0, 7], [0, 1, 8], [9, 2, 0], [1, 0, 7], [8, 1, 1], [2, 2, 1 if is_coupled else 9]])
    case = ResponseCase(name, directed_triples)
    per_entity_shift = torch.zeros_like(case.weights.entity)
    for entity in range(3):
        incident_mask = (directed_triples[:, ::2] == entity).any(axis=1)
        phi = case.phi.view(len(directed_triples), ENTITY_COUNT, -1)[incident_mask, entity]
        per_entity_shift[entity] = -phi.T @ torch.linalg.solve(case.add_damping(phi @ phi.T), case.rho[incident_mask])
    assert torch.allclose(case.response.compute_shift(case.rho), per_entity_shift) != is_coupled


def test_two_solve_gradient_matches_dense_autograd(name):
    case = ResponseCase(name)
    triples, target = np.array([[0, 0, 1], [2, 1, 3], [4, 2, 5]]), torch.full((3,), 9.0)
    target_scores = case.response.phi.scores + 0.3 * torch.randn_like(case.rho)
    embeddings = case.weights.entity.clone().requires_grad_()
    rho = compute_residual(case.compute_scores(embeddings, case.directed_triples), target_scores)
    assert 0 < (rho > 0).sum() < len(rho)

    dual_solution = torch.linalg.solve(case.add_damping(case.phi @ case.phi.T), rho)
    expected = embeddings - (case.phi.T @ dual_solution).view_as(embeddings)
    actual = case.response.shift_embeddings(embeddings, rho.detach(), rho > 0)
    losses = [compute_forgetting_loss(target, case.compute_scores(shifted, triples)) for shifted in (actual, expected)]
    gradients = [torch.autograd.grad(loss, embeddings)[0][INVOLVED] for loss in losses]
    assert_close(actual, expected)
    assert_close(*gradients)


def test_pessimistic_score_has_minimum_value_and_anticipated_gradient(name):
    current, anticipated = (torch.tensor([1.0, 5.0], requires_grad=True), torch.tensor([3.0, 2.0], requires_grad=True))
    pessimistic = compute_pessimistic_score(current, anticipated)
    pessimistic.sum().backward()
    assert pessimistic.tolist() == [1, 2]
    assert anticipated.grad.tolist() == [1, 1]
    assert current.grad is None


def test_normalize_rows_has_correct_value_and_gradient(name):
    embeddings = ResponseCase(name).weights.entity.requires_grad_()
    assert_close(normalize_rows(embeddings), torch.nn.functional.normalize(embeddings))
    assert torch.autograd.gradcheck(normalize_rows, embeddings)
