#include <pthread.h>

#include "common.h"

static uint32_t const RED = 0xff0000ff, GREEN = 0xff00ff00, BLUE = 0xffff0000;

static HalcyteTexture target(uint32_t width) {
    return texture((HalcyteTextureDesc){.width = width, .height = 1, .attachment = true});
}

static void finish(HalcyteEncoder encoder, HalcytePass pass) {
    OK(halcyte_pass_end(pass));
    OK(halcyte_submit(device, encoder, NULL));
}

/* Each instance is a quad over the whole target, at its own depth and with its own tint of a sampled texture. */
static char const QUADS[] = SOURCE(
    struct Args { Texture2D<float4>.Handle image; SamplerState.Handle sampler; };
    struct Varyings { float4 position: SV_Position; float2 uv: UV; float4 tint: TINT; };
    [shader("vertex")] Varyings vertex(float2 uv: UV, float depth: DEPTH, float4 tint: TINT) {
        return { float4(uv * 2 - 1, depth, 1), uv * 2, tint };
    }
    [shader("fragment")] float4 fragment(Varyings input, uniform Args args): SV_Target {
        return args.image.Sample(args.sampler, input.uv) * input.tint;
    }
);
typedef struct { HalcyteTexture image; HalcyteSampler sampler; HalcyteSpan vertices, instances; } Quads;
typedef struct { uint32_t unused, tint; float depth; uint32_t unused_too; } Instance;

static void indexed_instances_are_sampled_and_tested_for_depth(void) {
    HalcyteAttribute uv = {.name = "uv", .component = HALCYTE_COMPONENT_UNORM16, .count = 2};
    HalcyteAttribute each[] = {
        {.location = 1, .offset = offsetof(Instance, depth), .count = 1},
        {.name = "tint", .offset = offsetof(Instance, tint), .component = HALCYTE_COMPONENT_UNORM8, .count = 4},
    };
    HalcyteVertexBuffer buffers[] = {
        {.attributes = &uv, .attribute_count = 1},
        {.name = "instances", .attributes = each, .attribute_count = 2, .stride = sizeof(Instance), .per_instance = true},
    };
    HalcyteField fields[] = {
        HALCYTE_FIELD(Quads, image), HALCYTE_FIELD(Quads, sampler),
        HALCYTE_FIELD(Quads, vertices), HALCYTE_FIELD(Quads, instances),
    };
    HalcyteRenderPipeline pipeline = render_pipeline(QUADS, (HalcyteRenderPipelineDesc){
        .vertex_buffers = buffers, .vertex_buffer_count = 2, .fields = fields, .field_count = 4,
        .depth_stencil.format = HALCYTE_FORMAT_DEPTH32_FLOAT, .primitive.cull = HALCYTE_FACE_BACK,
    });
    uint16_t corners[4][2] = {{0, 0}, {65535, 0}, {65535, 65535}, {0, 65535}}, narrow[] = {0, 1, 2, 0, 2, 3};
    Instance instances[] = {{.tint = RED, .depth = 0.6f}, {.tint = GREEN, .depth = 0.4f}, {.tint = BLUE, .depth = 0.8f}};
    Quads args = {.vertices = span(corners, sizeof corners), .instances = span(instances, sizeof instances)};
    args.image = texture((HalcyteTextureDesc){.width = 2, .height = 1, .data = (uint32_t[]){~0u, 0}, .data_size = 8});
    HalcyteSamplerDesc sampler = {
        .mag_filter = HALCYTE_FILTER_NEAREST, .min_filter = HALCYTE_FILTER_NEAREST,
        .address_modes = {HALCYTE_ADDRESS_MODE_REPEAT},
    };
    OK(halcyte_sampler_create(device, &sampler, &args.sampler));
    HalcyteIndices indices = {span(narrow, sizeof narrow), HALCYTE_INDEX_FORMAT_U16};
    HalcyteIndices backwards = {span(WORDS(2, 1, 0, 3, 2, 0)), HALCYTE_INDEX_FORMAT_U32};
    HalcyteDrawIndexed all = {.index_count = 6, .instance_count = 3};
    HalcyteDrawIndexed last = {.index_count = 6, .instance_count = 1, .first_instance = 2};

    HalcyteColorAttachment color = {.texture = target(4)};
    HalcytePassDesc desc = {.colors = &color, .color_count = 1, .query_count = 1};
    desc.depth.texture =
        texture((HalcyteTextureDesc){.format = HALCYTE_FORMAT_DEPTH32_FLOAT, .width = 4, .height = 1, .transient = true});
    uint32_t const expected[] = {GREEN, RED, 0, 0, BLUE};
    for (size_t way = 0; way < COUNT(expected); way++) {
        HalcyteEncoder encoder = begin();
        HalcytePass pass;
        HalcyteIndirectDraws draws;
        HalcyteReadback samples;
        HalcyteIndirectDesc indirect = {.draws = span(&last, sizeof last), .indices = indices};
        OK(halcyte_indirect_draws_create(encoder, &indirect, &draws));
        float near = 0.1f;
        desc.depth.clear = way == 3 ? &near : NULL;
        OK(halcyte_pass_begin(encoder, &desc, &pass));
        OK(halcyte_pass_begin_occlusion_query(pass, 0));
        HalcyteIndices const *used = way == 2 ? &backwards : &indices;
        if (way < 4) OK(halcyte_draw_indexed(pass, pipeline, &args, sizeof args, used, way == 1 ? NULL : &all));
        if (way == 4) OK(halcyte_draw_indirect(pass, pipeline, &args, sizeof args, draws));
        OK(halcyte_pass_end_occlusion_query(pass));
        OK(halcyte_pass_end(pass));
        OK(halcyte_read_occlusion(encoder, 0, 1, &samples));
        OK(halcyte_submit(device, encoder, NULL));
        SHOWS(color.texture, expected[way], 0, expected[way], 0);
        uint64_t passed;
        OK(halcyte_readback_wait(samples, &passed, sizeof passed));
        CHECK((passed > 0) == (expected[way] != 0));
        OK(halcyte_readback_release(samples));
        OK(halcyte_indirect_draws_release(draws));
    }
    OK(halcyte_sampler_release(args.sampler));
    OK(halcyte_render_pipeline_release(pipeline));
}

