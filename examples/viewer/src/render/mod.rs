//! Draws a [`Stage`] through a render graph.

mod args;
mod culling;
mod materials;
mod meshes;
mod passes;
mod pipelines;
mod shadows;
mod temporal;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use glam::{Mat4, Vec2};
use halcyte::{
    Buffer, BufferDesc, Compare, ComparisonSampler, Device, Features, Format, Readback, Reduction, Sampler,
    SamplerDesc, Texture,
};

use crate::Result;
use crate::camera::{Camera, tan_half_view};
use crate::stage::Stage;
use args::View;
use meshes::Meshes;
use passes::Passes;
use pipelines::{DEPTH, Pipelines};
use shadows::{Light, Shadows};
pub use temporal::MOST_FRAMES;
use temporal::{Change, Phase};

/// What the panel can change.
#[derive(Clone, Copy, PartialEq)]
pub struct Settings {
    pub unlit: bool,
    pub shadows: bool,
    pub occlusion: bool,
    pub bloom: bool,
    /// Temporal anti-aliasing.
    pub temporal: bool,
    pub culling: bool,
    /// In stops.
    pub exposure: f32,
}

impl Settings {
    pub const fn new(unlit: bool) -> Self {
        Self { unlit, shadows: true, occlusion: true, bloom: true, temporal: true, culling: true, exposure: 0.0 }
    }

    fn averages_frames(self) -> bool {
        self.temporal && !self.unlit
    }
}

/// What the passes draw from.
pub struct Frame {
    meshes: Meshes,
    pipelines: Pipelines,
    shadows: Shadows,
    view: Buffer<View>,
    /// How many instances culling has left.
    shown: Buffer<u32>,
    smooth: Sampler,
    /// Gives the least of four depths, where the device can.
    minimum: Option<Sampler>,
    shadow_sampler: ComparisonSampler,
    // The rest is set for each frame.
    settings: Settings,
    size: [u32; 2],
    phase: Phase,
    world_to_clip: Mat4,
    clip_to_previous: Mat4,
    tan_half_view: Vec2,
    near: f32,
}

impl Frame {
    /// Sets what follows from the camera, and from the `previous` frame's.
    fn set_view(&mut self, stage: &Stage, camera: &Camera, previous: &Camera) -> halcyte::Result<()> {
        let (size, pixel) = (self.size, 2.0 / Vec2::from(self.size.map(|side| side as f32)));
        let shift = self.phase.jitter() * pixel;
        let [now, before] =
            [camera, previous].map(|it| Mat4::from_translation(shift.extend(0.0)) * it.world_to_clip(size));
        (self.world_to_clip, self.clip_to_previous) = (now, temporal::clip_to_previous(now, before));
        (self.tan_half_view, self.near) = (tan_half_view(size), camera.near());
        let [right, up, forward] = camera.rays(size);
        let view = View {
            world_to_clip: now.to_cols_array_2d(),
            world_to_previous: before.to_cols_array_2d(),
            eye: camera.eye(),
            rays: [right, up, forward - shift.x * right - shift.y * up],
            pixel,
            floor_height: stage.floor_height,
            mip_bias: if self.settings.averages_frames() { -0.75 } else { 0.0 },
            turn: self.phase.turn(),
            lights: stage.lights,
        };
        self.view.write(0, &[view])
    }
}

pub struct Renderer {
    device: Device,
    frame: Frame,
    /// Made by the first frame, and again when `unlit` changes.
    passes: Option<Passes>,
    /// What the last frame showed, unless there has been a cut.
    last: Option<(Camera, Vec<Mat4>)>,
    /// The counts of shown instances that are on their way, and the latest to arrive.
    counting: VecDeque<Readback<u32>>,
    shown: Option<u32>,
}

