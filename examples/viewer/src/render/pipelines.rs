//! Every pipeline, rebuilt when its shader is edited.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use halcyte::{
    Args, Blend, ColorTarget, Compare, DepthStencil, Device, Face, Format, Reloading, RenderPipeline,
    RenderPipelineDesc, Result, Shader,
};

use super::args::{Blur, Encode, Flat, Lit, Occlusion, Shade, Tone};
use crate::files::{self, Output};

pub const LIGHT: Format = Format::Rgba16Float;
pub const DEPTH: Format = Format::Depth32Float;
pub const OCCLUSION: Format = Format::R8Unorm;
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
    pub depth: RenderPipeline<Flat<'static>>,
    pub unlit: RenderPipeline<Flat<'static>>,
    pub lit: RenderPipeline<Lit<'static>>,
}

pub struct ScenePipelines {
    pub meshes: HashMap<Variant, MeshPipelines>,
    pub background: RenderPipeline<Shade<'static>>,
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
    pub post: Reloading<PostPipelines>,
}

impl Pipelines {
    pub fn new(device: &Device, folder: &Path, variants: Vec<Variant>, output: Format) -> Result<Self> {
        let scene = device.watch_shader(folder.join("scene.slang"), move |device, shader| {
            let meshes = variants.iter().map(|&variant| Ok((variant, mesh_pipelines(device, shader, variant)?)));
            // It lies at depth 0, so only where the opaque meshes have left the depth buffer clear.
            let behind = DepthStencil::new(DEPTH).compare(Compare::GreaterEqual).write(false);
            let background = RenderPipelineDesc::new(shader, "cover", "background").color(LIGHT).samples(SAMPLES);
            let background = device.create_render_pipeline::<Shade>(&background.depth_stencil(behind))?;
            Ok(ScenePipelines { meshes: meshes.collect::<Result<_>>()?, background })
        })?;
        let occlusion = device.watch_shader(folder.join("occlusion.slang"), |device, shader| {
            let pipeline = |entry| full_screen::<Occlusion>(device, shader, entry, OCCLUSION);
            Ok(OcclusionPipelines { gather: pipeline("gather")?, blur: pipeline("blur")? })
        })?;
        let post = device.watch_shader(folder.join("post.slang"), move |device, shader| {
            Ok(PostPipelines {
                shrink: full_screen::<Blur>(device, shader, "shrink", LIGHT)?,
                grow: full_screen::<Blur>(device, shader, "grow", ColorTarget::new(LIGHT).blend(Blend::ALPHA))?,
                tone_map: full_screen::<Tone>(device, shader, "toneMap", output)?,
                encode: full_screen::<Encode>(device, shader, "encode", output)?,
            })
        })?;
        Ok(Self { scene, occlusion, post })
    }

    /// Rebuilds what has been edited, and says whether anything had.
    pub fn poll(&mut self) -> bool {
        self.scene.poll() | self.occlusion.poll() | self.post.poll()
    }

    pub fn error(&self) -> Option<&halcyte::Error> {
        self.scene.error().or(self.occlusion.error()).or(self.post.error())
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

fn mesh_pipelines(device: &Device, shader: &Shader, (cover, winding): Variant) -> Result<MeshPipelines> {
    let nearer = DepthStencil::new(DEPTH).compare(Compare::GreaterEqual);
    let culled = |desc| match winding {
        Winding::CounterClockwise => RenderPipelineDesc::cull(desc, Face::Back),
        Winding::Clockwise => RenderPipelineDesc::cull(desc, Face::Front),
        Winding::Both => desc,
    };
    let depth = match cover {
        Cover::Opaque => RenderPipelineDesc::vertex_only(shader, "flatVertex"),
        Cover::Masked | Cover::Blended => RenderPipelineDesc::new(shader, "flatVertex", "cutOut"),
    };
    let blended = cover == Cover::Blended;
    let target = if blended { ColorTarget::new(LIGHT).blend(Blend::PREMULTIPLIED_ALPHA) } else { LIGHT.into() };
    let color = |vertex, fragment| {
        let desc = RenderPipelineDesc::new(shader, vertex, fragment).constant("MASKED", cover == Cover::Masked);
        culled(desc.color(target).depth_stencil(nearer.write(!blended)).samples(SAMPLES))
    };
    Ok(MeshPipelines {
        depth: device.create_render_pipeline::<Flat>(&culled(depth.depth_stencil(nearer)))?,
        unlit: device.create_render_pipeline::<Flat>(&color("flatVertex", "unlit"))?,
        lit: device.create_render_pipeline::<Lit>(&color("litVertex", "shaded"))?,
    })
}

/// The shaders in the source tree. If that is gone, the program's own copies, unpacked in the user's cache.
pub fn default_folder() -> crate::Result<PathBuf> {
    macro_rules! embed {
        ($($name:literal),*) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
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
    for (name, text) in embed!("lighting.slang", "occlusion.slang", "post.slang", "scene.slang", "screen.slang") {
        files::write(&[(Output::new(&folder.join(name))?, vec![text.into()])])?;
    }
    Ok(folder)
}
