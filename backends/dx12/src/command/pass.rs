//! The start and the end of a render pass: binding, clearing and resolving its attachments.
//!
//! Attachments are bound with `OMSetRenderTargets`, so each part of a split pass simply binds them again.

use halcyte_hal::{Aspect, DepthAttachment, DepthResolve, Load, RenderPassDesc, SampleType, TextureRegion, ViewId};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::{CommandList, scratch};
use crate::barrier::{self, States, Step};
use crate::resource::{Record, Texture, View};
use crate::{conv, format};

/// What is left to do when the pass ends.
#[derive(Default)]
pub struct PassEnd {
    /// Sources and their targets, with the mode of one that has depth.
    resolves: Vec<([ViewId; 2], Option<DepthResolve>)>,
    read_only_depth: Option<ViewId>,
    /// The steps that make a read-only plane writable again, and that put a shading rate image to rest.
    steps: Vec<Step>,
    has_rate_image: bool,
}

impl CommandList {
    pub(super) unsafe fn bind_attachments(&mut self, desc: &RenderPassDesc<'_>) {
        let read_only_depth = desc.depth.filter(|depth| depth.read_only).map(|depth| depth.view);
        self.pass_end.steps.clear();
        self.pass_end.resolves.clear();
        self.pass_end.read_only_depth = read_only_depth.filter(|_| !desc.suspends);
        self.pass_end.has_rate_image = desc.shading_rate_image.is_some();
        if !desc.suspends {
            let colors = desc.colors.iter().filter_map(|color| Some(([color.view, color.resolve?], None)));
            let depth = desc.depth.and_then(|depth| depth.resolve.map(|(to, mode)| ([depth.view, to], Some(mode))));
            self.pass_end.resolves.extend(colors.chain(depth));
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
            }
            if let Some(DepthAttachment { view, read_only_aspect: Some(aspect), .. }) = desc.depth {
                let view = View::get(view);
                for plane in subresources(view, aspect) {
                    self.step_around_pass(desc, barrier::read_only_plane(view.desc.texture, plane));
                }
            }
            if let Some(texture) = desc.shading_rate_image.map(|view| View::get(view).desc.texture) {
                self.step_around_pass(desc, barrier::shading_rate_source(texture));
                self.set_rate_image(Some(&Texture::get(texture).backed.raw));
            }
            self.flush_steps();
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

    /// Takes the first step before the pass's first part, and the second after its last.
    unsafe fn step_around_pass(&mut self, desc: &RenderPassDesc<'_>, [there, back]: [Step; 2]) {
        if !desc.resumes {
            unsafe { self.step(there) };
        }
        self.pass_end.steps.extend((!desc.suspends).then_some(back));
    }

    #[cold]
    unsafe fn set_rate_image(&self, image: Option<&ID3D12Resource>) {
        if let Ok(list) = self.raw.cast::<ID3D12GraphicsCommandList5>() {
            unsafe { list.RSSetShadingRateImage(image) }
        }
    }

    pub(super) unsafe fn finish_attachments(&mut self) {
        let resolves = std::mem::take(&mut self.pass_end.resolves);
        unsafe {
            let step_all = |list: &mut Self, leg: usize| {
                for (views, _) in &resolves {
                    for (&view, states) in views.iter().zip([States::RESOLVE_SOURCE, States::RESOLVE_DEST]) {
                        detours(View::get(view), states).for_each(|steps| list.step(steps[leg]));
                    }
                }
                list.flush_steps();
            };
            if self.pass_end.has_rate_image {
                self.set_rate_image(None);
            }
            step_all(self, 0);
            resolves.iter().for_each(|&(views, mode)| self.resolve(views.map(|view| View::get(view)), mode));
            if let Some(view) = self.pass_end.read_only_depth {
                self.step_read_only_depth(view, true);
            }
            while let Some(back) = self.pass_end.steps.pop() {
                self.step(back);
            }
            step_all(self, 1);
        }
        self.pass_end.resolves = resolves;
    }

    unsafe fn resolve(&self, [source, target]: [&View; 2], depth: Option<DepthResolve>) {
        let textures = [source, target].map(|view| unsafe { Texture::get(view.desc.texture) });
        let ([from, to], formats) = (textures.map(|each| &each.backed.raw), textures.map(|each| each.native_format));
        let (own, regions) =
            (source.desc.format, depth.and_then(|_| self.raw.cast::<ID3D12GraphicsCommandList1>().ok()));
        let mode = if depth == Some(DepthResolve::Min) { D3D12_RESOLVE_MODE_MIN } else { D3D12_RESOLVE_MODE_MAX };
        for &aspect in own.aspects() {
            let plane = conv::dxgi(format::resolved(own, aspect, formats));
            unsafe {
                for (read, written) in subresources(source, aspect).zip(subresources(target, aspect)) {
                    match &regions {
                        Some(list) => list.ResolveSubresourceRegion(to, written, 0, 0, from, read, None, plane, mode),
                        None => self.raw.ResolveSubresource(to, written, from, read, conv::typed(own)),
                    }
                }
            }
        }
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
        let whole = TextureRegion::new(view.desc.texture, [0; 3]).mip(view.desc.range.base_mip);
        let slices = view.desc.slice..view.desc.slice + view.desc.slices;
        let pictures = view.desc.range.layers().flat_map(|layer| slices.clone().map(move |slice| (layer, slice)));
        unsafe {
            detours(view, States::COPY_DEST).for_each(|[there, _]| self.step(there));
            self.flush_steps();
            for (layer, slice) in pictures {
                for y in (0..height).step_by(down as usize) {
                    for x in (0..width).step_by(across as usize) {
                        let mut tile = whole.layer(layer).origin([x, y, slice]);
                        tile.size = [across.min(width - x), down.min(height - y), 1];
                        self.upload_from(buffer, offset, PITCH, &tile);
                    }
                }
            }
            detours(view, States::COPY_DEST).for_each(|[_, back]| self.step(back));
        }
    }
}

/// Direct3D's number for one aspect of each of an attachment's layers.
unsafe fn subresources(view: &View, aspect: Aspect) -> impl Iterator<Item = u32> {
    let (traits, range) = (unsafe { Texture::get(view.desc.texture) }.traits, view.desc.range);
    range.layers().map(move |layer| traits.subresource(range.base_mip, layer, (aspect == Aspect::Stencil).into()))
}

/// The steps that take all of an attachment into `states`, each with the step that brings it back.
unsafe fn detours(view: &View, states: States) -> impl Iterator<Item = [Step; 2]> {
    view.desc.format.aspects().iter().flat_map(move |&aspect| {
        let detour = if aspect == Aspect::Color { barrier::attachment_detour } else { barrier::depth_detour };
        unsafe { subresources(view, aspect) }.map(move |subresource| detour(view.desc.texture, subresource, states))
    })
}
