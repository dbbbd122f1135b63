//! Bind groups as descriptor sets, which follow the heap's, and vertex buffers.
//!
//! Every pipeline layout starts with the heap and has the same push constants. So those two are bound with the plain
//! layout whatever the pipeline's is, and a draw need not know.

use std::sync::Mutex;

use ash::vk::{self, Handle};
use halcyte_hal::extension::*;
use halcyte_hal::*;

use crate::command::locate;
use crate::device::Shared;
use crate::resource::ViewRecord;
use crate::{CommandList, Device, Workarounds, from_id, into_id, lock, saved};

struct GroupLayout {
    raw: vk::DescriptorSetLayout,
    entries: Vec<BindGroupLayoutEntry>,
    sets: Mutex<Sets>,
}

/// A destroyed group's set serves the next group of its layout.
#[derive(Default)]
struct Sets {
    pools: Vec<vk::DescriptorPool>,
    free: Vec<vk::DescriptorSet>,
}

struct Group {
    raw: vk::DescriptorSet,
    layout: BindGroupLayoutId,
}

fn descriptor_type(entry: &BindGroupLayoutEntry) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match (entry.ty, entry.dynamic) {
        (BindingType::UniformBuffer, false) => Type::UNIFORM_BUFFER,
        (BindingType::UniformBuffer, true) => Type::UNIFORM_BUFFER_DYNAMIC,
        (BindingType::SampledTexture, _) => Type::SAMPLED_IMAGE,
        (BindingType::StorageTexture, _) => Type::STORAGE_IMAGE,
        (BindingType::Sampler, _) => Type::SAMPLER,
        (BindingType::AccelerationStructure, _) => Type::ACCELERATION_STRUCTURE_KHR,
        (_, false) => Type::STORAGE_BUFFER,
        (_, true) => Type::STORAGE_BUFFER_DYNAMIC,
    }
}

fn stage_flags(entry: &BindGroupLayoutEntry, workarounds: Workarounds) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Flags;
    let flag = |stage| match stage {
        Visibility::VERTEX => Flags::VERTEX,
        Visibility::FRAGMENT => Flags::FRAGMENT,
        _ => Flags::COMPUTE,
    };
    let is_dynamic_storage = descriptor_type(entry) == vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
    if entry.visibility.is_all() || (is_dynamic_storage && workarounds.contains(Workarounds::VISIBLE_DYNAMIC_STORAGE)) {
        Flags::ALL
    } else {
        entry.visibility.iter().map(flag).fold(Flags::empty(), |all, one| all | one)
    }
}

pub fn vertex_format(attribute: &VertexAttribute) -> vk::Format {
    use {VertexComponent::*, vk::Format as F};
    const NONE: F = F::UNDEFINED;
    let by_count = match attribute.component {
        Uint8 => [F::R8_UINT, F::R8G8_UINT, NONE, F::R8G8B8A8_UINT],
        Sint8 => [F::R8_SINT, F::R8G8_SINT, NONE, F::R8G8B8A8_SINT],
        Unorm8 => [F::R8_UNORM, F::R8G8_UNORM, NONE, F::R8G8B8A8_UNORM],
        Snorm8 => [F::R8_SNORM, F::R8G8_SNORM, NONE, F::R8G8B8A8_SNORM],
        Uint16 => [F::R16_UINT, F::R16G16_UINT, NONE, F::R16G16B16A16_UINT],
        Sint16 => [F::R16_SINT, F::R16G16_SINT, NONE, F::R16G16B16A16_SINT],
        Unorm16 => [F::R16_UNORM, F::R16G16_UNORM, NONE, F::R16G16B16A16_UNORM],
        Snorm16 => [F::R16_SNORM, F::R16G16_SNORM, NONE, F::R16G16B16A16_SNORM],
        Float16 => [F::R16_SFLOAT, F::R16G16_SFLOAT, NONE, F::R16G16B16A16_SFLOAT],
        Uint32 => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT],
        Sint32 => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32_SINT, F::R32G32B32A32_SINT],
        Float32 => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT],
        Unorm10_10_10_2 => [F::A2B10G10R10_UNORM_PACK32; 4],
        Unorm8Bgra => [F::B8G8R8A8_UNORM; 4],
        _ => [NONE; 4],
    };
    by_count[attribute.count as usize - 1]
}

impl Shared {
    /// A set of a live layout that no work uses.
    unsafe fn take_set(&self, layout: &GroupLayout) -> Result<vk::DescriptorSet> {
        let Sets { pools, free } = &mut *lock(&layout.sets);
        if let Some(set) = free.pop() {
            return Ok(set);
        }
        // Pools grow, but one of large arrays has few sets.
        let descriptors: u32 = layout.entries.iter().map(|entry| entry.count).sum();
        let count = (8 << pools.len().min(7)).min((1_u32 << 15).div_ceil(descriptors));
        let size = |entry| vk::DescriptorPoolSize { ty: descriptor_type(entry), descriptor_count: entry.count * count };
        let sizes: Vec<_> = layout.entries.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
        // SAFETY: the pool is new, and has room for just these sets.
        unsafe {
            let (pool, layouts) =
                (self.check(self.raw.create_descriptor_pool(&info, None))?, vec![layout.raw; count as usize]);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            *free = self
                .check(self.raw.allocate_descriptor_sets(&info))
                .inspect_err(|_| self.raw.destroy_descriptor_pool(pool, None))?;
            pools.push(pool);
        }
        Ok(free.swap_remove(0))
    }

