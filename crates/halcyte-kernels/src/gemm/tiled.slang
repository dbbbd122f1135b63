// A product in plain arithmetic. Each thread makes EACH_M by EACH_N of its workgroup's tile, in registers. While one part
// is multiplied from shared memory, the next is on its way there, and so are the numbers of the next term from there.

static const uint THREADS = TILE_M / EACH_M * (TILE_N / EACH_N);
static const uint WIDTH = 4;
typealias Element = INPUT;
typealias Vector = Input4;
[ForceInline] Vector gather(Element each[WIDTH]) { return Vector(each[0], each[1], each[2], each[3]); }

// Each 32 threads make a block of the tile, so that they read few different vectors from shared memory.
static const uint LANES_M = 4;
static const uint LANES_N = 32 / LANES_M;

// There, a part of a factor has a row of vectors for each term. Every fourth row is shifted, so that threads that
// transpose a part write to different banks.
#define ROW(side, term) ((term) * ((side) / 4) + (term) / 4 * (32 / TILE_K))
static const uint B_START = ROW(TILE_M, TILE_K);
static const uint STAGE = B_START + ROW(TILE_N, TILE_K);
groupshared float4 parts[2 * STAGE];

[ForceInline] void put<let SIDE : uint, let ALONG_K : uint, let WIDE : uint>(
    Share<SIDE, ALONG_K, WIDE> share, uint start, uint thread
) {
    typealias Own = Share<SIDE, ALONG_K, WIDE>;
    let line = thread / Own.LENGTH;
    let along = thread % Own.LENGTH;
    [ForceUnroll] for (uint i = 0; i < Own.COUNT; i++) {
        let values = WIDEN(share.values[i]);
        if (ALONG_K != 0) {
            let first = start + along * ROW(SIDE, 4) + line / 4;
            [ForceUnroll] for (uint j = 0; j < 4; j++) parts[first + (i * Own.LINES / 4 + ROW(SIDE, j))][line % 4] = values[j];
        } else {
            parts[start + ROW(SIDE, line + i * Own.LINES) + along] = values;
        }
    }
}

[ForceInline] void publish(Shares shares, uint start, uint thread) {
    put(shares.a, start, thread);
    put(shares.b, start + B_START, thread);
    GroupMemoryBarrierWithGroupSync();
}

// What a thread multiplies for one term.
struct Term {
    float4 a[EACH_M / 4];
    float4 b[EACH_N / 4];

    [ForceInline] __init(uint start, uint down, uint across, uint term) {
        [ForceUnroll] for (uint i = 0; i < EACH_M / 4; i++) a[i] = parts[start + down + (ROW(TILE_M, term) + i * LANES_M)];
        [ForceUnroll] for (uint j = 0; j < EACH_N / 4; j++)
            b[j] = parts[start + across + (B_START + ROW(TILE_N, term) + j * LANES_N)];
    }
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void gemm(uint group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args batch) {
    let tile = tileOf(batch, group);
    let args = pick(batch, tile.z);
    // This thread's first vector in a row of each part.
    static const uint BLOCKS_N = TILE_N / EACH_N / LANES_N;
    let down = thread / 32 / BLOCKS_N * (LANES_M * EACH_M / 4) + thread % 32 / LANES_N;
    let across = thread / 32 % BLOCKS_N * (LANES_N * EACH_N / 4) + thread % LANES_N;

    float4 sums[EACH_M][EACH_N / 4] = {};
    var shares = Shares(args, tile.xy, thread);
    if (shares.a.exists() && shares.b.exists()) {
        let last = (args.k - 1) / TILE_K;
        shares.fetch(last, args.k - last * TILE_K, thread);
        publish(shares, 0, thread);
        var next = Term(0, down, across, 0);
        [loop] for (uint part = 0; part <= last; part++) {
            let now = part % 2 * STAGE;
            let later = (part + 1) % 2 * STAGE;
            shares.fetch(part, TILE_K, thread);
            [ForceUnroll] for (uint i = 1; i <= TILE_K; i++) {
                let term = next;
                if (i == TILE_K) publish(shares, later, thread);
                next = Term(i == TILE_K ? later : now, down, across, i % TILE_K);
                [ForceUnroll] for (uint row = 0; row < EACH_M; row++)
                    [ForceUnroll] for (uint j = 0; j < EACH_N / 4; j++) sums[row][j] += term.a[row / 4][row % 4] * term.b[j];
            }
        }
    }

    // The rows take turns in the first one, which keeps them in registers. Unrolled, many would be most of the shader.
    let vectors = VECTORS(Output4, args.c, C_WIDE);
#if EACH_M * EACH_N <= 32
    [ForceUnroll]
#else
    [loop]
#endif
    for (uint i = 0; i < EACH_M; i++) {
        let row = tile.x + (down + i / 4 * LANES_M) * 4 + i % 4;
        [ForceUnroll] for (uint j = 0; j < EACH_N / 4; j++) {
            finish4(args, vectors, row, tile.y + (across + j * LANES_N) * 4, sums[0][j]);
            [ForceUnroll] for (uint lower = 1; lower < EACH_M; lower++) sums[lower - 1][j] = sums[lower][j];
        }
    }
}
