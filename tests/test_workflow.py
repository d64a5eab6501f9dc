"""End-to-end runs of the workflow in a copy of the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
import yaml
from conftest import ROOT
from snakemake.utils import update_config

from kau.graph.datasets import SPLIT_NAMES, DatasetSource, fetch_dataset
from kau.graph.generator import GeneratorConfig
from kau.study.catalog import FIGURES, TABLES
from kau.study.rendering.redraw import redraw_outputs
from kau.support.files import compute_sha256

TABLE = "results/tables/table1.csv"


def run_snakemake(directory, *arguments, expect_success=True):
    """Run with the copy's config and source digests. Jobs import the checkout, whose kernels are already compiled."""
    environment = {key: value for key, value in os.environ.items() if key != "KAU_DATA"}
    environment |= {"PYTHONSAFEPATH": "1", "no_proxy": "127.0.0.1"}
    command = [Path(sys.executable).with_name("snakemake"), "--cores", "4", *arguments]
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=False)
    assert (process.returncode == 0) == expect_success, process.stdout + process.stderr
    return process.stdout + process.stderr


def count_planned_jobs(directory, *arguments):
    return Counter(
        re.findall(r"^(?:local)?rule (\w+):", run_snakemake(directory, "--dry-run", TABLE, *arguments), re.M)
    )


