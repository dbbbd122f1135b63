// Null handles, unknown values and unknown chained structs.

#include <math.h>

#include "common.h"

static int errors, logged;

static void log_line(WGPULogLevel level, WGPUStringView message, void *_) {
    keep(message);
    logged++;
}

// The statements raise one error on the device, or log one, whose message holds the words.
#define COUNTS(counter, words, ...) \
    do { \
        errors = logged = 0; \
        __VA_ARGS__; \
        CHECK(counter == 1 && errors + logged == 1 && strstr(last, words)); \
    } while (0)
#define RAISES(words, ...) COUNTS(errors, words, __VA_ARGS__)
#define LOGS(words, ...) COUNTS(logged, words, __VA_ARGS__)

// The statements fail `encoder`, which says so when it is finished.
#define FAILS(words, ...) \
    RAISES(words, WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL); __VA_ARGS__; \
           CHECK(!errors); wgpuCommandEncoderFinish(encoder, NULL))
#define PASS_FAILS(words, desc, ...) \
    FAILS(words, WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, desc); __VA_ARGS__; \
          wgpuRenderPassEncoderEnd(pass))

static WGPUChainedStruct unknown = {NULL, 0x7777};

static void without_a_device(void) {
    LOGS("wgpuDeviceCreateBuffer", CHECK(!wgpuDeviceCreateBuffer(NULL, NULL)));
    LOGS("wgpuRenderPassEncoderDraw", wgpuRenderPassEncoderDraw(NULL, 3, 1, 0, 0));
    LOGS("null", CHECK(wgpuSurfacePresent(NULL) == WGPUStatus_Error));
    LOGS("null", CHECK(wgpuAdapterGetInfo(adapter, NULL) == WGPUStatus_Error));
    LOGS("null", wgpuAdapterGetFeatures(adapter, NULL));
    LOGS("0x7777", CHECK(wgpuAdapterGetLimits(adapter, &(WGPULimits){&unknown}) == WGPUStatus_Error));
    LOGS("0x7777", CHECK(!wgpuCreateInstance(&(WGPUInstanceDescriptor){&unknown})));
    LOGS("one source", CHECK(!wgpuInstanceCreateSurface(instance, &WGPU_SURFACE_DESCRIPTOR_INIT)));
    WGPUSurfaceSourceXlibWindow window = WGPU_SURFACE_SOURCE_XLIB_WINDOW_INIT;
    LOGS("null", CHECK(!wgpuInstanceCreateSurface(instance, &(WGPUSurfaceDescriptor){&window.chain})));
    LOGS("future", CHECK(wgpuInstanceWaitAny(instance, 1, &(WGPUFutureWaitInfo){{99999}}, 0) == WGPUWaitStatus_Error));
    LOGS("futures", CHECK(wgpuInstanceWaitAny(instance, 1, NULL, 0) == WGPUWaitStatus_Error));
    LOGS("TimedWaitAny", CHECK(wgpuInstanceWaitAny(wgpuCreateInstance(NULL), 0, NULL, 1) == WGPUWaitStatus_Error));
    LOGS("CallbackMode",
         CHECK(!wgpuInstanceRequestAdapter(instance, NULL, (WGPURequestAdapterCallbackInfo){.mode = 9}).id));
    wgpuBufferAddRef(NULL);
    wgpuBufferRelease(NULL);
    wgpuAdapterInfoFreeMembers(WGPU_ADAPTER_INFO_INIT);
    CHECK(!wgpuGetProcAddress(TEXT("wgpuNothing")) && !wgpuAdapterHasFeature(adapter, 0x7777));

    WGPURequestAdapterOptions options[] = {{.backendType = WGPUBackendType_OpenGL}, {.powerPreference = 77}};
    for (int i = 0; i < 2; i++) {
        WGPUAdapter got = adapter;
        int status = 0;
        finish(wgpuInstanceRequestAdapter(instance, &options[i],
                                          WAITED(WGPURequestAdapterCallbackInfo, got_adapter, &got, &status)));
        CHECK(!got && status == (i ? WGPURequestAdapterStatus_Error : WGPURequestAdapterStatus_Unavailable));
    }
    WGPUFeatureName lacking = WGPUFeatureName_TextureComponentSwizzle;
    CHECK(!request_device(&(WGPUDeviceDescriptor){.requiredFeatureCount = 1, &lacking}) &&
          strstr(last, "WGPUFeatureName"));
}

