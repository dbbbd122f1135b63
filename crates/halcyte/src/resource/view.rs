//! Views: the parts of a texture that shaders and passes take.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use halcyte_shader::reflect::TextureAccess;

use super::TextureInner;
use crate::device::lifetimes::{NativeView, TrackerIndex, ViewKey, ViewUses};
use crate::error::{Name, list, require};
use crate::hal::{self, Access, State, Subresources, abi};
use crate::track::{Part, ResourceAccess};
use crate::{
    Aspect, Error, Features, Format, Queue, Result, SampleType, TextureDesc, TextureDimension, TextureUsage,
    ViewDimension, lock,
};

/// Which part of a texture to view, and how. The default is all of it, in its own shape and format.
#[derive(Clone, Debug, Default)]
#[doc(alias = "TextureViewDescriptor")]
pub struct ViewDesc {
    mips: Option<Range<u32>>,
    layers: Option<Range<u32>>,
    format: Option<Format>,
    dimension: Option<ViewDimension>,
    aspect: Option<Aspect>,
    slices: Option<Range<u32>>,
}

impl ViewDesc {
    setters! {
        /// The mip levels.
        mips: Range<u32>,
        /// The array layers.
        layers: Range<u32>,
        /// One of the texture's [view formats](TextureDesc::view_formats).
        format: Format,
        /// The shape that shaders see. By default one layer is 2D, all the layers of a cube are a cube or an array of
        /// cubes, and other layers are an array.
        dimension: ViewDimension,
        /// The aspect that shaders see. By default it is depth, where there is both depth and stencil.
        aspect: Aspect,
        /// Depth slices of one mip of a 3D texture, by default its first. The view is then only an attachment, whose
        /// layers are those slices.
        slices: Range<u32>,
    }

    pub(super) fn natural_dimension(texture: &TextureDesc<'_>, layers: u32) -> ViewDimension {
        match texture.dimension {
            TextureDimension::D1 => ViewDimension::D1,
            TextureDimension::D3 => ViewDimension::D3,
            _ if texture.samples > 1 && layers == 1 => ViewDimension::D2Multisampled,
            _ if layers == 1 => ViewDimension::D2,
            _ if !texture.cube || layers != texture.layers => ViewDimension::D2Array,
            _ if layers == 6 => ViewDimension::Cube,
            _ => ViewDimension::CubeArray,
        }
    }

    fn resolve(&self, texture: &TextureInner) -> Result<ViewKey> {
        let (desc, name) = (&texture.desc, texture.resource.name());
        let part = |what, range: &Option<Range<u32>>, count| match range.clone().unwrap_or(0..count) {
            range if range.end > count => {
                Err(Error::out_of_range(name, format!("a view of {what} {range:?}"), format!("{count} {what}")))
            }
            range if range.is_empty() => Err(Error::invalid(name, format!("a view of {what} {range:?} is empty"))),
            range => Ok(range),
        };
        let mips = self.mips.clone().or(self.slices.as_ref().map(|_| 0..1));
        let range = Subresources::new(part("mips", &mips, desc.mips)?, part("layers", &self.layers, desc.layers)?);
        let format = self.format.unwrap_or(desc.format);
        if format != desc.format && !texture.view_formats.contains(&format) {
            return Err(Error::invalid(
                name,
                format!("a {format:?} view needs that among the texture's `view_formats`"),
            ));
        }
        require(
            format.is_compressed() == desc.format.is_compressed() || (range.mip_count, range.layer_count) == (1, 1),
            name,
            "a view of a compressed texture's blocks is one mip of one layer",
        )?;
        let aspect = self.aspect.unwrap_or(format.aspects()[0]);
        if !format.has(aspect) {
            return Err(Error::unsupported(
                name,
                format!("the {aspect:?} aspect of {format:?}"),
                list(format.aspects()),
            ));
        }
        if self.slices.is_some() {
            let is_drawn_to = desc.dimension == TextureDimension::D3 && desc.usage.contains(TextureUsage::ATTACHMENT);
            require(is_drawn_to, name, "only a 3D texture that was created with `.attachment()` has views of slices")?;
            require(
                range.mip_count == 1 && self.dimension.is_none(),
                name,
                "a view of slices has one mip, and no dimension",
            )?;
            let slices = part("slices", &self.slices, hal::mip_size(desc.size, range.base_mip)[2])?;
            if slices.len() > 1 && !texture.draws_to_layers() {
                texture.resource.core.require(name, Features::LAYERED_RENDERING)?;
            }
            let dimension = if slices.len() > 1 { ViewDimension::D2Array } else { ViewDimension::D2 };
            return Ok(ViewKey { range, format, dimension, aspect, slices: Some((slices.start, slices.end)) });
        }
        let natural = Self::natural_dimension(desc, range.layer_count);
        let flat = desc.dimension == TextureDimension::D2 && desc.samples == 1;
        let (fits, rule) = match self.dimension.unwrap_or(natural) {
            ViewDimension::D2Array => (
                flat || natural == ViewDimension::D2Array,
                "only a 2D texture with one sample can be viewed as an array",
            ),
            ViewDimension::Cube => (desc.cube && range.layer_count == 6, "a cube view is six layers of a cube texture"),
            ViewDimension::CubeArray => (
                desc.cube && range.layer_count.is_multiple_of(6),
                "a view of cubes is a cube texture's layers, in sixes",
            ),
            dimension => (dimension == natural, "the view's dimension does not suit the texture and its layers"),
        };
        require(fits, name, rule)?;
        Ok(ViewKey { range, format, dimension: self.dimension.unwrap_or(natural), aspect, slices: None })
    }
}

