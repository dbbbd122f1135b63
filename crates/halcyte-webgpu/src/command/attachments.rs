//! The attachments of a render pass.

use std::sync::Arc;

use halcyte::hal::{self, Access, Load, State, Store, Subresources};
use wgt::{LoadOp, Operations, StoreOp, TextureUsages as Usages};

use super::PassTimestampWrites;
use super::draws::Draws;
use super::recorder::Recorder;
use crate::device::DeviceInner;
use crate::pipeline::Targets;
use crate::stale::{Aspects, Subresource};
use crate::texture::TextureInner;
use crate::view::ViewInner;
use crate::{Label, QuerySet, Result, TextureView};

/// A colour attachment.
#[derive(Clone, Copy, Debug)]
pub struct RenderPassColorAttachment<'a> {
    /// What is drawn to.
    pub view: &'a TextureView,
    /// Which slice, if the view is 3D.
    pub depth_slice: Option<u32>,
    /// Where its samples are averaged to.
    pub resolve_target: Option<&'a TextureView>,
    /// How it starts and ends.
    pub ops: Operations<wgt::Color>,
}

/// A depth and stencil attachment. An aspect with no operations is read-only.
#[derive(Clone, Copy, Debug)]
pub struct RenderPassDepthStencilAttachment<'a> {
    /// What is tested against.
    pub view: &'a TextureView,
    /// How depth starts and ends.
    pub depth_ops: Option<Operations<f32>>,
    /// How stencil starts and ends.
    pub stencil_ops: Option<Operations<u32>>,
}

/// A render pass to begin.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderPassDescriptor<'a> {
    /// Its name.
    pub label: Label<'a>,
    /// Its colour attachments, by location.
    pub color_attachments: &'a [Option<RenderPassColorAttachment<'a>>],
    /// Its depth and stencil attachment.
    pub depth_stencil_attachment: Option<RenderPassDepthStencilAttachment<'a>>,
    /// Where the times of its start and end go.
    pub timestamp_writes: Option<PassTimestampWrites<'a>>,
    /// The set of its occlusion queries.
    pub occlusion_query_set: Option<&'a QuerySet>,
    /// The layers of its attachments that each draw runs for, a bit each. Such a pass has no queries inside it.
    pub multiview_mask: Option<std::num::NonZeroU32>,
}

/// Part of a texture that is to read as zeros after the pass.
pub(super) struct Discard {
    pub texture: Arc<TextureInner>,
    /// In a 3D texture its layer is a depth slice.
    pub part: Subresource,
}

/// The attachments, as the backend takes them.
#[derive(Default)]
pub(super) struct Attachments {
    pub size: [u32; 2],
    /// The layers that are drawn to, a bit each.
    views: u32,
    pub colors: Vec<hal::ColorAttachment>,
    pub depth: Option<hal::DepthAttachment>,
    pub discards: Vec<Discard>,
    /// The texture, mip, and layer or slice of each.
    places: Vec<(hal::TextureId, u32, u32)>,
}

/// Checks the formats of a pass or a bundle.
pub(super) fn check_targets(device: &DeviceInner, targets: &Targets) -> Result<()> {
    let mut bytes = 0_u32;
    for format in targets.colors.iter().flatten() {
        let (Some(cost), Some(alignment)) = (format.target_pixel_byte_cost(), format.target_component_alignment())
        else {
            bail!(Invalid, "{format:?} is no format of a colour attachment");
        };
        bytes = bytes.next_multiple_of(alignment) + cost;
    }
    ensure_limit!(bytes, device.limits, max_color_attachment_bytes_per_sample, "the size of a sample's colours");
    match targets.depth_stencil {
        Some(format) => ensure!(format.is_depth_stencil_format(), Invalid, "{format:?} has neither depth nor stencil"),
        None => ensure!(bytes > 0, Invalid, "it has no attachment"),
    }
    Ok(())
}

/// Refuses `LoadOp::DontCare`, which the specification lacks.
#[cold]
fn check_strict(desc: &RenderPassDescriptor<'_>) -> Result<()> {
    fn is_native<T>(ops: Option<Operations<T>>) -> bool {
        ops.is_some_and(|ops| matches!(ops.load, LoadOp::DontCare(_)))
    }
    let rule = "has LoadOp::DontCare, which STRICT_WEBGPU_COMPLIANCE forbids: clear it or load it";
    for (index, color) in desc.color_attachments.iter().enumerate() {
        ensure!(!is_native(color.map(|color| color.ops)), Invalid, "colour attachment {index} {rule}");
    }
    if let Some(target) = desc.depth_stencil_attachment {
        ensure!(!is_native(target.depth_ops), Invalid, "depth {rule}");
        ensure!(!is_native(target.stencil_ops), Invalid, "stencil {rule}");
    }
    Ok(())
}

