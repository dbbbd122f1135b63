//! Multi-planar textures (NV12 and P010). Shaders and copies see one plane at a time, so each is a texture of its own.

use std::sync::Arc;

use wgt::{TextureAspect as Aspect, TextureFormat};

use crate::device::DeviceInner;
use crate::object::Head;
use crate::texture::TextureInner;
use crate::{Result, TexelCopyTextureInfo, Texture, TextureDescriptor};

/// What the luma plane, which stands for the whole texture, knows of the rest.
pub(crate) struct Planes {
    pub format: TextureFormat,
    pub chroma: Arc<TextureInner>,
}

const ASPECTS: [Aspect; 2] = [Aspect::Plane0, Aspect::Plane1];

/// The formats of luma and chroma.
pub(crate) fn plane_formats(format: TextureFormat) -> Option<[TextureFormat; 2]> {
    let [luma, chroma] = ASPECTS.map(|aspect| format.aspect_specific_format(aspect));
    Some([luma?, chroma?])
}

impl TextureInner {
    pub fn allocate_planes(
        head: Head,
        desc: &TextureDescriptor<'_>,
        [luma, chroma]: [TextureFormat; 2],
    ) -> Result<Self> {
        let flat = desc.dimension == wgt::TextureDimension::D2 && desc.mip_level_count == 1;
        ensure!(flat, Invalid, "a texture of {:?} is 2D, and has one mip", desc.format);
        let (half, view_formats) =
            (wgt::Extent3d { width: desc.size.width / 2, height: desc.size.height / 2, ..desc.size }, &[][..]);
        let chroma = TextureDescriptor { format: chroma, size: half, view_formats, ..*desc };
        let chroma = Self::allocate_checked(Head::new(&head.device, "texture", desc.label), &chroma)?.into();
        let mut whole = Self::allocate_checked(head, &TextureDescriptor { format: luma, view_formats, ..*desc })?;
        whole.planes = Some(Planes { format: desc.format, chroma });
        Ok(whole)
    }
}

impl Texture {
    /// The texture that holds an aspect, and what that is of it.
    #[inline]
    pub(crate) fn plane(&self, device: &DeviceInner, aspect: Aspect) -> Result<(&Arc<TextureInner>, Aspect)> {
        let texture = self.get(device)?;
        match (&texture.planes, aspect) {
            (None, _) => Ok((texture, aspect)),
            (Some(_), Aspect::Plane0) => Ok((texture, Aspect::All)),
            (Some(planes), Aspect::Plane1) => Ok((&planes.chroma, Aspect::All)),
            (Some(planes), _) => {
                bail!(Mismatch, "it must name Plane0 or Plane1 of {:?}, not {aspect:?}", planes.format)
            }
        }
    }

    /// The aspects that a command on this one works on in turn.
    pub(crate) fn split(&self, aspect: Aspect) -> impl Iterator<Item = Aspect> + use<> {
        let whole = aspect == Aspect::All && self.0.as_ref().is_ok_and(|texture| texture.planes.is_some());
        if whole { ASPECTS.map(Some) } else { [Some(aspect), None] }.into_iter().flatten()
    }
}

/// One plane's share of a copy between textures. A copy of all the planes is given in texels of luma.
pub(crate) fn share<'a>(
    mut ends: [TexelCopyTextureInfo<'a>; 2],
    mut size: wgt::Extent3d,
    aspect: Aspect,
) -> Result<([TexelCopyTextureInfo<'a>; 2], wgt::Extent3d)> {
    if aspect != ends[0].aspect {
        ensure!(ends[1].aspect == Aspect::All, Mismatch, "all the planes cannot be copied to {:?}", ends[1].aspect);
        let [from, to] = &mut ends;
        (from.aspect, to.aspect) = (aspect, aspect);
        for side in [
            &mut from.origin.x,
            &mut from.origin.y,
            &mut to.origin.x,
            &mut to.origin.y,
            &mut size.width,
            &mut size.height,
        ] {
            ensure!(side.is_multiple_of(2), Misaligned, "a copy of all the planes has an even origin and size");
            *side >>= u32::from(aspect == Aspect::Plane1);
        }
    }
    Ok((ends, size))
}
