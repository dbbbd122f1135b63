// Stored references: plain data that can live in GPU memory and keeps nothing alive.

static const uint SLOT_COUNT = 1 << 20;
static const uint BUFFER_KIND = 1;
static const uint SAMPLER_KIND = 253;
static const uint COMPARISON_SAMPLER_KIND = 254;

// An entry of the device's table: an address or a handle, a buffer's bytes, and a tag, which is `generation << 8 | kind`.
[ForceInline] uint4 slotAt(uint slot) { return marker<uint4, uint, uint>(SLOT, slot % SLOT_COUNT, 0); }

// Whether an entry of the table still holds the resource of this kind that `tag` was made for.
// Zero is how users write "none", so it is not reported.
[ForceInline] bool isLive(uint4 entry, uint slot, uint tag, uint kind, uint fault) {
    let live = entry.w == tag && (tag & 0xff) == kind;
    check(live || tag == 0, fault, slot, tag);
    return live;
}

// The texture or the sampler behind a reference. Entry number `kind` holds the blank one of that kind.
[ForceInline] T resourceAt<T : IOpaqueDescriptor>(uint slot, uint tag, uint kind, uint fault) {
    let entry = slotAt(select(isLive(slotAt(slot), slot, tag, kind, fault), slot, kind));
    return marker<T, uint2, uint>(RESOURCE, marker<uint2, uint2, uint>(SEAL_HANDLE, entry.xy, kind), 0);
}

/// A stored reference to a buffer. A zero or stale one gives an empty span.
public struct SpanRef<T> {
    internal uint slot = 0;
    internal uint tag = 0;

    /// A reference to nothing.
    [ForceInline] public __init() {}

    /// Whether this is the zero reference.
    public property bool isNull { [ForceInline] get { return tag == 0; } }

    [ForceInline] public Span<T> get() {
        let entry = slotAt(slot);
        let len = select(isLive(entry, slot, tag, BUFFER_KIND, FAULT_STALE_SPAN), entry.z / strideOf<T>(), 0);
        return Span<T>(markerFor<uint4, T, uint4>(SEAL, uint4(entry.xy, len, 0)));
    }
}

/// What a `TextureRef` can refer to: a sampled texture type, or a texel type, which stands for a `Texture2D` of it.
public interface ITextureRefTarget {
    public associatedtype Texture : IOpaqueDescriptor;
    internal static uint slotKind();
}

[ForceInline] uint textureKind<T : ITexelElement>(uint dimension) {
    return 2 + 3 * dimension + (__isFloat<T.Element>() ? 0 : __isSignedInt<T.Element>() ? 2 : 1);
}

#define HALCYTE_TARGET(TextureType, Texel, dimension) : ITextureRefTarget { \
    public typealias Texture = TextureType<Texel>; \
    [ForceInline] internal static uint slotKind() { return textureKind<Texel>(dimension); } \
}
public extension<T : ITexelElement> Texture1D<T> HALCYTE_TARGET(Texture1D, T, 0)
public extension<T : ITexelElement> Texture2D<T> HALCYTE_TARGET(Texture2D, T, 1)
public extension<T : ITexelElement> Texture2DArray<T> HALCYTE_TARGET(Texture2DArray, T, 2)
public extension<T : ITexelElement> Texture3D<T> HALCYTE_TARGET(Texture3D, T, 4)
public extension<T : ITexelElement> TextureCube<T> HALCYTE_TARGET(TextureCube, T, 5)
public extension<T : ITexelElement> TextureCubeArray<T> HALCYTE_TARGET(TextureCubeArray, T, 6)
public extension float HALCYTE_TARGET(Texture2D, float, 1)
public extension float2 HALCYTE_TARGET(Texture2D, float2, 1)
public extension float3 HALCYTE_TARGET(Texture2D, float3, 1)
public extension float4 HALCYTE_TARGET(Texture2D, float4, 1)
public extension uint HALCYTE_TARGET(Texture2D, uint, 1)
public extension uint2 HALCYTE_TARGET(Texture2D, uint2, 1)
public extension uint3 HALCYTE_TARGET(Texture2D, uint3, 1)
public extension uint4 HALCYTE_TARGET(Texture2D, uint4, 1)
public extension int HALCYTE_TARGET(Texture2D, int, 1)
public extension int2 HALCYTE_TARGET(Texture2D, int2, 1)
public extension int3 HALCYTE_TARGET(Texture2D, int3, 1)
public extension int4 HALCYTE_TARGET(Texture2D, int4, 1)

/// A stored reference to a sampled texture. A zero or stale one gives a blank texture.
public struct TextureRef<T : ITextureRefTarget = float4> {
    internal uint slot = 0;
    internal uint tag = 0;

    /// A reference to nothing.
    [ForceInline] public __init() {}

    /// Whether this is the zero reference.
    public property bool isNull { [ForceInline] get { return tag == 0; } }

    [ForceInline] public T.Texture get() { return resourceAt<T.Texture>(slot, tag, T.slotKind(), FAULT_STALE_TEXTURE); }
}

#define HALCYTE_SAMPLER_REF(State, kind) { \
    internal uint slot = 0; \
    internal uint tag = 0; \
    [ForceInline] public __init() {} \
    public property bool isNull { [ForceInline] get { return tag == 0; } } \
    [ForceInline] public State get() { return resourceAt<State>(slot, tag, kind, FAULT_STALE_SAMPLER); } \
}

/// A stored reference to a sampler. A zero or stale one gives a sampler that clamps and takes the nearest texel.
public struct SamplerRef HALCYTE_SAMPLER_REF(SamplerState, SAMPLER_KIND)

/// A stored reference to a comparison sampler. A zero or stale one gives a sampler whose comparison never holds.
public struct ComparisonSamplerRef HALCYTE_SAMPLER_REF(SamplerComparisonState, COMPARISON_SAMPLER_KIND)
