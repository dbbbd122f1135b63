"""NumPy's side of a transfer: getting an array from an object, checking numbers, and lending bytes."""

import contextlib
import operator
import weakref
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from ._native import Error

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
T = TypeVar("T")

_DLPACK_CPU = 1


class InGpuMemory:
    """A buffer or a texture. NumPy can read one, but only as it is now, and not as an encoder's commands will leave it."""

    __slots__ = ()


def describe(value: object) -> str:
    """What a value is, for a message."""
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{type(value).__name__} of {value.dtype} and shape {tuple(value.shape)}"
    return type(value).__name__


def expect(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise Error(f"`{name}` must be a {kind.__name__}, and was given {describe(value)}")
    return value


def count(name: str, value: Any, limit: int = 2**32) -> int:
    """An integer from 0 up to, and without, `limit`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value < limit:
        raise Error(f"`{name}` must be an integer from 0 to {limit - 1}, and is {value!r}")
    return operator.index(value)


def counts(name: str, values: Any, limit: int = 2**32) -> Shape:
    """One such integer, or a sequence of them."""
    is_sequence = isinstance(values, tuple | list) or np.ndim(values) == 1
    return tuple(count(name, value, limit) for value in (values if is_sequence else [values]))


def named_dtype(name: str) -> DType:
    """The dtype of a number, by NumPy's name for it or that of `ml_dtypes`."""
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise Error("NumPy has bfloat16 only with the package ml_dtypes: install that") from None
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_number(dtype: DType) -> bool:
    return dtype.kind in "biufc" or dtype.name == "bfloat16"


def storable(name: str, dtype: DType) -> DType:
    """A dtype in the GPU's byte order, having checked that it holds only numbers."""
    for field in dtype.base.names or ():
        storable(name, dtype.base[field])
    # A view of some fields may have objects between them.
    if dtype.itemsize == 0 or dtype.hasobject or not (dtype.base.names or is_number(dtype.base)):
        raise Error(f"`{name}` has {dtype}, and a GPU holds only numbers and records of them")
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def has_gaps(dtype: DType) -> bool:
    """Whether a record has bytes outside its fields. In a view of some fields of an array, the others lie there."""
    fields = [dtype.base[name] for name in dtype.base.names or ()]
    return bool(fields) and (sum(it.itemsize for it in fields) != dtype.base.itemsize or any(map(has_gaps, fields)))


def as_array(name: str, value: Any) -> Array | None:
    """An array of the numbers that an object holds, with no copy if they are the host's. `None` if it has no dtype."""
    if isinstance(value, np.ndarray | np.generic | memoryview):
        return np.asarray(value)
    try:
        if hasattr(value, "__dlpack__"):
            value = value.detach() if getattr(value, "requires_grad", False) else value
            if value.__dlpack_device__()[0] == _DLPACK_CPU:
                return np.from_dlpack(value)
            copy = np.from_dlpack(value, device="cpu")
            copy.flags.writeable = False
            return copy
        return np.asarray(value) if hasattr(value, "__array__") or hasattr(value, "__array_interface__") else None
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"`{name}` was given {describe(value)}, which NumPy cannot take: {error}") from error


def _large_numbers(name: str, value: Any, dtype: DType) -> Array | None:
    """Converts integers that NumPy has no one type for, and so makes floats or objects of. `None` if it has others."""
    given, is_integer = np.asarray(value, object), dtype.kind in "iu"
    allowed = (int, np.integer) if is_integer else (int, np.integer, float, np.floating)
    if not all(isinstance(it, allowed) and not isinstance(it, bool) for it in given.flat):
        return None
    try:
        converted = np.array([int(it) for it in given.flat], dtype) if is_integer else given.astype(float)
    except OverflowError as error:
        raise Error(f"`{name}` takes {dtype}, which cannot hold what it was given: {error}") from None
    return converted.reshape(given.shape)


def numbers(name: str, value: Any, dtype: DType) -> Array:
    """Converts numbers by value. A float is no integer and a bool is no number, and each must be in range."""
    if isinstance(value, InGpuMemory):
        raise Error(f"`{name}` takes numbers from the host, and was given {describe(value)}: read it with `numpy`")
    try:
        given = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"`{name}` takes {dtype}, and was given {describe(value)}: {error}") from error
    kinds = {"b": "b", "i": "iu", "u": "iu", "c": "iufc"}.get(dtype.kind, "iuf")
    if given.dtype == dtype:
        return given
    if given.dtype.name == "bfloat16":
        given = given.astype(np.float32)
    elif isinstance(value, int | list | tuple | range) and given.dtype.kind in "fO" and given.dtype.kind not in kinds:
        large = _large_numbers(name, value, dtype)
        given = given if large is None else large
    if dtype.names or (given.size and given.dtype.kind not in kinds):
        what = f"{type(value).__name__} of {given.dtype}" if isinstance(value, list | tuple) else describe(value)
        raise Error(f"`{name}` takes {dtype}, and was given {what}")
    with np.errstate(over="ignore"):
        converted = given.astype(dtype)
    lost = converted != given if dtype.kind in "iu" else np.isinf(converted) & ~np.isinf(given)
    if lost.any():
        raise Error(f"`{name}` takes {dtype}, which cannot hold {given[lost][0]}")
    return converted


def pin(array: object) -> list[object]:
    """Keeps any thread from resizing an array or its owner, for as long as the result lives.

    NumPy lets `resize(refcheck=False)` free memory that it has lent out, but not that of a weakly referenced array.
    """
    pins: list[object] = []
    while isinstance(array, np.ndarray | memoryview):
        pins.append(weakref.ref(array))
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return pins


@contextlib.contextmanager
def pinned(array: object) -> Iterator[None]:
    """Pins an array for a block."""
    pins = pin(array)
    yield
    pins.clear()


def byte_view(array: Array) -> Array:
    """The bytes of an array in C's order. They are its own if it is contiguous, and otherwise a copy."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
