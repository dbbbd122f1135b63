// A shader as most programs have them: attributes, uniform buffers, a texture and a sampler. Every contender runs this text.

@group(0) @binding(0) var<uniform> transform: mat4x4f;
@group(0) @binding(1) var<uniform> rows: array<vec4u, 1024>;
@group(1) @binding(0) var material: texture_2d<f32>;
@group(1) @binding(1) var nearest: sampler;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn vertex(@location(0) position: vec2f, @location(1) uv: vec2f) -> Varyings {
    return Varyings(transform * vec4(position, 0, 1), uv);
}

@fragment
fn textured(in: Varyings) -> @location(0) vec4f {
    return textureSample(material, nearest, in.uv);
}

@fragment
fn looping(in: Varyings) -> @location(0) vec4f {
    var word = u32(in.position.x) + u32(in.position.y);
    for (var i = 0u; i < rows[0].w; i++) {
        word = (word * rows[i].x + rows[i].y) ^ rows[i].z;
    }
    return unpack4x8unorm(word);
}
