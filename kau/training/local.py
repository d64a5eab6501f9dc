"""Training of a few entity embeddings, at a cost that depends on their neighbourhood instead of the graph's size."""

import numpy as np

from kau.engine.optimizer import Batch, Optimizer
from kau.graph.index import HEAD, Mask, Triples, select_incident_triples
from kau.model.model import Model
from kau.training.loop import corruptions

_MIN_STEP_COUNT = 4
"""The minimum number of batches that a local epoch is split into."""


def train_local_epoch(
    model: Model,
    optimizer: Optimizer,
    retain_triples: Triples,
    entity_mask: Mask,
    learning_rate: float,
    rng: np.random.Generator,
) -> None:
    """Train on the part of an epoch over `retain_triples` that involves the entities in `entity_mask`.

    That part is their incident triples, and a proportional sample of all triples for which they are the negative
    samples. Without the sample, nothing raises their scores for wrong queries, and all of their triples rank higher.
    """
    entities = np.flatnonzero(entity_mask)
    incident_triples = model.to_directed(select_incident_triples(retain_triples, entity_mask))
    sampled_triples = model.to_directed(
        retain_triples[rng.integers(0, len(retain_triples), len(retain_triples) * len(entities) // len(entity_mask))]
    )
    sides = corruptions(model, sampled_triples, rng) & HEAD
    triples = np.concatenate([incident_triples, sampled_triples])
    negatives = np.concatenate(
        [corruptions(model, incident_triples, rng), 2 * rng.choice(entities, sides.shape) + sides]
    )
    batch_indices = np.array_split(
        rng.permutation(len(triples)), max(_MIN_STEP_COUNT, len(triples) // model.recipe.batch_size)
    )
    optimizer.train_batches(
        (Batch(triples[indices], negatives[indices]) for indices in batch_indices if len(indices)),
        model.loss,
        learning_rate,
    )
