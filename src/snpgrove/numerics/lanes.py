"""Vectors of numbers for kernels, with the usual operators acting lane by lane.

They are generic LLVM vectors, so one source compiles to AVX-512, AVX2, NEON or plain scalars.
Offsets count elements from an array's start whatever its shape, and are not checked: arrays
that are read by the vector need room past their end, which `padded` gives.

Combine flags only in vectors of NATIVE lanes: without AVX-512, LLVM packs longer ones into bytes
and unpacks them again.
"""

import operator
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from snpgrove.numerics.arrays import Array

Lanes = Any  # in annotations: a vector, which exists only inside kernels
WIDE = 64  # lanes; four AVX-512 registers of 32-bit numbers keep the adders busy
CACHE_LINE = 64
TILE_BYTES = 16  # in a row of a tile: every processor interleaves so many in one instruction
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
NATIVE = 16 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 4  # floats in a register
leading_zeros: Any = numbers.leading_zeros
trailing_zeros: Any = numbers.trailing_zeros

_INDEX = ir.IntType(32)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Kernels call it without the first argument. A number of lanes must be a constant."""
    return intrinsic(prefer_literal=True)(definition)


def padded(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, with room for one vector after them."""
    size = prod(shape)
    memory = np.zeros(size + WIDE + CACHE_LINE, dtype)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


class _Vector(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = types.unliteral(dtype), count
        super().__init__(f"Lanes{count}_{self.dtype}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _joined(builder: Any, parts: list[Any]) -> Any:
    """Vectors of one type end to end. Their number is a power of two."""
    while len(parts) > 1:
        picks = list(range(2 * parts[0].type.count))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, low, high, picks) for low, high in pairs]
    return parts[0]


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, target: _Vector) -> Any:
    """A vector as it is; a number converted and put in every lane."""
    if isinstance(kind, _Vector):
        return value
    value = context.cast(builder, value, kind, target.dtype)
    single = ir.Constant(ir.VectorType(value.type, 1), None)
    single = builder.insert_element(single, value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * target.count)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _define(function: Callable[..., Any], on_integers: str, on_floats: str | None) -> None:
    """Give vectors an operator, by the names of its instructions or its comparison sign."""
    compares = not on_integers[0].isalpha()

    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vector = left if isinstance(left, _Vector) else right
            if isinstance(vector, _Vector):
                return _Vector(types.boolean, vector.count) if compares else vector
            return None

        return typer

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, _Vector))
        left, right = (
            _as_vector(context, builder, value, kind, vector)
            for value, kind in zip(arguments, signature.args, strict=True)
        )
        floats = isinstance(vector.dtype, types.Float)
        if compares:
            return (builder.fcmp_ordered if floats else builder.icmp_signed)(on_floats, left, right)
        return getattr(builder, str(on_floats if floats else on_integers))(left, right)

    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(lower)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_", None)
_define(operator.or_, "or_", None)
_define(operator.xor, "xor", None)
_define(operator.rshift, "ashr", None)
_define(operator.gt, ">", ">")
_define(operator.ge, ">=", ">=")


