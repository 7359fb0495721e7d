"""Vectors of ``LANES`` float32 values, for the loops that LLVM does not vectorise well by itself.

In compiled code they take arithmetic, comparisons, ``abs``, ``min`` and ``max``, also with a number on one side, and
each lane rounds as a float32 does. Arrays must be C-contiguous, and are indexed as if they were flat.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gpucontour.backends.cpu.compiler import compiled, inlined

# One register where there is AVX-512 or AVX, and two elsewhere. Numba keeps compiled code apart by these features.
_FEATURES = vars(config)["CPU_FEATURES"]
LANES = 16 if "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8
# How many items ahead of a pass through memory to ``prefetch``.
FAR_AHEAD = 1024
# The columns of (points, 2) positions and directions.
X, Y = range(2)

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS, _FLAGS = (ir.VectorType(lane, LANES) for lane in (ir.FloatType(), _INT, ir.IntType(1)))
_IN_ORDER = _INTS(list(range(LANES)))


class _Vector(types.Type):
    """Numba's type for values, or for the truths that comparing them gives."""


_values, _truths = _Vector("float32 lanes"), _Vector("boolean lanes")


@register_model(_Vector)
class _InRegister(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _values else _FLAGS)


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INT(0)), empty, _INTS(None))


def _generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """``emit`` gets the builder, and arrays as structures, numbers annotated ``int`` as such, and others as vectors."""
    wanted = [parameter.annotation for parameter in inspect.signature(emit).parameters.values()][1:]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def converted(value: Any, kind: Any, annotation: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            if annotation is int:
                return context.cast(builder, value, kind, types.int64)
            if isinstance(kind, _Vector):
                return value
            return _spread(builder, context.cast(builder, value, kind, types.float32))

        result = emit(builder, *map(converted, arguments, signature.args, wanted))
        return context.get_dummy_value() if signature.return_type == types.none else result

    return generate


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits code into one that compiled loops call, without its first argument."""

    def declare(emit: Callable[..., Any]) -> Any:
        def typed(context: Any, *kinds: Any) -> Any:
            strided = any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds)
            return None if strided else (result(*kinds), _generator(emit))

        typed.__dict__["__signature__"], typed.__name__ = inspect.signature(emit), emit.__name__
        return intrinsic(typed)

    return declare


def _operator(function: Any, result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: result if _Vector in (type(a), type(b)) else None)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(_generator(emit))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _each(builder: Any, name: str, *vectors: Any) -> Any:
    return _call(builder, f"{name}.v{LANES}f32", _FLOATS, *vectors)


_operator(operator.add, _values, lambda builder, a, b: builder.fadd(a, b))
_operator(operator.iadd, _values, lambda builder, a, b: builder.fadd(a, b))
_operator(operator.sub, _values, lambda builder, a, b: builder.fsub(a, b))
_operator(operator.mul, _values, lambda builder, a, b: builder.fmul(a, b))
_operator(operator.truediv, _values, lambda builder, a, b: builder.fdiv(a, b))
_operator(min, _values, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
_operator(max, _values, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
_operator(operator.gt, _truths, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_operator(operator.ge, _truths, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))
_operator(operator.and_, _truths, lambda builder, a, b: builder.and_(a, b))
_operator(operator.or_, _truths, lambda builder, a, b: builder.or_(a, b))
type_callable(abs)(lambda _: lambda a: _values if a == _values else None)
lower_builtin(abs, _Vector)(_generator(lambda builder, a: _each(builder, "fabs", a)))


@_instruction(_values)
def spread(builder: Any, number: Any) -> Any:
    """The number in every lane."""
    return number


@_instruction(_values)
def in_order(builder: Any) -> Any:
    """Each lane's own number."""
    return _FLOATS([float(lane) for lane in range(LANES)])


@_instruction(_values)
def sqrt(builder: Any, values: Any) -> Any:
    return _each(builder, "sqrt", values)


@_instruction(_values)
def floor(builder: Any, values: Any) -> Any:
    return _each(builder, "floor", values)


@_instruction(_values)
def multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    """Fused where the processor can, so not for loops that must round as the kernels do."""
    return _each(builder, "fmuladd", first, second, addend)


@_instruction(_values)
def power_of_two(builder: Any, exponents: Any) -> Any:
    """For whole numbers from -126 to 127."""
    biased = builder.add(builder.fptosi(exponents, _INTS), _INTS([127] * LANES))
    return builder.bitcast(builder.shl(biased, _INTS([23] * LANES)), _FLOATS)


@_instruction(_values)
def where(builder: Any, truths: Any, first: Any, second: Any) -> Any:
    return builder.select(truths, first, second)


@_instruction(types.int64)
def bits(builder: Any, truths: Any) -> Any:
    """A bit for each lane, the first lane's lowest."""
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), _LONG)


@_instruction(types.uint64)
def lowest_bit(builder: Any, word: int) -> Any:
    return builder.cttz(word, ir.IntType(1)(1))


@_instruction(types.uint64)
def highest_bit(builder: Any, word: int) -> Any:
    return builder.sub(_LONG(63), builder.ctlz(word, ir.IntType(1)(1)))


def _address(builder: Any, array: Any, start: Any) -> Any:
    item = array.data.type.pointee
    return builder.bitcast(builder.gep(array.data, [start]), ir.VectorType(item, LANES).as_pointer())


