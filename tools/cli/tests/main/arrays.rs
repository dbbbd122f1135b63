//! `halcyte run` with spans.

use crate::{Folder, SAXPY};

#[test]
fn every_kind_of_array_gives_the_same_result() {
    let folder = Folder::new(SAXPY);
    let values = [1_i8, -2, 3, 4, 5, 6];
    let by_columns = [1_i8, 4, -2, 5, 3, 6];
    folder.write_array("f32.npy", "'<f4'", false, "2, 3", values.iter().flat_map(|&v| f32::from(v).to_le_bytes()));
    folder.write_array("big.NPY", "'>f8'", false, "2, 3", values.iter().flat_map(|&v| f64::from(v).to_be_bytes()));
    folder.write_array(
        "fortran.npy",
        "'<i8'",
        true,
        "2, 3",
        by_columns.iter().flat_map(|&v| i64::from(v).to_le_bytes()),
    );
    folder.write_array(
        "half.npy",
        "'<f2'",
        false,
        "2, 3",
        values.iter().flat_map(|&v| half::f16::from(v).to_le_bytes()),
    );
    for name in ["f32.npy", "big.NPY", "fortran.npy", "half.npy"] {
        folder.succeeds(&format!("run shader.slang --in x={name} --in a=-0.5 --out y=y.npy"));
        assert_eq!(folder.array::<f32>("y.npy"), (vec![2, 3], vec![-0.5, 1.0, -1.5, -2.0, -2.5, -3.0]), "{name}");
    }
}

#[test]
fn sizes_and_threads_can_be_given() {
    let folder = Folder::new(SAXPY);
    folder.succeeds("run shader.slang --in x=1,2 --in a=3 --out y=y.npy --size y=4");
    assert_eq!(folder.array::<f32>("y.npy").1, [3.0, 6.0, 0.0, 0.0]);

    // One workgroup of two, with the same file as input and output.
    folder.write_array("y.npy", "'|u1'", false, "128,", [1; 128]);
    folder.succeeds("run shader.slang --in x=y.npy --in y=y.npy --in a=1 --out y=y.npy --threads 64");
    assert_eq!(folder.array::<f32>("y.npy").1, [[2.0; 64], [1.0; 64]].concat());

    folder.write_array("empty.npy", "'<f4'", false, "0,", []);
    folder.succeeds("run shader.slang --in x=empty.npy --in a=1 --out y=y.npy");
    assert_eq!(folder.array::<f32>("y.npy"), (vec![0], vec![]));
}

const POINTS: &str = r#"import halcyte;
struct Tagged { float length; int tag; }
struct Args { Span<float3> points; Span<int> tags; SpanMut<float2> moved; SpanMut<Tagged> tagged; float2x3 matrix; uint pad; }
[shader("compute"), numthreads(64, 1, 1)]
void transform(uint3 id: SV_DispatchThreadID, uniform Args args) {
    args.moved[id.x] = mul(args.matrix, args.points[id.x]);
    args.tagged[id.x] = Tagged(dot(args.points[id.x], float3(1)), args.tags[id.x]);
}
"#;
const REST: &str = "--in matrix=1,10,2,20,3,30 --out moved=moved.npy --out tagged=tagged.npy";

#[test]
fn vectors_matrices_and_structs_keep_their_layout() {
    let folder = Folder::new(POINTS);
    folder.write_array("points.npy", "'|u1'", false, "2, 3", [1, 0, 0, 0, 1, 1]);
    folder.succeeds(&format!("run shader.slang --in points=points.npy --in tags=-7,0x10 {REST}"));
    assert_eq!(folder.array::<f32>("moved.npy"), (vec![2, 2], vec![1.0, 10.0, 5.0, 50.0]));

    let file = folder.read("tagged.npy");
    let mut data = &file[..];
    let header = npyz::NpyHeader::from_reader(&mut data).unwrap();
    assert_eq!(header.dtype(), npyz::DType::parse("[('length', '<f4'), ('tag', '<i4')]").unwrap());
    assert_eq!(data, [1_f32.to_le_bytes(), (-7_i32).to_le_bytes(), 2_f32.to_le_bytes(), 16_i32.to_le_bytes()].concat());

    // A record array, with padding, as an input.
    let descr = "[('x', '|u1'), ('', '|V1'), ('yz', '>i2', (2,))]";
    folder.write_array("points.npy", descr, false, "1,", [1, 99, 0, 2, 0xff, 0xff]);
    folder.succeeds(&format!("run shader.slang --in points=points.npy --in tags=0 {REST}"));
    assert_eq!(folder.array::<f32>("moved.npy"), (vec![1, 2], vec![2.0, 20.0]));
}

