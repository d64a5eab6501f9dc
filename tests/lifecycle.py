"""Files of a small model after one deletion and one update, for tests of the deletion commands."""

import shutil

import numpy as np
import pytest
from conftest import create_vocabulary, read_tree, write_triples

import kau
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.triples import read_triples

RECIPE = kau.Recipe(loss="self_adversarial", margin=5, learning_rate=5e-3, decay=True, epochs=60, batch_size=256)
_PARTS = generate_graph(GeneratorConfig(entities=300, relations=6, triples=2400))
_TRIPLES = create_vocabulary(300, 6).decode(np.random.default_rng(0).permutation(_PARTS["train"]))
GRAPH = _TRIPLES[:2000]
NEW = [*_TRIPLES[2000:2200], ("newcomer", "r0", "e1"), ("newcomer", "r1", "e2")]
_ENTITIES = {label for triple in GRAPH for label in triple}
UNSEEN = [triple for triple in _TRIPLES[2200:] if _ENTITIES.issuperset(triple)]
REQUEST_A, REQUEST_B, REQUEST_C = GRAPH[:100], GRAPH[100:200], GRAPH[200:300]


@pytest.fixture(scope="session")
def lifecycle_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lifecycle")
    for name, triples in {
        "g": GRAPH,
        "A": REQUEST_A,
        "B": REQUEST_B,
        "C": REQUEST_C,
        "new": NEW,
        "unseen": UNSEEN,
    }.items():
        write_triples(directory / f"{name}.tsv", triples)
    kau.train(GRAPH, dim=32, recipe=RECIPE, out=directory / "m.st")
    ledger = directory / "led.json"
    kau.forget(
        directory / "m.st", GRAPH, REQUEST_A, out=directory / "r1.st", ledger=ledger, receipt=directory / "r1.csv"
    )
    kau.update(directory / "r1.st", NEW, graph=GRAPH, ledger=ledger, out=directory / "u1.st")
    return directory


class Shell:
    """Runs `kau` commands in a copy of the template."""

    def __init__(self, run_cli, directory):
        self._run_cli = run_cli
        self.directory = directory

    def run_command(self, command, expected_status=0):
        status, stdout, stderr = self._run_cli(*command.split())
        assert status == expected_status, (status, stdout, stderr)
        return stdout + stderr

    def assert_rejected(self, command, message):
        before = read_tree(self.directory)
        status = self._run_cli(*command.split())[0]
        assert isinstance(status, str), f"exit status {status}"
        assert message in status
        assert read_tree(self.directory) == before


@pytest.fixture
def shell(run_cli, lifecycle_template, tmp_path):
    shutil.copytree(lifecycle_template, tmp_path, dirs_exist_ok=True)
    return Shell(run_cli, tmp_path)


def compute_mrr(model, triples):
    return kau.evaluate(model, triples, [GRAPH + NEW])["mrr"]


def assert_forgotten(model, triples):
    assert compute_mrr(model, triples) < 0.5 * compute_mrr("m.st", triples)


def read_triple_set(path):
    return set(read_triples(path).triples)
