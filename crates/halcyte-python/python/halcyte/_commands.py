"""Commands, and the encoders and recordings that take them."""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _native
from ._arrays import Array, byte_view, counts, describe, expect, numbers, pinned
from ._buffer import Buffer
from ._cuda import as_tensor
from ._kernels import Kernels
from ._native import Error
from ._render import RenderPass
from ._shader import Counts, Kernel
from ._signature import merge
from ._staging import Staging, Written
from ._texture import Texture

if TYPE_CHECKING:
    from ._device import Device, Submission


def _resource(name: str, value: object) -> Buffer | Texture:
    if not isinstance(value, Buffer | Texture):
        raise Error(f"`{name}` must be a Buffer or a Texture, and was given {describe(value)}")
    return value


def _textures(name: str, value: Texture | Sequence[Texture] | None) -> list[_native.Texture]:
    values = value if isinstance(value, Sequence) else [] if value is None else [value]
    return [expect(name, texture, Texture)._handle for texture in values]


class Commands(abc.ABC):
    """What both a `Device` and an `Encoder` take. Each command sees the results of those before it."""

    _encoder: _native.Encoder

    @abc.abstractmethod
    def _command(self) -> contextlib.AbstractContextManager[Staging]:
        """Surrounds one command that may be given arrays."""

    @abc.abstractmethod
    def _own_encoder(self) -> contextlib.AbstractContextManager[Encoder]:
        """Surrounds commands that no other thread's may come between."""

    @property
    def kernels(self) -> Kernels:
        """Fill, reduce, scan, select, histogram, sort and matrix products."""
        return Kernels(self)

    def dispatch(
        self,
        kernel: Kernel,
        fields: Mapping[str, Any] | None = None,
        /,
        *,
        threads: Counts | None = None,
        groups: Counts | Buffer | None = None,
        **named: Any,
    ) -> None:
        """Runs a kernel, which takes what it takes when it is called."""
        self._dispatch(expect("kernel", kernel, Kernel), merge(fields, named), threads, groups)

    def _dispatch(self, kernel: Kernel, fields: dict[str, Any], threads: object, groups: object) -> None:
        if (threads is None) == (groups is None):
            raise Error(f"kernel {kernel._label!r} takes either `threads` or `groups`")
        name, grid = ("threads", threads) if groups is None else ("groups", groups)
        if self._encoder.dispatch(kernel._handle, fields, grid, name == "groups", False):
            return
        try:
            with self._command() as staging:
                if isinstance(groups, Buffer):
                    if groups.dtype != np.uint32 or groups.size != 3:
                        raise Error(f"`groups` must hold three uint32, and is {describe(groups)}")
                    grid = staging.own(name, groups)._handle
                elif not 1 <= len(grid := counts(name, grid)) <= 3:
                    raise Error(f"`{name}` has {len(grid)} axes, and must have one to three")
                converted = kernel._signature.convert(fields, staging)
                if not self._encoder.dispatch(kernel._handle, converted, grid, name == "groups", True):
                    raise Error("it has fields that Python cannot set")
        except Error as error:
            error.args = (f"kernel {kernel._label!r}: {error}",)
            raise

    def write(self, target: Buffer | Texture, data: Any) -> None:
        """Overwrites a buffer, or a texture's first mip, with what an array holds now. Dtype and shape must agree."""
        if isinstance(_resource("target", target), Buffer) and (isinstance(data, Buffer) or as_tensor("data", data)):
            with self._command() as staging:
                self.copy(staging.buffer("data", data), target)
            return
        if isinstance(data, Buffer | Texture) and isinstance(self, Encoder):
            self.copy(data, target)
            return
        with pinned(data):
            array = target._contents(data)
            if isinstance(target, Buffer):
                self._write(target, byte_view(array))
            else:
                self._encoder.write_texture(target._handle, byte_view(array))

    def _write(self, target: Buffer, data: Array) -> None:
        self._encoder.write(target._handle, data)

    def copy(self, source: Buffer | Texture, target: Buffer | Texture) -> None:
        """Copies between buffers or the first mips of textures, which have the same dtype and shape."""
        source, target = _resource("source", source), _resource("target", target)
        if (source.dtype, source.shape) != (target.dtype, target.shape):
            raise Error(f"`source` is {describe(source)}, and `target` is {describe(target)}")
        match source._handle, target._handle:
            case _native.Span() as span, _native.Span() as other_span:
                self._encoder.copy(span, other_span)
            case _native.Span() as span, _native.Texture() as texture:
                self._encoder.copy_to_texture(span, texture)
            case _native.Texture() as texture, _native.Span() as span:
                self._encoder.copy_from_texture(texture, span)
            case _native.Texture() as texture, _native.Texture() as other_texture:
                self._encoder.copy_texture(texture, other_texture)

    def clear(self, target: Buffer | Texture) -> None:
        """Sets all of a buffer or a texture to zero."""
        target = _resource("target", target)
        if isinstance(target, Buffer):
            self._encoder.clear(target._handle)
        else:
            self._encoder.clear_texture(target._handle)

    def blit(self, source: Texture, target: Texture, filter: str = "linear") -> None:
        """Draws one texture over another, of any size and format."""
        self._encoder.blit(expect("source", source, Texture)._handle, expect("target", target, Texture)._handle, filter)

    def generate_mips(self, texture: Texture) -> None:
        """Fills each mip after the first from the one before it."""
        self._encoder.generate_mips(expect("texture", texture, Texture)._handle)

    @contextlib.contextmanager
    def render_pass(
        self,
        color: Texture | Sequence[Texture] | None = None,
        depth: Texture | None = None,
        *,
        clear: Sequence[float] | None = None,
        clear_depth: float | None = 1.0,
        resolve: Texture | Sequence[Texture] | None = None,
        writes: Buffer | Texture | Sequence[Buffer | Texture] = (),
        label: str = "",
    ) -> Iterator[RenderPass]:
        """Draws to textures, for the length of a `with` block. A clear value of `None` keeps what is there.

        `resolve` has a texture for each multisampled colour. `writes` lists what the shaders write through fields.
        """
        colors, resolved = _textures("color", color), _textures("resolve", resolve)
        if resolved and len(resolved) != len(colors):
            raise Error(f"`resolve` has {len(resolved)} textures, and `color` has {len(colors)}")
        if clear is not None and numbers("clear", clear, np.dtype(float)).shape != (4,):
            raise Error(f"`clear` must be four numbers, and is {clear!r}")
        targets = [(texture, clear, resolved[index] if resolved else None) for index, texture in enumerate(colors)]
        depth_target = None if depth is None else (expect("depth", depth, Texture)._handle, clear_depth)
        written = [writes] if isinstance(writes, Buffer | Texture) else writes
        handles = [_resource("writes", resource)._handle for resource in written]
        buffers = [handle for handle in handles if isinstance(handle, _native.Span)]
        textures = [handle for handle in handles if isinstance(handle, _native.Texture)]
        with self._own_encoder() as encoder:
            handle = _native.RenderPass(encoder._encoder, label, targets, depth_target, buffers, textures)
            try:
                yield RenderPass(encoder, handle)
            finally:
                handle.end()


