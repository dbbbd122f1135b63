// An activation with two learnt numbers for each feature. Slang derives its gradients.
import halcyte;

[Differentiable]
float activate(float x, float frequency, float gain) {
    let wave = sin(frequency * x);
    return x + gain * wave * wave;
}

struct Forward { Span<float> x; Span<float2> weights; SpanMut<float> y; }

[shader("compute"), numthreads(256, 1, 1)]
void forward(uint3 id: SV_DispatchThreadID, uniform Forward args) {
    let weights = args.weights[id.x % args.weights.len];
    args.y[id.x] = activate(args.x[id.x], weights.x, weights.y);
}

struct Backward { Span<float> x; Span<float2> weights; Span<float> dy; SpanMut<float> dx; SpanMut<float2> dweights; }

// `dweights` has an element for each of `x`, and the caller adds up those of a feature.
[shader("compute"), numthreads(256, 1, 1)]
void backward(uint3 id: SV_DispatchThreadID, uniform Backward args) {
    let weights = args.weights[id.x % args.weights.len];
    var x = diffPair(args.x[id.x]);
    var frequency = diffPair(weights.x);
    var gain = diffPair(weights.y);
    bwd_diff(activate)(x, frequency, gain, args.dy[id.x]);
    args.dx[id.x] = x.d;
    args.dweights[id.x] = float2(frequency.d, gain.d);
}
