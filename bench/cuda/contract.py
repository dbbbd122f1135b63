"""What `main.py` and each group of workloads share."""

import ctypes
import sys
from typing import Protocol


class Unavailable(Exception):
    """Something that the workload needs is not installed."""


class Run(Protocol):
    """The contender, ready to do one workload."""

    def frame(self) -> list[tuple[str, float, str]]:
        """Does the work once and waits for it. Gives samples, each a metric, a value and a unit."""

    def check(self) -> None:
        """Reads the result back, and raises if it is wrong."""


def adapter() -> str:
    """The name of the GPU. Raises `OSError` if there is none."""
    cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    name = ctypes.create_string_buffer(256)
    if status := cuda.cuInit(0) or cuda.cuDeviceGetName(name, len(name), 0):
        raise OSError(f"CUDA's driver gave the error {status}")
    return name.value.decode()
