// The vertex and fragment shaders of the conformance suite.
import halcyte;

struct Args {
    Span<float4> positions;
    float4 color;
    // Another colour, or how far each instance moves.
    float4 second;
    SpanMut<uint> counter;
    Texture2D<float4>.Handle picture;
}

struct Varyings {
    float4 position: SV_Position;
    // The number of the quad, and of the instance.
    nointerpolation uint2 ids: IDS;
}

[shader("vertex")]
Varyings place(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uniform Args args) {
    Varyings result;
    result.position = args.positions[vertex] + args.second * instance;
    result.ids = uint2(vertex / 6, instance);
    return result;
}

// A quad over the whole target, which needs no span. The bits say which vertices are on the right, and at the top.
[shader("vertex")]
Varyings cover(uint vertex: SV_VertexID, uniform Args args) {
    return { float4(float2(uint2(0x2c, 0x0d) >> vertex & 1) * 2 - 1, 0.5, 1), uint2(0) };
}

[shader("fragment")]
float4 plain(Varyings input, uniform Args args): SV_Target {
    return args.color;
}

[shader("fragment")]
float4 showIds(Varyings input, uniform Args args): SV_Target {
    return float4(float2(input.ids), 0, 255) / 255;
}

[shader("fragment")]
float4 textured(Varyings input, uniform Args args): SV_Target {
    return args.picture.Load(int3(int2(input.position.xy), 0));
}

// `Args`, with a stored reference for its picture.
struct Referring { Span<float4> positions; float4 color; float4 second; SpanMut<uint> counter; TextureRef<float4> picture; }

[shader("fragment")]
float4 doubled(Varyings input, uniform Referring args): SV_Target {
    return 2 * args.picture.get().Load(int3(0));
}

// `Args`, with a picture of integers.
struct Integers { Span<float4> positions; float4 color; float4 second; SpanMut<uint> counter; Texture2D<uint4>.Handle picture; }

[shader("fragment")]
float4 integers(Varyings input, uniform Integers args): SV_Target {
    return float4(args.picture.Load(int3(int2(input.position.xy), 0))) / 255;
}

[shader("fragment")]
float4 counting(Varyings input, uniform Args args): SV_Target {
    args.counter.atomicAdd(0, 1);
    return args.color;
}

struct Two { float4 first: SV_Target0; float4 second: SV_Target1; }

[shader("fragment")]
Two twoTargets(Varyings input, uniform Args args) {
    return { args.color, args.second };
}

struct Dual {
    [[vk::location(0), vk::index(0)]] float4 first: SV_Target0;
    [[vk::location(0), vk::index(1)]] float4 second: SV_Target1;
}

[shader("fragment")]
Dual twoSources(Varyings input, uniform Args args) {
    return { args.color, args.second };
}

// For the safe API, which wants a resource for every field.
struct Flat { Span<float4> positions; float4 color; }

[shader("vertex")]
float4 flatVertex(uint vertex: SV_VertexID, uniform Flat args): SV_Position {
    return args.positions[vertex];
}

[shader("fragment")]
float4 flatFragment(uniform Flat args): SV_Target {
    return args.color;
}
