"""Forget beyond the target depth, fine-tune on the retain set, and interpolate back to the target."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import match_norms
from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Mask
from kau.model.model import Model
from kau.training.local import train_local_epoch
from kau.training.loop import train_epoch
from kau.unlearning.interpolation import interpolate_to_target
from kau.unlearning.methods.base import Method, Run
from kau.unlearning.oracle_estimate import estimate_oracle_scores
from kau.unlearning.response import Response, get_linearization_point
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler, concatenate_samples

_MAX_RELATIVE_LEARNING_RATE = 0.025
"""Upper bound on the fine-tuning learning rate derived from `rate`, as a fraction of the model's scale."""
_MAX_EXTRAPOLATION = 1.5
"""Maximum factor by which an edit that ends below the target depth is extrapolated."""
_MIN_DEPTH = 0.1
"""Lower bound on a round's measured depth, which is a divisor in the correction of the next round."""
_MIN_CORRECTION = 0.8
"""Lower bound on the factor by which one round rescales the target score increases."""
_MAX_CORRECTION = 1.5
"""Upper bound on the factor by which one round rescales the target score increases."""
_MIN_MEAN_INCREASE = 1e-9
"""Lower bound on the mean score increase, which is used as a divisor."""
_RESIDUAL_FRACTIONS = (0.5, 1)
"""The fraction of the forgotten triples' remaining residual that each Gauss–Newton step targets."""
_RECIPE_EPOCH_DIVISOR = 6
"""The recipe's epoch count divided by this is the maximum number of epochs in a fine-tuning pass."""


