//! The commands of passes and bundles.

use std::ffi::c_void;
use std::ops::Range;

use engine::{Result, wgt};

use crate::abi::*;
use crate::encoder::{buffer, query_set};
use crate::object::*;
use crate::pass::Color;

/// Runs a command whose arguments may use `?`. If one is refused, that fails the pass or the bundle.
macro_rules! record {
    ($encoder:ident.$command:ident($($arg:expr),*)) => {
        $encoder.record(|raw| {
            raw.$command($($arg),*);
            Ok(())
        })
    };
}

#[inline]
fn range(what: &str, first: u32, count: u32) -> Result<Range<u32>> {
    let end = first.checked_add(count).ok_or_else(|| error!(OutOfRange, "{count} {what} from {first} pass 32 bits"))?;
    Ok(first..end)
}

/// The commands that all three encoders have.
macro_rules! common {
    ($encoder:ident, $pipeline:ident) => {{
        methods!(impl $encoder {
            fn SetPipeline(&self, pipeline: Ptr<$pipeline>) {
                record!(self.set_pipeline(pipeline.required("the pipeline")?));
            }

            fn SetBindGroup(&self, index: u32, group: Ptr<BindGroup>, count: usize, offsets: Ptr<u32>) {
                // SAFETY: C gave the count with the pointer.
                let offsets = unsafe { offsets.slice("dynamic offsets", count) };
                record!(self.set_bind_group(index, group.optional().map(|group| &group.state), offsets?));
            }

            fn SetImmediates(&self, offset: u32, data: Ptr<c_void>, size: usize) {
                // SAFETY: C gave the size with the pointer.
                let data = unsafe { data.bytes(size) };
                record!(self.set_immediates(offset, data?));
            }

            fn PushDebugGroup(&self, label: StringView) {
                record!(self.push_debug_group(label.label().unwrap_or_default()));
            }

            fn PopDebugGroup(&self) {
                record!(self.pop_debug_group());
            }

            fn InsertDebugMarker(&self, label: StringView) {
                record!(self.insert_debug_marker(label.label().unwrap_or_default()));
            }
        });
        METHODS
    }};
}

/// The commands of render passes and of bundles.
macro_rules! draws {
    ($encoder:ident) => {{
        methods!(impl $encoder {
            fn SetVertexBuffer(&self, slot: u32, vertices: Ptr<Buffer>, offset: u64, size: u64) {
                let vertices = vertices.optional().map(|vertices| &vertices.raw);
                record!(self.set_vertex_buffer(slot, vertices, offset, sized(size)));
            }

            fn SetIndexBuffer(&self, indices: Ptr<Buffer>, format: Enum<wgt::IndexFormat>, offset: u64, size: u64) {
                record!(self.set_index_buffer(buffer(&indices)?, format.required()?, offset, sized(size)));
            }

            fn Draw(&self, vertices: u32, instances: u32, first_vertex: u32, first_instance: u32) {
                let instances = range("instances", first_instance, instances);
                self.count_draws(1);
                record!(self.draw(range("vertices", first_vertex, vertices)?, instances?));
            }

            fn DrawIndexed(&self, indices: u32, instances: u32, first_index: u32, base: i32, first_instance: u32) {
                let instances = range("instances", first_instance, instances);
                self.count_draws(1);
                record!(self.draw_indexed(range("indices", first_index, indices)?, base, instances?));
            }

            fn DrawIndirect(&self, records: Ptr<Buffer>, offset: u64) {
                self.count_draws(1);
                record!(self.draw_indirect(buffer(&records)?, offset));
            }

            fn DrawIndexedIndirect(&self, records: Ptr<Buffer>, offset: u64) {
                self.count_draws(1);
                record!(self.draw_indexed_indirect(buffer(&records)?, offset));
            }
        });
        METHODS
    }};
}

