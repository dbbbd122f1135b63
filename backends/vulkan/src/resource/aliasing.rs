//! Heaps, and resources placed in them. A heap's id points at its allocation.

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationScheme};
use halcyte_hal::extension::{Aliasing, Requirements, STRUCTURE_ALIGNMENT};
use halcyte_hal::*;

use super::{IN_BLOCK, requirements};
use crate::device::Shared;
use crate::memory::{Backing, Placement};
use crate::{Device, from_id, into_id};

impl Shared {
    /// Rounded to the granularity at which buffers and images may be neighbours, so that they can share a heap.
    fn placement(&self, query: impl FnOnce(&mut vk::MemoryRequirements2<'_>)) -> Result<Requirements> {
        let (needs, schemes) = requirements(AllocationScheme::DedicatedImage(vk::Image::null()), query);
        if !schemes.contains(&IN_BLOCK) {
            return Err(Error::Unsupported("placing a resource that the driver wants in memory of its own".into()));
        }
        let granularity = self.adapter.limits.buffer_image_granularity.next_power_of_two();
        // Like any other buffer, a placed one may hold an acceleration structure or be scratch memory.
        let alignment = needs.alignment.max(granularity).max(STRUCTURE_ALIGNMENT);
        let class = self.memories.heap_types(needs.memory_type_bits, self.common_types()?)?;
        Ok(Requirements::new(needs.size.next_multiple_of(alignment), alignment, class))
    }

    /// The memory types that both buffers and colour images accept, whatever their sizes. Heaps spill only to these: a type
    /// for buffers alone would put them in a class of their own, which no image could alias.
    fn common_types(&self) -> Result<u32> {
        let (buffer, mut for_buffers) = (self.buffer_info(&BufferDesc::new(16)), vk::MemoryRequirements2::default());
        let (texture, mut for_images) =
            (TextureDesc::new(Format::Rgba8Unorm, 1, 1), vk::MemoryRequirements2::default());
        // SAFETY: every device can have both.
        unsafe {
            let info = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer);
            self.raw.get_device_buffer_memory_requirements(&info, &mut for_buffers);
            self.with_image_info(&texture, None, |image, _| {
                let info = vk::DeviceImageMemoryRequirements::default().create_info(&image);
                self.raw.get_device_image_memory_requirements(&info, &mut for_images);
                Ok(for_buffers.memory_requirements.memory_type_bits & for_images.memory_requirements.memory_type_bits)
            })
        }
    }
}

/// The memory of a live heap, and where the heap starts in it.
pub unsafe fn locate_heap(heap: HeapId) -> (vk::DeviceMemory, u64) {
    // SAFETY: a live heap's id points at its allocation.
    unsafe {
        let heap = &*from_id::<Allocation>(heap.0);
        (heap.memory(), heap.offset())
    }
}

unsafe fn in_heap(heap: HeapId, offset: u64) -> Result<(vk::DeviceMemory, u64, Backing)> {
    // SAFETY: the caller vouches for the id.
    let (memory, start) = unsafe { locate_heap(heap) };
    Ok((memory, start + offset, Backing::Placed))
}

