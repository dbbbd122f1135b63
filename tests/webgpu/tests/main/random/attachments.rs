//! The attachments of render passes.

use wgpu::{
    Color, LoadOp, Operations, StoreOp, TextureAspect, TextureDimension, TextureFormat as F, TextureUsages as U,
    TextureViewDimension as V,
};

use super::pipelines::Targets;
use super::program::Program;
use super::scope::Access;
use super::side::{Id, Side};
use super::textures::Desc;
use super::views::View;

#[derive(Clone, Copy, Debug)]
pub struct ColorAttachment {
    view: Id,
    slice: Option<u32>,
    resolve: Option<Id>,
    ops: Operations<Color>,
}

#[derive(Clone, Copy, Debug)]
pub struct DepthAttachment {
    view: Id,
    depth: Option<Operations<f32>>,
    stencil: Option<Operations<u32>>,
}

#[derive(Clone, Debug, Default)]
pub struct Attachments {
    colors: Vec<Option<ColorAttachment>>,
    depth: Option<DepthAttachment>,
    pub size: Option<(u32, u32)>,
}

impl Attachments {
    /// Begins a pass with these attachments, and with the rest of `desc`.
    pub fn begin(
        &self,
        side: &mut Side,
        encoder: Id,
        desc: wgpu::RenderPassDescriptor<'_>,
    ) -> Option<wgpu::RenderPass<'static>> {
        fn stored<V: Copy>(ops: Operations<V>, side: &Side) -> Operations<V> {
            Operations { store: if side.is_stock { StoreOp::Store } else { ops.store }, ..ops }
        }
        let views = |color: &Option<ColorAttachment>| {
            Some((side.optional(color.map(|it| it.view))?, side.optional(color.and_then(|it| it.resolve))?))
        };
        let views = self.colors.iter().map(views).collect::<Option<Vec<_>>>()?;
        let colors = self.colors.iter().zip(&views).map(|(color, (view, resolve))| {
            let (color, view) = color.zip(view.as_ref())?;
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: color.slice,
                resolve_target: resolve.as_ref(),
                ops: stored(color.ops, side),
            })
        });
        let (colors, view) = (colors.collect::<Vec<_>>(), side.optional(self.depth.map(|depth| depth.view))?);
        let depth = self.depth.zip(view.as_ref()).map(|(it, view)| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: it.depth.map(|ops| stored(ops, side)),
            stencil_ops: it.stencil.map(|ops| stored(ops, side)),
        });
        let desc = wgpu::RenderPassDescriptor { color_attachments: &colors, depth_stencil_attachment: depth, ..desc };
        Some(side.encoder(encoder)?.begin_render_pass(&desc).forget_lifetime())
    }

    /// The attachments of passes that clear to zero what these discard.
    pub fn zeroing(&self) -> Vec<Self> {
        fn zeroing<V: Default>(ops: Operations<V>) -> Operations<V> {
            let load = if ops.store == StoreOp::Discard { LoadOp::Clear(V::default()) } else { LoadOp::Load };
            Operations { load, store: StoreOp::Store }
        }
        let colors = self.colors.iter().flatten().filter(|color| color.ops.store == StoreOp::Discard);
        let colors = colors.map(|color| ColorAttachment { resolve: None, ops: zeroing(color.ops), ..*color });
        let depth = self.depth.map(|it| DepthAttachment {
            depth: it.depth.map(zeroing),
            stencil: it.stencil.map(zeroing),
            ..it
        });
        let passes = colors.map(|color| Self { colors: vec![Some(color)], ..Self::default() });
        passes.chain(depth.map(|depth| Self { depth: Some(depth), ..Self::default() })).collect()
    }
}

