import halcyte;

// A workgroup has one thread for each value of a digit, and takes its block of keys in rounds of as many.
static const uint DIGITS = 256;
static const uint ROUNDS = 8;

// `counts` has a row for each digit and a column for each block. Its prefix sum says where each block's keys go.
struct Args { Span<uint> input; SpanMut<uint> output; SpanMut<uint> counts; uint shift; }

Span<uint> keysOf(Args args, uint block) {
    let rest = args.input.slice(block * DIGITS * ROUNDS);
    return rest.slice(0, min(rest.len, DIGITS * ROUNDS));
}

uint cell(Args args, uint digit, uint block) { return digit * (args.counts.len / DIGITS) + block; }

groupshared uint tally[DIGITS];

[shader("compute"), numthreads(DIGITS, 1, 1)]
void count(uint3 block: SV_GroupID, uint lane: SV_GroupIndex, uniform Args args) {
    let keys = keysOf(args, block.x);
    tally[lane] = 0;
    GroupMemoryBarrierWithGroupSync();
    for (uint i = lane; i < keys.len; i += DIGITS) InterlockedAdd(tally[(keys[i] >> args.shift) % DIGITS], 1);
    GroupMemoryBarrierWithGroupSync();
    args.counts[cell(args, lane, block.x)] = tally[lane];
}

// For each digit, a bit for each thread that has it in this round.
groupshared uint holders[DIGITS / 32][DIGITS];
groupshared uint next[DIGITS];

// Keys with the same digit keep their order, on which the later passes rely.
[shader("compute"), numthreads(DIGITS, 1, 1)]
void scatter(uint3 block: SV_GroupID, uint lane: SV_GroupIndex, uniform Args args) {
    let keys = keysOf(args, block.x);
    let bit = 1u << lane % 32;
    next[lane] = args.counts[cell(args, lane, block.x)];
    for (uint start = 0; start < keys.len; start += DIGITS) {
        for (uint word = 0; word < DIGITS / 32; word++) holders[word][lane] = 0;
        GroupMemoryBarrierWithGroupSync();
        let exists = start + lane < keys.len;
        let key = exists ? keys[start + lane] : 0;
        let digit = (key >> args.shift) % DIGITS;
        if (exists) InterlockedOr(holders[lane / 32][digit], bit);
        GroupMemoryBarrierWithGroupSync();

        uint place = next[digit] + countbits(holders[lane / 32][digit] & (bit - 1));
        for (uint word = 0; word < lane / 32; word++) place += countbits(holders[word][digit]);
        if (exists) args.output[place] = key;
        GroupMemoryBarrierWithGroupSync();
        for (uint word = 0; word < DIGITS / 32; word++) next[lane] += countbits(holders[word][lane]);
    }
}
