"""Connectivity-based fine-tuning: forget also midway between the original and the release."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Ids
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain


class Connectivity(Plain):
    """Add the forgetting term at the midpoint between the original and the current entity embeddings."""

    name: ClassVar[str] = "connectivity"

    midway: float = Field(1.0, gt=0)
    """The weight of the forgetting term at the midpoint."""

    def forgetting_term(self, run: Run) -> Objective:
        term = super().forgetting_term(run)
        original_embeddings = run.request.original.weights.entity

        def compute_loss(weights: Weights, batch: Ids) -> Tensor:
            midpoint_weights = weights._replace(entity=(weights.entity + original_embeddings) / 2)
            return term(weights, batch) + self.midway * term(midpoint_weights, batch)

        return compute_loss
