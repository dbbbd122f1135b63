//! The scenes. As for `raw`, each draw's arguments are ready in an array before the clock starts.

use halcyte::{
    Args, Buffer, ColorAttachment, Data, Device, Draw, Encoder, Format, RenderPass, RenderPassDesc, RenderPipeline,
    RenderPipelineDesc, Span, Texture, Texture2D, TextureDesc, TextureRef,
};
use harness::{Clock, Result, Run, Scene, SceneKind, in_parallel, slang};

use crate::frames::Frames;

pub const FORMAT: Format = Format::Rgba8Unorm;

#[derive(Args)]
struct Colored {
    pixel: [u32; 2],
    color: u32,
    material: u32,
}

#[derive(Args)]
pub struct Textured<'a> {
    pub pixel: [u32; 2],
    pub material: Texture2D<'a>,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Row {
    pixel: [u32; 2],
    material: TextureRef,
}

#[derive(Args)]
struct Table<'a> {
    table: Span<'a, Row>,
}

pub fn pipeline<A: Args>(device: &Device, source: &str, format: Format) -> Result<RenderPipeline<A::Static>> {
    let shader = device.compile_shader("render.slang", source)?;
    Ok(device.create_render_pipeline::<A>(&RenderPipelineDesc::new(&shader, "vertex", "fragment").color(format))?)
}

pub fn target(device: &Device) -> Result<Texture> {
    Ok(device.create_texture(&TextureDesc::d2(FORMAT, Scene::SIZE[0], Scene::SIZE[1]).attachment())?)
}

pub fn cleared(target: &Texture) -> [ColorAttachment<'_>; 1] {
    [ColorAttachment::new(target).clear([0.0; 4])]
}

struct SceneRun<F> {
    frames: Frames,
    scene: Scene,
    target: Texture,
    record: F,
}

impl<F: Fn(&mut Encoder, &RenderPassDesc) -> Result> Run for SceneRun<F> {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        self.frames.run(clock, |encoder| (self.record)(encoder, &RenderPassDesc::new(&cleared(&self.target))))
    }

    fn check(&mut self, _: u32) -> Result {
        self.scene.check(&self.target.read()?)
    }
}

fn run(
    device: Device,
    scene: &Scene,
    record: impl Fn(&mut Encoder, &RenderPassDesc) -> Result + 'static,
) -> Result<Box<dyn Run>> {
    let target = target(&device)?;
    Ok(Box::new(SceneRun { frames: Frames::new(device, false), scene: scene.clone(), target, record }))
}

/// How a scene's draws are made.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    Each,
    /// One for each, with a range that varies.
    Varied,
    Batched,
}

/// A scene whose draws are each given their own arguments.
fn direct<A>(device: Device, scene: &Scene, source: &str, args: Vec<A>, calls: Calls) -> Result<Box<dyn Run>>
where
    A: Args + Sync + 'static,
{
    let (pipeline, threads) = (pipeline::<A>(&device, source, FORMAT)?, scene.shares().len());
    let triangles = vec![Draw::from(0..3); args.len()];
    run(device, scene, move |encoder, desc| {
        let draw = |(mut pass, args): (RenderPass, &[A])| {
            for args in args {
                pass.draw(&pipeline, args, 0..3)?;
            }
            Ok(())
        };
        if calls == Calls::Varied {
            let mut pass = encoder.render_pass(desc)?;
            for (number, args) in args.iter().enumerate() {
                pass.draw(&pipeline, args, 0..Scene::varied_vertices(number))?;
            }
            Ok(())
        } else if calls == Calls::Batched {
            Ok(encoder.render_pass(desc)?.draw_batch(&pipeline, &args, &triangles)?)
        } else if threads > 1 {
            in_parallel(encoder.split_render_pass(desc, threads)?.zip(args.chunks(args.len().div_ceil(threads))), draw)
        } else {
            draw((encoder.render_pass(desc)?, &args))
        }
    })
}

pub fn prepare(device: Device, scene: &Scene, calls: Calls) -> Result<Box<dyn Run>> {
    let desc = TextureDesc::d2(FORMAT, 1, 1);
    let desc = if scene.kind == SceneKind::Table { desc.refs() } else { desc };
    let textures = scene.texels.iter().map(|texel| device.create_texture_from(&desc, &[*texel]));
    let textures = textures.collect::<halcyte::Result<Vec<_>>>()?;
    match scene.kind {
        SceneKind::Colors | SceneKind::Threads(_) => {
            let args = |&harness::Draw { pixel, color, material }| Colored { pixel, color, material };
            direct(device, scene, slang!("checked", "scene", "colors"), scene.draws.iter().map(args).collect(), calls)
        }
        SceneKind::Materials => {
            // The arguments borrow the textures, and are kept beside them.
            let textures: &[Texture] = textures.leak();
            let args = |draw: &harness::Draw| Textured {
                pixel: draw.pixel,
                material: textures[draw.material as usize].sampled(),
            };
            direct(
                device,
                scene,
                slang!("checked", "scene", "materials"),
                scene.draws.iter().map(args).collect(),
                calls,
            )
        }
        SceneKind::Table => {
            let row = |draw: &harness::Draw| {
                Ok(Row { pixel: draw.pixel, material: textures[draw.material as usize].to_ref()? })
            };
            let rows: Buffer<Row> = device.buffer_from(&scene.draws.iter().map(row).collect::<Result<Vec<_>>>()?)?;
            let pipeline = pipeline::<Table>(&device, slang!("checked", "scene", "table"), FORMAT)?;
            run(device, scene, move |encoder, desc| {
                let _keep_alive = &textures;
                let (mut pass, args) = (encoder.render_pass(desc)?, Table { table: rows.span() });
                Ok((0..rows.len() as u32).try_for_each(|i| pass.draw(&pipeline, &args, Draw::new(0..3, i..i + 1)))?)
            })
        }
    }
}
