"""One closed-form edit."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field

from kau.backbones.base import match_norms
from kau.unlearning.methods.base import Method, Run
from kau.unlearning.objectives import compute_target_scores
from kau.unlearning.response import Response, get_linearization_point
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler, concatenate_samples


class OneShot(Method):
    """The damped least-squares edit that raises forgotten scores to their targets and preserves sampled retained ones.

    Each epoch advances along that edit, so tuning the number of epochs selects its length.
    """

    name: ClassVar[str] = "one_shot"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("stride",)

    stride: float = Field(0.05, gt=0)
    """The increment of the target scores' `α` in an epoch."""
    copies: int = Field(128, ge=1)
    """Negative samples for each forgotten triple, from which its target score is computed."""
    quantile: float = Field(0.05, ge=0, le=1)
    """The quantile of the negative samples' scores towards which a target score is moved."""
    known: int = Field(32, ge=0)
    """Maximum number of retained triples sampled for each entity."""
    ridge: float = Field(0.05, gt=0)
    """The damping `σ`, as a fraction of the mean of `diag(ΦΦᵀ)`."""
    iterations: int = Field(15, ge=1)
    """Conjugate-gradient iterations in each solve."""

    @torch.no_grad()
    def edit(self, run: Run) -> Iterator[int]:
        model, forget_triples = run.model, run.request.forget_edges
        target_scores = compute_target_scores(model, forget_triples, self.stride, self.copies, self.quantile, run.rng)
        forget_sample = UpdateSample(forget_triples, target_scores, np.ones((len(forget_triples), 2), bool))
        sample = concatenate_samples(
            forget_sample, UpdateSampler(run.request, run.rng).sample_retained_triples(forget_triples, self.known)
        )
        linearization_point = get_linearization_point(model.backbone, model.weights.clone())
        phi = model.engine.compute_jacobian(linearization_point, sample.directed_triples, sample.endpoint_mask)
        shift = Response(phi, self.ridge, self.iterations).compute_shift(phi.scores - sample.target_scores)
        involved = torch.from_numpy(run.request.involved)
        embeddings = linearization_point.entity[involved]
        original_embeddings = model.weights.entity[involved]
        while True:
            embeddings += shift[involved]
            model.weights.entity[involved] = match_norms(embeddings, original_embeddings)
            yield 1
