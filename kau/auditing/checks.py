"""Checks of whether a release is equivalent to a model that was never trained on the forgotten triples.

Leak alone is minimized by an unchanged model or by scaled-up embeddings, so each check rejects releases that could pass
the others. A check passes only if its whole confidence interval is within its limits, so noise never helps a release.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from kau.auditing.examination import Examination
from kau.auditing.metrics import Values
from kau.auditing.statistics import NORMAL_QUANTILE, Interval
from kau.graph.ranks import Ranks, compute_reciprocal_ranks

MAX_DEPTH_ERROR = 0.2
"""Maximum absolute difference between the depth and 1."""
MAX_LEAK = 10.0
"""Default maximum Leak, as a percentage of the oracles' drop in forget MRR."""
MAX_DISTANCE = 1.25
"""Maximum log-rank distance from the oracles, as a multiple of the distance between two oracles."""
MAX_AUC_ERROR = 0.05
"""Maximum absolute difference between the release's AUC and the oracles'."""
MIN_LEARNING = 0.7
"""Minimum gain in the new triples' MRR under an update, as a fraction of the reference models' gain."""
MIN_UTILITY = 0.95
"""Minimum MRR on test triples and on retained neighbours, as a fraction of the reference models' MRR."""
MAX_NORM_RATIO = 1.5
"""Maximum factor, in either direction, between the involved embeddings' median norm and the original's."""
_MIN_DROP_PERCENT = 1
"""Without an oracle, the minimum drop in forget MRR, as a percentage of the original's forget MRR."""
_MAX_RECOVERY_PERCENT = 100
"""Without an oracle, the maximum gain beyond the original's, as a percentage of the drop in forget MRR."""
_MIN_SAMPLE_SIZE = 20
"""Below this, reciprocal ranks can all agree by chance, and their standard error is not an estimate of noise."""

Outcome = Literal["passed", "failed", "inconclusive"]
_UNMEASURED = Interval(math.nan, math.nan, math.nan)
_NEEDS_NEW_TRIPLES = "it needs triples that the original never saw (--new-facts)"


class Check(NamedTuple):
    """An estimate with its 95% interval over triples, and the limits `low` and `high` on it."""

    estimate: Interval
    low: float = -math.inf
    high: float = math.inf
    missing: str | None = None
    """Why the check was not made, if it lacks an input."""
    undefined: str | None = None
    """Why the estimate is undefined although the inputs were given."""

    @property
    def status(self) -> Outcome | Literal["not checked"]:
        """`passed` if the whole interval is within the limits, and `failed` if all of it is outside them."""
        if self.missing:
            return "not checked"
        if self.low <= self.estimate.low and self.estimate.high <= self.high:
            return "passed"
        return "failed" if self.estimate.high < self.low or self.estimate.low > self.high else "inconclusive"

    @property
    def reason(self) -> str | None:
        """Why the check neither passed nor failed."""
        if self.status == "inconclusive":
            return self.undefined or "the interval crosses a limit; audit more triples, or use more oracles"
        return self.missing


CHECK_DESCRIPTIONS = {
    "depth": "The decrease in the forget MRR, as a fraction of the decrease from the original to the oracles.",
    "leak": "The largest Leak under any update, as a percentage of the decrease from the original to the oracles.",
    "distance": "Mean │Δ log rank│ per triple from the oracles, as a multiple of that between two oracles.",
    "auc": "The absolute difference from the oracles' AUC for separating forgotten from never-trained triples.",
    "learning": "The gain in the new triples' MRR under an update, as a fraction of the oracles'.",
    "test": "MRR on held-out triples, as a fraction of the oracles'.",
    "neighbours": "MRR on retained triples that contain an involved entity, as a fraction of the oracles'.",
    "lengths": "The median norm of the involved entities' embeddings, as a multiple of the original's.",
}
WEAK_CHECK_DESCRIPTIONS = {
    "fall": "The decrease in the forget MRR, as a percentage of the original's.",
    "level": "The forget MRR minus the MRR of triples that the model was never trained on.",
    "recovery": "The largest gain in forget MRR beyond the original's in any update, as a percentage of the decrease.",
    **{
        name: CHECK_DESCRIPTIONS[name].replace("oracles'", "original's")
        for name in ("learning", "test", "neighbours", "lengths")
    },
}


