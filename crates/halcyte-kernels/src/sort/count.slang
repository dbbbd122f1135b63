// Finds where the keys with each digit start, for all passes of a sort at once.

static const uint MOST_PASSES = 4 * WORDS;
groupshared uint local[MOST_PASSES * RADIX];

struct Args {
    Span<uint> keys;
    // `RADIX` for each pass.
    SpanMut<uint> counts;
    uint2 flip;
    uint firstBit;
    uint bits;
    uint groups;
}

// Passes that the sort does not have count everything as digit zero, and are not written.
void count(Args args, Key key) {
    [ForceUnroll] for (uint pass = 0; pass < MOST_PASSES; pass++) {
        let mask = (1u << min(args.bits - min(args.bits, 8 * pass), 8)) - 1;
        InterlockedAdd(local[pass * RADIX + (bitsOf(key, args.flip, args.firstBit + 8 * pass) & mask)], 1);
    }
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void sortCount(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    let keys = args.keys.cast<Key>();
    let wholeTiles = keys.len / (THREADS * LOADS);
    for (uint tile = group; tile < wholeTiles; tile += args.groups) {
        Key loaded[LOADS];
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) loaded[i] = keys[(tile * LOADS + i) * THREADS + thread];
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) count(args, loaded[i]);
    }
    for (uint i = (wholeTiles * LOADS + group) * THREADS + thread; i < keys.len; i += args.groups * THREADS)
        count(args, keys[i]);
    GroupMemoryBarrierWithGroupSync();
    for (uint i = thread; i < args.counts.len; i += THREADS)
        if (local[i] > 0) args.counts.atomicAdd(i, local[i]);
}

// One workgroup for each pass.
[shader("compute"), numthreads(RADIX, 1, 1)]
void sortOffsets(uniform Args args, uint id: SV_DispatchThreadID, uint thread: SV_GroupIndex) {
    let offset = Workgroup<Sum<uint>, RADIX>.exclusiveScan(args.counts[id], thread);
    args.counts[id] = offset;
}
