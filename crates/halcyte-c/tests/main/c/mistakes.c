#include "common.h"

static HalcyteComputePipeline add;

static void a_null_released_or_wrong_handle_is_refused(void) {
    HalcyteBuffer buffer = {{0}}, other;
    HalcyteTexture image = texel(0);
    uint64_t size = 1;
    FAILS(INVALID_HANDLE, "halcyte_buffer_size: the HalcyteBuffer is null", halcyte_buffer_size(buffer, &size));
    CHECK(size == 0);
    OK(halcyte_buffer_release(buffer));
    memcpy(&buffer, &image, sizeof buffer);
    FAILS(INVALID_HANDLE, "the HalcyteBuffer is a HalcyteTexture", halcyte_buffer_release(buffer));
    memset(&buffer, 0xff, sizeof buffer);
    FAILS(INVALID_HANDLE, "never a handle", halcyte_buffer_size(buffer, &size));

    OK(halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = 4}, &buffer));
    OK(halcyte_buffer_release(buffer));
    OK(halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = 8}, &other));
    CHECK(other.id[0] == buffer.id[0] && halcyte_is_live(other.id) && !halcyte_is_live(buffer.id));
    FAILS(INVALID_HANDLE, "was released", halcyte_buffer_size(buffer, &size));
    FAILS(INVALID_HANDLE, "was released", halcyte_buffer_release(buffer));
    OK(halcyte_buffer_release(other));
}

static void bad_pointers_texts_enums_and_reserved_words_are_refused(void) {
    HalcyteBuffer buffer;
    HalcyteTexture image;
    HalcyteEncoder encoder;
    HalcyteShader shader;
    HalcyteDevice other;
    HalcyteSurface surface;
    FAILS(INVALID, "`desc` is null", halcyte_buffer_create(device, NULL, &buffer));
    CHECK(HALCYTE_IS_NULL(buffer));
    FAILS(INVALID, "`out` is null", halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = 4}, NULL));
    FAILS(INVALID, "`label` is not UTF-8", halcyte_buffer_create(device, &(HalcyteBufferDesc){.label = "\xff"}, &buffer));
    FAILS(INVALID, "reserved", halcyte_buffer_create(device, &(HalcyteBufferDesc){.reserved[3] = 1}, &buffer));
    FAILS(LIMIT, "limit", halcyte_buffer_create(device, &(HalcyteBufferDesc){.size = UINT64_MAX}, &buffer));
    FAILS(INVALID, "3 is not a value of HalcyteQueue", halcyte_encoder_create(device, 3, &encoder));
    FAILS(INVALID, "HalcyteFormat must be given", halcyte_texture_create(device, &(HalcyteTextureDesc){.width = 1}, &image));
    FAILS(INVALID, "`data` is null", halcyte_buffer_write(span(NULL, 4).buffer, 0, NULL, 4));
    FAILS(OUT_OF_RANGE, "4 bytes", halcyte_buffer_write(span(NULL, 4).buffer, UINT64_MAX, "abcd", 4));
    FAILS(SIZE_MISMATCH, "must be 4", halcyte_texture_read(&(HalcyteRegion){.texture = texel(0)}, (char[8]){0}, 8));
    FAILS(OUT_OF_RANGE, "mip", halcyte_texture_read(&(HalcyteRegion){.texture = texel(0), .mip = 99}, (char[4]){0}, 4));
    FAILS(NO_ADAPTER, "no such GPU", halcyte_device_create(&(HalcyteDeviceDesc){.adapter = "no such GPU"}, &other));
    FAILS(SHADER, "bundle", halcyte_shader_from_bundle("nonsense", 8, &shader));
    FAILS(SHADER, "bad.slang", halcyte_shader_create(device, &(HalcyteShaderDesc){.path = "bad.slang", .source = "}"}, &shader));
    FAILS(INVALID, "`defines` is null", halcyte_shader_create(device, &(HalcyteShaderDesc){.define_count = 1}, &shader));
    HalcyteWindow window = {.system = HALCYTE_WINDOW_SYSTEM_XLIB};
    FAILS(INVALID, "`display`", halcyte_surface_create(device, &window, &(HalcyteSurfaceDesc){.width = 1}, &surface));
    FAILS(LIMIT, "a point", halcyte_wait((HalcytePoint){.device = device, .value = 1 << 30}, HALCYTE_FOREVER, NULL));
}

