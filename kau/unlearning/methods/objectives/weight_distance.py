"""Weight-distance regularisation."""

from typing import ClassVar

from pydantic import Field

from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain
from kau.unlearning.objectives import compute_row_distances


class WeightDistance(Plain):
    """Subtract the involved embeddings' mean relative distance from the original's from the forgetting term."""

    name: ClassVar[str] = "weight_distance"

    repulsion: float = Field(1.0, gt=0)
    """The weight of that distance."""

    def forgetting_term(self, run: Run) -> Objective:
        term = super().forgetting_term(run)
        return lambda weights, batch: term(weights, batch) - self.repulsion * compute_row_distances(run, weights).mean()
