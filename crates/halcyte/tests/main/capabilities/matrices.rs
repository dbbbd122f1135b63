//! Cooperative matrices in every shape that the device offers, their tiles, and `BFloat16`.

use halcyte::hal::{MatrixElement, MatrixShape};
use half::{bf16, f16};

use super::{desc, dispatch, kernel, needs};
use crate::common::*;

/// A type in Slang, with small whole numbers as its bytes and back.
#[derive(Clone, Copy)]
struct Number(&'static str, usize, fn(i32) -> u32);

const HALF: Number = Number("half", 2, |x| f16::from_f32(x as f32).to_bits().into());
const BFLOAT: Number = Number("BFloat16", 2, |x| bf16::from_f32(x as f32).to_bits().into());
const FLOAT: Number = Number("float", 4, |x| (x as f32).to_bits());

impl Number {
    /// Those of the factors, and of the sums.
    fn of(shape: &MatrixShape) -> [Self; 2] {
        let [factor, wide] = match shape.element {
            MatrixElement::F16 => [HALF, FLOAT],
            MatrixElement::Bf16 => [BFLOAT, FLOAT],
            MatrixElement::U8 => [Self("uint8_t", 1, i32::cast_unsigned), Self("uint", 4, i32::cast_unsigned)],
            _ => [Self("int8_t", 1, i32::cast_unsigned), Self("int", 4, i32::cast_unsigned)],
        };
        [factor, if shape.accumulator_bits == 32 { wide } else { factor }]
    }

    fn bytes(self, values: impl IntoIterator<Item = i32>) -> Vec<u8> {
        values.into_iter().flat_map(|value| self.2(value).to_le_bytes().into_iter().take(self.1)).collect()
    }
}

/// One fixed shape and one of each scope for every pair of types, so that the tests stay quick.
fn shapes(device: &Device) -> Vec<MatrixShape> {
    halcyte_testing::require(device, Features::COOPERATIVE_MATRIX);
    let kind = |shape: &MatrixShape| {
        (shape.element, shape.accumulator_bits, shape.max_side.is_some(), shape.workgroup_threads.is_some())
    };
    let mut seen = std::collections::HashSet::new();
    device.limits().matrix_shapes().filter(|shape| seen.insert(kind(shape))).copied().collect()
}

/// A kernel on bytes, with names for the matrices' scope and uses.
fn matrix_kernel(shape: &MatrixShape, body: &str) -> Shader {
    let scope = if shape.workgroup_threads.is_some() { "Workgroup" } else { "Subgroup" };
    let names = "typealias Use = linalg.CoopMatMatrixUse; typealias By = linalg.CoopMatMatrixLayout;";
    kernel("uint8_t", "uint8_t", &format!("{names} static const let SCOPE = MemoryScope.{scope}; {body}"))
}

/// One subgroup, or several that store the same values.
fn width(device: &Device, shape: &MatrixShape) -> u32 {
    shape.workgroup_threads.unwrap_or(device.limits().max_subgroup_size)
}

/// Small enough for exact sums in every type, and negative only where the type can be.
fn number(shape: &MatrixShape, i: usize) -> i32 {
    (i * i % 7 % 4) as i32 - i32::from(shape.element != MatrixElement::U8)
}

#[test]
fn each_kind_of_shape_on_offer_multiplies_given_cooperative_matrix() -> Outcome {
    let device = gpu();
    for shape in shapes(&device) {
        let ([factor, sum], MatrixShape { n, k, saturating, .. }) = (Number::of(&shape), shape);
        let m = if shape.max_side.is_some() { 3 * shape.m } else { shape.m };
        let (factors, sums) = (factor.0, sum.0);
        // Lines are 16 bytes apart at least.
        let stride = k.next_multiple_of(16);
        let body = format!(
            "let factors = input.cast<{factors}>();
            let sums = output.cast<{sums}>();
            let a = factors.loadMatrix<{m}, {k}, Use.MatrixA, By.RowMajor, SCOPE>(0, {stride});
            let b = factors.loadMatrix<{k}, {n}, Use.MatrixB, By.ColumnMajor, SCOPE>({m} * {stride}, {stride});
            let c = sums.loadMatrix<{m}, {n}, Use.MatrixAccumulator, By.RowMajor, SCOPE>(0, {n});
            sums.storeMatrix({m} * {n}, {n}, linalg.coopMatMulAdd<{sums}, {saturating}>(a, b, c));"
        );
        let shader = matrix_kernel(&shape, &body);
        let desc = desc(&shader).constant("WIDTH", width(&device, &shape));
        needs(&device, &desc, Features::COOPERATIVE_MATRIX);
        let [m, n, k, stride] = [m, n, k, stride].map(|side| side as usize);
        let term = |row, column, i| number(&shape, row * stride + i) * number(&shape, (m + column) * stride + i);
        let expected = (0..m * n).map(|at| (0..k).map(|i| term(at / n, at % n, i)).sum::<i32>() + at as i32 % 9);

        let input = factor.bytes((0..(m + n) * stride).map(|i| number(&shape, i)));
        let found = dispatch(&device, &desc, &input, &sum.bytes((0..2 * m * n).map(|at| at as i32 % 9)), 1)?;
        assert!(found[m * n * sum.1..] == sum.bytes(expected), "{shape}");
    }
    Ok(())
}

#[derive(Args)]
struct Tiles<'a> {
    input: Span<'a, u8>,
    output: SpanMut<'a, u8>,
    size: [u32; 2],
    at: [u32; 2],
    stride: u32,
    step: u32,
}

