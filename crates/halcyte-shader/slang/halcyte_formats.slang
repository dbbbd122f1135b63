// Packing and unpacking of vertex and colour formats. Each has the name and the bits of the `Format` that a texture
// would have, with the first channel in the lowest bits, and none needs a feature of the device.
//
// Packing clamps to the format's range and rounds to the nearest value. NaN becomes zero, unless the format has NaN.
module halcyte_formats;

// The fields of a word that start at these bits and have these widths.
[ForceInline] uint4 fields(uint4 word, uint4 first, uint4 width) { return word << (32 - first - width) >> (32 - width); }
[ForceInline] int4 signedFields(uint4 word, uint4 first, uint4 width) { return int4(word << (32 - first - width)) >> int4(32 - width); }

[ForceInline] uint4 mask(uint4 width) { return (uint4(1) << width) - 1; }

[ForceInline] uint join(uint4 values, uint4 first, uint4 width) {
    let parts = (values & mask(width)) << first;
    return parts.x | parts.y | parts.z | parts.w;
}

// `clamp` may give anything for NaN, and a driver may turn a comparison of floats into one. So NaN is told by its bits.
[ForceInline] float4 within(float4 value, float low, float high) {
    return clamp(select((asuint(value) & 0x7fffffff) > 0x7f800000, float4(0), value), low, high);
}

// The channels of each kind, which are `width` bits wide, to and from their fields.
[ForceInline] float4 fromUnorm(uint4 word, uint4 first, uint4 width) { return float4(fields(word, first, width)) / float4(mask(width)); }
[ForceInline] float4 fromSnorm(uint4 word, uint4 first, uint4 width) { return max(float4(signedFields(word, first, width)) / float4(mask(width - 1)), -1); }
[ForceInline] uint4 fromUint(uint4 word, uint4 first, uint4 width) { return fields(word, first, width); }
[ForceInline] int4 fromSint(uint4 word, uint4 first, uint4 width) { return signedFields(word, first, width); }
[ForceInline] float4 fromFloat(uint4 word, uint4 first, uint4 width) { return f16tof32(fields(word, first, width)); }

[ForceInline] uint4 toUnorm(float4 value, uint4 width) { return uint4(round(within(value, 0, 1) * float4(mask(width)))); }
[ForceInline] uint4 toSnorm(float4 value, uint4 width) { return uint4(int4(round(within(value, -1, 1) * float4(mask(width - 1))))); }
[ForceInline] uint4 toUint(uint4 value, uint4 width) { return min(value, mask(width)); }
[ForceInline] uint4 toSint(int4 value, uint4 width) { return uint4(clamp(value, ~int4(mask(width - 1)), int4(mask(width - 1)))); }

// The magnitude as a float with a 5-bit exponent and a fraction of `width` bits. `f32tof16` will not do: Direct3D has
// it round towards zero, and Vulkan lets it round either way.
[ForceInline] uint4 toSmallFloat(float4 value, uint4 width) {
    let bits = asuint(value) & 0x7fffffff;
    let dropped = 23 - width;
    let infinity = uint4(31) << width;
    let normal = (bits - (112u << 23) + mask(dropped - 1) + (bits >> dropped & 1)) >> dropped;
    let subnormal = uint4(round(asfloat(min(bits, 113u << 23)) * float4(uint4(1) << (14 + width))));
    let finite = min(select(bits < (113u << 23), subnormal, normal), infinity - 1);
    return select(bits < 0x7f800000, finite, infinity | select(bits > 0x7f800000, mask(width), uint4(0)));
}

[ForceInline] uint4 toFloat(float4 value, uint4 width) { return toSmallFloat(value, 10) | asuint(value) >> 31 << 15; }

// `unpackRgba8Unorm(uint)` gives a `float4`, `packRgba8Unorm(float4)` a `uint`, and likewise for each name below.
#define HALCYTE_WORD(Name, Kind, T, first, width) \
    [ForceInline] public vector<T, 4> unpack##Name##Kind(uint word) { return from##Kind(word, first, width); } \
    [ForceInline] public uint pack##Name##Kind(vector<T, 4> value) { return join(to##Kind(value, width), first, width); }

#define HALCYTE_HALVES(Kind, T) \
    [ForceInline] public vector<T, 2> unpackRg16##Kind(uint word) { return from##Kind(word, uint4(0, 16, 0, 16), 16).xy; } \
    [ForceInline] public uint packRg16##Kind(vector<T, 2> value) { return join(to##Kind(value.xyxy, 16), uint4(0, 16, 0, 16), 16); } \
    [ForceInline] public vector<T, 4> unpackRgba16##Kind(uint2 words) { return from##Kind(words.xxyy, uint4(0, 16, 0, 16), 16); } \
    [ForceInline] public uint2 packRgba16##Kind(vector<T, 4> value) { return uint2(packRg16##Kind(value.xy), packRg16##Kind(value.zw)); }

HALCYTE_WORD(Rgba8, Unorm, float, uint4(0, 8, 16, 24), 8)
HALCYTE_WORD(Rgba8, Snorm, float, uint4(0, 8, 16, 24), 8)
HALCYTE_WORD(Rgba8, Uint, uint, uint4(0, 8, 16, 24), 8)
HALCYTE_WORD(Rgba8, Sint, int, uint4(0, 8, 16, 24), 8)
HALCYTE_WORD(Bgra8, Unorm, float, uint4(16, 8, 0, 24), 8)
HALCYTE_WORD(Rgb10a2, Unorm, float, uint4(0, 10, 20, 30), uint4(10, 10, 10, 2))
HALCYTE_WORD(Rgb10a2, Snorm, float, uint4(0, 10, 20, 30), uint4(10, 10, 10, 2))
HALCYTE_WORD(Rgb10a2, Uint, uint, uint4(0, 10, 20, 30), uint4(10, 10, 10, 2))
HALCYTE_HALVES(Unorm, float)
HALCYTE_HALVES(Snorm, float)
HALCYTE_HALVES(Uint, uint)
HALCYTE_HALVES(Sint, int)
HALCYTE_HALVES(Float, float)

