//! Bind groups: lists of resources, each of which is set at its own index of the argument tables.

use halcyte_hal::abi::groups;
use halcyte_hal::extension::*;
use halcyte_hal::*;
use objc2::rc::Retained;
use objc2_metal::*;

use crate::device::{Device, Id, Record, lock};
use crate::resource::View;

struct GroupLayout(Vec<BindGroupLayoutEntry>);

/// The order in which arrays hold what each stage has.
pub const STAGES: [Visibility; 3] = [Visibility::VERTEX, Visibility::FRAGMENT, Visibility::COMPUTE];

/// For each group, the index of each of its resources in each stage that sees it.
pub struct Layout(pub Vec<Vec<[Option<usize>; 3]>>);

pub struct Group(pub Vec<Resource>);

pub enum Resource {
    /// With whether it has a dynamic offset.
    Buffer(BufferRange, bool),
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
            if buffer.stride == 0 {
                let ends = buffer.attributes.iter().map(|each| each.offset + each.count * each.component.size());
                layout.setStride(ends.max().unwrap_or(4).next_multiple_of(4) as usize);
                layout.setStepFunction(MTLVertexStepFunction::Constant);
                layout.setStepRate(0);
            }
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
        let limits = BindingLimits::default().max_bind_groups(4).max_dynamic_uniform_buffers(12);
        // A stage has 128 textures, and 16 samplers. Of its 31 buffers, 20 are for groups.
        let limits = limits.max_dynamic_storage_buffers(8).max_sampled_textures(96).max_storage_textures(32);
        let limits = limits.clip_distances(true).primitive_index(true);
        limits.max_uniform_size(1 << 31).max_storage_size(1 << 31).sampled_storage(true)
    }

    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        self.0.check().map(|()| BindGroupLayoutId(GroupLayout(entries.into()).into_id()))
    }

    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId) {
        drop(unsafe { GroupLayout::take(layout.0) });
    }

    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        self.0.check()?;
        let (mut before, mut indices) = (STAGES.map(|_| Vec::new()), vec![Vec::new(); groups.len()]);
        for (group, indices) in groups.iter().zip(&mut indices) {
            for entry in &unsafe { GroupLayout::get(group.0) }.0 {
                let first: [_; 3] = std::array::from_fn(|stage| {
                    entry.visibility.contains(STAGES[stage]).then(|| {
                        let index = groups::msl_index(&before[stage], entry.ty) as usize;
                        before[stage].push(*entry);
                        index
                    })
                });
                indices.extend((0..entry.count as usize).map(|element| first.map(|first| Some(first? + element))));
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
                BindingResource::Buffer(range) => Some(Resource::Buffer(*range, entry.dynamic)),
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
