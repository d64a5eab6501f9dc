"""Table 15: realised recovery by quintile of the predicted recovery."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds
from kau.study.analysis.measurements import SETTING, Measurements

_COLUMNS = [*SETTING, "method", "seed", "form", "quintile", "pearson", "spearman", "predicted", "realised", "n_facts"]


def summarize_predictions(measurements: Measurements) -> pd.DataFrame:
    """Return one row per seed, response form and quintile. The frame is empty if KAU is not among the methods."""
    return measurements.read("predictions", "diagnostics").reindex(columns=_COLUMNS)


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return the predicted and realised recovery per response form and quintile, averaged over seeds."""
    keys = [*SETTING, "form", "quintile"]
    return average_over_seeds(summarize_predictions(measurements), keys, ["predicted", "realised"], ["n_facts"])
