use crate::common::*;

fn inclusive<T: Copy>(input: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut total = identity;
    let mut step = |number: &T| {
        total = combine(total, *number);
        total
    };
    input.iter().map(&mut step).collect()
}

fn check_sums(device: &Device, kernels: &mut Kernels, in_place: bool) {
    let Tile { threads, loads } = Tuning::of(device).scan;
    for (len, offset) in lengths(device, threads * loads * 4).into_iter().flat_map(|len| [(len, 0), (len, 3)]) {
        let numbers = words(len, len);
        let (input, other) = (Guarded::new(device, offset, &numbers, 9), Guarded::new(device, 4, &numbers, 9));
        let (output, mut expected) =
            (if in_place { &input } else { &other }, inclusive(&numbers, 0, u32::wrapping_add));
        if offset == 0 {
            run(device, |encoder| kernels.inclusive_scan(encoder, input.span(), output.span_mut(), Op::Sum));
        } else {
            run(device, |encoder| kernels.exclusive_scan(encoder, input.span(), output.span_mut(), Op::Sum));
            expected.insert(0, 0);
        }
        assert_same(&output.read(), &expected[..len]);
    }
}

#[test]
fn prefix_sums_are_right_at_any_length_and_in_place() {
    let device = gpu();
    [false, true].into_iter().for_each(|in_place| check_sums(&device, &mut Kernels::new(&device), in_place));
}

#[test]
fn no_tile_depends_on_the_progress_of_another() {
    let device = gpu();
    [false, true].into_iter().for_each(|in_place| check_sums(&device, &mut starved(&device), in_place));
}

#[test]
fn sums_of_floats_have_the_same_bits_however_tiles_are_scheduled() {
    let device = gpu();
    let len = lengths(&device, 8192).pop().unwrap();
    let numbers: Vec<_> = words(4, len).into_iter().map(|word| word as f32).collect();
    let (input, output) = (device.buffer_from(&numbers).unwrap(), device.buffer(len).unwrap());
    let [usual, starved] = [Kernels::new(&device), starved(&device)].map(|mut kernels| {
        run(&device, |encoder| kernels.inclusive_scan(encoder, input.span(), output.span_mut(), Op::Sum));
        output.read().unwrap()
    });
    assert_same(&usual, &starved);
    let exact = inclusive(&numbers.into_iter().map(f64::from).collect::<Vec<_>>(), 0.0, |a, b| a + b);
    assert!(usual.into_iter().zip(exact).all(|(found, exact)| (f64::from(found) / exact - 1.0).abs() < 1e-5));
}

#[test]
fn a_running_maximum_skips_nan() {
    let device = gpu();
    let number =
        |(index, word): (usize, u32)| if index % 3 == 0 { f32::NAN } else { (index as u32 + word % 999) as f32 };
    let numbers: Vec<_> = words(5, 30_000).into_iter().enumerate().map(number).collect();
    let (input, output) = (device.buffer_from(&numbers).unwrap(), device.buffer(numbers.len()).unwrap());
    run(&device, |encoder| Kernels::new(&device).inclusive_scan(encoder, input.span(), output.span_mut(), Op::Max));
    assert_same(&output.read().unwrap(), &inclusive(&numbers, f32::NEG_INFINITY, f32::max));
}

#[test]
fn wide_sums_carry_between_their_words_given_shader_i64() {
    let device = gpu();
    require(&device, Features::SHADER_I64);
    let numbers: Vec<_> = random(6, 30_001).collect();
    let (input, output) = (Guarded::new(&device, 2, &numbers, 9), Guarded::new(&device, 0, &numbers, 9));
    run(&device, |encoder| Kernels::new(&device).inclusive_scan(encoder, input.span(), output.span_mut(), Op::Sum));
    assert_same(&output.read(), &inclusive(&numbers, 0, u64::wrapping_add));
}
