//! Beginning a render pass, with dynamic rendering.

use std::mem::MaybeUninit;

use ash::vk;
use halcyte_hal::{CommandList as _, *};

use super::CommandList;
use crate::conv;
use crate::resource::ViewRecord;

#[inline]
unsafe fn color_attachment(color: &ColorAttachment) -> vk::RenderingAttachmentInfo<'static> {
    // SAFETY: the caller vouches for the views.
    let (view, resolve) = unsafe { (ViewRecord::of(color.view), color.resolve.map(|view| ViewRecord::of(view))) };
    let mut info = vk::RenderingAttachmentInfo::default()
        .image_view(view.attachment)
        .image_layout(view.attachment_layout)
        .store_op(conv::store_op(color.store));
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
unsafe fn depth_attachments(target: &DepthAttachment) -> [Option<vk::RenderingAttachmentInfo<'static>>; 2] {
    // SAFETY: the caller vouches for the view.
    let view = unsafe { ViewRecord::of(target.view) };
    let mut info = vk::RenderingAttachmentInfo::default().image_view(view.attachment);
    // A store counts as a write even if nothing was drawn, which would race with sampling.
    (info.image_layout, info.store_op) = match target.read_only {
        true => (view.read_layout, vk::AttachmentStoreOp::NONE),
        false => (view.attachment_layout, conv::store_op(target.store)),
    };
    let clear = |depth, stencil| {
        let depth_stencil = vk::ClearDepthStencilValue { depth, stencil };
        info.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(vk::ClearValue { depth_stencil })
    };
    let depth = if let Load::Clear(depth) = target.depth { clear(depth, 0) } else { info };
    let stencil = if let Load::Clear(stencil) = target.stencil { clear(0.0, stencil.into()) } else { info };
    [(vk::ImageAspectFlags::DEPTH, depth), (vk::ImageAspectFlags::STENCIL, stencil)]
        .map(|(aspect, info)| view.aspects.contains(aspect).then_some(info))
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "the interface's contract implies each command's valid usage")]
impl CommandList {
    #[inline(always)]
    pub(super) unsafe fn begin_rendering(&mut self, desc: &RenderPassDesc<'_>) {
        let mut colors = [MaybeUninit::uninit(); 8];
        let count = desc.colors.len().min(colors.len());
        for (slot, color) in colors.iter_mut().zip(desc.colors) {
            slot.write(unsafe { color_attachment(color) });
        }
        let [width, height] = desc.size;
        let area = Rect::new(0, 0, width, height);
        let mut info = vk::RenderingInfo::default().render_area(conv::rect(area)).layer_count(1);
        (info.color_attachment_count, info.p_color_attachments) = (count as u32, colors.as_ptr().cast());
        let tests = desc.depth.as_ref().map(|target| unsafe { depth_attachments(target) });
        if let Some(tests) = &tests {
            [info.p_depth_attachment, info.p_stencil_attachment] =
                tests.each_ref().map(|test| test.as_ref().map_or(std::ptr::null(), std::ptr::from_ref));
        }
        if desc.resumes {
            info.flags |= vk::RenderingFlags::RESUMING;
        }
        if desc.suspends {
            info.flags |= vk::RenderingFlags::SUSPENDING;
        }
        unsafe {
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
}
