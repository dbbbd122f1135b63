//! Creating buffers, and the host's reads and writes of them.

use super::bytes;
use crate::args::{as_bytes, as_uninit_bytes, element_size, fill_vec};
use crate::resource::Origin;
use crate::{Buffer, BufferDesc, Data, Device, Result, UntypedBuffer, hal};

impl<T: Data> Buffer<T> {
    /// Uploads elements from `start` on: after what has been submitted, and before what is submitted next.
    ///
    /// `data` may be of any size. To keep staging memory bounded, it blocks while the queue has over 50 MiB of writes to
    /// do. From 16 MiB on it starts up to seven threads to copy, and joins them. To write between commands, use
    /// [`Encoder::write`](crate::Encoder::write).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) if `data` passes the end, and then nothing is written.
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no room for staging.
    #[doc(alias = "write_buffer")]
    pub fn write(&self, start: usize, data: &[T]) -> Result<()> {
        let range = start..start.saturating_add(data.len());
        bytes::write(self.untyped().span().elements("write", range, element_size::<T>())?, as_bytes(data))
    }

    /// Blocks until submitted work is done, and gives all the elements. From 16 MiB on it starts up to seven threads to
    /// copy, and joins them. To read without waiting, use [`Encoder::read`](crate::Encoder::read).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no room for staging, or on the host for the result.
    #[doc(alias("map", "download"))]
    pub fn read(&self) -> Result<Vec<T>> {
        let span = self.untyped().span();
        // SAFETY: a read that succeeds fills all of its output.
        unsafe { fill_vec(span.size, |out| bytes::read(span, out)) }
    }

    /// As [`read`](Self::read), but fills `out` with the elements from `start` on.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) if they pass the end, and as for [`read`](Self::read).
    pub fn read_into(&self, start: usize, out: &mut [T]) -> Result<()> {
        let span =
            self.untyped().span().elements("read", start..start.saturating_add(out.len()), element_size::<T>())?;
        // SAFETY: a read writes only initialised bytes.
        bytes::read(span, unsafe { as_uninit_bytes(out) })
    }
}

impl Device {
    /// A buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// As for [`create_buffer`](Self::create_buffer).
    pub fn buffer<T: Data>(&self, len: usize) -> Result<Buffer<T>> {
        self.create_buffer(&BufferDesc::default(), len)
    }

    /// A buffer that holds `data`.
    ///
    /// # Errors
    ///
    /// As for [`create_buffer`](Self::create_buffer).
    pub fn buffer_from<T: Data>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.create_buffer_from(&BufferDesc::default(), data)
    }

    /// A buffer of `len` zeros, as `desc` says.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`](crate::Error::Limit) if it is larger than the device allows, and
    /// [`Error::Invalid`](crate::Error::Invalid) if it gives references and is not the main queue's alone.
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no room, but only after it has blocked until
    /// submitted work is done, and freed what was dropped.
    #[doc(alias("vkCreateBuffer", "cudaMalloc", "cudaMallocAsync"))]
    pub fn create_buffer<T: Data>(&self, desc: &BufferDesc<'_>, len: usize) -> Result<Buffer<T>> {
        self.zeroed_buffer(desc, (len as u64).saturating_mul(element_size::<T>())).map(Buffer::new)
    }

    /// A buffer that holds `data`, as `desc` says. It blocks and starts threads as [`Buffer::write`] does.
    ///
    /// # Errors
    ///
    /// As for [`create_buffer`](Self::create_buffer).
    #[doc(alias = "create_buffer_init")]
    pub fn create_buffer_from<T: Data>(&self, desc: &BufferDesc<'_>, data: &[T]) -> Result<Buffer<T>> {
        let data = as_bytes(data);
        let buffer = self.raw_buffer(desc, data.len() as u64, Origin::Allocated)?;
        bytes::upload(buffer.inner.resource.queue(), buffer.span(), data)?;
        buffer.inner.resource.publish_if_shared()?;
        buffer.publish();
        Ok(Buffer::new(buffer))
    }

    fn zeroed_buffer(&self, desc: &BufferDesc<'_>, size: u64) -> Result<UntypedBuffer> {
        let create = || {
            let buffer = self.raw_buffer(desc, size, Origin::Allocated)?;
            if size > 0 {
                // With its padding, so that neighbours cut from one native buffer are zeroed by one command.
                let range = hal::BufferRange::new(buffer.id(), 0, size.next_multiple_of(16));
                self.core.zero_new_buffer(buffer.inner.resource.queue(), range);
            }
            buffer.inner.resource.publish_if_shared()?;
            buffer.publish();
            Ok(buffer)
        };
        self.lease_or(|urgent| self.leased_buffer(desc, size, urgent), create)
    }
}
