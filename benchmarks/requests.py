"""Measure `kau forget` with its default settings against oracles: `python -m benchmarks.requests`.

Models are TransE with the `strong` recipe, as `kau train` creates them, on the `dev` split. Results are cached.
"""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np
from tabulate import tabulate

import kau
from benchmarks.workloads import CONFIG, OUTPUT_DIRECTORY
from kau.backbones.transe import TransE
from kau.engine.factory import ComputeConfig
from kau.graph.datasets import SPLIT_NAMES, fetch_dataset
from kau.graph.index import Triples
from kau.graph.ranks import compute_mrr
from kau.graph.split import Split, SplitConfig, split_files
from kau.model.model import Model
from kau.model.recipe import RECIPES
from kau.support.files import read_json, write_json
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import train_model

_CACHE_PATH = OUTPUT_DIRECTORY / "requests.json"
_SMALL_REQUEST_SIZE = 100
"""The maximum number of triples in a small request."""
_POOLED_REQUEST_COUNT = 10
"""The number of independent small requests that are measured together."""
_SEQUENCE_LENGTH = 20
"""The number of consecutive requests, each followed by an update."""
_SPLIT_CONFIG = SplitConfig(seed=1)
"""The `dev` split."""
_TRAINING_SEED = 11
"""The seed of the original and of the oracles."""
_MAX_RANKED_TRIPLES = 10_000
"""The maximum number of triples on which an MRR is measured."""
_REQUEST_CASES = ("10%", 0.1, False), ("1%", 0.01, False), ("small, pooled", 0.01, True)
"""Each case's name, the fraction of the training triples that its oracle lacks, and whether its requests are pooled."""


@cache
def create_split(graph: str) -> Split:
    """Fetch `graph` and return its `dev` split."""
    fetch_dataset(graph, CONFIG.sources[graph], OUTPUT_DIRECTORY / graph)
    return split_files(*(OUTPUT_DIRECTORY / graph / f"{part}.txt" for part in SPLIT_NAMES), _SPLIT_CONFIG)


class DeletionFixture:
    """The original model, and the oracle that is trained without `forget_count` random triples of F."""

    def __init__(self, graph: str, forget_count: int) -> None:
        self.graph = graph
        self.split = create_split(graph)
        self._triples = np.concatenate([np.random.default_rng(0).permutation(self.split.forget), self.split.retain])
        self.original = self._load_or_train_model(0)
        self.oracle = self._load_or_train_model(forget_count)
        self.forget = self._triples[:forget_count]
        self.decode = self.split.vocabulary.decode
        self.training_triples = self.decode(self._triples)

    def _load_or_train_model(self, excluded_count: int) -> Model:
        if not (file := OUTPUT_DIRECTORY / self.graph / f"without-{excluded_count}.safetensors").exists():
            model = Model.initialize(
                TransE(), self.split.vocabulary, RECIPES["strong"], _TRAINING_SEED, ComputeConfig()
            )
            train_model(model, self._triples[excluded_count:], _TRAINING_SEED)
            model.save(file)
        return Model.load(file)

    def measure_mrr(self, model: Model, triples: Triples) -> float:
        """Return the filtered MRR of `model` on at most `_MAX_RANKED_TRIPLES` of `triples`."""
        return compute_mrr(
            compute_ranks(model, create_queries(model, triples[:_MAX_RANKED_TRIPLES], self.split.filter))
        )

    def compute_metrics(
        self, forget_mrr: float, retained_mrr: float, triples: Triples, oracle: Model
    ) -> dict[str, float]:
        """Return a release's depth on `triples` and its relative retained MRR. `oracle` may have been updated."""
        original_mrr = self.measure_mrr(self.original, triples)
        oracle_mrr = self.measure_mrr(self.oracle, triples)
        return {
            "facts": len(triples),
            "depth": 1 - (forget_mrr - self.measure_mrr(oracle, triples)) / (original_mrr - oracle_mrr),
            "retained": retained_mrr / self.measure_mrr(oracle, self.split.retain_dev),
        }


