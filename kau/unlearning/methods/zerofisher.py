"""Our strengthened form of ZeroFisher (Xiao et al., arXiv:2508.14013)."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.graph.index import Ids, Triples
from kau.training.loop import corruptions
from kau.unlearning.methods.base import Method, Run
from kau.unlearning.response import compute_inner_product

_BLOCK_SIZE = 50
"""Number of perturbations that are summed by one matrix product."""
_MIN_SQUARED_NORM = 1e-30
"""Lower bound on a squared norm that is used as a divisor."""
_RNG_FINGERPRINT_BOUND = 1 << 62
"""Exclusive upper bound of the random integer that identifies the generator's state in a cache key."""


class ZeroFisher(Method):
    """One influence step, `θ + η·(γI + ḡḡᵀ)⁻¹ v`, with both gradients estimated from perturbations.

    Each epoch advances along that step, so tuning the number of epochs is the search for `η`.
    """

    name: ClassVar[str] = "zerofisher"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("stride",)

    stride: float = Field(0.02, gt=0)
    """The increment of `η` in an epoch: the involved embeddings' root-mean-square change, relative to their norm."""
    gamma: float = Field(1.0, gt=0)
    """`γ`, as a multiple of `ḡᵀḡ`."""
    perturbations: int = Field(1000, ge=1)
    radius: float = Field(0.01, gt=0)
    """A perturbation's size, as a fraction of the involved embeddings' norm."""
    signal: Literal["score", "loss"] = "score"
    """`v` is the gradient on F of the mean score, or of the training loss. A hinge is flat on most of F."""
    corruptions: int = Field(2, ge=1)
    """Negative samples for each triple in the training loss. They are resampled for every perturbation."""
    damping: float = Field(1.0, ge=0)
    """An entity's step is divided by `(1 + degree) ** damping`."""

    @torch.no_grad()
    def edit(self, run: Run) -> Iterator[int]:
        request, embeddings = run.request, run.model.weights.entity
        # The estimates are nearly all of the cost, and most tuning trials differ only in how they use them.
        cache_key = (
            self.name,
            int(run.rng.integers(_RNG_FINGERPRINT_BOUND)),
            self.perturbations,
            self.radius,
            self.signal,
            self.corruptions,
        )
        if cache_key not in request.cache:
            request.cache[cache_key] = self.estimate_gradients(run)
        forget_gradient, training_gradient = request.cache[cache_key]
        training_triples = np.concatenate([request.forget, request.retain])
        degrees = np.bincount(training_triples[:, ::2].ravel(), minlength=len(embeddings))
        step = (
            compute_influence(forget_gradient, training_gradient, self.gamma)
            / torch.as_tensor((1.0 + degrees) ** self.damping).to(forget_gradient)[:, None]
        )
        involved_embeddings = embeddings[torch.from_numpy(request.involved)]
        step *= (
            self.stride
            * (
                compute_inner_product(involved_embeddings, involved_embeddings)
                / compute_inner_product(step, step).clamp(min=_MIN_SQUARED_NORM)
            ).sqrt()
        )
        while True:
            embeddings += step
            yield 1

    def estimate_gradients(self, run: Run) -> tuple[Tensor, Tensor]:
        """Return `v` and `ḡ`, each shaped like the entity embeddings and zero outside the involved entities.

        A triple's change in loss is attributed to its head and its tail.
        """
        request, model, rng = run.request, run.model, run.rng
        embeddings = model.weights.entity
        forget_triples = request.forget_edges
        training_triples = np.concatenate([forget_triples, request.retain_edges])
        involved_embeddings = embeddings[torch.from_numpy(request.involved)]
        radius = self.radius * float(
            (compute_inner_product(involved_embeddings, involved_embeddings) / involved_embeddings.numel()).sqrt()
        )
        estimates = embeddings.new_zeros(2, *embeddings.shape)
        perturbed_weights = model.weights.clone()

        def compute_losses(directed_triples: Triples, negatives: Ids | None) -> Tensor:
            scores = model.engine.score(perturbed_weights, directed_triples, negatives)
            return scores if negatives is None else model.loss(scores)

        for start in range(0, self.perturbations, _BLOCK_SIZE):
            perturbation_count = min(_BLOCK_SIZE, self.perturbations - start)
            # Entities share a direction but have independent signs, which decorrelates them at little cost.
            directions = torch.from_numpy(rng.standard_normal((perturbation_count, embeddings.shape[1]))).to(embeddings)
            signs = (2 * rng.integers(0, 2, (perturbation_count, len(embeddings)), np.int8) - 1) * request.involved
            entity_derivatives = np.empty((2, perturbation_count, len(embeddings)), np.float32)
            for perturbation_index, direction in enumerate(directions):
                sample = training_triples.take(rng.integers(0, len(training_triples), model.recipe.batch_size), axis=0)
                forget_negatives = (
                    corruptions(model, forget_triples, rng, self.corruptions) if self.signal == "loss" else None
                )
                batches = (
                    (forget_triples, forget_negatives),
                    (sample, corruptions(model, sample, rng, self.corruptions)),
                )
                entity_signs = torch.from_numpy(signs[perturbation_index]).to(embeddings)
                losses = []
                for signed_radius in (radius, -radius):
                    torch.addcmul(
                        embeddings, entity_signs[:, None], direction, value=signed_radius, out=perturbed_weights.entity
                    )
                    losses.append([compute_losses(*batch) for batch in batches])
                for batch_index, (directed_triples, _) in enumerate(batches):
                    derivatives = (
                        ((losses[0][batch_index] - losses[1][batch_index]) / (2 * radius * len(directed_triples)))
                        .cpu()
                        .numpy()
                    )
                    entity_derivatives[batch_index, perturbation_index] = signs[perturbation_index] * sum(
                        np.bincount(directed_triples[:, column], derivatives, len(embeddings)) for column in (0, 2)
                    )
            estimates += torch.from_numpy(entity_derivatives).to(embeddings).mT @ directions / self.perturbations
        return estimates[0], estimates[1]


def compute_influence(forget_gradient: Tensor, training_gradient: Tensor, gamma: float) -> Tensor:
    """Return `(γI + ḡḡᵀ)⁻¹ v` by the Sherman–Morrison formula, up to the factor `1/γ`.

    `v` is `forget_gradient`, `ḡ` is `training_gradient`, and `gamma` is `γ` as a multiple of `ḡᵀḡ`.
    """
    return forget_gradient - training_gradient * (
        compute_inner_product(training_gradient, forget_gradient)
        / ((1 + gamma) * compute_inner_product(training_gradient, training_gradient)).clamp(min=_MIN_SQUARED_NORM)
    )
