//! Query sets, timestamps, and resolving them.

use wgpu::{BufferUsages as U, Features, QueryType};

use super::program::Program;
use super::side::Id;

#[derive(Clone, Copy)]
pub struct QuerySet {
    pub id: Id,
    pub timestamps: bool,
    pub count: u32,
    /// Where it is resolved. Results are not the same from run to run, so no other buffer gets them.
    pub results: Id,
}

/// The size of a buffer of results.
pub const RESULTS: u64 = 512 + 24;

/// The timestamps of a pass: a set, and the indices for its beginning and its end.
pub type Timestamps = Option<(Id, Option<u32>, Option<u32>)>;

impl Program<'_> {
    pub fn any_query_set(&mut self) -> Option<()> {
        let timestamps = self.rng.bool();
        self.create_query_set(timestamps).map(drop)
    }

    fn create_query_set(&mut self, timestamps: bool) -> Option<QuerySet> {
        let (id, results, count) = (self.id(), self.id(), self.rng.u32(2..6));
        let count = self.or(count, &[4097]);
        let step = step!(CreateQuerySet, "create_query_set"(id, timestamps, count, results), |side| {
            let ty = if timestamps { QueryType::Timestamp } else { QueryType::Occlusion };
            side.put(id, side.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count }));
            let buffer = side.buffer(RESULTS, U::QUERY_RESOLVE | U::COPY_SRC | U::COPY_DST, false);
            side.queue.write_buffer(&buffer, 256, &[1; 24]);
            side.put(results, buffer);
        });
        self.create(id, step);
        let set = QuerySet { id, timestamps, count, results };
        self.objects.query_sets.push(set);
        Some(set)
    }

    pub fn query_set(&mut self, timestamps: bool) -> Option<QuerySet> {
        (!timestamps || self.has(Features::TIMESTAMP_QUERY)).then_some(())?;
        // Stock wgpu refuses some uses of a destroyed set before the submit, so none is chosen.
        let wrong = self.flaw();
        let found =
            self.find(|all| &all.query_sets, |it, set| it.is_usable(set.id) && (set.timestamps == timestamps) != wrong);
        found.or_else(|| self.intact(|it| it.create_query_set(timestamps)))
    }

    pub fn query(&mut self, set: QuerySet) -> u32 {
        let index = self.rng.u32(..set.count);
        self.or(index, &[set.count, u32::MAX])
    }

    pub fn pass_timestamps(&mut self) -> Timestamps {
        self.one_in(5).then_some(())?;
        let set = self.query_set(true)?;
        let first = self.query(set);
        // Stock wgpu resets all that lies between the two, so they are neighbours.
        let second = Some(if first == 0 { 1 } else { first - 1 });
        let indices = self.one_of(&[(Some(first), second), (Some(first), None), (None, Some(first))]);
        let (beginning, end) = self.or(indices, &[(None, None), (Some(first), Some(first))]);
        Some((set.id, beginning, end))
    }

    pub fn write_timestamp(&mut self) -> Option<()> {
        let set = self.query_set(self.has(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS))?;
        let (index, encoder, set) = (self.query(set), self.encoder(), set.id);
        (self.has(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) || self.flaw()).then_some(())?;
        let step = step!(WriteTimestamp, "write_timestamp"(encoder, set, index), |side| {
            let set = side.get(set)?;
            side.encoder(encoder)?.write_timestamp(&set, index);
        });
        self.record(encoder, step)
    }

    pub fn resolve(&mut self) -> Option<()> {
        let timestamps = self.one_in(3);
        let set = self.query_set(timestamps)?;
        let range = self.part(set.count);
        let offset = self.multiple(256, RESULTS.saturating_sub(8 * range.len() as u64));
        let range = self.or(range, &[0..set.count + 1, set.count..set.count, 0..0]);
        let offset = self.or(offset, &[offset + 8, 512, 768, u64::MAX - 255]);
        let buffer = if self.flaw() { self.buffer(U::COPY_DST, RESULTS)?.id } else { set.results };
        let (encoder, set) = (self.encoder(), set.id);
        let step = step!(Resolve, "resolve"(encoder, set, range, buffer, offset), |side| {
            let (set, buffer) = (side.get(set)?, side.get(buffer)?);
            side.encoder(encoder)?.resolve_query_set(&set, range.clone(), &buffer, offset);
        });
        self.record(encoder, step)
    }
}
