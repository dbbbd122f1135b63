import gc
import weakref

import numpy as np
import pytest
from conftest import ROOT, SAXPY

import halcyte

X = np.arange(4, dtype="f4")


class GivesCopies:
    def __array__(self, dtype=None, copy=None):
        return X.copy()


def test_slices_are_spans_that_a_kernel_stays_inside(device, saxpy):
    y = device.zeros(8)
    for _ in range(2):
        saxpy(x=device.buffer(X)[1:], y=y[2:4], a=1, threads=64)
    assert y.numpy().tolist() == [0, 0, 2, 4, 0, 0, 0, 0]


def test_an_array_of_any_strides_gets_the_result(saxpy):
    whole = np.ones((4, 6), "f4")
    expected = whole.copy()
    x = np.arange(8, dtype=">f4").reshape(2, 4).T
    expected[::-1, 1:5:2] += 2 * x
    saxpy(x=x, y=whole[::-1, 1:5:2], a=np.float32(2), threads=np.int64(8))
    assert np.array_equal(whole, expected)


def test_what_is_read_is_as_it_was_before_the_call(saxpy):
    a = X.copy()
    saxpy(x=a[:-1], y=a[1:], a=10, threads=3)
    assert a.tolist() == [0, 1, 12, 23]


def test_an_array_is_copied_when_it_is_given(device, saxpy):
    x, y = X.copy(), device.zeros(4)
    saxpy(x=x, y=y, a=1, threads=4)
    x[:] = -1
    saxpy(x=[10, 10, 10, 10], y=y, a=1, groups=1)
    assert y.numpy().tolist() == [10, 11, 12, 13]


def test_thousands_of_queued_calls_all_run(device, saxpy):
    x, y = device.buffer(X), device.zeros(4)
    for _ in range(40_000):
        saxpy(x=x, y=y, a=1.0, threads=4)
    assert np.array_equal(y.numpy(), 40_000 * X)


def test_a_known_kind_of_buffer_is_not_converted_again(device, saxpy, monkeypatch):
    saxpy(x=device.zeros(2), y=device.zeros(2), a=1.0, threads=2)
    monkeypatch.setattr(type(saxpy._signature), "convert", None)
    y = device.zeros(4)
    saxpy(x=device.buffer(X), y=y, a=3, threads=(4, 1))
    saxpy(x=device.buffer(X), y=y, a=1, groups=1)
    assert np.array_equal(y.numpy(), 4 * X)


def test_a_kernel_keeps_no_buffer_alive():
    device = halcyte.Device(memory_budget=6 << 20)
    saxpy = device.compile_shader("saxpy.slang", SAXPY).kernel()
    total = device.zeros(4)
    for _ in range(3):
        y = device.zeros(1 << 20)
        saxpy(x=X, y=y, a=1, threads=4)
        saxpy(x=y, y=total, a=1, threads=4)
        del y
        saxpy(x=np.ones(1 << 20, "f4"), y=total, a=1, threads=4)
    assert np.array_equal(total, 3 * (X + 1))
    gone = weakref.ref(device)
    gc.disable()
    del device, saxpy, total
    gc.enable()
    assert gone() is None


@pytest.fixture(scope="module")
def particles(kernel):
    declarations = "struct Particle { float3 position; uint stepCount; }"
    return kernel("SpanMut<Particle> p;", "args.p[i].position.z += 1; args.p[i].stepCount += 2;", declarations)


def test_records_match_by_name(device, particles):
    shuffled = np.array([(5, (1, 2, 3))], [("step_count", "u4"), ("position", "f4", 3)])
    particles(p=shuffled, threads=1)
    assert (shuffled["step_count"].tolist(), shuffled["position"].tolist()) == ([7], [[1, 2, 4]])
    buffer = device.zeros(2, particles.dtype("p"))
    particles(p=buffer[1:], threads=2)
    assert buffer.numpy()["stepCount"].tolist() == [0, 2]
    with pytest.raises(halcyte.Error, match="`p` is a SpanMut<Particle>"):
        particles(p=device.buffer(shuffled), threads=1)


@pytest.mark.parametrize(
    "dtype", [("f4", 4), [("position", "f4", 3), ("stepCount", "i4")], [("velocity", "f4", 3), ("stepCount", "u4")]]
)
def test_other_records_of_the_same_size_are_refused(particles, dtype):
    with pytest.raises(halcyte.Error, match="`p`"):
        particles(p=np.zeros(2, dtype), threads=1)


