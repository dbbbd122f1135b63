// Occlusion culling in two phases, and the depth pyramid between them. Depth is reversed, so the farthest is the least.
import halcyte;

// An instance's box in the world, and its indices.
struct Candidate { float3 low; float3 high; uint firstIndex; uint indexCount; }

struct DrawIndexed { uint indexCount; uint instanceCount; uint firstIndex; int baseVertex; uint firstInstance; }

DrawIndexed drawIf(bool wanted, Candidate candidate) {
    return { candidate.indexCount, wanted ? 1 : 0, candidate.firstIndex, 0, 0 };
}

struct FirstArgs { Span<Candidate> candidates; Span<uint> wasVisible; SpanMut<DrawIndexed> draws; }

// What the last frame showed is likely to hide most of the rest.
[shader("compute"), numthreads(64, 1, 1)]
void first(uint3 id: SV_DispatchThreadID, uniform FirstArgs args) {
    args.draws[id.x] = drawIf(args.wasVisible[id.x] != 0, args.candidates[id.x]);
}

// How many texels of a mip cover the picture. Each stands for a square of 2 << mip pixels.
uint2 covering(uint2 size, uint mip) { return ((size - 1) >> (mip + 1)) + 1; }

// A workgroup makes the first mips of a tile of 64 × 64 pixels.
static const uint TILE_MIPS = 6;

struct PyramidArgs {
    Texture2D<float>.Handle depth;
    SamplerState.Handle sampler;
    // Whether the sampler gives the least of four texels.
    uint samplesMinimum;
    uint mipCount;
    uint2 size;
    RWTexture2D<float>.Handle mips[15];
    // Starts as zero.
    SpanMut<uint> finished;

    float farthestOfPixels(uint2 texel) {
        let corner = float2(2 * texel + 1) / float2(size);
        if (samplesMinimum != 0) return depth.SampleLevel(sampler, corner, 0);
        let four = depth.GatherRed(sampler, corner);
        return min(min(four.x, four.y), min(four.z, four.w));
    }

    void store(uint mip, uint2 texel, float farthest) {
        if (mip >= mipCount) return;
        RWTexture2D<float> target = mips[mip];
        target[texel] = farthest;
    }
}

uint2 quarter(uint i) { return uint2(i & 1, i >> 1); }

groupshared float tile[16][16];
groupshared bool isLast;

// All mips in one dispatch. The workgroup that finishes its tile last goes on to the mips that span several.
[shader("compute"), numthreads(16, 16, 1)]
void pyramid(uint2 group: SV_GroupID, uint2 thread: SV_GroupThreadID, uniform PyramidArgs args) {
    float farthest = 1;
    [ForceUnroll] for (uint i = 0; i < 4; i++) {
        let texel = 32 * group + 2 * thread + quarter(i);
        let here = args.farthestOfPixels(texel);
        args.store(0, texel, here);
        farthest = min(farthest, here);
    }
    args.store(1, 16 * group + thread, farthest);
    tile[thread.y][thread.x] = farthest;
    // Each texel is kept where its first quarter was, which no other thread of that step reads.
    [ForceUnroll] for (uint mip = 2; mip < TILE_MIPS; mip++) {
        let step = 1u << (mip - 2);
        GroupMemoryBarrierWithGroupSync();
        if (all(thread % (2 * step) == 0)) {
            let below = min(tile[thread.y + step][thread.x], tile[thread.y + step][thread.x + step]);
            farthest = min(min(farthest, tile[thread.y][thread.x + step]), below);
            tile[thread.y][thread.x] = farthest;
            args.store(mip, (16 * group + thread) / (2 * step), farthest);
        }
    }

    // The first thread has written the tile's last mip, so its release is enough to pass that on.
    let groups = covering(args.size, TILE_MIPS - 1);
    if (all(thread == 0)) isLast = args.finished.atomicAdd(0, 1, MemoryOrder.AcquireRelease) == groups.x * groups.y - 1;
    AllMemoryBarrierWithGroupSync();
    if (!isLast) return;
    for (uint mip = TILE_MIPS; mip < args.mipCount; mip++) {
        RWTexture2D<float> source = args.mips[mip - 1];
        let last = covering(args.size, mip - 1) - 1;
        let count = covering(args.size, mip);
        for (uint y = thread.y; y < count.y; y += 16) {
            for (uint x = thread.x; x < count.x; x += 16) {
                farthest = 1;
                for (uint i = 0; i < 4; i++) farthest = min(farthest, source[min(2 * uint2(x, y) + quarter(i), last)]);
                args.store(mip, uint2(x, y), farthest);
            }
        }
        AllMemoryBarrierWithGroupSync();
    }
}

