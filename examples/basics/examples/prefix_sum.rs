//! Replaces each number in a buffer by the sum of those before it. Each dispatch reads what the last one wrote, and
//! the encoder puts in the barriers.

use halcyte::{Args, ComputePipeline, Device, Encoder, Result, SpanMut};

/// The values that one workgroup takes: `THREADS * ITEMS` in the shader.
const BLOCK: usize = 1024;

#[derive(Args)]
struct Level<'a> {
    values: SpanMut<'a, u32>,
    totals: SpanMut<'a, u32>,
}

/// An exclusive prefix sum, in place. Sums wrap.
pub struct PrefixSum {
    scan_blocks: ComputePipeline<Level<'static>>,
    add_totals: ComputePipeline<Level<'static>>,
}

impl PrefixSum {
    /// Compiles the kernels.
    pub fn new(device: &Device) -> Result<Self> {
        let shader = device.compile_shader("prefix_sum.slang", include_str!("prefix_sum.slang"))?;
        let pipeline = |entry| device.compute_pipeline::<Level>(&shader, entry);
        Ok(Self { scan_blocks: pipeline("scanBlocks")?, add_totals: pipeline("addTotals")? })
    }

    /// Scans each block, then the blocks' totals, and adds those back.
    pub fn record(&self, encoder: &mut Encoder, values: SpanMut<'_, u32>) -> Result<()> {
        let blocks = values.len().div_ceil(BLOCK);
        // This is dropped before the commands are even submitted. Its memory stays until they are done.
        let totals = encoder.device().buffer(blocks)?;
        let (args, groups) = (Level { values, totals: totals.span_mut() }, [blocks as u32, 1, 1]);
        encoder.dispatch(&self.scan_blocks, &args, groups)?;
        if blocks > 1 {
            self.record(encoder, args.totals)?;
            encoder.dispatch(&self.add_totals, &args, groups)?;
        }
        Ok(())
    }
}

/// Numbers that look random, and are the same each time.
pub fn scrambled(len: usize) -> Vec<u32> {
    let next = |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(next(&1), next).map(|x| (x >> 32) as u32).take(len).collect()
}

/// Whether the GPU's sums of `values` are the CPU's.
pub fn agrees(device: &Device, prefix_sum: &PrefixSum, values: &[u32]) -> Result<bool> {
    let buffer = device.buffer_from(values)?;
    let mut encoder = device.encoder()?;
    prefix_sum.record(&mut encoder, buffer.span_mut())?;
    encoder.submit()?;
    let expected = values.iter().scan(0_u32, |sum, &value| Some(std::mem::replace(sum, sum.wrapping_add(value))));
    Ok(buffer.read()?.into_iter().eq(expected))
}

fn main() -> std::process::ExitCode {
    examples::run(|device| {
        let values = scrambled(5_000_000);
        if !agrees(device, &PrefixSum::new(device)?, &values)? {
            return Err("the sums differ from the CPU's".into());
        }
        println!("All {} sums match the CPU's", values.len());
        Ok(())
    })
}
