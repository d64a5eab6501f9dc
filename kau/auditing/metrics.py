"""Depth and recovery metrics. Arguments are forget MRRs `m`; a curve's last axis is the epoch `t`, from 0."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def _compute_ratio(numerator: Values, denominator: Values | float) -> Values:
    """Divide elementwise, with NaN where `denominator` is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def compute_depth(original: float, release: Values | float, oracle: float) -> Values:
    """Return `(m_original − m_release(0)) / (m_original − m_oracle(0))`, or NaN if the denominator is 0.

    At depth 1 the release lowers the forget MRR as much as retraining does.
    """
    return _compute_ratio(np.asarray(original - release), original - oracle)


def compute_exrec(release: Values, oracle: Values) -> Values:
    """Return `ExRec(t) = m_release(t) − m_oracle(t)`."""
    return release - oracle


def compute_leak(release: Values, oracle: Values) -> Values:
    """Return `Leak(t) = ExRec(t) − ExRec(0)`."""
    exrec = compute_exrec(release, oracle)
    return exrec - exrec[..., :1]


def compute_rer(release: Values, oracle: Values, original: float) -> Values:
    """Return `100 · Leak(t) / (m_original − m_release(0))`, or NaN if the denominator is 0.

    This is the percentage of the removed forget MRR that the release regained beyond the oracle.
    """
    return _compute_ratio(100 * compute_leak(release, oracle), original - release[..., :1])
