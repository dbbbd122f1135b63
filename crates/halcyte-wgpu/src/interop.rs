//! The way across: wgpu's buffers and textures in Halcyte's own API, and back, with no copy.

use wgpu::custom::DispatchBuffer;

use crate::device::Device;
use crate::engine::{Result, halcyte};
use crate::handles::{Buffer, Handle, Texture};

/// Gives a [`wgpu::Device`] access to Halcyte's own API. Each method fails with [`Cause::WrongDevice`] if the device
/// is another backend's.
///
/// [`Cause::WrongDevice`]: crate::Cause::WrongDevice
pub trait DeviceExt {
    /// The Halcyte device that it runs on. Both APIs submit to its main queue, so work runs in the order of the
    /// submits, and each sees what the other wrote. A [`wgpu::Queue`]'s own writes go with its next submit.
    fn halcyte(&self) -> Result<&halcyte::Device>;

    /// The same memory as a buffer of [that device](Self::halcyte), with these usages.
    ///
    /// # Errors
    ///
    /// If it is another device's or another queue's, or the usages include mapping. For uniform or storage usage its
    /// size must be a multiple of 256.
    fn import_buffer(&self, buffer: &halcyte::UntypedBuffer, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer>;

    /// The same texels as a texture of [that device](Self::halcyte), with these usages.
    ///
    /// # Errors
    ///
    /// If it is another device's or another queue's, or a frame, or lacks a usage, or WebGPU could not have created it.
    fn import_texture(&self, texture: &halcyte::Texture, usage: wgpu::TextureUsages) -> Result<wgpu::Texture>;
}

impl DeviceExt for wgpu::Device {
    fn halcyte(&self) -> Result<&halcyte::Device> {
        Ok(self.object()?.halcyte())
    }

    fn import_buffer(&self, buffer: &halcyte::UntypedBuffer, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let device = self.object()?;
        let imported = DispatchBuffer::custom(Buffer(device.import_buffer(buffer, usage)?));
        Ok(Device::adopt(device, imported, buffer.size(), usage))
    }

    fn import_texture(&self, texture: &halcyte::Texture, usage: wgpu::TextureUsages) -> Result<wgpu::Texture> {
        let imported = self.object()?.import_texture(texture, usage)?;
        let desc = imported.descriptor().expect("an imported texture is valid");
        Ok(wgpu::Texture::from_custom(Texture(imported.clone()), &desc))
    }
}

/// Takes a [`wgpu::Buffer`] to Halcyte's own API.
pub trait BufferExt {
    /// The same memory, on the [device](DeviceExt::halcyte) underneath. `destroy` leaves the result alive.
    ///
    /// # Errors
    ///
    /// If it is another backend's, or is invalid, destroyed or mapped, or has a usage for mapping.
    fn to_halcyte(&self) -> Result<halcyte::UntypedBuffer>;
}

impl BufferExt for wgpu::Buffer {
    fn to_halcyte(&self) -> Result<halcyte::UntypedBuffer> {
        self.object()?.to_halcyte()
    }
}

/// Takes a [`wgpu::Texture`] to Halcyte's own API.
pub trait TextureExt {
    /// The same texels, on the [device](DeviceExt::halcyte) underneath. `destroy` leaves the result alive.
    ///
    /// # Errors
    ///
    /// If it is another backend's or a surface's, or is invalid or destroyed.
    fn to_halcyte(&self) -> Result<halcyte::Texture>;
}

impl TextureExt for wgpu::Texture {
    fn to_halcyte(&self) -> Result<halcyte::Texture> {
        self.object()?.to_halcyte()
    }
}
