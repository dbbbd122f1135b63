"""CUB's reduce, scan, select, histogram and sort, on the numbers of `halcyte/src/primitives.rs`."""

import ctypes
import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from contract import Run, Unavailable, adapter

# In the order of `Kind` in the source.
KINDS = ["reduce", "scan", "select", "histogram", "sort"]
SOURCE = Path(__file__).with_name("primitives.cu")


def library() -> ctypes.CDLL:
    """Compiles the source for this GPU, once."""
    digest = hashlib.sha256(SOURCE.read_bytes() + adapter().encode()).hexdigest()[:16]
    path = SOURCE.parents[1] / "target" / f"cub-{digest}.so"
    if not path.exists():
        if shutil.which("nvcc") is None:
            raise Unavailable("there is no nvcc")
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        flags = ["-O3", "-arch=native", "-shared", *(["-Xcompiler=-fPIC"] if os.name == "posix" else [])]
        subprocess.run(["nvcc", *flags, str(SOURCE), "-o", str(partial)], check=True)
        partial.replace(path)
    cub = ctypes.CDLL(str(path))
    cub.frame.restype = ctypes.c_float
    return cub


class Primitive:
    def __init__(self, workload: str, count: int) -> None:
        mixed: Any = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
        mixed = (mixed ^ mixed >> 15) * np.uint32(0x85EBCA6B)
        mixed = (mixed ^ mixed >> 13) * np.uint32(0xC2B2AE35)
        self.workload, self.input, self.cub = workload, mixed ^ mixed >> 16, library()
        # CUB is fastest on floats: it finds an integer's bin by a division.
        given = (self.input >> 8).astype(np.float32) / np.float32(1 << 24) if workload == "histogram" else self.input
        self.cub.prepare(KINDS.index(workload), given.ctypes, count)

    def frame(self) -> list[tuple[str, float, str]]:
        return [("gpu", 1e3 * self.cub.frame(), "µs")]

    def check(self) -> None:
        numbers, found = self.input, np.empty_like(self.input)
        if self.workload == "reduce":
            expected = numbers.sum(dtype=np.uint32, keepdims=True)
        elif self.workload == "scan":
            expected = numbers.cumsum(dtype=np.uint32) - numbers
        elif self.workload == "select":
            expected = numbers[numbers < 1 << 31]
        elif self.workload == "histogram":
            expected = np.bincount(numbers >> 24, minlength=256)
        else:
            expected = np.sort(numbers)
        if not np.array_equal(found[: self.cub.result(found.ctypes)], expected):
            raise ValueError(f"wrong result of {self.workload}")


def prepare(workload: str, quick: bool) -> Run:
    return Primitive(workload, 1 << (16 if quick else 26))