def measure_requests(graph: str, fraction: float, is_pooled: bool, use_holdout: bool) -> dict[str, float]:
    """Measure the deletion of `fraction` of the training triples. Pooled requests are each applied to the original."""
    fixture = DeletionFixture(graph, round(len(create_split(graph).forget) * fraction / _SPLIT_CONFIG.forget))
    triples = fixture.forget[: _SMALL_REQUEST_SIZE * _POOLED_REQUEST_COUNT] if is_pooled else fixture.forget
    holdout = fixture.decode(fixture.split.valid) if use_holdout else None
    mrrs = []
    for seed, request in enumerate(np.array_split(triples, _POOLED_REQUEST_COUNT if is_pooled else 1)):
        release = kau.forget(
            fixture.original, fixture.training_triples, fixture.decode(request), holdout=holdout, seed=seed
        ).model
        mrrs.append([fixture.measure_mrr(release, request), fixture.measure_mrr(release, fixture.split.retain_dev)])
    forget_mrr, retained_mrr = np.mean(mrrs, axis=0).tolist()
    return fixture.compute_metrics(forget_mrr, retained_mrr, triples, fixture.oracle)


def measure_request_sequence(graph: str) -> dict[str, float]:
    """Measure consecutive requests. After each, the release and the oracle are updated on the same part of U."""
    fixture = DeletionFixture(graph, _SMALL_REQUEST_SIZE * _SEQUENCE_LENGTH)
    release, oracle = fixture.original, fixture.oracle
    ledger = kau.Ledger()
    graph_triples = fixture.training_triples
    deleted_triples = set(fixture.decode(fixture.forget))
    requests = map(fixture.decode, np.array_split(fixture.forget, _SEQUENCE_LENGTH))
    additions = map(fixture.decode, np.array_split(fixture.split.never_trained, _SEQUENCE_LENGTH))
    for seed, (request, new_triples) in enumerate(zip(requests, additions, strict=True)):
        deletion = kau.forget(release, graph_triples, request, ledger=ledger, seed=seed)
        update = kau.update(deletion.model, new_triples, graph=graph_triples, ledger=deletion.ledger, seed=seed)
        release, ledger = update.model, update.ledger
        retained_triples = [triple for triple in graph_triples if triple not in deleted_triples]
        oracle = kau.update(oracle, new_triples, graph=retained_triples, seed=seed).model
        graph_triples = graph_triples + new_triples
    forget_mrr = fixture.measure_mrr(release, fixture.forget)
    retained_mrr = fixture.measure_mrr(release, fixture.split.retain_dev)
    return fixture.compute_metrics(forget_mrr, retained_mrr, fixture.forget, oracle)


def run_case(name: str, measure: Callable[..., dict[str, float]], *arguments: object) -> dict[str, object]:
    """Return the table row of `measure(*arguments)`, from the cache if possible. The first argument is the graph."""
    key = f"{arguments[0]}, {name}"
    results = read_json(_CACHE_PATH) if _CACHE_PATH.exists() else {}
    if key not in results:
        results[key] = measure(*arguments)
        print(key, results[key], file=sys.stderr, flush=True)
        write_json(_CACHE_PATH, results)
    return {"graph": arguments[0], "request": name, **results[key]}


if __name__ == "__main__":
    rows = []
    for graph in sys.argv[1:] or ["codex-s", "codex-m", "fb15k-237"]:
        for name, fraction, is_pooled in _REQUEST_CASES:
            rows.append(run_case(name, measure_requests, graph, fraction, is_pooled, False))
            rows.append(run_case(f"{name}, with a holdout", measure_requests, graph, fraction, is_pooled, True))
        if graph != "fb15k-237":
            rows.append(run_case(f"{_SEQUENCE_LENGTH} in a row, with updates", measure_request_sequence, graph))
    print(tabulate(rows, "keys", "github", floatfmt=".3f"))
