//! The contender `raw`: Vulkan by hand, with one call for each draw or dispatch and nothing that is not needed.
//!
//! Arguments are push constants, descriptors are bound once, barriers are the narrowest that will do, and shaders
//! check no bounds. `raw-replay` records once and submits that again. On `passes`, `raw` uses global barriers and
//! `raw-layouts` image barriers; the driver credits `raw` with the better. `raw-multi` writes the arguments to a table
//! and draws with `VK_EXT_multi_draw`. `raw-queues` opens the three queues that Halcyte does.

mod arena;
mod commands;
mod compute;
mod gpu;
mod memory;
mod ordinary;
mod pipeline;
mod render;

use harness::{OpenRun, Result, SceneKind, Workload};

fn main() -> Result {
    let gpu = harness::open_device(|contender| gpu::Gpu::new(contender == Some("raw-queues")), |gpu| &gpu.adapter)?;
    let gpu = Box::leak(Box::new(gpu));
    harness::serve(
        &gpu.adapter,
        &["raw", "raw-layouts", "raw-replay", "raw-multi", "raw-queues"],
        |contender, workload| {
            let replay = contender == "raw-replay";
            let varied = matches!(workload, Workload::Ranges(_));
            Ok(Some(match (contender, workload) {
                ("raw" | "raw-layouts" | "raw-replay", Workload::Passes(passes)) => {
                    Box::new(render::PassesRun::new(gpu, *passes, contender == "raw-layouts", replay)?)
                }
                ("raw" | "raw-replay", Workload::Steps(steps)) => {
                    Box::new(compute::StepsRun::new(gpu, *steps, replay)?)
                }
                ("raw", Workload::Scene(scene) | Workload::Ranges(scene)) => {
                    Box::new(render::SceneRun::new(gpu, scene, varied, false)?)
                }
                ("raw-multi", Workload::Scene(scene) | Workload::Ranges(scene))
                    if gpu.multi_draw.is_some() && matches!(scene.kind, SceneKind::Colors | SceneKind::Materials) =>
                {
                    Box::new(render::SceneRun::new(gpu, scene, varied, true)?)
                }
                ("raw" | "raw-queues", Workload::Open) => Box::new(OpenRun::new(contender, &gpu.adapter)),
                ("raw", Workload::Ordinary(work)) => Box::new(ordinary::OrdinaryRun::new(gpu, work)?),
                ("raw", Workload::Roundtrip(steps)) => Box::new(compute::StepsRun::roundtrip(gpu, *steps)?),
                ("raw", Workload::Create(create)) => Box::new(memory::CreateRun { gpu, create: *create }),
                ("raw", Workload::Transfer(words)) => Box::new(memory::TransferRun::new(gpu, words)?),
                _ => return Ok(None),
            }))
        },
    )
}
