// How a workgroup reads the factors of its tile, which is TILE_M by TILE_N: in parts of TILE_K terms of each sum.
//
// The kernel declares THREADS, and a `Vector` of WIDTH of its `Element`s with a function `gather` that makes one.

// The first row and column of a workgroup's tile, and its matrix in the batch. Workgroups go down bands of a few
// tiles, so that those that run together find each other's loads in the cache.
[ForceInline] uint3 tileOf(Args args, uint group) {
    static const uint BAND = 8;
    let tiles = (uint2(args.m, args.n) - 1) / uint2(TILE_M, TILE_N) + 1;
    let tile = group % (tiles.x * tiles.y);
    let top = tile / tiles.y / BAND * BAND;
    let height = min(BAND, tiles.x - top);
    let rest = tile - top * tiles.y;
    return uint3((top + rest % height) * TILE_M, rest / height * TILE_N, group / (tiles.x * tiles.y));
}

// Slang 2026.12 crashes on `{}` for a vector of `BFloat16`.
[ForceInline] Vector zeros() {
    Element each[WIDTH];
    [ForceUnroll] for (uint i = 0; i < WIDTH; i++) each[i] = Element(0);
    return gather(each);
}

// A thread's share of the parts of one factor, of which the tile takes SIDE rows or columns.
//
// Its loads have no branches, so a driver can spread them among the arithmetic. What they find past the factor's last row
// or column goes into sums that are never stored. Only terms past the end of a sum must be zero, and just the last part
// has those, so the kernels take that one first, before their loops.
struct Share<let SIDE : uint, let ALONG_K : uint, let WIDE : uint> {
    // The vectors in a line of a part, the lines that the workgroup loads at once, and how often it does.
    static const uint LENGTH = (ALONG_K * TILE_K + (1 - ALONG_K) * SIDE) / WIDTH;
    static const uint LINES = THREADS / LENGTH;
    static const uint COUNT = SIDE * TILE_K / WIDTH / THREADS;

    Span<Element> elements;
    Span<Vector> vectors;
    // These two count vectors if the factor is wide.
    uint first;
    uint stride;
    Vector values[COUNT];

    [ForceInline] __init(Span<INPUT> factor, uint stride, uint corner, uint thread) {
        static const uint UNIT = WIDE * WIDTH + (1 - WIDE);
        elements = factor.cast<Element>();
        vectors = VECTORS(Vector, factor, WIDE);
        this.stride = stride / UNIT;
        first = (ALONG_K * corner + thread / LENGTH) * this.stride + ((1 - ALONG_K) * corner + thread % LENGTH * WIDTH) / UNIT;
        [ForceUnroll] for (uint i = 0; i < COUNT; i++) values[i] = zeros();
    }

    // Testing this before a loop leaves the loads in it nothing to test.
    [ForceInline] bool exists() { return (WIDE != 0 ? vectors.len : elements.len) != 0; }

    // Loads a part, of which only `terms` count.
    [ForceInline] [mutating] void fetch(uint part, uint terms, uint thread) {
        let start = first + part * (ALONG_K == 0 ? TILE_K * stride : WIDE != 0 ? TILE_K / WIDTH : TILE_K);
        [ForceUnroll] for (uint i = 0; i < COUNT; i++) {
            let at = start + i * LINES * stride;
            let term = ALONG_K != 0 ? thread % LENGTH * WIDTH : thread / LENGTH + i * LINES;
            if (WIDE != 0) {
                values[i] = vectors.loadClamped(at);
                if (terms < TILE_K && term >= terms) values[i] = zeros();
            } else {
                Element each[WIDTH];
                [ForceUnroll] for (uint j = 0; j < WIDTH; j++) {
                    each[j] = elements.loadClamped(at + j);
                    if (terms < TILE_K && term + ALONG_K * j >= terms) each[j] = Element(0);
                }
                values[i] = gather(each);
            }
        }
    }
}

// A thread's shares of both factors.
struct Shares {
    Share<TILE_M, A_ALONG_K, A_WIDE> a;
    Share<TILE_N, B_ALONG_K, B_WIDE> b;

    [ForceInline] __init(Args args, uint2 corner, uint thread) {
        a = Share<TILE_M, A_ALONG_K, A_WIDE>(args.a, args.strides.x, corner.x, thread);
        b = Share<TILE_N, B_ALONG_K, B_WIDE>(args.b, args.strides.y, corner.y, thread);
    }

    [ForceInline] [mutating] void fetch(uint part, uint terms, uint thread) {
        a.fetch(part, terms, thread);
        b.fetch(part, terms, thread);
    }
}
