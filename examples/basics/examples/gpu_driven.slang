import halcyte;

// A mesh that fills the box from `low` to `high`.
struct Instance { float3 low; float3 high; float3 color; uint mesh; }

struct DrawIndexed { uint indexCount; uint instanceCount; uint firstIndex; int baseVertex; uint firstInstance; }

struct CullArgs {
    float4x4 toClip;
    Span<Instance> instances;
    // Whether each instance passed the last test against the pyramid.
    SpanMut<uint> visible;
    // One for each mesh. Its instances are listed in `chosen`, from its `firstInstance` on.
    SpanMut<DrawIndexed> draws;
    SpanMut<uint> chosen;
    Texture2D<float>.Handle pyramid;
    uint2 size;

    void choose(uint index) {
        let mesh = instances[index].mesh;
        let place = draws.atomicAdd(mesh, (DrawIndexed draw) => draw.instanceCount, 1u);
        chosen[mesh * instances.len + place] = index;
    }

    // Errs only toward true, so the picture never changes.
    bool mayShow(Instance instance) {
        float3 low = 1e30, high = -1e30;
        uint behind = 0;
        for (uint i = 0; i < 8; i++) {
            let corner = select((uint3(i) & uint3(1, 2, 4)) != 0, instance.high, instance.low);
            let clip = mul(toClip, float4(corner, 1));
            behind += clip.z > clip.w ? 1 : 0;
            low = min(low, clip.xyz / clip.w);
            high = max(high, clip.xyz / clip.w);
        }
        if (behind > 0) return behind < 8;
        if (any(low.xy > 1.001) || any(high.xy < -1.001)) return false;

        // The rasteriser snaps vertices to a grid, so leave it a little room.
        let last = float2(size - 1);
        let from = uint2(clamp((float2(low.x, -high.y) * 0.5 + 0.5) * float2(size) - 0.1, 0, last));
        let to = uint2(clamp((float2(high.x, -low.y) * 0.5 + 0.5) * float2(size) + 0.1, 0, last));
        // A texel of mip `n` covers 2 << n pixels. Take the finest at which the box touches at most 4 × 4 texels.
        uint mip = 0;
        while (any((to >> (mip + 1)) - (from >> (mip + 1)) > 3)) mip++;
        float farthest = 1;
        for (uint y = from.y >> (mip + 1); y <= to.y >> (mip + 1); y++)
            for (uint x = from.x >> (mip + 1); x <= to.x >> (mip + 1); x++)
                farthest = min(farthest, pyramid.Load(int3(x, y, mip)));
        // Depth is reversed, so nearer is greater.
        return high.z * 1.001 >= farthest;
    }
}

[shader("compute"), numthreads(64, 1, 1)]
void chooseAll(uint3 id: SV_DispatchThreadID, uniform CullArgs args) {
    if (id.x < args.instances.len) args.choose(id.x);
}

[shader("compute"), numthreads(64, 1, 1)]
void chooseOld(uint3 id: SV_DispatchThreadID, uniform CullArgs args) {
    if (id.x < args.instances.len && args.visible[id.x] != 0) args.choose(id.x);
}

[shader("compute"), numthreads(64, 1, 1)]
void chooseNew(uint3 id: SV_DispatchThreadID, uniform CullArgs args) {
    if (id.x >= args.instances.len) return;
    let visible = args.mayShow(args.instances[id.x]);
    if (visible && args.visible[id.x] == 0) args.choose(id.x);
    args.visible[id.x] = visible ? 1 : 0;
}

struct ReduceArgs { Texture2D<float>.Handle source; RWTexture2D<float>.Handle target; uint2 sourceSize; uint2 targetSize; }

// Keeps the farthest of each 2 × 2 depths.
[shader("compute"), numthreads(8, 8, 1)]
void reduce(uint3 id: SV_DispatchThreadID, uniform ReduceArgs args) {
    if (any(id.xy >= args.targetSize)) return;
    float farthest = 1;
    for (uint i = 0; i < 4; i++)
        farthest = min(farthest, args.source.Load(int3(min(2 * id.xy + uint2(i & 1, i >> 1), args.sourceSize - 1), 0)));
    RWTexture2D<float> target = args.target;
    target[id.xy] = farthest;
}

struct Vertex { float3 position; float3 normal; }
struct DrawArgs { float4x4 toClip; Span<Vertex> vertices; Span<Instance> instances; Span<uint> chosen; float3 haze; }
struct Varyings { float4 position : SV_Position; float3 color : COLOR; float distance : DISTANCE; }

[shader("vertex")]
Varyings vertex(uint id: SV_VertexID, uint place: SV_InstanceID, uniform DrawArgs args) {
    let instance = args.instances[args.chosen[place]];
    let vertex = args.vertices[id];
    let clip = mul(args.toClip, float4(lerp(instance.low, instance.high, vertex.position), 1));
    let sun = float3(1.3, 0.95, 0.6) * saturate(dot(vertex.normal, float3(-0.7, 0.5, 0.5)));
    return { clip, instance.color * (sun + float3(0.12, 0.2, 0.3)) * (0.1 + 0.9 * vertex.position.y), clip.w };
}

[shader("fragment")]
float4 fragment(Varyings input, uniform DrawArgs args) : SV_Target {
    return float4(lerp(args.haze, input.color, exp(-input.distance / 150)), 1);
}
