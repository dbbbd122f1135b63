//! Bit operations on integers that are not of 32 bits, which Vulkan lacks.

use super::dispatch;
use crate::common::*;

#[derive(Args)]
struct Operands<'a> {
    cases: Span<'a, [u32; 4]>,
    results: SpanMut<'a, [u32; 2]>,
}

const OPERATIONS: [&str; 6] = [
    "countOneBits(x)",
    "reverseBits(x)",
    "firstTrailingBit(x)",
    "countTrailingZeros(x)",
    "extractBits(x, c.z, c.w)",
    "insertBits(x, ~x, c.z, c.w)",
];

/// The results of `OPERATIONS`, worked out a bit at a time.
fn expected(bits: u32, signed: bool, [low, high, offset, count]: [u32; 4]) -> [u64; 6] {
    let bit = |index: u32| (u64::from(high) << 32 | u64::from(low)) >> index & 1 == 1;
    let number = |each: &dyn Fn(u32) -> bool| (0..bits).map(|index| u64::from(each(index)) << index).sum::<u64>();
    let (field, first) = (offset.min(bits)..(offset + count).min(bits), (0..bits).find(|&index| bit(index)));
    let sign = signed && field.clone().next_back().is_some_and(bit);
    [
        (0..bits).filter(|&index| bit(index)).count() as u64,
        number(&|index| bit(bits - 1 - index)),
        first.map_or(number(&|_| true), u64::from),
        first.unwrap_or(bits).into(),
        number(&|index| if field.contains(&(offset + index)) { bit(offset + index) } else { sign }),
        number(&|index| if field.contains(&index) { !bit(index - offset) } else { bit(index) }),
    ]
}

/// Tries a signed and an unsigned integer, alone and in a vector.
fn check(device: &Device, bits: u32) -> Outcome {
    let numbers = [[0, 0], [!0, !0], [0, 1 << 31], [0x8000, 0], [0x7f4a_7c14, 0x9e37_79b9], [0xc0de_b000, 0x1234]];
    let (half, last) = (bits / 2, bits - 1);
    let fields = [[0, 0], [0, bits], [3, 9], [half - 3, 7], [last, 1], [half, 99], [5, 0], [bits, 4], [bits + 9, 4]];
    let cases: Vec<_> = numbers.iter().flat_map(|&[a, b]| fields.map(|[c, d]| [a, b, c, d])).collect();
    let (inputs, results) = (device.buffer_from(&cases)?, device.buffer_from(&vec![[7; 2]; 6 * cases.len()])?);
    let (head, value, halves) = match bits {
        16 => ("enable wgpu_int16;", "u16(c.x & 0xffff)", "vec2(u32(r), 0)"),
        _ => ("", "(u64(c.y) << 32) | u64(c.x)", "vec2(u32(r), u32(r >> 32))"),
    };
    let (alone, in_vector) = (["n", ""], ["vec2(~n, n)", ".y"]);
    for (sign, [operand, lane]) in [("u", alone), ("i", alone), ("u", in_vector), ("i", in_vector)] {
        let stores = OPERATIONS.iter().enumerate().map(|(index, operation)| {
            format!("{{ let r = bitcast<u{bits}>({operation}{lane}); results[6 * i + {index}] = {halves}; }}")
        });
        let source = format!(
            "{head}
            @group(0) @binding(0) var<storage> cases: array<vec4u>;
            @group(0) @binding(1) var<storage, read_write> results: array<vec2u>;
            @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
                let c = cases[i];
                let n = bitcast<{sign}{bits}>({value});
                let x = {operand};
                {}
            }}",
            stores.collect::<String>()
        );
        let shader = device.compile_shader("bits.wgsl", &source)?;
        dispatch(device, &shader, &Operands { cases: inputs.span(), results: results.span_mut() })?;
        let found: Vec<_> = results.read()?.iter().map(|&[low, high]| u64::from(high) << 32 | u64::from(low)).collect();
        for (&case, found) in cases.iter().zip(found.chunks(6)) {
            assert_eq!(found, expected(bits, sign == "i", case), "{sign}{bits}, {operand}, {case:x?}");
        }
    }
    Ok(())
}

#[test]
fn bits_of_short_integers_are_counted_and_moved_given_shader_16bit() -> Outcome {
    let device = gpu();
    halcyte_testing::require(&device, Features::SHADER_16BIT);
    check(&device, 16)
}

#[test]
fn bits_of_long_integers_are_counted_and_moved_given_shader_i64() -> Outcome {
    let device = gpu();
    halcyte_testing::require(&device, Features::SHADER_I64);
    check(&device, 64)
}
