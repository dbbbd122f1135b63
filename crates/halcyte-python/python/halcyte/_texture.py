"""Textures and samplers."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from . import _native
from ._arrays import Array, DType, InGpuMemory, Shape, as_array, count, describe
from ._native import Error
from ._types import TEXTURE_REF

if TYPE_CHECKING:
    from ._device import Device

# For each dimension, its name in the native module and the axes that it has before the channels.
DIMENSIONS = {
    "1d": ("d1", 1),
    "2d": ("d2", 2),
    "2d_array": ("d2_array", 3),
    "3d": ("d3", 3),
    "cube": ("cube", 3),
    "cube_array": ("cube_array", 3),
}
_CHANNELS = {1: "r", 2: "rg", 3: "rgba", 4: "rgba"}
_PLAIN_MODES = ("L", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L", "I;16N")
_PLAIN_FORMAT = re.compile(r"(?:r|rg|rgba|bgra|depth|stencil)(8|16|32)(?:_(unorm|snorm|uint|sint|float)\w*)?")


def dimension_of(native: str) -> str:
    return next((name for name, (known, _) in DIMENSIONS.items() if known == native), "2d")


def dimension_named(name: str) -> tuple[str, int]:
    if name not in DIMENSIONS:
        raise Error(f"`dimension` is {name!r}, and must be one of: {', '.join(DIMENSIONS)}")
    return DIMENSIONS[name]


def texel(format: str) -> tuple[DType, Shape]:
    """The dtype and the last axis of an array of a format. A packed texel is one integer, and a block is bytes."""
    name, channels, size, block = _native.describe_format(format)
    if plain := _PLAIN_FORMAT.fullmatch(name):
        kind = {"float": "f", "snorm": "i", "sint": "i"}.get(plain[2], "u")
        return np.dtype(f"{kind}{int(plain[1]) // 8}"), (channels,) if channels > 1 else ()
    return (np.dtype(np.uint32), ()) if block == [1, 1] else (np.dtype(np.uint8), (size,))


def pixels(name: str, data: Any) -> Array:
    """The array of a picture, or of anything else that has a dtype."""
    if isinstance(data, Image.Image) and data.mode not in _PLAIN_MODES:
        data = data.convert("RGBA")
    array = as_array(name, data)
    if array is None:
        raise Error(f"`{name}` takes an array or a Pillow image, and was given {describe(data)}")
    return array


def usual_format(name: str, array: Array, axes: int, is_integer: bool = False) -> str:
    """The format that holds an array. Small unsigned integers are normalized, unless a shader wants integers."""
    channels = array.shape[axes:] or (1,)
    kind = {"f": "float", "i": "sint", "u": "uint" if is_integer or array.itemsize == 4 else "unorm"}
    if array.ndim not in (axes, axes + 1) or channels[0] not in _CHANNELS:
        raise Error(f"`{name}` must have {axes} axes, and may have one more of 1 to 4 channels: it has {array.shape}")
    if array.dtype.kind not in kind or array.itemsize > 4:
        raise Error(f"`{name}` has {array.dtype}, and a texture holds integers or floats of at most 32 bits")
    return f"{_CHANNELS[channels[0]]}{8 * array.itemsize}_{kind[array.dtype.kind]}"


class Texture(InGpuMemory):
    """An image in GPU memory, or a view of one. It comes from `Device.texture` or `Device.create_texture`.

    As an array it is its first mip, with the axes layers or depth, height, width and channels. It has only those that
    its dimension needs, and none for a single channel. A notebook shows it as a picture.
    """

    __slots__ = ("__weakref__", "_device", "_dimension", "_format", "_handle", "_label", "_layers", "_mips", "_size")

    def __init__(self, device: Device, handle: _native.Texture) -> None:
        self._device, self._handle = device, handle
        self._label, self._format, dimension, self._size, mips, layers, _ = handle.describe()
        self._dimension, self._mips, self._layers = dimension_of(dimension), range(*mips), range(*layers)

    @property
    def device(self) -> Device:
        """The device that made it."""
        return self._device

    @property
    def format(self) -> str:
        """Its format, such as `"rgba8_unorm"`."""
        return self._format

    @property
    def width(self) -> int:
        """The width of its first mip."""
        return self._size[0]

    @property
    def height(self) -> int:
        """The height of its first mip."""
        return self._size[1]

    @property
    def mips(self) -> int:
        """How many mips it has."""
        return len(self._mips)

    @property
    def dtype(self) -> DType:
        """The dtype of its array."""
        return texel(self._format)[0]

    @property
    def shape(self) -> Shape:
        """The shape of its array. A compressed format counts blocks."""
        block = _native.describe_format(self._format)[3]
        axes = (self._size[2] * len(self._layers), -(-self.height // block[1]), -(-self.width // block[0]))
        return axes[-DIMENSIONS[self._dimension][1] :] + texel(self._format)[1]

    def __repr__(self) -> str:
        return f"<halcyte.Texture {self._label!r}, {self._dimension}, {self._format}, shape {self.shape}>"

    def mip(self, mip: int) -> Texture:
        """A view of one of its mips."""
        mip = self._mips[count("mip", mip, len(self._mips))]
        return self._view(range(mip, mip + 1), self._layers, self._dimension)

    def layer(self, layer: int) -> Texture:
        """A 2D view of one layer of an array, or one face of a cube."""
        layer = self._layers[count("layer", layer, len(self._layers))]
        return self._view(self._mips, range(layer, layer + 1), "2d")

    def _view(self, mips: range, layers: range, dimension: str) -> Texture:
        handle = self._handle.view((mips.start, mips.stop), (layers.start, layers.stop), DIMENSIONS[dimension][0])
        return Texture(self._device, handle)

    def ref(self) -> np.void:
        """A `TextureRef` to it, for a table. It keeps nothing alive, and the texture must have been made with `refs`."""
        reference: np.void = np.array([tuple(self._handle.reference())], TEXTURE_REF)[0]
        return reference

    def write(self, data: Any) -> None:
        """Overwrites its first mip with an array or a Pillow image, after the calls so far."""
        self._device.write(self, data)

    def _contents(self, data: Any, name: str = "data") -> Array:
        """An array of just its dtype and shape. Three channels get an opaque alpha."""
        given = array = pixels(name, data)
        shape, dtype = self.shape, self.dtype
        if array.dtype.name == dtype.name and texel(self._format)[1] == (4,) and array.shape == (*shape[:-1], 3):
            array = np.full(shape, np.iinfo(dtype).max if "norm" in self._format else 1, dtype)
            array[..., :3] = given
        if array.dtype.name != dtype.name or array.shape not in (shape, (*shape, 1)):
            raise Error(f"`{name}` must have {dtype} and shape {shape} for {self._format}, and is {describe(given)}")
        if isinstance(data, Image.Image) and self._format.startswith("bgra"):
            array = array[..., [2, 1, 0, 3]]
        return array.astype(dtype, copy=False)

    def numpy(self) -> Array:
        """Submits the queued calls, waits for them, and copies its first mip to an array, as it is stored."""
        with self._device.encoder() as encoder:
            readback = encoder.read(self)
        return readback.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a texture is in GPU memory, so NumPy can only have a copy")
        return np.asarray(self.numpy(), dtype)

    def to_pil(self) -> Image.Image:
        """A picture of 8 bits for each channel. Floats are clipped to 0 to 1, and no colour space is converted."""
        is_colour = _PLAIN_FORMAT.fullmatch(self._format) and ("norm" in self._format or "float" in self._format)
        if self._dimension not in ("1d", "2d") or not (is_colour or self.dtype == np.uint8 and "int" in self._format):
            raise Error(f"{self} is no picture: take a `layer`, or convert what `numpy` gives")
        array = self.numpy().reshape(self.height, self.width, -1)
        if array.dtype != np.uint8:
            scale = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
            array = (np.nan_to_num(array.astype(np.float32) / scale).clip(0, 1) * 255).round().astype(np.uint8)
        if array.shape[2] == 2:
            array = np.pad(array, [(0, 0), (0, 0), (0, 1)])
        if self._format.startswith("bgra"):
            array = array[..., [2, 1, 0, 3]]
        return Image.fromarray(array[..., 0] if array.shape[2] == 1 else array)

    def _repr_png_(self) -> bytes | None:
        try:
            picture = self.to_pil()
        except Error:
            return None
        picture.save(png := io.BytesIO(), "PNG")
        return png.getvalue()


class Sampler:
    """How a texture is filtered and addressed. It comes from `Device.sampler`."""

    __slots__ = ("_device", "_handle")

    def __init__(self, device: Device, handle: _native.Sampler) -> None:
        self._device, self._handle = device, handle
