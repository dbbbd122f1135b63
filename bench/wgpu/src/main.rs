//! The contender `wgpu`, on Vulkan, with the native features that make it fastest: immediates and binding arrays.
//!
//! `wgpu-30` and `wgpu-on-halcyte` are built from this source too. Those two differ in `backend` alone.

mod backend;
mod compute;
mod gpu;
mod memory;
mod ordinary;
mod render;

use harness::{Result, Workload};

fn main() -> Result {
    let gpu = gpu::Gpu::new()?;
    harness::serve(&gpu.adapter, &[env!("CARGO_BIN_NAME").trim_start_matches("bench-")], |_, workload| {
        let gpu = gpu.clone();
        Ok(Some(match workload {
            Workload::Scene(scene) => Box::new(render::SceneRun::new(gpu, scene)),
            Workload::Ordinary(work) => Box::new(ordinary::OrdinaryRun::new(gpu, work)),
            Workload::Passes(passes) => Box::new(render::PassesRun::new(gpu, *passes)),
            Workload::Steps(steps) => Box::new(compute::StepsRun::new(gpu, *steps)),
            Workload::Roundtrip(steps) => Box::new(compute::RoundtripRun::new(gpu, *steps)),
            Workload::Create(create) => Box::new(memory::CreateRun { gpu, create: *create }),
            Workload::Transfer(words) => Box::new(memory::TransferRun::new(gpu, words)),
            _ => return Ok(None),
        }))
    })
}
