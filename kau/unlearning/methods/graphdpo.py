"""Our strengthened form of GraphDPO (Liu et al., arXiv:2507.20566)."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import huber_loss, logsigmoid

from kau.backbones.base import Weights
from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Ids, KeySet, Mask, Triples, TripleSet, compute_endpoint_mask, select_incident_triples
from kau.training.loop import corruptions
from kau.unlearning.methods.base import GradientMethod, Objective, Run
from kau.unlearning.request import Request

_ATTEMPTS_PER_PHASE = 32
"""Rejection-sampling attempts that exclude retained neighbours, and then as many again that allow them."""


class GraphDpo(GradientMethod):
    """Train all embeddings to prefer, to each forgotten triple, an alternative from outside its boundary."""

    name: ClassVar[str] = "graphdpo"

    steps: int = Field(53, ge=1)
    utility: float = Field(1.0, ge=0, le=1)
    """The fraction of the retained boundary triples that an epoch replays, up to `replay` triples."""
    replay: int = Field(20000, ge=0)
    beta: float = Field(1.0, gt=0)
    """The factor on the score differences in the preference loss."""
    preference: float = Field(0.1, ge=0)
    """The weight of the preference loss, relative to the training loss on the alternatives."""
    huber: float = Field(1e-3, ge=0)
    """The weight of the Huber distance of boundary entity embeddings and relation embeddings from the original's."""

    def get_trainable_parameters(self, request: Request) -> TrainableParameters:
        return TrainableParameters()

    def get_utility_triples(self, request: Request) -> tuple[Triples, int]:
        boundary_triples = select_boundary_triples(request)
        direction_count = len(request.retain_edges) // len(request.retain)
        return boundary_triples, min(direction_count * self.replay, round(self.utility * len(boundary_triples)))

    def objective(self, run: Run) -> Objective:
        request = run.request
        term = self.forgetting_term(run)
        boundary_mask = request.involved | compute_endpoint_mask(select_boundary_triples(request), run.model.n_entities)
        compute_distance = compute_huber_distance(request.original.weights, boundary_mask)
        return lambda weights, batch: term(weights, batch) + self.huber * compute_distance(weights)

    def forgetting_term(self, run: Run) -> Objective:
        """Sample the alternatives, and return the function that sums their training loss and the preference loss."""
        request, model = run.request, run.model
        preferred, restoring_negatives = sample_alternatives(request, run.rng)
        with torch.no_grad():
            original_scores = request.original.score(preferred, restoring_negatives[:, None])

        def compute_loss(weights: Weights, batch: Ids) -> Tensor:
            negatives = corruptions(model, preferred[batch], run.rng)
            negatives[:, 0] = restoring_negatives[batch]
            scores = model.engine.score(weights, preferred[batch], negatives)
            preferred_change, forgotten_change = (scores[:, :2] - original_scores[batch]).T
            preference_loss = -logsigmoid(self.beta * (forgotten_change - preferred_change)).mean()
            return self.preference * preference_loss + model.loss(scores).mean()

        return compute_loss


def compute_huber_distance(original: Weights, entity_mask: Mask) -> Callable[[Weights], Tensor]:
    """Return a function that sums the Huber loss from `original` over `entity_mask` and over all relations."""
    mask = torch.as_tensor(entity_mask).to(original.entity)

    def compute_distance(weights: Weights) -> Tensor:
        entity_losses = huber_loss(weights.entity, original.entity, reduction="none").sum(1)
        return (entity_losses * mask).sum() + huber_loss(weights.relation, original.relation, reduction="sum")

    return compute_distance


def select_boundary_triples(request: Request) -> Triples:
    """Return the retained directed triples that contain an involved entity."""
    return select_incident_triples(request.retain_edges, request.involved)


def sample_alternatives(request: Request, rng: np.random.Generator) -> tuple[Triples, Ids]:
    """Replace one random endpoint of each of `request.forget_edges`.

    Returns:
        The alternatives, and for each one the negative sample, encoded as `2 * entity + side`, that restores the
        forgotten triple.
    """
    entity_count = request.original.n_entities
    forget_triples = request.forget_edges
    heads, tails = request.retain[:, 0], request.retain[:, 2]
    neighbour_pairs = KeySet(
        np.concatenate(
            [heads * entity_count + tails, tails * entity_count + heads, np.arange(entity_count) * (entity_count + 1)]
        )
    )
    forget_set = TripleSet(forget_triples, entity_count)
    sides = rng.integers(0, 2, len(forget_triples))
    columns = 2 - 2 * sides
    preferred = forget_triples.copy()
    pending_indices = np.arange(len(forget_triples))
    for attempt in range(2 * _ATTEMPTS_PER_PHASE):
        preferred[pending_indices, columns[pending_indices]] = candidates = rng.integers(
            0, entity_count, len(pending_indices)
        )
        is_rejected = forget_set.contains(*preferred[pending_indices].T)
        # A hub can be adjacent to every entity, so the second phase accepts any triple that is not forgotten.
        if attempt < _ATTEMPTS_PER_PHASE:
            is_rejected |= neighbour_pairs.contains(
                forget_triples[pending_indices, 0] * entity_count + candidates
            ) | neighbour_pairs.contains(forget_triples[pending_indices, 2] * entity_count + candidates)
        pending_indices = pending_indices[is_rejected]
    return preferred, 2 * forget_triples[np.arange(len(forget_triples)), columns] + sides
