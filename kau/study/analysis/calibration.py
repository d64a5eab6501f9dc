"""The rule that chooses a grid's levels from an oracle's cells. `docs/method.md` states it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

MIN_RETENTION = 0.98
"""The fraction of its retained MRR that the oracle must keep under a benign update."""
_MIN_STABLE_FRACTION = 0.75
"""The fraction of a benign level's cells in which the oracle's forget MRR must not fall beyond noise."""
_NEIGHBOUR_LEVELS = 2
"""Neighbour counts per grid."""
_RATE_LEVELS = 4
"""Rates per neighbour count. With two counts, three fractions of U and two of K, this gives the paper's 48 updates."""


def choose_next_rate(rates: Sequence[float], retention: Mapping[float, float]) -> float | None:
    """Return the next of `rates` to measure, or None once the highest rate that keeps `MIN_RETENTION` is known.

    `retention` maps each measured rate to its lowest retention. The search starts at the median rate, and also covers
    the lower rates that a grid needs.
    """
    sorted_rates = sorted(rates)
    if not retention:
        return sorted_rates[(len(sorted_rates) - 1) // 2]
    damaging_indices = [sorted_rates.index(rate) for rate, value in retention.items() if value < MIN_RETENTION]
    if not damaging_indices and max(retention) < sorted_rates[-1]:
        return sorted_rates[sorted_rates.index(max(retention)) + 1]
    stop = max(_RATE_LEVELS, min(damaging_indices, default=len(sorted_rates)))
    return next((rate for rate in reversed(sorted_rates[:stop][-_RATE_LEVELS:]) if rate not in retention), None)


def _evaluate_candidates(cells: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield a row for each count of neighbours with each run of adjacent rates."""
    for neighbours, group in cells.groupby("neighbours"):
        sorted_rates = sorted(group["rate"].unique())
        for start in range(max(1, len(sorted_rates) - _RATE_LEVELS + 1)):
            rates = sorted_rates[start : start + _RATE_LEVELS]
            grid_cells = group[group["rate"].isin(rates)]
            final_cells = grid_cells[grid_cells["epoch"] == grid_cells["epoch"].max()]
            retention = (1 + grid_cells["retain_change"] / grid_cells["retain_mrr"]).min()
            learns_new_triples = (final_cells["new_change"] > final_cells["new_noise"]).all()
            stable_fraction = (grid_cells["forget_change"] >= -grid_cells["forget_noise"]).mean()
            yield {
                "neighbours": neighbours,
                "rates": " ".join(f"{rate:g}" for rate in rates),
                "min_retention": 100 * retention,
                "min_new_gain": final_cells["new_change"].min(),
                "mean_new_gain": final_cells["new_change"].mean(),
                "mean_forget_change": grid_cells["forget_change"].mean(),
                "stable_cells": 100 * stable_fraction,
                "benign": bool(
                    retention >= MIN_RETENTION and learns_new_triples and stable_fraction >= _MIN_STABLE_FRACTION
                ),
            }


def choose_levels(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the candidates of one backbone's `cells`, with the flags `benign` and `chosen`."""
    candidates = pd.DataFrame(list(_evaluate_candidates(cells)))
    benign_candidates = candidates[candidates["benign"]].sort_values("mean_new_gain", ascending=False)
    return candidates.assign(
        chosen=candidates.index.isin(benign_candidates.drop_duplicates("neighbours").index[:_NEIGHBOUR_LEVELS])
    )
