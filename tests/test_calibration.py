"""Selection of the grid's neighbour counts and learning rates."""

import pandas as pd
import pytest
from conftest import create_plan, get_trained_model

from kau.auditing.calibration import measure_cells
from kau.auditing.dataset import AuditDataset
from kau.auditing.grid import Grid
from kau.auditing.relearning import apply_update
from kau.graph.ranks import compute_mrr
from kau.study.analysis.calibration import choose_levels, choose_next_rate
from kau.training.evaluation import compute_ranks, create_queries

CANDIDATE_RATES = [1, 2, 4, 8, 16, 32, 64, 128, 256]


@pytest.mark.parametrize(
    ("max_benign_rate", "expected"),
    [(64, [16, 32, 64, 128, 8]), (8, [16, 8, 4, 2, 1]), (999, [16, 32, 64, 128, 256]), (0, [16, 8, 4, 2, 1])],
)
def test_rate_search_measures_four_highest_benign_rates(max_benign_rate, expected):
    retention = {}
    while (rate := choose_next_rate(CANDIDATE_RATES, retention)) is not None:
        retention[rate] = 0.99 if rate <= max_benign_rate else 0.97
    assert list(retention) == expected


def create_cells(overrides):
    """`new_change` grows with the rate and the neighbour count. `overrides` applies to 16 neighbours above rate 8."""
    return pd.DataFrame(
        {"neighbours": neighbours, "rate": rate, "epoch": epoch, "retain_mrr": 0.5, "retain_change": 0}
        | {"new_change": rate * neighbours, "new_noise": 0.5, "forget_change": 0, "forget_noise": 0.01}
        | (overrides if neighbours == 16 and rate > 8 else {})
        for neighbours in (1, 4, 16)
        for rate in CANDIDATE_RATES[:6]
        for epoch in (1, 2)
    )


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, "4 8 16 32"),
        ({"retain_change": -0.009, "forget_change": -0.009}, "4 8 16 32"),
        ({"retain_change": -0.011}, "1 2 4 8"),
        ({"new_noise": 1000}, "1 2 4 8"),
        ({"forget_change": -0.02}, "2 4 8 16"),
    ],
)
def test_calibration_selects_strongest_benign_levels(overrides, expected):
    selected_levels = choose_levels(create_cells(overrides)).query("chosen")
    assert selected_levels[["neighbours", "rates"]].to_numpy().tolist() == [[4, "4 8 16 32"], [16, expected]]


def test_cell_records_mrr_change_under_grid_update(split):
    oracle = get_trained_model("transe", False)
    grid = Grid(never_trained=[1], neighbours=[4], others=[0], rate=[1], epochs=3)
    *_, cell = measure_cells(oracle, split, grid, grid.updates[0])
    retain_queries = create_queries(oracle, split.retain_dev, split.filter)
    expected = compute_mrr(
        compute_ranks(
            apply_update(oracle, AuditDataset.from_split(split), grid.updates[0], grid.seed, 3), retain_queries
        )
    )
    assert cell["retain_mrr"] + cell["retain_change"] == pytest.approx(expected)
    assert cell["new_change"] > cell["new_noise"] > 0


def test_grid_inherits_backbone_levels_unless_overridden():
    levels = [{"neighbours": 2, "rate": [1, 2, 3]}, {"neighbours": 8, "rate": [4, 5, 6]}]
    config = create_plan(models={"transe": {"update": levels}}, grids={"standard": {"rate": [7]}}).config

    def list_levels(name):
        return sorted({(update.neighbours, update.rate) for update in config.resolve_grid(name, "transe").updates})

    assert list_levels("short") == [(2, 2), (2, 3), (8, 5), (8, 6)]
    assert list_levels("many_neighbours") == [(64, 5), (64, 6)]
    assert list_levels("faster") == [(2, 8), (2, 12), (8, 20), (8, 24)]
    assert list_levels("standard") == [(2, 7), (8, 7)]
