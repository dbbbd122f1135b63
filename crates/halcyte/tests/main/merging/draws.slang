import halcyte;

// `LARGE` makes the arguments too many to travel with the command.
struct Mark {
    uint seed;
#ifdef LARGE
    uint padding[40];
#endif
    uint value;
}

struct Ids {
    float4 position : SV_Position;
    float size : SV_PointSize;
    nointerpolation uint2 ids : IDS;
}

// Each vertex is a point of a target of 64 by 64, which shows all that its shaders saw.
[shader("vertex")]
Ids vertex(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uint firstVertex: SV_StartVertexLocation,
    uint firstInstance: SV_StartInstanceLocation, uint draw: SV_DrawIndex, uniform Mark args) {
    let pixel = (args.seed + 7 * vertex + 131 * instance) % 4096;
    let at = (float2(pixel % 64, pixel / 64) + 0.5) / 32 - 1;
    return { float4(at.x, -at.y, 0, 1), 1, uint2(vertex | firstVertex << 16, instance | (firstInstance + draw) << 16) };
}

[shader("fragment")]
uint4 fragment(nointerpolation uint2 ids: IDS, uniform Mark args) : SV_Target {
    return uint4(args.value, ids, args.seed);
}

[shader("fragment")]
uint4 ofPrimitive(uint primitive: SV_PrimitiveID) : SV_Target { return primitive; }

[shader("fragment")]
uint4 inSubgroup(uniform Mark args) : SV_Target { return WaveReadLaneFirst(args.value); }

struct Lookup { Span<uint> values; uint index; }

[shader("vertex")]
float4 lookupVertex(uniform Lookup args, out float size: SV_PointSize) : SV_Position {
    size = 1;
    return float4((args.index + 0.5) / 32 - 1, 1 - 0.5 / 32, 0, 1);
}

[shader("fragment")]
uint4 lookupFragment(uniform Lookup args) : SV_Target { return args.values[args.index] + 1; }
