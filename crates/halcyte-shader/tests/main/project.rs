//! Every shader in the repository compiles for every target.

use std::fs;
use std::path::{Path, PathBuf};

use halcyte_hal::{Features, ShaderCode, Stage};
use halcyte_shader::pack::{Packer, merge};
use halcyte_shader::{CodeRequest, Compiler, Error, ShaderFormat};

use crate::msl;

fn find_shaders(dir: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        // The kernels are pieces that need macros, and have tests of their own for each target.
        let is_apart = ["halcyte-shader/slang", "halcyte-kernels/src"].iter().any(|folder| path.ends_with(folder));
        if path.is_dir() && !name.starts_with('.') && name != "target" && !is_apart {
            find_shaders(&path, found);
        } else if name.ends_with(".slang") {
            found.push(path);
        }
    }
}

/// Compiles each entry point that needs none of the features that the format's backend lacks.
fn assert_all_compile(format: ShaderFormat, lacks: Features) {
    assert_all_pass(format, lacks, |_, _| None);
}

/// The same, and `check` finds nothing wrong with the code.
fn assert_all_pass(format: ShaderFormat, lacks: Features, check: impl Fn(ShaderCode<'_>, Stage) -> Option<String>) {
    let mut paths = Vec::new();
    find_shaders(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap(), &mut paths);
    let (mut compiled, mut failures) = (0, Vec::new());
    for path in paths {
        let library = match Compiler::default().load(&path) {
            Ok(library) => library,
            // A module, which is compiled as part of what imports it.
            Err(Error::NoEntryPoints { .. }) => continue,
            Err(error) => {
                failures.push(error.to_string());
                continue;
            }
        };
        for entry in library.entries().iter().filter(|entry| !entry.features.intersects(lacks)) {
            compiled += 1;
            let request = CodeRequest::new(format, &entry.name);
            let packer = entry.by_name.then(|| Packer::new(&merge(&[entry], &[]), &[entry]).unwrap());
            let code = library.code(&packer.as_ref().map_or(request, |packer| request.packed(packer)));
            let failure = code.map_or_else(|error| Some(error.to_string()), |code| check(code.as_hal(), entry.stage));
            failures.extend(failure.map(|failure| format!("{}, `{}`: {failure}", path.display(), entry.name)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(compiled > 0);
}

const ONLY_ON_VULKAN: Features = Features::COOPERATIVE_MATRIX
    .union(Features::MESH_SHADERS)
    .union(Features::RAY_QUERIES)
    .union(Features::RAY_TRACING_PIPELINES);
/// Metal has barycentrics but not the values at the corners, so the sweep checks those for it.
const NOT_ON_METAL: Features = ONLY_ON_VULKAN
    .union(Features::SHADER_F64)
    .union(Features::ATOMIC_I64)
    .union(Features::BARYCENTRICS)
    .union(Features::PRIMITIVE_SHADING_RATE);

#[test]
fn every_shader_compiles_to_spirv() {
    assert_all_compile(ShaderFormat::SpirV, Features::empty());
}

#[test]
fn every_shader_compiles_to_msl() {
    assert_all_pass(ShaderFormat::Msl, NOT_ON_METAL, |code, stage| {
        msl::assert_bound_as_the_backend_does(str::from_utf8(code.bytes).unwrap(), code.entry, stage);
        None
    });
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn the_msl_of_every_shader_passes_as_cpp() {
    assert_all_pass(ShaderFormat::Msl, NOT_ON_METAL, |code, _| msl::complaints(str::from_utf8(code.bytes).unwrap()));
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn every_shader_compiles_to_dxil() {
    assert_all_compile(ShaderFormat::Dxil, ONLY_ON_VULKAN | Features::RAW_POINTERS);
}

#[test]
fn the_examples_in_the_manual_compile() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/using");
    let page = ["slang.md", "kernels.md", "textures.md", "passes.md"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap())
        .concat();
    let examples: Vec<_> = page.split("```slang").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(Compiler::default().compile("example.slang", example).unwrap().warnings(), [""; 0]);
    }
}
