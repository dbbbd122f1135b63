//! Metal's number for each format, what Apple's GPUs can do with it, and how its copies are laid out.

use halcyte_hal::*;

/// The longest side of a 1D, 2D or cube texture.
pub const MAX_SIZE: u32 = 16_384;
/// The longest side of a 3D texture.
pub const MAX_SIZE_3D: u32 = 2048;

macro_rules! pixel_formats {
    ($($format:ident => $name:ident = $number:literal,)*) => {
        /// The `MTLPixelFormat`, if Apple's GPUs have one. They have no 24-bit depth.
        pub fn pixel_format(format: Format) -> Option<usize> {
            match format {
                $(Format::$format => Some($number),)*
                _ => None,
            }
        }

        // The numbers are written out so that the table can be tested on any system.
        #[cfg(target_vendor = "apple")]
        const _: () = { $(assert!(objc2_metal::MTLPixelFormat::$name.0 == $number);)* };
    };
}

pixel_formats! {
    R8Unorm => R8Unorm = 10,
    R8Snorm => R8Snorm = 12,
    R8Uint => R8Uint = 13,
    R8Sint => R8Sint = 14,
    Rg8Unorm => RG8Unorm = 30,
    Rg8Snorm => RG8Snorm = 32,
    Rg8Uint => RG8Uint = 33,
    Rg8Sint => RG8Sint = 34,
    Rgba8Unorm => RGBA8Unorm = 70,
    Rgba8UnormSrgb => RGBA8Unorm_sRGB = 71,
    Rgba8Snorm => RGBA8Snorm = 72,
    Rgba8Uint => RGBA8Uint = 73,
    Rgba8Sint => RGBA8Sint = 74,
    Bgra8Unorm => BGRA8Unorm = 80,
    Bgra8UnormSrgb => BGRA8Unorm_sRGB = 81,
    R16Unorm => R16Unorm = 20,
    R16Snorm => R16Snorm = 22,
    R16Uint => R16Uint = 23,
    R16Sint => R16Sint = 24,
    R16Float => R16Float = 25,
    Rg16Unorm => RG16Unorm = 60,
    Rg16Snorm => RG16Snorm = 62,
    Rg16Uint => RG16Uint = 63,
    Rg16Sint => RG16Sint = 64,
    Rg16Float => RG16Float = 65,
    Rgba16Unorm => RGBA16Unorm = 110,
    Rgba16Snorm => RGBA16Snorm = 112,
    Rgba16Uint => RGBA16Uint = 113,
    Rgba16Sint => RGBA16Sint = 114,
    Rgba16Float => RGBA16Float = 115,
    R32Uint => R32Uint = 53,
    R32Sint => R32Sint = 54,
    R32Float => R32Float = 55,
    Rg32Uint => RG32Uint = 103,
    Rg32Sint => RG32Sint = 104,
    Rg32Float => RG32Float = 105,
    Rgba32Uint => RGBA32Uint = 123,
    Rgba32Sint => RGBA32Sint = 124,
    Rgba32Float => RGBA32Float = 125,
    Rgb10a2Unorm => RGB10A2Unorm = 90,
    Rgb10a2Uint => RGB10A2Uint = 91,
    Bgr10a2Unorm => BGR10A2Unorm = 94,
    Rg11b10Ufloat => RG11B10Float = 92,
    Rgb9e5Ufloat => RGB9E5Float = 93,
    Depth16Unorm => Depth16Unorm = 250,
    Depth32Float => Depth32Float = 252,
    Depth32FloatStencil8 => Depth32Float_Stencil8 = 260,
    Stencil8 => Stencil8 = 253,
    Bc1RgbaUnorm => BC1_RGBA = 130,
    Bc1RgbaUnormSrgb => BC1_RGBA_sRGB = 131,
    Bc2RgbaUnorm => BC2_RGBA = 132,
    Bc2RgbaUnormSrgb => BC2_RGBA_sRGB = 133,
    Bc3RgbaUnorm => BC3_RGBA = 134,
    Bc3RgbaUnormSrgb => BC3_RGBA_sRGB = 135,
    Bc4RUnorm => BC4_RUnorm = 140,
    Bc4RSnorm => BC4_RSnorm = 141,
    Bc5RgUnorm => BC5_RGUnorm = 142,
    Bc5RgSnorm => BC5_RGSnorm = 143,
    Bc6hRgbUfloat => BC6H_RGBUfloat = 151,
    Bc6hRgbFloat => BC6H_RGBFloat = 150,
    Bc7RgbaUnorm => BC7_RGBAUnorm = 152,
    Bc7RgbaUnormSrgb => BC7_RGBAUnorm_sRGB = 153,
    Etc2Rgb8Unorm => ETC2_RGB8 = 180,
    Etc2Rgb8UnormSrgb => ETC2_RGB8_sRGB = 181,
    Etc2Rgb8A1Unorm => ETC2_RGB8A1 = 182,
    Etc2Rgb8A1UnormSrgb => ETC2_RGB8A1_sRGB = 183,
    Etc2Rgba8Unorm => EAC_RGBA8 = 178,
    Etc2Rgba8UnormSrgb => EAC_RGBA8_sRGB = 179,
    EacR11Unorm => EAC_R11Unorm = 170,
    EacR11Snorm => EAC_R11Snorm = 172,
    EacRg11Unorm => EAC_RG11Unorm = 174,
    EacRg11Snorm => EAC_RG11Snorm = 176,
    Astc4x4Unorm => ASTC_4x4_LDR = 204,
    Astc4x4UnormSrgb => ASTC_4x4_sRGB = 186,
    Astc5x4Unorm => ASTC_5x4_LDR = 205,
    Astc5x4UnormSrgb => ASTC_5x4_sRGB = 187,
    Astc5x5Unorm => ASTC_5x5_LDR = 206,
    Astc5x5UnormSrgb => ASTC_5x5_sRGB = 188,
    Astc6x5Unorm => ASTC_6x5_LDR = 207,
    Astc6x5UnormSrgb => ASTC_6x5_sRGB = 189,
    Astc6x6Unorm => ASTC_6x6_LDR = 208,
    Astc6x6UnormSrgb => ASTC_6x6_sRGB = 190,
    Astc8x5Unorm => ASTC_8x5_LDR = 210,
    Astc8x5UnormSrgb => ASTC_8x5_sRGB = 192,
    Astc8x6Unorm => ASTC_8x6_LDR = 211,
    Astc8x6UnormSrgb => ASTC_8x6_sRGB = 193,
    Astc8x8Unorm => ASTC_8x8_LDR = 212,
    Astc8x8UnormSrgb => ASTC_8x8_sRGB = 194,
    Astc10x5Unorm => ASTC_10x5_LDR = 213,
    Astc10x5UnormSrgb => ASTC_10x5_sRGB = 195,
    Astc10x6Unorm => ASTC_10x6_LDR = 214,
    Astc10x6UnormSrgb => ASTC_10x6_sRGB = 196,
    Astc10x8Unorm => ASTC_10x8_LDR = 215,
    Astc10x8UnormSrgb => ASTC_10x8_sRGB = 197,
    Astc10x10Unorm => ASTC_10x10_LDR = 216,
    Astc10x10UnormSrgb => ASTC_10x10_sRGB = 198,
    Astc12x10Unorm => ASTC_12x10_LDR = 217,
    Astc12x10UnormSrgb => ASTC_12x10_sRGB = 199,
    Astc12x12Unorm => ASTC_12x12_LDR = 218,
    Astc12x12UnormSrgb => ASTC_12x12_sRGB = 200,
}

