"""Retained-span projection."""

from typing import ClassVar

from pydantic import Field

from kau.unlearning.defences import add_gradient_projection
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain


class Projection(Plain):
    """Project the forgetting gradient off the span of retained triples' score gradients."""

    name: ClassVar[str] = "projection"

    known: int = Field(16, ge=1)
    """Maximum number of retained triples sampled for each entity."""
    iterations: int = Field(10, ge=1)
    """Conjugate-gradient iterations in each solve."""

    def forgetting_term(self, run: Run) -> Objective:
        return add_gradient_projection(
            super().forgetting_term(run), run, self.get_trainable_parameters(run.request), self.known, self.iterations
        )
