// Counts samples into bins of equal width: in workgroup memory first, if they fit there.
static const uint LOCAL_BINS = 4096;
groupshared uint local[LOCAL_BINS];

struct Args {
    Span<uint> input;
    SpanMut<uint> bins;
    // The first and the last sample that count.
    uint lowest;
    uint highest;
    // Bins for each unit. For floats it is `x`, and for integers `z` is its whole part and `yx` 64 bits of fraction.
    uint3 scale;
    uint groups;
    uint wideTiles;
}

#if !WIDE
// The high word of `a * b`, from products of 16 bits.
uint highWord(uint a, uint b) {
    let lower = (a >> 16) * (b & 0xffff) + ((a & 0xffff) * (b & 0xffff) >> 16);
    let upper = (a & 0xffff) * (b >> 16) + (lower & 0xffff);
    return (a >> 16) * (b >> 16) + (lower >> 16) + (upper >> 16);
}
#endif

void count(Args args, T sample, bool isLocal) {
    let lowest = bit_cast<T>(args.lowest);
    if (!(sample >= lowest && sample <= bit_cast<T>(args.highest))) return;
#if FLOAT
    precise let position = (sample - lowest) * asfloat(args.scale.x);
    let bin = min(uint(position), args.bins.len - 1);
#elif WIDE
    let offset = uint(sample) - uint(lowest);
    let fraction = uint64_t(offset) * args.scale.y + (uint64_t(offset) * args.scale.x >> 32);
    let bin = offset * args.scale.z + uint(fraction >> 32);
#else
    let offset = uint(sample) - uint(lowest);
    let middle = offset * args.scale.y;
    let carries = middle + highWord(offset, args.scale.x) < middle;
    let bin = offset * args.scale.z + highWord(offset, args.scale.y) + uint(carries);
#endif
    if (isLocal) InterlockedAdd(local[bin], 1);
    else args.bins.atomicAdd(bin, 1);
}

void countAll(Args args, uint group, uint thread, bool isLocal) {
    for (uint tile = group; tile < args.wideTiles; tile += args.groups) {
        let input = args.input.cast<Pack>();
        Pack packs[LOADS];
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = input[(tile * LOADS + i) * THREADS + thread];
        [ForceUnroll] for (uint i = 0; i < LOADS * PACK; i++) count(args, packs[i / PACK][i % PACK], isLocal);
    }
    let rest = args.input.cast<T>().slice(args.wideTiles * THREADS * LOADS * PACK);
    for (uint i = group * THREADS + thread; i < rest.len; i += args.groups * THREADS) count(args, rest[i], isLocal);
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void histogram(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    if (args.bins.len > LOCAL_BINS) return countAll(args, group, thread, false);
    countAll(args, group, thread, true);
    GroupMemoryBarrierWithGroupSync();
    for (uint bin = thread; bin < args.bins.len; bin += THREADS)
        if (local[bin] > 0) args.bins.atomicAdd(bin, local[bin]);
}
