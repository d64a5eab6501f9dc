"""Retraining from scratch for a few epochs. It is exact unlearning, so a method must outperform it at equal cost."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from kau.model.model import Model
from kau.training.loop import train_model
from kau.unlearning.methods.base import Method, Run

_SEED_BOUND = 1 << 31
"""Exclusive upper bound of the retraining seed."""


class ShortRetrain(Method):
    """Replace the weights with those of a new model trained on K for `passes` epochs."""

    name: ClassVar[str] = "short_retrain"

    epochs: int = Field(1, ge=1, le=1)
    passes: int = Field(3, ge=1)
    """Training epochs."""
    rate: float = Field(4.0, gt=0)
    """The mean of the decaying learning rate, as a multiple of the training rate."""

    def edit(self, run: Run) -> Iterator[int]:
        model = run.model
        seed = int(run.rng.integers(_SEED_BOUND))
        recipe_overrides = {
            "epochs": self.passes,
            "decay": True,
            "learning_rate": self.rate * model.recipe.learning_rate,
        }
        recipe = model.recipe.model_copy(update=recipe_overrides)
        retrained_model = Model.initialize(model.backbone, model.vocabulary, recipe, seed, model.compute)
        train_model(retrained_model, run.request.retain, seed)
        model.weights = retrained_model.weights
        yield 0
