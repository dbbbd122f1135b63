//! Render passes, and the state inside one.

use halcyte::{RenderPass, Usage, Use};

use crate::abi::*;
use crate::buffer::Span;
use crate::encoder::Encoder;
use crate::readback::queries;
use crate::texture::Texture;

/// Its encoder knows its handle, is not used while that is live, and ends it before it goes.
pub struct Pass(pub RenderPass<'static>);

#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    Clear,
    Keep,
}

enums! {
    /// What an attachment holds when a pass begins.
    Load from 0 { Clear, Keep }
}

structs!(
    /// A colour attachment: one mip of one layer. By default it is cleared to zeros.
    struct ColorAttachment {
        texture: Handle<Texture>,
        /// If it is given, it gets the mean of each texel's samples.
        resolve: Handle<Texture>,
        /// A linear colour, or integers.
        clear: [f64; 4],
        load: Enum<Load>,
        reserved: Reserved<2>,
    }

    /// A depth and stencil attachment. By default its depth is cleared to 1, and its stencil to 0.
    struct DepthAttachment {
        /// By default there is no such attachment.
        texture: Handle<Texture>,
        /// Another depth to clear to.
        clear: In<f32>,
        load: Enum<Load>,
        stencil_load: Enum<Load>,
        clear_stencil: u8,
        /// The pass keeps it and only tests against it, and so may also sample it.
        read_only: Bool,
        reserved: Reserved<2>,
    }

    /// A render pass: its attachments, which have one size and sample count, and anything else that it writes.
    struct PassDesc {
        colors: Array<ColorAttachment>,
        color_count: usize,
        depth: DepthAttachment,
        /// Its name in errors and in tools.
        label: Text,
        /// The spans that its shaders write.
        written_spans: Array<Span>,
        written_span_count: usize,
        /// The storage textures that its shaders write.
        written_textures: Array<Handle<Texture>>,
        written_texture_count: usize,
        /// The encoder's occlusion queries that it may begin, once each.
        first_query: u32,
        query_count: u32,
        reserved: Reserved,
    }
);

impl ColorAttachment {
    fn get(&self) -> Result<halcyte::ColorAttachment<'_>> {
        let color = halcyte::ColorAttachment::new(&self.texture.get()?.view);
        let color = self.resolve.optional()?.map_or(color, |target| color.resolve(&target.view));
        Ok(if self.load.get()? == Load::Clear { color.clear(self.clear) } else { color })
    }
}

impl DepthAttachment {
    fn get(&self) -> Result<Option<halcyte::DepthAttachment<'_>>> {
        let Some(Texture { view, .. }) = self.texture.optional()? else { return Ok(None) };
        let mut depth = halcyte::DepthAttachment::new(view);
        let [load, stencil_load] = [self.load.get()?, self.stencil_load.get()?];
        if self.read_only.get() {
            return Ok(Some(depth.read_only()));
        }
        if load == Load::Clear && view.format().has(halcyte::Aspect::Depth) {
            depth = depth.clear(*self.clear.optional("clear")?.unwrap_or(&1.0));
        }
        if stencil_load == Load::Clear && view.format().has(halcyte::Aspect::Stencil) {
            depth = depth.clear_stencil(self.clear_stencil);
        }
        Ok(Some(depth))
    }
}

