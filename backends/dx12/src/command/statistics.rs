//! Resolving statistics queries. Direct3D writes every counter, and the interface only those that were asked for.

use std::mem::offset_of;
use std::ops::Range;

use halcyte_hal::{BufferId, BufferRange, CommandList as _, QuerySetId, Statistics};
use windows::Win32::Graphics::Direct3D12::D3D12_QUERY_DATA_PIPELINE_STATISTICS as Native;

use super::CommandList;
use crate::barrier::{Resource, States, Step};
use crate::resource::{QuerySet, Record};

const OFFSETS: [(Statistics, usize); 5] = [
    (Statistics::VERTEX_INVOCATIONS, offset_of!(Native, VSInvocations)),
    (Statistics::CLIPPER_INPUTS, offset_of!(Native, CInvocations)),
    (Statistics::CLIPPER_OUTPUTS, offset_of!(Native, CPrimitives)),
    (Statistics::FRAGMENT_INVOCATIONS, offset_of!(Native, PSInvocations)),
    (Statistics::COMPUTE_INVOCATIONS, offset_of!(Native, CSInvocations)),
];

impl CommandList {
    /// Resolves the queries into their set's buffer, which is in `COMMON` at other times, and copies from there.
    pub(super) unsafe fn pick_statistics(
        &mut self,
        set: QuerySetId,
        counters: Statistics,
        queries: Range<u32>,
        (target, offset): (BufferId, u64),
    ) {
        let Some(results) = unsafe { QuerySet::get(set) }.statistics else { return };
        let change = |list: &mut Self, before, after| unsafe {
            list.step(Step::Transition { resource: Resource::Buffer(results), subresource: None, before, after });
            list.flush_steps();
        };
        let starts = (0..queries.len()).map(|index| index * size_of::<Native>());
        let wanted = OFFSETS.iter().filter(|(counter, _)| counters.contains(*counter));
        let words = starts.flat_map(|start| wanted.clone().map(move |(_, at)| (start + at) as u64));
        change(self, States::empty(), States::COPY_DEST);
        unsafe { self.resolve_queries(set, queries, results, 0) };
        change(self, States::COPY_DEST, States::COPY_SOURCE);
        for (from, to) in words.zip((offset..).step_by(8)) {
            unsafe { self.copy_buffer(BufferRange::new(results, from, 8), target, to) };
        }
        change(self, States::COPY_SOURCE, States::empty());
    }
}
