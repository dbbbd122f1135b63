/* Halcyte: a GPU library at the cost of hand-written Vulkan, on Vulkan, Direct3D 12 and Metal. For C99 and C++.
 * This file is generated from the crate halcyte-c. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Errors       A call gives HALCYTE_OK, or another status and a message in halcyte_last_error(). One that fails sets `out`
 *              to zeros and records nothing, and its objects still work.
 * Handles      They are values, and all zeros is null. One that is null, released or of another kind is an error, except
 *              that releasing null does nothing. Release them in any order, even while the GPU uses their objects.
 * Descriptors  Start each as zeros, which are the defaults. Later versions put new fields in the reserved words.
 * Pointers     Each is null or valid, and is not kept after the call. Texts are UTF-8, and end in a zero.
 * Threads      An encoder with its passes, a part of a split pass, or a surface is used by one thread at a time. Other
 *              objects are used by any number. No handle is released while another thread's call is using it.
 * Callbacks    They return, and never throw or jump out.
 */

#ifndef HALCYTE_H
#define HALCYTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HALCYTE_FOREVER UINT64_MAX
#define HALCYTE_ALL_MIPS UINT32_MAX

/* Whether a handle is null. */
#define HALCYTE_IS_NULL(handle) ((handle).id[1] == 0)

/* The initializer of a HalcyteField. */
#define HALCYTE_FIELD(type, field) {#field, offsetof(type, field), sizeof(((type *)0)->field)}

#define HALCYTE_VERSION "0.1.0"

typedef struct HalcyteDevice { uint32_t id[2]; } HalcyteDevice;
typedef struct HalcyteBuffer { uint32_t id[2]; } HalcyteBuffer;
typedef struct HalcyteTexture { uint32_t id[2]; } HalcyteTexture;
typedef struct HalcyteSampler { uint32_t id[2]; } HalcyteSampler;
typedef struct HalcyteShader { uint32_t id[2]; } HalcyteShader;
typedef struct HalcyteComputePipeline { uint32_t id[2]; } HalcyteComputePipeline;
typedef struct HalcyteRenderPipeline { uint32_t id[2]; } HalcyteRenderPipeline;
typedef struct HalcyteEncoder { uint32_t id[2]; } HalcyteEncoder;
typedef struct HalcytePass { uint32_t id[2]; } HalcytePass;
typedef struct HalcyteIndirectDraws { uint32_t id[2]; } HalcyteIndirectDraws;
typedef struct HalcyteReadback { uint32_t id[2]; } HalcyteReadback;
typedef struct HalcyteRecording { uint32_t id[2]; } HalcyteRecording;
typedef struct HalcyteSurface { uint32_t id[2]; } HalcyteSurface;

typedef struct HalcyteDeviceDesc HalcyteDeviceDesc;
typedef struct HalcyteDeviceInfo HalcyteDeviceInfo;
typedef struct HalcyteFormatSupport HalcyteFormatSupport;
typedef struct HalcyteBufferDesc HalcyteBufferDesc;
typedef struct HalcyteSpan HalcyteSpan;
typedef struct HalcyteRef HalcyteRef;
typedef struct HalcyteTextureDesc HalcyteTextureDesc;
typedef struct HalcyteViewDesc HalcyteViewDesc;
typedef struct HalcyteTextureInfo HalcyteTextureInfo;
typedef struct HalcyteRegion HalcyteRegion;
typedef struct HalcyteSamplerDesc HalcyteSamplerDesc;
typedef struct HalcyteType HalcyteType;
typedef struct HalcyteInput HalcyteInput;
typedef struct HalcyteEntryPoint HalcyteEntryPoint;
typedef struct HalcyteConstantInfo HalcyteConstantInfo;
typedef struct HalcyteShaderInfo HalcyteShaderInfo;
typedef struct HalcyteDefine HalcyteDefine;
typedef struct HalcyteEntryName HalcyteEntryName;
typedef struct HalcyteShaderDesc HalcyteShaderDesc;
typedef struct HalcyteField HalcyteField;
typedef struct HalcyteAttribute HalcyteAttribute;
typedef struct HalcyteVertexBuffer HalcyteVertexBuffer;
typedef struct HalcyteBlend HalcyteBlend;
typedef struct HalcyteColorTarget HalcyteColorTarget;
typedef struct HalcyteStencilFace HalcyteStencilFace;
typedef struct HalcyteDepthStencil HalcyteDepthStencil;
typedef struct HalcytePrimitive HalcytePrimitive;
typedef struct HalcyteConstant HalcyteConstant;
typedef struct HalcyteComputePipelineDesc HalcyteComputePipelineDesc;
typedef struct HalcyteRenderPipelineDesc HalcyteRenderPipelineDesc;
typedef struct HalcyteColorAttachment HalcyteColorAttachment;
typedef struct HalcyteDepthAttachment HalcyteDepthAttachment;
typedef struct HalcytePassDesc HalcytePassDesc;
typedef struct HalcyteDraw HalcyteDraw;
typedef struct HalcyteDrawIndexed HalcyteDrawIndexed;
typedef struct HalcyteIndices HalcyteIndices;
typedef struct HalcyteIndirectDesc HalcyteIndirectDesc;
typedef struct HalcytePoint HalcytePoint;
typedef struct HalcyteWork HalcyteWork;
typedef struct HalcyteWindow HalcyteWindow;
typedef struct HalcyteSurfaceDesc HalcyteSurfaceDesc;

/* ---- Errors and the log ------------------------------------------------------------------------------------------ */

/* What became of a call. */
typedef uint32_t HalcyteStatus;
enum {
    /* The call worked. */
    HALCYTE_OK = 0,
    /* A pointer is null, a text is not UTF-8, an enum has no such value, or a call breaks another rule. */
    HALCYTE_ERROR_INVALID = 1,
    /* A handle is null, was released, or is of another kind. */
    HALCYTE_ERROR_INVALID_HANDLE = 2,
    /* No adapter can be used. */
    HALCYTE_ERROR_NO_ADAPTER = 3,
    /* The device was lost. Release what was made from it, and create another. */
    HALCYTE_ERROR_DEVICE_LOST = 4,
    /* Memory ran out. */
    HALCYTE_ERROR_OUT_OF_MEMORY = 5,
    /* The native API failed. */
    HALCYTE_ERROR_BACKEND = 6,
    /* A shader or a bundle cannot be loaded or compiled, or lacks what was named. */
    HALCYTE_ERROR_SHADER = 7,
    /* The arguments are not the struct that the shader takes. */
    HALCYTE_ERROR_LAYOUT = 8,
    /* The device lacks a feature, a format or a mode. */
    HALCYTE_ERROR_UNSUPPORTED = 9,
    /* A number is past a limit. */
    HALCYTE_ERROR_LIMIT = 10,
    /* An earlier indirect command did only part of its work. The same call now works. */
    HALCYTE_ERROR_CLAMPED = 11,
    /* A range passes the end of a buffer or a texture. */
    HALCYTE_ERROR_OUT_OF_RANGE = 12,
    /* Sizes that must agree do not. */
    HALCYTE_ERROR_SIZE_MISMATCH = 13,
    /* An object belongs to another device. */
    HALCYTE_ERROR_WRONG_DEVICE = 14,
    /* An object or a command is for another queue. */
    HALCYTE_ERROR_WRONG_QUEUE = 15,
    /* A resource was not created for this use. */
    HALCYTE_ERROR_WRONG_USAGE = 16,
    /* A texture has another shape or type than the shader's field. */
    HALCYTE_ERROR_WRONG_TEXTURE_TYPE = 17,
    /* A pipeline was made for other attachments than the pass has. */
    HALCYTE_ERROR_INCOMPATIBLE_PASS = 18,
    /* A resource is used in two ways at once, or is written by a pass that does not list it. */
    HALCYTE_ERROR_CONFLICT = 19,
    /* A readback's encoder has not been submitted. */
    HALCYTE_ERROR_NOT_SUBMITTED = 20,
    /* A file cannot be written. */
    HALCYTE_ERROR_IO = 21,
    /* Halcyte has a bug. Release the objects that the call was given, and report the message. */
    HALCYTE_ERROR_INTERNAL = 22
};

/* How grave a message is. The default lets warnings and errors through. */
typedef uint32_t HalcyteLogLevel;
enum {
    HALCYTE_LOG_LEVEL_DEFAULT = 0,
    HALCYTE_LOG_LEVEL_ERROR = 1,
    HALCYTE_LOG_LEVEL_WARN = 2,
    HALCYTE_LOG_LEVEL_INFO = 3,
    HALCYTE_LOG_LEVEL_DEBUG = 4,
    HALCYTE_LOG_LEVEL_TRACE = 5
};

typedef void (*HalcyteLogCallback)(HalcyteLogLevel level, char const *message, void *user);
typedef HalcyteStatus (*HalcyteRecordCallback)(HalcyteEncoder encoder, void *user);

/* The message of this thread's last call that failed, or "". It lasts until the next one that fails. */
char const *halcyte_last_error(void);

/* The version of the library, such as "0.1.0". */
char const *halcyte_version(void);

/* Whether the handle that has this `id`, of any kind, has been made and not released. */
bool halcyte_is_live(uint32_t const *id);

