#include <halcyte.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) ((call) == HALCYTE_OK ? (void)0 : (fprintf(stderr, "%s\n", halcyte_last_error()), exit(1)))

static char const SOURCE[] =
    "import halcyte;\n"
    "struct Args { Span<float> x; SpanMut<float> y; float a; }\n"
    "[shader(\"compute\"), numthreads(64, 1, 1)]\n"
    "void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }\n";

typedef struct { HalcyteSpan x, y; float a; } Args;

int main(void) {
    float x[3] = {0, 1, 2}, y[3] = {1, 1, 1};
    HalcyteDevice device;
    HalcyteShader shader;
    HalcyteComputePipeline saxpy;
    HalcyteEncoder encoder;
    Args args = {.a = 2};

    CHECK(halcyte_device_create(NULL, &device));
    CHECK(halcyte_shader_create(device, &(HalcyteShaderDesc){.path = "saxpy.slang", .source = SOURCE}, &shader));
    HalcyteField fields[] = {HALCYTE_FIELD(Args, x), HALCYTE_FIELD(Args, y), HALCYTE_FIELD(Args, a)};
    HalcyteComputePipelineDesc desc = {.shader = shader, .fields = fields, .field_count = 3};
    CHECK(halcyte_compute_pipeline_create(device, &desc, &saxpy));
    CHECK(halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = sizeof x, .data = x}, &args.x.buffer));
    CHECK(halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = sizeof y, .data = y}, &args.y.buffer));

    CHECK(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, &encoder));
    CHECK(halcyte_dispatch_threads(encoder, saxpy, &args, sizeof args, 3, 1, 1));
    CHECK(halcyte_submit(device, encoder, NULL));
    CHECK(halcyte_buffer_read(args.y.buffer, 0, y, sizeof y));
    printf("%g %g %g\n", y[0], y[1], y[2]); /* 1 3 5 */

    halcyte_buffer_release(args.x.buffer);
    halcyte_buffer_release(args.y.buffer);
    halcyte_compute_pipeline_release(saxpy);
    halcyte_shader_release(shader);
    halcyte_device_release(device);
    return 0;
}
