//! The way across: one buffer or texture, used by both WebGPU and Halcyte's own API.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use halcyte::frontend::{HalBuffer, HalTexture};
use halcyte::hal::extension::BINDING_ALIGNMENT;
use halcyte::hal::{self, TextureUsage};
use wgt::{BufferUsages, TextureUsages};

use crate::buffer::{BufferInner, check_usages};
use crate::command::Recorder;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::stale::{Aspects, Stale};
use crate::texture::{Backing, TextureInner, check_texture, native_usage};
use crate::{Buffer, Device, Result, Texture, TextureDescriptor, conv, lock};

/// The resources that have crossed over, by their native ids. Checks and barriers go by WebGPU's objects, so no two of a
/// device may stand for the same memory.
#[derive(Default)]
pub(crate) struct Crossed {
    buffers: HashMap<hal::BufferId, Weak<BufferInner>>,
    textures: HashMap<hal::TextureId, Weak<TextureInner>>,
}

fn claim<K: Eq + std::hash::Hash, T>(
    claims: &mut HashMap<K, Weak<T>>,
    id: K,
    object: &Arc<T>,
    alive: impl Fn(&T) -> bool,
) -> Result<()> {
    let rival =
        claims.get(&id).and_then(Weak::upgrade).is_some_and(|other| !Arc::ptr_eq(&other, object) && alive(&other));
    ensure!(!rival, Conflict, "the device has an object for this resource already: use that one, or destroy it first");
    if claims.len() == claims.capacity() {
        claims.retain(|_, other| other.strong_count() > 0);
    }
    claims.insert(id, Arc::downgrade(object));
    Ok(())
}

impl BufferInner {
    fn claim(self: &Arc<Self>) -> Result<()> {
        claim(&mut lock(&self.head.device.crossed).buffers, self.raw.id, self, |other| other.check_alive().is_ok())
    }
}

impl TextureInner {
    fn claim(self: &Arc<Self>) -> Result<()> {
        claim(&mut lock(&self.head.device.crossed).textures, self.id, self, |other| other.check_alive().is_ok())
    }
}

impl Device {
    /// The Halcyte device that it runs on. Both APIs submit to its main queue, so work runs in the order of the
    /// submits, and each sees what the other wrote. The [queue](crate::Queue)'s own writes go with its next submit.
    pub fn halcyte(&self) -> &halcyte::Device {
        &self.0.halcyte
    }

    /// The same memory as a buffer of [that device](Self::halcyte), with these usages.
    ///
    /// # Errors
    ///
    /// If it is another device's or another queue's, or has an object here already, or the usages include mapping. For
    /// uniform or storage usage its size must be a multiple of 256.
    pub fn import_buffer(&self, buffer: &halcyte::UntypedBuffer, usage: BufferUsages) -> Result<Buffer> {
        check_usages(&self.0, usage)?;
        ensure!(
            !usage.intersects(BufferUsages::MAP_READ | BufferUsages::MAP_WRITE),
            Invalid,
            "{buffer:?} cannot be mapped"
        );
        let (size, bound) = (buffer.size(), usage.intersects(BufferUsages::UNIFORM | BufferUsages::STORAGE));
        let aligned = !bound || size.is_multiple_of(BINDING_ALIGNMENT);
        ensure!(
            aligned,
            Misaligned,
            "{buffer:?} can be in bind groups only if its size is a multiple of {BINDING_ALIGNMENT}"
        );
        let native = HalBuffer::from_tracked(&self.0.halcyte, buffer)?;
        let head = Head::new(&self.0, "buffer", Some(buffer.label()));
        let inner = Arc::new(BufferInner::new(head, native, [size; 2], usage, true));
        inner.claim().map(|()| Buffer(Ok(inner)))
    }

