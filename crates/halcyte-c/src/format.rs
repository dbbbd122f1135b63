//! The numbers of texture formats.

use halcyte::Format;

enums! {
    /// The layout of a texel. A name lists the channels from the lowest bits up, and then says how they are read.
    Format from 1 {
        R8Unorm, R8Snorm, R8Uint, R8Sint, Rg8Unorm, Rg8Snorm, Rg8Uint, Rg8Sint, Rgba8Unorm, Rgba8UnormSrgb, Rgba8Snorm,
        Rgba8Uint, Rgba8Sint, Bgra8Unorm, Bgra8UnormSrgb, R16Unorm, R16Snorm, R16Uint, R16Sint, R16Float, Rg16Unorm,
        Rg16Snorm, Rg16Uint, Rg16Sint, Rg16Float, Rgba16Unorm, Rgba16Snorm, Rgba16Uint, Rgba16Sint, Rgba16Float,
        R32Uint, R32Sint, R32Float, Rg32Uint, Rg32Sint, Rg32Float, Rgba32Uint, Rgba32Sint, Rgba32Float, Rgb10a2Unorm,
        Rgb10a2Uint, Rg11b10Ufloat, Rgb9e5Ufloat, Depth16Unorm, Depth32Float, Depth24UnormStencil8,
        Depth32FloatStencil8, Stencil8, Bc1RgbaUnorm, Bc1RgbaUnormSrgb, Bc2RgbaUnorm, Bc2RgbaUnormSrgb, Bc3RgbaUnorm,
        Bc3RgbaUnormSrgb, Bc4RUnorm, Bc4RSnorm, Bc5RgUnorm, Bc5RgSnorm, Bc6hRgbUfloat, Bc6hRgbFloat, Bc7RgbaUnorm,
        Bc7RgbaUnormSrgb, Etc2Rgb8Unorm, Etc2Rgb8UnormSrgb, Etc2Rgb8A1Unorm, Etc2Rgb8A1UnormSrgb, Etc2Rgba8Unorm,
        Etc2Rgba8UnormSrgb, EacR11Unorm, EacR11Snorm, EacRg11Unorm, EacRg11Snorm, Astc4x4Unorm, Astc4x4UnormSrgb,
        Astc5x4Unorm, Astc5x4UnormSrgb, Astc5x5Unorm, Astc5x5UnormSrgb, Astc6x5Unorm, Astc6x5UnormSrgb, Astc6x6Unorm,
        Astc6x6UnormSrgb, Astc8x5Unorm, Astc8x5UnormSrgb, Astc8x6Unorm, Astc8x6UnormSrgb, Astc8x8Unorm,
        Astc8x8UnormSrgb, Astc10x5Unorm, Astc10x5UnormSrgb, Astc10x6Unorm, Astc10x6UnormSrgb, Astc10x8Unorm,
        Astc10x8UnormSrgb, Astc10x10Unorm, Astc10x10UnormSrgb, Astc12x10Unorm, Astc12x10UnormSrgb, Astc12x12Unorm,
        Astc12x12UnormSrgb, Bgr10a2Unorm, R64Uint,
    }
}

#[test]
fn every_format_has_a_number() {
    assert!(Format::ALL.iter().all(|format| <Format as crate::abi::CEnum>::VALUES.contains(format)));
}
