//! Matrix products against sums on the host. The numbers are small and whole, so every sum is exact in any order.

use std::fmt::Debug;

use halcyte_layers::{Call, Null, Stats};
use halcyte_testing::allocations;
use half::{bf16, f16};

use crate::common::*;

trait Real: Float + PartialEq + Debug {
    fn of(value: f32) -> Self;
    fn value(self) -> f32;
}

macro_rules! real {
    ($($ty:ty: $of:expr;)*) => {$(
        impl Real for $ty {
            fn of(value: f32) -> Self {
                $of(value)
            }

            fn value(self) -> f32 {
                self.into()
            }
        }
    )*};
}

real! {
    f32: f32::from;
    f16: f16::from_f32;
    bf16: bf16::from_f32;
}

#[derive(Clone, Copy, Debug)]
struct Case {
    /// The rows and columns of the result, and the terms of each sum.
    sizes: [usize; 3],
    transposed: [bool; 2],
    /// The elements before each matrix, and after each of its rows.
    gap: usize,
    /// How many matrices `a`, `b` and `c` have.
    counts: [usize; 3],
    /// Whether it has an alpha, a beta and a bias.
    is_full: bool,
}

fn case(sizes: [usize; 3], transposed: [bool; 2], gap: usize) -> Case {
    Case { sizes, transposed, gap, counts: [1; 3], is_full: gap != 0 }
}

/// Matrices in a buffer, with NaN between their rows: it shows in any sum that takes it in.
struct Stored<T> {
    guarded: Guarded<T>,
    values: Vec<f32>,
    shape: [usize; 3],
    stride: usize,
    is_transposed: bool,
}

impl<T: Real> Stored<T> {
    fn new(device: &Device, [count, rows, columns]: [usize; 3], is_transposed: bool, gap: usize, seed: usize) -> Self {
        let (lines, line) = if is_transposed { (columns, rows) } else { (rows, columns) };
        let stride = line + gap;
        let value = |(at, bits)| if at % stride < line { (bits % 5) as f32 - 2.0 } else { f32::NAN };
        let values: Vec<_> = random(seed, count * lines * stride).enumerate().map(value).collect();
        let guarded = Guarded::new(device, gap, &values.iter().copied().map(T::of).collect::<Vec<_>>(), T::of(9.0));
        Self { guarded, values, shape: [count, lines, line], stride, is_transposed }
    }

    fn index(&self, matrix: usize, row: usize, column: usize) -> usize {
        let (line, along) = if self.is_transposed { (column, row) } else { (row, column) };
        (matrix % self.shape[0] * self.shape[1] + line) * self.stride + along
    }

    fn matrix<S>(&self, span: S) -> Matrix<S> {
        let [count, lines, line] = self.shape;
        Matrix::new(span, lines, line).stride(self.stride).batch(count, lines * self.stride)
    }

    fn factor(&self) -> Matrix<Span<'_, T>> {
        let matrix = self.matrix(self.guarded.span());
        if self.is_transposed { matrix.transposed() } else { matrix }
    }
}

#[track_caller]
fn check<T: Real, O: Real>(device: &Device, kernels: &mut Kernels, case: Case) {
    let Case { sizes: [m, n, k], transposed, gap, counts, is_full } = case;
    let a = Stored::<T>::new(device, [counts[0], m, k], transposed[0], gap, 1);
    let b = Stored::<T>::new(device, [counts[1], k, n], transposed[1], gap, 2);
    let c = Stored::<O>::new(device, [counts[2], m, n], false, gap, 3);
    let bias = Stored::<T>::new(device, [1, 1, n], false, gap, 4);
    let mut gemm = Gemm::new(a.factor(), b.factor(), c.matrix(c.guarded.span_mut()));
    if is_full {
        gemm = gemm.alpha(0.5).beta(-2.0).bias(bias.guarded.span().slice(..n).unwrap());
    }
    run(device, |encoder| kernels.gemm(encoder, &gemm));

    let mut expected = c.values.clone();
    let lines = |factor: &Stored<T>, matrix, count, index: &dyn Fn(usize, usize) -> [usize; 2]| -> Vec<Vec<f32>> {
        let value = |[row, column]: [usize; 2]| factor.values[factor.index(matrix, row, column)];
        (0..count).map(|line| (0..k).map(|term| value(index(line, term))).collect()).collect()
    };
    for matrix in 0..counts[2] {
        let (rows, columns) = (lines(&a, matrix, m, &|i, term| [i, term]), lines(&b, matrix, n, &|j, term| [term, j]));
        for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let (sum, element) = (dot(&rows[i], &columns[j]), &mut expected[c.index(matrix, i, j)]);
            *element = O::of(if is_full { 0.5 * sum - 2.0 * *element + bias.values[j] } else { sum }).value();
        }
    }
    let found = c.guarded.read().into_iter().map(O::value);
    let wrong = found.zip(expected).enumerate().find(|(_, (a, b))| a != b && !(a.is_nan() && b.is_nan()));
    assert_eq!(wrong, None, "{case:?}");
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (mut sum, mut term) = (0.0, 0);
    // Several times as fast as an iterator, in a debug build.
    while term < a.len() {
        (sum, term) = (sum + a[term] * b[term], term + 1);
    }
    sum
}

