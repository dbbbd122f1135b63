//! Recording commands. A list is one command buffer in a pool of its own.

mod barrier;
mod copy;
mod pass;
mod pushed;

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, Handle};
use halcyte_hal::extension::{BindingCommands, MeshCommands, RayCommands, RequestMut, TraceCommands};
use halcyte_hal::{self as hal, *};

use self::pushed::Pushed;
use crate::Workarounds;
use crate::conv::{self, Scope};
use crate::debug::Label;
use crate::device::Shared;
use crate::pipeline::Layout;
use crate::queue::{CONTINUES, INDIRECT};
use crate::ray::Builds;
use crate::resource::BufferRecord;

/// What the command buffer has bound. All of it outlasts a render pass.
#[derive(Default)]
pub(crate) struct Bindings {
    /// For graphics, compute and ray tracing: the pipeline, or 0.
    pipelines: [u64; 3],
    heaps: [bool; 3],
    /// Whether the groups of a layout with no heap have since taken its place.
    displaced: [bool; 3],
    pushed: Pushed,
    /// The size of the last pass, while the viewport and the scissor are still those that it began with.
    whole_area: Option<[u32; 2]>,
    /// Whether the stencil reference and the blend constants are still zero.
    zero_constants: bool,
}

pub(crate) const GRAPHICS: usize = 0;
pub(crate) const COMPUTE: usize = 1;
pub(crate) const RAYS: usize = 2;

/// A `VkCommandBuffer`. Beside implementing the interface, it is the extension through which native commands are
/// recorded: `list.extension::<halcyte_vulkan::CommandList>()`.
pub struct CommandList {
    pub(crate) raw: vk::CommandBuffer,
    pub(crate) bound: Bindings,
    layouts: [Layout; 3],
    // The entry points of every draw and dispatch, one load away.
    push_constants: vk::PFN_vkCmdPushConstants,
    draw: vk::PFN_vkCmdDraw,
    draw_indexed: vk::PFN_vkCmdDrawIndexed,
    dispatch: vk::PFN_vkCmdDispatch,
    multi_draw: Option<ash::ext::multi_draw::DeviceFn>,
    pub(crate) shared: Arc<Shared>,
    pub(crate) queue: Queue,
    pool: vk::CommandPool,
    /// The bits that its id will have beside the handle.
    flags: u64,
    /// The scope of each bit of an `Access` on this queue.
    scopes: [Scope; 32],
    /// Both sides of the last barrier, which in a chain of commands are those of the next.
    last_scopes: ([Access; 2], [Scope; 2]),
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    /// The attachment and its read-only aspect, if the pass that is ending has one.
    mixed_depth: Option<(ViewId, Aspect)>,
    /// The native buffer, start and end of each range to zero, and where its padding ends.
    fills: Vec<(vk::Buffer, u64, u64, u64)>,
    /// Buffers that the recorded commands use for themselves.
    scratch: Vec<BufferId>,
    /// The one of them for [`Workarounds::ENDLESS_COUNTS`], once there has been a counted draw.
    endless_count: Option<BufferId>,
    /// The attachment for [`Workarounds::PASS_BEFORE_DEPTH_COPIES`], once there has been such a copy.
    spare_target: Option<(TextureId, ViewId)>,
    pub(crate) builds: Builds,
    /// A failure while recording, kept for `end`.
    pub(crate) failure: Option<Error>,
}

debug_as_handle!(CommandList, |this| this.raw);

