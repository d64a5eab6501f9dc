"""A model fitted to a generated graph, and its oracles, for tests that measure depth and Leak."""

from functools import cache

import numpy as np
from conftest import create_vocabulary, get_trained_model

from kau.auditing.dataset import AuditDataset
from kau.auditing.examination import examine_model
from kau.auditing.suites import get_workflow_suite
from kau.engine.factory import ComputeConfig
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.ranks import compute_mrr
from kau.graph.split import SplitConfig, split_graph
from kau.model.model import Model
from kau.model.recipe import get_named_recipe
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import train_model
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method

GRAPH = generate_graph(GeneratorConfig(entities=600, relations=8, triples=9000))
SPLIT = split_graph(
    create_vocabulary(600, 8), **GRAPH, settings=SplitConfig(never_trained=0.05, probe=2, development=300)
)


@cache
def get_reference_model(seed=None):
    """Return the original if `seed` is None, and otherwise the oracle trained with `seed`."""
    recipe = get_named_recipe("strong", 64).model_copy(update={"learning_rate": 2e-3, "batch_size": 256})
    model = Model.initialize(
        get_trained_model("transe").backbone.model_copy(update={"dim": 64}),
        SPLIT.vocabulary,
        recipe,
        seed or 0,
        ComputeConfig(),
    )
    train_model(model, np.concatenate([SPLIT.retain, SPLIT.forget]) if seed is None else SPLIT.retain, seed or 0)
    return model


def examine_release(release):
    return examine_model(release, get_reference_model(), AuditDataset.from_split(SPLIT), get_workflow_suite("grid"), 0)


@cache
def get_reference_examinations():
    return examine_release(get_reference_model()), [examine_release(get_reference_model(seed)) for seed in (1, 2, 3)]


def create_release(name, **settings):
    return run_method(get_method_class(name)(**settings), Request.from_split(get_reference_model(), SPLIT), 0).model


def measure_depth(release, triples=SPLIT.forget):
    queries = create_queries(release, triples, SPLIT.filter)
    original_mrr, release_mrr, oracle_mrr = (
        compute_mrr(compute_ranks(evaluated_model, queries))
        for evaluated_model in (get_reference_model(), release, get_reference_model(1))
    )
    return (original_mrr - release_mrr) / (original_mrr - oracle_mrr)
