//! The contender `hal`: Halcyte's unsafe backend interface on Vulkan, with static dispatch.
//!
//! Its `unsafe` blocks all rest on the interface's common contract: each workload keeps its resources until the GPU is
//! idle, stays inside them, and leaves them in their resting state.

mod compute;
mod gpu;
mod memory;
mod render;

use halcyte_hal::Device;
use harness::{Result, Workload};

fn main() -> Result {
    let device = gpu::open()?;
    harness::serve(&device.info().name, &["hal"], |_, workload| {
        let gpu = gpu::Gpu::new(device)?;
        Ok(Some(match workload {
            Workload::Scene(scene) => Box::new(render::SceneRun::new(gpu, scene)?),
            Workload::Passes(passes) => Box::new(render::PassesRun::new(gpu, *passes)?),
            Workload::Steps(steps) => Box::new(compute::StepsRun::new(gpu, *steps, false)?),
            Workload::Roundtrip(steps) => Box::new(compute::StepsRun::new(gpu, *steps, true)?),
            Workload::Create(create) => Box::new(memory::CreateRun { gpu, create: *create }),
            Workload::Transfer(words) => Box::new(memory::TransferRun::new(gpu, words)?),
            _ => return Ok(None),
        }))
    })
}