/* Fills the target, and counts its instances. */
static char const FILL[] = SOURCE(
    import halcyte;
    struct Args { float4 color; SpanMut<uint> count; };
    [shader("vertex")] float4 vertex(uint id: SV_VertexID): SV_Position {
        return float4(4.0 * (id & 1) - 1, 4.0 * (id >> 1) - 1, 0, 1);
    }
    [shader("fragment")] float4 fragment(uniform Args args): SV_Target { args.count.atomicAdd(0, 1); return args.color; }
);
typedef struct { float color[4]; HalcyteSpan count; } Fill;

static void blending_stencil_scissor_and_viewport_choose_what_is_drawn(void) {
    HalcyteDepthStencil stencil = {.format = HALCYTE_FORMAT_DEPTH32_FLOAT_STENCIL8, .compare = HALCYTE_COMPARE_ALWAYS};
    stencil.stencil_front.pass = HALCYTE_STENCIL_OP_REPLACE;
    HalcyteRenderPipeline mark = render_pipeline(FILL, (HalcyteRenderPipelineDesc){.depth_stencil = stencil});
    stencil.stencil_front = (HalcyteStencilFace){.compare = HALCYTE_COMPARE_EQUAL};
    HalcyteColorTarget adds = {.format = HALCYTE_FORMAT_RGBA8_UNORM, .keep_channels = 4 + 8};
    adds.color = (HalcyteBlend){.src = HALCYTE_BLEND_FACTOR_CONSTANT, .dst = HALCYTE_BLEND_FACTOR_ONE};
    HalcyteRenderPipeline add = render_pipeline(FILL, (HalcyteRenderPipelineDesc){.depth_stencil = stencil, .colors = &adds});

    Fill args = {{1, 0, 0, 1}, span(NULL, 4)};
    HalcyteColorAttachment color = {.texture = target(4)};
    HalcytePassDesc desc = {.colors = &color, .color_count = 1, .written_spans = &args.count, .written_span_count = 1};
    desc.depth.texture = texture((HalcyteTextureDesc){.format = stencil.format, .width = 4, .height = 1, .transient = true});
    HalcyteEncoder encoder = begin();
    HalcytePass pass;
    OK(halcyte_pass_begin(encoder, &desc, &pass));
    OK(halcyte_pass_push_debug_group(pass, "marks"));
    OK(halcyte_pass_set_stencil_reference(pass, 5));
    OK(halcyte_pass_set_scissor(pass, 1, 0, 2, 1));
    OK(halcyte_draw_instanced(pass, mark, &args, sizeof args, &(HalcyteDraw){.vertex_count = 3, .instance_count = 3}));
    OK(halcyte_pass_pop_debug_group(pass));
    OK(halcyte_pass_set_scissor(pass, 0, 0, 4, 1));
    OK(halcyte_pass_set_viewport(pass, 2, 0, 2, 1, 0, 1));
    OK(halcyte_pass_set_blend_constant(pass, 0, 1, 1, 1));
    args = (Fill){{1, 1, 1, 0}, {args.count.buffer, 4, 0}};
    OK(halcyte_draw(pass, add, &args, sizeof args, 0, 3));
    finish(encoder, pass);
    SHOWS(color.texture, 0, RED, RED | GREEN, 0);
    HOLDS(args.count.buffer, 6);
    OK(halcyte_render_pipeline_release(mark));
    OK(halcyte_render_pipeline_release(add));
}