#[test]
fn a_tile_moves_only_what_is_inside_its_matrix_and_its_span_given_cooperative_matrix() -> Outcome {
    let device = gpu();
    for shape in shapes(&device) {
        let ([factor, sum], MatrixShape { m, n, k, .. }) = (Number::of(&shape), shape);
        let is_shared = shape.workgroup_threads.is_some();
        let roles = [(factor, "A", [m, k]), (factor, "B", [k, n]), (sum, "Accumulator", [m, n])];
        for (number, role, [rows, columns]) in
            roles.into_iter().filter(|role| role.0.1 == 4 || shape.accumulator_bits == 32)
        {
            let shader = compile(&format!(
                "import halcyte;
                struct Args {{ Span<uint8_t> input; SpanMut<uint8_t> output; uint2 size; uint2 at; uint stride; uint step; }}
                #define LOAD(layout) input.loadTile<{rows}, {columns}, linalg.CoopMatMatrixUse.Matrix{role}, \
                    linalg.CoopMatMatrixLayout.layout, MemoryScope.{scope}>
                [shader(\"compute\"), numthreads({width}, 1, 1)]
                void main(uniform Args args) {{
                    let input = args.input.cast<{ty}>();
                    let output = args.output.cast<{ty}>();
                    let tile = uint2({rows}, {columns});
                    var value = LOAD(RowMajor)(select(args.step == 2, tile, args.size), args.step == 2 ? tile.y : args.stride,
                        select(args.step == 2, uint2(0), args.at));
                    if (args.step == 1) value = LOAD(ColumnMajor)(args.size, args.stride, args.at);
                    if (args.step == 2) output.storeTile(args.size, args.stride, args.at, value);
                    else output.storeTile(tile, tile.y, uint2(0), value);
                }}",
                ty = number.0,
                scope = if is_shared { "Workgroup" } else { "Subgroup" },
                width = width(&device, &shape),
            ));
            let pipeline = device.compute_pipeline::<Tiles>(&shader, "main")?;
            let (side, area) = (rows.max(columns), (rows * columns) as usize);
            let (wide, room) = (2 * side.next_multiple_of(16), (8 * side * side.next_multiple_of(16)) as usize);
            let value = |index: usize| (index % 101) as i32 + 1;
            let input = device.buffer_from(&number.bytes((0..room).map(value)))?;
            // The matrix's size, its stride, the tile's place, and the span's length.
            let cases = [
                ([2 * side; 2], wide, [side, 0], room),
                ([side + 3, side + 2], side + 5, [side - 1, side - 3], room),
                ([side + 1; 2], side + 1, [1, 1], room),
                ([2 * side; 2], wide, [1, 0], 3 * wide as usize + 2),
                ([side; 2], wide, [side, 0], room),
                ([0, 0], 0, [0, 0], room),
                ([side; 2], wide, [0, 0], 0),
                ([u32::MAX; 2], 1 << 31, [2, 0], room),
                ([side; 2], wide, [u32::MAX; 2], room),
            ];
            for (step, (size, stride, at, len)) in (0..3).flat_map(|step| cases.map(|case| (step, case))) {
                let index = |i: usize| {
                    let place = [i as u64 / u64::from(columns), i as u64 % u64::from(columns)];
                    let [row, column] = [0, 1].map(|axis| place[axis] + u64::from(at[axis]));
                    let (line, along, length) = if step == 1 { (column, row, size[0]) } else { (row, column, size[1]) };
                    let start = line * u64::from(stride);
                    let end = start + if is_shared { length.min(stride).into() } else { along + 1 };
                    (row < size[0].into() && column < size[1].into() && end <= len as u64)
                        .then(|| (start + along) as usize)
                };
                let (mut expected, mut lens) = (vec![127; room], [len, area]);
                if step == 2 {
                    (0..area).for_each(|i| index(i).into_iter().for_each(|to| expected[to] = value(i)));
                    lens = [area, len];
                } else {
                    (0..area).for_each(|i| expected[i] = index(i).map_or(0, value));
                }
                let output = device.buffer_from(&number.bytes(vec![127; room]))?;
                let (from, to) = (input.slice(..lens[0] * number.1)?, output.slice_mut(..lens[1] * number.1)?);
                let args = Tiles { input: from, output: to, size, at, stride, step };
                run(&device, |encoder| encoder.dispatch(&pipeline, &args, [1; 3]))?;
                let case = format!("step {step} of {role} in {shape}: {size:?} by {stride}, at {at:?}, {len} long");
                assert!(output.read()? == number.bytes(expected), "{case}");
            }
        }
    }
    Ok(())
}

#[test]
fn matrices_of_bfloat16_or_of_a_workgroup_are_refused_by_the_name_of_their_feature() {
    for (ty, scope, feature) in
        [("BFloat16", "Subgroup", "COOPERATIVE_MATRIX_BF16"), ("half", "Workgroup", "COOPERATIVE_MATRIX_2")]
    {
        let load = format!(
            "input.loadTile<32, 32, linalg.CoopMatMatrixUse.MatrixA, linalg.CoopMatMatrixLayout.RowMajor, MemoryScope.{scope}>"
        );
        let shader =
            kernel(ty, ty, &format!("output.storeTile(uint2(9), 9, uint2(0), {load}(uint2(7), 7, uint2(0)));"));
        assert!(!shader.entries()[0].uses_raw_pointers);
        let offered = (shader.entries()[0].features - Features::from_name(feature).unwrap()) | Features::COMPUTE;
        let (lacking, ..) = null(Null::new().features(offered), &DeviceDesc::default());
        refused!(lacking.create_compute_pipeline::<DynArgs>(&desc(&shader)), MissingFeatures, feature);
    }
}

#[test]
fn a_tensor_that_halcyte_has_not_cut_to_its_span_needs_unsafe() {
    let body = "typealias Tile = linalg.CoopMat<half, MemoryScope.Workgroup, 32, 32, linalg.CoopMatMatrixUse.MatrixA>;
        let tensor = linalg.TensorLayout<2>().Dimension(32, 32);
        output.storeMatrix(0, 32, Tile.Load(POINTER, Tile(half(0)), tensor));";
    for pointer in ["input.ptr()", "&output[0]"] {
        assert!(kernel("half", "half", &body.replace("POINTER", pointer)).entries()[0].uses_raw_pointers, "{pointer}");
    }
}

#[test]
fn a_misaligned_matrix_in_shared_memory_loads_as_zeros_given_cooperative_matrix() -> Outcome {
    let device = gpu();
    let shape = shapes(&device).into_iter().find(|shape| shape.accumulator_bits == 32).unwrap();
    let (m, n) = (shape.m, shape.n);
    let body = format!(
        "static groupshared float ones[{m} * {n} + 4];
        for (uint i = id; i < {m} * {n} + 4; i += WIDTH) ones[i] = 1;
        GroupMemoryBarrierWithGroupSync();
        typealias Sum = linalg.CoopMat<float, MemoryScope.Subgroup, {m}, {n}, linalg.CoopMatMatrixUse.MatrixAccumulator>;
        output.storeMatrix(0, {n}, Sum.Load<linalg.CoopMatMatrixLayout.RowMajor>(ones, input[0], {n}));"
    );
    let shader = kernel("uint", "float", &body);
    let desc = desc(&shader).constant("WIDTH", width(&device, &shape));
    for (start, expected) in [(0_u32, 1.0_f32), (1, 0.0), (4, 1.0), (8, 0.0)] {
        let len = (m * n) as usize;
        assert_eq!(dispatch(&device, &desc, &[start], &vec![7.0_f32; len], 1)?, vec![expected; len], "from {start}");
    }
    Ok(())
}

#[test]
fn bfloat16_converts_as_on_the_host_with_no_feature_of_its_own_given_shader_16bit() -> Outcome {
    let device = gpu();
    let narrow = kernel("float", "BFloat16", "output[id] = BFloat16(input[id]);");
    needs(&device, &desc(&narrow), Features::SHADER_16BIT);
    // Ties both ways, what rounds to infinity, and a NaN that has only low bits.
    let edges = [0x3f80_8000, 0x3f81_8000, 0x3f80_8001, 0x7f7f_ffff, 0xff80_0000, 0x8000_0000, 0x7f80_0001];
    let floats: Vec<_> =
        edges.into_iter().chain((1..200_u32).map(|i| i.wrapping_mul(0x9e37_79b1))).map(f32::from_bits).collect();
    let found = dispatch(&device, &desc(&narrow), &floats, &vec![bf16::ONE; floats.len()], floats.len() as u32)?;
    for (float, found) in floats.iter().zip(found) {
        let expected = bf16::from_f32(*float);
        assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{float} became {found}");
    }

    let body = "let pair = input.cast<vector<BFloat16, 2>>()[1];
        output[0] = float(input[0]);
        output[1] = float(dot(pair, pair));
        output[2] = float(BFloat16(int(float(input[1])) + 257));
        output[3] = input.cast<uint16_t>()[0] + float(BFloat16(0.5));";
    let (widen, input) = (kernel("BFloat16", "float", body), [-1.5e30, 2.0, 3.0, 4.0].map(bf16::from_f32));
    let expected = [input[0].to_f32(), 25.0, 260.0, f32::from(input[0].to_bits()) + 0.5];
    assert_eq!(dispatch(&device, &desc(&widen), &input, &[0.0_f32; 4], 1)?, expected);
    refused!(device.create_compute_pipeline::<super::Kernel<f16, f32>>(&desc(&widen)), Layout, "BFloat16", "f16");
    Ok(())
}
