/* Draws a triangle from a vertex buffer into a small texture, and prints it: R for a red pixel, and a dot for a blue one. */

#include <halcyte.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) == HALCYTE_OK ? (void)0 : (fprintf(stderr, "%s\n", halcyte_last_error()), exit(1)))

enum { WIDTH = 16, HEIGHT = 4 };

static char const SOURCE[] =
    "struct Args { float4 color; }\n"
    "[shader(\"vertex\")] float4 vertex(float2 position: POSITION): SV_Position { return float4(position, 0, 1); }\n"
    "[shader(\"fragment\")] float4 fragment(uniform Args args): SV_Target { return args.color; }\n";

typedef struct { float color[4]; HalcyteSpan vertices; } Args;

int main(void) {
    float const corners[3][2] = {{-1, -1}, {1, -1}, {0, 1}};
    HalcyteFormat const format = HALCYTE_FORMAT_RGBA8_UNORM;
    HalcyteDevice device;
    HalcyteShader shader;
    HalcyteRenderPipeline pipeline;
    HalcyteTexture target;
    HalcyteEncoder encoder;
    HalcytePass pass;
    Args args = {.color = {1, 0, 0, 1}};

    CHECK(halcyte_device_create(NULL, &device));
    CHECK(halcyte_shader_create(device, &(HalcyteShaderDesc){.path = "triangle.slang", .source = SOURCE}, &shader));
    HalcyteRenderPipelineDesc desc = {.shader = shader, .colors = &(HalcyteColorTarget){.format = format}, .color_count = 1};
    CHECK(halcyte_render_pipeline_create(device, &desc, &pipeline));
    HalcyteBufferDesc vertices = {.size = sizeof corners, .data = corners};
    CHECK(halcyte_buffer_create(device, &vertices, &args.vertices.buffer));
    HalcyteTextureDesc texture = {.format = format, .width = WIDTH, .height = HEIGHT, .attachment = true};
    CHECK(halcyte_texture_create(device, &texture, &target));

    CHECK(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, &encoder));
    HalcyteColorAttachment color = {.texture = target, .clear = {0, 0, 1, 1}};
    CHECK(halcyte_pass_begin(encoder, &(HalcytePassDesc){.colors = &color, .color_count = 1}, &pass));
    CHECK(halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    CHECK(halcyte_pass_end(pass));
    CHECK(halcyte_submit(device, encoder, NULL));

    uint8_t pixels[HEIGHT][WIDTH][4];
    CHECK(halcyte_texture_read(&(HalcyteRegion){.texture = target}, pixels, sizeof pixels));
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            putchar(!memcmp(pixels[y][x], "\xff\0\0\xff", 4) ? 'R' : !memcmp(pixels[y][x], "\0\0\xff\xff", 4) ? '.' : '?');
        }
        putchar('\n');
    }

    halcyte_texture_release(target);
    halcyte_buffer_release(args.vertices.buffer);
    halcyte_render_pipeline_release(pipeline);
    halcyte_shader_release(shader);
    halcyte_device_release(device);
    return 0;
}
