//! Compiling generated Metal code as C++.

use std::io::Write;
use std::process::{Command, Stdio};

/// What a C++ compiler has against the text, given the stand-in for Metal's library.
pub fn complaints(text: &str) -> Option<String> {
    compile_cpp(text, &["-fsyntax-only"])
}

/// The same, with these arguments for the compiler.
pub fn compile_cpp(text: &str, arguments: &[&str]) -> Option<String> {
    // C++ wants a constant to have a value, where Metal takes it from the pipeline. It has no attribute before a length.
    let text = text.replace("[[function_constant(", "= {}; // ").replace(" [[clip_distance]]", "");
    let compiler = std::env::var_os("CXX").unwrap_or("c++".into());
    let mut child = Command::new(compiler)
        .args(["-xc++", "-std=c++20", "-fsingle-precision-constant", "-w"])
        .args(arguments)
        .args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/halcyte-shader/tests/msl"), "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a C++20 compiler is installed, as `c++` or in CXX");
    let mut input = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || input.write_all(text.as_bytes()));
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().filter(|line| line.contains("error")).take(5).collect();
    (!output.status.success()).then(|| errors.join("\n"))
}