    /// There is a live resource for each of the layout's, and no work uses the set.
    unsafe fn write_set(
        &self,
        set: vk::DescriptorSet,
        layout: &GroupLayout,
        resources: &[BindingResource],
    ) -> Result<()> {
        let (mut buffers, mut images, mut structures) = (Vec::new(), Vec::new(), Vec::new());
        for (entry, resource) in BindGroupLayoutEntry::each_resource(&layout.entries).zip(resources) {
            let image = vk::DescriptorImageInfo::default();
            // SAFETY: the caller vouches for the resource, and holds a reference of its own to a sampler.
            unsafe {
                match resource {
                    BindingResource::Buffer(range) => {
                        let (buffer, offset) = locate(range.buffer, range.offset);
                        buffers.push(vk::DescriptorBufferInfo { buffer, offset, range: range.size });
                    }
                    BindingResource::Texture(view) => {
                        let (view, is_storage) = (ViewRecord::of(*view), entry.ty == BindingType::StorageTexture);
                        let layout = if is_storage { vk::ImageLayout::GENERAL } else { view.read_layout };
                        let native = if is_storage { view.written } else { view.shader };
                        images.push(image.image_view(native).image_layout(layout));
                    }
                    BindingResource::Sampler(desc) => {
                        images.push(image.sampler(Handle::from_raw(self.sampler(desc)?.0)));
                        self.release_sampler(desc);
                    }
                    BindingResource::Structure(structure) => structures.push(Handle::from_raw(structure.0)),
                    other => return Err(Error::Unsupported(format!("{other:?} in a bind group"))),
                }
            }
        }
        let (mut buffers, mut images, mut structures) = (&buffers[..], &images[..], &structures[..]);
        let mut chained = vec![vk::WriteDescriptorSetAccelerationStructureKHR::default(); layout.entries.len()];
        let writes = layout.entries.iter().zip(&mut chained).map_while(|(entry, next)| {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(entry.binding);
            let (write, these) = (write.descriptor_type(descriptor_type(entry)), ..entry.count as usize);
            Some(if entry.ty.is_buffer() {
                write.buffer_info(buffers.split_off(these)?)
            } else if entry.ty == BindingType::AccelerationStructure {
                *next = next.acceleration_structures(structures.split_off(these)?);
                write.descriptor_count(entry.count).push_next(next)
            } else {
                write.image_info(images.split_off(these)?)
            })
        });
        let writes: Vec<_> = writes.collect();
        // SAFETY: each write covers one binding of the set's layout.
        unsafe { self.raw.update_descriptor_sets(&writes, &[]) };
        Ok(())
    }
}

// SAFETY: each method does what the interface says with the Vulkan calls of the same meaning.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each block passes on its method's own contract")]
unsafe impl BindGroups for Device {
    fn binding_limits(&self) -> BindingLimits {
        self.0.adapter.bindings
    }

    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        self.0.alive()?;
        let binding = |entry: &BindGroupLayoutEntry| {
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(entry.binding).descriptor_count(entry.count);
            binding.descriptor_type(descriptor_type(entry)).stage_flags(stage_flags(entry, self.0.adapter.workarounds))
        };
        let bindings: Vec<_> = entries.iter().map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // The limits bound each type. Past `maxPerSetDescriptors` in all, only the driver knows.
        let mut support = vk::DescriptorSetLayoutSupport::default();
        unsafe { self.0.raw.get_descriptor_set_layout_support(&info, &mut support) };
        if support.supported == vk::FALSE {
            return Err(Error::Unsupported("a bind group of this many resources".into()));
        }
        let raw = self.0.check(unsafe { self.0.raw.create_descriptor_set_layout(&info, None) })?;
        Ok(BindGroupLayoutId(into_id(GroupLayout { raw, entries: entries.into(), sets: Mutex::default() })))
    }

    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId) {
        unsafe {
            let layout = Box::from_raw(from_id::<GroupLayout>(layout.0));
            lock(&layout.sets).pools.iter().for_each(|&pool| self.0.raw.destroy_descriptor_pool(pool, None));
            self.0.raw.destroy_descriptor_set_layout(layout.raw, None);
        }
    }

    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        self.0.alive()?;
        let layouts = groups.iter().map(|group| unsafe { &*from_id::<GroupLayout>(group.0) });
        let groups: Vec<_> = layouts.clone().map(|layout| layout.raw).collect();
        let create =
            |plain: crate::pipeline::Layout| unsafe { self.0.create_layout(plain.point, plain.stages, &groups) };
        let graphics = create(self.0.graphics)?.raw;
        let compute =
            create(self.0.compute).inspect_err(|_| unsafe { self.0.raw.destroy_pipeline_layout(graphics, None) })?;
        Ok(PipelineLayoutId(into_id(PipelineLayout {
            raw: [graphics, compute.raw],
            first_set: abi::groups::first_set(groups.len()),
            entries: layouts.filter(|_| saved::FOLDER.is_some()).map(|layout| layout.entries.clone()).collect(),
        })))
    }

    unsafe fn destroy_pipeline_layout(&self, layout: PipelineLayoutId) {
        for raw in unsafe { Box::from_raw(from_id::<PipelineLayout>(layout.0)) }.raw {
            unsafe { self.0.raw.destroy_pipeline_layout(raw, None) };
        }
    }

    unsafe fn create_bind_group(&self, id: BindGroupLayoutId, resources: &[BindingResource]) -> Result<BindGroupId> {
        self.0.alive()?;
        let layout = unsafe { &*from_id::<GroupLayout>(id.0) };
        let raw = unsafe { self.0.take_set(layout) }?;
        unsafe { self.0.write_set(raw, layout, resources) }.inspect_err(|_| lock(&layout.sets).free.push(raw))?;
        Ok(BindGroupId(into_id(Group { raw, layout: id })))
    }

    unsafe fn destroy_bind_group(&self, group: BindGroupId) {
        let group = unsafe { Box::from_raw(from_id::<Group>(group.0)) };
        lock(unsafe { &(*from_id::<GroupLayout>(group.layout.0)).sets }).free.push(group.raw);
    }
}

