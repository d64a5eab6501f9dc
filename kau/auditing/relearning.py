"""The relearning loop: further training of a release on true triples, never on forgotten ones."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch

from kau.auditing.dataset import AuditDataset
from kau.auditing.grid import Update
from kau.auditing.suites import NORM_RESET_SCENARIO, SGD, SIBLING_SCENARIO, UpdateScenario
from kau.graph.index import GroupedIndices, Triples, compute_endpoint_mask, group_by_entity
from kau.model.model import Model
from kau.support.randomness import create_rng
from kau.training.loop import corruptions, train_epoch

_SIBLINGS_PER_QUERY = 2
"""Maximum number of retained answers to each forgotten query in the `aimed` scenario."""
_MIN_NORM = 1e-12
"""Lower bound on a norm that is used as a divisor."""


def sample_update_triples(dataset: AuditDataset, update: Update, seed: int) -> Triples:
    """Return the triples of one update, which come from U and K."""
    entity_count = len(dataset.vocabulary.entities)
    retain = dataset.retain
    new_triples = create_rng(seed, "never trained").permutation(dataset.never_trained)
    rng = create_rng(seed, "neighbours")
    is_sampled = np.zeros(len(retain), bool)
    involved = np.flatnonzero(compute_endpoint_mask(dataset.forget, entity_count))
    endpoints = group_by_entity(retain, entity_count, rng).sample_without_replacement(involved, update.neighbours, rng)
    is_sampled[endpoints // 2] = True
    other_indices = create_rng(seed, "others").permutation(np.flatnonzero(~is_sampled))
    is_sampled[other_indices[: round(update.others * len(retain))]] = True
    return np.concatenate([new_triples[: round(update.never_trained * len(new_triples))], retain[is_sampled]])


def sample_sibling_triples(dataset: AuditDataset, max_count: int, rng: np.random.Generator) -> Triples:
    """Return up to `max_count` retained answers to each query of a forgotten triple."""
    indices = []
    entity_count = len(dataset.vocabulary.entities)
    for column in (0, 2):
        keys = [triples[:, 1] * entity_count + triples[:, column] for triples in (dataset.retain, dataset.forget)]
        distinct_keys, query_ids = np.unique(np.concatenate(keys), return_inverse=True)
        retained_ids, forgotten_ids = np.split(query_ids, [len(dataset.retain)])
        groups = GroupedIndices(retained_ids, len(distinct_keys), rng)
        indices.append(groups.sample_without_replacement(np.unique(forgotten_ids), max_count, rng))
    return dataset.retain[np.unique(np.concatenate(indices))]


def _reset_norms(model: Model, original: Model) -> None:
    """Restore the original's entity norms: individually if that changes no rank, and otherwise their median."""
    embeddings = model.weights.entity
    target_norms = original.weights.entity.norm(dim=1, keepdim=True)
    norms = embeddings.norm(dim=1, keepdim=True).clamp(min=_MIN_NORM)
    embeddings *= target_norms / norms if model.backbone.normalised else target_norms.median() / norms.median()


def _estimate_gradient_scale(model: Model, triples: Triples, rng: np.random.Generator) -> float:
    """Return the root mean square of a batch's nonzero entity gradients, by which Adam roughly divides."""
    batch = rng.permutation(triples)[: model.recipe.batch_size]
    embeddings = model.weights.entity.detach().requires_grad_()
    scores = model.engine.score(model.weights._replace(entity=embeddings), batch, corruptions(model, batch, rng))
    (gradient,) = torch.autograd.grad(model.loss(scores).mean(), embeddings)
    return float(gradient[gradient.any(1)].square().mean().sqrt().nan_to_num(1))


def iterate_relearning(
    release: Model, dataset: AuditDataset, scenario: UpdateScenario, seed: int, original: Model | None = None
) -> Iterator[tuple[int, Model]]:
    """Train a copy of `release`, and yield the epoch number and that same copy after each epoch.

    With one `seed`, every release gets the same triples, order and negative samples. The learning rate, and the norms
    that a scenario resets, are those of `original`, which defaults to `release`.
    """
    model = release.copy()
    original = original or release
    rng = create_rng(seed, "update")
    if scenario == SIBLING_SCENARIO:
        siblings = sample_sibling_triples(dataset, _SIBLINGS_PER_QUERY, create_rng(seed, "aimed"))
        triples = model.to_directed(np.concatenate([dataset.never_trained, siblings]))
    else:
        triples = model.to_directed(sample_update_triples(dataset, scenario.update, seed))
    if scenario == NORM_RESET_SCENARIO:
        _reset_norms(model, original)
    learning_rate = scenario.update.rate * original.recipe.learning_rate
    if scenario == SGD:
        learning_rate /= _estimate_gradient_scale(original, triples, create_rng(seed, "sgd"))
    optimizer = model.create_optimizer(algorithm="sgd" if scenario == SGD else "adam")
    for epoch in range(1, scenario.epochs + 1):
        train_epoch(model, optimizer, triples, learning_rate, rng)
        yield epoch, model


def iterate_update(
    release: Model, dataset: AuditDataset, update: Update, seed: int, epochs: int
) -> Iterator[tuple[int, Model]]:
    """Run `iterate_relearning` for `epochs` epochs of a grid update."""
    return iterate_relearning(release, dataset, UpdateScenario(update.name, update, epochs), seed)


def apply_update(release: Model, dataset: AuditDataset, update: Update, seed: int, epochs: int) -> Model:
    """Return a copy of `release` after `epochs` epochs of `update`."""
    return deque(iterate_update(release, dataset, update, seed, epochs), maxlen=1)[0][1]