enum { COLUMNS = 600, PARTS = 3 };
static HalcyteRenderPipeline column;
static HalcyteTexture colors[3];
static HalcytePass parts[PARTS];

static void *draw_part(void *part) {
    HalcytePass *pass = part;
    for (uint32_t x = (uint32_t)(pass - parts); x < COLUMNS; x += PARTS) {
        OK(halcyte_draw(*pass, column, &(Column){x, COLUMNS, colors[x % 7 % 3]}, sizeof(Column), 0, 3));
    }
    OK(halcyte_pass_end(*pass));
    return NULL;
}

static void threads_draw_many_materials_in_one_pass(void) {
    uint32_t const values[] = {RED, GREEN, BLUE};
    uint32_t expected[COLUMNS];
    for (int index = 0; index < 3; index++) colors[index] = texel(values[index]);
    for (int x = 0; x < COLUMNS; x++) expected[x] = values[x % 7 % 3];
    column = render_pipeline(COLUMN, (HalcyteRenderPipelineDesc){.label = "column"});
    HalcyteDeviceInfo info;
    bool merges;
    OK(halcyte_device_info(device, &info));
    OK(halcyte_render_pipeline_prepare_merged(column, &merges));
    CHECK(merges == ((info.features & HALCYTE_FEATURE_MULTI_DRAW) != 0));
    HalcyteColorAttachment color = {.texture = target(COLUMNS)};
    HalcyteEncoder encoder = begin();
    OK(halcyte_pass_begin_split(encoder, &(HalcytePassDesc){.colors = &color, .color_count = 1}, PARTS, parts));
    pthread_t threads[PARTS];
    for (int part = 0; part < PARTS; part++) CHECK(!pthread_create(&threads[part], NULL, draw_part, &parts[part]));
    for (int part = 0; part < PARTS; part++) CHECK(!pthread_join(threads[part], NULL));
    OK(halcyte_submit(device, encoder, NULL));
    CHECK(region_holds((HalcyteRegion){.texture = color.texture}, expected, sizeof expected));
    OK(halcyte_render_pipeline_release(column));
}

/* As COLUMN, with the colour in the arguments themselves or in a span. */
#define COLUMN_OF(field, value) SOURCE( \
    import halcyte; \
    struct Args { uint x; uint width; field; }; \
    [shader("vertex")] float4 vertex(uint id: SV_VertexID, uniform Args args): SV_Position { \
        return float4((args.x + 1.5 * (id & 1)) * 2 / args.width - 1, 1 - 3.0 * (id >> 1), 0, 1); \
    } \
    [shader("fragment")] float4 fragment(uniform Args args): SV_Target { return unpackUnorm4x8ToFloat(value); })