class Overshoot(Method):
    """Undo, before the release, the part of an edit that later training would undo and that would therefore leak.

    It needs no oracle and no tuning: its targets come from `estimate_oracle_scores`, and its learning rates from the
    model's scale.
    """

    name: ClassVar[str] = "overshoot"

    epochs: int = Field(1, ge=1, le=1)
    rounds: int = Field(2, ge=1)
    """Each round is a Gauss–Newton update followed by fine-tuning."""
    gain: float = Field(3.0, gt=0)
    """A Gauss–Newton update targets this multiple of the remaining score increase, as fine-tuning undoes much of it."""
    aim: float = Field(1.3, ge=1)
    """The target depth of the rounds, before the interpolation."""
    heat: float = Field(0.006, ge=0)
    """The minimum fine-tuning learning rate, as a fraction of the model's scale."""
    rate: float = Field(0.65, ge=0)
    """The fine-tuning learning rate as a multiple of the training rate, which later training is expected to use."""
    passes: int = Field(2, ge=1)
    """Fine-tuning passes in the last round. Earlier rounds have one."""
    steps: int = Field(240, ge=1)
    """Optimizer steps in a pass on a small graph. A pass is at least one epoch, and at most a sixth of the recipe's."""
    known: int = Field(32, ge=0)
    """Maximum number of retained triples for each entity whose scores a Gauss–Newton update preserves."""
    ridge: float = Field(0.1, gt=0)
    """The damping `σ`, as a fraction of the mean of `diag(ΦΦᵀ)`."""
    iterations: int = Field(8, ge=1)
    """Conjugate-gradient iterations in each solve."""
    small: float = Field(0.1, ge=0, le=1)
    """A request is small if it involves less than this fraction of the entities. Only their embeddings then change."""
    hub: int = Field(1000, ge=0)
    """For a small request, this replaces `known`, and fine-tuning excludes entities of a higher degree."""
    small_heat: float = Field(0.01, ge=0)
    """For a small request, this replaces `heat`."""
    small_passes: int = Field(2, ge=1)
    """For a small request, the number of passes in every round is multiplied by this."""

    @torch.no_grad()
    def edit(self, run: Run) -> Iterator[int]:
        request, model, forget_triples = run.request, run.model, run.request.forget_edges
        target_scores, run.target_mrr = estimate_oracle_scores(request, run.rng)
        # The embedding of an entity without retained triples encodes only forgotten triples.
        _randomize_embeddings(model, request.involved & (request.degrees == 0), run.rng)
        initial_model = model.copy()
        initial_scores = initial_model.score(forget_triples)
        target_mrr_drop = request.compute_forget_mrr(initial_model) - run.target_mrr
        score_increases = (target_scores - initial_scores).relu()
        increase_factor = 1.0

        is_small_request = bool(request.involved.mean() < self.small)
        sampler = UpdateSampler(request.restrict_to_neighbourhood(), run.rng)
        fine_tune_retained = self.create_fine_tuner(run, is_small_request)
        for round_number in range(1, self.rounds + 1):
            remaining_increases = (
                initial_scores + increase_factor * score_increases - model.score(forget_triples)
            ).relu()
            self.apply_gauss_newton_update(
                run,
                sampler.sample_retained_triples(forget_triples, self.hub if is_small_request else self.known),
                self.gain * remaining_increases,
            )
            pass_count = self.passes if round_number == self.rounds else 1
            for _ in range(pass_count * (self.small_passes if is_small_request else 1)):
                fine_tune_retained()
            if target_mrr_drop > 0 and round_number < self.rounds:
                depth = 1 - (request.compute_forget_mrr(model) - run.target_mrr) / target_mrr_drop
                increase_factor *= float(np.clip(self.aim / max(depth, _MIN_DEPTH), _MIN_CORRECTION, _MAX_CORRECTION))

        if target_mrr_drop > 0:
            model.weights = interpolate_to_target(
                request.compute_forget_mrr, initial_model, model, run.target_mrr, _MAX_EXTRAPOLATION
            ).weights
        else:
            # Triples that the graph implies rank equally high without training, so only their scores must increase.
            score_matching_fraction = float(
                score_increases.mean()
                / (model.score(forget_triples) - initial_scores).mean().clamp(min=_MIN_MEAN_INCREASE)
            )
            model.weights = interpolate_to_target(
                request.compute_forget_mrr,
                initial_model,
                model,
                run.target_mrr + target_mrr_drop,
                min(1, score_matching_fraction),
            ).weights
        yield self.rounds

    def apply_gauss_newton_update(self, run: Run, retained_sample: UpdateSample, score_increases: Tensor) -> None:
        """Apply the smallest edit that raises the forgotten scores and preserves the scores of `retained_sample`.

        `score_increases` has one value for each of `run.request.forget_edges`. The edit is two damped Gauss–Newton
        steps, and keeps the embeddings' norms.
        """
        model = run.model
        forget_triples = run.request.forget_edges
        involved = torch.from_numpy(run.request.involved)
        forget_sample = UpdateSample(
            forget_triples, model.score(forget_triples) + score_increases, np.ones((len(forget_triples), 2), bool)
        )
        sample = concatenate_samples(
            forget_sample, retained_sample._replace(target_scores=model.score(retained_sample.directed_triples))
        )
        initial_embeddings = model.weights.entity[involved]
        for residual_fraction in _RESIDUAL_FRACTIONS:
            model.weights.entity[involved] = match_norms(
                self.compute_gauss_newton_step(model, sample, len(forget_triples), residual_fraction)[involved],
                initial_embeddings,
            )

    def compute_gauss_newton_step(
        self, model: Model, sample: UpdateSample, forget_count: int, residual_fraction: float
    ) -> Tensor:
        """Return the entity embeddings after one step, without changing `model`.

        The first `forget_count` triples of `sample` are the forgotten ones, whose residuals are multiplied by
        `residual_fraction`. The Jacobian is the largest allocation, and is freed when this method returns.
        """
        linearization_point = get_linearization_point(model.backbone, model.weights)
        phi = model.engine.compute_jacobian(linearization_point, sample.directed_triples, sample.endpoint_mask)
        rho = phi.scores - sample.target_scores
        rho[:forget_count] = residual_fraction * rho[:forget_count].clamp(max=0)
        return Response(phi, self.ridge, self.iterations).compute_shift(rho).add_(linearization_point.entity)

    def create_fine_tuner(self, run: Run, is_small_request: bool) -> Callable[[], object]:
        """Return a function that runs one fine-tuning pass over K on `run.model`. Its calls share an optimizer."""
        request, model, scale = run.request, run.model, run.model.scale
        is_trainable = request.involved & (request.degrees <= self.hub) if is_small_request else request.degrees > 0
        optimizer = model.create_optimizer(TrainableParameters(is_trainable, relations=False, preserve_norms=True))
        relative_learning_rate = min(self.rate * model.recipe.learning_rate / scale, _MAX_RELATIVE_LEARNING_RATE)
        learning_rate = scale * max(relative_learning_rate, self.small_heat if is_small_request else self.heat)
        if is_small_request:
            return lambda: train_local_epoch(model, optimizer, request.retain, is_trainable, learning_rate, run.rng)
        required_epochs = round(self.steps * model.recipe.batch_size / len(request.retain_edges))
        epochs = max(1, min(required_epochs, model.recipe.epochs // _RECIPE_EPOCH_DIVISOR))
        return lambda: [
            train_epoch(model, optimizer, request.retain_edges, learning_rate, run.rng) for _ in range(epochs)
        ]


def _randomize_embeddings(model: Model, entity_mask: Mask, rng: np.random.Generator) -> None:
    """Give the entities of `entity_mask` random embeddings of unchanged norm."""
    embeddings = model.weights.entity[mask := torch.from_numpy(entity_mask)]
    model.weights.entity[mask] = match_norms(
        torch.from_numpy(rng.standard_normal(embeddings.shape)).to(embeddings), embeddings
    )
