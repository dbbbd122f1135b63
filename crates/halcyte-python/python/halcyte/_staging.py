"""Gives a command temporary buffers and textures for arrays, and copies what it writes back to them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ._arrays import Array, DType, as_array, describe, numbers, pin, storable
from ._buffer import Buffer
from ._cuda import CudaTensor, as_tensor
from ._native import Error
from ._texture import DIMENSIONS, Sampler, Texture, pixels, usual_format
from ._types import copy_fields, match

if TYPE_CHECKING:
    from ._device import Device

Resource = TypeVar("Resource", Buffer, Texture, Sampler)
Temporary = TypeVar("Temporary", Buffer, Texture)


def _overlap(a: Array | CudaTensor, b: Array | CudaTensor) -> bool:
    if isinstance(a, CudaTensor) and isinstance(b, CudaTensor):
        return max(a.bounds()[0], b.bounds()[0]) < min(a.bounds()[1], b.bounds()[1])
    # NumPy's annotations allow only no effort or endless effort, but it takes any bound.
    effort: Any = 100_000
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b, effort)


def _identity(array: Array | CudaTensor) -> object:
    address = array.address if isinstance(array, CudaTensor) else array.ctypes.data
    return address, array.dtype, array.shape, array.strides


def _overlaps_itself(array: Array | CudaTensor) -> bool:
    """Whether its elements may share bytes. No slice or transpose of an ordinary array does."""
    end = array.dtype.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < end:
            return True
        end += stride * (length - 1)
    return False


def _check_result(name: str, value: Any, array: Array | CudaTensor) -> None:
    """Checks that a value would get a result that is copied to its array."""
    if isinstance(array, np.ndarray):
        if not array.flags.writeable:
            raise Error(f"`{name}` is written, and only a writable array, a buffer or a texture can get the result")
        # Only by asking twice can one tell an object that lends its memory from one that gives copies.
        if array.size and array is not value and not np.may_share_memory(array, as_array(name, value)):
            raise Error(f"`{name}` is written, and {describe(value)} gives NumPy only a copy of its numbers")
    if array.nbytes and _overlaps_itself(array):
        raise Error(f"`{name}` is written, and its elements overlap, with the strides {array.strides}")


@dataclasses.dataclass(frozen=True, eq=False)
class Written:
    """An array, and the temporary that is written in its place."""

    name: str
    array: Array | CudaTensor
    temporary: Buffer | Texture
    pins: list[object]

    def copy_back(self) -> None:
        array, temporary = self.array, self.temporary
        if isinstance(array, CudaTensor):
            array.tensor[...] = array.library.from_dlpack(temporary)
        elif isinstance(temporary, Texture):
            texels = temporary.numpy()
            array[...] = texels[..., :3] if texels.size > array.size else texels.reshape(array.shape)
        elif temporary.dtype == array.dtype:
            temporary.numpy(out=array)
        else:
            copy_fields(array, temporary.numpy())


class Staging:
    """The temporaries of one command. `earlier` are those that its encoder will write, and `None` if it may not."""

    def __init__(self, device: Device, earlier: Sequence[Written] | None) -> None:
        self.device, self.earlier = device, earlier
        self.written: list[Written] = []
        self.nbytes = 0

    def own(self, name: str, resource: Resource) -> Resource:
        if resource._device is not self.device:
            raise Error(f"`{name}` belongs to another device")
        return resource

    def source(self, name: str, value: Any, dtype: DType | None = None) -> Buffer | Array | CudaTensor:
        """What has a value's numbers, before any copy. A list is converted to `dtype`."""
        if isinstance(value, Buffer):
            return self.own(name, value)
        if tensor := as_tensor(name, value):
            shared = self.device._find(tensor)
            return tensor if shared is None else shared
        array = None if isinstance(value, Texture | np.generic) else as_array(name, value)
        if array is None and dtype is not None and isinstance(value, list | tuple | range):
            array = numbers(name, value, dtype)
            array.flags.writeable = False
        if array is None:
            raise Error(f"`{name}` takes a buffer or an array, and was given {describe(value)}")
        storable(name, array.dtype)
        return array

    def buffer(self, name: str, value: Any, is_written: bool = False) -> Buffer:
        """A buffer of a value's own dtype and shape."""
        source = self.source(name, value)
        if isinstance(source, Buffer):
            return source
        return self._stage(name, value, source, is_written, Buffer, lambda: self.device._upload(source))

    def span(self, name: str, value: Any, shader_type: str, element: DType, is_written: bool) -> tuple[Buffer, bool]:
        """A buffer of elements, and whether any other buffer with its dtype and rows would do as well."""
        source = self.source(name, value, None if element.base.names else element.base)
        found = match(source.dtype, source.shape, element)
        if found is None or not (found.is_exact or isinstance(source, np.ndarray)):
            shape = f" and shape (..., {', '.join(map(str, element.shape))})" if element.shape else ""
            raise Error(
                f"`{name}` is a {shader_type}, which takes {element.base}{shape}, and was given {describe(value)}"
            )
        if isinstance(source, Buffer):
            return source, len(source.shape) > found.axes

        def upload() -> Buffer:
            if found.is_exact or isinstance(source, CudaTensor):
                return self.device._upload(source)
            converted = np.zeros(source.shape[: source.ndim - found.axes], element)
            copy_fields(converted, source)
            return self.device._upload(converted)

        buffer = self._stage(name, value, source, is_written, Buffer, upload)
        if not (again := match(buffer.dtype, buffer.shape, element)) or not again.is_exact:
            raise Error(f"`{name}` lays out its array otherwise than a field that writes it does")
        return buffer, False

    def texture(self, name: str, value: Any, dimension: str, is_integer: bool, is_written: bool) -> Texture:
        if isinstance(value, Texture):
            return self.own(name, value)
        if isinstance(value, Buffer):
            raise Error(f"`{name}` takes a texture, and was given {describe(value)}: `copy` it to one")
        array = pixels(name, value)
        format = usual_format(name, array, DIMENSIONS[dimension][1], is_integer)

        def upload() -> Texture:
            return self.device.texture(array, format, dimension=dimension, storage=is_written, label=name)

        return self._stage(name, value, array, is_written, Texture, upload)

    def _stage(
        self,
        name: str,
        value: Any,
        array: Array | CudaTensor,
        is_written: bool,
        kind: type[Temporary],
        upload: Callable[[], Temporary],
    ) -> Temporary:
        if is_written and self.earlier is None:
            raise Error(f"`{name}` is written, and a replay cannot give an array the result: give it a buffer")
        if is_written:
            _check_result(name, value, array)
        # What a command only reads is as it was before that command, whatever its other fields write.
        for other in [*(self.earlier or ()), *(self.written if is_written else ())]:
            if _overlap(array, other.array):
                if _identity(array) == _identity(other.array) and isinstance(other.temporary, kind):
                    return other.temporary
                raise Error(f"`{name}` overlaps the array that `{other.name}` writes: give both slices of one buffer")
        pins = pin(array)
        temporary = upload()
        self.nbytes += array.nbytes
        if is_written:
            self.written.append(Written(name, array, temporary, pins))
        return temporary
