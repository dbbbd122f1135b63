//! Buffers, textures, views and query sets. Each id is the address of the record that is defined here.

use std::ptr::NonNull;
use std::sync::Mutex;

use halcyte_hal::util::{Suballocation, Suballocator};
use halcyte_hal::{self as hal, *};
use windows::Win32::Graphics::Direct3D12::*;

use crate::barrier::{States, TextureTraits};
use crate::conv;
use crate::device::{Check, Shared, created, lock};
use crate::memory::{Backed, Place, SMALL_BUFFER};

/// What an id points to.
pub trait Record: Sized {
    type Id: Copy;

    fn wrap(bits: u64) -> Self::Id;
    fn bits(id: Self::Id) -> u64;

    fn into_id(self) -> Self::Id {
        Self::wrap(Box::into_raw(Box::new(self)).expose_provenance() as u64)
    }

    /// # Safety
    ///
    /// The id came from `into_id`, and is not taken while the reference lives.
    #[inline]
    unsafe fn get<'a>(id: Self::Id) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(Self::bits(id) as usize) }
    }

    /// # Safety
    ///
    /// The id came from `into_id`, and is not used in any other way while the reference lives.
    unsafe fn get_mut<'a>(id: Self::Id) -> &'a mut Self {
        // SAFETY: the caller's promise.
        unsafe { &mut *std::ptr::with_exposed_provenance_mut(Self::bits(id) as usize) }
    }

    /// # Safety
    ///
    /// The id came from `into_id`, and is not used again.
    unsafe fn take(id: Self::Id) -> Self {
        // SAFETY: the caller's promise.
        *unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut(Self::bits(id) as usize)) }
    }
}

macro_rules! records {
    ($($record:ty: $id:ident),*) => {$(
        impl Record for $record {
            type Id = $id;

            fn wrap(bits: u64) -> $id {
                $id(bits)
            }

            #[inline]
            fn bits(id: $id) -> u64 {
                id.0
            }
        }
    )*};
}

records!(
    Buffer: BufferId,
    Texture: TextureId,
    View: ViewId,
    QuerySet: QuerySetId,
    ID3D12Heap: HeapId,
    crate::pipeline::Pipeline: PipelineId,
    crate::queue::Commands: CommandsId,
    crate::pipeline::Layout: PipelineLayoutId,
    crate::bindings::GroupLayout: BindGroupLayoutId,
    crate::bindings::Group: BindGroupId
);

pub struct Buffer {
    pub backed: Backed,
    /// Where it starts in its resource: above 0 only for a piece of a block of upload memory.
    pub offset: u64,
    pub gpu_address: u64,
    pub size: u64,
    descriptors: u32,
    mapped: Option<NonNull<u8>>,
    origin: Origin,
}

/// Where a buffer goes when it is destroyed.
enum Origin {
    Own,
    /// To this list of [`SmallBuffers::spare`].
    Spare(usize),
    Block(Suballocation),
}

// SAFETY: the pointer is only carried here, and Direct3D's resources may be used from any thread.
unsafe impl Send for Buffer {}

impl Buffer {
    fn publish(self) -> hal::Buffer {
        let address = |descriptor: u32| u64::from(descriptor) << 32 | self.offset;
        let (read, write) = (address(self.descriptors), address((self.descriptors + 1) | abi::dxil::WRITABLE));
        let mapped = self.mapped;
        hal::Buffer::new(self.into_id(), read).write_address(write).mapped(mapped)
    }
}

/// Buffers up to [`SMALL_BUFFER`]. A resource has one state, and one queue at a time may write it, so only upload
/// buffers, which the GPU never writes, can be cut from blocks. Some of the others are kept when they are destroyed.
pub struct SmallBuffers {
    uploads: Suballocator<BufferId>,
    /// By memory and by size, which is rounded up to a power of two.
    spare: [Mutex<Vec<Buffer>>; 3 * Self::SIZES],
    /// How many of each size are kept.
    kept: usize,
}

impl SmallBuffers {
    /// A piece must be aligned for copies to textures.
    const SMALLEST: u64 = D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT as u64;
    const SIZES: usize = (SMALL_BUFFER / Self::SMALLEST).ilog2() as usize + 1;

    pub fn new(desc: &DeviceDesc<'_>) -> Self {
        let frugal = desc.memory_hint == MemoryHint::Thrift || desc.memory_budget.is_some();
        let uploads = Suballocator::new(8 * SMALL_BUFFER as u32, desc);
        Self { uploads, spare: Default::default(), kept: if frugal { 0 } else { 256 } }
    }
}

