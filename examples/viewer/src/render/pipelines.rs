//! Every pipeline, rebuilt when its shader is edited.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use halcyte::{
    Args, Blend, ColorTarget, Compare, ComputePipeline, DepthStencil, Device, Face, Format, Reloading, RenderPipeline,
    RenderPipelineDesc, Result, Shader,
};

use super::args::{
    Blur, Caster, Encode, FirstPhase, Flat, Lit, Moving, Occlusion, Pyramid, Resolve, SecondPhase, Shade, Tone,
};
use super::shadows::Light;
use crate::files::{self, Output};

pub const LIGHT: Format = Format::Rgba16Float;
pub const DEPTH: Format = Format::Depth32Float;
pub const OCCLUSION: Format = Format::R8Unorm;
pub const MOTION: Format = Format::Rg16Float;

/// Of an unlit picture, which takes one frame.
pub const SAMPLES: u32 = 4;

/// How a surface covers what is behind it, in the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cover {
    Opaque,
    Masked,
    Blended,
}

/// The triangles that are drawn, by their winding on screen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Winding {
    CounterClockwise,
    Clockwise,
    Both,
}

pub type Variant = (Cover, Winding);

pub struct MeshPipelines {
    /// None for what is blended.
    pub motion: Option<RenderPipeline<Moving<'static>>>,
    pub unlit: RenderPipeline<Flat<'static>>,
    pub lit: RenderPipeline<Lit<'static>>,
}

pub struct ScenePipelines {
    pub meshes: HashMap<Variant, MeshPipelines>,
    pub casters: HashMap<(Cover, Light), RenderPipeline<Caster<'static>>>,
    pub background: RenderPipeline<Shade<'static>>,
}

pub struct CullingPipelines {
    pub first: ComputePipeline<FirstPhase<'static>>,
    pub pyramid: ComputePipeline<Pyramid<'static>>,
    pub second: ComputePipeline<SecondPhase<'static>>,
}

pub struct OcclusionPipelines {
    pub gather: RenderPipeline<Occlusion<'static>>,
    pub blur: RenderPipeline<Occlusion<'static>>,
}

pub struct PostPipelines {
    pub shrink: RenderPipeline<Blur<'static>>,
    pub grow: RenderPipeline<Blur<'static>>,
    pub tone_map: RenderPipeline<Tone<'static>>,
    pub encode: RenderPipeline<Encode<'static>>,
}

pub struct Pipelines {
    pub scene: Reloading<ScenePipelines>,
    pub occlusion: Reloading<OcclusionPipelines>,
    pub culling: Reloading<CullingPipelines>,
    pub temporal: Reloading<ComputePipeline<Resolve<'static>>>,
    pub post: Reloading<PostPipelines>,
}

impl Pipelines {
    pub fn new(device: &Device, folder: &Path, covers: Vec<Cover>, lights: Vec<Light>, output: Format) -> Result<Self> {
        let scene = device.watch_shader(folder.join("scene.slang"), move |device, shader| {
            let (mut meshes, mut casters) = (HashMap::new(), HashMap::new());
            for &cover in &covers {
                for winding in [Winding::CounterClockwise, Winding::Clockwise, Winding::Both] {
                    meshes.insert((cover, winding), mesh_pipelines(device, shader, (cover, winding))?);
                }
                for &light in &lights {
                    casters.insert((cover, light), caster(device, shader, cover, light.layers_at_once(device))?);
                }
            }
            // It lies at depth 0, so only where the opaque meshes have left the depth buffer clear.
            let behind = DepthStencil::new(DEPTH).compare(Compare::GreaterEqual).write(false);
            let background = RenderPipelineDesc::new(shader, "cover", "background").color(LIGHT);
            let background = device.create_render_pipeline::<Shade>(&background.depth_stencil(behind))?;
            Ok(ScenePipelines { meshes, casters, background })
        })?;
        let occlusion = device.watch_shader(folder.join("occlusion.slang"), |device, shader| {
            let pipeline = |entry| full_screen::<Occlusion>(device, shader, entry, OCCLUSION);
            Ok(OcclusionPipelines { gather: pipeline("gather")?, blur: pipeline("blur")? })
        })?;
        let culling = device.watch_shader(folder.join("culling.slang"), |device, shader| {
            Ok(CullingPipelines {
                first: device.compute_pipeline::<FirstPhase>(shader, "first")?,
                pyramid: device.compute_pipeline::<Pyramid>(shader, "pyramid")?,
                second: device.compute_pipeline::<SecondPhase>(shader, "second")?,
            })
        })?;
        let temporal = device.watch_shader(folder.join("temporal.slang"), |device, shader| {
            device.compute_pipeline::<Resolve>(shader, "resolve")
        })?;
        let post = device.watch_shader(folder.join("post.slang"), move |device, shader| {
            Ok(PostPipelines {
                shrink: full_screen::<Blur>(device, shader, "shrink", LIGHT)?,
                grow: full_screen::<Blur>(device, shader, "grow", ColorTarget::new(LIGHT).blend(Blend::ALPHA))?,
                tone_map: full_screen::<Tone>(device, shader, "toneMap", output)?,
                encode: full_screen::<Encode>(device, shader, "encode", output)?,
            })
        })?;
        Ok(Self { scene, occlusion, culling, temporal, post })
    }

