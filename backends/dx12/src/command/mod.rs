//! Recording: a native list, and what is bound on it. Barriers, copies and passes have files of their own.
//!
//! The unsafe blocks of this module rest on the contract of [`hal::CommandList`]: the list is recording, each id is
//! alive, and each range and state suits its use.
#![allow(clippy::undocumented_unsafe_blocks)]

mod bindings;
mod copy;
mod pass;
mod scratch;
mod statistics;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use halcyte_hal::extension::{BindingCommands, RequestMut};
use halcyte_hal::{self as hal, *};
use windows::Win32::Graphics::{Direct3D::*, Direct3D12::*, Dxgi::Common::*};

use self::{pass::PassEnd, scratch::Scratch};
use crate::barrier::{self, Resource, Step};
use crate::conv;
use crate::device::{Check, Shared, borrowed};
use crate::pipeline::{Pipeline, root};
use crate::queue::Commands;
use crate::raster::Rates;
use crate::resource::{Buffer, QuerySet, Record, Texture};

/// A Direct3D 12 command list with its allocator. It offers itself as an extension, for [native access](crate::native).
pub struct CommandList {
    pub(crate) raw: ID3D12GraphicsCommandList,
    allocator: ID3D12CommandAllocator,
    id: CommandsId,
    queue: Queue,
    /// Whether the last recording ended well. Only then can the native list be reset.
    closed: bool,
    failure: Option<Error>,
    bound: Bindings,
    pass_end: PassEnd,
    rates: Rates,
    scratch: Scratch,
    barriers: Vec<D3D12_RESOURCE_BARRIER>,
    label: Vec<u16>,
    shared: Arc<Shared>,
}

/// What need not be set again.
#[derive(Default)]
struct Bindings {
    heaps: bool,
    /// The layout of the root signature for compute, and for graphics, once there is one.
    roots: [Option<Option<PipelineLayoutId>>; 2],
    pipeline: Option<PipelineId>,
    topology: D3D_PRIMITIVE_TOPOLOGY,
    ids: Option<[u32; 3]>,
}

// SAFETY: a list may move between threads, and the pointers in `barriers` and `scratch` are to objects that may too.
unsafe impl Send for CommandList {}

impl CommandList {
    pub(crate) fn new(shared: Arc<Shared>, queue: Queue) -> Result<Self> {
        let (raw, allocator) = open_list(&shared.raw, queue)?;
        unsafe { raw.Close() }.check(&shared.raw, "closing the command list")?;
        Ok(Self {
            id: Commands { raw: raw.clone(), done_at: AtomicU64::new(0) }.into_id(),
            raw,
            allocator,
            queue,
            closed: true,
            failure: None,
            bound: Bindings::default(),
            pass_end: PassEnd::default(),
            rates: Rates::default(),
            scratch: Scratch::default(),
            barriers: Vec::new(),
            label: Vec::new(),
            shared,
        })
    }

    /// Adds a step to the next native barrier.
    unsafe fn step(&mut self, step: Step) {
        let raw = |resource| match resource {
            Resource::Buffer(id) => borrowed(&unsafe { Buffer::get(id) }.backed.raw),
            Resource::Texture(id) => borrowed(&unsafe { Texture::get(id) }.backed.raw),
        };
        let mut native = D3D12_RESOURCE_BARRIER::default();
        match step {
            Step::Transition { resource, subresource, before, after } => {
                native.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION;
                native.Anonymous.Transition = std::mem::ManuallyDrop::new(D3D12_RESOURCE_TRANSITION_BARRIER {
                    pResource: raw(resource),
                    Subresource: subresource.unwrap_or(D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES),
                    StateBefore: conv::states(before),
                    StateAfter: conv::states(after),
                });
            }
            Step::Aliasing(resource) => {
                native.Type = D3D12_RESOURCE_BARRIER_TYPE_ALIASING;
                let aliasing = D3D12_RESOURCE_ALIASING_BARRIER { pResourceAfter: raw(resource), ..Default::default() };
                native.Anonymous.Aliasing = std::mem::ManuallyDrop::new(aliasing);
            }
            Step::Uav => native.Type = D3D12_RESOURCE_BARRIER_TYPE_UAV,
            Step::Discard { texture, subresource } => {
                let region = subresource.map(|first| D3D12_DISCARD_REGION {
                    FirstSubresource: first,
                    NumSubresources: 1,
                    ..Default::default()
                });
                return unsafe {
                    self.flush_steps();
                    self.raw
                        .DiscardResource(&Texture::get(texture).backed.raw, region.as_ref().map(std::ptr::from_ref));
                };
            }
        }
        self.barriers.push(native);
    }

