"""The committed tables are reproducible from the committed measurements."""

import pandas as pd
import pytest
from conftest import ROOT

from kau.study.rendering.redraw import redraw_outputs

REFERENCE = ROOT / "results/reference"


def list_file_names(directory):
    return sorted(file.name for file in directory.iterdir())


def test_redraw_reproduces_committed_tables(tmp_path):
    redraw_outputs(REFERENCE, tmp_path)
    for kind in ("tables", "figures"):
        assert list_file_names(tmp_path / kind) == list_file_names(REFERENCE / kind)
    assert "table1.csv" in list_file_names(tmp_path / "tables")
    for file in (tmp_path / "tables").glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(file), pd.read_csv(REFERENCE / "tables" / file.name), rtol=1e-5)


def test_table14_total_change_equals_table1_leak():
    table1, table14 = (pd.read_csv(REFERENCE / f"tables/table{number}.csv") for number in (1, 14))
    merged = table14[table14["model"] == "difference"].merge(table1, on=["dataset", "backbone", "method"])
    assert len(merged) == 4
    assert merged["change"].tolist() == pytest.approx(merged["leak_full"].tolist(), abs=1e-6)
