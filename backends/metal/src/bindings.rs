//! Bind groups: lists of resources, each of which is set at its own index of the argument tables.

use halcyte_hal::abi::groups;
use halcyte_hal::extension::*;
use halcyte_hal::*;
use objc2::rc::Retained;
use objc2_metal::*;

use crate::device::{Device, Id, Record, lock};
use crate::resource::View;

struct GroupLayout(Vec<BindGroupLayoutEntry>);

/// For each group, the index of each of its resources.
pub struct Layout(pub Vec<Vec<usize>>);

pub struct Group(pub Vec<Resource>);

pub enum Resource {
    /// With its offset, and whether a dynamic one is added to that.
    Buffer(BufferId, u64, bool),
    Texture(Id<dyn MTLTexture>),
    Sampler(Id<dyn MTLSamplerState>),
}

impl Record for GroupLayout {}
impl Record for Layout {}
impl Record for Group {}

pub fn vertex_descriptor(buffers: &[VertexBufferLayout<'_>]) -> Retained<MTLVertexDescriptor> {
    let descriptor = MTLVertexDescriptor::new();
    for (buffer, index) in buffers.iter().zip(groups::MSL_VERTEX_BUFFERS as usize..) {
        // SAFETY: the interface's limits on slots, locations and strides are within Metal's.
        unsafe {
            let layout = descriptor.layouts().objectAtIndexedSubscript(index);
            layout.setStride(buffer.stride as usize);
            layout.setStepFunction(if buffer.per_instance {
                MTLVertexStepFunction::PerInstance
            } else {
                MTLVertexStepFunction::PerVertex
            });
            for attribute in buffer.attributes {
                let native = descriptor.attributes().objectAtIndexedSubscript(attribute.location as usize);
                native.setFormat(vertex_format(attribute));
                native.setOffset(attribute.offset as usize);
                native.setBufferIndex(index);
            }
        }
    }
    descriptor
}

fn vertex_format(attribute: &VertexAttribute) -> MTLVertexFormat {
    use {MTLVertexFormat as F, VertexComponent::*};
    let by_count = match attribute.component {
        Uint8 => [F::UChar, F::UChar2, F::UChar3, F::UChar4],
        Sint8 => [F::Char, F::Char2, F::Char3, F::Char4],
        Unorm8 => [F::UCharNormalized, F::UChar2Normalized, F::UChar3Normalized, F::UChar4Normalized],
        Snorm8 => [F::CharNormalized, F::Char2Normalized, F::Char3Normalized, F::Char4Normalized],
        Uint16 => [F::UShort, F::UShort2, F::UShort3, F::UShort4],
        Sint16 => [F::Short, F::Short2, F::Short3, F::Short4],
        Unorm16 => [F::UShortNormalized, F::UShort2Normalized, F::UShort3Normalized, F::UShort4Normalized],
        Snorm16 => [F::ShortNormalized, F::Short2Normalized, F::Short3Normalized, F::Short4Normalized],
        Float16 => [F::Half, F::Half2, F::Half3, F::Half4],
        Uint32 => [F::UInt, F::UInt2, F::UInt3, F::UInt4],
        Sint32 => [F::Int, F::Int2, F::Int3, F::Int4],
        Float32 => [F::Float, F::Float2, F::Float3, F::Float4],
        Unorm10_10_10_2 => [F::UInt1010102Normalized; 4],
        Unorm8Bgra => [F::UChar4Normalized_BGRA; 4],
        _ => [F::Invalid; 4],
    };
    by_count[attribute.count as usize - 1]
}

// SAFETY: the records only hold what they are given, for a submit to set.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each block passes on its method's own contract")]
unsafe impl BindGroups for Device {
    fn binding_limits(&self) -> BindingLimits {
        let limits = BindingLimits::default().max_bind_groups(MAX_BIND_GROUPS as u32).max_dynamic_uniform_buffers(12);
        limits.max_uniform_size(1 << 31).max_storage_size(1 << 31)
    }

    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        self.0.check().map(|()| BindGroupLayoutId(GroupLayout(entries.into()).into_id()))
    }

    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId) {
        drop(unsafe { GroupLayout::take(layout.0) });
    }

    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        self.0.check()?;
        let (mut before, mut indices) = (Vec::new(), vec![Vec::new(); groups.len()]);
        for (group, indices) in groups.iter().zip(&mut indices) {
            for entry in &unsafe { GroupLayout::get(group.0) }.0 {
                indices.extend((groups::msl_index(&before, entry.ty) as usize..).take(entry.count as usize));
                before.push(*entry);
            }
        }
        Ok(PipelineLayoutId(Layout(indices).into_id()))
    }

    unsafe fn destroy_pipeline_layout(&self, layout: PipelineLayoutId) {
        drop(unsafe { Layout::take(layout.0) });
    }

    unsafe fn create_bind_group(
        &self,
        layout: BindGroupLayoutId,
        resources: &[BindingResource],
    ) -> Result<BindGroupId> {
        let entries = BindGroupLayoutEntry::each_resource(&unsafe { GroupLayout::get(layout.0) }.0);
        let resolve = |(entry, resource): (&BindGroupLayoutEntry, &BindingResource)| {
            let found = match resource {
                BindingResource::Buffer(range) => Some(Resource::Buffer(range.buffer, range.offset, entry.dynamic)),
                BindingResource::Texture(view) => unsafe { View::get(view.0) }.raw.clone().map(Resource::Texture),
                BindingResource::Sampler(desc) => {
                    lock(&self.0.samplers).get(desc).map(|sampler| Resource::Sampler(sampler.raw.clone()))
                }
                _ => None,
            };
            found.ok_or_else(|| Error::Unsupported(format!("{resource:?} in a bind group")))
        };
        self.0.run(|| Ok(BindGroupId(Group(entries.zip(resources).map(resolve).collect::<Result<_>>()?).into_id())))
    }

    unsafe fn destroy_bind_group(&self, group: BindGroupId) {
        objc2::rc::autoreleasepool(|_| drop(unsafe { Group::take(group.0) }));
    }
}
