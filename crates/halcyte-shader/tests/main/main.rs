//! Tests of the compiler, its stored formats and the Slang module.

mod atomics;
mod bundles;
mod cache;
mod coherence;
mod compile;
mod dxil;
mod formats;
mod generated;
mod languages;
mod layout;
mod module;
mod msl;
mod project;
mod rays;
mod refusals;
mod routing;
mod safety;
mod split;
mod sweep;
mod version_1;
mod worker;

use halcyte_shader::{CodeRequest, Compiler, CompilerOptions, Library, Result, ShaderFormat};

const COMPUTE: &str = "[shader(\"compute\"), numthreads(1, 1, 1)]";

/// A compiler that really compiles, whatever earlier runs left on the disk.
fn compiler() -> Compiler {
    Compiler::new(CompilerOptions::default().no_cache())
}

/// Compiles `source` as `test.slang`, where it starts on line 2. `@compute` stands for a compute entry point's attributes.
fn compile(source: &str) -> Result<Library> {
    compiler()
        .compile("test.slang", &format!("import halcyte;\n{}", source.replace("@compute", &format!("\n{COMPUTE}"))))
}

fn spirv(library: &Library, entry: &str) -> Vec<u8> {
    library.code(&CodeRequest::new(ShaderFormat::SpirV, entry)).unwrap().as_hal().bytes.to_vec()
}

#[track_caller]
fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "expected {part:?} in: {message}");
    }
}
