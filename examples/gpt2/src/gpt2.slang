// What GPT-2 does between its matrix products. Each matrix of activations has a row for each token of a batch. What changes
// from batch to batch is in buffers, so the commands can be replayed.
import halcyte;
import halcyte_collectives;

static const uint THREADS = 256;

// The tokens that a step takes. Its matrices may have more rows, which mean nothing.
struct Batch { uint position; uint count; }

struct Transpose { Span<float> input; SpanMut<float> output; uint rows; uint columns; }

[shader("compute"), numthreads(16, 16, 1)]
void flip(uint3 id: SV_DispatchThreadID, uniform Transpose args) {
    if (id.x < args.columns && id.y < args.rows) args.output[id.x * args.rows + id.y] = args.input[id.y * args.columns + id.x];
}

struct Embed { Span<Batch> batch; Span<uint> tokens; Span<float> words; Span<float> places; SpanMut<float> output; uint width; }

[shader("compute"), numthreads(THREADS, 1, 1)]
void embed(uint3 id: SV_DispatchThreadID, uniform Embed args) {
    if (id.x >= args.width) return;
    let batch = args.batch[0];
    let position = batch.position + id.y;
    float value = 0;
    if (id.y < batch.count) value = args.words[args.tokens[position] * args.width + id.x] + args.places[position * args.width + id.x];
    args.output[id.y * args.width + id.x] = value;
}

// With a batch, only its last row is normalised, and becomes the first.
struct Normalize { Span<Batch> batch; Span<float4> input; Span<float4> gain; Span<float4> bias; SpanMut<float4> output; float epsilon; }

// The sum of some numbers, and of their squares.
struct Moments : ILaneValue, IOperator {
    float sum;
    float squares;

    typealias Value = Moments;
    static Moments identity() { return { 0, 0 }; }
    static Moments combine(Moments a, Moments b) { return { a.sum + b.sum, a.squares + b.squares }; }
    Moments readLane(uint lane) { return { sum.readLane(lane), squares.readLane(lane) }; }
}

// One workgroup for each row. So small a kernel takes as long as it waits for memory, so it asks early for what it needs.
[shader("compute"), numthreads(THREADS, 1, 1)]
void layerNorm(uint row: SV_GroupID, uint lane: SV_GroupIndex, uniform Normalize args) {
    let width = args.gain.len;
    var gain = args.gain.loadClamped(lane);
    var bias = args.bias.loadClamped(lane);
    let input = args.input.slice((args.batch.len > 0 ? args.batch[0].count - 1 : row) * width, width);
    // Measured from one of the numbers, the squares lose little to a large mean.
    let origin = input[0].x;
    var own = Moments.identity();
    for (uint i = lane; i < width; i += THREADS) {
        let x = input[i] - origin;
        own = Moments.combine(own, Moments(dot(x, 1), dot(x, x)));
    }
    let all = Workgroup<Moments, THREADS>.reduce(own, lane);
    let mean = all.sum / (4 * width);
    let scale = rsqrt(max(all.squares / (4 * width) - mean * mean, 0) + args.epsilon);
    for (uint i = lane; i < width; i += THREADS) {
        if (i != lane) { gain = args.gain[i]; bias = args.bias[i]; }
        args.output[row * width + i] = (input[i] - origin - mean) * scale * gain + bias;
    }
}

// A row of `fresh` has the queries of all heads, their keys and their values. One of the cache has the last two.
struct Attend { Span<Batch> batch; Span<float4> fresh; SpanMut<float4> cache; SpanMut<float4> output; uint width; uint heads; }

static const uint MAX_CONTEXT = 1024;
// A thread has this many loads on their way at once.
static const uint LOADS = 16;
groupshared float scores[MAX_CONTEXT];
groupshared float4 mixes[THREADS];
groupshared float totals[THREADS];

// One head's keys and values. Those of this batch are not yet in the cache.
struct History {
    Span<float4> cache;
    Span<float4> fresh;
    uint cached;
    uint width;

    // The key of a position, and `width` later its value.
    Span<float4> of(uint position) {
        if (position < cached) return cache.slice(position * 2 * width);
        return fresh.slice((position - cached) * 3 * width + width);
    }

    // One column of the values of every `step`th position from `first` on. Past `last`, that one is repeated.
    float4[LOADS] values(uint column, uint first, uint step, uint last) {
        float4 found[LOADS];
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
            let position = min(first + i * step, last);
            if (position < cached) found[i] = cache[(2 * position + 1) * width + column];
            else found[i] = fresh[(3 * (position - cached) + 2) * width + column];
        }
        return found;
    }
}

