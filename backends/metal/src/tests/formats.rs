//! The format tables, and the layout of copies.

use std::collections::HashSet;

use halcyte_hal::Format::*;
use halcyte_hal::*;

use crate::format::*;

const M1: FormatCaps = FormatCaps {
    features: Features::all(),
    filters_f32: true,
    multisamples_32_bits: true,
    mac: true,
    wide_storage: true,
    sample_counts: 1 | 2 | 4,
};

#[test]
fn every_format_but_24_bit_depth_and_64_bit_texels_has_a_number_of_its_own() {
    let numbers: HashSet<_> = Format::ALL.iter().filter_map(|&format| pixel_format(format)).collect();
    assert_eq!(numbers.len(), Format::ALL.len() - 2);
    assert_eq!(M1.support(Depth24UnormStencil8), FormatSupport::default());
}

#[test]
fn support_follows_the_kind_of_format() {
    for &format in Format::ALL.iter().filter(|format| !matches!(format, Depth24UnormStencil8 | R64Uint)) {
        let (support, aspect) = (M1.support(format), format.aspects()[0]);
        assert!(support.usage.contains(TextureUsage::SAMPLED) && support.has_samples(1), "{format:?}");
        assert_eq!(support.usage.contains(TextureUsage::ATTACHMENT), !format.is_compressed(), "{format:?}");
        assert_eq!(support.filter, format.sample_type(aspect) == SampleType::Float, "{format:?}");
        let plain_color = aspect == Aspect::Color && !format.is_compressed() && format != Rgb9e5Ufloat;
        assert_eq!(support.blend, support.filter && plain_color, "{format:?}");
    }
    let storage = |caps: FormatCaps| {
        Format::ALL.iter().filter(|&&format| caps.support(format).usage.contains(TextureUsage::STORAGE)).count()
    };
    assert_eq!((storage(M1), storage(FormatCaps { wide_storage: false, ..M1 })), (18, 3));
    let written = [Bgra8Unorm, Rg11b10Ufloat, Rgba8UnormSrgb, Depth32Float].map(|format| M1.support(format).write_only);
    assert_eq!(written, [true, true, false, false]);
}

#[test]
fn a_phone_offers_neither_bc_nor_filtered_32_bit_floats() {
    let features = Features::TEXTURE_COMPRESSION_ASTC;
    let phone = FormatCaps { features, filters_f32: false, multisamples_32_bits: false, mac: false, ..M1 };
    assert_eq!(phone.support(Bc7RgbaUnorm), FormatSupport::default());
    assert!(phone.support(Astc6x6Unorm).filter);
    assert!(!phone.support(R32Float).filter && !phone.support(Depth32Float).filter);
    assert!(!phone.support(Rgba32Float).has_samples(4));
    assert!(phone.support(Rgba16Float).has_samples(4) && phone.support(Depth32Float).has_samples(4));
}

#[test]
fn only_a_mac_resolves_16_bit_fractions_and_filters_32_bit_depth() {
    let recent_phone = FormatCaps { mac: false, ..M1 };
    for format in [R16Unorm, R16Snorm, Rg16Unorm, Rg16Snorm, Rgba16Unorm, Rgba16Snorm] {
        assert!(M1.support(format).has_samples(4) && !recent_phone.support(format).has_samples(4), "{format:?}");
    }
    assert!(recent_phone.support(R32Float).filter && recent_phone.support(Depth16Unorm).filter);
    assert!(!recent_phone.support(Depth32Float).filter && !recent_phone.support(Depth32FloatStencil8).filter);
}

#[test]
fn an_srgb_view_does_not_cost_a_texture_its_compression() {
    let needs = |format, views| needs_format_views(&TextureDesc::new(format, 4, 4).view_formats(views));
    assert!(!needs(Rgba8Unorm, &[Rgba8Unorm, Rgba8UnormSrgb]) && !needs(Bc7RgbaUnormSrgb, &[Bc7RgbaUnorm]));
    assert!(needs(Rgba8UnormSrgb, &[Rgba8Uint]) && needs(R32Float, &[R32Uint]) && needs(Bc4RUnorm, &[Bc4RSnorm]));
    assert!(needs(Depth32FloatStencil8, &[]) && !needs(Depth32Float, &[]));
}

/// Offset, row pitch, slice pitch, origin and size.
type Part = (u64, u32, u64, [u32; 3], [u32; 3]);

fn parts(format: Format, pitch: u32, size: [u32; 3]) -> Vec<Part> {
    let copy = BufferTextureCopy::new(BufferId(1), 32, pitch, TextureRegion::new(TextureId(1), size).origin([4, 8, 0]));
    let mut parts = Vec::new();
    split_copy(format, size[2] > 1, &copy, |part, slice| {
        parts.push((part.offset, part.row_pitch, slice, part.region.origin, part.region.size));
    });
    parts
}

#[test]
fn only_a_volume_has_a_slice_pitch() {
    assert_eq!(parts(Rgba8Unorm, 64, [3, 5, 1]), [(32, 64, 0, [4, 8, 0], [3, 5, 1])]);
    assert_eq!(parts(Rgba8Unorm, 64, [3, 5, 2]), [(32, 64, 320, [4, 8, 0], [3, 5, 2])]);
}

#[test]
fn a_pitch_past_metals_limit_is_copied_a_row_of_blocks_at_a_time() {
    assert_eq!(parts(R8Unorm, 2049, [4, 3, 1]).len(), 1);
    assert_eq!(parts(R8Unorm, 2049, [4, 3, 2]).len(), 6);
    let pitch = 16 * 4097;
    assert_eq!(
        parts(Bc7RgbaUnorm, pitch, [6, 6, 1]),
        [(32, 32, 0, [4, 8, 0], [6, 4, 1]), (32 + u64::from(pitch), 32, 0, [4, 12, 0], [6, 2, 1])]
    );
}
