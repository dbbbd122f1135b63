//! Multiplies matrices of any size in tiles of shared memory. A named constant sets the size of the workgroup, and
//! with it that of the tile, when the pipeline is created.

use halcyte::{Args, ComputePipeline, ComputePipelineDesc, Device, Result, Span, SpanMut};

/// `c = a * b`, where `a` is `m` by `k` and `b` is `k` by `n`. All are stored by rows.
#[derive(Args)]
pub struct Product<'a> {
    a: Span<'a, f32>,
    b: Span<'a, f32>,
    c: SpanMut<'a, f32>,
    m: u32,
    n: u32,
    k: u32,
}

/// The kernel, with workgroups of `side` by `side` threads.
pub fn pipeline(device: &Device, side: u32) -> Result<ComputePipeline<Product<'static>>> {
    let shader = device.compile_shader("matmul.slang", include_str!("matmul.slang"))?;
    device.create_compute_pipeline::<Product>(&ComputePipelineDesc::new(&shader, "main").constant("SIDE", side))
}

/// Whether the GPU's product of two matrices is the CPU's. They hold small integers, so nothing is rounded.
pub fn agrees(device: &Device, pipeline: &ComputePipeline<Product<'static>>, [m, n, k]: [u32; 3]) -> Result<bool> {
    let matrix = |len: u32, seed: u32| Vec::from_iter((0..len).map(|i| (i.wrapping_mul(seed) >> 28) as f32 - 8.0));
    let (a, b) = (matrix(m * k, 2_654_435_761), matrix(k * n, 2_246_822_519));
    let buffers = [device.buffer_from(&a)?, device.buffer_from(&b)?, device.buffer((m * n) as usize)?];
    let args = Product { a: buffers[0].span(), b: buffers[1].span(), c: buffers[2].span_mut(), m, n, k };
    let mut encoder = device.encoder()?;
    encoder.dispatch_threads(pipeline, &args, [n.div_ceil(4), m.div_ceil(4), 1])?;
    encoder.submit()?;

    let [m, n, k] = [m, n, k].map(|side| side as usize);
    let expected = (0..m * n).map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum::<f32>());
    Ok(buffers[2].read()?.into_iter().eq(expected))
}

fn main() -> std::process::ExitCode {
    examples::run(|device| {
        let [m, n, k] = [500, 400, 300];
        if !agrees(device, &pipeline(device, 16)?, [m, n, k])? {
            return Err("the product differs from the CPU's".into());
        }
        println!("The product of {m}×{k} and {k}×{n} matches the CPU's");
        Ok(())
    })
}
