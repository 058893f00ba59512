"""Vectors as values inside kernels.

LLVM vectorises a plain loop over an array, but keeps no running sum or maximum of many lanes in
registers. A `Vector` is LLVM's own portable vector type, of any length: the compiler splits it over
the registers that the machine has. Two vectors of one type take `+ - * /`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# How many 32-bit lanes a tile of twelve accumulators can give each without spilling.
LANES = 16 if "+avx512f" in _FEATURES else 8

_I32 = ir.IntType(32)

Lowering = tuple[Any, Callable[[Any, Any, Any], Any]]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


register_model(Vector)(_VectorModel)


def _operation(describe: Callable[..., Lowering]) -> Callable[..., Any]:
    """Make an intrinsic of a function from argument types to (result type, code to emit)."""

    def typer(_: Any, *arguments: Any) -> Any:
        result, emit = describe(*arguments)

        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(context, builder, cgutils.unpack_tuple(builder, values[0]))

        return result(types.StarArgTuple.from_types(arguments)), lower

    typer.__name__, typer.__doc__ = describe.__name__, describe.__doc__
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _lanewise(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    return _call(builder, f"llvm.{name}.{_suffix(vector)}", vector, *values)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))


def _is_float(vector: Vector) -> bool:
    return isinstance(vector.dtype, types.Float)


# Memory. A pointer is indexed like an array, with no test for a negative index.


def _element(context: Any, builder: Any, array: Any, index: Any, values: Any) -> Any:
    """The address of `array[index]`, for an array or a pointer."""
    if isinstance(index, types.BaseTuple):
        given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    else:
        given = zip([values[1]], [index], strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    if isinstance(array, types.CPointer):
        return builder.gep(values[0], indices)
    assert array.layout == "C"
    assert array.ndim == len(indices)
    structure = context.make_array(array)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, array, structure, indices)


@_operation
def pointer(array: Any, index: Any) -> Lowering:
    """A pointer to `array[index]`."""
    return types.CPointer(array.dtype), lambda c, b, v: _element(c, b, array, index, v)


@_operation
def as_pointer(address: Any, dtype: Any) -> Lowering:
    """An integer address, or another pointer, as a pointer to `dtype`."""
    result = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        convert = builder.bitcast if isinstance(address, types.CPointer) else builder.inttoptr
        return convert(values[0], context.get_value_type(result))

    return result, emit


@_operation
def load(array: Any, index: Any, lanes: Any) -> Lowering:
    """The `lanes` values from `array[index]` on."""
    return _load_as(array, index, Vector(array.dtype, lanes.literal_value))


@_operation
def load_like(array: Any, index: Any, example: Any) -> Lowering:
    """The values from `array[index]` on, converted to a vector of the example's type."""
    return _load_as(array, index, example)


def _load_as(array: Any, index: Any, result: Vector) -> Lowering:
    stored = Vector(array.dtype, result.lanes)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        address = _element(context, builder, array, index, values)
        address = builder.bitcast(address, context.get_value_type(stored).as_pointer())
        return _convert(context, builder, builder.load(address, align=1), stored, result)

    return result, emit


@_operation
def load_word(array: Any, index: Any) -> Lowering:
    """The eight bytes from `array[index]` on, as one integer."""

    def emit(context: Any, builder: Any, values: Any) -> Any:
        address = _element(context, builder, array, index, values)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64, emit


@_operation
def reread(array: Any, index: Any) -> Lowering:
    """`array[index]`, which another thread may have changed since it was last read."""
    size = array.dtype.bitwidth // 8
    return array.dtype, lambda c, b, v: b.load_atomic(
        _element(c, b, array, index, v), "acquire", size
    )


@_operation
def store(array: Any, index: Any, vector: Any) -> Lowering:
    """Write a vector's lanes from `array[index]` on."""
    assert array.dtype == vector.dtype

    def emit(context: Any, builder: Any, values: Any) -> Any:
        address = _element(context, builder, array, index, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none, emit


@_operation
def scatter(array: Any, index: Any, vector: Any, stride: Any) -> Lowering:
    """Write a vector's lanes `stride` apart, from `array[index]` on."""
    assert array.dtype == vector.dtype

    def emit(context: Any, builder: Any, values: Any) -> Any:
        address = _element(context, builder, array, index, values)
        for lane in range(vector.lanes):
            builder.store(builder.extract_element(values[2], _I32(lane)), address)
            address = builder.gep(address, [values[3]])
        return context.get_dummy_value()

    return types.none, emit


@_operation
def prefetch(array: Any, index: Any) -> Lowering:
    """Start bringing `array[index]` into the cache."""

    def emit(context: Any, builder: Any, values: Any) -> Any:
        address = _element(context, builder, array, index, values)
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))
        return context.get_dummy_value()

    return types.none, emit


# Making and converting vectors.


@_operation
def splat(value: Any, dtype: Any, lanes: Any) -> Lowering:
    """A vector with `value` in every lane."""
    return _splat_as(value, Vector(dtype.instance_type, lanes.literal_value))


@_operation
def splat_like(value: Any, example: Any) -> Lowering:
    """A vector of the example's type, with `value` in every lane."""
    return _splat_as(value, example)


def _splat_as(value: Any, result: Vector) -> Lowering:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        lane = context.cast(builder, values[0], value, result.dtype)
        first = builder.insert_element(ir.VectorType(lane.type, 1)(ir.Undefined), lane, _I32(0))
        return _shuffle(builder, first, [0] * result.lanes)

    return result, emit


@_operation
def convert(vector: Any, dtype: Any) -> Lowering:
    """Widen signed integers, make them floats, or round floats to integers that can hold them."""
    result = Vector(dtype.instance_type, vector.lanes)
    return result, lambda c, b, v: _convert(c, b, v[0], vector, result)