/* How many handles have not been released, for finding leaks. */
size_t halcyte_live_handles(void);

/* Sends messages of this level or graver to `callback`, or to standard error if it is null. It is called on any
 * thread, one call at a time, and must not call Halcyte. */
HalcyteStatus halcyte_set_log(HalcyteLogLevel level, HalcyteLogCallback callback, void *user);

/* ---- Formats ----------------------------------------------------------------------------------------------------- */

/* The layout of a texel. A name lists the channels from the lowest bits up, and then says how they are read. */
typedef uint32_t HalcyteFormat;
enum {
    HALCYTE_FORMAT_DEFAULT = 0,
    HALCYTE_FORMAT_R8_UNORM = 1,
    HALCYTE_FORMAT_R8_SNORM = 2,
    HALCYTE_FORMAT_R8_UINT = 3,
    HALCYTE_FORMAT_R8_SINT = 4,
    HALCYTE_FORMAT_RG8_UNORM = 5,
    HALCYTE_FORMAT_RG8_SNORM = 6,
    HALCYTE_FORMAT_RG8_UINT = 7,
    HALCYTE_FORMAT_RG8_SINT = 8,
    HALCYTE_FORMAT_RGBA8_UNORM = 9,
    HALCYTE_FORMAT_RGBA8_UNORM_SRGB = 10,
    HALCYTE_FORMAT_RGBA8_SNORM = 11,
    HALCYTE_FORMAT_RGBA8_UINT = 12,
    HALCYTE_FORMAT_RGBA8_SINT = 13,
    HALCYTE_FORMAT_BGRA8_UNORM = 14,
    HALCYTE_FORMAT_BGRA8_UNORM_SRGB = 15,
    HALCYTE_FORMAT_R16_UNORM = 16,
    HALCYTE_FORMAT_R16_SNORM = 17,
    HALCYTE_FORMAT_R16_UINT = 18,
    HALCYTE_FORMAT_R16_SINT = 19,
    HALCYTE_FORMAT_R16_FLOAT = 20,
    HALCYTE_FORMAT_RG16_UNORM = 21,
    HALCYTE_FORMAT_RG16_SNORM = 22,
    HALCYTE_FORMAT_RG16_UINT = 23,
    HALCYTE_FORMAT_RG16_SINT = 24,
    HALCYTE_FORMAT_RG16_FLOAT = 25,
    HALCYTE_FORMAT_RGBA16_UNORM = 26,
    HALCYTE_FORMAT_RGBA16_SNORM = 27,
    HALCYTE_FORMAT_RGBA16_UINT = 28,
    HALCYTE_FORMAT_RGBA16_SINT = 29,
    HALCYTE_FORMAT_RGBA16_FLOAT = 30,
    HALCYTE_FORMAT_R32_UINT = 31,
    HALCYTE_FORMAT_R32_SINT = 32,
    HALCYTE_FORMAT_R32_FLOAT = 33,
    HALCYTE_FORMAT_RG32_UINT = 34,
    HALCYTE_FORMAT_RG32_SINT = 35,
    HALCYTE_FORMAT_RG32_FLOAT = 36,
    HALCYTE_FORMAT_RGBA32_UINT = 37,
    HALCYTE_FORMAT_RGBA32_SINT = 38,
    HALCYTE_FORMAT_RGBA32_FLOAT = 39,
    HALCYTE_FORMAT_RGB10A2_UNORM = 40,
    HALCYTE_FORMAT_RGB10A2_UINT = 41,
    HALCYTE_FORMAT_RG11B10_UFLOAT = 42,
    HALCYTE_FORMAT_RGB9E5_UFLOAT = 43,
    HALCYTE_FORMAT_DEPTH16_UNORM = 44,
    HALCYTE_FORMAT_DEPTH32_FLOAT = 45,
    HALCYTE_FORMAT_DEPTH24_UNORM_STENCIL8 = 46,
    HALCYTE_FORMAT_DEPTH32_FLOAT_STENCIL8 = 47,
    HALCYTE_FORMAT_STENCIL8 = 48,
    HALCYTE_FORMAT_BC1_RGBA_UNORM = 49,
    HALCYTE_FORMAT_BC1_RGBA_UNORM_SRGB = 50,
    HALCYTE_FORMAT_BC2_RGBA_UNORM = 51,
    HALCYTE_FORMAT_BC2_RGBA_UNORM_SRGB = 52,
    HALCYTE_FORMAT_BC3_RGBA_UNORM = 53,
    HALCYTE_FORMAT_BC3_RGBA_UNORM_SRGB = 54,
    HALCYTE_FORMAT_BC4_R_UNORM = 55,
    HALCYTE_FORMAT_BC4_R_SNORM = 56,
    HALCYTE_FORMAT_BC5_RG_UNORM = 57,
    HALCYTE_FORMAT_BC5_RG_SNORM = 58,
    HALCYTE_FORMAT_BC6H_RGB_UFLOAT = 59,
    HALCYTE_FORMAT_BC6H_RGB_FLOAT = 60,
    HALCYTE_FORMAT_BC7_RGBA_UNORM = 61,
    HALCYTE_FORMAT_BC7_RGBA_UNORM_SRGB = 62,
    HALCYTE_FORMAT_ETC2_RGB8_UNORM = 63,
    HALCYTE_FORMAT_ETC2_RGB8_UNORM_SRGB = 64,
    HALCYTE_FORMAT_ETC2_RGB8_A1_UNORM = 65,
    HALCYTE_FORMAT_ETC2_RGB8_A1_UNORM_SRGB = 66,
    HALCYTE_FORMAT_ETC2_RGBA8_UNORM = 67,
    HALCYTE_FORMAT_ETC2_RGBA8_UNORM_SRGB = 68,
    HALCYTE_FORMAT_EAC_R11_UNORM = 69,
    HALCYTE_FORMAT_EAC_R11_SNORM = 70,
    HALCYTE_FORMAT_EAC_RG11_UNORM = 71,
    HALCYTE_FORMAT_EAC_RG11_SNORM = 72,
    HALCYTE_FORMAT_ASTC4X4_UNORM = 73,
    HALCYTE_FORMAT_ASTC4X4_UNORM_SRGB = 74,
    HALCYTE_FORMAT_ASTC5X4_UNORM = 75,
    HALCYTE_FORMAT_ASTC5X4_UNORM_SRGB = 76,
    HALCYTE_FORMAT_ASTC5X5_UNORM = 77,
    HALCYTE_FORMAT_ASTC5X5_UNORM_SRGB = 78,
    HALCYTE_FORMAT_ASTC6X5_UNORM = 79,
    HALCYTE_FORMAT_ASTC6X5_UNORM_SRGB = 80,
    HALCYTE_FORMAT_ASTC6X6_UNORM = 81,
    HALCYTE_FORMAT_ASTC6X6_UNORM_SRGB = 82,
    HALCYTE_FORMAT_ASTC8X5_UNORM = 83,
    HALCYTE_FORMAT_ASTC8X5_UNORM_SRGB = 84,
    HALCYTE_FORMAT_ASTC8X6_UNORM = 85,
    HALCYTE_FORMAT_ASTC8X6_UNORM_SRGB = 86,
    HALCYTE_FORMAT_ASTC8X8_UNORM = 87,
    HALCYTE_FORMAT_ASTC8X8_UNORM_SRGB = 88,
    HALCYTE_FORMAT_ASTC10X5_UNORM = 89,
    HALCYTE_FORMAT_ASTC10X5_UNORM_SRGB = 90,
    HALCYTE_FORMAT_ASTC10X6_UNORM = 91,
    HALCYTE_FORMAT_ASTC10X6_UNORM_SRGB = 92,
    HALCYTE_FORMAT_ASTC10X8_UNORM = 93,
    HALCYTE_FORMAT_ASTC10X8_UNORM_SRGB = 94,
    HALCYTE_FORMAT_ASTC10X10_UNORM = 95,
    HALCYTE_FORMAT_ASTC10X10_UNORM_SRGB = 96,
    HALCYTE_FORMAT_ASTC12X10_UNORM = 97,
    HALCYTE_FORMAT_ASTC12X10_UNORM_SRGB = 98,
    HALCYTE_FORMAT_ASTC12X12_UNORM = 99,
    HALCYTE_FORMAT_ASTC12X12_UNORM_SRGB = 100,
    HALCYTE_FORMAT_BGR10A2_UNORM = 101,
    HALCYTE_FORMAT_R64_UINT = 102
};

/* ---- Devices ----------------------------------------------------------------------------------------------------- */

