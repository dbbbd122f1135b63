//! Loading sources, and what reflection says of them.

use std::fs;

use halcyte_hal::Features;
use halcyte_shader::reflect::Scalar;
use halcyte_shader::{CodeRequest, Compiler, CompilerOptions, Error, ShaderFormat, Stage, Value};

use crate::{COMPUTE, assert_mentions, compile, compiler, spirv};

#[test]
fn each_entry_point_reports_only_what_it_reaches() {
    let library = compile(
        "struct Args { SpanMut<float> floats; SpanMut<uint64_t> longs; SpanRef<float> stored; }
         @compute void plain(uniform Args args) { args.floats.slice(1)[0] = 1; }
         @compute void refs(uniform Args args) { args.floats[0] = args.stored.get()[0]; }
         @compute void unchecked(uniform Args args) { args.floats.storeUnchecked(0, 1); }
         @compute void pointer(uniform Args args) { *args.floats.ptr() = 1; }
         @compute void atomics(uniform Args args) { args.longs.atomicMax(0, 1); args.floats.atomicAdd(0, 1); }
         @compute void subgroups(uniform Args args) { args.floats[0] = WaveActiveSum(args.floats[1]); }
         @compute void matrices(uniform Args args) {
             args.floats.storeMatrix(0, 16, args.floats.loadMatrix<16, 16, linalg.CoopMatMatrixUse.MatrixAccumulator>(0, 16));
         }
         @compute void idle() {}",
    )
    .unwrap();
    let found: Vec<_> =
        library.entries().iter().map(|e| (&*e.name, e.uses_refs, e.uses_raw_pointers, e.features)).collect();
    let none = Features::empty();
    let expected = [
        ("plain", false, false, none),
        ("refs", true, false, none),
        ("unchecked", false, true, none),
        ("pointer", false, true, Features::RAW_POINTERS),
        ("atomics", false, false, Features::SHADER_I64 | Features::ATOMIC_I64 | Features::ATOMIC_F32),
        ("subgroups", false, false, Features::SUBGROUPS),
        ("matrices", false, false, Features::COOPERATIVE_MATRIX),
        ("idle", false, false, none),
    ];
    assert_eq!(found, expected);
    assert_eq!(library.entry("idle").unwrap().args, None);
    assert_mentions(library.entry("main").unwrap_err(), &["no entry point \"main\"", "\"plain\", \"refs\""]);
}

#[test]
fn stages_are_checked_against_each_other() {
    let library = compile(
        r#"struct V { float4 position: SV_Position; float2 uv: UV; nointerpolation uint id: ID; }
        struct Swapped { nointerpolation uint id: ID; float2 uv: UV; }
        struct Targets { float4 color: SV_Target0; uint2 ids: SV_Target1; float depth: SV_Depth; }
        [shader("vertex")] V vertex_main() { V v = {}; return v; }
        [shader("vertex")] float4 bare(): SV_Position { return 0; }
        [shader("mesh"), numthreads(4, 2, 1), outputtopology("triangle")]
        void mesh_main(out vertices V vertices[3], out indices uint3 triangles[1]) {
            SetMeshOutputCounts(3, 1);
            V v = {};
            vertices[0] = v;
            triangles[0] = 0;
        }
        [shader("fragment")] Targets whole(V v) { return { v.uv.xyxy, uint2(v.id), 0 }; }
                [shader("fragment")] float4 retyped(nointerpolation uint uv: UV): SV_Target { return uv; }
[shader("fragment")] float4 swapped(Swapped v): SV_Target { return v.id; }"#,
    )
    .unwrap();
    let entry = |name| library.entry(name).unwrap();
    assert_eq!((entry("mesh_main").stage, entry("mesh_main").workgroup_size), (Stage::Mesh, [4, 2, 1]));
    assert_eq!(entry("mesh_main").varyings, entry("vertex_main").varyings);
    entry("vertex_main").check_feeds(entry("whole")).unwrap();
    entry("vertex_main").check_feeds(entry("swapped")).unwrap();
    assert_mentions(
        entry("vertex_main").check_feeds(entry("retyped")).unwrap_err(),
        &["`float2 uv : UV0`", "`uint uv : UV0`"],
    );
    assert_mentions(
        entry("bare").check_feeds(entry("whole")).unwrap_err(),
        &["`float2 uv : UV0`", "nothing is written"],
    );

    let outputs: Vec<_> = entry("whole").color_outputs.iter().map(|o| (o.location, o.scalar, o.components)).collect();
    assert_eq!(outputs, [(0, Scalar::F32, 4), (1, Scalar::U32, 2)]);
}

