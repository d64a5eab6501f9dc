"""SAM-GP: a penalty on the forgetting gradient's norm."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Ids
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain
from kau.unlearning.response import compute_inner_product


class SamGp(Plain):
    """Add a penalty that equals, to first order, the loss increase under SAM's perturbation of the same `radius`."""

    name: ClassVar[str] = "sam_gp"

    radius: float = Field(0.02, gt=0)
    """The perturbation's norm, as a fraction of each embedding's norm."""

    def forgetting_term(self, run: Run) -> Objective:
        term = super().forgetting_term(run.use_torch_engine())

        def compute_penalised_loss(weights: Weights, batch: Ids) -> Tensor:
            loss = term(weights, batch)
            (gradient,) = torch.autograd.grad(loss, weights.entity, create_graph=True)
            return loss + self.radius * compute_inner_product(gradient.norm(dim=1), weights.entity.detach().norm(dim=1))

        return compute_penalised_loss
