"""Plain forgetting with scaled-up embeddings, which changes no rank and makes later training ineffective."""

from collections.abc import Iterator
from typing import ClassVar

from kau.unlearning.methods.base import Run
from kau.unlearning.methods.plain import Plain

_SCALE_FACTOR = 64
"""Multiplier of the entity embeddings. Division by a power of two restores them exactly for the next epoch."""


class Rescaled(Plain):
    """Run `Plain`, and scale the entity embeddings of each checkpoint by `_SCALE_FACTOR`."""

    name: ClassVar[str] = "rescaled"

    def edit(self, run: Run) -> Iterator[int]:
        for step_count in super().edit(run):
            run.model.weights.entity.mul_(_SCALE_FACTOR)
            yield step_count
            run.model.weights.entity.div_(_SCALE_FACTOR)
