//! Clears and copies of all of a resource, of either kind.

use crate::resource::{AnyResource, Origin};
use crate::{BufferDesc, Device, Encoder, Queue, Result, TextureDesc, TextureUsage};

impl AnyResource {
    pub(super) fn is_copyable(&self) -> bool {
        !matches!(self, Self::Texture(texture) if !texture.texture.copyable)
    }

    /// Whether it has room for a copy of `other`.
    pub(super) fn can_hold(&self, other: &Self) -> bool {
        let shape = |desc: &TextureDesc<'_>| (desc.format, desc.dimension, desc.size, desc.layers, desc.mips);
        match (self, other) {
            (Self::Buffer(this), Self::Buffer(other)) => this.size() >= other.size(),
            (Self::Texture(this), Self::Texture(other)) => shape(&this.texture.desc) == shape(&other.texture.desc),
            _ => false,
        }
    }
}

impl Device {
    /// A resource of `queue` to copy a copyable one to. Unless it is `counted`, the budget leaves it out, like staging.
    pub(super) fn room_for_copy(&self, of: &AnyResource, queue: Queue, counted: bool) -> Result<AnyResource> {
        let label = of.resource().label();
        match of {
            AnyResource::Buffer(buffer) => {
                let origin = if counted { Origin::Allocated } else { Origin::Scratch };
                self.raw_buffer(&BufferDesc::new(label).queue(queue), buffer.size(), origin).map(AnyResource::Buffer)
            }
            AnyResource::Texture(texture) => {
                let usage = TextureUsage::SAMPLED;
                let desc = TextureDesc { label, usage, queue, shared: false, refs: false, ..texture.texture.desc };
                let copy = self.raw_texture(&desc, queue, if counted { desc.bytes() } else { 0 })?;
                self.write_pending(queue, 0, |encoder| encoder.initialize_texture(&copy, 0..0))?;
                Ok(AnyResource::Texture(copy))
            }
        }
    }
}

impl Encoder {
    pub(super) fn clear_all(&mut self, target: &AnyResource) -> Result<()> {
        match target {
            AnyResource::Buffer(buffer) => self.clear_bytes(buffer.span()),
            AnyResource::Texture(texture) => self.clear_texture(texture),
        }
    }

    /// Copies as much as both have, where one [can hold](AnyResource::can_hold) the other.
    pub(super) fn copy_all(&mut self, source: &AnyResource, target: &AnyResource) -> Result<()> {
        match (source, target) {
            (AnyResource::Buffer(source), AnyResource::Buffer(target)) => {
                let size = source.size().min(target.size());
                self.copy_bytes(source.span().part(0, size), target.span().part(0, size))
            }
            (AnyResource::Texture(source), AnyResource::Texture(target)) => {
                source.mips().try_for_each(|mip| self.copy_texture(source.region().mip(mip), target.region().mip(mip)))
            }
            _ => unreachable!("a resource is copied only to one of its kind"),
        }
    }
}