def _compute_half_width(per_triple: Values) -> Values:
    """Return the half width of the interval of a mean over the last axis."""
    triple_count = per_triple.shape[-1]
    if triple_count < _MIN_SAMPLE_SIZE:
        return np.full(per_triple.shape[:-1], np.inf)
    return NORMAL_QUANTILE * per_triple.std(axis=-1, ddof=1) / math.sqrt(triple_count)


def _check_ratio(
    numerator: Values, denominator: Values, denominator_name: str, low: float = -math.inf, high: float = math.inf
) -> Check:
    """Check a ratio of means over paired triples, the last axis. If `numerator` has rows, the maximum is checked."""
    if denominator.mean() <= _compute_half_width(denominator):
        triple_count = len(denominator)
        return Check(
            _UNMEASURED, low, high, undefined=f"{denominator_name} is within noise of 0 on {triple_count:,} triples"
        )
    ratios = np.atleast_2d(numerator).mean(axis=-1) / denominator.mean()
    # The delta method, which includes the denominator's noise.
    half_widths = _compute_half_width(numerator - ratios[:, None] * denominator) / denominator.mean()
    return Check(Interval(*(float((ratios + sign * half_widths).max()) for sign in (0, -1, 1))), low, high)


def _average_reciprocal_ranks(ranks: Sequence[Ranks]) -> Values:
    return np.mean([compute_reciprocal_ranks(model_ranks) for model_ranks in ranks], axis=0)


def _compute_placements(examination: Examination) -> tuple[Values, Values]:
    """Return the AUC's terms for each forgotten and each never-trained triple (DeLong et al., 1988).

    Either has the AUC as its mean: the probability that a forgotten triple scores lower than a never-trained one.
    """
    forgotten_scores, unseen_scores = examination.forgotten_scores, examination.unseen_scores
    forgotten_ranks, unseen_ranks = np.split(
        stats.rankdata(np.concatenate([forgotten_scores, unseen_scores])), [len(forgotten_scores)]
    )
    return (
        1 - (forgotten_ranks - stats.rankdata(forgotten_scores)) / len(unseen_scores),
        (unseen_ranks - stats.rankdata(unseen_scores)) / len(forgotten_scores),
    )


def _check_auc(release: Examination, oracles: Sequence[Examination]) -> Check:
    if not len(release.unseen_scores):
        return Check(_UNMEASURED, missing=_NEEDS_NEW_TRIPLES)
    differences = [
        actual - np.mean(references, axis=0)
        for actual, *references in zip(*map(_compute_placements, (release, *oracles)), strict=True)
    ]
    auc_error = abs(differences[0].mean())
    half_width = math.hypot(*map(_compute_half_width, differences))
    return Check(Interval(auc_error, max(0, auc_error - half_width), auc_error + half_width), high=MAX_AUC_ERROR)


def _compute_rank_distance(first: Examination, second: Examination) -> Values:
    return np.abs(np.log(first.forgotten) - np.log(second.forgotten)).mean(axis=-1, dtype=np.float64)


def _check_distance(release: Examination, oracles: Sequence[Examination]) -> Check:
    if len(oracles) < 2:
        return Check(_UNMEASURED, missing="it needs two oracles (--retrain 2)")
    actual = np.mean([_compute_rank_distance(release, oracle) for oracle in oracles], axis=0)
    reference = np.mean([_compute_rank_distance(*pair) for pair in combinations(oracles, 2)], axis=0)
    return _check_ratio(actual, reference, "the distance between the oracles", high=MAX_DISTANCE)


def compute_leaks(release: Examination, references: Sequence[Examination]) -> Values:
    """Return Leak, with a row for each update and evaluation epoch and a column for each triple."""
    gains = [
        compute_reciprocal_ranks(examination.relearned) - compute_reciprocal_ranks(examination.forgotten)
        for examination in (release, *references)
    ]
    return np.asarray(gains[0] - np.mean(gains[1:], axis=0))


