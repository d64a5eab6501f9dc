"""Removal, addition and reinitialization of a model's embeddings."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch

from kau.backbones.base import Weights
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.model.model import Model


def create_untrained_weights(model: Model, entity_count: int, relation_count: int, rng: np.random.Generator) -> Weights:
    """Return random embeddings, each scaled to the median norm of the model's corresponding embedding matrix."""
    initial = model.backbone.initial(max(1, entity_count), max(1, relation_count), rng).to(model.weights.entity.device)
    return Weights(
        *(
            torch.nn.functional.normalize(untrained[:count]) * trained.norm(dim=1).median()
            for untrained, trained, count in zip(initial, model.weights, (entity_count, relation_count), strict=True)
        )
    )


def remove_entities(model: Model, labels: Collection[str]) -> Model:
    """Return a model without the entities in `labels`. The others are renumbered, and relation weights are shared."""
    retained_ids = [index for index, label in enumerate(model.vocabulary.entities) if label not in labels]
    vocabulary = replace(model.vocabulary, entities=tuple(model.vocabulary.entities[index] for index in retained_ids))
    weights = model.weights._replace(entity=model.weights.entity[retained_ids])
    return replace(model, vocabulary=vocabulary, weights=weights)


def reset_relations(model: Model, labels: Collection[str], rng: np.random.Generator) -> None:
    """Reinitialize, in place, the embeddings of the relations in `labels` and of their reciprocals.

    When all triples of a relation are deleted, its embeddings encode only deleted triples.
    """
    directed_labels = model.vocabulary.relations * (1 + model.backbone.reciprocal)
    indices = [index for index, label in enumerate(directed_labels) if label in labels]
    model.weights.relation[indices] = create_untrained_weights(model, 0, len(indices), rng).relation


def extend_vocabulary(model: Model, triples: Sequence[LabelledTriple], rng: np.random.Generator) -> Model:
    """Return a copy with a random embedding for each new label in `triples`. Existing entities keep their ids."""
    existing, incoming = model.vocabulary, Vocabulary.from_triples(triples)
    direction_count = 1 + model.backbone.reciprocal
    new_entities = sorted({*incoming.entities} - {*existing.entities})
    new_relations = sorted({*incoming.relations} - {*existing.relations})
    new_weights = create_untrained_weights(model, len(new_entities), direction_count * len(new_relations), rng)
    # All forward relations must precede all reciprocal ones.
    blocks = (matrix.tensor_split(direction_count) for matrix in (model.weights.relation, new_weights.relation))
    relation_matrix = torch.cat([embeddings for pair in zip(*blocks, strict=True) for embeddings in pair])
    weights = Weights(torch.cat([model.weights.entity, new_weights.entity]), relation_matrix).clone()
    vocabulary = Vocabulary((*existing.entities, *new_entities), (*existing.relations, *new_relations))
    return replace(model, vocabulary=vocabulary, weights=weights)
