//! The Metal calls that fill a command buffer.
//!
//! Every `unsafe` block here rests on the promise made to [`Encoding::new`]: ids are live, and ranges, counts and
//! alignments are valid.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use halcyte_hal::abi::{groups, msl};
use halcyte_hal::extension::GroupSlot;
use halcyte_hal::*;
use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_foundation::{NSRange, NSString};
use objc2_metal::*;

use crate::bindings::{Group, Layout, Resource};
use crate::device::{Id, Record, Shared};
use crate::fences::{Before, FENCES};
use crate::pipeline::{Compiler, Pipeline, Render};
use crate::query::{QuerySet, RESULT_SIZE};
use crate::tables::{Sizes, Table};
use crate::target::*;
use crate::{blit, conv, memory, ranges, resource};

type BlockPointer = NonNull<ProtocolObject<dyn MTLBuffer>>;

/// What a queue keeps from one submit to the next.
pub struct QueueResources {
    fences: Vec<Id<dyn MTLFence>>,
    /// The target of [`Blit::Filler`].
    filler: Id<dyn MTLBuffer>,
    barrier_event: Id<dyn MTLSharedEvent>,
    barrier_count: u64,
    zeroed: Vec<(BlockPointer, Range<u64>)>,
}

impl QueueResources {
    pub fn new(device: &Id<dyn MTLDevice>) -> Option<Self> {
        let options = MTLResourceOptions::StorageModePrivate | MTLResourceOptions::HazardTrackingModeUntracked;
        Some(Self {
            fences: (0..FENCES).map(|_| device.newFence()).collect::<Option<_>>()?,
            filler: device.newBufferWithLength_options(4, options)?,
            barrier_event: device.newSharedEvent()?,
            barrier_count: 0,
            zeroed: Vec::new(),
        })
    }
}

enum Open {
    None,
    Blit(Id<dyn MTLBlitCommandEncoder>),
    Compute(Id<dyn MTLComputeCommandEncoder>),
    Render(Id<dyn MTLRenderCommandEncoder>),
}

impl Open {
    /// The table of each of its stages, with that stage's place in [`STAGES`](crate::bindings::STAGES).
    fn tables(&self) -> impl Iterator<Item = (usize, Table<'_>)> {
        let tables = match self {
            Self::Render(encoder) => [Some((0, Table::Vertex(encoder))), Some((1, Table::Fragment(encoder)))],
            Self::Compute(encoder) => [Some((2, Table::Compute(encoder))), None],
            Self::None | Self::Blit(_) => [None; 2],
        };
        tables.into_iter().flatten()
    }

    fn common(&self) -> Option<&ProtocolObject<dyn MTLCommandEncoder>> {
        match self {
            Self::None => None,
            Self::Blit(encoder) => Some(ProtocolObject::from_ref(&**encoder)),
            Self::Compute(encoder) => Some(ProtocolObject::from_ref(&**encoder)),
            Self::Render(encoder) => Some(ProtocolObject::from_ref(&**encoder)),
        }
    }
}

/// A command buffer being filled.
pub struct Encoding<'a> {
    device: &'a Shared,
    commands: &'a ProtocolObject<dyn MTLCommandBuffer>,
    resources: &'a mut QueueResources,
    open: Open,
    pipeline: Option<&'a Pipeline>,
    indices: Option<(&'a memory::Buffer, u64, IndexFormat)>,
    sizes: [Sizes; 3],
    /// Whether a buffer or the pipeline has changed since shaders were given the sizes.
    sizes_stale: bool,
    /// Whether sizes have taken the place of the slot table.
    sizes_bound: bool,
}

impl<'a> Encoding<'a> {
    /// # Safety
    ///
    /// It is given only commands that keep the interface's contract, whose ids stay live during `'a`.
    pub unsafe fn new(
        device: &'a Shared,
        commands: &'a ProtocolObject<dyn MTLCommandBuffer>,
        resources: &'a mut QueueResources,
    ) -> Self {
        Self {
            device,
            commands,
            resources,
            open: Open::None,
            pipeline: None,
            indices: None,
            sizes: Default::default(),
            sizes_stale: false,
            sizes_bound: false,
        }
    }

