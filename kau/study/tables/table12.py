"""Table 12: Leak across the update grid."""

import pandas as pd

from kau.auditing.grid import Update
from kau.study.analysis.aggregates import estimate_noise
from kau.study.analysis.measurements import ARM, SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return each arm's maximum Leak over all updates, and over the updates at each level of each factor."""
    updates = measurements.read_method_rows("updates").reset_index(drop=True)
    keys = [*SETTING, "update"]
    updates["kau"] = updates[keys].merge(updates[updates["method"] == "kau"], on=keys, how="left")["leak"]
    updates["lower"] = updates["kau"] < updates["leak"]
    groups = [updates.assign(group="all")]
    groups += [
        updates.assign(group=[f"{factor} = {level:.3g}" for level in updates[factor]]) for factor in Update._fields
    ]
    rows = pd.concat(groups).groupby([*ARM, "group"], sort=False)
    rows = rows.agg(
        n_updates=("leak", "size"),
        leak=("leak", "max"),
        kau_ratio=("kau", "max"),
        kau_lower=("lower", "sum"),
        n_seeds=("n_seeds", "first"),
        n_report=("n_report", "first"),
    ).reset_index()
    is_compared = (rows["method"] != "kau") & rows["kau_ratio"].notna()
    is_defined = rows["leak"] > estimate_noise(measurements, rows, "n_report")
    rows["kau_ratio"] = (rows["kau_ratio"] / rows["leak"]).where(is_compared & is_defined)
    rows["kau_lower"] = rows["kau_lower"].astype("Int64").where(is_compared)
    return rows.sort_values(ARM, kind="stable")