static void a_long_run_draws_each_kind_of_struct_and_refuses_what_a_first_draw_would(void) {
    HalcyteRenderPipeline pipelines[] = {
        render_pipeline(COLUMN_OF(uint2 color, args.color.x), (HalcyteRenderPipelineDesc){.label = "data"}),
        render_pipeline(COLUMN, (HalcyteRenderPipelineDesc){.label = "texture"}),
        render_pipeline(COLUMN_OF(Span<uint> color, args.color[0]), (HalcyteRenderPipelineDesc){.label = "span"}),
        render_pipeline(COLUMN_OF(Texture2D<float4>.Handle images[2], packUnorm4x8(args.images[1].Load(int3(0)))),
                        (HalcyteRenderPipelineDesc){.label = "textures"}),
    };
    enum { RUN = 320, KINDS = COUNT(pipelines), WIDTH = KINDS * RUN };
    uint32_t const values[] = {RED, GREEN, BLUE};
    uint32_t expected[WIDTH];
    HalcyteBuffer palette = span(values, sizeof values).buffer;
    HalcyteTexture image = target(WIDTH), released, foreign;
    HalcyteTextureDesc small = {.format = HALCYTE_FORMAT_RGBA8_UNORM, .width = 1, .height = 1};
    HalcyteDevice other;
    OK(halcyte_device_create(NULL, &other));
    OK(halcyte_texture_create(other, &small, &foreign));
    OK(halcyte_texture_create(device, &small, &released));
    OK(halcyte_texture_release(released));
    small.format = HALCYTE_FORMAT_R32_UINT;
    HalcyteTexture integers = texture(small);
    for (int kind = 0; kind < KINDS; kind++) OK(halcyte_render_pipeline_prepare_merged(pipelines[kind], NULL));

    HalcyteEncoder encoder = begin();
    HalcytePass pass = pass_on(encoder, image);
    for (uint32_t x = 0; x < WIDTH; x++) {
        struct { uint32_t x, width; union { uint32_t color; HalcyteTexture images[2]; HalcyteSpan span; } as; } args;
        args.x = x, args.width = WIDTH;
        uint32_t kind = x / RUN, color = x % 7 % 3;
        size_t size = kind >= 2 ? 24 : 16;
        HalcyteRenderPipeline pipeline = pipelines[kind];
        if (kind == 0) args.as.color = values[color];
        if (kind == 1) args.as.images[0] = colors[color];
        if (kind == 2) args.as.span = (HalcyteSpan){palette, 4 * color, 4};
        if (kind == 3) args.as.images[0] = colors[0], args.as.images[1] = colors[color];
        expected[x] = x % 50 ? values[color] : 0;
        OK(halcyte_draw(pass, pipeline, &args, size, 0, x % 50 ? 3 : 0));
        if (x % 50) continue;
        FAILS(LAYOUT, "bytes", halcyte_draw(pass, pipeline, &args, size - 4, 0, 3));
        FAILS(INVALID, "`args` is null", halcyte_draw(pass, pipeline, NULL, size, 0, 3));
        FAILS(INVALID, "32 bits", halcyte_draw(pass, pipeline, &args, size, UINT32_MAX, 3));
        if (kind == 1) {
            FAILS(INVALID_HANDLE, "`image`", halcyte_draw(pass, pipeline, &(Column){x, WIDTH, released}, size, 0, 3));
            FAILS(WRONG_DEVICE, "device", halcyte_draw(pass, pipeline, &(Column){x, WIDTH, foreign}, size, 0, 3));
            FAILS(WRONG_TEXTURE_TYPE, "uint", halcyte_draw(pass, pipeline, &(Column){x, WIDTH, integers}, size, 0, 3));
            FAILS(CONFLICT, "sampled", halcyte_draw(pass, pipeline, &(Column){x, WIDTH, image}, size, 0, 3));
        }
        if (kind == 3) args.as.images[1] = released;
        if (kind == 3) FAILS(INVALID_HANDLE, "`images[1]`", halcyte_draw(pass, pipeline, &args, size, 0, 3));
        args.as.span.size = 16;
        if (kind == 2) FAILS(OUT_OF_RANGE, "16 bytes", halcyte_draw(pass, pipeline, &args, size, 0, 3));
    }
    finish(encoder, pass);
    CHECK(region_holds((HalcyteRegion){.texture = image}, expected, sizeof expected));
    for (int kind = 0; kind < KINDS; kind++) OK(halcyte_render_pipeline_release(pipelines[kind]));
    OK(halcyte_texture_release(foreign));
    OK(halcyte_device_release(other));
}

