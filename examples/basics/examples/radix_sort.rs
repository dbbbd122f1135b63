//! Sorts 32-bit keys a byte at a time, from the lowest: count the digits, take a prefix sum, and scatter.

#[path = "prefix_sum.rs"]
#[allow(dead_code, reason = "it has a `main` of its own")]
pub mod prefix_sum;

use halcyte::{Args, ComputePipeline, Device, Encoder, Result, Span, SpanMut};
use prefix_sum::PrefixSum;

const DIGITS: usize = 256;
/// The keys that one workgroup takes: `DIGITS * ROUNDS` in the shader.
const BLOCK: usize = 2048;

#[derive(Args)]
struct Pass<'a> {
    input: Span<'a, u32>,
    output: SpanMut<'a, u32>,
    counts: SpanMut<'a, u32>,
    shift: u32,
}

/// An ascending sort, in place.
pub struct RadixSort {
    count: ComputePipeline<Pass<'static>>,
    prefix_sum: PrefixSum,
    scatter: ComputePipeline<Pass<'static>>,
}

impl RadixSort {
    /// Compiles the kernels.
    pub fn new(device: &Device) -> Result<Self> {
        let shader = device.compile_shader("radix_sort.slang", include_str!("radix_sort.slang"))?;
        let pipeline = |entry| device.compute_pipeline::<Pass>(&shader, entry);
        Ok(Self { count: pipeline("count")?, prefix_sum: PrefixSum::new(device)?, scatter: pipeline("scatter")? })
    }

    /// The keys go back and forth between two buffers, and after four passes are where they began.
    pub fn record(&self, encoder: &mut Encoder, keys: SpanMut<'_, u32>) -> Result<()> {
        let (device, blocks) = (encoder.device(), keys.len().div_ceil(BLOCK));
        let (spare, counts) = (device.buffer(keys.len())?, device.buffer(DIGITS * blocks)?);
        let (mut input, mut output) = (keys, spare.span_mut());
        for shift in [0, 8, 16, 24] {
            let args = Pass { input: input.into(), output, counts: counts.span_mut(), shift };
            encoder.dispatch(&self.count, &args, [blocks as u32, 1, 1])?;
            self.prefix_sum.record(encoder, args.counts)?;
            encoder.dispatch(&self.scatter, &args, [blocks as u32, 1, 1])?;
            (input, output) = (output, input);
        }
        Ok(())
    }
}

/// Whether the GPU puts `keys` in the order that the CPU does.
pub fn agrees(device: &Device, sort: &RadixSort, mut keys: Vec<u32>) -> Result<bool> {
    let buffer = device.buffer_from(&keys)?;
    let mut encoder = device.encoder()?;
    sort.record(&mut encoder, buffer.span_mut())?;
    encoder.submit()?;
    keys.sort_unstable();
    Ok(buffer.read()? == keys)
}

fn main() -> std::process::ExitCode {
    examples::run(|device| {
        let len = 1_000_000;
        if !agrees(device, &RadixSort::new(device)?, prefix_sum::scrambled(len))? {
            return Err("the order differs from the CPU's".into());
        }
        println!("All {len} keys are in the CPU's order");
        Ok(())
    })
}
