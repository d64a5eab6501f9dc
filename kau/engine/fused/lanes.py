"""SIMD primitives on portable LLVM vectors of 16 float32 values.

`Lanes` is such a vector. A `Row` is a pointer to consecutive vectors and their count, and supports `len(x)`, `x[k]` and
`x[k] = value`. Operations are reassociated or fused only where written so, which makes the results for equal inputs
bit-identical in every kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable

Lanes = Any
Row = Any
Array = Any

WIDTH = 16
"""The number of float32 lanes in a vector."""
LOG2_WIDTH = 4
"""The shift that divides by `WIDTH`."""
VECTOR_BYTES = 64
"""The size of a vector."""
_LOG2_VECTOR_BYTES = 6
"""The shift that divides by `VECTOR_BYTES`."""
_FLOAT_ALIGNMENT = 4
"""The alignment in bytes that loads and stores assume, because a row can start at any float32."""
_PREFETCH_LOCALITY = 2
"""The temporal locality argument of `llvm.prefetch`, from 0 (none) to 3 (highest)."""
_PREFETCH_DATA_CACHE = 1
"""The cache type argument of `llvm.prefetch` that selects the data cache."""

I8, I32, I64, F32 = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR = ir.VectorType(F32, WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


class _RowType(types.Type):
    def __init__(self) -> None:
        super().__init__("Row")


LANES, ROW = _LanesType(), _RowType()
_ROW_STRUCT = ir.LiteralStructType([VECTOR.as_pointer(), I64])
register_model(_LanesType)(lambda manager, value_type: models.PrimitiveModel(manager, value_type, VECTOR))
register_model(_RowType)(lambda manager, value_type: models.PrimitiveModel(manager, value_type, _ROW_STRUCT))


def define_primitive(result_type: Any, *parameter_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that makes `emit_code(builder, *values)`, which emits LLVM IR, callable from kernels.

    Arguments are cast to `parameter_types`. A scalar that is passed for `LANES` is broadcast to every lane.
    """

    def create_intrinsic(emit_code: Callable[..., Any]) -> Any:
        def convert_argument(context: Any, builder: Any, value: Any, actual_type: Any, expected_type: Any) -> Any:
            if expected_type is types.Array:
                return context.make_array(actual_type)(context, builder, value)
            if expected_type == LANES and actual_type != LANES:
                return broadcast_scalar(builder, context.cast(builder, value, actual_type, types.float32), WIDTH)
            return context.cast(builder, value, actual_type, expected_type)

        def infer_signature(typing_context: Any, *actual_types: Any) -> Any:
            def generate_code(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                _disable_unrolling(builder)
                values = cgutils.unpack_tuple(builder, packed[0])
                arguments = zip(values, signature.args[0], parameter_types, strict=True)
                value = emit_code(builder, *(convert_argument(context, builder, *argument) for argument in arguments))
                return context.get_dummy_value() if result_type == types.none else value

            return result_type(
                types.StarArgTuple.from_types([types.unliteral(value_type) for value_type in actual_types])
            ), generate_code

        infer_signature.__name__, infer_signature.__doc__ = emit_code.__name__, emit_code.__doc__
        return intrinsic(infer_signature)

    return create_intrinsic


def call_intrinsic(builder: Any, name: str, result_type: Any, *values: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`, and declare it if necessary."""
    function_type = ir.FunctionType(result_type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), values)


def has_feature(name: str) -> bool:
    """Return whether the target CPU has the LLVM feature `name`, such as `avx2`."""
    return f"+{name}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def shuffle_lanes(builder: Any, a: Any, b: Any, order: Any) -> Any:
    """Emit a vector of the lanes that the indices `order` select from the concatenation of `a` and `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(order)), list(order)))


