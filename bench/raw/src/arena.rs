//! The buffers and images of one workload, which are destroyed together.

use ash::vk;
use gpu_allocator::{
    MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme},
};
use harness::Result;

use crate::gpu::Gpu;

pub const COLOR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// A buffer of an [`Arena`], valid while that lives.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub raw: vk::Buffer,
    index: usize,
}

/// An image of an [`Arena`], valid while that lives.
#[derive(Clone, Copy)]
pub struct Image {
    pub raw: vk::Image,
    pub view: vk::ImageView,
    pub extent: vk::Extent2D,
}

impl Image {
    /// All of the image, at `offset` in a buffer.
    pub fn copy(&self, offset: u64) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR.aspect_mask).layer_count(1);
        vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(layers).image_extent(self.extent.into())
    }
}

/// Must be dropped only while the GPU is idle.
pub struct Arena {
    gpu: &'static Gpu,
    buffers: Vec<(vk::Buffer, Allocation)>,
    images: Vec<(Image, Allocation)>,
}

impl Arena {
    pub fn new(gpu: &'static Gpu, buffers: usize) -> Self {
        Self { gpu, buffers: Vec::with_capacity(buffers), images: Vec::new() }
    }

    fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let desc = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        Ok(self.gpu.allocator.borrow_mut().allocate(&desc)?)
    }

    pub fn buffer(&mut self, size: u64, location: MemoryLocation) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let device = &self.gpu.device;
        let info = vk::BufferCreateInfo::default().size(size).usage(
            Usage::SHADER_DEVICE_ADDRESS
                | Usage::UNIFORM_BUFFER
                | Usage::VERTEX_BUFFER
                | Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST,
        );
        // SAFETY: the memory meets the new buffer's requirements.
        unsafe {
            let raw = device.create_buffer(&info, None)?;
            let memory = self.allocate(device.get_buffer_memory_requirements(raw), location, true)?;
            device.bind_buffer_memory(raw, memory.memory(), memory.offset())?;
            self.buffers.push((raw, memory));
            Ok(Buffer { raw, index: self.buffers.len() - 1 })
        }
    }

    pub fn address(&self, buffer: vk::Buffer) -> u64 {
        // SAFETY: the buffer is bound, and has the usage for this.
        unsafe { self.gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)) }
    }

    /// A buffer in the host's cached memory, which the GPU can copy to and from.
    pub fn staging(&mut self, size: u64) -> Result<Buffer> {
        self.buffer(size, MemoryLocation::GpuToCpu)
    }

    pub fn staging_with(&mut self, words: &[u32]) -> Result<Buffer> {
        let buffer = self.staging(size_of_val(words) as u64)?;
        self.words(buffer)[..words.len()].copy_from_slice(words);
        Ok(buffer)
    }

    /// The memory of a staging buffer.
    pub fn words(&mut self, buffer: Buffer) -> &mut [u32] {
        bytemuck::cast_slice_mut(self.buffers[buffer.index].1.mapped_slice_mut().expect("staging memory is mapped"))
    }

    pub fn image(
        &mut self,
        [width, height]: [u32; 2],
        format: vk::Format,
        usage: vk::ImageUsageFlags,
    ) -> Result<Image> {
        let (device, extent) = (&self.gpu.device, vk::Extent2D { width, height });
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(COLOR);
        // SAFETY: the memory meets the new image's requirements, and is bound before the view is made.
        unsafe {
            let raw = device.create_image(&info, None)?;
            let memory = self.allocate(device.get_image_memory_requirements(raw), MemoryLocation::GpuOnly, false)?;
            device.bind_image_memory(raw, memory.memory(), memory.offset())?;
            let image = Image { raw, view: device.create_image_view(&view.image(raw), None)?, extent };
            self.images.push((image, memory));
            Ok(image)
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let (device, mut allocator) = (&self.gpu.device, self.gpu.allocator.borrow_mut());
        for (buffer, memory) in self.buffers.drain(..) {
            // SAFETY: the GPU is idle.
            unsafe { device.destroy_buffer(buffer, None) };
            allocator.free(memory).expect("the memory is this allocator's");
        }
        for (image, memory) in self.images.drain(..) {
            // SAFETY: the GPU is idle.
            unsafe {
                device.destroy_image_view(image.view, None);
                device.destroy_image(image.raw, None);
            }
            allocator.free(memory).expect("the memory is this allocator's");
        }
    }
}
