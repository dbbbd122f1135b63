// Each kernel twice: through checked spans, and through the unchecked way out.
import halcyte;

struct Saxpy { Span<float> x; SpanMut<float> y; float a; }

[shader("compute"), numthreads(256, 1, 1)]
void saxpy(uint3 id: SV_DispatchThreadID, uniform Saxpy args) {
    args.y[id.x] += args.a * args.x[id.x];
}

[shader("compute"), numthreads(256, 1, 1)]
void saxpy_unchecked(uint3 id: SV_DispatchThreadID, uniform Saxpy args) {
    args.y.storeUnchecked(id.x, args.y.loadUnchecked(id.x) + args.a * args.x.loadUnchecked(id.x));
}

// c = a b, for square matrices stored by rows, whose side is a multiple of TILE.
struct Product { Span<float> a; Span<float> b; SpanMut<float> c; uint side; }

static const uint TILE = 16;
groupshared float tileA[TILE][TILE];
groupshared float tileB[TILE][TILE];

float load<let CHECKED : bool>(Span<float> span, uint index) {
    if (CHECKED) return span[index];
    return span.loadUnchecked(index);
}

void store<let CHECKED : bool>(SpanMut<float> span, uint index, float value) {
    if (CHECKED) span[index] = value;
    else span.storeUnchecked(index, value);
}

void naive<let CHECKED : bool>(uint2 at, Product args) {
    float sum = 0;
    for (uint k = 0; k < args.side; k++) {
        sum += load<CHECKED>(args.a, at.y * args.side + k) * load<CHECKED>(args.b, k * args.side + at.x);
    }
    store<CHECKED>(args.c, at.y * args.side + at.x, sum);
}

void tiled<let CHECKED : bool>(uint2 at, Product args) {
    let local = at % TILE;
    float sum = 0;
    for (uint first = 0; first < args.side; first += TILE) {
        tileA[local.y][local.x] = load<CHECKED>(args.a, at.y * args.side + first + local.x);
        tileB[local.y][local.x] = load<CHECKED>(args.b, (first + local.y) * args.side + at.x);
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (uint k = 0; k < TILE; k++) sum += tileA[local.y][k] * tileB[k][local.x];
        GroupMemoryBarrierWithGroupSync();
    }
    store<CHECKED>(args.c, at.y * args.side + at.x, sum);
}

[shader("compute"), numthreads(TILE, TILE, 1)]
void matmul(uint3 id: SV_DispatchThreadID, uniform Product args) { naive<true>(id.xy, args); }

[shader("compute"), numthreads(TILE, TILE, 1)]
void matmul_unchecked(uint3 id: SV_DispatchThreadID, uniform Product args) { naive<false>(id.xy, args); }

[shader("compute"), numthreads(TILE, TILE, 1)]
void matmul_tiled(uint3 id: SV_DispatchThreadID, uniform Product args) { tiled<true>(id.xy, args); }

[shader("compute"), numthreads(TILE, TILE, 1)]
void matmul_tiled_unchecked(uint3 id: SV_DispatchThreadID, uniform Product args) { tiled<false>(id.xy, args); }

// Each of these does little but what one check applies to, and so shows about the most that it can cost.
struct Checked {
    Span<uint> x;
    SpanMut<uint> y;
    Texture2D<uint>.Handle image;
    Texture2D<float>.Handle ramp;
    SamplerState.Handle sampler;
}

groupshared uint links[256];
groupshared uint rows[16][256];

uint follow(uint x, uint lane, Checked args) {
    links[lane] = x % 256;
    GroupMemoryBarrierWithGroupSync();
    for (uint step = 0; step < 64; step++) lane = links[lane];
    return lane;
}

uint divide(uint x, uint lane, Checked args) {
    int n = x % 65536;
    for (uint step = 0; step < 16; step++) n = ((n / int(x % 7 + 2) + int(n * 0.25)) << x % 5) % 65536 + 999;
    return n;
}

uint exchange(uint x, uint lane, Checked args) {
    for (uint row = 0; row < 16; row++) rows[row][lane] = x + row;
    GroupMemoryBarrierWithGroupSync();
    uint sum = 0;
    for (uint row = 0; row < 16; row++) sum ^= rows[row][255 - lane];
    return sum;
}

uint fetch(uint x, uint lane, Checked args) {
    uint sum = 0;
    for (uint step = 0; step < 16; step++) sum += args.image.Load(int3(step, 0, x >> step & 3));
    return sum;
}

uint filter(uint x, uint lane, Checked args) {
    float sum = 0;
    for (uint step = 0; step < 16; step++) sum += args.ramp.SampleLevel(args.sampler, ((x >> step & 3) + 0.5) / 4, 0);
    return uint(sum * 255 + 0.5);
}

#define KERNEL(name, first, function) [shader("compute"), numthreads(256, 1, 1)] \
    void name(uint id: SV_DispatchThreadID, uint lane: SV_GroupIndex, uniform Checked args) { \
        first; \
        args.y[id] = function(args.x[id], lane, args); \
    }
#define KERNELS(name, check, function) KERNEL(name, {}, function) KERNEL(name##_unchecked, disableChecks(check), function)
KERNELS(indices, Checks.Indices, follow)
KERNELS(arithmetic, Checks.Arithmetic, divide)
KERNELS(zeroing, Checks.Zeroing, exchange)
KERNELS(mips, Checks.Textures, fetch)
KERNELS(samples, Checks.Textures, filter)
