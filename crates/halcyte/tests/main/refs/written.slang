import halcyte;

typealias Layers = TextureRef<Texture2DArray<float>>;

// The first texel of each layer of each texture.
struct Survey { Span<Layers> table; SpanMut<float2> seen; }

[shader("compute"), numthreads(1, 1, 1)]
void survey(uint3 id: SV_DispatchThreadID, uniform Survey args) {
    let layers = args.table[id.x].get();
    args.seen[id.x] = float2(layers.Load(int4(0, 0, 0, 0)), layers.Load(int4(0, 0, 1, 0)));
}

struct Shadow { Span<Layers> table; SamplerComparisonState.Handle sampler; SpanMut<float2> seen; float depth; }

[shader("compute"), numthreads(1, 1, 1)]
void shadow(uint3 id: SV_DispatchThreadID, uniform Shadow args) {
    let map = args.table[id.x].get();
    for (uint layer = 0; layer < 2; layer++) {
        args.seen[id.x][layer] = map.SampleCmpLevelZero(args.sampler, float3(0.5, 0.5, layer), args.depth);
    }
}

// The second layers of all textures, each a decimal digit.
float digits(Span<Layers> table) {
    var sum = 0.0;
    for (uint index = 0; index < table.len; index++) sum = 10 * sum + table[index].get().Load(int4(0, 0, 1, 0));
    return sum;
}

struct Store { Span<Layers> table; RWTexture2D<float>.Handle target; }

[shader("compute"), numthreads(1, 1, 1)]
void store(uniform Store args) { args.target[uint2(0)] = digits(args.table); }

struct Sum { Span<Layers> table; }

[shader("vertex")]
float4 cover(uint id: SV_VertexID): SV_Position { return float4(float2(id & 1, id >> 1) * 4 - 1, 0, 1); }

[shader("fragment")]
float sum(uniform Sum args): SV_Target { return digits(args.table); }

[shader("fragment")]
float storeOnce(uniform Store args): SV_Target {
    args.target[uint2(0)] = digits(args.table);
    return 0;
}