    /// The same texels as a texture of [that device](Self::halcyte), with these usages.
    ///
    /// # Errors
    ///
    /// If it is another device's or another queue's, or a frame, or has an object here already, or lacks a usage, or
    /// WebGPU could not have created it.
    pub fn import_texture(&self, texture: &halcyte::Texture, usage: TextureUsages) -> Result<Texture> {
        let shared = HalTexture::from_tracked(&self.0.halcyte, texture)?;
        let native = shared.desc();
        let same = |format| conv::webgpu_format(format).filter(|ours| self.0.caps.native_format(*ours) == Some(format));
        let Some(format) = same(native.format) else { bail!(Invalid, "WebGPU has no format {:?}", native.format) };
        let lacking = native_usage(usage) - native.usage;
        ensure!(lacking == TextureUsage::empty(), MissingUsage, "{shared:?} lacks the usage {lacking:?}");
        let twins = native.view_formats.iter().filter_map(|other| same(*other));
        let twins: Vec<_> = twins.filter(|other| other.remove_srgb_suffix() == format.remove_srgb_suffix()).collect();
        let [width, height, depth] = native.size;
        let desc = TextureDescriptor {
            label: Some(native.label),
            size: wgt::Extent3d { width, height, depth_or_array_layers: depth * native.layers },
            mip_level_count: native.mips,
            sample_count: native.samples,
            dimension: match native.dimension {
                hal::TextureDimension::D1 => wgt::TextureDimension::D1,
                hal::TextureDimension::D3 => wgt::TextureDimension::D3,
                _ => wgt::TextureDimension::D2,
            },
            format,
            usage,
            view_formats: &twins,
        };
        check_texture(&self.0, &desc)?;
        let (head, traits) = (Head::new(&self.0, "texture", desc.label), (native.format, native.usage, native.cube));
        let inner = Arc::new(TextureInner::new(head, &desc, traits, Backing::Owned(shared.clone())));
        inner.with_stale(|stale| *stale = Stale::new(inner.extent(), Aspects::default(), false));
        inner.shared.store(true, Relaxed);
        inner.claim().map(|()| Texture(Ok(inner)))
    }
}

/// Submits the queue's writes, and whatever `initialize` adds.
fn publish(device: &Arc<DeviceInner>, initialize: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<()> {
    let Some(queue) = device.queue() else { bail!(State, "the device's queue has been dropped") };
    let mut state = lock(&queue.state);
    let published = initialize(state.pending(device)?).and_then(|()| state.flush(device));
    drop(state);
    // Parts that were taken to be zeroed may not have been.
    published.map(drop).inspect_err(|error| device.report(crate::queue::fatal(error.clone())))
}

impl Buffer {
    /// The same memory, for Halcyte's own API. [`destroy`](Self::destroy) leaves the result alive.
    ///
    /// # Errors
    ///
    /// If it is invalid, destroyed or mapped, or has a usage for mapping.
    pub fn to_halcyte(&self) -> Result<halcyte::UntypedBuffer> {
        let device = &self.head().device;
        let buffer = self.get(device)?;
        ensure!(!buffer.is_mappable(), Invalid, "{} can be mapped, and so is not in the device's memory", buffer.head);
        let native = buffer.check_available().and_then(|()| buffer.native.get(&buffer.head))?;
        buffer.claim()?;
        publish(device, |recorder| recorder.initialize_buffer(buffer))?;
        // SAFETY: it is in device memory, and has just been initialised.
        Ok(unsafe { native.to_tracked() })
    }
}

impl Texture {
    /// The same texels, for Halcyte's own API. [`destroy`](Self::destroy) leaves the result alive.
    ///
    /// # Errors
    ///
    /// If it is invalid or destroyed, or is a surface's, or has several planes.
    pub fn to_halcyte(&self) -> Result<halcyte::Texture> {
        let device = &self.head().device;
        let texture = self.get(device)?;
        ensure!(texture.frame()?.is_none(), Invalid, "{} is a surface's", texture.head);
        ensure!(texture.planes.is_none(), Invalid, "{} has several planes", texture.head);
        let native = texture.native.get(&texture.head)?;
        texture.claim()?;
        texture.shared.store(true, Relaxed);
        publish(device, |recorder| recorder.initialize_texture(texture))?;
        // SAFETY: it has just been initialised, and every list leaves it at rest.
        Ok(unsafe { native.to_tracked() }?)
    }
}
