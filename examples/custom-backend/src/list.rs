//! Recording. Every command becomes runs of bytes to copy or to zero.

use halcyte_hal::*;

use crate::memory::{Bytes, Texture, from_id};

pub enum Step {
    Copy { from: *const u8, to: *mut u8, length: usize },
    Zero { to: *mut u8, length: usize },
}

#[derive(Default)]
pub struct HostList {
    pub steps: Vec<Step>,
}

// SAFETY: the pointers are followed only by a submit, and the interface's contract keeps them valid until then.
unsafe impl Send for HostList {}

/// # Safety
///
/// The buffer is alive.
unsafe fn address(buffer: BufferId, offset: u64) -> *mut u8 {
    // SAFETY: a live buffer's id points to its record.
    unsafe { &*from_id::<Bytes>(buffer.0) }.at(offset)
}

/// # Safety
///
/// The texture is alive.
unsafe fn rows(region: &TextureRegion) -> impl Iterator<Item = (*mut u8, usize)> {
    // SAFETY: a live texture's id points to its record.
    unsafe { &*from_id::<Texture>(region.texture.0) }.rows(region)
}

// SAFETY: each step covers just the bytes that its command names.
#[allow(unsafe_op_in_unsafe_fn, reason = "the contract of every method says that its ids are alive")]
unsafe impl CommandList for HostList {
    unsafe fn begin(&mut self, _desc: &ListDesc) -> Result<()> {
        // This keeps the vector's memory, so a list that is reused allocates nothing.
        self.steps.clear();
        Ok(())
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        Ok(CommandsId(std::ptr::from_ref(self).expose_provenance() as u64))
    }

    // Steps run one after another, and a texture has one layout, so there is nothing to order or to change.
    unsafe fn barrier(&mut self, _barrier: &Barrier<'_>) {}

    unsafe fn copy_buffer(&mut self, source: BufferRange, target: BufferId, target_offset: u64) {
        let (from, to) = (address(source.buffer, source.offset), address(target, target_offset));
        self.steps.push(Step::Copy { from, to, length: source.size as usize });
    }

    unsafe fn zero_buffers(&mut self, ranges: &[BufferRange]) {
        for range in ranges {
            self.steps.push(Step::Zero { to: address(range.buffer, range.offset), length: range.size as usize });
        }
    }

    unsafe fn copy_buffer_to_texture(&mut self, copy: &BufferTextureCopy) {
        for (row, (to, length)) in (0..).zip(rows(&copy.region)) {
            let from = address(copy.buffer, copy.offset + row * u64::from(copy.row_pitch));
            self.steps.push(Step::Copy { from, to, length });
        }
    }

    unsafe fn copy_texture_to_buffer(&mut self, copy: &BufferTextureCopy) {
        for (row, (from, length)) in (0..).zip(rows(&copy.region)) {
            let to = address(copy.buffer, copy.offset + row * u64::from(copy.row_pitch));
            self.steps.push(Step::Copy { from, to, length });
        }
    }

    unsafe fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion) {
        for ((from, length), (to, _)) in rows(source).zip(rows(target)) {
            self.steps.push(Step::Copy { from, to, length });
        }
    }

    // The rest need a pipeline or an attachment, and this device makes neither.
    unsafe fn dispatch(&mut self, _: PipelineId, _: &[u8], _: [u32; 3]) {}
    unsafe fn dispatch_indirect(&mut self, _: PipelineId, _: &[u8], _: BufferId, _: u64) {}
    unsafe fn begin_render_pass(&mut self, _: &RenderPassDesc<'_>) {}
    unsafe fn end_render_pass(&mut self) {}
    unsafe fn set_viewport(&mut self, _: &Viewport) {}
    unsafe fn set_scissor(&mut self, _: Rect) {}
    unsafe fn set_stencil_reference(&mut self, _: u8) {}
    unsafe fn set_blend_constant(&mut self, _: [f32; 4]) {}
    unsafe fn set_index_buffer(&mut self, _: BufferRange, _: IndexFormat) {}
    unsafe fn draw(&mut self, _: PipelineId, _: &[u8], _: Draw) {}
    unsafe fn draw_indexed(&mut self, _: PipelineId, _: &[u8], _: DrawIndexed) {}
    unsafe fn draw_indirect(&mut self, _: PipelineId, _: &[u8], _: &IndirectDraws) {}
}
