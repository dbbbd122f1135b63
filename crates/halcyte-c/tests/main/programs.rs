//! Builds the programs in the folder `c` with the shared library, and runs them. Each checks its own results.

use std::path::Path;
use std::process::Command;

use halcyte::shader::{Compiler, CompilerOptions, ShaderFormat};

use crate::{FLAGS, run, source, tool};

fn build(file: &str, libraries: &[&str]) -> Command {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("c-{}", file.replace('.', "-")));
    let (compiler, standard) = if file.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++11") };
    // Cargo leaves the library beside this program.
    let library = std::env::current_exe().unwrap().with_file_name("libhalcyte_c.so");
    let mut cc = Command::new(compiler);
    cc.arg(standard).args(FLAGS).args(["-Wno-unused", "-I"]).arg(source("include"));
    tool(cc.arg(source("tests/main/c").join(file)).arg(library).args(libraries).arg("-o").arg(&program));
    Command::new(program)
}

#[test]
fn c_computes_with_spans_recordings_reflection_and_bundles_given_c_tools() {
    let square = r#"
        import halcyte;
        struct Args { SpanMut<uint> words; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.words[id.x] *= args.words[id.x]; }
    "#;
    let shader = Compiler::new(CompilerOptions::default()).compile("square.slang", square).unwrap();
    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, shader.to_bundle(&[ShaderFormat::SpirV]).unwrap()).unwrap();
    run(build("compute.c", &[]).arg(bundle.path()));
}

#[test]
fn c_draws_with_depth_indices_vertex_buffers_and_textures_given_c_tools() {
    run(&mut build("render.c", &["-pthread"]));
}

#[test]
fn each_mistake_is_an_error_that_names_its_cause_given_c_tools() {
    run(&mut build("mistakes.c", &[]));
}

#[test]
fn cpp_releases_what_it_owns_when_an_error_is_thrown_given_c_tools() {
    run(&mut build("owned.cpp", &[]));
}

#[test]
fn the_manuals_frame_loop_runs_given_c_tools_given_headless_surfaces() {
    run(&mut build("manual.cpp", &[]));
}

#[test]
fn a_window_shows_what_was_presented_given_c_tools_given_xvfb() {
    let display = halcyte_testing::Xvfb::start("128x128x24");
    run(build("window.c", &["-lX11"]).env("DISPLAY", display.name()));
}