/// What differs between Apple's GPUs, as the device reports it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FormatCaps {
    pub features: Features,
    pub filters_f32: bool,
    /// Whether 32-bit integers can have several samples, and 32-bit floats be resolved.
    pub multisamples_32_bits: bool,
    /// Whether it is in the `Mac2` family too, as a Mac's is, and so can do what either family can.
    pub mac: bool,
    /// Whether it has the second tier of read-write textures.
    pub wide_storage: bool,
    pub sample_counts: u32,
}

impl FormatCaps {
    pub fn support(&self, format: Format) -> FormatSupport {
        use Format::*;
        if pixel_format(format).is_none() || !self.features.contains(format.required_features()) {
            return FormatSupport::default();
        }
        if format.is_compressed() {
            return FormatSupport::new(TextureUsage::SAMPLED).filter(true);
        }
        // Few formats allow `access::read_write`.
        let storage = match format {
            R32Uint | R32Sint | R32Float => true,
            R8Unorm | R8Uint | R8Sint | R16Uint | R16Sint | R16Float | Rgba8Unorm | Rgba8Uint | Rgba8Sint
            | Rgba16Uint | Rgba16Sint | Rgba16Float | Rgba32Uint | Rgba32Sint | Rgba32Float => self.wide_storage,
            _ => false,
        };
        let mut usage = TextureUsage::SAMPLED | TextureUsage::ATTACHMENT;
        usage.set(TextureUsage::STORAGE, storage);

        let aspect = format.aspects()[0];
        let float = format.sample_type(aspect) == SampleType::Float;
        let wide = format.block_bytes(aspect) == 4 * format.channels();
        // The interface takes any multisampled colour but integers to be one that can be resolved.
        let one_sample = match format {
            R16Unorm | R16Snorm | Rg16Unorm | Rg16Snorm | Rgba16Unorm | Rgba16Snorm => !self.mac,
            _ => wide && aspect == Aspect::Color && !self.multisamples_32_bits,
        };
        let filters_wide = if aspect == Aspect::Color { self.filters_f32 } else { self.mac };
        let blend = match format {
            Rgba32Float => self.filters_f32,
            // A Mac cannot mask its channels while blending.
            Rgb9e5Ufloat => !self.mac,
            _ => aspect == Aspect::Color,
        };
        let filter = float && (!wide || filters_wide);
        FormatSupport::new(usage)
            .write_only(aspect == Aspect::Color && !format.is_srgb())
            .atomics(matches!(format, R32Uint | R32Sint))
            .filter(filter)
            .min_max(filter && self.features.contains(Features::SAMPLER_MIN_MAX))
            .blend(float && blend)
            .sample_counts(if one_sample { 1 } else { self.sample_counts })
    }
}