def _masked(builder: Any, verb: str, address: Any, count: Any) -> tuple[str, Any]:
    """The name of LLVM's masked load or store, and the mask of the first ``count`` lanes."""
    item = "f32" if address.type.pointee.element == ir.FloatType() else "i8"
    mask = builder.icmp_signed("<", _IN_ORDER, _spread(builder, builder.trunc(count, _INT)))
    return f"masked.{verb}.v{LANES}{item}.p0", mask


@_instruction(_values)
def load(builder: Any, array: Any, start: int) -> Any:
    """From a float32 array that the caller has made long enough."""
    return builder.load(_address(builder, array, start), align=4)


@_instruction(_values)
def load_within(builder: Any, array: Any, start: int) -> Any:
    """From a float32, uint8 or bool array, with zeros for what lies past its end."""
    address, count = _address(builder, array, start), builder.sub(array.nitems, start)
    kind = address.type.pointee
    loaded = cgutils.alloca_once(builder, kind)
    with builder.if_else(builder.icmp_signed(">=", count, _LONG(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=1), loaded)
        with part:
            name, mask = _masked(builder, "load", address, count)
            builder.store(_call(builder, name, kind, address, _INT(1), mask, kind(None)), loaded)
    return builder.load(loaded) if kind == _FLOATS else builder.uitofp(builder.load(loaded), _FLOATS)


@_instruction(types.none)
def store(builder: Any, array: Any, start: int, values: Any) -> None:
    """To a float32 array that the caller has made long enough."""
    builder.store(values, _address(builder, array, start), align=4)


@_instruction(types.none)
def store_first(builder: Any, array: Any, start: int, values: Any, count: int) -> None:
    """Store no more than ``count`` lanes."""
    address = _address(builder, array, start)
    with builder.if_else(builder.icmp_signed(">=", count, _LONG(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(values, address, align=4)
        with part:
            name, mask = _masked(builder, "store", address, count)
            _call(builder, name, ir.VoidType(), values, address, _INT(4), mask)


@_instruction(types.none)
def prefetch(builder: Any, array: Any, at: int) -> None:
    """Ask for a cache line that is needed soon. It may lie outside the array."""
    address = builder.bitcast(builder.gep(array.data, [at]), cgutils.voidptr_t)
    _call(builder, "prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))


@_instruction(_values)
def evens(builder: Any, first: Any, second: Any) -> Any:
    """Lanes 0, 2, 4 and so on of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, _INTS(list(range(0, 2 * LANES, 2))))


@_instruction(_values)
def odds(builder: Any, first: Any, second: Any) -> Any:
    return builder.shuffle_vector(first, second, _INTS(list(range(1, 2 * LANES, 2))))


@_instruction(_values)
def gather(builder: Any, array: Any, start: int, offsets: Any, first: int) -> Any:
    """The values at ``start`` plus each of a vector's worth of int32 ``offsets``, from the ``first`` on."""
    return _gathered(builder, _FLOATS, builder.gep(array.data, [start]), _LONG(1), offsets, first)


@_instruction(_values)
def load_pairs(builder: Any, array: Any, start: int, pitch: int, offsets: Any, first: int) -> Any:
    """Likewise two neighbours at ``pitch`` times each of half a vector's worth."""
    pairs = ir.VectorType(ir.DoubleType(), LANES // 2)
    return builder.bitcast(_gathered(builder, pairs, builder.gep(array.data, [start]), pitch, offsets, first), _FLOATS)


def _gathered(builder: Any, kind: Any, origin: Any, pitch: Any, offsets: Any, first: Any) -> Any:
    vector = kind(ir.Undefined)
    for lane in range(kind.count):
        offset = builder.sext(builder.load(builder.gep(offsets.data, [builder.add(first, _LONG(lane))])), _LONG)
        address = builder.bitcast(builder.gep(origin, [builder.mul(offset, pitch)]), kind.element.as_pointer())
        vector = builder.insert_element(vector, builder.load(address, align=4), _INT(lane))
    return vector


@_instruction(types.none)
def transpose(builder: Any, source: Any, start: int, pitch: int, target: Any, to: int, target_pitch: int) -> None:
    """Copy a square of ``LANES`` rows, which are a pitch apart, so that they become its columns."""

    def row(array: Any, first: Any, step: Any, index: int) -> Any:
        return _address(builder, array, builder.add(first, builder.mul(step, _LONG(index))))

    half = LANES // 2
    rows = [builder.load(row(source, start, pitch, index), align=4) for index in range(LANES)]
    zips = [_INTS([first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for first in (0, half)]
    for _ in range(half.bit_length()):
        rows = [builder.shuffle_vector(rows[at], rows[at + half], order) for at in range(half) for order in zips]
    for index, values in enumerate(rows):
        builder.store(values, row(target, to, target_pitch, index), align=4)


@inlined
def first_lanes(count: int) -> int:
    """The ``bits`` of so many lanes."""
    return (1 << min(count, LANES)) - 1


@inlined
def padded(count: int) -> int:
    """The length of the vectors that hold ``count`` values."""
    return -(-count // LANES) * LANES


@compiled
def scratch(count: int) -> np.ndarray:
    """Zeros that start where a cache line does, since a vector across two lines costs double."""
    room = np.zeros(count + 16, np.float32)
    first = (64 - np.int64(room.ctypes.data) % 64) // 4
    return room[first : first + count]
