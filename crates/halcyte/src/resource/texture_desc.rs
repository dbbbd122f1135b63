//! How to create a texture, and the rules that it must keep.

use super::REFS_NEED_MAIN;
use crate::device::lifetimes::Class;
use crate::error::{Name, list, require, within};
use crate::{Aspect, Device, Error, Features, Format, Queue, Result, TextureDimension, TextureUsage, hal};

/// How to create a texture. Unless it is transient it can be sampled, and unless it is multisampled, copied.
///
/// ```
/// use halcyte::{Format, TextureDesc};
///
/// let albedo = TextureDesc::d2(Format::Rgba8UnormSrgb, 1024, 1024).label("albedo").all_mips().refs();
/// let depth = TextureDesc::d2(Format::Depth32Float, 1920, 1080).samples(4).transient();
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias("TextureDescriptor", "VkImageCreateInfo"))]
pub struct TextureDesc<'a> {
    pub(crate) label: &'a str,
    pub(crate) format: Format,
    pub(crate) dimension: TextureDimension,
    pub(crate) size: [u32; 3],
    pub(crate) layers: u32,
    pub(crate) mips: u32,
    pub(crate) samples: u32,
    pub(crate) cube: bool,
    pub(crate) usage: TextureUsage,
    pub(crate) view_formats: &'a [Format],
    pub(crate) queue: Queue,
    pub(crate) shared: bool,
    pub(crate) refs: bool,
    pub(crate) transient: bool,
    pub(crate) shading_rate: bool,
}

impl<'a> TextureDesc<'a> {
    /// A 2D texture with one mip level.
    pub fn d2(format: Format, width: u32, height: u32) -> Self {
        Self {
            label: "",
            format,
            dimension: TextureDimension::D2,
            size: [width, height, 1],
            layers: 1,
            mips: 1,
            samples: 1,
            cube: false,
            usage: TextureUsage::SAMPLED,
            view_formats: &[],
            queue: Queue::Main,
            shared: false,
            refs: false,
            transient: false,
            shading_rate: false,
        }
    }

    /// A 1D texture.
    pub fn d1(format: Format, width: u32) -> Self {
        Self { dimension: TextureDimension::D1, ..Self::d2(format, width, 1) }
    }

    /// A 3D texture.
    pub fn d3(format: Format, width: u32, height: u32, depth: u32) -> Self {
        Self { dimension: TextureDimension::D3, size: [width, height, depth], ..Self::d2(format, width, height) }
    }

    /// A cube: six layers, in the order +X, −X, +Y, −Y, +Z, −Z. More layers, in sixes, make an array of cubes.
    pub fn cube(format: Format, size: u32) -> Self {
        Self { cube: true, layers: 6, ..Self::d2(format, size, size) }
    }

    setters! {
        /// Its name in errors, in the memory report and in tools.
        label: &'a str,
        /// The number of layers of a 2D texture. With more than one, shaders see an array.
        layers: u32,
        /// The number of mips.
        mips: u32,
        /// Other formats that its views may have. Those with the same channels, such as an sRGB twin, work everywhere.
        /// Others with texels of the same size need [`Features::REINTERPRETING_VIEWS`](crate::Features), and those with
        /// a texel for each compressed block [`Features::BLOCK_VIEWS`](crate::Features).
        view_formats: &'a [Format],
        /// The one queue that may use it.
        queue: Queue,
    }

    /// Gives it every mip, down to one texel.
    #[must_use]
    pub fn all_mips(self) -> Self {
        self.mips(self.most_mips())
    }

    /// Lets passes draw to it.
    #[must_use]
    pub fn attachment(self) -> Self {
        Self { usage: self.usage | TextureUsage::ATTACHMENT, ..self }
    }

