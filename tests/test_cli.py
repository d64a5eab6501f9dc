"""The `kau` command."""

import json
import subprocess
import sys

import pytest
from conftest import ROOT

import kau

DATA = ROOT / "tests/data/triples"


@pytest.mark.parametrize("backbone", ["transe", "distmult"])
def test_cli_trains_inspects_and_evaluates_model(run_cli, backbone):
    plugin_options = ["--plugin", ROOT / "examples/distmult.py"]
    options = f"--backbone {backbone} --recipe paper --epochs 300 --threads 1 --out m"
    assert run_cli("train", "chain.tsv", *options.split(), *plugin_options)[0] == 0
    description = json.loads(run_cli("inspect", "m", "--json")[1])
    assert [description[key] for key in ("triples", "entities", "relations", "backbone")] == [30, 31, 1, backbone]
    assert description["recipe"]["epochs"] == 300
    metrics = json.loads(run_cli("evaluate", "m", "chain.tsv", "--json", *plugin_options)[1])
    assert metrics["count"] == 30
    assert 0.3 < metrics["mrr"] <= 1
    assert metrics["hits@1"] <= metrics["hits@3"] <= metrics["hits@10"]
    assert f"{metrics['mrr']:.4g}" in run_cli("evaluate", "m", "chain.tsv")[1]


@pytest.mark.parametrize("name", ["missing-value-words.tsv", "numeric-labels.tsv"])
def test_saved_model_keeps_labels_as_strings(run_cli, name):
    run_cli("train", DATA / name, "--out", "m", "--epochs", 1)
    assert set(kau.load("m").vocabulary.entities) in ({"NA", "null", "nan", "None"}, {"007", "7", "7.0"})


def test_evaluate_uses_model_ids_and_reports_unknown_labels(run_cli, tmp_path):
    run_cli("train", "chain.tsv", "--out", "m")
    assert kau.load("m").recipe.epochs == 1500
    (tmp_path / "new.tsv").write_text("n20\tnext\tn21\nn3\tnext\t[bold]Zed\n")
    _, stdout, stderr = run_cli("evaluate", "m", "new.tsv", "--filter", "chain.tsv", "--json")
    metrics = json.loads(stdout)
    assert (metrics["count"], metrics["skipped"], metrics["unknown_labels"]) == (1, 1, ["[bold]Zed"])
    assert metrics["hits@3"] == 1
    assert "[bold]Zed" in stderr


def test_in_memory_triples_match_file_input(run_cli):
    triples = [(f"n{i}", "next", f"n{i + 1}") for i in range(30)]
    model_from_file, model_from_list = (
        kau.train(source, epochs=3) for source in ("chain.tsv", [*triples[::-1], triples[0]])
    )
    assert model_from_file.weights.entity.equal(model_from_list.weights.entity)
    assert kau.evaluate(model_from_file, triples * 2, [triples]) == kau.evaluate(
        model_from_file, "chain.tsv", "chain.tsv"
    )
    with pytest.raises(kau.KauError, match="no triples were given"):
        kau.train([])


def test_inspect_reports_dropped_duplicate(run_cli):
    assert "1 duplicate" in run_cli("inspect", DATA / "duplicate-and-loop.tsv")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect absent.tsv", "cannot read absent.tsv"),
        ("train chain.tsv --out ./chain.tsv", "also an input"),
        ("train chain.tsv --out .", "is a directory"),
        ("train chain.tsv --out chain.tsv/m", "not a writable directory"),
        ("train chain.tsv --out m --backbone TransX", "did you mean 'trans"),
        ("train chain.tsv --out m --recipe papr", "did you mean 'paper'"),
        ("train chain.tsv --out m --dim 0", "dim: "),
        ("train chain.tsv --out m --device cuda:99", "no such GPU"),
        ("train chain.tsv --out m --plugin absent.py", "absent.py"),
        ("evaluate chain.tsv chain.tsv", "not a kau model"),
        ("redraw .", "no measurements"),
    ],
)
def test_cli_error_names_cause_and_writes_nothing(run_cli, arguments, message, tmp_path):
    before = (tmp_path / "chain.tsv").read_bytes()
    assert message in run_cli(*arguments.split())[0]
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"chain.tsv": before}


@pytest.mark.parametrize(
    ("module", "heavy_module"), [("kau.cli", "numpy"), ("kau.api.models", "torch"), ("kau.study.jobs", "torch")]
)
def test_lightweight_module_avoids_heavy_import(module, heavy_module):
    code = f"import sys, {module}; sys.exit({heavy_module!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_init_writes_workflow_without_overwriting_modified_file(run_cli, tmp_path):
    assert run_cli("init", "mine")[0] == run_cli("init", "mine")[0] == 0
    for name in ("Snakefile", "config/demo.yaml", "workflow/profiles/slurm/config.yaml", "envs/environment.yaml"):
        assert (tmp_path / "mine" / name).read_bytes() == (ROOT / name).read_bytes()
    (tmp_path / "mine/config/config.yaml").write_text("mine")
    assert "would be replaced" in run_cli("init", "mine")[0]
    assert (tmp_path / "mine/config/config.yaml").read_text() == "mine"


def test_verbose_logs_each_epoch_and_quiet_logs_nothing(run_cli):
    command = "train", "chain.tsv", "--out", "model", "--epochs", 2, "--dim", 4
    assert "Training epoch 2 of 2" in run_cli("--verbose", *command)[2]
    assert run_cli("--quiet", *command)[::2] == (0, "")
    assert "contradict" in run_cli("--quiet", "--verbose", *command)[0]
