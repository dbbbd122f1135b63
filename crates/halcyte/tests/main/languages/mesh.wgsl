struct Camera { projection: mat4x4f, tints: array<vec4f, 2> }
@group(0) @binding(0) var<uniform> camera: Camera;
@group(1) @binding(0) var albedo: texture_2d<f32>;
@group(1) @binding(1) var nearest: sampler;

struct Varyings { @builtin(position) position: vec4f, @location(0) unread: f32, @location(1) color: vec4f, @location(3) uv: vec2f }

@vertex
fn vertex(@location(0) position: vec2f, @location(1) uv: vec2f, @location(2) offset: vec2f, @location(3) tint: u32) -> Varyings {
    return Varyings(camera.projection * vec4(position + offset, 0, 1), 7, camera.tints[tint], uv);
}

@fragment
fn fragment(@location(1) color: vec4f, @location(3) uv: vec2f) -> @location(0) vec4f {
    return textureSample(albedo, nearest, uv) * color;
}