#[test]
fn records_go_by_their_names_and_a_struct_may_be_given_in_parts() {
    let folder = Folder::new(
        r#"struct Body { float2 position; uint id; }
        struct Step { float time; int2 push; }
        struct Args { SpanMut<Body> bodies; Step step; }
        [numthreads(4, 1, 1)] void main(uint i: SV_GroupIndex, uniform Args args) {
            args.bodies[i].position += args.step.time * args.step.push;
        }"#,
    );
    let arguments = "run shader.slang --in bodies=in.npy --in step.time=2 --in step.push=10,-10 --out bodies=out.npy";
    // Python 2 wrote the `L`.
    folder.write_array("in.npy", "[('ID', '|u1'), ('position', '|i1', (2L,))]", false, "1L,", [7, 1, 2]);
    folder.succeeds(arguments);
    let file = folder.read("out.npy");
    let mut data = &file[..];
    let header = npyz::NpyHeader::from_reader(&mut data).unwrap();
    assert_eq!(header.dtype(), npyz::DType::parse("[('position', '<f4', (2,)), ('id', '<u4')]").unwrap());
    assert_eq!(data, [21_f32.to_le_bytes(), (-18_f32).to_le_bytes(), 7_u32.to_le_bytes()].concat());

    folder.write_array("in.npy", "[('id', '|u1'), ('größe', '|i1', (2,))]", false, "1,", [7, 1, 2]);
    folder.fails(arguments, 1, &["`id` is in another place", "position, id"]);
}

/// Copies `x` to `y`. A `P` is a `float3 pos` and a `float id`.
fn copier(element: &str) -> Folder {
    Folder::new(&format!(
        "struct P {{ float3 pos; float id; }}
        struct Args {{ Span<{element}> x; SpanMut<{element}> y; }}
        [numthreads(1, 1, 1)] void main(uint i: SV_DispatchThreadID, uniform Args args) {{ args.y[i] = args.x[i]; }}"
    ))
}

const COPY: &str = "run shader.slang --in x=x.npy --out y=y.npy";

/// Writes one record whose bytes count up from 1. A field is a byte with that name, or else is spelt out.
fn write_record(folder: &Folder, fields: &str, size: u8) {
    let spell = |field: &str| if field.starts_with('(') { field.into() } else { format!("('{field}', '|u1')") };
    let fields: Vec<String> = fields.split(' ').map(spell).collect();
    folder.write_array("x.npy", &format!("[{}]", fields.join(", ")), false, "1,", 1..=size);
}

#[test]
fn the_components_of_a_vector_go_by_their_names() {
    let folder = copier("float3");
    for (fields, size, expected) in [
        ("z y x", 3, [3, 2, 1]),
        ("B G R A", 4, [3, 2, 1]),
        ("green blue red", 3, [3, 1, 2]),
        ("pos_y pos_z pos_x", 3, [3, 1, 2]),
        ("nx ny nz x y z", 6, [4, 5, 6]),
        ("('name','|S2') x z y", 5, [3, 5, 4]),
        ("('at',[('z','|u1'),('y','|u1'),('x','|u1')])", 3, [3, 2, 1]),
        ("a b c", 3, [1, 2, 3]),
        ("energy mass index", 3, [1, 2, 3]),
    ] {
        write_record(&folder, fields, size);
        folder.succeeds(COPY);
        assert_eq!(folder.array::<f32>("y.npy"), (vec![1, 3], expected.map(|byte: u8| byte.into()).into()), "{fields}");
    }
    write_record(&folder, "y x depth", 3);
    folder.fails(COPY, 1, &["another place", "x, y, z"]);
    write_record(&folder, "x y z red green blue", 6);
    folder.fails(COPY, 1, &["`x`", "`red`"]);
}