#[test]
fn constants_take_only_values_that_fit() {
    let library = compile(
        "[SpecializationConstant] const uint WIDTH = 8;
         [SpecializationConstant] const float GAIN = -0.5;
         [SpecializationConstant] const bool FAST = true;
         [shader(\"compute\"), numthreads(WIDTH, 2, 1)] void main() {}",
    )
    .unwrap();
    let defaults: Vec<_> = library.constants().iter().map(|constant| (&*constant.name, constant.default)).collect();
    assert_eq!(defaults, [("WIDTH", Value::U32(8)), ("GAIN", Value::F32(-0.5)), ("FAST", Value::Bool(true))]);

    let with =
        |name, value: Value| library.code(&CodeRequest::new(ShaderFormat::SpirV, "main").constants(&[(name, value)]));
    assert_eq!(with("WIDTH", 32.into()).unwrap().workgroup_size(), [32, 2, 1]);
    assert_eq!(with("GAIN", 3.into()).unwrap().workgroup_size(), [8, 2, 1]);
    for (name, value) in [("WIDTH", Value::I32(-1)), ("WIDTH", 0.into()), ("WIDTH", 1.5.into()), ("FAST", 1.into())] {
        assert!(matches!(with(name, value), Err(Error::InvalidConstant { .. })), "{name} took {value}");
    }
    assert_mentions(with("width", 1.into()).unwrap_err(), &["no constant \"width\"", "\"WIDTH\""]);
}

#[test]
fn workgroup_memory_is_measured_with_the_constants_applied() {
    let library = compile(
        "[SpecializationConstant] const int TILE = 8;
         struct Cell { float3 position; half2 weights; }
         groupshared Cell cells[TILE + 2][TILE / 2];
         groupshared float3x2 basis;
         groupshared uint unused[100];
         struct Args { SpanMut<float> out; }
         @compute void main(uint lane: SV_GroupIndex, uniform Args args) {
             cells[lane][lane].position = args.out[0];
             basis[lane] = args.out[1];
             GroupMemoryBarrierWithGroupSync();
             args.out[0] = cells[1][lane].position.x + basis[0].y;
         }",
    )
    .unwrap();
    let with =
        |tile: i32| library.code(&CodeRequest::new(ShaderFormat::SpirV, "main").constants(&[("TILE", tile.into())]));
    assert_eq!(
        [8, 100].map(|tile| with(tile).unwrap().workgroup_memory()),
        [Some(10 * 4 * 16 + 24), Some(102 * 50 * 16 + 24)]
    );
    assert_mentions(with(1).unwrap_err(), &["array the length 0"]);
}

#[test]
fn an_error_in_an_import_shows_its_file_line_and_source() {
    let dir = tempfile::tempdir().unwrap();
    let (main, helper) = (dir.path().join("main.slang"), dir.path().join("helper.slang"));
    fs::write(&main, format!("import helper;\n{COMPUTE} void main() {{ help(); }}")).unwrap();

    // The file that is missing is worth watching too.
    assert!(compiler().load(&main).unwrap_err().dependencies().contains(&helper));

    fs::write(&helper, "\n\nvoid help() { float x = undeclared; }").unwrap();
    let error = compiler().load(&main).unwrap_err();
    assert_mentions(&error, &["helper.slang:3", "float x = undeclared;"]);
    assert_eq!(error.dependencies(), [main.clone(), helper.clone()]);

    fs::write(&helper, "void help() {}").unwrap();
    assert_eq!(compiler().load(&main).unwrap().dependencies(), [main, helper]);
}

#[test]
fn a_library_keeps_its_files_until_it_is_reloaded() {
    let dir = tempfile::tempdir().unwrap();
    let (main, shape) = (dir.path().join("main.slang"), dir.path().join("shape.slang"));
    fs::write(
        &main,
        "import shape;\n[shader(\"vertex\")] float4 main(uniform Args args): SV_Position { return args.a; }",
    )
    .unwrap();
    fs::write(&shape, "struct Args { float a; }").unwrap();
    let library = compiler().load(&main).unwrap();

    fs::write(&shape, "broken").unwrap();
    library.code(&CodeRequest::new(ShaderFormat::SpirV, "main").batched(true)).unwrap();
    assert!(matches!(library.reload(), Err(Error::Compile { .. })));

    fs::write(&shape, "struct Args { float4 a; }").unwrap();
    assert_eq!(library.reload().unwrap().entries()[0].args_size(), 16);
    assert_eq!(library.entries()[0].args_size(), 4);
}

#[test]
fn sources_load_however_an_editor_saved_them() {
    let text = "// Größe ≥ 1\n#define VALUE \\\n 7\npublic uint value() { return VALUE; }\n";
    let main = format!(
        "import halcyte;\nimport value;\nstruct Args {{ SpanMut<uint> out; }}\n{COMPUTE}\nvoid main(uniform Args args) {{ args.out[0] = value(); }}"
    );
    type Encode = fn(&str) -> Vec<u8>;
    let encodings: [Encode; 6] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
    ];
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("mes shaders é 着色器");
    fs::create_dir(&dir).unwrap();
    let code = encodings.map(|encode| {
        fs::write(dir.join("value.slang"), encode(text)).unwrap();
        fs::write(dir.join("Größe 1.SLANG"), encode(&main)).unwrap();
        spirv(&compiler().load(dir.join("Größe 1.SLANG")).unwrap(), "main")
    });
    assert!(code.iter().all(|other| *other == code[0]));
}

#[test]
fn a_file_that_is_no_shader_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("picture.slang");
    assert!(matches!(compiler().load(&path), Err(Error::Read { kind: std::io::ErrorKind::NotFound, .. })));
    fs::write(&path, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").unwrap();
    assert_mentions(compiler().load(&path).unwrap_err(), &["picture.slang", "neither a bundle", "UTF-8"]);
    // An import in UTF-16 with no byte-order mark.
    fs::write(&path, b"/\0/\0").unwrap();
    let importer = dir.path().join("importer.slang");
    let error = compiler().compile(importer.to_str().unwrap(), "import picture;").unwrap_err();
    assert_mentions(error, &["picture.slang", "save it as UTF-8"]);
    fs::write(&path, "").unwrap();
    assert!(matches!(compiler().load(&path), Err(Error::NoEntryPoints { .. })));
}

#[test]
fn defines_and_include_folders_reach_the_source() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("size.slang"), "public static const int HEIGHT = 3;").unwrap();
    let options = CompilerOptions::default().no_cache().include_dir(dir.path()).define("N", "5").define("T", "1");
    // The `halcyte` module has an `N` and a `T` of its own.
    let source = "import size;\n[shader(\"compute\"), numthreads(N, HEIGHT, T)] void main() {}";
    assert_eq!(Compiler::new(options).compile("sized", source).unwrap().entries()[0].workgroup_size, [5, 3, 1]);
}

