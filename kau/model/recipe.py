"""Training settings. They are stored with the model, so that later training uses the same loss."""

import math
from typing import Literal

from pydantic import Field

from kau.support.config import BaseConfig
from kau.support.errors import KauError, describe_unknown

DEFAULT_DIM = 200
"""The default embedding dimension, for which the margins of `RECIPES` are given."""


class Recipe(BaseConfig):
    """Training settings: the loss, the optimization schedule and negative sampling."""

    loss: str = "mean_hinge"
    """`mean_hinge`, `hinge`, `self_adversarial`, or the name of a plugin's loss."""
    margin: float = Field(8.0, ge=0)
    temperature: float = Field(1.0, ge=0)
    """How strongly `self_adversarial` concentrates weight on the most plausible negative samples."""
    cutoff: float = Field(0.0, ge=0, lt=1)
    """`self_adversarial` drops negative samples whose weight is below this fraction of the largest."""
    learning_rate: float = Field(1e-4, gt=0)
    decay: bool = False
    """Whether initial training uses linear decay from twice `learning_rate`. Later training never decays."""
    epochs: int = Field(30, ge=1)
    batch_size: int = Field(1024, ge=1)
    corruptions: int = Field(10, ge=1)
    """Number of negative samples for each triple."""
    corrupt: Literal["both", "answer"] = "both"
    """`answer` replaces only the predicted entity, which with reciprocals is the tail of either direction."""


RECIPES = {
    "paper": Recipe(),
    "paper-hinge": Recipe(loss="hinge"),
    "strong": Recipe(loss="self_adversarial", margin=12, cutoff=0.3, learning_rate=5e-4, decay=True, corrupt="answer"),
}


def get_named_recipe(name: str, dim: int) -> Recipe:
    """Return the recipe `name` for embedding dimension `dim`. Raises `KauError` if `name` is not in `RECIPES`.

    The margin is scaled by `sqrt(dim / DEFAULT_DIM)`, as the L1 norm of a unit vector is.
    """
    if name not in RECIPES:
        raise KauError(describe_unknown("recipe", name, RECIPES))
    return RECIPES[name].model_copy(update={"margin": RECIPES[name].margin * math.sqrt(dim / DEFAULT_DIM)})
