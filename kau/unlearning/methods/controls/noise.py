"""Noise in the involved embeddings, which reaches any depth by degrading the model."""

from collections.abc import Iterator
from typing import ClassVar

import torch
from pydantic import Field

from kau.backbones.base import match_norms
from kau.unlearning.methods.base import Method, Run


class Noise(Method):
    """Move each involved embedding along a fixed random direction, at constant norm."""

    name: ClassVar[str] = "noise"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ("stride",)

    stride: float = Field(0.08, gt=0)
    """The noise added in an epoch, as a fraction of each embedding's norm."""

    def edit(self, run: Run) -> Iterator[int]:
        embeddings = run.model.weights.entity[involved := torch.from_numpy(run.request.involved)]
        step = self.stride * match_norms(
            torch.from_numpy(run.rng.standard_normal(embeddings.shape)).to(embeddings), embeddings
        )
        noisy_embeddings = embeddings
        while True:
            noisy_embeddings = noisy_embeddings + step
            run.model.weights.entity[involved] = match_norms(noisy_embeddings, embeddings)
            yield 1
