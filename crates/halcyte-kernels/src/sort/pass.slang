// One pass of a radix sort, which reads and writes each key once (Onesweep: Adinets and Merrill, 2022).
//
// A workgroup ranks its tile by digit, puts it in that order in workgroup memory, learns by look-back how many keys
// with each digit the tiles before it have, and writes its runs. Subgroups have `LEAST_LANES` to `MOST_LANES` lanes.

static const uint TILE = THREADS * LOADS;
static const uint MOST_SUBGROUPS = (THREADS + LEAST_LANES - 1) / LEAST_LANES;
// Each of the first threads looks after this many neighbouring digits.
static const uint DIGITS = (RADIX + THREADS - 1) / THREADS;
static const uint MASK_WORDS = (MOST_LANES + 31) / 32;
// How many earlier tiles are asked at once.
static const uint STRIDE = 4;

// First each subgroup's counters, then the keys, then one word of each value at a time.
groupshared uint memory[TILE * WORDS > MOST_SUBGROUPS * RADIX ? TILE * WORDS : MOST_SUBGROUPS * RADIX];
// What to add to a key's place in the tile to get its place in the output.
groupshared uint offsets[RADIX];
// One more than the latest tile that some digit has waited for in vain.
groupshared uint afterMissing;

struct Args {
    Span<uint> keys;
    SpanMut<uint> sortedKeys;
    Span<uint> values;
    SpanMut<uint> sortedValues;
    // `RADIX` words that count each pass's tiles, where each pass's digits start, and then the states of the tiles.
    SpanMut<uint> states;
    uint2 flip;
    // A key that comes last.
    uint2 padding;
    uint shift;
    uint mask;
    uint pass;
    uint valueWords;
}

uint digitOf(Args args, Key key) { return bitsOf(key, args.flip, args.shift) & min(args.mask, RADIX - 1); }

// A state is a count under a status of two bits. Every other pass swaps the top bit, so that what one pass leaves as
// inclusive is missing to the next, and states are cleared only once.
static const uint COUNT = (1u << 30) - 1;
static const uint AGGREGATE = 1u << 30;
static const uint INCLUSIVE = 2u << 30;

uint stateIndex(uint tile, uint digit) { return (1 + 4 * WORDS + tile) * RADIX + digit; }

void publish(Args args, uint tile, uint digit, uint status, uint count) {
    args.states.atomicStore(stateIndex(tile, digit), (status | count & COUNT) ^ args.pass << 31);
}

uint readState(Args args, uint tile, uint digit) {
    return isStarved(tile) ? 0 : args.states.atomicLoad(stateIndex(tile, digit)) ^ args.pass << 31;
}

// How many keys with this digit the subgroup has had before this one. `counters` is where its own start.
uint rank(uint digit, uint counters, uint lane) {
    var peers = WaveActiveBallot(true);
    [ForceUnroll] for (uint bit = 0; bit < 8; bit++) {
        let isSet = (digit & 1u << bit) != 0;
        let set = WaveActiveBallot(isSet);
        [ForceUnroll] for (uint word = 0; word < MASK_WORDS; word++) peers[word] &= isSet ? set[word] : ~set[word];
    }
    uint earlier = 0, last = 0;
    [ForceUnroll] for (uint word = 0; word < MASK_WORDS; word++) {
        let below = MASK_WORDS > 1 && lane / 32 != word ? (lane / 32 > word ? ~0u : 0) : (1u << lane % 32) - 1;
        earlier += countbits(peers[word] & below);
        if (MASK_WORDS == 1 || peers[word] != 0) last = 32 * word + firstbithigh(peers[word]);
    }
    // The last peer counts for all. The others wait for its answer, which orders this before the next key's count.
    uint before = 0;
    if (lane == last) InterlockedAdd(memory[counters + digit], earlier + 1, before);
    return WaveReadLaneAt(before, int(last)) + earlier;
}

// Adds to `sum` what the tiles before `end` have published, and moves `end` back past them. It stops at a missing one.
void lookBack(Args args, uint digit, inout uint end, inout uint sum) {
    for (uint tries = 0; end > 0 && tries < PATIENCE;) {
        uint states[STRIDE];
        [ForceUnroll] for (uint i = 0; i < STRIDE; i++) states[i] = readState(args, max(end, i + 1) - (i + 1), digit);
        var goesOn = true;
        [ForceUnroll] for (uint i = 0; i < STRIDE; i++) {
            goesOn = goesOn & (end > 0) & (states[i] > COUNT);
            sum += goesOn ? states[i] & COUNT : 0;
            end = goesOn ? (states[i] >= INCLUSIVE ? 0 : end - 1) : end;
        }
        tries += uint(states[0] <= COUNT);
    }
}

