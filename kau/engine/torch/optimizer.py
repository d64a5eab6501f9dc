"""The optimizers of `torch.optim`, with dense gradients."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray

from kau.backbones.base import Weights
from kau.engine.optimizer import (
    BETA1,
    BETA2,
    EPSILON,
    Algorithm,
    Batch,
    Optimizer,
    ScoreFunction,
    TrainableParameters,
    train_with_autograd,
)
from kau.losses.base import Loss

_ALGORITHMS: dict[Algorithm, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, betas=(BETA1, BETA2), eps=EPSILON, fused=True),
    "sgd": torch.optim.SGD,
}


class DenseOptimizer(Optimizer):
    """A `torch.optim` optimizer that updates every trainable embedding in every step."""

    def __init__(
        self, score: ScoreFunction, weights: Weights, trainable: TrainableParameters, algorithm: Algorithm
    ) -> None:
        self._score = score
        self._trainable = trainable
        self._weights = Weights(*(matrix.detach().requires_grad_() for matrix in weights))
        self._optimizer = _ALGORITHMS[algorithm](self._weights if trainable.relations else self._weights[:1])
        self._initial_norms = weights.entity.detach().norm(dim=1, keepdim=True)
        self._entity_mask = None
        if trainable.entities is not None:
            self._entity_mask = torch.as_tensor(trainable.entities, device=weights.entity.device)[:, None]

    def train_batches(self, batches: Iterable[Batch], loss: Loss, learning_rate: float) -> float:
        return train_with_autograd(self, self._score, self._weights, batches, loss, learning_rate)

    @torch.no_grad()
    def apply_gradients(self, gradients: Weights, learning_rate: float) -> None:
        entity, relation = self._weights
        entity.grad = (
            gradients.entity if self._entity_mask is None else gradients.entity * self._entity_mask
        ).contiguous()
        relation.grad = gradients.relation.contiguous()
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.step()
        if self._trainable.preserve_norms:
            # An unchanged embedding has exactly its initial norm, so it is multiplied by exactly 1.
            norms = entity.norm(dim=1, keepdim=True)
            entity *= torch.where(norms > 0, self._initial_norms / norms, 1)

    def get_state(self) -> dict[str, NDArray[Any]]:
        moments = self._optimizer.state_dict()["state"]
        tensors = {
            f"{parameter_index} {name}": value
            for parameter_index, values in moments.items()
            for name, value in values.items()
        }
        return {name: value.cpu().numpy() for name, value in {**tensors, "norms": self._initial_norms}.items()}

    def restore_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._initial_norms = torch.tensor(state["norms"]).to(self._initial_norms)
        state_dict = self._optimizer.state_dict()
        for key in state.keys() - {"norms"}:
            parameter_index, name = key.split()
            state_dict["state"].setdefault(int(parameter_index), {})[name] = torch.tensor(state[key])
        self._optimizer.load_state_dict(state_dict)
