//! Uploads that run on the transfer queue, beside rendering.

use std::pin::Pin;

use super::{PIECE, bytes};
use crate::args::as_bytes;
use crate::error::{Name, require};
use crate::resource::Origin;
use crate::{Aspect, Buffer, BufferDesc, Data, Device, Point, Queue, Result, Texture, TextureDesc};

/// A resource whose asynchronous upload may still be running. It gives its handle once that is done, or waited for.
///
/// It can also be awaited. Dropping it drops the resource.
#[derive(Debug)]
#[must_use = "dropping this drops the resource"]
pub struct Pending<T> {
    resource: T,
    publish: fn(&T),
    device: Device,
    owner: Queue,
    point: Point,
}

const NOT_SHARED: &str = "a background upload makes a resource for one queue, not a shared one";

impl<T> Pending<T> {
    /// When the upload is done.
    pub fn point(&self) -> Point {
        self.point
    }

    /// Whether the upload is done, so that [`wait`](Self::wait) would not block.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`](crate::Error::DeviceLost).
    pub fn is_ready(&self) -> Result<bool> {
        self.device.is_reached(self.point)
    }

    /// Blocks until the upload is done, and gives the resource.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`](crate::Error::DeviceLost).
    pub fn wait(self) -> Result<T> {
        self.device.core.wait(self.point.queue, self.point.value, None)?;
        Ok(self.wait_on_gpu())
    }

    /// Gives the resource at once, and makes its queue's later submits wait for the upload.
    pub fn wait_on_gpu(self) -> T {
        self.device.core.wait_before_next_submit(self.owner, self.point);
        (self.publish)(&self.resource);
        self.resource
    }
}

impl<T: Send + 'static> IntoFuture for Pending<T> {
    type Output = Result<T>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.device.reached(self.point).await?;
            Ok(self.wait_on_gpu())
        })
    }
}

impl Device {
    /// As [`create_buffer_from`](Self::create_buffer_from), but the copy runs on the transfer queue and holds up no
    /// other. This thread copies `data` to staging memory, and blocks while that queue has over 50 MiB of writes to do,
    /// so call it from one that loads.
    ///
    /// # Errors
    ///
    /// As for [`create_buffer`](Self::create_buffer), and [`Error::Invalid`](crate::Error::Invalid) for a shared one.
    pub fn upload_buffer<T: Data>(&self, desc: &BufferDesc<'_>, data: &[T]) -> Result<Pending<Buffer<T>>> {
        require(!desc.shared, Name("buffer", desc.label), NOT_SHARED)?;
        let buffer = self.raw_buffer(desc, size_of_val(data) as u64, Origin::Foreign)?;
        bytes::upload(Queue::Transfer, buffer.span(), as_bytes(data))?;
        self.pending(Buffer::new(buffer), |buffer| buffer.untyped().publish(), desc.queue, Queue::Transfer)
    }

    /// As [`create_texture_from`](Self::create_texture_from), but the copy runs on the transfer queue and holds up no
    /// other. Where one layer of a mip is over 16 MiB it runs on the compute queue, which can copy it in pieces. It
    /// blocks as [`upload_buffer`](Self::upload_buffer) does.
    ///
    /// # Errors
    ///
    /// As for [`create_texture_from`](Self::create_texture_from), and [`Error::Invalid`](crate::Error::Invalid) for a
    /// shared one.
    pub fn upload_texture<T: Data>(&self, desc: &TextureDesc<'_>, data: &[T]) -> Result<Pending<Texture>> {
        require(!desc.shared, desc.name(), NOT_SHARED)?;
        desc.check(self)?;
        // The transfer queue copies only whole mips, and only the main queue copies depth.
        let large = desc.mip_bytes(0) > 4 * PIECE as u64;
        let via = match desc.format.has(Aspect::Color) {
            true if large => Queue::Compute,
            true => Queue::Transfer,
            false => Queue::Main,
        };
        let texture = self.filled_texture(desc, via, Some(as_bytes(data)))?;
        self.pending(texture, Texture::publish, desc.queue, via)
    }

    fn pending<T>(&self, resource: T, publish: fn(&T), owner: Queue, via: Queue) -> Result<Pending<T>> {
        Ok(Pending { resource, publish, device: self.clone(), owner, point: self.core.flush(via)? })
    }
}
