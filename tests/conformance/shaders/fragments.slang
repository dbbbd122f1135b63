// Shaders that show how a triangle became fragments. The target is 8 by 8.
import halcyte;

// Each corner is a pixel position, a shading rate and a w.
struct Args { float4 corners[3]; }

float4 place(float4 corner) {
    return float4(corner.x / 4 - 1, 1 - corner.y / 4, 0.5, 1) * corner.w;
}

struct Varyings { float4 position: SV_Position; nointerpolation float w: W; }

[shader("vertex")]
Varyings plain(uint vertex: SV_VertexID, uniform Args args) {
    return { place(args.corners[vertex]), args.corners[vertex].w };
}

struct Rated { float4 position: SV_Position; uint rate: SV_ShadingRate; }

[shader("vertex")]
Rated withRate(uint vertex: SV_VertexID, uniform Args args) {
    return { place(args.corners[vertex]), uint(args.corners[vertex].z) };
}

// The centre of the fragment, in half pixels.
[shader("fragment")]
float4 showCentre(float4 position: SV_Position): SV_Target {
    return float4(position.xy * 2, 0, 255) / 255;
}

[shader("fragment")]
float4 showRate(Rated input): SV_Target {
    return float4(input.position.xy * 2, input.rate, 255) / 255;
}

[shader("fragment")]
float4 showWeights(float3 weights: SV_Barycentrics): SV_Target {
    return float4(weights, 1);
}

[shader("fragment")]
float4 showLinearWeights(noperspective float3 weights: SV_Barycentrics): SV_Target {
    return float4(weights, 1);
}

[shader("fragment")]
float4 showCorners(nointerpolation float w: W): SV_Target {
    return float4(GetAttributeAtVertex(w, 0), GetAttributeAtVertex(w, 1), GetAttributeAtVertex(w, 2), 255) / 255;
}

[shader("fragment")]
float depthOfSample(uint index: SV_SampleIndex): SV_Depth {
    return float4(0.5, 0.25, 0.75, 0.625)[index];
}

[shader("vertex")]
float4 cover(uint vertex: SV_VertexID): SV_Position {
    return float4(vertex == 2 ? 3 : -1, vertex == 1 ? -3 : 1, 0.5, 1);
}

struct Count { SpanMut<uint> counter; }

[shader("fragment")]
void count(uniform Count args) {
    args.counter.atomicAdd(0, 1);
}
