"""The same workloads in PyKEEN and in plain torch, where a step or a query costs the same throughout training."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.workloads import create_untrained_model, load_split
from kau.engine.optimizer import Batch, TrainableParameters
from kau.engine.torch.engine import TorchEngine
from kau.graph.split import Split

_STEP_COUNT = 20
"""The number of training steps in a timed epoch."""
_EPOCH_COUNT = 2
"""The number of PyKEEN epochs, of which the fastest is reported."""
_WARM_UP_STEP_COUNT = 2
"""The number of steps of the torch engine before the timing starts."""
_BATCH_SIZE = 1024
"""The number of directed triples in a training step, as in kau's recipes."""
_EMBEDDING_DIM = 200
"""The dimension of PyKEEN's models, which is kau's default."""
_NEGATIVE_COUNT = 10
"""The number of negative samples for each triple, as in kau's recipes."""
_LEARNING_RATE = 1e-4
"""The learning rate of the timed steps."""
_RANKING_BATCH_SIZES = 1, 2, 4, 16
"""The batch sizes at which PyKEEN's ranking is timed."""
_RANKING_ENTITY_BUDGET = 40_000
"""Divided by the entity count, gives the number of largest batches that PyKEEN ranks."""
_CDIST_BATCH_SIZES = 16, 64, 256
"""The batch sizes at which `torch.cdist` is timed."""

logging.disable(logging.WARNING)


def _measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _create_pykeen_model(split: Split, backbone: str, reciprocal: bool) -> tuple[Any, Any]:
    from pykeen.models import model_resolver
    from pykeen.triples import CoreTriplesFactory

    triples = torch.tensor(split.retain[: _STEP_COUNT * _BATCH_SIZE // 2])
    factory = CoreTriplesFactory.create(triples, *split.vocabulary.sizes, create_inverse_triples=reciprocal)
    return model_resolver.make(backbone, triples_factory=factory, embedding_dim=_EMBEDDING_DIM, random_seed=0), factory


def measure_pykeen_training(graph: str, backbone: str) -> dict[str, float]:
    """Return the milliseconds per step in the fastest epoch, timed by a callback to exclude the set-up."""
    from pykeen.training import SLCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback

    timestamps = []

    class TimestampCallback(TrainingCallback):
        def post_batch(self, epoch: int, batch: Any, **kwargs: Any) -> None:
            timestamps.append(time.perf_counter())

    model, factory = _create_pykeen_model(load_split(graph), backbone, reciprocal=True)
    SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), _LEARNING_RATE),
        negative_sampler_kwargs={"num_negs_per_pos": _NEGATIVE_COUNT},
        automatic_memory_optimization=False,
    ).train(
        factory,
        num_epochs=_EPOCH_COUNT,
        batch_size=_BATCH_SIZE,
        use_tqdm=False,
        pin_memory=False,
        callbacks=TimestampCallback(),
    )
    return {"ms": 1000 * float(np.diff(np.reshape(timestamps, (_EPOCH_COUNT, _STEP_COUNT))).mean(axis=1).min())}


# `benchmarks.case` enables huge pages for a case with this suffix.
measure_pykeen_training_huge_pages = measure_pykeen_training


def measure_pykeen_ranking(graph: str, backbone: str) -> dict[str, float]:
    """Return the filtered queries per second at the fastest batch size, and that batch size."""
    from pykeen.evaluation import RankBasedEvaluator

    split = load_split(graph)
    model, _ = _create_pykeen_model(split, backbone, reciprocal=False)
    filter_triples = [
        torch.tensor(triples) for triples in (split.retain, split.forget, split.never_trained, split.valid)
    ]
    batch_count = max(1, _RANKING_ENTITY_BUDGET // len(split.vocabulary.entities))
    triples = torch.tensor(split.test[: max(_RANKING_BATCH_SIZES) * batch_count])
    throughputs = {}

    def time_evaluation(part: torch.Tensor, batch_size: int) -> float:
        arguments = {"batch_size": batch_size, "use_tqdm": False, "additional_filter_triples": filter_triples}
        return _measure_seconds(lambda: RankBasedEvaluator().evaluate(model, part, **arguments))

    # The time for one triple is subtracted, so that preparing the filter is not attributed to so few queries.
    overhead_seconds = min(time_evaluation(triples[:1], 1) for _ in range(2))
    for batch_size in _RANKING_BATCH_SIZES:
        throughputs[batch_size] = 2 * (len(triples) - 1) / (time_evaluation(triples, batch_size) - overhead_seconds)
    return {"per_second": max(throughputs.values()), "batch_size": max(throughputs, key=throughputs.__getitem__)}


def measure_torch_training(graph: str, backbone: str) -> dict[str, float]:
    """Return the milliseconds per step of kau's torch engine, which uses autograd and torch's fused Adam."""
    split = load_split(graph)
    model = create_untrained_model(split, backbone)
    rng = np.random.default_rng(0)
    parts = np.split(rng.permutation(model.to_directed(split.retain))[: _STEP_COUNT * _BATCH_SIZE], _STEP_COUNT)
    batches = [Batch(part, model.create_sampler().sample_negatives(len(part), rng)) for part in parts]
    optimizer = TorchEngine(model.backbone).create_optimizer(model.weights, TrainableParameters())
    optimizer.train_batches(batches[:_WARM_UP_STEP_COUNT], model.loss, _LEARNING_RATE)
    return {
        "ms": 1000
        * _measure_seconds(lambda: optimizer.train_batches(batches, model.loss, _LEARNING_RATE))
        / _STEP_COUNT
    }


def measure_cdist_ranking(graph: str, backbone: str) -> dict[str, float]:
    """Return the queries per second of TransE's distances, without filtering or counting, at the fastest batch size."""
    embeddings = create_untrained_model(load_split(graph), backbone).weights.entity
    throughputs = [
        batch_size / _measure_seconds(partial(torch.cdist, embeddings[:batch_size], embeddings, p=1))
        for batch_size in _CDIST_BATCH_SIZES
    ]
    return {"per_second": max(throughputs)}
