"""The primitives of `halcyte-kernels`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import DType, Shape, byte_view, count, counts, describe, numbers
from ._buffer import Buffer
from ._native import Error
from ._staging import Staging

if TYPE_CHECKING:
    from ._commands import Commands

_COUNT = np.dtype(np.uint32)


def _output(staging: Staging, name: str, given: Any, dtype: DType, shape: Shape) -> Buffer:
    if given is None:
        return staging.device.zeros(shape, dtype)
    buffer = staging.buffer(name, given, is_written=True)
    if buffer.dtype != dtype or (buffer.shape != shape if shape else buffer.size != 1):
        raise Error(f"`{name}` must have {dtype} and shape {shape}, and is {describe(given)}")
    return buffer


def _number(name: str, value: Any, dtype: DType) -> Any:
    converted = numbers(name, value, dtype)
    if converted.shape:
        raise Error(f"`{name}` must be one number, and is {describe(converted)}")
    return converted.item()


def _row_bytes(buffer: Buffer) -> int:
    return np.dtype((buffer.dtype, buffer.shape[1:])).itemsize


class Kernels:
    """Parallel primitives, from `device.kernels` or `encoder.kernels`. The first call of each kind compiles.

    Each takes buffers or arrays, as a kernel does, and treats them as flat unless it says otherwise. Numbers are
    integers or floats of 32 or 64 bits. `op` is `"sum"`, `"product"`, `"min"` or `"max"`. With no `out`, the result is a
    new buffer.
    """

    def __init__(self, commands: Commands) -> None:
        self._command, self._handle = commands._command, _native.Kernels(commands._encoder)

    def fill(self, target: Any, value: Any) -> None:
        """Sets every element to a number or a record, or every row to a row."""
        with self._command() as staging:
            buffer = staging.buffer("target", target, is_written=True)
            element = numbers("value", value, buffer.dtype)
            if element.shape != buffer.shape[len(buffer.shape) - element.ndim :]:
                raise Error(f"`value` has shape {element.shape}, which is no row of {buffer.shape}")
            self._handle.fill(buffer._handle, byte_view(element).tobytes())

    def reduce(self, input: Any, op: str = "sum", *, out: Any = None) -> Buffer:
        """Combines all the numbers into one, which `item()` reads."""
        with self._command() as staging:
            source = staging.buffer("input", input)
            result = _output(staging, "out", out, source.dtype, ())
            self._handle.reduce(source.dtype.name, source._handle, result._handle, op)
        return result

    def scan(self, input: Any, op: str = "sum", *, exclusive: bool = False, out: Any = None) -> Buffer:
        """Combines each number with all before it, or if `exclusive` only those. `out` may be the input."""
        with self._command() as staging:
            source = staging.buffer("input", input)
            result = _output(staging, "out", out, source.dtype, source.shape)
            self._handle.scan(source.dtype.name, source._handle, result._handle, op, exclusive)
        return result

    def select(
        self, input: Any, compare: str, operand: float, *, out: Any = None, count: Any = None
    ) -> tuple[Buffer, Buffer]:
        """Copies the numbers that pass a test, such as `"less", 5`, to the start of `out`. Gives that and their count."""
        with self._command() as staging:
            source = staging.buffer("input", input)
            result = _output(staging, "out", out, source.dtype, (source.size,))
            total, operand = _output(staging, "count", count, _COUNT, ()), _number("operand", operand, source.dtype)
            self._handle.select(source.dtype.name, source._handle, compare, operand, result._handle, total._handle)
        return result, total

    def select_flagged(self, input: Any, flags: Any, *, out: Any = None, count: Any = None) -> tuple[Buffer, Buffer]:
        """As `select`, for the rows or records whose `uint32` flag is not zero."""
        with self._command() as staging:
            source, marks = staging.buffer("input", input), staging.buffer("flags", flags)
            if (marks.dtype, marks.shape) != (_COUNT, source.shape[:1]):
                raise Error(f"`flags` must have uint32 and shape {source.shape[:1]}, and is {describe(flags)}")
            result = _output(staging, "out", out, source.dtype, source.shape)
            total = _output(staging, "count", count, _COUNT, ())
            self._handle.select_flagged(
                _row_bytes(source), source._handle, marks._handle, result._handle, total._handle
            )
        return result, total

    def histogram(self, input: Any, bins: int, range: tuple[float, float], *, out: Any = None) -> Buffer:
        """Counts numbers of 32 bits in equal bins, from the start of `range` up to, and without, its end."""
        with self._command() as staging:
            source = staging.buffer("input", input)
            result = _output(staging, "out", out, _COUNT, (count("bins", bins),))
            if not isinstance(range, tuple | list) or len(range) != 2:
                raise Error(f"`range` must be a start and an end, and is {range!r}")
            # The end of all of an integer type is no value of that type.
            is_closed = source.dtype.kind in "iu" and isinstance(range[1], int | np.integer)
            start, end = (
                _number("range", it, source.dtype) for it in (range[0], int(range[1]) - 1 if is_closed else range[1])
            )
            self._handle.histogram(source.dtype.name, source._handle, (start, end, is_closed), result._handle)
        return result

    def sort(self, keys: Any, values: Any = None, *, descending: bool = False, bits: range | None = None) -> None:
        """Sorts numbers in place and stably, and with them rows of `values` of up to 16 bytes.

        `bits` limits the comparison to those bits of each key, which saves passes.
        """
        with self._command() as staging:
            buffer, moved = staging.buffer("keys", keys, is_written=True), None
            if values is not None:
                rows = staging.buffer("values", values, is_written=True)
                if rows.shape[:1] != (buffer.size,):
                    raise Error(f"`values` must have a row for each of {buffer.size} keys, and is {describe(values)}")
                moved = (rows._handle, _row_bytes(rows))
            if bits is not None and (not isinstance(bits, range) or bits.step != 1):
                raise Error(f"`bits` must be a range with no step, and is {bits!r}")
            ends = None if bits is None else counts("bits", (bits.start, bits.stop))
            self._handle.sort(buffer.dtype.name, buffer._handle, moved, descending, ends)

    def gemm(
        self,
        a: Any,
        b: Any,
        *,
        out: Any = None,
        transpose_a: bool = False,
        transpose_b: bool = False,
        alpha: float = 1.0,
        beta: float = 0.0,
        bias: Any = None,
        activation: str = "identity",
    ) -> Buffer:
        """Gives `activation(alpha * a @ b + beta * out + bias)`, where `activation` may be `"relu"` or `"gelu"`.

        Each factor is a matrix, or with a third axis a batch. They and `bias` have one dtype: `float32`, `float16` or
        `bfloat16`. `out` may have another of those, and sums are kept in `float32`.
        """
        with self._command() as staging:
            factors = [staging.buffer("a", a), staging.buffer("b", b)]
            dtype, batches = factors[0].dtype, {factor.shape[:-2] for factor in factors} - {()}
            for name, factor in zip("ab", factors, strict=True):
                if factor.dtype != dtype or len(factor.shape) not in (2, 3):
                    raise Error(f"`{name}` must have {dtype} and two or three axes, and is {describe(factor)}")
            rows, inner = factors[0].shape[-2:][:: -1 if transpose_a else 1]
            other_inner, columns = factors[1].shape[-2:][:: -1 if transpose_b else 1]
            if inner != other_inner or len(batches) > 1:
                raise Error(f"`a` of shape {factors[0].shape} and `b` of shape {factors[1].shape} make no product")
            out_dtype = dtype if out is None else staging.source("out", out).dtype.newbyteorder("=")
            result = _output(staging, "out", out, out_dtype, (*max(batches, default=()), rows, columns))
            row = None if bias is None else staging.buffer("bias", bias)
            if row is not None and (row.dtype, row.shape) != (dtype, (columns,)):
                raise Error(f"`bias` must have {dtype} and shape {(columns,)}, and is {describe(bias)}")
            product = {
                "dtypes": [dtype.name, out_dtype.name],
                "sizes": [(1, *matrix.shape)[-3:] for matrix in [*factors, result]],
                "transposed": [bool(transpose_a), bool(transpose_b)],
                "alpha": _number("alpha", alpha, np.dtype(np.float32)),
                "beta": _number("beta", beta, np.dtype(np.float32)),
                "activation": activation,
            }
            handles = (factors[0]._handle, factors[1]._handle, result._handle, None if row is None else row._handle)
            self._handle.gemm(*handles, product)
        return result

    def free_scratch(self) -> None:
        """Drops the device's scratch memory, which after a sort is as large as its keys and values."""
        self._handle.free_scratch()
