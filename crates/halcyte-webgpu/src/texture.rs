//! Textures.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use halcyte::frontend::{HalTexture, Part, ResourceAccess};
use halcyte::hal::{self, Access, State, Subresources, TextureUsage};
use wgt::{TextureDimension as Dimension, TextureUsages as Usages};

use crate::destroyed::Destroyable;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::planes::{Planes, plane_formats};
use crate::stale::{Aspects, Stale};
use crate::surface::Frame;
use crate::{Device, Label, Result, lock};

/// A texture to create.
pub type TextureDescriptor<'a> = wgt::TextureDescriptor<Label<'a>, &'a [wgt::TextureFormat]>;

handle!(
    /// Texels that the GPU can use. They start as zeros.
    #[doc(alias = "GPUTexture")]
    Texture, TextureInner, "texture"
);

pub(crate) enum Backing {
    Owned(HalTexture),
    Frame(hal::TextureId, Weak<Frame>),
}

pub(crate) struct TextureInner {
    /// A swapchain's image has none.
    pub native: Destroyable<HalTexture>,
    frame: Option<Weak<Frame>>,
    pub id: hal::TextureId,
    pub desc: wgt::TextureDescriptor<(), Vec<wgt::TextureFormat>>,
    pub native_format: hal::Format,
    pub native_usage: TextureUsage,
    /// Whether the native texture can be viewed as cubes.
    pub cube: bool,
    pub aspects: Aspects,
    /// It changes under the queue's lock.
    stale: Mutex<Stale>,
    clean: AtomicBool,
    /// Whether the safe API has it too, which knows nothing of stale parts.
    pub shared: AtomicBool,
    pub planes: Option<Planes>,
    pub head: Head,
}

impl TextureInner {
    /// A texture that is new, and so all stale.
    pub fn new(
        head: Head,
        desc: &TextureDescriptor<'_>,
        (native_format, native_usage, cube): (hal::Format, TextureUsage, bool),
        backing: Backing,
    ) -> Self {
        let (id, owned, frame) = match backing {
            Backing::Owned(texture) => (texture.id(), Some(texture), None),
            Backing::Frame(id, frame) => (id, None, Some(frame)),
        };
        let aspects = Aspects::of(desc.format, wgt::TextureAspect::All);
        Self {
            native: Destroyable::new(owned),
            frame,
            id,
            desc: desc.map_label_and_view_formats(|_| (), |formats| formats.to_vec()),
            native_format,
            native_usage,
            cube,
            aspects,
            stale: Stale::new([desc.mip_level_count, desc.array_layer_count()], aspects, true).into(),
            clean: false.into(),
            shared: false.into(),
            planes: None,
            head,
        }
    }

    /// The numbers of its mips and layers.
    #[inline]
    pub fn extent(&self) -> [u32; 2] {
        [self.desc.mip_level_count, self.desc.array_layer_count()]
    }

    /// The size of a mip in texels, with a depth of 1 unless it is 3D.
    pub fn mip_size(&self, mip: u32) -> [u32; 3] {
        hal::mip_size(native_size(&self.desc), mip)
    }

    /// Whether passes can write it. Hazards on all the others are tracked as one class.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.desc.usage.intersects(Usages::STORAGE_BINDING | Usages::RENDER_ATTACHMENT)
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.native.check(&self.head)
    }

    pub fn check_usage(&self, usage: Usages) -> Result<()> {
        ensure!(self.desc.usage.contains(usage), MissingUsage, "{} lacks the usage {:?}", self.head, usage);
        Ok(())
    }

    /// For a swapchain's image, what keeps its id valid.
    #[inline]
    pub fn frame(&self) -> Result<Option<Arc<Frame>>> {
        match self.frame.as_ref().map(Weak::upgrade) {
            Some(None) => bail!(Destroyed, "{} has been presented or destroyed", self.head),
            frame => Ok(frame.flatten()),
        }
    }

    #[inline]
    pub fn access(&self, range: Subresources, mask: Access, state: State) -> ResourceAccess {
        let mut access = ResourceAccess::new(Part::Texture { id: self.id, range, whole: self.extent() }, mask, state);
        access.gives_refs = !self.is_writable();
        access
    }

    #[inline]
    pub fn is_clean(&self) -> bool {
        self.clean.load(Relaxed)
    }

    pub fn with_stale<T>(&self, change: impl FnOnce(&mut Stale) -> T) -> T {
        let mut stale = lock(&self.stale);
        let result = change(&mut stale);
        self.clean.store(stale.is_clean(), Relaxed);
        result
    }

    /// A native view, which lives as long as the native texture.
    ///
    /// # Safety
    ///
    /// The description is of this texture, and follows the backend's rules.
    pub unsafe fn view(&self, desc: &hal::ViewDesc) -> Result<hal::ViewId> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.frame()? {
                Some(frame) => frame.view(desc),
                None => Ok(self.native.get(&self.head)?.view(desc)?.id),
            }
        }
    }

    /// The view of one mip, and of some layers or one depth slice, that a pass draws to.
    ///
    /// # Safety
    ///
    /// It has those, and has the format and the native usage for it.
    pub unsafe fn attachment(&self, format: hal::Format, mip: u32, layers: Range<u32>) -> Result<hal::ViewId> {
        let (layers, slice) = if self.desc.dimension == Dimension::D3 { (0..1, layers.start) } else { (layers, 0) };
        let dimension = match (layers.len(), self.desc.sample_count) {
            (1, 1) => hal::ViewDimension::D2,
            (1, _) => hal::ViewDimension::D2Multisampled,
            _ => hal::ViewDimension::D2Array,
        };
        let desc = hal::ViewDesc::new(self.id, format)
            .dimension(dimension)
            .range(Subresources::new(mip..mip + 1, layers))
            .slice(slice)
            .usage(TextureUsage::ATTACHMENT);
        // SAFETY: passed on to the caller.
        unsafe { self.view(&desc) }
    }
}

