"""The margin ranking loss against the mean score of the negative samples."""

from typing import ClassVar

from torch import Tensor

from kau.losses.base import Loss


class MeanHingeLoss(Loss):
    """`max(0, margin + s − mean s′)`, where `s` is the positive score and `s′` a negative score."""

    name: ClassVar[str] = "mean_hinge"

    def compute_loss(self, positive_scores: Tensor, negative_scores: Tensor) -> Tensor:
        return (self.margin + positive_scores - negative_scores.mean(1)).relu()
