"""Incremental training on new triples, excluding those that the ledger blocks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from kau.deletion.embeddings import extend_vocabulary
from kau.deletion.ledger import Blocklist, Ledger, UpdateEntry, get_timestamp
from kau.deletion.twins import normalize_label
from kau.deletion.verification import verify_training_set
from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Triples, compute_endpoint_mask, deduplicate_triples, subtract_triples
from kau.graph.vocabulary import LabelledTriple
from kau.model.history import create_id
from kau.model.model import Model
from kau.support.progress import track_progress
from kau.support.randomness import create_rng
from kau.training.local import train_local_epoch
from kau.training.loop import train_epoch

_NEW_TRIPLE_REPEATS = 3
"""Occurrences of each new triple per epoch, to compensate for the training that existing triples already had."""
_HUB_DEGREE = 1000
"""An entity whose degree in the existing triples exceeds this is a hub, and is normally frozen."""
_MAX_LOCAL_FRACTION = 0.3
"""`train_local_epoch` is used if the fraction of trainable entities is below this."""
_PRETRAINING_STEPS = 200
"""Minimum number of optimizer steps for fitting the embeddings of new labels."""
_MIN_PRETRAINING_EPOCHS = 10
"""Minimum number of epochs for fitting the embeddings of new labels."""
_PRETRAINING_RELATIVE_LEARNING_RATE = 0.05
"""Initial learning rate of that fit, as a fraction of `Model.scale`. It decays linearly."""


class UpdateResult(NamedTuple):
    """The result of `kau.update`. `new_entities` and `new_relations` count the added labels."""

    model: Model
    learned: int
    """Number of distinct given triples that were trained on."""
    left_out: list[LabelledTriple]
    """New triples that the ledger blocks."""
    new_entities: int
    new_relations: int
    ledger: Ledger | None
    """The earlier entries and this update's, or None if no ledger was given."""


class UpdatePlan(NamedTuple):
    """The verified training set, the distinct triples to train on, and those that the ledger blocks."""

    training_set: Triples
    new_triples: list[LabelledTriple]
    left_out: list[LabelledTriple]


def resolve_update(
    model: Model, triples: Sequence[LabelledTriple], graph: Sequence[LabelledTriple], ledger: Ledger | None
) -> UpdatePlan:
    """Verify the inputs, and separate the `triples` that `ledger` blocks. `graph` may already list `triples`."""
    training_set = verify_training_set(model, graph, ledger, excluded=triples).triples
    blocklist = Blocklist.from_entries(ledger.entries if ledger else [])
    # A new label that is a Unicode twin of a deleted one would reintroduce the deleted triples.
    new_labels = set(model.vocabulary.encode(triples).unknown)
    normalized_blocklist = blocklist.map_labels(normalize_label) if new_labels else blocklist

    def is_blocked(triple: LabelledTriple) -> bool:
        head, relation, tail = map(normalize_label, triple)
        return blocklist.blocks(triple) or (
            not new_labels.isdisjoint(triple) and normalized_blocklist.blocks((head, relation, tail))
        )

    blocked_by_triple = {triple: is_blocked(triple) for triple in triples}
    allowed_triples = [triple for triple, blocked in blocked_by_triple.items() if not blocked]
    blocked_triples = [triple for triple, blocked in blocked_by_triple.items() if blocked]
    return UpdatePlan(training_set, allowed_triples, blocked_triples)


