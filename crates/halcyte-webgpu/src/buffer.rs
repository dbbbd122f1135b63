//! Buffers. One in device or readback memory is zeroed only when the GPU first needs its contents.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use halcyte::frontend::{HalBuffer, Part, ResourceAccess};
use halcyte::hal::extension::BINDING_ALIGNMENT;
use halcyte::hal::{self, Access, BufferRange, Memory, State};
use wgt::BufferUsages as Usages;

use crate::destroyed::Destroyable;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::mapping::Mapping;
use crate::object::Head;
use crate::{Device, Label, Result};

/// A buffer to create.
pub type BufferDescriptor<'a> = wgt::BufferDescriptor<Label<'a>>;

handle!(
    /// Bytes that the GPU can use. They start as zeros.
    #[doc(alias = "GPUBuffer")]
    Buffer, BufferInner, "buffer"
);

pub(crate) struct BufferInner {
    pub native: Destroyable<HalBuffer>,
    pub raw: hal::Buffer,
    pub size: u64,
    /// The size of the native buffer.
    pub capacity: u64,
    pub usage: Usages,
    /// Whether submitted or pending work gives it defined contents. It changes under the queue's lock.
    pub initialized: AtomicBool,
    /// Whether `mapping` is anything but unmapped.
    pub mapped: AtomicBool,
    pub mapping: Mutex<Mapping>,
    /// For one that can be mapped: the last submission that used it, or [`PENDING`](Self::PENDING).
    pub last_use: AtomicU64,
    pub head: Head,
}

const MAPPABLE: Usages = Usages::MAP_READ.union(Usages::MAP_WRITE);

/// A buffer of zeros in upload memory. Its size is a multiple of 16, above 0 and within the limit.
pub(crate) fn zeroed_upload(device: &halcyte::Device, desc: &hal::BufferDesc<'_>) -> Result<HalBuffer> {
    // SAFETY: callers give such a size. The mapping is of the whole buffer, which nothing else has seen.
    unsafe {
        let buffer = device.create_hal_buffer(&desc.memory(Memory::Upload), 0)?;
        let Some(mapped) = buffer.raw().mapped else { bail!(Internal, "the backend cannot map buffers") };
        mapped.write_bytes(0, desc.size as usize);
        device.hal().flush(buffer.raw().id, 0..desc.size)?;
        Ok(buffer)
    }
}

impl BufferInner {
    /// Stands for the submission of the queue's pending writes.
    pub const PENDING: u64 = u64::MAX;

    /// The size is within the device's limit.
    pub fn allocate(head: Head, size: u64, usage: Usages) -> Result<Self> {
        let bindable = usage.intersects(Usages::UNIFORM | Usages::STORAGE);
        let capacity = size.max(1).next_multiple_of(if bindable { BINDING_ALIGNMENT } else { 16 });
        let (device, desc) = (&head.device.halcyte, hal::BufferDesc::new(capacity).label(&head.label));
        ensure!(capacity <= device.limits().max_buffer_size, OutOfMemory, "no buffer can have {capacity} bytes");
        let native = if usage.contains(Usages::MAP_WRITE) {
            zeroed_upload(device, &desc)?
        } else {
            let memory = if usage.contains(Usages::MAP_READ) { Memory::Readback } else { Memory::Device };
            // SAFETY: the size is a multiple of 16, above 0 and within the limit.
            unsafe { device.create_hal_buffer(&desc.memory(memory), size) }?
        };
        Ok(Self::new(head, native, [size, capacity], usage, usage.contains(Usages::MAP_WRITE)))
    }

    pub fn new(head: Head, native: HalBuffer, [size, capacity]: [u64; 2], usage: Usages, initialized: bool) -> Self {
        Self {
            raw: native.raw(),
            native: Destroyable::new(Some(native)),
            size,
            capacity,
            usage,
            initialized: initialized.into(),
            mapped: false.into(),
            mapping: Mutex::default(),
            last_use: 0.into(),
            head,
        }
    }

