// Shaders that choose a layer or a viewport, or that read their view. The target is 8 by 8.
import halcyte;

// Instance or primitive `n` goes to `targets[n]`.
struct Args { uint4 targets; }

// A triangle that covers column `x`, and reaches less than a third of a pixel to its right.
float4 column(uint x, uint corner) {
    let at = float2(x + (corner == 2 ? 1.3 : 0), corner == 1 ? 64 : 0);
    return float4(at.x / 4 - 1, 1 - at.y / 4, 0.5, 1);
}

struct Layered {
    float4 position: SV_Position;
    nointerpolation uint number: NUMBER;
    uint layer: SV_RenderTargetArrayIndex;
}

[shader("vertex")]
Layered toLayer(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uniform Args args) {
    return { column(instance, vertex), instance + 1, args.targets[instance] };
}

struct Corner { float4 position: SV_Position; nointerpolation uint number: NUMBER; }
struct Primitive { uint layer: SV_RenderTargetArrayIndex; }

[shader("mesh"), numthreads(4, 1, 1), outputtopology("triangle")]
void meshToLayer(uint thread: SV_GroupIndex, uniform Args args, out vertices Corner corners[12],
                 out indices uint3 triangles[4], out primitives Primitive primitives[4]) {
    SetMeshOutputCounts(12, 4);
    for (uint corner = 0; corner < 3; corner++) corners[3 * thread + corner] = { column(thread, corner), thread + 1 };
    triangles[thread] = 3 * thread + uint3(0, 1, 2);
    primitives[thread].layer = args.targets[thread];
}

struct InViewport {
    float4 position: SV_Position;
    nointerpolation uint number: NUMBER;
    uint viewport: SV_ViewportArrayIndex;
}

[shader("vertex")]
InViewport toViewport(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uniform Args args) {
    return { float4(vertex == 2 ? 3 : -1, vertex == 1 ? -3 : 1, 0.5, 1), instance + 1, args.targets[instance] };
}

[shader("vertex")]
Corner ofView(uint vertex: SV_VertexID, uint view: SV_ViewID, uniform Args args) {
    return { column(args.targets[view], vertex), 1 };
}

[shader("fragment")]
float4 showNumber(Corner input): SV_Target {
    return float4(input.number, 0, 0, 255) / 255;
}

[shader("fragment")]
float4 showLayer(Layered input): SV_Target {
    return float4(input.number, input.layer, 0, 255) / 255;
}

[shader("fragment")]
float4 showView(Corner input, uint view: SV_ViewID): SV_Target {
    return float4(input.number, view, 0, 255) / 255;
}
