//! Views of textures, and their entries in the descriptor heap.

use ash::vk::{self, Handle};
use halcyte_hal::*;

use super::TextureRecord;
use crate::device::Shared;
use crate::{conv, from_id, into_id};

pub struct ViewRecord {
    /// What shaders see, or null.
    pub shader: vk::ImageView,
    /// What shaders write, or null. It is `shader` too, unless that is in another format.
    pub written: vk::ImageView,
    /// What passes draw to, or null. It is `shader` too, unless that leaves out an aspect.
    pub attachment: vk::ImageView,
    pub image: vk::Image,
    pub range: Subresources,
    pub aspects: vk::ImageAspectFlags,
    pub sample: SampleType,
    pub attachment_layout: vk::ImageLayout,
    pub read_layout: vk::ImageLayout,
    sampled: Option<u32>,
    storage: Option<u32>,
}

impl Shared {
    pub unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        self.alive()?;
        // SAFETY: the caller vouches for the description. `release_view` undoes whatever part was done.
        unsafe {
            let texture = TextureRecord::of(desc.texture);
            let range = Subresources {
                base_layer: desc.range.base_layer + desc.slice,
                layer_count: desc.attachment_layers(),
                ..desc.range
            };
            let mut rates = texture.usage & vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
            if desc.format != Format::R8Uint {
                rates = vk::ImageUsageFlags::empty();
            }
            let create = |format, usage, aspects| {
                let mut usage =
                    vk::ImageViewUsageCreateInfo::default().usage(conv::image_usage(usage, desc.format) | rates);
                let info = vk::ImageViewCreateInfo::default()
                    .image(texture.raw)
                    .view_type(conv::view_type(desc.dimension))
                    .format(conv::format(format))
                    .subresource_range(conv::subresources(range, aspects))
                    .push_next(&mut usage);
                self.check(self.raw.create_image_view(&info, None))
            };
            let mut view = ViewRecord {
                shader: vk::ImageView::null(),
                written: vk::ImageView::null(),
                attachment: vk::ImageView::null(),
                image: texture.raw,
                range,
                aspects: texture.aspects,
                sample: desc.format.sample_type(desc.aspect),
                attachment_layout: texture.layout(State::Attachment),
                read_layout: texture.layout(State::Read),
                sampled: None,
                storage: None,
            };
            let mut fill = || {
                let (aspect, in_shaders) = (conv::aspect(desc.aspect), desc.usage - TextureUsage::ATTACHMENT);
                if desc.format == Format::R64Uint {
                    if desc.usage.contains(TextureUsage::SAMPLED) {
                        view.shader = create(Format::Rg32Uint, TextureUsage::SAMPLED, aspect)?;
                    }
                    if desc.usage.contains(TextureUsage::STORAGE) {
                        view.written = create(desc.format, TextureUsage::STORAGE, aspect)?;
                    }
                } else if !in_shaders.is_empty() {
                    view.shader = create(desc.format, desc.usage, aspect)?;
                    view.written = view.shader;
                }
                if desc.usage.contains(TextureUsage::ATTACHMENT) {
                    let same = !in_shaders.is_empty() && aspect == texture.aspects;
                    view.attachment = if same {
                        view.shader
                    } else {
                        create(desc.format, TextureUsage::ATTACHMENT, texture.aspects)?
                    };
                }
                if desc.usage.contains(TextureUsage::SAMPLED) {
                    view.sampled = Some(self.heap.add_sampled(view.shader.as_raw(), view.read_layout.as_raw())?);
                }
                if desc.usage.contains(TextureUsage::STORAGE) {
                    view.storage = Some(self.heap.add_storage(view.written.as_raw())?);
                }
                Ok(())
            };
            fill().inspect_err(|_: &Error| self.release_view(&view))?;
            let support = self.formats[desc.format as usize];
            let [sampled, storage] = [view.sampled, view.storage]
                .map(|index| abi::handle::of_texture(index.unwrap_or(0), desc.aspect, support));
            Ok(View::new(ViewId(into_id(view)), sampled, storage))
        }
    }

    pub unsafe fn destroy_view(&self, view: ViewId) {
        // SAFETY: the id came from `into_id`, and nothing uses the view.
        unsafe { self.release_view(&Box::from_raw(from_id::<ViewRecord>(view.0))) }
    }

    unsafe fn release_view(&self, view: &ViewRecord) {
        // SAFETY: nothing uses the view, and null handles are ignored.
        unsafe {
            if view.attachment != view.shader {
                self.raw.destroy_image_view(view.attachment, None);
            }
            if view.written != view.shader {
                self.raw.destroy_image_view(view.written, None);
            }
            self.raw.destroy_image_view(view.shader, None);
            view.sampled.inspect(|&index| self.heap.remove_sampled(index));
            view.storage.inspect(|&index| self.heap.remove_storage(index));
        }
    }
}
