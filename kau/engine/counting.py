"""Counting of optimizer steps and trained triples, so that the costs of methods can be compared."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from kau.backbones.base import Weights
from kau.engine.optimizer import Batch, Optimizer
from kau.losses.base import Loss


@dataclass
class WorkCount:
    """The totals over all optimizers that were created in a `count_work` block."""

    steps: int = 0
    trained_triples: int = 0
    """The number of directed triples on which the training loss was evaluated."""


_ACTIVE_COUNT: ContextVar[WorkCount | None] = ContextVar("work count", default=None)


class _CountingOptimizer(Optimizer):
    def __init__(self, optimizer: Optimizer, work_count: WorkCount) -> None:
        self._optimizer = optimizer
        self._work_count = work_count

    def _count_batch(self, batch: Batch) -> Batch:
        self._work_count.steps += 1
        self._work_count.trained_triples += len(batch.triples)
        return batch

    def train_batches(self, batches: Iterable[Batch], loss: Loss, learning_rate: float) -> float:
        return self._optimizer.train_batches(map(self._count_batch, batches), loss, learning_rate)

    def apply_gradients(self, gradients: Weights, learning_rate: float) -> None:
        self._work_count.steps += 1
        self._optimizer.apply_gradients(gradients, learning_rate)

    def get_state(self) -> dict[str, NDArray[Any]]:
        return self._optimizer.get_state()

    def restore_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._optimizer.restore_state(state)


@contextmanager
def count_work() -> Iterator[WorkCount]:
    """Count the work of every optimizer that a model creates in the block, proxy models included."""
    token = _ACTIVE_COUNT.set(work_count := WorkCount())
    try:
        yield work_count
    finally:
        _ACTIVE_COUNT.reset(token)


def attach_counter(optimizer: Optimizer) -> Optimizer:
    """Return `optimizer`, wrapped so that its steps are counted if a `count_work` block is active."""
    work_count = _ACTIVE_COUNT.get()
    return optimizer if work_count is None else _CountingOptimizer(optimizer, work_count)
