"""Short float32 vectors for kernels: an 8x8 patch, an RGBA pixel, or a quad of four in a row.

Numba does not vectorise loops this short. These types map to LLVM's portable vectors, which
become whatever the processor has. They support `+ - * /` with each other and with scalars.
Nothing here checks bounds. Arrays must be C-contiguous, and either 2-D or (H, W, 4): pass an RGB
image `as_lines`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from outframe.common.arrays import Array
from outframe.common.jit import inline

Vector = Any
PATCH = 8
ALPHA = 3  # the last channel of an RGBA pixel: how much of it was seen, from 0 to 1
WEIGHT = 3  # the last channel of a weighted sum, whose first three are values times this weight

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(_FLOAT, lanes)
        super().__init__(f"float32x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


_PATCH, _QUAD, _PIXEL = _VectorType(PATCH * PATCH), _VectorType(16), _VectorType(4)


def as_lines(image: Array) -> Array:
    """A view of (..., W, 3) pictures, one below another, in which pixel x starts at 3 * x."""
    assert image.flags.c_contiguous
    return image.reshape(-1, 3 * image.shape[-2])


def _builtin(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, to: _VectorType) -> Any:
    if kind == to:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(to.llvm(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, single, single, [0] * to.lanes)


def _address(
    context: Any, builder: Any, signature: Any, args: Any, lanes: int, down: int = 0
) -> Any:
    """A pointer to `lanes` elements at array[y + down, x], from the arguments (array, y, x)."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    y, x = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    row = builder.mul(builder.add(y, y.type(down)), builder.extract_value(array.shape, 1))
    # With the channels compiled in, neighbouring taps share one address.
    offset = builder.mul(builder.add(row, x), x.type(4 if kind.ndim == 3 else 1))
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


@_builtin
def load_patch(_: Any, image: Any, y: Any, x: Any) -> Any:
    """image[y : y + 8, x : x + 8] of a float32 image."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = (_address(context, builder, signature, args, PATCH, row) for row in range(PATCH))
        parts = [builder.load(row, align=4) for row in rows]
        while len(parts) > 1:
            joined = range(2 * parts[0].type.count)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_shuffle(builder, *pair, joined) for pair in pairs]
        return parts[0]

    return _PATCH(image, y, x), build


def _loader(kind: _VectorType) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args, kind.lanes), align=1)
        return value if value.type == kind.llvm else builder.uitofp(value, kind.llvm)

    return build


@_builtin
def load_pixel(_: Any, image: Any, y: Any, x: Any) -> Any:
    """Four consecutive values from image[y, x] on, converted to float32."""
    return _PIXEL(image, y, x), _loader(_PIXEL)


@_builtin
def load_quad(_: Any, image: Any, y: Any, x: Any) -> Any:
    """Likewise sixteen."""
    return _QUAD(image, y, x), _loader(_QUAD)


@_builtin
def store(_: Any, image: Any, y: Any, x: Any, vector: Any) -> Any:
    """Write a vector back to where it would be loaded from in a float32 image."""
    width = PATCH if vector == _PATCH else vector.lanes

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for row in range(vector.lanes // width):
            part = _shuffle(builder, args[3], args[3], range(row * width, (row + 1) * width))
            builder.store(part, _address(context, builder, signature, args, width, row), align=4)

    return types.void(image, y, x, vector), build


@_builtin
def store_colour(_: Any, lines: Any, y: Any, x: Any, colour: Any) -> Any:
    """Write RGB from lines[y, x] on: rounded and clipped, unless they are floats."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[3]
        if isinstance(lines.dtype, types.Integer):
            value = builder.fadd(value, _PIXEL.llvm([0.5] * 4))
            for test, limit in (">", 0.0), ("<", float(lines.dtype.maxval)):
                limits = _PIXEL.llvm([limit] * 4)
                value = builder.select(builder.fcmp_ordered(test, value, limits), value, limits)
            value = builder.fptosi(value, ir.VectorType(_INT, 4))
            value = builder.trunc(value, ir.VectorType(context.get_data_type(lines.dtype), 4))
        rgb = _shuffle(builder, value, value, range(3))
        builder.store(rgb, _address(context, builder, signature, args, 3), align=1)

    return types.void(lines, y, x, colour), build


@_builtin
def prefetch(_: Any, image: Any, y: Any, x: Any) -> Any:
    """Start fetching image[y, x] from memory, for later. It may lie outside the image."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args, 4), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT(0), _INT(3), _INT(1)])  # to read, soon, as data

    return types.void(image, y, x), build


@_builtin
def pixel(_: Any, red: Any, green: Any, blue: Any, alpha: Any) -> Any:
    """A pixel from four numbers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _PIXEL.llvm(ir.Undefined)
        for index, (value, kind) in enumerate(zip(args, signature.args, strict=True)):
            scalar = context.cast(builder, value, kind, types.float32)
            vector = builder.insert_element(vector, scalar, _INT(index))
        return vector

    return _PIXEL(red, green, blue, alpha), build


@_builtin
def lane(_: Any, vector: Any, index: Any) -> Any:
    """One element."""
    return types.float32(vector, index), lambda _c, builder, _s, args: builder.extract_element(
        *args
    )


