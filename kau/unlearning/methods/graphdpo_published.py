"""GraphDPO (Liu et al., arXiv:2507.20566), as its public code defines it."""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import HEAD, Ids, Mask, Triples, select_incident_triples
from kau.training.loop import corruptions, train_epoch
from kau.unlearning.methods.base import Objective, Run, compute_gradient
from kau.unlearning.methods.graphdpo import GraphDpo, compute_huber_distance, sample_alternatives


class GraphDpoPublished(GraphDpo):
    """Train on batches of alternatives and then on a fixed replay sample, with one optimizer and one learning rate.

    `steps`, `utility`, `utility_rate` and `own_moments` are not used.
    """

    name: ClassVar[str] = "graphdpo_published"

    rate: float = Field(10.0, gt=0)
    """The learning rate, as a multiple of the training rate."""

    def objective(self, run: Run) -> Objective:
        request = run.request
        term = self.forgetting_term(run)
        # An entity is distilled if a retained triple joins it to an involved one.
        heads, _, tails = request.retain.T
        is_distilled = np.zeros(run.model.n_entities, bool)
        is_distilled[heads[request.involved[tails]]] = is_distilled[tails[request.involved[heads]]] = True
        compute_distance = compute_huber_distance(request.original.weights, is_distilled)
        huber_weight = self.huber * _get_loss_scale(run)
        return lambda weights, batch: term(weights, batch) + huber_weight * compute_distance(weights)

    def forgetting_term(self, run: Run) -> Objective:
        model = run.model
        preferred, restoring_negatives = _get_alternatives(run)
        with torch.no_grad():
            original_scores = run.request.original.score(preferred, restoring_negatives[:, None])

        def compute_loss(weights: Weights, batch: Ids) -> Tensor:
            negatives = corruptions(model, preferred[batch], run.rng)
            negatives[:, 0] = restoring_negatives[batch]
            scores = model.engine.score(weights, preferred[batch], negatives)
            preferred_change, forgotten_change = (scores[:, :2] - original_scores[batch]).T
            # The public code also takes a log-softmax of each score vector. That adds a constant, which this removes.
            preference_loss = -(self.beta * (preferred_change - forgotten_change)).log_softmax(0).mean()
            return model.loss(scores).mean() + self.preference * _get_loss_scale(run) * preference_loss

        return compute_loss

    def edit(self, run: Run) -> Iterator[int]:
        request, model, rng = run.request, run.model, run.rng
        trainable = self.get_trainable_parameters(request)
        objective = self.objective(run)
        boundary_triples = select_incident_triples(request.retain, _get_replaced_entities(run))
        replay_triples = model.to_directed(boundary_triples[rng.permutation(len(boundary_triples))[: self.replay]])
        optimizer = model.create_optimizer(trainable)
        learning_rate = self.rate * model.recipe.learning_rate
        triple_count = len(request.forget_edges)
        batch_size = model.recipe.batch_size
        while True:
            for batch in np.split(rng.permutation(triple_count), range(batch_size, triple_count, batch_size)):
                optimizer.apply_gradients(compute_gradient(objective, model.weights, batch, trainable), learning_rate)
            train_epoch(model, optimizer, replay_triples, learning_rate, rng)
            yield math.ceil(triple_count / batch_size) * (run.epoch + 1)


def _get_loss_scale(run: Run) -> int:
    """Return the public code's divisor of its margin loss. Under Adam, multiplying the other terms is equivalent."""
    return 1 + run.model.recipe.corruptions


def _get_alternatives(run: Run) -> tuple[Triples, Ids]:
    """Return the alternative of each forgotten directed triple, and the negative sample that restores the triple.

    Both directions of a triple get the same replacement, which is sampled once for each run.
    """
    if "alternatives" not in run.state:
        preferred, restoring_negatives = (
            part[: len(run.request.forget)] for part in sample_alternatives(run.request, run.rng)
        )
        if run.model.backbone.reciprocal:
            restoring_negatives = np.concatenate([restoring_negatives, restoring_negatives ^ HEAD])
        run.state["alternatives"] = run.model.to_directed(preferred), restoring_negatives
    return run.state["alternatives"]


def _get_replaced_entities(run: Run) -> Mask:
    mask = np.zeros(run.model.n_entities, bool)
    mask[_get_alternatives(run)[1] // 2] = True
    return mask
