//! The start and the end of a render pass: binding, clearing and resolving its attachments.
//!
//! Attachments are bound with `OMSetRenderTargets`, so each part of a split pass simply binds them again.

use halcyte_hal::{Aspect, DepthAttachment, Load, RenderPassDesc, SampleType, TextureRegion, ViewId};
use windows::Win32::Graphics::Direct3D12::*;

use super::{CommandList, scratch};
use crate::barrier::{self, States, Step};
use crate::conv;
use crate::resource::{Record, Texture, View};

/// What is left to do when the pass ends.
#[derive(Default)]
pub struct PassEnd {
    /// Sources and their targets.
    resolves: Vec<[ViewId; 2]>,
    read_only_depth: Option<ViewId>,
    /// The step that makes a read-only plane writable again.
    plane: Option<Step>,
}

impl CommandList {
    pub(super) unsafe fn bind_attachments(&mut self, desc: &RenderPassDesc<'_>) {
        let read_only_depth = desc.depth.filter(|depth| depth.read_only).map(|depth| depth.view);
        let plane = desc.depth.and_then(|depth| Some(unsafe { plane_steps(depth.view, depth.read_only_aspect?) }));
        self.pass_end.plane = plane.map(|[_, back]| back).filter(|_| !desc.suspends);
        self.pass_end.resolves.clear();
        self.pass_end.read_only_depth = read_only_depth.filter(|_| !desc.suspends);
        if !desc.suspends {
            self.pass_end.resolves.extend(desc.colors.iter().filter_map(|color| Some([color.view, color.resolve?])));
        }
        unsafe {
            if !desc.resumes {
                for color in desc.colors {
                    if let Load::Clear(value) = color.load {
                        self.clear_color(View::get(color.view), value, desc.size);
                    }
                }
                match desc.depth {
                    Some(depth) if depth.read_only => self.step_read_only_depth(depth.view, false),
                    Some(depth) => self.clear_depth(&depth),
                    None => {}
                }
                if let Some([there, _]) = plane {
                    self.step(there);
                }
                self.flush_steps();
            }
            let mut colors = [D3D12_CPU_DESCRIPTOR_HANDLE::default(); D3D12_SIMULTANEOUS_RENDER_TARGET_COUNT as usize];
            colors.iter_mut().zip(desc.colors).for_each(|(handle, color)| *handle = View::get(color.view).attachment);
            let depth = desc.depth.map(|depth| {
                let view = View::get(depth.view);
                match depth.read_only_aspect {
                    Some(aspect) => &raw const view.mixed[usize::from(aspect == Aspect::Stencil)],
                    None if depth.read_only => &raw const view.read_only,
                    None => &raw const view.attachment,
                }
            });
            self.raw.OMSetRenderTargets(desc.colors.len() as u32, Some(colors.as_ptr()), false, depth);
        }
    }

    pub(super) unsafe fn finish_attachments(&mut self) {
        let resolves = std::mem::take(&mut self.pass_end.resolves);
        unsafe {
            let step_all = |list: &mut Self, leg: usize| {
                for &[source, target] in &resolves {
                    list.step(detour(View::get(source), States::RESOLVE_SOURCE)[leg]);
                    list.step(detour(View::get(target), States::RESOLVE_DEST)[leg]);
                }
                list.flush_steps();
            };
            step_all(self, 0);
            for views in &resolves {
                let [source, target] = views.map(|view| View::get(view));
                let [from, to] = [source, target].map(|view| &Texture::get(view.desc.texture).backed.raw);
                self.raw.ResolveSubresource(to, subresource(target), from, 0, conv::typed(source.desc.format));
            }
            if let Some(view) = self.pass_end.read_only_depth {
                self.step_read_only_depth(view, true);
            }
            if let Some(back) = self.pass_end.plane {
                self.step(back);
            }
            step_all(self, 1);
        }
        self.pass_end.resolves = resolves;
    }

