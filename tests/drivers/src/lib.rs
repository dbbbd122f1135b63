//! The program behind `cargo xtask drivers`. It is given a launcher for each driver, and starts itself under each.
//!
//! A driver may crash, so the work is done by workers, a few items each, which a supervisor listens to.

mod item;
mod kernels;
mod supervisor;
mod tally;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::item::Item;
pub use crate::item::Outcome;
use crate::supervisor::Driver;
pub use crate::worker::build;

/// Builds saved pipelines, and records the kernels and the conformance cases, on each driver.
#[derive(Parser)]
#[command(name = "cargo xtask drivers", args_override_self = true)]
struct Options {
    /// A program that runs its arguments on a driver which executes nothing
    #[arg(long, value_name = "LAUNCHER")]
    records: Vec<PathBuf>,
    /// One that runs them on a driver whose results count
    #[arg(long, value_name = "LAUNCHER")]
    executes: Vec<PathBuf>,
    /// The folder of saved pipelines
    #[arg(long, value_name = "DIR")]
    pipelines: PathBuf,
    /// Only the drivers whose names contain this
    #[arg(long, value_name = "TEXT")]
    driver: Vec<String>,
    /// Show each outcome, and not only the failures
    #[arg(long)]
    verbose: bool,
    /// Only what has one of these in its name
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let outcome = match &args[..] {
        [flag, mode, items @ ..] if flag == worker::FLAG => worker::run(mode == worker::EXECUTES, items),
        _ => check(&Options::parse()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn check(options: &Options) -> Result<(), String> {
    let is_chosen = |name: &str, texts: &[String]| texts.is_empty() || texts.iter().any(|text| name.contains(text));
    let launchers = options.records.iter().map(|it| (it, false)).chain(options.executes.iter().map(|it| (it, true)));
    let mut drivers: Vec<_> = launchers.map(|(launcher, executes)| Driver::new(launcher, executes)).collect();
    drivers.retain(|driver| is_chosen(&driver.name, &options.driver));
    let mut items = Item::all(&options.pipelines)?;
    items.retain(|item| options.filters.is_empty() || is_chosen(&item.described(), &options.filters));
    if drivers.is_empty() || items.is_empty() {
        return Err("the filters leave no driver, or nothing to do".into());
    }

    let tallies = supervisor::run(&drivers, &items, options.verbose)?;
    let mut failed = Vec::new();
    for (driver, tally) in drivers.iter().zip(tallies) {
        print!("{}", tally.summary(driver));
        // A few items that a filter chose may well all need something.
        if tally.has_failures() || (options.filters.is_empty() && tally.is_mostly_lacking()) {
            failed.push(driver.name.as_str());
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("these failed, or lack too much: {}", failed.join(", "))) }
}