#[test]
fn a_struct_takes_its_own_fields_from_a_record_with_more() {
    let folder = copier("P");
    for (fields, size, expected) in [
        ("('pos','|u1',(3,)) mass id", 5, [1, 2, 3, 5]),
        ("('label','<U2') id ('when','<M8[ns]') ('pos','|u1',(3,)) ('wave','<c8')", 28, [18, 19, 20, 9]),
        ("id (('It\\'s','pos'),'|u1',(3,))", 4, [2, 3, 4, 1]),
        ("id (('Pos','p'),'|u1',(3,))", 4, [2, 3, 4, 1]),
        ("ID ('pos','|u1',(3,)) id I_d", 6, [2, 3, 4, 5]),
        ("id ('pos',[('z','|u1'),('y','|u1'),('x','|u1')])", 4, [4, 3, 2, 1]),
        ("z y x id", 4, [3, 2, 1, 4]),
        ("('all','|u1',(4,))", 4, [1, 2, 3, 4]),
    ] {
        write_record(&folder, fields, size);
        folder.succeeds(COPY);
        assert_eq!(folder.array::<f32>("y.npy").1, expected.map(|byte: u8| f32::from(byte)), "{fields}");
    }
    for (fields, size, cause) in [
        ("('pos','|u1',(2,)) ('id','|u1',(2,))", 4, "`pos` has 2 numbers"),
        ("('pos','|u1',(3,))", 3, "no field `id`"),
        ("('pos','|u1',(3,)) mass tag", 5, "Give it the fields pos, id"),
        ("('pos','|u1',(3,)) ('id','|S1')", 4, "`id`: it holds the type '|S1'"),
    ] {
        write_record(&folder, fields, size);
        folder.fails(COPY, 1, &[cause]);
    }
}

#[test]
fn records_as_numpy_saves_them_are_read_given_shared_files() {
    let file = |name| std::fs::read(halcyte_testing::shared(&format!("faults/files/{name}"))).unwrap();
    for (element, name, expected) in [
        ("float3", "zyx.npy", &[1.0, 2.0, 3.0][..]),
        ("P", "extra-field.npy", &[0.0; 4]),
        ("P", "titles.npy", &[0.0; 4]),
    ] {
        let folder = copier(element);
        folder.write("x.npy", file(name));
        folder.succeeds(COPY);
        assert_eq!(folder.array::<f32>("y.npy").1, expected, "{name}");
    }
}

#[test]
fn the_debug_mode_reports_an_access_past_the_end() {
    let folder = Folder::new(SAXPY);
    let mut command = folder.command("run shader.slang --in x=1 --in a=1 --out y=y.npy --size y=64");
    let messages = String::from_utf8(crate::succeeds(command.env("HALCYTE_DEBUG", "1")).stderr).unwrap();
    assert!(messages.contains("read at index") && messages.contains("of a span of 1 elements"), "{messages}");
}

#[test]
fn an_array_that_cannot_be_converted_says_why() {
    let folder = Folder::new(POINTS);
    let fails = |inputs: &str, parts: &[&str]| folder.fails(&format!("run shader.slang {inputs} {REST}"), 1, parts);
    fails("--in points=1,2,3 --in tags=1,2.5", &["`tags`", "index 1", "2.5 does not fit the type int"]);
    fails("--in points=1,2,3 --in tags=2147483648", &["2147483648 does not fit"]);
    fails("--in points=1,2,1e60 --in tags=1", &["1e60 does not fit the type float"]);
    fails("--in points=1,2 --in tags=1", &["float3 is 3 numbers, and 2"]);

    let bad = |descr, shape, len, parts: &[&str]| {
        folder.write_array("bad.npy", descr, false, shape, vec![0; len]);
        fails("--in points=bad.npy --in tags=1", &[&["bad.npy"], parts].concat());
    };
    bad("'<f4'", "3, 4", 48, &["float3", "[3, 4]"]);
    bad("'<f4'", "4, 3", 40, &["cut short"]);
    bad("'<f4'", "4294967296, 4294967296, 3", 12, &["shape"]);
    bad("'<f4'", "1, 3", 24, &["several arrays"]);
    let nested = "[".repeat(1000);
    bad(&nested, "3,", 12, &["nested too deeply"]);
    bad("[('a', '<f4', (4000000000,))]", "0,", 0, &["over 16 MiB"]);
    bad("'<c8'", "3,", 24, &["complex"]);
    bad("'<U1'", "3,", 12, &["'<U1'", "astype"]);
    bad("'|O'", "3,", 12, &["Python objects"]);
    folder.write("bad.npy", "1,2,3");
    fails("--in points=bad.npy --in tags=1", &["not an .npy file"]);
}
