"""The ablation of the minimum over the current and the anticipated score."""

from typing import ClassVar

from torch import Tensor

from kau.unlearning.methods.kau import Kau


class KauNoMinimum(Kau):
    """Apply the forgetting loss to the anticipated score alone: `p = s̃`."""

    name: ClassVar[str] = "kau_no_minimum"

    def composed(self, current_scores: Tensor, anticipated_scores: Tensor) -> Tensor:
        return anticipated_scores
