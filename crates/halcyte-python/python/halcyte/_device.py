"""The device, which makes everything else and queues calls."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array, as_array, byte_view, count, counts, describe, expect, pinned, storable
from ._buffer import SMALL, Buffer
from ._commands import Commands, Encoder, Recording
from ._cuda import CudaTensor, as_tensor
from ._native import CompileError, Error
from ._reports import Faults, Profile, ProfileRow
from ._shader import Shader
from ._staging import Staging
from ._texture import Sampler, Texture, dimension_named, pixels, usual_format
from ._types import cast

PathLike: TypeAlias = str | os.PathLike[str]

_MOST_BYTES = 2**63
_serials = itertools.count()


@dataclasses.dataclass(frozen=True)
class Adapter:
    """A GPU, as one backend offers it. It can be opened unless it `lacks` something."""

    name: str
    backend: str
    kind: str
    driver: str
    lacks: Sequence[str]
    features: Sequence[str] = dataclasses.field(repr=False)
    limits: Mapping[str, Any] = dataclasses.field(repr=False)


def adapters() -> list[Adapter]:
    """All the adapters, in the order in which `Device` numbers them."""
    return [Adapter(**described) for described in _native.adapters()]


def _adapter_named(name: str) -> int:
    names = [adapter.name for adapter in adapters()]
    for index, known in enumerate(names):
        if name.lower() in known.lower():
            return index
    raise Error(f"`adapter` is {name!r}, and the adapters are: {', '.join(names)}")


class Submission:
    """Identifies one submit."""

    def __init__(self, device: _native.Device, handle: _native.Submission) -> None:
        self._device, self._handle = device, handle

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the GPU has done it, or for at most `timeout` seconds. Says whether it is done."""
        return self._device.wait(self._handle, timeout)


