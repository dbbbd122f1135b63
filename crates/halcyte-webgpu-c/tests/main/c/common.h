// What the programs share: one device, and ways to wait for it and to read from it.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wgpu.h"

#define CHECK(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\nlast message: %s\n", __FILE__, __LINE__, #condition, last), exit(1)))
#define TEXT(text) ((WGPUStringView){text, WGPU_STRLEN})
#define WAITED(Info, function, ...) ((Info){NULL, WGPUCallbackMode_WaitAnyOnly, function, __VA_ARGS__})

static WGPUInstance instance;
static WGPUAdapter adapter;
static WGPUDevice device;
static WGPUQueue queue;
static char last[4096];

static void keep(WGPUStringView message) { snprintf(last, sizeof last, "%.*s", (int)message.length, message.data); }

static void finish(WGPUFuture future) {
    WGPUFutureWaitInfo info = {future};
    CHECK(wgpuInstanceWaitAny(instance, 1, &info, UINT64_MAX) == WGPUWaitStatus_Success && info.completed);
}

static void got_adapter(WGPURequestAdapterStatus status, WGPUAdapter got, WGPUStringView message, void *out,
                        void *code) {
    keep(message);
    *(WGPUAdapter *)out = got;
    if (code) *(int *)code = status;
}

static void got_device(WGPURequestDeviceStatus status, WGPUDevice got, WGPUStringView message, void *out, void *_) {
    keep(message);
    CHECK((status == WGPURequestDeviceStatus_Success) == (got != NULL));
    *(WGPUDevice *)out = got;
}

static void mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *out, void *_) {
    keep(message);
    CHECK(*(int *)out == 0);
    *(int *)out = status;
}

static void popped(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message, void *out, void *_) {
    keep(message);
    *(int *)out = status == WGPUPopErrorScopeStatus_Success ? (int)type : -1;
}

static void uncaptured(WGPUDevice const *from, WGPUErrorType type, WGPUStringView message, void *count, void *_) {
    keep(message);
    CHECK(count && *from == device && type == WGPUErrorType_Validation);
    ++*(int *)count;
}

// The type of the innermost scope's error, or -1 if there is no scope.
static int pop(void) {
    int type = 0;
    finish(wgpuDevicePopErrorScope(device, WAITED(WGPUPopErrorScopeCallbackInfo, popped, &type)));
    return type;
}

static WGPUDevice request_device(WGPUDeviceDescriptor const *desc) {
    WGPUDevice got = NULL;
    finish(wgpuAdapterRequestDevice(adapter, desc, WAITED(WGPURequestDeviceCallbackInfo, got_device, &got)));
    return got;
}

// An uncaptured error adds to `errors`, or fails the program if that is null.
static void start(int *errors) {
    WGPUInstanceFeatureName timed = WGPUInstanceFeatureName_TimedWaitAny;
    instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.requiredFeatureCount = 1, .requiredFeatures = &timed});
    finish(wgpuInstanceRequestAdapter(instance, NULL, WAITED(WGPURequestAdapterCallbackInfo, got_adapter, &adapter)));
    CHECK(adapter);
    device = request_device(&(WGPUDeviceDescriptor){.uncapturedErrorCallbackInfo = {NULL, uncaptured, errors}});
    CHECK(device);
    queue = wgpuDeviceGetQueue(device);
}

static void stop(void) {
    wgpuQueueRelease(queue);
    wgpuDeviceRelease(device);
    wgpuAdapterRelease(adapter);
    wgpuInstanceRelease(instance);
}

static WGPUBuffer buffer_of(WGPUBufferUsage usage, uint64_t size) {
    return wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){.usage = usage, .size = size});
}

static WGPUBuffer readable(uint64_t size) { return buffer_of(WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, size); }

static WGPUTexture texture_of(WGPUTextureFormat format, uint32_t side) {
    WGPUTextureDescriptor desc = WGPU_TEXTURE_DESCRIPTOR_INIT;
    desc.usage = WGPUTextureUsage_RenderAttachment | WGPUTextureUsage_CopySrc;
    desc.size = (WGPUExtent3D){side, side, 1};
    desc.format = format;
    return wgpuDeviceCreateTexture(device, &desc);
}

static WGPURenderPassColorAttachment cleared(WGPUTextureView view, WGPUColor color) {
    return (WGPURenderPassColorAttachment){
        NULL, view, WGPU_DEPTH_SLICE_UNDEFINED, NULL, WGPULoadOp_Clear, WGPUStoreOp_Store, color};
}

static WGPUShaderModule wgsl(char const *code) {
    WGPUShaderSourceWGSL source = {{NULL, WGPUSType_ShaderSourceWGSL}, TEXT(code)};
    return wgpuDeviceCreateShaderModule(device, &(WGPUShaderModuleDescriptor){&source.chain});
}

static void submit(WGPUCommandEncoder encoder) {
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuCommandEncoderRelease(encoder);
    wgpuQueueSubmit(queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
}

static void const *map(WGPUBuffer buffer) {
    int status = 0;
    finish(wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, WGPU_WHOLE_MAP_SIZE,
                              WAITED(WGPUBufferMapCallbackInfo, mapped, &status)));
    CHECK(status == WGPUMapAsyncStatus_Success);
    return wgpuBufferGetConstMappedRange(buffer, 0, WGPU_WHOLE_MAP_SIZE);
}