static void creation(void) {
    RAISES("descriptor is null", wgpuDeviceCreateBuffer(device, NULL));
    RAISES("descriptor is null", wgpuDeviceCreateTexture(device, NULL));
    RAISES("descriptor is null", wgpuDeviceCreateRenderPipeline(device, NULL));
    RAISES("descriptor is null", wgpuDeviceCreateRenderBundleEncoder(device, NULL));
    RAISES("WGPUBufferUsage", buffer_of(WGPUBufferUsage_Index | 1ull << 40, 4));
    RAISES("0x7777", wgpuDeviceCreateSampler(device, &(WGPUSamplerDescriptor){&unknown}));
    RAISES("WGPUAddressMode", wgpuDeviceCreateSampler(device, &(WGPUSamplerDescriptor){.addressModeW = 99}));
    RAISES("lodMaxClamp", wgpuDeviceCreateSampler(device, &(WGPUSamplerDescriptor){.lodMaxClamp = INFINITY}));
    RAISES("WGPUQueryType", wgpuDeviceCreateQuerySet(device, &WGPU_QUERY_SET_DESCRIPTOR_INIT));
    RAISES("WGPUTextureFormat", CHECK(wgpuTextureGetHeight(texture_of(999, 5)) == 5));
    RAISES("layout is null", wgpuDeviceCreateBindGroup(device, &WGPU_BIND_GROUP_DESCRIPTOR_INIT));
    RAISES("module is null", wgpuDeviceCreateComputePipeline(device, &WGPU_COMPUTE_PIPELINE_DESCRIPTOR_INIT));
    RAISES("3 entries", wgpuDeviceCreateBindGroupLayout(device, &(WGPUBindGroupLayoutDescriptor){.entryCount = 3}));
    WGPUBindGroupLayoutEntry entry = WGPU_BIND_GROUP_LAYOUT_ENTRY_INIT;
    WGPUBindGroupLayoutDescriptor layout = {.entryCount = 1, &entry};
    RAISES("no kind", wgpuDeviceCreateBindGroupLayout(device, &layout));
    entry.buffer.type = WGPUBufferBindingType_Undefined;
    entry.sampler.type = WGPUSamplerBindingType_Undefined;
    RAISES("several kinds", wgpuDeviceCreateBindGroupLayout(device, &layout));

    RAISES("one source", wgpuDeviceCreateShaderModule(device, &WGPU_SHADER_MODULE_DESCRIPTOR_INIT));
    RAISES("UTF-8", wgsl("// \xff"));
    WGPUShaderSourceWGSL source = {{NULL, WGPUSType_ShaderSourceWGSL}, {NULL, 9}};
    RAISES("9 bytes", wgpuDeviceCreateShaderModule(device, &(WGPUShaderModuleDescriptor){&source.chain}));
    RAISES("cannot be chained", wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){&source.chain}));
    source.chain.next = &source.chain;
    RAISES("twice", wgpuDeviceCreateShaderModule(device, &(WGPUShaderModuleDescriptor){&source.chain}));
    uint32_t words[] = {0x07230203, 0x10000, 0, 9, 0, 0xffff0000};
    RAISES("junk",
           wgpuDeviceCreateShaderModuleSpirV(device, &(WGPUShaderModuleDescriptorSpirV){TEXT("junk"), 6, words}));
}

static void buffers(void) {
    WGPUBuffer buffer = readable(16), invalid;
    wgpuBufferSetLabel(buffer, TEXT("renamed"));
    RAISES("\"renamed\"", wgpuQueueWriteBuffer(queue, buffer, 16, "word", 4));
    RAISES("null", wgpuQueueWriteBuffer(queue, NULL, 0, "word", 4));
    RAISES("4 bytes", wgpuQueueWriteBuffer(queue, buffer, 0, NULL, 4));
    RAISES("null", wgpuQueueWriteTexture(queue, NULL, NULL, 0, NULL, NULL));
    RAISES("null", wgpuQueueSubmit(queue, 1, &(WGPUCommandBuffer){NULL}));
    RAISES("wgpuDevicePoll", wgpuDevicePoll(device, 1, &(WGPUSubmissionIndex){1 << 30}));
    int status = 0;
    RAISES("map mode",
           finish(wgpuBufferMapAsync(buffer, 3, 0, 16, WAITED(WGPUBufferMapCallbackInfo, mapped, &status))));
    CHECK(status == WGPUMapAsyncStatus_Error);
    LOGS("not mapped", CHECK(!wgpuBufferGetConstMappedRange(buffer, 0, 16)));
    map(buffer);
    LOGS("pass the end", CHECK(!wgpuBufferGetConstMappedRange(buffer, 8, SIZE_MAX - 3)));
    LOGS("for reading", CHECK(wgpuBufferWriteMappedRange(buffer, 0, "word", 4) == WGPUStatus_Error));
    LOGS("4 bytes", CHECK(wgpuBufferReadMappedRange(buffer, 0, NULL, 4) == WGPUStatus_Error));

    RAISES("no usage",
           invalid = wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){.size = 16, .mappedAtCreation = 1}));
    CHECK(wgpuBufferGetSize(invalid) == 16 && wgpuBufferWriteMappedRange(invalid, 8, "word", 4) == WGPUStatus_Success);
    LOGS("passes the end", CHECK(!wgpuBufferGetMappedRange(invalid, 8, 12)));
    WGPUBufferDescriptor vast = {.usage = WGPUBufferUsage_CopySrc, .size = 1ull << 62, .mappedAtCreation = 1};
    RAISES("max_buffer_size", CHECK(!wgpuDeviceCreateBuffer(device, &vast)));
}

