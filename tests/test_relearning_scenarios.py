"""Update scenarios outside the grid."""

import pytest
import torch
from conftest import BACKBONES, convert_to_set, get_trained_model
from reference_models import SPLIT, get_reference_model

from kau.auditing.dataset import AuditDataset
from kau.auditing.relearning import iterate_relearning, sample_sibling_triples
from kau.auditing.suites import NORM_RESET_SCENARIO, OFF_GRID_SCENARIOS, SGD, SIBLING_SCENARIO
from kau.graph.ranks import compute_mrr
from kau.training.evaluation import compute_ranks, create_queries


@pytest.mark.parametrize("backbone", BACKBONES)
def test_norm_reset_reverts_rescaling(backbone, split):
    original, rescaled = get_trained_model(backbone), get_trained_model(backbone).copy()
    rescaled.weights.entity.mul_(64)
    reset_original, reset_rescaled = (
        next(iterate_relearning(model, AuditDataset.from_split(split), NORM_RESET_SCENARIO, 0, original))[1]
        for model in (original, rescaled)
    )
    torch.testing.assert_close(reset_original.weights.entity, reset_rescaled.weights.entity)


@pytest.mark.parametrize(
    "scenario", [SGD, SIBLING_SCENARIO, OFF_GRID_SCENARIOS["longer"]], ids=lambda scenario: scenario.name
)
def test_outside_scenario_learns_new_triples(scenario):
    queries = create_queries(get_reference_model(), SPLIT.never_trained, SPLIT.filter)
    *_, (_, updated) = iterate_relearning(get_reference_model(), AuditDataset.from_split(SPLIT), scenario, 0)
    assert compute_mrr(compute_ranks(updated, queries)) > 1.2 * compute_mrr(
        compute_ranks(get_reference_model(), queries)
    )


def test_sibling_triples_are_retained_answers_to_forget_queries(split, rng):
    siblings = sample_sibling_triples(AuditDataset.from_split(split), 2, rng)
    tail_queries, head_queries = convert_to_set(split.forget[:, :2]), convert_to_set(split.forget[:, 1:])
    assert len(siblings) > len(split.forget)
    assert convert_to_set(siblings) <= convert_to_set(split.retain)
    assert all((h, r) in tail_queries or (r, t) in head_queries for h, r, t in convert_to_set(siblings))
