"""Table 17: KAU's ablations."""

import pandas as pd

from kau.study.analysis.aggregates import summarize_variants
from kau.study.analysis.measurements import Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm of the experiment `ablations`."""
    return summarize_variants(measurements, "ablations")
