//! Descriptions of buffers, textures, views and samplers.

use std::ops::Range;
use std::ptr::NonNull;

use crate::{Aspect, BufferId, Compare, Format, TextureId, ViewId};

/// The memory type (a heap type in Direct3D) of a buffer.
#[doc(alias = "MemoryLocation", alias = "D3D12_HEAP_TYPE")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// Device-local: fast for the GPU, which may use it in every way. The host cannot see it.
    #[default]
    Device,
    /// Host-visible, and written by the host. The GPU may read it in every way.
    Upload,
    /// Host-visible and cached: written by copies, and read by the host.
    Readback,
}

/// A buffer to create. It works on any queue.
#[doc(alias = "BufferDescriptor", alias = "VkBufferCreateInfo")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BufferDesc<'a> {
    /// Its name in tools: any text, NUL included.
    pub label: &'a str,
    /// Its size in bytes.
    pub size: u64,
    /// Where it lives.
    pub memory: Memory,
    /// A hint for an upload buffer: shaders and indirect draws read it in place, so it is best in the GPU's own memory,
    /// where the host can write there. Otherwise a large one is taken to be for copies.
    pub read_in_place: bool,
}

impl<'a> BufferDesc<'a> {
    /// An unnamed buffer in device memory.
    pub fn new(size: u64) -> Self {
        Self { label: "", size, memory: Memory::Device, read_in_place: false }
    }

    setters!(label: &'a str, memory: Memory, read_in_place: bool);
}

/// A buffer, with its device addresses and its persistent mapping. Its start is aligned to at least 16 bytes, for the
/// GPU and for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Its id.
    pub id: BufferId,
    /// The [address](crate::abi) through which shaders read it in [`State::Read`](crate::State::Read).
    pub read_address: u64,
    /// The address through which shaders read and write it in [`State::Storage`](crate::State::Storage).
    pub write_address: u64,
    /// Where the host sees it, unless it is in device memory.
    pub mapped: Option<NonNull<u8>>,
}

// SAFETY: the pointer is only carried here. Whoever follows it takes on the synchronisation.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// An unmapped buffer with one address for both uses.
    pub fn new(id: BufferId, address: u64) -> Self {
        Self { id, read_address: address, write_address: address, mapped: None }
    }

    setters!(write_address: u64, mapped: Option<NonNull<u8>>);
}

/// How many axes a texture has.
#[doc(alias = "VkImageType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureDimension {
    /// A row.
    D1,
    /// A picture, or layers of them.
    D2,
    /// A volume.
    D3,
}

/// The type of a texture view, as a shader declares it.
#[doc(alias = "TextureViewDimension", alias = "VkImageViewType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ViewDimension {
    /// `Texture1D`.
    D1,
    /// `Texture2D`.
    D2,
    /// `Texture2DArray`.
    D2Array,
    /// `Texture2DMS`.
    D2Multisampled,
    /// `Texture3D`.
    D3,
    /// `TextureCube`: six layers, in the order +X, −X, +Y, −Y, +Z, −Z.
    Cube,
    /// `TextureCubeArray`.
    CubeArray,
}

impl ViewDimension {
    /// Every shape, in the order of their numbers.
    pub const ALL: &[Self] =
        &[Self::D1, Self::D2, Self::D2Array, Self::D2Multisampled, Self::D3, Self::Cube, Self::CubeArray];
}

bitflags::bitflags! {
    /// What a texture or a view is used for. Any texture can also be copied to and from.
    #[doc(alias = "TextureUsages", alias = "VkImageUsageFlags")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct TextureUsage: u32 {
        /// Shaders sample or load it.
        const SAMPLED = 1 << 0;
        /// Shaders write it.
        const STORAGE = 1 << 1;
        /// Passes draw to it.
        const ATTACHMENT = 1 << 2;
    }
}

/// A texture to create.
///
/// Only 2D textures have layers, several samples, or a depth or compressed format. A 1D texture has one mip and no
/// attachment usage. A compressed texture's size is whole blocks. One with several samples has one mip, one layer,
/// attachment usage and no storage usage. A cube is square, with at least six layers.
/// [`Features::MULTISAMPLED_LAYERS`](crate::Features::MULTISAMPLED_LAYERS) lifts the rule of one layer.
#[doc(alias = "TextureDescriptor", alias = "VkImageCreateInfo")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TextureDesc<'a> {
    /// Its name in tools: any text, NUL included.
    pub label: &'a str,
    /// Its format.
    pub format: Format,
    /// Its axes.
    pub dimension: TextureDimension,
    /// Width, height and depth. Those that it lacks are 1.
    pub size: [u32; 3],
    /// The number of array layers.
    pub layers: u32,
    /// The number of mip levels.
    pub mips: u32,
    /// The number of samples in a texel.
    pub samples: u32,
    /// Whether it can be viewed as cubes.
    pub cube: bool,
    /// Whether it can be a [shading rate image](crate::RenderPassDesc::shading_rate_image). It is then 2D and `R8Uint`,
    /// with one mip, layer and sample, sampled usage and no attachment usage, and is not shared.
    pub shading_rate: bool,
    /// What it is used for.
    pub usage: TextureUsage,
    /// Other formats that its views may have, [given the features](Format::features_to_view_as). With several samples
    /// they need none.
    pub view_formats: &'a [Format],
    /// Whether more than one queue uses it: the concurrent sharing mode. Otherwise only the first to use it does.
    pub shared: bool,
}