struct PipelineLayout {
    /// For graphics and for compute.
    raw: [vk::PipelineLayout; 2],
    first_set: u32,
    /// Those of each group, if pipelines are saved.
    entries: Vec<Vec<BindGroupLayoutEntry>>,
}

/// The groups of a live layout, for a pipeline that is being saved.
pub unsafe fn layout_entries(layout: PipelineLayoutId) -> Vec<Vec<BindGroupLayoutEntry>> {
    // SAFETY: a live id points at its record.
    unsafe { (*from_id::<PipelineLayout>(layout.0)).entries.clone() }
}

/// A live layout, for graphics or for compute.
pub unsafe fn pipeline_layout(layout: PipelineLayoutId, point: usize) -> vk::PipelineLayout {
    // SAFETY: a live id points at its record.
    unsafe { (*from_id::<PipelineLayout>(layout.0)).raw[point] }
}

impl Shared {
    /// Remembers a new pipeline if its layout, which is alive, has no heap.
    pub unsafe fn note_layout(&self, pipeline: PipelineId, layout: Option<PipelineLayoutId>) {
        // SAFETY: a live id points at its record.
        if layout.is_some_and(|layout| unsafe { (*from_id::<PipelineLayout>(layout.0)).first_set } == 0) {
            lock(&self.heapless).insert(pipeline.0);
        }
    }
}

// SAFETY: each method records the Vulkan command of the same meaning.
unsafe impl BindingCommands for CommandList {
    #[inline]
    unsafe fn set_bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]) {
        let point = usize::from(slot.point == BindPoint::Compute);
        // SAFETY: the caller vouches for the ids and the offsets.
        unsafe {
            let (layout, sets) = (&*from_id::<PipelineLayout>(slot.layout.0), [(*from_id::<Group>(group.0)).raw]);
            self.displace_heap(point, layout.first_set == 0);
            let (raw, first, point) = (layout.raw[point], layout.first_set + slot.index, self.bind_heap(point));
            self.shared.raw.cmd_bind_descriptor_sets(self.raw, point, raw, first, &sets, offsets);
        }
    }

    #[inline]
    unsafe fn set_vertex_buffer(&mut self, slot: u32, range: BufferRange, _stride: u32) {
        // SAFETY: the caller vouches for the range.
        unsafe {
            let (buffer, offset) = locate(range.buffer, range.offset);
            self.shared.raw.cmd_bind_vertex_buffers2(self.raw, slot, &[buffer], &[offset], Some(&[range.size]), None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workaround_shows_every_stage_the_dynamic_storage_buffers_and_nothing_else() {
        use {BindingType::*, vk::ShaderStageFlags as Flags};
        let kinds =
            [(StorageBuffer, true), (ReadOnlyStorageBuffer, true), (StorageBuffer, false), (UniformBuffer, true)];
        let entries = kinds
            .map(|(ty, dynamic)| BindGroupLayoutEntry::new(0, ty).dynamic(dynamic).visibility(Visibility::FRAGMENT));
        let flags = |workarounds| entries.map(|entry| stage_flags(&entry, workarounds));
        assert_eq!(flags(Workarounds::empty()), [Flags::FRAGMENT; 4]);
        assert_eq!(
            flags(Workarounds::VISIBLE_DYNAMIC_STORAGE),
            [Flags::ALL, Flags::ALL, Flags::FRAGMENT, Flags::FRAGMENT]
        );
    }
}