#[test]
fn a_broken_compiler_library_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let name = format!("{}slang-compiler{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    fs::write(dir.path().join(&name), "not a library").unwrap();
    let error =
        Compiler::new(CompilerOptions::default().no_cache().slang_dir(dir.path())).compile("a", "").unwrap_err();
    assert_mentions(error, &[&name, "halcyte setup"]);
}

#[test]
fn entry_points_take_large_args_however_they_are_declared() {
    let library = compile(
        r#"struct Args<T> { SpanMut<T> out; T values[40]; }
        #define KERNEL(name, T) [shader("compute"), numthreads(1, 1, 1)] \
            void name(uniform Args<T> args, uint3 id: SV_DispatchThreadID) { args.out[0] = args.values[id.x]; }
        KERNEL(floats, float)
        KERNEL(words, uint)
        [shader("compute")] [numthreads(1, 1, 1)] /* void spread() { */
        void spread(const uint3 id: SV_DispatchThreadID, // the thread
                    const uniform Args<int> a,
                    uint local: SV_GroupIndex)
        { a.out[local] = a.values[id.x]; }
        [numthreads(1, 1, 1)] void bare(uniform Args<int> args) { args.out[0] = '}'; }
        // `lit` is also a built-in function.
        [numthreads(1, 1, 1), shader("compute")]
        func lit(uniform args: Args<int>) -> void { args.out[0] = 1; }"#,
    )
    .unwrap();
    let entries: Vec<_> = library.entries().iter().map(|entry| (&*entry.name, entry.args_size())).collect();
    assert_eq!(entries, ["floats", "words", "spread", "bare", "lit"].map(|name| (name, 176)));
}

#[test]
fn eight_threads_compile_at_once() {
    let compiler = compiler();
    std::thread::scope(|scope| {
        for width in 1..=8 {
            let compiler = &compiler;
            scope.spawn(move || {
                let source = format!("[shader(\"compute\"), numthreads({width}, 1, 1)] void main() {{}}");
                assert_eq!(compiler.compile("same name", &source).unwrap().entries()[0].workgroup_size, [width, 1, 1]);
            });
        }
    });
}

#[test]
fn debug_checks_are_in_the_code_only_when_asked_for() {
    let source = format!(
        "import halcyte;\nstruct Args {{ SpanMut<uint> out; }}\n{COMPUTE} void main(uniform Args args) {{ args.out[0] = 1; }}"
    );
    let [off, on] = [false, true].map(|checks| {
        let library = Compiler::new(CompilerOptions::default().debug_checks(checks)).compile("a", &source).unwrap();
        assert!(!library.entries()[0].uses_refs);
        let code = library.code(&CodeRequest::new(ShaderFormat::SpirV, "main").pipeline_id(0x1234_5678)).unwrap();
        code.as_hal().bytes.windows(4).any(|bytes| bytes == 0x1234_5678_u32.to_le_bytes())
    });
    assert_eq!((off, on), (false, true));
}
