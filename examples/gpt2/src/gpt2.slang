// One token's step through GPT-2. What changes from token to token is in buffers, so the commands can be replayed.
import halcyte;

static const uint THREADS = 256;

groupshared float partial[THREADS];

// Combines a value from every thread of the workgroup, and gives all of them the result.
float reduce(uint lane, float value, IFunc<float, float, float> combine) {
    partial[lane] = value;
    for (uint gap = THREADS / 2; gap > 0; gap /= 2) {
        GroupMemoryBarrierWithGroupSync();
        if (lane < gap) partial[lane] = combine(partial[lane], partial[lane + gap]);
    }
    GroupMemoryBarrierWithGroupSync();
    let result = partial[0];
    GroupMemoryBarrierWithGroupSync();
    return result;
}

float total(uint lane, float value) { return reduce(lane, value, (float a, float b) => a + b); }
float largest(uint lane, float value) { return reduce(lane, value, (float a, float b) => max(a, b)); }

struct Transpose { Span<float> input; SpanMut<float> output; uint rows; uint columns; }

[shader("compute"), numthreads(16, 16, 1)]
void flip(uint3 id: SV_DispatchThreadID, uniform Transpose args) {
    if (id.x < args.columns && id.y < args.rows) args.output[id.x * args.rows + id.y] = args.input[id.y * args.columns + id.x];
}

struct Embed { Span<uint> position; Span<uint> tokens; Span<float> words; Span<float> places; SpanMut<float> output; }

[shader("compute"), numthreads(THREADS, 1, 1)]
void embed(uint3 id: SV_DispatchThreadID, uniform Embed args) {
    let position = args.position[0];
    let width = args.output.len;
    if (id.x < width) args.output[id.x] = args.words[args.tokens[position] * width + id.x] + args.places[position * width + id.x];
}

struct Normalize { Span<float> input; Span<float> gain; Span<float> bias; SpanMut<float> output; float epsilon; }

[shader("compute"), numthreads(THREADS, 1, 1)]
void layerNorm(uint lane: SV_GroupIndex, uniform Normalize args) {
    let width = args.input.len;
    float sum = 0, squares = 0;
    for (uint i = lane; i < width; i += THREADS) sum += args.input[i];
    let mean = total(lane, sum) / width;
    for (uint i = lane; i < width; i += THREADS) {
        let distance = args.input[i] - mean;
        squares += distance * distance;
    }
    let scale = rsqrt(total(lane, squares) / width + args.epsilon);
    for (uint i = lane; i < width; i += THREADS) args.output[i] = (args.input[i] - mean) * scale * args.gain[i] + args.bias[i];
}

// A matrix times a vector. The result starts `position * stride` into the output, which is how the cache is filled.
struct Project { Span<float4> weights; Span<float> bias; Span<float4> input; SpanMut<float> output; Span<uint> position; uint stride; }

[SpecializationConstant] const bool GELU = false;
[SpecializationConstant] const bool ACCUMULATE = false;

// Each weight is used once, so memory sets the speed: a row's threads read it side by side, 16 bytes each.
static const uint LANES = 32;
static const uint ROWS = THREADS / LANES;

[shader("compute"), numthreads(LANES, ROWS, 1)]
void project(uint3 group: SV_GroupID, uint3 thread: SV_GroupThreadID, uniform Project args) {
    let width = args.input.len;
    let row = group.x * ROWS + thread.y;
    let exists = row < args.weights.len / width;
    float4 sums = 0;
    if (exists) for (uint i = thread.x; i < width; i += LANES) sums += args.weights[row * width + i] * args.input[i];
    partial[thread.y * LANES + thread.x] = (sums.x + sums.y) + (sums.z + sums.w);
    GroupMemoryBarrierWithGroupSync();
    if (thread.x != 0 || !exists) return;

    float value = args.bias.len > 0 ? args.bias[row] : 0;
    for (uint i = 0; i < LANES; i++) value += partial[thread.y * LANES + i];
    // The tanh form, as a sigmoid: some GPUs' tanh gives NaN for large arguments.
    if (GELU) value /= 1 + exp(min(80, -1.5957691216 * (value + 0.044715 * value * value * value)));
    let at = args.position[0] * args.stride + row;
    args.output[at] = ACCUMULATE ? args.output[at] + value : value;
}

// For each position so far, the cache has the keys of all heads and then their values.
struct Attend { Span<uint> position; Span<float4> query; Span<float4> cache; SpanMut<float4> output; uint heads; }

static const uint MAX_CONTEXT = 1024;
groupshared float scores[MAX_CONTEXT];
groupshared float4 mixes[THREADS];

// One workgroup for each head.
[shader("compute"), numthreads(THREADS, 1, 1)]
void attend(uint3 head: SV_GroupID, uint lane: SV_GroupIndex, uniform Attend args) {
    let count = min(args.position[0] + 1, MAX_CONTEXT);
    let width = args.query.len;
    let size = width / args.heads;
    let query = args.query.slice(head.x * size, size);
    let keys = args.cache.slice(head.x * size);
    let values = keys.slice(width);

    float highest = -3e38, sum = 0;
    for (uint t = lane; t < count; t += THREADS) {
        float score = 0;
        for (uint i = 0; i < size; i++) score += dot(query[i], keys[t * 2 * width + i]);
        scores[t] = score * rsqrt(4.0 * size);
        highest = max(highest, scores[t]);
    }
    highest = largest(lane, highest);
    for (uint t = lane; t < count; t += THREADS) {
        scores[t] = exp(scores[t] - highest);
        sum += scores[t];
    }
    sum = total(lane, sum);

    // A head has fewer columns than there are threads, so teams of threads share out the positions.
    let teams = THREADS / size;
    float4 mix = 0;
    for (uint t = lane / size; t < count; t += teams) mix += scores[t] * values[t * 2 * width + lane % size];
    mixes[lane] = mix;
    GroupMemoryBarrierWithGroupSync();
    if (lane >= size) return;
    for (uint team = 1; team < teams; team++) mix += mixes[team * size + lane];
    args.output[head.x * size + lane] = mix / sum;
}

struct Advance { Span<float> logits; SpanMut<uint> tokens; SpanMut<uint> position; }

groupshared uint chosen;

// Moves to the next position. Given logits, it puts the likeliest token there, or ~0 if any of them is not finite.
[shader("compute"), numthreads(THREADS, 1, 1)]
void advance(uint lane: SV_GroupIndex, uniform Advance args) {
    float best = -3e38, broken = 0;
    uint token = ~0u;
    for (uint i = lane; i < args.logits.len; i += THREADS) {
        let logit = args.logits[i];
        if ((asuint(logit) & 0x7f800000) == 0x7f800000) broken = 1;
        if (logit > best) { best = logit; token = i; }
    }
    if (lane == 0) chosen = ~0u;
    broken = largest(lane, broken);
    if (largest(lane, best) == best && broken == 0) InterlockedMin(chosen, token);
    GroupMemoryBarrierWithGroupSync();
    if (lane != 0) return;
    let next = args.position[0] + 1;
    args.position[0] = next;
    if (args.logits.len > 0) args.tokens[next] = chosen;
}
