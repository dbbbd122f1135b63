//! Runs random programs, or the soak, and exits with 1 if anything is wrong.

use std::ops::Range;
use std::process::ExitCode;

use clap::Parser;
use stress::{Config, Failure};

#[global_allocator]
static ALLOCATOR: halcyte_testing::CountingAllocator = halcyte_testing::CountingAllocator;

/// Runs random programs against Halcyte's safe API, and checks them against a model.
#[derive(Parser)]
struct Options {
    /// The seeds, each of which makes one program: a number, or START..END.
    #[arg(default_value = "0..1000", value_parser = seeds)]
    seeds: Range<u64>,
    /// How many threads share the device.
    #[arg(long, default_value_t = 4)]
    threads: usize,
    /// Instead, draw this many frames and check that memory stays flat.
    #[arg(long, value_name = "FRAMES")]
    soak: Option<u32>,
    #[command(flatten)]
    config: Config,
}

fn seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1)),
    }
}

fn failures(options: Options) -> Result<Vec<String>, Failure> {
    if let Some(frames) = options.soak {
        let soak = stress::soak(&options.config, frames)?;
        println!("{frames} frames on {}\nfirst tenth: {:?}\nthe rest:    {:?}", soak.adapter, soak.early, soak.late);
        return Ok(soak.failures);
    }
    let report = stress::run(&options.config, options.seeds, options.threads)?;
    println!(
        "{} programs on {}: {} commands, {} refusals, {} reuses, {} bytes compared, {} failures",
        report.programs,
        report.adapter,
        report.commands,
        report.refusals,
        report.reuses,
        report.bytes,
        report.failures.len()
    );
    Ok(report.failures)
}

fn main() -> ExitCode {
    let failures = failures(Options::parse()).unwrap_or_else(|failure| vec![failure.to_string()]);
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
