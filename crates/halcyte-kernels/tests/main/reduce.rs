use crate::common::*;

fn reduce<T: Number + Default + PartialEq + std::fmt::Debug>(
    (device, kernels): (&Device, &mut Kernels),
    offset: usize,
    input: &[T],
    op: Op,
) -> T {
    let guard = input.first().copied().unwrap_or_default();
    let (input, output) = (Guarded::new(device, offset, input, guard), Guarded::new(device, 1, &[guard], guard));
    run(device, |encoder| kernels.reduce(encoder, input.span(), output.span_mut(), op));
    output.read()[0]
}

#[test]
fn a_sum_wraps_at_any_length_and_offset() {
    let device = gpu();
    // With few workgroups, each takes several tiles.
    let tuning = Tuning { groups: 5, ..Tuning::of(&device) };
    for mut kernels in [Kernels::new(&device), Kernels::with_tuning(&device, tuning)] {
        for (len, offset) in lengths(&device, tuning.reduce.threads * tuning.reduce.loads * 4)
            .into_iter()
            .flat_map(|len| [(len, 4), (len, 1)])
        {
            let input = words(len, len);
            let expected = input.iter().fold(0_u32, |sum, word| sum.wrapping_add(*word));
            assert_eq!(reduce((&device, &mut kernels), offset, &input, Op::Sum), expected, "of {len} at {offset}");
        }
    }
}

#[test]
fn each_operator_starts_from_its_identity() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    let signed: Vec<_> = words(1, 10_000).into_iter().map(|word| (word | 1).cast_signed()).collect();
    for input in [&signed[..], &[]] {
        let expected = [
            input.iter().fold(1_i32, |product, number| product.wrapping_mul(*number)),
            input.iter().copied().min().unwrap_or(i32::MAX),
            input.iter().copied().max().unwrap_or(i32::MIN),
        ];
        assert_eq!([Op::Product, Op::Min, Op::Max].map(|op| reduce((&device, kernels), 0, input, op)), expected);
    }
}

#[test]
fn the_lowest_and_the_highest_float_skip_nan() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    let mut input = vec![f32::NAN; 9000];
    (input[0], input[4097], input[8998]) = (1.0, -3.0, 2.5);
    assert_eq!([Op::Min, Op::Max].map(|op| reduce((&device, kernels), 0, &input, op)), [-3.0, 2.5]);
    assert_eq!(
        [Op::Min, Op::Max].map(|op| reduce::<f32>((&device, kernels), 0, &[], op)),
        [f32::INFINITY, -f32::INFINITY]
    );
}

#[test]
fn a_sum_of_floats_keeps_its_precision() {
    let device = gpu();
    let input: Vec<_> = words(2, 1 << 20).into_iter().map(|word| word as f32).collect();
    let sum = reduce((&device, &mut Kernels::new(&device)), 0, &input, Op::Sum);
    assert!((f64::from(sum) / input.iter().copied().map(f64::from).sum::<f64>() - 1.0).abs() < 1e-6);
}

#[test]
fn wide_numbers_are_reduced_given_shader_i64_given_shader_f64() {
    let device = gpu();
    require(&device, Features::SHADER_I64 | Features::SHADER_F64);
    let kernels = &mut Kernels::new(&device);
    let signed: Vec<_> = random(3, 7001).map(u64::cast_signed).collect();
    assert_eq!(reduce((&device, kernels), 1, &signed, Op::Min), *signed.iter().min().unwrap());
    let floats: Vec<_> = signed.iter().map(|number| (number >> 24) as f64).collect();
    assert_eq!(reduce((&device, kernels), 2, &floats, Op::Sum), floats.iter().sum::<f64>());
}