    fn buffer(&self, id: BufferId) -> &'a memory::Buffer {
        // SAFETY: the id is live.
        unsafe { memory::Buffer::get(id.0) }
    }

    fn queries(&self, id: QuerySetId) -> &'a QuerySet {
        // SAFETY: the id is live.
        unsafe { QuerySet::of(id) }
    }

    /// The open pass and its pipeline.
    fn drawing(&self) -> Option<(&ProtocolObject<dyn MTLRenderCommandEncoder>, &'a Render)> {
        match (&self.open, self.pipeline?) {
            (Open::Render(encoder), Pipeline::Render(pipeline)) => Some((encoder, pipeline)),
            _ => None,
        }
    }

    /// Gives the pipeline the sizes that it reads, or else the slot table again.
    fn bind_sizes(&mut self) {
        let Some(pipeline) = self.pipeline.filter(|_| std::mem::take(&mut self.sizes_stale)) else { return };
        let wanted = pipeline.sized_buffers();
        let wants_any = wanted.iter().any(|indices| !indices.is_empty());
        if std::mem::replace(&mut self.sizes_bound, wants_any) && !wants_any {
            self.bind_slot_table();
        }
        for (stage, table) in self.open.tables().filter(|&(stage, _)| !wanted[stage].is_empty()) {
            table.set_sizes(&self.sizes[stage], wanted[stage]);
        }
    }

    /// Gives every stage a copy of some bytes.
    fn bind_bytes(&self, bytes: &[u8], index: u32) {
        let (start, length, index) = (NonNull::from(bytes).cast::<c_void>(), bytes.len(), index as usize);
        // SAFETY: Metal copies the bytes, which are far fewer than its limit of 4 KiB, before it returns.
        unsafe {
            match &self.open {
                Open::Compute(encoder) => encoder.setBytes_length_atIndex(start, length, index),
                Open::Render(encoder) => {
                    encoder.setVertexBytes_length_atIndex(start, length, index);
                    encoder.setFragmentBytes_length_atIndex(start, length, index);
                }
                Open::None | Open::Blit(_) => {}
            }
        }
    }

    fn pass_descriptor(&self, pass: &RenderPassDesc<'_>) -> Result<Retained<MTLRenderPassDescriptor>> {
        // SAFETY: the id is live.
        let attachment = |view: ViewId| unsafe { resource::View::get(view.0) }.attachment();
        let attach = |native: &MTLRenderPassAttachmentDescriptor, view: &resource::Attachment, load, store| {
            native.setTexture(Some(&view.raw));
            native.setLevel(view.level);
            native.setSlice(view.slice);
            native.setDepthPlane(view.depth_plane);
            native.setLoadAction(load);
            native.setStoreAction(store);
        };
        let resolve_to = |native: &MTLRenderPassAttachmentDescriptor, target: Option<ViewId>| -> Result<()> {
            if let Some(target) = target.map(attachment).transpose()? {
                native.setResolveTexture(Some(&target.raw));
                native.setResolveLevel(target.level);
                native.setResolveSlice(target.slice);
            }
            Ok(())
        };
        let descriptor = MTLRenderPassDescriptor::new();
        if pass.layer_count() > 1 {
            descriptor.setRenderTargetArrayLength(pass.layer_count() as usize);
        }
        if pass.colors.is_empty() && pass.depth.is_none() {
            descriptor.setRenderTargetWidth(pass.size[0] as usize);
            descriptor.setRenderTargetHeight(pass.size[1] as usize);
            descriptor.setDefaultRasterSampleCount(1);
        }
        for (index, color) in pass.colors.iter().enumerate() {
            // SAFETY: Metal has 8 colour attachments, which is the limit that the caller keeps.
            let native = unsafe { descriptor.colorAttachments().objectAtIndexedSubscript(index) };
            let (load, [red, green, blue, alpha]) = conv::load(color.load);
            attach(&native, &attachment(color.view)?, load, conv::store(color.store, color.resolve.is_some()));
            native.setClearColor(MTLClearColor { red, green, blue, alpha });
            resolve_to(&native, color.resolve)?;
        }
        if let Some(depth) = pass.depth {
            let view = attachment(depth.view)?;
            let (target, mode) = depth.resolve.unzip();
            let store = |aspect| {
                conv::store(if depth.is_read_only(aspect) { Store::Keep } else { depth.store }, target.is_some())
            };
            if view.format.has(Aspect::Depth) {
                let (native, (load, value)) = (descriptor.depthAttachment(), conv::load(depth.depth));
                attach(&native, &view, load, store(Aspect::Depth));
                native.setClearDepth(value.into());
                resolve_to(&native, target)?;
                mode.into_iter().for_each(|mode| native.setDepthResolveFilter(conv::depth_resolve(mode)));
            }
            if view.format.has(Aspect::Stencil) {
                let (native, (load, value)) = (descriptor.stencilAttachment(), conv::load(depth.stencil));
                attach(&native, &view, load, store(Aspect::Stencil));
                native.setClearStencil(value.into());
                resolve_to(&native, target)?;
            }
        }
        if let Some(QuerySet::Occlusion(results)) = pass.occlusion.map(|set| self.queries(set)) {
            descriptor.setVisibilityResultBuffer(Some(results));
        }
        Ok(descriptor)
    }

    fn timestamp_descriptor(&self, set: QuerySetId, query: u32) -> Retained<MTLBlitPassDescriptor> {
        let descriptor = MTLBlitPassDescriptor::new();
        if let QuerySet::Timestamps(samples) = self.queries(set) {
            // SAFETY: a pass has an attachment 0, and the query lies in its set.
            unsafe {
                let attachment = descriptor.sampleBufferAttachments().objectAtIndexedSubscript(0);
                attachment.setSampleBuffer(Some(samples));
                attachment.setStartOfEncoderSampleIndex(MTLCounterDontSample);
                attachment.setEndOfEncoderSampleIndex(query as usize);
            }
        }
        descriptor
    }

    fn byte_copier(&self) -> Result<&'a ProtocolObject<dyn MTLComputePipelineState>> {
        if let Some(known) = self.device.byte_copier.get() {
            return Ok(known);
        }
        let code = ShaderCode::new(include_bytes!("copy_bytes.metal"), "copy_bytes").workgroup_size(COPY_WORKGROUP);
        let compiled = Compiler::new(self.device.raw()).compute(&ComputePipelineDesc::new(code).label("copy bytes"))?;
        Ok(self.device.byte_copier.get_or_init(|| compiled.raw))
    }
}