impl TextureInner {
    /// Whether a view of several of its layers or slices can be an attachment.
    fn draws_to_layers(&self) -> bool {
        self.desc.usage.contains(TextureUsage::ATTACHMENT)
            && self.resource.core.info.features.intersects(Features::LAYERED_RENDERING | Features::MULTIVIEW)
    }

    fn whole_view(&self) -> (ViewKey, NativeView) {
        *self.native.whole.get().expect("a texture is shared only once it has its first view")
    }

    fn find_view(&self, key: ViewKey) -> Result<NativeView> {
        let (views, desc, range) = (&self.native, &self.desc, key.range);
        let (whole, made) = self.whole_view();
        if key == whole {
            return Ok(made);
        }
        let single = range.mip_count == 1 && range.layer_count == 1;
        let cell =
            (single && key == ViewKey { range, dimension: ViewDesc::natural_dimension(desc, 1), ..whole }).then(|| {
                let cells =
                    views.subresources.get_or_init(|| (0..desc.mips * desc.layers).map(|_| OnceLock::new()).collect());
                &cells[(range.base_mip * desc.layers + range.base_layer) as usize]
            });
        if let Some(made) = cell.map_or_else(|| lock(&views.others).get(&key).copied(), |cell| cell.get().copied()) {
            return Ok(made);
        }
        let made = self.create_view(key)?;
        let kept =
            cell.map_or_else(|| *lock(&views.others).entry(key).or_insert(made), |cell| *cell.get_or_init(|| made));
        if kept != made {
            // SAFETY: another thread was first, so nothing has seen ours.
            unsafe { self.resource.core.hal().destroy_view(made.0.id) };
        }
        Ok(kept)
    }

