"""The training loop. Initial training, fine-tuning and later updates all call `train_epoch`."""

import logging
import math

import numpy as np
import torch

from kau.engine.optimizer import Optimizer
from kau.graph.index import Ids, Triples
from kau.model.history import History
from kau.model.model import Model
from kau.support.checkpoints import CheckpointManager, CheckpointState
from kau.support.errors import KauError
from kau.support.progress import track_progress
from kau.support.randomness import create_rng

_LOGGER = logging.getLogger(__name__)


def corruptions(model: Model, triples: Triples, rng: np.random.Generator, count: int | None = None) -> Ids:
    """Return `count` negative samples for each triple, or the recipe's number, as `Engine.score` takes them."""
    return model.create_sampler(count).sample_negatives(len(triples), rng)


def train_epoch(
    model: Model, optimizer: Optimizer, triples: Triples, learning_rate: float, rng: np.random.Generator
) -> float:
    """Make one pass over the directed `triples`, and return the mean loss. Raises `KauError` if that is not finite."""
    loss = optimizer.train_epoch(
        triples, model.create_sampler(), model.loss, model.recipe.batch_size, learning_rate, rng
    )
    if not math.isfinite(loss):
        raise KauError(f"training diverged: the loss is {loss} at learning rate {learning_rate:g}; try a lower one")
    return loss


def train_model(model: Model, triples: Triples, seed: int, checkpoints: CheckpointManager | None = None) -> list[float]:
    """Train `model` in place on `triples` with its recipe, and return the mean loss of each epoch.

    Args:
        triples: Shape (n, 3), without reciprocal triples.
        seed: Determines the batch order and the negative samples.
        checkpoints: If given, training resumes from its checkpoint and saves new ones periodically.

    Raises:
        KauError: If training diverges.
    """
    optimizer = model.create_optimizer()
    directed_triples = model.to_directed(triples)
    recipe = model.recipe
    model.history = History(origin="trained", seed=seed).with_training_set(triples, model.vocabulary)
    matrices = model.weights._asdict()
    losses: list[float] = []
    if checkpoint := checkpoints and checkpoints.load():
        for name, matrix in matrices.items():
            matrix.copy_(torch.from_numpy(checkpoint.arrays[name]))
        optimizer.restore_state({name: array for name, array in checkpoint.arrays.items() if name not in matrices})
        losses = checkpoint.values["losses"]

    def get_checkpoint_state() -> CheckpointState:
        return CheckpointState(
            {name: matrix.cpu().numpy() for name, matrix in matrices.items()} | optimizer.get_state(),
            {"losses": losses},
        )

    for epoch in track_progress(range(len(losses), recipe.epochs), "Training"):
        decay_factor = 2 - (2 * epoch + 1) / recipe.epochs if recipe.decay else 1
        rng = create_rng(seed, "training", epoch)
        losses.append(train_epoch(model, optimizer, directed_triples, decay_factor * recipe.learning_rate, rng))
        _LOGGER.debug("Training epoch %d of %d has the mean loss %.4g.", epoch + 1, recipe.epochs, losses[-1])
        if checkpoints and epoch + 1 < recipe.epochs:
            checkpoints.save_if_due(get_checkpoint_state)
    if not all(math.isfinite(matrix.square().sum()) for matrix in model.weights):
        raise KauError(f"training diverged: the weights overflow at learning rate {recipe.learning_rate:g}")
    return losses