static void a_description_that_differs_from_the_shader_is_refused(void) {
    typedef struct { uint32_t value; HalcyteSpan words; } Swapped;
    HalcyteField fields[] = {HALCYTE_FIELD(Swapped, words), HALCYTE_FIELD(Add, words), {"other", 0, 4}};
    HalcyteComputePipelineDesc desc = {.shader = compile("add.slang", ADD), .fields = fields, .field_count = 1};
    HalcyteComputePipeline pipeline;
    FAILS(LAYOUT, "`words` differs", halcyte_compute_pipeline_create(device, &desc, &pipeline));
    desc.fields++;
    FAILS(LAYOUT, "lacks `value`", halcyte_compute_pipeline_create(device, &desc, &pipeline));
    desc.fields++;
    FAILS(LAYOUT, "no field `other`", halcyte_compute_pipeline_create(device, &desc, &pipeline));
    desc = (HalcyteComputePipelineDesc){.shader = desc.shader, .constants = &(HalcyteConstant){"SCALE", -1}, .constant_count = 1};
    FAILS(INVALID, "`SCALE`", halcyte_compute_pipeline_create(device, &desc, &pipeline));

    HalcyteRenderPipeline render;
    HalcyteAttribute attribute = {.count = 5};
    HalcyteVertexBuffer vertices = {.attributes = &attribute, .attribute_count = 1, .stride = 6};
    HalcyteRenderPipelineDesc drawn = {.shader = desc.shader, .vertex_buffers = &vertices, .vertex_buffer_count = 1};
    FAILS(INVALID, "5 components", halcyte_render_pipeline_create(device, &drawn, &render));
    attribute.count = 1;
    FAILS(INVALID, "multiple of 4", halcyte_render_pipeline_create(device, &drawn, &render));
    drawn.primitive.reserved[0] = 1;
    FAILS(INVALID, "reserved", halcyte_render_pipeline_create(device, &drawn, &render));
    OK(halcyte_shader_release(desc.shader));
}

static void a_bad_dispatch_records_nothing_and_the_encoder_goes_on(void) {
    HalcyteEncoder encoder = begin();
    HalcyteBuffer words = span(NULL, 8).buffer;
    Add args = {.value = 1};
    FAILS(INVALID_HANDLE, "`words` holds no buffer", halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));
    args.words = (HalcyteSpan){words, 4, 8};
    FAILS(OUT_OF_RANGE, "8 bytes at 4", halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));
    args.words = (HalcyteSpan){words, 2, 4};
    FAILS(INVALID, "multiple of 4", halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));

    HalcyteDevice other;
    OK(halcyte_device_create(NULL, &other));
    args.words = (HalcyteSpan){.size = 0};
    OK(halcyte_buffer_create(other, &(HalcyteBufferDesc){.size = 4}, &args.words.buffer));
    FAILS(WRONG_DEVICE, "another device", halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));
    OK(halcyte_buffer_release(args.words.buffer));
    OK(halcyte_device_release(other));

    args.words.buffer = words;
    FAILS(LAYOUT, "uint value at byte 16", halcyte_dispatch(encoder, add, &args, 16, 1, 1, 1));
    FAILS(INVALID, "`args` is null", halcyte_dispatch(encoder, add, NULL, sizeof args, 1, 1, 1));
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    FAILS(INVALID_HANDLE, "was released", halcyte_submit(device, encoder, NULL));
    HOLDS(words, 1, 1);
}

