// Group `g` is set `g + 1`. `bindings.hlsl` and `bindings.metal` do the same as this.

@group(1) @binding(0) var<uniform> scale: vec4f;
@group(1) @binding(1) var<storage> terms: array<vec4f>;
@group(1) @binding(4) var<storage, read_write> sums: array<vec4f>;
@group(2) @binding(0) var picture: texture_2d<f32>;
@group(2) @binding(1) var blend: sampler;
@group(2) @binding(2) var copy: texture_storage_2d<r32float, write>;

@compute @workgroup_size(1)
fn gather() {
    let sum = scale * terms[1] + textureSampleLevel(picture, blend, vec2(0.5), 0.0);
    sums[0] = sum;
    textureStore(copy, vec2(0), sum);
}

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) color: vec4f,
}

@vertex
fn fetch(@location(0) position: vec4f, @location(1) f: vec4f, @location(2) u: vec4u, @location(5) i: vec4i) -> Varyings {
    return Varyings(position, f + vec4f(u) + vec4f(i));
}

@fragment
fn tint(in: Varyings) -> @location(0) vec4f {
    return in.color * scale;
}
