"""The base classes of unlearning methods, and the optimization loop that gradient methods share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import Weights
from kau.engine.optimizer import TrainableParameters
from kau.graph.index import Ids, Triples
from kau.model.model import Model
from kau.support.config import BaseConfig
from kau.support.plugins import find_class, register_class
from kau.training.loop import train_epoch
from kau.unlearning.request import Request

_PACKAGE = "kau.unlearning.methods"
_REGISTERED: dict[str, type["Method"]] = {}

Objective = Callable[[Weights, Ids], Tensor]
"""The loss of one forgetting step, given the weights and that step's indices into `request.forget_edges`."""


@dataclass
class Run:
    """The mutable state of one execution of a method."""

    request: Request
    model: Model
    """A copy of the original, which the method edits in place."""
    rng: np.random.Generator
    epoch: int = 0
    """The current epoch, from 0. The caller of `Method.edit` advances it."""
    target_mrr: float | None = None
    """The target forget MRR, if the method estimates it itself."""
    state: dict[str, Any] = field(default_factory=dict)
    """Values that the parts of a method share within one run."""

    def use_torch_engine(self) -> "Run":
        """Return a run that shares these weights but uses the torch engine, whose scores have second derivatives."""
        compute = self.model.compute.model_copy(update={"engine": "torch"})
        return replace(self, model=replace(self.model, compute=compute))


class Method(BaseConfig):
    """An unlearning algorithm. Subclass it, or `GradientMethod`, and set `name`. Fields are tunable settings."""

    name: ClassVar[str]
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ()
    """The settings whose increase deepens the edit. Tuning scales them if its trials are far from the target depth."""

    epochs: int = Field(10, ge=1)
    forgetting_weight: float = Field(0.5, ge=0, le=1)
    """The weight `w` of the drop in forget MRR in the checkpoint score. The retained MRR has weight `1 − w`."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        register_class("method", cls, _PACKAGE, _REGISTERED)

    def scale_hyperparameters(self, factor: float) -> Self:
        """Return a copy with each of `scalable_hyperparameters` multiplied by `factor`."""
        return self.model_copy(update={name: factor * getattr(self, name) for name in self.scalable_hyperparameters})

    @abstractmethod
    def edit(self, run: Run) -> Iterator[int]:
        """Edit `run.model`, and after each epoch yield the number of forgetting steps so far.

        The caller stops it, so what an epoch does must not depend on `epochs`.
        """


def get_method_class(name: str) -> type[Method]:
    """Return the built-in or plugin method registered as `name`. Raises `KauError` if there is none."""
    return find_class("method", name, _PACKAGE, _REGISTERED)


class GradientMethod(Method):
    """A method whose epoch is a utility pass on retained triples, then forgetting steps on `objective`, with Adam."""

    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("rate",)

    steps: int = Field(7, ge=1)
    """Forgetting steps in an epoch. Their batches partition F."""
    rate: float = Field(1.0, gt=0)
    """The learning rate of forgetting steps, as a multiple of the training rate."""
    utility: float = Field(0.25, ge=0, le=1)
    """The fraction of K in a utility pass."""
    utility_rate: float = Field(1.0, gt=0)
    """The learning rate of the utility pass, as a multiple of the training rate."""
    own_moments: bool = False
    """Whether the utility pass has a separate optimizer, so that large forgetting gradients do not shrink its steps."""

    @abstractmethod
    def objective(self, run: Run) -> Objective:
        """Return the loss function of a forgetting step. It is created once, before the first epoch."""

    def get_trainable_parameters(self, request: Request) -> TrainableParameters:
        """Return the parameters to optimize. The default is the involved entities' embeddings, at constant norm."""
        return TrainableParameters(entities=request.involved, relations=False, preserve_norms=True)

    def get_utility_triples(self, request: Request) -> tuple[Triples, int]:
        """Return the directed triples from which each utility pass samples, and the sample size."""
        return request.retain_edges, round(self.utility * len(request.retain_edges))

    def edit(self, run: Run) -> Iterator[int]:
        request, model, rng = run.request, run.model, run.rng
        trainable = self.get_trainable_parameters(request)
        objective = self.objective(run)
        optimizer = model.create_optimizer(trainable)
        training_rate = model.recipe.learning_rate
        utility_optimizer = model.create_optimizer(trainable) if self.own_moments else optimizer
        utility_triples, sample_size = self.get_utility_triples(request)
        forget_count = len(request.forget)
        step_count = min(self.steps, forget_count)
        while True:
            sample = utility_triples.take(
                rng.choice(len(utility_triples), sample_size, replace=False, shuffle=False), axis=0
            )
            train_epoch(model, utility_optimizer, sample, self.utility_rate * training_rate, rng)
            for indices in np.array_split(rng.permutation(forget_count), step_count):
                # A triple's two directions are forgotten in the same step.
                batch = np.concatenate([indices, indices + forget_count]) if model.backbone.reciprocal else indices
                optimizer.apply_gradients(
                    compute_gradient(objective, model.weights, batch, trainable), self.rate * training_rate
                )
            yield step_count * (run.epoch + 1)


def compute_gradient(objective: Objective, weights: Weights, batch: Ids, trainable: TrainableParameters) -> Weights:
    """Return the gradient of `objective(weights, batch)`, with zeros for a matrix that receives none.

    Only `trainable.relations` is read: the entity gradient is not masked.
    """
    leaf_weights = Weights(
        weights.entity.detach().requires_grad_(), weights.relation.detach().requires_grad_(trainable.relations)
    )
    with torch.enable_grad():
        objective(leaf_weights, batch).backward()
    return Weights(*(torch.zeros_like(matrix) if matrix.grad is None else matrix.grad for matrix in leaf_weights))
