//! The module `halcyte_formats`, against each format's definition worked out in doubles.

use std::sync::LazyLock;

use halcyte::{Args, Features, Span, SpanMut};
use halcyte_shader::{CodeRequest, Library, ShaderFormat};
use halcyte_testing::gpu;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    Ufloat,
    /// But for the fourth channel, which is `Unorm`.
    Srgb,
    /// The fields are fractions, and the top five bits their exponent.
    Shared,
    Direction,
}

/// The first bit and the width of each channel.
type Fields = &'static [(u32, u32)];

const RGBA8: Fields = &[(0, 8), (8, 8), (16, 8), (24, 8)];
const BGRA8: Fields = &[(16, 8), (8, 8), (0, 8), (24, 8)];
const RGB10A2: Fields = &[(0, 10), (10, 10), (20, 10), (30, 2)];
const RG16: Fields = &[(0, 16), (16, 16)];
const RGBA16: Fields = &[(0, 16), (16, 16), (32, 16), (48, 16)];

const FORMATS: &[(&str, Kind, Fields)] = &[
    ("Rgba8Unorm", Kind::Unorm, RGBA8),
    ("Rgba8Snorm", Kind::Snorm, RGBA8),
    ("Rgba8Uint", Kind::Uint, RGBA8),
    ("Rgba8Sint", Kind::Sint, RGBA8),
    ("Rgba8UnormSrgb", Kind::Srgb, RGBA8),
    ("Bgra8Unorm", Kind::Unorm, BGRA8),
    ("Bgra8UnormSrgb", Kind::Srgb, BGRA8),
    ("Rgb10a2Unorm", Kind::Unorm, RGB10A2),
    ("Rgb10a2Snorm", Kind::Snorm, RGB10A2),
    ("Rgb10a2Uint", Kind::Uint, RGB10A2),
    ("Rg16Unorm", Kind::Unorm, RG16),
    ("Rg16Snorm", Kind::Snorm, RG16),
    ("Rg16Uint", Kind::Uint, RG16),
    ("Rg16Sint", Kind::Sint, RG16),
    ("Rg16Float", Kind::Float, RG16),
    ("Rgba16Unorm", Kind::Unorm, RGBA16),
    ("Rgba16Snorm", Kind::Snorm, RGBA16),
    ("Rgba16Uint", Kind::Uint, RGBA16),
    ("Rgba16Sint", Kind::Sint, RGBA16),
    ("Rgba16Float", Kind::Float, RGBA16),
    ("Rg11b10Ufloat", Kind::Ufloat, &[(0, 11), (11, 11), (22, 10)]),
    ("Rgb9e5Ufloat", Kind::Shared, &[(0, 9), (9, 9), (18, 9)]),
    ("Octahedral32", Kind::Direction, RG16),
    ("Octahedral16", Kind::Direction, &[(0, 8), (8, 8)]),
    ("OctahedralTangent", Kind::Direction, &[(0, 16), (16, 15), (31, 1)]),
];

/// For each sample and each format, it unpacks two words and packs four values.
static SHADER: LazyLock<Library> = LazyLock::new(|| {
    let cases = FORMATS.iter().enumerate().map(|(index, &(name, kind, fields))| {
        let lanes = &"xyzw"[..fields.len() + usize::from(kind == Kind::Direction)];
        let words = if fields == RGBA16 { "xy" } else { "x" };
        let number = match kind {
            Kind::Uint => "uint",
            Kind::Sint => "int",
            _ => "float",
        };
        format!(
            "{{ let at = id.x * {count} + {index}; float4 value = 0; uint2 words = 0;
                value.{lanes} = vector<float, {len}>(unpack{name}(a.words[id.x].{words}));
                words.{words} = pack{name}({number}4(a.values[id.x]).{lanes});
                a.unpacked[at] = value; a.packed[at] = words; }}\n",
            count = FORMATS.len(),
            len = lanes.len(),
        )
    });
    let source = format!(
        "import halcyte_formats;
         struct A {{ Span<uint2> words; Span<float4> values; SpanMut<float4> unpacked; SpanMut<uint2> packed; }}
         @compute void main(uint3 id: SV_DispatchThreadID, uniform A a) {{ {} }}",
        cases.collect::<String>()
    );
    crate::compile(&source).unwrap_or_else(|error| panic!("{error}"))
});

#[derive(Args)]
struct Convert<'a> {
    words: Span<'a, [u32; 2]>,
    values: Span<'a, [f32; 4]>,
    unpacked: SpanMut<'a, [f32; 4]>,
    packed: SpanMut<'a, [u32; 2]>,
}

