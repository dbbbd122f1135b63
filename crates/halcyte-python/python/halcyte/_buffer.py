"""Buffers: arrays in GPU memory."""

from __future__ import annotations

import functools
import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import (
    Array,
    DType,
    InGpuMemory,
    Shape,
    as_array,
    byte_view,
    count,
    describe,
    expect,
    has_gaps,
    numbers,
    pinned,
    storable,
)
from ._native import Error
from ._types import SPAN_REF, copy_fields, match

if TYPE_CHECKING:
    from ._device import Device

# Up to this many bytes, a transfer is one of the queued calls.
SMALL = 1 << 20

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}
_kinds = itertools.count(1)


@functools.lru_cache(maxsize=4096)
def _kind(device: int, dtype: DType, row: Shape | None) -> int:
    """A number that is never given to any other device, dtype and shape of a row."""
    return next(_kinds)


class Buffer(InGpuMemory):
    """A contiguous array in GPU memory, from `Device.buffer` or `Device.zeros`. It is safe to drop at any time.

    Indexing its first axis gives a buffer of the same memory, which a shader sees as a span of just those elements.
    """

    __slots__ = ("__weakref__", "_device", "_dtype", "_handle", "_shape")

    def __init__(self, device: Device, span: _native.Span, dtype: DType, shape: Shape, offset: int = 0) -> None:
        self._device, self._dtype, self._shape = device, dtype, shape
        kind = _kind(device._serial, dtype, shape[1:] if shape else None)
        self._handle = span.part(offset, math.prod(shape) * dtype.itemsize, kind)

    @property
    def device(self) -> Device:
        """The device that made it."""
        return self._device

    @property
    def dtype(self) -> DType:
        """The type of its numbers or records."""
        return self._dtype

    @property
    def shape(self) -> Shape:
        """Its length along each axis."""
        return self._shape

    @property
    def size(self) -> int:
        """How many numbers or records it has."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """How many bytes it has."""
        return self._handle.size

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a buffer with no axes has no length")
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<halcyte.Buffer of {self._dtype}, shape {self._shape}>"

    def __getitem__(self, key: int | slice) -> Buffer:
        """A row, or a range of rows with no step. Nothing is copied."""
        if not self._shape or isinstance(key, bool) or not isinstance(key, int | np.integer | slice):
            raise Error(f"a buffer takes an integer or a slice of its first axis, and {self} was given {key!r}")
        rows, row = range(len(self))[key], self._shape[1:]
        if isinstance(rows, range) and rows.step != 1:
            raise Error(f"a slice of a buffer is contiguous, and this has a step of {rows.step}")
        start, shape = (rows.start, (len(rows), *row)) if isinstance(rows, range) else (rows, row)
        return Buffer(self._device, self._handle, self._dtype, shape, start * math.prod(row) * self._dtype.itemsize)

    def __setitem__(self, key: int | slice, data: Any) -> None:
        self[key].write(data)

    def reshape(self, *shape: int | Shape) -> Buffer:
        """The same memory with another shape. One length may be -1."""
        lengths: Any = shape[0] if len(shape) == 1 else shape
        try:
            reshaped = np.broadcast_to(False, self._shape).reshape(lengths).shape
        except (TypeError, ValueError) as error:
            raise Error(f"`shape`: {error}") from None
        return Buffer(self._device, self._handle, self._dtype, reshaped)

    def view(self, dtype: npt.DTypeLike) -> Buffer:
        """The same bytes as another dtype. If that has another size, the result is flat."""
        element = storable("dtype", np.dtype(dtype))
        if element != np.dtype(dtype):
            raise Error(f"`dtype` is {np.dtype(dtype)}, and a buffer's numbers have the GPU's byte order")
        length, rest = divmod(self.nbytes, element.itemsize)
        if rest:
            raise Error(f"{self.nbytes} bytes are no whole number of {element}")
        shape = self._shape if element.itemsize == self._dtype.itemsize else (length,)
        return Buffer(self._device, self._handle, element.base, shape + element.shape)

    def ref(self) -> np.void:
        """A `SpanRef` to it, for a table. It keeps nothing alive, and the buffer must have been made with `refs`."""
        reference: np.void = np.array([tuple(self._handle.reference())], SPAN_REF)[0]
        return reference

    def write(self, data: Any) -> None:
        """Overwrites it, after the calls so far. An array must have its dtype and shape, and a list is converted."""
        self._device.write(self, data)

    def _contents(self, data: Any) -> Array:
        """An array of just its dtype and shape."""
        array = None if isinstance(data, np.number) else as_array("data", data)
        array = numbers("data", data, self._dtype) if array is None else array
        if array.shape != self._shape or match(array.dtype, (), self._dtype) is None:
            raise Error(f"`data` must have {self._dtype} and shape {self._shape}, and is {describe(array)}")
        if array.dtype == self._dtype:
            return array
        converted = np.zeros(self._shape, self._dtype)
        copy_fields(converted, array)
        return converted

    def numpy(self, out: Array | None = None) -> Array:
        """Submits the queued calls, waits for them, and copies it to a new array or to `out`."""
        keeps_gaps = out is not None and has_gaps(self._dtype)
        out = np.empty(self._shape, self._dtype) if out is None else out
        with pinned(expect("out", out, np.ndarray)):
            if (out.dtype, out.shape) != (self._dtype, self._shape) or not out.flags.writeable:
                raise Error(
                    f"`out` must be writable, with {self._dtype} and shape {self._shape}: it is {describe(out)}"
                )
            if keeps_gaps or not out.flags.c_contiguous:
                out[...] = self.numpy()
            elif self.nbytes > SMALL:
                self._device._handle.read(self._handle, byte_view(out))
            else:
                readback = self._device._encoder.read(self._handle)
                self._device.wait()
                readback.copy_to(byte_view(out))
        return out

    def item(self) -> Any:
        """Its one number, as `numpy` reads it."""
        if self.size != 1:
            raise Error(f"only a buffer of one element has an item, and this has {self.size}")
        return self.numpy().item()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a buffer is in GPU memory, so NumPy can only have a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        """CUDA's device where the GPU is NVIDIA's, and otherwise the host."""
        index = self._device.cuda_index
        return (_DLPACK_CPU, 0) if index is None else (_DLPACK_CUDA, index)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule for `from_dlpack`: of the same memory for CUDA, and of a copy for the host."""
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted == (_DLPACK_CPU, 0):
            if copy is False:
                raise BufferError("a buffer is in GPU memory, so the host can only have a copy")
            return self.numpy().__dlpack__(max_version=max_version)
        if wanted != own:
            raise BufferError(f"the buffer is on DLPack's device {own}, and cannot be on {wanted}")
        if self._dtype.names:
            raise BufferError("DLPack has no records: take a `view` of numbers")
        source = self
        if copy:
            source = self._device.zeros(self._shape, self._dtype, cuda=True)
            self._device.copy(self, source)
        number = (_DLPACK_CODES[self._dtype.kind], 8 * self._dtype.itemsize)
        stream = None if stream == -1 else count("stream", stream or 0, 2**64)
        return self._device._handle.cuda_export(source._handle, self._shape, number, stream)
