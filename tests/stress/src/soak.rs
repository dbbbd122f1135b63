//! Many frames that each create, use and drop things, with an eye on memory.

use std::collections::VecDeque;

use halcyte::*;

use crate::rig::{Follow, Item, Points, Rig};
use crate::{Backend, Config, Failure, Outcome};

/// The most that was in use over some frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The backend's live objects.
    pub objects: u64,
    /// Their bytes.
    pub device_bytes: u64,
    /// Rust's heap, if the program has installed [`halcyte_testing::CountingAllocator`].
    pub heap_bytes: u64,
    /// The process's resident memory, which includes the driver's. It is 0 where the system does not say.
    pub resident_bytes: u64,
}

/// What a soak found.
#[derive(Clone, Debug)]
pub struct Soak {
    /// The adapter's name.
    pub adapter: String,
    /// Over the first tenth of the frames.
    pub early: Footprint,
    /// Over the rest.
    pub late: Footprint,
    /// What went wrong, growth included. Resident memory is only shown, since other threads may share the process.
    pub failures: Vec<String>,
}

const FRAMES_IN_FLIGHT: usize = 3;

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

impl Footprint {
    fn measure(&mut self, rig: &Rig) {
        let live = rig.stats.counts().live();
        self.objects = self.objects.max(live.count);
        self.device_bytes = self.device_bytes.max(live.bytes);
        self.heap_bytes = self.heap_bytes.max(halcyte_testing::allocations().1.try_into().unwrap_or(0));
        self.resident_bytes = self.resident_bytes.max(resident_bytes().unwrap_or(0));
    }
}

/// Draws a frame, whose one pixel should come to be three times its number.
fn frame(rig: &Rig, target: &Texture, number: u32) -> Outcome<Readback<u32>> {
    let device = &rig.device;
    let texture = device.upload_texture(&TextureDesc::d2(Format::R32Uint, 1, 1).refs(), &[number])?.wait_on_gpu();
    let values = device.create_buffer_from(&BufferDesc::new(&format!("frame {number}")).refs(), &[number])?;
    let table = device.buffer_from(&[Item { values: values.to_ref()?, texture: texture.to_ref()? }])?;
    let sum = device.buffer(1 + number as usize % 100)?;

    let mut encoder = device.encoder()?;
    encoder.dispatch(&rig.follow, &Follow { target: sum.span_mut(), table: table.span() }, [1; 3])?;
    let args =
        Points { counter: sum.slice_mut(..0)?, texture: texture.sampled(), source: sum.span(), size: [1; 2], key: 0 };
    encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(target)]))?.draw(&rig.points, &args, 0..1)?;
    let pixel = encoder.read_texture(target)?;
    encoder.submit()?;
    Ok(pixel)
}

/// Draws this many frames, and compares the memory in use over the first tenth with that over the rest.
pub fn soak(config: &Config, frames: u32) -> Result<Soak, Failure> {
    let rig = Rig::new(config)?;
    let target = rig.device.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1).attachment())?;
    let (mut early, mut late, mut in_flight) = (Footprint::default(), Footprint::default(), VecDeque::new());
    for number in 0..frames {
        in_flight.push_back((number, frame(&rig, &target, number)?));
        if in_flight.len() > FRAMES_IN_FLIGHT
            && let Some((number, pixel)) = in_flight.pop_front()
            && pixel.wait()? != [number.wrapping_mul(3)]
            && rig.is_real()
        {
            return Err(format!("frame {number} has the wrong pixel").into());
        }
        if number % 97 == 0 {
            if number < frames / 10 { &mut early } else { &mut late }.measure(&rig);
        }
    }
    drop((target, in_flight));
    let (adapter, mut failures) = (rig.device.info().name.clone(), rig.close());
    // The slack is for a few more frames' garbage, which depends on how far behind the GPU is, and for pooled encoders
    // that have not needed staging memory yet. The null backend keeps that memory on the heap.
    let on_heap =
        if config.backend == Backend::Null { late.device_bytes.saturating_sub(early.device_bytes) } else { 0 };
    let slack = [
        ("objects", early.objects + 64, late.objects),
        ("device memory", early.device_bytes + (1 << 20), late.device_bytes),
        ("the heap", early.heap_bytes + on_heap + (128 << 10), late.heap_bytes),
    ];
    let grown = slack.into_iter().filter(|(_, allowed, found)| found > allowed);
    failures.extend(grown.map(|(what, allowed, found)| format!("{what} grew to {found}, past {allowed}")));
    Ok(Soak { adapter, early, late, failures })
}
