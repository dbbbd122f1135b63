import halcyte;

struct Args { Span<float> x; SpanMut<float> y; float a; }

[shader("compute"), numthreads(256, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform Args args) {
    args.y[id.x] += args.a * args.x[id.x];
}
