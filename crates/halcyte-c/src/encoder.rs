//! Encoders, and their commands outside passes.

use std::ptr::NonNull;

use halcyte::{Filter, Queue};

use crate::abi::*;
use crate::buffer::{Buffer, Span};
use crate::device::Device;
use crate::pass::Pass;
use crate::pipeline::ComputePipeline;
use crate::texture::{Region, Texture};

pub struct Encoder {
    /// It is behind a pointer, since passes borrow it while this struct is in use.
    raw: NonNull<halcyte::Encoder>,
    /// Whether `raw` is a box of its own, and not lent to a recording's callback.
    owned: bool,
    /// The last pass, or its parts. While any of these is live, it borrows `raw`.
    pub passes: Vec<Handle<Pass>>,
}

impl Encoder {
    /// # Safety
    ///
    /// The result is dropped before `raw` is used again.
    pub unsafe fn lent(raw: &mut halcyte::Encoder) -> Self {
        Self { raw: raw.into(), owned: false, passes: Vec::new() }
    }

    pub fn has_open_pass(&self) -> bool {
        self.passes.iter().any(|pass| pass.is_live())
    }

    pub fn end_passes(&mut self) {
        self.passes.drain(..).for_each(|pass| drop(pass.try_take()));
    }

    /// The encoder, until the end of this call or of the passes that the call puts in `passes`.
    #[inline]
    pub fn raw<'a>(&mut self) -> Result<&'a mut halcyte::Encoder> {
        if self.has_open_pass() {
            return Err(invalid("the encoder has an open pass: call halcyte_pass_end first"));
        }
        self.passes.clear();
        // SAFETY: it is alive, and no pass borrows it.
        Ok(unsafe { self.raw.as_mut() })
    }

    fn check_owned(&self) -> Result {
        self.owned.then_some(()).ok_or_else(|| invalid("a recording's encoder cannot be submitted or released"))
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        self.end_passes();
        if self.owned {
            // SAFETY: it was boxed for this struct, and its passes have ended.
            drop(unsafe { Box::from_raw(self.raw.as_ptr()) });
        }
    }
}

impl Handle<Encoder> {
    #[inline]
    pub fn raw<'a>(self) -> Result<&'a mut halcyte::Encoder> {
        self.get_mut()?.raw()
    }

    pub fn check_finished(self) -> Result {
        let encoder = self.get_mut()?;
        encoder.check_owned().and_then(|()| encoder.raw().map(drop))
    }

    /// Ends the handle, for a submit.
    pub fn finish(self) -> Result<halcyte::Encoder> {
        self.check_finished()?;
        let mut encoder = self.take()?;
        encoder.owned = false;
        // SAFETY: it was a box that nothing borrows, and is no longer owned there.
        Ok(*unsafe { Box::from_raw(encoder.raw.as_ptr()) })
    }
}

