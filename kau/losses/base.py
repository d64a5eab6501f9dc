"""The interface of a training loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from kau.support.plugins import find_class, register_class

_PACKAGE = "kau.losses"
_REGISTERED: dict[str, type["Loss"]] = {}


@dataclass(frozen=True)
class Loss(ABC):
    """A training loss. Subclass it, set `name` and implement `compute_loss`. The fields are recipe keys."""

    name: ClassVar[str]

    margin: float
    temperature: float = 1.0
    cutoff: float = 0.0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register_class("loss", cls, _PACKAGE, _REGISTERED)

    @abstractmethod
    def compute_loss(self, positive_scores: Tensor, negative_scores: Tensor) -> Tensor:
        """Return each triple's loss, of shape (n,). A lower score means a more plausible triple.

        Args:
            positive_scores: The scores of the training triples, of shape (n,).
            negative_scores: The scores of their negative samples, of shape (n, k).
        """

    def __call__(self, scores: Tensor) -> Tensor:
        """Return `compute_loss` of `Engine.score`'s result, of shape (n, 1 + k)."""
        return self.compute_loss(scores[:, 0], scores[:, 1:])


def get_loss_class(name: str) -> type[Loss]:
    """Return a built-in or a loaded plugin's loss. Raises `KauError` if there is none of that `name`."""
    return find_class("loss", name, _PACKAGE, _REGISTERED)