def broadcast_scalar(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector of `count` copies of `value`."""
    first_lane = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, I32(0))
    return shuffle_lanes(builder, first_lane, first_lane, [0] * count)


def get_address(builder: Any, row: Any, k: Any, element_type: Any = VECTOR) -> Any:
    """Emit a pointer to element `k` of `row`, viewed as an array of `element_type`."""
    return builder.gep(builder.bitcast(builder.extract_value(row, 0), element_type.as_pointer()), [k])


def _create_row(builder: Any, pointer: Any, count: Any) -> Any:
    row = builder.insert_value(ir.Constant(_ROW_STRUCT, None), builder.bitcast(pointer, VECTOR.as_pointer()), 0)
    return builder.insert_value(row, count, 1)


@define_primitive(ROW, types.Array, types.int64)
def get_row(builder: Any, matrix: Any, i: Any) -> Any:
    """Return row `i` of a contiguous matrix. Its length is the number of complete vectors that it contains."""
    width = builder.extract_value(matrix.shape, 1)
    count = builder.lshr(builder.mul(width, matrix.itemsize), I64(_LOG2_VECTOR_BYTES))
    return _create_row(builder, builder.gep(matrix.data, [builder.mul(i, width)]), count)


@define_primitive(ROW, types.int64)
def allocate_scratch(builder: Any, count: Any) -> Any:
    """Allocate an uninitialized row of `count` vectors on the caller's stack. Never call it in a loop."""
    memory = builder.alloca(VECTOR, count)
    memory.align = VECTOR_BYTES
    return _create_row(builder, memory, count)


@define_primitive(ROW, ROW, types.int64, types.int64)
def slice_row(builder: Any, x: Any, i: Any, count: Any) -> Any:
    """Return a view of the vectors `i * count` to `(i + 1) * count` of `x`."""
    return _create_row(builder, get_address(builder, x, builder.mul(i, count)), count)


@define_primitive(ROW, ROW, types.int64)
def offset_row(builder: Any, x: Any, float_count: Any) -> Any:
    """Return a row of the same length that starts `float_count` floats after `x`."""
    return _create_row(builder, get_address(builder, x, float_count, F32), builder.extract_value(x, 1))


def _create_prefix_mask(builder: Any, count: Any) -> Any:
    lane_indices = ir.Constant(ir.VectorType(I32, WIDTH), list(range(WIDTH)))
    return builder.icmp_signed("<", lane_indices, broadcast_scalar(builder, count, WIDTH))


@define_primitive(LANES, ROW, types.int64, types.int32)
def load_first(builder: Any, x: Any, k: Any, count: Any) -> Any:
    """Return the first `count` lanes of `x[k]`, padded with zeros. Memory beyond them is not accessed."""
    arguments = (
        get_address(builder, x, k),
        I32(_FLOAT_ALIGNMENT),
        _create_prefix_mask(builder, count),
        ir.Constant(VECTOR, None),
    )
    return call_intrinsic(builder, "llvm.masked.load.v16f32.p0", VECTOR, *arguments)


@define_primitive(types.none, ROW, types.int64, types.int32, LANES)
def store_first(builder: Any, x: Any, k: Any, count: Any, value: Any) -> None:
    """Store the first `count` lanes of `value` in `x[k]`. Memory beyond them is not accessed."""
    arguments = value, get_address(builder, x, k), I32(_FLOAT_ALIGNMENT), _create_prefix_mask(builder, count)
    call_intrinsic(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), *arguments)


def _define_prefetch(is_write: int) -> Any:
    def emit_code(builder: Any, x: Any, k: Any) -> None:
        arguments = get_address(builder, x, k), I32(is_write), I32(_PREFETCH_LOCALITY), I32(_PREFETCH_DATA_CACHE)
        call_intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), *arguments)

    return define_primitive(types.none, ROW, types.int64)(emit_code)


prefetch_row = _define_prefetch(0)
"""Prefetch `x[k]` for reading."""
prefetch_for_write = _define_prefetch(1)
"""Prefetch `x[k]` for writing, which invalidates it in other cores' caches."""


@define_primitive(LANES, LANES)
def splat(builder: Any, value: Any) -> Any:
    """Broadcast the scalar `value` to every lane."""
    return value