impl PassDesc {
    fn with<T>(&self, begin: impl FnOnce(&halcyte::RenderPassDesc<'_>) -> halcyte::Result<T>) -> Result<T> {
        let colors = self.colors.slice(self.color_count, "colors")?;
        let colors = colors.iter().map(ColorAttachment::get).collect::<Result<Vec<_>>>()?;
        let spans = self.written_spans.slice(self.written_span_count, "written_spans")?.iter();
        let textures = self.written_textures.slice(self.written_texture_count, "written_textures")?.iter();
        let writes = spans
            .map(|span| Ok(Use::buffer(span.get()?, Usage::RenderWrite)))
            .chain(textures.map(|texture| Ok(Use::texture(&texture.get()?.view, Usage::RenderWrite))))
            .collect::<Result<Vec<_>>>()?;
        let desc = halcyte::RenderPassDesc::new(&colors)
            .label(self.label.or_empty("label")?)
            .writes(&writes)
            .occlusion_queries(queries(self.first_query, self.query_count)?);
        Ok(begin(&self.depth.get()?.map_or(desc, |depth| desc.depth(depth)))?)
    }
}

impl Encoder {
    fn adopt(&mut self, pass: RenderPass<'static>) -> Result<Handle<Pass>> {
        Handle::new(Pass(pass)).inspect(|pass| self.passes.push(*pass))
    }
}

functions!(
    /// Begins a render pass. The encoder takes no other command until it ends.
    fn halcyte_pass_begin(encoder: Handle<Encoder>, desc: In<PassDesc>, out: Out<Handle<Pass>>) {
        out.fill(|| {
            let encoder = encoder.get_mut()?;
            let raw = encoder.raw()?;
            encoder.adopt(desc.get("desc")?.with(|desc| halcyte::Encoder::render_pass(raw, desc))?)
        })
    }

    /// Begins one pass in `count` parts, which threads can record at once, and which are drawn in order. `out` has room
    /// for that many. End each on the thread that recorded it. Those threads use the encoder until they have ended
    /// their parts, so wait for that before the next call on it.
    fn halcyte_pass_begin_split(encoder: Handle<Encoder>, desc: In<PassDesc>, count: usize, out: Out<Handle<Pass>>) {
        out.fill_all(count, || {
            let encoder = encoder.get_mut()?;
            let raw = encoder.raw()?;
            let parts = desc.get("desc")?.with(|desc| halcyte::Encoder::split_render_pass(raw, desc, count))?;
            parts.map(|part| encoder.adopt(part)).collect::<Result<_>>().inspect_err(|_| encoder.end_passes())
        })
    }

    /// Ends a pass, and releases it.
    fn halcyte_pass_end(pass: Handle<Pass>) {
        pass.take().map(drop)
    }

    /// Sets the rectangle and the depths that clip space maps to. It starts as all of the attachments.
    fn halcyte_pass_set_viewport(
        pass: Handle<Pass>,
        x: f32,
        y: f32,
        width: f32,
        height: f32,
        min_depth: f32,
        max_depth: f32,
    ) {
        Ok(pass.get_mut()?.0.set_viewport(halcyte::Viewport { x, y, width, height, min_depth, max_depth })?)
    }

    /// Sets the rectangle outside which nothing is drawn.
    fn halcyte_pass_set_scissor(pass: Handle<Pass>, x: u32, y: u32, width: u32, height: u32) {
        Ok(pass.get_mut()?.0.set_scissor(halcyte::Rect::new(x, y, width, height))?)
    }

    /// Sets the value that the stencil test compares and writes. It starts as 0.
    fn halcyte_pass_set_stencil_reference(pass: Handle<Pass>, reference: u8) {
        Ok(pass.get_mut()?.0.set_stencil_reference(reference)?)
    }

    /// Sets the colour of HALCYTE_BLEND_FACTOR_CONSTANT. It starts as zeros.
    fn halcyte_pass_set_blend_constant(pass: Handle<Pass>, red: f32, green: f32, blue: f32, alpha: f32) {
        Ok(pass.get_mut()?.0.set_blend_constant([red, green, blue, alpha])?)
    }

    /// Begins to count the samples that pass the depth and stencil tests. It ends any other query.
    fn halcyte_pass_begin_occlusion_query(pass: Handle<Pass>, query: u32) {
        Ok(pass.get_mut()?.0.begin_occlusion_query(query)?)
    }

    /// Ends the active occlusion query, if there is one.
    fn halcyte_pass_end_occlusion_query(pass: Handle<Pass>) {
        pass.get_mut()?.0.end_occlusion_query();
        Ok(())
    }

    /// Opens a debug group in the pass.
    fn halcyte_pass_push_debug_group(pass: Handle<Pass>, label: Text) {
        pass.get_mut()?.0.push_debug_group(label.get("label")?);
        Ok(())
    }

    /// Closes the innermost group that was opened in the pass.
    fn halcyte_pass_pop_debug_group(pass: Handle<Pass>) {
        Ok(pass.get_mut()?.0.pop_debug_group()?)
    }
);
