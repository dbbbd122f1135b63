"""Shader modules, and kernels that are called like functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import DType, count, expect, numbers
from ._buffer import Buffer
from ._native import Error
from ._render import RenderPipeline, attributes
from ._signature import Signature, merge

if TYPE_CHECKING:
    from ._device import Device

Counts: TypeAlias = int | Sequence[int]
Constants: TypeAlias = Mapping[str, bool | int | float]


def _constants(constants: Constants | None) -> list[tuple[str, Any]]:
    def plain(name: str, value: Any) -> Any:
        value = numbers(name, value, np.dtype(np.float32)) if isinstance(value, float | np.floating) else value
        return value.item() if isinstance(value, np.generic | np.ndarray) and not value.shape else value

    return [(name, plain(name, value)) for name, value in (constants or {}).items()]


class Shader:
    """A compiled file in any language, from `Device.load_shader` or `Device.compile_shader`."""

    def __init__(self, device: Device, handle: _native.Shader) -> None:
        self._device, self._handle = device, handle
        self._name, entries, warnings = handle.describe()
        self.entries: Mapping[str, str] = dict(entries)
        """The stage of each entry point, by its name."""
        self.warnings: Sequence[str] = warnings
        """What the compiler warned of."""

    def __repr__(self) -> str:
        return f"<halcyte.Shader {self._name!r} with {', '.join(self.entries)}>"

    def _entry(self, name: str | None, stage: str) -> str:
        found = [entry for entry, its_stage in self.entries.items() if its_stage == stage]
        if name is None and len(found) != 1:
            raise Error(f"{self._name} has {len(found)} {stage} entry points, so name one: {', '.join(found)}")
        return found[0] if name is None else name

    def kernel(
        self,
        entry: str | None = None,
        *,
        constants: Constants | None = None,
        subgroup_size: int | None = None,
        label: str | None = None,
    ) -> Kernel:
        """The compute entry point of this name, or the only one. `constants` are specialization constants."""
        entry = self._entry(entry, "compute")
        size = None if subgroup_size is None else count("subgroup_size", subgroup_size)
        device, label = self._device, label or entry
        handle = _native.ComputePipeline(device._handle, self._handle, entry, label, _constants(constants), size)
        return Kernel(device, handle, label)

    def render_pipeline(
        self,
        vertex: str | None = None,
        fragment: str | Shader | tuple[Shader, str] | None = None,
        *,
        color: str | Sequence[str] = (),
        depth: str | None = None,
        depth_compare: str = "less",
        depth_write: bool = True,
        blend: str | None = None,
        topology: str = "triangle_list",
        cull: str | None = None,
        samples: int = 1,
        vertex_buffers: Mapping[str, npt.DTypeLike] | None = None,
        instance_buffers: Mapping[str, npt.DTypeLike] | None = None,
        normalized: Sequence[str] = (),
        constants: Constants | None = None,
        label: str | None = None,
    ) -> RenderPipeline:
        """A pipeline that draws to textures of the formats `color` and `depth`.

        An entry point that is the only one of its stage need not be named, and `fragment` may be in another shader.
        With no `color`, there is a fragment stage only if one is named. `blend` is `"alpha"`, `"premultiplied_alpha"`
        or `"add"`.

        Each of `vertex_buffers` and `instance_buffers` adds a field, whose records hold attributes. Those that are
        `normalized` are integers that the shader reads as floats. With neither, attributes come from the field
        `vertices`, in the shader's own types.
        """
        colors = [color] if isinstance(color, str) else list(color)
        module, name = (fragment, None) if isinstance(fragment, Shader) else (self, fragment)
        module, name = name if isinstance(name, tuple) else (module, name)
        stage = None
        if colors or fragment is not None:
            stage = (expect("fragment", module, Shader)._handle, module._entry(name, "fragment"))
        state = {
            "colors": colors,
            "blend": blend,
            "depth": depth,
            "depth_compare": depth_compare,
            "depth_write": depth_write,
            "topology": topology,
            "cull": cull,
            "samples": count("samples", samples),
        }
        buffers = [
            (field, attributes(field, np.dtype(dtype), normalized), per_instance)
            for per_instance, dtypes in [(False, vertex_buffers), (True, instance_buffers)]
            for field, dtype in (dtypes or {}).items()
        ]
        vertex = self._entry(vertex, "vertex")
        label = label or (stage[1] if stage else vertex)
        handle = _native.RenderPipeline(
            self._device._handle, (self._handle, vertex), stage, label, state, _constants(constants), buffers
        )
        return RenderPipeline(handle, label)


class Kernel(_native.Callable):
    """A compute shader, from `Shader.kernel`. Call it with its fields as keywords.

    A call queues a dispatch of at least so many `threads`, or of so many `groups`, along one to three axes. `groups`
    may be a buffer of three `uint32` that the GPU wrote. A field that is itself called `threads` or `groups` goes in a
    dict, which comes first. If an array is given to a written field, the call waits and fills it.
    """

    def __new__(cls, device: Device, handle: _native.ComputePipeline, label: str) -> Self:
        return super().__new__(cls, device._encoder, handle)

    def __init__(self, device: Device, handle: _native.ComputePipeline, label: str) -> None:
        self._device, self._handle, self._label, self._signature = device, handle, label, Signature(handle.describe())

    def _call(
        self,
        fields: Mapping[str, Any] | None = None,
        /,
        *,
        threads: Counts | None = None,
        groups: Counts | Buffer | None = None,
        **named: Any,
    ) -> None:
        self._device._dispatch(self, merge(fields, named), threads, groups)

    if TYPE_CHECKING:
        # The base class takes calls, and passes on those that need converting.
        __call__ = _call

    @property
    def fields(self) -> Mapping[str, str]:
        """The type of each field as Slang spells it, by its name."""
        return self._signature.names()

    @property
    def workgroup_size(self) -> tuple[int, int, int]:
        """The threads in a workgroup, along each axis."""
        return self._handle.workgroup_size()

    def dtype(self, field: str) -> DType:
        """The dtype of a field, or of each element of a span, with the shader's padding."""
        return self._signature.dtype(field)

    def statistics(self) -> Mapping[str, float]:
        """What the driver tells about the code, such as its registers. Many drivers tell nothing."""
        return dict(self._handle.statistics())

    def __repr__(self) -> str:
        return f"<halcyte.Kernel {self._label}({', '.join(f'{type} {name}' for name, type in self.fields.items())})>"
