//! Bind groups: a descriptor table each, and a root parameter for each buffer with a dynamic offset.
//!
//! For a uniform buffer that is a root descriptor. A storage buffer needs a size, which only a descriptor in the heap
//! has, so it gets a table of one that the list writes.

use halcyte_hal::abi::groups;
use halcyte_hal::extension::*;
use halcyte_hal::*;
use windows::Win32::Graphics::{Direct3D12::*, Dxgi::Common::*};

use crate::device::{Device, Shared};
use crate::memory::Place;
use crate::pipeline::Layout;
use crate::resource::{Buffer, Record, Texture, View};
use crate::{conv, debug};

/// Binding tier 3 limits a stage by the heap alone, in which groups share some 400,000 descriptors.
const MOST: u32 = 1 << 16;

pub struct GroupLayout(pub Vec<BindGroupLayoutEntry>);

pub struct Group {
    /// The first of its descriptors in the heap, and how many there are.
    table: (u32, u32),
    /// Where shaders see those, if there are any.
    pub start: Option<D3D12_GPU_DESCRIPTOR_HANDLE>,
    pub dynamic: Vec<(BindingType, BufferRange)>,
    sampler_indices: Option<BufferId>,
}

impl GroupLayout {
    /// Each entry that is no sampler, with its register.
    fn registers(&self) -> impl Iterator<Item = (&BindGroupLayoutEntry, u32)> {
        let entries = self.0.iter().enumerate().filter(|(_, entry)| entry.ty != BindingType::Sampler);
        entries.map(|(index, entry)| (entry, groups::dxil_register(&self.0[..index], entry.ty)))
    }

    /// The ranges of its table, in the order of the descriptors. The indices of its samplers come last.
    pub fn ranges(&self, space: u32) -> Vec<D3D12_DESCRIPTOR_RANGE> {
        let fixed = self.registers().filter(|(entry, _)| !entry.dynamic);
        let samplers = self.0.iter().find(|entry| entry.ty == BindingType::Sampler);
        let samplers = samplers.map(|entry| range(entry.ty, 1, groups::DXIL_SAMPLERS, space));
        fixed.map(|(entry, register)| range(entry.ty, entry.count, register, space)).chain(samplers).collect()
    }

    /// The register of each dynamic buffer, as a range of one.
    pub fn dynamic_ranges(&self, space: u32) -> Vec<D3D12_DESCRIPTOR_RANGE> {
        let dynamic = self.registers().filter(|(entry, _)| entry.dynamic);
        dynamic.map(|(entry, register)| range(entry.ty, 1, register, space)).collect()
    }
}

fn range(ty: BindingType, count: u32, register: u32, space: u32) -> D3D12_DESCRIPTOR_RANGE {
    D3D12_DESCRIPTOR_RANGE {
        RangeType: match ty {
            BindingType::UniformBuffer => D3D12_DESCRIPTOR_RANGE_TYPE_CBV,
            BindingType::StorageBuffer | BindingType::StorageTexture => D3D12_DESCRIPTOR_RANGE_TYPE_UAV,
            _ => D3D12_DESCRIPTOR_RANGE_TYPE_SRV,
        },
        NumDescriptors: count,
        BaseShaderRegister: register,
        RegisterSpace: space,
        OffsetInDescriptorsFromTableStart: D3D12_DESCRIPTOR_RANGE_OFFSET_APPEND,
    }
}

