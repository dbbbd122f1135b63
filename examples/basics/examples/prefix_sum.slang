import halcyte;

static const uint THREADS = 256;
static const uint ITEMS = 4;

struct Args { SpanMut<uint> values; SpanMut<uint> totals; }

groupshared uint sums[2][THREADS];

// Replaces each value by the sum of those before it in its block, and notes the block's total.
[shader("compute"), numthreads(THREADS, 1, 1)]
void scanBlocks(uint3 block: SV_GroupID, uint3 id: SV_DispatchThreadID, uint lane: SV_GroupIndex, uniform Args args) {
    let first = id.x * ITEMS;
    uint before[ITEMS];
    uint own = 0;
    for (uint i = 0; i < ITEMS; i++) {
        before[i] = own;
        if (first + i < args.values.len) own += args.values[first + i];
    }
    // Each round doubles how far back a thread's sum reaches. With two arrays, a round needs one barrier.
    uint sum = own, side = 0;
    for (uint gap = 1; gap < THREADS; gap *= 2) {
        sums[side][lane] = sum;
        GroupMemoryBarrierWithGroupSync();
        if (lane >= gap) sum += sums[side][lane - gap];
        side ^= 1;
    }
    for (uint i = 0; i < ITEMS; i++) {
        if (first + i < args.values.len) args.values[first + i] = sum - own + before[i];
    }
    if (lane == THREADS - 1) args.totals[block.x] = sum;
}

// Once the totals have been scanned too, each is the sum of all blocks before its own.
[shader("compute"), numthreads(THREADS, 1, 1)]
void addTotals(uint3 block: SV_GroupID, uint lane: SV_GroupIndex, uniform Args args) {
    let values = args.values.slice(block.x * THREADS * ITEMS);
    let total = args.totals[block.x];
    for (uint i = lane; i < min(values.len, THREADS * ITEMS); i += THREADS) values[i] = values[i] + total;
}
