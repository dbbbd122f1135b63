//! The one descriptor set through which shaders reach every texture and sampler.

use std::sync::Mutex;

use ash::vk::{self, Handle};
use halcyte_hal::abi::spirv;
use halcyte_hal::{Error, Result};

use super::{Functions, SlotAllocator};
use crate::{conv, lock};

/// How many entries each array of a [`DescriptorHeap`] has. None is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapSizes {
    /// Samplers.
    pub samplers: u32,
    /// Sampled images.
    pub sampled: u32,
    /// Storage images.
    pub storage: u32,
}

impl HeapSizes {
    /// The sizes with these fields.
    pub fn new(samplers: u32, sampled: u32, storage: u32) -> Self {
        Self { samplers, sampled, storage }
    }
}

struct Array {
    binding: u32,
    ty: vk::DescriptorType,
    what: &'static str,
    slots: Mutex<SlotAllocator>,
}

/// A descriptor set with the bindings of [`halcyte_hal::abi::spirv`], whose entries change while it is bound.
#[doc(alias = "bindless", alias = "VkDescriptorSet")]
pub struct DescriptorHeap {
    functions: Functions,
    layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    samplers: Array,
    sampled: Array,
    storage: Array,
}

debug_as_handle!(DescriptorHeap, |this| this.set);

