"""SlangPy on Vulkan, through its functions, its kernels and its passes. Each puts all calls in one encoder."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slangpy
from workloads import CALLS, FACTORS, Calls, Floats, RoundTrip, Ways, X

SOURCE = """
void saxpy(uint i, StructuredBuffer<float> x, RWStructuredBuffer<float> y, float a) { y[i] += a * x[i]; }
[shader("compute"), numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform StructuredBuffer<float> x, uniform RWStructuredBuffer<float> y,
          uniform float a) { saxpy(id.x, x, y, a); }
void add(float x, inout float y, float a) { y += a * x; }
"""
STORAGE = slangpy.BufferUsage.shader_resource | slangpy.BufferUsage.unordered_access


def ways() -> tuple[str, Ways]:
    device = slangpy.create_device(slangpy.DeviceType.vulkan)
    module = device.load_module_from_source("saxpy", SOURCE)
    program = device.link_program([module], [module.entry_point("main")])
    kernel, pipeline = device.create_compute_kernel(program), device.create_compute_pipeline(program)
    function, threads = slangpy.Module(module).add, slangpy.uint3(64, 1, 1)

    def buffer(data: Floats) -> Any:
        return device.create_buffer(data=data, usage=STORAGE)

    def tensor(data: Floats) -> Any:
        return slangpy.Tensor.from_numpy(device, data)

    def calls(create: Callable[[Floats], Any], record: Callable[[Any, Any, list[Any]], None]) -> Calls:
        x, outputs = create(X), [create(0 * X) for _ in FACTORS]
        each = list(zip(outputs, FACTORS, strict=True)) * (CALLS // 2)

        def issue() -> None:
            record(encoder := device.create_command_encoder(), x, each)
            device.submit_command_buffer(encoder.finish())

        return Calls(issue, lambda: [y.to_numpy().view(np.float32) for y in outputs])

    def by_function(encoder: Any, x: Any, each: list[Any]) -> None:
        for y, a in each:
            function.append_to(encoder, x, y, a)

    def by_kernel(encoder: Any, x: Any, each: list[Any]) -> None:
        for y, a in each:
            kernel.dispatch(threads, command_encoder=encoder, x=x, y=y, a=a)

    def by_pass(encoder: Any, x: Any, each: list[Any]) -> None:
        with encoder.begin_compute_pass() as compute:
            cursor = slangpy.ShaderCursor(compute.bind_pipeline(pipeline)).find_entry_point(0)
            cursor["x"] = x
            output, factor = cursor["y"], cursor["a"]
            for y, a in each:
                output.write(y)
                factor.write(a)
                compute.dispatch(threads)

    def reuse(data: Floats) -> Callable[[], Any]:
        kept = buffer(data)

        def run() -> Any:
            kept.copy_from_numpy(data)
            return kept.to_numpy().view(np.float32)

        return run

    return f"{slangpy.__version__} on {device.info.adapter_name}", {
        "function.append_to(...)": calls(tensor, by_function),
        "kernel.dispatch(...)": calls(buffer, by_kernel),
        "cursors in one pass": calls(buffer, by_pass),
        "new buffer and array": RoundTrip(lambda data: lambda: buffer(data).to_numpy().view(np.float32)),
        "buffer reused": RoundTrip(reuse),
    }
