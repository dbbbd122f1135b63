//! Texture formats, and the facts about them that hold on every backend.

use crate::{Features, TextureUsage};

struct Facts {
    name: &'static str,
    family: Format,
    bytes: u8,
    block: [u8; 2],
    channels: u8,
    sample: SampleType,
}

macro_rules! formats {
    ($($name:ident: $family:ident, $bytes:literal, $w:literal x $h:literal, $channels:literal, $sample:ident;)*) => {
        /// The layout of a texel. Names list the channels from the lowest bits up, then say how they are read:
        /// `Unorm` from 0 to 1, `Snorm` from −1 to 1, `Srgb` decoded to linear light, and the rest as they are.
        ///
        /// `R64Uint` is for atomics. As a storage texture its texels are `uint64_t`, and sampled they are `uint2`, with
        /// the low word first.
        #[doc(alias("TextureFormat", "VkFormat", "DXGI_FORMAT", "MTLPixelFormat"))]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the names follow one scheme")]
        pub enum Format { $($name),* }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        static FACTS: &[Facts] = &[$(Facts {
            name: stringify!($name),
            family: Format::$family,
            bytes: $bytes,
            block: [$w, $h],
            channels: $channels,
            sample: SampleType::$sample,
        }),*];
    };
}

// Name: first of its family, bytes in a block, size of a block, channels, what a shader reads.
formats! {
    R8Unorm: R8Unorm, 1, 1 x 1, 1, Float;
    R8Snorm: R8Unorm, 1, 1 x 1, 1, Float;
    R8Uint: R8Unorm, 1, 1 x 1, 1, Uint;
    R8Sint: R8Unorm, 1, 1 x 1, 1, Sint;
    Rg8Unorm: Rg8Unorm, 2, 1 x 1, 2, Float;
    Rg8Snorm: Rg8Unorm, 2, 1 x 1, 2, Float;
    Rg8Uint: Rg8Unorm, 2, 1 x 1, 2, Uint;
    Rg8Sint: Rg8Unorm, 2, 1 x 1, 2, Sint;
    Rgba8Unorm: Rgba8Unorm, 4, 1 x 1, 4, Float;
    Rgba8UnormSrgb: Rgba8Unorm, 4, 1 x 1, 4, Float;
    Rgba8Snorm: Rgba8Unorm, 4, 1 x 1, 4, Float;
    Rgba8Uint: Rgba8Unorm, 4, 1 x 1, 4, Uint;
    Rgba8Sint: Rgba8Unorm, 4, 1 x 1, 4, Sint;
    Bgra8Unorm: Bgra8Unorm, 4, 1 x 1, 4, Float;
    Bgra8UnormSrgb: Bgra8Unorm, 4, 1 x 1, 4, Float;
    R16Unorm: R16Unorm, 2, 1 x 1, 1, Float;
    R16Snorm: R16Unorm, 2, 1 x 1, 1, Float;
    R16Uint: R16Unorm, 2, 1 x 1, 1, Uint;
    R16Sint: R16Unorm, 2, 1 x 1, 1, Sint;
    R16Float: R16Unorm, 2, 1 x 1, 1, Float;
    Rg16Unorm: Rg16Unorm, 4, 1 x 1, 2, Float;
    Rg16Snorm: Rg16Unorm, 4, 1 x 1, 2, Float;
    Rg16Uint: Rg16Unorm, 4, 1 x 1, 2, Uint;
    Rg16Sint: Rg16Unorm, 4, 1 x 1, 2, Sint;
    Rg16Float: Rg16Unorm, 4, 1 x 1, 2, Float;
    Rgba16Unorm: Rgba16Unorm, 8, 1 x 1, 4, Float;
    Rgba16Snorm: Rgba16Unorm, 8, 1 x 1, 4, Float;
    Rgba16Uint: Rgba16Unorm, 8, 1 x 1, 4, Uint;
    Rgba16Sint: Rgba16Unorm, 8, 1 x 1, 4, Sint;
    Rgba16Float: Rgba16Unorm, 8, 1 x 1, 4, Float;
    R32Uint: R32Uint, 4, 1 x 1, 1, Uint;
    R32Sint: R32Uint, 4, 1 x 1, 1, Sint;
    R32Float: R32Uint, 4, 1 x 1, 1, Float;
    Rg32Uint: Rg32Uint, 8, 1 x 1, 2, Uint;
    Rg32Sint: Rg32Uint, 8, 1 x 1, 2, Sint;
    Rg32Float: Rg32Uint, 8, 1 x 1, 2, Float;
    Rgba32Uint: Rgba32Uint, 16, 1 x 1, 4, Uint;
    Rgba32Sint: Rgba32Uint, 16, 1 x 1, 4, Sint;
    Rgba32Float: Rgba32Uint, 16, 1 x 1, 4, Float;
    R64Uint: R64Uint, 8, 1 x 1, 1, Uint;
    Rgb10a2Unorm: Rgb10a2Unorm, 4, 1 x 1, 4, Float;
    Rgb10a2Uint: Rgb10a2Unorm, 4, 1 x 1, 4, Uint;
    Bgr10a2Unorm: Bgr10a2Unorm, 4, 1 x 1, 4, Float;
    Rg11b10Ufloat: Rg11b10Ufloat, 4, 1 x 1, 3, Float;
    Rgb9e5Ufloat: Rgb9e5Ufloat, 4, 1 x 1, 3, Float;
    Depth16Unorm: Depth16Unorm, 2, 1 x 1, 1, Float;
    Depth32Float: Depth32Float, 4, 1 x 1, 1, Float;
    Depth24UnormStencil8: Depth24UnormStencil8, 4, 1 x 1, 1, Float;
    Depth32FloatStencil8: Depth32FloatStencil8, 4, 1 x 1, 1, Float;
    Stencil8: Stencil8, 1, 1 x 1, 1, Uint;
    Bc1RgbaUnorm: Bc1RgbaUnorm, 8, 4 x 4, 4, Float;
    Bc1RgbaUnormSrgb: Bc1RgbaUnorm, 8, 4 x 4, 4, Float;
    Bc2RgbaUnorm: Bc2RgbaUnorm, 16, 4 x 4, 4, Float;
    Bc2RgbaUnormSrgb: Bc2RgbaUnorm, 16, 4 x 4, 4, Float;
    Bc3RgbaUnorm: Bc3RgbaUnorm, 16, 4 x 4, 4, Float;
    Bc3RgbaUnormSrgb: Bc3RgbaUnorm, 16, 4 x 4, 4, Float;
    Bc4RUnorm: Bc4RUnorm, 8, 4 x 4, 1, Float;
    Bc4RSnorm: Bc4RSnorm, 8, 4 x 4, 1, Float;
    Bc5RgUnorm: Bc5RgUnorm, 16, 4 x 4, 2, Float;
    Bc5RgSnorm: Bc5RgSnorm, 16, 4 x 4, 2, Float;
    Bc6hRgbUfloat: Bc6hRgbUfloat, 16, 4 x 4, 3, Float;
    Bc6hRgbFloat: Bc6hRgbFloat, 16, 4 x 4, 3, Float;
    Bc7RgbaUnorm: Bc7RgbaUnorm, 16, 4 x 4, 4, Float;
    Bc7RgbaUnormSrgb: Bc7RgbaUnorm, 16, 4 x 4, 4, Float;
    Etc2Rgb8Unorm: Etc2Rgb8Unorm, 8, 4 x 4, 3, Float;
    Etc2Rgb8UnormSrgb: Etc2Rgb8Unorm, 8, 4 x 4, 3, Float;
    Etc2Rgb8A1Unorm: Etc2Rgb8A1Unorm, 8, 4 x 4, 4, Float;
    Etc2Rgb8A1UnormSrgb: Etc2Rgb8A1Unorm, 8, 4 x 4, 4, Float;
    Etc2Rgba8Unorm: Etc2Rgba8Unorm, 16, 4 x 4, 4, Float;
    Etc2Rgba8UnormSrgb: Etc2Rgba8Unorm, 16, 4 x 4, 4, Float;
    EacR11Unorm: EacR11Unorm, 8, 4 x 4, 1, Float;
    EacR11Snorm: EacR11Snorm, 8, 4 x 4, 1, Float;
    EacRg11Unorm: EacRg11Unorm, 16, 4 x 4, 2, Float;
    EacRg11Snorm: EacRg11Snorm, 16, 4 x 4, 2, Float;
    Astc4x4Unorm: Astc4x4Unorm, 16, 4 x 4, 4, Float;
    Astc4x4UnormSrgb: Astc4x4Unorm, 16, 4 x 4, 4, Float;
    Astc5x4Unorm: Astc5x4Unorm, 16, 5 x 4, 4, Float;
    Astc5x4UnormSrgb: Astc5x4Unorm, 16, 5 x 4, 4, Float;
    Astc5x5Unorm: Astc5x5Unorm, 16, 5 x 5, 4, Float;
    Astc5x5UnormSrgb: Astc5x5Unorm, 16, 5 x 5, 4, Float;
    Astc6x5Unorm: Astc6x5Unorm, 16, 6 x 5, 4, Float;
    Astc6x5UnormSrgb: Astc6x5Unorm, 16, 6 x 5, 4, Float;
    Astc6x6Unorm: Astc6x6Unorm, 16, 6 x 6, 4, Float;
    Astc6x6UnormSrgb: Astc6x6Unorm, 16, 6 x 6, 4, Float;
    Astc8x5Unorm: Astc8x5Unorm, 16, 8 x 5, 4, Float;
    Astc8x5UnormSrgb: Astc8x5Unorm, 16, 8 x 5, 4, Float;
    Astc8x6Unorm: Astc8x6Unorm, 16, 8 x 6, 4, Float;
    Astc8x6UnormSrgb: Astc8x6Unorm, 16, 8 x 6, 4, Float;
    Astc8x8Unorm: Astc8x8Unorm, 16, 8 x 8, 4, Float;
    Astc8x8UnormSrgb: Astc8x8Unorm, 16, 8 x 8, 4, Float;
    Astc10x5Unorm: Astc10x5Unorm, 16, 10 x 5, 4, Float;
    Astc10x5UnormSrgb: Astc10x5Unorm, 16, 10 x 5, 4, Float;
    Astc10x6Unorm: Astc10x6Unorm, 16, 10 x 6, 4, Float;
    Astc10x6UnormSrgb: Astc10x6Unorm, 16, 10 x 6, 4, Float;
    Astc10x8Unorm: Astc10x8Unorm, 16, 10 x 8, 4, Float;
    Astc10x8UnormSrgb: Astc10x8Unorm, 16, 10 x 8, 4, Float;
    Astc10x10Unorm: Astc10x10Unorm, 16, 10 x 10, 4, Float;
    Astc10x10UnormSrgb: Astc10x10Unorm, 16, 10 x 10, 4, Float;
    Astc12x10Unorm: Astc12x10Unorm, 16, 12 x 10, 4, Float;
    Astc12x10UnormSrgb: Astc12x10Unorm, 16, 12 x 10, 4, Float;
    Astc12x12Unorm: Astc12x12Unorm, 16, 12 x 12, 4, Float;
    Astc12x12UnormSrgb: Astc12x12Unorm, 16, 12 x 12, 4, Float;
}

