//! Random programs against Halcyte's safe API, and a soak.
//!
//! A seed makes one program: some dozens of calls, valid and invalid, on all three queues, with encoders that
//! stay open for long and resources that reuse their memory. Threads run their programs side by side on one device.
//!
//! A program fails if it panics, if a valid call fails or an invalid one does not, if a byte
//! that it reads back differs from a model on the CPU, or if one of these checkers has anything to say:
//!
//! | Checker | Sees |
//! |---|---|
//! | The native validation layer | The rules of the driver's API |
//! | [`halcyte_layers::Validate`] | States, lifetimes, queues, and the hazards of copies, attachments and spans |
//! | This crate's audit | The hazards and states of textures that shaders reach, and of stored references |
//!
//! No checker sees the arguments of a batch or those that go through memory: only their results are checked. The null
//! backend runs no shaders and has no texels, so there only the bytes that buffers got from copies are compared.

mod audit;
mod layers;
mod model;
mod program;
mod rig;
mod soak;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

pub use layers::Sabotage;
pub use soak::{Footprint, Soak, soak};

use program::Program;
use rig::Rig;

/// Why a run could not start, or why a program failed.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

type Outcome<T = ()> = Result<T, Failure>;

/// What runs the programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// The default adapter, under its validation layer unless `HALCYTE_VALIDATION` is 0.
    #[default]
    Adapter,
    /// The null backend, with three queues.
    Null,
}

/// The device that programs run on.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Config {
    /// What runs the programs.
    #[arg(long, value_enum, default_value_t)]
    pub backend: Backend,
    /// Claim Direct3D 12's alignments for copies and its layout of indirect draws.
    #[arg(long)]
    pub direct3d_limits: bool,
    /// Leave out the `Validate` layer.
    #[arg(long)]
    pub no_validate: bool,
    /// Break some commands on purpose, to see that the checks notice.
    #[arg(long, value_enum)]
    pub sabotage: Option<Sabotage>,
}

/// What a run did and found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The adapter's name.
    pub adapter: String,
    /// The programs that were run.
    pub programs: u64,
    /// The valid commands that they recorded.
    pub commands: u64,
    /// The invalid calls that were refused as they should be.
    pub refusals: u64,
    /// The resources that were made to reuse the memory of an open encoder's earlier commands.
    pub reuses: u64,
    /// The bytes that were read back and compared with the model.
    pub bytes: u64,
    /// What went wrong. With several threads, a checker's message may be about a neighbour of the seed that it names.
    pub failures: Vec<String>,
}

/// A run stops once it has this many failures, since one fault often breaks all that follows.
const MOST_FAILURES: usize = 10;

/// Runs the program of each seed, on `threads` threads that share one device.
pub fn run(config: &Config, seeds: Range<u64>, threads: usize) -> Result<Report, Failure> {
    let rig = Rig::new(config)?;
    let report = Report { adapter: rig.device.info().name.clone(), ..Report::default() };
    let state = Mutex::new((seeds, report));
    let lock = || state.lock().expect("programs panic outside the lock");
    let next = || {
        let (seeds, report) = &mut *lock();
        seeds.next().filter(|_| report.failures.len() < MOST_FAILURES)
    };
    let work = || {
        while let Some(seed) = next() {
            let result = catch_unwind(AssertUnwindSafe(|| Program::new(&rig, seed).run()));
            let report = &mut lock().1;
            report.programs += 1;
            report.failures.extend(rig.validation.take().iter().map(|message| format!("seed {seed}: {message}")));
            match result.unwrap_or_else(|_| Err("it panicked".into())) {
                Ok(counts) => {
                    report.commands += counts.commands;
                    report.refusals += counts.refusals;
                    report.reuses += counts.reuses;
                    report.bytes += counts.bytes;
                }
                Err(failure) => report.failures.push(format!("seed {seed}: {failure}")),
            }
        }
    };
    std::thread::scope(|scope| (0..threads.max(1)).for_each(|_| drop(scope.spawn(work))));
    let mut report = std::mem::take(&mut lock().1);
    report.failures.extend(rig.close());
    Ok(report)
}
