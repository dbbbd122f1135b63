#include <metal_stdlib>
using namespace metal;

[[kernel]] void gather(
    constant float4& scale [[buffer(2)]], const device float4* terms [[buffer(3)]], device float4* sums [[buffer(4)]],
    texture2d<float> picture [[texture(0)]], sampler blend [[sampler(0)]], texture2d<float, access::write> copy [[texture(1)]]
) {
    float4 sum = scale * terms[1] + picture.sample(blend, float2(0.5f), level(0.0f));
    sums[0] = sum;
    copy.write(sum, uint2(0u));
}

struct Attributes {
    float4 position [[attribute(0)]];
    float4 f [[attribute(1)]];
    uint4 u [[attribute(2)]];
    int4 i [[attribute(5)]];
};

struct Varyings {
    float4 position [[position]];
    float4 color;
};

[[vertex]] Varyings fetch(Attributes in [[stage_in]]) {
    return Varyings { in.position, in.f + float4(in.u) + float4(in.i) };
}

[[fragment]] float4 tint(Varyings in [[stage_in]], constant float4& scale [[buffer(2)]]) {
    return in.color * scale;
}
