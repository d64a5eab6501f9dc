"""KAU's lead over each baseline, with its variation over triples, unlearning seeds and training seeds."""

import numpy as np
import pandas as pd
from scipy import stats

from kau.auditing.statistics import CONFIDENCE_LEVEL
from kau.study.analysis.measurements import ARM, SETTING, Measurements
from kau.study.tables.sensitivity import compare_variations


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return KAU's `reduction` per baseline, and an `overall` interval that includes the training seeds' variance."""
    seeds = measurements.read_method_rows("seeds")
    paired_seeds = seeds.merge(seeds[seeds["method"] == "kau"], on=[*SETTING, "seed"], suffixes=("", "_kau"))
    paired_seeds["lead"] = 100 * (1 - paired_seeds["leak_full_kau"] / paired_seeds["leak_full"])
    rows = paired_seeds[paired_seeds["method"] != "kau"].groupby(ARM, sort=False, as_index=False)
    rows = rows.agg(n_seeds=("seed", "size"), unlearning_seed_sd=("lead", "std"))
    rows = measurements.read_method_rows("intervals")[[*ARM, "reduction", "reduction_low", "reduction_high"]].merge(
        rows
    )
    rows["unlearning_seed_sd"] = rows["unlearning_seed_sd"].where(rows["reduction"].notna())

    repeated_reductions = compare_variations(measurements, "training_seeds").groupby(ARM, as_index=False)["reduction"]
    rows = rows.merge(repeated_reductions.agg(n_training_seeds="count", training_seed_sd="std"), how="left")
    rows["n_training_seeds"] = rows["n_training_seeds"].astype("Int64")
    # The standard deviation is estimated from few runs, hence Student's quantile.
    quantile = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, rows["n_training_seeds"].to_numpy(float, na_value=np.nan) - 1)
    half_width = np.hypot((rows["reduction_high"] - rows["reduction_low"]) / 2, quantile * rows["training_seed_sd"])
    overall = rows["reduction"].where(half_width.notna())
    return rows.assign(overall=overall, overall_low=overall - half_width, overall_high=overall + half_width)
