//! The contender `raw`: Vulkan by hand, with one call for each draw or dispatch and nothing that is not needed.
//!
//! Arguments are push constants, descriptors are bound once, barriers are the narrowest that will do, and shaders
//! check no bounds. `raw-replay` records once and submits that again. On `passes`, `raw` uses global barriers and
//! `raw-layouts` image barriers; the driver credits `raw` with the better.

mod arena;
mod commands;
mod compute;
mod gpu;
mod memory;
mod ordinary;
mod pipeline;
mod render;

use harness::{Result, Workload};

fn main() -> Result {
    let gpu = Box::leak(Box::new(gpu::Gpu::new()?));
    harness::serve(&gpu.adapter, &["raw", "raw-layouts", "raw-replay"], |contender, workload| {
        let replay = contender == "raw-replay";
        Ok(Some(match (contender, workload) {
            (_, Workload::Passes(passes)) => {
                Box::new(render::PassesRun::new(gpu, *passes, contender == "raw-layouts", replay)?)
            }
            ("raw" | "raw-replay", Workload::Steps(steps)) => Box::new(compute::StepsRun::new(gpu, *steps, replay)?),
            ("raw", Workload::Scene(scene)) => Box::new(render::SceneRun::new(gpu, scene)?),
            ("raw", Workload::Ordinary(work)) => Box::new(ordinary::OrdinaryRun::new(gpu, work)?),
            ("raw", Workload::Roundtrip(steps)) => Box::new(compute::StepsRun::roundtrip(gpu, *steps)?),
            ("raw", Workload::Create(create)) => Box::new(memory::CreateRun { gpu, create: *create }),
            ("raw", Workload::Transfer(words)) => Box::new(memory::TransferRun::new(gpu, words)?),
            _ => return Ok(None),
        }))
    })
}
