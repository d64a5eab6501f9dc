"""A signed residual: the modelled update also raises scores that the edit lowered."""

from typing import ClassVar

import torch
from torch import Tensor

from kau.unlearning.methods.kau import Kau
from kau.unlearning.update_sampler import UpdateSample


class KauSigned(Kau):
    """Use the residual `ρ = s − ℓ`, with every sampled triple active."""

    name: ClassVar[str] = "kau_signed"

    def residual(self, scores: Tensor, sample: UpdateSample) -> tuple[Tensor, Tensor]:
        return scores - sample.target_scores, torch.ones_like(scores)
