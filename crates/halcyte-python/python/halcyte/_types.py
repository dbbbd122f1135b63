"""A shader's types: their dtypes, which arrays match them, and the bytes of values."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ._arrays import Array, DType, Shape, describe, named_dtype, numbers
from ._native import Error

SPAN_REF = np.dtype([("span_slot", "u4"), ("span_tag", "u4")])
TEXTURE_REF = np.dtype([("texture_slot", "u4"), ("texture_tag", "u4")])

_SCALARS = {
    "bool": "uint32",
    "half": "float16",
    "BFloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "uint": "uint32",
}


def is_padding(name: str) -> bool:
    return name.startswith("_padding")


@dataclasses.dataclass(frozen=True, eq=False)
class Type:
    """A type from a shader's reflection. A matrix has the shape that it is stored in: columns, and then rows."""

    kind: str
    name: str
    size: int
    has_resources: bool
    inner: "Type | None" = None
    shape: Shape = ()
    fields: tuple[tuple[str, int, "Type"], ...] = ()
    is_written: bool = False
    dimension: str = ""

    @classmethod
    def parse(cls, described: dict[str, Any]) -> Self:
        inner = cls.parse(described["inner"]) if "inner" in described else None
        fields = described.get("fields", ())
        fields = tuple((name, offset, cls.parse(field)) for name, offset, field in fields if not is_padding(name))
        return cls(**{**described, "inner": inner, "fields": fields})

    @property
    def element(self) -> "Type":
        assert self.inner
        return self.inner

    @functools.cached_property
    def dtype(self) -> DType:
        """The dtype of these bytes. A vector that its language pads has its padding as further numbers."""
        match self.kind:
            case "scalar":
                return named_dtype(_SCALARS.get(self.name, self.name.removesuffix("_t")))
            case "array" | "matrix":
                return np.dtype((self.element.dtype.base, self.shape + self.element.dtype.shape))
            case "padded" if self.element.kind == "struct":
                return dataclasses.replace(self.element, size=self.size).dtype
            case "padded":
                base = self.element.dtype.base
                return np.dtype((base, (self.size // base.itemsize,)))
            case "struct":
                names, offsets = [field[0] for field in self.fields], [field[1] for field in self.fields]
                formats = [field[2].dtype for field in self.fields]
                return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size})
            case "span_ref":
                return SPAN_REF
            case "texture_ref":
                return TEXTURE_REF
        raise Error(f"Python has no value for {self.name}")

    def pack(self, path: str, value: Any) -> bytes:
        """The bytes of a value. A matrix is given as NumPy writes one: by rows."""
        number = self.element if self.kind in ("array", "matrix") else self
        if number.kind == "scalar":
            shape = self.shape[::-1]
            given = numbers(path, value, np.dtype(bool) if number.name == "bool" else number.dtype)
            if given.shape != shape:
                raise Error(f"`{path}` is a {self.name} of shape {shape}, and was given shape {given.shape}")
            return given.T.astype(number.dtype).tobytes()
        if self.kind == "padded":
            return self.element.pack(path, value).ljust(self.size, b"\0")
        if self.kind in ("array", "struct"):
            packed = bytearray(self.size)
            for (part_path, offset, part), item in zip(self.parts(path), self.split(path, value), strict=True):
                packed[offset : offset + part.size] = part.pack(part_path, item)
            return bytes(packed)
        if not isinstance(value, np.void) or value.dtype != self.dtype:
            raise Error(f"`{path}` is a {self.name}, which `ref()` gives, and was given {describe(value)}")
        return value.tobytes()

    def parts(self, path: str) -> list[tuple[str, int, "Type"]]:
        """The path, offset and type of each field of a struct, or of each element of an array."""
        if self.kind == "array":
            return [(f"{path}[{index}]", index * self.element.size, self.element) for index in range(self.shape[0])]
        return [(f"{path}.{name}" if path else name, offset, field) for name, offset, field in self.fields]

    def split(self, path: str, value: Any) -> list[Any]:
        """A value for each of its parts."""
        if self.kind == "array":
            if not (isinstance(value, Sequence) or np.ndim(value)) or len(value) != self.shape[0]:
                raise Error(f"`{path}` is a {self.name}, and takes a sequence of {self.shape[0]}")
            return list(value)
        if isinstance(value, np.void | np.ndarray) and value.dtype.names and not value.shape:
            value = {name: value[name] for name in value.dtype.names if not is_padding(name)}
        names = [name for name, _, _ in self.fields]
        if not isinstance(value, Mapping):
            if len(names) == 1:
                return [value]
            if isinstance(value, tuple) and len(value) == len(names):
                return list(value)
            raise Error(f"`{path}` is a {self.name}, and takes a dict of {', '.join(names)}, not {describe(value)}")
        prefix, found = f"{path}." if path else "", {}
        for key, item in value.items():
            name = key if key in names else next((name for name in names if letters(name) == letters(key)), None)
            if name is None:
                raise Error(f"there is no field `{prefix}{key}`: the fields are {', '.join(names) or 'none'}")
            if name in found:
                raise Error(f"`{prefix}{name}` was given twice")
            found[name] = item
        if missing := [f"`{prefix}{name}`" for name in names if name not in found]:
            raise Error(f"no value was given for {', '.join(missing)}")
        return [found[name] for name in names]


def letters(name: object) -> str:
    """A name without its case and its underscores, which need not agree."""
    return str(name).replace("_", "").lower()


class Leaf(NamedTuple):
    """Numbers that an element holds. A record of one field counts as that field, so it adds nothing to the path."""

    path: tuple[str, ...]
    number: str
    shape: Shape
    offset: int
    strides: Shape
    is_native: bool
    names: tuple[str, ...]


def _leaves(dtype: DType, outer: Leaf) -> Iterator[Leaf]:
    base = dtype.base
    strides = tuple(base.itemsize * math.prod(dtype.shape[axis + 1 :]) for axis in range(dtype.ndim))
    outer = outer._replace(shape=outer.shape + dtype.shape, strides=outer.strides + strides)
    if base.fields is None:
        yield outer._replace(number=base.name, is_native=base.isnative)
        return
    names = [name for name in base.names or () if not name.startswith("_pad")]
    for name in names:
        path = (*outer.path, letters(name)) if len(names) > 1 else outer.path
        offset = outer.offset + base.fields[name][1]
        yield from _leaves(base[name], outer._replace(path=path, offset=offset, names=(*outer.names, name)))


@functools.lru_cache(maxsize=1024)
def leaves(dtype: DType) -> tuple[Leaf, ...]:
    return tuple(sorted(_leaves(dtype, Leaf((), "", (), 0, (), True, ()))))


class Match(NamedTuple):
    """How an array's numbers are a span's elements."""

    axes: int
    """How many of the array's last axes lie within an element."""
    is_exact: bool
    """Whether each number is also at the same byte."""


def match(dtype: DType, shape: Shape, element: DType) -> Match | None:
    """`None` unless an array has the numbers of whole elements, under the same names."""
    ours, theirs = leaves(dtype), leaves(element)
    axes = len(theirs[0].shape) - len(ours[0].shape) if ours and theirs else -1
    if not 0 <= axes <= len(shape):
        return None
    if axes:
        if shape[-axes:] != theirs[0].shape[:axes]:
            return None
        dtype = np.dtype((dtype, shape[-axes:]))
        ours = leaves(dtype)
    if [leaf[:3] for leaf in ours] != [leaf[:3] for leaf in theirs]:
        return None
    return Match(axes, dtype.itemsize == element.itemsize and [leaf[:6] for leaf in ours] == [it[:6] for it in theirs])


def copy_fields(target: Array, source: Array) -> None:
    """Copies between arrays that `match`, by name. NumPy's own assignment pairs fields by position."""
    for to, of in zip(leaves(target.dtype), leaves(source.dtype), strict=True):
        _numbers_of(target, to)[...] = _numbers_of(source, of)


def cast(name: str, data: Any, dtype: DType | None) -> Array:
    """As `numpy.asarray`, which would pair fields by position, and repeat a number to fill a vector or a record."""
    first = data
    while isinstance(first, list) and first:
        first = first[0]
    try:
        if dtype is None:
            return np.asarray(data)
        if isinstance(first, list | tuple) or not dtype.base.names and not isinstance(data, np.ndarray):
            array = np.asarray(data, dtype.base)
        else:
            array = _cast_by_name(name, np.asarray(data), dtype.base)
    except (OverflowError, TypeError, ValueError) as error:
        raise Error(f"`{name}`: {error}") from error
    if array.shape == (0,):
        return array.reshape(0, *dtype.shape)
    if array.shape[array.ndim - dtype.ndim :] != dtype.shape:
        raise Error(f"`{name}` must have a shape that ends in {dtype.shape}, and has {array.shape}")
    return array


def _cast_by_name(name: str, array: Array, dtype: DType) -> Array:
    if array.dtype == dtype or not (array.dtype.names or dtype.names):
        return np.asarray(array, dtype)
    if [(it.path, it.shape) for it in leaves(array.dtype)] != [(it.path, it.shape) for it in leaves(dtype)]:
        raise Error(
            f"`{name}` has {array.dtype}, whose fields are not those of {dtype}. In a list, a record is a tuple"
        )
    converted = np.zeros(array.shape, dtype)
    copy_fields(converted, array)
    return converted


def _numbers_of(array: Array, leaf: Leaf) -> Array:
    for name in leaf.names:
        array = array[name]
    return array
