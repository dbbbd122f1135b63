// When callbacks run, and with what status.

#include "common.h"

static WGPUFuture request(WGPUBuffer buffer, WGPUCallbackMode mode, int *status) {
    return wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, 16, (WGPUBufferMapCallbackInfo){NULL, mode, mapped, status});
}

static void modes(void) {
    WGPUBuffer buffers[] = {readable(16), readable(16), readable(16)};
    int waited = 0, processed = 0, spontaneous = 0;
    WGPUFuture future = request(buffers[0], WGPUCallbackMode_WaitAnyOnly, &waited);
    request(buffers[1], WGPUCallbackMode_AllowProcessEvents, &processed);
    request(buffers[2], WGPUCallbackMode_AllowSpontaneous, &spontaneous);
    while (!spontaneous) wgpuQueueSubmit(queue, 0, NULL);
    CHECK(spontaneous == WGPUMapAsyncStatus_Success && !processed && !waited);
    CHECK(wgpuBufferGetMapState(buffers[1]) == WGPUBufferMapState_Pending);
    wgpuInstanceProcessEvents(instance);
    CHECK(processed == WGPUMapAsyncStatus_Success && !waited);
    CHECK(wgpuBufferGetMapState(buffers[1]) == WGPUBufferMapState_Mapped);
    wgpuDevicePoll(device, 1, NULL);
    CHECK(!waited);

    // It was ready, but the program had not been told.
    wgpuBufferUnmap(buffers[0]);
    WGPUFutureWaitInfo infos[] = {{wgpuDeviceGetLostFuture(device)}, {future}};
    CHECK(wgpuInstanceWaitAny(instance, 2, infos, 0) == WGPUWaitStatus_Success);
    CHECK(!infos[0].completed && infos[1].completed && waited == WGPUMapAsyncStatus_Aborted);
    finish(future);
    CHECK(wgpuInstanceWaitAny(instance, 1, infos, 0) == WGPUWaitStatus_TimedOut);
    CHECK(wgpuInstanceWaitAny(instance, 1, infos, 3000000) == WGPUWaitStatus_TimedOut);
    for (int i = 0; i < 3; i++) wgpuBufferRelease(buffers[i]);
}

static void compiled(WGPUCompilationInfoRequestStatus status, WGPUCompilationInfo const *info, void *out, void *_) {
    CHECK(status == WGPUCompilationInfoRequestStatus_Success && info->messageCount == 1);
    keep(info->messages[0].message);
    *(WGPUCompilationMessage *)out = info->messages[0];
}

static void refused(WGPUCreatePipelineAsyncStatus status, WGPURenderPipeline got, WGPUStringView message, void *out,
                    void *_) {
    keep(message);
    CHECK(!got);
    *(int *)out = status;
}

static void shaders(void) {
    wgpuDevicePushErrorScope(device, WGPUErrorFilter_Validation);
    wgpuDevicePushErrorScope(device, WGPUErrorFilter_OutOfMemory);
    WGPUShaderModule module = wgsl("const a = 1;\nconst b = nought;");
    CHECK(pop() == WGPUErrorType_NoError && pop() == WGPUErrorType_Validation && pop() == -1);
    WGPUCompilationMessage said;
    finish(wgpuShaderModuleGetCompilationInfo(module, WAITED(WGPUCompilationInfoCallbackInfo, compiled, &said)));
    CHECK(strstr(last, "nought") && said.lineNum == 2 && said.linePos == 11 && said.offset == 23 && said.length == 6);

    // These fail through their callbacks alone: an uncaptured error would end the program.
    WGPURenderPipelineDescriptor desc = WGPU_RENDER_PIPELINE_DESCRIPTOR_INIT;
    desc.vertex.module = module;
    int statuses[20] = {0};
    WGPUFuture futures[20];
    for (int i = 0; i < 20; i++) {
        WGPUCreateRenderPipelineAsyncCallbackInfo info = {NULL, WGPUCallbackMode_WaitAnyOnly, refused, &statuses[i]};
        futures[i] = wgpuDeviceCreateRenderPipelineAsync(device, i ? &desc : NULL, info);
    }
    for (int i = 0; i < 20; i++) {
        CHECK(!statuses[i]);
        finish(futures[i]);
        CHECK(statuses[i] == WGPUCreatePipelineAsyncStatus_ValidationError);
    }
    wgpuShaderModuleRelease(module);
}

struct Loss {
    int reason;
    WGPUDevice device;
};

static void lost(WGPUDevice const *which, WGPUDeviceLostReason reason, WGPUStringView message, void *out, void *_) {
    CHECK(!((struct Loss *)out)->reason);
    *(struct Loss *)out = (struct Loss){reason, *which};
}

static WGPUDevice watched(struct Loss *loss, WGPULimits const *limits) {
    WGPUDeviceLostCallbackInfo info = {NULL, WGPUCallbackMode_AllowProcessEvents, lost, loss};
    return request_device(&(WGPUDeviceDescriptor){.requiredLimits = limits, .deviceLostCallbackInfo = info});
}

static void losses(void) {
    struct Loss destroyed = {0}, released = {0}, failed = {0};
    WGPULimits limits = WGPU_LIMITS_INIT;
    limits.maxBindGroups = 1000;
    WGPUDevice first = watched(&destroyed, NULL);
    wgpuDeviceRelease(watched(&released, NULL));
    CHECK(!watched(&failed, &limits) && strstr(last, "1000"));
    wgpuDeviceDestroy(first);
    CHECK(!destroyed.reason && !released.reason && !failed.reason);
    wgpuInstanceProcessEvents(instance);
    CHECK(destroyed.reason == WGPUDeviceLostReason_Destroyed && destroyed.device == first);
    CHECK(released.reason == WGPUDeviceLostReason_Destroyed && !released.device);
    CHECK(failed.reason == WGPUDeviceLostReason_FailedCreation && !failed.device);

    // A lost device's buffers can still be written at creation, and never mapped again.
    WGPUBufferDescriptor desc = {.usage = WGPUBufferUsage_MapRead, .size = 16, .mappedAtCreation = 1};
    WGPUBuffer buffer = wgpuDeviceCreateBuffer(first, &desc);
    memset(wgpuBufferGetMappedRange(buffer, 0, 16), 1, 16);
    wgpuBufferUnmap(buffer);
    int status = 0;
    finish(request(buffer, WGPUCallbackMode_WaitAnyOnly, &status));
    CHECK(status && status != WGPUMapAsyncStatus_Success &&
          wgpuBufferGetMapState(buffer) == WGPUBufferMapState_Unmapped);
    wgpuBufferRelease(buffer);
    wgpuDeviceRelease(first);
}

static void done(WGPUQueueWorkDoneStatus status, WGPUStringView message, void *out, void *_) { *(int *)out = status; }

int main(void) {
    start(NULL);
    modes();
    shaders();
    losses();

    int first = 0, second = 0;
    finish(wgpuQueueOnSubmittedWorkDone(queue, WAITED(WGPUQueueWorkDoneCallbackInfo, done, &first)));
    wgpuQueueOnSubmittedWorkDone(queue, WAITED(WGPUQueueWorkDoneCallbackInfo, done, &second));
    stop();
    CHECK(first == WGPUQueueWorkDoneStatus_Success && second == WGPUQueueWorkDoneStatus_CallbackCancelled);
}