fn load<T: Default, U>(op: LoadOp<T>, convert: impl FnOnce(T) -> U) -> Load<U> {
    match op {
        LoadOp::Load => Load::Keep,
        LoadOp::Clear(value) => Load::Clear(convert(value)),
        LoadOp::DontCare(_) => Load::Clear(convert(T::default())),
    }
}

/// What a pass does to each aspect of an attachment.
#[derive(Clone, Copy, Default)]
struct Effects {
    written: Aspects,
    cleared: Aspects,
    discarded: Aspects,
}

impl Effects {
    fn with<T>(self, aspect: Aspects, ops: Option<&Operations<T>>) -> Self {
        let Some(ops) = ops else { return self };
        Self {
            written: self.written | aspect,
            cleared: self.cleared | aspect.when(!matches!(ops.load, LoadOp::Load)),
            discarded: self.discarded | aspect.when(ops.store == StoreOp::Discard),
        }
    }

    fn store(self, view: &ViewInner) -> Store {
        if self.discarded == view.aspects { Store::Discard } else { Store::Keep }
    }
}

impl Recorder {
    /// Checks one attachment, holds it, and adds it to the usage scope.
    fn attach(&mut self, view: &ViewInner, slice: Option<u32>, effects: Effects) -> Result<hal::ViewId> {
        let (texture, Subresources { base_mip: mip, base_layer, .. }) = (&view.texture, view.range);
        view.check_usage(Usages::RENDER_ATTACHMENT)?;
        let rule = "an attachment has one mip, one layer unless it is multiview, and all aspects of";
        ensure!(view.can_attach(), Invalid, "{rule} {}", texture.head);
        let [width, height, depth] = texture.mip_size(mip);
        let volume = view.dimension == wgt::TextureViewDimension::D3;
        ensure!(slice.is_some() == volume, Invalid, "a 3D attachment has a depth slice, and no other has");
        ensure!(slice.unwrap_or(0) < depth, OutOfRange, "{} has {depth} depth slices at this mip", texture.head);
        if texture.desc.usage.contains(Usages::TRANSIENT_ATTACHMENT) {
            let brief = effects.cleared == view.aspects && effects.discarded == view.aspects;
            ensure!(brief, Invalid, "{} is transient, so it must be cleared and discarded", texture.head);
        }

        let (Attachments { size, views, places, discards, .. }, layer) =
            (&mut self.work.attachments, slice.unwrap_or(base_layer));
        ensure!(
            places.is_empty() || *size == [width, height],
            Mismatch,
            "{} is {width} × {height}, and the pass is {size:?}",
            texture.head
        );
        let (views, count) = (*views, view.range.layer_count);
        ensure!(
            views.ilog2() < count,
            OutOfRange,
            "the view mask is {views:#b}, and {} gives {count} layers",
            texture.head
        );
        *size = [width, height];
        for (index, layer) in (layer..layer + count).enumerate() {
            ensure!(!places.contains(&(texture.id, mip, layer)), Conflict, "{} is attached twice", texture.head);
            places.push((texture.id, mip, layer));
            if !effects.discarded.is_empty() && views >> index & 1 != 0 {
                discards.push(Discard {
                    texture: texture.clone(),
                    part: Subresource { mip, layer, aspects: effects.discarded },
                });
            }
        }

        let whole = effects.cleared == view.aspects && depth == 1 && views.count_ones() == count;
        if whole {
            let part = |layer| Subresource { mip, layer, aspects: view.aspects };
            view.range.layers().try_for_each(|layer| self.overwrite_texture(texture, part(layer)))?;
        } else {
            self.read_texture(texture)?;
        }
        let mask = if view.aspects == Aspects::COLOR { Access::COLOR } else { Access::DEPTH };
        let mut access =
            texture.access(view.range, mask, if effects.written.is_empty() { State::Read } else { State::Attachment });
        access.discard = whole;
        self.work.scope.accesses.push(access);
        if effects.written == view.aspects {
            self.work.scope.written.push(access);
        } else if access.writes() {
            self.work.scope.partly_written = Some((access.part, effects.written));
        }
        // SAFETY: the view is of one mip, which has this slice, and it has the usage.
        view.attachment.map_or_else(|| unsafe { texture.attachment(view.native_format, mip, layer..layer + 1) }, Ok)
    }

