"""Fine-tuning on K, with no forgetting term."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from kau.training.loop import train_epoch
from kau.unlearning.methods.base import Method, Run


class FineTune(Method):
    """Train all embeddings on K with the recipe's loss."""

    name: ClassVar[str] = "fine_tune"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("rate",)

    rate: float = Field(1.0, gt=0)
    """The learning rate, as a multiple of the training rate."""

    def edit(self, run: Run) -> Iterator[int]:
        optimizer = run.model.create_optimizer()
        while True:
            train_epoch(
                run.model, optimizer, run.request.retain_edges, self.rate * run.model.recipe.learning_rate, run.rng
            )
            yield 0
