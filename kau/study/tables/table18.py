"""Table 18: the alternative objectives in full."""

import pandas as pd

from kau.study.analysis.aggregates import summarize_variants
from kau.study.analysis.measurements import Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm of the experiment `objectives`."""
    return summarize_variants(measurements, "objectives")