    fn attach_color(
        &mut self,
        device: &DeviceInner,
        color: &RenderPassColorAttachment<'_>,
        view: &ViewInner,
    ) -> Result<()> {
        ensure!(view.aspects == Aspects::COLOR, Invalid, "{:?} is no format of a colour attachment", view.format);
        let effects = Effects::default().with(Aspects::COLOR, Some(&color.ops));
        let load = load(color.ops.load, |wgt::Color { r, g, b, a }| [r, g, b, a]);
        let mut native =
            hal::ColorAttachment::new(self.attach(view, color.depth_slice, effects)?, load).store(effects.store(view));
        if let Some(target) = color.resolve_target {
            let (target, format) = (target.get(device)?, view.format);
            let samples = [view, target].map(|view| view.texture.desc.sample_count);
            ensure!(
                samples[0] > 1 && samples[1] == 1,
                Mismatch,
                "{} samples cannot be resolved to {}",
                samples[0],
                samples[1]
            );
            ensure!(target.format == format, Mismatch, "{format:?} cannot be resolved to {:?}", target.format);
            let resolves =
                device.format_features(format)?.flags.contains(wgt::TextureFormatFeatureFlags::MULTISAMPLE_RESOLVE);
            ensure!(resolves, Invalid, "the format {format:?} cannot be resolved");
            let views = self.work.attachments.views;
            ensure!((views + 1).is_power_of_two(), Invalid, "a pass whose view mask has a gap cannot resolve");
            let effects = Effects { written: Aspects::COLOR, cleared: Aspects::COLOR, ..Effects::default() };
            native.resolve = Some(self.attach(target, None, effects)?);
        }
        self.work.attachments.colors.push(native);
        Ok(())
    }

    /// Gives the aspects that are read-only.
    fn attach_depth(&mut self, target: &RenderPassDepthStencilAttachment<'_>, view: &ViewInner) -> Result<Aspects> {
        let effects = Effects::default()
            .with(Aspects::DEPTH, target.depth_ops.as_ref())
            .with(Aspects::STENCIL, target.stencil_ops.as_ref());
        ensure!(!view.aspects.has(Aspects::COLOR), Invalid, "{:?} has neither depth nor stencil", view.format);
        let absent = effects.written.without(view.aspects);
        ensure!(absent.is_empty(), Invalid, "there are operations for an aspect that {:?} lacks", view.format);
        let mut depth = target.depth_ops.map_or(Load::Keep, |ops| load(ops.load, |depth| depth));
        let mut stencil = target.stencil_ops.map_or(Load::Keep, |ops| load(ops.load, |stencil| stencil as u8));
        if let Load::Clear(depth) = depth {
            ensure!((0.0..=1.0).contains(&depth), OutOfRange, "depth is cleared to {depth}, which is not from 0 to 1");
        }
        if effects.cleared == view.aspects {
            // The native format may have an aspect more, whose contents the barrier gives up too.
            depth = if depth == Load::Keep { Load::Clear(0.0) } else { depth };
            stencil = if stencil == Load::Keep { Load::Clear(0) } else { stencil };
        }
        let native = hal::DepthAttachment::new(self.attach(view, None, effects)?, depth, stencil);
        let (kept, read_only) = (view.aspects.without(effects.written), effects.written.is_empty());
        let native = native.read_only(read_only).read_only_aspect(kept.single().filter(|_| !read_only));
        self.work.attachments.depth = Some(native.store(effects.store(view)));
        Ok(kept)
    }

    pub(super) fn attach_all(&mut self, device: &DeviceInner, desc: &RenderPassDescriptor<'_>) -> Result<()> {
        if device.caps.strict {
            check_strict(desc)?;
        }
        let attachments = &mut self.work.attachments;
        attachments.colors.clear();
        attachments.places.clear();
        let view_mask = device.view_mask(desc.multiview_mask)?;
        (attachments.depth, attachments.views) = (None, view_mask.max(1));
        ensure_limit!(desc.color_attachments.len(), device.limits, max_color_attachments, "the number of colours");
        let (mut targets, mut read_only, mut samples) =
            (Targets { view_mask, ..Targets::default() }, Aspects::default(), None);
        let mut format = |view: &ViewInner| {
            let (own, pass) = (view.texture.desc.sample_count, *samples.get_or_insert(view.texture.desc.sample_count));
            ensure!(own == pass, Mismatch, "{} has {own} samples, and the pass has {pass}", view.texture.head);
            Ok(Some(view.format))
        };
        for (slot, color) in targets.colors.iter_mut().zip(desc.color_attachments) {
            let Some(color) = color else { continue };
            let view = color.view.get(device)?;
            *slot = format(view)?;
            self.attach_color(device, color, view)?;
        }
        if let Some(target) = &desc.depth_stencil_attachment {
            let view = target.view.get(device)?;
            targets.depth_stencil = format(view)?;
            read_only = self.attach_depth(target, view)?;
        }
        targets.samples = samples.unwrap_or(1);
        check_targets(device, &targets)?;
        self.work.draws = Draws::new(targets, read_only);
        Ok(())
    }
}