pub struct Texture {
    pub backed: Backed,
    pub traits: TextureTraits,
    pub format: Format,
    /// The format of the resource, which may be typeless.
    pub native_format: u32,
    pub size: [u32; 3],
    pub multisampled: bool,
    volume: bool,
}

impl Texture {
    pub fn new(backed: Backed, desc: &TextureDesc<'_>, placed: bool) -> Self {
        // SAFETY: it only reads.
        let native_format = unsafe { backed.raw.GetDesc() }.Format.0 as u32;
        let traits = TextureTraits::new(desc, placed);
        let (multisampled, volume) = (desc.samples > 1, desc.dimension == TextureDimension::D3);
        Self { backed, traits, format: desc.format, native_format, size: desc.size, multisampled, volume }
    }
}

pub struct View {
    pub desc: ViewDesc,
    sampled: Option<u32>,
    storage: Option<u32>,
    /// The render target view, or the writable depth and stencil view.
    pub attachment: D3D12_CPU_DESCRIPTOR_HANDLE,
    pub read_only: D3D12_CPU_DESCRIPTOR_HANDLE,
    /// Where the format has both, the views in which only the depth and only the stencil is read-only.
    pub mixed: [D3D12_CPU_DESCRIPTOR_HANDLE; 2],
}

pub struct QuerySet {
    pub raw: ID3D12QueryHeap,
    pub kind: D3D12_QUERY_TYPE,
    /// For statistics: room for Direct3D's results, which have every counter.
    pub statistics: Option<BufferId>,
}

impl Shared {
    /// # Safety
    ///
    /// As for [`hal::Device::create_buffer`], and a place in a heap suits the buffer.
    pub unsafe fn create_buffer(&self, desc: &BufferDesc<'_>, place: Place<'_>) -> Result<hal::Buffer> {
        let small = desc.size <= SMALL_BUFFER && matches!(place, Place::Anywhere(_));
        // SAFETY: the caller's promise.
        let buffer =
            unsafe { if small { self.small_buffer(desc) } else { self.new_buffer(desc.size, desc.memory, place) } }?;
        // A reused buffer must lose its old name, and a piece of a block has none of its own.
        if !matches!(buffer.origin, Origin::Block(_)) && (small || !desc.label.is_empty()) {
            conv::name(&buffer.backed.raw, desc.label);
        }
        Ok(buffer.publish())
    }