/// The commands of passes of either kind.
macro_rules! queries {
    ($encoder:ident) => {{
        methods!(impl $encoder {
            fn WriteTimestamp(&self, set: Ptr<QuerySet>, index: u32) {
                record!(self.write_timestamp(query_set(&set)?, index));
            }

            fn BeginPipelineStatisticsQuery(&self, set: Ptr<QuerySet>, index: u32) {
                record!(self.begin_pipeline_statistics_query(query_set(&set)?, index));
            }

            fn EndPipelineStatisticsQuery(&self) {
                record!(self.end_pipeline_statistics_query());
            }
        });
        METHODS
    }};
}

pub const ALL_METHODS: &[&[Export]] = &[
    METHODS,
    common!(ComputePassEncoder, ComputePipeline),
    common!(RenderPassEncoder, RenderPipeline),
    common!(RenderBundleEncoder, RenderPipeline),
    draws!(RenderPassEncoder),
    draws!(RenderBundleEncoder),
    queries!(ComputePassEncoder),
    queries!(RenderPassEncoder),
];

methods!(
    impl ComputePassEncoder {
        fn DispatchWorkgroups(&self, x: u32, y: u32, z: u32) {
            record!(self.dispatch_workgroups(x, y, z));
        }

        fn DispatchWorkgroupsIndirect(&self, counts: Ptr<Buffer>, offset: u64) {
            record!(self.dispatch_workgroups_indirect(buffer(&counts)?, offset));
        }
    }

    impl RenderPassEncoder {
        fn SetViewport(&self, x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32) {
            record!(self.set_viewport(x, y, width, height, min_depth, max_depth));
        }

        fn SetScissorRect(&self, x: u32, y: u32, width: u32, height: u32) {
            record!(self.set_scissor_rect(x, y, width, height));
        }

        fn SetBlendConstant(&self, color: Ptr<Color>) {
            record!(self.set_blend_constant(color.required("the blend constant")?.get()?));
        }

        fn SetStencilReference(&self, reference: u32) {
            record!(self.set_stencil_reference(reference));
        }

        fn BeginOcclusionQuery(&self, index: u32) {
            record!(self.begin_occlusion_query(index));
        }

        fn EndOcclusionQuery(&self) {
            record!(self.end_occlusion_query());
        }

        fn ExecuteBundles(&self, count: usize, bundles: Ptr<Ptr<RenderBundle>>) {
            self.record(|pass| {
                // SAFETY: C gave the count with the pointer.
                let bundles = unsafe { bundles.slice("bundles", count) }?;
                for bundle in bundles {
                    self.count_draws(bundle.required("a bundle")?.draws);
                }
                pass.execute_bundles(bundles.iter().filter_map(|bundle| Some(&bundle.optional()?.raw)));
                Ok(())
            });
        }

        fn MultiDrawIndirect(&self, records: Ptr<Buffer>, offset: u64, count: u32) {
            self.count_draws(1);
            record!(self.multi_draw_indirect(buffer(&records)?, offset, count, None));
        }

        fn MultiDrawIndexedIndirect(&self, records: Ptr<Buffer>, offset: u64, count: u32) {
            self.count_draws(1);
            record!(self.multi_draw_indexed_indirect(buffer(&records)?, offset, count, None));
        }

        fn MultiDrawIndirectCount(&self, records: Ptr<Buffer>, offset: u64, count: Ptr<Buffer>, at: u64, most: u32) {
            self.count_draws(1);
            record!(self.multi_draw_indirect(buffer(&records)?, offset, most, Some((buffer(&count)?, at))));
        }

        fn MultiDrawIndexedIndirectCount(
            &self,
            records: Ptr<Buffer>,
            offset: u64,
            count: Ptr<Buffer>,
            at: u64,
            most: u32,
        ) {
            self.count_draws(1);
            record!(self.multi_draw_indexed_indirect(buffer(&records)?, offset, most, Some((buffer(&count)?, at))));
        }
    }
);