    unsafe fn flush_steps(&mut self) {
        if !self.barriers.is_empty() {
            unsafe { self.raw.ResourceBarrier(&self.barriers) };
            self.barriers.clear();
        }
    }

    #[inline]
    unsafe fn use_layout(&mut self, graphics: bool, layout: Option<PipelineLayoutId>) {
        if self.bound.roots[usize::from(graphics)].replace(layout) != Some(layout) {
            (self.bound.pipeline, self.bound.ids) = (None, None);
            unsafe { self.bind_root(graphics, layout) };
        }
    }

    #[cold]
    unsafe fn bind_root(&mut self, graphics: bool, layout: Option<PipelineLayoutId>) {
        let (raw, descriptors) = (&self.raw, &self.shared.descriptors);
        let signature = &unsafe { self.shared.pipelines.layout(layout) }.root;
        let tables = root::TABLES.into_iter().zip(descriptors.tables);
        // A shader may read words that its arguments leave unused, and none may be left unset.
        let zeros = [0u32; abi::INLINE_ARGS_SIZE / 4];
        unsafe {
            if !std::mem::replace(&mut self.bound.heaps, true) {
                raw.SetDescriptorHeaps(
                    &[&descriptors.resources, &descriptors.samplers].map(|heap| Some(heap.raw.clone())),
                );
            }
            if graphics {
                raw.SetGraphicsRootSignature(signature);
                raw.SetGraphicsRoot32BitConstants(root::ARGS, zeros.len() as u32, zeros.as_ptr().cast(), 0);
                tables.for_each(|(parameter, start)| raw.SetGraphicsRootDescriptorTable(parameter, start));
            } else {
                raw.SetComputeRootSignature(signature);
                raw.SetComputeRoot32BitConstants(root::ARGS, zeros.len() as u32, zeros.as_ptr().cast(), 0);
                tables.for_each(|(parameter, start)| raw.SetComputeRootDescriptorTable(parameter, start));
            }
        }
    }

    #[inline]
    unsafe fn prepare_dispatch(&mut self, pipeline: PipelineId, args: &[u8]) {
        unsafe {
            if self.bound.pipeline != Some(pipeline) {
                self.use_layout(false, Pipeline::get(pipeline).layout);
                self.bound.pipeline = Some(pipeline);
                self.raw.SetPipelineState(&Pipeline::get(pipeline).raw);
            }
            if !args.is_empty() {
                self.raw.SetComputeRoot32BitConstants(root::ARGS, args.len() as u32 / 4, args.as_ptr().cast(), 0);
            }
        }
    }

    #[inline]
    unsafe fn prepare_draw(&mut self, pipeline: PipelineId, args: &[u8]) {
        unsafe {
            if self.bound.pipeline != Some(pipeline) {
                let Pipeline { raw, topology, layout, rates, .. } = Pipeline::get(pipeline);
                self.use_layout(true, *layout);
                self.bound.pipeline = Some(pipeline);
                self.raw.SetPipelineState(raw);
                if std::mem::replace(&mut self.bound.topology, *topology) != *topology {
                    self.raw.IASetPrimitiveTopology(*topology);
                }
                if std::mem::replace(&mut self.rates, *rates) != *rates {
                    rates.set(&self.raw);
                }
            }
            if !args.is_empty() {
                self.raw.SetGraphicsRoot32BitConstants(root::ARGS, args.len() as u32 / 4, args.as_ptr().cast(), 0);
            }
        }
    }

