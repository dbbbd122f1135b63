cbuffer Scale : register(b0, space32) { float4 scale; };
ByteAddressBuffer terms : register(t0, space32);
RWByteAddressBuffer sums : register(u0, space32);
Texture2D<float4> picture : register(t0, space33);
StructuredBuffer<uint> samplerIndices : register(t1048576, space33);
SamplerState samplers[] : register(s0, space1);
RWTexture2D<float> copy : register(u0, space33);

[numthreads(1, 1, 1)]
void gather() {
    float4 sum = scale * asfloat(terms.Load4(16)) + picture.SampleLevel(samplers[samplerIndices[0]], 0.5, 0);
    sums.Store4(0, asuint(sum));
    copy[uint2(0, 0)] = sum.x;
}

struct Varyings {
    float4 position : SV_Position;
    float4 color : COLOR;
};

Varyings fetch(float4 position : LOC0, float4 f : LOC1, uint4 u : LOC2, int4 i : LOC5) {
    Varyings result = { position, f + float4(u) + float4(i) };
    return result;
}

float4 tint(Varyings input) : SV_Target {
    return input.color * scale;
}
