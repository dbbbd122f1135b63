//! Draws a [`Stage`] through a render graph.

mod args;
mod materials;
mod meshes;
mod passes;
mod pipelines;

use std::path::Path;
use std::time::Duration;

use glam::{Mat4, Vec2};
use halcyte::{Buffer, BufferDesc, Compare, ComparisonSampler, Device, Format, Sampler, SamplerDesc, Texture};

use crate::Result;
use crate::camera::{Camera, tan_half_view};
use crate::stage::Stage;
use args::View;
use meshes::Meshes;
use passes::{Passes, SHADOW_SIZE};
use pipelines::Pipelines;

/// What the panel can change.
#[derive(Clone, Copy, PartialEq)]
pub struct Settings {
    pub unlit: bool,
    pub shadows: bool,
    pub occlusion: bool,
    pub bloom: bool,
    /// In stops.
    pub exposure: f32,
}

impl Settings {
    pub fn new(unlit: bool) -> Self {
        Self { unlit, shadows: true, occlusion: true, bloom: true, exposure: 0.0 }
    }
}

/// What the passes draw from.
pub struct Frame {
    meshes: Meshes,
    pipelines: Pipelines,
    view: Buffer<View>,
    smooth: Sampler,
    shadow_sampler: ComparisonSampler,
    settings: Settings,
    tan_half_view: Vec2,
    near: f32,
}

pub struct Renderer {
    device: Device,
    frame: Frame,
    /// Made by the first frame, and again when `unlit` changes.
    passes: Option<Passes>,
}

impl Renderer {
    /// `output` is not an sRGB format: the last pass does the encoding.
    pub fn new(device: &Device, stage: &Stage, output: Format, shaders: Option<&Path>) -> Result<Self> {
        stage.model.warnings.iter().for_each(|warning| log::warn!("{}: {warning}", stage.name));
        let shaders = shaders.map_or_else(pipelines::default_folder, |folder| Ok(folder.into()))?;
        let meshes = Meshes::upload(device, stage)?;
        let frame = Frame {
            pipelines: Pipelines::new(device, &shaders, meshes.variants(), output)?,
            meshes,
            view: device.create_buffer(&BufferDesc::new("view"), 1)?,
            smooth: device.create_sampler(&SamplerDesc::default())?,
            shadow_sampler: device.create_comparison_sampler(&SamplerDesc::default(), Compare::GreaterEqual)?,
            settings: Settings::new(false),
            tan_half_view: Vec2::ONE,
            near: 1.0,
        };
        Ok(Self { device: device.clone(), frame, passes: None })
    }

    /// Submits one frame.
    pub fn draw(
        &mut self,
        stage: &Stage,
        pose: &[Mat4],
        camera: &Camera,
        settings: Settings,
        target: &Texture,
    ) -> Result {
        let (frame, size) = (&mut self.frame, [target.width(), target.height()]);
        let view = View {
            world_to_clip: camera.world_to_clip(size).to_cols_array_2d(),
            world_to_shadow: stage.world_to_shadow().to_cols_array_2d(),
            eye: camera.eye(),
            rays: camera.rays(size),
            pixel: 2.0 / Vec2::new(size[0] as f32, size[1] as f32),
            floor_height: stage.floor_height,
            shadow_texel: Vec2::new(2.0 * stage.shadow_radius, 1.0) / SHADOW_SIZE as f32,
            lights: stage.lights,
        };
        frame.view.write(0, &[view])?;
        frame.meshes.set_pose(stage, pose, view.eye)?;
        self.passes.take_if(|_| settings.unlit != frame.settings.unlit);
        (frame.settings, frame.tan_half_view, frame.near) = (settings, tan_half_view(size), camera.near());
        self.passes.get_or_insert_with(|| Passes::new(&self.device, target, settings.unlit)).run(frame, target)
    }

    /// Rebuilds the pipelines whose shaders were edited, and says whether there were any.
    pub fn reload_shaders(&mut self) -> bool {
        self.frame.pipelines.poll()
    }

    /// Why the last good pipelines are in use, if they are.
    pub fn shader_error(&self) -> Option<&halcyte::Error> {
        self.frame.pipelines.error()
    }

    /// The GPU's time for each effect in a recent frame.
    pub fn timings(&mut self) -> Result<Vec<(String, Duration)>> {
        self.passes.as_mut().map_or(Ok(Vec::new()), Passes::timings)
    }

    /// How the last frame was scheduled, in the format that the name `path` asks for.
    pub fn explain(&mut self, path: &Path) -> Result<Vec<u8>> {
        self.device.wait_idle()?;
        let explanation = self.passes.as_mut().ok_or("no frame has been drawn")?.graph.explain()?;
        let picture = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        Ok(if picture { explanation.svg() } else { explanation.to_string() }.into_bytes())
    }
}
