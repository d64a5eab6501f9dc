"""TransH's kernels. A relation stores the translation, then the hyperplane's normal `w`."""

from typing import Any, NamedTuple

import numpy as np

from kau.engine.fused.algebra import (
    DISTANCES,
    MIN_NORM,
    ONE,
    add_scaled,
    backpropagate_normalization,
    compute_dot,
    normalize_vector,
    split_halves,
)
from kau.engine.fused.backbones.base import Layout
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Row, fma, splat, sum_lanes

_CANCELLATION_THRESHOLD = 0.1
"""If `‖x⊥‖²` is below this fraction of `‖x‖²`, it is recomputed without the subtraction that loses precision."""


@inline
def _compute_projection_terms(x: Row, w: Row, entity_norm: int) -> tuple[float, float, float]:
    """Return `w·x`, the factor that normalizes `x⊥`, and the dot product of `w` with the normalized `x⊥`.

    The three sums share one loop, because each is limited by the latency of its own additions.
    """
    xw_sums = xx_sums = ww_sums = splat(0.0)
    for k in range(len(x)):
        xw_sums, xx_sums, ww_sums = fma(x[k], w[k], xw_sums), fma(x[k], x[k], xx_sums), fma(w[k], w[k], ww_sums)
    normal_component = sum_lanes(xw_sums)
    squared_norm = sum_lanes(xx_sums)
    normal_deficit = ONE - sum_lanes(ww_sums)
    if not entity_norm:
        return normal_component, ONE, normal_component * normal_deficit
    projected_squared_norm = squared_norm - normal_component * normal_component * (ONE + normal_deficit)
    if projected_squared_norm < np.float32(_CANCELLATION_THRESHOLD) * squared_norm:
        # `x` is nearly parallel to the normal, so the subtraction has cancelled the significant digits.
        xx_sums = splat(0.0)
        for k in range(len(x)):
            projected_value = fma(w[k], -normal_component, x[k])
            xx_sums = fma(projected_value, projected_value, xx_sums)
        projected_squared_norm = sum_lanes(xx_sums)
    inverse_norm = ONE / max(np.sqrt(projected_squared_norm), MIN_NORM)
    return normal_component, inverse_norm, normal_component * normal_deficit * inverse_norm


class TransH(NamedTuple):
    """The methods that `base` specifies, for a translation on a hyperplane. Fields are norm orders, or 0 for none."""

    entity_norm: int
    relation_norm: int
    normal_norm: int

    def prepare_relation(self, stored: Row, relation: Row) -> None:
        normalize_vector(split_halves(stored)[0], self.relation_norm, split_halves(relation)[0])
        normalize_vector(split_halves(stored)[1], self.normal_norm, split_halves(relation)[1])

    def backpropagate_preparation(self, stored: Row, relation: Row, gradient: Row) -> None:
        backpropagate_normalization(split_halves(stored)[0], self.relation_norm, split_halves(gradient)[0])
        backpropagate_normalization(split_halves(stored)[1], self.normal_norm, split_halves(gradient)[1])

    def project_entity(self, x: Row, relation: Row, out: Row) -> Row:
        w = split_halves(relation)[1]
        normal_component, inverse_norm, _ = _compute_projection_terms(x, w, self.entity_norm)
        for k in range(len(x)):
            out[k] = fma(w[k], -normal_component, x[k]) * inverse_norm
        return out

    def backpropagate_projection(
        self, x: Row, relation: Row, projected: Row, gradient: Row, relation_gradient: Row
    ) -> None:
        w, normal_gradient = split_halves(relation)[1], split_halves(relation_gradient)[1]
        normal_component, inverse_norm, normal_residual = _compute_projection_terms(x, w, self.entity_norm)
        radial_component = compute_dot(gradient, projected) if self.entity_norm else np.float32(0)
        normal_coefficient = (compute_dot(gradient, w) - radial_component * normal_residual) * inverse_norm
        for k in range(len(x)):
            unnormalized_gradient = fma(projected[k], -radial_component, gradient[k]) * inverse_norm
            normal_gradient[k] -= fma(x[k], normal_coefficient, unnormalized_gradient * normal_component)
            gradient[k] = fma(w[k], -normal_coefficient, unnormalized_gradient)

    def apply_relation(self, x: Row, relation: Row, sign: float, out: Row) -> None:
        for k in range(len(x)):
            out[k] = fma(relation[k], sign, x[k])

    def backpropagate_relation(self, x: Row, relation: Row, sign: float, gradient: Row, relation_gradient: Row) -> None:
        add_scaled(gradient, sign, split_halves(relation_gradient)[0])


def create_kernels(backbone: Any) -> tuple[TransH, Layout]:
    """Return the kernels and the layout for a `kau.backbones.transh.TransH`."""
    flags = backbone.normalise_entities, backbone.normalise_relations, backbone.normalise_normal
    layout = Layout(DISTANCES[backbone.distance], entity_norm=0, prepared_parts=2, has_projection=True)
    return TransH(*(2 * flag for flag in flags)), layout