const COPY_WORKGROUP: [u32; 3] = [256, 1, 1];

/// Metal ends the process if an encoder is released while open, as it would be after an error.
impl Drop for Encoding<'_> {
    fn drop(&mut self) {
        if let Some(encoder) = self.open.common() {
            encoder.endEncoding();
        }
    }
}

impl Target for Encoding<'_> {
    fn begin(&mut self, encoder: Encoder<'_>) -> Result<()> {
        let commands = self.commands;
        let open = match encoder {
            Encoder::Blit => commands.blitCommandEncoder().map(Open::Blit),
            Encoder::Timestamp(set, query) => {
                commands.blitCommandEncoderWithDescriptor(&self.timestamp_descriptor(set, query)).map(Open::Blit)
            }
            Encoder::Compute => {
                commands.computeCommandEncoderWithDispatchType(MTLDispatchType::Concurrent).map(Open::Compute)
            }
            Encoder::Render(pass) => {
                let (views, mappings) = (pass.view_mask.count_ones() as usize, conv::view_mappings());
                let opened = commands.renderCommandEncoderWithDescriptor(&*self.pass_descriptor(pass)?);
                if let Some(opened) = opened.as_ref().filter(|_| views > 1) {
                    // SAFETY: the limit on views is within the mappings, which Metal copies.
                    unsafe { opened.setVertexAmplificationCount_viewMappings(views, mappings.as_ptr()) };
                }
                opened.map(Open::Render)
            }
        };
        self.open = open.ok_or_else(|| Error::Native("Metal refused to open an encoder".into()))?;
        self.pipeline = None;
        Ok(())
    }

    fn wait(&mut self, fence: usize, before: Before) {
        let fence = &self.resources.fences[fence];
        match &self.open {
            Open::None => {}
            Open::Blit(encoder) => encoder.waitForFence(fence),
            Open::Compute(encoder) => encoder.waitForFence(fence),
            Open::Render(encoder) => {
                let stage = if before == Before::Start { MTLRenderStages::Vertex } else { MTLRenderStages::Fragment };
                encoder.waitForFence_beforeStages(fence, stage);
            }
        }
    }

    fn end(&mut self, fence: usize) {
        let fence = &self.resources.fences[fence];
        let open = std::mem::replace(&mut self.open, Open::None);
        match &open {
            Open::None => {}
            Open::Blit(encoder) => encoder.updateFence(fence),
            Open::Compute(encoder) => encoder.updateFence(fence),
            Open::Render(encoder) => encoder.updateFence_afterStages(fence, MTLRenderStages::Fragment),
        }
        if let Some(encoder) = open.common() {
            encoder.endEncoding();
        }
    }

    fn memory_barrier(&mut self) {
        if let Open::Compute(encoder) = &self.open {
            encoder.memoryBarrierWithScope(MTLBarrierScope::Buffers | MTLBarrierScope::Textures);
        }
    }

    fn full_barrier(&mut self) {
        self.resources.barrier_count += 1;
        let event = ProtocolObject::from_ref(&*self.resources.barrier_event);
        self.commands.encodeSignalEvent_value(event, self.resources.barrier_count);
        self.commands.encodeWaitForEvent_value(event, self.resources.barrier_count);
    }

    fn blit(&mut self, blit: &Blit) -> Result<()> {
        let Open::Blit(encoder) = &self.open else { return Ok(()) };
        // SAFETY: the promise made to `new`.
        unsafe {
            match blit {
                Blit::Buffer(copy) => {
                    let source = self.buffer(copy.source.buffer).at(copy.source.offset);
                    blit::buffer(encoder, source, self.buffer(copy.target).at(copy.target_offset), copy.source.size);
                }
                Blit::Fill(range, byte) => {
                    let buffer = self.buffer(range.buffer);
                    let start = buffer.offset + range.offset;
                    encoder.fillBuffer_range_value(&buffer.block.raw, conv::range(start..start + range.size), *byte);
                }
                Blit::BufferToTexture(copy) => blit::to_texture(encoder, self.buffer(copy.buffer).at(0), copy)?,
                Blit::TextureToBuffer(copy) => blit::from_texture(encoder, self.buffer(copy.buffer).at(0), copy)?,
                Blit::Texture(source, target) => blit::texture(encoder, source, target)?,
                Blit::ResetOcclusion(set, queries) => {
                    if let QuerySet::Occlusion(results) = self.queries(*set) {
                        encoder.fillBuffer_range_value(results, conv::range(result_bytes(queries)), 0);
                    }
                }
                Blit::ResolveQueries(set, queries, buffer, offset) => {
                    let (target, offset) = self.buffer(*buffer).at(*offset);
                    match self.queries(*set) {
                        QuerySet::Timestamps(samples) => encoder
                            .resolveCounters_inRange_destinationBuffer_destinationOffset(
                                samples,
                                conv::range(queries.clone()),
                                target,
                                offset,
                            ),
                        QuerySet::Occlusion(results) => {
                            let Range { start, end } = result_bytes(queries);
                            blit::buffer(encoder, (results, start as usize), (target, offset), end - start);
                        }
                    }
                }
                Blit::Filler => encoder.fillBuffer_range_value(&self.resources.filler, NSRange::new(0, 4), 0),
            }
        }
        Ok(())
    }

    fn zero(&mut self, ranges: &[BufferRange]) {
        let Open::Blit(encoder) = &self.open else { return };
        for range in ranges {
            let buffer = self.buffer(range.buffer);
            let bytes = buffer.offset + range.offset..buffer.zeroable_end(range.offset + range.size);
            self.resources.zeroed.push((NonNull::from(&*buffer.block.raw), bytes));
        }
        ranges::join_neighbours(&mut self.resources.zeroed);
        for (block, bytes) in self.resources.zeroed.drain(..) {
            // SAFETY: a live buffer holds the block.
            encoder.fillBuffer_range_value(unsafe { block.as_ref() }, conv::range(bytes), 0);
        }
    }

    fn copy_bytes(&mut self, copy: &ByteCopy) -> Result<()> {
        let Open::Compute(encoder) = &self.open else { return Ok(()) };
        encoder.setComputePipelineState(self.byte_copier()?);
        self.pipeline = None;
        let width = u64::from(COPY_WORKGROUP[0]);
        let groups = copy.source.size.div_ceil(width).min(4096);
        let source = self.buffer(copy.source.buffer).address() + copy.source.offset;
        let target = self.buffer(copy.target).address() + copy.target_offset;
        let args = [source, target, copy.source.size, groups * width].map(u64::to_ne_bytes);
        self.bind_bytes(args.as_flattened(), msl::ARGS);
        encoder
            .dispatchThreadgroups_threadsPerThreadgroup(conv::size([groups as u32, 1, 1]), conv::size(COPY_WORKGROUP));
        Ok(())
    }

    fn bind_slot_table(&mut self) {
        let (table, offset) = match self.device.slot_table.load(Ordering::Acquire) {
            0 => return,
            id => self.buffer(BufferId(id)).at(0),
        };
        let index = msl::SLOT_TABLE as usize;
        // SAFETY: the buffer is live, and the index is the last of Metal's 31.
        unsafe {
            match &self.open {
                Open::Compute(encoder) => encoder.setBuffer_offset_atIndex(Some(table), offset, index),
                Open::Render(encoder) => {
                    encoder.setVertexBuffer_offset_atIndex(Some(table), offset, index);
                    encoder.setFragmentBuffer_offset_atIndex(Some(table), offset, index);
                }
                Open::None | Open::Blit(_) => {}
            }
        }
    }

    fn bind_pipeline(&mut self, pipeline: PipelineId) {
        // SAFETY: the id is live.
        let pipeline = unsafe { Pipeline::get(pipeline.0) };
        match (&self.open, pipeline) {
            (Open::Compute(encoder), Pipeline::Compute(next)) => encoder.setComputePipelineState(&next.raw),
            (Open::Render(encoder), Pipeline::Render(next)) => {
                let previous = self.drawing().map(|(_, previous)| previous);
                encoder.setRenderPipelineState(&next.raw);
                if previous.is_none_or(|previous| !std::ptr::eq(&*previous.depth_stencil, &*next.depth_stencil)) {
                    encoder.setDepthStencilState(Some(&next.depth_stencil));
                }
                if previous.is_none_or(|previous| previous.raster != next.raster) {
                    next.raster.apply(encoder);
                }
            }
            _ => {}
        }
        (self.pipeline, self.sizes_stale) = (Some(pipeline), true);
    }

    fn bind_args(&mut self, args: &[u8]) {
        self.bind_bytes(args, msl::ARGS);
    }

    fn bind_draw_number(&mut self, number: u32) {
        self.bind_bytes(&number.to_ne_bytes(), msl::DRAW_NUMBER);
    }

    fn bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]) {
        let mut offsets = offsets.iter().copied().map(u64::from);
        self.sizes_stale = true;
        // SAFETY: the lists' ids are alive, and the limits on a layout keep each index inside its table.
        unsafe {
            let indices = &Layout::get(slot.layout.0).0[slot.index as usize];
            for (resource, indices) in Group::get(group.0).0.iter().zip(indices) {
                let added =
                    matches!(resource, Resource::Buffer(_, true)).then(|| offsets.next()).flatten().unwrap_or(0);
                for (stage, table) in self.open.tables() {
                    let Some(index) = indices[stage] else { continue };
                    match resource {
                        Resource::Buffer(range, _) => {
                            table.set_buffer(self.buffer(range.buffer).at(range.offset + added), index);
                            self.sizes[stage][index] = range.size as u32;
                        }
                        Resource::Texture(raw) => table.set_texture(raw, index),
                        Resource::Sampler(raw) => table.set_sampler(raw, index),
                    }
                }
            }
        }
    }

    fn bind_vertices(&mut self, slot: u32, range: BufferRange) {
        if let Open::Render(encoder) = &self.open {
            let index = (groups::MSL_VERTEX_BUFFERS + slot) as usize;
            // SAFETY: the offset is inside the buffer, and the index inside the table.
            unsafe { Table::Vertex(encoder).set_buffer(self.buffer(range.buffer).at(range.offset), index) };
            (self.sizes[0][index], self.sizes_stale) = (range.size as u32, true);
        }
    }

    fn set(&mut self, state: PassState) {
        let Open::Render(encoder) = &self.open else { return };
        match state {
            PassState::Viewport(viewport) => encoder.setViewport(conv::viewport(viewport)),
            PassState::Scissor(scissor) => encoder.setScissorRect(conv::scissor(scissor)),
            PassState::StencilReference(reference) => encoder.setStencilReferenceValue(reference.into()),
            PassState::BlendConstant([r, g, b, a]) => encoder.setBlendColorRed_green_blue_alpha(r, g, b, a),
            PassState::Indices(buffer, offset, format) => self.indices = Some((self.buffer(buffer), offset, format)),
            PassState::Occlusion(Some(query)) => {
                let offset = (u64::from(query) * RESULT_SIZE) as usize;
                encoder.setVisibilityResultMode_offset(MTLVisibilityResultMode::Counting, offset);
            }
            PassState::Occlusion(None) => encoder.setVisibilityResultMode_offset(MTLVisibilityResultMode::Disabled, 0),
        }
    }

    fn set_viewports(&mut self, viewports: &[Viewport]) {
        let Open::Render(encoder) = &self.open else { return };
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::viewport(viewports[index]));
        // SAFETY: there are that many, and Metal copies them.
        unsafe { encoder.setViewports_count(NonNull::from(&native).cast(), native.len()) };
    }

    fn set_scissors(&mut self, scissors: &[Rect]) {
        let Open::Render(encoder) = &self.open else { return };
        let native: [_; MAX_VIEWPORTS] = std::array::from_fn(|index| conv::scissor(scissors[index]));
        // SAFETY: there are that many, and Metal copies them.
        unsafe { encoder.setScissorRects_count(NonNull::from(&native).cast(), native.len()) };
    }

    fn dispatch(&mut self, groups: Groups) {
        self.bind_sizes();
        let (Open::Compute(encoder), Some(Pipeline::Compute(pipeline))) = (&self.open, self.pipeline) else { return };
        let threads = pipeline.workgroup_size;
        match groups {
            Groups::Direct(groups) => encoder.dispatchThreadgroups_threadsPerThreadgroup(conv::size(groups), threads),
            Groups::Indirect(buffer, offset) => {
                let (buffer, offset) = self.buffer(buffer).at(offset);
                // SAFETY: three aligned counts lie there.
                unsafe {
                    encoder.dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup(
                        buffer, offset, threads,
                    );
                }
            }
        }
    }

    fn draw(&mut self, draw: Draw) {
        self.bind_sizes();
        let Some((encoder, pipeline)) = self.drawing() else { return };
        // SAFETY: the caller keeps each vertex inside its buffer, or its shader does.
        unsafe {
            encoder.drawPrimitives_vertexStart_vertexCount_instanceCount_baseInstance(
                pipeline.topology,
                draw.first_vertex as usize,
                draw.vertex_count as usize,
                draw.instance_count as usize,
                draw.first_instance as usize,
            );
        }
    }

    fn draw_indexed(&mut self, draw: DrawIndexed) {
        self.bind_sizes();
        let (Some((encoder, pipeline)), Some((indices, offset, format))) = (self.drawing(), self.indices) else {
            return;
        };
        let (index_type, index_size) = conv::index_type(format);
        let (indices, offset) = indices.at(offset);
        // SAFETY: the indices lie in the buffer.
        unsafe {
            encoder.drawIndexedPrimitives_indexCount_indexType_indexBuffer_indexBufferOffset_instanceCount_baseVertex_baseInstance(
                pipeline.topology,
                draw.index_count as usize,
                index_type,
                indices,
                offset + draw.first_index as usize * index_size,
                draw.instance_count as usize,
                draw.base_vertex as isize,
                draw.first_instance as usize,
            );
        }
    }

    fn draw_indirect(&mut self, buffer: BufferId, offset: u64, indexed: bool) {
        self.bind_sizes();
        let Some((encoder, pipeline)) = self.drawing() else { return };
        let (records, offset) = self.buffer(buffer).at(offset);
        // SAFETY: a valid, aligned record lies there, and the interface lays it out as Metal does.
        unsafe {
            if !indexed {
                encoder.drawPrimitives_indirectBuffer_indirectBufferOffset(pipeline.topology, records, offset);
            } else if let Some((indices, first, format)) = self.indices {
                let (indices, first) = indices.at(first);
                encoder
                    .drawIndexedPrimitives_indexType_indexBuffer_indexBufferOffset_indirectBuffer_indirectBufferOffset(
                        pipeline.topology,
                        conv::index_type(format).0,
                        indices,
                        first,
                        records,
                        offset,
                    );
            }
        }
    }

    fn push_group(&mut self, label: &str) {
        let label = NSString::from_str(label);
        match self.open.common() {
            Some(encoder) => encoder.pushDebugGroup(&label),
            None => self.commands.pushDebugGroup(&label),
        }
    }

    fn pop_group(&mut self) {
        match self.open.common() {
            Some(encoder) => encoder.popDebugGroup(),
            None => self.commands.popDebugGroup(),
        }
    }

    fn call(&mut self, callback: &Callback) {
        callback(self.open.common().map_or(NonNull::from(self.commands).cast(), |open| NonNull::from(open).cast()));
        self.pipeline = None;
    }
}

fn result_bytes(queries: &Range<u32>) -> Range<u64> {
    u64::from(queries.start) * RESULT_SIZE..u64::from(queries.end) * RESULT_SIZE
}

const _: () = {
    assert!(size_of::<Draw>() == size_of::<MTLDrawPrimitivesIndirectArguments>());
    assert!(size_of::<DrawIndexed>() == size_of::<MTLDrawIndexedPrimitivesIndirectArguments>());
};
