//! What a driver tells about the code that it made of a shader.

use std::fmt;

use crate::hal::ShaderStatistic;

/// The names by which drivers count a thread's registers, in lower case.
const REGISTERS: [&str; 4] = ["register count", "vgprs", "numusedvgprs", "number of gprs"];
/// Parts of the names of figures about what did not fit in them.
const SPILLS: [&str; 4] = ["spill", "scratch", "local memory size", "stack size"];

/// A driver's figures for a compiled shader, from [`ComputePipeline::statistics`](crate::ComputePipeline::statistics).
/// Their names and units are the driver's own. It displays as a line for each.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShaderStatistics {
    /// All of them. There are none where the driver tells nothing.
    pub figures: Vec<ShaderStatistic>,
}

impl ShaderStatistics {
    /// How many registers each thread takes, if the driver tells.
    pub fn registers(&self) -> Option<u32> {
        let counts = |figure: &&ShaderStatistic| REGISTERS.contains(&&*figure.name.to_lowercase());
        self.figures.iter().find(counts).map(|figure| figure.value as u32)
    }

    /// The figures about values that live in memory and not in registers: spills, and scratch or local memory. In a
    /// kernel that keeps all in registers, each is zero.
    pub fn spills(&self) -> impl Iterator<Item = &ShaderStatistic> {
        self.figures.iter().filter(|figure| SPILLS.iter().any(|part| figure.name.to_lowercase().contains(part)))
    }
}

impl fmt::Display for ShaderStatistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.figures.iter().try_for_each(|figure| writeln!(f, "{}: {}", figure.name, figure.value))
    }
}
