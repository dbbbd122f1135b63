import io

import numpy as np
import pytest
from PIL import Image

import halcyte

RGBA = np.random.default_rng(0).integers(0, 256, (4, 6, 4), "u1")
RED, GREEN, BLACK = [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 0, 255]


@pytest.mark.parametrize(
    ("array", "dimension", "format"),
    [
        (RGBA, "2d", "rgba8_unorm"),
        (RGBA.transpose(1, 0, 2)[::-1], "2d", "rgba8_unorm"),
        (RGBA[..., 0].astype("f4"), "2d", "r32_float"),
        (RGBA[..., :2].astype("f2"), "2d", "rg16_float"),
        (RGBA[0].astype("i4"), "1d", "rgba32_sint"),
        (RGBA.astype("u4"), "3d", "r32_uint"),
        (RGBA, "2d_array", "r8_unorm"),
        (RGBA[:1], "2d_array", "r8_unorm"),
        (RGBA.reshape(6, 2, 2, 4), "cube", "rgba8_unorm"),
    ],
)
def test_an_array_chooses_a_format_and_comes_back_equal(device, array, dimension, format):
    texture = device.texture(array, dimension=dimension)
    assert texture.format == format and np.array_equal(texture.numpy(), array)


@pytest.mark.parametrize("format", ["rgba8_unorm_srgb", "bgra8_unorm"])
def test_a_picture_goes_to_a_texture_to_pillow_and_to_a_notebook(device, format):
    texture = device.texture(Image.fromarray(RGBA[..., :3]), format)
    for picture in texture.to_pil(), Image.open(io.BytesIO(texture._repr_png_())):
        assert np.array_equal(np.asarray(picture), np.dstack([RGBA[..., :3], np.full((4, 6), 255)]))


@pytest.mark.parametrize(("mode", "dtype"), [("I;16", "<u2"), ("I;16B", ">u2")])
def test_a_picture_of_16_bits_keeps_them(device, mode, dtype):
    picture = Image.frombytes(mode, (2, 1), np.array([1, 40_000], dtype).tobytes())
    assert device.texture(picture).numpy().tolist() == [[1, 40_000]]


def test_floats_are_clipped_for_a_picture_and_integers_are_none(device):
    assert np.asarray(device.texture(np.array([[-1, 0.2, 9, np.nan]], "f4")).to_pil()).tolist() == [[0, 51, 255, 0]]
    assert device.texture(RGBA.astype("u4"))._repr_png_() is None


def test_views_name_mips_and_layers(device):
    layers = np.array([[[0, 2], [4, 6]], [[1, 1], [1, 1]]], "f2")
    texture = device.texture(layers, dimension="2d_array", mips="all")
    texture.layer(1).mip(1).write(np.full((1, 1), 9, "f2"))
    assert texture.mip(1).numpy().tolist() == [[[3]], [[9]]]
    assert np.array_equal(texture.layer(1).numpy(), layers[1])


def test_texels_are_copied_blitted_and_cleared(device):
    a, b = (device.create_texture("rgba8_unorm", 6, 4) for _ in range(2))
    buffer, large = device.zeros(RGBA.shape, "u1"), device.create_texture("rgba8_unorm", 12, 8, attachment=True)
    device.copy(device.buffer(RGBA), a)
    device.copy(a, b)
    device.clear(a)
    device.copy(b, buffer)
    device.blit(b, large, "nearest")
    assert np.array_equal(buffer, RGBA) and np.array_equal(large.numpy()[::2, ::2], RGBA) and not a.numpy().any()


