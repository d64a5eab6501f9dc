"""The interface of a backbone: a score function and the shapes of its embeddings."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.support.config import BaseConfig
from kau.support.errors import KauError
from kau.support.memory import allocate_aligned
from kau.support.plugins import find_class, register_class

Distance = Literal["l1", "l2", "l2_squared", "moduli"]

_REGISTERED: dict[str, type["Backbone"]] = {}


def _allocate_like(template: Tensor) -> Tensor:
    if template.device.type != "cpu" or template.dtype != torch.float32:
        return torch.empty_like(template)
    # NumPy requests huge pages and torch does not. They speed up random access to embeddings.
    return torch.from_numpy(allocate_aligned(*template.shape))


class Weights(NamedTuple):
    """The entity and relation embedding matrices, or tensors of the same shapes, such as their gradients."""

    entity: Tensor
    relation: Tensor

    def clone(self) -> "Weights":
        """Return a copy that is detached from the autograd graph."""
        return Weights(*(_allocate_like(matrix).copy_(matrix.detach()) for matrix in self))

    def to(self, device: str | torch.device) -> "Weights":
        """Return the weights on `device`. A tensor that is already there is not copied."""
        return Weights(self.entity.to(device), self.relation.to(device))


class Backbone(BaseConfig):
    """A score function. Subclass it, set `name` and implement `score`. Fields are options, stored with the model."""

    name: ClassVar[str]
    entity_parts: ClassVar[int] = 1
    relation_parts: ClassVar[int] = 1

    dim: int = Field(200, ge=1, le=4096)
    """The embedding dimension. An embedding has `dim * entity_parts` or `dim * relation_parts` components."""
    reciprocal: bool = True
    """Whether every relation has a second embedding, for its inverse, which is used for head queries."""
    constrain_entities: bool = False
    """Whether entity embeddings are scaled to unit norm before training and after every step."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        register_class("backbone", cls, "kau.backbones", _REGISTERED)

    def check_registered(self) -> None:
        """Raise `KauError` unless the class defines its own `name`, which identifies it in a model file."""
        if "name" not in vars(type(self)):
            raise KauError(
                f"cannot save a model with the backbone class {type(self).__name__}: it defines no `name`, "
                "so the file would not load as this class; set a unique `name` in the class"
            )

    @abstractmethod
    def score(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        """Return the scores of the head, relation and tail embeddings `h`, `r` and `t`. Lower is more plausible.

        The embeddings lie along the last axis, which the result does not have. The other axes broadcast.
        """

    @property
    def normalised(self) -> bool:
        """Whether the score is invariant to the norms of the entity embeddings."""
        return False

    def initial(self, n_entities: int, n_relations: int, rng: np.random.Generator) -> Weights:
        """Sample the initial weights. `n_relations` includes the inverse relations of a reciprocal model."""
        return Weights(
            sample_xavier_normal(n_entities, self.entity_parts * self.dim, rng),
            sample_xavier_normal(n_relations, self.relation_parts * self.dim, rng),
        )


def get_backbone_class(name: str) -> type[Backbone]:
    """Return a built-in or a loaded plugin's backbone. Raises `KauError` if there is none of that `name`."""
    return find_class("backbone", name, "kau.backbones", _REGISTERED)


def sample_xavier_normal(row_count: int, column_count: int, rng: np.random.Generator) -> Tensor:
    """Sample a float32 matrix with mean 0 and variance `2 / (row_count + column_count)`."""
    return torch.from_numpy(rng.standard_normal((row_count, column_count), np.float32)) * math.sqrt(
        2 / (row_count + column_count)
    )


def normalize_embeddings(embeddings: Tensor, p: int = 2) -> Tensor:
    """Return `embeddings` divided by their `p`-norms along the last axis."""
    return torch.nn.functional.normalize(embeddings, p=p, dim=-1)


def match_norms(embeddings: Tensor, reference: Tensor) -> Tensor:
    """Return `embeddings`, each scaled to the L2 norm of the corresponding embedding in `reference`."""
    return normalize_embeddings(embeddings) * reference.norm(dim=-1, keepdim=True)


def compute_distance(difference: Tensor, distance: Distance) -> Tensor:
    """Compute the norm of `difference` that `distance` names, along the last axis.

    `moduli` treats the two halves of that axis as real and imaginary parts, and sums the complex moduli.
    """
    if distance == "l1":
        return difference.abs().sum(-1)
    if distance == "moduli":
        return torch.complex(*difference.chunk(2, dim=-1)).abs().sum(-1)
    return difference.square().sum(-1) if distance == "l2_squared" else difference.norm(dim=-1)
