"""Low-precision primitives: loads and stores of int8 and bfloat16, and sums of absolute differences of bytes."""

from typing import Any

from llvmlite import ir
from numba import types

from kau.engine.fused.lanes import (
    I8,
    I32,
    I64,
    LANES,
    ROW,
    VECTOR,
    VECTOR_BYTES,
    WIDTH,
    broadcast_scalar,
    call_intrinsic,
    define_primitive,
    get_address,
    has_feature,
    shuffle_lanes,
)

MAX_CODE = 127.0
"""The largest magnitude of a symmetric int8 code."""
_WORD_COUNT = 8
"""The number of 64-bit words in a vector."""
_AVX2_BYTES = 32
"""The size of an AVX2 register, which is half a vector."""
_BFLOAT16_SHIFT = 16
"""The number of low bits of a float32 that bfloat16 drops."""
_BFLOAT16_ROUNDING = 0x8000
"""Half of the lowest bit that bfloat16 keeps. Adding it before the shift rounds to nearest."""

_CODE_VECTOR = ir.VectorType(I8, WIDTH)
_INT32_VECTOR = ir.VectorType(I32, WIDTH)
_BFLOAT16_VECTOR = ir.VectorType(ir.IntType(16), WIDTH)
_WORD_VECTOR = ir.VectorType(I64, _WORD_COUNT)
_BYTE_VECTOR = ir.VectorType(I8, VECTOR_BYTES)


@define_primitive(types.none, ROW, types.int64, types.int64, LANES)
def store_codes(builder: Any, x: Any, first_word: Any, second_word: Any, integers: Any) -> None:
    """Store integer-valued lanes as bytes, eight each in the 64-bit words `first_word` and `second_word` of `x`."""
    words = builder.bitcast(builder.trunc(builder.fptosi(integers, _INT32_VECTOR), _CODE_VECTOR), ir.VectorType(I64, 2))
    for i, word_index in enumerate((first_word, second_word)):
        builder.store(builder.extract_element(words, I32(i)), get_address(builder, x, word_index, I64), align=1)


@define_primitive(LANES, ROW, types.int64)
def load_codes(builder: Any, x: Any, k: Any) -> Any:
    """Return group `k` of 16 signed bytes in `x`, as floats."""
    return builder.sitofp(builder.load(get_address(builder, x, k, _CODE_VECTOR), align=1), VECTOR)


@define_primitive(LANES, ROW, types.int64)
def load_bfloat16(builder: Any, x: Any, k: Any) -> Any:
    """Return group `k` of 16 bfloat16 values in `x`, as floats."""
    high_bits = builder.zext(builder.load(get_address(builder, x, k, _BFLOAT16_VECTOR), align=2), _INT32_VECTOR)
    return builder.bitcast(builder.shl(high_bits, _INT32_VECTOR(_BFLOAT16_SHIFT)), VECTOR)


@define_primitive(types.none, ROW, types.int64, LANES)
def store_bfloat16(builder: Any, x: Any, k: Any, value: Any) -> None:
    """Round `value` to bfloat16, and store it as group `k` of 16 values in `x`."""
    rounded = builder.lshr(
        builder.add(builder.bitcast(value, _INT32_VECTOR), _INT32_VECTOR(_BFLOAT16_ROUNDING)),
        _INT32_VECTOR(_BFLOAT16_SHIFT),
    )
    builder.store(builder.trunc(rounded, _BFLOAT16_VECTOR), get_address(builder, x, k, _BFLOAT16_VECTOR), align=2)


def _sum_absolute_differences(builder: Any, a: Any, b: Any) -> Any:
    """Emit the sum of `|a − b|` over each group of eight unsigned bytes, which is one instruction on x86."""
    if has_feature("avx512bw"):
        return call_intrinsic(builder, "llvm.x86.avx512.psad.bw.512", _WORD_VECTOR, a, b)
    if has_feature("avx2"):
        halves = [[shuffle_lanes(builder, x, x, range(i, i + _AVX2_BYTES)) for x in (a, b)] for i in (0, _AVX2_BYTES)]
        half_type = ir.VectorType(I64, _WORD_COUNT // 2)
        low, high = (call_intrinsic(builder, "llvm.x86.avx2.psad.bw", half_type, *half) for half in halves)
        return shuffle_lanes(builder, low, high, range(_WORD_COUNT))
    larger, smaller = (call_intrinsic(builder, f"llvm.{name}.v64i8", _BYTE_VECTOR, a, b) for name in ("umax", "umin"))
    sums = builder.sub(larger, smaller)
    for bits in (16, 32, 64):
        lane_count = VECTOR_BYTES * I8.width // bits
        wide_type = ir.VectorType(ir.IntType(bits), lane_count)
        even, odd = (
            builder.zext(shuffle_lanes(builder, sums, sums, range(i, 2 * lane_count, 2)), wide_type) for i in (0, 1)
        )
        sums = builder.add(even, odd)
    return sums


@define_primitive(LANES, LANES, LANES, ROW, types.int64)
def add_differences(builder: Any, sums: Any, words: Any, x: Any, k: Any) -> Any:
    """Return the eight 64-bit `sums` plus the bytewise L1 distances of eight `words` to word `k` of `x`."""
    word = broadcast_scalar(builder, builder.load(get_address(builder, x, k, I64), align=1), _WORD_COUNT)
    distances = _sum_absolute_differences(
        builder, builder.bitcast(words, _BYTE_VECTOR), builder.bitcast(word, _BYTE_VECTOR)
    )
    return builder.bitcast(builder.add(builder.bitcast(sums, _WORD_VECTOR), distances), VECTOR)


@define_primitive(LANES, LANES, LANES)
def convert_to_floats(builder: Any, low: Any, high: Any) -> Any:
    """Convert two vectors of eight 64-bit sums to one vector of 16 floats."""
    sums = shuffle_lanes(builder, builder.bitcast(low, _WORD_VECTOR), builder.bitcast(high, _WORD_VECTOR), range(WIDTH))
    return builder.sitofp(builder.trunc(sums, _INT32_VECTOR), VECTOR)
