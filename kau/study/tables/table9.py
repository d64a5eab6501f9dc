"""Table 9: the dependence of Leak on the oracle's seed."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds, estimate_noise
from kau.study.analysis.measurements import SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return each method's `leak_full` against each oracle, and the percentage by which KAU's is lower."""
    keys = [*SETTING, "oracle"]
    rows = average_over_seeds(
        measurements.read_method_rows("oracles"), [*keys, "method"], ["leak_full"], ["oracle_rise", "n_full"]
    )
    kau_leak = rows[keys].merge(rows[rows["method"] == "kau"], on=keys, how="left")["leak_full"]
    is_defined = (rows["method"] != "kau") & (rows["leak_full"] > estimate_noise(measurements, rows, "n_full"))
    rows["kau_reduction"] = (100 * (1 - kau_leak / rows["leak_full"])).where(is_defined)
    return rows.sort_values(keys, kind="stable")