// SAFETY: a class is a set of memory types that the resource accepts, and `placement` keeps neighbours apart.
unsafe impl Aliasing for Device {
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        self.0.alive()?;
        let buffer = self.0.buffer_info(desc);
        let info = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer);
        // SAFETY: the caller vouches for the description.
        self.0.placement(|out| unsafe { self.0.raw.get_device_buffer_memory_requirements(&info, out) })
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        // SAFETY: the caller vouches for the description.
        unsafe {
            self.0.with_image_info(desc, None, |image, _| {
                let info = vk::DeviceImageMemoryRequirements::default().create_info(&image);
                self.0.placement(|out| self.0.raw.get_device_image_memory_requirements(&info, out))
            })
        }
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        self.0.alive()?;
        let Requirements { size, alignment, class, .. } = requirements;
        let needs = vk::MemoryRequirements { size, alignment, memory_type_bits: class };
        Ok(HeapId(into_id(self.0.allocate(needs, Placement::IMAGE, [IN_BLOCK; 2])?)))
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        // SAFETY: the id came from `into_id`, and is not used again.
        self.0.memories.free(*unsafe { Box::from_raw(from_id::<Allocation>(heap.0)) });
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        // SAFETY: the caller vouches for the description and the place.
        unsafe { self.0.build_buffer(desc, &self.0.buffer_info(desc), |_| in_heap(heap, offset)) }
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        // SAFETY: the caller vouches for the description and the place.
        unsafe {
            self.0.with_image_info(desc, None, |info, _| {
                self.0.build_texture(desc, &info, false, |_| in_heap(heap, offset))
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::{CStr, c_char};
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::sync::{Arc, OnceLock};

    use halcyte_hal::Device as _;

    use super::*;
    use crate::testing::{adapter, open};

    /// The driver, behind the functions below. They give it two more memory types, which are not the GPU's own: the first for
    /// any resource and the second for buffers. Allocations of [`LARGE`] bytes find no room in any but the first.
    static INSTANCE: OnceLock<ash::Instance> = OnceLock::new();
    static DEVICE: OnceLock<ash::Device> = OnceLock::new();
    static SPARE_TYPE: AtomicU32 = AtomicU32::new(0);
    static FULL_TYPE: AtomicU32 = AtomicU32::new(u32::MAX);
    const LARGE: u64 = 40 << 20;

    unsafe extern "system" fn properties(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
        // SAFETY: as for the function that it stands for.
        unsafe {
            let real = INSTANCE.wait().get_physical_device_memory_properties(gpu);
            SPARE_TYPE.store(real.memory_type_count, Relaxed);
            out.write(real.memory_types(&[real.memory_types_as_slice(), &[vk::MemoryType::default(); 2]].concat()));
        }
    }

    unsafe extern "system" fn of_buffer(
        _: vk::Device,
        info: *const vk::DeviceBufferMemoryRequirements<'_>,
        out: *mut vk::MemoryRequirements2<'_>,
    ) {
        // SAFETY: as above.
        unsafe {
            DEVICE.wait().get_device_buffer_memory_requirements(&*info, &mut *out);
            (*out).memory_requirements.memory_type_bits |= 3 << SPARE_TYPE.load(Relaxed);
        }
    }

    unsafe extern "system" fn of_image(
        _: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements<'_>,
        out: *mut vk::MemoryRequirements2<'_>,
    ) {
        // SAFETY: as above.
        unsafe {
            DEVICE.wait().get_device_image_memory_requirements(&*info, &mut *out);
            (*out).memory_requirements.memory_type_bits |= 1 << SPARE_TYPE.load(Relaxed);
        }
    }

    unsafe extern "system" fn allocate(
        device: vk::Device,
        info: *const vk::MemoryAllocateInfo<'_>,
        callbacks: *const vk::AllocationCallbacks<'_>,
        out: *mut vk::DeviceMemory,
    ) -> vk::Result {
        // SAFETY: as above.
        let mut info = unsafe { *info };
        if info.memory_type_index == SPARE_TYPE.load(Relaxed) {
            info.memory_type_index = FULL_TYPE.load(Relaxed);
        } else if info.allocation_size >= LARGE {
            _ = FULL_TYPE.compare_exchange(u32::MAX, info.memory_type_index, Relaxed, Relaxed);
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        // SAFETY: as above.
        unsafe { (DEVICE.wait().fp_v1_0().allocate_memory)(device, &info, callbacks, out) }
    }

    unsafe extern "system" fn find(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
        // SAFETY: as above. Each function has the signature of its name.
        unsafe {
            DEVICE.get_or_init(|| ash::Device::load(INSTANCE.wait().fp_v1_0(), device));
            let ours = match CStr::from_ptr(name).to_bytes() {
                b"vkGetDeviceBufferMemoryRequirements" => of_buffer as *const (),
                b"vkGetDeviceImageMemoryRequirements" => of_image as *const (),
                b"vkAllocateMemory" => allocate as *const (),
                _ => return INSTANCE.wait().get_device_proc_addr(device, name),
            };
            std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(ours)
        }
    }

    #[test]
    fn a_heap_spills_to_the_next_memory_type_and_still_holds_buffers_and_textures() {
        let mut adapter = adapter();
        adapter.info.kind = AdapterKind::Integrated;
        let raw = &mut Arc::get_mut(&mut adapter.instance.0).unwrap().raw;
        let real = INSTANCE.get_or_init(|| raw.clone());
        let mut functions = real.fp_v1_0().clone();
        (functions.get_physical_device_memory_properties, functions.get_device_proc_addr) = (properties, find);
        *raw = ash::Instance::from_parts_1_3(real.handle(), functions, real.fp_v1_1().clone(), real.fp_v1_3().clone());
        let device = open(&adapter, MemoryHint::Thrift);
        let (buffer, texture) = (BufferDesc::new(1024), TextureDesc::new(Format::Rgba8Unorm, 16, 16));
        // SAFETY: both fit the heap, and each is destroyed once.
        unsafe {
            let needs = device.texture_requirements(&texture).unwrap();
            assert_eq!(device.buffer_requirements(&buffer).unwrap().class, needs.class);
            let heap = device.create_heap(Requirements::new(LARGE, needs.alignment, needs.class)).unwrap();
            assert_ne!(FULL_TYPE.load(Relaxed), u32::MAX, "the GPU's own memory is tried first");
            device.destroy_buffer(device.place_buffer(&buffer, heap, 0).unwrap().id);
            device.destroy_texture(device.place_texture(&texture, heap, 0).unwrap());
            device.destroy_heap(heap);
        }
    }
}
