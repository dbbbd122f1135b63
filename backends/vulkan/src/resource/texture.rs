//! Textures, and the layouts that their states stand for.

use ash::vk;
use gpu_allocator::vulkan::AllocationScheme;
use halcyte_hal::*;

use super::requirements;
use crate::device::Shared;
use crate::memory::{Backing, Placement};
use crate::{RawTexture, Workarounds, conv, from_id, into_id};

pub struct TextureRecord {
    pub raw: vk::Image,
    pub format: Format,
    pub aspects: vk::ImageAspectFlags,
    pub usage: vk::ImageUsageFlags,
    /// Whether it stays in `GENERAL` whatever its usage.
    pub general: bool,
    /// Whether it is 3D.
    pub volume: bool,
    /// This is not known of a foreign image, which counts as having one sample.
    pub multisampled: bool,
    pub backing: Backing,
}

impl TextureRecord {
    /// The id of an image that something else created, and will destroy.
    pub fn foreign(RawTexture { image, format, usage, general, volume }: RawTexture) -> TextureId {
        let (raw, usage) = (vk::Handle::from_raw(image), vk::ImageUsageFlags::from_raw(usage));
        let (aspects, backing) = (conv::aspects(format), Backing::Foreign);
        TextureId(into_id(Self { raw, format, aspects, usage, general, volume, multisampled: false, backing }))
    }

    /// The native range of a barrier. Where a 3D image's slices can be viewed as layers, one layer may mean one slice.
    #[inline]
    pub fn barrier_range(&self, range: Subresources) -> vk::ImageSubresourceRange {
        let range = conv::subresources(range, self.aspects);
        if self.volume { range.layer_count(vk::REMAINING_ARRAY_LAYERS) } else { range }
    }

    #[inline]
    pub fn layout(&self, state: State) -> vk::ImageLayout {
        conv::layout(state, conv::layout_usage(self.usage, self.general), self.aspects == vk::ImageAspectFlags::COLOR)
    }
}

/// The native usage of a texture. Every texture rests in a layout for sampling, which needs that usage.
fn image_usage(desc: &TextureDesc<'_>) -> vk::ImageUsageFlags {
    conv::image_usage(desc.usage | TextureUsage::SAMPLED, desc.format) | conv::COPY_USAGE
}

impl Shared {
    /// Calls `call` with a description of the image, if the driver can make such an image, and with how its memory can
    /// be shared by an `external` type of handle.
    pub unsafe fn with_image_info<T>(
        &self,
        desc: &TextureDesc<'_>,
        external: Option<vk::ExternalMemoryHandleTypeFlags>,
        call: impl FnOnce(vk::ImageCreateInfo<'_>, vk::ExternalMemoryProperties) -> Result<T>,
    ) -> Result<T> {
        self.alive()?;
        let mut formats = vec![conv::format(desc.format)];
        formats.extend(desc.view_formats.iter().filter(|&&other| other != desc.format).map(|&f| conv::format(f)));
        if desc.format == Format::R64Uint && !desc.view_formats.contains(&Format::Rg32Uint) {
            formats.push(conv::format(Format::Rg32Uint));
        }
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let mut info = vk::ImageCreateInfo::default()
            .image_type(conv::image_type(desc.dimension))
            .format(formats[0])
            .extent(conv::extent(desc.size))
            .mip_levels(desc.mips)
            .array_layers(desc.layers)
            .samples(vk::SampleCountFlags::from_raw(desc.samples))
            .usage(image_usage(desc));
        if desc.shading_rate {
            info.usage |= vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        }
        if desc.cube {
            info.flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        if desc.dimension == TextureDimension::D3 && desc.usage.contains(TextureUsage::ATTACHMENT) {
            info.flags |= vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE;
        }
        if formats.len() > 1 {
            // With extended usage, an sRGB texture can be written through a linear storage view.
            info.flags |= vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
            info = info.push_next(&mut list);
        }
        if desc.format.is_compressed() && !desc.view_formats.iter().all(|other| other.is_compressed()) {
            info.flags |= vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE;
        }
        let mut handles = vk::ExternalMemoryImageCreateInfo::default().handle_types(external.unwrap_or_default());
        if external.is_some() {
            info = info.push_next(&mut handles);
        }
        if desc.shared && self.families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&self.families);
        }

        // The limits bound each side alone. What their product may be depends on the format and the usage.
        let answer = self.adapter.image_support(&info, &formats, external);
        let fits = |most: &vk::ImageFormatProperties| {
            let largest = [most.max_extent.width, most.max_extent.height, most.max_extent.depth];
            std::iter::zip(desc.size, largest).all(|(side, largest)| side <= largest)
                && desc.mips <= most.max_mip_levels
                && desc.layers <= most.max_array_layers
                && most.sample_counts.contains(info.samples)
        };
        let Some((most, sharing)) = answer.filter(|(most, _)| fits(most)) else {
            let TextureDesc { format, size, layers, samples, usage, .. } = desc;
            let what = if external.is_some() { "sharing a" } else { "a" };
            let what =
                format!("{what} {format:?} texture of {size:?} with {layers} layers, {samples} samples and {usage:?}");
            return Err(Error::Unsupported(what));
        };
        let blocks = desc.format.blocks(desc.size);
        let factors = [desc.layers, desc.samples, desc.format.block_bytes(desc.format.aspects()[0])];
        if blocks.into_iter().chain(factors).map(u128::from).product::<u128>() > most.max_resource_size.into() {
            return Err(Error::OutOfMemory);
        }
        call(info, sharing)
    }

