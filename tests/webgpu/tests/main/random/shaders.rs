//! WGSL that hashes all that a pipeline is given, and writes the hash wherever it can.
//!
//! The results do not depend on the order of invocations. One invocation of a dispatch does all its work, and a fragment
//! only adds atomically, or stores what any other would. No access is out of bounds, as WebGPU leaves its result open.

use std::fmt::Write;

use wgpu::{
    BindGroupLayoutEntry as Entry, BindingType as T, BufferBindingType as B, SamplerBindingType, ShaderStages as S,
    StorageTextureAccess as A, TextureFormat as F, TextureSampleType, TextureViewDimension as V,
};

use super::pipelines::{Pipeline, Render};

/// The vertices whose attributes count. Every vertex buffer holds as many, whatever the indices say.
pub const VERTICES: u32 = 8;

const PRELUDE: &str = "
var<private> h: u32;
fn add(x: u32) { h = (h ^ x) * 0x9e3779b1u; h ^= h >> 15u; }
fn add4(x: vec4u) { add(x.x + 3u * x.y + 5u * x.z + 7u * x.w); }
fn any3() -> vec3u { return vec3u(h, h >> 10u, h >> 20u); }
fn bytes() -> vec4u { return (vec4u(h) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u); }
fn place() -> vec3f { return vec3f(bytes().xyz) / 128.0 - 0.501; }
";

fn scalar(sample_type: TextureSampleType) -> &'static str {
    match sample_type {
        TextureSampleType::Uint => "u32",
        TextureSampleType::Sint => "i32",
        _ => "f32",
    }
}

fn shape(dimension: V) -> &'static str {
    match dimension {
        V::D1 => "1d",
        V::D2 => "2d",
        V::D2Array => "2d_array",
        V::Cube => "cube",
        V::CubeArray => "cube_array",
        V::D3 => "3d",
    }
}

/// The hash as a texel of a format.
fn texel(format: F) -> &'static str {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => "bytes()",
        Some(TextureSampleType::Sint) => "(vec4i(bytes()) - 100)",
        _ => "(vec4f(bytes()) / 255.0)",
    }
}

fn declaration(name: &str, entry: &Entry, atomic: bool) -> String {
    let ty = match entry.ty {
        T::Buffer { ty: B::Uniform, .. } => return format!("var<uniform> {name}: array<vec4u, 2>"),
        T::Buffer { ty: B::Storage { read_only: true }, .. } => return format!("var<storage> {name}: array<u32>"),
        T::Buffer { .. } => {
            return format!("var<storage, read_write> {name}: array<{}>", if atomic { "atomic<u32>" } else { "u32" });
        }
        T::Sampler(SamplerBindingType::Comparison) => "sampler_comparison".into(),
        T::Texture { sample_type, view_dimension, multisampled } => {
            let shape = if multisampled { "multisampled_2d" } else { shape(view_dimension) };
            match sample_type {
                TextureSampleType::Depth => format!("texture_depth_{shape}"),
                _ => format!("texture_{shape}<{}>", scalar(sample_type)),
            }
        }
        T::StorageTexture { access, format, view_dimension } => {
            let access = if access == A::ReadOnly {
                "read"
            } else if access == A::WriteOnly {
                "write"
            } else {
                "read_write"
            };
            format!("texture_storage_{}<{}, {access}>", shape(view_dimension), format!("{format:?}").to_lowercase())
        }
        _ => "sampler".into(),
    };
    entry.count.map_or_else(|| format!("var {name}: {ty}"), |count| format!("var {name}: binding_array<{ty}, {count}>"))
}

/// The arguments that name some texel of a texture. `level` is empty, or a comma and a mip.
fn coordinates(name: &str, dimension: V, level: &str) -> String {
    let size = format!("textureDimensions({name}{level})");
    match dimension {
        V::D1 => format!("h % {size}"),
        V::D2 => format!("any3().xy % {size}"),
        V::D2Array => format!("any3().xy % {size}, any3().z % textureNumLayers({name})"),
        _ => format!("any3() % {size}"),
    }
}

fn read_texture(name: &str, entry: &Entry, sampler: Option<&str>) -> String {
    let T::Texture { sample_type, view_dimension, multisampled } = entry.ty else { return String::new() };
    let name = &entry.count.map_or(name.into(), |count| format!("{name}[{}]", count.get() - 1));
    let level = format!(", (h >> 28u) % textureNumLevels({name})");
    let value = match (sampler, view_dimension) {
        (Some(sampler), _) => {
            let place = if matches!(view_dimension, V::D2 | V::D2Array) { "place().xy" } else { "place()" };
            let layer = if matches!(view_dimension, V::D2Array | V::CubeArray) { ", h >> 29u" } else { "" };
            match sample_type {
                TextureSampleType::Depth => format!(
                    "textureSampleCompareLevel({name}, {sampler}, {place}{layer}, (f32(h >> 28u) + 0.37) / 16.0)"
                ),
                _ => format!("textureSampleLevel({name}, {sampler}, {place}{layer}, f32(h >> 29u) * 0.375)"),
            }
        }
        (None, V::Cube | V::CubeArray) => return format!("add(textureDimensions({name}).x);"),
        _ if multisampled => format!("textureLoad({name}, {}, h >> 30u)", coordinates(name, V::D2, "")),
        _ => format!("textureLoad({name}, {}{level})", coordinates(name, view_dimension, &level)),
    };
    match sample_type {
        // Depth24Plus has no one precision.
        TextureSampleType::Depth => format!("add(u32(round({value} * 64.0)));"),
        // A stencil view has nothing defined in its other channels.
        TextureSampleType::Uint => format!("add({value}.x);"),
        _ => format!("add4(bitcast<vec4u>({value}));"),
    }
}

