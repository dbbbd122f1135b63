//! The queue, and query sets.

use std::ffi::c_void;

use engine::{Result, wgt};

use crate::abi::*;
use crate::callbacks::{CANCELLED, QueueWorkDoneCallbackInfo};
use crate::encoder::{TexelCopyBufferLayout, TexelCopyTextureInfo, extent, texels};
use crate::events::Future;
use crate::object::{Buffer, CommandBuffer, Device, QuerySet, Queue};
use crate::texture::Extent3d;

structs!(
    struct QuerySetDescriptor {
        next_in_chain: Chain,
        label: StringView,
        r#type: Enum<QueryType>,
        count: u32,
    }

    struct QuerySetDescriptorExtras {
        chain: ChainedStruct,
        pipeline_statistics: Ptr<Enum<PipelineStatisticName>>,
        pipeline_statistic_count: usize,
    }
);

pub struct QueryState {
    pub raw: engine::QuerySet,
    kind: Enum<QueryType>,
    count: u32,
}

fn statistics(extras: Option<&QuerySetDescriptorExtras>) -> Result<wgt::PipelineStatisticsTypes> {
    let Some(extras) = extras else { return Ok(wgt::PipelineStatisticsTypes::empty()) };
    // SAFETY: the two fields belong together.
    let names = unsafe { extras.pipeline_statistics.slice("statistics", extras.pipeline_statistic_count) }?;
    names
        .iter()
        .map(|name| Ok(wgt::PipelineStatisticsTypes::from_bits_truncate(1 << name.required()? as u32)))
        .collect()
}

methods!(
    impl Device {
        fn CreateQuerySet(&self, desc: Ptr<QuerySetDescriptor>) -> Ptr<QuerySet> {
            let raw = self.create(&desc, engine::QuerySet::invalid, |desc| {
                let extras = desc.next_in_chain.only::<QuerySetDescriptorExtras>()?;
                let ty = match desc.r#type.required()? {
                    QueryType::Occlusion => wgt::QueryType::Occlusion,
                    QueryType::Timestamp => wgt::QueryType::Timestamp,
                    QueryType::PipelineStatistics => wgt::QueryType::PipelineStatistics(statistics(extras)?),
                };
                Ok(self.raw.create_query_set(&wgt::QuerySetDescriptor {
                    label: desc.label.label(),
                    ty,
                    count: desc.count,
                }))
            });
            let (kind, count) = desc.optional().map(|desc| (desc.r#type, desc.count)).unwrap_or_default();
            self.owner.handle(QueryState { raw, kind, count })
        }
    }

    impl QuerySet {
        fn Destroy(&self) {
            self.raw.destroy();
        }

        fn GetCount(&self) -> u32 {
            self.count
        }

        fn GetType(&self) -> Enum<QueryType> {
            self.kind
        }
    }

    impl Queue {
        fn Submit(&self, count: usize, commands: Ptr<Ptr<CommandBuffer>>) {
            self.SubmitForIndex(count, commands);
        }

        fn SubmitForIndex(&self, count: usize, commands: Ptr<Ptr<CommandBuffer>>) -> u64 {
            // SAFETY: C gave the count with the pointer.
            let commands = unsafe { commands.slice("command buffers", count) }.and_then(|commands| {
                commands.iter().try_for_each(|one| one.required("a command buffer").map(drop)).map(|()| commands)
            });
            let commands = self.owner.check(commands).unwrap_or_default();
            // A callback may release the queue.
            self.state.clone().submit(commands.iter().filter_map(|one| Some(&one.optional()?.state)))
        }

        fn OnSubmittedWorkDone(&self, callback: QueueWorkDoneCallbackInfo) -> Future {
            let promise = self.owner.promise(callback, |callback, outcome| match outcome {
                Some(()) => callback.call(QueueWorkDoneStatus::Success, ""),
                None => callback.call(QueueWorkDoneStatus::CallbackCancelled, CANCELLED),
            });
            let Some(promise) = promise else { return Future::default() };
            let future = promise.future;
            self.on_submitted_work_done(|| _ = promise.resolve(()));
            future
        }

        fn WriteBuffer(&self, buffer: Ptr<Buffer>, offset: u64, data: Ptr<c_void>, size: usize) {
            self.owner.check(buffer.required("the buffer to write").and_then(|buffer| {
                // SAFETY: C gave the size with the pointer.
                unsafe { data.bytes(size) }.map(|data| self.write_buffer(&buffer.raw, offset, data))
            }));
        }

        fn WriteTexture(
            &self,
            target: Ptr<TexelCopyTextureInfo>,
            data: Ptr<c_void>,
            data_size: usize,
            layout: Ptr<TexelCopyBufferLayout>,
            size: Ptr<Extent3d>,
        ) {
            self.owner.check(texels(&target).and_then(|target| {
                // SAFETY: C gave the size with the pointer.
                let data = unsafe { data.bytes(data_size) }?;
                self.write_texture(target, data, layout.required("the data's layout")?.get(), extent(&size)?);
                Ok(())
            }));
        }

        fn GetTimestampPeriod(&self) -> f32 {
            self.timestamp_period()
        }

        /// The engine gives out no native handles, which null says.
        fn GetNativeMetalCommandQueue(&self) -> *mut c_void {
            std::ptr::null_mut()
        }
    }
);