fn native_size<L, V>(desc: &wgt::TextureDescriptor<L, V>) -> [u32; 3] {
    let wgt::Extent3d { width, height, depth_or_array_layers } = desc.size;
    [width, height, if desc.dimension == Dimension::D3 { depth_or_array_layers } else { 1 }]
}

fn check_shape(limits: &wgt::Limits, desc: &TextureDescriptor<'_>) -> Result<()> {
    let (wgt::Extent3d { width, height, depth_or_array_layers: depth }, format) = (desc.size, desc.format);
    ensure!(![width, height, depth].contains(&0), Invalid, "its size is {width} × {height} × {depth}, which is empty");
    match desc.dimension {
        Dimension::D1 => {
            ensure_limit!(width, limits, max_texture_dimension_1d, "its width");
            ensure!([height, depth] == [1, 1], Invalid, "a 1D texture has a height and a depth of 1");
            ensure!(!desc.usage.contains(Usages::RENDER_ATTACHMENT), Invalid, "a 1D texture is no attachment");
        }
        Dimension::D2 => {
            ensure_limit!(width.max(height), limits, max_texture_dimension_2d, "its longest side");
            ensure_limit!(depth, limits, max_texture_array_layers, "the number of its layers");
        }
        Dimension::D3 => {
            ensure_limit!(width.max(height).max(depth), limits, max_texture_dimension_3d, "its longest side");
        }
    }
    let plain = !format.is_compressed() && !format.is_depth_stencil_format();
    ensure!(plain || desc.dimension == Dimension::D2, Invalid, "only a 2D texture can have the format {format:?}");
    let (across, down) = format.size_multiple_requirement();
    let whole = width.is_multiple_of(across) && height.is_multiple_of(down);
    ensure!(whole, Misaligned, "{width} × {height} is not whole blocks of {format:?}, which are {across} × {down}");
    let (mips, most) = (desc.mip_level_count, desc.size.max_mips(desc.dimension));
    ensure!((1..=most).contains(&mips), Invalid, "it has {mips} mip levels, and can have from 1 to {most}");
    Ok(())
}

pub(crate) fn check_texture(device: &DeviceInner, desc: &TextureDescriptor<'_>) -> Result<()> {
    let (format, usage, samples) = (desc.format, desc.usage, desc.sample_count);
    let offered = device.format_features(format)?;
    check_shape(&device.limits, desc)?;
    ensure!(!usage.is_empty() && Usages::all().contains(usage), Invalid, "it has no usage, or an unknown one");
    let lacking = usage - offered.allowed_usages - Usages::TRANSIENT_ATTACHMENT;
    ensure!(lacking.is_empty(), Invalid, "the format {format:?} cannot have the usage {lacking:?}");
    let single = desc.dimension == Dimension::D2 && desc.mip_level_count == 1 && desc.size.depth_or_array_layers == 1;
    if usage.contains(Usages::TRANSIENT_ATTACHMENT) {
        let plain = usage == Usages::TRANSIENT_ATTACHMENT | Usages::RENDER_ATTACHMENT && desc.view_formats.is_empty();
        ensure!(plain && single, Invalid, "a transient texture is only a 2D attachment, of one mip, layer and format");
    }
    if samples != 1 {
        let supported = samples > 1 && offered.flags.sample_count_supported(samples);
        ensure!(supported, Invalid, "the format {format:?} cannot have {samples} samples");
        let layered = desc.dimension == Dimension::D2 && device.features.contains(wgt::Features::MULTISAMPLE_ARRAY);
        let single = single || layered && desc.mip_level_count == 1;
        let drawn = usage.contains(Usages::RENDER_ATTACHMENT) && !usage.contains(Usages::STORAGE_BINDING);
        ensure!(
            single && drawn,
            Invalid,
            "a multisampled texture is a 2D attachment of one mip and layer, not storage"
        );
    }
    for other in desc.view_formats {
        let twins = other.remove_srgb_suffix() == format.remove_srgb_suffix();
        ensure!(twins, Mismatch, "the view format {other:?} differs from {format:?} in more than sRGB");
    }
    Ok(())
}