/// The statements with which a stage reads its bindings, and those with which it writes them.
fn accesses(groups: &[Vec<Entry>], stage: S) -> (String, String) {
    let (mut reads, mut writes, compute) = (String::new(), String::new(), stage == S::COMPUTE);
    for (group, entries) in groups.iter().enumerate() {
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.visibility.contains(stage)) {
            let name = &format!("r{group}_{index}");
            let word = format!("{name}[h % arrayLength(&{name})]");
            match entry.ty {
                T::Buffer { ty: B::Uniform, .. } => reads += &format!("add4({name}[h & 1u]);"),
                T::Buffer { ty: B::Storage { read_only }, .. } => {
                    if read_only || compute {
                        reads += &format!("add({word});");
                    }
                    // Small numbers make sense as counts and indices.
                    match (read_only, compute) {
                        (false, true) => writes += &format!("add(1u); {word} = select(h, h >> 30u, (h & 768u) != 0u);"),
                        (false, false) => writes += &format!("atomicAdd(&{word}, 1u);"),
                        _ => {}
                    }
                }
                T::StorageTexture { access, format, view_dimension } => {
                    let at = coordinates(name, view_dimension, "");
                    if access == A::ReadOnly || (access == A::ReadWrite && compute) {
                        reads += &format!("add4(bitcast<vec4u>(textureLoad({name}, {at})));");
                    }
                    let value = if compute { texel(format).into() } else { format!("{} * 0 + 1", texel(format)) };
                    if access != A::ReadOnly {
                        writes += &format!("add(2u); textureStore({name}, {at}, {value});");
                    }
                }
                _ => {
                    let is_sampled = entries.get(index + 1).is_some_and(|next| matches!(next.ty, T::Sampler(_)));
                    reads += &read_texture(name, entry, is_sampled.then_some(&format!("r{group}_{}", index + 1)));
                }
            }
        }
    }
    (reads, writes)
}

fn render(groups: &[Vec<Entry>], render: &Render, start: &str) -> String {
    let (mut inputs, mut attributes, mut outputs, mut colors) = <(String, String, String, String)>::default();
    for attribute in render.buffers.iter().flatten().flat_map(|buffer| &buffer.attributes) {
        let (location, format) = (attribute.shader_location, format!("{:?}", attribute.format));
        let scalar = if format.starts_with("Uint") {
            "u32"
        } else if format.starts_with("Sint") {
            "i32"
        } else {
            "f32"
        };
        write!(inputs, ", @location({location}) a{location}: vec4<{scalar}>").unwrap();
        write!(attributes, "add4(bitcast<vec4u>(a{location}));").unwrap();
    }
    for (location, format) in render.targets.colors.iter().enumerate().filter_map(|(at, format)| Some((at, (*format)?)))
    {
        let scalar = format.sample_type(None, None).map_or("f32", scalar);
        write!(outputs, "@location({location}) c{location}: vec4<{scalar}>, ").unwrap();
        write!(colors, "add(3u); out.c{location} = {};", texel(format)).unwrap();
    }
    let ((fetches, _), (reads, writes)) = (accesses(groups, S::VERTEX), accesses(groups, S::FRAGMENT));
    let (declaration, result, ending) = match outputs.is_empty() {
        true => (String::new(), "", String::new()),
        false => (format!("struct Out {{ {outputs} }}"), "-> Out", format!("var out: Out; {colors} return out;")),
    };
    format!(
        "struct Between {{ @builtin(position) position: vec4f, @location(0) @interpolate(flat) hash: u32 }} {declaration}
@vertex fn vertex(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32{inputs}) -> Between {{
    {start} add(instance); let depth = f32(h >> 29u) / 8.0; add(vertex); {fetches}
    if vertex < {VERTICES}u {{ {attributes} }}
    return Between(vec4f(vec2f(bytes().xy >> vec2u(3u)) / 10.0 - 1.55, depth, 1.0), h);
}}
@fragment fn fragment(in: Between) {result} {{
    {start} add(in.hash); add(u32(in.position.x) + 256u * u32(in.position.y)); {reads} {writes} {ending}
}}"
    )
}

/// The module of a pipeline, whose groups have these entries.
pub fn source(pipeline: &Pipeline, groups: &[Vec<Entry>]) -> String {
    let has_arrays = groups.iter().flatten().any(|entry| entry.count.is_some());
    let mut text = format!(
        "{}override salt: u32 = {}u;",
        if has_arrays { "enable wgpu_binding_array; " } else { "" },
        pipeline.id.0
    );
    for (group, entries) in groups.iter().enumerate() {
        for (index, entry) in entries.iter().enumerate() {
            let declaration = declaration(&format!("r{group}_{index}"), entry, pipeline.render.is_some());
            write!(text, "\n@group({group}) @binding({}) {declaration};", entry.binding).unwrap();
        }
    }
    let mut start = "h = salt;".to_owned();
    if pipeline.immediates {
        text += "\nvar<immediate> immediates: vec4u;";
        start += " add4(immediates);";
    }
    let entry_points = pipeline.render.as_ref().map(|it| render(groups, it, &start)).unwrap_or_else(|| {
        let (reads, writes) = accesses(groups, S::COMPUTE);
        format!(
            "@compute @workgroup_size(1) fn compute(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {{
    if any(id + 1u != count) {{ return; }}
    {start} add4(count.xyzz);
    for (var i = 0u; i < 32u; i++) {{ add(i); {reads} }}
    for (var i = 0u; i < 8u; i++) {{ {writes} }}
}}"
        )
    });
    text + PRELUDE + &entry_points
}
