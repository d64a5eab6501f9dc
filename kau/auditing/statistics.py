"""Hypothesis tests over seeds, and confidence intervals over seeds or triples."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from kau.auditing.metrics import Values
from kau.support.randomness import create_rng

CONFIDENCE_LEVEL = 0.95
"""The coverage of every two-sided interval."""
NORMAL_QUANTILE = float(stats.norm.ppf((1 + CONFIDENCE_LEVEL) / 2))
"""The half width of a normal confidence interval, in standard errors."""


class HypothesisTestResult(NamedTuple):
    """A test statistic and its p-value."""

    statistic: float
    p: float


class Interval(NamedTuple):
    """A point estimate and the bounds of its confidence interval."""

    value: float
    low: float
    high: float


def run_welch_test(first_sample: Values, second_sample: Values) -> HypothesisTestResult:
    """Run Welch's two-sided t-test. The result is NaN if a sample has fewer than two values or both are constant."""
    if min(len(first_sample), len(second_sample)) < 2 or np.ptp(first_sample) == np.ptp(second_sample) == 0:
        return HypothesisTestResult(math.nan, math.nan)
    result = stats.ttest_ind(first_sample, second_sample, equal_var=False)
    return HypothesisTestResult(float(result.statistic), float(result.pvalue))


def run_mann_whitney_test(first_sample: Values, second_sample: Values) -> HypothesisTestResult:
    """Run the two-sided Mann–Whitney test, which is exact for up to eight seeds without ties.

    The statistic is the `U` of `first_sample`.
    """
    result = stats.mannwhitneyu(first_sample, second_sample, alternative="two-sided")
    return HypothesisTestResult(float(result.statistic), float(result.pvalue))


def estimate_seed_mean(values: Values) -> Interval:
    """Return the mean of `values` with Student's t-interval, whose bounds are NaN for one seed."""
    mean = float(np.mean(values))
    half_width = (
        stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, len(values) - 1) * stats.sem(values) if len(values) > 1 else math.nan
    )
    return Interval(mean, mean - half_width, mean + half_width)


def estimate_ratio(numerator: Values, denominator: Values) -> Interval:
    """Return the ratio of two means over paired seeds, with an interval by the delta method.

    The longer array is truncated. The result is NaN unless the denominator's whole interval is positive.
    """
    seed_count = min(len(numerator), len(denominator))
    if not (denominator_mean := estimate_seed_mean(denominator[:seed_count])).low > 0:
        return Interval(math.nan, math.nan, math.nan)
    ratio = float(np.mean(numerator[:seed_count])) / denominator_mean.value
    residual = estimate_seed_mean(numerator[:seed_count] - ratio * denominator[:seed_count])
    return Interval(
        ratio, ratio + residual.low / denominator_mean.value, ratio + residual.high / denominator_mean.value
    )


def bootstrap_means(per_triple: Values, resample_count: int, seed: int) -> Values:
    """Return each row's mean followed by its bootstrap means, with shape `(rows, 1 + resample_count)`.

    `per_triple` has shape `(rows, triples)`. All rows use the same resampled triples, so their means are paired.
    """
    rng = create_rng(seed, "bootstrap")
    triple_count = per_triple.shape[1]
    resampled_counts = (
        np.bincount(rng.integers(0, triple_count, triple_count), minlength=triple_count) for _ in range(resample_count)
    )
    return np.array([per_triple.mean(axis=1), *((per_triple * counts).mean(axis=1) for counts in resampled_counts)]).T


def compute_percentile_interval(means: Values) -> Interval:
    """Return the percentile interval of one row of `bootstrap_means`, or of an elementwise function of its rows."""
    low, high = np.quantile(means[1:], [(1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2])
    return Interval(float(means[0]), float(low), float(high))
