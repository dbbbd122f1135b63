//! Command encoders: copies, queries, and the start of each pass.

use wgpu::custom::*;
use wgpu::{BufferTransition, Extent3d, TexelCopyBufferInfo, TexelCopyTextureInfo, TextureTransition};

use crate::engine::{self, Result};
use crate::handles::{CommandBuffer, Handle, optional};
use crate::pass::{ComputePass, RenderPass};
use crate::ray;
use crate::unsupported::lacks;

#[derive(Debug)]
pub(crate) struct CommandEncoder(pub engine::CommandEncoder);

pub(crate) fn texels(info: TexelCopyTextureInfo<'_>) -> Result<engine::TexelCopyTextureInfo<'_>> {
    let TexelCopyTextureInfo { texture, mip_level, origin, aspect } = info;
    Ok(engine::TexelCopyTextureInfo { texture: texture.object()?, mip_level, origin, aspect })
}

fn rows(info: TexelCopyBufferInfo<'_>) -> Result<engine::TexelCopyBufferInfo<'_>> {
    Ok(engine::TexelCopyBufferInfo { buffer: info.buffer.object()?, layout: info.layout })
}

/// wgpu has a type of timestamp writes for each kind of pass, with the same fields.
macro_rules! timestamp_writes {
    ($desc:ident) => {
        match &$desc.timestamp_writes {
            Some(writes) => Some(engine::PassTimestampWrites {
                query_set: writes.query_set.object()?,
                beginning_of_pass_write_index: writes.beginning_of_pass_write_index,
                end_of_pass_write_index: writes.end_of_pass_write_index,
            }),
            None => None,
        }
    };
}

fn color<'a>(attachment: &wgpu::RenderPassColorAttachment<'a>) -> Result<engine::RenderPassColorAttachment<'a>> {
    Ok(engine::RenderPassColorAttachment {
        view: attachment.view.object()?,
        depth_slice: attachment.depth_slice,
        resolve_target: optional(attachment.resolve_target)?,
        ops: attachment.ops,
    })
}

fn depth_stencil<'a>(
    attachment: &wgpu::RenderPassDepthStencilAttachment<'a>,
) -> Result<engine::RenderPassDepthStencilAttachment<'a>> {
    let wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops } = *attachment;
    Ok(engine::RenderPassDepthStencilAttachment { view: view.object()?, depth_ops, stencil_ops })
}

/// More than any device has, so the engine refuses a list that is cut to this.
const TOO_MANY_COLORS: usize = wgpu::hal::MAX_COLOR_ATTACHMENTS + 1;

impl CommandEncoder {
    fn compute_pass(&self, desc: &wgpu::ComputePassDescriptor<'_>) -> Result<engine::ComputePass> {
        let timestamp_writes = timestamp_writes!(desc);
        Ok(self.0.begin_compute_pass(&engine::ComputePassDescriptor { label: desc.label, timestamp_writes }))
    }

    fn render_pass(&self, desc: &wgpu::RenderPassDescriptor<'_>) -> Result<engine::RenderPass> {
        let mut colors = [const { None }; TOO_MANY_COLORS];
        for (ours, theirs) in colors.iter_mut().zip(desc.color_attachments) {
            *ours = theirs.as_ref().map(color).transpose()?;
        }
        Ok(self.0.begin_render_pass(&engine::RenderPassDescriptor {
            label: desc.label,
            color_attachments: &colors[..desc.color_attachments.len().min(TOO_MANY_COLORS)],
            depth_stencil_attachment: desc.depth_stencil_attachment.as_ref().map(depth_stencil).transpose()?,
            timestamp_writes: timestamp_writes!(desc),
            occlusion_query_set: optional(desc.occlusion_query_set)?,
            multiview_mask: desc.multiview_mask,
        }))
    }
}

impl CommandEncoderInterface for CommandEncoder {
    fn copy_buffer_to_buffer(
        &self,
        source: &DispatchBuffer,
        source_offset: u64,
        target: &DispatchBuffer,
        target_offset: u64,
        size: Option<u64>,
    ) {
        record!(self.copy_buffer_to_buffer(source.object()?, source_offset, target.object()?, target_offset, size));
    }

    fn copy_buffer_to_texture(
        &self,
        source: TexelCopyBufferInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: Extent3d,
    ) {
        record!(self.copy_buffer_to_texture(rows(source)?, texels(target)?, size));
    }

    fn copy_texture_to_buffer(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyBufferInfo<'_>,
        size: Extent3d,
    ) {
        record!(self.copy_texture_to_buffer(texels(source)?, rows(target)?, size));
    }

    fn copy_texture_to_texture(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: Extent3d,
    ) {
        record!(self.copy_texture_to_texture(texels(source)?, texels(target)?, size));
    }

    fn begin_compute_pass(&self, desc: &wgpu::ComputePassDescriptor<'_>) -> DispatchComputePass {
        DispatchComputePass::custom(ComputePass(self.compute_pass(desc).unwrap_or_else(|error| {
            self.0.fail(error);
            self.0.begin_compute_pass(&Default::default())
        })))
    }

    fn begin_render_pass(&self, desc: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass {
        DispatchRenderPass::custom(RenderPass(self.render_pass(desc).unwrap_or_else(|error| {
            self.0.fail(error);
            self.0.begin_render_pass(&Default::default())
        })))
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        DispatchCommandBuffer::custom(CommandBuffer(self.0.finish()))
    }

    fn clear_texture(&self, texture: &DispatchTexture, range: &wgpu::ImageSubresourceRange) {
        record!(self.clear_texture(texture.object()?, range));
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, offset: u64, size: Option<u64>) {
        record!(self.clear_buffer(buffer.object()?, offset, size));
    }

    fn insert_debug_marker(&self, label: &str) {
        self.0.insert_debug_marker(label);
    }

    fn push_debug_group(&self, label: &str) {
        self.0.push_debug_group(label);
    }

    fn pop_debug_group(&self) {
        self.0.pop_debug_group();
    }

    fn write_timestamp(&self, set: &DispatchQuerySet, index: u32) {
        record!(self.write_timestamp(set.object()?, index));
    }

    fn resolve_query_set(&self, set: &DispatchQuerySet, first: u32, count: u32, target: &DispatchBuffer, offset: u64) {
        record!(self.resolve_query_set(set.object()?, first, count, target.object()?, offset));
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        self.0.fail(lacks("native builds of acceleration structures"));
    }

    fn build_acceleration_structures<'a>(
        &self,
        bottoms: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        tops: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        record!(self.build_acceleration_structures(
            &bottoms.map(ray::bottom).collect::<Result<Vec<_>>>()?,
            &tops.map(ray::top).collect::<Result<Vec<_>>>()?
        ));
    }

    // A hint for batching barriers, or for native interop. The engine places its own.
    fn transition_resources<'a>(
        &mut self,
        _: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTexture>>,
    ) {
    }
}