    fn create_view(&self, ViewKey { range, format, dimension, aspect, slices }: ViewKey) -> Result<NativeView> {
        let core = &self.resource.core;
        let support = core.hal().format_support(format);
        let mut usage = self.native_usage & support.all_usage();
        if range.mip_count > 1 || matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray) {
            usage -= TextureUsage::STORAGE;
        }
        let is_drawn_to = match dimension {
            ViewDimension::D2 | ViewDimension::D2Multisampled => true,
            ViewDimension::D1 | ViewDimension::D3 => false,
            _ => self.draws_to_layers(),
        };
        if range.mip_count > 1 || !is_drawn_to {
            usage -= TextureUsage::ATTACHMENT;
        }
        // No field of `Args` takes slices, or an array with several samples.
        if slices.is_some() || (self.desc.samples > 1 && range.layer_count > 1) {
            usage &= TextureUsage::ATTACHMENT;
        }
        if usage.is_empty() {
            return Err(Error::invalid(
                self.resource.name(),
                "this view could be neither sampled, written nor drawn to",
            ));
        }
        let desc = hal::ViewDesc::new(self.id, format).dimension(dimension).aspect(aspect).range(range).usage(usage);
        let desc = slices.map_or(desc, |(start, end)| desc.slice(start).slices(end - start));
        let storage = if usage.contains(TextureUsage::STORAGE) { self.storage_accesses(format, &support) } else { 0 };
        // SAFETY: `resolve` and the lines above have upheld the rules.
        Ok((
            core.allocate(self.resource.name(), 0, || unsafe { core.hal().create_view(&desc) })?,
            ViewUses { usage, storage },
        ))
    }

    /// The bits of what shaders can do with a storage view in a format.
    fn storage_accesses(&self, format: Format, support: &hal::FormatSupport) -> u8 {
        let is_wide = format == Format::R64Uint;
        // Metal readies a texture for atomics by its own format.
        let is_atomic = support.atomics && matches!(self.desc.format, Format::R32Uint | Format::R32Sint);
        let accesses = [
            (TextureAccess::WriteOnly, !is_wide),
            (TextureAccess::ReadWrite, !is_wide && support.usage.contains(TextureUsage::STORAGE)),
            (TextureAccess::Atomic, is_atomic),
            (TextureAccess::Atomic64, is_wide),
        ];
        accesses.into_iter().map(|(access, is_allowed)| u8::from(is_allowed) << access as u8).sum()
    }
}

/// A texture view: a range of mips and layers, in a shape and a format. It keeps the texture alive.
#[derive(Clone)]
#[doc(alias("ImageView", "VkImageView", "SRV", "UAV", "RTV", "DSV"))]
pub struct TextureView {
    pub(crate) texture: Arc<TextureInner>,
    // What a draw needs is here, so that it follows no pointer.
    pub(crate) raw: hal::View,
    pub(crate) key: u64,
    pub(crate) index: TrackerIndex,
    pub(crate) kind: u8,
    /// What the user may do with it.
    pub(crate) usage: TextureUsage,
    /// A bit for each `TextureAccess` that it allows as a storage texture.
    storage: u8,
    /// Whether a pass can write the texture, and so must look before it samples it.
    pub(crate) writable: bool,
    what: ViewKey,
}

impl TextureView {
    /// The view of all of a texture that may have none yet.
    pub(super) fn first(texture: &Arc<TextureInner>) -> Result<Self> {
        if texture.native.whole.get().is_none() {
            let what = ViewDesc::default().resolve(texture)?;
            if let Err((_, (view, _))) = texture.native.whole.set((what, texture.create_view(what)?)) {
                // SAFETY: another thread was first, so nothing has seen ours.
                unsafe { texture.resource.core.hal().destroy_view(view.id) };
            }
        }
        Ok(Self::whole(texture))
    }

    pub(super) fn whole(texture: &Arc<TextureInner>) -> Self {
        let (what, made) = texture.whole_view();
        Self::assemble(texture, what, made)
    }

    pub(super) fn new(texture: &Arc<TextureInner>, desc: &ViewDesc) -> Result<Self> {
        let what = desc.resolve(texture)?;
        Ok(Self::assemble(texture, what, texture.find_view(what)?))
    }

    fn assemble(texture: &Arc<TextureInner>, what: ViewKey, (raw, uses): NativeView) -> Self {
        let usage = uses.usage & texture.desc.usage;
        Self {
            texture: texture.clone(),
            raw,
            key: texture.resource.key(),
            index: texture.resource.index,
            kind: abi::texture_kind(what.dimension, what.format.sample_type(what.aspect)),
            usage,
            storage: if usage.contains(TextureUsage::STORAGE) { uses.storage } else { 0 },
            writable: texture.desc.usage != TextureUsage::SAMPLED,
            what,
        }
    }

    /// The texture's label.
    pub fn label(&self) -> &str {
        self.texture.resource.label()
    }

    /// Its format.
    #[inline]
    pub fn format(&self) -> Format {
        self.what.format
    }

    /// The shape that shaders see.
    pub fn dimension(&self) -> ViewDimension {
        self.what.dimension
    }