def test_a_kernel_samples_and_writes_textures_and_arrays(device, kernel):
    run = kernel(
        "Texture2D<float4>.Handle source; SamplerState.Handle sampler; RWTexture2D<float4>.Handle target;",
        "args.target[id.xy] = args.source.SampleLevel(args.sampler, (id.xy + 0.5) / float2(6, 4), 0).bgra;",
    )
    sampler, texture, array = device.sampler("nearest"), device.texture(0 * RGBA, storage=True), 0 * RGBA
    run(source=device.texture(RGBA), sampler=sampler, target=texture, threads=(6, 4))
    run(source=Image.fromarray(RGBA), sampler=sampler, target=array[::-1], threads=(6, 4))
    assert np.array_equal(texture, RGBA[..., [2, 1, 0, 3]]) and np.array_equal(array[::-1], texture)
    good = {"source": RGBA, "sampler": sampler, "target": texture}
    wrong = [
        ("source", RGBA.astype("u4")),
        ("source", RGBA[0, 0]),
        ("sampler", texture),
        ("target", device.texture(RGBA)),
        ("target", device.buffer(RGBA)),
    ]
    for name, value in [*wrong, ("target", Image.fromarray(RGBA)), ("source", device.zeros(4, "f8"))]:
        with pytest.raises(halcyte.Error, match=f"`{name}`"):
            run(**{**good, name: value}, threads=1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda device: device.texture(np.zeros((2, 2))), "float64"),
        (lambda device: device.texture(RGBA, "r32_uint"), "`data` must have uint32"),
        (lambda device: device.texture(RGBA, "pink"), "`format`.*rgba8_unorm"),
        (lambda device: device.create_texture("r8_unorm", 0, 0), "0"),
        (lambda device: device.create_texture("r8_unorm", 2**32 - 1, 2**32 - 1, mips="all"), "limit"),
        (lambda device: device.create_texture("r8_unorm", 2, 2, 2), "`dimension`"),
        (lambda device: device.texture(RGBA).mip(1), "`mip`"),
        (lambda device: device.sampler("cubic"), "nearest, linear"),
    ],
)
def test_misuse_is_an_error_that_says_what_is_wrong(device, misuse, message):
    with pytest.raises(halcyte.Error, match=message):
        misuse(device)


FLAT = """
import halcyte;
struct Args { Span<float2> corners; float4 color; float z; }
[shader("vertex")]
float4 vertex(uint id: SV_VertexID, uniform Args args): SV_Position { return float4(args.corners[id], args.z, 1); }
[shader("fragment")]
float4 fragment(uniform Args args): SV_Target { return args.color; }
"""
WHOLE = [(-1, -1), (3, -1), (-1, 3)]


@pytest.fixture(scope="module")
def flat(device):
    return device.compile_shader("flat.slang", FLAT)


def test_the_nearer_draw_wins_whatever_the_order(device, flat):
    color = device.create_texture("rgba8_unorm", 2, 1, attachment=True)
    depth = device.create_texture("depth32_float", 2, 1, attachment=True)
    pipeline = flat.render_pipeline(color=color.format, depth=depth.format)
    left = device.buffer([(-1, -1), (0, -1), (0, 1), (-1, 1)], "f4")
    with device.render_pass(color, depth, clear=(0, 0, 0, 1)) as render:
        indices = np.array([0, 1, 2, 0, 2, 3], "u2")
        render.draw_indexed(pipeline, indices, corners=left, color=(1, 0, 0, 1), z=0.25)
        render.draw(pipeline, 3, corners=WHOLE, color=(0, 1, 0, 1), z=0.5)
    assert (color.numpy().tolist(), depth.numpy().tolist()) == ([[RED, GREEN]], [[0.25, 0.5]])


def test_samples_are_blended_scissored_and_resolved(device, flat):
    many, one = (device.create_texture("rgba8_unorm", 2, 1, samples=samples, attachment=True) for samples in (4, 1))
    pipeline = flat.render_pipeline(color=one.format, samples=4, blend="add")
    with device.render_pass(many, clear=(0, 0, 0, 1), resolve=one) as render:
        render.set_scissor(1, 0, 1, 1)
        render.draw(pipeline, range(3), 3, corners=WHOLE, color=(0.2, 0, 0, 0), z=0)
    assert one.numpy().tolist() == [[BLACK, [153, 0, 0, 255]]]


