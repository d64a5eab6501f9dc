"""The published forms of GraphDPO and ZeroFisher, against their formulas."""

import numpy as np
import pytest
import torch
from conftest import create_request
from torch.nn.functional import huber_loss

from kau.backbones.base import Weights
from kau.engine.counting import count_work
from kau.unlearning.methods.base import Run, get_method_class
from kau.unlearning.methods.graphdpo_published import _get_alternatives
from kau.unlearning.runner import run_method

BATCH = np.arange(8)


def start_run(backbone="transe"):
    request = create_request(backbone)
    return Run(request, request.original.copy(), np.random.default_rng(0))


def evaluate_objective(name, weights, **settings):
    return get_method_class(name)(**settings).objective(start_run())(weights, BATCH).item()


def perturb(weights):
    return Weights(*(matrix + 0.05 * torch.randn_like(matrix) for matrix in weights))


@pytest.mark.parametrize(("name", "scale"), [("graphdpo", 1), ("graphdpo_published", 11)])
def test_huber_term_is_summed(name, scale):
    original = create_request("transe").original.weights
    weights = original._replace(relation=perturb(original).relation)
    actual = evaluate_objective(name, weights, huber=1) - evaluate_objective(name, weights, huber=0)
    assert actual == pytest.approx(
        scale * huber_loss(weights.relation, original.relation, reduction="sum").item(), rel=1e-4
    )


def test_published_preference_term_is_batch_log_softmax():
    run = start_run()
    weights, (preferred, _) = perturb(run.model.weights), _get_alternatives(run)
    preferred_change, forgotten_change = (
        run.model.engine.score(weights, triples[BATCH]).log_softmax(0) - run.model.score(triples[BATCH]).log_softmax(0)
        for triples in (preferred, run.request.forget_edges)
    )
    expected = -11 * (preferred_change - forgotten_change).log_softmax(0).mean()
    with_term, without_term = (
        evaluate_objective("graphdpo_published", weights, preference=weight) for weight in (1, 0)
    )
    assert with_term - without_term == pytest.approx(expected.item(), rel=1e-4)


def test_published_graphdpo_replaces_one_endpoint_in_both_directions():
    run = start_run()
    preferred, restoring_negatives = _get_alternatives(run)
    assert ((preferred != run.request.forget_edges).sum(axis=1) == 1).all()
    torch.testing.assert_close(
        run.model.score(preferred, restoring_negatives[:, None])[:, 1], run.model.score(run.request.forget_edges)
    )


def test_published_graphdpo_steps_once_per_batch_and_bounds_replay():
    with count_work() as work:
        run_method(get_method_class("graphdpo_published")(epochs=3, replay=300), create_request("transe"), 0)
    # 400 directed forgotten triples are one batch of 512, and 600 replayed ones are two.
    assert (work.steps, work.trained_triples) == (3 * (1 + 2), 3 * 600)


def test_published_zerofisher_adds_same_vector_to_every_embedding():
    run = start_run("transh")
    next(get_method_class("zerofisher_published")().edit(run))
    entity, relation = (new - old for new, old in zip(run.model.weights, run.request.original.weights, strict=True))
    for change in (entity, relation[:, :24]):
        assert change.abs().max() > 1e-4
        torch.testing.assert_close(change, change[:1].expand_as(change))
    assert not relation[:, 24:].any()


def test_published_zerofisher_step_matches_closed_form():
    full, retained = torch.randn(2, 10, dtype=torch.float64)
    step = get_method_class("zerofisher_published")(gamma=2, iterations=5, scale=4).compute_step(full, retained)
    product = full / 2 + full * (full @ full) / 4 / (1 + full @ full / 2)
    torch.testing.assert_close(step, (6 * (full - 2 * retained) - 5 * product / 4) / 4)
