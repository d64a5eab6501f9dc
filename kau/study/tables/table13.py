"""Table 13: an update on never-trained triples only."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds
from kau.study.analysis.measurements import ARM, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return each arm's Leak under never-trained triples only, next to its Leak under the standard grid."""
    seeds = measurements.read_method_rows("seeds", "never_trained")
    rows = average_over_seeds(seeds, ARM, ["leak", "leak_full"], ["update", "epoch", "n_report", "n_full"])
    standard = measurements.read_method_rows("intervals")
    for frame, prefix in ((measurements.read_method_rows("intervals", "never_trained"), ""), (standard, "standard_")):
        rows[f"{prefix}kau_ratio"] = 1 - rows[ARM].merge(frame, on=ARM, how="left")["reduction"] / 100
    standard = rows[ARM].merge(standard, on=ARM, how="left")
    rows["standard_leak_full"] = standard["leak_full"]
    rows["percent_of_standard"] = (100 * rows["leak_full"] / standard["leak_full"]).where(standard["leak_full_low"] > 0)
    return rows
