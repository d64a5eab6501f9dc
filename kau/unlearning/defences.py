"""Defences against relearning, adapted from deep networks. Each wraps a forgetting term and changes its gradient."""

import numpy as np
import torch
from torch import Tensor

from kau.backbones.base import Weights, normalize_embeddings
from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Ids
from kau.training.loop import train_epoch
from kau.unlearning.methods.base import Objective, Run, compute_gradient
from kau.unlearning.response import Response
from kau.unlearning.update_sampler import UpdateSampler

_RIDGE = 1e-3
"""Relative damping of the projection, just large enough to make its linear system well posed."""


def add_gradient_projection(
    term: Objective, run: Run, trainable: TrainableParameters, max_retained_count: int, iterations: int
) -> Objective:
    """Return `term` with its gradient projected off the span of retained triples' score gradients.

    The loss value is unchanged. Each step samples up to `max_retained_count` retained triples for each entity of the
    batch, and solves for the projection with `iterations` steps of conjugate gradients.
    """
    sampler = UpdateSampler(run.request, run.rng)

    def compute_defended_loss(weights: Weights, batch: Ids) -> Tensor:
        sample = sampler.sample_retained_triples(run.request.forget_edges[batch], max_retained_count)
        if not len(sample.directed_triples):
            return term(weights, batch)
        endpoint_mask = np.ones_like(sample.endpoint_mask) if trainable.entities is None else sample.endpoint_mask
        response = Response(
            run.model.engine.compute_jacobian(weights, sample.directed_triples, endpoint_mask), _RIDGE, iterations
        )
        # A zero residual gives a zero shift, and with every triple active the derivative is the projector.
        embeddings = response.shift_embeddings(
            weights.entity, torch.zeros_like(sample.target_scores), torch.ones_like(sample.target_scores)
        )
        return term(weights._replace(entity=embeddings), batch)

    return compute_defended_loss


def add_sharpness_awareness(term: Objective, radius: float) -> Objective:
    """Return `term` evaluated after each entity embedding ascends it by the fraction `radius` of its norm."""

    def compute_defended_loss(weights: Weights, batch: Ids) -> Tensor:
        ascent_direction = normalize_embeddings(
            compute_gradient(term, weights, batch, TrainableParameters(relations=False)).entity
        )
        norms = weights.entity.detach().norm(dim=1, keepdim=True)
        return term(weights._replace(entity=weights.entity + ascent_direction.mul_(radius * norms)), batch)

    return compute_defended_loss


def add_simulated_update(term: Objective, run: Run, neighbour_count: int, learning_rate_factor: float) -> Objective:
    """Return `term` evaluated after a one-epoch update, with its gradient applied to the weights before the update.

    The update trains on up to `neighbour_count` retained triples for each entity of the batch, at
    `learning_rate_factor` times the training rate.
    """
    sampler = UpdateSampler(run.request, run.rng)

    def compute_defended_loss(weights: Weights, batch: Ids) -> Tensor:
        updated_model = run.model.copy()
        directed_triples = sampler.sample_retained_triples(
            run.request.forget_edges[batch], neighbour_count
        ).directed_triples
        train_epoch(
            updated_model,
            updated_model.create_optimizer(),
            directed_triples,
            learning_rate_factor * updated_model.recipe.learning_rate,
            run.rng,
        )
        shifted_matrices = (
            initial + final.sub_(initial.detach())
            for initial, final in zip(weights, updated_model.weights, strict=True)
        )
        return term(Weights(*shifted_matrices), batch)

    return compute_defended_loss