#define HALCYTE_FEATURE_COPY (UINT64_C(1) << 0)
#define HALCYTE_FEATURE_COMPUTE (UINT64_C(1) << 1)
#define HALCYTE_FEATURE_RENDER (UINT64_C(1) << 2)
#define HALCYTE_FEATURE_COMPUTE_QUEUE (UINT64_C(1) << 3)
#define HALCYTE_FEATURE_TRANSFER_QUEUE (UINT64_C(1) << 4)
#define HALCYTE_FEATURE_TIMESTAMPS (UINT64_C(1) << 5)
#define HALCYTE_FEATURE_OCCLUSION_QUERIES (UINT64_C(1) << 6)
#define HALCYTE_FEATURE_INDIRECT_COUNT (UINT64_C(1) << 7)
#define HALCYTE_FEATURE_MULTI_DRAW (UINT64_C(1) << 14)
#define HALCYTE_FEATURE_MERGED_DISPATCHES (UINT64_C(1) << 15)
#define HALCYTE_FEATURE_SHADER_DRAW_INDEX (UINT64_C(1) << 59)
#define HALCYTE_FEATURE_SHADER_BASE_IDS (UINT64_C(1) << 60)
#define HALCYTE_FEATURE_VERTEX_STORES (UINT64_C(1) << 61)
#define HALCYTE_FEATURE_FRAGMENT_STORES (UINT64_C(1) << 62)
#define HALCYTE_FEATURE_BYTE_FILL (UINT64_C(1) << 38)
#define HALCYTE_FEATURE_WORD_FILL (UINT64_C(1) << 39)
#define HALCYTE_FEATURE_WIREFRAME (UINT64_C(1) << 8)
#define HALCYTE_FEATURE_DEPTH_CLAMP (UINT64_C(1) << 9)
#define HALCYTE_FEATURE_DUAL_SOURCE_BLENDING (UINT64_C(1) << 10)
#define HALCYTE_FEATURE_TEXTURE_COMPRESSION_BC (UINT64_C(1) << 11)
#define HALCYTE_FEATURE_TEXTURE_COMPRESSION_ETC2 (UINT64_C(1) << 12)
#define HALCYTE_FEATURE_TEXTURE_COMPRESSION_ASTC (UINT64_C(1) << 13)
#define HALCYTE_FEATURE_SHADER_F16 (UINT64_C(1) << 16)
#define HALCYTE_FEATURE_SHADER_F64 (UINT64_C(1) << 17)
#define HALCYTE_FEATURE_SHADER_8BIT (UINT64_C(1) << 18)
#define HALCYTE_FEATURE_SHADER_16BIT (UINT64_C(1) << 19)
#define HALCYTE_FEATURE_SHADER_I64 (UINT64_C(1) << 20)
#define HALCYTE_FEATURE_ATOMIC_I64 (UINT64_C(1) << 21)
#define HALCYTE_FEATURE_ATOMIC_F32 (UINT64_C(1) << 22)
#define HALCYTE_FEATURE_SUBGROUPS (UINT64_C(1) << 23)
#define HALCYTE_FEATURE_SUBGROUP_SIZE_CONTROL (UINT64_C(1) << 24)
#define HALCYTE_FEATURE_COOPERATIVE_MATRIX (UINT64_C(1) << 25)
#define HALCYTE_FEATURE_COOPERATIVE_MATRIX_BF16 (UINT64_C(1) << 40)
#define HALCYTE_FEATURE_COOPERATIVE_MATRIX_2 (UINT64_C(1) << 41)
#define HALCYTE_FEATURE_RAW_POINTERS (UINT64_C(1) << 26)
#define HALCYTE_FEATURE_MESH_SHADERS (UINT64_C(1) << 27)
#define HALCYTE_FEATURE_RAY_QUERIES (UINT64_C(1) << 28)
#define HALCYTE_FEATURE_RAY_TRACING_PIPELINES (UINT64_C(1) << 56)
#define HALCYTE_FEATURE_RAY_POSITION_FETCH (UINT64_C(1) << 48)
#define HALCYTE_FEATURE_PIPELINE_STATISTICS (UINT64_C(1) << 49)
#define HALCYTE_FEATURE_TIMESTAMPS_IN_PASSES (UINT64_C(1) << 50)
#define HALCYTE_FEATURE_MULTIVIEW (UINT64_C(1) << 51)
#define HALCYTE_FEATURE_MULTISAMPLED_LAYERS (UINT64_C(1) << 52)
#define HALCYTE_FEATURE_LAYERED_RENDERING (UINT64_C(1) << 42)
#define HALCYTE_FEATURE_VIEWPORT_ARRAYS (UINT64_C(1) << 43)
#define HALCYTE_FEATURE_CONSERVATIVE_RASTERIZATION (UINT64_C(1) << 44)
#define HALCYTE_FEATURE_BARYCENTRICS (UINT64_C(1) << 45)
#define HALCYTE_FEATURE_SHADING_RATE (UINT64_C(1) << 46)
#define HALCYTE_FEATURE_PRIMITIVE_SHADING_RATE (UINT64_C(1) << 47)
#define HALCYTE_FEATURE_SHADING_RATE_IMAGE (UINT64_C(1) << 53)
#define HALCYTE_FEATURE_DEPTH_RESOLVE_SAMPLE_ZERO (UINT64_C(1) << 54)
#define HALCYTE_FEATURE_DEPTH_RESOLVE_MIN_MAX (UINT64_C(1) << 55)
#define HALCYTE_FEATURE_WORKGROUP_ATOMIC_I64 (UINT64_C(1) << 29)
#define HALCYTE_FEATURE_WORKGROUP_ATOMIC_F32 (UINT64_C(1) << 30)
#define HALCYTE_FEATURE_SAMPLER_LOD_BIAS (UINT64_C(1) << 31)
#define HALCYTE_FEATURE_SAMPLER_MIN_MAX (UINT64_C(1) << 32)
#define HALCYTE_FEATURE_TEXTURE_ATOMIC_I64 (UINT64_C(1) << 33)
#define HALCYTE_FEATURE_REINTERPRETING_VIEWS (UINT64_C(1) << 34)
#define HALCYTE_FEATURE_BLOCK_VIEWS (UINT64_C(1) << 35)
#define HALCYTE_FEATURE_REINTERPRETING_COPIES (UINT64_C(1) << 36)
#define HALCYTE_FEATURE_BLOCK_COPIES (UINT64_C(1) << 37)

/* A queue. Where the hardware lacks one, the main queue does its work under the same rules. */
typedef uint32_t HalcyteQueue;
enum {
    HALCYTE_QUEUE_MAIN = 0,
    HALCYTE_QUEUE_COMPUTE = 1,
    HALCYTE_QUEUE_TRANSFER = 2
};

/* Whether memory is taken in large blocks and kept, or in small ones and given back early. */
typedef uint32_t HalcyteMemoryHint;
enum {
    HALCYTE_MEMORY_HINT_SPEED = 0,
    HALCYTE_MEMORY_HINT_THRIFT = 1
};

/* What sort of hardware an adapter is. */
typedef uint32_t HalcyteAdapterKind;
enum {
    HALCYTE_ADAPTER_KIND_OTHER = 0,
    HALCYTE_ADAPTER_KIND_DISCRETE = 1,
    HALCYTE_ADAPTER_KIND_INTEGRATED = 2,
    HALCYTE_ADAPTER_KIND_VIRTUAL = 3,
    HALCYTE_ADAPTER_KIND_SOFTWARE = 4
};

/* How to open a device. */
struct HalcyteDeviceDesc {
    /* "vulkan", "dx12" or "metal". The default is any, or what HALCYTE_BACKEND names. */
    char const *backend;
    /* Part of the adapter's name. The default is the best, or what HALCYTE_ADAPTER names. */
    char const *adapter;
    /* A folder for the pipeline cache. By default there is none. */
    char const *cache_dir;
    /* The folder that holds Slang. By default it is looked for, as where `halcyte setup` puts it. */
    char const *slang_dir;
    /* The program that compiles shaders: the `halcyte` command, or one that calls halcyte_run_worker_if_asked.
     * The shared library's default is the command that was installed with it. The static one needs none. */
    char const *worker;
    /* Folders for shaders' imports and includes. */
    char const *const *include_dirs;
    size_t include_dir_count;
    /* The most bytes that buffers and textures may take. By default there is no limit. */
    uint64_t memory_budget;
    HalcyteMemoryHint memory_hint;
    /* The compiler's time limit. The default is 60, or HALCYTE_COMPILE_SECONDS. */
    uint32_t compile_seconds;
    /* Shaders report each access out of bounds to the log, as with HALCYTE_DEBUG=1. */
    bool debug;
    /* It is no error when an indirect command's counts are clamped. */
    bool allow_clamping;
    uint64_t reserved[8];
};

/* What a device is and can do. The texts last as long as its handle. */
struct HalcyteDeviceInfo {
    char const *backend;
    char const *name;
    char const *driver;
    /* HALCYTE_FEATURE bits. */
    uint64_t features;
    uint64_t max_buffer_size;
    HalcyteAdapterKind kind;
    uint32_t vendor_id;
    uint32_t device_id;
    uint32_t max_texture_size;
    uint32_t max_texture_size_3d;
    uint32_t max_texture_layers;
    uint32_t max_color_attachments;
    uint32_t max_anisotropy;
    uint32_t max_workgroups[3];
    uint32_t max_workgroup_size[3];
    uint32_t max_workgroup_threads;
    uint32_t max_workgroup_memory;
    uint32_t min_subgroup_size;
    uint32_t max_subgroup_size;
    uint64_t reserved[16];
};

/* What a device can do with a format. */
struct HalcyteFormatSupport {
    /* The sum of the sample counts that it offers. */
    uint32_t sample_counts;
    bool sampled;
    bool storage;
    bool attachment;
    bool filter;
    bool blend;
    uint64_t reserved[2];
};