impl Program<'_> {
    fn operations<V>(&mut self, value: V) -> Operations<V> {
        let load = if self.one_in(3) { LoadOp::Clear(value) } else { LoadOp::Load };
        Operations { load, store: if self.one_in(5) { StoreOp::Discard } else { StoreOp::Store } }
    }

    /// A view to draw to, of the size of the earlier ones.
    fn attachment(&mut self, format: F, samples: u32, size: &mut Option<(u32, u32)>, volume: bool) -> Option<View> {
        let has_size = |extent: wgpu::Extent3d| size.is_none_or(|size| size == (extent.width, extent.height));
        let suits = |desc: &Desc| {
            desc.usage.contains(U::RENDER_ATTACHMENT)
                && desc.sample_count == samples
                && (desc.format == format || desc.view_formats.contains(&format))
                && (volume || desc.dimension == TextureDimension::D2)
                && (0..desc.mip_level_count).filter_map(|mip| desc.mip_level_size(mip)).any(has_size)
        };
        let fits = |view: &View| {
            view.usage.contains(U::RENDER_ATTACHMENT)
                && (view.format, view.mips.len(), view.layers.len()) == (format, 1, 1)
                && matches!(view.dimension, V::D2 | V::D3)
                && (view.aspect == TextureAspect::All || !format.is_combined_depth_stencil_format())
                && has_size(view.size())
        };
        self.scope.seeks_conflict = size.is_some() && self.flaw();
        let view = self.view(Access::Attachment, suits, fits)?;
        self.scope.seeks_conflict = false;
        size.get_or_insert((view.size().width, view.size().height));
        Some(view)
    }

    fn color_attachment(&mut self, format: F, samples: u32, size: &mut Option<(u32, u32)>) -> Option<ColorAttachment> {
        let view = self.attachment(format, samples, size, true)?;
        // Stock wgpu panics at a colour attachment whose format is of depth, or compressed.
        view.texture.desc.format.target_pixel_byte_cost()?;
        self.scope.add(view.used_as(Access::Attachment));
        let slices = view.size().depth_or_array_layers;
        let slice = (view.dimension == V::D3).then(|| self.rng.u32(..slices));
        // Stock wgpu panics if a 3D attachment has no slice.
        let slice = self.or(slice, &[Some(0), Some(slices)]);
        let resolves = format
            .guaranteed_format_features(self.features)
            .flags
            .contains(wgpu::TextureFormatFeatureFlags::MULTISAMPLE_RESOLVE);
        let mut resolve = None;
        if (samples > 1 && resolves && self.rng.bool()) || self.flaw() {
            let samples = self.or(1, &[4]);
            // Stock wgpu panics at a 3D target.
            let target = self.attachment(format, samples, size, false).filter(|view| view.dimension != V::D3)?;
            self.scope.add(target.used_as(Access::Attachment));
            resolve = Some(target.id);
        }
        let is_float = matches!(format.sample_type(None, None), Some(wgpu::TextureSampleType::Float { .. }));
        let [r, g, b, a] = [(); 4].map(|()| f64::from(self.rng.u8(..100)) / if is_float { 64.0 } else { 1.0 });
        Some(ColorAttachment { view: view.id, slice, resolve, ops: self.operations(Color { r, g, b, a }) })
    }

    fn depth_attachment(
        &mut self,
        format: F,
        samples: u32,
        size: &mut Option<(u32, u32)>,
        read_only: [bool; 2],
    ) -> Option<DepthAttachment> {
        let view = self.attachment(format, samples, size, false)?;
        let has = [format.has_depth_aspect(), format.has_stencil_aspect()];
        let written = [0, 1].map(|index| has[index] && !read_only[index]);
        let [depth, stencil] = self.or(written, &[[true; 2], [false; 2]]);
        self.scope.add(view.used_as(if depth || stencil { Access::Attachment } else { Access::Read }));
        // Stock wgpu lets no aspect be sampled while the other is written, though WebGPU does.
        self.scope.off_limits = (has == [true; 2] && depth != stencil).then_some(view.texture.id);
        let value = f32::from(self.rng.u8(..=8)) / 8.0;
        let (value, reference) = (self.or(value, &[1.5, -0.25]), self.rng.u32(..300));
        Some(DepthAttachment {
            view: view.id,
            depth: depth.then(|| self.operations(value)),
            stencil: stencil.then(|| self.operations(reference)),
        })
    }

    pub fn attachments(&mut self, targets: &Targets, read_only: [bool; 2]) -> Option<Attachments> {
        let mut all = Attachments::default();
        if let Some(format) = targets.depth {
            all.depth = Some(self.depth_attachment(format, targets.samples, &mut all.size, read_only)?);
        }
        for &format in &targets.colors {
            let color = format.map(|format| self.color_attachment(format, targets.samples, &mut all.size));
            all.colors.push(color.map_or(Some(None), |color| color.map(Some))?);
        }
        // Null attachments at the end count for nothing in WebGPU, and in stock wgpu they must match a pipeline's.
        match self.flaw_of(2) {
            Some(0) => (all.colors, all.depth) = (vec![None], None),
            Some(_) => all.colors.resize(9, None),
            None => {}
        }
        Some(all)
    }
}
