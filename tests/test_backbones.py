"""Backbone scores compared with PyKEEN's."""

import math

import pytest
import torch
from conftest import BACKBONES

from kau.backbones.base import Weights, get_backbone_class
from kau.engine.factory import ComputeConfig


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", BACKBONES)
def test_backbone_scores_match_pykeen(name):
    from pykeen.models import model_resolver
    from pykeen.triples import CoreTriplesFactory

    triples = torch.tensor([[0, 0, 1], [2, 1, 3], [3, 0, 0]])
    reference = model_resolver.make(
        name, triples_factory=CoreTriplesFactory.create(triples), embedding_dim=9, random_seed=0
    )
    entity = reference.entity_representations[0]().detach()
    relation = [representation().detach() for representation in reference.relation_representations]
    if name == "transe":
        options, weights = {"entity_norm": 0, "normalise_relations": False}, (entity, relation[0])
    elif name == "transh":
        unnormalized_options = dict.fromkeys(("normalise_entities", "normalise_relations", "normalise_normal"), False)
        options, weights = {"distance": "l2", **unnormalized_options}, (entity, torch.cat(relation[::-1], dim=1))
    else:
        options = {"distance": "l2", "phase_range": math.pi}
        weights = torch.cat([entity.real, entity.imag], dim=1), relation[0].angle()
    engine = ComputeConfig().create_engine(get_backbone_class(name)(dim=9, reciprocal=False, **options))
    torch.testing.assert_close(
        engine.score(Weights(*weights), triples.numpy()), -reference.score_hrt(triples)[:, 0].detach()
    )
