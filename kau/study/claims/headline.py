"""The claims about KAU and its two baselines."""

import math

import numpy as np

from kau.auditing.grid import Update
from kau.auditing.metrics import Values
from kau.auditing.statistics import Interval, estimate_ratio, estimate_seed_mean, run_mann_whitney_test, run_welch_test
from kau.study.claims.setting import (
    BASELINES,
    GRAPHDPO,
    ZEROFISHER,
    Measure,
    Setting,
    convert_to_percent,
    convert_to_reduction,
    create_point_intervals,
)

_PAPER_SEED_COUNT = 7
"""The number of unlearning seeds behind the paper's ranges and p-values."""


def _compute_p_values(setting: Setting, baseline: str) -> list[Interval]:
    """Return the Welch and Mann–Whitney p-values. An undefined test, or a higher Leak for KAU, counts as p = 1."""
    kau_values, baseline_values = (
        setting.get_seed_values(method, "leak", _PAPER_SEED_COUNT) for method in ("kau", baseline)
    )
    p_values = np.nan_to_num(
        [test(kau_values, baseline_values).p for test in (run_welch_test, run_mann_whitney_test)], nan=1
    )
    return create_point_intervals(p_values if kau_values.mean() < baseline_values.mean() else [1, 1])


def _compute_seed_ranges(setting: Setting, *methods: str) -> list[Interval]:
    return create_point_intervals(
        np.ptp(setting.get_seed_values(method, "forget_mrr", _PAPER_SEED_COUNT)) for method in methods
    )


def _estimate_depth_gaps(setting: Setting, first: str, second: str) -> list[Interval]:
    return [
        estimate_seed_mean(row)
        for row in setting.get_depth_values(first, "rer") - setting.get_depth_values(second, "rer")
    ]


def _estimate_oracle_reductions(setting: Setting, baseline: str) -> list[Interval]:
    """Return KAU's reduction per oracle, from `leak_full`, the only Leak measured against the additional oracles."""
    return [
        convert_to_reduction(
            estimate_ratio(
                *(setting.get_values(name, "leak_full", "oracles", oracle=oracle) for name in ("kau", baseline))
            )
        )
        for oracle in setting.select_rows("oracles", baseline)["oracle"].unique()
    ]


def _get_grid_leaks(setting: Setting, method: str) -> tuple[Values, float]:
    """Return each update's Leak, and its half width.

    Few seeds run the whole grid, so the variance over seeds is taken from the selected update.
    """
    selected_leaks = setting.select_rows("main", method)["leak"].to_numpy()
    interval = estimate_seed_mean(selected_leaks)
    grid_seed_count = setting.select_rows("updates", method)["n_seeds"].min()
    half_width = (interval.high - interval.value) * math.sqrt(len(selected_leaks) / grid_seed_count)
    return setting.get_values(method, "leak", "updates"), half_width


def _estimate_update_gaps(setting: Setting, baseline: str) -> list[Interval]:
    (kau_values, kau_half_width), (baseline_values, baseline_half_width) = (
        _get_grid_leaks(setting, method) for method in ("kau", baseline)
    )
    half_width = math.hypot(kau_half_width, baseline_half_width)
    return [Interval(gap, gap - half_width, gap + half_width) for gap in baseline_values - kau_values]


def _estimate_group_maxima(setting: Setting, method: str) -> list[Interval]:
    """Return the largest Leak among the updates that share a level, for each level of each factor."""
    leaks, half_width = _get_grid_leaks(setting, method)
    updates = setting.select_rows("updates", method)
    maxima = [leaks[updates[factor] == level].max() for factor in Update._fields for level in updates[factor].unique()]
    return [Interval(value, value - half_width, value + half_width) for value in maxima]


def _estimate_group_ratios(setting: Setting) -> list[Interval]:
    intervals = []
    for kau_maximum, baseline_maximum in zip(
        *(_estimate_group_maxima(setting, name) for name in ("kau", GRAPHDPO)), strict=True
    ):
        denominator = baseline_maximum.value if baseline_maximum.low > 0 else math.nan
        ratio = kau_maximum.value / denominator
        half_width = (
            math.hypot(kau_maximum.high - kau_maximum.value, ratio * (baseline_maximum.high - baseline_maximum.value))
            / denominator
        )
        intervals.append(Interval(ratio, ratio - half_width, ratio + half_width))
    return intervals


def _compute_peak_rer(setting: Setting, method: str) -> Values:
    """Return the peak RER for each target depth and seed."""
    curves = setting.select_rows("depth_curves", method).assign(rer=setting.get_values(method, "rer", "depth_curves"))
    return np.asarray(curves[curves["epoch"] > 0].groupby(["target", "seed"])["rer"].max())


def _get_peak_epochs(setting: Setting, method: str, relative: bool = False) -> list[Interval]:
    """Return the epoch at which the seeds' mean Leak peaks, for each target depth."""
    epochs = setting.get_depth_values(method, "epoch")[:, 0]
    return create_point_intervals(
        100 * epochs / setting.select_rows("depth_curves", method)["epoch"].max() if relative else epochs
    )


def _estimate_speedup(setting: Setting, method: str) -> list[Interval]:
    return [estimate_seed_mean(setting.get_values(method, "cpu_seconds") / setting.get_values("kau", "cpu_seconds"))]


