//! Checking Metal Shading Language: with Apple's compiler on a Mac, and elsewhere as C++ on a stand-in for its library.

mod attributes;

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/halcyte-shader/tests/msl");

/// What there is against the text. On a Mac, Apple's compiler says. Elsewhere it is [`complaints_of_stand_in`].
pub fn complaints(text: &str) -> Option<String> {
    if !cfg!(target_os = "macos") {
        return complaints_of_stand_in(text);
    }
    // The options are those that the backend gives.
    let options = "-sdk macosx metal -std=metal3.2 -fmetal-math-mode=relaxed -fpreserve-invariance -w -x metal -c";
    run(Command::new("xcrun").args(options.split(' ')).args(["-", "-o", "/dev/null"]), text)
}

/// What clang has against the text as C++ for OpenCL, which has address spaces, and what the tables of attributes have.
///
/// The compiler is `clang-19`, or the one that `HALCYTE_CLANG` names.
pub fn complaints_of_stand_in(text: &str) -> Option<String> {
    // OpenCL allows workgroup memory only in its kernels, and a variable of the program only in the whole global space.
    let kernels = ["[[kernel]] ", "[[mesh]] ", "[[object]] "];
    let source = kernels.iter().fold(as_cpp(text), |source, stage| source.replace(stage, "__kernel "));
    let source = source.replace("\nconstant ", "\nconst __global ");
    let options = "-x clcpp -cl-std=clc++2021 -target spir64 -cl-no-stdinc -cl-single-precision-constant -fsyntax-only";
    let mut clang = Command::new(program("HALCYTE_CLANG", "clang-19"));
    attributes::check(text)
        .err()
        .or_else(|| run(clang.args(options.split(' ')).args(["-w", "-I", STAND_IN, "-"]), &source))
}

/// Compiles the text as plain C++, with these arguments for `c++` or the compiler that `CXX` names. Gives its errors.
pub fn compile_cpp(text: &str, arguments: &[&str]) -> Option<String> {
    let mut compiler = Command::new(program("CXX", "c++"));
    compiler.args(["-xc++", "-std=c++20", "-fsingle-precision-constant", "-w"]).args(arguments);
    run(compiler.args(["-I", STAND_IN, "-"]), &as_cpp(text))
}

/// C++ wants a constant to have a value, where Metal takes it from the pipeline. It has no attribute before a length.
fn as_cpp(text: &str) -> String {
    text.replace("[[function_constant(", "= {}; // ").replace(" [[clip_distance]]", "")
}

fn program(variable: &str, usual: &str) -> OsString {
    std::env::var_os(variable).unwrap_or(usual.into())
}

/// Gives `source` to a compiler, and its first errors if it fails.
fn run(compiler: &mut Command, source: &str) -> Option<String> {
    let child = compiler.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{:?} cannot be run: {error}", compiler.get_program()));
    let mut input = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A compiler that stops reading says why.
        scope.spawn(move || input.write_all(source.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().skip_while(|line| !line.contains("error")).take(12).collect();
    (!output.status.success()).then(|| format!("{}\n{}", output.status, errors.join("\n")))
}
