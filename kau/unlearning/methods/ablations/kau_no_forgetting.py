"""The ablation of the forgetting term."""

from typing import ClassVar

from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.kau import Kau


class KauNoForgetting(Kau):
    """Optimize only the utility pass and score preservation."""

    name: ClassVar[str] = "kau_no_forgetting"
    scalable_hyperparameters: ClassVar[tuple[str, ...]] = ()

    def forgetting_term(self, run: Run) -> Objective:
        return lambda weights, batch: weights.entity.new_zeros(())
