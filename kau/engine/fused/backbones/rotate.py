"""RotatE's kernels. A prepared relation stores the cosines of the phases, then their sines."""

import math
from typing import Any, NamedTuple

from kau.engine.fused.algebra import DISTANCES, HALF_TURN, QUARTER_TURN, compute_sine_of_turns, split_halves
from kau.engine.fused.backbones.base import Layout
from kau.engine.fused.lanes import Row, fma


class RotatE(NamedTuple):
    """The methods that `base` specifies, for a rotation in the complex plane."""

    turns_per_unit: float
    """Full rotations per unit of a stored phase."""

    def prepare_relation(self, stored: Row, relation: Row) -> None:
        cos, sin = split_halves(relation)
        for k in range(len(stored)):
            cos[k], sin[k] = (
                compute_sine_of_turns(fma(stored[k], self.turns_per_unit, QUARTER_TURN)),
                compute_sine_of_turns(stored[k] * self.turns_per_unit),
            )

    def backpropagate_preparation(self, stored: Row, relation: Row, gradient: Row) -> None:
        cos, sin = split_halves(relation)
        cos_gradient, sin_gradient = split_halves(gradient)
        for k in range(len(stored)):
            gradient[k] = (sin_gradient[k] * cos[k] - cos_gradient[k] * sin[k]) * (2 * math.pi * self.turns_per_unit)

    def apply_relation(self, x: Row, relation: Row, sign: float, out: Row) -> None:
        real, imaginary = split_halves(x)
        cos, sin = split_halves(relation)
        out_real, out_imaginary = split_halves(out)
        for k in range(len(real)):
            signed_sin = sin[k] * sign
            out_real[k], out_imaginary[k] = (
                real[k] * cos[k] - imaginary[k] * signed_sin,
                fma(real[k], signed_sin, imaginary[k] * cos[k]),
            )

    def backpropagate_relation(self, x: Row, relation: Row, sign: float, gradient: Row, relation_gradient: Row) -> None:
        real, imaginary = split_halves(x)
        real_gradient, imaginary_gradient = split_halves(gradient)
        cos_gradient, sin_gradient = split_halves(relation_gradient)
        for k in range(len(real)):
            cos_gradient[k] += fma(real_gradient[k], real[k], imaginary_gradient[k] * imaginary[k])
            sin_gradient[k] += (imaginary_gradient[k] * real[k] - real_gradient[k] * imaginary[k]) * sign
        self.apply_relation(gradient, relation, -sign, gradient)


def create_kernels(backbone: Any) -> tuple[RotatE, Layout]:
    """Return the kernels and the layout for a `kau.backbones.rotate.RotatE`."""
    layout = Layout(DISTANCES[backbone.distance], entity_norm=0, prepared_parts=2)
    return RotatE(HALF_TURN / backbone.phase_range), layout
