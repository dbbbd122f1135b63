"""CuPy, with a `RawKernel`."""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from workloads import CALLS, FACTORS, Calls, Floats, RoundTrip, Ways, X

SOURCE = 'extern "C" __global__ void saxpy(const float* x, float* y, float a) { y[threadIdx.x] += a * x[threadIdx.x]; }'


def ways() -> tuple[str, Ways]:
    saxpy, x = cupy.RawKernel(SOURCE, "saxpy"), cupy.asarray(X)
    outputs = [cupy.zeros_like(x) for _ in FACTORS]
    calls = list(zip(outputs, map(np.float32, FACTORS), strict=True)) * (CALLS // 2)

    def issue() -> None:
        for y, a in calls:
            saxpy((1,), (64,), (x, y, a))

    def reuse(data: Floats) -> Callable[[], Any]:
        array, out = cupy.empty(len(data), data.dtype), np.empty_like(data)

        def run() -> Any:
            array.set(data)
            return array.get(out=out)

        return run

    return f"{cupy.__version__} on {cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}", {
        "RawKernel(...)": Calls(issue, lambda: [y.get() for y in outputs]),
        "new buffer and array": RoundTrip(lambda data: lambda: cupy.asarray(data).get()),
        "both reused": RoundTrip(reuse),
    }