class Device(Commands):
    """An open GPU. Any thread may use it, and all that it makes.

    Kernel calls and its other commands queue up. They are submitted when a result is needed, by `submit`, or once there
    are about a thousand.

    `adapter` is a number from `adapters()`, or part of a name. `debug` reports accesses out of bounds to `take_faults`,
    and `profile` times the GPU for `take_profile`. `memory_budget` bounds the bytes of buffers and textures.
    """

    def __init__(
        self,
        adapter: int | str | None = None,
        *,
        debug: bool | None = None,
        profile: bool | None = None,
        memory_budget: int | None = None,
    ) -> None:
        if adapter is not None:
            adapter = _adapter_named(adapter) if isinstance(adapter, str) else count("adapter", adapter)
        budget = None if memory_budget is None else count("memory_budget", memory_budget, _MOST_BYTES)
        self._handle = _native.Device(adapter, debug, profile, budget)
        self._encoder, self._serial = _native.Encoder(self._handle, True), next(_serials)

    @functools.cached_property
    def adapter(self) -> Adapter:
        """The GPU, with its features and limits."""
        return Adapter(**self._handle.describe())

    @functools.cached_property
    def cuda_index(self) -> int | None:
        """CUDA's number for the GPU, or `None` if buffers cannot be shared with CUDA."""
        try:
            return self._handle.cuda_index()
        except Error:
            return None

    def __repr__(self) -> str:
        return f"<halcyte.Device {self.adapter.name!r} on {self.adapter.backend}>"

    def load_shader(
        self,
        path: PathLike,
        *,
        defines: Mapping[str, object] | None = None,
        entries: Mapping[str, str] | None = None,
        include_dirs: Sequence[PathLike] = (),
    ) -> Shader:
        """Compiles a file of Slang, HLSL, WGSL, GLSL or SPIR-V, as its name says, or loads a bundle that ends in `.hcb`.

        `entries` has the stage of each entry point to compile, whose name may have generic arguments.
        """
        if Path(path).suffix != ".hcb":
            return self._compile(path, None, defines, entries, include_dirs)
        if defines or entries:
            raise Error("a bundle is compiled already, so it takes no `defines` or `entries`")
        try:
            return Shader(self, _native.Shader.from_bundle(Path(path).read_bytes()))
        except OSError as error:
            raise CompileError(str(error)) from error

    def compile_shader(
        self,
        name: str,
        source: str | bytes,
        *,
        defines: Mapping[str, object] | None = None,
        entries: Mapping[str, str] | None = None,
        include_dirs: Sequence[PathLike] = (),
    ) -> Shader:
        """As `load_shader`, for text in the language that `name` ends in, or for the bytes of SPIR-V."""
        source = source if isinstance(source, bytes) else expect("source", source, str)
        return self._compile(name, source, defines, entries, include_dirs)

    def _compile(
        self,
        path: PathLike,
        source: str | bytes | None,
        defines: Mapping[str, object] | None,
        entries: Mapping[str, str] | None,
        include_dirs: Sequence[PathLike],
    ) -> Shader:
        macros = [
            (name, str(int(it) if isinstance(it, bool | np.bool) else it)) for name, it in (defines or {}).items()
        ]
        stages = list((entries or {}).items())
        return Shader(self, _native.Shader(self._handle, path, source, macros, stages, include_dirs))

    def zeros(
        self,
        shape: int | Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        *,
        label: str = "",
        refs: bool = False,
        cuda: bool = False,
    ) -> Buffer:
        """A buffer of zeros. With `refs` it gives stored references, and with `cuda` it starts in memory CUDA shares."""
        element, lengths = storable("dtype", np.dtype(dtype)), counts("shape", shape, _MOST_BYTES)
        size = count("the size in bytes", math.prod(lengths) * element.itemsize, _MOST_BYTES)
        span = (self._handle.cuda_zeros if cuda else self._handle.zeros)(size, label, refs)
        return Buffer(self, span, element.base, lengths + element.shape)

    def buffer(
        self, data: Any, dtype: npt.DTypeLike | None = None, *, label: str = "", refs: bool = False, cuda: bool = False
    ) -> Buffer:
        """A buffer with a copy of an array of any strides, a list, or a DLPack tensor. The options are those of `zeros`.

        `dtype` converts the host's numbers as `numpy.asarray` does. Records are matched by name or given as tuples, and
        a dtype of vectors, which `Kernel.dtype` may give, describes the last axes.
        """
        source = data if isinstance(data, Buffer) else as_tensor("data", data) or as_array("data", data)
        if source is None and not isinstance(data, list | tuple | range):
            raise Error(f"`data` must be an array or a list, and is {describe(data)}. For a size, call `zeros`")
        if source is None or (dtype is not None and isinstance(source, np.ndarray)):
            source = cast("data", data if source is None else source, None if dtype is None else np.dtype(dtype))
        elif dtype is not None and np.dtype(dtype).base != source.dtype:
            raise Error(f"`data` is on the GPU as {source.dtype}, and is not converted there")
        if not isinstance(source, Buffer):
            return self._upload(source, label, refs, cuda)
        copy = self.zeros(source.shape, source.dtype, label=label, refs=refs, cuda=cuda)
        copy.write(source if source.device is self else source.numpy())
        return copy

    def from_dlpack(self, tensor: Any) -> Buffer:
        """A buffer of a DLPack tensor: the same memory if that is a buffer of this device, and otherwise a copy."""
        if isinstance(tensor, Buffer) and tensor.device is self:
            return tensor
        shared = self._find(found) if (found := as_tensor("tensor", tensor)) else None
        return self.buffer(tensor) if shared is None else shared

    def _find(self, tensor: CudaTensor) -> Buffer | None:
        if not tensor.is_contiguous or self.cuda_index is None:
            return None
        span = self._handle.cuda_find(tensor.address, tensor.nbytes)
        return None if span is None else Buffer(self, span, tensor.dtype, tensor.shape)

    def _upload(self, source: Array | CudaTensor, label: str = "", refs: bool = False, cuda: bool = False) -> Buffer:
        dtype = storable("data", source.dtype)
        if isinstance(source, CudaTensor) or cuda:
            buffer = self.zeros(source.shape, dtype, label=label, refs=refs, cuda=True)
            if isinstance(source, CudaTensor):
                source.library.from_dlpack(buffer)[...] = source.tensor
            else:
                buffer.write(source)
            return buffer
        with pinned(source):
            array = source.astype(dtype, copy=False)
            return Buffer(self, self._handle.upload(byte_view(array), label, refs), dtype, array.shape)

    def create_texture(
        self,
        format: str,
        width: int,
        height: int = 1,
        depth: int = 1,
        *,
        dimension: str = "2d",
        mips: int | Literal["all"] = 1,
        samples: int = 1,
        storage: bool = False,
        attachment: bool = False,
        refs: bool = False,
        label: str = "",
    ) -> Texture:
        """A texture of zeros. Shaders may write one with `storage`, and passes draw to one with `attachment`.

        `dimension` is `"1d"`, `"2d"`, `"2d_array"`, `"3d"`, `"cube"` or `"cube_array"`. Unless it is `"3d"`, `depth`
        counts layers, of which a cube has six.
        """
        native, axes = dimension_named(dimension)
        size = [count("width", width), count("height", height), count("depth", depth)]
        if any(length != 1 for length in size[axes:]):
            raise Error(f"a {dimension} texture has {axes} axes, and was given the size {size}: choose a `dimension`")
        desc = {
            "label": label,
            "format": format,
            "dimension": native,
            "size": size,
            "mips": None if mips == "all" else count("mips", mips),
            "samples": count("samples", samples),
            "storage": storage,
            "attachment": attachment,
            "refs": refs,
        }
        return Texture(self, _native.Texture(self._handle, desc))

    def texture(
        self,
        data: Any,
        format: str | None = None,
        *,
        dimension: str = "2d",
        mips: int | Literal["all"] = 1,
        storage: bool = False,
        attachment: bool = False,
        refs: bool = False,
        label: str = "",
    ) -> Texture:
        """A texture with a copy of an array or a Pillow image. Further mips are generated from it.

        With no `format`, the dtype and the channels choose one, in which `uint8` and `uint16` are normalized. Three
        channels get an opaque alpha. The options are those of `create_texture`.
        """
        array, axes = pixels("data", data), dimension_named(dimension)[1]
        format = format or usual_format("data", array, axes)
        if array.ndim < axes:
            raise Error(f"`data` must have {axes} axes for a {dimension} texture, and has shape {array.shape}")
        (width, height, depth, *_), block = (*array.shape[:axes][::-1], 1, 1), _native.describe_format(format)[3]
        options: dict[str, Any] = {"storage": storage, "attachment": attachment, "refs": refs, "label": label}
        size = (width * block[0], height * block[1], depth)
        texture = self.create_texture(format, *size, dimension=dimension, mips=mips, **options)
        texture.write(data)
        if texture.mips > 1:
            self.generate_mips(texture)
        return texture

    def sampler(
        self,
        filter: str = "linear",
        address_mode: str = "clamp_to_edge",
        *,
        anisotropy: int = 1,
        compare: str | None = None,
    ) -> Sampler:
        """A sampler, or with `compare` a comparison sampler. A wrong name gives an error that lists the right ones."""
        handle = _native.Sampler(self._handle, filter, address_mode, count("anisotropy", anisotropy), compare)
        return Sampler(self, handle)

    def encoder(self) -> Encoder:
        """An encoder, whose commands wait for its own submit."""
        return Encoder(self, _native.Encoder(self._handle, False))

    def record(self, function: Callable[[Encoder], object]) -> Recording:
        """Records what a function gives to an encoder, for replay. It can be used as a decorator.

        Numbers and arrays are fixed as they are now, so pass what changes through a buffer.
        """
        handle = _native.Recording(self._handle, lambda encoder: function(Encoder(self, encoder, is_replayed=True)))
        return Recording(self, handle)

    def submit(self, *work: Encoder | Recording) -> Submission:
        """Submits the queued calls, and then any encoders and recordings in one batch."""
        handles = [it._handle if isinstance(it, Recording) else expect("work", it, Encoder)._encoder for it in work]
        encoders = [it for it in work if isinstance(it, Encoder)]
        if any(it._device is not self for it in work):
            raise Error("an encoder or recording of the batch belongs to another device")
        if len(set(encoders)) < len(encoders):
            raise Error("an encoder is in the batch twice, and only a recording can run again")
        submission = Submission(self._handle, self._handle.submit(handles))
        for encoder in encoders:
            encoder._submitted(submission)
        return submission

    def wait(self) -> None:
        """Submits the queued calls, and waits until the GPU has done all that was submitted."""
        self._handle.wait(self._handle.submit(()), None)

    def take_profile(self) -> Profile:
        """Waits, and gives the GPU times since the last call. The device must have been opened with `profile`."""
        table, rows, trace = self._handle.take_profile()
        return Profile(table, [ProfileRow(*row) for row in rows], trace)

    def take_faults(self) -> Faults:
        """Waits, and gives what shaders reported since the last call. The device must have been opened with `debug`."""
        return Faults(*self._handle.take_faults())

    def memory_report(self) -> str:
        """A table of the memory under each label, and of the driver's heaps."""
        return self._handle.memory_report()

    @contextlib.contextmanager
    def _command(self) -> Iterator[Staging]:
        yield (staging := Staging(self, ()))
        if staging.nbytes:
            self._encoder.charge(staging.nbytes)
        for written in staging.written:
            written.copy_back()

    def _own_encoder(self) -> Encoder:
        return self.encoder()

    def _write(self, target: Buffer, data: Array) -> None:
        if target.device is not self:
            raise Error("`target` belongs to another device")
        (self._encoder.write if target.nbytes <= SMALL else self._handle.write)(target._handle, data)
