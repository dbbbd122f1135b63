// The shaders of random programs. `model.rs` and `program/` work out the same results on the CPU.
// `audit.rs` knows where each struct has its textures and its written span.
import halcyte;

uint texelAt(Texture2D<uint4> texture, uint2 at) {
    uint width, height;
    texture.GetDimensions(width, height);
    return texture.Load(int3(int2(at % uint2(width, height)), 0)).x;
}

struct Mix { SpanMut<uint> target; Span<uint> source; uint scale; uint key; }

[shader("compute"), numthreads(8, 1, 1)]
void mix(uint3 id: SV_DispatchThreadID, uniform Mix args) {
    args.target[id.x] = args.source[id.x] * args.scale + args.key + id.x;
}

// Too large to travel with the command.
struct Spilled { uint unused[32]; Mix mix; }

[shader("compute"), numthreads(8, 1, 1)]
void spilled(uint3 id: SV_DispatchThreadID, uniform Spilled args) {
    args.mix.target[id.x] = args.mix.source[id.x] * args.mix.scale + args.mix.key + id.x;
}

struct Gather { SpanMut<uint> target; Texture2D<uint4>.Handle source; }

[shader("compute"), numthreads(8, 1, 1)]
void gather(uint3 id: SV_DispatchThreadID, uniform Gather args) {
    args.target[id.x] = texelAt(args.source, uint2(id.x, id.x / 3));
}

struct Convert { RWTexture2D<uint4>.Handle target; Texture2D<uint4>.Handle source; uint key; }

[shader("compute"), numthreads(1, 1, 1)]
void convert(uint3 id: SV_DispatchThreadID, uniform Convert args) {
    args.target[id.xy] = texelAt(args.source, id.xy) + args.key;
}

struct Item { SpanRef<uint> values; TextureRef<uint4> texture; }
struct Follow { SpanMut<uint> target; Span<Item> table; }

[shader("compute"), numthreads(8, 1, 1)]
void follow(uint3 id: SV_DispatchThreadID, uniform Follow args) {
    let item = args.table[0];
    args.target[id.x] = item.values.get()[id.x] + texelAt(item.texture.get(), uint2(id.x, id.x / 3));
}

struct Relay { RWTexture2D<uint4>.Handle target; TextureRef<uint4> source; uint key; }

[shader("compute"), numthreads(1, 1, 1)]
void relay(uint3 id: SV_DispatchThreadID, uniform Relay args) {
    args.target[id.xy] = texelAt(args.source.get(), id.xy) + args.key;
}

// Each vertex is a point on the pixel of its own number, so that any draw at all has a simple result.
struct Points { SpanMut<uint> counter; Texture2D<uint4>.Handle texture; Span<uint> source; uint2 size; uint key; }
struct Point { float4 position: SV_Position; nointerpolation uint value: VALUE; }

[shader("vertex")]
Point pointVertex(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uniform Points args) {
    let at = (float2(vertex % args.size.x, vertex / args.size.x % args.size.y) + 0.5) / float2(args.size);
    return { float4(at.x * 2 - 1, 1 - at.y * 2, 0, 1), args.source[vertex % 16] + instance * 1000 + args.key };
}

[shader("fragment")]
uint pointFragment(Point input, uniform Points args): SV_Target {
    args.counter.atomicAdd(0, 1);
    return input.value + texelAt(args.texture, uint2(0));
}
