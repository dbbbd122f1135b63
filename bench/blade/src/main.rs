//! The contender `blade`.

mod compute;
mod gpu;
mod memory;
mod render;

use gpu::Gpu;
use harness::{Clock, Result, Run, Workload};

/// Blade writes timestamps for a whole context or not at all, so frames that need them run on a second one.
struct Twins {
    runs: [Box<dyn Run>; 2],
    frames: [u32; 2],
}

impl Run for Twins {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let twin = usize::from(clock.wants_gpu_time());
        self.frames[twin] += 1;
        self.runs[twin].frame(clock)
    }

    fn check(&mut self, _: u32) -> Result {
        self.runs.iter_mut().zip(self.frames).filter(|(_, frames)| *frames > 0).try_for_each(|(run, n)| run.check(n))
    }
}

fn main() -> Result {
    let contexts = [gpu::context(false)?, gpu::context(true)?];
    let plain = || Gpu::new(&contexts[0]);
    let twins = |new: &dyn Fn(Gpu) -> Result<Box<dyn Run>>| -> Result<Box<dyn Run>> {
        Ok(Box::new(Twins { runs: [new(plain())?, new(Gpu::new(&contexts[1]))?], frames: [0; 2] }))
    };
    harness::serve(&contexts[0].device_information().device_name, &["blade"], |_, workload| {
        Ok(Some(match workload {
            // An array's length is part of its type.
            Workload::Scene(scene) => match scene.texels.len() {
                0 | 200 => twins(&|gpu| Ok(Box::new(render::SceneRun::<200>::new(gpu, scene)?)))?,
                10_000 => twins(&|gpu| Ok(Box::new(render::SceneRun::<10_000>::new(gpu, scene)?)))?,
                _ => return Ok(None),
            },
            Workload::Passes(passes) => twins(&|gpu| Ok(Box::new(render::PassesRun::new(gpu, *passes)?)))?,
            Workload::Steps(steps) => twins(&|gpu| Ok(Box::new(compute::StepsRun::new(gpu, *steps, false)?)))?,
            Workload::Roundtrip(steps) => Box::new(compute::StepsRun::new(plain(), *steps, true)?),
            Workload::Create(create) => Box::new(memory::CreateRun { gpu: plain(), create: *create }),
            Workload::Transfer(words) => Box::new(memory::TransferRun::new(plain(), words)),
            _ => return Ok(None),
        }))
    })
}
