//! Buffers, which are bytes until a shader's field gives them a type.

use halcyte::{Queue, SpanMut};

use crate::abi::*;
use crate::device::Device;

/// A buffer, or a slice of one.
#[derive(Clone)]
pub struct Buffer {
    raw: halcyte::Buffer<u8>,
    start: usize,
    size: usize,
}

structs!(
    /// How to create a buffer.
    struct BufferDesc {
        /// In bytes.
        size: u64,
        /// All of its contents. By default they are zeros.
        data: Bytes,
        /// Its name in errors and in tools.
        label: Text,
        /// The queue that it belongs to.
        queue: Enum<Queue>,
        /// Any queue may use it.
        shared: Bool,
        /// It gives stored references.
        refs: Bool,
        reserved: Reserved,
    }

    /// Bytes of a buffer. In arguments, it stands for a Span, a SpanMut, a storage buffer or a vertex buffer.
    /// To start past 4 GiB, use halcyte_buffer_slice.
    struct Span {
        buffer: Handle<Buffer>,
        offset: u32,
        /// The default is all that follows `offset`. So an empty span is one whose offset is the buffer's size.
        size: u32,
    }

    /// A stored reference: plain data that stands for a SpanRef or a TextureRef. It keeps nothing alive.
    struct Ref {
        bits: [u32; 2],
    }
);

impl Buffer {
    /// The range of the whole buffer that these bytes of the slice are.
    #[inline(always)]
    fn range(&self, offset: u64, size: u64) -> halcyte::Result<std::ops::Range<usize>> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size as u64 => Ok(self.start + offset as usize..self.start + end as usize),
            _ => Err(self.past_end(offset, size)),
        }
    }

    #[cold]
    fn past_end(&self, offset: u64, size: u64) -> halcyte::Error {
        let (subject, end) = (format!("buffer {:?}", self.raw.label()), format!("{} bytes", self.size));
        halcyte::Error::out_of_range(subject, format!("a range of {size} bytes at {offset}"), end)
    }

    #[inline(always)]
    pub fn bytes(&self, offset: u64, size: u64) -> halcyte::Result<SpanMut<'_, u8>> {
        self.raw.slice_mut(self.range(offset, size)?)
    }

    /// The bytes that a span of this buffer stands for.
    #[inline(always)]
    pub fn span(&self, span: &Span) -> halcyte::Result<SpanMut<'_, u8>> {
        let offset = span.offset.into();
        self.bytes(offset, nonzero(span.size).map_or((self.size as u64).saturating_sub(offset), u64::from))
    }
}

impl Span {
    #[inline(always)]
    pub fn get(&self) -> Result<SpanMut<'_, u8>> {
        Ok(self.buffer.get()?.span(self)?)
    }

    /// The span as elements, to be read.
    #[inline(always)]
    pub fn read<T: halcyte::Data>(&self) -> Result<halcyte::Span<'_, T>> {
        Ok(self.get()?.cast()?.into())
    }
}

impl Ref {
    pub fn new<T: halcyte::Data>(reference: T) -> Self {
        const { assert!(size_of::<T>() == size_of::<Self>()) };
        // SAFETY: the sizes agree, `Data` has no padding, and any bits are a `Ref`.
        unsafe { std::mem::transmute_copy(&reference) }
    }
}

functions!(
    /// Creates a buffer.
    fn halcyte_buffer_create(device: Handle<Device>, desc: In<BufferDesc>, out: Out<Handle<Buffer>>) {
        out.fill(|| {
            let (device, desc) = (&device.get()?.raw, desc.get("desc")?);
            let mut raw = halcyte::BufferDesc::new(desc.label.or_empty("label")?).queue(desc.queue.get()?);
            if desc.shared.get() {
                raw = raw.shared();
            }
            if desc.refs.get() {
                raw = raw.refs();
            }
            let size = usize::try_from(desc.size).map_err(|_| invalid("`size` is more than a size_t holds"))?;
            let raw = if desc.data.is_null() {
                device.create_buffer(&raw, size)?
            } else {
                device.create_buffer_from(&raw, desc.data.get(size, "data")?)?
            };
            Handle::new(Buffer { raw, start: 0, size })
        })
    }

    /// Gives a new handle for some of a buffer's bytes, which it keeps alive. Offsets in it count from its own start.
    fn halcyte_buffer_slice(buffer: Handle<Buffer>, offset: u64, size: u64, out: Out<Handle<Buffer>>) {
        out.fill(|| {
            let buffer = buffer.get()?;
            let range = buffer.range(offset, size)?;
            Handle::new(Buffer { raw: buffer.raw.clone(), start: range.start, size: range.len() })
        })
    }

    /// Its memory is freed once the commands that use it are done.
    fn halcyte_buffer_release(buffer: Handle<Buffer>) {
        buffer.release()
    }

    /// Gives its size in bytes.
    fn halcyte_buffer_size(buffer: Handle<Buffer>, out: Out<u64>) {
        out.fill(|| Ok(buffer.get()?.size as u64))
    }

    /// Writes bytes, before its queue's next submit.
    fn halcyte_buffer_write(buffer: Handle<Buffer>, offset: u64, data: Bytes, size: usize) {
        let buffer = buffer.get()?;
        Ok(buffer.raw.write(buffer.range(offset, size as u64)?.start, data.get(size, "data")?)?)
    }

    /// Reads bytes, after all that has been submitted. It blocks.
    fn halcyte_buffer_read(buffer: Handle<Buffer>, offset: u64, data: BytesMut, size: usize) {
        let buffer = buffer.get()?;
        Ok(buffer.raw.read_into(buffer.range(offset, size as u64)?.start, data.get(size, "data")?)?)
    }

    /// Gives a SpanRef to a whole buffer that was created with `refs`.
    fn halcyte_buffer_ref(buffer: Handle<Buffer>, out: Out<Ref>) {
        out.fill(|| match buffer.get()? {
            Buffer { raw, size, .. } if *size == raw.len() => Ok(Ref::new(raw.to_ref()?)),
            _ => Err(invalid("a slice gives no reference: use the handle of the whole buffer")),
        })
    }
);