    /// The width, height and depth of its first mip. An uncompressed view of a compressed texture counts blocks.
    #[inline]
    pub fn size(&self) -> [u32; 3] {
        let (own, format) = (self.texture.desc.format, self.what.format);
        let size = hal::mip_size(self.texture.desc.size, self.what.range.base_mip);
        if format == own || format.is_compressed() { size } else { own.blocks(size) }
    }

    /// The width of its first mip.
    pub fn width(&self) -> u32 {
        self.size()[0]
    }

    /// The height of its first mip.
    pub fn height(&self) -> u32 {
        self.size()[1]
    }

    /// Which of the texture's mips it has.
    pub fn mips(&self) -> Range<u32> {
        self.what.range.mips()
    }

    /// Which of the texture's layers it has.
    pub fn layers(&self) -> Range<u32> {
        self.what.range.layers()
    }

    /// Which of a 3D texture's depth slices it has, if it is a view of [slices](ViewDesc::slices).
    #[inline]
    pub fn slices(&self) -> Option<Range<u32>> {
        self.what.slices.map(|(start, end)| start..end)
    }

    /// The aspect that shaders see.
    pub fn aspect(&self) -> Aspect {
        self.what.aspect
    }

    /// How many layers a pass that draws to it has.
    #[inline]
    pub(crate) fn attachment_layers(&self) -> u32 {
        self.what.slices.map_or(self.what.range.layer_count, |(start, end)| end - start)
    }

    /// The number of samples in a texel.
    #[inline]
    pub fn samples(&self) -> u32 {
        self.texture.desc.samples
    }

    /// What it can be used for.
    pub fn usage(&self) -> TextureUsage {
        self.usage
    }

    /// Whether a shader can use it so. For a view with storage usage, its format decides.
    #[inline(always)]
    pub fn allows(&self, access: TextureAccess) -> bool {
        if access.is_storage() {
            self.storage & 1 << access as u8 != 0
        } else {
            self.usage.contains(TextureUsage::SAMPLED)
        }
    }

    /// The backend's view, which lives as long as the texture.
    pub fn hal_view(&self) -> hal::View {
        self.raw
    }

    pub(crate) fn sample_type(&self) -> SampleType {
        self.what.format.sample_type(self.what.aspect)
    }