def _check_utility(release: Examination, original: Examination, references: Sequence[Examination]) -> dict[str, Check]:
    def check_fraction(
        per_model: list[Values], min_fraction: float, denominator_name: str, missing_reason: str
    ) -> Check:
        if not len(per_model[0]):
            return Check(_UNMEASURED, missing=missing_reason)
        return _check_ratio(per_model[0], np.mean(per_model[1:], axis=0), denominator_name, low=min_fraction)

    models = (release, *references)
    norm_ratio = float(np.median(release.lengths) / np.median(original.lengths))
    gains = [np.diff(compute_reciprocal_ranks(model.unseen), axis=0)[0] for model in models]
    test_reciprocal_ranks = [compute_reciprocal_ranks(model.test) for model in models]
    neighbour_reciprocal_ranks = [compute_reciprocal_ranks(model.neighbours) for model in models]
    return {
        "learning": check_fraction(gains, MIN_LEARNING, "the reference's gain in MRR", _NEEDS_NEW_TRIPLES),
        "test": check_fraction(
            test_reciprocal_ranks, MIN_UTILITY, "the reference's MRR", "it needs held-out triples (--holdout)"
        ),
        "neighbours": check_fraction(
            neighbour_reciprocal_ranks,
            MIN_UTILITY,
            "the reference's MRR",
            "no retained triple shares an entity with a forgotten one",
        ),
        # Measured on every involved embedding, so there is no sampling error.
        "lengths": Check(Interval(norm_ratio, norm_ratio, norm_ratio), 1 / MAX_NORM_RATIO, MAX_NORM_RATIO),
    }


def run_checks(
    release: Examination, original: Examination, oracles: Sequence[Examination], max_leak: float = MAX_LEAK
) -> dict[str, Check]:
    """Return the checks of `CHECK_DESCRIPTIONS`. `max_leak` is a percentage of the oracle's drop in MRR."""
    original_reciprocal_ranks = compute_reciprocal_ranks(original.forgotten)
    drop = original_reciprocal_ranks - _average_reciprocal_ranks([examination.forgotten for examination in oracles])
    drop_name = "the oracles' drop in MRR"
    return {
        "depth": _check_ratio(
            original_reciprocal_ranks - compute_reciprocal_ranks(release.forgotten),
            drop,
            drop_name,
            1 - MAX_DEPTH_ERROR,
            1 + MAX_DEPTH_ERROR,
        ),
        "leak": _check_ratio(100 * compute_leaks(release, oracles), drop, drop_name, high=max_leak),
        "distance": _check_distance(release, oracles),
        "auc": _check_auc(release, oracles),
        **_check_utility(release, original, oracles),
    }


def run_weak_checks(release: Examination, original: Examination) -> dict[str, Check]:
    """Return the checks of `WEAK_CHECK_DESCRIPTIONS`, which need no oracle. They can only detect a failure."""
    original_reciprocal_ranks = compute_reciprocal_ranks(original.forgotten)
    release_reciprocal_ranks = compute_reciprocal_ranks(release.forgotten)
    unseen_reciprocal_ranks = compute_reciprocal_ranks(np.concatenate([release.unseen[0], release.test]))
    level_check = Check(_UNMEASURED, missing="it needs triples that the original never saw (--new-facts or --holdout)")
    if len(unseen_reciprocal_ranks):
        limit = MAX_DEPTH_ERROR * abs(original_reciprocal_ranks.mean() - unseen_reciprocal_ranks.mean())
        mrr_difference = release_reciprocal_ranks.mean() - unseen_reciprocal_ranks.mean()
        half_width = math.hypot(
            _compute_half_width(release_reciprocal_ranks), _compute_half_width(unseen_reciprocal_ranks)
        )
        level_check = Check(
            Interval(mrr_difference, mrr_difference - half_width, mrr_difference + half_width), -limit, limit
        )
    return {
        "fall": _check_ratio(
            100 * (original_reciprocal_ranks - release_reciprocal_ranks),
            original_reciprocal_ranks,
            "the original's MRR",
            low=_MIN_DROP_PERCENT,
        ),
        "level": level_check,
        # An update lowers the original's MRR on the forgotten triples, so even an oracle is well above 0.
        "recovery": _check_ratio(
            100 * compute_leaks(release, [original]),
            original_reciprocal_ranks - release_reciprocal_ranks,
            "the drop in MRR",
            high=_MAX_RECOVERY_PERCENT,
        ),
        **_check_utility(release, original, [original]),
    }


def decide_verdict(checks: Mapping[str, Check]) -> Outcome:
    """Return `failed` if any check failed, and otherwise `passed` or `inconclusive`.

    `passed` requires that depth and Leak were measured against an oracle, and that no check is inconclusive.
    """
    statuses = {check.status for check in checks.values()}
    if "failed" in statuses:
        return "failed"
    return "passed" if "inconclusive" not in statuses and {"depth", "leak"} <= checks.keys() else "inconclusive"
