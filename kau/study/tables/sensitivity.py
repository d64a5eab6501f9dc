"""KAU's lead over each baseline as one assumption changes at a time."""

import pandas as pd

from kau.study.analysis.measurements import SETTING, Measurements

_KEY_COLUMNS = [*SETTING, "assumption", "variation"]
_INTERVAL_COLUMNS = [f"{name}{suffix}" for name in ("difference", "reduction") for suffix in ("", "_low", "_high")]


def compare_variations(measurements: Measurements, experiment: str) -> pd.DataFrame:
    """Return a row for each variation and baseline."""
    seeds = measurements.read("seeds", experiment).groupby([*_KEY_COLUMNS, "method"], sort=False, as_index=False)
    means = seeds.agg(n_seeds=("seed", "size"), depth=("depth", "mean"), leak_full=("leak_full", "mean"))
    intervals = measurements.read("intervals", experiment)[[*_KEY_COLUMNS, "method", *_INTERVAL_COLUMNS]]
    kau_rows = means.loc[means["method"] == "kau", [*_KEY_COLUMNS, "depth", "leak_full"]]
    rows = means[means["method"] != "kau"].merge(
        kau_rows.rename(columns={"depth": "kau_depth", "leak_full": "kau_leak_full"})
    )
    return rows.merge(intervals)


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per variation and baseline, from whichever of `sensitivity` and `training_seeds` were run."""
    experiments = [name for name in ("sensitivity", "training_seeds") if name in measurements.experiments]
    rows = pd.concat([compare_variations(measurements, name) for name in experiments], ignore_index=True)
    # Both experiments contain the reference variation.
    return rows.drop_duplicates([*_KEY_COLUMNS, "method"])