/// What the `width` bits of one channel stand for.
fn decode(kind: Kind, code: u64, width: u32) -> f64 {
    let most = |width: u32| ((1_u64 << width) - 1) as f64;
    let signed = code as f64 - if code >> (width - 1) == 1 { most(width) + 1.0 } else { 0.0 };
    match kind {
        Kind::Unorm => code as f64 / most(width),
        Kind::Snorm | Kind::Direction => (signed / most(width - 1)).max(-1.0),
        Kind::Uint | Kind::Shared => code as f64,
        Kind::Sint => signed,
        Kind::Float => decode(Kind::Ufloat, code & 0x7fff, 15).copysign(signed),
        Kind::Ufloat => match (code >> (width - 5), (code % (1 << (width - 5))) as f64 / (most(width - 5) + 1.0)) {
            (0, fraction) => fraction / 16384.0,
            (31, 0.0) => f64::INFINITY,
            (31, _) => f64::NAN,
            (exponent, fraction) => (1.0 + fraction) * (exponent as f64 - 15.0).exp2(),
        },
        Kind::Srgb => match code as f64 / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            bright => ((bright + 0.055) / 1.055).powf(2.4),
        },
    }
}

/// The kind, the bits and the width of each channel.
fn channels(kind: Kind, fields: Fields, [low, high]: [u32; 2]) -> impl Iterator<Item = (Kind, u64, u32)> {
    fields.iter().enumerate().map(move |(index, &(first, width))| {
        let code = (u64::from(high) << 32 | u64::from(low)) >> first & ((1 << width) - 1);
        (if (kind, index) == (Kind::Srgb, 3) { Kind::Unorm } else { kind }, code, width)
    })
}

fn unit(vector: &[f64]) -> Vec<f64> {
    let length = vector.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
    vector.iter().map(|axis| axis / length).collect()
}

/// The value of the lowest bit of the fractions that share a word's exponent.
fn shared_step(word: u32) -> f64 {
    (f64::from(word >> 27) - 24.0).exp2()
}

fn unpack(kind: Kind, fields: Fields, words: [u32; 2]) -> Vec<f64> {
    let values: Vec<_> = channels(kind, fields, words).map(|(kind, code, width)| decode(kind, code, width)).collect();
    match kind {
        Kind::Shared => values.iter().map(|fraction| fraction * shared_step(words[0])).collect(),
        Kind::Direction => {
            // A point outside the diamond moves towards both axes by as much as it is below the equator.
            let z = 1.0 - values[0].abs() - values[1].abs();
            let [x, y] = [values[0], values[1]].map(|axis| axis + z.min(0.0) * 1_f64.copysign(axis));
            let handedness = (fields.len() == 3).then_some(if words[0] >> 31 == 0 { 1.0 } else { -1.0 });
            unit(&[x, y, z]).into_iter().chain(handedness).collect()
        }
        _ => values,
    }
}

/// Whether no other bits would do better for `value`. Two that are about as near are both right, but for floats.
fn is_nearest((kind, code, width): (Kind, u64, u32), value: f64) -> bool {
    let (got, is_float) = (decode(kind, code, width), matches!(kind, Kind::Float | Kind::Ufloat));
    if value.is_nan() {
        return if is_float { got.is_nan() } else { got == 0.0 };
    }
    if is_float && value.is_infinite() {
        return got == if kind == Kind::Float { value } else { value.max(0.0) };
    }
    // The shader converts to an integer first.
    let value = if matches!(kind, Kind::Uint | Kind::Sint) { value.trunc() } else { value }.clamp(-1e6, 1e6);
    let count = 1 << width;
    let rivals = [1, 2, count - 1, count - 2, count / 2].map(|step| decode(kind, (code + step) % count, width));
    got.is_finite()
        && rivals.into_iter().filter(|rival| rival.is_finite() && *rival != got).all(|rival| {
            let gain = (got - value).abs() - (rival - value).abs();
            if is_float { gain < 0.0 || gain == 0.0 && code % 2 == 0 } else { gain < 0.02 * (rival - got).abs() }
        })
}

