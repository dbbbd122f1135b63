/* The scenes, as a C program draws them. As for `raw`, each draw's arguments are ready in an array before the clock starts.
 * Each function gives null, or the message of a failure. */

#include <halcyte.h>
#include <stdlib.h>

#define TRY(call) do { if ((call) != HALCYTE_OK) return halcyte_last_error(); } while (0)

typedef struct { uint32_t pixel[2], color, material; } Colored;
typedef struct { uint32_t pixel[2]; HalcyteTexture material; } Textured;
typedef union { Colored colored; Textured textured; } Args;

typedef struct {
    HalcyteRenderPipeline pipeline;
    HalcyteTexture target, *textures;
    size_t texture_count, draw_count;
    Args *args;
    HalcytePoint submitted;
    HalcyteReadback times;
} Scene;

static HalcyteDevice device;

char const *scene_open(char const **adapter) {
    HalcyteDeviceInfo info;
    TRY(halcyte_device_create(NULL, &device));
    TRY(halcyte_device_info(device, &info));
    *adapter = info.name;
    return NULL;
}

char const *scene_create(char const *source, uint32_t const size[2], Colored const *draws, size_t draw_count,
                         uint32_t const *texels, size_t texture_count, Scene **out) {
    Scene *scene = *out = calloc(1, sizeof *scene);
    if (!scene) return "out of memory";
    scene->args = calloc(draw_count, sizeof *scene->args);
    scene->textures = calloc(texture_count + 1, sizeof *scene->textures);
    if (!scene->args || !scene->textures) return "out of memory";
    scene->draw_count = draw_count;
    scene->texture_count = texture_count;

    /* What the last workload released is not this one's to clean up. */
    TRY(halcyte_device_wait_idle(device));
    HalcyteColorTarget color = {.format = HALCYTE_FORMAT_RGBA8_UNORM};
    HalcyteRenderPipelineDesc desc = {.colors = &color, .color_count = 1};
    TRY(halcyte_shader_create(device, &(HalcyteShaderDesc){.path = "render.slang", .source = source}, &desc.shader));
    TRY(halcyte_render_pipeline_create(device, &desc, &scene->pipeline));
    TRY(halcyte_shader_release(desc.shader));
    HalcyteTextureDesc target = {.format = color.format, .width = size[0], .height = size[1], .attachment = true};
    TRY(halcyte_texture_create(device, &target, &scene->target));
    for (size_t i = 0; i < texture_count; i++) {
        HalcyteTextureDesc texel = {.format = color.format, .width = 1, .height = 1, .data = &texels[i], .data_size = 4};
        TRY(halcyte_texture_create(device, &texel, &scene->textures[i]));
    }
    for (size_t i = 0; i < draw_count; i++) {
        scene->args[i].colored = draws[i];
        if (texture_count) scene->args[i].textured.material = scene->textures[draws[i].material];
    }
    return NULL;
}

char const *scene_submit(Scene *scene, bool timed) {
    HalcyteEncoder encoder;
    HalcytePass begun;
    HalcyteColorAttachment color = {.texture = scene->target};
    TRY(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, &encoder));
    if (timed) TRY(halcyte_write_timestamp(encoder, 0));
    TRY(halcyte_pass_begin(encoder, &(HalcytePassDesc){.colors = &color, .color_count = 1}, &begun));
    HalcytePass const pass = begun;
    HalcyteRenderPipeline const pipeline = scene->pipeline;
    for (Args const *args = scene->args, *end = args + scene->draw_count; args < end; args++) {
        TRY(halcyte_draw(pass, pipeline, args, sizeof *args, 0, 3));
    }
    TRY(halcyte_pass_end(pass));
    if (timed) {
        TRY(halcyte_write_timestamp(encoder, 1));
        TRY(halcyte_read_timestamps(encoder, 0, 2, &scene->times));
    }
    TRY(halcyte_submit(device, encoder, &scene->submitted));
    return NULL;
}

/* A wait with no limit also cleans up. */
char const *scene_wait(Scene *scene, bool clean_up) {
    TRY(halcyte_wait(scene->submitted, clean_up ? HALCYTE_FOREVER : HALCYTE_FOREVER - 1, NULL));
    return NULL;
}

char const *scene_times(Scene *scene, uint64_t times[2]) {
    TRY(halcyte_readback_wait(scene->times, times, 2 * sizeof *times));
    TRY(halcyte_readback_release(scene->times));
    return times[0] == UINT64_MAX || times[1] == UINT64_MAX ? "a timestamp is missing" : NULL;
}

char const *scene_read(Scene *scene, uint32_t *pixels, size_t count) {
    TRY(halcyte_texture_read(&(HalcyteRegion){.texture = scene->target}, pixels, count * sizeof *pixels));
    return NULL;
}

void scene_release(Scene *scene) {
    if (!scene) return;
    for (size_t i = 0; i < scene->texture_count; i++) halcyte_texture_release(scene->textures[i]);
    halcyte_texture_release(scene->target);
    halcyte_render_pipeline_release(scene->pipeline);
    free(scene->textures);
    free(scene->args);
    free(scene);
}

void scene_close(void) { halcyte_device_release(device); }