def test_attributes_come_from_records(device):
    source = """
        struct Out { @builtin(position) position: vec4f, @location(0) color: vec4f }
        @vertex fn vertex(@location(0) corner: vec2f, @location(1) color: vec4f) -> Out {
            return Out(vec4f(corner, 0, 1), color);
        }
        @fragment fn fragment(in: Out) -> @location(0) vec4f { return in.color; }"""
    shader, target = device.compile_shader("attributes.wgsl", source), device.texture(0 * RGBA, attachment=True)
    plain = shader.render_pipeline(color=target.format)
    vertices = np.array([(corner, (1, 0, 0, 1)) for corner in WHOLE], plain.dtype("vertices"))
    with device.render_pass(target) as render:
        render.draw(plain, 3, vertices=vertices)
    assert (target.numpy() == RED).all()

    tints = np.array([(RED,), (GREEN,)], {"names": ["color"], "formats": [("u1", 4)], "itemsize": 8})
    buffers = {"vertex_buffers": {"corner": ("f4", 2)}, "instance_buffers": {"tints": tints.dtype}}
    packed = shader.render_pipeline(color=target.format, normalized=["color"], **buffers)
    with device.render_pass(target) as render:
        render.draw(packed, 3, range(1, 2), corner=np.array(WHOLE, "f4"), tints=device.buffer(tints))
    assert (target.numpy() == GREEN).all()


def test_a_draw_writes_what_its_pass_lists(device, flat):
    source = """
        RWStructuredBuffer<uint> total;
        [shader("fragment")] float4 count(): SV_Target { InterlockedAdd(total[0], 1); return 0; }"""
    target, total = device.texture(RGBA, attachment=True), device.zeros(1, "u4")
    pipeline = flat.render_pipeline(fragment=device.compile_shader("count.slang", source), color=target.format)
    fields = {
        name: value for name, value in {"corners": WHOLE, "z": 0, "color": RED}.items() if name in pipeline.fields
    }
    with device.render_pass(target, writes=[total]) as render:
        render.draw(pipeline, 3, total=total, **fields)
        with pytest.raises(halcyte.Error, match="`total` is written"):
            render.draw(pipeline, 3, total=np.zeros(1, "u4"), **fields)
    assert total.item() == 24
    # One buffer needs no list.
    totals = device.zeros(2, "u4")
    with device.render_pass(target, writes=totals[0]) as render:
        render.draw(pipeline, 3, total=totals[0], **fields)
    assert totals.numpy().tolist() == [24, 0]


def test_a_pass_has_its_encoder_to_itself_until_it_ends(device, flat):
    target, encoder = device.texture(RGBA, attachment=True), device.encoder()
    pipeline = flat.render_pipeline(color=target.format)
    with pytest.raises(halcyte.Error), encoder.render_pass(device.texture(RGBA)):
        pass
    with encoder.render_pass(target, clear=(0, 1, 0, 1)) as first:
        for misuse in encoder.submit, lambda: encoder.clear(target), encoder.render_pass(target).__enter__:
            with pytest.raises(halcyte.Error, match="render pass open"):
                misuse()
    with encoder.render_pass(target), pytest.raises(halcyte.Error, match="has ended"):
        first.draw(pipeline, 3, corners=WHOLE, color=(1, 0, 0, 1), z=0)
    encoder.submit()
    assert (target.numpy() == GREEN).all()


def test_a_recording_that_leaves_a_pass_open_is_refused(device):
    target, left_open = device.texture(RGBA, attachment=True), []

    def record(encoder):
        left_open.append(encoder.render_pass(target))
        left_open.append(left_open[0].__enter__())

    with pytest.raises(halcyte.Error, match="render pass open"):
        device.record(record)
    with pytest.raises(halcyte.Error, match="has ended"):
        left_open[1].set_scissor(0, 0, 1, 1)
