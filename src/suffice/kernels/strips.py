"""A strip is one or four vector registers of floats, which kernels use like one number.

Loops over strips are vectorised by construction, and a long strip holds enough independent work to
hide the latency of each instruction. Arithmetic mixes strips and plain numbers.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from suffice.core.types import Floats
from suffice.kernels.compiler import inlined

#: The floats in a short strip, which is one register, and in a long one.
SHORT = 8 if binding.get_host_cpu_features().get("avx512f") else 4
WIDTH = 4 * SHORT
#: Rows per tile, and the padded length that keeps a tile's lines from sharing cache sets.
TILE, STRIDE = 256, 264


class Strip(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Strip{width}")
        self.floats = ir.VectorType(ir.DoubleType(), width)


register_model(Strip)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def aligned(lines: int, length: int = STRIDE) -> Floats:
    """Scratch space whose lines start on cache lines."""
    buffer = np.empty(lines * length + 8)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) // 8 % 8
    return buffer[skip : skip + lines * length].reshape(lines, length)


def _lanes(indices: Any) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)


def _strip_among(*kinds: Any) -> Strip | None:
    return next((kind for kind in kinds if isinstance(kind, Strip)), None)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Lower a function of strips, with any plain number among them spread over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        strip: Any = _strip_among(*signature.args, signature.return_type)

        def spread(kind: Any, value: Any) -> Any:
            if kind == strip:
                return value
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(strip.floats(ir.Undefined), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _lanes([0] * strip.floats.count))

        return emit(builder, *map(spread, signature.args, values))

    return lower


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _strip_among(left, right))
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for kinds in (Strip, Strip), (Strip, types.Number), (types.Number, Strip):
        lower_builtin(function, *kinds)(lower)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, kinds: Any, values: Any, strip: Strip) -> Any:
    kind = kinds[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, strip.floats.as_pointer())


def _constructors(strip: Strip) -> tuple[Any, Any]:
    @intrinsic
    def load(_: Any, array: Any, line: Any, at: Any) -> Any:
        """The strip that begins at `array[line, at]`, unchecked."""

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, signature.args, values, strip)
            return builder.load(address, align=8, typ=strip.floats)

        return strip(array, line, at), lower

    @intrinsic
    def splat(_: Any, number: Any) -> Any:
        return strip(number), _lowering(lambda builder, spread: spread)

    return load, splat


load, splat = _constructors(Strip(WIDTH))
load_short, splat_short = _constructors(Strip(SHORT))


@intrinsic
def store(_: Any, array: Any, line: Any, at: Any, strip: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature.args, values, strip), align=8)

    return types.void(array, line, at, strip), lower


@intrinsic
def transpose_square(
    _: Any, source: Any, row: Any, column: Any, target: Any, line: Any, at: Any
) -> Any:
    """Copy the SHORT × SHORT square at `source[row, column]`, transposed, to `target[line, at]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def addresses(first: int) -> list[Any]:
            kinds, (array, top, left) = signature.args[first:], values[first : first + 3]
            lines = (builder.add(top, top.type(step)) for step in range(SHORT))
            return [_address(context, builder, kinds, (array, own, left), short) for own in lines]

        short, half = Strip(SHORT), SHORT // 2
        strips = [builder.load(address, align=8, typ=short.floats) for address in addresses(0)]
        zips = [_lanes(start + i // 2 + i % 2 * SHORT for i in range(SHORT)) for start in (0, half)]
        # Each perfect shuffle moves one bit of the lane's index into the strip's.
        for _ in range(SHORT.bit_length() - 1):
            strips = [
                builder.shuffle_vector(strips[i], strips[i + half], z)
                for i in range(half)
                for z in zips
            ]
        for strip, address in zip(strips, addresses(3), strict=True):
            builder.store(strip, address, align=8)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), lower


@intrinsic
def if_less(_: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `left < right`, and `no` in the others."""

    def emit(builder: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), yes, no)

    strip: Any = _strip_among(left, right)
    return strip(left, right, yes, no), _lowering(emit)


@intrinsic
def lane(_: Any, strip: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(strip, index), lower


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, strip: Any) -> Any:
        while (half := strip.type.count // 2) > 0:
            halves = (_lanes(range(start, start + half)) for start in (0, half))
            strip = combine(builder, *[builder.shuffle_vector(strip, strip, h) for h in halves])
        return builder.extract_element(strip, ir.IntType(32)(0))

    return _lowering(emit)


@intrinsic
def total(_: Any, strip: Any) -> Any:
    return types.float64(strip), _folding(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def largest(_: Any, strip: Any) -> Any:
    def larger(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), b, a)

    return types.float64(strip), _folding(larger)


def _on_bits(*steps: tuple[str, int]) -> Callable[..., Any]:
    def emit(builder: Any, strip: Any) -> Any:
        kind = ir.VectorType(ir.IntType(64), strip.type.count)
        bits = builder.bitcast(strip, kind)
        for instruction, operand in steps:
            bits = getattr(builder, instruction)(bits, kind([operand] * kind.count))
        return builder.bitcast(bits, strip.type)

    return _lowering(emit)


@intrinsic
def _into_exponent(_: Any, strip: Any) -> Any:
    """2ⁿ, from the float 2⁵² + 1023 + n."""
    return strip(strip), _on_bits(("shl", 52))


@intrinsic
def _out_of_exponent(_: Any, strip: Any) -> Any:
    """2⁵² + 1023 + n, from a positive float in [2ⁿ, 2ⁿ⁺¹)."""
    return strip(strip), _on_bits(("lshr", 52), ("or_", 0x433 << 52))


_BIAS = 2.0**52 + 1023
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
#: `exp` gives 0 below this, so that no later product is subnormal, which some processors crawl on.
LOG_TINY = -600.0


@inlined
def maximum(a: Any, b: Any) -> Any:
    return if_less(a, b, b, a)


@inlined
def exp(x: Any) -> Any:
    """exp(x) for x ≤ 700, to 2 units in the last place."""
    biased = x * (1 / math.log(2)) + _BIAS
    power = biased - _BIAS
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = splat(0.0)
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return if_less(x, LOG_TINY, 0.0, series * _into_exponent(biased))


@inlined
def log(x: Any) -> Any:
    """log(x) for x of 0, or from 1e-300 to 1e300."""
    power = _out_of_exponent(x * math.sqrt(2)) - _BIAS
    mantissa = x * _into_exponent(_BIAS - power)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = splat(0.0)
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return if_less(0.0, x, power * math.log(2) + ratio * series, -math.inf)
