"""The self-adversarial negative sampling loss (Sun et al., ICLR 2019)."""

from typing import ClassVar

from torch import Tensor
from torch.nn.functional import softplus

from kau.losses.base import Loss


class SelfAdversarialLoss(Loss):
    """`−log σ(margin − s) − Σ p′ log σ(s′ − margin)`, where `s` is the positive score and `s′` a negative score.

    The weights `p′` are a softmax of `−temperature · s′` and have no gradient. Weights below `cutoff` times the largest
    are set to 0, and the others are renormalized.
    """

    name: ClassVar[str] = "self_adversarial"

    def compute_loss(self, positive_scores: Tensor, negative_scores: Tensor) -> Tensor:
        logits = self.margin - negative_scores
        weights = (self.temperature * logits.detach()).softmax(1)
        weights = weights * (weights >= self.cutoff * weights.amax(1, keepdim=True))
        return softplus(positive_scores - self.margin) + (weights * softplus(logits)).sum(1) / weights.sum(1)