/* Opens a device. `desc` may be null. */
HalcyteStatus halcyte_device_create(HalcyteDeviceDesc const *desc, HalcyteDevice *out);

/* The device closes once all that was made from it has been released too. */
HalcyteStatus halcyte_device_release(HalcyteDevice device);

/* Gives its name, features and limits. */
HalcyteStatus halcyte_device_info(HalcyteDevice device, HalcyteDeviceInfo *out);

/* Says what it can do with a format. */
HalcyteStatus halcyte_device_format_support(HalcyteDevice device, HalcyteFormat format, HalcyteFormatSupport *out);

/* Blocks until all that has been submitted is done. */
HalcyteStatus halcyte_device_wait_idle(HalcyteDevice device);

/* Saves the driver's compiled pipelines in the device's `cache_dir`. */
HalcyteStatus halcyte_device_save_pipeline_cache(HalcyteDevice device);

/* Lets this program be a HalcyteDeviceDesc's `worker`: call it first in `main`. In a process that was started as
 * one, it compiles shaders and never returns. In any other it does nothing. */
HalcyteStatus halcyte_run_worker_if_asked(void);

/* ---- Buffers ----------------------------------------------------------------------------------------------------- */

/* How to create a buffer. */
struct HalcyteBufferDesc {
    /* In bytes. */
    uint64_t size;
    /* All of its contents. By default they are zeros. */
    void const *data;
    /* Its name in errors and in tools. */
    char const *label;
    /* The queue that it belongs to. */
    HalcyteQueue queue;
    /* Any queue may use it. */
    bool shared;
    /* It gives stored references. */
    bool refs;
    uint64_t reserved[4];
};

/* Bytes of a buffer. In arguments, it stands for a Span, a SpanMut, a storage buffer or a vertex buffer.
 * To start past 4 GiB, use halcyte_buffer_slice. */
struct HalcyteSpan {
    HalcyteBuffer buffer;
    uint32_t offset;
    /* The default is all that follows `offset`. So an empty span is one whose offset is the buffer's size. */
    uint32_t size;
};

/* A stored reference: plain data that stands for a SpanRef or a TextureRef. It keeps nothing alive. */
struct HalcyteRef {
    uint32_t bits[2];
};

/* Creates a buffer. */
HalcyteStatus halcyte_buffer_create(HalcyteDevice device, HalcyteBufferDesc const *desc, HalcyteBuffer *out);

/* Gives a new handle for some of a buffer's bytes, which it keeps alive. Offsets in it count from its own start. */
HalcyteStatus halcyte_buffer_slice(HalcyteBuffer buffer, uint64_t offset, uint64_t size, HalcyteBuffer *out);

/* Its memory is freed once the commands that use it are done. */
HalcyteStatus halcyte_buffer_release(HalcyteBuffer buffer);

/* Gives its size in bytes. */
HalcyteStatus halcyte_buffer_size(HalcyteBuffer buffer, uint64_t *out);

/* Writes bytes, before its queue's next submit. */
HalcyteStatus halcyte_buffer_write(HalcyteBuffer buffer, uint64_t offset, void const *data, size_t size);

/* Reads bytes, after all that has been submitted. It blocks. */
HalcyteStatus halcyte_buffer_read(HalcyteBuffer buffer, uint64_t offset, void *data, size_t size);

/* Gives a SpanRef to a whole buffer that was created with `refs`. */
HalcyteStatus halcyte_buffer_ref(HalcyteBuffer buffer, HalcyteRef *out);

/* ---- Textures ---------------------------------------------------------------------------------------------------- */

/* The shape of a texture, as a shader sees it. */
typedef uint32_t HalcyteDimension;
enum {
    HALCYTE_DIMENSION_DEFAULT = 0,
    HALCYTE_DIMENSION_D1 = 1,
    HALCYTE_DIMENSION_D2 = 2,
    HALCYTE_DIMENSION_D2_ARRAY = 3,
    HALCYTE_DIMENSION_D2_MULTISAMPLED = 4,
    HALCYTE_DIMENSION_D3 = 5,
    HALCYTE_DIMENSION_CUBE = 6,
    HALCYTE_DIMENSION_CUBE_ARRAY = 7
};

/* One plane of a texture. The default is its first. */
typedef uint32_t HalcyteAspect;
enum {
    HALCYTE_ASPECT_DEFAULT = 0,
    HALCYTE_ASPECT_COLOR = 1,
    HALCYTE_ASPECT_DEPTH = 2,
    HALCYTE_ASPECT_STENCIL = 3
};

/* What a shader reads from a texture. */
typedef uint32_t HalcyteSampleType;
enum {
    HALCYTE_SAMPLE_TYPE_FLOAT = 0,
    HALCYTE_SAMPLE_TYPE_UINT = 1,
    HALCYTE_SAMPLE_TYPE_SINT = 2
};

/* How to create a texture. Any but a transient one can be sampled and copied. */
struct HalcyteTextureDesc {
    HalcyteFormat format;
    uint32_t width;
    /* With none, the texture is 1D. */
    uint32_t height;
    /* With one, the texture is 3D. */
    uint32_t depth;
    /* The default is 1, or 6 for a cube. */
    uint32_t layers;
    /* The default is 1. HALCYTE_ALL_MIPS gives all. */
    uint32_t mips;
    /* The default is 1. */
    uint32_t samples;
    /* The queue that it belongs to. */
    HalcyteQueue queue;
    /* Its first mip, row by row and layer by layer. By default it is zeros. */
    void const *data;
    size_t data_size;
    /* Its name in errors and in tools. */
    char const *label;
    /* Other formats that its views may have. */
    HalcyteFormat const *view_formats;
    size_t view_format_count;
    /* Passes can draw to it. */
    bool attachment;
    /* Shaders can write it. */
    bool storage;
    /* It is an attachment that lasts for one pass, which is all that a depth buffer usually needs. */
    bool transient;
    /* Each six layers are a cube. It must be square. */
    bool cube;
    /* Any queue may use it. */
    bool shared;
    /* It gives stored references. */
    bool refs;
    uint64_t reserved[4];
};

/* Part of a texture, or another reading of it. The default is all of it, as it is. */
struct HalcyteViewDesc {
    HalcyteFormat format;
    HalcyteDimension dimension;
    HalcyteAspect aspect;
    uint32_t first_mip;
    /* The default is all that follow, as for `layer_count`. */
    uint32_t mip_count;
    uint32_t first_layer;
    uint32_t layer_count;
    uint64_t reserved[4];
};

/* What a texture or a view is. */
struct HalcyteTextureInfo {
    HalcyteFormat format;
    HalcyteDimension dimension;
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    uint32_t layers;
    uint32_t mips;
    uint32_t samples;
    uint64_t reserved[4];
};

/* Texels of one mip of a texture, to copy. The default is all of the first. */
struct HalcyteRegion {
    /* It cannot be a view. */
    HalcyteTexture texture;
    uint32_t mip;
    uint32_t first_layer;
    /* The default is all that follow. */
    uint32_t layer_count;
    uint32_t origin[3];
    /* Along each axis, the default is all that follows the origin. */
    uint32_t size[3];
    HalcyteAspect aspect;
    /* The bytes from one row to the next, in data or in a buffer. By default rows have no gaps. */
    uint32_t row_pitch;
    uint64_t reserved[2];
};

/* Creates a texture. */
HalcyteStatus halcyte_texture_create(HalcyteDevice device, HalcyteTextureDesc const *desc, HalcyteTexture *out);

/* Gives a new handle for a view, which keeps the texture alive. `desc` may be null. */
HalcyteStatus halcyte_texture_view(HalcyteTexture texture, HalcyteViewDesc const *desc, HalcyteTexture *out);

/* Its memory is freed once its views are released, and the commands that use it are done. */
HalcyteStatus halcyte_texture_release(HalcyteTexture texture);

/* Gives its format and size. */
HalcyteStatus halcyte_texture_info(HalcyteTexture texture, HalcyteTextureInfo *out);

/* Writes texels, before the queue's next submit. */
HalcyteStatus halcyte_texture_write(HalcyteRegion const *region, void const *data, size_t size);

/* Reads texels, after all that has been submitted. It blocks. `size` must be theirs. */
HalcyteStatus halcyte_texture_read(HalcyteRegion const *region, void *data, size_t size);

/* Gives a TextureRef to a texture that was created with `refs`. */
HalcyteStatus halcyte_texture_ref(HalcyteTexture texture, HalcyteRef *out);

/* ---- Samplers ---------------------------------------------------------------------------------------------------- */

/* How texels are filtered. */
typedef uint32_t HalcyteFilter;
enum {
    HALCYTE_FILTER_LINEAR = 0,
    HALCYTE_FILTER_NEAREST = 1
};

/* What a coordinate outside a texture reads. */
typedef uint32_t HalcyteAddressMode;
enum {
    HALCYTE_ADDRESS_MODE_CLAMP_TO_EDGE = 0,
    HALCYTE_ADDRESS_MODE_REPEAT = 1,
    HALCYTE_ADDRESS_MODE_MIRROR_REPEAT = 2,
    HALCYTE_ADDRESS_MODE_CLAMP_TO_BORDER = 3
};