    /// Direct3D's vertex and instance ids count from 0 in every draw, so shaders add these.
    #[inline]
    unsafe fn set_ids(&mut self, base_vertex: u32, first_instance: u32) {
        let ids = [base_vertex, first_instance, 0];
        if self.bound.ids.replace(ids) == Some(ids) {
            return;
        }
        unsafe {
            if !self.shared.pipelines.ids_in_buffer {
                self.raw.SetGraphicsRoot32BitConstants(root::DRAW_IDS, 3, ids.as_ptr().cast(), 0);
            } else if let Some((buffer, offset)) = self.upload(&ids, 1) {
                self.raw.SetGraphicsRootConstantBufferView(root::DRAW_IDS, buffer.gpu_address + offset);
            }
        }
    }
}

fn open_list(device: &ID3D12Device, queue: Queue) -> Result<(ID3D12GraphicsCommandList, ID3D12CommandAllocator)> {
    let kind = conv::list_type(queue);
    let allocator: ID3D12CommandAllocator =
        unsafe { device.CreateCommandAllocator(kind) }.check(device, "CreateCommandAllocator")?;
    Ok((unsafe { device.CreateCommandList(0, kind, &allocator, None) }.check(device, "CreateCommandList")?, allocator))
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandList").field("queue", &self.queue).finish_non_exhaustive()
    }
}

impl Drop for CommandList {
    fn drop(&mut self) {
        self.scratch.release(&self.shared);
        // SAFETY: the id dies with the list.
        drop(unsafe { Commands::take(self.id) });
    }
}

// SAFETY: each method records the native commands that do what the interface says.
unsafe impl hal::CommandList for CommandList {
    unsafe fn begin(&mut self, _desc: &ListDesc) -> Result<()> {
        let (device, commands) = (&self.shared.raw, unsafe { Commands::get_mut(self.id) });
        if std::mem::take(&mut self.closed) {
            let reset = unsafe { self.allocator.Reset().and_then(|()| self.raw.Reset(&self.allocator, None)) };
            reset.check(device, "resetting the command list")?;
        } else {
            // An unended list may name resources that have since been destroyed, and closing it then is invalid.
            let (raw, allocator) = open_list(device, self.queue)?;
            (commands.raw, self.raw, self.allocator) = (raw.clone(), raw, allocator);
        }
        (*commands.done_at.get_mut(), self.failure, self.bound) = (0, None, Bindings::default());
        self.scratch.rewind();
        self.rates = Rates::default();
        Ok(())
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        let closed = unsafe { self.raw.Close() }.check(&self.shared.raw, "closing the command list");
        self.closed = closed.is_ok();
        self.shared.reported(self.failure.take().map_or(closed, Err).map(|()| self.id))
    }

    unsafe fn barrier(&mut self, barrier: &Barrier<'_>) {
        unsafe {
            barrier::translate(self.queue, barrier, |id| Texture::get(id).traits, |step| self.step(step));
            self.flush_steps();
        }
    }

    unsafe fn copy_buffer(&mut self, source: BufferRange, target: BufferId, target_offset: u64) {
        unsafe {
            let (from, to) = (Buffer::get(source.buffer), Buffer::get(target));
            self.raw.CopyBufferRegion(
                &to.backed.raw,
                to.offset + target_offset,
                &from.backed.raw,
                from.offset + source.offset,
                source.size,
            );
        }
    }

    unsafe fn zero_buffers(&mut self, ranges: &[BufferRange]) {
        ranges.iter().for_each(|range| unsafe { self.zero(range) });
    }

    unsafe fn copy_buffer_to_texture(&mut self, copy: &BufferTextureCopy) {
        unsafe { self.upload_texels(copy) }
    }

    unsafe fn copy_texture_to_buffer(&mut self, copy: &BufferTextureCopy) {
        unsafe { self.download_texels(copy) }
    }

