//! Gives native resources their memory: their own, a share of a large heap, or a place that the user chose.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_allocator::d3d12::{
    Allocation, AllocationCreateDesc, Allocator, AllocatorCreateDesc, ID3D12DeviceVersion, ResourceCategory,
};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use halcyte_hal::extension::Requirements;
use halcyte_hal::{DeviceDesc, Error, Memory, MemoryHint, Result, TextureDesc};
use windows::Win32::Graphics::Direct3D12::*;

use crate::barrier::States;
use crate::casting::Castable;
use crate::device::{Check, created, lock};
use crate::{conv, debug, init};

/// A placed buffer takes at least 64 KiB, while drivers pack committed ones more tightly.
pub const SMALL_BUFFER: u64 = 32 << 10;

/// What a heap may hold, by the class of its [`Requirements`]. Resource heap tier 2 needs only the first.
const CLASSES: [D3D12_HEAP_FLAGS; 4] = [
    D3D12_HEAP_FLAG_ALLOW_ALL_BUFFERS_AND_TEXTURES,
    D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS,
    D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES,
    D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES,
];

/// Where a resource is to lie.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// Wherever suits it.
    Anywhere(Memory),
    /// In device memory of its own, with these flags.
    Committed(D3D12_HEAP_FLAGS),
    /// At an offset in a heap.
    In(&'a ID3D12Heap, u64),
}

/// A native resource, and its share of the allocator's memory if it has one.
pub struct Backed {
    pub raw: ID3D12Resource,
    allocation: Option<Allocation>,
    /// The bytes that it takes, if it is committed.
    committed: u64,
}

impl From<ID3D12Resource> for Backed {
    fn from(raw: ID3D12Resource) -> Self {
        Self { raw, allocation: None, committed: 0 }
    }
}

pub struct Heaps {
    device: ID3D12Device,
    allocator: Mutex<Allocator>,
    mixed: bool,
    /// See [`COMMITTED_RESOURCES`](init::COMMITTED_RESOURCES).
    never_shares: bool,
    /// The largest resource in device memory that shares a heap.
    max_shared: u64,
    /// The bytes of committed resources, and of the user's heaps.
    unshared: AtomicU64,
}

impl Heaps {
    pub fn new(device: &ID3D12Device, desc: &DeviceDesc<'_>, never_shares: bool) -> Result<Self> {
        let (first, largest) =
            if desc.memory_hint == MemoryHint::Thrift { (4 << 20, 16 << 20) } else { (16 << 20, 256 << 20) };
        let [first, largest] =
            [first, largest].map(|size| desc.budget_block_size().map_or(size, |block| block.min(size)));
        let allocator = Allocator::new(&AllocatorCreateDesc {
            device: ID3D12DeviceVersion::Device(device.clone()),
            debug_settings: Default::default(),
            allocation_sizes: AllocationSizes::new(first, first)
                .with_max_device_memblock_size(largest)
                .with_max_host_memblock_size(largest / 4),
        });
        let options = init::feature(device, D3D12_FEATURE_D3D12_OPTIONS, D3D12_FEATURE_DATA_D3D12_OPTIONS::default());
        Ok(Self {
            device: device.clone(),
            allocator: Mutex::new(allocator.map_err(|error| allocation_error(device, error))?),
            mixed: options.is_some_and(|options| options.ResourceHeapTier != D3D12_RESOURCE_HEAP_TIER_1),
            never_shares,
            max_shared: desc.budget_block_size().map_or(u64::MAX, |block| block / 4),
            unshared: AtomicU64::new(0),
        })
    }