/* The colour that HALCYTE_ADDRESS_MODE_CLAMP_TO_BORDER reads. */
typedef uint32_t HalcyteBorder;
enum {
    HALCYTE_BORDER_TRANSPARENT = 0,
    HALCYTE_BORDER_BLACK = 1,
    HALCYTE_BORDER_WHITE = 2
};

/* A comparison of a new value with a stored one. */
typedef uint32_t HalcyteCompare;
enum {
    HALCYTE_COMPARE_DEFAULT = 0,
    HALCYTE_COMPARE_NEVER = 1,
    HALCYTE_COMPARE_LESS = 2,
    HALCYTE_COMPARE_EQUAL = 3,
    HALCYTE_COMPARE_LESS_EQUAL = 4,
    HALCYTE_COMPARE_GREATER = 5,
    HALCYTE_COMPARE_NOT_EQUAL = 6,
    HALCYTE_COMPARE_GREATER_EQUAL = 7,
    HALCYTE_COMPARE_ALWAYS = 8
};

/* How to create a sampler. */
struct HalcyteSamplerDesc {
    HalcyteFilter mag_filter;
    HalcyteFilter min_filter;
    HalcyteFilter mip_filter;
    HalcyteAddressMode address_modes[3];
    HalcyteBorder border;
    float min_lod;
    /* The default is no limit. */
    float max_lod;
    /* The default is 1. It is lowered to the device's limit. */
    uint32_t anisotropy;
    /* With one, it is a comparison sampler. */
    HalcyteCompare compare;
    uint64_t reserved[4];
};

/* Creates a sampler. `desc` may be null. */
HalcyteStatus halcyte_sampler_create(HalcyteDevice device, HalcyteSamplerDesc const *desc, HalcyteSampler *out);

/* Commands that have used it still work. */
HalcyteStatus halcyte_sampler_release(HalcyteSampler sampler);

/* ---- Reflection -------------------------------------------------------------------------------------------------- */

/* The stage of an entry point. */
typedef uint32_t HalcyteStage;
enum {
    HALCYTE_STAGE_COMPUTE = 0,
    HALCYTE_STAGE_VERTEX = 1,
    HALCYTE_STAGE_FRAGMENT = 2,
    HALCYTE_STAGE_TASK = 3,
    HALCYTE_STAGE_MESH = 4
};

/* A type of number. A bool has 4 bytes. */
typedef uint32_t HalcyteScalar;
enum {
    HALCYTE_SCALAR_DEFAULT = 0,
    HALCYTE_SCALAR_U8 = 1,
    HALCYTE_SCALAR_I8 = 2,
    HALCYTE_SCALAR_U16 = 3,
    HALCYTE_SCALAR_I16 = 4,
    HALCYTE_SCALAR_F16 = 5,
    HALCYTE_SCALAR_U32 = 6,
    HALCYTE_SCALAR_I32 = 7,
    HALCYTE_SCALAR_F32 = 8,
    HALCYTE_SCALAR_U64 = 9,
    HALCYTE_SCALAR_I64 = 10,
    HALCYTE_SCALAR_F64 = 11,
    HALCYTE_SCALAR_BOOL = 12
};

/* What a type is. A span or a vertex buffer is given as a HalcyteSpan, a texture or a sampler as its handle, and a
 * reference as a HalcyteRef. */
typedef uint32_t HalcyteTypeKind;
enum {
    HALCYTE_TYPE_KIND_OTHER = 0,
    HALCYTE_TYPE_KIND_SCALAR = 1,
    HALCYTE_TYPE_KIND_VECTOR = 2,
    HALCYTE_TYPE_KIND_MATRIX = 3,
    HALCYTE_TYPE_KIND_ARRAY = 4,
    HALCYTE_TYPE_KIND_STRUCT = 5,
    HALCYTE_TYPE_KIND_SPAN = 6,
    HALCYTE_TYPE_KIND_VERTEX_BUFFER = 7,
    HALCYTE_TYPE_KIND_TEXTURE = 8,
    HALCYTE_TYPE_KIND_SAMPLER = 9,
    HALCYTE_TYPE_KIND_SPAN_REF = 10,
    HALCYTE_TYPE_KIND_TEXTURE_REF = 11
};

/* A shader's type, or a field and its type. */
struct HalcyteType {
    /* The name of the field, or "". */
    char const *name;
    /* The type as Slang spells it. */
    char const *type_name;
    /* A struct's first field. */
    HalcyteType const *fields;
    /* The next field of the same struct, or null. */
    HalcyteType const *next;
    /* The element of an array, a span, a vertex buffer or a SpanRef. */
    HalcyteType const *element;
    HalcyteTypeKind kind;
    /* In bytes, from the start of the struct that has the field. */
    uint32_t offset;
    uint32_t size;
    /* That of a scalar, a vector or a matrix. */
    HalcyteScalar scalar;
    /* The length of a vector or an array, or a matrix's columns, which lie one after another. */
    uint32_t count;
    /* A matrix's rows. */
    uint32_t rows;
    /* That of a texture. */
    HalcyteDimension dimension;
    HalcyteSampleType sample_type;
    /* The shader writes this span or texture. */
    bool writable;
    /* This sampler compares. */
    bool comparison;
};

/* A vertex attribute that an entry point takes. */
struct HalcyteInput {
    /* Its name and type. */
    HalcyteType const *field;
    HalcyteInput const *next;
    uint32_t location;
};

/* An entry point of a shader. */
struct HalcyteEntryPoint {
    char const *name;
    HalcyteEntryPoint const *next;
    /* The struct of its own arguments, or null. A pipeline's struct has those of all its stages. */
    HalcyteType const *args;
    HalcyteInput const *inputs;
    /* The HALCYTE_FEATURE bits that it needs. */
    uint64_t features;
    HalcyteStage stage;
    uint32_t workgroup_size[3];
};

/* A specialization constant of a shader. */
struct HalcyteConstantInfo {
    char const *name;
    HalcyteConstantInfo const *next;
    double default_value;
    HalcyteScalar scalar;
};

/* What a shader has. Each list is linked by `next`. */
struct HalcyteShaderInfo {
    char const *name;
    /* The compiler's warnings, or "". */
    char const *warnings;
    HalcyteEntryPoint const *entry_points;
    HalcyteConstantInfo const *constants;
};

/* ---- Shaders ----------------------------------------------------------------------------------------------------- */

/* A macro. In WGSL it gives the `override` of that name its default. */
struct HalcyteDefine {
    char const *name;
    /* The default is "1". */
    char const *value;
};

/* An entry point to compile, with any generic arguments: "reduce<float, 256>". */
struct HalcyteEntryName {
    char const *name;
    HalcyteStage stage;
};

/* What to compile: Slang, HLSL, WGSL, GLSL or SPIR-V. */
struct HalcyteShaderDesc {
    /* The file, whose extension gives the language. It is read unless there is `source` or `spirv`. */
    char const *path;
    char const *source;
    void const *spirv;
    size_t spirv_size;
    HalcyteDefine const *defines;
    size_t define_count;
    /* By default all entry points are compiled. */
    HalcyteEntryName const *entries;
    size_t entry_count;
    uint64_t reserved[4];
};

/* Compiles a shader, or finds it in the disk cache. */
HalcyteStatus halcyte_shader_create(HalcyteDevice device, HalcyteShaderDesc const *desc, HalcyteShader *out);

/* Loads the bytes of a bundle that `halcyte compile` made. That needs no compiler, and serves any device. */
HalcyteStatus halcyte_shader_from_bundle(void const *data, size_t size, HalcyteShader *out);

/* Its pipelines still work. */
HalcyteStatus halcyte_shader_release(HalcyteShader shader);

/* Gives its reflection, which lasts as long as the handle. */
HalcyteStatus halcyte_shader_info(HalcyteShader shader, HalcyteShaderInfo const **out);

/* ---- Pipelines --------------------------------------------------------------------------------------------------- */

/* How a vertex attribute's numbers are stored. Those that end in NORM are read as floats from 0, or -1, to 1. */
typedef uint32_t HalcyteComponent;
enum {
    HALCYTE_COMPONENT_FLOAT32 = 0,
    HALCYTE_COMPONENT_FLOAT16 = 1,
    HALCYTE_COMPONENT_UINT8 = 2,
    HALCYTE_COMPONENT_SINT8 = 3,
    HALCYTE_COMPONENT_UNORM8 = 4,
    HALCYTE_COMPONENT_SNORM8 = 5,
    HALCYTE_COMPONENT_UINT16 = 6,
    HALCYTE_COMPONENT_SINT16 = 7,
    HALCYTE_COMPONENT_UNORM16 = 8,
    HALCYTE_COMPONENT_SNORM16 = 9,
    HALCYTE_COMPONENT_UINT32 = 10,
    HALCYTE_COMPONENT_SINT32 = 11,
    HALCYTE_COMPONENT_UNORM10_10_10_2 = 12,
    HALCYTE_COMPONENT_UNORM8_BGRA = 13
};

/* How vertices make primitives. */
typedef uint32_t HalcyteTopology;
enum {
    HALCYTE_TOPOLOGY_TRIANGLE_LIST = 0,
    HALCYTE_TOPOLOGY_TRIANGLE_STRIP = 1,
    HALCYTE_TOPOLOGY_LINE_LIST = 2,
    HALCYTE_TOPOLOGY_LINE_STRIP = 3,
    HALCYTE_TOPOLOGY_POINT_LIST = 4
};

