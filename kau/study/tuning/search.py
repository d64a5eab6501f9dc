"""Sampling the settings of tuning trials, and selecting the best trial."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from pydantic import Field

from kau.support.config import BaseConfig
from kau.support.randomness import create_rng

_DEPTH_THRESHOLD = 0.85
"""A trial is too weak if it ends below this depth, and too strong if its first epoch exceeds it."""
_MIN_CORRECTED_DEPTH = 0.4
"""Lower bound on the depth that a correction divides by, which limits the correction to a factor of 2.5."""
_FIRST_EPOCH_DEPTH = 0.5
"""The depth after one epoch to which a trial that is too strong is scaled down."""


class Tuning(BaseConfig):
    """The settings of the hyperparameter search."""

    trials: int = Field(12, ge=1)
    seed: int = Field(0, ge=0)
    deepest: float = Field(1.3, gt=0)
    """A trial stops once its release exceeds this depth."""


def sample_trial_settings(search: Mapping[str, Sequence[Any]], count: int, seed: int) -> list[dict[str, Any]]:
    """Return up to `count` distinct points of `search` that use each key's values about equally often."""
    keys = sorted(search)
    sizes = [len(search[key]) for key in keys]
    if math.prod(sizes) <= count:
        points = dict.fromkeys(product(*map(range, sizes)))
    else:
        rng = create_rng(seed, "trials")
        points = {}
        while len(points) < count:
            columns = [rng.permutation(np.resize(rng.permutation(size), count)).tolist() for size in sizes]
            points.update(dict.fromkeys(zip(*columns, strict=True)))
    return [{key: search[key][index] for key, index in zip(keys, point, strict=True)} for point in list(points)[:count]]


def compute_scale_correction(depths: Sequence[float], epochs: int) -> float:
    """Return the factor for later trials' scalable hyperparameters, given one trial's depth after each epoch.

    `epochs` is that trial's epoch budget. A search space chosen on one graph can be far too weak or too strong for
    another.
    """
    if depths[-1] < _DEPTH_THRESHOLD or epochs == 1:
        return 1 / max(depths[-1], _MIN_CORRECTED_DEPTH)
    return _FIRST_EPOCH_DEPTH / depths[0] if depths[0] > _DEPTH_THRESHOLD else 1.0


def compute_tuning_loss(target: float, depth: float, retention: float) -> float:
    """Return `│target − depth│ + max(0, 1 − retention)`, where `retention` is the retained MRR over the oracle's."""
    return abs(target - depth) + max(0.0, 1 - retention)


def select_best_settings(trials: Sequence[Mapping[str, Any]], target: float) -> dict[str, Any]:
    """Return the settings, including the epoch budget, with the lowest tuning loss for the depth `target`."""
    candidates = [(trial["settings"], budget) for trial in trials for budget in trial["budgets"]]
    if len(candidates) > 1:
        candidates.sort(key=lambda pair: compute_tuning_loss(target, pair[1]["depth"], pair[1]["retention"]))
    settings, budget = candidates[0]
    return {**settings, "epochs": budget["epochs"]}


def select_matched_settings(trials: Sequence[Mapping[str, Any]], target: float) -> dict[str, Any]:
    """Return the settings with the highest retention when interpolated to the depth `target`.

    If no trial reaches `target`, the lowest tuning loss decides. Unlike `select_best_settings`, this does not depend on
    which trial happens to end an epoch nearest the target.
    """

    def compute_trial_loss(trial: Mapping[str, Any]) -> float:
        points = [(0.0, 1.0), *((budget["depth"], budget["retention"]) for budget in trial["budgets"])]
        for (low_depth, low_retention), (high_depth, high_retention) in pairwise(points):
            if high_depth >= target:
                return -float(np.interp(target, [low_depth, high_depth], [low_retention, high_retention]))
        return min(compute_tuning_loss(target, *point) for point in points)

    best_trial = min(trials, key=compute_trial_loss) if len(trials) > 1 else trials[0]
    return dict(best_trial["settings"])
