"""The epoch loop that runs a method, its stopping criteria and the selection of the release."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.randomness import create_rng
from kau.unlearning.interpolation import interpolate_to_target
from kau.unlearning.methods.base import Method, Run
from kau.unlearning.oracle_estimate import estimate_oracle_scores
from kau.unlearning.request import Request

_MAX_EXTRAPOLATION = 1.5
"""Maximum factor by which an edit that ends below the target depth is extrapolated."""
_MAX_ATTEMPTS = 4
"""Maximum runs without an oracle. Each retry of a too shallow run doubles the scalable hyperparameters."""
_RELATIVE_LEARNING_RATE = 0.01
"""The learning rate that methods' settings are multiples of, as a fraction of the model's scale."""
_LOGGER = logging.getLogger(__name__)

Metadata = TypeVar("Metadata")


class Checkpoint(NamedTuple):
    """The progress and the development metrics of a run after `epoch` epochs and `steps` forgetting steps."""

    epoch: int
    steps: int
    forget_mrr: float
    """Measured on the development subset, as is `retain_mrr`."""
    retain_mrr: float


class Release(NamedTuple):
    """An unlearned model and the checkpoint from which it was taken or interpolated."""

    model: Model
    checkpoint: Checkpoint


def iterate_epochs(edits: Iterator[int], run: Run, max_epochs: int) -> Iterator[int]:
    """Advance `edits`, a method's `edit(run)`, and yield its step count after each epoch until either ends.

    Raises `KauError` if `edits` ends before its first epoch.
    """
    for run.epoch in range(max_epochs):
        if (step_count := next(edits, None)) is None:
            if run.epoch == 0:
                raise KauError("the method's `edit` ended without yielding; it must yield once after each epoch")
            return
        _LOGGER.debug("Unlearning epoch %d ended after %d steps.", run.epoch + 1, step_count)
        yield step_count


def run_epochs(edits: Iterator[int], run: Run, max_epochs: int) -> int:
    """Run all of `iterate_epochs`, and return the final step count."""
    return deque(iterate_epochs(edits, run, max_epochs), maxlen=1)[0]


def _create_run(request: Request, seed: int) -> Run:
    return Run(request, request.original.copy(), create_rng(seed, "unlearning"))


def compute_checkpoint_score(checkpoint: Checkpoint, forgetting_weight: float) -> float:
    """Return `w·(drop in forget MRR) + (1 − w)·(retained MRR)`, less a constant, where `w` is `forgetting_weight`."""
    return (1 - forgetting_weight) * checkpoint.retain_mrr - forgetting_weight * checkpoint.forget_mrr


def iterate_releases(method: Method, request: Request, seed: int) -> Iterator[Release]:
    """Yield the best checkpoint so far after each epoch, up to `method.epochs`."""
    run = _create_run(request, seed)
    best_release = None
    forgetting_weight = method.forgetting_weight
    for step_count in iterate_epochs(method.edit(run), run, method.epochs):
        checkpoint = Checkpoint(run.epoch + 1, step_count, *request.compute_development_mrr(run.model))
        if best_release is None or compute_checkpoint_score(checkpoint, forgetting_weight) > compute_checkpoint_score(
            best_release.checkpoint, forgetting_weight
        ):
            best_release = Release(run.model.copy(), checkpoint)
        yield best_release


def run_method(method: Method, request: Request, seed: int) -> Release:
    """Return the best checkpoint of all of `method.epochs`."""
    return deque(iterate_releases(method, request, seed), maxlen=1)[0]


def _stop_at_target(
    original: Model,
    candidates: Iterable[tuple[Model, Metadata]],
    measure_mrr: Callable[[Model], float],
    target_mrr: float,
    tolerance: float,
) -> tuple[Model, Metadata, bool]:
    """Interpolate to `target_mrr` between the first candidate that reaches it and the preceding model.

    Returns:
        The model, that candidate's metadata, and whether `target_mrr` was reached. If it was not, the model and the
        metadata are the last candidate's.
    """
    previous_model = original
    for model, metadata in candidates:
        if model is not previous_model and measure_mrr(model) <= target_mrr:
            return interpolate_to_target(measure_mrr, previous_model, model, target_mrr, 1, tolerance), metadata, True
        previous_model = model
    return model, metadata, False


def unlearn_to_depth(
    method: Method,
    request: Request,
    seed: int,
    measure_mrr: Callable[[Model], float],
    target_mrr: float,
    tolerance: float,
) -> Release:
    """Return a release whose `measure_mrr` is within `tolerance` of `target_mrr`, if the method can reach it.

    The method receives only `request`, so `measure_mrr` and `target_mrr` may come from an oracle.
    """
    original = request.original
    releases = iterate_releases(method, request, seed)
    model, checkpoint, is_reached = _stop_at_target(original, releases, measure_mrr, target_mrr, tolerance)
    if not is_reached:
        model = interpolate_to_target(measure_mrr, original, model, target_mrr, _MAX_EXTRAPOLATION, tolerance)
    return Release(model, checkpoint)


def unlearn_to_target(method: Method, request: Request, seed: int) -> tuple[Model, float]:
    """Run `method` without an oracle, until the forget MRR reaches the estimated MRR of unseen triples.

    Returns:
        The release and that target MRR. If no attempt reaches the target, the release is the last attempt's result.
    """
    if method.epochs == 1 and not method.scalable_hyperparameters:
        run = _create_run(request, seed)
        run_epochs(method.edit(run), run, 1)
        if run.target_mrr is None:
            run.target_mrr = estimate_oracle_scores(request, run.rng).target_mrr
        return run.model, run.target_mrr
    target_mrr = estimate_oracle_scores(request, create_rng(seed, "reference")).target_mrr
    original = request.original
    recipe = original.recipe.model_copy(update={"learning_rate": _RELATIVE_LEARNING_RATE * original.scale})
    request = replace(request, original=replace(original, recipe=recipe))
    for attempt in range(_MAX_ATTEMPTS if method.scale_hyperparameters(2) != method else 1):
        run = _create_run(request, seed)
        step_counts = iterate_epochs(method.scale_hyperparameters(2**attempt).edit(run), run, method.epochs)
        candidates = ((run.model.copy(), step_count) for step_count in step_counts)
        model, _, is_reached = _stop_at_target(request.original, candidates, request.compute_forget_mrr, target_mrr, 0)
        if is_reached:
            break
    return replace(model, recipe=original.recipe), target_mrr
