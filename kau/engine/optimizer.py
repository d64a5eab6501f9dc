"""The interface of an optimizer, which also shuffles the triples and samples their negatives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Ids, Mask, Triples
from kau.losses.base import Loss
from kau.sampling.uniform import UniformSampler

BETA1 = 0.9
"""The decay rate of Adam's first moment: the default of `torch.optim.Adam`."""
BETA2 = 0.999
"""The decay rate of Adam's second moment: the default of `torch.optim.Adam`."""
EPSILON = 1e-8
"""The term added to Adam's denominator: the default of `torch.optim.Adam`."""

Algorithm = Literal["adam", "sgd"]
ScoreFunction = Callable[[Weights, Triples, Ids], Tensor]


class Batch(NamedTuple):
    """The directed triples of one optimizer step, of shape (n, 3), and their negative samples."""

    triples: Triples
    negatives: Ids
    """Shape (n, k): the negative samples of each triple, as `2 * entity + side`."""


class TrainableParameters(NamedTuple):
    """The embeddings that an optimizer may change."""

    entities: Mask | None = None
    """The trainable entities, or None for all."""
    relations: bool = True
    preserve_norms: bool = False
    """Whether entity embeddings are scaled back to their initial norms after every step."""


class Optimizer(ABC):
    """Changes the weights that it was created for in place, as a `torch.optim` optimizer with dense gradients does."""

    def train_epoch(
        self,
        triples: Triples,
        sampler: UniformSampler,
        loss: Loss,
        batch_size: int,
        learning_rate: float,
        rng: np.random.Generator,
    ) -> float:
        """Make one pass over the directed `triples` in random order, and return the mean loss."""
        order = rng.permutation(len(triples))
        triple_batches = (
            triples.take(order[start : start + batch_size], axis=0) for start in range(0, len(order), batch_size)
        )
        batches = (
            Batch(batch_triples, sampler.sample_negatives(len(batch_triples), rng)) for batch_triples in triple_batches
        )
        return self.train_batches(batches, loss, learning_rate)

    @abstractmethod
    def train_batches(self, batches: Iterable[Batch], loss: Loss, learning_rate: float) -> float:
        """Take one step on each batch, and return the mean loss."""

    @abstractmethod
    def apply_gradients(self, gradients: Weights, learning_rate: float) -> None:
        """Take one step along `gradients`, which have the shapes of the weights."""

    @abstractmethod
    def get_state(self) -> dict[str, NDArray[Any]]:
        """Return all state that later steps depend on, except the weights."""

    @abstractmethod
    def restore_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Restore the state that `get_state` returned."""


def train_with_autograd(
    optimizer: Optimizer,
    score: ScoreFunction,
    weights: Weights,
    batches: Iterable[Batch],
    loss: Loss,
    learning_rate: float,
) -> float:
    """Implement `Optimizer.train_batches` for any loss, through the differentiable `score` of `weights`."""
    batch_losses = []
    parameters = Weights(*(matrix.detach().requires_grad_() for matrix in weights))
    for batch in batches:
        with torch.enable_grad():
            batch_loss = loss(score(parameters, *batch)).mean()
        optimizer.apply_gradients(Weights(*torch.autograd.grad(batch_loss, parameters)), learning_rate)
        batch_losses.append(batch_loss.detach())
    return torch.stack(batch_losses).mean().item() if batch_losses else 0.0
