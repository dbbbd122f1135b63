//! `ordinary` and `cbuffer`, whose shader binds by name. As for `raw`, each draw's values are ready in arrays.

use halcyte::{
    Args, Data, Device, Filter, RenderPassDesc, RenderPipeline, RenderPipelineDesc, Sampler, SamplerDesc, Texture,
    Texture2D, TextureDesc, Vertices,
};
use harness::{Clock, Ordinary, Result, Run};

use crate::frames::Frames;
use crate::scene::{FORMAT, cleared, target};

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Vertex {
    position: [f32; 2],
    uv: [f32; 2],
}

#[derive(Args)]
struct Textured<'a> {
    vertices: Vertices<'a, Vertex>,
    transform: [[f32; 4]; 4],
    material: Texture2D<'a>,
    nearest: Sampler,
}

#[derive(Args)]
struct Looping<'a> {
    vertices: Vertices<'a, Vertex>,
    transform: [[f32; 4]; 4],
    rows: [[u32; 4]; 1024],
}

struct OrdinaryRun<A: Args> {
    frames: Frames,
    work: Ordinary,
    target: Texture,
    pipeline: RenderPipeline<A::Static>,
    args: Vec<A>,
}

impl<A: Args> Run for OrdinaryRun<A> {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        self.frames.run(clock, |encoder| {
            let mut pass = encoder.render_pass(&RenderPassDesc::new(&cleared(&self.target)))?;
            Ok(self.args.iter().try_for_each(|args| pass.draw(&self.pipeline, args, 0..3))?)
        })
    }

    fn check(&mut self, _: u32) -> Result {
        self.work.check(&self.target.read()?)
    }
}

fn run<A: Args + 'static>(device: Device, work: &Ordinary, args: Vec<A>) -> Result<Box<dyn Run>> {
    let (shader, target) = (device.compile_shader("ordinary.wgsl", Ordinary::SHADER)?, target(&device)?);
    let pipeline =
        device.create_render_pipeline::<A>(&RenderPipelineDesc::new(&shader, "vertex", work.fragment).color(FORMAT))?;
    Ok(Box::new(OrdinaryRun { frames: Frames::new(device, false), work: work.clone(), target, pipeline, args }))
}

pub fn prepare(device: Device, work: &Ordinary) -> Result<Box<dyn Run>> {
    // The arguments borrow the buffer and the textures, and are kept beside them.
    let buffer = Box::leak(Box::new(
        device.buffer_from(&Ordinary::VERTICES.map(|[x, y, u, v]| Vertex { position: [x, y], uv: [u, v] }))?,
    ));
    let vertices = buffer.span().into();
    if work.fragment == "looping" {
        return run(
            device,
            work,
            work.transforms.iter().map(|&transform| Looping { vertices, transform, rows: *work.rows }).collect(),
        );
    }
    let textures =
        work.scene.texels.iter().map(|texel| device.create_texture_from(&TextureDesc::d2(FORMAT, 1, 1), &[*texel]));
    let textures: &[Texture] = textures.collect::<halcyte::Result<Vec<_>>>()?.leak();
    let nearest = device.create_sampler(&SamplerDesc::default().filter(Filter::Nearest))?;
    let args = work.scene.draws.iter().zip(&work.transforms);
    run(
        device,
        work,
        args.map(|(draw, &transform)| Textured {
            vertices,
            transform,
            material: textures[draw.material as usize].sampled(),
            nearest,
        })
        .collect(),
    )
}
