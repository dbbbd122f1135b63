#include <metal_stdlib>
using namespace metal;

// The same bytes may be written as one type and read as another.
template <typename T> inline T halcyte_load(ulong at, uint offset)
{
    typedef T __attribute__((may_alias)) Bytes;
    return *reinterpret_cast<HALCYTE_COHERENT device Bytes*>(at + offset);
}
template <typename T> inline void halcyte_store(ulong at, uint offset, T value)
{
    typedef T __attribute__((may_alias)) Bytes;
    *reinterpret_cast<HALCYTE_COHERENT device Bytes*>(at + offset) = value;
}

// A handle is the address of an argument buffer that holds one texture or sampler.
template <typename T> struct halcyte_Cell { T resource; };
template <typename T> inline T halcyte_resource(uint2 handle)
{
    return reinterpret_cast<constant halcyte_Cell<T>*>(as_type<ulong>(handle))->resource;
}

// The nearest layer, with a half going to the even one. The GPU clamps it to the texture's, which are 2,048 at most.
inline uint halcyte_layer(float layer) { return uint(min(max(rint(layer), 0.0f), 2047.0f)); }

// The level of detail that gradients choose on a cube whose faces are `size` wide. Apple's GPUs misread `gradientcube`.
inline float halcyte_cube_level(uint size, float3 at, float3 dx, float3 dy)
{
    float3 reach = abs(at);
    uint axis = reach[2] >= max(reach[0], reach[1]) ? 2u : reach[1] >= reach[0] ? 1u : 0u;
    // Each gradient, projected on the face, in texels.
    float scale = 0.5f * float(size) / at[axis];
    float3 x = (dx - at * (dx[axis] / at[axis])) * scale, y = (dy - at * (dy[axis] / at[axis])) * scale;
    return 0.5f * log2(max(max(dot(x, x), dot(y, y)), 1e-30f));
}

// Metal has only the weak form, which can fail although the values are equal.
template <typename Pointer, typename T> inline T halcyte_compare_exchange(Pointer object, T expected, T desired)
{
    T seen = expected;
    while (!atomic_compare_exchange_weak_explicit(object, &seen, desired, memory_order_relaxed, memory_order_relaxed) && seen == expected) {}
    return seen;
}

// A SIMD group has 32 threads on every GPU that the backend accepts.
#define halcyte_lanes 32u
inline uint4 halcyte_below(uint lanes) { return uint4(extract_bits(~0u, 0u, lanes), 0u, 0u, 0u); }
inline uint4 halcyte_ballot(bool vote) { return uint4(uint(ulong(simd_ballot(vote))), 0u, 0u, 0u); }
inline uint halcyte_count(uint4 ballot, uint lanes) { return popcount(extract_bits(ballot[0], 0u, lanes)); }
