//! What a driver can do with each format, and which images it can make.

use ash::vk;
use halcyte_hal::{Aspect, Features, Format, FormatSupport, TextureUsage};

use crate::{Adapter, conv};

impl Adapter {
    pub(crate) fn format_support(&self, format: Format) -> FormatSupport {
        use vk::FormatFeatureFlags2 as F;
        let (instance, native) = (&self.instance.0.raw, conv::format(format));
        if native == vk::Format::UNDEFINED || !self.info.features.contains(format.required_features()) {
            return FormatSupport::default();
        }
        let mut wide = vk::FormatProperties3::default();
        let mut properties = vk::FormatProperties2::default().push_next(&mut wide);
        // SAFETY: the format is one of core Vulkan.
        unsafe { instance.get_physical_device_format_properties2(self.raw, native, &mut properties) };
        let has = |flags| wide.optimal_tiling_features.contains(flags);
        if format == Format::R64Uint {
            // It is sampled through a view in another format, and shaders that write it name its own.
            let support = FormatSupport::new(TextureUsage::SAMPLED | TextureUsage::STORAGE).atomics(true);
            let is_offered = has(F::STORAGE_IMAGE | F::STORAGE_IMAGE_ATOMIC | F::TRANSFER_SRC | F::TRANSFER_DST);
            return if is_offered { support } else { FormatSupport::default() };
        }
        if !has(F::SAMPLED_IMAGE | F::TRANSFER_SRC | F::TRANSFER_DST) {
            return FormatSupport::default();
        }
        let mut usage = TextureUsage::SAMPLED;
        // Shaders reach every storage texture through one array, which can name no format.
        let writes =
            has(F::STORAGE_IMAGE | F::STORAGE_WRITE_WITHOUT_FORMAT) && format.has(Aspect::Color) && !format.is_srgb();
        let reads = writes && has(F::STORAGE_READ_WITHOUT_FORMAT);
        usage.set(TextureUsage::STORAGE, reads);
        usage.set(TextureUsage::ATTACHMENT, has(F::COLOR_ATTACHMENT) || has(F::DEPTH_STENCIL_ATTACHMENT));
        let support = FormatSupport::new(usage)
            .write_only(writes)
            .atomics(reads && has(F::STORAGE_IMAGE_ATOMIC) && matches!(format, Format::R32Uint | Format::R32Sint))
            .filter(has(F::SAMPLED_IMAGE_FILTER_LINEAR))
            .min_max(has(F::SAMPLED_IMAGE_FILTER_MINMAX) && self.info.features.contains(Features::SAMPLER_MIN_MAX))
            .blend(has(F::COLOR_ATTACHMENT_BLEND));
        if !usage.contains(TextureUsage::ATTACHMENT) {
            return support;
        }
        let usage = conv::image_usage(TextureUsage::SAMPLED | TextureUsage::ATTACHMENT, format) | conv::COPY_USAGE;
        let info = vk::ImageCreateInfo::default().format(native).image_type(vk::ImageType::TYPE_2D).usage(usage);
        support.sample_counts(self.image_support(&info, &[], None).map_or(1, |(most, _)| most.sample_counts.as_raw()))
    }

    /// How large such an image can be, and how it can be shared by an `external` type of handle, if it can be made.
    pub(crate) fn image_support(
        &self,
        image: &vk::ImageCreateInfo<'_>,
        view_formats: &[vk::Format],
        external: Option<vk::ExternalMemoryHandleTypeFlags>,
    ) -> Option<(vk::ImageFormatProperties, vk::ExternalMemoryProperties)> {
        let question = vk::PhysicalDeviceImageFormatInfo2::default().format(image.format).ty(image.image_type);
        let mut question = question.tiling(image.tiling).usage(image.usage).flags(image.flags);
        // Without the list, a driver must answer for views of every compatible format.
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(view_formats);
        if image.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT) {
            question = question.push_next(&mut list);
        }
        let mut handle = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(external.unwrap_or_default());
        let mut sharing = vk::ExternalImageFormatProperties::default();
        let mut answer = vk::ImageFormatProperties2::default();
        if external.is_some() {
            (question, answer) = (question.push_next(&mut handle), answer.push_next(&mut sharing));
        }
        let instance = &self.instance.0.raw;
        // SAFETY: any combination of valid values may be asked about.
        unsafe { instance.get_physical_device_image_format_properties2(self.raw, &question, &mut answer) }.ok()?;
        Some((answer.image_format_properties, sharing.external_memory_properties))
    }
}
