"""PyTorch's and CuPy's side of sharing: their current streams, and their tensors. Neither is ever imported here."""

import dataclasses
import math
import sys
from types import ModuleType
from typing import Any

from ._arrays import DType, Shape, named_dtype
from ._native import Error


def current_streams(index: int) -> list[int]:
    """The streams on which this thread's next operation on a GPU would run. The native module calls this."""
    streams = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(torch.cuda.current_stream(index).cuda_stream)
    if cupy := sys.modules.get("cupy"):
        streams.append(cupy.cuda.get_current_stream(index).ptr)
    return streams or [0]


@dataclasses.dataclass(frozen=True, eq=False)
class CudaTensor:
    """What the two libraries' tensors have in common. Strides count bytes."""

    library: ModuleType
    tensor: Any
    dtype: DType
    shape: Shape
    strides: Shape
    address: int
    is_contiguous: bool

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def bounds(self) -> tuple[int, int]:
        """The address of its lowest byte, and the one after its highest."""
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        start = self.address + sum(reach for reach in reaches if reach < 0)
        return start, start + (sum(map(abs, reaches)) + self.dtype.itemsize if self.nbytes else 0)


def as_tensor(name: str, value: Any) -> CudaTensor | None:
    """`None` unless it is a CUDA tensor of PyTorch or CuPy."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor) and value.is_cuda:
        try:
            dtype = named_dtype(str(value.dtype).removeprefix("torch."))
            strides = tuple(stride * dtype.itemsize for stride in value.stride())
            is_plain = value.is_contiguous() and not (value.is_neg() or value.is_conj())
            return CudaTensor(torch, value.detach(), dtype, tuple(value.shape), strides, value.data_ptr(), is_plain)
        except (RuntimeError, TypeError) as error:
            raise Error(f"`{name}` was given a tensor that is no array of numbers: {error}") from error
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return CudaTensor(
            cupy, value, value.dtype, value.shape, value.strides, value.data.ptr, value.flags.c_contiguous
        )
    return None
