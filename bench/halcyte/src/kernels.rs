//! What the checks in shaders cost the GPU: bounds in `saxpy`, `matmul` and `matmul_tiled`, and one more in each of the rest.
//!
//! All values are small whole numbers, so every sum is exact in any order.

use halcyte::{
    Args, Buffer, ComputePipeline, ComputePipelineDesc, Device, Format, Sampler, SamplerDesc, Span, SpanMut, Texture,
    Texture2D, TextureDesc,
};
use harness::{Clock, Result, Run, compare, scramble};

use crate::frames::Frames;

fn pipeline<A: Args>(device: &Device, entry: &str) -> Result<ComputePipeline<A::Static>> {
    let shader = device.compile_shader("kernels.slang", include_str!("../../shaders/kernels.slang"))?;
    // SAFETY: each dispatch has exactly as many threads as there are results, so no index passes a span's end.
    let desc = unsafe { ComputePipelineDesc::new(&shader, entry).unchecked() };
    Ok(device.create_compute_pipeline::<A>(&desc)?)
}

fn numbers(count: u32, seed: u32) -> Vec<f32> {
    (0..count).map(|i| (scramble(i + seed) % 8) as f32).collect()
}

#[derive(Args)]
struct Saxpy<'a> {
    x: Span<'a, f32>,
    y: SpanMut<'a, f32>,
    a: f32,
}

pub struct SaxpyRun {
    frames: Frames,
    pipeline: ComputePipeline<Saxpy<'static>>,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl SaxpyRun {
    pub fn new(device: Device, entry: &str, quick: bool) -> Result<Self> {
        // As many groups as every device can take, which is more memory than the GPU's caches hold.
        let count = 256 * if quick { 100 } else { 65_535 };
        let (x, y) = (device.buffer_from(&numbers(count, 0))?, device.buffer(count as usize)?);
        Ok(Self { pipeline: pipeline::<Saxpy>(&device, entry)?, frames: Frames::new(device, false), x, y })
    }
}

impl Run for SaxpyRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let args = Saxpy { x: self.x.span(), y: self.y.span_mut(), a: 2.0 };
        self.frames
            .run(clock, |encoder| Ok(encoder.dispatch_threads(&self.pipeline, &args, [self.x.len() as u32, 1, 1])?))
    }

    fn check(&mut self, frames: u32) -> Result {
        compare(
            &self.y.read()?,
            &Vec::from_iter(numbers(self.x.len() as u32, 0).iter().map(|x| 2.0 * x * frames as f32)),
        )
    }
}

#[derive(Args)]
struct Product<'a> {
    a: Span<'a, f32>,
    b: Span<'a, f32>,
    c: SpanMut<'a, f32>,
    side: u32,
}

pub struct ProductRun {
    frames: Frames,
    pipeline: ComputePipeline<Product<'static>>,
    side: u32,
    matrices: [Buffer<f32>; 3],
}

impl ProductRun {
    pub fn new(device: Device, entry: &str, quick: bool) -> Result<Self> {
        let side = if quick { 64 } else { 1024 };
        let matrix = |seed| device.buffer_from(&numbers(side * side, seed));
        let matrices = [matrix(0)?, matrix(1)?, matrix(2)?];
        Ok(Self { pipeline: pipeline::<Product>(&device, entry)?, frames: Frames::new(device, false), side, matrices })
    }
}

impl Run for ProductRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let ([a, b, c], side) = (&self.matrices, self.side);
        let args = Product { a: a.span(), b: b.span(), c: c.span_mut(), side };
        self.frames.run(clock, |encoder| Ok(encoder.dispatch_threads(&self.pipeline, &args, [side, side, 1])?))
    }

    fn check(&mut self, _: u32) -> Result {
        let ([a, b], side) = ([0, 1].map(|seed| numbers(self.side * self.side, seed)), self.side as usize);
        let mut expected = vec![0.0; side * side];
        for (sums, row) in expected.chunks_mut(side).zip(a.chunks(side)) {
            for (a, row) in row.iter().zip(b.chunks(side)) {
                sums.iter_mut().zip(row).for_each(|(sum, b)| *sum += a * b);
            }
        }
        compare(&self.matrices[2].read()?, &expected)
    }
}

#[derive(Args)]
struct Checked<'a> {
    x: Span<'a, u32>,
    y: SpanMut<'a, u32>,
    image: Texture2D<'a, u32>,
    ramp: Texture2D<'a, f32>,
    sampler: Sampler,
}

pub struct CheckRun {
    frames: Frames,
    pipeline: ComputePipeline<Checked<'static>>,
    /// What a thread gives, from the inputs of its workgroup and its place in that.
    model: fn(&[u32], usize) -> u32,
    buffers: [Buffer<u32>; 2],
    image: Texture,
    ramp: Texture,
    sampler: Sampler,
}

impl CheckRun {
    pub fn new(device: Device, name: &str, entry: &str, quick: bool) -> Result<Self> {
        let model: fn(&[u32], usize) -> u32 = match name {
            "indices" => |x, lane| (0..64).fold(lane as u32, |at, _| x[at as usize] % 256),
            "arithmetic" => |x, lane| {
                let (divisor, count) = ((x[lane] % 7 + 2) as i32, x[lane] % 5);
                (0..16).fold((x[lane] % 65536) as i32, |n, _| {
                    ((n / divisor + (n as f32 * 0.25) as i32) << count) % 65536 + 999
                }) as u32
            },
            "zeroing" => |x, lane| (0..16).fold(0, |sum, row| sum ^ x[255 - lane].wrapping_add(row)),
            _ => |x, lane| (0..16).map(|step| x[lane] >> step & 3).sum(),
        };
        let inputs = Vec::from_iter((0..256 * if quick { 10 } else { 16_384 }).map(scramble));
        let image = device.create_texture(&TextureDesc::d2(Format::R32Uint, 128, 8).mips(4))?;
        for mip in 0..4 {
            image.region().mip(mip).write(&vec![mip; 1024 >> (2 * mip)])?;
        }
        let ramp = device.create_texture(&TextureDesc::d2(Format::R8Unorm, 4, 1))?;
        ramp.write(&[0_u8, 1, 2, 3])?;
        let buffers = [device.buffer_from(&inputs)?, device.buffer(inputs.len())?];
        Ok(Self {
            pipeline: pipeline::<Checked>(&device, entry)?,
            sampler: device.create_sampler(&SamplerDesc::default())?,
            frames: Frames::new(device, false),
            model,
            buffers,
            image,
            ramp,
        })
    }
}

impl Run for CheckRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let [x, y] = &self.buffers;
        let (image, ramp) = (self.image.sampled(), self.ramp.sampled());
        let args = Checked { x: x.span(), y: y.span_mut(), image, ramp, sampler: self.sampler };
        self.frames.run(clock, |encoder| Ok(encoder.dispatch_threads(&self.pipeline, &args, [x.len() as u32, 1, 1])?))
    }

    fn check(&mut self, _: u32) -> Result {
        let inputs = self.buffers[0].read()?;
        let expected = inputs.chunks(256).flat_map(|group| (0..256).map(|lane| (self.model)(group, lane)));
        compare(&self.buffers[1].read()?, &Vec::from_iter(expected))
    }
}