/* A side of a triangle. */
typedef uint32_t HalcyteFace;
enum {
    HALCYTE_FACE_DEFAULT = 0,
    HALCYTE_FACE_FRONT = 1,
    HALCYTE_FACE_BACK = 2
};

/* The winding of the triangles that face the front: counter-clockwise or clockwise. */
typedef uint32_t HalcyteFrontFace;
enum {
    HALCYTE_FRONT_FACE_CCW = 0,
    HALCYTE_FRONT_FACE_CW = 1
};

/* The type of an index. */
typedef uint32_t HalcyteIndexFormat;
enum {
    HALCYTE_INDEX_FORMAT_DEFAULT = 0,
    HALCYTE_INDEX_FORMAT_U16 = 1,
    HALCYTE_INDEX_FORMAT_U32 = 2
};

/* What a colour is multiplied by before it is blended. */
typedef uint32_t HalcyteBlendFactor;
enum {
    HALCYTE_BLEND_FACTOR_DEFAULT = 0,
    HALCYTE_BLEND_FACTOR_ZERO = 1,
    HALCYTE_BLEND_FACTOR_ONE = 2,
    HALCYTE_BLEND_FACTOR_SRC = 3,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_SRC = 4,
    HALCYTE_BLEND_FACTOR_SRC_ALPHA = 5,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA = 6,
    HALCYTE_BLEND_FACTOR_DST = 7,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_DST = 8,
    HALCYTE_BLEND_FACTOR_DST_ALPHA = 9,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_DST_ALPHA = 10,
    HALCYTE_BLEND_FACTOR_SRC_ALPHA_SATURATED = 11,
    HALCYTE_BLEND_FACTOR_CONSTANT = 12,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_CONSTANT = 13,
    HALCYTE_BLEND_FACTOR_SRC1 = 14,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_SRC1 = 15,
    HALCYTE_BLEND_FACTOR_SRC1_ALPHA = 16,
    HALCYTE_BLEND_FACTOR_ONE_MINUS_SRC1_ALPHA = 17
};

/* How the two colours are combined. */
typedef uint32_t HalcyteBlendOp;
enum {
    HALCYTE_BLEND_OP_ADD = 0,
    HALCYTE_BLEND_OP_SUBTRACT = 1,
    HALCYTE_BLEND_OP_REVERSE_SUBTRACT = 2,
    HALCYTE_BLEND_OP_MIN = 3,
    HALCYTE_BLEND_OP_MAX = 4
};

/* What happens to the stencil value. */
typedef uint32_t HalcyteStencilOp;
enum {
    HALCYTE_STENCIL_OP_KEEP = 0,
    HALCYTE_STENCIL_OP_ZERO = 1,
    HALCYTE_STENCIL_OP_REPLACE = 2,
    HALCYTE_STENCIL_OP_INVERT = 3,
    HALCYTE_STENCIL_OP_INCREMENT_CLAMP = 4,
    HALCYTE_STENCIL_OP_DECREMENT_CLAMP = 5,
    HALCYTE_STENCIL_OP_INCREMENT_WRAP = 6,
    HALCYTE_STENCIL_OP_DECREMENT_WRAP = 7
};

/* A field of the program's struct of arguments. HALCYTE_FIELD makes one. */
struct HalcyteField {
    char const *name;
    size_t offset;
    size_t size;
};

/* A vertex attribute. */
struct HalcyteAttribute {
    /* The name or the semantic of the shader's input. With none, it is the input at `location`. */
    char const *name;
    uint32_t location;
    /* In bytes, from the start of a vertex. */
    uint32_t offset;
    HalcyteComponent component;
    /* The number of components, from 1 to 4. The two packed kinds have 4. */
    uint32_t count;
    /* For a matrix or an array, how many such attributes lie one after another. */
    uint32_t columns;
    uint64_t reserved[1];
};

/* The layout of a vertex buffer, which is a HalcyteSpan in the arguments. Those follow the shaders' own fields. */
struct HalcyteVertexBuffer {
    /* The name of that field. The default is "vertices" for the first buffer, and then "vertices1" and so on. */
    char const *name;
    HalcyteAttribute const *attributes;
    size_t attribute_count;
    /* The bytes from one vertex to the next. By default a vertex ends with its last attribute. */
    uint32_t stride;
    /* It has an element for each instance. */
    bool per_instance;
    uint64_t reserved[2];
};

/* How channels are blended. By default the new value replaces the old. */
struct HalcyteBlend {
    /* The default is one. */
    HalcyteBlendFactor src;
    /* The default is zero. */
    HalcyteBlendFactor dst;
    HalcyteBlendOp op;
};

/* A colour target of a pipeline. */
struct HalcyteColorTarget {
    HalcyteFormat format;
    HalcyteBlend color;
    HalcyteBlend alpha;
    /* The channels that are not written: the sum of 1 for red, 2 for green, 4 for blue and 8 for alpha. */
    uint32_t keep_channels;
    uint64_t reserved[2];
};

/* The stencil test for one side of triangles. */
struct HalcyteStencilFace {
    /* The default is to pass always. */
    HalcyteCompare compare;
    HalcyteStencilOp fail;
    HalcyteStencilOp depth_fail;
    HalcyteStencilOp pass;
};

/* The depth and stencil target of a pipeline, and its tests. */
struct HalcyteDepthStencil {
    /* By default there is no such target. */
    HalcyteFormat format;
    /* The default is less. */
    HalcyteCompare compare;
    int32_t bias;
    float bias_slope;
    float bias_clamp;
    HalcyteStencilFace stencil_front;
    HalcyteStencilFace stencil_back;
    /* The bits of the stencil that the test does not read. */
    uint8_t stencil_ignore_bits;
    /* The bits of the stencil that are not written. */
    uint8_t stencil_keep_bits;
    /* Depth is tested, and not written. */
    bool keep_depth;
    uint64_t reserved[2];
};

/* How primitives are assembled and rasterized. */
struct HalcytePrimitive {
    HalcyteTopology topology;
    /* By default no triangle is culled. */
    HalcyteFace cull;
    HalcyteFrontFace front_face;
    /* A strip that is drawn with indices needs their format. */
    HalcyteIndexFormat strip_index_format;
    bool wireframe;
    bool depth_clamp;
    uint64_t reserved[2];
};

/* The value of a specialization constant, or of WGSL's `override`. */
struct HalcyteConstant {
    char const *name;
    /* It must be a value of the constant's type. That of a bool is 0 or 1. */
    double value;
};

/* How to create a compute pipeline. */
struct HalcyteComputePipelineDesc {
    HalcyteShader shader;
    /* The default is "main". */
    char const *entry;
    /* Its name in errors and in tools. The default is that of the entry point. */
    char const *label;
    /* The fields of the program's struct of arguments. If they are given, they must be the shader's. */
    HalcyteField const *fields;
    size_t field_count;
    HalcyteConstant const *constants;
    size_t constant_count;
    /* By default the driver chooses. */
    uint32_t subgroup_size;
    /* Allows raw pointers and unchecked accesses. The shader must then stay inside its spans by itself. */
    bool unchecked;
    uint64_t reserved[4];
};

/* How to create a render pipeline. */
struct HalcyteRenderPipelineDesc {
    HalcyteShader shader;
    /* The default is `shader`. */
    HalcyteShader fragment_shader;
    /* The default is "vertex". */
    char const *vertex_entry;
    /* The default is "fragment", or no fragment shader if there are no `colors`. */
    char const *fragment_entry;
    /* Its name in errors and in tools. The default is that of the last entry point. */
    char const *label;
    /* The fields of the program's struct of arguments. If they are given, they must be the pipeline's. */
    HalcyteField const *fields;
    size_t field_count;
    HalcyteConstant const *constants;
    size_t constant_count;
    /* By default, a shader that has attributes takes them end to end from one buffer, called "vertices". */
    HalcyteVertexBuffer const *vertex_buffers;
    size_t vertex_buffer_count;
    HalcyteColorTarget const *colors;
    size_t color_count;
    HalcyteDepthStencil depth_stencil;
    HalcytePrimitive primitive;
    /* The default is 1. */
    uint32_t samples;
    bool alpha_to_coverage;
    /* Allows raw pointers and unchecked accesses. The shaders must then stay inside their spans by themselves. */
    bool unchecked;
    uint64_t reserved[8];
};

/* Creates a compute pipeline. */
HalcyteStatus halcyte_compute_pipeline_create(
    HalcyteDevice device,
    HalcyteComputePipelineDesc const *desc,
    HalcyteComputePipeline *out);

/* Commands that have used it still work. */
HalcyteStatus halcyte_compute_pipeline_release(HalcyteComputePipeline pipeline);

/* Compiles the form that merges its dispatches now, and says whether there is one. Otherwise the first long run has that
 * done in the background, which is too late for a recording. `out` may be null. */
HalcyteStatus halcyte_compute_pipeline_prepare_merged(HalcyteComputePipeline pipeline, bool *out);

/* Gives the struct that its dispatches take, or null if they take none. It lasts as long as the handle. */
HalcyteStatus halcyte_compute_pipeline_args(HalcyteComputePipeline pipeline, HalcyteType const **out);

