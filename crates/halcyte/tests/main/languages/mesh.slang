struct Camera { float4x4 projection; float4 tints[2]; };
ParameterBlock<Camera> camera;
Texture2D albedo;
SamplerState nearest;

struct Varyings { float4 position : SV_Position; float unread; float4 color; float2 uv; };

[shader("vertex")]
Varyings vertex(float2 position, float2 uv, float2 offset, uint tint) {
    return { mul(camera.projection, float4(position + offset, 0, 1)), 7, camera.tints[tint], uv };
}

[shader("fragment")]
float4 fragment(float2 uv, float4 color) { return albedo.Sample(nearest, uv) * color; }