    unsafe fn small_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        crate::debug::lost(&self.raw).map_or(Ok(()), Err)?;
        // SAFETY: each size is a small multiple of 16.
        let create = |size| unsafe { self.new_buffer(size, desc.memory, Place::Anywhere(desc.memory)) };
        if desc.memory == Memory::Upload {
            let (uploads, alignment) = (&self.small_buffers.uploads, SmallBuffers::SMALLEST as u32);
            let (block, part) = uploads.allocate(desc.size, alignment, |size| create(size).map(Buffer::into_id))?;
            // SAFETY: a block lives while a part of it does, and the part lies inside it.
            return Ok(unsafe {
                let block = Buffer::get(block);
                Buffer {
                    backed: block.backed.raw.clone().into(),
                    offset: part.offset,
                    gpu_address: block.gpu_address + part.offset,
                    size: part.size,
                    descriptors: block.descriptors,
                    mapped: block.mapped.map(|start| start.add(part.offset as usize)),
                    origin: Origin::Block(part),
                }
            });
        }
        // Readback buffers are placed, and so take as much memory as the largest whatever their size.
        let smallest = if desc.memory == Memory::Readback { SMALL_BUFFER } else { SmallBuffers::SMALLEST };
        let size = desc.size.next_power_of_two().max(smallest);
        let list = desc.memory as usize * SmallBuffers::SIZES + (size / SmallBuffers::SMALLEST).ilog2() as usize;
        let spare = lock(&self.small_buffers.spare[list]).pop();
        spare.map_or_else(|| Ok(Buffer { origin: Origin::Spare(list), ..create(size)? }), Ok)
    }

    unsafe fn new_buffer(&self, size: u64, memory: Memory, place: Place<'_>) -> Result<Buffer> {
        // SAFETY: the callers' promises.
        unsafe {
            self.wrap_buffer(self.heaps.create(&conv::buffer_desc(size, memory), States::empty(), place)?, size, memory)
        }
    }

    /// # Safety
    ///
    /// The resource is a buffer of this device with at least this size, as [`conv::buffer_desc`] describes it.
    pub unsafe fn adopt_buffer(&self, raw: ID3D12Resource, size: u64) -> Result<hal::Buffer> {
        // SAFETY: the caller's promise.
        unsafe { self.wrap_buffer(raw.into(), size, Memory::Device) }.map(Buffer::publish)
    }

    unsafe fn wrap_buffer(&self, backed: Backed, size: u64, memory: Memory) -> Result<Buffer> {
        let (raw, heap) = (&backed.raw, &self.descriptors.resources);
        let mut mapped = std::ptr::null_mut();
        let read = D3D12_RANGE { Begin: 0, End: if memory == Memory::Readback { size as usize } else { 0 } };
        // SAFETY: the resource is a buffer of this size and memory, and no shader has been given the descriptors.
        unsafe {
            let map = if memory == Memory::Device { Ok(()) } else { raw.Map(0, Some(&read), Some(&mut mapped)) };
            let descriptors = match map.check(&self.raw, "Map").and_then(|()| self.descriptors.buffers.take()) {
                Ok(descriptors) => descriptors,
                Err(error) => {
                    self.heaps.destroy(backed);
                    return Err(error);
                }
            };
            if memory != Memory::Readback {
                self.raw.CreateShaderResourceView(raw, Some(&conv::raw_srv(size)), heap.at(descriptors));
            }
            if memory == Memory::Device {
                self.raw.CreateUnorderedAccessView(raw, None, Some(&conv::raw_uav(size)), heap.at(descriptors + 1));
            }
            let (gpu_address, mapped) = (raw.GetGPUVirtualAddress(), NonNull::new(mapped.cast()));
            Ok(Buffer { backed, offset: 0, gpu_address, size, descriptors, mapped, origin: Origin::Own })
        }
    }

    pub fn destroy_buffer(&self, buffer: Buffer) {
        let buffer = match &buffer.origin {
            Origin::Own => buffer,
            Origin::Spare(list) => match &mut *lock(&self.small_buffers.spare[*list]) {
                spare if spare.len() < self.small_buffers.kept => return spare.push(buffer),
                _ => buffer,
            },
            Origin::Block(part) => {
                let Some(block) = self.small_buffers.uploads.free(part) else { return };
                drop(buffer);
                // SAFETY: the allocator has given up the block.
                unsafe { Buffer::take(block) }
            }
        };
        self.descriptors.buffers.give_back(buffer.descriptors);
        self.heaps.destroy(buffer.backed);
    }

    /// Frees the small buffers that were kept, once no other buffer is left.
    pub fn release_small_buffers(&self) {
        // SAFETY: the allocator has given up the blocks.
        let blocks = self.small_buffers.uploads.trim().into_iter().map(|block| unsafe { Buffer::take(block) });
        let spare = self.small_buffers.spare.iter().flat_map(|list| std::mem::take(&mut *lock(list)));
        blocks.chain(spare).for_each(|buffer| self.heaps.destroy(buffer.backed));
    }

    /// # Safety
    ///
    /// As for [`hal::Device::create_texture`], and a place in a heap suits the texture.
    pub unsafe fn create_texture(&self, desc: &TextureDesc<'_>, place: Place<'_>) -> Result<TextureId> {
        let placed = matches!(place, Place::In(..));
        // SAFETY: the caller's promise.
        let backed = unsafe { self.heaps.create_texture(desc, TextureTraits::new(desc, placed).initial(), place) }?;
        if !desc.label.is_empty() {
            conv::name(&backed.raw, desc.label);
        }
        Ok(Texture::new(backed, desc, placed).into_id())
    }

    /// # Safety
    ///
    /// As for [`hal::Device::create_view`].
    pub unsafe fn create_view(&self, desc: &ViewDesc) -> Result<hal::View> {
        let none = D3D12_CPU_DESCRIPTOR_HANDLE::default();
        let mut view =
            View { desc: *desc, sampled: None, storage: None, attachment: none, read_only: none, mixed: [none; 2] };
        // SAFETY: the caller's promise.
        if let Err(error) = unsafe { self.write_descriptors(&mut view) } {
            self.destroy_view(&view);
            return Err(error);
        }
        // Direct3D filters every format that it samples. Integers can only be gathered.
        let filters = desc.format.sample_type(desc.aspect) == SampleType::Float;
        let support = FormatSupport::default().filter(filters).min_max(filters);
        let [sampled, storage] = [view.sampled, view.storage]
            .map(|index| hal::abi::handle::of_texture(index.unwrap_or(0), desc.aspect, support));
        Ok(hal::View::new(view.into_id(), sampled, storage))
    }

    unsafe fn write_descriptors(&self, view: &mut View) -> Result<()> {
        let (device, descriptors, desc) = (&self.raw, &self.descriptors, &view.desc);
        // SAFETY: the texture is alive and allows the view, and each descriptor is unused.
        unsafe {
            let Texture { backed: Backed { raw, .. }, multisampled, volume, .. } = Texture::get(desc.texture);
            if desc.usage.contains(TextureUsage::SAMPLED) {
                let index = *view.sampled.insert(descriptors.sampled.take()?);
                device.CreateShaderResourceView(
                    raw,
                    Some(&conv::srv(desc, *multisampled)),
                    descriptors.resources.at(index),
                );
            }
            if desc.usage.contains(TextureUsage::STORAGE) {
                let index = *view.storage.insert(descriptors.storage.take()?);
                device.CreateUnorderedAccessView(raw, None, Some(&conv::uav(desc)), descriptors.resources.at(index));
            }
            if desc.usage.contains(TextureUsage::ATTACHMENT) && desc.format.has(Aspect::Color) {
                view.attachment = descriptors.colors.take(device)?;
                device.CreateRenderTargetView(raw, Some(&conv::rtv(desc, *multisampled, *volume)), view.attachment);
            } else if desc.usage.contains(TextureUsage::ATTACHMENT) {
                let [depth, stencil] = &mut view.mixed;
                let all: &[_] =
                    if desc.format.has(Aspect::Stencil) { &[Aspect::Depth, Aspect::Stencil] } else { &[Aspect::Depth] };
                let kinds: [(_, &[_]); 4] = [
                    (&mut view.attachment, &[]),
                    (&mut view.read_only, all),
                    (depth, &[Aspect::Depth]),
                    (stencil, &[Aspect::Stencil]),
                ];
                for (handle, read_only) in kinds.into_iter().take(2 * desc.format.aspects().len()) {
                    *handle = descriptors.depths.take(device)?;
                    device.CreateDepthStencilView(raw, Some(&conv::dsv(desc, *multisampled, read_only)), *handle);
                }
            }
        }
        crate::debug::lost(device).map_or(Ok(()), Err)
    }

    pub fn destroy_view(&self, view: &View) {
        let descriptors = &self.descriptors;
        view.sampled.into_iter().for_each(|index| descriptors.sampled.give_back(index));
        view.storage.into_iter().for_each(|index| descriptors.storage.give_back(index));
        let pool = if view.desc.format.has(Aspect::Color) { &descriptors.colors } else { &descriptors.depths };
        [view.attachment, view.read_only]
            .into_iter()
            .chain(view.mixed)
            .filter(|handle| handle.ptr != 0)
            .for_each(|handle| pool.give_back(handle));
    }

    pub fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        let (heap, native) = match kind {
            QueryKind::Timestamp => (D3D12_QUERY_HEAP_TYPE_TIMESTAMP, D3D12_QUERY_TYPE_TIMESTAMP),
            QueryKind::Occlusion => (D3D12_QUERY_HEAP_TYPE_OCCLUSION, D3D12_QUERY_TYPE_OCCLUSION),
            QueryKind::Statistics(_) => {
                (D3D12_QUERY_HEAP_TYPE_PIPELINE_STATISTICS, D3D12_QUERY_TYPE_PIPELINE_STATISTICS)
            }
            other => return Err(Error::Unsupported(format!("a query of the kind {other:?}"))),
        };
        let desc = D3D12_QUERY_HEAP_DESC { Type: heap, Count: count, NodeMask: 0 };
        // SAFETY: the description is valid.
        let raw = created(|raw| unsafe { self.raw.CreateQueryHeap(&desc, raw) }).check(&self.raw, "CreateQueryHeap")?;
        let size = (u64::from(count) * size_of::<D3D12_QUERY_DATA_PIPELINE_STATISTICS>() as u64).next_multiple_of(16);
        // SAFETY: the size is a small multiple of 16.
        let results = || unsafe { self.create_buffer(&BufferDesc::new(size), Place::Anywhere(Memory::Device)) };
        let statistics = matches!(kind, QueryKind::Statistics(_)).then(results).transpose()?.map(|buffer| buffer.id);
        Ok(QuerySet { raw, kind: native, statistics }.into_id())
    }
}
