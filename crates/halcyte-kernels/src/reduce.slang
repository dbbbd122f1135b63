// Each workgroup combines every `groups`-th tile into one number. The order is fixed, so floats always round alike.
typealias Op = OPERATOR<T>;

struct Args {
    Span<uint> input;
    SpanMut<uint> output;
    uint tiles;
    // How many of those can be loaded 16 bytes at a time.
    uint wideTiles;
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void reduce(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    let output = args.output.cast<T>();
    var result = Op.identity();
    for (uint tile = group; tile < args.tiles; tile += output.len) {
        Pack packs[LOADS];
        let first = tile * THREADS * LOADS + thread;
        if (tile < args.wideTiles) {
            let input = args.input.cast<Pack>();
            [ForceUnroll] for (uint i = 0; i < LOADS; i++) packs[i] = input[first + i * THREADS];
        } else {
            let input = args.input.cast<T>();
            [ForceUnroll] for (uint i = 0; i < LOADS; i++)
                packs[i] = loadSingly(input, first + i * THREADS, Op.identity());
        }
        // A tile's own total keeps the chain of roundings short.
        var total = Op.identity();
        [ForceUnroll] for (uint i = 0; i < LOADS * PACK; i++) total = Op.combine(total, packs[i / PACK][i % PACK]);
        result = Op.combine(result, total);
    }
    result = Workgroup<Op, THREADS>.reduce(result, thread);
    if (thread == 0) output[group] = result;
}
