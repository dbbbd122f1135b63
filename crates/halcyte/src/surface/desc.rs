//! What a surface is asked for, and what that comes to among its capabilities.

use super::NAME;
use crate::error::{list, require};
use crate::hal::extension::SurfaceConfig;
use crate::{ColorSpace, Device, Error, Format, PresentMode, Result, SurfaceCapabilities, TextureUsage};

/// The configuration of a [`Surface`](crate::Surface)'s swapchain. The default is an sRGB format, with vsync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "SurfaceConfiguration")]
pub struct SurfaceDesc {
    pub(super) size: [u32; 2],
    format: Option<Format>,
    color_space: ColorSpace,
    present_mode: PresentMode,
    pub(super) frames_in_flight: u32,
    storage: bool,
    srgb: bool,
}

impl SurfaceDesc {
    /// Frames of this size in pixels, unless the window dictates another.
    pub fn new(width: u32, height: u32) -> Self {
        let (color_space, present_mode) = Default::default();
        Self {
            size: [width, height],
            format: None,
            color_space,
            present_mode,
            frames_in_flight: 2,
            storage: false,
            srgb: true,
        }
    }

    setters! {
        /// The format of the frames. By default it is the best that the colour space offers.
        format: Format,
        /// Whether to prefer a format that applies the sRGB curve to what shaders write, as it does by default.
        srgb: bool,
        /// How the display reads the frames. Two of these have high dynamic range.
        color_space: ColorSpace,
        /// The present mode, which decides on vsync.
        present_mode: PresentMode,
        /// How many frames the host may be ahead of the GPU, from 1 to 8. The default is 2.
        frames_in_flight: u32,
    }

    /// Lets shaders write the frames, which then have no sRGB format.
    #[must_use]
    pub fn storage(self) -> Self {
        Self { storage: true, ..self }
    }

    pub(super) fn resolve(&self, device: &Device, offered: &SurfaceCapabilities) -> Result<SurfaceConfig> {
        require((1..=8).contains(&self.frames_in_flight), NAME, "it has from 1 to 8 frames in flight")?;
        if !offered.present_modes.contains(&self.present_mode) {
            return Err(Error::unsupported(
                NAME,
                format!("the present mode {:?}", self.present_mode),
                list(&offered.present_modes),
            ));
        }
        let needed =
            TextureUsage::ATTACHMENT | if self.storage { TextureUsage::STORAGE } else { TextureUsage::empty() };
        let usage = |format| offered.usage & device.format_support(format).all_usage();
        let usable = offered.formats.iter().filter(|(format, _)| usage(*format).contains(needed));
        let wanted = |(format, space): &&(Format, ColorSpace)| {
            *space == self.color_space && self.format.is_none_or(|wanted| wanted == *format)
        };
        // A format that shaders can only write comes last.
        let rank =
            |format: Format| (!device.format_support(format).usage.contains(needed), format.is_srgb() != self.srgb);
        let Some(&(format, _)) = usable.clone().filter(wanted).min_by_key(|(format, _)| rank(*format)) else {
            let format = self.format.map_or("any format".into(), |format| format!("{format:?}"));
            let what = format!("{format} in {:?}{}", self.color_space, if self.storage { " with storage" } else { "" });
            return Err(Error::unsupported(NAME, what, list(usable)));
        };
        let largest = device.limits().max_texture_size;
        Ok(SurfaceConfig::new(self.size.map(|side| side.min(largest)), format)
            .color_space(self.color_space)
            .present_mode(self.present_mode)
            .usage(needed | usage(format) & TextureUsage::SAMPLED)
            .images(self.frames_in_flight + 1))
    }
}
