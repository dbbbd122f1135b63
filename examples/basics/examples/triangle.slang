import halcyte;

struct Corner { float2 position; float3 color; }
struct Args { Span<Corner> corners; }
struct Varyings { float4 position : SV_Position; float3 color : COLOR; }

[shader("vertex")]
Varyings vertex(uint id: SV_VertexID, uniform Args args) {
    let corner = args.corners[id];
    return { float4(corner.position, 0, 1), corner.color };
}

[shader("fragment")]
float4 fragment(Varyings input) : SV_Target {
    return float4(input.color, 1);
}
