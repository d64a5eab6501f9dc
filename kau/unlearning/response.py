"""The closed-form response of entity embeddings to an update, and its derivative.

`Φ` is the Jacobian of the sampled triples' scores, `ρ` their residual, `σ` the damping and `Δ` the predicted change of
the embeddings `θ`. `A` is the diagonal matrix that selects the triples whose residual depends on `θ`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kau.backbones.base import Backbone, Weights
from kau.engine.base import ScoreJacobian

_GRADIENT_OVERLAP = 0.03
"""Approximate overlap of two triples' score gradients at a shared entity.

The diagonal of `ΦΦᵀ` is nearly constant, and entities with many triples slow convergence, so the preconditioner adds
this fraction for each other triple of an entity.
"""
_REDUCTION_BLOCK_SIZE = 1024
"""Length of the blocks that an inner product sums separately, which fixes the order of its additions."""
_MIN_NORM = 1e-12
"""Lower bound on a norm that is used as a divisor."""


def compute_inner_product(left: Tensor, right: Tensor) -> Tensor:
    """Return the dot product of two tensors of one shape. Unlike `sum`, it is bitwise equal for any thread count."""
    products = torch.nn.functional.pad((left * right).flatten(), (0, -left.numel() % _REDUCTION_BLOCK_SIZE))
    return products.view(-1, _REDUCTION_BLOCK_SIZE).sum(1).cumsum(0)[-1]


def solve_conjugate_gradients(
    multiply_matrix: Callable[[Tensor], Tensor], right_hand_side: Tensor, diagonal: Tensor, iterations: int
) -> Tensor:
    """Solve `multiply_matrix(x) = right_hand_side` for a symmetric positive definite matrix, starting from zero.

    `diagonal` is the preconditioner. The solver runs `iterations` steps, or fewer if it reaches machine precision.
    """
    solution = torch.zeros_like(right_hand_side)
    residual = right_hand_side
    direction = right_hand_side / diagonal
    squared_residual_norm = compute_inner_product(residual, direction)
    convergence_threshold = squared_residual_norm * torch.finfo(right_hand_side.dtype).eps ** 2
    for _ in range(iterations):
        if squared_residual_norm <= convergence_threshold:
            break
        matrix_product = multiply_matrix(direction)
        step_size = squared_residual_norm / compute_inner_product(direction, matrix_product)
        solution = solution + step_size * direction
        residual = residual - step_size * matrix_product
        preconditioned_residual = residual / diagonal
        previous_squared_norm = squared_residual_norm
        squared_residual_norm = compute_inner_product(residual, preconditioned_residual)
        direction = preconditioned_residual + squared_residual_norm / previous_squared_norm * direction
    return solution


def compute_residual(scores: Tensor, target_scores: Tensor) -> Tensor:
    """Return `ρ = max(0, s − ℓ)`: the update restores scores above their target `ℓ`, and leaves lower ones."""
    return (scores - target_scores).relu()


class Response:
    """The damped least-squares system of one update sample, solved jointly with a constant Jacobian."""

    def __init__(
        self, phi: ScoreJacobian, ridge: float, iterations: int, inclusion_probabilities: Tensor | None = None
    ) -> None:
        """Compute the damping and the preconditioner.

        Args:
            phi: The Jacobian `Φ`.
            ridge: `σ`, as a fraction of the weighted mean of `diag(ΦΦᵀ)`.
            iterations: The maximum number of conjugate-gradient steps in each solve.
            inclusion_probabilities: The weight of each triple's squared residual, which divides that triple's `σ`.
                The default is 1 for every triple.
        """
        self.phi = phi
        self._iterations = iterations
        triple_weights = torch.ones_like(phi.scores) if inclusion_probabilities is None else inclusion_probabilities
        self.sigma = (
            ridge
            * compute_inner_product(phi.squared_norms.sum(1), triple_weights)
            / compute_inner_product(triple_weights, torch.ones_like(triple_weights))
        )
        self._damping = self.sigma / triple_weights
        self._diagonal = self._damping + (phi.squared_norms * (1 + _GRADIENT_OVERLAP * (phi.degrees - 1))).sum(1)

    def solve_system(self, right_hand_side: Tensor) -> Tensor:
        """Return `(ΦΦᵀ + σI)⁻¹ b`, where `b` is `right_hand_side` and has one value for each triple."""
        return solve_conjugate_gradients(
            lambda x: self.phi.multiply_gram(x) + self._damping * x, right_hand_side, self._diagonal, self._iterations
        )

    def compute_shift(self, rho: Tensor) -> Tensor:
        """Return `Δ = −Φᵀ (ΦΦᵀ + σI)⁻¹ ρ`, with the shape of the entity embedding matrix."""
        return self.phi.compute_vjp(-self.solve_system(rho))

    def backpropagate_gradient(self, gradient: Tensor, active: Tensor) -> Tensor:
        """Return the gradient at `θ`, `g − Φᵀ A (ΦΦᵀ + σI)⁻¹ Φ g`, where `g` is `gradient` at `θ + Δ`."""
        return self.phi.compute_vjp(-(self.solve_system(self.phi.compute_jvp(gradient)) * active)).add_(gradient)

    def shift_embeddings(self, embeddings: Tensor, rho: Tensor, active: Tensor) -> Tensor:
        """Return `θ + Δ`, differentiable in `embeddings`, which must be the `θ` at which `Φ` was computed.

        `active` is the diagonal of `A`.
        """
        shifted_embeddings: Tensor = _ResponseShift.apply(embeddings, self, rho, active)
        return shifted_embeddings


class _ResponseShift(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, embeddings: Tensor, response: Response, rho: Tensor, active: Tensor) -> Tensor:
        ctx.response, ctx.active = response, active
        return response.compute_shift(rho).add_(embeddings)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.response.backpropagate_gradient(gradient, ctx.active), None, None, None


def get_linearization_point(backbone: Backbone, weights: Weights) -> Weights:
    """Return the weights at which to compute `Φ`.

    A normalised backbone gets unit-norm entity embeddings, because its score gradients lie in their tangent space.
    """
    return weights._replace(entity=normalize_rows(weights.entity)) if backbone.normalised else weights


def normalize_rows(embeddings: Tensor) -> Tensor:
    """Scale each row to unit norm. The backward pass makes a third of autograd's passes over the matrix."""
    return _RowNormalization.apply(embeddings)


class _RowNormalization(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, embeddings: Tensor) -> Tensor:
        inverse_norms = 1 / embeddings.norm(dim=1, keepdim=True).clamp(min=_MIN_NORM)
        unit_embeddings = embeddings * inverse_norms
        ctx.save_for_backward(unit_embeddings, inverse_norms)
        return unit_embeddings

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        unit_embeddings, inverse_norms = ctx.saved_tensors
        radial_products = gradient * unit_embeddings
        return torch.addcmul(
            gradient, unit_embeddings, radial_products.sum(1, keepdim=True), value=-1, out=radial_products
        ).mul_(inverse_norms)
