"""Vector arithmetic on `Row` values. The padding lanes after a row's last component are zero and remain zero."""

from typing import Any

import numpy as np

from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Lanes, Row, fabs, fma, rint, rsqrt, select_if_less, slice_row, splat, sum_lanes

L1, L2, L2_SQUARED, MODULI = range(4)
DISTANCES = {"l1": L1, "l2": L2, "l2_squared": L2_SQUARED, "moduli": MODULI}

ONE: Any = np.float32(1)
"""A float32 literal, because a Python number would promote the arithmetic to float64."""
MIN_NORM: Any = np.float32(1e-12)
"""The lower bound of a norm that is used as a divisor, as in `torch.nn.functional.normalize`."""
RSQRT_EPSILON = 1e-36
"""Added to the argument of `rsqrt`, which must be positive."""
QUARTER_TURN = 0.25
"""The angle π/2, in turns."""
HALF_TURN = 0.5
"""The angle π, in turns."""
_SINE_SERIES_ORDERS = (12, 10, 8, 6, 4, 2)
"""The steps of Horner's scheme for the sine's Taylor series up to degree 13, which reaches float32 precision."""


@inline
def split_halves(x: Row) -> tuple[Row, Row]:
    """Return views of the first and the second half of `x`."""
    return slice_row(x, 0, len(x) >> 1), slice_row(x, 1, len(x) >> 1)


@inline
def clear_vector(x: Row) -> None:
    """Set `x` to zero."""
    for k in range(len(x)):
        x[k] = 0.0


@inline
def scale_vector(x: Row, factor: float, out: Row) -> None:
    """Compute `out = factor * x`. `out` may be `x`."""
    for k in range(len(x)):
        out[k] = x[k] * factor


@inline
def add_scaled(x: Row, factor: float, out: Row) -> None:
    """Compute `out += factor * x`."""
    for k in range(len(out)):
        out[k] = fma(x[k], factor, out[k])


@inline
def compute_dot(a: Row, b: Row) -> float:
    """Return the dot product of `a` and `b`."""
    sums = splat(0.0)
    for k in range(len(a)):
        sums = fma(a[k], b[k], sums)
    return sum_lanes(sums)


@inline
def compute_sign(x: Lanes, magnitude: float) -> Lanes:
    """Return `magnitude * sign(x)`, which is 0 where `x` is 0."""
    return select_if_less(0.0, x, magnitude, select_if_less(x, 0.0, -magnitude, 0.0))


@inline
def compute_inverse_norm(x: Row, p: int) -> float:
    """Return `1 / max(‖x‖ₚ, MIN_NORM)` for `p` of 1 or 2."""
    if p == 2:
        return ONE / max(np.sqrt(compute_dot(x, x)), MIN_NORM)
    sums = splat(0.0)
    for k in range(len(x)):
        sums += fabs(x[k])
    return ONE / max(sum_lanes(sums), MIN_NORM)


@inline
def normalize_vector(x: Row, p: int, out: Row) -> None:
    """Write `x` divided by its `p`-norm to `out`, or copy `x` if `p` is 0."""
    scale_vector(x, compute_inverse_norm(x, p) if p else ONE, out)


@inline
def backpropagate_normalization(x: Row, p: int, gradient: Row) -> None:
    """Convert `gradient` in place from that of the result of `normalize_vector(x, p)` to that of `x`."""
    if p:
        inverse_norm = compute_inverse_norm(x, p)
        radial_component = compute_dot(gradient, x) * inverse_norm
        for k in range(len(x)):
            norm_gradient = x[k] * inverse_norm if p == 2 else compute_sign(x[k], ONE)
            gradient[k] = fma(norm_gradient, -radial_component, gradient[k]) * inverse_norm


@inline
def compute_distance(kind: int, a: Row, b: Row) -> float:
    """Return the distance between `a` and `b`. `kind` is a value of `DISTANCES`."""
    sums = splat(0.0)
    if kind == L1:
        for k in range(len(a)):
            sums += fabs(a[k] - b[k])
    elif kind == MODULI:
        half = len(a) >> 1
        for k in range(half):
            real, imaginary = a[k] - b[k], a[half + k] - b[half + k]
            squared_modulus = fma(real, real, fma(imaginary, imaginary, RSQRT_EPSILON))
            sums = fma(squared_modulus, rsqrt(squared_modulus), sums)
    else:
        for k in range(len(a)):
            sums = fma(a[k] - b[k], a[k] - b[k], sums)
    return np.sqrt(sum_lanes(sums)) if kind == L2 else sum_lanes(sums)


@inline
def backpropagate_distance(kind: int, a: Row, b: Row, weight: float, b_gradient: Row) -> None:
    """Write `weight` times the distance's gradient with respect to `b` to `b_gradient`. Negate it for `a`."""
    if kind == L1:
        for k in range(len(a)):
            b_gradient[k] = compute_sign(b[k] - a[k], weight)
    elif kind == MODULI:
        half = len(a) >> 1
        for k in range(half):
            real, imaginary = b[k] - a[k], b[half + k] - a[half + k]
            factor = rsqrt(fma(real, real, fma(imaginary, imaginary, RSQRT_EPSILON))) * weight
            b_gradient[k], b_gradient[half + k] = real * factor, imaginary * factor
    else:
        scale = weight / max(compute_distance(L2, a, b), MIN_NORM) if kind == L2 else weight + weight
        for k in range(len(a)):
            b_gradient[k] = (b[k] - a[k]) * scale


@inline
def compute_sine_of_turns(turns: Lanes) -> Lanes:
    """Return `sin(2π · turns)` to float32 precision, by a Taylor series after range reduction to [−π/2, π/2]."""
    x = turns - rint(turns)
    x = select_if_less(QUARTER_TURN, x, HALF_TURN - x, select_if_less(x, -QUARTER_TURN, -HALF_TURN - x, x))
    x = x * (2 * np.pi)
    series = splat(1.0)
    for n in _SINE_SERIES_ORDERS:
        series = fma(x * x * (-1 / (n * (n + 1))), series, 1.0)
    return x * series
