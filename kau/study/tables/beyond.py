"""This project's method compared with KAU, under the paper's protocol."""

import pandas as pd

from kau.study.analysis.aggregates import summarize_variants
from kau.study.analysis.measurements import Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm of the experiment `beyond`."""
    return summarize_variants(measurements, "beyond")