@_instruction
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` neighbouring elements."""
    vector = _Vector(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(_pointer(context, builder, signature, arguments, kind), align=1)

    return vector(array, offset, count), lower


@_instruction
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], pointer, align=1)

    return (types.none(array, offset, vector), lower) if array.dtype == vector.dtype else None


@_instruction
def transpose_tile(typing: Any, source: Any, row: Any, column: Any, target: Any) -> Any:
    """Copy the square at this corner of a C-ordered matrix to its place in the transpose."""
    side = 8 * TILE_BYTES // source.dtype.bitwidth

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(_Vector(source.dtype, side))
        corner = [
            context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 2)
        ]

        def lines(at: int, first: Any, start: Any) -> Iterator[Any]:
            matrix = context.make_array(signature.args[at])(context, builder, arguments[at])
            length = builder.extract_value(matrix.shape, 1)
            for line in range(side):
                offset = builder.add(
                    builder.mul(builder.add(first, first.type(line)), length), start
                )
                yield builder.bitcast(builder.gep(matrix.data, [offset]), kind.as_pointer())

        vectors = [builder.load(line, align=1) for line in lines(0, *corner)]
        zipped = [lane + half for lane in range(side) for half in (0, side)]
        for _ in range(side.bit_length() - 1):
            vectors = [
                _shuffle(builder, vectors[line], vectors[line + side // 2], picks)
                for line in range(side // 2)
                for picks in (zipped[:side], zipped[side:])
            ]
        for vector, line in zip(vectors, lines(3, *corner[::-1]), strict=True):
            builder.store(vector, line, align=1)

    return types.none(source, row, column, target), lower


@_instruction
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to fetch this element into the second-level cache. Any offset is harmless."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(8))
        read, second_level, data = _INDEX(0), _INDEX(2), _INDEX(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, read, second_level, data])

    return types.none(array, offset), lower


@_instruction
def add_where_set(typing: Any, sums: Any, value: Any, array: Any, offset: Any) -> Any:
    """Add a number to WIDE int32 sums, each only if its bit is set, counting from this element."""
    register = _Vector(types.int32, NATIVE)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = types.none(array, offset), arguments[2:]
        octets = _pointer(context, builder, *place, ir.IntType(8))
        values = _as_vector(context, builder, arguments[1], value, register)
        parts = []
        for first in range(0, WIDE, NATIVE):
            part = _shuffle(builder, arguments[0], arguments[0], list(range(first, first + NATIVE)))
            pointer = builder.gep(octets, [_INDEX(first // 8)])
            parts.append(_add_in_register(context, builder, part, values, pointer, first % 8))
        return _joined(builder, parts)

    return sums(sums, value, array, offset), lower


def _add_in_register(
    context: Any, builder: Any, sums: Any, values: Any, pointer: Any, first_bit: int
) -> Any:
    """Only AVX-512 loads bits as flags. Elsewhere LLVM would do it bit by bit, ten times slower."""
    if "+avx512f" in _FEATURES:
        word = builder.load(builder.bitcast(pointer, ir.IntType(NATIVE).as_pointer()))
        flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), NATIVE))
        return builder.select(flags, builder.add(sums, values), sums)
    # Four bytes where one would do, since the load itself then copies them to every lane.
    word = builder.load(builder.bitcast(pointer, _INDEX.as_pointer()), align=1)
    words = _as_vector(context, builder, word, types.int32, _Vector(types.int32, NATIVE))
    bits = builder.and_(words, sums.type([1 << first_bit + lane for lane in range(NATIVE)]))
    if "+avx2" in _FEATURES:  # one instruction for the two below
        return builder.add(sums, _call(builder, "llvm.x86.avx2.psign.d", sums.type, [values, bits]))
    zeros = sums.type(None)
    return builder.add(sums, builder.select(builder.icmp_signed("!=", bits, zeros), values, zeros))


@_instruction
def as_bits(typing: Any, flags: Any) -> Any:
    """At most 64 flags as one number, the first in its lowest bit."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(flags.count)), ir.IntType(64))

    return types.int64(flags), lower


@_instruction
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """A number, or a shorter vector, over and over until there are `count` lanes."""
    length = value.count if isinstance(value, _Vector) else 1
    vector = _Vector(getattr(value, "dtype", value), count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = _as_vector(context, builder, arguments[0], value, vector)
        return _shuffle(builder, source, source, [lane % length for lane in range(vector.count)])

    return vector(value, count), lower


@_instruction
def lane_numbers(typing: Any, count: Any) -> Any:
    """0, 1, 2 and so on, as int32."""
    vector = _Vector(types.int32, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), list(range(vector.count)))

    return vector(count), lower


@_instruction
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        other = _as_vector(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(flags, chosen, otherwise), lower


@_instruction
def pick(typing: Any, vector: Any, places: Any) -> Any:
    """Of eight int32 lanes, those at these places."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        if "+avx2" in _FEATURES:  # LLVM does not find this instruction
            return _call(builder, "llvm.x86.avx2.permd", result.type, arguments)
        for lane in map(_INDEX, range(vector.count)):
            value = builder.extract_element(
                arguments[0], builder.extract_element(arguments[1], lane)
            )
            result = builder.insert_element(result, value, lane)
        return result

    return vector(vector, places), lower


@_instruction
def as_floats(typing: Any, integers: Any) -> Any:
    vector = _Vector(types.float32, integers.count)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(vector))

    return vector(integers), lower


@_instruction
def count_ones(typing: Any, integers: Any) -> Any:
    """The set bits in each int32 lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.ctpop.v{integers.count}i32", arguments[0].type, arguments)

    return integers(integers), lower


@_instruction
def multiply_add(typing: Any, factor: Any, vector: Any, addend: Any) -> Any:
    """factor × vector + addend in float32, rounded once if the processor can."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = _as_vector(context, builder, arguments[0], factor, vector)
        name = f"llvm.fmuladd.v{vector.count}f32"
        return _call(builder, name, factors.type, [factors, *arguments[1:]])

    return vector(factor, vector, addend), lower


@_instruction
def total(typing: Any, vector: Any) -> Any:
    """The sum of float lanes, by halves. Their number is a power of two."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while (half := sums.type.count // 2) > 0:
            low, high = (list(range(start, start + half)) for start in (0, half))
            sums = builder.fadd(*(_shuffle(builder, sums, sums, part) for part in (low, high)))
        return builder.extract_element(sums, _INDEX(0))

    return vector.dtype(vector), lower


@_instruction
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane, of int32 or float32. Floats are ordered truly only from zero up."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = builder.bitcast(arguments[0], ir.VectorType(_INDEX, vector.count))
        result = _call(builder, f"llvm.vector.reduce.smax.v{vector.count}i32", _INDEX, [integers])
        return builder.bitcast(result, context.get_value_type(vector.dtype))

    return vector.dtype(vector), lower
