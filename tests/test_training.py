"""The training loop."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import BACKBONES, get_trained_model

from kau import KauError, Model, Recipe
from kau.backbones.base import get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.graph.ranks import compute_mrr
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import corruptions, train_model


@pytest.mark.parametrize("backbone", [*BACKBONES, "distmult"])
def test_training_generalizes_and_oracle_has_lower_forget_mrr(backbone, split):
    original, oracle = get_trained_model(backbone), get_trained_model(backbone, include_forget_set=False)
    test_queries, forget_queries = (
        create_queries(original, triples, split.filter) for triples in (split.test, split.forget)
    )
    assert compute_mrr(compute_ranks(original, test_queries)) > 0.1  # Chance is 0.016.
    assert (
        compute_mrr(compute_ranks(original, forget_queries)) > compute_mrr(compute_ranks(oracle, forget_queries)) + 0.02
    )


@pytest.mark.parametrize(
    ("corrupt", "reciprocal", "sides"), [("both", True, {0, 1}), ("answer", True, {0}), ("answer", False, {0, 1})]
)
def test_negatives_cover_every_entity_on_configured_sides(corrupt, reciprocal, sides, split, rng):
    model = replace(get_trained_model("transe", reciprocal=reciprocal), recipe=Recipe(corrupt=corrupt))
    negatives = corruptions(model, split.retain, rng)
    assert negatives.shape == (len(split.retain), 10)
    assert set(np.unique(negatives % 2)) == sides
    assert set(np.unique(negatives // 2)) == set(range(400))


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_entity_constraint_preserves_unit_norm(engine, split):
    backbone = get_backbone_class("transe")(dim=8, entity_norm=0, constrain_entities=True)
    model = Model.initialize(
        backbone, split.vocabulary, Recipe(epochs=2, learning_rate=0.1), 0, ComputeConfig(engine=engine)
    )
    first_loss, second_loss = train_model(model, split.retain, 0)
    assert second_loss < first_loss
    torch.testing.assert_close(model.weights.entity.norm(dim=1), torch.ones(400))


@pytest.mark.parametrize("loss", ["mean_hinge", "hinge", "self_adversarial"])
def test_diverged_training_raises_error(loss, split):
    recipe = Recipe(loss=loss, epochs=3, learning_rate=1e30)
    model = Model.initialize(get_backbone_class("rotate")(dim=8), split.vocabulary, recipe, 0, ComputeConfig())
    with pytest.raises(KauError, match="diverged"):
        train_model(model, split.retain, 0)