/// Whether a texture needs `MTLTextureUsagePixelFormatView`, which costs it lossless compression. Views that differ
/// only in the sRGB curve do without.
pub fn needs_format_views(desc: &TextureDesc<'_>) -> bool {
    let samples_stencil = desc.format.aspects().len() == 2 && desc.usage.contains(TextureUsage::SAMPLED);
    let is_unorm8 = |format: Format| format.is_srgb() || matches!(format, Format::Rgba8Unorm | Format::Bgra8Unorm);
    let same_values = |view: Format| {
        view == desc.format
            || (is_unorm8(view) && is_unorm8(desc.format))
            || (view.is_compressed() && view.is_srgb() != desc.format.is_srgb())
    };
    samples_stencil || !desc.view_formats.iter().all(|&view| desc.format.can_view_as(view) && same_values(view))
}

/// The bytes in a row of a region with no padding, and the rows in a slice of it.
pub fn rows(format: Format, region: &TextureRegion) -> (u32, u32) {
    let [width, height] = format.block_size();
    (region.size[0].div_ceil(width) * format.block_bytes(region.aspect), region.size[1].div_ceil(height))
}

/// Gives `blit` each native copy that `copy` takes, with its bytes from one slice to the next.
pub fn split_copy(
    format: Format,
    is_volume: bool,
    copy: &BufferTextureCopy,
    mut blit: impl FnMut(&BufferTextureCopy, u64),
) {
    // Metal allows no pitch beyond that of the widest texture of the type.
    let widest = if is_volume { MAX_SIZE_3D } else { MAX_SIZE };
    let max_pitch = widest.div_ceil(format.block_size()[0]) * format.block_bytes(copy.region.aspect);

    let region = copy.region;
    let (row_bytes, rows) = rows(format, &region);
    let pitch = u64::from(copy.row_pitch);
    if copy.row_pitch <= max_pitch {
        return blit(copy, if region.size[2] > 1 { pitch * u64::from(rows) } else { 0 });
    }
    let height = format.block_size()[1];
    let [x, y, z] = region.origin;
    for (index, (slice, row)) in (0..).zip((0..region.size[2]).flat_map(|slice| (0..rows).map(move |row| (slice, row))))
    {
        let size = [region.size[0], height.min(region.size[1] - row * height), 1];
        let mut part = region.origin([x, y + row * height, z + slice]);
        part.size = size;
        blit(&BufferTextureCopy::new(copy.buffer, copy.offset + index * pitch, row_bytes, part), 0);
    }
}