/* Creates a render pipeline. */
HalcyteStatus halcyte_render_pipeline_create(
    HalcyteDevice device,
    HalcyteRenderPipelineDesc const *desc,
    HalcyteRenderPipeline *out);

/* Commands that have used it still work. */
HalcyteStatus halcyte_render_pipeline_release(HalcyteRenderPipeline pipeline);

/* Compiles the form that merges its draws now, and says whether there is one. Otherwise the first long run has that
 * done in the background, which is too late for a recording. `out` may be null. */
HalcyteStatus halcyte_render_pipeline_prepare_merged(HalcyteRenderPipeline pipeline, bool *out);

/* Gives the struct that its draws take, or null if they take none. It lasts as long as the handle. */
HalcyteStatus halcyte_render_pipeline_args(HalcyteRenderPipeline pipeline, HalcyteType const **out);

/* ---- Encoders ---------------------------------------------------------------------------------------------------- */

/* Begins an encoder, which puts a barrier wherever one command depends on another. */
HalcyteStatus halcyte_encoder_create(HalcyteDevice device, HalcyteQueue queue, HalcyteEncoder *out);

/* Discards an encoder that has not been submitted, and ends any pass that it has open. */
HalcyteStatus halcyte_encoder_release(HalcyteEncoder encoder);

/* Runs this many workgroups. `args` is a struct like the shader's, of `size` bytes. */
HalcyteStatus halcyte_dispatch(
    HalcyteEncoder encoder,
    HalcyteComputePipeline pipeline,
    void const *args,
    size_t size,
    uint32_t x,
    uint32_t y,
    uint32_t z);

/* Runs enough workgroups for this many threads. */
HalcyteStatus halcyte_dispatch_threads(
    HalcyteEncoder encoder,
    HalcyteComputePipeline pipeline,
    void const *args,
    size_t size,
    uint32_t x,
    uint32_t y,
    uint32_t z);

/* Runs as many workgroups as the first three uint32_t of `groups` say. */
HalcyteStatus halcyte_dispatch_indirect(
    HalcyteEncoder encoder,
    HalcyteComputePipeline pipeline,
    void const *args,
    size_t size,
    HalcyteSpan groups);

/* Writes bytes to a buffer, in command order. */
HalcyteStatus halcyte_write_buffer(
    HalcyteEncoder encoder,
    HalcyteBuffer buffer,
    uint64_t offset,
    void const *data,
    size_t size);

/* Copies bytes between buffers, or within one. */
HalcyteStatus halcyte_copy_buffer(HalcyteEncoder encoder, HalcyteSpan source, HalcyteSpan target);

/* Sets bytes to zero. */
HalcyteStatus halcyte_clear_buffer(HalcyteEncoder encoder, HalcyteSpan target);

/* Writes texels, in command order. */
HalcyteStatus halcyte_write_texture(HalcyteEncoder encoder, HalcyteRegion const *target, void const *data, size_t size);

/* Copies texels from a buffer. */
HalcyteStatus halcyte_copy_to_texture(HalcyteEncoder encoder, HalcyteSpan source, HalcyteRegion const *target);

/* Copies texels to a buffer. */
HalcyteStatus halcyte_copy_from_texture(HalcyteEncoder encoder, HalcyteRegion const *source, HalcyteSpan target);

/* Copies texels between textures. */
HalcyteStatus halcyte_copy_texture(HalcyteEncoder encoder, HalcyteRegion const *source, HalcyteRegion const *target);

/* Sets a texture or a view to zero. */
HalcyteStatus halcyte_clear_texture(HalcyteEncoder encoder, HalcyteTexture texture);

/* Copies a texture or a view to one of another size or format. */
HalcyteStatus halcyte_blit(HalcyteEncoder encoder, HalcyteTexture source, HalcyteTexture target, HalcyteFilter filter);

/* Fills each mip but the first from the one before it. */
HalcyteStatus halcyte_generate_mips(HalcyteEncoder encoder, HalcyteTexture texture);

/* Opens a debug group, which tools such as RenderDoc show. */
HalcyteStatus halcyte_push_debug_group(HalcyteEncoder encoder, char const *label);

/* Closes the innermost debug group. */
HalcyteStatus halcyte_pop_debug_group(HalcyteEncoder encoder);

/* Reads bytes, in command order, without blocking. */
HalcyteStatus halcyte_read_buffer(HalcyteEncoder encoder, HalcyteSpan source, HalcyteReadback *out);

/* Reads texels, in command order, without blocking. */
HalcyteStatus halcyte_read_texture(HalcyteEncoder encoder, HalcyteRegion const *source, HalcyteReadback *out);

/* Notes the GPU's time, once earlier commands are done, as one of the encoder's timestamps. */
HalcyteStatus halcyte_write_timestamp(HalcyteEncoder encoder, uint32_t query);

/* Reads timestamps. Each is a uint64_t of nanoseconds, or UINT64_MAX if it was not written. */
HalcyteStatus halcyte_read_timestamps(HalcyteEncoder encoder, uint32_t first, uint32_t count, HalcyteReadback *out);

/* Reads occlusion queries. Each is a uint64_t of samples, or UINT64_MAX if it was not begun. */
HalcyteStatus halcyte_read_occlusion(HalcyteEncoder encoder, uint32_t first, uint32_t count, HalcyteReadback *out);

/* Blocks until the encoder's submit is done, and gives the result. `size` must be that of the result. To poll, ask
 * halcyte_wait about that submit's point first. */
HalcyteStatus halcyte_readback_wait(HalcyteReadback readback, void *data, size_t size);

/* Frees its staging memory. */
HalcyteStatus halcyte_readback_release(HalcyteReadback readback);

/* ---- Render passes ----------------------------------------------------------------------------------------------- */

/* What an attachment holds when a pass begins. */
typedef uint32_t HalcyteLoad;
enum {
    HALCYTE_LOAD_CLEAR = 0,
    HALCYTE_LOAD_KEEP = 1
};

/* A colour attachment: one mip of one layer. By default it is cleared to zeros. */
struct HalcyteColorAttachment {
    HalcyteTexture texture;
    /* If it is given, it gets the mean of each texel's samples. */
    HalcyteTexture resolve;
    /* A linear colour, or integers. */
    double clear[4];
    HalcyteLoad load;
    uint64_t reserved[2];
};

/* A depth and stencil attachment. By default its depth is cleared to 1, and its stencil to 0. */
struct HalcyteDepthAttachment {
    /* By default there is no such attachment. */
    HalcyteTexture texture;
    /* Another depth to clear to. */
    float const *clear;
    HalcyteLoad load;
    HalcyteLoad stencil_load;
    uint8_t clear_stencil;
    /* The pass keeps it and only tests against it, and so may also sample it. */
    bool read_only;
    uint64_t reserved[2];
};

/* A render pass: its attachments, which have one size and sample count, and anything else that it writes. */
struct HalcytePassDesc {
    HalcyteColorAttachment const *colors;
    size_t color_count;
    HalcyteDepthAttachment depth;
    /* Its name in errors and in tools. */
    char const *label;
    /* The spans that its shaders write. */
    HalcyteSpan const *written_spans;
    size_t written_span_count;
    /* The storage textures that its shaders write. */
    HalcyteTexture const *written_textures;
    size_t written_texture_count;
    /* The encoder's occlusion queries that it may begin, once each. */
    uint32_t first_query;
    uint32_t query_count;
    uint64_t reserved[4];
};

/* Begins a render pass. The encoder takes no other command until it ends. */
HalcyteStatus halcyte_pass_begin(HalcyteEncoder encoder, HalcytePassDesc const *desc, HalcytePass *out);

/* Begins one pass in `count` parts, which threads can record at once, and which are drawn in order. `out` has room
 * for that many. End each on the thread that recorded it. Those threads use the encoder until they have ended
 * their parts, so wait for that before the next call on it. */
HalcyteStatus halcyte_pass_begin_split(
    HalcyteEncoder encoder,
    HalcytePassDesc const *desc,
    size_t count,
    HalcytePass *out);

/* Ends a pass, and releases it. */
HalcyteStatus halcyte_pass_end(HalcytePass pass);

/* Sets the rectangle and the depths that clip space maps to. It starts as all of the attachments. */
HalcyteStatus halcyte_pass_set_viewport(
    HalcytePass pass,
    float x,
    float y,
    float width,
    float height,
    float min_depth,
    float max_depth);

/* Sets the rectangle outside which nothing is drawn. */
HalcyteStatus halcyte_pass_set_scissor(HalcytePass pass, uint32_t x, uint32_t y, uint32_t width, uint32_t height);

/* Sets the value that the stencil test compares and writes. It starts as 0. */
HalcyteStatus halcyte_pass_set_stencil_reference(HalcytePass pass, uint8_t reference);

/* Sets the colour of HALCYTE_BLEND_FACTOR_CONSTANT. It starts as zeros. */
HalcyteStatus halcyte_pass_set_blend_constant(HalcytePass pass, float red, float green, float blue, float alpha);

/* Begins to count the samples that pass the depth and stencil tests. It ends any other query. */
HalcyteStatus halcyte_pass_begin_occlusion_query(HalcytePass pass, uint32_t query);

