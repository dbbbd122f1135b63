// Computes and draws, with the header's defaults wherever they serve.

#include "common.h"

static void got_pipeline(WGPUCreatePipelineAsyncStatus status, WGPUComputePipeline got, WGPUStringView message,
                         void *out, void *_) {
    keep(message);
    CHECK(status == WGPUCreatePipelineAsyncStatus_Success);
    *(WGPUComputePipeline *)out = got;
}

static void describe(void) {
    WGPUAdapterInfo info = WGPU_ADAPTER_INFO_INIT;
    CHECK(wgpuDeviceGetAdapterInfo(device, &info) == WGPUStatus_Success);
    keep(info.description);
    CHECK(strstr(last, "Halcyte"));
    wgpuAdapterInfoFreeMembers(info);

    WGPUSupportedFeatures features = WGPU_SUPPORTED_FEATURES_INIT;
    wgpuDeviceGetFeatures(device, &features);
    CHECK(features.featureCount == 1 && features.features[0] == WGPUFeatureName_CoreFeaturesAndLimits);
    wgpuSupportedFeaturesFreeMembers(features);

    WGPULimits limits = WGPU_LIMITS_INIT;
    CHECK(wgpuDeviceGetLimits(device, &limits) == WGPUStatus_Success);
    CHECK(limits.maxTextureDimension2D == 8192 && limits.maxBufferSize == 1 << 28 && limits.maxImmediateSize == 64);
    limits.maxBufferSize = 100;
    WGPUDevice modest = request_device(&(WGPUDeviceDescriptor){.requiredLimits = &limits});
    CHECK(wgpuDeviceGetLimits(modest, &limits) == WGPUStatus_Success && limits.maxBufferSize == 1 << 28);
    wgpuDeviceRelease(modest);
    CHECK(wgpuInstanceHasWGSLLanguageFeature(instance, WGPUWGSLLanguageFeatureName_Packed4x8IntegerDotProduct));
}

static void compute(void) {
    WGPUComputePipelineDescriptor desc = WGPU_COMPUTE_PIPELINE_DESCRIPTOR_INIT;
    desc.compute.module = wgsl("override factor: u32; var<immediate> bias: u32;"
                               "@group(0) @binding(0) var<storage, read_write> values: array<u32>;"
                               "@compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) {"
                               "    values[id.x] = values[id.x] * factor + bias;"
                               "}");
    desc.compute.constantCount = 1;
    desc.compute.constants = &(WGPUConstantEntry){NULL, {"factory", 6}, 3};
    WGPUBindGroupLayoutEntry entry = WGPU_BIND_GROUP_LAYOUT_ENTRY_INIT;
    entry.visibility = WGPUShaderStage_Compute;
    entry.buffer.type = WGPUBufferBindingType_Storage;
    WGPUBindGroupLayout layout =
        wgpuDeviceCreateBindGroupLayout(device, &(WGPUBindGroupLayoutDescriptor){.entryCount = 1, .entries = &entry});
    desc.layout =
        wgpuDeviceCreatePipelineLayout(device, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1, &layout, 4});
    WGPUComputePipeline pipeline = NULL;
    WGPUFuture future = wgpuDeviceCreateComputePipelineAsync(
        device, &desc, WAITED(WGPUCreateComputePipelineAsyncCallbackInfo, got_pipeline, &pipeline));
    // The call has taken what it needs.
    wgpuShaderModuleRelease(desc.compute.module);
    wgpuPipelineLayoutRelease(desc.layout);
    finish(future);

    WGPUBufferDescriptor filled = {
        .usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc, .size = 256, .mappedAtCreation = 1};
    WGPUBuffer values = wgpuDeviceCreateBuffer(device, &filled), results = readable(256);
    for (uint32_t i = 0; i < 64; i++) ((uint32_t *)wgpuBufferGetMappedRange(values, 0, 256))[i] = i;
    wgpuBufferUnmap(values);
    WGPUBindGroupEntry bound = WGPU_BIND_GROUP_ENTRY_INIT;
    bound.buffer = values;
    WGPUBindGroup group = wgpuDeviceCreateBindGroup(device, &(WGPUBindGroupDescriptor){.layout = layout, 1, &bound});

    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
    WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
    wgpuComputePassEncoderPushDebugGroup(pass, (WGPUStringView){"a\0b\xff", 4});
    wgpuComputePassEncoderSetPipeline(pass, pipeline);
    wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
    wgpuComputePassEncoderSetImmediates(pass, 0, &(uint32_t){7}, 4);
    wgpuComputePassEncoderDispatchWorkgroups(pass, 4, 1, 1);
    wgpuComputePassEncoderPopDebugGroup(pass);
    wgpuComputePassEncoderEnd(pass);
    wgpuCommandEncoderCopyBufferToBuffer(encoder, values, 0, results, 0, WGPU_WHOLE_SIZE);
    wgpuComputePassEncoderRelease(pass);
    wgpuComputePipelineRelease(pipeline);
    wgpuBindGroupLayoutRelease(layout);
    wgpuBindGroupRelease(group);
    wgpuBufferRelease(values);
    submit(encoder);

    wgpuBufferAddRef(results);
    wgpuBufferRelease(results);
    uint32_t const *read = map(results);
    for (uint32_t i = 0; i < 64; i++) CHECK(read[i] == 3 * i + 7);
    uint32_t third = 0;
    CHECK(wgpuBufferReadMappedRange(results, 8, &third, 4) == WGPUStatus_Success && third == 13);
    wgpuBufferRelease(results);
}