impl DescriptorHeap {
    /// Creates an empty heap.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the driver takes no descriptor set of this size, and [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// The device has `descriptorBindingPartiallyBound`, `descriptorBindingUpdateUnusedWhilePending`, and update after
    /// bind for sampled and storage images. The sizes are within its limits. No work uses the heap when it is dropped.
    pub unsafe fn new(functions: Functions, sizes: HeapSizes) -> Result<Self> {
        use vk::{DescriptorBindingFlags as Flags, DescriptorType as Type};
        let rows = [
            (spirv::SAMPLERS, Type::SAMPLER, sizes.samplers, "samplers"),
            (spirv::SAMPLED_IMAGES, Type::SAMPLED_IMAGE, sizes.sampled, "sampled views"),
            (spirv::STORAGE_IMAGES, Type::STORAGE_IMAGE, sizes.storage, "storage views"),
            (spirv::SLOT_TABLE, Type::STORAGE_BUFFER, 1, ""),
        ];
        let bindings = rows.map(|(binding, ty, count, _)| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(ty);
            binding.descriptor_count(count).stage_flags(vk::ShaderStageFlags::ALL)
        });
        let live = Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING;
        let flags = [live, live, live, Flags::PARTIALLY_BOUND];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let counts = rows.map(|(_, ty, descriptor_count, _)| vk::DescriptorPoolSize { ty, descriptor_count });
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&counts);

        let [samplers, sampled, storage, _] = rows.map(|(binding, ty, count, what)| Array {
            binding,
            ty,
            what,
            slots: Mutex::new(SlotAllocator::new(count)),
        });
        let (no_layout, no_pool, set) = Default::default();
        let mut heap = Self { functions, layout: no_layout, pool: no_pool, set, samplers, sampled, storage };
        // SAFETY: the caller vouches for the features and sizes. On failure, `drop` destroys what was made.
        unsafe {
            let device = &heap.functions.0;
            // The limits bound each array. Past `maxPerSetDescriptors` in all, only the driver knows.
            let mut support = vk::DescriptorSetLayoutSupport::default();
            device.get_descriptor_set_layout_support(&layout, &mut support);
            if support.supported == vk::FALSE {
                return Err(Error::Unsupported(format!("a descriptor set of {sizes:?}")));
            }
            heap.layout = device.create_descriptor_set_layout(&layout, None).map_err(conv::error)?;
            heap.pool = device.create_descriptor_pool(&pool, None).map_err(conv::error)?;
            let layouts = [heap.layout];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(heap.pool).set_layouts(&layouts);
            heap.set = device.allocate_descriptor_sets(&info).map_err(conv::error)?[0];
        }
        Ok(heap)
    }

    /// The `VkDescriptorSetLayout`.
    pub fn layout(&self) -> u64 {
        self.layout.as_raw()
    }

    /// The `VkDescriptorSet`.
    pub fn set(&self) -> u64 {
        self.set.as_raw()
    }

    unsafe fn add(&self, array: &Array, image: vk::DescriptorImageInfo) -> Result<u32> {
        let slot = {
            let mut slots = lock(&array.slots);
            slots.allocate().ok_or(Error::Exhausted { what: array.what, limit: slots.capacity().into() })?
        };
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_binding(array.binding)
            .dst_array_element(slot)
            .descriptor_type(array.ty)
            .image_info(std::slice::from_ref(&image));
        // SAFETY: no work uses a free slot, and different update-after-bind entries may be written at the same time.
        unsafe { self.functions.0.update_descriptor_sets(&[write], &[]) };
        Ok(slot)
    }

    /// Adds a `VkSampler`, and returns its index.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if that array is full.
    ///
    /// # Safety
    ///
    /// The sampler is this device's.
    pub unsafe fn add_sampler(&self, sampler: u64) -> Result<u32> {
        // SAFETY: the caller vouches for the handle.
        unsafe { self.add(&self.samplers, vk::DescriptorImageInfo::default().sampler(Handle::from_raw(sampler))) }
    }

    /// Adds a `VkImageView` that is sampled in a `VkImageLayout`, and returns its index.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if that array is full.
    ///
    /// # Safety
    ///
    /// The view is this device's, and can be sampled in that layout.
    pub unsafe fn add_sampled(&self, view: u64, layout: i32) -> Result<u32> {
        let image = vk::DescriptorImageInfo::default().image_view(Handle::from_raw(view));
        // SAFETY: the caller vouches for the view.
        unsafe { self.add(&self.sampled, image.image_layout(vk::ImageLayout::from_raw(layout))) }
    }

    /// Adds a `VkImageView` for storage in the `GENERAL` layout, and returns its index.
    ///
    /// # Errors
    ///
    /// [`Error::Exhausted`] if that array is full.
    ///
    /// # Safety
    ///
    /// The view is this device's, and has storage usage.
    pub unsafe fn add_storage(&self, view: u64) -> Result<u32> {
        let image = vk::DescriptorImageInfo::default().image_view(Handle::from_raw(view));
        // SAFETY: the caller vouches for the view.
        unsafe { self.add(&self.storage, image.image_layout(vk::ImageLayout::GENERAL)) }
    }

    /// Frees an index that [`add_sampler`](Self::add_sampler) returned.
    ///
    /// # Safety
    ///
    /// It is freed once, and no unfinished work uses it.
    pub unsafe fn remove_sampler(&self, index: u32) {
        lock(&self.samplers.slots).free(index);
    }

    /// Frees an index that [`add_sampled`](Self::add_sampled) returned.
    ///
    /// # Safety
    ///
    /// It is freed once, and no unfinished work uses it.
    pub unsafe fn remove_sampled(&self, index: u32) {
        lock(&self.sampled.slots).free(index);
    }

    /// Frees an index that [`add_storage`](Self::add_storage) returned.
    ///
    /// # Safety
    ///
    /// It is freed once, and no unfinished work uses it.
    pub unsafe fn remove_storage(&self, index: u32) {
        lock(&self.storage.slots).free(index);
    }

    /// Makes part of a `VkBuffer` the slot table.
    ///
    /// # Safety
    ///
    /// The range is valid for a storage buffer. No other thread uses the heap, and no command buffer that binds it is
    /// being recorded, is yet to be submitted, or is running.
    pub unsafe fn set_slot_table(&self, buffer: u64, offset: u64, size: u64) {
        let buffer = [vk::DescriptorBufferInfo { buffer: Handle::from_raw(buffer), offset, range: size }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_binding(spirv::SLOT_TABLE)
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .buffer_info(&buffer);
        // SAFETY: the caller vouches for the range, and that the set is not in use.
        unsafe { self.functions.0.update_descriptor_sets(&[write], &[]) };
    }
}

impl Drop for DescriptorHeap {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new` no work uses them. Null handles are ignored.
        unsafe {
            self.functions.0.destroy_descriptor_pool(self.pool, None);
            self.functions.0.destroy_descriptor_set_layout(self.layout, None);
        }
    }
}
