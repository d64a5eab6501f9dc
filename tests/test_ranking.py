"""Filtered ranks."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import BACKBONES, convert_to_set, create_vocabulary, get_trained_model

from kau import KauError
from kau.backbones.base import Weights, get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.engine.torch import engine as torch_engine
from kau.graph.queries import RankingFilter
from kau.graph.ranks import compute_hits, compute_mrr
from kau.model.model import Model
from kau.model.recipe import Recipe
from kau.training.evaluation import compute_ranks, create_queries

parametrize_engines = pytest.mark.parametrize("engine", ["auto", "torch"])


def create_1d_model(positions, engine):
    """Return a one-dimensional TransE whose score is the distance between two `positions`."""
    backbone = get_backbone_class("transe")(dim=1, entity_norm=0, normalise_relations=False)
    weights = Weights(torch.tensor(positions, dtype=torch.float32)[:, None], torch.zeros(2, 1))
    return Model(backbone, create_vocabulary(len(positions), 1), Recipe(), weights, ComputeConfig(engine=engine))


def compute_triple_ranks(model, triple, known_filter=None):
    triples = np.array([triple])
    return compute_ranks(
        model, create_queries(model, triples, known_filter or RankingFilter(triples, *model.vocabulary.sizes))
    )[0]


@parametrize_engines
def test_five_tied_scores_have_rank_three(engine):
    assert compute_triple_ranks(create_1d_model([1, 1, 1, 1, 1], engine), (0, 0, 3)).tolist() == [3, 3]


@parametrize_engines
@pytest.mark.parametrize("name", BACKBONES)
@pytest.mark.parametrize("duplicate_index", [2, 15, 16, 17, 31, 32, 69])
def test_duplicate_embedding_ties_across_block_boundaries(engine, name, duplicate_index, monkeypatch):
    monkeypatch.setattr(torch_engine, "_get_block_size", lambda weights: duplicate_index + 1 - duplicate_index % 3)
    model = Model.initialize(
        get_backbone_class(name)(dim=37), create_vocabulary(70, 1), Recipe(), 0, ComputeConfig(engine=engine)
    )
    model.weights.entity[duplicate_index] = model.weights.entity[1]
    filtered_triples = np.array([[0, 0, t] for t in range(70) if t != duplicate_index])
    assert compute_triple_ranks(model, (0, 0, 1), RankingFilter(filtered_triples, 70, 1))[0] == 1.5


@parametrize_engines
def test_filter_excludes_validation_forget_and_never_trained_triples(engine, split):
    triple = np.array([[0, 0, 4]])
    empty = dict.fromkeys(("selection", "report", "forget_dev", "retain_dev", "retain_report"), triple[:0])
    parts = {"retain_rest": [[0, 0, 0]], "valid": [[0, 0, 1]], "forget_rest": [[0, 0, 2]], "never_trained": [[0, 0, 3]]}
    small_split = replace(
        split, vocabulary=create_vocabulary(6, 1), test=triple, **empty, **{k: np.array(v) for k, v in parts.items()}
    )
    model = create_1d_model([0, 1, 2, 3, 4, 5], engine)
    assert compute_triple_ranks(model, triple[0], small_split.filter)[0] == 1
    assert compute_triple_ranks(model, triple[0])[0] == 5


@parametrize_engines
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_embedding_raises_error(engine, value):
    with pytest.raises(KauError, match="NaN"):
        compute_triple_ranks(create_1d_model([0, 1, value], engine), (0, 0, 1))


@pytest.mark.filterwarnings("ignore")
@parametrize_engines
def test_ranks_match_pykeen_evaluator(engine, split):
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import TransE
    from pykeen.triples import CoreTriplesFactory

    model = get_trained_model("transe", reciprocal=False)
    model = replace(model, compute=ComputeConfig(engine=engine))
    known_triples = torch.tensor(
        sorted(convert_to_set(np.concatenate([split.retain, split.forget, split.never_trained, split.valid])))
    )
    reference = TransE(
        triples_factory=CoreTriplesFactory.create(known_triples, 400, 8), embedding_dim=24, random_seed=0
    )
    for matrix, (representation,) in zip(
        model.weights, (reference.entity_representations, reference.relation_representations), strict=True
    ):
        next(representation.parameters()).data = torch.nn.functional.normalize(matrix)
    result = RankBasedEvaluator().evaluate(
        reference, torch.tensor(split.test), batch_size=64, additional_filter_triples=[known_triples], use_tqdm=False
    )
    ranks = compute_ranks(model, create_queries(model, split.test, split.filter))
    assert compute_mrr(ranks) > 0.05
    assert compute_mrr(ranks) == pytest.approx(result.get_metric("both.realistic.inverse_harmonic_mean_rank"), abs=1e-6)
    assert compute_hits(ranks, 3) == pytest.approx(result.get_metric("both.realistic.hits_at_3"))
    # Among 160,000 scores, a pair within float32's rounding of each other may swap.
    for column, side in enumerate(("tail", "head")):
        expected = result.get_metric(f"{side}.realistic.arithmetic_mean_rank")
        assert ranks[:, column].mean() == pytest.approx(expected, abs=1.1 / len(ranks))
