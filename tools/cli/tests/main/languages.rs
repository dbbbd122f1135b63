//! `halcyte run` and `halcyte compile` on ordinary shaders.

use crate::Folder;

#[test]
fn inputs_go_by_the_names_in_the_code() {
    let folder = Folder::new("");
    folder.write("a.hlsl", "cbuffer Constants { float3 bias; bool negate; float scale[2]; }
        StructuredBuffer<float> x; RWStructuredBuffer<float> y;
        [[vk::constant_id(0)]] const int EXTRA = 0;
        [numthreads(8, 1, 1)] void main(uint i : SV_DispatchThreadID) { y[i] = (negate ? -1 : 1) * x[i] * scale[i % 2] + bias.z + EXTRA; }");
    folder.succeeds(
        "run a.hlsl --in x=1,2,3 --in bias=0,0,100 --in negate=true --in scale=2,3 --constant EXTRA=1000 --out y=y.npy",
    );
    assert_eq!(folder.array::<f32>("y.npy").1, [1098.0, 1094.0, 1094.0]);

    folder.write(
        "a.comp",
        "#version 450
        layout(binding = 0) uniform Params { float scale[2]; } params;
        layout(binding = 1) buffer Data { float values[]; } data;
        void main() { data.values[gl_GlobalInvocationID.x] *= params.scale[gl_GlobalInvocationID.x]; }",
    );
    folder.succeeds("compile a.comp -o a.hcb");
    folder.succeeds("run a.hcb --in data.values=1,2 --in params.scale=5,7 --out data.values=y.npy");
    assert_eq!(folder.array::<f32>("y.npy").1, [5.0, 14.0]);
    folder.fails("run a.comp --in scale=5,7 --out data.values=y.npy", 1, &["params (Params)"]);
    folder.fails("run a.comp --constant N=1 --threads 1", 1, &["no constant \"N\""]);
}

#[test]
fn wgsl_runs_with_no_slang_and_its_arrays_get_their_padding() {
    let folder = Folder::new("");
    folder.write(
        "a.wgsl",
        "struct Params { scale: f32, shift: vec3f }
        override extra: f32;
        @group(0) @binding(0) var<storage> params: Params;
        @group(0) @binding(1) var<storage> points: array<vec3f>;
        @group(0) @binding(2) var<storage, read_write> moved: array<vec3f>;
        @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
            moved[id.x] = points[id.x] * params.scale + params.shift + extra;
        }",
    );
    folder.write_array(
        "points.npy",
        "'<f4'",
        false,
        "2, 3",
        [1_f32, 2.0, 3.0, 4.0, 5.0, 6.0].into_iter().flat_map(f32::to_le_bytes),
    );
    let without_slang = |arguments| {
        let mut command = folder.command(arguments);
        command.env_remove("HALCYTE_SLANG").env_remove("VULKAN_SDK").env("HALCYTE_CACHE", folder.path("cache"));
        command
    };
    crate::fails(&mut without_slang("compile shader.slang -o a.hcb"), 1, &["Slang compiler was not found"]);
    crate::succeeds(&mut without_slang(
        "run a.wgsl --in points=points.npy --in params.scale=2 --in params.shift=10,20,30 --constant extra=0.5 --out moved=out.npy",
    ));
    assert_eq!(folder.array::<f32>("out.npy"), (vec![2, 3], vec![12.5, 24.5, 36.5, 18.5, 30.5, 42.5]));
}

#[test]
fn a_generic_entry_point_is_run_and_compiled_by_its_name() {
    let folder = Folder::new(
        "[numthreads(1, 1, 1)] void fill<T>(uniform RWStructuredBuffer<T> items, uniform T value) { items[0] = value; }",
    );
    folder.succeeds("run shader.slang --entry fill<int> --in value=-3 --size items=1 --out items=a.npy");
    folder.succeeds("compile shader.slang --entry fill<float>:compute -o a.hcb");
    folder.succeeds("run a.hcb --in value=0.5 --size items=1 --out items=b.npy");
    assert_eq!((folder.array::<i32>("a.npy").1, folder.array::<f32>("b.npy").1), (vec![-3], vec![0.5]));
}