struct SecondArgs {
    float4x4 worldToClip;
    Span<Candidate> candidates;
    Span<uint> wasVisible;
    SpanMut<uint> visible;
    // What the first phase left out, and all that is to be shaded.
    SpanMut<DrawIndexed> late;
    SpanMut<DrawIndexed> shown;
    SpanMut<uint> count;
    Texture2D<float>.Handle pyramid;
    uint2 size;
    uint enabled;

    // Whether all of a box is outside the view, or behind what the first phase drew. In any doubt it is not.
    bool hides(Candidate box) {
        let origin = mul(worldToClip, float4(box.low, 1));
        let edges = transpose(worldToClip);
        let extent = box.high - box.low;
        // For each side of the view and for its near plane, whether every corner is beyond it.
        bool4 beside = true;
        bool before = true, crossesNear = false;
        float2 low = 1, high = -1;
        float nearest = 0;
        for (uint i = 0; i < 8; i++) {
            let along = extent * float3(quarter(i & 3), i >> 2);
            let corner = origin + along.x * edges[0] + along.y * edges[1] + along.z * edges[2];
            beside = and(beside, float4(corner.xy, -corner.xy) > 1.001 * corner.w + 1e-5);
            before = before && corner.z > 1.001 * corner.w;
            crossesNear = crossesNear || !(corner.z < corner.w);
            low = min(low, corner.xy / corner.w);
            high = max(high, corner.xy / corner.w);
            nearest = max(nearest, corner.z / corner.w);
        }
        if (any(beside) || before) return true;
        return !crossesNear && 1.001 * nearest < farthestIn(pixelAt(low.x, high.y, -0.1), pixelAt(high.x, low.y, 0.1));
    }

    // The rasteriser snaps vertices to a grid, which `slack` allows for.
    uint2 pixelAt(float x, float y, float slack) {
        return uint2(clamp(float2(1 + x, 1 - y) / 2 * float2(size) + slack, 0, float2(size - 1)));
    }

    // From at most 8 × 8 texels. Coarser ones would take in more of what is around the rectangle.
    float farthestIn(uint2 from, uint2 to) {
        let span = max(to.x - from.x, to.y - from.y);
        let mip = firstbithigh(span / 7 | 1);
        float farthest = 1;
        for (uint y = from.y >> (mip + 1); y <= to.y >> (mip + 1); y++)
            for (uint x = from.x >> (mip + 1); x <= to.x >> (mip + 1); x++)
                farthest = min(farthest, pyramid.Load(int3(x, y, mip)));
        return farthest;
    }
}

// Everything is tested against this frame's own depth, so what comes into view is drawn at once.
[shader("compute"), numthreads(64, 1, 1)]
void second(uint3 id: SV_DispatchThreadID, uniform SecondArgs args) {
    if (id.x >= args.candidates.len) return;
    let candidate = args.candidates[id.x];
    let visible = args.enabled == 0 || candidate.indexCount == 0 || !args.hides(candidate);
    args.visible[id.x] = visible ? 1 : 0;
    args.late[id.x] = drawIf(visible && args.wasVisible[id.x] == 0, candidate);
    args.shown[id.x] = drawIf(visible, candidate);
    if (visible) args.count.atomicAdd(0, 1);
}