impl Format {
    #[inline]
    fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }

    /// The width and height of a block in texels: 1 by 1 unless it is compressed.
    #[inline]
    pub fn block_size(self) -> [u32; 2] {
        self.facts().block.map(u32::from)
    }

    /// The bytes in a block of one aspect, as a copy lays it out. 24-bit depth fills the low bits of 4 bytes, and the
    /// rest are unspecified.
    #[inline]
    pub fn block_bytes(self, aspect: Aspect) -> u32 {
        if aspect == Aspect::Stencil { 1 } else { self.facts().bytes.into() }
    }

    /// The number of channels.
    pub fn channels(self) -> u32 {
        self.facts().channels.into()
    }

    /// What a shader reads from one aspect.
    #[inline]
    pub fn sample_type(self, aspect: Aspect) -> SampleType {
        if aspect == Aspect::Stencil { SampleType::Uint } else { self.facts().sample }
    }

    /// Its one or two aspects, depth before stencil.
    #[inline]
    pub fn aspects(self) -> &'static [Aspect] {
        match self {
            Self::Depth16Unorm | Self::Depth32Float => &[Aspect::Depth],
            Self::Depth24UnormStencil8 | Self::Depth32FloatStencil8 => &[Aspect::Depth, Aspect::Stencil],
            Self::Stencil8 => &[Aspect::Stencil],
            _ => &[Aspect::Color],
        }
    }

    /// Whether it has this aspect.
    #[inline]
    pub fn has(self, aspect: Aspect) -> bool {
        self.aspects().contains(&aspect)
    }

    /// Whether its blocks hold several texels.
    pub fn is_compressed(self) -> bool {
        self.block_size() != [1, 1]
    }

    /// Whether its colours are stored with the sRGB curve.
    pub fn is_srgb(self) -> bool {
        self.facts().name.ends_with("Srgb")
    }

    /// Whether on every device a texture of this format can have a view of `other`, and be copied to it: they have the
    /// same channels of the same widths.
    pub fn can_view_as(self, other: Self) -> bool {
        self.facts().family == other.facts().family
    }

    /// Whether a block of one aspect can be taken as a block of `other`: that has colours, and blocks of as many bytes.
    /// If both are compressed, their blocks also have the same texels.
    pub fn is_size_compatible(self, aspect: Aspect, other: Self) -> bool {
        other.has(Aspect::Color)
            && self.block_bytes(aspect) == other.block_bytes(Aspect::Color)
            && (!self.is_compressed() || !other.is_compressed() || self.block_size() == other.block_size())
    }

    /// The features with which a texture of this format can have a view of `other`, unless it never can.
    pub fn features_to_view_as(self, other: Self) -> Option<Features> {
        if self.can_view_as(other) {
            return Some(Features::empty());
        }
        let fits = self.has(Aspect::Color) && self.is_size_compatible(Aspect::Color, other);
        let features = if self.is_compressed() { Features::BLOCK_VIEWS } else { Features::REINTERPRETING_VIEWS };
        (fits && !other.is_compressed() && other != Self::R64Uint).then_some(features)
    }

    /// The features with which a backend [copies](crate::CommandList::copy_texture) this format to `other`, unless none
    /// does.
    pub fn features_to_copy_to(self, other: Self) -> Option<Features> {
        if self.can_view_as(other) {
            return Some(Features::empty());
        }
        let holds =
            |words: Self, blocks: Self| matches!(words, Self::Rg32Uint | Self::Rgba32Uint) && blocks.is_compressed();
        let of_blocks = holds(self, other) || holds(other, self);
        let features = if of_blocks { Features::BLOCK_COPIES } else { Features::REINTERPRETING_COPIES };
        (self.has(Aspect::Color) && self.is_size_compatible(Aspect::Color, other)).then_some(features)
    }

    /// How many blocks cover a box of texels, along each axis.
    #[inline]
    pub fn blocks(self, [width, height, depth]: [u32; 3]) -> [u32; 3] {
        let [across, down] = self.block_size();
        [width.div_ceil(across), height.div_ceil(down), depth]
    }

    /// The feature without which no device offers it.
    pub fn required_features(self) -> Features {
        match self.facts().name.as_bytes() {
            b"R64Uint" => Features::TEXTURE_ATOMIC_I64,
            [b'B', b'c', ..] => Features::TEXTURE_COMPRESSION_BC,
            [b'E', ..] => Features::TEXTURE_COMPRESSION_ETC2,
            [b'A', ..] => Features::TEXTURE_COMPRESSION_ASTC,
            _ => Features::empty(),
        }
    }
}

