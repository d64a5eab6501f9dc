"""Sharpness-aware forgetting."""

from typing import ClassVar

from pydantic import Field

from kau.unlearning.defences import add_sharpness_awareness
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain


class Sam(Plain):
    """Compute the forgetting gradient at embeddings that are perturbed towards relearning."""

    name: ClassVar[str] = "sam"

    radius: float = Field(0.02, gt=0)
    """The perturbation's norm, as a fraction of each embedding's norm."""

    def forgetting_term(self, run: Run) -> Objective:
        return add_sharpness_awareness(super().forgetting_term(run), self.radius)
