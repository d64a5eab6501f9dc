"""Statistical tests and intervals, compared with hand-computed values."""

import math

import numpy as np
import pytest

from kau.auditing.statistics import (
    bootstrap_means,
    compute_percentile_interval,
    estimate_seed_mean,
    run_mann_whitney_test,
    run_welch_test,
)


def test_welch_matches_closed_form_for_two_degrees_of_freedom():
    # Equal variances of 2 and two values each: t = −4/√2, and for 2 degrees p = 1 − |t|/√(2 + t²).
    t, p = run_welch_test(np.array([1.0, 3.0]), np.array([5.0, 7.0]))
    assert t == pytest.approx(-math.sqrt(8))
    assert p == pytest.approx(1 - math.sqrt(8 / 10))


def test_welch_does_not_pool_variances():
    # Only one sample varies, so there is one degree of freedom, where t is Cauchy. Pooling would give four.
    t, p = run_welch_test(np.array([0.0, 0.0, 0.0, 0.0]), np.array([2.0, 4.0]))
    assert t == pytest.approx(-3)
    assert p == pytest.approx(1 - 2 * math.atan(3) / math.pi)


def test_welch_is_undefined_for_one_seed():
    assert math.isnan(run_welch_test(np.array([1.0]), np.array([2.0])).p)


def test_mann_whitney_is_exact_for_seven_seeds():
    # Of the C(14, 7) = 3432 orders, one has U = 0 and one has U = 1; two-sided doubles them.
    low, high = np.arange(7.0), np.arange(7.0) + 7
    assert run_mann_whitney_test(low, high) == pytest.approx((0, 2 / 3432))
    low[6], high[0] = high[0], low[6]
    assert run_mann_whitney_test(low, high) == pytest.approx((1, 4 / 3432))
    assert run_mann_whitney_test(high, low) == pytest.approx((48, 4 / 3432))


def test_seed_mean_interval_matches_student_t():
    # The 97.5% quantile of t with 2 degrees of freedom is 4.3027, and the standard error is 1/√3.
    half_width = 4.3027 / math.sqrt(3)
    assert estimate_seed_mean(np.array([1.0, 2.0, 3.0])) == pytest.approx((2, 2 - half_width, 2 + half_width), abs=1e-4)


def test_bootstrap_interval_matches_normal_interval():
    # The mean of 2,500 Bernoulli(0.5) values has a standard error of 0.01.
    means = bootstrap_means(np.array([[0.0, 1.0] * 1250]), 4000, seed=0)
    assert compute_percentile_interval(means[0]) == pytest.approx((0.5, 0.5 - 0.0196, 0.5 + 0.0196), abs=1e-3)


def test_bootstrap_resamples_are_paired(rng):
    shared = rng.normal(size=500)
    first, second = bootstrap_means(np.array([shared, shared + 0.01]), 200, seed=0)
    assert compute_percentile_interval(first - second) == pytest.approx((-0.01, -0.01, -0.01))
