//! Intrinsics whose results are compared with the CPU's.

use halcyte::{Args, Features, Span, SpanMut};
use halcyte_testing::{gpu, require};

use crate::compile;

const X: f32 = 0.3;
const Y: f32 = 0.7;
const Z: f32 = -1.6;
const U: u32 = 0x1234_a6f8;
const N: i32 = -37;

/// Expressions of `x`, `y` and `z`, and of `v`, which is those three, and `w`, which is `v.zxy`.
fn floats() -> Vec<(&'static str, f32)> {
    let (dot, length) = (X * Z + Y * X + Z * Y, (X * X + Y * Y + Z * Z).sqrt());
    let pi = std::f32::consts::PI;
    vec![
        ("abs(z) + fabs(z)", 3.2),
        ("sign(z) + 10 * copysign(x, z)", -4.0),
        ("floor(z) + 10 * ceil(z) + 100 * trunc(z)", -112.0),
        ("round(z) + 10 * round(2.5 + floor(x)) + 100 * rint(0.5 + floor(x))", 18.0),
        ("frac(z) + fract(y)", 1.1),
        ("fmod(z, y) + z % x", Z % Y + Z % X),
        ("whole(z)", -1.6 - 10.0),
        ("exponent(z)", -0.8 + 10.0),
        ("ldexp(x, 3)", 2.4),
        ("sin(x) + 2 * cos(y) + 4 * tan(x)", X.sin() + 2.0 * Y.cos() + 4.0 * X.tan()),
        ("sinpi(x) + 2 * cospi(x) + 4 * tanpi(x)", (pi * X).sin() + 2.0 * (pi * X).cos() + 4.0 * (pi * X).tan()),
        ("both(x)", X.sin() - X.cos()),
        ("asin(x) + 2 * acos(y) + 4 * atan(z)", X.asin() + 2.0 * Y.acos() + 4.0 * Z.atan()),
        ("atan2(x, z)", X.atan2(Z)),
        ("sinh(x) + 2 * cosh(y) + 4 * tanh(z)", X.sinh() + 2.0 * Y.cosh() + 4.0 * Z.tanh()),
        ("asinh(z) + 2 * acosh(-z) + 4 * atanh(x)", Z.asinh() + 2.0 * (-Z).acosh() + 4.0 * X.atanh()),
        ("exp(x) + 2 * exp2(y) + 4 * exp10(x)", X.exp() + 2.0 * Y.exp2() + 4.0 * 10_f32.powf(X)),
        ("log(x) + 2 * log2(y) + 4 * log10(x)", X.ln() + 2.0 * Y.log2() + 4.0 * X.log10()),
        ("pow(x, z) + powr(y, x)", X.powf(Z) + Y.powf(X)),
        ("sqrt(x) + 2 * rsqrt(y) + 4 * rcp(z)", X.sqrt() + 2.0 / Y.sqrt() + 4.0 / Z),
        ("degrees(x) + radians(y)", X.to_degrees() + Y.to_radians()),
        ("min(x, y) + 10 * max(x, z) + 100 * clamp(z, -x, y)", 0.3 + 3.0 - 30.0),
        ("fmin(x, y) + 10 * fmax(x, y) + 100 * fdim(y, x)", 47.3),
        ("min3(x, y, z) + 10 * max3(x, y, z) + 100 * median3(x, y, z)", 35.4),
        ("saturate(z) + saturate(y) + step(x, y) + step(y, x)", 1.7),
        ("lerp(x, y, z)", X + (Y - X) * Z),
        ("smoothstep(0, 1, x)", X * X * (3.0 - 2.0 * X)),
        ("mad(x, y, z) + fma(y, z, x) + divide(x, y)", X * Y + Z + Y * Z + X + X / Y),
        ("dot(v, w) + length(v) + length(z)", dot + length + 1.6),
        ("distance(v, w)", (2.0 * length * length - 2.0 * dot).sqrt()),
        ("normalize(v).z", Z / length),
        ("cross(v, w).x", Y * Y - Z * X),
        ("reflect(v, w).y", Y - 2.0 * dot * X),
        ("refract(float3(0, 0, -1), float3(0, 0, 1), y).z", -1.0),
        ("faceforward(v, w, v).x", X),
        ("lit(x, y, 2).z", Y * Y),
        ("mul(float2x3(v, w), v).y + mul(v.xy, float2x3(v, w)).z", dot + X * Z + Y * Y),
        ("mul(float2x3(v, w), transpose(float2x3(w, v)))[0][1]", length * length),
        ("determinant(float2x2(v.xy, w.xy))", X * X - Y * Z),
        ("select(v > 0, v, w).z + float(all(v > z)) + 2 * float(any(v < 0))", Y + 2.0),
        ("f16tof32(f32tof16(z)) + unpackHalf2x16ToFloat(packHalf2x16(v.xy)).y", Z + Y),
        ("f16tof32(f32tof16(v) | 0xffff0000).y + f16tof32(u)", Y - 0.027_221_68),
        ("unpackUnorm4x8ToFloat(u).y + unpackSnorm4x8ToFloat(u).x", 166.0 / 255.0 - 8.0 / 127.0),
        ("unpackUnorm2x16ToFloat(u).y + unpackSnorm2x16ToFloat(u).x", 4660.0 / 65535.0 - 22792.0 / 32767.0),
    ]
}

