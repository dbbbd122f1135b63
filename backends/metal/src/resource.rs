//! Textures, views and samplers.

use std::sync::Mutex;

use halcyte_hal::{self as hal, *};
use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::*;

use crate::conv;
use crate::device::{Id, Record, Shared, lock};
use crate::handles::Handle;

pub fn set_label(resource: &ProtocolObject<dyn MTLResource>, label: &str) {
    if !label.is_empty() {
        resource.setLabel(Some(&NSString::from_str(label)));
    }
}

/// # Safety
///
/// The description keeps the interface's rules and the device's limits.
pub unsafe fn texture_descriptor(
    desc: &TextureDesc<'_>,
    tracking: MTLHazardTrackingMode,
) -> Result<Retained<MTLTextureDescriptor>> {
    let descriptor = MTLTextureDescriptor::new();
    descriptor.setTextureType(conv::texture_type(desc));
    descriptor.setPixelFormat(conv::pixel_format(desc.format)?);
    descriptor.setUsage(conv::texture_usage(desc));
    descriptor.setStorageMode(MTLStorageMode::Private);
    descriptor.setHazardTrackingMode(tracking);
    // SAFETY: the caller keeps these within the limits.
    unsafe {
        descriptor.setWidth(desc.size[0] as usize);
        descriptor.setHeight(desc.size[1] as usize);
        descriptor.setDepth(desc.size[2] as usize);
        descriptor.setArrayLength(desc.layers as usize);
        descriptor.setMipmapLevelCount(desc.mips as usize);
        descriptor.setSampleCount(desc.samples as usize);
    }
    Ok(descriptor)
}

pub struct Texture {
    pub format: Format,
    pub backing: Backing,
}

pub enum Backing {
    /// It is in the residency set by itself.
    Whole(Id<dyn MTLTexture>),
    Placed(Id<dyn MTLTexture>),
    /// The texture of whichever drawable a surface holds. Lists name it by id, and a submit looks it up.
    Drawable(Mutex<Option<Id<dyn MTLTexture>>>),
}

impl Record for Texture {}

impl Texture {
    /// # Safety
    ///
    /// As for [`texture_descriptor`].
    pub unsafe fn new(device: &Shared, desc: &TextureDesc<'_>) -> Result<Self> {
        // Metal sees every use of an attachment, and tracks it. A texture that shaders read or write needs fences anyway.
        let is_attachment = desc.usage.contains(TextureUsage::ATTACHMENT);
        let tracking = if is_attachment { MTLHazardTrackingMode::Tracked } else { MTLHazardTrackingMode::Untracked };
        // SAFETY: passed on to the caller.
        let descriptor = unsafe { texture_descriptor(desc, tracking) }?;
        device.allocator.check_budget(device.raw().heapTextureSizeAndAlignWithDescriptor(&descriptor).size as u64)?;
        let raw = device.raw().newTextureWithDescriptor(&descriptor).ok_or(Error::OutOfMemory)?;
        set_label(ProtocolObject::from_ref(&*raw), desc.label);
        Ok(Self::whole(device, raw, desc.format))
    }

    pub fn whole(device: &Shared, raw: Id<dyn MTLTexture>, format: Format) -> Self {
        device.allocator.add(ProtocolObject::from_ref(&*raw));
        Self { format, backing: Backing::Whole(raw) }
    }

    pub fn placed(raw: Id<dyn MTLTexture>, format: Format) -> Self {
        Self { format, backing: Backing::Placed(raw) }
    }

    pub fn destroy(self, device: &Shared) {
        if let Backing::Whole(raw) = &self.backing {
            device.allocator.remove(ProtocolObject::from_ref(&**raw));
        }
    }

    pub fn raw(&self) -> Result<Id<dyn MTLTexture>> {
        match &self.backing {
            Backing::Whole(raw) | Backing::Placed(raw) => Ok(raw.clone()),
            Backing::Drawable(current) => lock(current)
                .clone()
                .ok_or_else(|| Error::Native("a surface's texture is used while no frame is acquired".into())),
        }
    }
}

pub struct View {
    texture: TextureId,
    format: Format,
    range: Subresources,
    depth_plane: u32,
    /// An attachment in its texture's own format needs none.
    pub raw: Option<Id<dyn MTLTexture>>,
    handle: Option<Handle>,
}

impl Record for View {}

/// A view, as a pass descriptor names it.
pub struct Attachment {
    pub raw: Id<dyn MTLTexture>,
    pub format: Format,
    pub level: usize,
    pub slice: usize,
    pub depth_plane: usize,
}

impl View {
    /// # Safety
    ///
    /// The description keeps the interface's rules, and its texture outlives the view.
    pub unsafe fn create(device: &Shared, desc: &ViewDesc) -> Result<hal::View> {
        // SAFETY: the caller keeps it alive.
        let texture = unsafe { Texture::get(desc.texture.0) };
        let needs_native = desc.usage != TextureUsage::ATTACHMENT || desc.format != texture.format;
        // SAFETY: passed on to the caller.
        let raw = needs_native.then(|| unsafe { native_view(texture.raw()?, desc) }).transpose()?;
        let for_shaders = raw.as_ref().filter(|_| desc.usage != TextureUsage::ATTACHMENT);
        let handle =
            for_shaders.map(|raw| device.handles.insert(&device.allocator, raw.gpuResourceID())).transpose()?;
        let address = handle.as_ref().map_or(0, |handle| handle.address);
        let view = Self {
            texture: desc.texture,
            format: desc.format,
            range: desc.range,
            depth_plane: desc.slice,
            raw,
            handle,
        };
        Ok(hal::View::new(ViewId(view.into_id()), address, address))
    }

