//! Formats what a shader gave to `printf`.

/// The first word of a number's record. Its bits follow, and then its place in its vector.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

/// No width or precision is larger.
const MOST_DIGITS: usize = 256;

/// As C's `printf` does. Each conversion takes one argument, whatever its type, and a vector's numbers are joined by commas.
pub(super) fn format(mut format: &str, numbers: &[[u32; 4]]) -> String {
    let (mut text, mut arguments) = (String::new(), numbers.chunk_by(|_, next| next[3] != 0));
    while let Some((before, after)) = format.split_once('%') {
        text += before;
        // Lengths, and Vulkan's `v3` for a vector, tell nothing that the argument does not.
        let end = after.find(|c: char| !"-+ #0123456789.hlv".contains(c)).unwrap_or(after.len());
        let conversion = after[end..].chars().next();
        format = &after[end + conversion.map_or(0, char::len_utf8)..];
        if let Some(conversion) = conversion.filter(|&conversion| "diuxXofFeEgG".contains(conversion))
            && let Some(argument) = arguments.next()
        {
            let options = after[..end].split(['h', 'l', 'v']).next().unwrap_or_default();
            text += &argument.iter().map(|number| convert(*number, options, conversion)).collect::<Vec<_>>().join(", ");
        } else {
            text.extend(["%", if conversion == Some('%') { "" } else { &after[..after.len() - format.len()] }]);
        }
    }
    text + format
}

fn convert([kind, low, high, _]: [u32; 4], options: &str, conversion: char) -> String {
    let bits = u64::from(high) << 32 | u64::from(low);
    let (integer, float) = match kind {
        _ if kind == Number::I32 as u32 => (low.cast_signed().into(), low.cast_signed().into()),
        _ if kind == Number::I64 as u32 => (bits.cast_signed().into(), bits.cast_signed() as f64),
        _ if kind == Number::F32 as u32 => (f32::from_bits(low) as i128, f32::from_bits(low).into()),
        _ if kind == Number::F64 as u32 => (f64::from_bits(bits) as i128, f64::from_bits(bits)),
        _ => (bits.into(), bits as f64),
    };
    let (flags, sizes) = options.split_at(options.find(|c: char| !"-+ #0".contains(c)).unwrap_or(options.len()));
    let size = |digits: &str| digits.parse().unwrap_or(0).min(MOST_DIGITS);
    let (width, precision) = sizes.split_once('.').map_or((size(sizes), None), |(a, b)| (size(a), Some(size(b))));
    let (digits, places) = (precision.unwrap_or(1), precision.unwrap_or(6));
    let scientific = |places: usize| {
        let text = format!("{float:.places$e}");
        text.split_once('e')
            .map_or((text.clone(), 0), |(mantissa, power)| (mantissa.into(), power.parse().unwrap_or(0)))
    };
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let text = match conversion.to_ascii_lowercase() {
        'd' | 'i' => format!("{}{:0digits$}", if integer < 0 { "-" } else { "" }, integer.unsigned_abs()),
        'u' => format!("{:0digits$}", if integer < 0 { bits.into() } else { integer }),
        'x' => format!("{}{bits:0digits$x}", if flags.contains('#') { "0x" } else { "" }),
        'o' => format!("{bits:0digits$o}"),
        _ if !float.is_finite() => float.to_string().to_lowercase(),
        'f' => format!("{float:.places$}"),
        'e' => format!("{}e{:+03}", scientific(places).0, scientific(places).1),
        _ => match scientific(places.max(1) - 1) {
            (_, power) if (-4..places.max(1) as i32).contains(&power) => {
                trim(&format!("{float:.*}", (places.max(1) as i32 - 1 - power) as usize))
            }
            (mantissa, power) => format!("{}e{power:+03}", trim(&mantissa)),
        },
    };
    let text = if conversion.is_uppercase() { text.to_uppercase() } else { text };
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => (["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or(""), &*text),
    };
    match (flags.contains('-'), flags.contains('0')) {
        (true, _) => format!("{:width$}", [sign, text].concat()),
        (_, true) => format!("{sign}{text:0>0$}", width.saturating_sub(sign.len())),
        _ => format!("{:>width$}", [sign, text].concat()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Number, format};

    #[test]
    fn conversions_print_what_c_prints() {
        let (int, float) =
            (|n: i32| [Number::I32 as u32, n as u32, 0, 0], |x: f32| [Number::F32 as u32, x.to_bits(), 0, 0]);
        let integers = [-7, -7, 255, 255, 42, 42, -1].map(int);
        assert_eq!(format("%d %05d %#x %X %+d %-4d|%u 5%%", &integers), "-7 -0007 0xff FF +42 42  |4294967295 5%");
        let floats = [1.5, -0.125, 12345.678, 0.00001, 250.0, f32::NAN].map(float);
        assert_eq!(format("%f %8.2f %.2e %g %g %f", &floats), "1.500000    -0.12 1.23e+04 1e-05 250 nan");
        assert_eq!(format("(%v2d) %s %d %", &[int(1), [Number::I32 as u32, 2, 0, 1]]), "(1, 2) %s %d %");
    }
}
