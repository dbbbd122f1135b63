struct Params { float a; bool skip; };

[shader("compute"), numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform Params params, StructuredBuffer<float> x, RWStructuredBuffer<float> y) {
    if (!params.skip) y[id.x] += params.a * x[id.x];
}