// Counts an earlier tile's digits into `offsets`, so that this workgroup need not wait for that one.
void recount(Args args, uint tile, uint thread) {
    for (uint digit = thread; digit < RADIX; digit += THREADS) offsets[digit] = 0;
    GroupMemoryBarrierWithGroupSync();
    if (thread == 0) afterMissing = 0;
    [loop] for (uint i = thread; i < TILE; i += THREADS)
        InterlockedAdd(offsets[digitOf(args, args.keys.cast<Key>()[tile * TILE + i])], 1);
    GroupMemoryBarrierWithGroupSync();
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void sortPass(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    let tile = takeTile(args.states, args.pass, group, thread);
    let input = args.keys.cast<Key>();
    let first = firstLoad(tile, thread);
    Key keys[LOADS];
    let own = input.slice(min(first, input.len));
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
        keys[i] = keyOf(args.padding);
        if (i * laneCount() < own.len) keys[i] = own[i * laneCount()];
    }

    let counters = min(thread / laneCount(), MOST_SUBGROUPS - 1) * RADIX;
    uint places[LOADS];
    [ForceUnroll] for (uint i = 0; i < LOADS; i++)
        places[i] = rank(digitOf(args, keys[i]), counters, thread % laneCount());
    GroupMemoryBarrierWithGroupSync();

    // Each counter becomes the place in the tile of its subgroup's first key with that digit.
    let hasDigits = THREADS <= RADIX || thread < RADIX;
    uint counts[DIGITS] = {}, starts[DIGITS] = {}, total = 0;
    if (hasDigits) [ForceUnroll] for (uint d = 0; d < DIGITS; d++) {
        [ForceUnroll] for (uint i = 0; i < MOST_SUBGROUPS; i++) counts[d] += memory[i * RADIX + thread * DIGITS + d];
        publish(args, tile, thread * DIGITS + d, AGGREGATE, counts[d]);
        total += counts[d];
    }
    var next = Workgroup<Sum<uint>, THREADS>.exclusiveScan(total, thread);
    if (hasDigits) [ForceUnroll] for (uint d = 0; d < DIGITS; d++) {
        starts[d] = next;
        [ForceUnroll] for (uint i = 0; i < MOST_SUBGROUPS; i++) {
            let count = memory[i * RADIX + thread * DIGITS + d];
            memory[i * RADIX + thread * DIGITS + d] = next;
            next += count;
        }
    }
    GroupMemoryBarrierWithGroupSync();
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) places[i] += memory[counters + digitOf(args, keys[i])];
    GroupMemoryBarrierWithGroupSync();
    [ForceUnroll] for (uint i = 0; i < LOADS * WORDS; i++)
        memory[i % WORDS * TILE + places[i / WORDS]] = wordsOf(keys[i / WORDS])[i % WORDS];

    uint ends[DIGITS], before[DIGITS] = {};
    [ForceUnroll] for (uint d = 0; d < DIGITS; d++) ends[d] = tile;
    for (;;) {
        if (hasDigits) [ForceUnroll] for (uint d = 0; d < DIGITS; d++) {
            let digit = thread * DIGITS + d;
            let start = args.states[(1 + args.pass) * RADIX + digit];
            lookBack(args, digit, ends[d], before[d]);
            if (ends[d] == 0) publish(args, tile, digit, INCLUSIVE, before[d] + counts[d]);
            else InterlockedMax(afterMissing, ends[d]);
            offsets[digit] = start + before[d] - starts[d];
        }
        GroupMemoryBarrierWithGroupSync();
        let end = afterMissing;
        if (end == 0) break;
        recount(args, end - 1, thread);
        if (hasDigits) [ForceUnroll] for (uint d = 0; d < DIGITS; d++) if (ends[d] == end) {
            before[d] += offsets[thread * DIGITS + d];
            ends[d]--;
        }
    }

    // The last tile's padding comes after every key, and so past the end.
    let output = args.sortedKeys.cast<Key>();
    uint targets[LOADS];
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
        let place = i * THREADS + thread;
        let key = keyOf(uint2(memory[place], memory[(WORDS - 1) * TILE + place]));
        targets[i] = offsets[digitOf(args, key)] + place;
        if (targets[i] < output.len) output[targets[i]] = key;
    }
#if PAIRS
    for (uint word = 0; word < args.valueWords; word++) {
        uint values[LOADS] = {};
        [ForceUnroll] for (uint i = 0; i < LOADS; i++)
            if (first + i * laneCount() < input.len)
                values[i] = args.values[(first + i * laneCount()) * args.valueWords + word];
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) memory[places[i]] = values[i];
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (uint i = 0; i < LOADS; i++)
            if (targets[i] < output.len)
                args.sortedValues[targets[i] * args.valueWords + word] = memory[i * THREADS + thread];
    }
#endif
}