@contextmanager
def edit_temporarily(file, old, new):
    text, stat = file.read_text(), file.stat()
    assert old in text
    file.write_text(text.replace(old, new))
    yield
    file.write_text(text)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Two generated graphs on a local server."""
    server_directory = tmp_path_factory.mktemp("served")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=server_directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source_configs = {}
        for seed, name in enumerate(["first", "second"]):
            generator_config = GeneratorConfig(entities=400, relations=6, triples=3000, seed=seed)
            fetch_dataset(name, DatasetSource(generate=generator_config), server_directory / name)
            checksums = {part: compute_sha256(server_directory / name / f"{part}.txt") for part in SPLIT_NAMES}
            source_configs[name] = {"url": f"http://127.0.0.1:{server.server_port}/{name}", "sha256": checksums}
        yield source_configs
        server.shutdown()


def create_checkout(directory, sources):
    for name in ("kau", "workflow", "config", "envs", "examples"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", directory)
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    overrides = {
        "datasets": list(sources),
        "sources": sources,
        "backbones": ["transe"],
        "methods": ["kau", "graphdpo-published", "zerofisher"],
        "seeds": [21, 22],
        "oracle_seeds": [0, 1],
        "bootstrap_resamples": 100,
        "tuning": {"trials": 2},
        "models": {"transe": {"options": {"dim": 24}, "training": {"margin": 3, "learning_rate": 0.005}}},
        "grids": {
            "standard": {"never_trained": [1], "neighbours": [1, 4], "others": [0], "rate": [1], "epochs": 3},
            "calibration": {"neighbours": [4], "rate": [0.5, 1], "epochs": 3},
        },
        "experiments": {
            "depths": {"methods": ["kau"], "targets": [0.5, 0.93], "grid": "standard"},
            "never_trained": {"methods": ["kau"], "n_seeds": 1},
            "add_ons": {"methods": ["kau", "graphdpo-published"], "grid": "standard"},
            "objectives": {"methods": ["kau"], "grid": "standard"},
            "ablations": {"methods": ["kau", "signed"], "grid": "standard"},
            "diagnostics": {"methods": ["kau"]},
            "beyond": {"methods": ["kau"], "grid": "standard"},
            "controls": {"methods": ["nothing"], "n_oracles": 2},
            "outside": {"methods": ["kau"], "targets": [0.93], "examination": "grid", "n_oracles": 2},
            "calibration": {"losses": ["hinge"]},
        },
    }
    update_config(config, overrides)
    variation_settings = {"methods": ["kau", "graphdpo-published"], "grid": "standard", "n_datasets": 1, "n_seeds": 1}
    config["experiments"]["sensitivity"] = variation_settings | {"variations": {"reference": {}}}
    config["experiments"]["training_seeds"] = variation_settings | {
        "variations": {"other": {"training_seed_offset": 5, "split_seed_offset": 1, "training": {"epochs": 20}}}
    }
    config["unlearners"]["kau"]["settings"]["epochs"] = 6
    config["unlearners"]["zerofisher"] = {"settings": {"perturbations": 50}}
    (directory / "config/config.yaml").write_text(yaml.safe_dump(config))
    return directory


@pytest.fixture(scope="module")
def completed_checkout(tmp_path_factory, sources):
    directory = create_checkout(tmp_path_factory.mktemp("a path with spaces"), sources)
    run_snakemake(directory, TABLE)
    return directory


def test_workflow_builds_table1_and_is_idempotent(completed_checkout):
    table = pd.read_csv(completed_checkout / TABLE).set_index(["dataset", "method"])
    methods = ["original", "oracle", "kau", "graphdpo-published", "zerofisher"]
    assert list(table.index) == [(dataset, method) for dataset in ("first", "second") for method in methods]
    metric_columns = ["forget_mrr", "retain_mrr", "test_mrr", "depth", "exrec", "leak", "rer", "leak_full"]
    for _, rows in table.groupby("dataset"):
        assert rows["n_seeds"].tolist() == [1, 1, 2, 2, 2]
        assert rows["depth"].tolist()[:2] == [0, 1]
        assert rows[["exrec", "leak", "rer", "leak_full"]].iloc[1].tolist() == [0, 0, 0, 0]
        required_columns = [
            *metric_columns,
            *(f"{name}_std" for name in metric_columns),
            "update",
            "epoch",
            "noise_floor",
        ]
        assert rows[required_columns].iloc[2:].notna().all(axis=None)
    assert "Nothing to be done" in run_snakemake(completed_checkout, TABLE)


def test_provenance_records_data_settings_and_code(completed_checkout, sources):
    jobs = json.loads((completed_checkout / "results/provenance/tables/table1.csv.json").read_text())
    assert jobs["data/first/train.txt"]["outputs"]["data/first/train.txt"] == sources["first"]["sha256"]["train"]
    assert jobs["tables/table1.csv"]["outputs"]["tables/table1.csv"] == compute_sha256(completed_checkout / TABLE)
    assert {job["settings"]["recipe"]["margin"] for job in jobs.values() if job["stage"] == "train"} == {3}
    assert all(job["source"] and job["versions"]["kau"] for job in jobs.values())


SINGLE_METHOD_JOBS = {"tune": 2, "unlearn": 4, "grid": 2, "select": 2, "statistics": 1, "table": 1}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_jobs"),
    [
        ("kau/unlearning/methods/kau.py", "MAX_SAMPLED_TRIPLES = 96", "MAX_SAMPLED_TRIPLES = 97", SINGLE_METHOD_JOBS),
        ("kau/unlearning/methods/kau.py", '."""', ', edited."""', {}),
        ("kau/study/figures/figure2.py", "update epoch", "epoch", {}),
        ("kau/study/tables/table1.py", "noise_floor", "floor", {"table": 1}),
        ("kau/auditing/grid.py", "Field(20", "Field(21", {"grid": 12, "select": 12, "statistics": 1, "table": 1}),
        ("kau/backbones/rotate.py", "math.pi", "3.14", {}),
        ("config/config.yaml", "perturbations: 50", "perturbations: 51", SINGLE_METHOD_JOBS),
        ("config/config.yaml", "bootstrap_resamples: 100", "bootstrap_resamples: 101", {"statistics": 1, "table": 1}),
        ("config/config.yaml", "threads: null", "threads: 2", {}),
    ],
)
def test_edit_reruns_only_dependent_jobs(completed_checkout, file, old, new, expected_jobs):
    with edit_temporarily(completed_checkout / file, old, new):
        assert count_planned_jobs(completed_checkout) == expected_jobs


def test_kernel_edit_reruns_training_but_not_download(completed_checkout):
    with edit_temporarily(completed_checkout / "kau/engine/fused/algebra.py", "1e-12", "1e-11"):
        jobs = count_planned_jobs(completed_checkout)
    assert (jobs["download"], jobs["split"], jobs["train"]) == (0, 0, 6)


def test_collected_outputs_are_reported_and_redrawn_identically(completed_checkout, tmp_path):
    run_snakemake(completed_checkout, "all", "collect")
    collected = completed_checkout / "results/collected"
    redraw_outputs(collected, tmp_path)
    for name in TABLES:
        for suffix in ("csv", "md", "tex"):
            assert (tmp_path / f"tables/{name}.{suffix}").read_text() == (
                collected / f"tables/{name}.{suffix}"
            ).read_text()
    for name in FIGURES:
        assert (tmp_path / f"figures/{name}.png").read_bytes() == (collected / f"figures/{name}.png").read_bytes()
    assert set(pd.read_csv(collected / "tables/claims.csv")["verdict"]) == {"not run"}
    assert yaml.safe_load((collected / "config.yaml").read_text())["seeds"] == [21, 22]
    run_snakemake(completed_checkout, "all", "--report", "report.html")
    assert "Relearning curves" in (completed_checkout / "report.html").read_text()


def test_config_adds_custom_dataset_backbone_and_method(completed_checkout):
    shutil.copytree(completed_checkout / "results/data/first", completed_checkout / "my graph")
    custom_config = {
        "results": "custom",
        "datasets": ["mine"],
        "backbones": ["distmult"],
        "methods": ["demote"],
        "seeds": [21],
        "oracle_seeds": [0],
        "sources": {"mine": {"folder": "my graph"}},
        "models": {
            "distmult": {
                "plugin": "examples/distmult.py",
                "options": {"dim": 24},
                "recipe": "paper",
                "training": {"learning_rate": 0.01},
            }
        },
        "unlearners": {"demote": {"plugin": "examples/demote.py", "search": {"rivals": [5, 20]}}},
    }
    (completed_checkout / "custom.yaml").write_text(yaml.safe_dump(custom_config))
    command = "custom/tables/table1.csv", "--configfile", "custom.yaml"
    run_snakemake(completed_checkout, *command)
    assert pd.read_csv(completed_checkout / command[0]).set_index("method").loc["demote", "depth"] > 0.3

    def get_planned_rules():
        return set(
            re.findall(r"^(?:local)?rule (\w+):", run_snakemake(completed_checkout, "--dry-run", *command), re.M)
        )

    with edit_temporarily(completed_checkout / "examples/demote.py", "= 10", "= 11"):
        assert get_planned_rules() == set(SINGLE_METHOD_JOBS)
    with edit_temporarily(completed_checkout / "my graph/test.txt", "\tr0\t", "\tr1\t"):
        assert get_planned_rules() == {"split", "train", *SINGLE_METHOD_JOBS}


def test_failed_run_in_other_directory_reports_cause_and_removes_stale_table(completed_checkout, tmp_path):
    for name in ("results", ".snakemake"):
        shutil.copytree(completed_checkout / name, tmp_path / name)
    assert "Nothing to be done" in run_snakemake(completed_checkout, TABLE, "--directory", tmp_path)
    model = next(tmp_path.glob("results/runs/first/split-0/**/kau/depth-0.93/seed-21/model.safetensors"))
    model.write_bytes(model.read_bytes()[:-1])
    output = run_snakemake(completed_checkout, TABLE, "--directory", tmp_path, expect_success=False)
    assert "truncated or damaged. Delete it" in "".join(output.splitlines()[-10:])
    assert not (tmp_path / TABLE).exists()


def test_misspelled_config_fails_before_any_job(tmp_path, sources):
    directory = create_checkout(tmp_path, sources)
    assert "did you mean 'transe'" in run_snakemake(
        directory, TABLE, "--config", "backbones=[transee]", expect_success=False
    )
    output = run_snakemake(
        directory, TABLE, "--config", "unlearners={kau: {settings: {alpah: 1}}}", expect_success=False
    )
    assert "did you mean 'alpha'" in output
    assert "Traceback" not in output
    assert not (directory / "results").exists()


def test_failed_download_lists_expected_file_paths(tmp_path, sources):
    directory = create_checkout(tmp_path, {"first": sources["first"] | {"url": sources["first"]["url"] + "/absent"}})
    output = run_snakemake(directory, TABLE, expect_success=False)
    assert "KAU_DATA=DIRECTORY" in "".join(output.splitlines()[-15:])
    assert "absent/valid.txt -> DIRECTORY/first/valid.txt" in output
    assert "Traceback" not in output


def test_kau_data_replaces_download_and_is_verified(tmp_path, sources, monkeypatch):
    from kau import KauError

    source = DatasetSource.parse(sources["first"])
    monkeypatch.delenv("KAU_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    fetch_dataset("first", source, tmp_path / "data/first")
    monkeypatch.setenv("KAU_DATA", str(tmp_path / "data"))
    unavailable_source = source.model_copy(update={"url": f"{source.url}/absent"})
    fetch_dataset("first", unavailable_source, tmp_path / "good")
    assert compute_sha256(tmp_path / "good/test.txt") == source.sha256["test"]
    (tmp_path / "data/first/train.txt").write_text("a\tb\tc\n")
    with pytest.raises(KauError, match="checksum"):
        fetch_dataset("first", unavailable_source, tmp_path / "bad")
    assert not list((tmp_path / "bad").iterdir())
