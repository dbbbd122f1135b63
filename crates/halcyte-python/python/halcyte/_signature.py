"""Checks and converts the fields that a shader is called with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ._arrays import DType, expect
from ._native import Error
from ._staging import Staging
from ._texture import Sampler, dimension_of
from ._types import Type, letters


def merge(fields: Mapping[str, Any] | None, named: dict[str, Any]) -> dict[str, Any]:
    """The fields of a mapping and of keywords together."""
    if fields is None:
        return named
    if not isinstance(fields, Mapping):
        raise Error("a shader's fields are given by name, as keywords or in one dict")
    if twice := fields.keys() & named.keys():
        raise Error(f"`{min(twice)}` was given twice")
    return {**fields, **named}


class Signature:
    """What a kernel or a render pipeline takes."""

    def __init__(self, described: dict[str, Any] | None) -> None:
        self.type = Type.parse(described) if described else Type("struct", "Args", 0, False)

    def names(self) -> dict[str, str]:
        return {name: field.name for name, _, field in self.type.fields}

    def dtype(self, path: str) -> DType:
        found = self.type
        for step in path.split("."):
            found = found.element if found.kind == "span" else found
            inside = [field for name, _, field in found.fields if letters(name) == letters(step)]
            if not inside:
                raise Error(f"there is no field `{path}`")
            found = inside[0]
        while found.kind == "struct" and found.has_resources and len(found.fields) == 1:
            found = found.fields[0][2]
        return (found.element if found.kind == "span" else found).dtype

    def convert(self, fields: dict[str, Any], staging: Staging) -> dict[str, object]:
        """Bytes or a native handle for each of the pipeline's arguments, by its path."""
        return dict(_convert("", self.type, fields, staging))


def _convert(path: str, type: Type, value: Any, staging: Staging) -> Iterator[tuple[str, object]]:
    if type.kind == "span":
        buffer, is_general = staging.span(path, value, type.name, type.element.dtype, type.is_written)
        yield path, buffer._handle if is_general else buffer._handle.part(0, buffer.nbytes, 0)
    elif type.kind == "texture":
        dimension, is_integer = dimension_of(type.dimension), "int4" in type.name
        yield path, staging.texture(path, value, dimension, is_integer, type.is_written)._handle
    elif type.kind == "sampler":
        yield path, staging.own(path, expect(path, value, Sampler))._handle
    elif type.kind == "unsupported":
        raise Error(f"`{path}` is {type.name}, which Python has no value for")
    elif type.has_resources or not path:
        for (part_path, _, part), item in zip(type.parts(path), type.split(path, value), strict=True):
            yield from _convert(part_path, part, item, staging)
    else:
        yield path, type.pack(path, value)
