//! The commands of passes and render bundles.

use std::ops::Range;

use wgpu::custom::*;
use wgpu::{BufferSize, BufferTransition, TextureTransition};

use crate::engine;
use crate::handles::{Handle, RenderBundle, optional};
use crate::unsupported::{MESH, lacks};

#[derive(Debug)]
pub(crate) struct ComputePass(pub engine::ComputePass);

#[derive(Debug)]
pub(crate) struct RenderPass(pub engine::RenderPass);

#[derive(Debug)]
pub(crate) struct RenderBundleEncoder(pub engine::RenderBundleEncoder);

impl Drop for ComputePass {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Drop for RenderPass {
    fn drop(&mut self) {
        self.0.end();
    }
}

/// The commands that all three have.
macro_rules! binding_commands {
    ($pipeline:ty) => {
        fn set_pipeline(&mut self, pipeline: &$pipeline) {
            record!(self.set_pipeline(pipeline.object()?));
        }

        fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
            record!(self.set_bind_group(index, optional(group)?, offsets));
        }

        fn set_immediates(&mut self, offset: u32, data: &[u8]) {
            self.0.set_immediates(offset, data);
        }
    };
}

/// The commands that both kinds of pass have.
macro_rules! pass_commands {
    () => {
        fn insert_debug_marker(&mut self, label: &str) {
            self.0.insert_debug_marker(label);
        }

        fn push_debug_group(&mut self, label: &str) {
            self.0.push_debug_group(label);
        }

        fn pop_debug_group(&mut self) {
            self.0.pop_debug_group();
        }

        fn begin_pipeline_statistics_query(&mut self, set: &DispatchQuerySet, index: u32) {
            record!(self.begin_pipeline_statistics_query(set.object()?, index));
        }

        fn end_pipeline_statistics_query(&mut self) {
            self.0.end_pipeline_statistics_query();
        }

        fn write_timestamp(&mut self, set: &DispatchQuerySet, index: u32) {
            record!(self.write_timestamp(set.object()?, index));
        }
    };
}

/// The commands that render passes and bundles have.
macro_rules! draw_commands {
    () => {
        fn set_index_buffer(
            &mut self,
            buffer: &DispatchBuffer,
            format: wgpu::IndexFormat,
            offset: u64,
            size: Option<BufferSize>,
        ) {
            record!(self.set_index_buffer(buffer.object()?, format, offset, size.map(u64::from)));
        }

        fn set_vertex_buffer(
            &mut self,
            slot: u32,
            buffer: Option<&DispatchBuffer>,
            offset: u64,
            size: Option<BufferSize>,
        ) {
            record!(self.set_vertex_buffer(slot, optional(buffer)?, offset, size.map(u64::from)));
        }

        fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
            self.0.draw(vertices, instances);
        }

        fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) {
            self.0.draw_indexed(indices, base_vertex, instances);
        }

        fn draw_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
            record!(self.draw_indirect(buffer.object()?, offset));
        }

        fn draw_indexed_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
            record!(self.draw_indexed_indirect(buffer.object()?, offset));
        }
    };
}

impl ComputePassInterface for ComputePass {
    binding_commands!(DispatchComputePipeline);
    pass_commands!();

    fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.0.dispatch_workgroups(x, y, z);
    }

    fn dispatch_workgroups_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        record!(self.dispatch_workgroups_indirect(buffer.object()?, offset));
    }

    // A hint. The engine places its own barriers.
    fn transition_resources<'a>(
        &mut self,
        _: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTextureView>>,
    ) {
    }
}

impl RenderPassInterface for RenderPass {
    binding_commands!(DispatchRenderPipeline);
    pass_commands!();
    draw_commands!();

    fn set_blend_constant(&mut self, color: wgpu::Color) {
        self.0.set_blend_constant(color);
    }

    fn set_scissor_rect(&mut self, x: u32, y: u32, width: u32, height: u32) {
        self.0.set_scissor_rect(x, y, width, height);
    }

    fn set_viewport(&mut self, x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32) {
        self.0.set_viewport(x, y, width, height, min_depth, max_depth);
    }

    fn set_stencil_reference(&mut self, reference: u32) {
        self.0.set_stencil_reference(reference);
    }

    fn multi_draw_indirect(&mut self, buffer: &DispatchBuffer, offset: u64, count: u32) {
        record!(self.multi_draw_indirect(buffer.object()?, offset, count, None));
    }

    fn multi_draw_indexed_indirect(&mut self, buffer: &DispatchBuffer, offset: u64, count: u32) {
        record!(self.multi_draw_indexed_indirect(buffer.object()?, offset, count, None));
    }

    fn multi_draw_indirect_count(
        &mut self,
        buffer: &DispatchBuffer,
        offset: u64,
        counter: &DispatchBuffer,
        counter_offset: u64,
        most: u32,
    ) {
        record!(self.multi_draw_indirect(buffer.object()?, offset, most, Some((counter.object()?, counter_offset))));
    }

    fn multi_draw_indexed_indirect_count(
        &mut self,
        buffer: &DispatchBuffer,
        offset: u64,
        counter: &DispatchBuffer,
        counter_offset: u64,
        most: u32,
    ) {
        record!(self.multi_draw_indexed_indirect(
            buffer.object()?,
            offset,
            most,
            Some((counter.object()?, counter_offset))
        ));
    }

    fn draw_mesh_tasks(&mut self, _: u32, _: u32, _: u32) {
        self.0.fail(lacks(MESH));
    }

    fn draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64) {
        self.0.fail(lacks(MESH));
    }

    fn multi_draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64, _: u32) {
        self.0.fail(lacks(MESH));
    }

    fn multi_draw_mesh_tasks_indirect_count(&mut self, _: &DispatchBuffer, _: u64, _: &DispatchBuffer, _: u64, _: u32) {
        self.0.fail(lacks(MESH));
    }

    fn begin_occlusion_query(&mut self, index: u32) {
        self.0.begin_occlusion_query(index);
    }

    fn end_occlusion_query(&mut self) {
        self.0.end_occlusion_query();
    }

    fn execute_bundles(&mut self, bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>) {
        let mut refused = None;
        self.0.execute_bundles(bundles.map_while(|bundle| bundle.object().map_err(|error| refused = Some(error)).ok()));
        if let Some(error) = refused {
            self.0.fail(error);
        }
    }
}

impl RenderBundleEncoderInterface for RenderBundleEncoder {
    binding_commands!(DispatchRenderPipeline);
    draw_commands!();

    fn finish(mut self, desc: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        DispatchRenderBundle::custom(RenderBundle(self.0.finish(desc.label)))
    }

    fn finish_boxed(self: Box<Self>, desc: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        self.finish(desc)
    }
}
