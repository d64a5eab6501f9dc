"""Table 1: the main comparison of forgetting, utility and recovery."""

import pandas as pd

from kau.study.analysis.aggregates import label_sources, summarize_experiment
from kau.study.analysis.measurements import SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per arm of `main`. The noise floor is the second oracle's `leak_full` against the first."""
    rows = summarize_experiment(measurements)
    is_second_oracle = rows["method"] == "oracle-2"
    noise_floors = rows.loc[is_second_oracle, [*SETTING, "leak_full"]].rename(columns={"leak_full": "noise_floor"})
    return label_sources(rows[~is_second_oracle].merge(noise_floors, on=SETTING, how="left"))
