// A scan in one pass over memory.
typealias Op = OPERATOR<T>;
#define PREFIX_WORDS WORDS
uint2 prefixToWords(T value) { return toWords(value); }
T prefixFromWords(uint2 words) { return fromWords(words); }

struct Args {
    Span<uint> input;
    SpanMut<uint> output;
    SpanMut<uint> states;
    // How many tiles can be moved 16 bytes at a time.
    uint wideTiles;
    uint inclusive;
}

// Scans one load of each lane, after `carry`, which moves past them. `precise` keeps drivers from regrouping floats.
Pack scanPack(Pack pack, inout T carry, bool inclusive) {
    precise T own = Op.identity();
    [ForceUnroll] for (uint i = 0; i < PACK; i++) {
        let earlier = own;
        own = Op.combine(own, pack[i]);
        pack[i] = inclusive ? own : earlier;
    }
    T total;
    let before = Op.combine(carry, Subgroup<Op>.exclusiveScan(own, total));
    carry = Op.combine(carry, total);
    [ForceUnroll] for (uint i = 0; i < PACK; i++) pack[i] = Op.combine(before, pack[i]);
    return pack;
}

// What the subgroups before this one combine to, where the lanes of each all have its `total`.
T scanSubgroups(T total, uint thread, out T aggregate) {
    let isLast = thread % laneCount() == laneCount() - 1;
    return Workgroup<Op, THREADS>.exclusiveScan(isLast ? total : Op.identity(), thread, aggregate);
}

// The same steps as a tile's own workgroup takes, with one load in registers at a time.
T aggregateOf(Args args, uint tile, uint thread) {
    var carry = Op.identity();
    let input = args.input.cast<T>();
    [loop] for (uint i = 0; i < LOADS; i++)
        scanPack(loadSingly(input, firstLoad(tile, thread) + i * laneCount(), Op.identity()), carry, true);
    T aggregate;
    scanSubgroups(carry, thread, aggregate);
    return aggregate;
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void scan(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    let tile = takeTile(args.states, 0, group, thread);
    let first = firstLoad(tile, thread);
    Pack packs[LOADS];
    if (tile < args.wideTiles) {
        let input = args.input.cast<Pack>();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = input[first + i * laneCount()];
    } else {
        let input = args.input.cast<T>();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++)
            packs[i] = loadSingly(input, first + i * laneCount(), Op.identity());
    }

    var carry = Op.identity();
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = scanPack(packs[i], carry, args.inclusive != 0);
    T aggregate;
    let inTile = scanSubgroups(carry, thread, aggregate);
    let before = Op.combine(lookBack(args, tile, thread, aggregate), inTile);
    [ForceUnroll] for (uint i = 0; i < LOADS * PACK; i++)
        packs[i / PACK][i % PACK] = Op.combine(before, packs[i / PACK][i % PACK]);

    if (tile < args.wideTiles) {
        let output = args.output.cast<Pack>();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) output[first + i * laneCount()] = packs[i];
    } else {
        let output = args.output.cast<T>();
        [ForceUnroll] for (uint i = 0; i < LOADS * PACK; i++) {
            let index = (first + i / PACK * laneCount()) * PACK + i % PACK;
            if (index < output.len) output[index] = packs[i / PACK][i % PACK];
        }
    }
}
