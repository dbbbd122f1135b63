"""wgpu-py on Vulkan, with its bind groups and uniforms made beforehand, and all calls in one pass."""

from collections.abc import Callable
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras
from workloads import CALLS, FACTORS, Calls, Floats, RoundTrip, Ways, X

SOURCE = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] += a * x[id.x]; }
"""
STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST


def ways() -> tuple[str, Ways]:
    set_instance_extras(backends=["Vulkan"])
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync()
    stage = {"module": device.create_shader_module(code=SOURCE), "entry_point": "main"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    x = device.create_buffer_with_data(data=X, usage=STORAGE)
    outputs = [device.create_buffer(size=X.nbytes, usage=STORAGE) for _ in FACTORS]

    def bind_group(y: Any, a: float) -> Any:
        uniform = device.create_buffer_with_data(data=np.array([a], np.float32), usage=wgpu.BufferUsage.UNIFORM)
        entries = [{"binding": index, "resource": {"buffer": it}} for index, it in enumerate([x, y, uniform])]
        return device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    groups = list(map(bind_group, outputs, FACTORS)) * (CALLS // 2)

    def issue() -> None:
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        for group in groups:
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(1)
        compute.end()
        device.queue.submit([encoder.finish()])

    def read(buffer: Any) -> Floats:
        return np.frombuffer(device.queue.read_buffer(buffer), np.float32)

    def reuse(data: Floats) -> Callable[[], Any]:
        buffer, out = device.create_buffer(size=data.nbytes, usage=STORAGE), np.empty_like(data)
        mapped = device.create_buffer(size=data.nbytes, usage=wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST)

        def run() -> Any:
            device.queue.write_buffer(buffer, 0, data)
            encoder = device.create_command_encoder()
            encoder.copy_buffer_to_buffer(buffer, 0, mapped, 0, data.nbytes)
            device.queue.submit([encoder.finish()])
            mapped.map_sync("READ")
            out[:] = np.frombuffer(mapped.read_mapped(copy=False), np.float32)
            mapped.unmap()
            return out

        return run

    def create(data: Floats) -> Callable[[], Any]:
        return lambda: read(device.create_buffer_with_data(data=data, usage=STORAGE))

    return f"{wgpu.__version__} on {adapter.info['device']}", {
        "set_bind_group, dispatch_workgroups": Calls(issue, lambda: list(map(read, outputs))),
        "new buffer and array": RoundTrip(create),
        "both reused": RoundTrip(reuse),
    }
