// A device that outlives its instance.

#include <stdatomic.h>

#include "common.h"

static void created(WGPUCreatePipelineAsyncStatus status, WGPUComputePipeline got, WGPUStringView message, void *count,
                    void *_) {
    if (got) wgpuComputePipelineRelease(got);
    ++*(atomic_int *)count;
}

int main(void) {
    start(NULL);
    wgpuQueueRelease(queue);
    wgpuAdapterRelease(adapter);
    wgpuInstanceRelease(instance);

    static atomic_int count;
    WGPUComputePipelineDescriptor desc = WGPU_COMPUTE_PIPELINE_DESCRIPTOR_INIT;
    desc.compute.module = wgsl("@compute @workgroup_size(1) fn main() {}");
    WGPUCreateComputePipelineAsyncCallbackInfo info = {NULL, WGPUCallbackMode_AllowSpontaneous, created, &count};
    for (int i = 0; i < 200; i++) wgpuDeviceCreateComputePipelineAsync(device, &desc, info);
    wgpuShaderModuleRelease(desc.compute.module);
    wgpuDeviceRelease(device);
    CHECK(count == 200);
}
