//! Texture views.

use std::sync::Arc;

use halcyte::hal::{self, Subresources, TextureUsage};
use wgt::{TextureUsages as Usages, TextureViewDimension as Dimension};

use crate::object::Head;
use crate::stale::Aspects;
use crate::texture::{TextureInner, native_format};
use crate::{Label, Result, Texture};

handle!(
    /// Some mips, layers and aspects of a texture, in a shape and a format.
    #[doc(alias = "GPUTextureView")]
    TextureView, ViewInner, "texture view"
);

pub(crate) struct ViewInner {
    pub texture: Arc<TextureInner>,
    pub format: wgt::TextureFormat,
    pub native_format: hal::Format,
    pub dimension: Dimension,
    pub aspects: Aspects,
    pub range: Subresources,
    pub usage: Usages,
    /// What shaders see, if they can.
    pub shader: Option<hal::ViewId>,
    /// What a pass draws to, if it can and no depth slice must be chosen.
    pub attachment: Option<hal::ViewId>,
    pub head: Head,
}

type Descriptor<'a> = wgt::TextureViewDescriptor<Label<'a>>;

fn resolve_range(texture: &TextureInner, desc: &Descriptor<'_>, dimension: Dimension) -> Result<Subresources> {
    let [mips, layers] = texture.extent();
    let mip_count = desc.mip_level_count.unwrap_or(mips.saturating_sub(desc.base_mip_level));
    let layer_count = desc.array_layer_count.unwrap_or(match dimension {
        Dimension::D2Array | Dimension::CubeArray => layers.saturating_sub(desc.base_array_layer),
        Dimension::Cube => 6,
        _ => 1,
    });
    let range =
        Subresources { base_mip: desc.base_mip_level, mip_count, base_layer: desc.base_array_layer, layer_count };
    for (what, part, count) in [("mips", range.mips(), mips), ("layers", range.layers(), layers)] {
        let inside = !part.is_empty() && part.end <= count;
        ensure!(inside, OutOfRange, "it is of {what} {part:?}, and {} has {count}", texture.head);
    }
    let suits = match dimension {
        Dimension::D2Array => {
            texture.desc.sample_count == 1 || texture.head.device.features.contains(wgt::Features::MULTISAMPLE_ARRAY)
        }
        Dimension::Cube => texture.cube && layer_count == 6,
        Dimension::CubeArray => texture.cube && layer_count.is_multiple_of(6),
        _ => layer_count == 1,
    };
    let suits = suits && dimension.compatible_texture_dimension() == texture.desc.dimension;
    ensure!(suits, Mismatch, "{layer_count} layers of {} cannot be viewed as {dimension:?}", texture.head);
    Ok(range)
}

fn resolve_usage(texture: &TextureInner, desc: &Descriptor<'_>, format: wgt::TextureFormat) -> Result<Usages> {
    let usage = desc.usage.filter(|usage| !usage.is_empty()).unwrap_or(texture.desc.usage);
    texture.check_usage(usage)?;
    let transient = texture.desc.usage.contains(Usages::TRANSIENT_ATTACHMENT);
    ensure!(!transient || usage == texture.desc.usage, Invalid, "a view of a transient texture has all its usages");
    let offered = texture.head.device.format_features(format)?.allowed_usages;
    let lacking = (usage & (Usages::RENDER_ATTACHMENT | Usages::STORAGE_BINDING)) - offered;
    ensure!(lacking.is_empty(), Invalid, "the format {format:?} cannot have the usage {lacking:?}");
    Ok(usage)
}

