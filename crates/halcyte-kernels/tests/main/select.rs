use std::fmt::Debug;

use crate::common::*;

/// Checks that `select` gives the elements that `keeps` names by index, and changes nothing after them.
fn check<T: Data + PartialEq + Debug>(
    device: &Device,
    (elements, guard): (&[T], T),
    keeps: impl Fn(usize) -> bool,
    select: impl FnOnce(&mut Encoder, Span<'_, T>, SpanMut<'_, T>, SpanMut<'_, u32>) -> Result<()>,
) {
    // Inputs of an even length are aligned, and the others not.
    let offset = 4 + elements.len() % 2;
    let (input, count) = (Guarded::new(device, offset, elements, guard), Guarded::new(device, 1, &[77], 77));
    let output = Guarded::new(device, 2, &vec![guard; elements.len()], guard);
    run(device, |encoder| select(encoder, input.span(), output.span_mut(), count.span_mut()));
    let mut expected: Vec<_> = (0..elements.len()).filter(|&index| keeps(index)).map(|index| elements[index]).collect();
    assert_eq!(count.read(), [expected.len() as u32]);
    expected.resize(elements.len(), guard);
    assert_same(&output.read(), &expected);
}

#[test]
fn none_some_or_all_are_kept_in_order_however_tiles_are_scheduled() {
    let device = gpu();
    let Tile { threads, loads } = Tuning::of(&device).select;
    for mut kernels in [Kernels::new(&device), starved(&device)] {
        for len in lengths(&device, threads * loads * 4) {
            let numbers: Vec<_> = words(len, len).into_iter().map(|word| word % 1000).collect();
            for limit in [0, 400, 1000] {
                check(
                    &device,
                    (&numbers, 1),
                    |index| numbers[index] < limit,
                    |encoder, input, output, count| {
                        kernels.select(encoder, input, (Compare::Less, limit), output, count)
                    },
                );
            }
        }
    }
}

#[test]
fn each_comparison_is_that_of_rust() {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    let numbers = [-2.0, 0.5, f32::NAN, 3.0, 0.5, f32::INFINITY];
    let input = device.buffer_from(&numbers).unwrap();
    let (output, count) = (device.buffer(numbers.len()).unwrap(), device.buffer(1).unwrap());
    let tests = [
        (Compare::Never, (|_, _| false) as fn(&f32, &f32) -> bool),
        (Compare::Less, f32::lt),
        (Compare::Equal, f32::eq),
        (Compare::LessEqual, f32::le),
        (Compare::Greater, f32::gt),
        (Compare::NotEqual, f32::ne),
        (Compare::GreaterEqual, f32::ge),
        (Compare::Always, |_, _| true),
    ];
    for (compare, passes) in tests {
        run(&device, |encoder| {
            kernels.select(encoder, input.span(), (compare, 0.5), output.span_mut(), count.span_mut())
        });
        let found = output.read().unwrap().into_iter().take(count.read().unwrap()[0] as usize);
        let expected = numbers.into_iter().filter(|number| passes(number, &0.5));
        assert!(found.map(f32::to_bits).eq(expected.map(f32::to_bits)), "{compare:?}");
    }
}

#[test]
fn flags_choose_among_elements_of_any_size() {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    let flags: Vec<_> = words(7, 20_000).into_iter().map(|word| word % 3 * 0x100).collect();
    let (records, buffer) = (words(8, 3 * flags.len()), device.buffer_from(&flags).unwrap());
    check(
        &device,
        (records.as_chunks::<3>().0, [1; 3]),
        |index| flags[index] != 0,
        |encoder, input, output, count| kernels.select_flagged(encoder, input, buffer.span(), output, count),
    );
}

#[test]
fn wide_numbers_are_compared_whole_given_shader_i64() {
    let device = gpu();
    require(&device, Features::SHADER_I64);
    let numbers: Vec<_> = random(9, 9000).map(|bits| bits.cast_signed() >> 29).collect();
    check(
        &device,
        (&numbers, 1),
        |index| numbers[index] >= -5 << 30,
        |encoder, input, output, count| {
            Kernels::new(&device).select(encoder, input, (Compare::GreaterEqual, -5 << 30), output, count)
        },
    );
}
