struct Camera { float4x4 projection; float4 tints[2]; };
ConstantBuffer<Camera> camera : register(b0);
Texture2D albedo : register(t0);
SamplerState nearest : register(s0);

struct Input { uint t : TINT; float2 p : POSITION; float2 coordinates : UV; float2 o : OFFSET; };
struct Output { float4 position : SV_POSITION; float unread : FOG; float4 color : COLOR; float3 uv : TEXCOORD0; };

Output vertex(Input input) {
    Output output = { mul(camera.projection, float4(input.p + input.o, 0, 1)), 7, camera.tints[input.t], float3(input.coordinates, 9) };
    return output;
}

float4 fragment(float2 at : TEXCOORD0, float4 tint : COLOR) : SV_TARGET { return albedo.Sample(nearest, at) * tint; }