    unsafe fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion) {
        unsafe { self.copy_texels(source, target) }
    }

    #[inline]
    unsafe fn dispatch(&mut self, pipeline: PipelineId, args: &[u8], [x, y, z]: [u32; 3]) {
        unsafe {
            self.prepare_dispatch(pipeline, args);
            if Pipeline::get(pipeline).counts_workgroups
                && let Some((buffer, offset)) = self.upload(&[x, y, z], 1)
            {
                self.raw.SetComputeRootShaderResourceView(root::WORKGROUPS, buffer.gpu_address + offset);
            }
            self.raw.Dispatch(x, y, z);
        }
    }

    unsafe fn dispatch_indirect(&mut self, pipeline: PipelineId, args: &[u8], buffer: BufferId, offset: u64) {
        unsafe {
            self.prepare_dispatch(pipeline, args);
            let buffer = Buffer::get(buffer);
            if Pipeline::get(pipeline).counts_workgroups {
                self.raw.SetComputeRootShaderResourceView(root::WORKGROUPS, buffer.gpu_address + offset);
            }
            self.raw.ExecuteIndirect(
                &self.shared.pipelines.dispatch,
                1,
                &buffer.backed.raw,
                buffer.offset + offset,
                None,
                0,
            );
        }
    }

    unsafe fn begin_render_pass(&mut self, desc: &RenderPassDesc<'_>) {
        let [width, height] = desc.size;
        unsafe {
            self.bind_attachments(desc);
            self.set_viewport(&Viewport::new(0.0, 0.0, width as f32, height as f32));
            self.set_scissor(Rect::new(0, 0, width, height));
            self.set_stencil_reference(0);
            self.set_blend_constant([0.0; 4]);
        }
    }

    unsafe fn end_render_pass(&mut self) {
        unsafe { self.finish_attachments() }
    }

    unsafe fn set_viewport(&mut self, viewport: &Viewport) {
        unsafe { self.raw.RSSetViewports(&[conv::viewport(viewport)]) }
    }

    unsafe fn set_scissor(&mut self, scissor: Rect) {
        unsafe { self.raw.RSSetScissorRects(&[conv::rect(scissor)]) }
    }

    unsafe fn set_viewports(&mut self, viewports: &[Viewport]) {
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::viewport(&viewports[index]));
        unsafe { self.raw.RSSetViewports(&native) }
    }

    unsafe fn set_scissors(&mut self, scissors: &[Rect]) {
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::rect(scissors[index]));
        unsafe { self.raw.RSSetScissorRects(&native) }
    }

    unsafe fn set_stencil_reference(&mut self, reference: u8) {
        unsafe { self.raw.OMSetStencilRef(reference.into()) }
    }

    unsafe fn set_blend_constant(&mut self, color: [f32; 4]) {
        unsafe { self.raw.OMSetBlendFactor(Some(&color)) }
    }

    #[inline]
    unsafe fn set_index_buffer(&mut self, range: BufferRange, format: IndexFormat) {
        unsafe {
            self.raw.IASetIndexBuffer(Some(&D3D12_INDEX_BUFFER_VIEW {
                BufferLocation: Buffer::get(range.buffer).gpu_address + range.offset,
                SizeInBytes: range.size as u32,
                Format: if format == IndexFormat::U16 { DXGI_FORMAT_R16_UINT } else { DXGI_FORMAT_R32_UINT },
            }));
        }
    }

    #[inline]
    unsafe fn draw(&mut self, pipeline: PipelineId, args: &[u8], draw: Draw) {
        unsafe {
            self.prepare_draw(pipeline, args);
            self.set_ids(draw.first_vertex, draw.first_instance);
            self.raw.DrawInstanced(draw.vertex_count, draw.instance_count, draw.first_vertex, draw.first_instance);
        }
    }

    #[inline]
    unsafe fn draw_indexed(&mut self, pipeline: PipelineId, args: &[u8], draw: DrawIndexed) {
        let DrawIndexed { index_count, instance_count, first_index, base_vertex, first_instance } = draw;
        unsafe {
            self.prepare_draw(pipeline, args);
            self.set_ids(base_vertex as u32, first_instance);
            self.raw.DrawIndexedInstanced(index_count, instance_count, first_index, base_vertex, first_instance);
        }
    }

    unsafe fn draw_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectDraws) {
        let with_ids = draws.layout == IndirectLayout::WithIds;
        unsafe {
            self.prepare_draw(pipeline, args);
            if with_ids {
                self.bound.ids = None;
            } else {
                self.set_ids(0, 0);
            }
            let layout = self.shared.pipelines.layout(Pipeline::get(pipeline).layout);
            let signature = &layout.draws[usize::from(with_ids)][usize::from(draws.indexed)];
            let records = Buffer::get(draws.buffer);
            if with_ids && self.shared.pipelines.ids_in_buffer {
                for index in 0..u64::from(draws.count) {
                    let start = draws.offset + index * u64::from(draws.layout.stride(draws.indexed));
                    self.raw.SetGraphicsRootConstantBufferView(root::DRAW_IDS, records.gpu_address + start);
                    let plain = records.offset + start + u64::from(draws.layout.record_offset());
                    self.raw.ExecuteIndirect(signature, 1, &records.backed.raw, plain, None, 0);
                }
                return;
            }
            let count = draws.count_buffer.map(|(buffer, offset)| (Buffer::get(buffer), offset));
            let count_offset = count.map_or(0, |(buffer, offset)| buffer.offset + offset);
            let count = count.map(|(buffer, _)| &buffer.backed.raw);
            self.raw.ExecuteIndirect(
                signature,
                draws.count,
                &records.backed.raw,
                records.offset + draws.offset,
                count,
                count_offset,
            );
        }
    }

    unsafe fn write_timestamp(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.raw.EndQuery(&QuerySet::get(set).raw, D3D12_QUERY_TYPE_TIMESTAMP, query) }
    }

    unsafe fn begin_occlusion_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.raw.BeginQuery(&QuerySet::get(set).raw, D3D12_QUERY_TYPE_OCCLUSION, query) }
    }

    unsafe fn end_occlusion_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.raw.EndQuery(&QuerySet::get(set).raw, D3D12_QUERY_TYPE_OCCLUSION, query) }
    }

    unsafe fn resolve_queries(&mut self, set: QuerySetId, queries: Range<u32>, buffer: BufferId, offset: u64) {
        unsafe {
            let (set, buffer) = (QuerySet::get(set), Buffer::get(buffer));
            self.raw.ResolveQueryData(
                &set.raw,
                set.kind,
                queries.start,
                queries.len() as u32,
                &buffer.backed.raw,
                buffer.offset + offset,
            );
        }
    }

    unsafe fn begin_statistics_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.raw.BeginQuery(&QuerySet::get(set).raw, D3D12_QUERY_TYPE_PIPELINE_STATISTICS, query) }
    }

    unsafe fn end_statistics_query(&mut self, set: QuerySetId, query: u32) {
        unsafe { self.raw.EndQuery(&QuerySet::get(set).raw, D3D12_QUERY_TYPE_PIPELINE_STATISTICS, query) }
    }

    unsafe fn resolve_statistics(
        &mut self,
        set: QuerySetId,
        counters: Statistics,
        queries: Range<u32>,
        buffer: BufferId,
        offset: u64,
    ) {
        unsafe { self.pick_statistics(set, counters, queries, (buffer, offset)) }
    }

    unsafe fn push_debug_group(&mut self, label: &str) {
        /// The form of event that PIX and RenderDoc read as UTF-16 text.
        const UTF_16: u32 = 0;
        self.label.clear();
        self.label.extend(conv::wide(label).chain([0]));
        unsafe { self.raw.BeginEvent(UTF_16, Some(self.label.as_ptr().cast()), size_of_val(&*self.label) as u32) }
    }

    unsafe fn pop_debug_group(&mut self) {
        unsafe { self.raw.EndEvent() }
    }

    fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
        if request.wants::<dyn BindingCommands>() {
            request.offer::<dyn BindingCommands>(self);
        } else if request.wants::<Self>() {
            // Native commands may bind anything.
            self.bound = Bindings::default();
            request.offer(self);
        }
    }
}
