"""Table 11: everything that was measured on the second data set."""

import pandas as pd

from kau.study.analysis.aggregates import label_sources, summarize_experiment
from kau.study.analysis.measurements import Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm on the second data set, or on the first if there is only one."""
    rows = summarize_experiment(measurements, ["exrec_full", "rer_full"])
    return label_sources(rows[rows["dataset"] == rows["dataset"].unique()[:2][-1]])