/// Three floats with no sign, of 11, 11 and 10 bits.
[ForceInline] public float3 unpackRg11b10Ufloat(uint word) {
    return f16tof32(fields(word, uint4(0, 11, 22, 22), uint4(11, 11, 10, 10)).xyz << uint3(4, 4, 5));
}

/// What is below zero becomes zero.
[ForceInline] public uint packRg11b10Ufloat(float3 color) {
    // These are the bits from -0 to minus infinity.
    let value = select(asuint(color.xyzz) - 0x80000000 <= 0x7f800000, float4(0), color.xyzz);
    return join(toSmallFloat(value, uint4(6, 6, 5, 5)), uint4(0, 11, 22, 22), uint4(11, 11, 10, 10));
}

[ForceInline] float powerOfTwo(int exponent) { return asfloat((exponent + 127) << 23); }

/// Three fractions of 9 bits that share an exponent.
[ForceInline] public float3 unpackRgb9e5Ufloat(uint word) {
    let parts = fields(word, uint4(0, 9, 18, 27), uint4(9, 9, 9, 5));
    return float3(parts.xyz) * powerOfTwo(int(parts.w) - 24);
}

/// It holds 0 to 65408. The largest channel decides the precision of all.
[ForceInline] public uint packRgb9e5Ufloat(float3 color) {
    let value = within(color.xyzz, 0, 65408).xyz;
    let largest = max(value.x, max(value.y, value.z));
    var exponent = max(int(asuint(largest) >> 23 & 255) - 111, 0);
    if (round(largest * powerOfTwo(24 - exponent)) == 512) exponent++;
    return join(uint4(uint3(round(value * powerOfTwo(24 - exponent))), uint(exponent)), uint4(0, 9, 18, 27), uint4(9, 9, 9, 5));
}

/// Decodes sRGB's transfer function.
[ForceInline] public float3 srgbToLinear(float3 color) {
    return select(color <= 0.04045, color / 12.92, pow((max(color, 0.04045) + 0.055) / 1.055, 2.4));
}

/// Encodes with sRGB's transfer function.
[ForceInline] public float3 linearToSrgb(float3 color) {
    return select(color > 0.0031308, 1.055 * pow(max(color, 0.0031308), 1 / 2.4) - 0.055, color * 12.92);
}

// The colour is linear in the shader. Alpha is linear on both sides.
#define HALCYTE_SRGB(Name) \
    [ForceInline] public float4 unpack##Name##Srgb(uint word) { let stored = unpack##Name(word); return float4(srgbToLinear(stored.rgb), stored.a); } \
    [ForceInline] public uint pack##Name##Srgb(float4 color) { return pack##Name(float4(linearToSrgb(within(color, 0, 1).rgb), color.a)); }

HALCYTE_SRGB(Rgba8Unorm)
HALCYTE_SRGB(Bgra8Unorm)

// Swaps the inner diamond of the square, which holds the upper half of the octahedron, with the corners.
[ForceInline] float2 fold(float2 position) { return (1 - abs(position.yx)) * select(position >= 0, float2(1), float2(-1)); }

/// Maps a direction, of any length, to the square from -1 to 1. One of no length counts as +Z, which is the middle.
[ForceInline] public float2 encodeOctahedral(float3 direction) {
    let sum = dot(abs(direction), float3(1));
    let position = sum > 0 ? direction.xy / sum : float2(0);
    return direction.z < 0 ? fold(position) : position;
}

/// The unit vector for a position in that square.
[ForceInline] public float3 decodeOctahedral(float2 position) {
    let z = 1 - abs(position.x) - abs(position.y);
    return normalize(float3(z < 0 ? fold(position) : position, z));
}

/// A unit vector from its octahedral position as `Rg16Snorm`.
[ForceInline] public float3 unpackOctahedral32(uint word) { return decodeOctahedral(unpackRg16Snorm(word)); }

/// The direction comes back within 0.005 degrees.
[ForceInline] public uint packOctahedral32(float3 direction) { return packRg16Snorm(encodeOctahedral(direction)); }

/// A unit vector from its octahedral position as `Rg8Snorm`, in the low half of a word.
[ForceInline] public float3 unpackOctahedral16(uint word) { return decodeOctahedral(unpackRgba8Snorm(word).xy); }

/// The direction comes back within 1 degree.
[ForceInline] public uint packOctahedral16(float3 direction) { return packRgba8Snorm(float4(encodeOctahedral(direction), 0, 0)); }

/// A tangent as glTF has it: a unit vector, and in `w` the handedness, 1 or -1. The word has the vector's octahedral
/// position as signed fields of 16 and 15 bits, and then the sign.
[ForceInline] public float4 unpackOctahedralTangent(uint word) {
    return float4(decodeOctahedral(fromSnorm(word, uint4(0, 16, 0, 16), uint4(16, 15, 16, 15)).xy), (word >> 31) == 0 ? 1.0 : -1.0);
}

/// The direction comes back within 0.01 degrees.
[ForceInline] public uint packOctahedralTangent(float4 tangent) {
    let width = uint4(16, 15, 16, 15);
    return join(toSnorm(encodeOctahedral(tangent.xyz).xyxy, width), uint4(0, 16, 0, 16), width) | (tangent.w < 0 ? 1u << 31 : 0u);
}