    unsafe fn step_read_only_depth(&mut self, view: ViewId, end: bool) {
        unsafe {
            let desc = &View::get(view).desc;
            barrier::read_only_depth(desc.texture, &Texture::get(desc.texture).traits, desc.range, end, |step| {
                self.step(step)
            });
        }
    }

    unsafe fn clear_depth(&mut self, attachment: &DepthAttachment) {
        let view = unsafe { View::get(attachment.view) };
        let (mut flags, mut depth, mut stencil) = (D3D12_CLEAR_FLAGS(0), 0.0, 0);
        if let (Load::Clear(value), true) = (attachment.depth, view.desc.format.has(Aspect::Depth)) {
            (flags, depth) = (flags | D3D12_CLEAR_FLAG_DEPTH, value);
        }
        if let (Load::Clear(value), true) = (attachment.stencil, view.desc.format.has(Aspect::Stencil)) {
            (flags, stencil) = (flags | D3D12_CLEAR_FLAG_STENCIL, value);
        }
        if flags.0 != 0 {
            unsafe { self.raw.ClearDepthStencilView(view.attachment, flags, depth, stencil, None) }
        }
    }

    unsafe fn clear_color(&mut self, view: &View, value: [f64; 4], size: [u32; 2]) {
        let format = view.desc.format;
        let (channels, sample) = (format.channels() as usize, format.sample_type(Aspect::Color));
        // The native clear takes floats, which hold integers of only 24 bits.
        let rounded = sample != SampleType::Float
            && format.block_bytes(Aspect::Color) == 4 * format.channels()
            && value[..channels].iter().any(|&channel| f64::from(channel.trunc() as f32) != channel.trunc());
        unsafe {
            if rounded && !Texture::get(view.desc.texture).multisampled {
                let texel = value
                    .map(|channel| if sample == SampleType::Uint { channel as u32 } else { channel as i32 as u32 });
                self.fill(view, &texel[..channels], size);
            } else {
                self.raw.ClearRenderTargetView(view.attachment, &value.map(|channel| channel as f32), None);
            }
        }
    }

    /// Clears by copying one tile of `texel`s all over the attachment.
    #[cold]
    unsafe fn fill(&mut self, view: &View, texel: &[u32], [width, height]: [u32; 2]) {
        const PITCH: u32 = 1024;
        let (across, down) = (PITCH / size_of_val(texel) as u32, scratch::BLOCK as u32 / PITCH);
        let Some((buffer, offset)) = self.upload(texel, (across * down) as usize) else { return };
        let whole = TextureRegion::new(view.desc.texture, [0; 3])
            .mip(view.desc.range.base_mip)
            .layer(view.desc.range.base_layer);
        unsafe {
            let [there, back] = detour(view, States::COPY_DEST);
            self.step(there);
            self.flush_steps();
            for y in (0..height).step_by(down as usize) {
                for x in (0..width).step_by(across as usize) {
                    let mut tile = whole.origin([x, y, view.desc.slice]);
                    tile.size = [across.min(width - x), down.min(height - y), 1];
                    self.upload_from(buffer, offset, PITCH, &tile);
                }
            }
            self.step(back);
        }
    }
}

unsafe fn subresource(view: &View) -> u32 {
    unsafe { Texture::get(view.desc.texture) }.traits.subresource(
        view.desc.range.base_mip,
        view.desc.range.base_layer,
        0,
    )
}

unsafe fn plane_steps(view: ViewId, aspect: Aspect) -> [Step; 2] {
    let desc = &unsafe { View::get(view) }.desc;
    let (traits, plane) = (&unsafe { Texture::get(desc.texture) }.traits, (aspect == Aspect::Stencil).into());
    barrier::read_only_plane(desc.texture, traits.subresource(desc.range.base_mip, desc.range.base_layer, plane))
}

unsafe fn detour(view: &View, states: States) -> [Step; 2] {
    barrier::attachment_detour(view.desc.texture, unsafe { subresource(view) }, states)
}
