"""A Jacobian that is differentiated instead of held constant (B.11)."""

from typing import ClassVar

import torch
from torch import Tensor

from kau.backbones.base import Weights
from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.update_sampler import UpdateSample

_CHUNK_SIZE = 1024
"""Number of directed triples whose second derivatives are computed in one call."""


class KauLiveFeatures(Kau):
    """Backpropagate through `Φ` as well as through the residual, but not through `σ`."""

    name: ClassVar[str] = "kau_live_features"

    def shifted(self, run: Run, weights: Weights, sample: UpdateSample) -> Weights:
        response = self.response(run, weights, sample)
        rho, active = self.residual(response.phi.scores, sample)
        x = response.solve_system(rho)
        delta = response.phi.compute_vjp(-x)

        def backpropagate_gradient(g: Tensor) -> Tensor:
            """Return the gradient at `θ`, given the gradient `g` at `θ + Δ`.

            With `x = (ΦΦᵀ + σI)⁻¹ ρ` and `y = (ΦΦᵀ + σI)⁻¹ Φg`, the dependence of `Φ` on `θ` adds
            `−∇[xᵀΦ(g − Φᵀy) + yᵀΦΔ]` to the gradient for a constant `Φ`.
            """
            y = response.solve_system(response.phi.compute_jvp(g))
            jacobian_term = _differentiate_jacobian(
                run, weights, sample, (x, g - response.phi.compute_vjp(y)), (y, delta)
            )
            return g - response.phi.compute_vjp(y * active) - jacobian_term

        embeddings = weights.entity + delta
        if embeddings.requires_grad:
            embeddings.register_hook(backpropagate_gradient)
        return weights._replace(entity=embeddings)


def _differentiate_jacobian(run: Run, weights: Weights, sample: UpdateSample, *pairs: tuple[Tensor, Tensor]) -> Tensor:
    """Return the gradient with respect to `θ` of the sum of `aᵀΦ(θ)u` over the `pairs` `(a, u)`."""
    entity, relation = (matrix.detach() for matrix in weights)
    directed_triples, endpoint_mask = (
        torch.as_tensor(array, device=entity.device) for array in (sample.directed_triples, sample.endpoint_mask)
    )
    total_gradient = torch.zeros_like(entity)
    for chunk in (slice(start, start + _CHUNK_SIZE) for start in range(0, len(directed_triples), _CHUNK_SIZE)):
        entity_ids = directed_triples[chunk, ::2]
        directions = sum(a[chunk, None, None] * u[entity_ids] for a, u in pairs) * endpoint_mask[chunk, :, None]
        with torch.enable_grad():
            embeddings = entity[entity_ids].requires_grad_()
            head, tail = embeddings.unbind(1)
            scores = run.model.backbone.score(head, relation[directed_triples[chunk, 1]], tail)
            (phi,) = torch.autograd.grad(scores.sum(), embeddings, create_graph=True)
            if phi.requires_grad:
                (gradient,) = torch.autograd.grad(phi, embeddings, directions, materialize_grads=True)
                total_gradient.index_add_(0, entity_ids.flatten(), gradient.flatten(0, 1))
    return total_gradient