fn tuned(device: &Device, change: impl FnOnce(&mut GemmTuning)) -> Kernels {
    let mut tuning = halcyte_kernels::Tuning::of(device);
    change(&mut tuning.gemm);
    Kernels::with_tuning(device, tuning)
}

const PLAIN: [bool; 2] = [false; 2];
const LAYOUTS: [[bool; 2]; 4] = [PLAIN, [false, true], [true, false], [true, true]];

#[test]
fn products_are_right_in_every_layout_and_touch_nothing_else() {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    for (i, transposed) in LAYOUTS.into_iter().enumerate() {
        // Each factor is aligned, and not, both along the sums and across them.
        let cases = [[([68, 132, 36], 4), ([64, 64, 32], 0)], [([67, 130, 35], 1), ([2, 3, 2], 3)]];
        for (sizes, gap) in cases[usize::from(i == 1 || i == 2)] {
            check::<f32, f32>(&device, &mut kernels, case(sizes, transposed, gap));
        }
    }
}

#[test]
fn tiles_that_overhang_give_the_debug_mode_nothing_to_report() {
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| device);
    // The smallest kernel, since this mode makes each load long.
    let mut kernels = tuned(&device, |tuning| tuning.sums = 0);
    check::<f32, f32>(&device, &mut kernels, case([67, 130, 35], PLAIN, 1));
    assert_eq!(device.take_faults().unwrap().faults, []);
}

#[test]
fn the_tiles_of_larger_devices_are_right() {
    let device = gpu();
    for (sums, transposed) in [(128, PLAIN), (64, [true, true]), (16, [false, true]), (0, [true, false])] {
        let mut kernels = tuned(&device, |tuning| (tuning.groups, tuning.sums) = (0, sums));
        check::<f32, f32>(&device, &mut kernels, case([132, 260, 44], transposed, 4));
    }
}

#[test]
fn a_row_or_a_column_is_right_in_every_layout() {
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| device);
    let mut kernels = Kernels::new(&device);
    // The matrix lies along the sums and across them, aligned and not, and so does the vector.
    let cases = [([1, 132, 300], 4), ([1, 71, 301], 1), ([132, 1, 300], 0), ([71, 1, 301], 1)];
    for (i, transposed) in LAYOUTS.into_iter().enumerate() {
        for (sizes, gap) in [cases[i / 2], cases[2 + i % 2]] {
            check::<f32, f32>(&device, &mut kernels, case(sizes, transposed, gap));
        }
    }
    check::<f32, f32>(&device, &mut kernels, case([1, 1, 20_000], PLAIN, 0));
    check::<f32, f32>(&device, &mut kernels, case([1, 1, 1], PLAIN, 0));
    assert_eq!(device.take_faults().unwrap().faults, []);
}

#[test]
fn empty_sums_leave_beta_and_the_bias_and_an_empty_result_nothing() {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    for sizes in [[5, 7, 0], [1, 7, 0], [0, 7, 3], [5, 0, 3], [0, 0, 0]] {
        check::<f32, f32>(&device, &mut kernels, case(sizes, PLAIN, 1));
    }
    check::<f32, f32>(&device, &mut kernels, Case { counts: [0, 1, 0], ..case([5, 7, 3], PLAIN, 1) });
}

#[test]
fn a_batch_may_share_either_factor() {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    for counts in [[3, 3, 3], [1, 3, 3], [3, 1, 3]] {
        // The first has more rows of tiles than a band.
        for sizes in [[650, 70, 5], [1, 71, 301]] {
            check::<f32, f32>(&device, &mut kernels, Case { counts, ..case(sizes, PLAIN, 1) });
        }
    }
}