impl<'a> TextureDesc<'a> {
    /// A sampled 2D texture with one mip.
    pub fn new(format: Format, width: u32, height: u32) -> Self {
        Self {
            label: "",
            format,
            dimension: TextureDimension::D2,
            size: [width, height, 1],
            layers: 1,
            mips: 1,
            samples: 1,
            cube: false,
            shading_rate: false,
            usage: TextureUsage::SAMPLED,
            view_formats: &[],
            shared: false,
        }
    }

    setters!(
        label: &'a str,
        dimension: TextureDimension,
        size: [u32; 3],
        layers: u32,
        mips: u32,
        samples: u32,
        cube: bool,
        shading_rate: bool,
        usage: TextureUsage,
        view_formats: &'a [Format],
        shared: bool,
    );

    /// Every mip of every layer.
    pub fn subresources(&self) -> Subresources {
        Subresources::new(0..self.mips, 0..self.layers)
    }
}

/// The size in texels of a mip of a texture of `size`.
pub fn mip_size(size: [u32; 3], mip: u32) -> [u32; 3] {
    size.map(|side| side.checked_shr(mip).unwrap_or(0).max(1))
}

/// A subresource range: some mip levels of some array layers. A 3D texture has one layer.
#[doc(alias = "ImageSubresourceRange", alias = "VkImageSubresourceRange")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subresources {
    /// The first mip.
    pub base_mip: u32,
    /// How many mips.
    pub mip_count: u32,
    /// The first layer.
    pub base_layer: u32,
    /// How many layers.
    pub layer_count: u32,
}

impl Subresources {
    /// These mips of these layers.
    #[inline]
    pub fn new(mips: Range<u32>, layers: Range<u32>) -> Self {
        Self {
            base_mip: mips.start,
            mip_count: mips.end.saturating_sub(mips.start),
            base_layer: layers.start,
            layer_count: layers.end.saturating_sub(layers.start),
        }
    }

    /// The mips.
    #[inline]
    pub fn mips(&self) -> Range<u32> {
        self.base_mip..self.base_mip.saturating_add(self.mip_count)
    }

    /// The layers.
    #[inline]
    pub fn layers(&self) -> Range<u32> {
        self.base_layer..self.base_layer.saturating_add(self.layer_count)
    }

    /// Whether some subresource is in both.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: Range<u32>, b: Range<u32>| a.start.max(b.start) < a.end.min(b.end);
        meet(self.mips(), other.mips()) && meet(self.layers(), other.layers())
    }

    /// Whether all of `other` is in this.
    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        let holds = |a: Range<u32>, b: Range<u32>| a.start <= b.start && b.end <= a.end;
        holds(self.mips(), other.mips()) && holds(self.layers(), other.layers())
    }
}

/// A texture view to create.
///
/// An uncompressed view of a compressed texture has one mip, one layer and no attachment usage. Shaders read a storage
/// view, and use atomics on it, only as its [`FormatSupport`](crate::FormatSupport) allows. Atomics also need a texture
/// whose own format has them.
///
/// Its usage is not empty, and is offered by both the texture and the view's format. A storage view has one mip and is
/// no cube. An attachment view has one mip, and as an attachment it has all of the format's aspects. That of a 3D
/// texture is a 2D view, or an array, of some [`slices`](Self::slices), and has no other usage. Several layers or slices
/// need [`LAYERED_RENDERING`](crate::Features::LAYERED_RENDERING) or [`MULTIVIEW`](crate::Features::MULTIVIEW).
#[doc(alias = "TextureViewDescriptor")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ViewDesc {
    /// The texture.
    pub texture: TextureId,
    /// The texture's format, or one of its view formats.
    pub format: Format,
    /// The shape that shaders see.
    pub dimension: ViewDimension,
    /// The aspect that shaders see, in their first channel.
    pub aspect: Aspect,
    /// The part of the texture.
    pub range: Subresources,
    /// What it is used for.
    pub usage: TextureUsage,
    /// The first depth slice that an attachment view of a 3D texture draws to, and otherwise 0. A state covers the whole mip.
    pub slice: u32,
    /// How many depth slices such a view has, which a pass takes for layers, and otherwise 1.
    pub slices: u32,
}

impl ViewDesc {
    /// A sampled 2D view of the first mip and layer.
    pub fn new(texture: TextureId, format: Format) -> Self {
        Self {
            texture,
            format,
            dimension: ViewDimension::D2,
            aspect: format.aspects()[0],
            range: Subresources::new(0..1, 0..1),
            usage: TextureUsage::SAMPLED,
            slice: 0,
            slices: 1,
        }
    }

    setters!(dimension: ViewDimension, aspect: Aspect, range: Subresources, usage: TextureUsage, slice: u32, slices: u32);

