"""The verdict rule, and the tables on synthetic measurements with known expected values."""

import math

import numpy as np
import pandas as pd
import pytest
from conftest import create_plan

from kau import KauError
from kau.auditing.statistics import Interval, estimate_ratio
from kau.study.analysis.measurements import Measurements
from kau.study.claims.verdicts import Claim, judge_claim
from kau.study.tables import claims, leads, sensitivity, table1, table8, table9, table12, table13, table14

NAN = math.nan
RANGE, VALUE, ORDERING = Claim.from_magnitude(46, 63), Claim.from_magnitude(36, 36), Claim.from_ordering("above", 0)


@pytest.mark.parametrize(
    ("claim", "cases", "expected"),
    [
        (RANGE, [], "not run"),
        (RANGE, [(50, 47, 53), (60, 57, 63)], "reproduced"),
        (RANGE, [(40, 33, 47), (60, 57, 63)], "inconclusive"),
        (RANGE, [(50, -500, 500)], "inconclusive"),
        (RANGE, [(40, 35, 45), (60, 57, 63)], "not reproduced"),
        (VALUE, [(33, 30, 36)], "reproduced"),
        (VALUE, [(36, NAN, NAN)], "inconclusive"),
        (VALUE, [(3.6, 2, 5)], "not reproduced"),
        (VALUE, [(360, 300, 420)], "not reproduced"),
        (Claim.from_magnitude(0.2839, 0.2839, 0.005), [(0.2922, 0.292, 0.2924)], "not reproduced"),
        (Claim.from_magnitude(0, 0.001), [(0.38, 0.38, 0.38)], "not reproduced"),
        (ORDERING, [(2, 1, 3)], "reproduced"),
        (ORDERING, [(2, -1, 5)], "inconclusive"),
        (ORDERING, [(0, 0, 0)], "not reproduced"),
        (ORDERING, [(2, 1, 3), (-2, -3, -1)], "not reproduced"),
    ],
)
def test_verdict_follows_intervals(claim, cases, expected):
    assert judge_claim(claim, [Interval(*case) for case in cases]) == expected


def test_ratio_is_undefined_for_denominator_within_noise():
    assert estimate_ratio(np.array([1, 2, 3.0]), np.array([10, 12, 14.0])).value == pytest.approx(1 / 6)
    assert np.isnan(estimate_ratio(np.array([1, 2, 3.0]), np.array([-1, 0.5, 2]))).all()


ORACLES = {"oracle": 0, "oracle-2": 0.002}
LEAKS = {"kau": 0.011, "graphdpo-published": 0.022, "zerofisher-published": 0.033, "graphdpo": 0.015}
CONFIG = create_plan().config