/// Expressions of `u` and `n` too, and of `k`, which is 4.
fn integers() -> Vec<(&'static str, u32)> {
    vec![
        ("countbits(u)", U.count_ones()),
        ("reversebits(u)", U.reverse_bits()),
        ("firstbitlow(u) + 100 * firstbithigh(u)", 3 + 100 * 28),
        ("firstbithigh(n)", 5),
        ("firstbitlow(k - 4) & firstbithigh(k - 4)", u32::MAX),
        ("abs(n) * sign(n)", N.cast_unsigned()),
        ("clamp(n, -5, 9) + clamp(u, 9u, k)", (-5 + 4_i32).cast_unsigned()),
        ("mad(u, k, 1u)", U.wrapping_mul(4) + 1),
        ("dot(int2(n, k), int2(k, 2))", (4 * N + 8).cast_unsigned()),
        ("bitfieldExtract(u, k, 8u)", 0x6f),
        ("bitfieldExtract(int(u), 12u, k)", (-6_i32).cast_unsigned()),
        ("bitfieldExtract(u, 28u, 9 * k) + bitfieldExtract(u, 9 * k, k)", 1),
        ("bitfieldInsert(u, 0xffu, 8u, k)", 0x1234_aff8),
        ("dot4add_u8packed(u, 0x01000100, k)", 0x12 + 0xa6 + 4),
        ("dot4add_i8packed(u, 0x000001ff, n)", (8 - 90 + N).cast_unsigned()),
        ("pack_u8(uint4(k, 1, 2, 0x103)) ^ pack_clamp_u8(int4(n, 300, 0, 0))", 0x0302_fe04),
        ("pack_clamp_s8(int4(n, 300, -300, k))", 0x0480_7fdb),
        ("unpack_u8u32(u).y + unpack_s8s32(u).x", 0xa6 - 8),
        ("packUnorm4x8(float4(x, z, 2, 0) + 0.1)", 0x00ff_0066 | 26 << 24),
        ("packSnorm4x8(float4(x, z, 2, 0))", 0x007f_8126),
        ("packUnorm2x16(v.zx * 4) + packSnorm2x16(v.zz)", 0xffff_0000_u32.wrapping_add(0x8001_8001)),
        ("D3DCOLORtoUBYTE4(float4(v, 1)).y", 178),
        ("msad4(u, uint2(0x1234a6f0, 0), uint4(k)).x", 12),
        ("asuint(nextafter(x, y)) - asuint(x) + asint(asfloat(k))", 5),
        ("uint(isnan(asfloat(~k))) + 2 * uint(isinf(x / floor(x))) + 4 * uint(isfinite(x))", 7),
        ("bit_cast<uint>(z) ^ reinterpret<uint2>(v.xy).y", Z.to_bits() ^ Y.to_bits()),
    ]
}