functions!(
    /// Begins an encoder, which puts a barrier wherever one command depends on another.
    fn halcyte_encoder_create(device: Handle<Device>, queue: Enum<Queue>, out: Out<Handle<Encoder>>) {
        out.fill(|| {
            let raw = Box::leak(Box::new(device.get()?.raw.encoder_on(queue.get()?)?));
            Handle::new(Encoder { raw: raw.into(), owned: true, passes: Vec::new() })
        })
    }

    /// Discards an encoder that has not been submitted, and ends any pass that it has open.
    fn halcyte_encoder_release(encoder: Handle<Encoder>) {
        if !encoder.is_null() {
            encoder.get_mut()?.check_owned()?;
        }
        encoder.release()
    }

    /// Runs this many workgroups. `args` is a struct like the shader's, of `size` bytes.
    fn halcyte_dispatch(
        encoder: Handle<Encoder>,
        pipeline: Handle<ComputePipeline>,
        args: Bytes,
        size: usize,
        x: u32,
        y: u32,
        z: u32,
    ) {
        let (encoder, pipeline) = (encoder.raw()?, pipeline.get()?);
        Ok(encoder.dispatch(&pipeline.raw, &pipeline.layout.args(&args, size)?, [x, y, z])?)
    }

    /// Runs enough workgroups for this many threads.
    fn halcyte_dispatch_threads(
        encoder: Handle<Encoder>,
        pipeline: Handle<ComputePipeline>,
        args: Bytes,
        size: usize,
        x: u32,
        y: u32,
        z: u32,
    ) {
        let (encoder, pipeline) = (encoder.raw()?, pipeline.get()?);
        Ok(encoder.dispatch_threads(&pipeline.raw, &pipeline.layout.args(&args, size)?, [x, y, z])?)
    }

    /// Runs as many workgroups as the first three uint32_t of `groups` say.
    fn halcyte_dispatch_indirect(
        encoder: Handle<Encoder>,
        pipeline: Handle<ComputePipeline>,
        args: Bytes,
        size: usize,
        groups: Span,
    ) {
        let (encoder, pipeline) = (encoder.raw()?, pipeline.get()?);
        let groups = groups.get()?.slice(..12)?.cast()?.into();
        Ok(encoder.dispatch_indirect(&pipeline.raw, &pipeline.layout.args(&args, size)?, groups)?)
    }

    /// Writes bytes to a buffer, in command order.
    fn halcyte_write_buffer(encoder: Handle<Encoder>, buffer: Handle<Buffer>, offset: u64, data: Bytes, size: usize) {
        Ok(encoder.raw()?.write(buffer.get()?.bytes(offset, size as u64)?, data.get(size, "data")?)?)
    }

    /// Copies bytes between buffers, or within one.
    fn halcyte_copy_buffer(encoder: Handle<Encoder>, source: Span, target: Span) {
        Ok(encoder.raw()?.copy(source.read()?, target.get()?)?)
    }

    /// Sets bytes to zero.
    fn halcyte_clear_buffer(encoder: Handle<Encoder>, target: Span) {
        Ok(encoder.raw()?.clear(target.get()?)?)
    }

    /// Writes texels, in command order.
    fn halcyte_write_texture(encoder: Handle<Encoder>, target: In<Region>, data: Bytes, size: usize) {
        Ok(encoder.raw()?.write_texture(target.get("target")?.get()?, data.get(size, "data")?)?)
    }

    /// Copies texels from a buffer.
    fn halcyte_copy_to_texture(encoder: Handle<Encoder>, source: Span, target: In<Region>) {
        Ok(encoder.raw()?.copy_to_texture(source.read::<u8>()?, target.get("target")?.get()?)?)
    }

    /// Copies texels to a buffer.
    fn halcyte_copy_from_texture(encoder: Handle<Encoder>, source: In<Region>, target: Span) {
        Ok(encoder.raw()?.copy_from_texture(source.get("source")?.get()?, target.get()?)?)
    }

    /// Copies texels between textures.
    fn halcyte_copy_texture(encoder: Handle<Encoder>, source: In<Region>, target: In<Region>) {
        Ok(encoder.raw()?.copy_texture(source.get("source")?.get()?, target.get("target")?.get()?)?)
    }

    /// Sets a texture or a view to zero.
    fn halcyte_clear_texture(encoder: Handle<Encoder>, texture: Handle<Texture>) {
        Ok(encoder.raw()?.clear_texture(&texture.get()?.view)?)
    }

    /// Copies a texture or a view to one of another size or format.
    fn halcyte_blit(encoder: Handle<Encoder>, source: Handle<Texture>, target: Handle<Texture>, filter: Enum<Filter>) {
        Ok(encoder.raw()?.blit(&source.get()?.view, &target.get()?.view, filter.get()?)?)
    }

    /// Fills each mip but the first from the one before it.
    fn halcyte_generate_mips(encoder: Handle<Encoder>, texture: Handle<Texture>) {
        Ok(encoder.raw()?.generate_mips(&texture.get()?.view)?)
    }

    /// Opens a debug group, which tools such as RenderDoc show.
    fn halcyte_push_debug_group(encoder: Handle<Encoder>, label: Text) {
        encoder.raw()?.push_debug_group(label.get("label")?);
        Ok(())
    }

    /// Closes the innermost debug group.
    fn halcyte_pop_debug_group(encoder: Handle<Encoder>) {
        Ok(encoder.raw()?.pop_debug_group()?)
    }
);
