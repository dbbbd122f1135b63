//! Recording. It calls no Metal function, so it needs no autorelease pool and no lock.

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;

use halcyte_hal::extension::RequestMut;
use halcyte_hal::{self as hal, *};

use crate::stream::*;

/// A list of commands. Any list of this backend gives itself as an [extension](halcyte_hal::extension).
pub struct CommandList {
    pub(crate) stream: Stream,
    suspends: bool,
    depth_read_only: bool,
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandList").field("commands", &self.stream.commands.len()).finish_non_exhaustive()
    }
}

/// The object that [`CommandList::encode_native`] lends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeScope {
    /// An `id<MTLBlitCommandEncoder>`, outside a pass.
    Blit,
    /// A concurrent `id<MTLComputeCommandEncoder>`, outside a pass.
    Compute,
    /// The `id<MTLRenderCommandEncoder>` of the open pass.
    Render,
    /// The `id<MTLCommandBuffer>` with no encoder open, as Metal Performance Shaders and MetalFX want it. What is
    /// encoded into it runs after all earlier commands and before all later ones, with no barrier.
    CommandBuffer,
}

impl CommandList {
    pub(crate) fn new() -> Self {
        Self { stream: Stream::default(), suspends: false, depth_read_only: false }
    }

    /// Records a function that makes Metal calls of its own at this place, each time the list is submitted.
    ///
    /// Its commands in an encoder are ordered by barriers like any others. It may change the pipeline and the buffer
    /// bindings.
    ///
    /// # Safety
    ///
    /// The list is recording, and is in a pass if and only if the scope is [`NativeScope::Render`]. The function uses
    /// the object as Metal allows and only during the call. It neither ends nor commits it, ends any encoder that it
    /// opens, restores any other state of a pass that it changes, and does not submit to this device.
    pub unsafe fn encode_native(
        &mut self,
        scope: NativeScope,
        encode: impl Fn(NonNull<c_void>) + Send + Sync + 'static,
    ) {
        self.push(Command::Native(scope, self.stream.callbacks.len()));
        self.stream.callbacks.push(Box::new(encode));
    }

    #[inline]
    fn push(&mut self, command: Command) {
        self.stream.commands.push(command);
    }

    fn blit(&mut self, blit: Blit) {
        self.push(Command::Blit(self.stream.blits.len()));
        self.stream.blits.push(blit);
    }

    /// Orders what surrounds work that the caller's barriers do not know of.
    fn own_barrier(&mut self) {
        self.push(Command::Barrier { vertex: false });
    }
}

/// The stream of an ended list.
///
/// # Safety
///
/// `id` came from [`hal::CommandList::end`], and its list is not moved, begun again or dropped during `'a`.
pub(crate) unsafe fn stream<'a>(id: CommandsId) -> &'a Stream {
    // SAFETY: the id is the address of the stream, which the caller keeps alive and unchanged.
    unsafe { &*std::ptr::with_exposed_provenance(id.0 as usize) }
}

/// Accesses that a pass does not make before its fragment stage.
const NOT_VERTEX: Access = Access::FRAGMENT_READ
    .union(Access::FRAGMENT_WRITE)
    .union(Access::COLOR)
    .union(Access::DEPTH)
    .union(Access::COMPUTE_READ)
    .union(Access::COMPUTE_WRITE)
    .union(Access::COPY_READ)
    .union(Access::COPY_WRITE)
    .union(Access::HOST_READ);