/// The last of four threads evaluates these. `id` is each thread's number.
fn across_a_subgroup() -> Vec<(&'static str, u32)> {
    vec![
        ("WaveGetLaneIndex() + uint(WaveGetLaneCount() >= 4) + 10 * uint(WaveIsFirstLane())", 4),
        ("WaveActiveSum(id) + 10 * WaveActiveProduct(id + 1) + uint(WaveActiveSum(float2(id)).y)", 252),
        ("WaveActiveMin(n + int(id)) + WaveActiveMax(id) + int(WaveActiveMax(float(id)))", (N + 6).cast_unsigned()),
        ("WaveActiveBitAnd(id + 4) + 10 * WaveActiveBitOr(id) + 100 * WaveActiveBitXor(id + 1)", 434),
        ("WavePrefixSum(id) + 10 * WavePrefixProduct(id + 1)", 63),
        ("WaveActiveBallot(id != 1).x", 0b1101),
        ("WaveGetLaneEqMask().x + 16 * WaveGetLaneLtMask().x + 256 * WaveGetLaneLeMask().x", 0xf78),
        ("(WaveGetLaneGeMask().x ^ WaveGetLaneGtMask().x) + WaveGetLaneGtMask().x % 16", 8),
        ("WaveActiveCountBits(id != 1) + 10 * WavePrefixCountBits(id != 1)", 23),
        ("uint(WaveActiveAllTrue(id < 3)) + 2 * uint(WaveActiveAnyTrue(id < 1)) + 4 * uint(WaveActiveAllEqual(k))", 6),
        ("WaveReadLaneFirst(id + 5) + 10 * WaveReadLaneAt(id, 2) + 100 * WaveShuffle(id, 3 - id / 2)", 225),
        ("WaveBroadcastLaneAt(id, 1) + 10 * uint(WaveReadLaneAt(id == 2, 2))", 11),
    ]
}

/// A kernel that evaluates them.
fn source(floats: &[(&str, f32)], integers: &[(&str, u32)]) -> String {
    let floats = floats.iter().map(|(expression, _)| format!("asuint(float({expression}))"));
    let all = floats.chain(integers.iter().map(|(expression, _)| format!("uint({expression})")));
    let lines: String = all.enumerate().map(|(index, value)| format!("a.o[4 * {index} + id] = {value};\n")).collect();
    format!(
        "struct Values {{ Span<uint> i; SpanMut<uint> o; }}
        float whole(float z) {{ float part; let rest = modf(z, part); return rest + 11 * part; }}
        float exponent(float z) {{ int power; let rest = frexp(z, power); return rest + 10 * power; }}
        float both(float x) {{ float s, c; sincos(x, s, c); return s - c; }}
        [shader(\"compute\"), numthreads(4, 1, 1)] void main(uint id: SV_GroupIndex, uniform Values a) {{
            let v = a.i.cast<float3>()[0]; let w = v.zxy; let x = v.x; let y = v.y; let z = v.z;
            let u = a.i[3]; let n = int(a.i[4]); let k = a.i[5];
            {lines} }}"
    )
}

pub fn sources() -> [(&'static str, String); 2] {
    [("numbers", source(&floats(), &integers())), ("waves", source(&[], &across_a_subgroup()))]
}

fn assert_agree(device: &halcyte::Device, floats: &[(&str, f32)], integers: &[(&str, u32)]) {
    #[derive(Args)]
    struct Values<'a> {
        i: Span<'a, u32>,
        o: SpanMut<'a, u32>,
    }
    let pipeline = device.compute_pipeline::<Values>(&compile(&source(floats, integers)).unwrap(), "main").unwrap();
    let inputs = device.buffer_from(&[X.to_bits(), Y.to_bits(), Z.to_bits(), U, N.cast_unsigned(), 4]).unwrap();
    let outputs = device.buffer(4 * (floats.len() + integers.len())).unwrap();
    let mut encoder = device.encoder().unwrap();
    encoder.dispatch(&pipeline, &Values { i: inputs.span(), o: outputs.span_mut() }, [1; 3]).unwrap();
    encoder.submit().unwrap();

    let (mut found, mut wrong) = (outputs.read().unwrap().into_iter().skip(3).step_by(4), Vec::new());
    for (&(expression, expected), found) in floats.iter().zip(found.by_ref().map(f32::from_bits)) {
        // Vulkan allows its inverse functions about this much.
        let is_close = (found - expected).abs() < 3e-3;
        wrong.extend((!is_close).then(|| format!("{expression} is {found}, not {expected}")));
    }
    for (&(expression, expected), found) in integers.iter().zip(found) {
        wrong.extend((found != expected).then(|| format!("{expression} is {found:#x}, not {expected:#x}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn intrinsics_of_numbers_give_what_the_cpu_gives() {
    assert_eq!(compile(&sources()[0].1).unwrap().entries()[0].features, Features::empty());
    assert_agree(&gpu(), &floats(), &integers());
}

#[test]
fn intrinsics_of_waves_give_what_a_serial_loop_gives_given_subgroups() {
    let device = gpu();
    require(&device, Features::SUBGROUPS);
    assert_agree(&device, &[], &across_a_subgroup());
}
