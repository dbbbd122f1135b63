// What all kernels of a product share: its arguments, and what becomes of each sum.
//
// The host defines INPUT and OUTPUT as types. A_ALONG_K and B_ALONG_K say whether the terms of a sum lie side by side in
// each factor, and A_WIDE, B_WIDE and C_WIDE whether every line of a matrix is made of whole, aligned vectors.
import halcyte;

struct Args {
    Span<INPUT> a;
    Span<INPUT> b;
    Span<INPUT> bias;
    SpanMut<OUTPUT> c;
    uint m;
    uint n;
    uint k;
    // The elements between the lines of `a`, `b` and `c`, and between the matrices of a batch.
    uint3 strides;
    uint3 steps;
    float alpha;
    float beta;
    uint activation;
}

typealias Input4 = vector<INPUT, 4>;
typealias Output4 = vector<OUTPUT, 4>;
#define WIDEN(v) float4(float(v.x), float(v.y), float(v.z), float(v.w))
[ForceInline] Output4 narrow(float4 v) { return Output4(OUTPUT(v.x), OUTPUT(v.y), OUTPUT(v.z), OUTPUT(v.w)); }

// Cuts the spans to one matrix of the batch.
[ForceInline] Args pick(Args batch, uint matrix) {
    var one = batch;
    one.a = batch.a.slice(matrix * batch.steps.x);
    one.b = batch.b.slice(matrix * batch.steps.y);
    one.c = batch.c.slice(matrix * batch.steps.z);
    return one;
}

// `activation` is the number of an `Activation`.
[ForceInline] float4 activate(uint activation, float4 x) {
    var y = x;
    if (activation == 1) y = select(x < 0, 0, x);
    // The tanh form, as a sigmoid: some GPUs' tanh gives NaN for large arguments.
    if (activation == 2) y = x / (1 + exp(min(80, -1.5957691216 * (x + 0.044715 * x * x * x))));
    return y;
}

// What is added to a sum, once that is scaled.
[ForceInline] float addend(Args args, uint row, uint column) {
    float value = 0;
    if (args.beta != 0) value = args.beta * float(args.c[row * args.strides.z + column]);
    if (args.bias.len != 0) value += float(args.bias[column]);
    return value;
}

// Makes an element of the result from its sum.
[ForceInline] void finish(Args args, uint row, uint column, float sum, float addend) {
    args.c[row * args.strides.z + column] = OUTPUT(activate(args.activation, args.alpha * sum + addend).x);
}

// The same for four in a row, of which any may be outside the result. `vectors` is the result, cast.
[ForceInline] void finish4(Args args, SpanMut<Output4> vectors, uint row, uint column, float4 sums) {
    if (row < args.m && column < args.n) {
#if C_WIDE
        let at = row * (args.strides.z / 4) + column / 4;
        var values = args.alpha * sums;
        if (args.beta != 0) {
            let old = vectors[at];
            values += args.beta * WIDEN(old);
        }
        if (args.bias.len != 0) {
            let bias = args.bias.cast<Input4>()[column / 4];
            values += WIDEN(bias);
        }
        vectors[at] = narrow(activate(args.activation, values));
#else
        for (uint i = 0; i < min(4, args.n - column); i++) finish(args, row, column + i, sums[i], addend(args, row, column + i));
#endif
    }
}

// A span as vectors, or an empty one where it may not be aligned for them.
#define VECTORS(Vector, span, wide) (span).slice(0, bool(wide) ? (span).len : 0).cast<Vector>()