def test_vectors_need_their_axis_whatever_was_taken_before(device, kernel):
    flip = kernel("SpanMut<float4> v;", "args.v[i] = args.v[i].wzyx;")
    one, many = device.buffer(X), device.buffer([X, X])
    flip(v=one, threads=1)
    flip(v=many, threads=1)
    assert (one.numpy().tolist(), many.numpy().tolist()) == ([3, 2, 1, 0], [[3, 2, 1, 0]] * 2)
    for wrong in device.zeros(8), device.zeros((4, 2)), device.zeros((2, 4), "u4"), device.zeros(9)[1:].reshape(2, 4):
        with pytest.raises(halcyte.Error, match="`v`"):
            flip(v=wrong, threads=1)


def test_values_of_every_form_arrive(device, kernel):
    run = kernel(
        "SpanMut<float> o; float2x3 m; float3 v; Light lights[2]; int groups; bool on;",
        """let p = mul(args.m, args.v); args.o[0] = p.x; args.o[1] = p.y; args.o[2] = args.lights[1].color.y;
           args.o[3] = args.lights[0].power; args.o[4] = args.groups; args.o[5] = args.on ? 1 : 0;""",
        "struct Light { float2 color; uint power; }",
    )
    m, o = np.arange(6.0).reshape(2, 3), np.zeros(6, "f4")
    lights = [{"color": (0, 0), "power": 7}, ((1, 2), 0)]
    fields = {"o": o, "m": m, "v": (1, 10, 100), "lights": lights, "on": True}
    run({"groups": -3}, threads=1, **fields)
    assert o.tolist() == [*(m @ [1, 10, 100]), 2, 7, -3, 1]
    for name, wrong in [("m", m.T), ("v", (1, 2)), ("on", 1), ("lights", lights[:1])]:
        with pytest.raises(halcyte.Error, match=f"`{name}`"):
            run({"groups": 0}, threads=1, **{**fields, name: wrong})
    with pytest.raises(halcyte.Error, match=r"`lights\[1\].power` takes uint32, which cannot hold -1"):
        run({"groups": 0}, threads=1, **{**fields, "lights": [lights[0], ((1, 2), -1)]})


