// The compute shaders of the conformance suite.
import halcyte;

[SpecializationConstant] const uint BIAS = 0;

struct Affine { Span<uint> source; SpanMut<uint> target; uint scale; uint offset; }

[shader("compute"), numthreads(64, 1, 1)]
void affine(uint3 id: SV_DispatchThreadID, uniform Affine args) {
    args.target[id.x] = args.source[id.x] * args.scale + args.offset + BIAS;
}

struct Counts { SpanMut<uint> counts; }

// Counts the threads at each point of a 16×16×16 grid.
[shader("compute"), numthreads(2, 3, 4)]
void grid(uint3 id: SV_DispatchThreadID, uniform Counts args) {
    args.counts.atomicAdd(id.x + 16 * (id.y + 16 * id.z), 1);
}

struct Inline { SpanMut<uint> target; uint words[28]; }

[shader("compute"), numthreads(1, 1, 1)]
void echoInline(uniform Inline args) {
    [ForceUnroll] for (int i = 0; i < 28; i++) args.target[i] = args.words[i];
}

struct Spilled { SpanMut<uint> target; uint words[36]; }

[shader("compute"), numthreads(1, 1, 1)]
void echoSpilled(uniform Spilled args) {
    [ForceUnroll] for (int i = 0; i < 36; i++) args.target[i] = args.words[i];
}

struct Pair { uint a; uint b; }
struct Pairs { SpanMut<Pair> pairs; }

// The two fields of an element are written from different workgroups.
[shader("compute"), numthreads(64, 1, 1)]
void fields(uint3 id: SV_DispatchThreadID, uniform Pairs args) {
    if (id.y == 0) args.pairs[id.x].a = id.x;
    else args.pairs[id.x].b = ~id.x;
}

struct Item { SpanRef<uint> numbers; TextureRef<float4> picture; }
struct Items { Span<Item> items; SpanMut<uint> target; }

[shader("compute"), numthreads(64, 1, 1)]
void references(uint3 id: SV_DispatchThreadID, uniform Items args) {
    let item = args.items[id.x];
    args.target[2 * id.x] = item.numbers.get()[0];
    args.target[2 * id.x + 1] = uint(item.picture.get().Load(int3(0)).r * 255 + 0.5);
}

struct Lookup { TextureRef<float> row; TextureRef<float> depth; SamplerRef plain; ComparisonSamplerRef comparing; }
struct Lookups { Span<Lookup> items; SpanMut<uint> target; }

[shader("compute"), numthreads(64, 1, 1)]
void storedSamplers(uint3 id: SV_DispatchThreadID, uniform Lookups args) {
    let item = args.items[id.x];
    args.target[2 * id.x] = uint(item.row.get().SampleLevel(item.plain.get(), float2(1.25, 0.5), 0) * 255 + 0.5);
    args.target[2 * id.x + 1] = uint(item.depth.get().SampleCmpLevelZero(item.comparing.get(), float2(0.5), 0.5));
}

// Each point is u, v, a value to compare with, and a level of detail.
struct Samples { Span<float4> points; SpanMut<float4> target; Texture2D<float4>.Handle picture; SamplerState.Handle filter; }

[shader("compute"), numthreads(64, 1, 1)]
void samplePoints(uint3 id: SV_DispatchThreadID, uniform Samples args) {
    let at = args.points[id.x];
    args.target[id.x] = args.picture.SampleLevel(args.filter, at.xy, at.w);
}

struct Shadows {
    Span<float4> points;
    SpanMut<float4> target;
    Texture2D<float>.Handle picture;
    SamplerComparisonState.Handle filter;
}

[shader("compute"), numthreads(64, 1, 1)]
void comparePoints(uint3 id: SV_DispatchThreadID, uniform Shadows args) {
    let at = args.points[id.x];
    args.target[id.x] = float4(args.picture.SampleCmpLevelZero(args.filter, at.xy, at.z));
}

struct Shapes {
    SpanMut<float> target;
    Texture1D<float4>.Handle row;
    Texture2DArray<float4>.Handle layers;
    Texture3D<float4>.Handle volume;
    TextureCube<float4>.Handle cube;
    TextureCubeArray<float4>.Handle cubes;
    SamplerState.Handle filter;
}

[shader("compute"), numthreads(1, 1, 1)]
void shapes(uniform Shapes args) {
    args.target[0] = args.row.Load(int2(2, 0)).r;
    args.target[1] = args.layers.Load(int4(0, 0, 2, 0)).r;
    args.target[2] = args.volume.Load(int4(0, 0, 2, 0)).r;
    args.target[3] = args.cubes.SampleLevel(args.filter, float4(0, 1, 0, 1), 0).r;
    [ForceUnroll] for (int face = 0; face < 6; face++) {
        float3 direction = 0;
        direction[face / 2] = face % 2 == 0 ? 1 : -1;
        args.target[4 + face] = args.cube.SampleLevel(args.filter, direction, 0).r;
    }
}

