"""The built-in losses of `kau.losses`, with their derivatives."""

from typing import NamedTuple

import numpy as np

from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Array
from kau.losses.base import Loss
from kau.losses.hinge import HingeLoss
from kau.losses.mean_hinge import MeanHingeLoss
from kau.losses.self_adversarial import SelfAdversarialLoss

EXTERNAL, MEAN_HINGE, HINGE, SELF_ADVERSARIAL = range(4)
_KINDS: dict[type[Loss], int] = {MeanHingeLoss: MEAN_HINGE, HingeLoss: HINGE, SelfAdversarialLoss: SELF_ADVERSARIAL}


class KernelLoss(NamedTuple):
    """A loss in the form that kernels accept: its kind and the fields of `Loss`."""

    kind: int = EXTERNAL
    """`EXTERNAL` means that the caller supplies the derivatives."""
    margin: float = 0.0
    temperature: float = 0.0
    cutoff: float = 0.0


def get_kernel_loss(loss: Loss) -> KernelLoss | None:
    """Return the kernel's form of `loss`, or None if it has none. A subclass may have changed the formula."""
    kind = _KINDS.get(type(loss))
    return None if kind is None else KernelLoss(kind, loss.margin, loss.temperature, loss.cutoff)


@inline
def _compute_softplus(x: float) -> tuple[float, float]:
    """Return `softplus(x)` and its derivative."""
    exponential = np.exp(np.float32(-abs(x)))
    return max(x, 0) + np.log(np.float32(1 + exponential)), (1 if x > 0 else exponential) / (1 + exponential)


@inline
def differentiate_loss(loss: KernelLoss, scores: Array, weight: float) -> float:
    """Return one triple's loss, and overwrite `scores` with `weight` times the loss's derivatives.

    `scores` has shape (1 + k,): the positive score, then the negative scores.
    """
    negative_count = len(scores) - 1
    positive_score = scores[0]
    loss_sum = 0.0
    if loss.kind == SELF_ADVERSARIAL:
        min_score = scores[1]
        weight_sum = 0.0
        for j in range(1, negative_count + 1):
            min_score = min(min_score, scores[j])
        for j in range(1, negative_count + 1):
            sample_weight = np.exp(np.float32(loss.temperature * (min_score - scores[j])))
            if sample_weight < loss.cutoff:
                scores[j] = 0
                continue
            term, derivative = _compute_softplus(loss.margin - scores[j])
            weight_sum = weight_sum + sample_weight
            loss_sum = loss_sum + sample_weight * term
            scores[j] = -sample_weight * derivative
        for j in range(1, negative_count + 1):
            scores[j] *= weight / weight_sum
        term, derivative = _compute_softplus(positive_score - loss.margin)
        scores[0] = weight * derivative
        return term + loss_sum / weight_sum
    negative_sum = 0.0
    violation_count = 0
    for j in range(1, negative_count + 1):
        negative_sum += scores[j]
    for j in range(1, negative_count + 1):
        violation = (
            loss.margin + positive_score - (negative_sum / negative_count if loss.kind == MEAN_HINGE else scores[j])
        )
        # Written as a product so that a NaN score reaches the loss.
        loss_sum = loss_sum + violation * (violation > 0)
        violation_count = violation_count + (violation > 0)
        scores[j] = -weight / negative_count * (violation > 0)
    scores[0] = weight / negative_count * violation_count
    return loss_sum / negative_count
