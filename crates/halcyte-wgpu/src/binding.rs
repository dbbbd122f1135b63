//! Descriptors of bind groups and pipeline layouts.

use crate::engine::{self, BindingResource, Result};
use crate::handles::{Handle, optional};
use crate::unsupported::{EXTERNAL_TEXTURES, lacks};

fn buffer<'a>(binding: &wgpu::BufferBinding<'a>) -> Result<engine::BufferBinding<'a>> {
    let size = binding.size.map(u64::from);
    Ok(engine::BufferBinding { buffer: binding.buffer.object()?, offset: binding.offset, size })
}

fn objects<'a, H: Handle>(handles: &[&'a H]) -> Result<Vec<&'a H::Object>> {
    handles.iter().map(|handle| handle.object()).collect()
}

fn entry<'a>(entry: &wgpu::BindGroupEntry<'a>) -> Result<engine::BindGroupEntry<'a>> {
    use wgpu::BindingResource as Theirs;
    let resource = match &entry.resource {
        Theirs::Buffer(binding) => BindingResource::Buffer(buffer(binding)?),
        Theirs::BufferArray(all) => BindingResource::BufferArray(all.iter().map(buffer).collect::<Result<_>>()?),
        Theirs::Sampler(sampler) => BindingResource::Sampler(sampler.object()?),
        Theirs::SamplerArray(samplers) => BindingResource::SamplerArray(objects(samplers)?),
        Theirs::TextureView(view) => BindingResource::TextureView(view.object()?),
        Theirs::TextureViewArray(views) => BindingResource::TextureViewArray(objects(views)?),
        Theirs::AccelerationStructure(tlas) => BindingResource::AccelerationStructure(tlas.object()?),
        Theirs::AccelerationStructureArray(all) => BindingResource::AccelerationStructureArray(objects(all)?),
        _ => return Err(lacks(EXTERNAL_TEXTURES)),
    };
    Ok(engine::BindGroupEntry { binding: entry.binding, resource })
}

pub(crate) fn bind_group(device: &engine::Device, desc: &wgpu::BindGroupDescriptor<'_>) -> Result<engine::BindGroup> {
    let entries = &desc.entries.iter().map(entry).collect::<Result<Vec<_>>>()?;
    let layout = desc.layout.object()?;
    Ok(device.create_bind_group(&engine::BindGroupDescriptor { label: desc.label, layout, entries }))
}

pub(crate) fn pipeline_layout(
    device: &engine::Device,
    desc: &wgpu::PipelineLayoutDescriptor<'_>,
) -> Result<engine::PipelineLayout> {
    Ok(device.create_pipeline_layout(&engine::PipelineLayoutDescriptor {
        label: desc.label,
        bind_group_layouts: &desc.bind_group_layouts.iter().copied().map(optional).collect::<Result<Vec<_>>>()?,
        immediate_size: desc.immediate_size,
    }))
}