/* Ends the active occlusion query, if there is one. */
HalcyteStatus halcyte_pass_end_occlusion_query(HalcytePass pass);

/* Opens a debug group in the pass. */
HalcyteStatus halcyte_pass_push_debug_group(HalcytePass pass, char const *label);

/* Closes the innermost group that was opened in the pass. */
HalcyteStatus halcyte_pass_pop_debug_group(HalcytePass pass);

/* ---- Draws ------------------------------------------------------------------------------------------------------- */

/* A draw of instances. A buffer of indirect draws holds these. */
struct HalcyteDraw {
    uint32_t vertex_count;
    uint32_t instance_count;
    uint32_t first_vertex;
    uint32_t first_instance;
};

/* A draw of instances, by indices. A buffer of indirect draws with indices holds these. */
struct HalcyteDrawIndexed {
    uint32_t index_count;
    uint32_t instance_count;
    uint32_t first_index;
    /* It is added to each index. */
    int32_t base_vertex;
    uint32_t first_instance;
};

/* An index buffer. */
struct HalcyteIndices {
    HalcyteSpan span;
    HalcyteIndexFormat format;
};

/* Draws that the GPU has written. */
struct HalcyteIndirectDesc {
    /* Each is a HalcyteDraw, or a HalcyteDrawIndexed if there are `indices`. */
    HalcyteSpan draws;
    /* A uint32_t that says how many of them to draw. By default all are drawn. */
    HalcyteSpan count;
    HalcyteIndices indices;
    uint64_t reserved[2];
};

/* Draws one instance of some vertices. `args` is a struct like the pipeline's, of `size` bytes. There is nothing to
 * bind first. */
HalcyteStatus halcyte_draw(
    HalcytePass pass,
    HalcyteRenderPipeline pipeline,
    void const *args,
    size_t size,
    uint32_t first_vertex,
    uint32_t vertex_count);

/* Draws instances. */
HalcyteStatus halcyte_draw_instanced(
    HalcytePass pass,
    HalcyteRenderPipeline pipeline,
    void const *args,
    size_t size,
    HalcyteDraw const *draw);

/* Draws by indices. A null `draw` stands for one instance of all of them. */
HalcyteStatus halcyte_draw_indexed(
    HalcytePass pass,
    HalcyteRenderPipeline pipeline,
    void const *args,
    size_t size,
    HalcyteIndices const *indices,
    HalcyteDrawIndexed const *draw);

/* Clamps a copy of draws that the GPU has written, before the pass of this encoder that draws them. */
HalcyteStatus halcyte_indirect_draws_create(
    HalcyteEncoder encoder,
    HalcyteIndirectDesc const *desc,
    HalcyteIndirectDraws *out);

/* Passes that have drawn them still work. */
HalcyteStatus halcyte_indirect_draws_release(HalcyteIndirectDraws draws);

/* Draws them. */
HalcyteStatus halcyte_draw_indirect(
    HalcytePass pass,
    HalcyteRenderPipeline pipeline,
    void const *args,
    size_t size,
    HalcyteIndirectDraws draws);

/* ---- Submits and recordings -------------------------------------------------------------------------------------- */

/* Identifies a submit. It is plain data, which needs no release. */
struct HalcytePoint {
    /* A value of the queue's timeline semaphore. */
    uint64_t value;
    HalcyteDevice device;
    HalcyteQueue queue;
};

/* One item of a submit: an encoder or a recording. */
struct HalcyteWork {
    HalcyteEncoder encoder;
    HalcyteRecording recording;
};

/* Submits an encoder, and releases it. If it has an open pass, or the device's handle is not live, it stays.
 * `out` may be null. */
HalcyteStatus halcyte_submit(HalcyteDevice device, HalcyteEncoder encoder, HalcytePoint *out);

/* Submits encoders and recordings of one queue, in order and as one batch, and releases the encoders likewise.
 * `out` may be null. */
HalcyteStatus halcyte_submit_batch(HalcyteDevice device, HalcyteWork const *work, size_t count, HalcytePoint *out);

/* Blocks until a submit is done, or for `timeout` nanoseconds, which may be 0 or HALCYTE_FOREVER. `out` says whether
 * it is done, and may be null. */
HalcyteStatus halcyte_wait(HalcytePoint point, uint64_t timeout, bool *out);

/* Makes the encoder's submit wait, on the GPU, for one of another queue. */
HalcyteStatus halcyte_encoder_wait_for(HalcyteEncoder encoder, HalcytePoint point);

/* Records commands that can be submitted any number of times. `callback` is called once, with an encoder that lasts
 * until it returns. Arguments are fixed, so pass what changes through a buffer. A recording cannot read back, take
 * timestamps or use a surface's frame. */
HalcyteStatus halcyte_recording_create(
    HalcyteDevice device,
    HalcyteQueue queue,
    HalcyteRecordCallback callback,
    void *user,
    HalcyteRecording *out);

/* Submits a recording again. `out` may be null. */
HalcyteStatus halcyte_recording_submit(HalcyteDevice device, HalcyteRecording recording, HalcytePoint *out);

/* Its submits still finish. */
HalcyteStatus halcyte_recording_release(HalcyteRecording recording);

/* ---- Surfaces ---------------------------------------------------------------------------------------------------- */

/* Whose handles a window has. The frames of a headless one go nowhere. */
typedef uint32_t HalcyteWindowSystem;
enum {
    HALCYTE_WINDOW_SYSTEM_DEFAULT = 0,
    HALCYTE_WINDOW_SYSTEM_XLIB = 1,
    HALCYTE_WINDOW_SYSTEM_XCB = 2,
    HALCYTE_WINDOW_SYSTEM_WAYLAND = 3,
    HALCYTE_WINDOW_SYSTEM_WIN32 = 4,
    HALCYTE_WINDOW_SYSTEM_ANDROID = 5,
    HALCYTE_WINDOW_SYSTEM_METAL_LAYER = 6,
    HALCYTE_WINDOW_SYSTEM_HEADLESS = 7
};

/* When a frame is shown. The first is vertical sync. */
typedef uint32_t HalcytePresentMode;
enum {
    HALCYTE_PRESENT_MODE_FIFO = 0,
    HALCYTE_PRESENT_MODE_FIFO_RELAXED = 1,
    HALCYTE_PRESENT_MODE_MAILBOX = 2,
    HALCYTE_PRESENT_MODE_IMMEDIATE = 3
};

/* How the display reads frames. The last two have high dynamic range. */
typedef uint32_t HalcyteColorSpace;
enum {
    HALCYTE_COLOR_SPACE_SRGB = 0,
    HALCYTE_COLOR_SPACE_DISPLAY_P3 = 1,
    HALCYTE_COLOR_SPACE_EXTENDED_SRGB_LINEAR = 2,
    HALCYTE_COLOR_SPACE_HDR10 = 3
};

/* A native window. */
struct HalcyteWindow {
    HalcyteWindowSystem system;
    /* The Display, xcb_connection_t, wl_display or HINSTANCE. */
    void *display;
    /* The wl_surface, HWND, ANativeWindow or CAMetalLayer. */
    void *handle;
    /* The Window of Xlib, or the xcb_window_t. */
    uint64_t id;
    uint64_t reserved[2];
};

/* The configuration of a surface's swapchain. */
struct HalcyteSurfaceDesc {
    /* In pixels, unless the window dictates another size. */
    uint32_t width;
    uint32_t height;
    /* The default is the best that the colour space offers. */
    HalcyteFormat format;
    HalcyteColorSpace color_space;
    HalcytePresentMode present_mode;
    /* How many frames the host may be ahead of the GPU, up to 8. The default is 2. */
    uint32_t frames_in_flight;
    /* Prefers a format that does not apply the sRGB curve to what shaders write. */
    bool linear;
    /* Shaders can write the frames. */
    bool storage;
    uint64_t reserved[4];
};

/* Creates a surface. The window must have no other, and must outlive it and any view of its frames. */
HalcyteStatus halcyte_surface_create(
    HalcyteDevice device,
    HalcyteWindow const *window,
    HalcyteSurfaceDesc const *desc,
    HalcyteSurface *out);

/* Releases it, and any frame that it has given out. */
HalcyteStatus halcyte_surface_release(HalcyteSurface surface);

/* Gives the format of its frames, for pipelines that draw to them. */
HalcyteStatus halcyte_surface_format(HalcyteSurface surface, HalcyteFormat *out);

/* Reconfigures it, from the next frame on. A frame that it has given out is released unshown. */
HalcyteStatus halcyte_surface_configure(HalcyteSurface surface, HalcyteSurfaceDesc const *desc);

/* Says that the window has a new size, which may be 0. A frame that it has given out is released unshown. */
HalcyteStatus halcyte_surface_resize(HalcyteSurface surface, uint32_t width, uint32_t height);

/* Gives the next frame, cleared to zero, or a null handle while there is none, as when the window is minimised. The
 * surface owns the handle, and releases it at the next present or acquire. Take the size from the frame. */
HalcyteStatus halcyte_surface_acquire(HalcyteSurface surface, HalcyteTexture *out);

/* Shows the frame once what has been submitted is done. */
HalcyteStatus halcyte_surface_present(HalcyteSurface surface);

#ifdef __cplusplus
}
#endif

#endif
