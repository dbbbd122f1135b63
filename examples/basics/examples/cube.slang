import halcyte;

struct Vertex { float3 position; float3 normal; float2 uv; }

struct Args {
    float4x4 toClip;
    Span<Vertex> vertices;
    Texture2D<float4>.Handle texture;
    SamplerState.Handle sampler;
    float3 toLight;
}

struct Varyings { float4 position : SV_Position; float2 uv : UV; float light : LIGHT; }

[shader("vertex")]
Varyings vertex(uint id: SV_VertexID, uniform Args args) {
    let vertex = args.vertices[id];
    let light = 0.2 + 0.8 * saturate(dot(vertex.normal, args.toLight));
    return { mul(args.toClip, float4(vertex.position, 1)), vertex.uv, light };
}

[shader("fragment")]
float4 fragment(Varyings input, uniform Args args) : SV_Target {
    return float4(args.texture.Sample(args.sampler, input.uv).rgb * input.light, 1);
}
