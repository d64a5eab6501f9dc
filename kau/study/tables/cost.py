"""The cost of a release (the paper's B.10)."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds
from kau.study.analysis.measurements import ARM, SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return each arm's mean run time, and its speedup in CPU time over training the oracle."""
    seeds = measurements.read("seeds")
    seeds = seeds[~seeds["method"].isin(["original", "oracle-2"])]
    rows = average_over_seeds(seeds, ARM, ["seconds", "cpu_seconds"], ["threads", "steps"])
    retraining_cpu_seconds = rows[SETTING].merge(rows[rows["method"] == "oracle"], on=SETTING, how="left")[
        "cpu_seconds"
    ]
    return rows.assign(
        steps=rows["steps"].astype("Int64"), speedup_over_retraining=retraining_cpu_seconds / rows["cpu_seconds"]
    )
