//! Beginning and ending a render pass, with dynamic rendering.

use std::mem::MaybeUninit;

use ash::vk;
use halcyte_hal::{CommandList as _, *};

use super::CommandList;
use crate::resource::ViewRecord;
use crate::{Workarounds, conv};

#[inline]
fn store_op(store: Store, workarounds: Workarounds) -> vk::AttachmentStoreOp {
    let discards = store == Store::Discard && !workarounds.contains(Workarounds::STORED_DISCARDS);
    if discards { vk::AttachmentStoreOp::DONT_CARE } else { vk::AttachmentStoreOp::STORE }
}

#[inline]
unsafe fn color_attachment(color: &ColorAttachment, workarounds: Workarounds) -> vk::RenderingAttachmentInfo<'static> {
    // SAFETY: the caller vouches for the views.
    let (view, resolve) = unsafe { (ViewRecord::of(color.view), color.resolve.map(|view| ViewRecord::of(view))) };
    let mut info = vk::RenderingAttachmentInfo::default()
        .image_view(view.attachment)
        .image_layout(view.attachment_layout)
        .store_op(store_op(color.store, workarounds));
    if let Load::Clear(color) = color.load {
        info.load_op = vk::AttachmentLoadOp::CLEAR;
        info.clear_value.color = conv::clear_color(color, view.sample);
    }
    if let Some(target) = resolve {
        // Integers have no mean.
        let mean = view.sample == SampleType::Float;
        info.resolve_mode = if mean { vk::ResolveModeFlags::AVERAGE } else { vk::ResolveModeFlags::SAMPLE_ZERO };
        (info.resolve_image_view, info.resolve_image_layout) = (target.attachment, target.attachment_layout);
    }
    info
}

/// The depth attachment and the stencil attachment, where the format has them.
#[inline]
unsafe fn depth_attachments(
    target: &DepthAttachment,
    workarounds: Workarounds,
) -> [Option<vk::RenderingAttachmentInfo<'static>>; 2] {
    // SAFETY: the caller vouches for the view.
    let view = unsafe { ViewRecord::of(target.view) };
    let mut info = vk::RenderingAttachmentInfo::default().image_view(view.attachment);
    // A store counts as a write even if nothing was drawn, which would race with sampling.
    (info.image_layout, info.store_op) = match target.read_only {
        true => (view.read_layout, vk::AttachmentStoreOp::NONE),
        false => (view.attachment_layout, store_op(target.store, workarounds)),
    };
    if let Some(aspect) = target.read_only_aspect {
        info.image_layout = mixed_layout(view.attachment_layout, aspect);
    }
    let clear = |depth, stencil| {
        let depth_stencil = vk::ClearDepthStencilValue { depth, stencil };
        info.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(vk::ClearValue { depth_stencil })
    };
    let depth = if let Load::Clear(depth) = target.depth { clear(depth, 0) } else { info };
    let stencil = if let Load::Clear(stencil) = target.stencil { clear(0.0, stencil.into()) } else { info };
    [(Aspect::Depth, depth), (Aspect::Stencil, stencil)].map(|(aspect, info)| {
        let info = if target.is_read_only(aspect) { info.store_op(vk::AttachmentStoreOp::NONE) } else { info };
        view.aspects.contains(conv::aspect(aspect)).then_some(info)
    })
}

/// The layout in which one aspect of an attachment is read-only. A view of that aspect alone may name the resting
/// layout in its place. That does not hold for `GENERAL`, so an image that is `usual`ly there stays.
fn mixed_layout(usual: vk::ImageLayout, read_only: Aspect) -> vk::ImageLayout {
    match read_only {
        _ if usual == vk::ImageLayout::GENERAL => usual,
        Aspect::Depth => vk::ImageLayout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
        _ => vk::ImageLayout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
    }
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "the interface's contract implies each command's valid usage")]
impl CommandList {
    #[inline(always)]
    pub(super) unsafe fn begin_rendering(&mut self, desc: &RenderPassDesc<'_>) {
        if desc.view_mask != 0 && self.shared.adapter.workarounds.contains(Workarounds::MASKED_CLEARS) {
            unsafe { self.begin_and_clear(desc) }
        } else {
            unsafe { self.begin_as_described(desc) }
        }
    }

