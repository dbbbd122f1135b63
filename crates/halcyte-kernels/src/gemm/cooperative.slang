// A product of 16-bit floats in cooperative matrices, whose factors pass through shared memory.

static const uint WIDTH = 8;
typealias Element = uint16_t;
typealias Vector = uint4;
[ForceInline] Vector gather(Element each[WIDTH]) {
    return uint4(each[0], each[2], each[4], each[6]) | uint4(each[1], each[3], each[5], each[7]) << 16;
}

// There a part lies as in its buffer. Each line has a vector to spare, which puts lines in different banks.
static const uint A_PITCH = (A_ALONG_K != 0 ? TILE_K : TILE_M) / WIDTH + 1;
static const uint B_PITCH = (B_ALONG_K != 0 ? TILE_K : TILE_N) / WIDTH + 1;
static const uint B_START = (A_ALONG_K != 0 ? TILE_M : TILE_K) * A_PITCH;
static const uint STAGING = B_START + (B_ALONG_K != 0 ? TILE_N : TILE_K) * B_PITCH;

[ForceInline] void put<let SIDE : uint, let ALONG_K : uint, let WIDE : uint>(
    Share<SIDE, ALONG_K, WIDE> share, uint start, uint thread
) {
    typealias Own = Share<SIDE, ALONG_K, WIDE>;
    let first = start + thread / Own.LENGTH * (Own.LENGTH + 1) + thread % Own.LENGTH;
    [ForceUnroll] for (uint i = 0; i < Own.COUNT; i++) staging[first + i * Own.LINES * (Own.LENGTH + 1)] = share.values[i];
}

// The step that starts at a term of the part.
[ForceInline] Step read(uint subgroup, uint term) {
    let top = topOf(subgroup);
    let side = sideOf(subgroup);
    Step step;
    [ForceUnroll] for (uint j = 0; j < ACROSS; j++) {
#if B_ALONG_K
        step.b[j] = Right.Load<BY_COLUMNS>(staging, side * B_PITCH + (B_START + j * SHAPE_N * B_PITCH + term / WIDTH), B_PITCH);
#else
        step.b[j] = Right.Load<BY_ROWS>(staging, side / WIDTH + (B_START + term * B_PITCH + j * SHAPE_N / WIDTH), B_PITCH);
#endif
    }
    [ForceUnroll] for (uint i = 0; i < DOWN; i++) {
#if A_ALONG_K
        step.a[i] = Left.Load<BY_ROWS>(staging, top * A_PITCH + (i * SHAPE_M * A_PITCH + term / WIDTH), A_PITCH);
#else
        step.a[i] = Left.Load<BY_COLUMNS>(staging, top / WIDTH + (term * A_PITCH + i * SHAPE_M / WIDTH), A_PITCH);
#endif
    }
    return step;
}

// Multiplies the part that is in shared memory but for its last step, and replaces it with the part `next`.
[ForceInline] void multiply(inout Shares shares, inout Sums sums, inout Step step, uint next, uint subgroup, uint thread) {
    shares.b.fetch(next, TILE_K, thread);
    shares.a.fetch(next, TILE_K, thread);
    GroupMemoryBarrierWithGroupSync();
    [ForceUnroll] for (uint term = 0; term < TILE_K; term += SHAPE_K) {
        let later = read(subgroup, term);
        sums.add(step);
        step = later;
    }
    GroupMemoryBarrierWithGroupSync();
    put(shares.b, B_START, thread);
    put(shares.a, 0, thread);
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void gemm(uint group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args batch) {
    let tile = tileOf(batch, group);
    let args = pick(batch, tile.z);
    let subgroup = WaveGetWaveIndex() % SUBGROUPS;
    var sums = Sums();
    var shares = Shares(args, tile.xy, thread);
    if (shares.a.exists() && shares.b.exists()) {
        let last = (args.k - 1) / TILE_K;
        shares.fetch(last, args.k - last * TILE_K, thread);
        put(shares.a, 0, thread);
        put(shares.b, B_START, thread);
        // Each step is multiplied while the next is read, so the loop starts with one of zeros.
        Step step;
        [ForceUnroll] for (uint i = 0; i < DOWN; i++) step.a[i] = Left(INPUT(0));
        [ForceUnroll] for (uint j = 0; j < ACROSS; j++) step.b[j] = Right(INPUT(0));
        uint part = 0;
#if TILE_N > TILE_M && !B_ALONG_K
        // On an H200, two parts in each turn save a tenth with this tile and layout, and cost as much with the others.
        [loop] for (; part < (last + 1) % 2; part++) multiply(shares, sums, step, part, subgroup, thread);
        [loop] for (; part <= last; part += 2) {
            multiply(shares, sums, step, part, subgroup, thread);
            multiply(shares, sums, step, part + 1, subgroup, thread);
        }
#else
        [loop] for (; part <= last; part++) multiply(shares, sums, step, part, subgroup, thread);
#endif
        sums.add(step);
    }
    GroupMemoryBarrierWithGroupSync();
    sums.store(args, tile.xy, subgroup);
}