fn is_packed_well(kind: Kind, fields: Fields, value: [f64; 4], words: [u32; 2]) -> bool {
    let got = unpack(kind, fields, words);
    match kind {
        Kind::Shared => {
            let wanted = value[..3].iter().map(|channel| if *channel > 0.0 { channel.min(65408.0) } else { 0.0 });
            let step = shared_step(words[0]);
            // With the next lower exponent the largest would not fit.
            let is_tight = words[0] >> 27 == 0 || wanted.clone().any(|wanted| wanted >= 255.75 * step);
            is_tight && wanted.zip(got).all(|(wanted, got)| (wanted - got).abs() <= step / 2.0)
        }
        Kind::Direction if value.iter().any(|axis| !axis.is_finite()) => true,
        Kind::Direction => {
            let wanted = unit(if value[..3] == [0.0; 3] { &[0.0, 0.0, 1.0] } else { &value[..3] });
            let cosine: f64 = wanted.iter().zip(&got).map(|(a, b)| a * b).sum();
            let degrees = match fields[1].1 {
                16 => 0.005,
                15 => 0.01,
                _ => 1.0,
            };
            cosine.min(1.0).acos().to_degrees() < degrees && got.get(3).is_none_or(|w| (*w < 0.0) == (value[3] < 0.0))
        }
        _ => channels(kind, fields, words).zip(value).all(|(channel, value)| is_nearest(channel, value)),
    }
}

#[test]
fn every_format_unpacks_to_its_definition_and_packs_to_the_nearest_value() -> halcyte::Result<()> {
    let mut random = fastrand::Rng::with_seed(9);
    // Ties, the ends of each range, and where small floats turn subnormal.
    let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 1.0 + 1.0 / 2048.0, 1.0 + 3.0 / 2048.0, 1.0 + 1.0 / 128.0, 511.5, 511.9]
        .into_iter()
        .chain([65408.0, 65504.0, 65520.0, 1e9, -1e9, 6.1e-5, 6.2e-5, 3e-8, f32::INFINITY, -f32::INFINITY, f32::NAN]);
    let mut values: Vec<_> =
        edges.flat_map(|edge| [[edge; 4], [0.25, -0.5, edge, 0.0], [edge, 0.0, 0.0, 1.0]]).collect();
    let mut words: Vec<_> = [0, !0, 0x8080_8080, 0x8000_8000, 0x7c00_fc00, 0xf83e_07c0].map(|word| [word; 2]).into();
    values.resize_with(3000, || {
        let scale = if random.bool() { 1.2 } else { (random.f32() * 44.0 - 26.0).exp2() };
        std::array::from_fn(|_| (random.f32() * 1.7 - 0.7) * scale)
    });
    words.resize_with(values.len(), || [random.u32(..), random.u32(..)]);

    let (device, count) = (gpu(), values.len() * FORMATS.len());
    let (inputs, outputs) =
        ((device.buffer_from(&words)?, device.buffer_from(&values)?), (device.buffer(count)?, device.buffer(count)?));
    let args = Convert {
        words: inputs.0.span(),
        values: inputs.1.span(),
        unpacked: outputs.0.span_mut(),
        packed: outputs.1.span_mut(),
    };
    let mut encoder = device.encoder()?;
    encoder.dispatch(&device.compute_pipeline::<Convert>(&SHADER, "main")?, &args, [values.len() as u32, 1, 1])?;
    encoder.submit()?;

    let cases = words.iter().zip(&values).flat_map(|sample| FORMATS.iter().map(move |format| (sample, format)));
    for (((&words, value), &(name, kind, fields)), (unpacked, packed)) in
        cases.zip(outputs.0.read()?.into_iter().zip(outputs.1.read()?))
    {
        let wanted = unpack(kind, fields, words);
        let error = match kind {
            Kind::Unorm | Kind::Snorm | Kind::Direction => 1e-6,
            Kind::Srgb => 1e-5,
            _ => 0.0,
        };
        let is_right = |(wanted, got): (&f64, f64)| {
            *wanted == got || wanted.is_nan() && got.is_nan() || (wanted - got).abs() < error
        };
        assert!(
            wanted.iter().zip(unpacked.map(f64::from)).all(is_right),
            "{name}: {words:x?} gave {unpacked:?}, not {wanted:?}"
        );
        assert!(is_packed_well(kind, fields, value.map(f64::from), packed), "{name}: {value:?} gave {packed:x?}");
    }
    assert_eq!(SHADER.entries()[0].features, Features::empty());
    Ok(())
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn the_msl_of_every_format_passes_as_cpp() {
    let code = SHADER.code(&CodeRequest::new(ShaderFormat::Msl, "main")).unwrap();
    assert_eq!(halcyte_testing::msl::complaints(str::from_utf8(code.as_hal().bytes).unwrap()), None);
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn the_dxil_of_every_format_passes_the_validator() {
    let code = SHADER.code(&CodeRequest::new(ShaderFormat::Dxil, "main")).unwrap();
    assert!(code.as_hal().bytes.starts_with(b"DXBC"));
}
