// Stream compaction in one pass over memory. It tests numbers against `operand`: those of the input, or else flags.
typealias Op = Sum<uint>;
#define PREFIX_WORDS 1
#define IN_PLACE 0
#define ROUNDS 0
uint2 prefixToWords(uint value) { return uint2(value, 0); }
uint prefixFromWords(uint2 words) { return words.x; }

struct Args {
    Span<uint> tested;
    Span<uint> input;
    SpanMut<uint> output;
    SpanMut<uint> count;
    SpanMut<uint> states;
    uint2 operand;
    // Of an element of the input.
    uint words;
    uint lastTile;
    // How many tiles can be loaded 16 bytes at a time.
    uint wideTiles;
}

static const uint TILE = THREADS * LOADS * PACK;

// What each subgroup keeps of two loads, in order: the numbers, or for flags their indices. So writes are contiguous.
groupshared T staged[THREADS * 2 * PACK];

bool passes(T a, T b) { return TEST; }

uint aggregateOf(Args args, uint tile, uint thread) {
    var count = 0u;
    [loop] for (uint i = thread; i < TILE; i += THREADS)
        count += uint(passes(args.tested.cast<T>()[tile * TILE + i], fromWords(args.operand)));
    return Workgroup<Op, THREADS>.reduce(count, thread);
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void compact(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    static_assert(LOADS % 2 == 0 && LOADS * PACK <= 32, "loads go in pairs, and each number has a bit of `kept`");
    let tile = takeTile(args.states, 0, group, thread);
    let first = firstLoad(tile, thread);
    Pack packs[LOADS];
    // One bit for each number.
    var kept = ~0u >> 32 - LOADS * PACK;
    if (tile < args.wideTiles) {
        let tested = args.tested.cast<Pack>();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = tested[first + i * laneCount()];
    } else {
        let tested = args.tested.cast<T>();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = loadSingly(tested, first + i * laneCount(), T(0));
        [loop] for (uint i = 0; i < LOADS * PACK; i++)
            if ((first + i / PACK * laneCount()) * PACK + i % PACK >= tested.len) kept &= ~(1u << i);
    }
    [ForceUnroll] for (uint i = 0; i < LOADS * PACK; i++)
        if (!passes(packs[i / PACK][i % PACK], fromWords(args.operand))) kept &= ~(1u << i);

    uint aggregate;
    let inTile = WaveReadLaneFirst(Workgroup<Op, THREADS>.exclusiveScan(countbits(kept), thread, aggregate));
    let before = lookBack(args, tile, thread, aggregate);
    if (tile == args.lastTile && thread == 0) args.count[0] = before + aggregate;

    var next = before + inTile;
    let lane = thread % laneCount();
    let own = (thread - lane) * 2 * PACK;
    [ForceUnroll] for (uint pair = 0; pair < LOADS; pair += 2) {
        GroupMemoryBarrierWithGroupSync();
        // The two counts share a word, and so a scan.
        let counts = countbits(kept >> uint2(pair, pair + 1) * PACK & (1u << PACK) - 1);
        uint totals;
        let places = Subgroup<Op>.exclusiveScan(counts.x | counts.y << 16, totals) + (totals << 16);
        let total = (totals & 0xffff) + (totals >> 16);
        [ForceUnroll] for (uint i = 0; i < 2; i++) {
            var place = own + (places >> 16 * i & 0xffff);
            [ForceUnroll] for (uint k = 0; k < PACK; k++) if ((kept & 1u << (pair + i) * PACK + k) != 0) {
                staged[place] = FLAGGED ? T((first + (pair + i) * laneCount()) * PACK + k) : packs[pair + i][k];
                place++;
            }
        }
        GroupMemoryBarrierWithGroupSync();
#if FLAGGED
        for (uint i = lane; i < total * args.words; i += laneCount()) {
            let element = staged[own + i / args.words];
            args.output[next * args.words + i] = args.input[element * args.words + i % args.words];
        }
#else
        let output = args.output.cast<T>().slice(next, total);
        [ForceUnroll] for (uint i = 0; i < 2 * PACK; i++)
            if (lane + i * laneCount() < output.len) output[lane + i * laneCount()] = staged[own + lane + i * laneCount()];
#endif
        next += total;
    }
}