static void regions_views_mips_and_resolves_name_the_right_texels(void) {
    HalcyteTexture layers = texture((HalcyteTextureDesc){.width = 2, .height = 2, .layers = 2, .mips = HALCYTE_ALL_MIPS});
    HalcyteTexture row = target(2), view, stretched = target(3);
    HalcyteTextureInfo info;
    OK(halcyte_texture_view(layers, &(HalcyteViewDesc){.first_mip = 1, .first_layer = 1}, &view));
    OK(halcyte_texture_info(view, &info));
    CHECK(info.width == 1 && info.mips == 1 && info.layers == 1 && info.format == HALCYTE_FORMAT_RGBA8_UNORM);
    OK(halcyte_texture_write(&(HalcyteRegion){.texture = layers, .first_layer = 1}, WORDS(RED, RED, RED, RED)));

    HalcyteEncoder encoder = begin();
    HalcyteSpan copied = span(NULL, 4);
    HalcyteRegion corner = {.texture = layers, .layer_count = 1, .origin = {1, 1}};
    HalcyteRegion bottom = {.texture = layers, .layer_count = 1, .origin = {0, 1}};
    HalcyteReadback texels;
    OK(halcyte_generate_mips(encoder, layers));
    OK(halcyte_blit(encoder, view, stretched, HALCYTE_FILTER_NEAREST));
    OK(halcyte_clear_texture(encoder, view));
    OK(halcyte_copy_to_texture(encoder, span(WORDS(BLUE, BLUE)), &bottom));
    OK(halcyte_write_texture(encoder, &corner, WORDS(GREEN)));
    OK(halcyte_copy_from_texture(encoder, &corner, copied));
    OK(halcyte_copy_texture(encoder, &bottom, &(HalcyteRegion){.texture = row}));
    OK(halcyte_read_texture(encoder, &(HalcyteRegion){.texture = row}, &texels));

    HalcyteColorAttachment color = {.resolve = target(1), .clear = {0, 1, 0, 1}};
    HalcytePass pass;
    color.texture = texture((HalcyteTextureDesc){.width = 1, .height = 1, .samples = 4, .transient = true});
    OK(halcyte_pass_begin(encoder, &(HalcytePassDesc){.colors = &color, .color_count = 1}, &pass));
    OK(halcyte_pass_end(pass));
    HalcyteColorAttachment kept_color = {.texture = stretched, .load = HALCYTE_LOAD_KEEP};
    OK(halcyte_pass_begin(encoder, &(HalcytePassDesc){.colors = &kept_color, .color_count = 1}, &pass));
    finish(encoder, pass);

    uint32_t found[2];
    OK(halcyte_readback_wait(texels, found, sizeof found));
    CHECK(found[0] == BLUE && found[1] == GREEN);
    HOLDS(copied.buffer, GREEN);
    SHOWS(stretched, RED, RED, RED);
    SHOWS(color.resolve, GREEN);
    CHECK(region_holds((HalcyteRegion){.texture = layers, .mip = 1}, WORDS(0, 0)));
    OK(halcyte_readback_release(texels));
    OK(halcyte_texture_release(view));
}

int main(int count, char **arguments) {
    start(arguments[count - 1]);
    HalcyteFormatSupport support;
    OK(halcyte_device_format_support(device, HALCYTE_FORMAT_RGBA8_UNORM, &support));
    CHECK(support.attachment && support.blend && (support.sample_counts & 5) == 5);
    indexed_instances_are_sampled_and_tested_for_depth();
    blending_stencil_scissor_and_viewport_choose_what_is_drawn();
    threads_draw_many_materials_in_one_pass();
    a_long_run_draws_each_kind_of_struct_and_refuses_what_a_first_draw_would();
    regions_views_mips_and_resolves_name_the_right_texels();
    stop();
    return 0;
}
