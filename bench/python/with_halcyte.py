"""Halcyte."""

from collections.abc import Callable
from typing import Any

import numpy as np
from workloads import CALLS, FACTORS, Calls, Floats, RoundTrip, Ways, X

import halcyte

SOURCE = """
import halcyte;
struct Args { Span<float> x; SpanMut<float> y; float a; }
[shader("compute"), numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }
"""


def ways() -> tuple[str, Ways]:
    device = halcyte.Device()
    saxpy, x = device.compile_shader("saxpy.slang", SOURCE).kernel(), device.buffer(X)
    outputs = [device.zeros(len(X)) for _ in FACTORS]
    calls = list(zip(outputs, FACTORS, strict=True)) * (CALLS // 2)

    def issue() -> None:
        for y, a in calls:
            saxpy(x=x, y=y, a=a, threads=64)
        device.submit()

    def reuse(data: Floats) -> Callable[[], Any]:
        buffer, out = device.zeros(len(data)), np.empty_like(data)

        def run() -> Any:
            buffer.write(data)
            return buffer.numpy(out)

        return run

    return f"{halcyte.__version__} on {device.adapter.name}", {
        "kernel(...)": Calls(issue, lambda: [y.numpy() for y in outputs]),
        "new buffer and array": RoundTrip(lambda data: lambda: device.buffer(data).numpy()),
        "both reused": RoundTrip(reuse),
    }
