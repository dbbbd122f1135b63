import halcyte;
#include "model.slang"

struct Meshlet {
    // A sphere around it, and a cone that holds the normals of its triangles.
    float3 center;
    float radius;
    float3 axis;
    float cutoff;
    uint firstVertex;
    uint vertexCount;
    uint firstTriangle;
    uint triangleCount;
}

struct Args {
    float4x4 toClip;
    Surfaces surfaces;
    Span<Meshlet> meshlets;
    // For each meshlet, the numbers of its vertices in the model, and its triangles as three bytes each.
    Span<uint> vertexNumbers;
    Span<uint> triangles;
    SpanMut<uint> drawn;
    float3 eye;
}

struct Varyings {
    float4 position: SV_Position;
    float3 normal: NORMAL;
    float2 uv: TEXCOORD;
    nointerpolation uint material: MATERIAL;
}

Varyings place(Args args, uint number) {
    let vertex = args.surfaces.vertices[number];
    return { mul(args.toClip, float4(vertex.position, 1)), vertex.normal, vertex.uv, vertex.material };
}

bool canShow(Args args, Meshlet meshlet) {
    let toMeshlet = meshlet.center - args.eye;
    if (dot(toMeshlet, meshlet.axis) >= meshlet.cutoff * length(toMeshlet) + meshlet.radius) return false;
    for (uint side = 0; side < 4; side++) {
        let plane = args.toClip[3] + (side % 2 == 0 ? 1 : -1) * args.toClip[side / 2];
        if (dot(plane, float4(meshlet.center, 1)) < -meshlet.radius * length(plane.xyz)) return false;
    }
    return true;
}

struct Survivors { uint meshlets[32]; }
groupshared Survivors survivors;
groupshared uint shown;

// Each thread tests one meshlet, and the group launches a mesh workgroup for each that passed.
[shader("amplification"), numthreads(32, 1, 1)]
void cull(uint3 id: SV_DispatchThreadID, uint thread: SV_GroupIndex, uniform Args args) {
    if (thread == 0) shown = 0;
    GroupMemoryBarrierWithGroupSync();
    let passed = id.x < args.meshlets.len && canShow(args, args.meshlets[id.x]);
    if (passed) InterlockedOr(shown, 1u << thread);
    GroupMemoryBarrierWithGroupSync();
    // In their own order, so that triangles of equal depth are drawn alike in every frame.
    if (passed) survivors.meshlets[countbits(shown & ((1u << thread) - 1))] = id.x;
    if (thread == 0) args.drawn.atomicAdd(0, countbits(shown));
    GroupMemoryBarrierWithGroupSync();
    DispatchMesh(countbits(shown), 1, 1, survivors);
}

[shader("mesh"), numthreads(64, 1, 1), outputtopology("triangle")]
void expand(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args args, in payload Survivors given,
            out vertices Varyings vertices[64], out indices uint3 triangles[124]) {
    let meshlet = args.meshlets[given.meshlets[group.x]];
    SetMeshOutputCounts(meshlet.vertexCount, meshlet.triangleCount);
    if (thread < meshlet.vertexCount) vertices[thread] = place(args, args.vertexNumbers[meshlet.firstVertex + thread]);
    for (uint i = thread; i < meshlet.triangleCount; i += 64) {
        triangles[i] = args.triangles[meshlet.firstTriangle + i] >> uint3(0, 8, 16) & 0xff;
    }
}

[shader("vertex")]
Varyings vertex(uint number: SV_VertexID, uniform Args args) {
    return place(args, number);
}

[shader("fragment")]
float4 fragment(Varyings input, uniform Args args): SV_Target {
    let light = 0.25 + saturate(dot(normalize(input.normal), normalize(float3(1, 2, 2))));
    return float4(light * args.surfaces.color(input.material, input.uv), 1);
}
