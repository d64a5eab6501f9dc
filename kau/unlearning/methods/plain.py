"""Plain forgetting, the base of KAU and of the alternative objectives."""

import math
from typing import ClassVar

from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.unlearning.methods.base import GradientMethod, Objective, Run
from kau.unlearning.objectives import compute_forgetting_loss, compute_preservation_loss, compute_target_scores


class Plain(GradientMethod):
    """Raise each forgotten triple's score to its target, and preserve retained scores."""

    name: ClassVar[str] = "plain"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("alpha", "rate")

    alpha: float = Field(0.3, gt=0)
    """`α`: the fraction of the distance from a score to the negative samples' `quantile`. It limits the depth."""
    copies: int = Field(128, ge=1)
    """Negative samples for each forgotten triple, from which its target score is computed."""
    quantile: float = Field(0.05, ge=0, le=1)
    """The quantile of the negative samples' scores towards which a target score is moved."""
    preservation: float = Field(1.0, ge=0)
    """`λ`: the weight of the preservation term."""
    preserved: float = Field(1.0, gt=0)
    """Retained triples in the preservation term, for each forgotten directed triple of a step."""

    def objective(self, run: Run) -> Objective:
        term = self.forgetting_term(run)
        return lambda weights, batch: term(weights, batch) + self.preservation * self.anchor(run, weights, len(batch))

    def targets(self, run: Run) -> Tensor:
        """Return the target score `τ` of each of `run.request.forget_edges`."""
        return compute_target_scores(
            run.request.original, run.request.forget_edges, self.alpha, self.copies, self.quantile, run.rng
        )

    def forgetting_term(self, run: Run) -> Objective:
        """Return the forgetting term of the loss. It is created once, before the first epoch."""
        directed_triples = run.request.forget_edges
        target_scores = self.targets(run)
        return lambda weights, batch: compute_forgetting_loss(
            target_scores[batch], run.model.engine.score(weights, directed_triples[batch])
        )

    def anchor(self, run: Run, weights: Weights, batch_size: int) -> Tensor:
        """Return the unweighted preservation term for a step on `batch_size` forgotten directed triples."""
        return compute_preservation_loss(run, weights, math.ceil(self.preserved * batch_size))