def create_measurements(directory, dataset, backbones=("transe",), leaks=LEAKS, seed_spread=1e-5, half_width=1e-4):
    """Leak is `leaks` at depth 1, in proportion to depth, and half of that without neighbours."""
    for experiment, experiment_config in CONFIG.experiments.items():
        rows, targets, seed_count = [], [0.5, 1] if experiment == "depths" else [1], experiment_config.n_seeds or 7
        methods = (
            dict.fromkeys(experiment_config.methods or [], 0.0275) | (ORACLES if experiment == "main" else {}) | leaks
        )
        variations = list(experiment_config.variations) or [""]
        for backbone, method, target, variation, seed in pd.MultiIndex.from_product(
            [backbones, list(methods), targets, variations, range(seed_count)]
        ):
            if method in ORACLES and seed != seed_count // 2:
                continue
            method_leak, kau = methods[method], leaks["kau"] * (1 + 0.2 * variations.index(variation))
            leak = (kau if method == "kau" else method_leak) * target / (1 + (experiment == "never_trained"))
            leak += (seed - seed_count // 2) * seed_spread * (-1 if method == "kau" else 1)
            reduction = 100 * (1 - kau / method_leak) if method not in ("kau", *ORACLES) else NAN
            values = {"leak_full": leak, "difference": kau - method_leak, "reduction": reduction}
            rows.append(
                {"dataset": dataset, "backbone": backbone, "method": method, "target": target, "seed": seed}
                | {"assumption": "any", "variation": variation, "n_report": 500, "n_full": 2000, "n_seeds": 1}
                | dict.fromkeys(("leak", "exrec", "exrec_full"), leak)
                | dict.fromkeys(("rer", "rer_full"), 1000 * leak)
                | dict.fromkeys(("forget_mrr", "retain_mrr", "test_mrr", "oracle_retain_mrr"), 0.29 - method_leak)
                | dict.fromkeys(("n_retain", "n_test", "n_forget"), 100)
                | dict.fromkeys(("depth", "epoch", "steps", "oracle", "oracle_rise", "cpu_seconds"), 1)
                | dict.fromkeys(("update", "never_trained", "neighbours", "others", "rate"), 1)
                | values
                | {f"{name}_low": value - half_width for name, value in values.items()}
                | {f"{name}_high": value + half_width for name, value in values.items()}
            )
        frame, output_directory = pd.DataFrame(rows), directory / experiment
        output_directory.mkdir(parents=True)
        for name in ("seeds", "curves", "oracles"):
            frame.drop(columns="n_seeds").to_csv(output_directory / f"{name}.csv", index=False)
        median_seed_rows = frame[frame["seed"] == seed_count // 2].drop(columns=["n_full", "seed"])
        median_seed_rows.drop(columns=["n_seeds", "n_report"]).to_csv(output_directory / "intervals.csv", index=False)
        median_seed_rows.drop(columns="leak_full").to_csv(output_directory / "updates.csv", index=False)
        if experiment_config.inspections:
            arms = frame[["dataset", "backbone", "method", "target", "seed", "n_full"]]
            row_contributions = arms.assign(change=0.02, involved=0.0196, others=0, relations=0.002)
            pd.concat([row_contributions.assign(model=name) for name in ("release", "oracle")]).to_csv(
                output_directory / "rows.csv"
            )
            kau = arms[arms["method"] == "kau"].assign(spearman=0.2, predicted=0, n_facts=20)
            pearson = {"joint": 0.5, "per-entity": 0.6, "first-order": 0.6}
            quintiles = [
                kau.assign(form=form, pearson=pearson[form], quintile=index, realised=index / 20)
                for form in pearson
                for index in range(1, 6)
            ]
            pd.concat(quintiles).to_csv(output_directory / "predictions.csv")
    return Measurements(directory.glob("*/*.csv"))


def get_verdicts(measurements):
    return claims.build_table(measurements).set_index(["id", "aspect"])["verdict"]


def test_claims_are_judged_from_measurements(tmp_path):
    table = claims.build_table(create_measurements(tmp_path, "fb15k-237")).set_index(["id", "aspect"])
    expected = {
        ("kau_leak", "magnitude"): ("0.011", "reproduced"),
        ("standard_ratio", "magnitude"): ("0.5", "reproduced"),
        ("never_trained_ratio", "ordering"): ("0.5", "reproduced"),
        ("never_trained_ratio", "magnitude"): ("0.5", "not reproduced"),
        ("depth_rise_graphdpo", "magnitude"): ("11", "not reproduced"),
        ("every_update", "ordering"): ("0.011 to 0.022", "reproduced"),
        ("no_anticipation", "magnitude"): ("2.5", "reproduced"),
        ("own_levels_leak", "magnitude"): ("2.5", "not reproduced"),
        ("involved_rows", "magnitude"): ("98", "reproduced"),
        ("relation_rows", "magnitude"): ("10", "not reproduced"),
        ("joint_beats_per_entity", "ordering"): ("-0.1", "not reproduced"),
        ("reduction_fb", "magnitude"): ("", "not run"),  # The claim covers all three backbones.
    }
    assert {key: tuple(table.loc[key, ["ours", "verdict"]]) for key in expected} == expected
    sample_sizes = table.droplevel("aspect").loc[
        ["standard_ratio", "kau_leak", "every_update"], ["n_seeds", "n_triples"]
    ]
    assert sample_sizes.to_numpy().tolist() == [[7, 500], [3, 500], [1, 500]]
    assert not {"kau_depth", "oracle_retained"} & set(table.index.get_level_values("id"))


ALL_BACKBONES = "transe", "transh", "rotate"


def test_complete_run_judges_every_claim_of_dataset(tmp_path):
    table = claims.build_table(create_measurements(tmp_path, "fb15k-237", ALL_BACKBONES))
    assert ((table["verdict"] == "not run") == (table["dataset"] == "codex-l")).all()
    verdicts = table.set_index(["id", "aspect"])["verdict"]
    assert verdicts["lowest_leak_fb", "ordering"] == verdicts["significant_graphdpo", "magnitude"] == "reproduced"


def test_reversed_ordering_is_not_reproduced(tmp_path):
    verdicts = get_verdicts(create_measurements(tmp_path, "fb15k-237", ALL_BACKBONES, LEAKS | {"kau": 0.025}))
    for name in ("lowest_leak_fb", "depth_rise_order", "every_update"):
        assert verdicts[name, "ordering"] == "not reproduced"


def test_tenfold_deviation_is_not_reproduced(tmp_path):
    verdicts = get_verdicts(create_measurements(tmp_path, "fb15k-237", leaks=LEAKS | {"kau": 0.0011}))
    assert verdicts["kau_leak", "magnitude"] == "not reproduced"


def test_insignificant_difference_is_not_reproduced(tmp_path):
    measurements = create_measurements(tmp_path, "fb15k-237", ALL_BACKBONES, seed_spread=0.0105)
    assert table8.build_table(measurements)["welch_p"][0] == pytest.approx(0.38, abs=0.005)
    assert get_verdicts(measurements)["significant_graphdpo", "magnitude"] == "not reproduced"


def test_claim_measure_propagates_key_error(tmp_path, monkeypatch):
    monkeypatch.setitem(claims.MEASURES, "kau_leak", lambda setting: [setting.estimate_mean("kau", "laek")])
    with pytest.raises(KeyError, match="laek"):
        claims.build_table(create_measurements(tmp_path, "fb15k-237"))


@pytest.mark.parametrize("dataset", ["codex-m", "fb15k-237 (generated)"])
def test_claim_is_not_judged_on_other_dataset(dataset, tmp_path):
    assert set(get_verdicts(create_measurements(tmp_path, dataset))) == {"not run"}


def test_claim_without_experiment_is_not_run(tmp_path):
    create_measurements(tmp_path, "fb15k-237")
    verdicts = get_verdicts(Measurements(tmp_path.glob("objectives/*.csv"))).xs("magnitude", level="aspect")
    assert verdicts[["plain_leak", "standard_ratio", "no_anticipation"]].tolist() == ["reproduced", *["not run"] * 2]


def test_tables_compare_each_baseline_with_kau(tmp_path):
    measurements = create_measurements(tmp_path, "any")
    assert table1.build_table(measurements)["noise_floor"].tolist() == [0.002] * 5
    assert table1.build_table(measurements)["source"].tolist() == ["paper"] * 4 + ["ours"]
    assert table8.build_table(measurements)["mann_whitney_p"].tolist() == pytest.approx([2 / 3432] * 3)
    assert table9.build_table(measurements)["kau_reduction"].tolist()[1:3] == pytest.approx([50, 200 / 3])
    ratios = table12.build_table(measurements).query("method == 'zerofisher-published'")["kau_ratio"]
    assert ratios.tolist() == pytest.approx([1 / 3] * 5)
    assert table13.build_table(measurements)["percent_of_standard"].tolist() == pytest.approx([50] * 4)


def test_overall_interval_covers_other_training_seeds(tmp_path):
    measurements = create_measurements(tmp_path, "any")
    lead = leads.build_table(measurements).set_index("method").loc["graphdpo-published"]
    assert (lead["reduction"], lead["training_seed_sd"], lead["n_training_seeds"]) == pytest.approx((50, 10, 3))
    repeats = sensitivity.build_table(measurements).query(
        "method == 'graphdpo-published' and 'training-seed-3' == variation"
    )
    assert lead["overall_low"] < repeats["reduction"].item() == pytest.approx(30)


def test_tables_omit_ratio_for_denominator_within_noise(tmp_path):
    measurements = create_measurements(tmp_path, "any", half_width=0.06)
    for table, column in (
        (table1, "rer"),
        (table8, "reduction"),
        (table9, "kau_reduction"),
        (table12, "kau_ratio"),
        (table13, "percent_of_standard"),
        (table14, "involved_percent"),
        (leads, "unlearning_seed_sd"),
    ):
        assert table.build_table(measurements).query("method != 'oracle'")[column].isna().all(), column


def test_measurements_merge_unless_settings_overlap(tmp_path):
    for run_name, dataset in (("a", "first"), ("b", "second"), ("c", "first")):
        create_measurements(tmp_path / run_name, dataset)
    merged_table = table1.build_table(Measurements(sorted(tmp_path.glob("[ab]/main/*.csv"))))
    assert merged_table["dataset"].tolist() == ["first"] * 5 + ["second"] * 5
    with pytest.raises(KauError, match="both have first with transe"):
        table1.build_table(Measurements(tmp_path.glob("*/main/*.csv")))