pub fn input_elements(buffers: &[VertexBufferLayout<'_>]) -> Vec<D3D12_INPUT_ELEMENT_DESC> {
    let element = |slot, per_instance: bool, attribute: &VertexAttribute| D3D12_INPUT_ELEMENT_DESC {
        SemanticName: windows::core::s!("LOC"),
        SemanticIndex: attribute.location,
        Format: vertex_format(attribute),
        InputSlot: slot,
        AlignedByteOffset: attribute.offset,
        InputSlotClass: if per_instance {
            D3D12_INPUT_CLASSIFICATION_PER_INSTANCE_DATA
        } else {
            D3D12_INPUT_CLASSIFICATION_PER_VERTEX_DATA
        },
        InstanceDataStepRate: per_instance.into(),
    };
    let slots = (0..).zip(buffers);
    slots
        .flat_map(|(slot, buffer)| buffer.attributes.iter().map(move |each| element(slot, buffer.per_instance, each)))
        .collect()
}

fn vertex_format(attribute: &VertexAttribute) -> DXGI_FORMAT {
    use VertexComponent::*;
    const NONE: DXGI_FORMAT = DXGI_FORMAT_UNKNOWN;
    let by_count = match attribute.component {
        Uint8 => [DXGI_FORMAT_R8_UINT, DXGI_FORMAT_R8G8_UINT, NONE, DXGI_FORMAT_R8G8B8A8_UINT],
        Sint8 => [DXGI_FORMAT_R8_SINT, DXGI_FORMAT_R8G8_SINT, NONE, DXGI_FORMAT_R8G8B8A8_SINT],
        Unorm8 => [DXGI_FORMAT_R8_UNORM, DXGI_FORMAT_R8G8_UNORM, NONE, DXGI_FORMAT_R8G8B8A8_UNORM],
        Snorm8 => [DXGI_FORMAT_R8_SNORM, DXGI_FORMAT_R8G8_SNORM, NONE, DXGI_FORMAT_R8G8B8A8_SNORM],
        Uint16 => [DXGI_FORMAT_R16_UINT, DXGI_FORMAT_R16G16_UINT, NONE, DXGI_FORMAT_R16G16B16A16_UINT],
        Sint16 => [DXGI_FORMAT_R16_SINT, DXGI_FORMAT_R16G16_SINT, NONE, DXGI_FORMAT_R16G16B16A16_SINT],
        Unorm16 => [DXGI_FORMAT_R16_UNORM, DXGI_FORMAT_R16G16_UNORM, NONE, DXGI_FORMAT_R16G16B16A16_UNORM],
        Snorm16 => [DXGI_FORMAT_R16_SNORM, DXGI_FORMAT_R16G16_SNORM, NONE, DXGI_FORMAT_R16G16B16A16_SNORM],
        Float16 => [DXGI_FORMAT_R16_FLOAT, DXGI_FORMAT_R16G16_FLOAT, NONE, DXGI_FORMAT_R16G16B16A16_FLOAT],
        Uint32 => {
            [DXGI_FORMAT_R32_UINT, DXGI_FORMAT_R32G32_UINT, DXGI_FORMAT_R32G32B32_UINT, DXGI_FORMAT_R32G32B32A32_UINT]
        }
        Sint32 => {
            [DXGI_FORMAT_R32_SINT, DXGI_FORMAT_R32G32_SINT, DXGI_FORMAT_R32G32B32_SINT, DXGI_FORMAT_R32G32B32A32_SINT]
        }
        Float32 => [
            DXGI_FORMAT_R32_FLOAT,
            DXGI_FORMAT_R32G32_FLOAT,
            DXGI_FORMAT_R32G32B32_FLOAT,
            DXGI_FORMAT_R32G32B32A32_FLOAT,
        ],
        Unorm10_10_10_2 => [DXGI_FORMAT_R10G10B10A2_UNORM; 4],
        Unorm8Bgra => [DXGI_FORMAT_B8G8R8A8_UNORM; 4],
        _ => [NONE; 4],
    };
    by_count[attribute.count as usize - 1]
}

impl Shared {
    /// # Safety
    ///
    /// The resources suit the layout, and no work uses the group's descriptors.
    unsafe fn fill_group(&self, group: &mut Group, layout: &GroupLayout, resources: &[BindingResource]) -> Result<()> {
        let (device, mut samplers) = (&self.raw, Vec::new());
        let mut index = group.table.0;
        let mut next = || {
            index += 1;
            self.descriptors.resources.at(index - 1)
        };
        // SAFETY: the caller's promise. It holds a reference of its own to each sampler.
        unsafe {
            for (entry, resource) in BindGroupLayoutEntry::each_resource(&layout.0).zip(resources) {
                match *resource {
                    BindingResource::Buffer(range) if entry.dynamic => {
                        group.dynamic.push((entry.ty, range));
                    }
                    BindingResource::Buffer(range) => self.write_buffer_view(entry.ty, range, next()),
                    BindingResource::Texture(view) => {
                        let desc = &View::get(view).desc;
                        let raw = &Texture::get(desc.texture).backed.raw;
                        if entry.ty == BindingType::StorageTexture {
                            device.CreateUnorderedAccessView(raw, None, Some(&conv::uav(desc)), next());
                        } else {
                            let native = conv::srv(desc, Texture::get(desc.texture).multisampled);
                            device.CreateShaderResourceView(raw, Some(&native), next());
                        }
                    }
                    BindingResource::Sampler(desc) => {
                        samplers.push(self.descriptors.sampler(device, &desc)? as u32);
                        self.descriptors.release_sampler(&desc);
                    }
                    other => return Err(Error::Unsupported(format!("{other:?} in a bind group"))),
                }
            }
            if !samplers.is_empty() {
                let desc = BufferDesc::new(size_of_val(&*samplers).next_multiple_of(16) as u64).memory(Memory::Upload);
                let indices = self.create_buffer(&desc, Place::Anywhere(desc.memory))?;
                group.sampler_indices = Some(indices.id);
                indices
                    .mapped
                    .inspect(|start| start.cast::<u32>().as_ptr().copy_from(samplers.as_ptr(), samplers.len()));
                let (buffer, mut view) = (Buffer::get(indices.id), conv::raw_srv(0));
                view.Format = DXGI_FORMAT_UNKNOWN;
                view.Anonymous.Buffer = D3D12_BUFFER_SRV {
                    FirstElement: buffer.offset / 4,
                    NumElements: samplers.len() as u32,
                    StructureByteStride: 4,
                    Flags: D3D12_BUFFER_SRV_FLAG_NONE,
                };
                device.CreateShaderResourceView(&buffer.backed.raw, Some(&view), next());
            }
        }
        debug::lost(device).map_or(Ok(()), Err)
    }

    /// # Safety
    ///
    /// The range suits the type, and no work uses the descriptor.
    pub unsafe fn write_buffer_view(&self, ty: BindingType, range: BufferRange, target: D3D12_CPU_DESCRIPTOR_HANDLE) {
        // SAFETY: the caller's promise. A constant buffer is whole multiples of the alignment, as its buffer is.
        unsafe {
            let buffer = Buffer::get(range.buffer);
            let first = (buffer.offset + range.offset) / 4;
            if ty == BindingType::UniformBuffer {
                let size = range.size.next_multiple_of(BINDING_ALIGNMENT) as u32;
                let view = D3D12_CONSTANT_BUFFER_VIEW_DESC {
                    BufferLocation: buffer.gpu_address + range.offset,
                    SizeInBytes: size,
                };
                self.raw.CreateConstantBufferView(Some(&view), target);
            } else if ty == BindingType::StorageBuffer {
                let mut view = conv::raw_uav(range.size);
                view.Anonymous.Buffer.FirstElement = first;
                self.raw.CreateUnorderedAccessView(&buffer.backed.raw, None, Some(&view), target);
            } else {
                let mut view = conv::raw_srv(range.size);
                view.Anonymous.Buffer.FirstElement = first;
                self.raw.CreateShaderResourceView(&buffer.backed.raw, Some(&view), target);
            }
        }
    }

    fn release_group(&self, group: &Group) {
        self.descriptors.buffers.give_back_run(group.table.0, group.table.1);
        // SAFETY: the buffer is the group's own.
        group.sampler_indices.inspect(|&id| self.destroy_buffer(unsafe { Buffer::take(id) }));
    }
}

// SAFETY: each method does what the interface says, with root signatures and descriptors.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each block passes on its method's own contract")]
unsafe impl BindGroups for Device {
    /// The counts of dynamic buffers are what fits the 64 words of a root signature.
    fn binding_limits(&self) -> BindingLimits {
        BindingLimits::default()
            .max_bind_groups(4)
            .max_uniform_buffers(MOST)
            .max_storage_buffers(MOST)
            .max_dynamic_storage_buffers(5)
            .max_sampled_textures(MOST)
            .max_storage_textures(MOST)
            .max_samplers(MOST)
            .max_uniform_size(64 << 10)
            .max_storage_size(1 << 31)
            .clip_distances(true)
            .primitive_index(true)
    }

    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        debug::lost(&self.0.raw).map_or_else(|| Ok(GroupLayout(entries.into()).into_id()), Err)
    }

    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId) {
        drop(unsafe { GroupLayout::take(layout) });
    }

    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        let groups: Vec<_> = groups.iter().map(|&group| unsafe { GroupLayout::get(group) }).collect();
        Layout::new(&self.0.raw, self.0.pipelines.ids_in_buffer, Some(&groups)).map(Layout::into_id)
    }

    unsafe fn destroy_pipeline_layout(&self, layout: PipelineLayoutId) {
        drop(unsafe { Layout::take(layout) });
    }

    unsafe fn create_bind_group(
        &self,
        layout: BindGroupLayoutId,
        resources: &[BindingResource],
    ) -> Result<BindGroupId> {
        let (layout, descriptors) = (unsafe { GroupLayout::get(layout) }, &self.0.descriptors);
        let count = layout.ranges(0).iter().map(|range| range.NumDescriptors).sum();
        let first = descriptors.buffers.take_run(count)?;
        let start = (count > 0).then(|| descriptors.table_at(first));
        let mut group = Group { table: (first, count), start, dynamic: Vec::new(), sampler_indices: None };
        unsafe { self.0.fill_group(&mut group, layout, resources) }.inspect_err(|_| self.0.release_group(&group))?;
        Ok(group.into_id())
    }

    unsafe fn destroy_bind_group(&self, group: BindGroupId) {
        self.0.release_group(&unsafe { Group::take(group) });
    }
}
