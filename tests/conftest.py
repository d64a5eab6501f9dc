import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from snakemake.utils import update_config

from kau.backbones.base import get_backbone_class
from kau.cli import main
from kau.engine.factory import ComputeConfig
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.split import SplitConfig, split_graph
from kau.graph.vocabulary import Vocabulary
from kau.model.model import Model
from kau.model.recipe import Recipe
from kau.study.plan import Plan
from kau.support.plugins import load_plugin
from kau.training.loop import train_model
from kau.unlearning.request import Request

pytest_plugins = ["lifecycle"]

ROOT = Path(__file__).parents[1]
BACKBONES = ["transe", "transh", "rotate"]

load_plugin(str(ROOT / "examples/distmult.py"))
load_plugin(str(ROOT / "examples/demote.py"))


def create_vocabulary(entity_count, relation_count):
    return Vocabulary(tuple(f"e{i}" for i in range(entity_count)), tuple(f"r{i}" for i in range(relation_count)))


def convert_to_set(triples):
    return set(map(tuple, triples.tolist()))


def write_triples(path, triples):
    Path(path).write_text("".join("\t".join(triple) + "\n" for triple in triples), encoding="utf-8")


def read_tree(directory):
    """Return the content of every file under `directory`, to compare before and after a rejected command."""
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def has_same_weights(first, second):
    return all(
        torch.equal(first_matrix, second_matrix)
        for first_matrix, second_matrix in zip(first.weights, second.weights, strict=True)
    )


@cache
def get_small_split():
    graph = generate_graph(GeneratorConfig(entities=400, relations=8, triples=4000))
    return split_graph(create_vocabulary(400, 8), **graph, settings=SplitConfig(forget=0.05, never_trained=0.05))


@cache
def get_trained_model(backbone_name, include_forget_set=True, reciprocal=True):
    """Return a cached model, which callers must not mutate."""
    split = get_small_split()
    recipe = Recipe(loss="hinge", margin=2, learning_rate=1e-2, epochs=15, batch_size=512)
    options = {"phase_range": 0.2} if backbone_name == "rotate" else {}
    backbone = get_backbone_class(backbone_name)(dim=24, reciprocal=reciprocal, **options)
    model = Model.initialize(backbone, split.vocabulary, recipe, 0, ComputeConfig())
    train_model(model, np.concatenate([split.retain, split.forget]) if include_forget_set else split.retain, 0)
    return model


def create_request(backbone, reciprocal=True):
    return Request.from_split(get_trained_model(backbone, reciprocal=reciprocal), get_small_split())


@pytest.fixture
def split():
    return get_small_split()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def deterministic_torch():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def create_plan(*config_names, **overrides):
    values = {}
    for name in ("config", *config_names):
        update_config(values, yaml.safe_load((ROOT / f"config/{name}.yaml").read_text()))
    update_config(values, overrides)
    return Plan(values)


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path):
    """A function that runs `kau` and returns the exit status or error message, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chain.tsv").write_text("".join(f"n{i}\tnext\tn{i + 1}\n" for i in range(30)))

    def run_cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["kau", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_cli
