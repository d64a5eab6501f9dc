"""The relational anchor ablation."""

from typing import ClassVar

from torch import Tensor

from kau.backbones.base import Weights
from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.objectives import compute_row_distances


class KauAnchor(Kau):
    """Penalize the involved embeddings' distance from the original's, instead of changes in retained scores."""

    name: ClassVar[str] = "kau_anchor"

    def anchor(self, run: Run, weights: Weights, batch_size: int) -> Tensor:
        return compute_row_distances(run, weights).square().mean()
