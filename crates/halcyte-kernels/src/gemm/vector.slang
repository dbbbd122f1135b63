// A product whose result is one row, or with COLUMN one column. Each number of the matrix is used once, so memory sets
// the speed: threads read side by side, and each has several loads on their way. SLICES threads share each sum.

static const uint THREADS = 256;
static const uint LOADS = 8;
static const uint TEAMS = THREADS / SLICES;
#if COLUMN
#define ALONG_K A_ALONG_K
#define MATRIX(args) Factor<A_WIDE>(args.a, args.strides.x)
#define VECTOR(args) Factor<B_WIDE * B_ALONG_K>(args.b, B_ALONG_K != 0 ? 1 : args.strides.y)
#else
#define ALONG_K B_ALONG_K
#define MATRIX(args) Factor<B_WIDE>(args.b, args.strides.y)
#define VECTOR(args) Factor<A_WIDE * A_ALONG_K>(args.a, A_ALONG_K != 0 ? 1 : args.strides.x)
#endif
// The sums that a workgroup makes. A team has one if its terms lie side by side, and otherwise four.
static const uint SUMS = ALONG_K != 0 ? TEAMS : 4 * TEAMS;

// Each sum's slices, with a vector to spare that puts sums in different banks.
groupshared float4 partial[SUMS][SLICES / 4 + 1];

struct Factor<let WIDE : uint> {
    Span<INPUT> elements;
    Span<Input4> vectors;
    uint stride;

    [ForceInline] __init(Span<INPUT> factor, uint stride) {
        elements = factor;
        vectors = VECTORS(Input4, factor, WIDE);
        this.stride = stride;
    }

    // Testing this before a loop leaves the loads in it nothing to test.
    [ForceInline] bool exists() { return (WIDE != 0 ? vectors.len : elements.len) != 0; }

    // Four numbers that are `step` apart. Any past the span are of no meaning.
    [ForceInline] float4 load(uint at, uint step) {
        Input4 four;
        if (WIDE != 0) four = vectors.loadClamped(at / 4);
        else [ForceUnroll] for (uint i = 0; i < 4; i++) four[i] = elements.loadClamped(at + i * step);
        return WIDEN(four);
    }
}

[shader("compute"), numthreads(THREADS, 1, 1)]
void gemv(uint group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args batch) {
    let count = COLUMN != 0 ? batch.m : batch.n;
    let groups = (count - 1) / SUMS + 1;
    let args = pick(batch, group / groups);
    let first = group % groups * SUMS;
    let matrix = MATRIX(args);
    let vector = VECTOR(args);

    // The first threads finish the sums. They ask now for what they will add, so as not to wait for it then.
    let finishes = thread < SUMS && first + thread < count;
    let place = COLUMN != 0 ? uint2(first + thread, 0) : uint2(0, first + thread);
    var old = OUTPUT(0);
    var bias = INPUT(0);
    if (finishes && args.beta != 0) old = args.c[place.x * args.strides.z + place.y];
    if (finishes && args.bias.len != 0) bias = args.bias[place.y];

    float4 sums = 0;
#if ALONG_K
    let team = thread / SLICES;
    let slice = thread % SLICES;
    if (matrix.exists() && vector.exists()) {
        for (uint start = 4 * slice; start < args.k; start += 4 * SLICES * LOADS) {
            [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
                let term = start + 4 * SLICES * i;
                // A load past the end of the line repeats the first one, which is in the cache.
                let at = select(term < args.k, term, start);
                let products = matrix.load((first + team) * matrix.stride + at, 1) * vector.load(at * vector.stride, vector.stride);
                sums += select(term + uint4(0, 1, 2, 3) < args.k, products, 0);
            }
        }
    }
    partial[team][slice / 4][slice % 4] = (sums.x + sums.y) + (sums.z + sums.w);
#else
    let team = thread % TEAMS;
    let slice = thread / TEAMS;
    if (matrix.exists() && vector.elements.len != 0) {
        for (uint start = slice; start < args.k; start += SLICES * LOADS) {
            [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
                let term = start + SLICES * i;
                let weight = float(vector.elements.loadClamped(term * vector.stride));
                sums += select(term < args.k, matrix.load(term * matrix.stride + first + 4 * team, 1) * weight, 0);
            }
        }
    }
    [ForceUnroll] for (uint i = 0; i < 4; i++) partial[4 * team + i][slice / 4][slice % 4] = sums[i];
#endif

    GroupMemoryBarrierWithGroupSync();
    if (!finishes) return;
    sums = 0;
    [ForceUnroll] for (uint i = 0; i < SLICES / 4; i++) sums += partial[thread % SUMS][i];
    finish(args, place.x, place.y, (sums.x + sums.y) + (sums.z + sums.w), args.beta * float(old) + float(bias));
}