static void commands(void) {
    FAILS("buffer is null", wgpuCommandEncoderClearBuffer(encoder, NULL, 0, 4));
    FAILS("null", wgpuCommandEncoderCopyTextureToTexture(encoder, NULL, NULL, NULL));
    FAILS("0x7777", wgpuComputePassEncoderEnd(
                        wgpuCommandEncoderBeginComputePass(encoder, &(WGPUComputePassDescriptor){&unknown})));
    FAILS("\"renamed\"", wgpuCommandEncoderSetLabel(encoder, TEXT("renamed")),
          wgpuCommandEncoderPopDebugGroup(encoder));
    PASS_FAILS("descriptor", NULL, wgpuRenderPassEncoderDraw(pass, 3, 1, 0, 0));

    WGPUTextureView view = wgpuTextureCreateView(texture_of(WGPUTextureFormat_R8Unorm, 4), NULL);
    WGPURenderPassColorAttachment color = cleared(view, (WGPUColor){0});
    WGPURenderPassDescriptor desc = {.colorAttachmentCount = 1, &color};
    PASS_FAILS("pipeline is null", &desc, wgpuRenderPassEncoderSetPipeline(pass, NULL));
    PASS_FAILS("WGPUIndexFormat", &desc, wgpuRenderPassEncoderSetIndexBuffer(pass, readable(4), 0, 0, 4));
    PASS_FAILS("2 dynamic offsets", &desc, wgpuRenderPassEncoderSetBindGroup(pass, 0, NULL, 2, NULL));
    PASS_FAILS("bundle is null", &desc, wgpuRenderPassEncoderExecuteBundles(pass, 1, &(WGPURenderBundle){NULL}));
    PASS_FAILS("32 bits", &desc, wgpuRenderPassEncoderDraw(pass, 3, 1, UINT32_MAX, 0));
    PASS_FAILS("NaN", &desc, wgpuRenderPassEncoderSetBlendConstant(pass, &(WGPUColor){NAN}));

    WGPUShaderModule module = wgsl("@vertex fn v() -> @builtin(position) vec4f { return vec4f(); }"
                                   "@fragment fn f() -> @location(0) vec4f { return vec4f(); }");
    WGPURenderPipelineDescriptor stages = WGPU_RENDER_PIPELINE_DESCRIPTOR_INIT;
    stages.vertex.module = module;
    stages.fragment = &(WGPUFragmentState){NULL, module, TEXT("f"), .targetCount = 1,
                                           &(WGPUColorTargetState){.format = WGPUTextureFormat_R8Unorm}};
    desc.nextInChain = &(WGPURenderPassMaxDrawCount){{NULL, WGPUSType_RenderPassMaxDrawCount}, 1}.chain;
    PASS_FAILS("maxDrawCount", &desc,
               wgpuRenderPassEncoderSetPipeline(pass, wgpuDeviceCreateRenderPipeline(device, &stages));
               for (int i = 0; i < 2; i++) wgpuRenderPassEncoderDraw(pass, 3, 1, 0, 0));

    WGPURenderPassDepthStencilAttachment depth = WGPU_RENDER_PASS_DEPTH_STENCIL_ATTACHMENT_INIT;
    depth.view = wgpuTextureCreateView(texture_of(WGPUTextureFormat_Depth32Float, 4), NULL);
    desc.depthStencilAttachment = &depth;
    PASS_FAILS("depth needs a load operation", &desc, (void)0);
    depth.depthLoadOp = WGPULoadOp_Clear;
    depth.depthStoreOp = WGPUStoreOp_Store;
    PASS_FAILS("depthClearValue", &desc, (void)0);
    depth.depthReadOnly = 1;
    PASS_FAILS("takes no operations", &desc, (void)0);
}

int main(void) {
    wgpuSetLogCallback(log_line, NULL);
    start(&errors);
    without_a_device();
    creation();
    buffers();
    commands();

    // None of that has harmed the device.
    WGPUBuffer buffer = readable(4);
    wgpuQueueWriteBuffer(queue, buffer, 0, "word", 4);
    CHECK(!memcmp(map(buffer), "word", 4));
}
