"""First-order evaluation: `s̃ = s + φ·Δ`."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from kau.backbones.base import Weights
from kau.graph.index import Triples
from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.response import get_linearization_point
from kau.unlearning.update_sampler import UpdateSample


class KauFirstOrder(Kau):
    """Linearize the anticipated score in the response `Δ`, using the triple's score gradient `φ`."""

    name: ClassVar[str] = "kau_first_order"

    def anticipated(self, run: Run, weights: Weights, sample: UpdateSample, directed_triples: Triples) -> Tensor:
        linearization_point = get_linearization_point(run.model.backbone, weights)
        phi = run.model.engine.compute_jacobian(
            linearization_point, directed_triples, np.ones((len(directed_triples), 2), bool)
        )
        shifted_weights = (
            self.shifted(run, linearization_point, sample) if len(sample.directed_triples) else linearization_point
        )
        return phi.scores + _JacobianVectorProduct.apply(
            shifted_weights.entity - linearization_point.entity.detach(), phi
        )


class _JacobianVectorProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, shift: Tensor, phi: Any) -> Tensor:
        ctx.phi = phi
        return phi.compute_jvp(shift)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.phi.compute_vjp(gradient), None
