"""Forgetting differentiated through a few steps of an update."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Ids
from kau.training.loop import corruptions
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain
from kau.unlearning.response import compute_inner_product
from kau.unlearning.update_sampler import UpdateSampler

_MIN_NORM = 1e-12
"""Lower bound on a norm that is used as a divisor."""


class Unrolled(Plain):
    """Evaluate the forgetting term after `update_steps` steps of gradient descent on the training loss.

    Adam is not used, because its first steps are the gradient's signs, which have no useful derivative.
    """

    name: ClassVar[str] = "unrolled"

    update_steps: int = Field(2, ge=1)
    update_size: float = Field(0.02, gt=0)
    """The norm of an update step, as a fraction of the entity embedding matrix's norm."""
    corruptions: int = Field(2, ge=1)
    """Negative samples for each triple in the training loss."""

    def forgetting_term(self, run: Run) -> Objective:
        term = super().forgetting_term(run)
        sampler = UpdateSampler(run.request, run.rng)
        model = run.use_torch_engine().model

        def compute_unrolled_loss(weights: Weights, batch: Ids) -> Tensor:
            matrix_norm = compute_inner_product(weights.entity, weights.entity).detach().sqrt()
            for _ in range(self.update_steps):
                directed_triples = sampler.sample_retained_triples(run.request.forget_edges[batch], 1).directed_triples
                scores = model.engine.score(
                    weights, directed_triples, corruptions(model, directed_triples, run.rng, self.corruptions)
                )
                loss = model.loss(scores).sum()
                (gradient,) = torch.autograd.grad(loss, weights.entity, create_graph=True)
                step_size = (
                    self.update_size
                    * matrix_norm
                    / compute_inner_product(gradient, gradient).detach().sqrt().clamp(min=_MIN_NORM)
                )
                weights = weights._replace(entity=weights.entity - step_size * gradient)
            return term(weights, batch)

        return compute_unrolled_loss