    /// Rebuilds what has been edited, and says whether anything had.
    pub fn poll(&mut self) -> bool {
        self.scene.poll() | self.occlusion.poll() | self.culling.poll() | self.temporal.poll() | self.post.poll()
    }

    pub fn error(&self) -> Option<&halcyte::Error> {
        self.scene
            .error()
            .or(self.occlusion.error())
            .or(self.culling.error())
            .or(self.temporal.error())
            .or(self.post.error())
    }
}

fn full_screen<A: Args>(
    device: &Device,
    shader: &Shader,
    entry: &str,
    target: impl Into<ColorTarget>,
) -> Result<RenderPipeline<A::Static>> {
    device.create_render_pipeline::<A>(&RenderPipelineDesc::new(shader, "cover", entry).color(target))
}

fn nearer() -> DepthStencil {
    DepthStencil::new(DEPTH).compare(Compare::GreaterEqual)
}

/// Both sides of a surface cast shadows.
fn caster(device: &Device, shader: &Shader, cover: Cover, layers: u32) -> Result<RenderPipeline<Caster<'static>>> {
    let vertex = if layers > 1 { "layeredCaster" } else { "caster" };
    let desc = match cover {
        Cover::Opaque => RenderPipelineDesc::vertex_only(shader, vertex),
        Cover::Masked | Cover::Blended => RenderPipelineDesc::new(shader, vertex, "cutOut"),
    };
    device.create_render_pipeline::<Caster>(&desc.depth_stencil(nearer()).layers(layers))
}

fn mesh_pipelines(device: &Device, shader: &Shader, (cover, winding): Variant) -> Result<MeshPipelines> {
    let blended = cover == Cover::Blended;
    let light = if blended { ColorTarget::new(LIGHT).blend(Blend::PREMULTIPLIED_ALPHA) } else { LIGHT.into() };
    let desc = |vertex, fragment, target: ColorTarget| {
        let desc = RenderPipelineDesc::new(shader, vertex, fragment).constant("MASKED", cover == Cover::Masked);
        let desc = desc.color(target).depth_stencil(nearer().write(!blended));
        match winding {
            Winding::CounterClockwise => desc.cull(Face::Back),
            Winding::Clockwise => desc.cull(Face::Front),
            Winding::Both => desc,
        }
    };
    let motion =
        (!blended).then(|| device.create_render_pipeline::<Moving>(&desc("movingVertex", "motion", MOTION.into())));
    Ok(MeshPipelines {
        motion: motion.transpose()?,
        unlit: device.create_render_pipeline::<Flat>(&desc("flatVertex", "unlit", light).samples(SAMPLES))?,
        lit: device.create_render_pipeline::<Lit>(&desc("litVertex", "shaded", light))?,
    })
}

/// The shaders in the source tree. If that is gone, the program's own copies, unpacked in the user's cache.
pub fn default_folder() -> crate::Result<PathBuf> {
    macro_rules! embed {
        ($($name:literal),*) => { [$((concat!($name, ".slang"), include_str!(concat!("../../shaders/", $name, ".slang")))),*] };
    }
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders");
    if source.is_dir() {
        return Ok(source);
    }
    let cache =
        halcyte_setup::cache_dir().ok_or("the viewer's shaders are missing. Name their folder with --shaders")?;
    let folder = cache.join(concat!("viewer-", env!("CARGO_PKG_VERSION")));
    // If this fails so do the writes, with a better message.
    let _ = std::fs::create_dir_all(&folder);
    for (name, text) in embed!("culling", "lighting", "occlusion", "post", "scene", "screen", "shadows", "temporal") {
        files::write(&[(Output::new(&folder.join(name))?, vec![text.into()])])?;
    }
    Ok(folder)
}