_DATASET_MEASURES: dict[str, Measure] = {
    "reduction": lambda setting: [setting.estimate_reduction("kau", setting.find_lowest_leak(BASELINES))],
    "baselines_leak": lambda setting: [setting.estimate_mean(method, "leak") for method in BASELINES],
    "lowest_exrec": lambda setting: [setting.estimate_difference(method, "kau", "exrec") for method in BASELINES],
    "lowest_leak": lambda setting: [setting.estimate_difference(method, "kau", "leak") for method in BASELINES],
    "lowest_rer": lambda setting: [setting.estimate_difference(method, "kau", "rer") for method in BASELINES],
    "highest_retained": lambda setting: [
        setting.estimate_difference("kau", method, "retain_mrr") for method in BASELINES
    ],
}
_BACKBONE_MEASURES: dict[str, Measure] = {
    "graphdpo_reduction": lambda setting: [setting.estimate_reduction("kau", GRAPHDPO)],
    "graphdpo_retained": lambda setting: [setting.estimate_difference("kau", GRAPHDPO, "retain_mrr")],
    "depth_loss": lambda setting: [estimate_seed_mean(-setting.compute_depth_increase(GRAPHDPO, "retention"))],
}


def _create_method_measures(method: str) -> dict[str, Measure]:
    name = method.removesuffix("-published")
    return {
        f"{name}_retained_loss": lambda setting: [setting.estimate_difference("oracle", method, "retain_mrr")],
        f"significant_{name}": lambda setting: _compute_p_values(setting, method),
        f"group_{name}": lambda setting: _estimate_group_maxima(setting, method),
        f"never_trained_{name}": lambda setting: [
            convert_to_percent(
                estimate_ratio(setting.get_values(method, "leak", "never_trained"), setting.get_values(method, "leak"))
            )
        ],
        f"depth_rise_{name}": lambda setting: [estimate_seed_mean(setting.compute_depth_increase(method, "rer"))],
        f"deepest_{name}": lambda setting: [estimate_seed_mean(setting.get_depth_values(method, "rer")[-1])],
    }


MEASURES: dict[str, Measure] = {
    **{f"{name}_{dataset}": measure for name, measure in _DATASET_MEASURES.items() for dataset in ("fb", "codex")},
    **{
        f"{name}_{backbone}": measure
        for name, measure in _BACKBONE_MEASURES.items()
        for backbone in ("transe", "transh", "rotate")
    },
    **{name: measure for method in ("kau", *BASELINES) for name, measure in _create_method_measures(method).items()},
    "graphdpo_recovers_all": lambda setting: [setting.estimate_mean(GRAPHDPO, "rer")],
    "kau_retained": lambda setting: [setting.estimate_mean("kau", "retain_mrr")],
    "zerofisher_spread": lambda setting: _compute_seed_ranges(setting, ZEROFISHER),
    "others_spread": lambda setting: _compute_seed_ranges(setting, "kau", GRAPHDPO),
    "oracle_seeds_reduction": lambda setting: _estimate_oracle_reductions(setting, GRAPHDPO),
    "oracle_seeds_lowest": lambda setting: [
        case for name in BASELINES for case in _estimate_oracle_reductions(setting, name)
    ],
    "every_update": lambda setting: [case for name in BASELINES for case in _estimate_update_gaps(setting, name)],
    "group_ratio": _estimate_group_ratios,
    "standard_ratio": lambda setting: [setting.estimate_leak_ratio("kau", GRAPHDPO)],
    "never_trained_ratio": lambda setting: [setting.estimate_leak_ratio("kau", GRAPHDPO, "never_trained")],
    "depth_lowest_rer": lambda setting: [
        case for name in BASELINES for case in _estimate_depth_gaps(setting, name, "kau")
    ],
    "depth_order": lambda setting: _estimate_depth_gaps(setting, ZEROFISHER, GRAPHDPO),
    "depth_rise_order": lambda setting: [
        estimate_seed_mean(setting.compute_depth_increase(method, "rer") - setting.compute_depth_increase("kau", "rer"))
        for method in BASELINES
    ],
    "depth_rise_ratio": lambda setting: [
        estimate_ratio(setting.compute_depth_increase("kau", "rer"), setting.compute_depth_increase(method, "rer"))
        for method in BASELINES
    ],
    "depth_retention": lambda setting: [
        estimate_seed_mean(row) for row in setting.get_depth_values("kau", "retention")
    ],
    "peak_rer_kau": lambda setting: create_point_intervals([_compute_peak_rer(setting, "kau").max()]),
    "peak_rer_baselines": lambda setting: create_point_intervals(
        [min(_compute_peak_rer(setting, name).min() for name in BASELINES)]
    ),
    "peak_epoch_zerofisher": lambda setting: _get_peak_epochs(setting, ZEROFISHER),
    "peak_epoch_graphdpo": lambda setting: _get_peak_epochs(setting, GRAPHDPO, relative=True),
    "faster_than_graphdpo": lambda setting: _estimate_speedup(setting, GRAPHDPO),
    "faster_than_retraining": lambda setting: _estimate_speedup(setting, "oracle"),
}
