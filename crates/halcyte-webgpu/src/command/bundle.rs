//! Render bundles: draws that are checked once, and copied into each pass that executes them.

use std::fmt;
use std::sync::Arc;

use super::draws::Draws;
use super::recorder::{Lent, Workspace};
use super::scope::RENDER;
use super::stream::Stream;
use crate::bind_group::BindGroupInner;
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::pipeline::{RenderPipelineInner, Targets};
use crate::stale::Aspects;
use crate::{Cause, Device, Error, Label, Result};

/// The passes that a bundle is for.
#[derive(Clone, Copy, Debug)]
pub struct RenderBundleEncoderDescriptor<'a> {
    /// Its name.
    pub label: Label<'a>,
    /// The formats of their colour attachments.
    pub color_formats: &'a [Option<wgt::TextureFormat>],
    /// The format of their depth and stencil attachment, and which aspects the bundle leaves alone.
    pub depth_stencil: Option<wgt::RenderBundleDepthStencil>,
    /// Their sample count.
    pub sample_count: u32,
    /// Their view mask.
    pub multiview: Option<std::num::NonZeroU32>,
}

handle!(
    /// Draws that can be executed in many passes.
    #[doc(alias = "GPURenderBundle")]
    RenderBundle, BundleInner, "render bundle"
);

pub(crate) struct BundleInner {
    targets: Targets,
    written: Aspects,
    stream: Stream,
    groups: Vec<Arc<BindGroupInner>>,
    buffers: Vec<Arc<BufferInner>>,
    pipelines: Vec<Arc<RenderPipelineInner>>,
    head: Head,
}

/// Records a bundle. After a mistake it ignores the rest, and [`finish`](Self::finish) reports the first.
#[doc(alias = "GPURenderBundleEncoder")]
pub struct RenderBundleEncoder {
    device: Arc<DeviceInner>,
    /// Until it is finished.
    work: Option<Result<Lent>>,
}

fn draws(device: &DeviceInner, desc: &RenderBundleEncoderDescriptor<'_>) -> Result<Draws> {
    let mut targets =
        Targets { samples: desc.sample_count, view_mask: device.view_mask(desc.multiview)?, ..Targets::default() };
    ensure_limit!(desc.color_formats.len(), device.limits, max_color_attachments, "the number of colours");
    targets.colors.iter_mut().zip(desc.color_formats).for_each(|(ours, format)| *ours = *format);
    targets.depth_stencil = desc.depth_stencil.map(|target| target.format);
    super::attachments::check_targets(device, &targets)?;
    ensure!(targets.samples.is_power_of_two() && targets.samples <= 32, Invalid, "it has {} samples", targets.samples);
    for format in targets.colors.iter().flatten().chain(&targets.depth_stencil) {
        let drawn = device.format_features(*format)?.allowed_usages.contains(wgt::TextureUsages::RENDER_ATTACHMENT);
        ensure!(drawn, Invalid, "the format {format:?} cannot be drawn to");
    }
    let read_only = desc.depth_stencil.map_or_else(Aspects::default, |target| {
        Aspects::DEPTH.when(target.depth_read_only) | Aspects::STENCIL.when(target.stencil_read_only)
    });
    Ok(Draws::new(targets, read_only))
}

impl Device {
    /// Creates a render bundle encoder.
    pub fn create_render_bundle_encoder(&self, desc: &RenderBundleEncoderDescriptor<'_>) -> RenderBundleEncoder {
        let draws = match draws(&self.0, desc) {
            Ok(draws) => draws,
            Err(error) => return RenderBundleEncoder::invalid(self, error),
        };
        let mut work = Lent::new(&self.0);
        work.begin_pass("");
        (work.draws, work.used.is_bundle) = (draws, true);
        RenderBundleEncoder { device: self.0.clone(), work: Some(Ok(work)) }
    }
}

draw_commands!(RenderBundleEncoder);

impl RenderBundleEncoder {
    /// An invalid encoder, for a binding that has itself refused the descriptor, for the reason given.
    pub fn invalid(device: &Device, error: Error) -> Self {
        device.0.report(error.within("create_render_bundle_encoder"));
        Self { device: device.0.clone(), work: Some(Err(Error::new(Cause::InvalidObject, "its encoder is invalid"))) }
    }

    #[inline]
    fn checked(&mut self, call: &str, record: impl FnOnce(&mut Workspace, &DeviceInner) -> Result<()>) {
        match &mut self.work {
            Some(Ok(work)) => {
                if let Err(error) = record(work, &self.device) {
                    self.work = Some(Err(error.within(call)));
                }
            }
            Some(Err(_)) => {}
            None => self.device.report(Error::new(Cause::State, format_args!("{call}: {self:?} is finished"))),
        }
    }

    /// Ends it, and reports its first error.
    pub fn finish(&mut self, label: Label<'_>) -> RenderBundle {
        let work = self.work.take();
        RenderBundle::create(&self.device, label, |head| {
            let Some(mut work) = work.transpose()? else { bail!(State, "its encoder is finished already") };
            let Workspace { used, scope, draws, stream, pass_groups, .. } = &mut *work;
            ensure!(*pass_groups == 0, State, "a debug group is still open");
            scope.resolve(used, RENDER)?;
            let aspects = draws.targets.depth_stencil.map(|format| Aspects::of(format, wgt::TextureAspect::All));
            Ok(Arc::new(BundleInner {
                targets: draws.targets,
                written: aspects.unwrap_or_default().without(draws.read_only),
                stream: stream.clone(),
                groups: used.groups.clone(),
                buffers: used.buffers.iter().map(|(buffer, _)| buffer.clone()).collect(),
                pipelines: used.render_pipelines.clone(),
                head,
            }))
        })
    }
}

impl fmt::Debug for RenderBundleEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the render bundle encoder")
    }
}

impl Workspace {
    pub(super) fn execute_bundle(&mut self, bundle: &BundleInner) -> Result<()> {
        self.draws.check_suits(&bundle.head, &bundle.targets, bundle.written)?;
        for group in &bundle.groups {
            let (position, new) = self.used.group(group)?;
            self.scope.groups.extend((new && group.has_writable()).then_some(position));
        }
        bundle.buffers.iter().try_for_each(|buffer| self.read_buffer(buffer))?;
        bundle.pipelines.iter().try_for_each(|pipeline| self.used.render_pipeline(pipeline).map(drop))?;
        self.stream.append(&bundle.stream);
        Ok(())
    }
}
