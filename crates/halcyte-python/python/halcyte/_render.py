"""Render pipelines and passes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import DType, Shape, count, describe, expect
from ._native import Error
from ._signature import Signature

if TYPE_CHECKING:
    from ._commands import Encoder

_MOST_VERTEX_BYTES = 2048


def attributes(name: str, dtype: DType, normalized: Sequence[str]) -> list[tuple[str, int, str, Shape, bool]]:
    """The attributes in a vertex buffer's records. A dtype that is no record is one attribute, with the field's name."""
    if not 0 < dtype.itemsize <= _MOST_VERTEX_BYTES:
        raise Error(f"a vertex of `{name}` has {dtype.itemsize} bytes, and the limit is {_MOST_VERTEX_BYTES}")
    fields = dtype.fields or {name: (dtype, 0)}
    found, end = [], 0
    for attribute, (part, offset, *_) in sorted(fields.items(), key=lambda field: field[1][1]):
        number = f"{part.base.kind}{8 * part.base.itemsize}"
        found.append((attribute, offset, number, part.shape, attribute in normalized))
        end = max(end, offset + part.itemsize)
    if end < dtype.itemsize:
        found.append(("_padding", end, "u8", (dtype.itemsize - end,), False))
    return found


def _count_and_first(name: str, items: int | range) -> tuple[int, int]:
    if not isinstance(items, range):
        return count(name, items), 0
    if items.step != 1:
        raise Error(f"`{name}` must be a count or a range with no step, and is {items}")
    return count(name, max(0, items.stop - items.start)), count(name, items.start)


class RenderPipeline:
    """Shaders and the state that they draw with, from `Shader.render_pipeline`."""

    def __init__(self, handle: _native.RenderPipeline, label: str) -> None:
        self._handle, self._label, self._signature = handle, label, Signature(handle.describe())

    @property
    def fields(self) -> Mapping[str, str]:
        """The type of each field as Slang spells it, by its name."""
        return self._signature.names()

    def dtype(self, field: str) -> DType:
        """The dtype of a field, or of each element of a span or a vertex buffer, with the shader's padding."""
        return self._signature.dtype(field)

    def __repr__(self) -> str:
        return f"<halcyte.RenderPipeline {self._label}>"


class RenderPass:
    """Takes draws inside the `with` block of `render_pass`. Fields are given as to a kernel."""

    def __init__(self, encoder: Encoder, handle: _native.RenderPass) -> None:
        self._encoder, self._handle = encoder, handle

    def draw(
        self, pipeline: RenderPipeline, vertices: int | range, instances: int | range = 1, /, **fields: Any
    ) -> None:
        """Draws a count or a range of vertices, for a count or a range of instances."""
        self._draw(pipeline, fields, _count_and_first("vertices", vertices), instances, None)

    def draw_indexed(
        self, pipeline: RenderPipeline, indices: Any, instances: int | range = 1, base_vertex: int = 0, /, **fields: Any
    ) -> None:
        """Draws all of a buffer or an array of `uint16` or `uint32` indices."""
        with self._encoder._command() as staging:
            buffer = staging.buffer("indices", indices)
        if buffer.dtype not in (np.uint16, np.uint32):
            raise Error(f"`indices` must have uint16 or uint32, and is {describe(indices)}")
        if not isinstance(base_vertex, int | np.integer) or not -(2**31) <= base_vertex < 2**31:
            raise Error(f"`base_vertex` must be an integer of 32 bits, and is {base_vertex!r}")
        given = (buffer._handle, buffer.dtype.itemsize, base_vertex)
        self._draw(pipeline, fields, (count("indices", buffer.size), 0), instances, given)

    def _draw(
        self,
        pipeline: RenderPipeline,
        fields: dict[str, Any],
        items: tuple[int, int],
        instances: int | range,
        indices: tuple[_native.Span, int, int] | None,
    ) -> None:
        handle = expect("pipeline", pipeline, RenderPipeline)._handle
        counts = (*items, *_count_and_first("instances", instances))
        if not self._handle.draw(handle, fields, counts, indices, False):
            with self._encoder._command() as staging:
                converted = pipeline._signature.convert(fields, staging)
                if staging.written:
                    raise Error(f"`{staging.written[0].name}` is written, so it takes one of the pass's `writes`")
                if not self._handle.draw(handle, converted, counts, indices, True):
                    raise Error(f"{pipeline} has fields that Python cannot set")

    def set_viewport(self, x: float, y: float, width: float, height: float) -> None:
        """Sets the rectangle that clip space maps to. At first it is the whole target."""
        self._handle.set_viewport(x, y, width, height)

    def set_scissor(self, x: int, y: int, width: int, height: int) -> None:
        """Sets the rectangle outside which nothing is drawn."""
        self._handle.set_scissor(count("x", x), count("y", y), count("width", width), count("height", height))
