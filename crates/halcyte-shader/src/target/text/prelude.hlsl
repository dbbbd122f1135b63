// An address is a byte offset, and a descriptor index with its top bit set for an unordered access view.
ByteAddressBuffer halcyte_readable[] : register(t0, space1);
HALCYTE_COHERENT RWByteAddressBuffer halcyte_writable[] : register(u0, space1);
cbuffer halcyte_Draw : register(b1) { uint halcyte_base_vertex; uint halcyte_base_instance; uint halcyte_draw; };

#define HALCYTE_WRITABLE(at) halcyte_writable[NonUniformResourceIndex(at[1] & 0x7fffffffu)]
template <typename T> T halcyte_load(uint2 at, uint offset) { return HALCYTE_WRITABLE(at).Load<T>(at[0] + offset); }
template <typename T> void halcyte_store(uint2 at, uint offset, T value) { HALCYTE_WRITABLE(at).Store<T>(at[0] + offset, value); }
template <typename T> T halcyte_read(uint2 at, uint offset)
{
    if (at[1] >= 0x80000000u) return halcyte_load<T>(at, offset);
    return halcyte_readable[NonUniformResourceIndex(at[1])].Load<T>(at[0] + offset);
}

// Direct3D adds no floats atomically. Comparing bits, not values, lets the loop end on a NaN too.
float halcyte_add(uint2 at, float value)
{
    uint seen = halcyte_load<uint>(at, 0), expected;
    do {
        expected = seen;
        HALCYTE_WRITABLE(at).InterlockedCompareExchange(at[0], expected, asuint(asfloat(expected) + value), seen);
    } while (seen != expected);
    return asfloat(seen);
}

uint2 halcyte_words(double x) { uint2 words; asuint(x, words.x, words.y); return words; }
uint64_t halcyte_bits(double x) { return halcyte_words(x).x | (uint64_t)halcyte_words(x).y << 32; }
double halcyte_double(uint64_t bits) { return asdouble((uint)bits, (uint)(bits >> 32)); }
uint halcyte_size(double x) { return halcyte_words(x).y << 1 | (uint)(halcyte_words(x).x != 0); }
bool halcyte_isnan(double x) { return halcyte_size(x) > 0xffe00000u; }
bool halcyte_isinf(double x) { return halcyte_size(x) == 0xffe00000u; }

template <typename T> T halcyte_extract(T x, uint offset, uint count)
{
    return count == 0 ? (T)0 : x << (T)(32 - offset - count) >> (T)(32 - count);
}
template <typename T> T halcyte_insert(T x, T bits, uint offset, uint count)
{
    uint mask = count == 0 ? 0 : 0xffffffffu >> (32 - count) << offset;
    return (x & ~mask) | (bits << offset & mask);
}
uint halcyte_pack(int4 x) { return (x.x & 255) | (x.y & 255) << 8 | (x.z & 255) << 16 | x.w << 24; }
uint halcyte_pack(int2 x) { return (x.x & 65535) | x.y << 16; }

#define halcyte_lane WaveGetLaneIndex()
#define halcyte_lanes WaveGetLaneCount()

// The ballot of the first `lanes` lanes, how many of those are set in another, and which is the first.
uint4 halcyte_below(uint lanes)
{
    int4 kept = (int)lanes - int4(0, 32, 64, 96);
    return select(kept >= 32, 0xffffffffu, (1u << (uint4)max(kept, 0)) - 1);
}
uint halcyte_count(uint4 ballot, uint lanes)
{
    uint4 counts = countbits(ballot & halcyte_below(lanes));
    return counts.x + counts.y + counts.z + counts.w;
}
uint halcyte_lowest(uint4 ballot)
{
    uint4 lanes = firstbitlow(ballot) | uint4(0, 32, 64, 96);
    return min(min(lanes.x, lanes.y), min(lanes.z, lanes.w));
}
