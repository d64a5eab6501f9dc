"""A second Gauss–Newton round (B.11)."""

from typing import ClassVar

from kau.backbones.base import Weights
from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.response import get_linearization_point
from kau.unlearning.update_sampler import UpdateSample


class KauTwoRounds(Kau):
    """Compute a second response to the same update sample, linearized at the result of the first."""

    name: ClassVar[str] = "kau_two_rounds"

    def shifted(self, run: Run, weights: Weights, sample: UpdateSample) -> Weights:
        shifted_weights = super().shifted(run, weights, sample)
        return super().shifted(run, get_linearization_point(run.model.backbone, shifted_weights), sample)