// SAFETY: each command is kept as given, and `replay` orders them as the barriers say.
unsafe impl hal::CommandList for CommandList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.stream.clear();
        self.stream.continues = desc.continues;
        Ok(())
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        Ok(CommandsId(std::ptr::from_ref(&self.stream).expose_provenance() as u64))
    }

    unsafe fn barrier(&mut self, barrier: &Barrier<'_>) {
        // Metal's resources have no states, and the host sees shared memory once a command buffer completes.
        if !barrier.before.is_empty() && barrier.after != Access::HOST_READ {
            self.push(Command::Barrier { vertex: !NOT_VERTEX.contains(barrier.after) });
        }
    }

    unsafe fn copy_buffer(&mut self, source: BufferRange, target: BufferId, target_offset: u64) {
        let copy = ByteCopy { source, target, target_offset };
        if (source.offset | source.size | target_offset).is_multiple_of(4) {
            self.blit(Blit::Buffer(copy));
        } else {
            self.push(Command::CopyBytes(self.stream.byte_copies.len()));
            self.stream.byte_copies.push(copy);
        }
    }

    unsafe fn zero_buffers(&mut self, ranges: &[BufferRange]) {
        if !ranges.is_empty() {
            let first = self.stream.zeroed.len();
            self.stream.zeroed.extend_from_slice(ranges);
            self.push(Command::Zero(first..first + ranges.len()));
        }
    }

    unsafe fn copy_buffer_to_texture(&mut self, copy: &BufferTextureCopy) {
        self.blit(Blit::BufferToTexture(*copy));
    }

    unsafe fn copy_texture_to_buffer(&mut self, copy: &BufferTextureCopy) {
        self.blit(Blit::TextureToBuffer(*copy));
    }

    unsafe fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion) {
        self.blit(Blit::Texture(*source, *target));
    }

    unsafe fn dispatch(&mut self, pipeline: PipelineId, args: &[u8], groups: [u32; 3]) {
        let call = self.stream.call(pipeline, args);
        self.push(Command::Dispatch(call, groups));
    }

    unsafe fn dispatch_indirect(&mut self, pipeline: PipelineId, args: &[u8], buffer: BufferId, offset: u64) {
        let call = self.stream.call(pipeline, args);
        self.push(Command::DispatchIndirect(call, buffer, offset));
    }

    unsafe fn begin_render_pass(&mut self, desc: &RenderPassDesc<'_>) {
        self.suspends = desc.suspends;
        self.depth_read_only = desc.depth.is_some_and(|depth| depth.read_only);
        if desc.resumes {
            return self.push(Command::ResumePass(desc.size));
        }
        // Metal has no read-only attachment: it loads the depth and stores it again, which is a write.
        if self.depth_read_only {
            self.own_barrier();
        }
        self.push(Command::BeginPass(self.stream.passes.len()));
        let colors = std::array::from_fn(|index| desc.colors.get(index).copied());
        self.stream.passes.push(Pass { colors, depth: desc.depth, occlusion: desc.occlusion });
    }

    unsafe fn end_render_pass(&mut self) {
        if !self.suspends {
            self.push(Command::EndPass);
            if self.depth_read_only {
                self.push(Command::Barrier { vertex: true });
            }
        }
    }

    unsafe fn set_viewport(&mut self, viewport: &Viewport) {
        self.push(Command::Set(PassState::Viewport(*viewport)));
    }

    unsafe fn set_scissor(&mut self, scissor: Rect) {
        self.push(Command::Set(PassState::Scissor(scissor)));
    }

    unsafe fn set_stencil_reference(&mut self, reference: u8) {
        self.push(Command::Set(PassState::StencilReference(reference)));
    }

    unsafe fn set_blend_constant(&mut self, color: [f32; 4]) {
        self.push(Command::Set(PassState::BlendConstant(color)));
    }

    unsafe fn set_index_buffer(&mut self, range: BufferRange, format: IndexFormat) {
        self.push(Command::Set(PassState::Indices(range.buffer, range.offset, format)));
    }

    unsafe fn draw(&mut self, pipeline: PipelineId, args: &[u8], draw: Draw) {
        let call = self.stream.call(pipeline, args);
        self.push(Command::Draw(call, draw));
    }

    unsafe fn draw_indexed(&mut self, pipeline: PipelineId, args: &[u8], draw: DrawIndexed) {
        let call = self.stream.call(pipeline, args);
        self.push(Command::DrawIndexed(call, draw));
    }

    unsafe fn draw_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectDraws) {
        let &IndirectDraws { buffer, count, indexed, layout, .. } = draws;
        let call = self.stream.call(pipeline, args);
        let offset = draws.offset + u64::from(layout.record_offset());
        self.push(Command::DrawIndirect { call, buffer, offset, count, stride: layout.stride(indexed) as u8, indexed });
    }

    unsafe fn reset_queries(&mut self, set: QuerySetId, queries: Range<u32>) {
        if set.0 & OCCLUSION_BIT != 0 {
            self.own_barrier();
            self.blit(Blit::ResetOcclusion(set, queries));
            self.own_barrier();
        }
    }

    unsafe fn write_timestamp(&mut self, set: QuerySetId, query: u32) {
        self.push(Command::Timestamp(set, query));
    }

    unsafe fn begin_occlusion_query(&mut self, _set: QuerySetId, query: u32) {
        self.push(Command::Set(PassState::Occlusion(Some(query))));
    }

    unsafe fn end_occlusion_query(&mut self, _set: QuerySetId, _query: u32) {
        self.push(Command::Set(PassState::Occlusion(None)));
    }

    unsafe fn resolve_queries(&mut self, set: QuerySetId, queries: Range<u32>, buffer: BufferId, offset: u64) {
        self.own_barrier();
        if set.0 & OCCLUSION_BIT == 0 {
            // The clock is sampled as its encoder ends, which may be after that has updated its fence.
            self.push(Command::FullStop);
        }
        self.blit(Blit::ResolveQueries(set, queries, buffer, offset));
    }

    unsafe fn push_debug_group(&mut self, label: &str) {
        let start = self.stream.labels.len();
        self.stream.labels.push_str(label);
        self.push(Command::PushGroup(start..start + label.len()));
    }

    unsafe fn pop_debug_group(&mut self) {
        self.push(Command::PopGroup);
    }

    fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
        request.offer::<Self>(self);
    }
}
