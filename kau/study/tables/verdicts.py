"""The verdict on each method and control."""

import pandas as pd

from kau.study.analysis.measurements import ARM, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return the verdict and the check values of each release of the experiment `controls`."""
    checks = measurements.read("checks", "controls")
    return checks[[*ARM, *checks.columns.drop([*ARM, "target"])]]