    pub fn destroy(self, device: &Shared) {
        if let Some(handle) = self.handle {
            device.handles.remove(handle);
        }
    }

    pub fn attachment(&self) -> Result<Attachment> {
        // SAFETY: `create` was promised that the texture outlives the view.
        let texture = unsafe { Texture::get(self.texture.0) };
        let (raw, level, slice) = match &self.raw {
            Some(raw) if self.format != texture.format => (raw.clone(), 0, 0),
            _ => (texture.raw()?, self.range.base_mip as usize, self.range.base_layer as usize),
        };
        Ok(Attachment { raw, format: self.format, level, slice, depth_plane: self.depth_plane as usize })
    }
}

/// # Safety
///
/// The description suits the texture.
unsafe fn native_view(texture: Id<dyn MTLTexture>, desc: &ViewDesc) -> Result<Id<dyn MTLTexture>> {
    let format = match (desc.format, desc.aspect) {
        (Format::Depth32FloatStencil8, Aspect::Stencil) => MTLPixelFormat::X32_Stencil8,
        (format, _) => conv::pixel_format(format)?,
    };
    // The interface's default shape is 2D, which an attachment may have kept though its texture has only one shape.
    let shape = match texture.textureType() {
        only @ (MTLTextureType::Type2DMultisample | MTLTextureType::Type3D) => only,
        array @ MTLTextureType::Type2DMultisampleArray if desc.dimension == ViewDimension::D2Array => array,
        MTLTextureType::Type2DMultisampleArray => MTLTextureType::Type2DMultisample,
        _ => conv::view_type(desc.dimension),
    };
    let whole = Subresources::new(0..texture.mipmapLevelCount() as u32, 0..texture.arrayLength() as u32);
    if format == texture.pixelFormat() && shape == texture.textureType() && desc.range == whole {
        return Ok(texture);
    }
    let (mips, layers) = (conv::range(desc.range.mips()), conv::range(desc.range.layers()));
    // SAFETY: the ranges lie in the texture, and it was made with the usage that this format needs.
    let view = unsafe { texture.newTextureViewWithPixelFormat_textureType_levels_slices(format, shape, mips, layers) };
    view.ok_or(Error::OutOfMemory)
}

pub struct Sampler {
    pub raw: Id<dyn MTLSamplerState>,
    handle: Handle,
}

pub fn sampler(device: &Shared, desc: &SamplerDesc) -> Result<u64> {
    lock(&device.samplers).acquire(desc, |count| new_sampler(device, desc, count)).map(|sampler| sampler.handle.address)
}

pub fn release_sampler(device: &Shared, desc: &SamplerDesc) {
    if let Some(sampler) = lock(&device.samplers).release(desc) {
        device.handles.remove(sampler.handle);
    }
}

fn new_sampler(device: &Shared, desc: &SamplerDesc, count: usize) -> Result<Sampler> {
    let limit = device.adapter.info.limits.max_samplers.into();
    if count as u64 >= limit {
        return Err(Error::Exhausted { what: "samplers", limit });
    }

    let descriptor = MTLSamplerDescriptor::new();
    descriptor.setMagFilter(conv::filter(desc.mag_filter));
    descriptor.setMinFilter(conv::filter(desc.min_filter));
    descriptor.setMipFilter(conv::mip_filter(desc.mip_filter));
    let [s, t, r] = desc.address_modes.map(conv::address_mode);
    descriptor.setSAddressMode(s);
    descriptor.setTAddressMode(t);
    descriptor.setRAddressMode(r);
    descriptor.setBorderColor(conv::border(desc.border));
    descriptor.setLodMinClamp(desc.min_lod);
    descriptor.setLodMaxClamp(desc.max_lod);
    descriptor.setMaxAnisotropy(desc.anisotropy as usize);
    descriptor.setCompareFunction(conv::compare(desc.compare.unwrap_or(Compare::Never)));
    // A system whose devices lack these two features does not know the calls.
    if desc.lod_bias != 0.0 {
        descriptor.setLodBias(desc.lod_bias);
    }
    if desc.reduction != Reduction::Average {
        // Metal would take the average, and say nothing.
        if *desc != desc.filter(Filter::Linear) {
            return Err(Error::Unsupported("a minimum or a maximum with a filter that is not linear".into()));
        }
        let is_min = desc.reduction == Reduction::Min;
        descriptor.setReductionMode(if is_min {
            MTLSamplerReductionMode::Minimum
        } else {
            MTLSamplerReductionMode::Maximum
        });
    }
    // Without this a sampler has no resource id.
    descriptor.setSupportArgumentBuffers(true);
    let raw = device.raw().newSamplerStateWithDescriptor(&descriptor).ok_or(Error::OutOfMemory)?;
    let handle = device.handles.insert(&device.allocator, raw.gpuResourceID())?;
    Ok(Sampler { raw, handle })
}
