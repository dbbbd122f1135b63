//! The `halcyte` command.

fn main() -> std::process::ExitCode {
    halcyte_cli::main(std::env::args_os()).into()
}