impl ViewInner {
    fn new(head: Head, texture: &Arc<TextureInner>, desc: &Descriptor<'_>) -> Result<Self> {
        let (whole, aspects) = (&texture.desc, Aspects::of(texture.desc.format, desc.aspect));
        texture.check_alive()?;
        ensure!(!aspects.is_empty(), Mismatch, "the format {:?} has no aspect {:?}", whole.format, desc.aspect);
        let own = whole.format.aspect_specific_format(desc.aspect).unwrap_or(whole.format);
        let format = desc.format.unwrap_or(own);
        let listed = format == own || desc.aspect == wgt::TextureAspect::All && whole.view_formats.contains(&format);
        ensure!(listed, Mismatch, "{format:?} is not among the view formats of {}", texture.head);
        let dimension = desc.dimension.unwrap_or(match whole.dimension {
            wgt::TextureDimension::D1 => Dimension::D1,
            wgt::TextureDimension::D2 if whole.array_layer_count() == 1 => Dimension::D2,
            wgt::TextureDimension::D2 => Dimension::D2Array,
            wgt::TextureDimension::D3 => Dimension::D3,
        });
        let (range, usage) = (resolve_range(texture, desc, dimension)?, resolve_usage(texture, desc, format)?);
        let native_format = if format == own { texture.native_format } else { native_format(&head.device, format)? };
        let (shader, attachment) = (None, None);
        let texture = texture.clone();
        let mut view =
            Self { texture, format, native_format, dimension, aspects, range, usage, shader, attachment, head };
        view.shader = view.shader_view()?;
        if view.can_attach() && dimension != Dimension::D3 {
            // SAFETY: the texture has this subresource, and both it and the format have the usage.
            view.attachment = Some(unsafe { view.texture.attachment(native_format, range.base_mip, range.layers()) }?);
        }
        Ok(view)
    }

    pub fn can_attach(&self) -> bool {
        let (device, layers) = (&self.head.device, self.range.layer_count);
        let multiview = || {
            let fits = self.dimension == Dimension::D2Array && layers <= device.limits.max_multiview_view_count;
            fits && device.features.contains(wgt::Features::MULTIVIEW)
        };
        let single = self.range.mip_count == 1 && (layers == 1 || multiview());
        self.usage.contains(Usages::RENDER_ATTACHMENT) && single && self.aspects == self.texture.aspects
    }

    pub fn can_store(&self) -> bool {
        let cube = matches!(self.dimension, Dimension::Cube | Dimension::CubeArray);
        self.usage.contains(Usages::STORAGE_BINDING) && self.range.mip_count == 1 && !cube
    }

    fn shader_view(&self) -> Result<Option<hal::ViewId>> {
        let mut usage = TextureUsage::empty();
        usage.set(TextureUsage::SAMPLED, self.usage.contains(Usages::TEXTURE_BINDING));
        usage.set(TextureUsage::STORAGE, self.can_store());
        let Some(aspect) = self.aspects.single().filter(|_| !usage.is_empty()) else { return Ok(None) };
        let dimension = match self.dimension {
            Dimension::D1 => hal::ViewDimension::D1,
            Dimension::D2 if self.texture.desc.sample_count > 1 => hal::ViewDimension::D2Multisampled,
            Dimension::D2 => hal::ViewDimension::D2,
            Dimension::D2Array => hal::ViewDimension::D2Array,
            Dimension::Cube => hal::ViewDimension::Cube,
            Dimension::CubeArray => hal::ViewDimension::CubeArray,
            Dimension::D3 => hal::ViewDimension::D3,
        };
        let desc = hal::ViewDesc::new(self.texture.id, self.native_format);
        // SAFETY: WebGPU's rules, which were checked, imply the backend's.
        unsafe { self.texture.view(&desc.dimension(dimension).aspect(aspect).range(self.range).usage(usage)) }.map(Some)
    }

    pub fn check_usage(&self, usage: Usages) -> Result<()> {
        ensure!(self.usage.contains(usage), MissingUsage, "a view of {} lacks the usage {usage:?}", self.texture.head);
        Ok(())
    }
}

impl Texture {
    /// Creates a view of it.
    pub fn create_view(&self, desc: &wgt::TextureViewDescriptor<Label<'_>>) -> TextureView {
        let device = &self.head().device;
        TextureView::create(device, desc.label, |head| {
            let (texture, aspect) = self.plane(device, desc.aspect)?;
            ViewInner::new(head, texture, &wgt::TextureViewDescriptor { aspect, ..*desc }).map(Arc::new)
        })
    }
}
