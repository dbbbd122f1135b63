//! What all programs share: one device under its checkers, and its pipelines.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use halcyte::*;
use halcyte_layers::{Null, Stats, Validate};

use crate::{Backend, Config, Outcome, audit, layers};

/// The limits on indirect commands. They are low, so that random counts are both clamped and cheap to model.
pub const MOST_GROUPS: u32 = 4;
pub const MOST_VERTICES: u32 = 24;

/// The threads in a workgroup of each shader that writes a span.
pub const GROUP: usize = 8;

#[derive(Args)]
pub struct Mix<'a> {
    pub target: SpanMut<'a, u32>,
    pub source: Span<'a, u32>,
    pub scale: u32,
    pub key: u32,
}

#[derive(Args)]
pub struct Spilled<'a> {
    pub unused: [u32; 32],
    pub mix: Mix<'a>,
}

#[derive(Args)]
pub struct Gather<'a> {
    pub target: SpanMut<'a, u32>,
    pub source: Texture2D<'a, u32>,
}

#[derive(Args)]
pub struct Convert<'a> {
    pub target: RwTexture2D<'a, u32>,
    pub source: Texture2D<'a, u32>,
    pub key: u32,
}

#[derive(Clone, Copy, Default, Data)]
#[repr(C)]
pub struct Item {
    pub values: SpanRef<u32>,
    pub texture: TextureRef<shape::D2, u32>,
}

#[derive(Args)]
pub struct Follow<'a> {
    pub target: SpanMut<'a, u32>,
    pub table: Span<'a, Item>,
}

#[derive(Args)]
pub struct Relay<'a> {
    pub target: RwTexture2D<'a, u32>,
    pub source: TextureRef<shape::D2, u32>,
    pub key: u32,
}

#[derive(Args, Clone, Copy)]
pub struct Points<'a> {
    pub counter: SpanMut<'a, u32>,
    pub texture: Texture2D<'a, u32>,
    pub source: Span<'a, u32>,
    pub size: [u32; 2],
    pub key: u32,
}

pub struct Rig {
    pub device: Device,
    pub validation: Validation,
    pub stats: Stats,
    pub mix: ComputePipeline<Mix<'static>>,
    pub spilled: ComputePipeline<Spilled<'static>>,
    pub gather: ComputePipeline<Gather<'static>>,
    pub convert: ComputePipeline<Convert<'static>>,
    pub follow: ComputePipeline<Follow<'static>>,
    pub relay: ComputePipeline<Relay<'static>>,
    pub points: RenderPipeline<Points<'static>>,
    /// Resources of another device.
    pub foreign: (Buffer<u32>, Texture),
    /// A shared word that every thread adds to, without atomics, and what they have added.
    tally: (Buffer<u32>, AtomicU32),
    /// Encoders that are open from first to last, and must keep nothing of the programs' alive.
    _idle: Mutex<Vec<Encoder>>,
}

fn open(backend: Backend, validation: &Validation) -> Outcome<Box<dyn hal::Device>> {
    if backend == Backend::Null {
        return Ok(Box::new(
            Null::new()
                .queues()
                .features(Features::TEXTURE_COMPRESSION_BC | Features::INDIRECT_COUNT | Features::BYTE_FILL),
        ));
    }
    Ok(halcyte_testing::open(validation))
}

impl Rig {
    pub fn new(config: &Config) -> Outcome<Self> {
        let (validation, stats) = (Validation::new(), Stats::new());
        let mut device = open(config.backend, &validation)?;
        if config.direct3d_limits {
            device = layers::with_direct3d_limits(device);
        }
        if !config.no_validate {
            device = Validate::new(validation.clone()).wrap(device);
        }
        let device = layers::tamper(audit::wrap(stats.wrap(device), validation.clone()), config.sabotage);
        let desc = DeviceDesc::default().max_indirect_workgroups(MOST_GROUPS).max_indirect_vertices(MOST_VERTICES);
        // The audit finds what a command touches in its inline bytes, which a merged one has in a table.
        let merging = Features::MULTI_DRAW | Features::MERGED_DISPATCHES;
        let device = Device::from_hal(device, &desc.clone().allow_clamping(true).without(merging))?;

        let shader = device.compile_shader("stress.slang", include_str!("stress.slang"))?;
        let points = RenderPipelineDesc::new(&shader, "pointVertex", "pointFragment").label("points");
        let points =
            device.create_render_pipeline::<Points>(&points.color(Format::R32Uint).topology(Topology::PointList))?;
        points.prepare_batches()?;
        let other = Device::from_hal(Box::new(Null::new()), &desc)?;
        let idle = [Queue::Main, Queue::Compute, Queue::Transfer].map(|queue| device.encoder_on(queue));
        Ok(Self {
            _idle: Mutex::new(idle.into_iter().collect::<Result<_>>()?),
            mix: device.compute_pipeline::<Mix>(&shader, "mix")?,
            spilled: device.compute_pipeline::<Spilled>(&shader, "spilled")?,
            gather: device.compute_pipeline::<Gather>(&shader, "gather")?,
            convert: device.compute_pipeline::<Convert>(&shader, "convert")?,
            follow: device.compute_pipeline::<Follow>(&shader, "follow")?,
            relay: device.compute_pipeline::<Relay>(&shader, "relay")?,
            points,
            foreign: (other.buffer(4)?, other.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1).attachment())?),
            tally: (device.create_buffer(&BufferDesc::new("tally").shared(), 1)?, AtomicU32::new(0)),
            device,
            validation,
            stats,
        })
    }

    /// Whether shaders run and textures have texels.
    pub fn is_real(&self) -> bool {
        self.device.features().contains(Features::COMPUTE)
    }

    /// Adds one to the word that all threads share. An addition is lost unless the queues are ordered.
    pub fn add_to_tally(&self, queue: Queue) -> Outcome {
        let ((word, added), mut encoder) = (&self.tally, self.device.encoder_on(queue)?);
        encoder.dispatch(&self.mix, &Mix { target: word.span_mut(), source: word.span(), scale: 1, key: 1 }, [1; 3])?;
        encoder.submit()?;
        added.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn check_rest(&self) -> Outcome {
        let (found, added) = (self.tally.0.read()?[0], self.tally.1.load(Ordering::Relaxed));
        if self.is_real() && found != added {
            return Err(format!("threads added {added} to a shared word, and it holds {found}").into());
        }
        self.device.wait_idle()?;
        let report = self.device.memory_report();
        if report.garbage_objects > 0 || report.unlabeled > 0 || report.labels.len() > 1 {
            return Err(format!("memory is left after every program has ended:\n{report}").into());
        }
        Ok(())
    }

    /// Closes the device, and gives what is wrong with the state that the programs left it in.
    pub fn close(self) -> Vec<String> {
        let (rest, validation) = (self.check_rest().err().map(|failure| failure.to_string()), self.validation.clone());
        drop(self);
        rest.into_iter().chain(validation.take()).collect()
    }
}
