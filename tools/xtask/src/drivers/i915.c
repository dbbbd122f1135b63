// Stands in for Intel's kernel driver, which Debian's mesa-drm-shim leaves out. It describes the chip whose PCI id is in
// INTEL_GPU_ID, hands out memory, and accepts all work without running it. syncobj.c goes in front of it.
//
// The device node is one sparse file in memory, and each buffer object a range of it. So `mmap` needs no stand-in.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <drm/i915_drm.h>
#include <xf86drm.h>

static const struct chip {
    uint16_t id, subslices, units_per_subslice;
    uint64_t local_memory;
} CHIPS[] = {
    {0x5917, 3, 8, 0},              // UHD Graphics 620
    {0x9a49, 6, 16, 0},             // Iris Xe
    {0x56a0, 32, 16, 16ull << 30},  // Arc A770
};

static const struct chip *chip;
static int node;
static struct stat node_status;

static int fail(int code) {
    errno = code;
    return -1;
}

// What libdrm lists.

static char render_path[32], *paths[DRM_NODE_MAX] = {[DRM_NODE_PRIMARY] = "", [DRM_NODE_RENDER] = render_path};
static drmPciBusInfo bus = {.dev = 2};
static drmPciDeviceInfo identity = {.vendor_id = 0x8086, .revision_id = 8};
static drmDevice device = {paths, 1 << DRM_NODE_RENDER, DRM_BUS_PCI, {.pci = &bus}, {.pci = &identity}};

__attribute__((constructor)) static void plug_in(void) {
    const char *wanted = getenv("INTEL_GPU_ID");
    for (size_t i = 0; wanted && i < sizeof CHIPS / sizeof *CHIPS; i++)
        if (CHIPS[i].id == strtol(wanted, NULL, 16)) chip = &CHIPS[i];
    node = memfd_create("i915", MFD_CLOEXEC);
    if (!chip || node < 0 || ftruncate(node, 1ull << 44) || fstat(node, &node_status)) {
        fputs("i915: INTEL_GPU_ID names no known chip, or its memory cannot be made\n", stderr);
        _exit(1);
    }
    identity.device_id = chip->id;
    snprintf(render_path, sizeof render_path, "/proc/self/fd/%d", node);
}

int drmGetDevices2(uint32_t flags, drmDevicePtr devices[], int room) {
    if (devices && room > 0) devices[0] = &device;
    return 1;
}

int drmGetDevice2(int file, uint32_t flags, drmDevicePtr *found) {
    *found = &device;
    return 0;
}

void drmFreeDevice(drmDevicePtr *unused) {}
void drmFreeDevices(drmDevicePtr unused[], int count) {}

// Buffer objects. Mesa keeps sets of them as bitmaps, so a new one takes the lowest free handle.

enum { MOST_BUFFERS = 1 << 16, PAGE = 4096 };
static struct range { uint64_t offset, size; } buffers[MOST_BUFFERS];
static uint64_t end_of_buffers = PAGE;
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;

static int create_buffer(uint64_t size, uint32_t *handle) {
    pthread_mutex_lock(&buffers_lock);
    for (*handle = 1; *handle < MOST_BUFFERS && buffers[*handle].size;) ++*handle;
    if (*handle < MOST_BUFFERS) buffers[*handle] = (struct range){end_of_buffers, size};
    end_of_buffers += (size + PAGE - 1) / PAGE * PAGE;
    pthread_mutex_unlock(&buffers_lock);
    return *handle < MOST_BUFFERS ? 0 : fail(ENOMEM);
}

static int close_buffer(uint32_t handle) {
    pthread_mutex_lock(&buffers_lock);
    struct range freed = buffers[handle];
    buffers[handle].size = 0;
    pthread_mutex_unlock(&buffers_lock);
    return fallocate(node, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, freed.offset, freed.size);
}

// Each of these fills in zeroed memory, and gives the size of its answer.

static int describe_topology(struct drm_i915_query_topology_info *topology) {
    int subslice_bytes = (chip->subslices + 7) / 8, unit_bytes = chip->units_per_subslice / 8;
    *topology = (struct drm_i915_query_topology_info){
        .max_slices = 1, .max_subslices = chip->subslices, .max_eus_per_subslice = chip->units_per_subslice,
        .subslice_offset = 1, .subslice_stride = subslice_bytes, .eu_offset = 1 + subslice_bytes, .eu_stride = unit_bytes,
    };
    topology->data[0] = 1;
    for (int i = 0; i < chip->subslices; i++) topology->data[1 + i / 8] |= 1 << i % 8;
    memset(topology->data + topology->eu_offset, 0xff, chip->subslices * unit_bytes);
    return sizeof *topology + topology->eu_offset + chip->subslices * unit_bytes;
}

static int describe_engines(struct drm_i915_query_engine_info *list) {
    const uint16_t classes[] = {I915_ENGINE_CLASS_RENDER, I915_ENGINE_CLASS_COPY, I915_ENGINE_CLASS_COMPUTE};
    list->num_engines = chip->local_memory ? 3 : 2;
    for (uint32_t i = 0; i < list->num_engines; i++) list->engines[i].engine.engine_class = classes[i];
    return sizeof *list + list->num_engines * sizeof *list->engines;
}

