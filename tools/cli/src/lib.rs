//! The `halcyte` command, as a function that the executable and the Python package call.

mod compile;
mod conformance;
mod files;
mod info;
mod memory;
mod output;
mod run;
mod wgpu;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::{ArgAction, Parser, Subcommand};
use log::LevelFilter;

/// Lists GPUs, installs the shader compiler, compiles and runs shaders, and runs wgpu programs on Halcyte.
#[derive(Parser)]
#[command(name = "halcyte", version)]
struct Cli {
    /// Say more: -v for each step, -vv for what the library does
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the adapters, with their capabilities, limits and memory, and why any is unusable
    Info(info::Options),
    /// Install the shader compiler for this user
    Setup,
    /// Compile a shader ahead of time, into a bundle that loads with no compiler
    Compile(compile::Options),
    /// Run the conformance suite on an adapter
    Conformance(conformance::Options),
    /// Run one compute shader or bundle, binding its arguments by name
    Run(run::Options),
    /// Run cargo on a project that uses wgpu 30, so that its `wgpu::Instance::new` gives Halcyte
    Wgpu(wgpu::Options),
}

/// Runs a command line, which starts with the program's name, and gives its exit status. It may end the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(arguments);
    let levels = [LevelFilter::Warn, LevelFilter::Info, LevelFilter::Debug];
    log::set_max_level(levels.get(usize::from(cli.verbose)).copied().unwrap_or(LevelFilter::Trace));
    log::set_logger(&Logger).ok();

    let result = match cli.command {
        Command::Info(options) => info::info(&options),
        Command::Setup => setup(),
        Command::Compile(options) => compile::compile(&options),
        Command::Conformance(options) => conformance::conformance(&options),
        Command::Run(options) => run::run(&options),
        // A byte is too narrow for the statuses of Windows.
        Command::Wgpu(options) => wgpu::wgpu(&options).map(|status| std::process::exit(status)),
    };
    match result {
        Ok(()) => 0,
        Err(error) => {
            writeln!(io::stderr(), "error: {}", message(&error)).ok();
            1
        }
    }
}

/// An error and its causes on one line. Some errors already quote their cause.
fn message(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}

fn setup() -> Result<()> {
    let dir = halcyte_setup::install_slang()?;
    output::print(&format!("Slang {} is in {}\n", halcyte_setup::SLANG_VERSION, dir.display()))
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        writeln!(io::stderr(), "{}: {}", record.level().as_str().to_lowercase(), record.args()).ok();
    }

    fn flush(&self) {}
}
