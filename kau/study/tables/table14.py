"""Table 14: which embeddings cause the recovery."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds, estimate_noise
from kau.study.analysis.measurements import ARM, Measurements

_EMBEDDING_GROUPS = ["involved", "others", "relations"]
_CHANGE_COLUMNS = ["change", *_EMBEDDING_GROUPS]


def compute_fractions(measurements: Measurements) -> pd.DataFrame:
    """Return each embedding group's percentage of the change in forget MRR, per seed.

    There are rows for each release, its oracle, and their difference, which is Leak.
    """
    rows = measurements.read("rows", "diagnostics")
    release, oracle = (rows[rows["model"] == model] for model in ("release", "oracle"))
    # A release's change can be near zero while the oracle's is not, and fractions of it would be noise.
    leak = release.assign(model="difference")
    keys = [*ARM, "target"]
    leak[_CHANGE_COLUMNS] -= (
        release[keys].merge(oracle.drop_duplicates(keys), on=keys, how="left")[_CHANGE_COLUMNS].to_numpy()
    )
    rows = pd.concat([rows, leak], ignore_index=True)
    change = rows["change"].where(rows["change"].abs() > estimate_noise(measurements, rows, "n_full", "diagnostics"))
    return rows.assign(**{f"{group}_percent": 100 * rows[group] / change for group in _EMBEDDING_GROUPS})


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return `compute_fractions` averaged over seeds."""
    averaged_columns = [*_CHANGE_COLUMNS, *(f"{group}_percent" for group in _EMBEDDING_GROUPS)]
    return average_over_seeds(compute_fractions(measurements), [*ARM, "model"], averaged_columns, ["n_full"])
