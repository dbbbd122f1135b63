//! The safe API, with all its checks on.
//!
//! `halcyte` makes one call for each draw or dispatch, `halcyte-batched` one for all draws, and `halcyte-replay` records
//! once. `halcyte-unchecked` runs the kernels that leave out their bounds checks. `halcyte-graph` makes each command a
//! pass of a render graph. `halcyte-one-queue` opens its device without the compute and transfer queues.

mod compute;
mod frames;
mod gemm;
mod graph;
mod kernels;
mod language;
mod memory;
mod ordinary;
mod passes;
mod primitives;
mod scene;
mod stream;

use harness::{Result, SceneKind, Workload};

const CONTENDERS: [&str; 6] =
    ["halcyte", "halcyte-batched", "halcyte-replay", "halcyte-unchecked", "halcyte-graph", "halcyte-one-queue"];

fn main() -> Result {
    let open = |contender: Option<&str>| {
        let queues = halcyte::Features::COMPUTE_QUEUE | halcyte::Features::TRANSFER_QUEUE;
        let desc = halcyte::DeviceDesc::default();
        Ok(halcyte::Device::with_desc(&if contender == Some("halcyte-one-queue") {
            desc.without(queues | halcyte::Features::RAY_QUERIES)
        } else {
            desc
        })?)
    };
    let device = harness::open_device(open, |device| &device.info().name)?;
    harness::serve(&device.info().name, &CONTENDERS, |contender, workload| {
        // What the last workload dropped is not this one's to clean up.
        device.wait_idle()?;
        let (device, replay) = (device.clone(), contender == "halcyte-replay");
        if let Some(run) = graph::prepare(device.clone(), contender, workload)? {
            return Ok(Some(run));
        }
        Ok(Some(match (contender, workload) {
            ("halcyte", Workload::Scene(scene)) => scene::prepare(device, scene, scene::Calls::Each)?,
            ("halcyte", Workload::Ranges(scene)) => scene::prepare(device, scene, scene::Calls::Varied)?,
            ("halcyte" | "halcyte-one-queue", Workload::Open) => {
                Box::new(harness::OpenRun::new(contender, &device.info().name))
            }
            ("halcyte-batched", Workload::Scene(scene))
                if matches!(scene.kind, SceneKind::Colors | SceneKind::Materials) =>
            {
                scene::prepare(device, scene, scene::Calls::Batched)?
            }
            ("halcyte" | "halcyte-replay", Workload::Steps(steps)) => {
                Box::new(compute::StepsRun::new(device, *steps, replay)?)
            }
            ("halcyte" | "halcyte-replay", Workload::Passes(passes)) => {
                Box::new(passes::PassesRun::new(device, *passes, replay)?)
            }
            ("halcyte", Workload::Ordinary(work)) => ordinary::prepare(device, work)?,
            ("halcyte", Workload::Roundtrip(steps)) => Box::new(compute::RoundtripRun::new(device, *steps)?),
            ("halcyte", Workload::Create(create)) => Box::new(memory::CreateRun { device, create: *create }),
            ("halcyte", Workload::Transfer(words)) => Box::new(memory::TransferRun::new(&device, words)?),
            ("halcyte" | "halcyte-unchecked", Workload::Other { name, quick }) => {
                let entry = name.clone() + if contender == "halcyte" { "" } else { "_unchecked" };
                match name.as_str() {
                    "saxpy" => Box::new(kernels::SaxpyRun::new(device, &entry, *quick)?),
                    "matmul" | "matmul_tiled" => Box::new(kernels::ProductRun::new(device, &entry, *quick)?),
                    "indices" | "arithmetic" | "zeroing" | "mips" | "samples" => {
                        Box::new(kernels::CheckRun::new(device, name, &entry, *quick)?)
                    }
                    "stream" if contender == "halcyte" => Box::new(stream::StreamRun::new(device, *quick)?),
                    "gpt2" if contender == "halcyte" => Box::new(language::LanguageRun::new(&device, *quick)?),
                    "gemm_f32" | "gemm_f16" if contender == "halcyte" => return gemm::prepare(&device, name, *quick),
                    _ if contender == "halcyte" => return primitives::prepare(&device, name, *quick),
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        }))
    })
}
