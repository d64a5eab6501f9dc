"""The rule that judges one of the paper's claims."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from kau.auditing.statistics import Interval

DEFAULT_TOLERANCE = 0.25
"""The relative tolerance for a single value of the paper, unless the claim specifies a tolerance."""

Verdict = Literal["reproduced", "not reproduced", "inconclusive", "not run"]


class Claim(NamedTuple):
    """The range that a claim asserts for a quantity."""

    low: float
    high: float
    is_strict: bool = False
    """Whether the range excludes its bounds, as an ordering does."""

    @classmethod
    def from_ordering(cls, direction: str, neutral: float) -> Self:
        """Create the claim that a quantity is `above` or `below` (`direction`) the no-effect value `neutral`."""
        return cls(*{"above": (neutral, math.inf), "below": (-math.inf, neutral)}[direction], is_strict=True)

    @classmethod
    def from_magnitude(cls, low: float, high: float, tolerance: float = math.nan) -> Self:
        """Create the claim that a quantity is in `[low, high]`, widened by the absolute `tolerance`.

        If `tolerance` is NaN, a single value gets `DEFAULT_TOLERANCE`, and a range or a bound is not widened.
        """
        if math.isnan(tolerance):
            tolerance = DEFAULT_TOLERANCE * abs(low) if low == high else 0
        return cls(low - tolerance, high + tolerance)

    def contains(self, case: Interval) -> bool:
        """Return whether the whole interval `case` is inside the claimed range."""
        if self.is_strict:
            return self.low < case.low and case.high < self.high
        return self.low <= case.low and case.high <= self.high

    def excludes(self, case: Interval) -> bool:
        """Return whether the whole interval `case` is outside the claimed range."""
        if self.is_strict:
            return case.high <= self.low or case.low >= self.high
        return case.high < self.low or case.low > self.high


def judge_claim(claim: Claim, cases: Sequence[Interval]) -> Verdict:
    """Return the verdict on a claim about all `cases`, such as one per backbone. A NaN interval is inconclusive."""
    if not cases:
        return "not run"
    if any(map(claim.excludes, cases)):
        return "not reproduced"
    return "reproduced" if all(map(claim.contains, cases)) else "inconclusive"
