"""The margin ranking loss, averaged over the negative samples."""

from typing import ClassVar

from torch import Tensor

from kau.losses.base import Loss


class HingeLoss(Loss):
    """`mean max(0, margin + s − s′)`, where `s` is the positive score and `s′` a negative score."""

    name: ClassVar[str] = "hinge"

    def compute_loss(self, positive_scores: Tensor, negative_scores: Tensor) -> Tensor:
        return (self.margin + positive_scores[:, None] - negative_scores).relu().mean(1)