    /// # Safety
    ///
    /// The description is valid, and a place in a heap meets its [`requirements`](Self::requirements).
    pub unsafe fn create(&self, desc: &D3D12_RESOURCE_DESC, state: States, place: Place<'_>) -> Result<Backed> {
        let (device, native_state) = (&self.device, conv::states(state));
        let category = category(desc);
        // A placed attachment must be cleared before anything else is done with it, and a committed one need not.
        let committed = category == ResourceCategory::RtvDsvTexture
            || category == ResourceCategory::Buffer && desc.Width <= SMALL_BUFFER;
        // SAFETY: the caller's promise, and an allocation is as large and as aligned as the resource needs.
        unsafe {
            match place {
                Place::In(heap, offset) => {
                    created(|raw| device.CreatePlacedResource(heap, offset, desc, native_state, None, raw))
                        .check(device, "CreatePlacedResource")
                        .map(|raw: ID3D12Resource| raw.into())
                }
                Place::Committed(flags) => self.commit(desc, state, Memory::Device, flags),
                Place::Anywhere(memory) if self.never_shares || (memory == Memory::Device && committed) => {
                    self.commit(desc, state, memory, D3D12_HEAP_FLAG_NONE)
                }
                Place::Anywhere(memory) => {
                    let (desc, needs) = self.tightest(desc)?;
                    if memory == Memory::Device && needs.size > self.max_shared {
                        return self.create(&desc, state, Place::Committed(D3D12_HEAP_FLAG_NONE));
                    }
                    // The allocator's two kinds of host memory differ only in this.
                    let location = match self.properties(memory).CPUPageProperty {
                        D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE => MemoryLocation::CpuToGpu,
                        D3D12_CPU_PAGE_PROPERTY_WRITE_BACK => MemoryLocation::GpuToCpu,
                        _ => MemoryLocation::GpuOnly,
                    };
                    let wanted = AllocationCreateDesc {
                        name: "",
                        location,
                        size: needs.size,
                        alignment: needs.alignment,
                        resource_category: category,
                    };
                    let allocation =
                        lock(&self.allocator).allocate(&wanted).map_err(|error| allocation_error(device, error))?;
                    match self.create(&desc, state, Place::In(allocation.heap(), allocation.offset())) {
                        Ok(placed) => Ok(Backed { allocation: Some(allocation), ..placed }),
                        Err(error) => {
                            self.free(allocation);
                            Err(error)
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    ///
    /// The description is valid.
    unsafe fn commit(
        &self,
        desc: &D3D12_RESOURCE_DESC,
        state: States,
        memory: Memory,
        flags: D3D12_HEAP_FLAGS,
    ) -> Result<Backed> {
        let buffer = category(desc) == ResourceCategory::Buffer;
        let committed = if buffer { desc.Width.next_multiple_of(4 << 10) } else { self.requirements(desc)?.size };
        let (device, properties, state) = (&self.device, self.properties(memory), conv::states(state));
        // SAFETY: the caller's promise.
        let raw: ID3D12Resource =
            created(|raw| unsafe { device.CreateCommittedResource(&properties, flags, desc, state, None, raw) })
                .check(device, "CreateCommittedResource")?;
        self.unshared.fetch_add(committed, Relaxed);
        Ok(Backed { committed, ..raw.into() })
    }

    /// The host's memory is a custom heap, in which a resource has no fixed state. It is cached as the adapter wants:
    /// a GPU that shares the processor's caches, as WARP does, reads write-combined memory slowly.
    fn properties(&self, memory: Memory) -> D3D12_HEAP_PROPERTIES {
        let kind = match memory {
            Memory::Upload => D3D12_HEAP_TYPE_UPLOAD,
            Memory::Readback => D3D12_HEAP_TYPE_READBACK,
            _ => return device_memory(),
        };
        // SAFETY: it only reads.
        unsafe { self.device.GetCustomHeapProperties(0, kind) }
    }

    /// # Safety
    ///
    /// The description is valid, and a place in a heap meets its [`texture_requirements`](Self::texture_requirements).
    pub unsafe fn create_texture(&self, desc: &TextureDesc<'_>, state: States, place: Place<'_>) -> Result<Backed> {
        let device = &self.device;
        // SAFETY: the caller's promise. Only a colour texture can be cast, and those start in the common state.
        unsafe {
            let Some(castable) = Castable::of(desc) else {
                return self.create(&conv::texture_desc(desc), state, place);
            };
            let flags = match place {
                Place::In(heap, offset) => {
                    return castable
                        .place(device, heap, offset)
                        .check(device, "CreatePlacedResource2")
                        .map(Backed::from);
                }
                Place::Committed(flags) => flags,
                Place::Anywhere(_) => D3D12_HEAP_FLAG_NONE,
            };
            let committed = self.texture_requirements(desc)?.size;
            let raw = castable.commit(device, &device_memory(), flags).check(device, "CreateCommittedResource3")?;
            self.unshared.fetch_add(committed, Relaxed);
            Ok(Backed { committed, ..raw.into() })
        }
    }

    /// `desc` with the smallest alignment that it can have, and its requirements then.
    fn tightest(&self, desc: &D3D12_RESOURCE_DESC) -> Result<(D3D12_RESOURCE_DESC, Requirements)> {
        // Whatever its format, a texture of this size fits in 64 KiB, as the small alignment demands. Asking about one
        // that does not fit makes the debug layer complain.
        let small = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE2D
            && desc.Width.max(desc.Height.into()) <= 64
            && desc.DepthOrArraySize == 1;
        let tight = D3D12_RESOURCE_DESC { Alignment: D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT.into(), ..*desc };
        match small.then(|| self.requirements(&tight)) {
            Some(Ok(needs)) if needs.alignment == tight.Alignment => Ok((tight, needs)),
            _ => Ok((*desc, self.requirements(desc)?)),
        }
    }

    pub fn destroy(&self, Backed { raw, allocation, committed }: Backed) {
        drop(raw);
        self.unshared.fetch_sub(committed, Relaxed);
        allocation.into_iter().for_each(|allocation| self.free(allocation));
    }

    fn free(&self, allocation: Allocation) {
        if let Err(error) = lock(&self.allocator).free(allocation) {
            log::error!("memory could not be freed: {error}");
        }
    }

    pub fn requirements(&self, desc: &D3D12_RESOURCE_DESC) -> Result<Requirements> {
        // SAFETY: it only reads the description, and answers an invalid one with the largest size.
        self.classify(desc, unsafe { self.device.GetResourceAllocationInfo(0, &[*desc]) })
    }

    pub fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        let native = conv::texture_desc(desc);
        let Some(castable) = Castable::of(desc) else { return self.requirements(&native) };
        self.classify(
            &native,
            castable.allocation_info(&self.device).check(&self.device, "GetResourceAllocationInfo3")?,
        )
    }

    fn classify(&self, desc: &D3D12_RESOURCE_DESC, info: D3D12_RESOURCE_ALLOCATION_INFO) -> Result<Requirements> {
        if info.SizeInBytes == u64::MAX {
            return Err(debug::lost(&self.device).unwrap_or(Error::OutOfMemory));
        }
        let class = match category(desc) {
            _ if self.mixed => 0,
            ResourceCategory::Buffer => 1,
            ResourceCategory::RtvDsvTexture => 2,
            ResourceCategory::OtherTexture => 3,
        };
        Ok(Requirements::new(info.SizeInBytes, info.Alignment, class))
    }

    pub fn create_heap(&self, needs: Requirements) -> Result<ID3D12Heap> {
        let usual = u64::from(D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT);
        let alignment =
            if needs.alignment > usual { D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT.into() } else { usual };
        let desc = D3D12_HEAP_DESC {
            SizeInBytes: needs.size.checked_next_multiple_of(alignment).ok_or(Error::OutOfMemory)?,
            Properties: device_memory(),
            Alignment: alignment,
            Flags: CLASSES[needs.class as usize],
        };
        // SAFETY: the description is valid.
        let heap = created(|heap| unsafe { self.device.CreateHeap(&desc, heap) }).check(&self.device, "CreateHeap")?;
        self.unshared.fetch_add(desc.SizeInBytes, Relaxed);
        Ok(heap)
    }

    pub fn destroy_heap(&self, heap: ID3D12Heap) {
        // SAFETY: it only reads.
        self.unshared.fetch_sub(unsafe { heap.GetDesc() }.SizeInBytes, Relaxed);
    }

    pub fn allocated_bytes(&self) -> u64 {
        lock(&self.allocator).capacity() + self.unshared.load(Relaxed)
    }
}

fn device_memory() -> D3D12_HEAP_PROPERTIES {
    D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() }
}

fn category(desc: &D3D12_RESOURCE_DESC) -> ResourceCategory {
    if desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER {
        ResourceCategory::Buffer
    } else if (desc.Flags & (D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)).0 != 0
    {
        ResourceCategory::RtvDsvTexture
    } else {
        ResourceCategory::OtherTexture
    }
}

fn allocation_error(device: &ID3D12Device, error: AllocationError) -> Error {
    debug::lost(device).unwrap_or(match error {
        AllocationError::OutOfMemory => Error::OutOfMemory,
        other => Error::Native(format!("memory could not be allocated: {other}")),
    })
}
