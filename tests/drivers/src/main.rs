//! The program behind `cargo xtask drivers`.

fn main() -> std::process::ExitCode {
    drivers::main()
}
