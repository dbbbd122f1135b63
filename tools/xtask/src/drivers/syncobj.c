// Timeline sync objects for a kernel driver that runs nothing: a submit signals its points at once.
// It is preloaded in front of the stand-in for the rest of that driver, whose own sync objects hold no value.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include <drm/amdgpu_drm.h>
#include <drm/asahi_drm.h>
#include <drm/i915_drm.h>
#include <drm/msm_drm.h>

// The kernel's structures hold pointers as 64-bit numbers.
#define AT(type, address) ((type *)(uintptr_t)(address))

enum { MOST_OBJECTS = 1 << 22 };
static _Atomic uint64_t reached[MOST_OBJECTS];
static atomic_uint last_handle;

static int fail(int code) {
    errno = code;
    return -1;
}

static void advance(uint32_t handle, uint64_t point) {
    uint64_t before = reached[handle];
    while (before < point && !atomic_compare_exchange_weak(&reached[handle], &before, point)) {}
}

static bool is_over(const struct drm_syncobj_timeline_wait *wait) {
    uint32_t ready = 0;
    for (uint32_t i = 0; i < wait->count_handles; i++)
        ready += reached[AT(uint32_t, wait->handles)[i]] >= AT(uint64_t, wait->points)[i];
    return wait->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL ? ready == wait->count_handles : ready > 0;
}

// Only another thread's submit can end a wait that is not over at once.
static int wait_for(const struct drm_syncobj_timeline_wait *wait) {
    while (!is_over(wait)) {
        struct timespec now, pause = {.tv_nsec = 200000};
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (now.tv_sec * 1000000000 + now.tv_nsec >= wait->timeout_nsec) return fail(ETIME);
        nanosleep(&pause, NULL);
    }
    return 0;
}

static void submit_amdgpu(const union drm_amdgpu_cs *submit) {
    for (uint32_t i = 0; i < submit->in.num_chunks; i++) {
        const struct drm_amdgpu_cs_chunk *chunk = AT(void, AT(uint64_t, submit->in.chunks)[i]);
        if (chunk->chunk_id != AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL) continue;
        const struct drm_amdgpu_cs_chunk_syncobj *signals = AT(void, chunk->chunk_data);
        for (uint32_t j = 0; j < 4 * chunk->length_dw / sizeof *signals; j++) advance(signals[j].handle, signals[j].point);
    }
}

static void submit_msm(const struct drm_msm_gem_submit *submit) {
    for (uint32_t i = 0; i < submit->nr_out_syncobjs; i++) {
        const struct drm_msm_syncobj *signal = AT(void, submit->out_syncobjs + i * submit->syncobj_stride);
        advance(signal->handle, signal->point);
    }
}

static void submit_asahi(const struct drm_asahi_submit *submit) {
    const struct drm_asahi_sync *signals = AT(struct drm_asahi_sync, submit->syncs) + submit->in_sync_count;
    for (uint32_t i = 0; i < submit->out_sync_count; i++) advance(signals[i].handle, signals[i].timeline_value);
}

static void submit_i915(const struct drm_i915_gem_execbuffer2 *submit) {
    uint64_t next = submit->flags & I915_EXEC_USE_EXTENSIONS ? submit->cliprects_ptr : 0;
    for (; next; next = AT(struct i915_user_extension, next)->next_extension) {
        const struct drm_i915_gem_execbuffer_ext_timeline_fences *list = AT(void, next);
        if (list->base.name != DRM_I915_GEM_EXECBUFFER_EXT_TIMELINE_FENCES) continue;
        const struct drm_i915_gem_exec_fence *fences = AT(void, list->handles_ptr);
        for (uint64_t i = 0; i < list->fence_count; i++)
            if (fences[i].flags & I915_EXEC_FENCE_SIGNAL) advance(fences[i].handle, AT(uint64_t, list->values_ptr)[i]);
    }
}

int ioctl(int file, unsigned long request, void *argument) {
    const struct drm_syncobj_timeline_array *array = argument;
    const struct drm_syncobj_transfer *transfer = argument;
    // The drivers share numbers, but a request also holds its direction and its size.
    switch ((uint32_t)request) {
    case DRM_IOCTL_SYNCOBJ_CREATE:
        return (((struct drm_syncobj_create *)argument)->handle = ++last_handle) < MOST_OBJECTS ? 0 : fail(ENOMEM);
    case DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT:
        return wait_for(argument);
    case DRM_IOCTL_SYNCOBJ_QUERY:
        for (uint32_t i = 0; i < array->count_handles; i++)
            AT(uint64_t, array->points)[i] = reached[AT(uint32_t, array->handles)[i]];
        return 0;
    case DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL:
        for (uint32_t i = 0; i < array->count_handles; i++)
            advance(AT(uint32_t, array->handles)[i], AT(uint64_t, array->points)[i]);
        return 0;
    case DRM_IOCTL_SYNCOBJ_TRANSFER:
        advance(transfer->dst_handle, transfer->dst_point);
        return 0;
    case DRM_IOCTL_AMDGPU_CS: submit_amdgpu(argument); break;
    case DRM_IOCTL_MSM_GEM_SUBMIT: submit_msm(argument); break;
    case DRM_IOCTL_ASAHI_SUBMIT: submit_asahi(argument); break;
    case DRM_IOCTL_I915_GEM_EXECBUFFER2:
    case DRM_IOCTL_I915_GEM_EXECBUFFER2_WR: submit_i915(argument); break;
    }
    int (*next)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
    return next(file, request, argument);
}
