// Decoupled look-back: how a tile learns what all tiles before it combine to, within one dispatch.
//
// A tile publishes its own aggregate, and then the inclusive prefix. If an earlier one has published nothing in time,
// this workgroup works out that aggregate itself, so none ever depends on another's progress.
//
// The kernel supplies `Op`, whose values have `PREFIX_WORDS` words, `Args.states`, and `aggregateOf`.

typealias Prefix = Op.Value;

static const uint MISSING = 0;
static const uint AGGREGATE = 1;
static const uint INCLUSIVE = 2;

// Each word of a state is a status and 16 bits of the value, so relaxed 32-bit atomics are enough. The first state's
// place holds the counter of tiles.
static const uint STATE_WORDS = 2 * PREFIX_WORDS;

struct State { uint status; Prefix value; }

void publish(SpanMut<uint> states, uint tile, uint status, Prefix value) {
    let words = prefixToWords(value);
    [ForceUnroll] for (uint i = 0; i < STATE_WORDS; i++)
        states.atomicStore((tile + 1) * STATE_STRIDE + i, status << 16 | (words[i / 2] >> i % 2 * 16 & 0xffff));
}

State readState(SpanMut<uint> states, uint tile) {
    uint parts[STATE_WORDS];
    [ForceUnroll] for (uint i = 0; i < STATE_WORDS; i++) parts[i] = states.atomicLoad((tile + 1) * STATE_STRIDE + i);
    var status = parts[0] >> 16;
    var words = uint2(0);
    [ForceUnroll] for (uint i = 0; i < STATE_WORDS; i++) {
        if (parts[i] >> 16 != parts[0] >> 16) status = MISSING;
        words[i / 2] |= (parts[i] & 0xffff) << i % 2 * 16;
    }
    return { status, prefixFromWords(words) };
}

State awaitState(SpanMut<uint> states, int tile) {
    State state = { tile < 0 ? INCLUSIVE : MISSING, Op.identity() };
    for (uint tries = 0; state.status == MISSING && tries < PATIENCE && !isStarved(uint(tile)); tries++)
        state = readState(states, uint(tile));
    return state;
}

groupshared uint windowStatus[WINDOW];
groupshared Prefix windowValue[WINDOW];
// One past the last place in the window with an inclusive prefix, and with nothing.
groupshared uint afterInclusive;
groupshared uint afterMissing;

// Fills a place of the window whose tile has published nothing.
void recover(Args args, uint tile, uint place, uint thread) {
    State state = { AGGREGATE, aggregateOf(args, tile, thread) };
#if IN_PLACE
    // The tile is overwritten only after it has published in full. So if it still has not, what was read is its input.
    AllMemoryBarrierWithGroupSync();
    let published = readState(args.states, tile);
    if (published.status != MISSING) state = published;
#endif
    if (thread == 0) {
        windowStatus[place] = state.status;
        windowValue[place] = state.value;
    }
    GroupMemoryBarrierWithGroupSync();
}

// Gives every thread the prefix before `tile`. Tiles are combined from first to last wherever the search ends, so
// floats round the same way in every run.
Prefix lookBack(Args args, uint tile, uint thread, Prefix aggregate) {
    static_assert(WINDOW <= THREADS, "each place of the window has a thread");
    if (thread == 0) {
        publish(args.states, tile, AGGREGATE, aggregate);
        // Polling slows the publishing, so the others start once the tile before this one has its aggregate.
        awaitState(args.states, int(tile) - 1);
    }
    GroupMemoryBarrierWithGroupSync();
    var prefix = Op.identity();
    var found = false;
    // The window moves back until it holds an inclusive prefix, and then forward to this tile.
    for (int first = int(tile) - WINDOW;; first += found ? WINDOW : -WINDOW) {
        State own = { AGGREGATE, Op.identity() };
        if (thread < WINDOW) {
            own = awaitState(args.states, first + int(thread));
            windowStatus[thread] = own.status;
            windowValue[thread] = own.value;
            if (own.status == MISSING) InterlockedMax(afterMissing, thread + 1);
            if (own.status == INCLUSIVE) InterlockedMax(afterInclusive, thread + 1);
        }
        GroupMemoryBarrierWithGroupSync();

        let start = afterInclusive;
        if (start > 0) prefix = windowValue[start - 1];
        found = found || start > 0;
        if (found && afterMissing > start) {
            for (uint place = start; place < WINDOW; place++) {
                if (windowStatus[place] == MISSING) recover(args, uint(first + int(place)), place, thread);
                prefix = windowStatus[place] == INCLUSIVE ? windowValue[place] : Op.combine(prefix, windowValue[place]);
            }
        } else if (found) {
#if ROUNDS
            for (uint place = start; place < WINDOW; place++) prefix = Op.combine(prefix, windowValue[place]);
#else
            let later = thread >= start ? own.value : Op.identity();
            prefix = Op.combine(prefix, Workgroup<Op, THREADS>.reduce(later, thread));
#endif
        }
        if (found && first + WINDOW == int(tile)) break;
        GroupMemoryBarrierWithGroupSync();
        if (thread == 0) afterInclusive = afterMissing = 0;
        GroupMemoryBarrierWithGroupSync();
    }
    if (thread == 0) publish(args.states, tile, INCLUSIVE, Op.combine(prefix, aggregate));
#if IN_PLACE
    AllMemoryBarrierWithGroupSync();
#endif
    return prefix;
}