impl CommandList {
    pub(crate) unsafe fn new(shared: Arc<Shared>, queue: Queue) -> Result<Self> {
        shared.alive()?;
        let (device, features) = (&shared.raw, shared.adapter.info.features);
        // SAFETY: the caller vouches for the queue, and the pool is new.
        let (pool, raw) = unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(shared.timeline(queue).family);
            let pool = shared.check(device.create_command_pool(&info, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffers =
                device.allocate_command_buffers(&info).inspect_err(|_| device.destroy_command_pool(pool, None));
            (pool, shared.check(buffers)?[0])
        };
        let functions = device.fp_v1_0();
        Ok(Self {
            raw,
            bound: Bindings::default(),
            layouts: [shared.graphics, shared.compute, shared.ray_layout],
            push_constants: functions.cmd_push_constants,
            draw: functions.cmd_draw,
            draw_indexed: functions.cmd_draw_indexed,
            dispatch: functions.cmd_dispatch,
            multi_draw: (features.contains(Features::MULTI_DRAW))
                .then(|| shared.load(ash::ext::multi_draw::Device::new).fp().clone()),
            queue,
            pool,
            flags: 0,
            last_scopes: Default::default(),
            scopes: std::array::from_fn(|bit| conv::scope(Access::from_bits_retain(1 << bit), queue, features)),
            images: Vec::new(),
            mixed_depth: None,
            fills: Vec::new(),
            scratch: Vec::new(),
            endless_count: None,
            spare_target: None,
            builds: Builds::default(),
            failure: None,
            shared,
        })
    }

    /// Binds the pipeline if it is not bound, and pushes the arguments.
    #[inline(always)]
    pub(crate) unsafe fn prepare(&mut self, point: usize, pipeline: PipelineId, args: &[u8]) {
        // SAFETY: the caller vouches for the pipeline and the size of the arguments.
        unsafe {
            if self.bound.pipelines[point] != pipeline.0 {
                self.bind(point, pipeline);
            }
            // The bind points have different layouts, so a push for one disturbs the other.
            let mut range = 0..args.len();
            if point != GRAPHICS {
                self.bound.pushed.forget();
            } else {
                range = self.bound.pushed.changes(args);
            }
            if !range.is_empty() {
                let Layout { raw, stages, .. } = self.layouts[point];
                (self.push_constants)(
                    self.raw,
                    raw,
                    stages,
                    range.start as u32,
                    range.len() as u32,
                    args.as_ptr().add(range.start).cast(),
                );
            }
        }
    }

    #[inline(never)]
    unsafe fn bind(&mut self, point: usize, pipeline: PipelineId) {
        if self.bound.displaced[point] {
            let heapless = crate::lock(&self.shared.heapless).contains(&pipeline.0);
            self.displace_heap(point, heapless);
        }
        // SAFETY: the caller vouches for the pipeline, whose layout starts with the heap unless that is displaced.
        unsafe {
            let point = self.bind_heap(point);
            self.shared.raw.cmd_bind_pipeline(self.raw, point, Handle::from_raw(pipeline.0));
        }
        self.bound.pipelines[point] = pipeline.0;
    }

    /// Notes whether a layout with no heap is in use. The next pipeline or group of any other brings the heap back.
    #[inline]
    pub(crate) fn displace_heap(&mut self, point: usize, displaced: bool) {
        if self.bound.displaced[point] != displaced {
            self.bound.displaced[point] = displaced;
            self.bound.heaps[point] &= displaced;
            self.bound.pipelines[point] = 0;
        }
    }

    /// Binds the heap unless it is bound. It goes before any later set, which it could otherwise disturb.
    #[inline]
    pub(crate) unsafe fn bind_heap(&mut self, point: usize) -> vk::PipelineBindPoint {
        let (device, layout) = (&self.shared.raw, self.layouts[point]);
        if !std::mem::replace(&mut self.bound.heaps[point], true) {
            // SAFETY: the list is recording, and the layout has this set and this range.
            unsafe {
                let sets = [Handle::from_raw(self.shared.heap.set())];
                device.cmd_bind_descriptor_sets(self.raw, layout.point, layout.raw, 0, &sets, &[]);
                if layout.spare_word {
                    let (offset, word) = (abi::INLINE_ARGS_SIZE as u32, (-1f32).to_ne_bytes());
                    device.cmd_push_constants(self.raw, layout.raw, layout.stages, offset, &word);
                }
            }
        }
        layout.point
    }

    /// Notes that the list has an indirect command, which the barrier before it must hold up too.
    #[inline]
    pub(crate) fn note_indirect(&mut self) {
        self.flags |= INDIRECT;
    }

    /// The native buffer and offset from which an indirect draw takes its count, if any.
    pub(crate) unsafe fn locate_count(&mut self, count: Option<(BufferId, u64)>) -> Option<(vk::Buffer, u64)> {
        let needs_endless = count.is_some() && self.shared.adapter.workarounds.contains(Workarounds::ENDLESS_COUNTS);
        // SAFETY: the caller vouches for its buffer, and the other lives until the list is begun again.
        unsafe {
            if needs_endless && self.endless_count.is_none() {
                self.failure = self.create_endless_count().err().or(self.failure.take());
            }
            count.or(self.endless_count.map(|buffer| (buffer, 0))).map(|(buffer, offset)| locate(buffer, offset))
        }
    }

    #[cold]
    fn create_endless_count(&mut self) -> Result<()> {
        // SAFETY: the description is valid, and an upload buffer is mapped.
        unsafe {
            let buffer = self.create_scratch(&BufferDesc::new(4).memory(Memory::Upload))?;
            self.endless_count = Some(buffer.id);
            buffer.mapped.inspect(|mapped| mapped.write_bytes(0xff, 4));
            self.shared.flush(buffer.id, 0..4)
        }
    }

    /// A buffer that lives until the list is begun again.
    unsafe fn create_scratch(&mut self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        // SAFETY: the caller vouches for the description.
        unsafe { self.shared.create_buffer(desc) }.inspect(|buffer| self.scratch.push(buffer.id))
    }
}

impl Drop for CommandList {
    fn drop(&mut self) {
        // SAFETY: a list is not dropped while its commands run.
        unsafe {
            self.shared.raw.destroy_command_pool(self.pool, None);
            self.scratch.iter().for_each(|&buffer| self.shared.destroy_buffer(buffer));
            if let Some((texture, view)) = self.spare_target {
                self.shared.destroy_view(view);
                self.shared.destroy_texture(texture);
            }
            self.builds.pools.iter().for_each(|&pool| self.shared.raw.destroy_query_pool(pool, None));
        }
    }
}

/// The native buffer of a live id, and where `offset` lies in it.
#[inline(always)]
pub(crate) unsafe fn locate(buffer: BufferId, offset: u64) -> (vk::Buffer, u64) {
    // SAFETY: the caller vouches for the id.
    let buffer = unsafe { BufferRecord::of(buffer) };
    (buffer.raw, buffer.offset + offset)
}

// SAFETY: each method records the Vulkan commands of the same meaning.
#[allow(clippy::undocumented_unsafe_blocks, reason = "the interface's contract implies each command's valid usage")]
unsafe impl hal::CommandList for CommandList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        use vk::CommandBufferUsageFlags as Usage;
        let shared = &self.shared;
        (self.bound, self.builds.queries, self.failure) = (Bindings::default(), 0, None);
        (self.flags, self.endless_count) = (if desc.continues { CONTINUES } else { 0 }, None);
        let usage = if desc.reusable { Usage::SIMULTANEOUS_USE } else { Usage::ONE_TIME_SUBMIT };
        unsafe {
            shared.check(shared.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()))?;
            self.scratch.drain(..).for_each(|buffer| shared.destroy_buffer(buffer));
            shared.check(
                shared.raw.begin_command_buffer(self.raw, &vk::CommandBufferBeginInfo::default().flags(usage)),
            )?;
        }
        // Last, so that a caller who goes on after a loss still records into a begun buffer.
        self.shared.alive()
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        self.shared.alive()?;
        self.shared.check(unsafe { self.shared.raw.end_command_buffer(self.raw) })?;
        let id = CommandsId(self.raw.as_raw() | self.flags);
        self.failure.take().map_or(Ok(id), Err)
    }

    #[inline]
    unsafe fn barrier(&mut self, barrier: &Barrier<'_>) {
        unsafe { self.record_barrier(barrier) }
    }

    #[inline]
    unsafe fn copy_buffer(&mut self, source: BufferRange, target: BufferId, target_offset: u64) {
        unsafe {
            let ((from, src_offset), (to, dst_offset)) =
                (locate(source.buffer, source.offset), locate(target, target_offset));
            let region = vk::BufferCopy { src_offset, dst_offset, size: source.size };
            self.shared.raw.cmd_copy_buffer(self.raw, from, to, &[region]);
        }
    }

    unsafe fn zero_buffers(&mut self, ranges: &[BufferRange]) {
        unsafe { self.record_zeroing(ranges) }
    }

    unsafe fn fill_buffer(&mut self, range: BufferRange, word: u32) {
        unsafe {
            let (buffer, start) = locate(range.buffer, range.offset);
            self.record_fill(buffer, start, start + range.size, word);
        }
    }

    unsafe fn copy_buffer_to_texture(&mut self, copy: &BufferTextureCopy) {
        unsafe { self.record_upload(copy) }
    }

    unsafe fn copy_texture_to_buffer(&mut self, copy: &BufferTextureCopy) {
        unsafe { self.record_download(copy) }
    }

    unsafe fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion) {
        unsafe { self.record_texture_copy(source, target) }
    }

    #[inline]
    unsafe fn dispatch(&mut self, pipeline: PipelineId, args: &[u8], [x, y, z]: [u32; 3]) {
        unsafe {
            self.prepare(COMPUTE, pipeline, args);
            (self.dispatch)(self.raw, x, y, z);
        }
    }

    unsafe fn dispatch_indirect(&mut self, pipeline: PipelineId, args: &[u8], buffer: BufferId, offset: u64) {
        unsafe {
            self.note_indirect();
            self.prepare(COMPUTE, pipeline, args);
            let (buffer, offset) = locate(buffer, offset);
            self.shared.raw.cmd_dispatch_indirect(self.raw, buffer, offset);
        }
    }

    unsafe fn begin_render_pass(&mut self, desc: &RenderPassDesc<'_>) {
        unsafe { self.begin_rendering(desc) }
    }

    #[inline]
    unsafe fn end_render_pass(&mut self) {
        unsafe { self.end_rendering() };
    }

    #[inline]
    unsafe fn set_viewport(&mut self, viewport: &Viewport) {
        self.bound.whole_area = None;
        unsafe { self.shared.raw.cmd_set_viewport(self.raw, 0, &[conv::viewport(viewport)]) };
    }

    #[inline]
    unsafe fn set_scissor(&mut self, scissor: Rect) {
        self.bound.whole_area = None;
        unsafe { self.shared.raw.cmd_set_scissor(self.raw, 0, &[conv::rect(scissor)]) };
    }

    unsafe fn set_viewports(&mut self, viewports: &[Viewport]) {
        self.bound.whole_area = None;
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::viewport(&viewports[index]));
        unsafe { self.shared.raw.cmd_set_viewport(self.raw, 0, &native) };
    }

    unsafe fn set_scissors(&mut self, scissors: &[Rect]) {
        self.bound.whole_area = None;
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::rect(scissors[index]));
        unsafe { self.shared.raw.cmd_set_scissor(self.raw, 0, &native) };
    }

    #[inline]
    unsafe fn set_stencil_reference(&mut self, reference: u8) {
        self.bound.zero_constants = false;
        let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
        unsafe { self.shared.raw.cmd_set_stencil_reference(self.raw, faces, reference.into()) };
    }

    #[inline]
    unsafe fn set_blend_constant(&mut self, color: [f32; 4]) {
        self.bound.zero_constants = false;
        unsafe { self.shared.raw.cmd_set_blend_constants(self.raw, &color) };
    }

    #[inline]
    unsafe fn set_index_buffer(&mut self, range: BufferRange, format: IndexFormat) {
        unsafe {
            let ((buffer, offset), ty) = (locate(range.buffer, range.offset), conv::index_type(format));
            match &self.shared.maintenance5 {
                Some(sized) => sized.cmd_bind_index_buffer2(self.raw, buffer, offset, range.size, ty),
                None => self.shared.raw.cmd_bind_index_buffer(self.raw, buffer, offset, ty),
            }
        }
    }

    #[inline]
    unsafe fn draw(&mut self, pipeline: PipelineId, args: &[u8], draw: Draw) {
        unsafe {
            self.prepare(GRAPHICS, pipeline, args);
            (self.draw)(self.raw, draw.vertex_count, draw.instance_count, draw.first_vertex, draw.first_instance);
        }
    }

    #[inline]
    unsafe fn draw_indexed(&mut self, pipeline: PipelineId, args: &[u8], draw: DrawIndexed) {
        let DrawIndexed { index_count, instance_count, first_index, base_vertex, first_instance } = draw;
        unsafe {
            self.prepare(GRAPHICS, pipeline, args);
            (self.draw_indexed)(self.raw, index_count, instance_count, first_index, base_vertex, first_instance);
        }
    }

    unsafe fn multi_draw(&mut self, pipeline: PipelineId, args: &[u8], draws: &MultiDraw<'_>) {
        unsafe {
            let Some(native) = self.multi_draw.clone() else { return draws.record_each(self, pipeline, args) };
            self.prepare(GRAPHICS, pipeline, args);
            // A range starts as both of Vulkan's structures do, and every driver takes 1,023 of them.
            let (count, first) = (draws.ranges.len() as u32, draws.ranges.as_ptr());
            let (raw, stride) = (self.raw, size_of::<DrawRange>() as u32);
            if draws.indexed {
                (native.cmd_draw_multi_indexed_ext)(raw, count, first.cast(), 1, 0, stride, std::ptr::null());
            } else {
                (native.cmd_draw_multi_ext)(raw, count, first.cast(), 1, 0, stride);
            }
        }
    }

    unsafe fn draw_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectDraws) {
        unsafe {
            self.note_indirect();
            self.prepare(GRAPHICS, pipeline, args);
            let count = self.locate_count(draws.count_buffer);
            let (device, raw, most) = (&self.shared.raw, self.raw, draws.count);
            let (buffer, offset) = locate(draws.buffer, draws.offset + u64::from(draws.layout.record_offset()));
            let stride = draws.layout.stride(draws.indexed);
            if self.shared.adapter.enabled.v10.features.multi_draw_indirect == vk::FALSE {
                // Such a device is offered neither counts nor the number of the draw.
                let draw =
                    if draws.indexed { ash::Device::cmd_draw_indexed_indirect } else { ash::Device::cmd_draw_indirect };
                let offsets = (0..most.into()).map(|index: u64| offset + index * u64::from(stride));
                return offsets.for_each(|offset| draw(device, raw, buffer, offset, 1, stride));
            }
            match (count, draws.indexed) {
                (None, false) => device.cmd_draw_indirect(raw, buffer, offset, most, stride),
                (None, true) => device.cmd_draw_indexed_indirect(raw, buffer, offset, most, stride),
                (Some((count, at)), false) => {
                    device.cmd_draw_indirect_count(raw, buffer, offset, count, at, most, stride)
                }
                (Some((count, at)), true) => {
                    device.cmd_draw_indexed_indirect_count(raw, buffer, offset, count, at, most, stride);
                }
            }
        }
    }

    unsafe fn reset_queries(&mut self, set: QuerySetId, queries: Range<u32>) {
        let (pool, count) = (Handle::from_raw(set.0), queries.len() as u32);
        unsafe { self.shared.raw.cmd_reset_query_pool(self.raw, pool, queries.start, count) };
    }

    unsafe fn write_timestamp(&mut self, set: QuerySetId, query: u32) {
        let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
        unsafe { self.shared.raw.cmd_write_timestamp2(self.raw, stage, Handle::from_raw(set.0), query) };
    }

    unsafe fn begin_occlusion_query(&mut self, set: QuerySetId, query: u32) {
        let precise = vk::QueryControlFlags::PRECISE;
        unsafe { self.shared.raw.cmd_begin_query(self.raw, Handle::from_raw(set.0), query, precise) };
    }

    unsafe fn end_occlusion_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.shared.raw.cmd_end_query(self.raw, Handle::from_raw(set.0), query) };
    }

    unsafe fn resolve_queries(&mut self, set: QuerySetId, queries: Range<u32>, buffer: BufferId, offset: u64) {
        unsafe { self.copy_results(set, queries, (buffer, offset), 8) };
    }

    unsafe fn begin_statistics_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.shared.raw.cmd_begin_query(self.raw, Handle::from_raw(set.0), query, Default::default()) };
    }

    unsafe fn end_statistics_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.shared.raw.cmd_end_query(self.raw, Handle::from_raw(set.0), query) };
    }

    unsafe fn resolve_statistics(
        &mut self,
        set: QuerySetId,
        counters: Statistics,
        queries: Range<u32>,
        buffer: BufferId,
        offset: u64,
    ) {
        unsafe { self.copy_results(set, queries, (buffer, offset), counters.result_size()) };
    }

    unsafe fn push_debug_group(&mut self, label: &str) {
        if let Some(labels) = &self.shared.labels {
            let label = Label::new(label);
            let info = vk::DebugUtilsLabelEXT::default().label_name(label.as_c_str());
            unsafe { labels.cmd_begin_debug_utils_label(self.raw, &info) };
        }
    }

    unsafe fn pop_debug_group(&mut self) {
        if let Some(labels) = &self.shared.labels {
            unsafe { labels.cmd_end_debug_utils_label(self.raw) };
        }
    }

    fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
        if request.wants::<dyn BindingCommands>() {
            request.offer::<dyn BindingCommands>(self);
        } else if request.wants::<dyn MeshCommands>() && self.shared.mesh.is_some() {
            request.offer::<dyn MeshCommands>(self);
        } else if request.wants::<dyn RayCommands>() && self.shared.rays.is_some() {
            request.offer::<dyn RayCommands>(self);
        } else if request.wants::<dyn TraceCommands>() && self.shared.ray_pipelines.is_some() {
            request.offer::<dyn TraceCommands>(self);
        } else if request.wants::<Self>() {
            self.bound = Bindings::default();
            request.offer::<Self>(self);
        }
    }
}
