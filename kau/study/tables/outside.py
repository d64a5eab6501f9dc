"""Leak under updates that no method was tuned for."""

import pandas as pd

from kau.auditing.statistics import NORMAL_QUANTILE
from kau.study.analysis.measurements import ARM, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return each arm's peak Leak under each scenario, with its 95% interval over triples."""
    keys = [*ARM, "stress"]
    curves = measurements.read("stresses", "outside").groupby([*keys, "epoch"], sort=False, as_index=False)
    means = curves.agg(n_seeds=("seed", "size"), leak=("leak", "mean"), error=("error", "mean"))
    peaks = means.loc[means.groupby(keys, sort=False)["leak"].idxmax()]
    half_width = NORMAL_QUANTILE * peaks.pop("error")
    return peaks.assign(leak_low=peaks["leak"] - half_width, leak_high=peaks["leak"] + half_width)