    #[inline(never)]
    unsafe fn begin_and_clear(&mut self, desc: &RenderPassDesc<'_>) {
        let workarounds = self.shared.adapter.workarounds;
        let mut colors = [ColorAttachment::new(ViewId(0), Load::Keep); 8];
        let (mut clears, mut count) = ([vk::ClearAttachment::default(); 10], 0);
        let mut defer = |info: vk::RenderingAttachmentInfo<'_>, aspect_mask, color_attachment| {
            clears[count] = vk::ClearAttachment { aspect_mask, color_attachment, clear_value: info.clear_value };
            count += usize::from(info.load_op == vk::AttachmentLoadOp::CLEAR);
        };
        for (index, (kept, color)) in (0..).zip(colors.iter_mut().zip(desc.colors)) {
            defer(unsafe { color_attachment(color, workarounds) }, vk::ImageAspectFlags::COLOR, index);
            *kept = *color;
            kept.load = Load::Keep;
        }
        let mut loading = *desc;
        loading.colors = &colors[..desc.colors.len()];
        if let Some(target) = &mut loading.depth {
            let tests = unsafe { depth_attachments(target, workarounds) };
            for (info, aspect) in tests.into_iter().zip([Aspect::Depth, Aspect::Stencil]) {
                info.into_iter().for_each(|info| defer(info, conv::aspect(aspect), 0));
            }
            (target.depth, target.stencil) = (Load::Keep, Load::Keep);
        }
        unsafe { self.begin_as_described(&loading) };
        if count > 0 && !desc.resumes {
            let area = vk::ClearRect::default().rect(conv::rect(Rect::new(0, 0, desc.size[0], desc.size[1])));
            unsafe { self.shared.raw.cmd_clear_attachments(self.raw, &clears[..count], &[area.layer_count(1)]) };
        }
    }

    #[inline(always)]
    unsafe fn begin_as_described(&mut self, desc: &RenderPassDesc<'_>) {
        let workarounds = self.shared.adapter.workarounds;
        let mut colors = [MaybeUninit::uninit(); 8];
        let mut count = desc.colors.len().min(colors.len());
        for (slot, color) in colors.iter_mut().zip(desc.colors) {
            slot.write(unsafe { color_attachment(color, workarounds) });
        }
        if count == 0 && workarounds.contains(Workarounds::UNUSED_COLOR) {
            (colors[0], count) = (MaybeUninit::new(vk::RenderingAttachmentInfo::default()), 1);
        }
        let [width, height] = desc.size;
        let area = Rect::new(0, 0, width, height);
        let mut info = vk::RenderingInfo::default()
            .render_area(conv::rect(area))
            .layer_count(desc.layers)
            .view_mask(desc.view_mask);
        (info.color_attachment_count, info.p_color_attachments) = (count as u32, colors.as_ptr().cast());
        let mut tests = desc.depth.as_ref().map(|target| unsafe { depth_attachments(target, workarounds) });
        if let Some(tests) = &mut tests {
            if let Some((view, mode)) = desc.depth.as_ref().and_then(|target| target.resolve) {
                unsafe { self.resolve_depth(tests, view, mode) };
            }
            [info.p_depth_attachment, info.p_stencil_attachment] =
                tests.each_ref().map(|test| test.as_ref().map_or(std::ptr::null(), std::ptr::from_ref));
        }
        let mut rates;
        if let Some(view) = desc.shading_rate_image {
            rates = unsafe { self.attach_shading_rates(view, desc.resumes) };
            info = info.push_next(&mut rates);
        }
        if desc.resumes {
            info.flags |= vk::RenderingFlags::RESUMING;
        }
        if desc.suspends {
            info.flags |= vk::RenderingFlags::SUSPENDING;
        }
        let mixed = desc.depth.as_ref().and_then(|target| Some((target.view, target.read_only_aspect?)));
        self.mixed_depth = mixed.filter(|_| !desc.suspends);
        unsafe {
            if let Some((view, aspect)) = mixed.filter(|_| !desc.resumes) {
                self.change_depth_layout(view, aspect, false);
            }
            self.shared.raw.cmd_begin_rendering(self.raw, &info);
            if self.bound.whole_area != Some([width, height]) {
                self.set_viewport(&Viewport::new(0.0, 0.0, width as f32, height as f32));
                self.set_scissor(area);
                self.bound.whole_area = Some([width, height]);
            }
            if !self.bound.zero_constants {
                self.set_stencil_reference(0);
                self.set_blend_constant([0.0; 4]);
                self.bound.zero_constants = true;
            }
        }
    }

    #[inline(always)]
    pub(super) unsafe fn end_rendering(&mut self) {
        unsafe { self.shared.raw.cmd_end_rendering(self.raw) };
        if let Some((view, aspect)) = self.mixed_depth {
            unsafe { self.change_depth_layout(view, aspect, true) };
        }
    }

    #[cold]
    unsafe fn resolve_depth(
        &self,
        tests: &mut [Option<vk::RenderingAttachmentInfo<'static>>; 2],
        target: ViewId,
        mode: DepthResolve,
    ) {
        let target = unsafe { ViewRecord::of(target) };
        for (info, mode) in tests.iter_mut().zip(self.shared.adapter.resolve_modes(mode)) {
            let Some(info) = info else { continue };
            (info.resolve_mode, info.resolve_image_view) = (mode, target.attachment);
            info.resolve_image_layout = target.attachment_layout;
        }
    }

    /// The caller's barrier made the fragment shader wait. The image is read at an earlier stage, which this chains to it.
    #[cold]
    unsafe fn attach_shading_rates(
        &mut self,
        view: ViewId,
        resumes: bool,
    ) -> vk::RenderingFragmentShadingRateAttachmentInfoKHR<'static> {
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::FRAGMENT_SHADER)
            .dst_stage_mask(vk::PipelineStageFlags2::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
            .dst_access_mask(vk::AccessFlags2::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR)];
        if !resumes {
            let info = vk::DependencyInfo::default().memory_barriers(&barriers);
            unsafe { self.shared.raw.cmd_pipeline_barrier2(self.raw, &info) };
        }
        let (view, tile) = (unsafe { ViewRecord::of(view) }, self.shared.adapter.info.limits.shading_rate_tile);
        vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
            .image_view(view.shader)
            .image_layout(view.read_layout)
            .shading_rate_attachment_texel_size(vk::Extent2D { width: tile, height: tile })
    }

    /// Takes an attachment with one read-only aspect into its layout, or at the `end` of the pass out of it.
    #[cold]
    unsafe fn change_depth_layout(&mut self, view: ViewId, read_only: Aspect, end: bool) {
        let view = unsafe { ViewRecord::of(view) };
        let (usual, mixed) = (view.attachment_layout, mixed_layout(view.attachment_layout, read_only));
        let scope = self.scope(Access::DEPTH | Access::VERTEX_READ | Access::FRAGMENT_READ);
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(scope.stages)
            .src_access_mask(scope.writes)
            .dst_stage_mask(scope.stages)
            .dst_access_mask(scope.reads | scope.writes)
            .old_layout(if end { mixed } else { usual })
            .new_layout(if end { usual } else { mixed })
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(view.image)
            .subresource_range(conv::subresources(view.range, view.aspects))];
        let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        unsafe { self.shared.raw.cmd_pipeline_barrier2(self.raw, &info) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_discard_reaches_the_driver_unless_that_hangs_on_it() {
        use vk::AttachmentStoreOp as Op;
        let ops = |workarounds| [Store::Keep, Store::Discard].map(|store| store_op(store, workarounds));
        assert_eq!(ops(Workarounds::empty()), [Op::STORE, Op::DONT_CARE]);
        assert_eq!(ops(Workarounds::STORED_DISCARDS), [Op::STORE; 2]);
    }

    #[test]
    fn a_read_only_aspect_is_in_a_layout_that_its_descriptor_matches() {
        use vk::{ImageLayout as L, ImageUsageFlags as U};
        let layouts = |general| {
            let usage = conv::layout_usage(U::DEPTH_STENCIL_ATTACHMENT | U::SAMPLED, general);
            let [sampled, usual] = [State::Read, State::Attachment].map(|state| conv::layout(state, usage, false));
            [sampled, mixed_layout(usual, Aspect::Depth), mixed_layout(usual, Aspect::Stencil)]
        };
        let optimal = [
            L::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
            L::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
            L::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        ];
        assert_eq!([layouts(false), layouts(true)], [optimal, [L::GENERAL; 3]]);
    }
}