    /// How many layers it has as an attachment.
    #[inline]
    pub fn attachment_layers(&self) -> u32 {
        self.range.layer_count * self.slices
    }
}

/// A texture view, and its bindless handles. A handle for a usage that it lacks means nothing.
#[doc(alias = "TextureView")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// Its id.
    pub id: ViewId,
    /// The handle for sampling, in [`State::Read`](crate::State::Read).
    pub sampled: u64,
    /// The handle for storage, in [`State::Storage`](crate::State::Storage).
    pub storage: u64,
}

impl View {
    /// The view with these fields.
    pub fn new(id: ViewId, sampled: u64, storage: u64) -> Self {
        Self { id, sampled, storage }
    }
}

/// How a sampler combines neighbouring texels or mips.
#[doc(alias = "FilterMode", alias = "VkFilter")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest.
    Nearest,
    /// Blends by distance.
    #[default]
    Linear,
}

/// The address (wrap) mode: what a sampler gives outside the texture.
#[doc(alias = "WrapMode", alias = "VkSamplerAddressMode")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The texel at the edge.
    #[default]
    ClampToEdge,
    /// The texture again.
    Repeat,
    /// The texture again, with every other copy flipped.
    MirrorRepeat,
    /// The [`Border`] colour.
    ClampToBorder,
}

/// The border colour, for [`AddressMode::ClampToBorder`].
#[doc(alias = "SamplerBorderColor", alias = "VkBorderColor")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// (0, 0, 0, 0).
    #[default]
    Transparent,
    /// (0, 0, 0, 1).
    Black,
    /// (1, 1, 1, 1).
    White,
}

/// The reduction mode: how a sampler combines the texels that a linear filter gives a weight above zero.
#[doc(alias("VkSamplerReductionMode", "D3D12_FILTER_REDUCTION_TYPE", "MTLSamplerReductionMode"))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their weighted average.
    #[default]
    Average,
    /// The least of each channel.
    Min,
    /// The greatest of each channel.
    Max,
}

/// A sampler. The default is linear and clamped to the edge.
///
/// `0 <= min_lod <= max_lod`. Anisotropy is from 1 to the device's limit, and above 1 all three filters are linear.
/// The bias is within the device's limit. A sampler with a comparison takes the average.
#[doc(alias = "SamplerDescriptor", alias = "VkSamplerCreateInfo")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SamplerDesc {
    /// The filter when the texture is magnified.
    pub mag_filter: Filter,
    /// The filter when it is minified.
    pub min_filter: Filter,
    /// The filter between mips.
    pub mip_filter: Filter,
    /// What lies outside, along each axis.
    pub address_modes: [AddressMode; 3],
    /// The colour outside.
    pub border: Border,
    /// The lowest level of detail: the finest mip used.
    pub min_lod: f32,
    /// The highest level of detail: the coarsest mip used.
    pub max_lod: f32,
    /// What is added to the level of detail, before it is clamped. Below 0 the picture is sharper. Any but 0 needs
    /// [`Features::SAMPLER_LOD_BIAS`](crate::Features::SAMPLER_LOD_BIAS).
    pub lod_bias: f32,
    /// How texels are combined. Any but the average needs [`Features::SAMPLER_MIN_MAX`](crate::Features::SAMPLER_MIN_MAX),
    /// and a format with [`FormatSupport::min_max`](crate::FormatSupport::min_max).
    pub reduction: Reduction,
    /// The maximum anisotropy: the most samples taken along a slanted footprint.
    pub anisotropy: u32,
    /// Makes it a comparison sampler, which gives the share of texels for which `reference compare texel` holds.
    pub compare: Option<Compare>,
}

impl Default for SamplerDesc {
    fn default() -> Self {
        Self {
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mip_filter: Filter::Linear,
            address_modes: [AddressMode::ClampToEdge; 3],
            border: Border::Transparent,
            min_lod: 0.0,
            max_lod: 32.0,
            lod_bias: 0.0,
            reduction: Reduction::Average,
            anisotropy: 1,
            compare: None,
        }
    }
}

impl SamplerDesc {
    setters!(
        mag_filter: Filter,
        min_filter: Filter,
        mip_filter: Filter,
        address_modes: [AddressMode; 3],
        border: Border,
        min_lod: f32,
        max_lod: f32,
        lod_bias: f32,
        reduction: Reduction,
        anisotropy: u32,
        compare: Compare,
    );

    /// The features without which a device cannot create it.
    pub fn required_features(&self) -> crate::Features {
        let mut features = crate::Features::empty();
        features.set(crate::Features::SAMPLER_LOD_BIAS, self.lod_bias != 0.0);
        features.set(crate::Features::SAMPLER_MIN_MAX, self.reduction != Reduction::Average);
        features
    }

    /// Sets all three filters.
    #[must_use]
    pub fn filter(self, filter: Filter) -> Self {
        self.mag_filter(filter).min_filter(filter).mip_filter(filter)
    }

    /// Sets the address mode of all three axes.
    #[must_use]
    pub fn address_mode(self, mode: AddressMode) -> Self {
        self.address_modes([mode; 3])
    }
}