// The triangle covers the pixels whose centres lie above the line x + y = 64.25. Its buffer and target follow holes,
// and its integers are flat without saying so.
static void draw(void) {
    WGPUShaderModule module = wgsl(
        "struct Corner { @builtin(position) at: vec4f, @location(0) red: u32, @location(1) alpha: i32 }"
        "@vertex fn corner(@location(0) at: vec2f) -> Corner {"
        "    return Corner(vec4f(at.x / 32 - 1, 1 - at.y / 32, 0.5, 1), 7, -2);"
        "}"
        "@fragment fn paint(@location(0) red: u32, @location(1) @interpolate(flat) alpha: i32) -> @location(1) vec4f {"
        "    return vec4f(f32(red) / 7, 0, 0, f32(alpha) / -2);"
        "}");
    WGPUVertexBufferLayout layouts[2] = {WGPU_VERTEX_BUFFER_LAYOUT_INIT, WGPU_VERTEX_BUFFER_LAYOUT_INIT};
    layouts[1].arrayStride = 8;
    layouts[1].attributeCount = 1;
    layouts[1].attributes = &(WGPUVertexAttribute){.format = WGPUVertexFormat_Float32x2};
    WGPUColorTargetState targets[2] = {WGPU_COLOR_TARGET_STATE_INIT, WGPU_COLOR_TARGET_STATE_INIT};
    targets[1].format = WGPUTextureFormat_RGBA8Unorm;
    WGPURenderPipelineDescriptor desc = WGPU_RENDER_PIPELINE_DESCRIPTOR_INIT;
    desc.vertex.module = module;
    desc.vertex.bufferCount = 2;
    desc.vertex.buffers = layouts;
    desc.fragment = &(WGPUFragmentState){.module = module, .entryPoint = TEXT("paint"), .targetCount = 2, targets};
    WGPURenderPipeline pipeline = wgpuDeviceCreateRenderPipeline(device, &desc);

    float corners[] = {0, 0, 64.25, 0, 0, 64.25};
    WGPUBuffer vertices = buffer_of(WGPUBufferUsage_Vertex | WGPUBufferUsage_CopyDst, sizeof corners);
    wgpuQueueWriteBuffer(queue, vertices, 0, corners, sizeof corners);
    WGPUTextureFormat formats[] = {WGPUTextureFormat_Undefined, WGPUTextureFormat_RGBA8Unorm};
    WGPURenderBundleEncoderDescriptor suits = {.colorFormatCount = 2, formats, .sampleCount = 1};
    WGPURenderBundleEncoder draws = wgpuDeviceCreateRenderBundleEncoder(device, &suits);
    wgpuRenderBundleEncoderSetPipeline(draws, pipeline);
    wgpuRenderBundleEncoderSetVertexBuffer(draws, 1, vertices, 0, WGPU_WHOLE_SIZE);
    wgpuRenderBundleEncoderDraw(draws, 3, 1, 0, 0);
    WGPURenderBundle bundle = wgpuRenderBundleEncoderFinish(draws, NULL);

    WGPUTexture texture = texture_of(WGPUTextureFormat_RGBA8Unorm, 64);
    CHECK(wgpuTextureGetWidth(texture) == 64 && wgpuTextureGetDimension(texture) == WGPUTextureDimension_2D);
    WGPUTextureView view = wgpuTextureCreateView(texture, &WGPU_TEXTURE_VIEW_DESCRIPTOR_INIT);
    WGPURenderPassColorAttachment colors[2] = {WGPU_RENDER_PASS_COLOR_ATTACHMENT_INIT,
                                               cleared(view, (WGPUColor){0, 0, 1, 1})};
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
    WGPURenderPassEncoder pass =
        wgpuCommandEncoderBeginRenderPass(encoder, &(WGPURenderPassDescriptor){.colorAttachmentCount = 2, colors});
    wgpuRenderPassEncoderExecuteBundles(pass, 1, &bundle);
    wgpuRenderPassEncoderEnd(pass);
    WGPUBuffer pixels = readable(64 * 256);
    WGPUTexelCopyBufferInfo rows = {{0, 256, WGPU_COPY_STRIDE_UNDEFINED}, pixels};
    wgpuCommandEncoderCopyTextureToBuffer(encoder, &(WGPUTexelCopyTextureInfo){texture}, &rows,
                                          &(WGPUExtent3D){64, 64, 1});
    submit(encoder);
    uint32_t const *read = map(pixels);
    for (int i = 0; i < 64 * 64; i++) CHECK(read[i] == (i % 64 + i / 64 < 64 ? 0xff0000ff : 0xffff0000));

    wgpuBufferRelease(pixels);
    wgpuRenderPassEncoderRelease(pass);
    wgpuTextureViewRelease(view);
    wgpuTextureRelease(texture);
    wgpuRenderBundleRelease(bundle);
    wgpuRenderBundleEncoderRelease(draws);
    wgpuBufferRelease(vertices);
    wgpuRenderPipelineRelease(pipeline);
    wgpuShaderModuleRelease(module);
}

int main(void) {
    start(NULL);
    describe();
    compute();
    draw();
    WGPUGlobalReport report;
    wgpuGenerateReport(instance, &report);
    CHECK(report.hub.devices.numKeptFromUser == 1 && report.hub.buffers.numKeptFromUser == 0);
    stop();
}