// One workgroup for each head of each token.
[shader("compute"), numthreads(THREADS, 1, 1)]
void attend(uint2 group: SV_GroupID, uint lane: SV_GroupIndex, uniform Attend args) {
    let batch = args.batch[0];
    if (group.y >= batch.count) return;
    let width = args.width;
    let size = width / args.heads;
    let cache = args.cache.slice(group.x * size);
    History history = { cache, args.fresh.slice(group.x * size), batch.position, width };
    let query = history.fresh.slice(group.y * 3 * width, size);
    let own = min(batch.position + group.y, MAX_CONTEXT - 1);

    // A head has fewer columns than there are threads, so teams of threads share out the positions. The first values are
    // on their way while the keys are scored.
    let teams = THREADS / size;
    let column = lane % size;
    var values = history.values(column, lane / size, teams, own);
    float4 entry[2] = { history.of(own)[column], history.of(own)[width + column] };

    float highest = -3e38;
    for (uint t = lane; t <= own; t += THREADS) {
        let key = history.of(t);
        float score = 0;
        for (uint first = 0; first < size && key.len != 0 && query.len != 0; first += LOADS) {
            [ForceUnroll] for (uint i = 0; i < LOADS; i++)
                score += select(first + i < size, dot(query.loadClamped(first + i), key.loadClamped(first + i)), 0);
        }
        scores[t] = score * rsqrt(4.0 * size);
        highest = max(highest, scores[t]);
    }
    highest = Workgroup<Max<float>, THREADS>.reduce(highest, lane);

    float4 mix = 0;
    float total = 0;
    for (uint first = lane / size; first <= own; first += teams * LOADS) {
        if (first != lane / size) values = history.values(column, first, teams, own);
        [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
            let t = first + i * teams;
            let weight = select(t <= own, exp(scores[min(t, own)] - highest), 0);
            mix += weight * values[i];
            total += weight;
        }
    }
    mixes[lane] = mix;
    totals[lane] = total;
    GroupMemoryBarrierWithGroupSync();
    if (lane >= size) return;
    for (uint team = 1; team < teams; team++) {
        mix += mixes[team * size + lane];
        total += totals[team * size + lane];
    }
    args.output[group.y * width + group.x * size + lane] = mix / total;
    cache[2 * own * width + lane] = entry[0];
    cache[(2 * own + 1) * width + lane] = entry[1];
}

// The likeliest token of some. If any of their logits is not finite, it is ~0 with an infinite logit.
struct Choice : ILaneValue {
    float logit;
    uint token;

    Choice readLane(uint lane) { return { logit.readLane(lane), token.readLane(lane) }; }
}

struct Likelier : IOperator {
    typealias Value = Choice;
    static Choice identity() { return { -3e38, ~0u }; }
    static Choice combine(Choice a, Choice b) { return b.logit > a.logit || (b.logit == a.logit && b.token < a.token) ? b : a; }
}

struct Shortlist { Span<float> logits; SpanMut<Choice> choices; }

// Each workgroup chooses among its share of the tokens.
[shader("compute"), numthreads(THREADS, 1, 1)]
void shortlist(uint id: SV_DispatchThreadID, uint group: SV_GroupID, uint lane: SV_GroupIndex, uniform Shortlist args) {
    var best = Likelier.identity();
    if (id < args.logits.len) best = { args.logits[id], id };
    if ((asuint(best.logit) & 0x7f800000) == 0x7f800000) best = { asfloat(0x7f800000), ~0u };
    best = Workgroup<Likelier, THREADS>.reduce(best, lane);
    if (lane == 0) args.choices[group] = best;
}

struct Advance { Span<Choice> choices; SpanMut<uint> tokens; SpanMut<Batch> batch; }

// Puts the likeliest token after the batch, and makes it the next batch.
[shader("compute"), numthreads(THREADS, 1, 1)]
void advance(uint lane: SV_GroupIndex, uniform Advance args) {
    var best = Likelier.identity();
    for (uint i = lane; i < args.choices.len; i += THREADS) best = Likelier.combine(best, args.choices[i]);
    best = Workgroup<Likelier, THREADS>.reduce(best, lane);
    if (lane != 0) return;
    let next = args.batch[0].position + args.batch[0].count;
    args.batch[0] = { next, 1 };
    args.tokens[next] = best.token;
}
