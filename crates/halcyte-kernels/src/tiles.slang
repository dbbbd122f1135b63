// The order of tiles, for kernels in which each needs a result from those before it.

groupshared uint ticket;

// With tickets, tiles are handed out as workgroups start, so that all before this one have started too.
uint takeTile(SpanMut<uint> counters, uint counter, uint group, uint thread) {
    if (TICKETS == 0) return group;
    if (thread == 0) ticket = counters.atomicAdd(counter, 1);
    GroupMemoryBarrierWithGroupSync();
    return ticket;
}

// Whether to behave as if a tile's workgroup had been set aside for good.
bool isStarved(uint tile) { return STARVE != 0 && tile % 9 < 6; }

// The lanes of a subgroup that are in use.
uint laneCount() { return min(WaveGetLaneCount(), THREADS); }

// Where in the whole input a thread makes its first load. Each subgroup takes a run of the tile, and each further load
// is `laneCount()` on. So neighbouring lanes load neighbouring words, and a scan needs no transpose.
uint firstLoad(uint tile, uint thread) {
    let lane = thread % laneCount();
    return (tile * THREADS + thread - lane) * LOADS + lane;
}