    pub unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        // SAFETY: the caller vouches for the description, and the memory meets the image's own requirements.
        unsafe {
            let back = |raw| {
                let info = vk::ImageMemoryRequirementsInfo2::default().image(raw);
                let (needs, schemes) = requirements(AllocationScheme::DedicatedImage(raw), |out| {
                    self.raw.get_image_memory_requirements2(&info, out)
                });
                let allocation = self.allocate(needs, Placement::IMAGE, schemes)?;
                Ok((allocation.memory(), allocation.offset(), Backing::Allocated(allocation)))
            };
            self.with_image_info(desc, None, |info, _| self.build_texture(desc, &info, false, back))
        }
    }

    /// Creates an image, and binds it to the memory and the offset that `back` gives. An `external` one has the
    /// usual layouts, which the other side expects.
    pub unsafe fn build_texture(
        &self,
        desc: &TextureDesc<'_>,
        info: &vk::ImageCreateInfo<'_>,
        external: bool,
        back: impl FnOnce(vk::Image) -> Result<(vk::DeviceMemory, u64, Backing)>,
    ) -> Result<TextureId> {
        // SAFETY: the caller vouches for the description and the memory. Nothing has seen an image that failed.
        unsafe {
            let raw = self.check(self.raw.create_image(info, None))?;
            let (memory, offset, backing) = back(raw).inspect_err(|_| self.raw.destroy_image(raw, None))?;
            let general = !external
                && info.usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT)
                && self.adapter.workarounds.contains(Workarounds::GENERAL_ATTACHMENTS);
            let texture = TextureId(into_id(TextureRecord {
                raw,
                format: desc.format,
                aspects: conv::aspects(desc.format),
                usage: info.usage,
                general,
                volume: desc.dimension == TextureDimension::D3,
                multisampled: desc.samples > 1,
                backing,
            }));
            self.check(self.raw.bind_image_memory(raw, memory, offset))
                .inspect_err(|_| self.destroy_texture(texture))?;
            self.name(raw, desc.label);
            Ok(texture)
        }
    }

    pub unsafe fn destroy_texture(&self, texture: TextureId) {
        // SAFETY: the id came from `into_id`, and nothing uses the image.
        unsafe {
            let record = Box::from_raw(from_id::<TextureRecord>(texture.0));
            if !matches!(record.backing, Backing::Foreign) {
                self.raw.destroy_image(record.raw, None);
                self.release(record.backing);
            }
        }
    }
}
