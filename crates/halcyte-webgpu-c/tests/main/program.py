"""A wgpu-py program that knows nothing of Halcyte but its name."""

import array
import gc

import wgpu
from wgpu.backends.wgpu_native import _api, ffi, lib

for name in dir(lib):
    if name.startswith("wgpu"):
        found = lib.wgpuGetProcAddress(_api.to_c_string_view(name))
        assert ffi.cast("void *", found) == ffi.cast("void *", getattr(lib, name)), name

adapter = wgpu.gpu.request_adapter_sync()
assert "Halcyte" in adapter.info["description"]
device = adapter.request_device_sync()

module = device.create_shader_module(
    code="""
    override step: u32 = 1;
    @group(0) @binding(0) var<storage, read_write> values: array<u32>;
    @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
        values[id.x] = values[id.x] * values[id.x] + step;
    }"""
)
pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "constants": {"step": 5}})
values = device.create_buffer_with_data(data=array.array("I", range(64)), usage="STORAGE|COPY_SRC")
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": values}])
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups(8)
compute.end()
device.queue.submit([encoder.finish()])
assert device.queue.read_buffer(values).cast("I").tolist() == [value * value + 5 for value in range(64)]

try:
    device.create_shader_module(code="@compute fn main() { undeclared(); }")
    raise AssertionError("a shader that does not compile was accepted")
except wgpu.GPUValidationError as error:
    assert "undeclared" in error.message

assert wgpu.diagnostics.wgpu_native_counts.get_dict()["Buffer"]["count"] == 1
del values, group, compute, encoder
gc.collect()
assert wgpu.diagnostics.wgpu_native_counts.get_dict()["Buffer"]["count"] == 0

# wgpu-native keeps a limit that is below its default, and does not call a destroyed device lost.
modest = adapter.request_device_sync(required_limits={"max-buffer-size": 100})
assert modest.limits["max-buffer-size"] == 100
modest.destroy()