/// One plane of a texture.
#[doc(alias = "TextureAspect", alias = "VkImageAspectFlags")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// All the channels of a colour format.
    Color,
    /// Depth.
    Depth,
    /// Stencil.
    Stencil,
}

/// The type of number that a shader reads from a texture.
#[doc(alias = "TextureSampleType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SampleType {
    /// `float`, for normalised, floating-point and depth formats.
    Float,
    /// `uint`.
    Uint,
    /// `int`.
    Sint,
}

/// What a device can do with a format. The default is nothing.
#[doc(alias = "TextureFormatFeatures", alias = "VkFormatProperties")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatSupport {
    /// What its textures can be used for. A format that is offered at all can be sampled and copied.
    /// `STORAGE` here says that shaders can both read and write them.
    pub usage: TextureUsage,
    /// Whether its textures can have storage usage for shaders that only write them.
    pub write_only: bool,
    /// Whether shaders can use atomics on its storage textures.
    pub atomics: bool,
    /// Whether it can be sampled with a linear filter.
    pub filter: bool,
    /// Whether it can be sampled with a linear filter and a minimum or maximum [`Reduction`](crate::Reduction).
    pub min_max: bool,
    /// Whether it can be blended.
    pub blend: bool,
    /// The sample counts of its attachments, each a power of two, added together.
    pub sample_counts: u32,
}

impl FormatSupport {
    /// These usages, with one sample and neither filtering nor blending.
    pub fn new(usage: TextureUsage) -> Self {
        let write_only = usage.contains(TextureUsage::STORAGE);
        Self { usage, write_only, atomics: false, filter: false, min_max: false, blend: false, sample_counts: 1 }
    }

    /// [`usage`](Self::usage), with `STORAGE` also if that is only for writing: all that a texture can be created with.
    pub fn all_usage(&self) -> TextureUsage {
        if self.write_only { self.usage | TextureUsage::STORAGE } else { self.usage }
    }

    setters!(write_only: bool, atomics: bool, filter: bool, min_max: bool, blend: bool, sample_counts: u32);

    /// Whether a texture can have this many samples.
    pub fn has_samples(&self, samples: u32) -> bool {
        samples.is_power_of_two() && self.sample_counts & samples != 0
    }
}
