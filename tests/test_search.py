"""Hyperparameter sampling and selection."""

from collections import Counter

import pytest

from kau.study.tuning.search import (
    compute_scale_correction,
    sample_trial_settings,
    select_best_settings,
    select_matched_settings,
)


def test_trials_are_distinct_and_balanced():
    trials = sample_trial_settings({"a": [1, 2, 3], "b": [1, 2, 3, 4], "c": range(50)}, 12, seed=0)
    assert len({tuple(trial.values()) for trial in trials}) == 12
    assert Counter(trial["a"] for trial in trials) == {1: 4, 2: 4, 3: 4}
    assert sample_trial_settings({"a": [1, 2]}, 12, seed=0) == [{"a": 1}, {"a": 2}]
    assert sample_trial_settings({}, 12, seed=0) == [{}]


def test_best_settings_minimize_depth_error_with_retention_penalty():
    def create_trial(name, *budgets):
        rows = [
            {"epochs": epoch, "depth": depth, "retention": retention}
            for epoch, (depth, retention) in enumerate(budgets, 1)
        ]
        return {"settings": {"name": name, "epochs": 9}, "budgets": rows}

    trials = [
        create_trial("low retention", (0.5, 0.99), (1.0, 0.9)),
        create_trial("high retention", (0.3, 1.5), (0.7, 1), (0.95, 1), (1.2, 1)),
    ]
    assert select_best_settings(trials, 1.0) == {"name": "high retention", "epochs": 3}
    assert select_best_settings(trials, 0.5) == {"name": "low retention", "epochs": 1}


@pytest.mark.parametrize(("depths", "factor"), [([0.2, 0.5], 2), ([0, -0.1], 2.5), ([0.4, 0.9], 1), ([2.0], 0.25)])
def test_scale_correction_applies_only_far_from_depth_one(depths, factor):
    assert compute_scale_correction(depths, epochs=5) == factor


def test_matched_settings_maximize_retention_at_target_depth():
    def create_trial(name, *points):
        return {
            "settings": {"name": name},
            "budgets": [{"depth": depth, "retention": retention} for depth, retention in points],
        }

    trials = [
        create_trial("at target", (0.93, 0.95)),
        create_trial("crosses target", (0.8, 0.98), (1.2, 0.9)),
        create_trial("below target", (0.9, 1.0)),
    ]
    assert select_matched_settings(trials, 0.93) == {"name": "crosses target"}
    assert select_matched_settings(trials[::2], 1.1) == {"name": "below target"}