pub(crate) fn native_usage(usage: Usages) -> TextureUsage {
    let rows = [
        (Usages::TEXTURE_BINDING, TextureUsage::SAMPLED),
        (Usages::STORAGE_BINDING, TextureUsage::STORAGE),
        (Usages::RENDER_ATTACHMENT, TextureUsage::ATTACHMENT),
    ];
    rows.into_iter().filter(|row| usage.contains(row.0)).map(|row| row.1).collect()
}

pub(crate) fn native_format(device: &DeviceInner, format: wgt::TextureFormat) -> Result<hal::Format> {
    let Some(native) = device.caps.native_format(format) else { bail!(Internal, "the adapter lacks {format:?}") };
    Ok(native)
}

impl TextureInner {
    pub fn allocate(head: Head, desc: &TextureDescriptor<'_>) -> Result<Self> {
        check_texture(&head.device, desc)?;
        match plane_formats(desc.format) {
            Some(formats) => Self::allocate_planes(head, desc, formats),
            None => Self::allocate_checked(head, desc),
        }
    }

    pub fn allocate_checked(head: Head, desc: &TextureDescriptor<'_>) -> Result<Self> {
        let device = &*head.device;
        let others = desc.view_formats.iter().filter(|other| **other != desc.format);
        let others = others.take(1).map(|other| native_format(device, *other)).collect::<Result<Vec<_>>>()?;
        let (format, size, layers) = (native_format(device, desc.format)?, native_size(desc), desc.array_layer_count());
        let mut usage = native_usage(desc.usage) | TextureUsage::SAMPLED;
        // Depth and stencil are zeroed by a pass.
        usage |= if desc.format.is_depth_stencil_format() { TextureUsage::ATTACHMENT } else { usage };
        let support = device.halcyte.format_support(format);
        let offered = support.all_usage().contains(usage) && support.has_samples(desc.sample_count);
        ensure!(offered, Internal, "the adapter lacks {format:?} with {usage:?} and {} samples", desc.sample_count);
        let dimension = match desc.dimension {
            Dimension::D1 => hal::TextureDimension::D1,
            Dimension::D2 => hal::TextureDimension::D2,
            Dimension::D3 => hal::TextureDimension::D3,
        };
        let native = hal::TextureDesc::new(format, 0, 0)
            .label(&head.label)
            .dimension(dimension)
            .size(size)
            .layers(layers)
            .mips(desc.mip_level_count)
            .samples(desc.sample_count)
            .cube(size[0] == size[1] && layers >= 6)
            .usage(usage)
            .view_formats(&others);
        // SAFETY: WebGPU's rules, which were checked, imply the backend's.
        let texture = unsafe { device.halcyte.create_hal_texture(&native) }?;
        let cube = native.cube;
        Ok(Self::new(head, desc, (format, usage, cube), Backing::Owned(texture)))
    }
}

impl Device {
    /// Creates a texture.
    pub fn create_texture(&self, desc: &TextureDescriptor<'_>) -> Texture {
        Texture::create(&self.0, desc.label, |head| TextureInner::allocate(head, desc).map(Arc::new))
    }
}

impl Texture {
    /// Frees its memory once submitted work is done. Any later use is an error.
    pub fn destroy(&self) {
        if let Ok(texture) = &self.0 {
            texture.native.destroy(&texture.head.device);
            texture.planes.iter().for_each(|planes| planes.chroma.native.destroy(&texture.head.device));
        }
    }

    /// How it was created, unless it is invalid.
    pub fn descriptor(&self) -> Option<TextureDescriptor<'_>> {
        let TextureInner { desc, head, planes, .. } = &**self.0.as_ref().ok()?;
        let format = planes.as_ref().map_or(desc.format, |planes| planes.format);
        Some(TextureDescriptor { format, ..desc.map_label_and_view_formats(|()| Some(&*head.label), Vec::as_slice) })
    }
}