    /// Whether it is in the host's memory, where it has no state.
    #[inline]
    pub fn is_mappable(&self) -> bool {
        self.usage.intersects(MAPPABLE)
    }

    /// Whether shaders can write it. Hazards on all the others are tracked as one class.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.usage.contains(Usages::STORAGE)
    }

    #[inline]
    pub fn check_usage(&self, usage: Usages) -> Result<()> {
        ensure!(self.usage.contains(usage), MissingUsage, "{} lacks the usage {:?}", self.head, usage);
        Ok(())
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.native.check(&self.head)
    }

    /// The bytes from `offset` on: `size` of them, or all.
    #[inline]
    pub fn bytes(&self, offset: u64, size: Option<u64>) -> Result<Range<u64>> {
        let size = size.unwrap_or(self.size.saturating_sub(offset));
        let fits = offset <= self.size && size <= self.size - offset;
        ensure!(fits, OutOfRange, "{size} bytes at {offset} pass the end of {} ({} bytes)", self.head, self.size);
        Ok(offset..offset + size)
    }

    /// The same for a copy, which moves whole words.
    #[inline]
    pub fn words(&self, offset: u64, size: Option<u64>) -> Result<Range<u64>> {
        check_aligned("the offset", offset, wgt::COPY_BUFFER_ALIGNMENT)?;
        let range = self.bytes(offset, size)?;
        check_aligned("the size", range.end - range.start, wgt::COPY_BUFFER_ALIGNMENT).map(|()| range)
    }

    #[inline]
    pub fn range(&self, bytes: &Range<u64>) -> BufferRange {
        BufferRange::new(self.raw.id, bytes.start, bytes.end - bytes.start)
    }

    #[inline]
    pub fn access(&self, bytes: &Range<u64>, mask: Access, state: State) -> ResourceAccess {
        let mut access =
            ResourceAccess::new(Part::Buffer { id: self.raw.id, range: (bytes.start, bytes.end) }, mask, state);
        access.gives_refs = !self.is_writable() && self.usage.contains(Usages::UNIFORM);
        access
    }
}

pub(crate) fn check_usages(device: &DeviceInner, usage: Usages) -> Result<()> {
    let known = Usages::all();
    ensure!(!usage.is_empty(), Invalid, "it has no usage");
    ensure!(known.contains(usage), Invalid, "the usage {:?} is not offered", usage - known);
    if usage.intersects(Usages::BLAS_INPUT | Usages::TLAS_INPUT) {
        device.require(wgt::Features::EXPERIMENTAL_RAY_QUERY)?;
    }
    for (map, copy) in [(Usages::MAP_READ, Usages::COPY_DST), (Usages::MAP_WRITE, Usages::COPY_SRC)] {
        ensure!(!usage.contains(map) || (map | copy).contains(usage), Invalid, "{map:?} goes with {copy:?} alone");
    }
    Ok(())
}

impl Device {
    /// Creates a buffer.
    pub fn create_buffer(&self, desc: &BufferDescriptor<'_>) -> Buffer {
        Buffer::create(&self.0, desc.label, |head| {
            check_usages(&self.0, desc.usage)?;
            ensure_limit!(desc.size, self.0.limits, max_buffer_size, "its size");
            if desc.mapped_at_creation {
                check_aligned("the size of a buffer that is mapped at creation", desc.size, 4)?;
            }
            let mut buffer = BufferInner::allocate(head, desc.size, desc.usage)?;
            if desc.mapped_at_creation {
                (buffer.mapping, buffer.mapped) = (Mapping::at_creation(&buffer)?.into(), true.into());
            }
            Ok(Arc::new(buffer))
        })
    }
}

impl Buffer {
    /// Unmaps it, and frees its memory once submitted work is done. Any later use is an error.
    pub fn destroy(&self) {
        if let Ok(buffer) = &self.0 {
            buffer.native.destroy(&buffer.head.device);
            buffer.end_mapping();
        }
    }
}