struct Integers { SpanMut<uint4> target; Texture2D<uint4>.Handle picture; }

[shader("compute"), numthreads(1, 1, 1)]
void loadInteger(uniform Integers args) {
    args.target[0] = args.picture.Load(int3(0));
}

struct Multisampled { SpanMut<float> target; Texture2DMS<float4>.Handle picture; }

[shader("compute"), numthreads(4, 1, 1)]
void loadSamples(uint3 id: SV_DispatchThreadID, uniform Multisampled args) {
    args.target[id.x] = args.picture.Load(int2(0), id.x).r;
}

struct Paint { RWTexture2D<float4>.Handle picture; }

[shader("compute"), numthreads(8, 8, 1)]
void paint(uint3 id: SV_DispatchThreadID, uniform Paint args) {
    args.picture[id.xy] = float4(id.x * 32, id.y * 32, 128, 255) / 255;
}

struct Gathering { RWTexture2D<uint>.Handle parts; SpanMut<uint> tally; }
groupshared bool isLast;

// Each of 16×16 workgroups writes a tile, and the one that finishes last adds up all of them.
[shader("compute"), numthreads(8, 8, 1)]
void gatherTiles(uint3 id: SV_DispatchThreadID, uint3 lane: SV_GroupThreadID, uniform Gathering args) {
    // This may leave a line of another workgroup's tile in the cache.
    let early = args.parts[(id.xy + 8) % 128];
    args.parts[id.xy] = id.x + 128 * id.y + (early >> 31);
    AllMemoryBarrierWithGroupSync();
    if (all(lane == 0)) isLast = args.tally.atomicAdd(0, 1, MemoryOrder.AcquireRelease) == 255;
    AllMemoryBarrierWithGroupSync();
    if (!isLast) return;
    uint sum = 0;
    for (uint tile = 0; tile < 256; tile++) sum += args.parts[8 * uint2(tile % 16, tile / 16) + lane.xy];
    args.tally.atomicAdd(1, sum);
}

struct Tallies { RWTexture2D<uint>.Handle texels; SpanMut<uint> results; }

// Each texel of the first row meets one operation, from 256 threads. The second row lies outside.
[shader("compute"), numthreads(64, 1, 1)]
void texelAtomics(uint id: SV_DispatchThreadID, uniform Tallies args) {
    let ticket = args.texels.atomicAdd(uint2(0, 0), 1);
    args.results.atomicAdd(0, ticket);
    args.texels.atomicSub(uint2(1, 0), id);
    args.texels.atomicMin(uint2(2, 0), 0x7fffff80 + id);
    args.texels.atomicMax(uint2(3, 0), 0x7fffff80 + id);
    args.texels.atomicAnd(uint2(4, 0), ~(1 << id % 5));
    args.texels.atomicOr(uint2(5, 0), 1 << id % 5);
    args.texels.atomicXor(uint2(6, 0), id * id);
    args.results.atomicAdd(1, uint(args.texels.atomicExchange(uint2(7, 0), 9) != 9));
    args.results.atomicAdd(2, uint(args.texels.atomicCompareExchange(uint2(8, 0), 1000, 5) == 1000));
    args.results.atomicOr(3, args.texels.atomicAdd(uint2(0, 1), 1) | args.texels.atomicAdd(uint2(9 + id, 0), 1));
}

struct Depths { RWTexture2D<int>.Handle texels; SpanMut<int> results; }

[shader("compute"), numthreads(64, 1, 1)]
void signedAtomics(uint id: SV_DispatchThreadID, uniform Depths args) {
    InterlockedMin(args.texels[uint2(0, 0)], int(id) - 100);
    InterlockedMax(args.texels[uint2(1, 0)], int(id) - 100);
    args.results[0] = args.texels[uint2(2, 0)];
}

struct Painted { WTexture2D<float4>.Handle picture; }

[shader("compute"), numthreads(8, 8, 1)]
void paintWriteOnly(uint3 id: SV_DispatchThreadID, uniform Painted args) {
    args.picture[id.xy] = float4(id.x & 1, id.y & 1, id.x >> 1 & 1, 1);
}

struct Words { WTexture2D<uint4>.Handle texels; }

[shader("compute"), numthreads(8, 8, 1)]
void writeWords(uint3 id: SV_DispatchThreadID, uniform Words args) {
    args.texels[id.xy] = 0x01020304 * (uint4(1, 2, 3, 4) + 4 * id.x + 32 * id.y);
}