static void a_bad_draw_records_nothing_and_the_pass_goes_on(void) {
    HalcyteRenderPipeline pipeline = render_pipeline(COLUMN, (HalcyteRenderPipelineDesc){.label = "column"});
    HalcyteTexture target = texture((HalcyteTextureDesc){.width = 2, .height = 1, .attachment = true});
    HalcyteEncoder encoder = begin();
    HalcytePass pass = pass_on(encoder, target), second;
    Column args = {.width = 2};
    FAILS(INVALID_HANDLE, "`image` holds no texture", halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    memcpy(&args.image, &pipeline, sizeof args.image);
    FAILS(INVALID_HANDLE, "`image` holds no texture", halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    args.image = texture((HalcyteTextureDesc){.format = HALCYTE_FORMAT_R32_UINT, .width = 1, .height = 1});
    FAILS(WRONG_TEXTURE_TYPE, "uint", halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    args.image = target;
    FAILS(CONFLICT, "sampled", halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    args.image = texel(7);
    FAILS(LAYOUT, "have 12 bytes", halcyte_draw(pass, pipeline, &args, 12, 0, 3));
    FAILS(INVALID, "`args` is null", halcyte_draw(pass, pipeline, NULL, sizeof args, 0, 3));
    FAILS(INVALID, "32 bits", halcyte_draw(pass, pipeline, &args, sizeof args, UINT32_MAX, 3));
    FAILS(INVALID_HANDLE, "HalcytePass is null", halcyte_draw((HalcytePass){{0}}, pipeline, &args, sizeof args, 0, 3));
    FAILS(INVALID_HANDLE, "Pipeline is null", halcyte_draw(pass, (HalcyteRenderPipeline){{0}}, &args, sizeof args, 0, 3));
    FAILS(INVALID, "open pass", halcyte_submit(device, encoder, NULL));
    FAILS(INVALID, "open pass", halcyte_pass_begin(encoder, &(HalcytePassDesc){.label = ""}, &second));
    args.x = 1;
    OK(halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    OK(halcyte_render_pipeline_release(pipeline));
    FAILS(INVALID_HANDLE, "was released", halcyte_draw(pass, pipeline, &args, sizeof args, 0, 3));
    OK(halcyte_pass_end(pass));
    OK(halcyte_submit(device, encoder, NULL));
    SHOWS(target, 0, 7);

    pass = pass_on(encoder = begin(), target);
    OK(halcyte_encoder_release(encoder));
    FAILS(INVALID_HANDLE, "was released", halcyte_pass_end(pass));
}

static HalcyteEncoder lent;
static HalcytePass left_open;

static HalcyteStatus misbehave(HalcyteEncoder encoder, void *target) {
    lent = encoder;
    FAILS(INVALID, "a recording's encoder", halcyte_encoder_release(encoder));
    FAILS(INVALID, "a recording's encoder", halcyte_submit(device, encoder, NULL));
    if (!target) return halcyte_dispatch(encoder, add, NULL, 0, 1, 1, 1);
    left_open = pass_on(encoder, *(HalcyteTexture *)target);
    return HALCYTE_OK;
}

static void a_recordings_callback_cannot_keep_its_encoder(void) {
    HalcyteTexture target = texture((HalcyteTextureDesc){.width = 1, .height = 1, .attachment = true});
    HalcyteRecording recording;
    FAILS(INVALID, "`callback` is null", halcyte_recording_create(device, 0, NULL, NULL, &recording));
    FAILS(LAYOUT, "halcyte_dispatch", halcyte_recording_create(device, 0, misbehave, NULL, &recording));
    FAILS(INVALID, "left a pass open", halcyte_recording_create(device, 0, misbehave, &target, &recording));
    FAILS(INVALID_HANDLE, "was released", halcyte_pass_end(left_open));
    FAILS(INVALID_HANDLE, "was released", halcyte_push_debug_group(lent, "late"));
}

static void count_faults(HalcyteLogLevel level, char const *message, void *count) {
    *(int *)count += level == HALCYTE_LOG_LEVEL_WARN && strstr(message, "of a span of 3 elements");
}

static void the_debug_mode_tells_the_log_of_an_access_past_the_end(char const *program) {
    int faults = 0;
    OK(halcyte_set_log(HALCYTE_LOG_LEVEL_DEFAULT, count_faults, &faults));
    OK(halcyte_device_create(&(HalcyteDeviceDesc){.worker = program, .debug = true}, &device));
    Add args = {.words = span(NULL, 12)};
    HalcyteEncoder encoder = begin();
    add = kernel("add.slang", ADD);
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 1, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    OK(halcyte_compute_pipeline_release(add));
    stop();
    OK(halcyte_set_log(HALCYTE_LOG_LEVEL_DEFAULT, NULL, NULL));
    CHECK(faults > 0);
}

int main(int count, char **arguments) {
    start(arguments[count - 1]);
    CHECK(!*halcyte_last_error());
    add = kernel("add.slang", ADD);
    a_null_released_or_wrong_handle_is_refused();
    bad_pointers_texts_enums_and_reserved_words_are_refused();
    a_description_that_differs_from_the_shader_is_refused();
    a_bad_dispatch_records_nothing_and_the_encoder_goes_on();
    a_bad_draw_records_nothing_and_the_pass_goes_on();
    a_recordings_callback_cannot_keep_its_encoder();
    OK(halcyte_compute_pipeline_release(add));
    stop();
    the_debug_mode_tells_the_log_of_an_access_past_the_end(arguments[0]);
    return 0;
}
