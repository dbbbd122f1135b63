struct Params { bool skip; float a; };
cbuffer Constants : register(b0) { Params params; };
StructuredBuffer<float> x : register(t0);
RWStructuredBuffer<float> y : register(u0);

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    if (!params.skip) y[id.x] += params.a * x[id.x];
}
