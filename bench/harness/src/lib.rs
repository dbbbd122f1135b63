//! What all contenders share: the workloads with their right answers, the clock, and the talk with the driver.
//!
//! A contender is a program that hands [`serve`] a function from a [`Workload`] to a [`Run`].

mod clock;
mod open;
mod ordinary;
mod serve;
mod threads;
mod workload;

pub use clock::Clock;
pub use open::{OpenRun, open_device};
pub use ordinary::Ordinary;
pub use serve::serve;
pub use threads::{THREADS, copy_in_parallel, copy_share, in_parallel};
pub use workload::*;

/// Any failure ends the measurement, so its type does not matter.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One contender, ready to do one workload.
pub trait Run {
    /// Does the work once, waits for it, and cleans up.
    fn frame(&mut self, clock: &mut Clock) -> Result;

    /// Reads the result back and checks it, `frames` frames after the start.
    fn check(&mut self, frames: u32) -> Result;
}

/// Says where `found` first differs from `expected`.
pub fn compare<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) -> Result {
    if found.len() != expected.len() {
        return Err(format!("wrong result: {} values, and {} were expected", found.len(), expected.len()).into());
    }
    match found.iter().zip(expected).position(|(found, expected)| found != expected) {
        Some(i) => Err(format!("wrong result: value {i} is {:?}, not {:?}", found[i], expected[i]).into()),
        None => Ok(()),
    }
}

/// The named files of `shaders/` as one WGSL module. wgpu and blade share them.
#[macro_export]
macro_rules! wgsl {
    ($($name:literal),+) => {
        concat!(
            "enable wgpu_binding_array;\n",
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders/", $name, ".wgsl"))),+
        )
    };
}

/// The named files of `shaders/` as one Slang source. `raw`, `hal` and `halcyte` share them.
#[macro_export]
macro_rules! slang {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders/", $name, ".slang.in"))),+)
    };
}