static int describe_memory(struct drm_i915_query_memory_regions *list) {
    const uint64_t sizes[] = {[I915_MEMORY_CLASS_SYSTEM] = 8ull << 30, [I915_MEMORY_CLASS_DEVICE] = chip->local_memory};
    for (uint16_t class = 0; class < 2 && sizes[class]; class++)
        list->regions[list->num_regions++] = (struct drm_i915_memory_region_info){
            .region.memory_class = class, .probed_size = sizes[class], .unallocated_size = sizes[class],
            .probed_cpu_visible_size = sizes[class], .unallocated_cpu_visible_size = sizes[class],
        };
    return sizeof *list + list->num_regions * sizeof *list->regions;
}

// A caller asks first with a length of 0, to learn the size. A negative length is that item's error.
static void answer(struct drm_i915_query_item *item) {
    uint64_t scratch[64] = {0};
    void *reply = scratch;
    int size = -EINVAL;
    switch (item->query_id) {
    case DRM_I915_QUERY_TOPOLOGY_INFO:
    case DRM_I915_QUERY_GEOMETRY_SUBSLICES: size = describe_topology(reply); break;
    case DRM_I915_QUERY_ENGINE_INFO: size = describe_engines(reply); break;
    case DRM_I915_QUERY_MEMORY_REGIONS: size = describe_memory(reply); break;
    }
    if (size > 0 && item->length >= size) memcpy((void *)(uintptr_t)item->data_ptr, reply, size);
    item->length = size;
}

static int get_parameter(const struct drm_i915_getparam *parameter) {
    switch (parameter->param) {
    case I915_PARAM_PERF_REVISION:
    case I915_PARAM_PXP_STATUS: return fail(ENODEV);
    case I915_PARAM_CHIPSET_ID: *parameter->value = chip->id; break;
    case I915_PARAM_REVISION: *parameter->value = identity.revision_id; break;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: *parameter->value = 19200000; break;
    // The first version that has I915_GEM_MMAP_OFFSET.
    case I915_PARAM_MMAP_GTT_VERSION: *parameter->value = 4; break;
    // The others ask whether the kernel has something.
    default: *parameter->value = 1;
    }
    return 0;
}

// libdrm asks twice: for the lengths, and then for the text.
static void give_text(const char *text, char *to, __kernel_size_t *length) {
    if (to) strncpy(to, text, *length);
    *length = strlen(text);
}

#define AS(type) ((struct type *)argument)

static int serve(uint32_t request, void *argument) {
    static atomic_uint last_id;
    switch (request) {
    case DRM_IOCTL_VERSION:
        AS(drm_version)->version_major = 1;
        give_text("i915", AS(drm_version)->name, &AS(drm_version)->name_len);
        give_text("none", AS(drm_version)->date, &AS(drm_version)->date_len);
        give_text("a stand-in", AS(drm_version)->desc, &AS(drm_version)->desc_len);
        break;
    case DRM_IOCTL_GET_CAP: AS(drm_get_cap)->value = 1; break;
    case DRM_IOCTL_I915_GETPARAM: return get_parameter(argument);
    case DRM_IOCTL_I915_QUERY:
        for (uint32_t i = 0; i < AS(drm_i915_query)->num_items; i++)
            answer((struct drm_i915_query_item *)(uintptr_t)AS(drm_i915_query)->items_ptr + i);
        break;
    case DRM_IOCTL_I915_GEM_GET_APERTURE:
        *AS(drm_i915_gem_get_aperture) = (struct drm_i915_gem_get_aperture){1ull << 32, 1ull << 32};
        break;
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM:
        AS(drm_i915_gem_context_param)->value = AS(drm_i915_gem_context_param)->param == I915_CONTEXT_PARAM_GTT_SIZE ? 1ull << 48 : 1;
        break;
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE: AS(drm_i915_gem_context_create)->ctx_id = ++last_id; break;
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT: AS(drm_i915_gem_context_create_ext)->ctx_id = ++last_id; break;
    case DRM_IOCTL_I915_GEM_VM_CREATE: AS(drm_i915_gem_vm_control)->vm_id = ++last_id; break;
    case DRM_IOCTL_I915_GEM_CREATE: return create_buffer(AS(drm_i915_gem_create)->size, &AS(drm_i915_gem_create)->handle);
    case DRM_IOCTL_I915_GEM_CREATE_EXT:
        return create_buffer(AS(drm_i915_gem_create_ext)->size, &AS(drm_i915_gem_create_ext)->handle);
    case DRM_IOCTL_I915_GEM_USERPTR:
        return create_buffer(AS(drm_i915_gem_userptr)->user_size, &AS(drm_i915_gem_userptr)->handle);
    case DRM_IOCTL_I915_GEM_MMAP_OFFSET:
        AS(drm_i915_gem_mmap_offset)->offset = buffers[AS(drm_i915_gem_mmap_offset)->handle].offset;
        break;
    case DRM_IOCTL_GEM_CLOSE: return close_buffer(AS(drm_gem_close)->handle);
    }
    // Whatever else is asked, such as a submit or a wait for a buffer, is done already.
    return 0;
}

int ioctl(int file, unsigned long request, void *argument) {
    struct stat status;
    bool is_node = !fstat(file, &status) && status.st_dev == node_status.st_dev && status.st_ino == node_status.st_ino;
    return is_node ? serve(request, argument) : syscall(SYS_ioctl, file, request, argument);
}
