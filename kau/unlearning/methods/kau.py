"""Kernel-Anticipated Unlearning (Fazel, Maheri and Haddadi, arXiv:2610.31075)."""

from typing import ClassVar, Self

from pydantic import Field, model_validator
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Ids, Triples
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.plain import Plain
from kau.unlearning.objectives import compute_forgetting_loss, compute_pessimistic_score
from kau.unlearning.response import Response, compute_residual, get_linearization_point
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler, concatenate_samples

MAX_SAMPLED_TRIPLES = 96
"""The maximum number of directed triples for each entity in an update sample."""


class Kau(Plain):
    """Raise each forgotten triple's anticipated score, after the predicted response to an update, to its target."""

    name: ClassVar[str] = "kau"

    known: int = Field(12, ge=0)
    """Maximum number of retained triples sampled for each entity."""
    stand_ins: int = Field(6, ge=0)
    """Maximum number of stand-ins sampled for each entity."""
    pool: int = Field(32, ge=1)
    """Stand-ins in each entity's pool."""
    pool_epochs: int = Field(5, ge=1)
    """The interval, in epochs, at which the pool is rebuilt."""
    partners: int = Field(4, ge=1)
    """Candidate entities scored for each stand-in."""
    ridge: float = Field(0.05, gt=0)
    """The damping `σ`, as a fraction of the mean of `diag(ΦΦᵀ)`."""
    iterations: int = Field(6, ge=1)
    """Conjugate-gradient iterations in each of a step's two solves."""

    @model_validator(mode="after")
    def _validate_sample_size(self) -> Self:
        if self.known + self.stand_ins > MAX_SAMPLED_TRIPLES:
            raise ValueError(
                f"known + stand_ins may be at most {MAX_SAMPLED_TRIPLES}; "
                f"got known={self.known}, stand_ins={self.stand_ins}"
            )
        return self

    def forgetting_term(self, run: Run) -> Objective:
        forget_triples = run.request.forget_edges
        target_scores = self.targets(run)
        sampler = UpdateSampler(run.request, run.rng)
        pool_period = None

        def compute_loss(weights: Weights, batch: Ids) -> Tensor:
            nonlocal pool_period
            if pool_period != (period := run.epoch // self.pool_epochs):
                sampler.rebuild_pool(run.model, self.pool, self.partners)
                pool_period = period
            directed_triples = forget_triples[batch]
            anticipated_scores = self.anticipated(run, weights, self.draw(sampler, directed_triples), directed_triples)
            return compute_forgetting_loss(
                target_scores[batch], self.composed(run.model.score(directed_triples), anticipated_scores)
            )

        return compute_loss

    def draw(self, sampler: UpdateSampler, directed_triples: Triples) -> UpdateSample:
        """Sample the retained triples and the stand-ins for the entities of `directed_triples`."""
        return concatenate_samples(
            sampler.sample_retained_triples(directed_triples, self.known),
            sampler.sample_stand_ins(directed_triples, self.stand_ins),
        )

    def anticipated(self, run: Run, weights: Weights, sample: UpdateSample, directed_triples: Triples) -> Tensor:
        """Return `s̃`: the exact scores of `directed_triples` at the embeddings shifted by the response to `sample`."""
        if len(sample.directed_triples):
            weights = self.shifted(run, get_linearization_point(run.model.backbone, weights), sample)
        return run.model.engine.score(weights, directed_triples)

    def shifted(self, run: Run, weights: Weights, sample: UpdateSample) -> Weights:
        """Return `θ + Δ`, differentiable in `weights`, which must be a linearization point."""
        response = self.response(run, weights, sample)
        return weights._replace(
            entity=response.shift_embeddings(weights.entity, *self.residual(response.phi.scores, sample))
        )

    def response(self, run: Run, weights: Weights, sample: UpdateSample) -> Response:
        """Create the damped linear system of `sample`, with its Jacobian computed at `weights`."""
        phi = run.model.engine.compute_jacobian(weights, sample.directed_triples, sample.endpoint_mask)
        return Response(phi, self.ridge, self.iterations, sample.inclusion_probabilities)

    def residual(self, scores: Tensor, sample: UpdateSample) -> tuple[Tensor, Tensor]:
        """Return the residual `ρ` of the sample's `scores`, and the diagonal of `A`, which marks the active triples."""
        rho = compute_residual(scores, sample.target_scores)
        return rho, rho > 0

    def composed(self, current_scores: Tensor, anticipated_scores: Tensor) -> Tensor:
        """Combine the current and the anticipated scores into the scores `p` that the forgetting loss receives."""
        return compute_pessimistic_score(current_scores, anticipated_scores)