#[test]
fn halves_are_summed_in_floats_without_cooperative_matrices_given_shader_f16_given_shader_16bit() {
    let device = gpu();
    require(&device, Features::SHADER_F16 | Features::SHADER_16BIT);
    let mut kernels = tuned(&device, |tuning| tuning.subgroup_size = None);
    check::<f16, f16>(&device, &mut kernels, case([68, 72, 40], PLAIN, 4));
    check::<f16, f32>(&device, &mut kernels, case([1, 71, 301], [false, true], 1));
    check::<bf16, bf16>(&device, &mut kernels, case([68, 72, 400], [true, true], 4));
    check::<bf16, f32>(&device, &mut kernels, case([67, 9, 33], PLAIN, 1));
    check::<bf16, bf16>(&device, &mut kernels, case([132, 1, 300], PLAIN, 0));
}

#[test]
fn cooperative_products_are_right_aligned_or_not_given_cooperative_matrix() {
    let device = gpu();
    require(&device, Features::COOPERATIVE_MATRIX);
    let size = Some(device.limits().min_subgroup_size);
    let mut kernels = tuned(&device, |tuning| tuning.subgroup_size = size);
    check::<f16, f16>(&device, &mut kernels, Case { counts: [2, 1, 2], ..case([72, 136, 104], PLAIN, 8) });
    check::<f16, f32>(&device, &mut kernels, case([67, 130, 35], [true, true], 1));
    check::<f16, f32>(&device, &mut kernels, case([67, 130, 0], [true, true], 1));
}

/// A processor has registers for none of these tiles, and takes seconds to compile each kernel, so it gets few layouts.
fn check_largest_tiles(sums: u32) {
    let device = gpu();
    require(&device, Features::COOPERATIVE_MATRIX);
    let subgroup_size = Some(device.limits().min_subgroup_size);
    let mut kernels = tuned(&device, |tuning| *tuning = GemmTuning { groups: 0, sums, subgroup_size });
    let is_gpu = device.info().kind != AdapterKind::Software;
    // An even number of parts, and an odd one.
    for terms in [104, 72] {
        check::<f16, f16>(&device, &mut kernels, case([136, 264, terms], PLAIN, 0));
    }
    if is_gpu {
        check::<f16, f32>(&device, &mut kernels, Case { counts: [1, 2, 2], ..case([135, 263, 51], [true, true], 1) });
        check::<bf16, bf16>(
            &device,
            &mut kernels,
            Case { counts: [2, 1, 2], ..case([136, 264, 104], [false, true], 8) },
        );
    }
}

#[test]
fn the_largest_cooperative_tiles_are_right_given_cooperative_matrix() {
    check_largest_tiles(128);
}

#[test]
fn the_cooperative_tiles_of_devices_with_fewer_registers_are_right_given_cooperative_matrix() {
    check_largest_tiles(64);
}