class Encoder(Commands):
    """Commands that run only once they are submitted, from `Device.encoder`.

    A `with` block submits it at its end, or drops it on an exception. It copies an array when it is given one, and an
    array that its commands write gets the result at the submit, which then waits.
    """

    def __init__(self, device: Device, handle: _native.Encoder, is_replayed: bool = False) -> None:
        self._device, self._encoder = device, handle
        self._written: list[Written] | None = None if is_replayed else []
        self._submission: Submission | None = None

    @contextlib.contextmanager
    def _command(self) -> Iterator[Staging]:
        yield (staging := Staging(self._device, self._written))
        if self._written is not None:
            self._written += staging.written

    def _own_encoder(self) -> contextlib.AbstractContextManager[Encoder]:
        return contextlib.nullcontext(self)

    def read(self, source: Buffer | Texture) -> Readback:
        """Reads a buffer, or a texture's first mip, as it is at this point among the commands."""
        source = _resource("source", source)
        if isinstance(source, Buffer):
            return Readback(self, self._encoder.read(source._handle), source)
        return Readback(self, self._encoder.read_texture(source._handle), source)

    @contextlib.contextmanager
    def debug_group(self, label: str) -> Iterator[None]:
        """Names the commands of a `with` block, in a profile and in tools such as RenderDoc."""
        self._encoder.push_debug_group(label)
        try:
            yield
        finally:
            self._encoder.pop_debug_group()

    def submit(self) -> Submission:
        """Submits the device's queued calls, and then these commands. The encoder takes no more."""
        return self._device.submit(self)

    def _submitted(self, submission: Submission) -> None:
        self._submission = submission
        while self._written:
            self._written.pop(0).copy_back()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self._encoder.discard()
        elif not self._submission:
            self.submit()


class Readback:
    """Data on its way from the GPU, from `Encoder.read`."""

    def __init__(self, encoder: Encoder, handle: _native.Readback, source: Buffer | Texture) -> None:
        self._encoder, self._handle, self._shape, self._dtype = encoder, handle, source.shape, source.dtype

    def numpy(self) -> Array:
        """Waits for its encoder's submit and no later one, and gives the data."""
        if not self._encoder._submission:
            raise Error("a readback's encoder has not been submitted, so its data would never come")
        self._encoder._submission.wait()
        out = np.empty(self._shape, self._dtype)
        self._handle.copy_to(byte_view(out))
        return out


class Recording:
    """Commands that can be submitted many times, with no work for each of them. It comes from `Device.record`."""

    def __init__(self, device: Device, handle: _native.Recording) -> None:
        self._device, self._handle = device, handle

    def submit(self) -> Submission:
        """Submits the device's queued calls, and then these commands."""
        return self._device.submit(self)