    /// Makes it an attachment with this many samples in each texel.
    #[must_use]
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self.attachment() }
    }

    /// Makes it an attachment whose contents last for one pass: each pass clears it, and nothing stores or reads it.
    /// That suits depth buffers and multisampled targets that are resolved, and saves a tiling GPU their bandwidth.
    #[must_use]
    pub fn transient(self) -> Self {
        Self { transient: true, usage: self.attachment().usage - TextureUsage::SAMPLED, ..self }
    }

    /// Lets shaders write it, in its own format or in one of its view formats.
    #[must_use]
    pub fn storage(self) -> Self {
        Self { usage: self.usage | TextureUsage::STORAGE, ..self }
    }

    /// Lets it be a pass's [shading rate image](crate::RenderPassDesc::shading_rate_image), whose texels are
    /// [rates](crate::ShadingRate). It is a 2D `R8Uint` texture of the main queue, with one mip and one layer, and is no
    /// attachment. It needs [`Features::SHADING_RATE_IMAGE`].
    #[must_use]
    pub fn shading_rate(self) -> Self {
        Self { shading_rate: true, ..self }
    }

    /// Lets any queue use it. Submits that name it then run in the order in which they are made, unless all only sample.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    /// Lets it give [stored references](crate::Texture::to_ref). It belongs to the main queue, and is neither
    /// transient nor multisampled.
    #[must_use]
    pub fn refs(self) -> Self {
        Self { refs: true, ..self }
    }

    pub(crate) fn name(&self) -> Name<'a> {
        Name("texture", self.label)
    }

    /// Whether references could reach it, queues aside.
    pub(crate) fn can_give_refs(&self) -> bool {
        !self.transient && self.samples == 1
    }

    fn most_mips(&self) -> u32 {
        let longest = self.size.into_iter().fold(1, u32::max);
        if self.dimension == TextureDimension::D1 { 1 } else { longest.ilog2() + 1 }
    }

    /// The bytes of one mip of one layer, tightly packed.
    pub(crate) fn mip_bytes(&self, mip: u32) -> u64 {
        let ([width, height, depth], [block_width, block_height]) =
            (hal::mip_size(self.size, mip), self.format.block_size());
        let block: u32 = self.format.aspects().iter().map(|&aspect| self.format.block_bytes(aspect)).sum();
        [width.div_ceil(block_width), height.div_ceil(block_height), depth, block, self.samples]
            .into_iter()
            .map(u64::from)
            .product()
    }

    pub(crate) fn bytes(&self) -> u64 {
        (0..self.mips).map(|mip| self.mip_bytes(mip)).sum::<u64>() * u64::from(self.layers)
    }

    /// Equal for textures that are interchangeable, if they have no other formats to be viewed as.
    pub(crate) fn class(&self) -> Class {
        let flags = u32::from(self.cube)
            | u32::from(self.transient) << 1
            | (self.dimension as u32) << 2
            | u32::from(self.shading_rate) << 7;
        let [width, height, depth] = self.size;
        [self.format as u32, width, height, depth, self.layers, self.mips, self.samples, self.usage.bits(), flags]
    }

    /// Checks every rule, and gives what to ask the backend for.
    pub(crate) fn check(&self, device: &Device) -> Result<hal::TextureDesc<'a>> {
        self.check_shape(device)?;
        let (name, format) = (self.name(), self.format);
        let plain = self.usage == TextureUsage::ATTACHMENT && self.mips == 1 && self.dimension == TextureDimension::D2;
        require(!self.transient || plain, name, "a transient texture is only an attachment, and is 2D with one mip")?;
        let color = format.has(Aspect::Color);
        let attachment = self.usage.contains(TextureUsage::ATTACHMENT);
        let drawn_to = "an attachment or a depth texture belongs to the main queue, or is shared";
        require(color && !attachment || self.shared || self.queue == Queue::Main, name, drawn_to)?;
        if self.refs {
            require(self.queue == Queue::Main && !self.shared, name, REFS_NEED_MAIN)?;
            let problem = "a transient or a multisampled texture gives no references: resolve it to one that does";
            require(self.can_give_refs(), name, problem)?;
        }
        if self.shading_rate {
            device.core.require(name, Features::SHADING_RATE_IMAGE)?;
            let holds_rates =
                (self.dimension, format, self.mips, self.layers) == (TextureDimension::D2, Format::R8Uint, 1, 1);
            let rule = "a shading rate image is 2D and R8Uint, with one mip and one layer, and is no attachment";
            require(holds_rates && !attachment, name, rule)?;
            require(self.queue == Queue::Main && !self.shared, name, "a shading rate image belongs to the main queue")?;
        }
        let offered = self.check_support(device)?;

        // Depth is zeroed, and mips are generated, by drawing.
        let drawn = self.dimension == TextureDimension::D2 && (!color || self.mips > 1);
        let usage = self.usage | if drawn { offered & TextureUsage::ATTACHMENT } else { TextureUsage::empty() };
        Ok(self.to_hal(usage))
    }

    pub(crate) fn to_hal(self, usage: TextureUsage) -> hal::TextureDesc<'a> {
        hal::TextureDesc::new(self.format, 0, 0)
            .label(self.label)
            .dimension(self.dimension)
            .size(self.size)
            .layers(self.layers)
            .mips(self.mips)
            .samples(self.samples)
            .cube(self.cube)
            .shading_rate(self.shading_rate)
            .usage(usage)
            .view_formats(self.view_formats)
            .shared(self.shared)
    }

    fn check_shape(&self, device: &Device) -> Result<()> {
        let (name, limits, format) = (self.name(), device.limits(), self.format);
        require(
            !self.size.contains(&0) && self.layers > 0 && self.mips > 0,
            name,
            "its size, layers and mips cannot be 0",
        )?;
        let longest =
            if self.dimension == TextureDimension::D3 { limits.max_texture_size_3d } else { limits.max_texture_size };
        within(name, "its longest side", self.size.into_iter().fold(0, u32::max), longest)?;
        within(name, "the number of layers", self.layers, limits.max_texture_layers)?;
        within(name, "the number of mips", self.mips, self.most_mips())?;
        if self.dimension != TextureDimension::D2 {
            let plain = format.has(Aspect::Color) && !format.is_compressed() && self.layers == 1 && self.samples == 1;
            require(plain, name, "only a 2D texture can be layered, multisampled, compressed or depth")?;
            let is_drawn_to = self.usage.contains(TextureUsage::ATTACHMENT);
            require(
                self.dimension == TextureDimension::D3 || !is_drawn_to,
                name,
                "a 1D texture cannot be an attachment",
            )?;
        }
        require(!self.cube || self.layers.is_multiple_of(6), name, "a cube's layers come in sixes")?;
        let [block_width, block_height] = format.block_size();
        if !(self.size[0].is_multiple_of(block_width) && self.size[1].is_multiple_of(block_height)) {
            let problem = format!(
                "the size of a {format:?} texture must be whole blocks of {block_width}×{block_height}: pad it"
            );
            return Err(Error::invalid(name, problem));
        }
        let single = self.mips == 1 && !self.cube && !self.usage.contains(TextureUsage::STORAGE);
        require(
            self.samples == 1 || single,
            name,
            "a multisampled texture has one mip and no storage, and is no cube",
        )?;
        let is_array = self.samples > 1 && self.layers > 1;
        device.core.require(name, if is_array { Features::MULTISAMPLED_LAYERS } else { Features::empty() })
    }

    /// Gives the usages that the format offers.
    fn check_support(&self, device: &Device) -> Result<TextureUsage> {
        let (name, format) = (self.name(), self.format);
        let support = device.format_support(format);
        let depth = if format.has(Aspect::Color) { TextureUsage::empty() } else { TextureUsage::ATTACHMENT };
        let viewed = self.view_formats.iter().map(|&other| device.format_support(other).all_usage());
        let usage = support.all_usage() | viewed.collect::<TextureUsage>() & TextureUsage::STORAGE;
        if !usage.contains(self.usage | depth) || support.usage.is_empty() {
            let alike = |other: &&Format| other.has(Aspect::Color) == format.has(Aspect::Color);
            let able = Format::ALL
                .iter()
                .filter(alike)
                .filter(|other| device.format_support(**other).all_usage().contains(self.usage));
            let uses = self.usage.iter_names().map(|(usage, _)| usage.to_lowercase()).collect::<Vec<_>>().join(" and ");
            return Err(Error::unsupported(name, format!("{format:?} for {uses} use"), list(able)));
        }
        check_samples(device, name, format, self.samples)?;
        let needs =
            |other| format.features_to_view_as(other).filter(|features| self.samples == 1 || features.is_empty());
        device.core.require(name, self.view_formats.iter().filter_map(|&other| needs(other)).collect())?;
        let viewable = |&other: &Format| {
            needs(other).is_some_and(|features| device.features().contains(features))
                && !device.format_support(other).usage.is_empty()
        };
        if let Some(other) = self.view_formats.iter().find(|other| !viewable(other)) {
            let supported = list(Format::ALL.iter().filter(|other| viewable(other)));
            return Err(Error::unsupported(name, format!("a {other:?} view of {format:?}"), supported));
        }
        Ok(support.usage)
    }
}

pub(crate) fn check_samples(device: &Device, name: Name<'_>, format: Format, samples: u32) -> Result<()> {
    let support = device.format_support(format);
    if support.has_samples(samples) {
        return Ok(());
    }
    let counts = (0..7).map(|power| 1 << power).filter(|&count| support.has_samples(count));
    Err(Error::unsupported(name, format!("{format:?} with {samples} samples"), list(counts)))
}
