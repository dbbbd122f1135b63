//! The `DXGI_FORMAT`s behind each of the interface's formats, as plain numbers.
#![cfg_attr(not(windows), allow(dead_code, reason = "only the tests call the backend's own functions here"))]

use halcyte_hal::{Aspect, Format, TextureDesc, TextureUsage};

/// The `DXGI_FORMAT` of attachments and storage views of `format`, unless Direct3D lacks it.
pub fn to_dxgi(format: Format) -> Option<u32> {
    Dxgi::of(format).map(|dxgi| dxgi.typed)
}

/// The format that a `DXGI_FORMAT` is, unless that is typeless or Halcyte lacks it.
pub fn from_dxgi(dxgi: u32) -> Option<Format> {
    Format::ALL.iter().copied().find(|&format| format != Format::Stencil8 && to_dxgi(format) == Some(dxgi))
}

/// The native formats of one [`Format`].
#[derive(Clone, Copy)]
struct Dxgi {
    typed: u32,
    /// The format of a texture that can be viewed as any of its family.
    typeless: u32,
}

const R32_TYPELESS: u32 = 39;
const R8_TYPELESS: u32 = 60;

impl Dxgi {
    fn of(format: Format) -> Option<Self> {
        use Format::*;
        let (typed, typeless) = match format {
            R8Unorm => (61, 60),
            R8Uint => (62, 60),
            R8Snorm => (63, 60),
            R8Sint => (64, 60),
            Rg8Unorm => (49, 48),
            Rg8Uint => (50, 48),
            Rg8Snorm => (51, 48),
            Rg8Sint => (52, 48),
            Rgba8Unorm => (28, 27),
            Rgba8UnormSrgb => (29, 27),
            Rgba8Uint => (30, 27),
            Rgba8Snorm => (31, 27),
            Rgba8Sint => (32, 27),
            Bgra8Unorm => (87, 90),
            Bgra8UnormSrgb => (91, 90),
            R16Float => (54, 53),
            R16Unorm => (56, 53),
            R16Uint => (57, 53),
            R16Snorm => (58, 53),
            R16Sint => (59, 53),
            Rg16Float => (34, 33),
            Rg16Unorm => (35, 33),
            Rg16Uint => (36, 33),
            Rg16Snorm => (37, 33),
            Rg16Sint => (38, 33),
            Rgba16Float => (10, 9),
            Rgba16Unorm => (11, 9),
            Rgba16Uint => (12, 9),
            Rgba16Snorm => (13, 9),
            Rgba16Sint => (14, 9),
            R32Float => (41, 39),
            R32Uint => (42, 39),
            R32Sint => (43, 39),
            Rg32Float => (16, 15),
            // A shader that declares 64-bit texels takes both channels as one.
            Rg32Uint | R64Uint => (17, 15),
            Rg32Sint => (18, 15),
            Rgba32Float => (2, 1),
            Rgba32Uint => (3, 1),
            Rgba32Sint => (4, 1),
            Rgb10a2Unorm => (24, 23),
            Rgb10a2Uint => (25, 23),
            Rg11b10Ufloat => (26, 26),
            Rgb9e5Ufloat => (67, 67),
            Depth16Unorm => (55, 53),
            Depth32Float => (40, 39),
            // Direct3D has no stencil without depth.
            Depth24UnormStencil8 | Stencil8 => (45, 44),
            Depth32FloatStencil8 => (20, 19),
            Bc1RgbaUnorm => (71, 70),
            Bc1RgbaUnormSrgb => (72, 70),
            Bc2RgbaUnorm => (74, 73),
            Bc2RgbaUnormSrgb => (75, 73),
            Bc3RgbaUnorm => (77, 76),
            Bc3RgbaUnormSrgb => (78, 76),
            Bc4RUnorm => (80, 79),
            Bc4RSnorm => (81, 79),
            Bc5RgUnorm => (83, 82),
            Bc5RgSnorm => (84, 82),
            Bc6hRgbUfloat => (95, 94),
            Bc6hRgbFloat => (96, 94),
            Bc7RgbaUnorm => (98, 97),
            Bc7RgbaUnormSrgb => (99, 97),
            _ => return None,
        };
        Some(Self { typed, typeless })
    }
}

/// [`to_dxgi`], or `DXGI_FORMAT_UNKNOWN` for a format that Direct3D lacks. The other functions give that too.
pub(crate) fn typed(format: Format) -> u32 {
    to_dxgi(format).unwrap_or(0)
}

/// The format in which an aspect of depth and stencil is resolved between resources of these formats. If either is
/// typed, Direct3D wants that type.
pub(crate) fn resolved(format: Format, aspect: Aspect, resources: [u32; 2]) -> u32 {
    if resources.contains(&typed(format)) { typed(format) } else { sampled(format, aspect) }
}