def execute_update(model: Model, plan: UpdatePlan, ledger: Ledger | None, epochs: int, seed: int) -> UpdateResult:
    """Train a copy of `model` on `plan.new_triples`, and append the update to `ledger`."""
    if not plan.new_triples:
        history = model.history.with_training_set(plan.training_set, model.vocabulary)
        return UpdateResult(replace(model.copy(), history=history), 0, plan.left_out, 0, 0, ledger)
    rng = create_rng(seed, "new facts")
    update_id = create_id()
    updated_model = extend_vocabulary(model, plan.new_triples, rng)
    new_triples = deduplicate_triples(updated_model.vocabulary.encode(plan.new_triples).triples)
    existing_triples = subtract_triples(plan.training_set, new_triples, updated_model.n_entities)
    _pretrain_new_embeddings(updated_model, model, new_triples, rng)
    _train_incident_entities(updated_model, existing_triples, new_triples, epochs, rng)
    updated_model.history = model.history.with_training_set(
        np.concatenate([existing_triples, new_triples]),
        updated_model.vocabulary,
        origin="edited",
        seed=seed,
        updates=(*model.history.updates, update_id),
        unchecked=ledger is None and bool(model.history.requests),
    )
    if ledger is not None:
        added_triples = subtract_triples(new_triples, plan.training_set, updated_model.n_entities)
        entry = UpdateEntry(id=update_id, time=get_timestamp(), facts=updated_model.vocabulary.decode(added_triples))
        ledger = ledger.with_update(entry)
    entity_count, relation_count = np.subtract(updated_model.vocabulary.sizes, model.vocabulary.sizes).tolist()
    return UpdateResult(updated_model, len(new_triples), plan.left_out, entity_count, relation_count, ledger)


def _train_incident_entities(
    model: Model, existing_triples: Triples, new_triples: Triples, epochs: int, rng: np.random.Generator
) -> None:
    """Train only the entities of `new_triples`, in place, on all of their triples.

    Replaying fewer of their `existing_triples` degrades the ranks of those triples.
    """
    is_hub = np.bincount(existing_triples[:, ::2].ravel(), minlength=model.n_entities) > _HUB_DEGREE
    # One more triple barely changes a hub's embedding, and replaying its other triples dominates the cost.
    trainable_mask = compute_endpoint_mask(new_triples, model.n_entities) & ~is_hub
    trainable_mask |= compute_endpoint_mask(new_triples[is_hub[new_triples[:, ::2]].all(axis=1)], model.n_entities)
    optimizer = model.create_optimizer(TrainableParameters(trainable_mask, relations=False))
    triples = np.concatenate([existing_triples, *[new_triples] * _NEW_TRIPLE_REPEATS])
    for _ in track_progress(range(epochs), "Training"):
        if len(existing_triples) and trainable_mask.mean() < _MAX_LOCAL_FRACTION:
            train_local_epoch(model, optimizer, triples, trainable_mask, model.recipe.learning_rate, rng)
        else:
            train_epoch(model, optimizer, model.to_directed(triples), model.recipe.learning_rate, rng)


def _pretrain_new_embeddings(extended: Model, original: Model, new_triples: Triples, rng: np.random.Generator) -> None:
    """Fit, in place, only the embeddings that `extended` has and `original` lacks.

    They are random, and the recipe's learning rate is too small for them to converge during the update.
    """
    entity_count, relation_count = original.vocabulary.sizes
    is_new_entity = np.arange(extended.n_entities) >= original.n_entities
    has_new_label = (new_triples[:, ::2] >= entity_count).any(axis=1) | (new_triples[:, 1] >= relation_count)
    directed_triples = extended.to_directed(new_triples[has_new_label])
    if not len(directed_triples):
        return
    optimizer = extended.create_optimizer(TrainableParameters(is_new_entity, preserve_norms=True))
    initial_relations = extended.weights.relation.clone()
    is_frozen_relation = torch.arange(len(initial_relations)) % len(extended.vocabulary.relations) < relation_count
    steps_per_epoch = math.ceil(len(directed_triples) / extended.recipe.batch_size)
    epoch_count = max(_MIN_PRETRAINING_EPOCHS, math.ceil(_PRETRAINING_STEPS / steps_per_epoch))
    for epoch in range(epoch_count):
        learning_rate = _PRETRAINING_RELATIVE_LEARNING_RATE * original.scale * (1 - epoch / epoch_count)
        train_epoch(extended, optimizer, directed_triples, learning_rate, rng)
        extended.weights.relation[is_frozen_relation] = initial_relations[is_frozen_relation]
