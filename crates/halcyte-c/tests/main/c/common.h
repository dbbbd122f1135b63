/* What the test programs share. Each checks its own results, and is its own compiler worker. */

#include <halcyte.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SOURCE(...) #__VA_ARGS__
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == HALCYTE_OK)
#define FAILS(status, words, call) CHECK((call) == HALCYTE_ERROR_##status && strstr(halcyte_last_error(), words))

static void check(bool met, char const *what, char const *file, int line) {
    if (met) return;
    fprintf(stderr, "%s:%d: %s\nThe last error was: %s\n", file, line, what, halcyte_last_error());
    _Exit(1);
}

static HalcyteDevice device;

/* What the helpers below have made, for `stop` to release. */
static struct { HalcyteBuffer buffers[64]; HalcyteTexture textures[64]; size_t buffer_count, texture_count; } kept;

static void start(char const *program) {
    OK(halcyte_run_worker_if_asked());
    OK(halcyte_device_create(&(HalcyteDeviceDesc){.worker = program}, &device));
}

/* The device goes first, since any order must work. */
static void stop(void) {
    OK(halcyte_device_release(device));
    while (kept.buffer_count) OK(halcyte_buffer_release(kept.buffers[--kept.buffer_count]));
    while (kept.texture_count) OK(halcyte_texture_release(kept.textures[--kept.texture_count]));
    CHECK(halcyte_live_handles() == 0);
}

static HalcyteBuffer buffer_with(HalcyteBufferDesc desc) {
    OK(halcyte_buffer_create(device, &desc, &kept.buffers[kept.buffer_count]));
    return kept.buffers[kept.buffer_count++];
}

static HalcyteSpan span(void const *data, size_t size) {
    return (HalcyteSpan){.buffer = buffer_with((HalcyteBufferDesc){.size = size, .data = data})};
}

static HalcyteTexture texture(HalcyteTextureDesc desc) {
    if (!desc.format) desc.format = HALCYTE_FORMAT_RGBA8_UNORM;
    OK(halcyte_texture_create(device, &desc, &kept.textures[kept.texture_count]));
    return kept.textures[kept.texture_count++];
}

static HalcyteShader compile(char const *path, char const *source) {
    HalcyteShader shader;
    OK(halcyte_shader_create(device, &(HalcyteShaderDesc){.path = path, .source = source}, &shader));
    return shader;
}

static HalcyteComputePipeline kernel(char const *path, char const *source) {
    HalcyteComputePipelineDesc desc = {.shader = compile(path, source)};
    HalcyteComputePipeline pipeline;
    OK(halcyte_compute_pipeline_create(device, &desc, &pipeline));
    OK(halcyte_shader_release(desc.shader));
    return pipeline;
}

static HalcyteRenderPipeline render_pipeline(char const *source, HalcyteRenderPipelineDesc desc) {
    HalcyteColorTarget color = {.format = HALCYTE_FORMAT_RGBA8_UNORM};
    HalcyteRenderPipeline pipeline;
    desc.shader = compile("render.slang", source);
    desc.colors = desc.colors ? desc.colors : &color;
    desc.color_count = 1;
    OK(halcyte_render_pipeline_create(device, &desc, &pipeline));
    OK(halcyte_shader_release(desc.shader));
    return pipeline;
}

static HalcyteEncoder begin(void) {
    HalcyteEncoder encoder;
    OK(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, &encoder));
    return encoder;
}

static HalcytePass pass_on(HalcyteEncoder encoder, HalcyteTexture target) {
    HalcytePassDesc desc = {.colors = &(HalcyteColorAttachment){.texture = target}, .color_count = 1};
    HalcytePass pass;
    OK(halcyte_pass_begin(encoder, &desc, &pass));
    return pass;
}

static bool buffer_holds(HalcyteBuffer buffer, void const *expected, size_t size) {
    uint8_t found[1024];
    OK(halcyte_buffer_read(buffer, 0, found, size));
    return !memcmp(found, expected, size);
}

static bool region_holds(HalcyteRegion region, void const *expected, size_t size) {
    uint8_t found[8192];
    OK(halcyte_texture_read(&region, found, size));
    return !memcmp(found, expected, size);
}

#define WORDS(...) (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})
#define HOLDS(buffer, ...) CHECK(buffer_holds(buffer, WORDS(__VA_ARGS__)))
#define SHOWS(image, ...) CHECK(region_holds((HalcyteRegion){.texture = image}, WORDS(__VA_ARGS__)))

static char const ADD[] = SOURCE(
    import halcyte;
    struct Args { SpanMut<uint> words; uint value; };
    [SpecializationConstant] const uint SCALE = 1;
    [shader("compute"), numthreads(4, 1, 1)]
    void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.words[id.x] += args.value * SCALE; }
);
typedef struct { HalcyteSpan words; uint32_t value; } Add;

/* Covers column `x` of a target that is `width` wide with the first texel of `image`. */
static char const COLUMN[] = SOURCE(
    struct Args { uint x; uint width; Texture2D<float4>.Handle image; };
    [shader("vertex")] float4 vertex(uint id: SV_VertexID, uniform Args args): SV_Position {
        return float4((args.x + 1.5 * (id & 1)) * 2 / args.width - 1, 1 - 3.0 * (id >> 1), 0, 1);
    }
    [shader("fragment")] float4 fragment(uniform Args args): SV_Target { return args.image.Load(int3(0)); }
);
typedef struct { uint32_t x, width; HalcyteTexture image; } Column;

static HalcyteTexture texel(uint32_t color) {
    return texture((HalcyteTextureDesc){.width = 1, .height = 1, .data = &color, .data_size = 4});
}