/// The formats to list when a texture is created, if it has views outside its family. Otherwise there are none.
pub(crate) fn casts(desc: &TextureDesc<'_>) -> Vec<u32> {
    if desc.view_formats.iter().all(|&view| desc.format.can_view_as(view)) {
        return Vec::new();
    }
    let mut casts: Vec<_> = desc.view_formats.iter().chain([&desc.format]).map(|&format| typed(format)).collect();
    casts.sort_unstable();
    casts.dedup();
    casts
}

/// The format of a texture's resource. It is typeless only where it must be, since that can cost its compression.
pub(crate) fn resource(desc: &TextureDesc<'_>) -> u32 {
    let sampled_depth = !desc.format.has(Aspect::Color) && desc.usage.contains(TextureUsage::SAMPLED);
    let cast = sampled_depth || desc.view_formats.iter().any(|&view| view != desc.format) && casts(desc).is_empty();
    Dxgi::of(desc.format).map_or(0, |dxgi| if cast { dxgi.typeless } else { dxgi.typed })
}

/// The format through which shaders sample one aspect. Stencil comes in the second channel.
pub(crate) fn sampled(format: Format, aspect: Aspect) -> u32 {
    match (format, aspect) {
        (Format::Depth16Unorm, _) => typed(Format::R16Unorm),
        (Format::Depth32Float, _) => typed(Format::R32Float),
        (Format::Depth32FloatStencil8, Aspect::Depth) => 21,
        (Format::Depth32FloatStencil8, _) => 22,
        (Format::Depth24UnormStencil8, Aspect::Depth) => 46,
        (Format::Depth24UnormStencil8 | Format::Stencil8, _) => 47,
        _ => typed(format),
    }
}

/// The format of one aspect's texels in a buffer, for a texture whose resource has the format `resource`.
pub(crate) fn footprint(format: Format, aspect: Aspect, resource: u32) -> u32 {
    match aspect {
        Aspect::Stencil => R8_TYPELESS,
        Aspect::Depth if format.has(Aspect::Stencil) => R32_TYPELESS,
        _ => resource,
    }
}

#[cfg(test)]
mod tests {
    use halcyte_hal::Features;

    use super::*;

    fn offered() -> impl Iterator<Item = (Format, Dxgi)> {
        Format::ALL.iter().filter_map(|&format| Some((format, Dxgi::of(format)?)))
    }

    #[test]
    fn only_the_mobile_compressed_formats_and_ten_bits_with_blue_first_are_missing() {
        let mobile = Features::TEXTURE_COMPRESSION_ETC2 | Features::TEXTURE_COMPRESSION_ASTC;
        for &format in Format::ALL {
            let missing = format.required_features().intersects(mobile) || format == Format::Bgr10a2Unorm;
            assert_eq!(Dxgi::of(format).is_none(), missing, "{format:?}");
        }
    }

    #[test]
    fn colour_formats_differ_and_share_a_typeless_one_when_they_can_view_each_other() {
        let colors = || offered().filter(|(format, _)| format.has(Aspect::Color) && *format != Format::R64Uint);
        for ((a, first), (b, second)) in colors().flat_map(|a| colors().map(move |b| (a, b))) {
            let layout = |format: Format| (format.block_bytes(Aspect::Color), format.block_size(), format.channels());
            let shared = first.typeless == second.typeless;
            assert!(if shared { layout(a) == layout(b) } else { !a.can_view_as(b) }, "{a:?} and {b:?}");
            assert_eq!(first.typed == second.typed, a == b, "{a:?} and {b:?}");
        }
    }

    #[test]
    fn depth_is_resolved_in_the_format_of_a_typed_resource_or_else_as_it_is_sampled() {
        let pairs = [[40, 40], [40, R32_TYPELESS], [R32_TYPELESS, 40], [R32_TYPELESS; 2]];
        assert_eq!(pairs.map(|pair| resolved(Format::Depth32Float, Aspect::Depth, pair)), [40, 40, 40, 41]);
    }

    #[test]
    fn a_native_format_leads_back_to_its_own() {
        for (format, dxgi) in offered().filter(|(format, _)| !matches!(format, Format::Stencil8 | Format::R64Uint)) {
            assert_eq!(from_dxgi(dxgi.typed), Some(format));
        }
        assert_eq!([0, R32_TYPELESS].map(from_dxgi), [None; 2]);
    }

    #[test]
    fn a_texture_is_typeless_only_when_a_view_needs_another_format() {
        let plain = TextureDesc::new(Format::Rgba8Unorm, 4, 4);
        assert_eq!(resource(&plain), 28);
        assert_eq!(resource(&plain.view_formats(&[Format::Rgba8Unorm])), 28);
        assert_eq!(resource(&plain.view_formats(&[Format::Rgba8UnormSrgb])), 27);
        let listed = plain.view_formats(&[Format::R32Uint, Format::Rgba8UnormSrgb]);
        assert_eq!((resource(&listed), casts(&listed), casts(&plain)), (28, vec![28, 29, 42], Vec::new()));
        let depth = TextureDesc::new(Format::Depth32Float, 4, 4);
        assert_eq!(resource(&depth), R32_TYPELESS);
        assert_eq!(resource(&depth.usage(TextureUsage::ATTACHMENT)), 40);
    }
}