MATRICES = {
    "a.wgsl": """
        struct Params { m: mat2x3f, pair: array<mat3x3f, 2>, rows: array<vec3f, 3> }
        @group(0) @binding(0) var<uniform> p: Params;
        @group(0) @binding(1) var<storage, read_write> o: array<f32>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            o[i] = (p.pair[1] * (p.m * vec2f(1, 10)))[i] + p.rows[i].z;
        }""",
    "a.comp": """#version 450
        layout(local_size_x = 3) in;
        layout(binding = 0) uniform Params { mat2x3 m; mat3 pair[2]; vec3 rows[3]; } p;
        layout(binding = 1) buffer Out { float o[]; };
        void main() { uint i = gl_LocalInvocationIndex; o[i] = (p.pair[1] * (p.m * vec2(1, 10)))[i] + p.rows[i].z; }""",
    "a.hlsl": """
        struct Params { float3x2 m; float3x3 pair[2]; float3 rows[3]; }; ConstantBuffer<Params> p;
        RWStructuredBuffer<float> o;
        [numthreads(3, 1, 1)] void main(uint i: SV_GroupIndex) {
            o[i] = mul(p.pair[1], mul(p.m, float2(1, 10)))[i] + p.rows[i].z;
        }""",
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_is_given_by_rows_though_its_language_pads_it(device, name):
    m, pair, o = np.arange(6).reshape(3, 2), np.arange(18).reshape(2, 3, 3), np.zeros(3, "f4")
    device.compile_shader(name, MATRICES[name]).kernel()(p={"m": m, "pair": pair, "rows": pair[0]}, o=o, threads=3)
    assert np.array_equal(o, pair[1] @ m @ [1, 10] + pair[0, :, 2])


def test_integers_that_numpy_has_no_one_type_for_arrive(kernel):
    run = kernel(
        "SpanMut<uint64_t> o; uint64_t2 v; float f;", "args.o[i] = i < 2 ? args.v[i] : uint64_t(args.f / 1024);"
    )
    o = np.zeros(3, "u8")
    run(o=o, v=(2**64 - 1, 1), f=2**70, threads=3)
    assert o.tolist() == [2**64 - 1, 1, 2**60]
    for wrong in (2**64, 1), (2**63, -1), (2**63, 1.0):
        with pytest.raises(halcyte.Error, match="`v` takes uint64"):
            run(o=o, v=wrong, f=0, threads=3)


def test_numbers_arrive_the_same_with_and_without_converting(device, kernel):
    run = kernel(
        "SpanMut<int64_t> o; int64_t big; uint2 pair; int small; float f;",
        "args.o[0] = args.big; args.o[1] = args.pair.y; args.o[2] = args.small; args.o[3] = int64_t(args.f);",
    )
    for _ in range(2):
        o = device.zeros(4, "i8")
        run(o=o, big=-(2**40), pair=(1, 2**32 - 1), small=-5, f=6.0, threads=1)
        assert o.numpy().tolist() == [-(2**40), 2**32 - 1, -5, 6]
    good = {"o": o, "big": 0, "pair": (0, 0), "small": 0, "f": 0}
    for name, wrong in [("big", 2**63), ("pair", (0, -1)), ("small", 2**31), ("small", 1.0), ("f", 1e39), ("f", True)]:
        with pytest.raises(halcyte.Error, match=f"`{name}`"):
            run(**{**good, name: wrong}, threads=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": X.astype("f8")}, "`x` is a Span<float>, which takes float32, and was given ndarray of float64"),
        ({"x": X.view("u4")}, "`x`"),
        ({"x": X.tobytes()}, "`x`"),
        ({"x": 1.0}, "`x`"),
        ({"x": None}, "`x`"),
        ({"y": [1.0]}, "`y` is written"),
        ({"y": np.broadcast_to(X, (2, 4))}, "`y` is written"),
        ({"y": GivesCopies()}, "`y` is written, and GivesCopies gives NumPy only a copy"),
        ({"y": np.lib.stride_tricks.sliding_window_view(X.copy(), 2, writeable=True)}, "elements overlap"),
        ({"a": 10**400}, "`a` takes float32, which cannot hold"),
        ({"a": "2"}, "`a` takes float32"),
        ({"a": X}, "`a`"),
        ({"b": 1}, "no field `b`: the fields are x, y, a"),
        ({"threads": -1}, "`threads`"),
        ({"threads": 1.5}, "`threads`"),
        ({"threads": (1, 1, 1, 1)}, "`threads`"),
        ({"threads": None}, "either `threads` or `groups`"),
        ({"groups": 1}, "either `threads` or `groups`"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_runs(device, saxpy, change, message):
    x, y = device.buffer(X), device.zeros(4)
    with pytest.raises(halcyte.Error, match=message):
        saxpy(**{"x": x, "y": y, "a": 1.0, "threads": 4, **change})
    assert not y.numpy().any()


def test_a_missing_field_and_another_devices_buffer_are_named(device, saxpy):
    with pytest.raises(halcyte.Error, match="no value was given for `a`"):
        saxpy(x=X, y=device.zeros(4), threads=4)
    with pytest.raises(halcyte.Error, match="`y` belongs to another device"):
        saxpy(x=device.zeros(4), y=halcyte.Device().zeros(4), a=1.0, threads=4)


def test_a_count_is_never_taken_for_the_field_of_its_name(device, kernel):
    run, o = kernel("SpanMut<uint> o; uint threads;", "args.o[0] = args.threads;"), device.zeros(1, "u4")
    run({"threads": 7}, o=o, threads=1)
    for extra in {}, {"stray": 1}, {"groups": 1}:
        with pytest.raises(halcyte.Error):
            run(o=o, threads=1, **extra)
    assert o.item() == 7


def test_the_gpu_can_count_the_groups(device, saxpy):
    y = device.zeros(200)
    saxpy(x=np.ones(200, "f4"), y=y, a=1, groups=device.buffer([2, 1, 1], "u4"))
    assert y.numpy().sum() == 128


def test_a_table_holds_stored_references(device, kernel):
    run = kernel(
        "Span<Entry> table; SpanMut<float> o;",
        "args.o[i] = args.table[i].numbers.get()[1] + args.table[i].image.get().Load(int3(0)).x;",
        "struct Entry { SpanRef<float> numbers; TextureRef<float4> image; }",
    )
    numbers, image = device.buffer(X, refs=True), device.texture(np.full((1, 1), 20, "f4"), refs=True)
    table, o = np.zeros(2, run.dtype("table")), np.ones(2, "f4")
    table[0] = numbers.ref(), image.ref()
    run(table=table, o=o, threads=2)
    assert o.tolist() == [21, 0]


SOURCES = {
    "a.wgsl": """
        struct Params { scale: f32 }
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] *= params.scale; }""",
    "a.hlsl": """
        struct Params { float scale; }; ConstantBuffer<Params> params; RWStructuredBuffer<float> y;
        [numthreads(4, 1, 1)] void main(uint3 id: SV_DispatchThreadID) { y[id.x] *= params.scale; }""",
    "a.comp": """#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) uniform Params { float scale; } params;
        layout(binding = 1) buffer Data { float values[]; } y;
        void main() { y.values[gl_GlobalInvocationID.x] *= params.scale; }""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_language_runs(device, name):
    y = X.copy()
    device.compile_shader(name, SOURCES[name]).kernel()(y=y, params={"scale": 3}, threads=4)
    assert np.array_equal(y, 3 * X)


def test_spirv_runs_from_a_file_and_from_bytes(device):
    path = ROOT / "crates/halcyte-python/tests/double.spv"
    y = X.copy()
    for shader in device.load_shader(path), device.compile_shader("double.spv", path.read_bytes()):
        shader.kernel()(y=y, threads=4)
    assert np.array_equal(y, 4 * X)


def test_padded_elements_show_their_padding(device):
    source = """
        struct Item { weight: f32, position: vec3f }
        @group(0) @binding(0) var<storage> items: array<Item>;
        @group(0) @binding(1) var<storage, read_write> o: array<vec3f>;
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
            o[id.x] = items[id.x].weight * items[id.x].position;
        }"""
    run = device.compile_shader("padded.wgsl", source).kernel()
    items, o = (
        np.array([(1, (1, 2, 3)), (2, (4, 5, 6))], [("weight", "f4"), ("position", "f4", 3)]),
        np.zeros((2, 4), "f4"),
    )
    run(items=items, o=o, threads=2)
    assert (run.dtype("items").itemsize, o[:, :3].tolist()) == (32, [[1, 2, 3], [8, 10, 12]])
    with pytest.raises(halcyte.Error, match=r"`o`.*shape \(..., 4\)"):
        run(items=items, o=np.zeros((4, 3), "f4"), threads=2)


def test_defines_imports_generics_and_constants_reach_the_shader(device, tmp_path):
    (tmp_path / "helper.slang").write_text("public int hundred() { return 100; }")
    source = """
        import helper;
        [SpecializationConstant] const int C = 1;
        [numthreads(1, 1, 1)] void put<let N: int>(uniform RWStructuredBuffer<int> o) { o[0] = hundred() + D + N + C; }"""
    options = {"defines": {"D": 20}, "entries": {"put<3>": "compute"}, "include_dirs": [tmp_path]}
    o = np.zeros(1, "i4")
    device.compile_shader("put.slang", source, **options).kernel(constants={"C": 4000})(o=o, threads=1)
    assert o[0] == 4123


def test_numpys_scalars_are_defines_and_constants(device):
    source = """
        [SpecializationConstant] const float C = 1;
        [shader("compute"), numthreads(1, 1, 1)] void main(uniform RWStructuredBuffer<float> o) {
        #if ON
            o[0] = C;
        #endif
        }"""
    shader, o = device.compile_shader("on.slang", source, defines={"ON": np.True_}), np.zeros(1, "f4")
    shader.kernel(constants={"C": np.float64(2.5)})(o=o, threads=1)
    assert o[0] == 2.5
    with pytest.raises(halcyte.Error, match="`C` takes float32, which cannot hold"):
        shader.kernel(constants={"C": 1e39})


def test_a_compile_error_has_its_line(device):
    with pytest.raises(halcyte.CompileError, match=r"bad.slang:2"):
        device.compile_shader("bad.slang", "\nint f() { return oops; }")
    with pytest.raises(halcyte.CompileError, match="absent.slang"):
        device.load_shader("absent.slang")


def test_a_kernel_that_needs_unsafe_rust_is_refused(kernel):
    with pytest.raises(halcyte.Error, match="unchecked"):
        kernel("SpanMut<float> o;", "args.o.storeUnchecked(i, 1);")


def test_slang_derives_the_examples_gradients(device):
    backward = device.load_shader(ROOT / "crates/halcyte-python/examples/activation.slang").kernel("backward")
    random = np.random.default_rng(1)
    x, dy, weights = random.random((5, 3), "f4"), random.random((5, 3), "f4"), random.random((3, 2), "f4")
    dx, dweights = np.zeros((5, 3), "f4"), np.zeros((5, 3, 2), "f4")
    backward(x=x, weights=weights, dy=dy, dx=dx, dweights=dweights, threads=15)
    frequency, gain = weights.T
    slope = dy * gain * np.sin(2 * frequency * x)
    assert np.allclose(dx, dy + slope * frequency, atol=1e-3)
    assert np.allclose(dweights, np.stack([slope * x, dy * np.sin(frequency * x) ** 2], -1), atol=1e-3)
