//! A surface's capabilities in WebGPU's terms, and its configuration in the backend's.

use halcyte::hal::TextureUsage;
use halcyte::hal::extension::{ColorSpace, PresentMode, SurfaceCapabilities, SurfaceConfig};
use wgt::{CompositeAlphaMode, SurfaceColorSpace as Space, SurfaceColorSpaces as Spaces, TextureUsages as Usages};

use crate::device::DeviceInner;
use crate::texture::{native_format, native_usage};
use crate::{Result, conv};

const SPACES: [(ColorSpace, Space, Spaces); 4] = [
    (ColorSpace::Srgb, Space::Srgb, Spaces::SRGB),
    (ColorSpace::ExtendedSrgbLinear, Space::ExtendedSrgbLinear, Spaces::EXTENDED_SRGB_LINEAR),
    (ColorSpace::DisplayP3, Space::DisplayP3, Spaces::DISPLAY_P3),
    (ColorSpace::Hdr10, Space::Bt2100Pq, Spaces::BT2100_PQ),
];

/// Those that do not wait for the display come first.
const MODES: [(PresentMode, wgt::PresentMode); 4] = [
    (PresentMode::Immediate, wgt::PresentMode::Immediate),
    (PresentMode::Mailbox, wgt::PresentMode::Mailbox),
    (PresentMode::Fifo, wgt::PresentMode::Fifo),
    (PresentMode::FifoRelaxed, wgt::PresentMode::FifoRelaxed),
];

pub(super) fn capabilities(offered: &SurfaceCapabilities) -> wgt::SurfaceCapabilities {
    let mut formats = Vec::<wgt::SurfaceFormatCapabilities>::new();
    for (format, space) in
        offered.formats.iter().filter_map(|(format, space)| Some((conv::webgpu_format(*format)?, space)))
    {
        let color_spaces = SPACES.iter().filter(|row| row.0 == *space).map(|row| row.2).collect();
        match formats.iter_mut().find(|known| known.format == format) {
            Some(known) => known.color_spaces |= color_spaces,
            None => formats.push(wgt::SurfaceFormatCapabilities { format, color_spaces }),
        }
    }
    // Programs take the first, and expect it to be sRGB.
    formats.sort_by_key(|known| !known.format.is_srgb());
    let mut usages = Usages::RENDER_ATTACHMENT;
    usages.set(Usages::COPY_SRC | Usages::COPY_DST, offered.copy);
    usages.set(Usages::TEXTURE_BINDING, offered.usage.contains(TextureUsage::SAMPLED));
    usages.set(Usages::STORAGE_BINDING, offered.usage.contains(TextureUsage::STORAGE));
    let automatic =
        formats.iter().filter(|known| known.color_spaces.intersects(Spaces::SRGB | Spaces::EXTENDED_SRGB_LINEAR));
    let mut modes: Vec<_> =
        MODES.iter().filter(|row| offered.present_modes.contains(&row.0)).map(|row| row.1).collect();
    modes.sort_by_key(|mode| *mode != wgt::PresentMode::Fifo);
    wgt::SurfaceCapabilities {
        formats: automatic.map(|known| known.format).collect(),
        format_capabilities: formats,
        present_modes: modes,
        alpha_modes: vec![CompositeAlphaMode::Opaque],
        usages,
    }
}

pub(super) fn resolve(
    device: &DeviceInner,
    config: &wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>,
    offered: &SurfaceCapabilities,
) -> Result<SurfaceConfig> {
    let (format, lacking) = (native_format(device, config.format)?, config.usage - capabilities(offered).usages);
    ensure!(lacking.is_empty(), Invalid, "the surface lacks the usage {lacking:?}");
    let opaque = matches!(config.alpha_mode, CompositeAlphaMode::Auto | CompositeAlphaMode::Opaque);
    ensure!(opaque, Invalid, "the surface lacks the alpha mode {:?}", config.alpha_mode);
    let wanted = |space: &Space| match config.color_space {
        Space::Auto => matches!(space, Space::Srgb | Space::ExtendedSrgbLinear),
        named => named == *space,
    };
    let spaces = SPACES.iter().filter(|row| wanted(&row.1) && offered.formats.contains(&(format, row.0)));
    let linear = config.format == wgt::TextureFormat::Rgba16Float;
    let Some(&(space, ..)) = spaces.min_by_key(|row| (row.1 == Space::ExtendedSrgbLinear) != linear) else {
        bail!(Invalid, "the surface lacks {format:?} in {:?}, and has {:?}", config.color_space, offered.formats);
    };
    let wanted =
        if config.present_mode == wgt::PresentMode::AutoVsync { wgt::PresentMode::Fifo } else { config.present_mode };
    let mut modes = MODES.iter().filter(|row| offered.present_modes.contains(&row.0));
    let Some(&(mode, _)) = modes.find(|row| wanted == wgt::PresentMode::AutoNoVsync || row.1 == wanted) else {
        bail!(Invalid, "the surface lacks the present mode {wanted:?}, and has {:?}", offered.present_modes);
    };
    let usable = offered.usage & device.halcyte.format_support(format).all_usage();
    let usage = native_usage(config.usage) | TextureUsage::ATTACHMENT | usable & TextureUsage::SAMPLED;
    let images = config.desired_maximum_frame_latency.clamp(1, 8) + 1;
    Ok(SurfaceConfig::new([config.width, config.height], format)
        .color_space(space)
        .present_mode(mode)
        .usage(usage)
        .images(images))
}
