"""Sixteen float32 values as one number, for use inside kernels.

The loops here are short and full of NaN tests, which LLVM's auto-vectoriser handles badly. `Lanes` is a
plain LLVM vector, so it becomes AVX-512, AVX2 or NEON as the CPU allows. Arithmetic and comparisons take
lanes or scalars; comparisons give a `Mask`, which has `&`, `|` and `~`.

`load` and `store` check no bounds: give each buffer a last axis of `padded` length.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

Lanes = Any
Mask = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(1), LANES)


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name)


_lanes, _mask = _VectorType("Lanes"), _VectorType("Mask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS if numba_type == _lanes else _BITS)


def _widened(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if isinstance(numba_type, _VectorType):
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic that widens its scalar arguments and hands them to `emit(builder, *values)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *each) for each in typed))

    # numba reads the number of arguments from the typing function, so `*args` will not do.
    by_arity = (
        lambda _: (result(), generate),
        lambda _, a: (result(a), generate),
        lambda _, a, b: (result(a, b), generate),
        lambda _, a, b, c: (result(a, b, c), generate),
    )
    return intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    declared = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fused_add(builder: Any, a: Any, b: Any) -> Any:
    one = _llvm(builder, "arithmetic.fence", _FLOATS, _FLOATS([1.0] * LANES))  # or LLVM would drop it
    return _llvm(builder, "fmuladd", _FLOATS, a, one, b)


def _folded(builder: Any, value: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Halve until one lane is left. The order is fixed, so every CPU rounds alike."""
    width = LANES
    while (width := width // 2) > 0:
        picks = ir.VectorType(ir.IntType(32), width)
        low, high = (
            builder.shuffle_vector(value, value, picks(list(range(at, at + width)))) for at in (0, width)
        )
        value = combine(builder, low, high)
    return builder.extract_element(value, ir.IntType(32)(0))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        typed = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        typed = [(values[1], index_type)]
    indices = [context.cast(builder, index, kind, types.intp) for index, kind in typed]
    array = context.make_array(array_type)(context, builder, values[0])
    shape = cgutils.unpack_tuple(builder, array.shape)
    if len(indices) < len(shape):
        shape[-1] = context.get_constant(types.intp, LANES)
        indices.append(context.get_constant(types.intp, 0))
    strides = cgutils.unpack_tuple(builder, array.strides)
    pointer = cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "C", indices)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _accessors(implied_axes: int) -> tuple[Any, Any]:
    def fits(array: Any, index: Any) -> bool:
        axes = implied_axes + (len(index) if isinstance(index, types.BaseTuple) else 1)
        return bool(array.dtype == types.float32 and array.layout == "C" and array.ndim == axes)

    def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _widened(context, builder, values[2], signature.args[2])
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return (
        intrinsic(lambda _, array, at: (_lanes(array, at), read) if fits(array, at) else None),
        intrinsic(lambda _, array, at, x: (types.void(array, at, x), write) if fits(array, at) else None),
    )


# load(array, (row, column)): that element and the 15 after it. store(array, (row, column), lanes).
load, store = _accessors(implied_axes=0)
# The same where the last axis is exactly the lanes, and takes no index. The known stride makes them faster.
get, put = _accessors(implied_axes=1)

splat = _operation(_lanes, lambda _, a: a)
lane_numbers = _operation(_lanes, lambda _: _FLOATS([float(lane) for lane in range(LANES)]))
where = _operation(_lanes, lambda build, mask, a, b: build.select(mask, a, b))
lesser = _operation(_lanes, _lesser)  # gives its second argument where either is NaN
greater = _operation(_lanes, _greater)  # likewise
fused_add = _operation(_lanes, _fused_add)  # a * 1 + b: the same sum, made by the multipliers
sqrt = _operation(_lanes, lambda build, a: _llvm(build, "sqrt", _FLOATS, a))
is_nan = _operation(_mask, lambda build, a: build.fcmp_unordered("uno", a, a))

total = _operation(types.float32, lambda build, a: _folded(build, a, ir.IRBuilder.fadd))
least = _operation(types.float32, lambda build, a: _folded(build, a, _lesser))
greatest = _operation(types.float32, lambda build, a: _folded(build, a, _greater))
# Bit n is set where lane n is, so this is also a quick "any".
bits = _operation(
    types.int64, lambda build, a: build.zext(build.bitcast(a, ir.IntType(LANES)), ir.IntType(64))
)

# A float's bit pattern read as a whole number, and back: the raw material of exp and log.
to_pattern = _operation(_lanes, lambda build, a: build.sitofp(build.bitcast(a, _INTS), _FLOATS))
from_pattern = _operation(_lanes, lambda build, a: build.bitcast(build.fptosi(a, _INTS), _FLOATS))
floor = _operation(_lanes, lambda build, a: _llvm(build, "floor", _FLOATS, a))


def _define_unary(operation: Any, operand: Any, emit: Callable[..., Any]) -> None:
    apply = _operation(operand, emit)
    overload(operation, jit_options={"forceinline": True})(
        lambda a: (lambda a: apply(a)) if a == operand else None
    )


def _define_binary(operations: tuple[Any, ...], operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    apply = _operation(result, emit)
    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: apply(a, b)) if operand in (a, b) else None
        )


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda build, a, b: getattr(build, instruction)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda build, a, b: build.fcmp_ordered(symbol, a, b)


_define_unary(operator.neg, _lanes, lambda build, a: build.fneg(a))
_define_unary(abs, _lanes, lambda build, a: _llvm(build, "fabs", _FLOATS, a))
_define_unary(operator.invert, _mask, lambda build, a: build.not_(a))
_define_binary((operator.add, operator.iadd), _lanes, _lanes, _arithmetic("fadd"))
_define_binary((operator.sub, operator.isub), _lanes, _lanes, _arithmetic("fsub"))
_define_binary((operator.mul, operator.imul), _lanes, _lanes, _arithmetic("fmul"))
_define_binary((operator.truediv, operator.itruediv), _lanes, _lanes, _arithmetic("fdiv"))
_define_binary((operator.lt,), _lanes, _mask, _comparison("<"))
_define_binary((operator.le,), _lanes, _mask, _comparison("<="))
_define_binary((operator.gt,), _lanes, _mask, _comparison(">"))
_define_binary((operator.ge,), _lanes, _mask, _comparison(">="))
_define_binary((operator.and_, operator.iand), _mask, _mask, lambda build, a, b: build.and_(a, b))
_define_binary((operator.or_, operator.ior), _mask, _mask, lambda build, a, b: build.or_(a, b))
