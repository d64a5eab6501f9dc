"""Views of the measurements that several tables and figures share."""

from collections.abc import Sequence

import pandas as pd

from kau.study.analysis.measurements import ARM, REFERENCES, SETTING, Measurements
from kau.study.rendering.names import PAPER_METHODS

_AVERAGED_COLUMNS = ["forget_mrr", "retain_mrr", "test_mrr", "depth", "exrec", "leak", "rer", "leak_full"]
_COST_COLUMNS = ["steps", "optimizer_steps", "retain_passes"]
_CONSTANT_COLUMNS = ["update", "epoch", "update_full", "epoch_full", "n_report", "n_full", "n_retain", "n_test"]
DEPTH_TOLERANCE = 0.05
"""Leak is compared only between releases that are this close to the target depth."""
_DEPTH_DECIMALS = 2
"""The depth error is rounded to the precision of the tables before it is compared with `DEPTH_TOLERANCE`."""


def estimate_noise(
    measurements: Measurements, rows: pd.DataFrame, count_column: str, experiment: str = "main"
) -> pd.Series:
    """Return, for each of `rows`, the 95% half width of a change in its method's MRR on `rows[count_column]` triples.

    It is the half width of `leak_full`, rescaled to that number of triples.
    """
    arms = measurements.read("intervals", experiment).merge(measurements.read("seeds", experiment)[[*ARM, "n_full"]])
    deviations = (arms["leak_full_high"] - arms["leak_full_low"]) / 2 * arms["n_full"] ** 0.5
    by_arm = arms.assign(deviation=deviations).groupby(ARM, as_index=False)["deviation"].mean()
    return rows[ARM].merge(by_arm, how="left")["deviation"].to_numpy() / rows[count_column] ** 0.5


def read_seeds(measurements: Measurements, experiment: str) -> pd.DataFrame:
    """Return the `seeds` measurement, without any RER whose denominator, the drop in forget MRR, is within noise."""
    seeds = measurements.read("seeds", experiment)
    for suffix, count_column in (("", "n_report"), ("_full", "n_full")):
        mrr_drop = 100 * seeds[f"leak{suffix}"] / seeds[f"rer{suffix}"]
        seeds[f"rer{suffix}"] = seeds[f"rer{suffix}"].mask(
            mrr_drop <= estimate_noise(measurements, seeds, count_column, experiment)
        )
    # Measurements of commit e6e748f lack some of these columns.
    return seeds.reindex(columns=list(dict.fromkeys([*seeds, *_COST_COLUMNS, *_CONSTANT_COLUMNS])))


def average_over_seeds(
    frame: pd.DataFrame, keys: Sequence[str], averaged_columns: Sequence[str], constant_columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Return one row per group of `keys`.

    It has `n_seeds`, the mean and `_std` of each of `averaged_columns`, and the first of each of `constant_columns`.
    """
    columns = {"n_seeds": ("seed", "size")}
    for name in averaged_columns:
        columns |= {name: (name, "mean"), f"{name}_std": (name, "std")}
    columns |= {name: (name, "first") for name in constant_columns}
    return frame.groupby(list(keys), sort=False).agg(**columns).reset_index()


def summarize_experiment(
    measurements: Measurements, extra_columns: Sequence[str] = (), experiment: str = "main"
) -> pd.DataFrame:
    """Return one row per arm, with its metrics and `extra_columns` averaged over seeds, and `leak_full`'s interval."""
    rows = average_over_seeds(
        read_seeds(measurements, experiment),
        ARM,
        [*_AVERAGED_COLUMNS, *extra_columns, *_COST_COLUMNS],
        [*_CONSTANT_COLUMNS, "target"],
    )
    intervals = measurements.read("intervals", experiment)[[*ARM, "leak_full_low", "leak_full_high"]]
    rows = rows.merge(intervals, on=ARM).drop(columns=[f"{name}_std" for name in _COST_COLUMNS])
    for name in ("steps", "optimizer_steps", "epoch", "epoch_full"):
        rows[name] = rows[name].round().astype("Int64")
    # The oracle's Leak against itself is 0 under every update, so it has no worst update.
    rows.loc[rows["method"] == "oracle", ["update", "epoch", "update_full", "epoch_full"]] = None
    depth_error = (rows["depth"] - rows.pop("target")).abs().round(_DEPTH_DECIMALS)
    depth_matched = (depth_error <= DEPTH_TOLERANCE).map({True: "yes", False: "no"}).where(depth_error.notna())
    rows.insert(rows.columns.get_loc("exrec"), "depth_matched", depth_matched)
    return rows


def summarize_variants(measurements: Measurements, experiment: str) -> pd.DataFrame:
    """Return `summarize_experiment` with the full-set metrics, the CPU time and KAU's `reduction` of each Leak."""
    rows = summarize_experiment(measurements, ["exrec_full", "rer_full", "cpu_seconds"], experiment)
    reductions = measurements.read("intervals", experiment)[[*ARM, "reduction", "reduction_low", "reduction_high"]]
    return rows.merge(reductions, on=ARM)


def label_sources(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `source`, which is `paper` or `ours`, and put each setting's rows of the paper first."""
    is_extension = ~rows["method"].isin([*REFERENCES, *PAPER_METHODS])
    order = 2 * rows.groupby(SETTING, sort=False).ngroup() + is_extension
    return rows.assign(source=is_extension.map({False: "paper", True: "ours"})).loc[
        order.sort_values(kind="stable").index
    ]


def read_depth_seeds(measurements: Measurements) -> pd.DataFrame:
    """Return the releases of `depths`, with their `retention`: the retained MRR as a percentage of the oracle's."""
    seeds = measurements.read_method_rows("seeds", "depths")
    return seeds.assign(retention=100 * seeds["retain_mrr"] / seeds["oracle_retain_mrr"])
