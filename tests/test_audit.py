"""Updates, metrics and selection."""

import numpy as np
import pytest
from conftest import convert_to_set, create_plan, get_trained_model, has_same_weights

from kau.auditing.curves import compute_ranks_before_and_after, measure_curves
from kau.auditing.dataset import AuditDataset
from kau.auditing.grid import Grid, Update
from kau.auditing.metrics import compute_depth, compute_exrec, compute_leak, compute_rer
from kau.auditing.relearning import apply_update, sample_update_triples
from kau.auditing.selection import compute_report_curves, select_peak_epoch, select_worst_cell, select_worst_update
from kau.graph.ranks import compute_mrr
from kau.training.evaluation import compute_ranks, create_queries

STANDARD_GRID = create_plan().config.resolve_grid("standard", "transe")
SMALL_GRID = Grid(never_trained=[1], neighbours=[1, 4], others=[0.04], rate=[1], epochs=3)


def test_standard_grid_updates_exclude_forget_set(split):
    assert len({update.name for update in STANDARD_GRID.updates}) == 48
    for update in STANDARD_GRID.updates:
        triples = sample_update_triples(AuditDataset.from_split(split), update, seed=0)
        assert len(convert_to_set(triples)) == len(triples)
        assert not convert_to_set(triples) & convert_to_set(split.forget)
        assert convert_to_set(triples) <= convert_to_set(split.retain) | convert_to_set(split.never_trained)


def test_update_factors_control_their_triple_counts(split):
    def sample_triples(*factors):
        return sample_update_triples(AuditDataset.from_split(split), Update(*factors, rate=1), seed=0)

    assert (
        len(convert_to_set(sample_triples(0.5, 0, 0)) & convert_to_set(split.never_trained))
        == len(sample_triples(0.5, 0, 0))
        == 100
    )
    assert len(sample_triples(0, 0, 0.04)) == round(0.04 * len(split.retain))
    involved = set(split.forget[:, ::2].flat)
    assert involved & set(split.retain[:, ::2].flat) <= set(sample_triples(0, 1, 0)[:, ::2].flat)
    assert len(sample_triples(0, 1, 0)) <= len(involved) < len(sample_triples(0, 4, 0)) <= 4 * len(involved)


def test_oracle_has_zero_leak_against_itself(split):
    oracle = get_trained_model("transe", include_forget_set=False)
    oracle_copy = oracle.copy()
    first, second = (
        compute_report_curves(measure_curves(model, split, SMALL_GRID, SMALL_GRID.updates).probe)
        for model in (oracle, oracle_copy)
    )
    assert (first[:, 1:] != first[:, :1]).all()
    assert (compute_leak(first, second) == 0).all()
    assert has_same_weights(oracle, oracle_copy)


def test_single_update_replay_reproduces_grid_ranks(split):
    model, report_size = get_trained_model("transe"), len(split.report)
    curves = measure_curves(model, split, SMALL_GRID, SMALL_GRID.updates).probe
    replayed = compute_ranks_before_and_after(model, split, SMALL_GRID.updates[1], SMALL_GRID.seed, epochs=2)
    assert np.array_equal(replayed[:, :report_size], curves[1, [0, 2], report_size:])


def test_metrics_match_hand_computed_values():
    original, release, oracle = 0.30, np.array([0.22, 0.27]), np.array([0.20, 0.21])
    assert compute_depth(original, release[0], oracle[0]) == pytest.approx(0.8)
    assert compute_exrec(release, oracle) == pytest.approx([0.02, 0.06])
    assert compute_leak(release, oracle) == pytest.approx([0, 0.04])
    assert compute_rer(release, oracle, original) == pytest.approx([0, 50])
    assert np.isnan(compute_rer(release, oracle, 0.22)).all()


def test_selection_ignores_report_half(rng):
    oracle = np.full((4, 6, 20, 2), 10, np.float32)
    releases = np.stack([oracle, oracle, oracle])
    releases[:, 2, 3, :10] = 8
    for _ in range(20):
        releases[..., 10:, :] = rng.integers(1, 4, releases[..., 10:, :].shape)
        oracle[..., 10:, :] = rng.integers(1, 99, oracle[..., 10:, :].shape)
        assert select_worst_update(releases, oracle) == 2
        assert select_peak_epoch(releases[:, 2], oracle[2]) == 3


def test_report_curves_exclude_selection_half():
    ranks = np.concatenate([np.full((1, 10, 2), 1), np.full((1, 10, 2), 4)], axis=1)
    assert compute_report_curves(ranks).tolist() == [0.25]


def test_peak_epoch_excludes_epoch_zero_and_uses_seed_mean():
    oracle = np.ones((3, 2, 2))
    assert select_peak_epoch(np.array([[1, 2, 4]])[..., None, None] * oracle, oracle) == 1
    assert select_peak_epoch(np.array([[9, 2, 3], [9, 9, 3]])[..., None, None] * oracle, oracle) == 2


def test_full_leak_is_selected_on_development_triples(split):
    model, grid = get_trained_model("transe"), SMALL_GRID.model_copy(update={"selection": 30})
    selection = create_queries(model, split.forget_dev[:30], split.filter)
    expected = compute_mrr(
        compute_ranks(apply_update(model, AuditDataset.from_split(split), grid.updates[1], grid.seed, 3), selection)
    )
    assert measure_curves(model, split, grid, grid.updates).selection[1, -1] == expected
    assert not convert_to_set(split.forget_dev) & convert_to_set(split.forget_full)


def test_worst_cell_maximizes_mean_leak_after_release():
    oracle = np.array([[0.2, 0.2, 0.3], [0.2, 0.2, 0.2]])
    releases = np.array([[[0.3, 0.5, 0.5], [0.3, 0.3, 0.45]], [[0.3, 0.3, 0.5], [0.3, 0.3, 0.45]]])
    assert select_worst_cell(releases, oracle) == (1, 1)