def _convert(context: Any, builder: Any, value: Any, source: Vector, result: Vector) -> Any:
    target = context.get_value_type(result)
    if source == result:
        return value
    if _is_float(source):
        rounded = _lanewise(builder, "rint", value)
        return builder.trunc(builder.fptosi(rounded, ir.VectorType(_I32, source.lanes)), target)
    return (builder.sitofp if _is_float(result) else builder.sext)(value, target)


@_operation
def reinterpret(vector: Any, dtype: Any) -> Lowering:
    """The same bits, read as lanes of another type."""
    lane = dtype.instance_type
    result = Vector(lane, vector.lanes * vector.dtype.bitwidth // lane.bitwidth)
    return result, lambda c, b, v: b.bitcast(v[0], c.get_value_type(result))


# Arithmetic.


def _greater(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    compare = builder.fcmp_ordered if _is_float(vector) else builder.icmp_signed
    return compare(">", left, right)


@_operation
def maximum(left: Any, right: Any) -> Lowering:
    return left, lambda c, b, v: b.select(_greater(b, left, v[0], v[1]), v[0], v[1])


@_operation
def minimum(left: Any, right: Any) -> Lowering:
    return left, lambda c, b, v: b.select(_greater(b, left, v[0], v[1]), v[1], v[0])


@_operation
def where_greater(left: Any, right: Any, then: Any, otherwise: Any) -> Lowering:
    """`then` in the lanes where `left > right`, and `otherwise` in the rest."""
    return then, lambda c, b, v: b.select(_greater(b, left, v[0], v[1]), v[2], v[3])


@_operation
def between_bits(vector: Any, first: Any, last: Any) -> Lowering:
    """An integer whose bit `i` says whether `first <= vector[i] <= last`, for up to 64 lanes."""

    def emit(context: Any, builder: Any, values: Any) -> Any:
        low = _splat_as(first, vector)[1](context, builder, values[1:])
        high = _splat_as(last, vector)[1](context, builder, values[2:])
        inside = builder.icmp_unsigned("<=", builder.sub(values[0], low), builder.sub(high, low))
        return _bits(builder, inside)

    return types.uint64, emit


@_operation
def equal_bits(vector: Any, *wanted: Any) -> Lowering:
    """An integer whose bit `i` says whether `vector[i]` is one of the `wanted`."""

    def emit(context: Any, builder: Any, values: Any) -> Any:
        bits = ir.IntType(64)(0)
        for kind, value in zip(wanted, values[1:], strict=True):
            lanes = _splat_as(kind, vector)[1](context, builder, [value])
            bits = builder.or_(bits, _bits(builder, builder.icmp_signed("==", values[0], lanes)))
        return bits

    return types.uint64, emit


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), ir.IntType(64))


@_operation
def either(condition: Any, then: Any, otherwise: Any) -> Lowering:
    """Choose between two integers without a branch, which LLVM makes even of arithmetic."""

    def emit(context: Any, builder: Any, values: Any) -> Any:
        kinds = zip(values[1:], (then, otherwise), strict=True)
        chosen = builder.select(values[0], *(context.cast(builder, *k, types.int64) for k in kinds))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64, emit


@_operation
def count_bits(bits: Any) -> Lowering:
    return types.int64, lambda c, b, v: b.ctpop(v[0])


@_operation
def lowest_bit(bits: Any) -> Lowering:
    """The place of an integer's lowest set bit, or 64 if it has none."""
    return types.int64, lambda c, b, v: b.cttz(v[0], cgutils.false_bit)


@_operation
def multiply_add(left: Any, right: Any, total: Any) -> Lowering:
    """`left * right + total`, for floats."""
    return total, lambda c, b, v: _lanewise(b, "fmuladd", *v)


@_operation
def add_pair_products(left: Any, right: Any, total: Any) -> Lowering:
    """`total[i] + left[2i] * right[2i] + left[2i+1] * right[2i+1]`, from 16 to 32 bits.

    On x86 this is one instruction, with twice the products of a float multiply-add.
    """

    def emit(context: Any, builder: Any, values: Any) -> Any:
        wide = ir.VectorType(_I32, left.lanes)
        products = builder.mul(builder.sext(values[0], wide), builder.sext(values[1], wide))
        even, odd = (_shuffle(builder, products, list(range(i, left.lanes, 2))) for i in (0, 1))
        return builder.add(values[2], builder.add(even, odd))

    return total, emit


def _reduction(combine: Callable[[Any, Vector, Any, Any], Any]) -> Callable[..., Any]:
    def reduce(vector: Any) -> Lowering:
        def emit(context: Any, builder: Any, values: Any) -> Any:
            rest, half = values[0], vector.lanes // 2
            while half:
                halves = (_shuffle(builder, rest, list(range(i, i + half))) for i in (0, half))
                rest, half = combine(builder, vector, *halves), half // 2
            return builder.extract_element(rest, _I32(0))

        return vector.dtype, emit

    return _operation(reduce)


sum_lanes = _reduction(lambda b, vector, x, y: (b.fadd if _is_float(vector) else b.add)(x, y))
largest_lane = _reduction(lambda b, vector, x, y: b.select(_greater(b, vector, x, y), x, y))
smallest_lane = _reduction(lambda b, vector, x, y: b.select(_greater(b, vector, x, y), y, x))


def _define_operator(symbol: Any, instruction: str) -> None:
    @_operation
    def apply(left: Any, right: Any) -> Lowering:
        name = "f" + instruction if _is_float(left) else instruction
        return left, lambda c, b, v: getattr(b, name)(*v)

    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Vector) and left == right else None

    overload(symbol, jit_options={"forceinline": True, "_nrt": False})(choose)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.truediv, "div")