def _folded(builder: Any, value: Any, lanes: int) -> Any:
    """The sum of a vector's halves, and of theirs, down to so many lanes."""
    while (half := value.type.count // 2) >= lanes:
        low, high = (_shuffle(builder, value, value, range(n, n + half)) for n in (0, half))
        value = builder.fadd(low, high)
    return value


@_builtin
def total(_: Any, vector: Any) -> Any:
    """The sum of the elements."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.extract_element(_folded(builder, args[0], 1), _INT(0))

    return types.float32(vector), build


@_builtin
def pixel_sum(_: Any, quad: Any) -> Any:
    """The sum of a quad's pixels."""
    return _PIXEL(quad), lambda _c, builder, _s, args: _folded(builder, args[0], 4)


def _shuffler(lanes: list[int]) -> Callable[..., Any]:
    return lambda _c, builder, _s, args: _shuffle(builder, args[0], args[0], lanes)


@_builtin
def by_pixel(_: Any, values: Any) -> Any:
    """A quad, in which all channels of each pixel have one of four values."""
    return _QUAD(values), _shuffler(sorted([0, 1, 2, 3] * 4))


@_builtin
def repeated(_: Any, colour: Any) -> Any:
    """A quad of one pixel."""
    return _QUAD(colour), _shuffler([0, 1, 2, 3] * 4)


@_builtin
def from_rgb(_: Any, values: Any) -> Any:
    """A quad from twelve values that were loaded from RGB lines. Blue stands in for alpha."""
    return _QUAD(values), _shuffler([3 * n + channel for n in range(4) for channel in (0, 1, 2, 2)])


@_builtin
def where_known(_: Any, test: Any, value: Any) -> Any:
    """`value` where `test` is a number, and 0 where it is NaN."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        known = builder.fcmp_ordered("ord", args[0], args[0])
        return builder.select(
            known, _spread(context, builder, args[1], value, test), test.llvm(None)
        )

    return test(test, value), build


def _define(operation: Any, instruction: str) -> None:
    """Not by `overload`, which would compile a function for each pair of types."""

    def result_of(left: Any, right: Any) -> Any:
        return next((it for it in (left, right) if isinstance(it, _VectorType)), None)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        operands = (_spread(context, builder, *pair, signature.return_type) for pair in pairs)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: result_of)
    lower_builtin(operation, _VectorType, _VectorType)(build)
    for scalar in types.Number, types.Boolean:
        lower_builtin(operation, _VectorType, scalar)(build)
        lower_builtin(operation, scalar, _VectorType)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inline
def where_finite(value: Vector) -> Vector:
    """`value`, with 0 for NaN and infinity."""
    return where_known(value * 0, value)


@inline
def pixel_at(quad: Vector, n: int) -> Vector:
    return pixel(
        lane(quad, 4 * n), lane(quad, 4 * n + 1), lane(quad, 4 * n + 2), lane(quad, 4 * n + 3)
    )


@inline
def mix(quad: Vector, weights: Vector) -> Vector:
    """The sum of a quad's pixels, each times its lane of `weights`."""
    return pixel_sum(quad * by_pixel(weights))


@inline
def accumulate(image: Array, y: int, x: int, value: Vector) -> None:
    """Add to one pixel."""
    store(image, y, x, load_pixel(image, y, x) + value)


@inline
def sample_patch(image: Array, y: float, x: float) -> Vector:
    """The patch whose top-left corner is at a fractional position, clamped to the image."""
    y = min(max(0.0, y), image.shape[0] - PATCH - 1)
    x = min(max(0.0, x), image.shape[1] - PATCH - 1)
    row, column = int(y), int(x)
    upper, lower = load_patch(image, row, column), load_patch(image, row + 1, column)
    upper = upper + (load_patch(image, row, column + 1) - upper) * (x - column)
    lower = lower + (load_patch(image, row + 1, column + 1) - lower) * (x - column)
    return upper + (lower - upper) * (y - row)


@inline
def bilinear(image: Array, y: int, x: int, dy: int, dx: int, down: float, across: float) -> Vector:
    """The sample at shares of the way `down` and `across` from (y, x) to (y + dy, x + dx)."""
    upper, lower = load_pixel(image, y, x), load_pixel(image, y + dy, x)
    upper = upper + (load_pixel(image, y, x + dx) - upper) * across
    lower = lower + (load_pixel(image, y + dy, x + dx) - lower) * across
    return upper + (lower - upper) * down


@inline
def sample_pixel(image: Array, y: float, x: float) -> Vector:
    """The bilinear sample at a position clamped to the image, which is at least 2x2."""
    y = min(max(0.0, y), image.shape[0] - 1.001)
    x = min(max(0.0, x), image.shape[1] - 1.001)
    row, column = int(y), int(x)
    return bilinear(image, row, column, 1, 1, y - row, x - column)


# Keys' kernel with a = -0.5, the sharpest of its family that amplifies no frequency. A row has the
# four taps' factors of t^3, t^2, t and 1.
CATMULL_ROM = (
    (-0.5, 1.5, -1.5, 0.5),
    (1.0, -2.5, 2.0, -0.5),
    (-0.5, 0.0, 0.5, 0.0),
    (0.0, 1.0, 0.0, 0.0),
)


@inline
def cubic_weights(t: float) -> Vector:
    cubed, squared, linear, constant = CATMULL_ROM
    return ((pixel(*cubed) * t + pixel(*squared)) * t + pixel(*linear)) * t + pixel(*constant)


@inline
def sample_cubic(image: Array, y: float, x: float) -> Vector:
    """The bicubic sample. The caller keeps its 4x4 taps inside the image."""
    row, column = int(y), int(x)
    across, down = cubic_weights(x - column), cubic_weights(y - row)
    columns = load_quad(image, row - 1, column - 1) * lane(down, 0)
    for i in range(1, 4):
        columns = columns + load_quad(image, row + i - 1, column - 1) * lane(down, i)
    return mix(columns, across)