@define_primitive(LANES, LANES, LANES, LANES, LANES)
def select_if_less(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    """Return `if_less` in the lanes where `a < b`, and `otherwise` in the others, including those with NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), if_less, otherwise)


@define_primitive(types.int64, LANES, LANES)
def get_less_mask(builder: Any, a: Any, b: Any) -> Any:
    """Return a bit mask in which bit `j` is set if lane `j` of `a` is less than that of `b`."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH)), I64)


count_bits = define_primitive(types.int64, types.int64)(lambda builder, x: builder.ctpop(x))
find_lowest_bit = define_primitive(types.int64, types.int64)(lambda builder, x: builder.cttz(x, ir.IntType(1)(0)))


def _define_reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @define_primitive(types.float32, LANES)
    def reduce_lanes(builder: Any, x: Any) -> Any:
        for half in (8, 4, 2, 1):
            x = combine(
                builder, shuffle_lanes(builder, x, x, range(half)), shuffle_lanes(builder, x, x, range(half, 2 * half))
            )
        return builder.extract_element(x, I32(0))

    return reduce_lanes


def _define_elementwise(name: str, arity: int) -> Any:
    return define_primitive(LANES, *[LANES] * arity)(
        lambda builder, *x: call_intrinsic(builder, f"llvm.{name}.v16f32", VECTOR, *x)
    )


sum_lanes = _define_reduction(lambda builder, a, b: builder.fadd(a, b))
max_lanes = _define_reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
fma = _define_elementwise("fmuladd", 3)
sqrt = _define_elementwise("sqrt", 1)
fabs = _define_elementwise("fabs", 1)
rint = _define_elementwise("rint", 1)


@define_primitive(LANES, LANES)
def rsqrt(builder: Any, x: Any) -> Any:
    """Return `1 / √x` for positive `x`. An estimate and one Newton step take a third of the exact form's time."""
    if not has_feature("avx512f"):
        return builder.fdiv(VECTOR(1.0), call_intrinsic(builder, "llvm.sqrt.v16f32", VECTOR, x))
    y = call_intrinsic(builder, "llvm.x86.avx512.rsqrt14.ps.512", VECTOR, x, VECTOR(0.0), ir.IntType(WIDTH)(-1))
    arguments = builder.fmul(x, y), builder.fmul(y, VECTOR(-0.5)), VECTOR(1.5)
    return builder.fmul(y, call_intrinsic(builder, "llvm.fmuladd.v16f32", VECTOR, *arguments))


def _overload_arithmetic(instruction: str, *operators: Any) -> None:
    emit_code = define_primitive(LANES, LANES, LANES)(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for function in operators:
        overload(function)(lambda a, b: (lambda a, b: emit_code(a, b)) if LANES in (a, b) else None)


_overload_arithmetic("fadd", operator.add, operator.iadd)
_overload_arithmetic("fsub", operator.sub, operator.isub)
_overload_arithmetic("fmul", operator.mul, operator.imul)
_overload_arithmetic("fdiv", operator.truediv)


def _disable_unrolling(builder: Any) -> None:
    """Disable loop unrolling. A row has about a dozen vectors, so unrolled loops run and compile more slowly."""
    builder.function.attributes.add("optsize")


@lower_builtin(len, _RowType)
def _lower_row_length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    _disable_unrolling(builder)
    return builder.extract_value(values[0], 1)


type_callable(len)(lambda context: lambda x: types.int64 if x == ROW else None)
_load_vector = define_primitive(LANES, ROW, types.int64)(
    lambda builder, x, k: builder.load(get_address(builder, x, k), align=_FLOAT_ALIGNMENT)
)
_store_vector = define_primitive(types.none, ROW, types.int64, LANES)(
    lambda builder, x, k, value: builder.store(value, get_address(builder, x, k), align=_FLOAT_ALIGNMENT)
)
overload(operator.getitem)(lambda x, k: (lambda x, k: _load_vector(x, k)) if x == ROW else None)
overload(operator.setitem)(lambda x, k, value: (lambda x, k, value: _store_vector(x, k, value)) if x == ROW else None)