#[test]
fn zero_for_alpha_or_beta_hides_nan_and_activations_come_last() -> Result<()> {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    let bias = [-30.0, -1.5, 0.5, 30.0_f32];
    let gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
    let (nans, biases) = (device.buffer_from(&[f32::NAN; 16])?, device.buffer_from(&bias)?);
    for (activation, expected) in [(Activation::Relu, bias.map(|x| x.max(0.0))), (Activation::Gelu, bias.map(gelu))] {
        for rows in [1, 4] {
            let c = device.buffer_from(&vec![f32::NAN; 4 * rows])?;
            let [a, b] = [rows, 4].map(|rows| Matrix::new(nans.span(), rows, 4));
            let gemm = Gemm::new(a, b, Matrix::new(c.span_mut(), rows, 4)).alpha(0.0).bias(biases.span());
            run(&device, |encoder| kernels.gemm(encoder, &gemm.activation(activation)));
            let found = c.read()?;
            assert!(found.iter().zip(expected.iter().cycle()).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
        }
    }
    Ok(())
}

#[test]
fn a_replay_multiplies_what_the_spans_then_hold_into_matrices_side_by_side() -> Result<()> {
    let device = gpu();
    let (a, c) = (device.buffer::<f32>(8)?, device.buffer::<f32>(8)?);
    let (left, result) =
        (Matrix::new(a.span(), 2, 2).batch(2, 4), Matrix::new(c.span_mut(), 2, 2).stride(4).batch(2, 2));
    let recording =
        device.record(|encoder| Kernels::new(&device).gemm(encoder, &Gemm::new(left, left, result).beta(1.0)))?;
    for values in [[1.0, 2.0, 3.0, 4.0, 1.0, 0.0, 0.0, 1.0], [1.0; 8]] {
        a.write(0, &values)?;
        recording.submit()?;
    }
    assert_eq!(c.read()?, [9.0, 12.0, 3.0, 2.0, 17.0, 24.0, 2.0, 3.0]);
    Ok(())
}

#[test]
fn what_makes_no_product_is_refused_with_its_cause() -> Result<()> {
    let device = Device::from_hal(Box::new(Null::new().features(Features::COMPUTE)), &DeviceDesc::default())?;
    let (mut kernels, mut encoder) = (Kernels::new(&device), device.encoder()?);
    let (input, output) = (device.buffer::<f32>(100)?, device.buffer::<f32>(100)?);
    let (read, written) = (
        |rows, columns| Matrix::new(input.span(), rows, columns),
        |rows, columns| Matrix::new(output.span_mut(), rows, columns),
    );
    let (a, b, c) = (read(2, 3), read(3, 4), written(2, 4));
    for (gemm, variant, words) in [
        (Gemm::new(a, b.transposed(), c), "SizeMismatch", "rows of `b` is 4, and must be 3"),
        (Gemm::new(a, b, written(3, 4)), "SizeMismatch", "rows of `c`"),
        (Gemm::new(a, b, written(2, 5)), "SizeMismatch", "columns of `c`"),
        (Gemm::new(a.batch(2, 6), b, c.batch(3, 8)), "SizeMismatch", "matrices in `a`"),
        (Gemm::new(a, b, c).bias(input.span()), "SizeMismatch", "bias is 100"),
        (Gemm::new(a.stride(98), b, c), "OutOfRange", "`a`, which takes 101 elements"),
        (Gemm::new(a, b.stride(usize::MAX), c), "OutOfRange", "`b`"),
        (Gemm::new(read(usize::MAX, 0), b, c), "Limit", "number of elements"),
        (Gemm::new(a, b, c.stride(3)), "Invalid", "overlap"),
        (Gemm::new(a, b, c.batch(2, 7)), "Invalid", "overlap"),
        (Gemm::new(a, Matrix::new(output.slice(7..)?, 3, 4), c), "Conflict", "the matrix `b`"),
    ] {
        let error = kernels.gemm(&mut encoder, &gemm).unwrap_err();
        let found = match error {
            Error::SizeMismatch { .. } => "SizeMismatch",
            Error::OutOfRange { .. } => "OutOfRange",
            Error::Limit { .. } => "Limit",
            Error::Invalid { .. } => "Invalid",
            Error::Conflict { .. } => "Conflict",
            _ => "another",
        };
        assert!(found == variant && error.to_string().contains(words), "{found}: {error}");
    }
    let halves = device.buffer::<f16>(4)?;
    let half = Matrix::new(halves.span(), 2, 2);
    let error = kernels.gemm(&mut encoder, &Gemm::new(half, half, written(2, 2))).unwrap_err();
    assert!(matches!(error, Error::MissingFeatures { .. }) && error.to_string().contains("SHADER_F16"), "{error}");
    Ok(())
}

#[test]
fn a_warm_product_is_one_dispatch_and_allocates_nothing() -> Result<()> {
    let stats = Stats::new();
    let device = Device::from_hal(stats.wrap(Box::new(Null::new())), &DeviceDesc::default())?;
    let (mut kernels, a, c) = (Kernels::new(&device), device.buffer::<f32>(90_000)?, device.buffer::<f32>(90_000)?);
    let factor = Matrix::new(a.span(), 100, 100).batch(9, 10_000);
    let gemm = Gemm::new(factor, factor, Matrix::new(c.span_mut(), 100, 100).batch(9, 10_000));
    let mut frame = || {
        let (mut encoder, before) = (device.encoder()?, allocations().0);
        kernels.gemm(&mut encoder, &gemm)?;
        let made = allocations().0 - before;
        device.wait(encoder.submit()?).map(|()| made)
    };
    assert!(frame()? > 0);
    frame()?;
    stats.reset();
    assert_eq!((frame()?, stats.counts().calls(Call::Dispatch)), (0, 1));
    Ok(())
}
