#include "common.h"

static HalcyteComputePipeline add;

static void spans_offsets_and_slices_name_the_right_bytes(void) {
    Add args = {.words = span(NULL, 24), .value = 1};
    HalcyteBuffer whole = args.words.buffer, slice;
    HalcyteEncoder encoder = begin();
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 2, 1, 1));
    args = (Add){{whole, 8, 0}, 10};
    OK(halcyte_dispatch_threads(encoder, add, &args, sizeof args, 6, 1, 1));
    OK(halcyte_buffer_slice(whole, 12, 8, &slice));
    args = (Add){{slice, 4, 0}, 100};
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 2, 1, 1));
    args = (Add){{whole, 4, 4}, 1000};
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 2, 1, 1));
    args = (Add){{whole, 24, 0}, 7};
    OK(halcyte_dispatch(encoder, add, &args, sizeof args, 2, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    HOLDS(whole, 1, 1001, 11, 11, 111, 11);
    OK(halcyte_buffer_write(slice, 0, WORDS(5)));
    HOLDS(slice, 5, 111);
    uint64_t size;
    OK(halcyte_buffer_size(slice, &size));
    CHECK(size == 8);
    OK(halcyte_buffer_release(slice));
}

static void copies_indirect_counts_and_readbacks_keep_their_order(void) {
    Add args = {.words = span(NULL, 32), .value = 2};
    HalcyteBuffer words = args.words.buffer;
    HalcyteEncoder encoder = begin();
    HalcyteReadback bytes, times;
    OK(halcyte_push_debug_group(encoder, "work"));
    OK(halcyte_write_timestamp(encoder, 0));
    OK(halcyte_write_buffer(encoder, words, 4, WORDS(5, 6, 7)));
    OK(halcyte_dispatch_indirect(encoder, add, &args, sizeof args, span(WORDS(1, 1, 1))));
    OK(halcyte_copy_buffer(encoder, (HalcyteSpan){words, 4, 8}, (HalcyteSpan){words, 24, 0}));
    OK(halcyte_clear_buffer(encoder, (HalcyteSpan){words, 8, 4}));
    OK(halcyte_write_timestamp(encoder, 1));
    OK(halcyte_pop_debug_group(encoder));
    OK(halcyte_read_buffer(encoder, args.words, &bytes));
    OK(halcyte_read_timestamps(encoder, 0, 3, &times));
    uint32_t found[8];
    FAILS(NOT_SUBMITTED, "submitted", halcyte_readback_wait(bytes, found, sizeof found));
    HalcytePoint point;
    bool done = false;
    OK(halcyte_submit(device, encoder, &point));
    OK(halcyte_wait(point, HALCYTE_FOREVER, NULL));
    OK(halcyte_wait(point, 0, &done));
    CHECK(done);
    OK(halcyte_readback_wait(bytes, found, sizeof found));
    CHECK(!memcmp(found, WORDS(2, 7, 0, 9, 0, 0, 7, 8)));
    uint64_t stamps[3];
    OK(halcyte_readback_wait(times, stamps, sizeof stamps));
    CHECK(stamps[0] <= stamps[1] && stamps[1] != UINT64_MAX && stamps[2] == UINT64_MAX);
    OK(halcyte_readback_release(bytes));
    OK(halcyte_readback_release(times));
}

static HalcyteStatus add_once(HalcyteEncoder encoder, void *args) {
    return halcyte_dispatch(encoder, add, args, sizeof(Add), 1, 1, 1);
}

static void a_recording_replays_alone_and_in_a_batch(void) {
    Add args = {.words = span(WORDS(1, 2)), .value = 10};
    HalcyteRecording recording;
    OK(halcyte_compute_pipeline_prepare_merged(add, NULL));
    OK(halcyte_recording_create(device, HALCYTE_QUEUE_MAIN, add_once, &args, &recording));
    OK(halcyte_recording_submit(device, recording, NULL));
    HalcyteWork work[] = {{.recording = recording}, {.encoder = begin()}, {.recording = recording}};
    OK(halcyte_write_buffer(work[1].encoder, args.words.buffer, 0, WORDS(100)));
    HalcyteWork twice[] = {work[1], work[1]};
    FAILS(INVALID, "an encoder twice", halcyte_submit_batch(device, twice, COUNT(twice), NULL));
    OK(halcyte_submit_batch(device, work, COUNT(work), NULL));
    OK(halcyte_recording_release(recording));
    HOLDS(args.words.buffer, 110, 32);
}

static void another_queue_gives_a_point_to_wait_for(void) {
    Add args = {.words.buffer = buffer_with((HalcyteBufferDesc){.size = 4, .shared = true}), .value = 3};
    HalcyteEncoder first, second = begin();
    HalcytePoint point;
    OK(halcyte_encoder_create(device, HALCYTE_QUEUE_COMPUTE, &first));
    OK(add_once(first, &args));
    OK(halcyte_submit(device, first, &point));
    CHECK(point.queue == HALCYTE_QUEUE_COMPUTE);
    OK(halcyte_encoder_wait_for(second, point));
    OK(add_once(second, &args));
    OK(halcyte_submit(device, second, NULL));
    HOLDS(args.words.buffer, 6);
}

static void reflection_describes_a_shader_and_its_constant_can_be_set(void) {
    HalcyteShader shader = compile("add.slang", ADD);
    HalcyteShaderInfo const *info;
    OK(halcyte_shader_info(shader, &info));
    HalcyteEntryPoint const *entry = info->entry_points;
    CHECK(!strcmp(entry->name, "main") && !entry->next && entry->stage == HALCYTE_STAGE_COMPUTE);
    CHECK(entry->workgroup_size[0] == 4 && entry->args->size == sizeof(Add));
    HalcyteType const *words = entry->args->fields, *value = words->next;
    CHECK(!strcmp(words->name, "words") && words->kind == HALCYTE_TYPE_KIND_SPAN && words->writable);
    CHECK(words->element->scalar == HALCYTE_SCALAR_U32 && value->offset == offsetof(Add, value) && !value->next);
    CHECK(!strcmp(info->constants->name, "SCALE") && info->constants->default_value == 1);

    HalcyteComputePipeline scaled;
    HalcyteComputePipelineDesc desc = {.shader = shader, .constants = &(HalcyteConstant){"SCALE", 7}, .constant_count = 1};
    OK(halcyte_compute_pipeline_create(device, &desc, &scaled));
    Add args = {.words = span(NULL, 4), .value = 3};
    HalcyteEncoder encoder = begin();
    OK(halcyte_dispatch(encoder, scaled, &args, sizeof args, 1, 1, 1));
    OK(halcyte_compute_pipeline_release(scaled));
    OK(halcyte_shader_release(shader));
    OK(halcyte_submit(device, encoder, NULL));
    HOLDS(args.words.buffer, 21);
}

/* Copies a value to the field of that name, and gives how many there were. */
static int set(uint8_t *args, HalcyteType const *type, char const *name, void const *value) {
    int found = 0;
    for (HalcyteType const *field = type->fields; field; field = field->next) {
        if (!strcmp(field->name, name)) found++, memcpy(args + field->offset, value, field->size);
    }
    return found;
}

static void wgsl_takes_arguments_that_are_built_from_reflection(void) {
    HalcyteComputePipeline pipeline = kernel("scale.wgsl", SOURCE(
        @group(0) @binding(0) var<uniform> factor: u32;
        @group(0) @binding(1) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) { words[id.x] *= factor; }
    ));
    HalcyteType const *type;
    OK(halcyte_compute_pipeline_args(pipeline, &type));
    uint8_t args[64] = {0};
    HalcyteSpan words = span(WORDS(2, 3));
    CHECK(set(args, type, "words", &words) == 1 && set(args, type, "factor", &(uint32_t){5}) == 1);
    HalcyteEncoder encoder = begin();
    OK(halcyte_dispatch(encoder, pipeline, args, type->size, 1, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    HOLDS(words.buffer, 10, 15);
    OK(halcyte_compute_pipeline_release(pipeline));
}

static void a_bundle_runs(char const *path) {
    static uint8_t bytes[1 << 18];
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    HalcyteComputePipelineDesc desc = {.entry = "main"};
    HalcyteComputePipeline pipeline;
    OK(halcyte_shader_from_bundle(bytes, size, &desc.shader));
    OK(halcyte_compute_pipeline_create(device, &desc, &pipeline));
    HalcyteSpan words = span(WORDS(4, 5));
    HalcyteEncoder encoder = begin();
    OK(halcyte_dispatch(encoder, pipeline, &words, sizeof words, 2, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    HOLDS(words.buffer, 16, 25);
    OK(halcyte_compute_pipeline_release(pipeline));
    OK(halcyte_shader_release(desc.shader));
}

static void references_storage_textures_and_large_arguments_reach_a_shader(void) {
    HalcyteComputePipeline pipeline = kernel("refs.slang", SOURCE(
        import halcyte;
        struct Args { uint many[40]; SpanRef<uint> words; TextureRef<uint4> image; RWTexture2D<uint4>.Handle target; };
        [shader("compute"), numthreads(1, 1, 1)] void main(uniform Args args) {
            args.target[uint2(0)] = args.many[39] + args.words.get()[1] + args.image.get().Load(int3(0)).x;
        }
    ));
    struct { uint32_t many[40]; HalcyteRef words, image; HalcyteTexture target; } args = {.many[39] = 100};
    HalcyteTextureDesc desc = {.format = HALCYTE_FORMAT_R32_UINT, .width = 1, .height = 1, .storage = true};
    args.target = texture(desc);
    desc.storage = false, desc.refs = true, desc.data = &(uint32_t){3}, desc.data_size = 4;
    OK(halcyte_texture_ref(texture(desc), &args.image));
    HalcyteBufferDesc words = {.size = 8, .data = (uint32_t[]){0, 20}, .refs = true};
    OK(halcyte_buffer_ref(buffer_with(words), &args.words));
    HalcyteEncoder encoder = begin();
    OK(halcyte_dispatch(encoder, pipeline, &args, sizeof args, 1, 1, 1));
    OK(halcyte_submit(device, encoder, NULL));
    SHOWS(args.target, 123);
    OK(halcyte_compute_pipeline_release(pipeline));
}

int main(int count, char **arguments) {
    start(arguments[0]);
    CHECK(count == 2 && !strcmp(halcyte_version(), HALCYTE_VERSION));
    HalcyteDeviceInfo info;
    OK(halcyte_device_info(device, &info));
    CHECK(*info.name && info.features & HALCYTE_FEATURE_COMPUTE && info.max_workgroups[0] >= 65535);
    add = kernel("add.slang", ADD);
    spans_offsets_and_slices_name_the_right_bytes();
    copies_indirect_counts_and_readbacks_keep_their_order();
    a_recording_replays_alone_and_in_a_batch();
    another_queue_gives_a_point_to_wait_for();
    reflection_describes_a_shader_and_its_constant_can_be_set();
    wgsl_takes_arguments_that_are_built_from_reflection();
    a_bundle_runs(arguments[1]);
    references_storage_textures_and_large_arguments_reach_a_shader();
    OK(halcyte_compute_pipeline_release(add));
    stop();
    return 0;
}