impl Renderer {
    /// `output` is not an sRGB format: the last pass does the encoding.
    pub fn new(device: &Device, stage: &Stage, output: Format, shaders: Option<&Path>) -> Result<Self> {
        stage.model.warnings.iter().for_each(|warning| log::warn!("{}: {warning}", stage.name));
        let shaders = shaders.map_or_else(pipelines::default_folder, |folder| Ok(folder.into()))?;
        let meshes = Meshes::upload(device, stage)?;
        let has_minimum = device.features().contains(Features::SAMPLER_MIN_MAX) && device.format_support(DEPTH).min_max;
        let minimum = has_minimum.then(|| device.create_sampler(&SamplerDesc::default().reduction(Reduction::Min)));
        let frame = Frame {
            pipelines: Pipelines::new(device, &shaders, meshes.covers(), Light::all(stage), output)?,
            meshes,
            shadows: Shadows::new(device, stage)?,
            view: device.create_buffer(&BufferDesc::new("view"), 1)?,
            shown: device.create_buffer(&BufferDesc::new("shown"), 1)?,
            smooth: device.create_sampler(&SamplerDesc::default())?,
            minimum: minimum.transpose()?,
            shadow_sampler: device.create_comparison_sampler(&SamplerDesc::default(), Compare::GreaterEqual)?,
            settings: Settings::new(false),
            size: [1; 2],
            phase: Phase::default(),
            world_to_clip: Mat4::IDENTITY,
            clip_to_previous: Mat4::IDENTITY,
            tan_half_view: Vec2::ONE,
            near: 1.0,
        };
        Ok(Self { device: device.clone(), frame, passes: None, last: None, counting: VecDeque::new(), shown: None })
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
        // Exposure and bloom come after the frames are averaged.
        let averaged = |settings| Settings { exposure: 0.0, bloom: false, ..settings };
        let goes_on =
            settings.averages_frames() && (size, averaged(settings)) == (frame.size, averaged(frame.settings));
        let last = self.last.replace((*camera, pose.to_vec())).filter(|_| goes_on);
        let change = match &last {
            None => Change::Cut,
            Some((was, posed)) if was == camera && posed == pose => Change::Nothing,
            Some(_) => Change::Motion,
        };
        self.passes.take_if(|_| settings.unlit != frame.settings.unlit);
        (frame.settings, frame.size, frame.phase) = (settings, size, frame.phase.next(change));
        frame.set_view(stage, camera, &last.map_or(*camera, |last| last.0))?;
        frame.meshes.set_pose(stage, pose, camera.eye())?;
        if !settings.unlit {
            frame.shadows.update(&self.device, stage, camera, size[1])?;
        }
        let passes = self.passes.get_or_insert_with(|| Passes::new(&self.device, frame, target));
        passes.run(frame, target, change == Change::Cut)?;
        self.count_shown()
    }

    fn count_shown(&mut self) -> Result {
        if !self.frame.settings.unlit {
            let mut encoder = self.device.encoder()?;
            self.counting.push_back(encoder.read(self.frame.shown.span())?);
            encoder.submit()?;
        }
        self.shown().map(drop)
    }

    /// How many instances a recent frame has shaded, and how many there are. An unlit frame culls none.
    pub fn shown(&mut self) -> Result<Option<(u32, usize)>> {
        while let Some(count) = self.counting.front().map(Readback::try_get).transpose()?.flatten() {
            self.shown = count.first().copied();
            self.counting.pop_front();
        }
        Ok(self.shown.filter(|_| !self.frame.settings.unlit).map(|shown| (shown, self.frame.meshes.candidates.len())))
    }

    /// Says that the next frame does not follow from the last, so that nothing of that is averaged into it.
    pub fn cut(&mut self) {
        self.last = None;
    }

    /// Whether drawing the same frame again would give the same picture.
    pub fn has_converged(&self) -> bool {
        !self.frame.settings.averages_frames() || self.frame.phase.has_converged()
    }

    /// Rebuilds the pipelines whose shaders were edited, and says whether there were any.
    pub fn reload_shaders(&mut self) -> bool {
        let edited = self.frame.pipelines.poll();
        self.last.take_if(|_| edited);
        edited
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
