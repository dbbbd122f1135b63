#include <metal_stdlib>
using namespace metal;

template <typename T> inline T halcyte_load(ulong at, uint offset) { return *reinterpret_cast<HALCYTE_COHERENT device T*>(at + offset); }
template <typename T> inline void halcyte_store(ulong at, uint offset, T value) { *reinterpret_cast<HALCYTE_COHERENT device T*>(at + offset) = value; }

// A handle is the address of an argument buffer that holds one texture or sampler.
template <typename T> struct halcyte_Cell { T resource; };
template <typename T> inline T halcyte_resource(uint2 handle)
{
    return reinterpret_cast<constant halcyte_Cell<T>*>(as_type<ulong>(handle))->resource;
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