    pub(crate) fn name(&self) -> Name<'_> {
        self.texture.resource.name()
    }

    #[inline]
    pub(crate) fn access(&self, access: Access, state: State) -> ResourceAccess {
        self.texture.access(self.what.range, access, state)
    }

    /// The error for a view that lacks `usage`. It names the first condition that fails, among those that no later
    /// advice could mend.
    #[cold]
    pub(crate) fn lacks(&self, usage: TextureUsage, wanted: &'static str) -> Error {
        let (texture, desc, format) = (&self.texture, &self.texture.desc, self.format());
        let (missing, storage) = (usage - desc.usage, usage == TextureUsage::STORAGE);
        let allows = |format| texture.resource.core.hal().format_support(format).all_usage().contains(usage);
        let fix = if !missing.is_empty() && texture.swapchain.is_some() {
            if storage {
                "it is a surface's frame: configure the surface with `SurfaceDesc::storage`"
            } else {
                "this surface's frames do not allow that: draw to a texture, and blit that to each frame"
            }
        } else if storage && desc.samples > 1 {
            "it is multisampled: draw to it, or write a texture with one sample"
        } else if desc.transient {
            "it is transient, and so only an attachment: create it without `.transient()`"
        } else if self.slices().is_some() && usage != TextureUsage::ATTACHMENT {
            "the view is of slices, and so only an attachment: use a view of the whole mip"
        } else if !storage && desc.dimension == TextureDimension::D3 {
            "it is not 2D: create it with `.attachment()`, and draw to a `.slice(z)` of it"
        } else if !storage && desc.dimension != TextureDimension::D2 {
            "it is not 2D: write it from a shader, or copy to it"
        } else if format.is_compressed() && storage && !missing.contains(usage) {
            "its format is compressed: write its blocks through a view in `Rg32Uint` or `Rgba32Uint`"
        } else if desc.format.is_compressed() && (format.is_compressed() || !storage) {
            "its format is compressed: make the blocks on the host or in a buffer, and copy them to it"
        } else if !allows(format) && format != desc.format && allows(desc.format) {
            "this view's format does not allow that: use a view in the texture's own format"
        } else if !allows(format) && format == desc.format && missing.is_empty() {
            "its own format does not allow that: use a view in one of its `view_formats`"
        } else if !allows(format) && format.is_srgb() {
            "its format is sRGB: create it in the linear format, with the sRGB one among its `view_formats`"
        } else if !allows(format) {
            "its format does not allow that on this device: choose one by `Device::format_support`"
        } else if !missing.is_empty() {
            if storage { "create it with `.storage()`" } else { "create it with `.attachment()`" }
        } else if !storage && desc.mips > 1 && desc.layers > 1 && self.mips().len() * self.layers().len() > 1 {
            "the view is not one mip of one layer: choose those with `ViewDesc::mips` and `ViewDesc::layers`"
        } else if self.mips().len() > 1 {
            "the view has several mips: choose one with `.mip(n)`"
        } else if storage {
            "the view is a cube: choose one face with `.layer(n)`, or view it with `ViewDimension::D2Array`"
        } else if self.layers().len() > 1 {
            "the view has several layers: choose one with `.layer(n)`"
        } else {
            "the view is an array: view it with `ViewDimension::D2`"
        };
        crate::error::WrongUsage { subject: self.name().to_string(), wanted, fix, missing }.into()
    }

    /// The error for a texture that cannot be either end of a copy.
    #[cold]
    pub(crate) fn not_copyable(&self) -> Error {
        let resolves = self.format().has(Aspect::Color) && self.sample_type() == SampleType::Float;
        let fix = if self.samples() > 1 && resolves {
            "it is multisampled: draw to it, and copy from the target of `ColorAttachment::resolve`"
        } else if self.samples() > 1 {
            "it is multisampled, in a format that has no resolve: load its samples in a shader, as a `Texture2DMs`"
        } else if self.texture.desc.transient {
            "it is transient, and so only an attachment: create it without `.transient()`"
        } else {
            "this surface's frames do not allow that: copy a texture of your own, and blit that to each frame"
        };
        Error::usage(self.name(), "copied", fix)
    }

    /// A view of one layer of one mip of the texture.
    pub(crate) fn subresource(&self, mip: u32, layer: u32, format: Format) -> Result<Self> {
        Self::new(&self.texture, &ViewDesc::default().mips(mip..mip + 1).layers(layer..layer + 1).format(format))
    }

    /// Creates the views of each of its mips and layers, so that a command which draws to them cannot fail halfway.
    pub(crate) fn create_subresources(&self, format: Format) -> Result<()> {
        self.mips()
            .try_for_each(|mip| self.layers().try_for_each(|layer| self.subresource(mip, layer, format).map(drop)))
    }

    /// Whether a queue clears it with empty render passes, and not with copies.
    pub(crate) fn is_cleared_by_drawing(&self, queue: Queue) -> bool {
        let TextureInner { desc, copyable, .. } = &*self.texture;
        let drawn = desc.usage.contains(TextureUsage::ATTACHMENT) || !desc.format.has(Aspect::Color);
        drawn && desc.dimension == TextureDimension::D2 && (queue == Queue::Main || !copyable)
    }

    /// Creates the views that a clear on a queue needs, which cannot be done while its pending writes are locked.
    pub(crate) fn prepare_clear(&self, queue: Queue) -> Result<()> {
        if self.is_cleared_by_drawing(queue) { self.create_subresources(self.texture.desc.format) } else { Ok(()) }
    }
}

impl TextureInner {
    #[inline]
    pub fn access(&self, range: Subresources, access: Access, state: State) -> ResourceAccess {
        let part = Part::Texture { id: self.id, range, whole: [self.desc.mips, self.desc.layers] };
        ResourceAccess {
            part,
            mask: access,
            state,
            gives_refs: self.reference.is_some(),
            discard: false,
            internal: false,
        }
    }
}

impl PartialEq for TextureView {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.texture, &other.texture) && self.what == other.what
    }
}

impl Eq for TextureView {}

impl fmt::Debug for TextureView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {:?} {:?}, mips {:?}, layers {:?}",
            self.name(),
            self.format(),
            self.size(),
            self.mips(),
            self.layers()
        )
    }
}
