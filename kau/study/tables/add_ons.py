"""GraphDPO with defences against relearning (the paper's §5.4)."""

import pandas as pd

from kau.study.analysis.aggregates import summarize_variants
from kau.study.analysis.measurements import SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm, with `saving`: the percentage by which an add-on lowers its baseline's `leak_full`."""
    rows = summarize_variants(measurements, "add_ons")
    # Each add-on is compared with the form of GraphDPO that it extends.
    baseline_keys = rows[SETTING].assign(
        method=rows["method"].str.extract(r"^(graphdpo.*)-(?:ntk|sam|tar)$")[0].fillna("")
    )
    baselines = baseline_keys.merge(rows, on=[*SETTING, "method"], how="left")
    return rows.assign(
        saving=(100 * (1 - rows["leak_full"] / baselines["leak_full"])).where(baselines["leak_full_low"] > 0)
    )
