"""The claims about add-ons, alternative objectives, ablations and diagnostics."""

from itertools import pairwise

import numpy as np

from kau.auditing.metrics import Values
from kau.auditing.statistics import Interval, estimate_ratio, estimate_seed_mean
from kau.study.claims.setting import BASELINES, GRAPHDPO, ZEROFISHER, Measure, Setting, create_point_intervals

_ADD_ONS = tuple(f"{GRAPHDPO}-{name}" for name in ("ntk", "sam", "tar"))
_OBJECTIVES = ("plain", "projection", "sam", "sam-gp", "weight-distance", "connectivity", "unrolled", "one-shot")
_HIGHEST_QUINTILE = 5


def _estimate_savings(setting: Setting) -> list[Interval]:
    return [setting.estimate_reduction(method, GRAPHDPO, "add_ons") for method in _ADD_ONS]


def _compare_ablations(*methods: str) -> Measure:
    """Return a measure of each ablation's Leak as a multiple of KAU's."""
    return lambda setting: [setting.estimate_leak_ratio(method, "kau", "ablations") for method in methods]


def _estimate_group_percentages(setting: Setting, group: str, *methods: str, per_seed: bool = False) -> list[Interval]:
    """Return the embedding group's percentage of the change in forget MRR, or NaN if that change is within noise.

    The oracle is a single model, measured under KAU's update.
    """
    cases = []
    for method in methods:
        name, model = ("kau", "oracle") if method == "oracle" else (method, "release")
        percentages = setting.get_values(name, f"{group}_percent", "rows", model=model)
        cases += (
            create_point_intervals(percentages) if per_seed or model == "oracle" else [estimate_seed_mean(percentages)]
        )
    return cases


def _get_predictor(setting: Setting, name: str, form: str) -> Values:
    return setting.get_values("kau", name, "predictors", form=form)


def _measure_predictor(name: str, form: str) -> Measure:
    return lambda setting: [estimate_seed_mean(_get_predictor(setting, name, form))]


def _compare_predictors(name: str, first: str, second: str) -> Measure:
    return lambda setting: [
        estimate_seed_mean(_get_predictor(setting, name, first) - _get_predictor(setting, name, second))
    ]


def _get_quintile(setting: Setting, quintile: int) -> Values:
    return setting.get_values("kau", "realised", "quintiles", form="joint", quintile=quintile)


MEASURES: dict[str, Measure] = {
    "add_ons_reduction": _estimate_savings,
    "add_ons_rotate": _estimate_savings,
    "add_ons_kau": lambda setting: [
        setting.estimate_reduction("kau", setting.find_lowest_leak(_ADD_ONS, "add_ons"), "add_ons")
    ],
    "no_anticipation": _compare_ablations("no-anticipation"),
    "no_preservation_retained": lambda setting: [setting.estimate_mean("no-preservation", "retain_mrr", "ablations")],
    "no_preservation_leak": _compare_ablations("no-preservation"),
    "no_preservation_loss": lambda setting: [
        setting.estimate_difference("kau", "no-preservation", "retain_mrr", "ablations")
    ],
    "one_channel": _compare_ablations("known-only", "unseen-only"),
    "own_levels_leak": _compare_ablations("own-levels"),
    "own_levels_retained": lambda setting: [
        setting.estimate_difference("kau", "own-levels", "retain_mrr", "ablations")
    ],
    "objectives_lowest": lambda setting: [
        setting.estimate_difference(method, "kau", name, "objectives")
        for method in _OBJECTIVES
        for name in ("exrec", "leak", "rer")
    ],
    "kau_leak": lambda setting: [setting.estimate_mean("kau", "leak", "objectives")],
    "sam_gp_leak": lambda setting: [setting.estimate_mean("sam-gp", "leak", "objectives")],
    "projection_leak": lambda setting: [setting.estimate_mean("projection", "leak", "objectives")],
    "plain_leak": lambda setting: [setting.estimate_mean("plain", "leak", "objectives")],
    "no_forgetting_depth": lambda setting: [
        estimate_ratio(*(setting.get_values(method, "depth", "ablations") for method in ("no-forgetting", "kau")))
    ],
    "involved_rows": lambda setting: _estimate_group_percentages(setting, "involved", "kau", *BASELINES, "oracle"),
    "involved_rows_seeds": lambda setting: _estimate_group_percentages(
        setting, "involved", "kau", GRAPHDPO, "oracle", per_seed=True
    ),
    "involved_rows_zerofisher": lambda setting: _estimate_group_percentages(
        setting, "involved", ZEROFISHER, per_seed=True
    ),
    "relation_rows": lambda setting: _estimate_group_percentages(setting, "relations", "kau", *BASELINES),
    "relation_rows_oracle": lambda setting: _estimate_group_percentages(setting, "relations", "oracle"),
    "joint_pearson": _measure_predictor("pearson", "joint"),
    "joint_spearman": _measure_predictor("spearman", "joint"),
    "median_pearson": lambda setting: create_point_intervals(
        [float(np.median(_get_predictor(setting, "pearson", "joint")))]
    ),
    "median_spearman": lambda setting: create_point_intervals(
        [float(np.median(_get_predictor(setting, "spearman", "joint")))]
    ),
    "quintile_order": lambda setting: [
        estimate_seed_mean(_get_quintile(setting, upper) - _get_quintile(setting, lower))
        for lower, upper in pairwise(range(1, _HIGHEST_QUINTILE + 1))
    ],
    "lowest_quintile": lambda setting: [estimate_seed_mean(_get_quintile(setting, 1))],
    "highest_quintile": lambda setting: [estimate_seed_mean(_get_quintile(setting, _HIGHEST_QUINTILE))],
    "first_order_pearson": _measure_predictor("pearson", "first-order"),
    "first_order_spearman": _measure_predictor("spearman", "first-order"),
    "exact_beats_first_order": _compare_predictors("spearman", "joint", "first-order"),
    "joint_beats_per_entity": _compare_predictors("pearson", "joint", "per-entity"),
    "predicted_exact": _measure_predictor("predicted", "joint"),
    "predicted_first_order": _measure_predictor("predicted", "first-order"),
    "realised_change": _measure_predictor("realised", "joint"),
}
