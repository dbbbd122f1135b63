//! Holds back a run of draws that differ only in their arguments and ranges, and records it as few native calls.
//!
//! The first draws of a run go straight to the list, so short runs cost a counter. Later ones are kept as rows of the
//! table that the pipeline's [merged form](halcyte_shader::MergedCode::draws) reads. Whatever else is recorded in the pass ends the run first.

use super::arguments::Inline;
use crate::device::core::Core;
use crate::device::staging::StagingBelt;
use crate::hal::abi::INLINE_ARGS_SIZE;
use crate::hal::{CommandList, DrawRange, MultiDraw, PipelineId};
use crate::pipeline::{Merged, Pipeline};

/// How many draws of a run go straight to the list.
const LEAD: u32 = 16;
/// The fewest that repay changing the pipeline and back.
const FEWEST: usize = 16;
/// The most that are held, whose rows then fit the processor's first cache.
const MOST: usize = 256;
/// The fewest repeats of a range that repay a call of their own.
const FEWEST_REPEATS: usize = 16;
/// The mean number of vertices above which the GPU takes so long over a draw that the host's time is no gain, and loading
/// the arguments may be a loss.
const MOST_VERTICES: u64 = 4096;
/// The longest row: the inline bytes, and a first instance.
const ROW: usize = INLINE_ARGS_SIZE + 16;

/// Whether a draw is indexed, and its number of instances, which is not 0. Only draws of one instance are merged: some
/// drivers make the first instance of every draw of a multi-draw before any second one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct DrawKind(u64);

impl DrawKind {
    const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(indexed: bool, instance_count: u32) -> Self {
        Self(u64::from(indexed) << 32 | u64::from(instance_count))
    }

    #[inline(always)]
    fn indexed(self) -> bool {
        self.0 >> 32 != 0
    }

    #[inline(always)]
    fn instance_count(self) -> u32 {
        self.0 as u32
    }
}

pub(crate) struct DrawRun {
    /// That of the draws that can join, or none while draws go straight to the list.
    kind: DrawKind,
    /// How many more go straight to the list.
    lead: u32,
    plain: PipelineId,
    merged: Merged,
    /// The rows of the draws that are held, and from `end` on at least one [`ROW`] more.
    rows: Vec<u8>,
    end: usize,
    /// The range and the first instance of each. They have room for [`MOST`] while draws can join.
    ranges: Vec<DrawRange>,
    first_instances: Vec<u32>,
    /// Whether the list's last draws were merged ones of this pipeline.
    is_merging: bool,
}

impl DrawRun {
    pub fn new() -> Self {
        Self {
            kind: DrawKind::NONE,
            lead: LEAD,
            plain: PipelineId(0),
            merged: Merged::NONE,
            rows: vec![0; ROW],
            end: 0,
            ranges: Vec::new(),
            first_instances: Vec::new(),
            is_merging: false,
        }
    }

    /// Forgets the run, and any draws that are held.
    #[inline]
    pub fn reset(&mut self) {
        (self.kind, self.lead, self.end, self.is_merging) = (DrawKind::NONE, LEAD, 0, false);
        self.ranges.clear();
        self.first_instances.clear();
    }

    /// Where the inline bytes of the next draw go. They stay there through a [`flush`](Self::flush).
    #[inline(always)]
    pub fn next_args(&mut self) -> &mut Inline {
        // SAFETY: `rows` has that room. It is only written with initialised bytes.
        unsafe { &mut *self.rows.as_mut_ptr().add(self.end).cast() }
    }

    /// Records a draw, now or later, whose `len` inline bytes are in [`next_args`](Self::next_args).
    ///
    /// # Safety
    ///
    /// It is valid as a draw of the list, which is in a pass. The run has been [ended](Self::end) since any draw of
    /// another pipeline, and [flushed](Self::flush) before any other command of the list.
    #[inline(always)]
    pub unsafe fn draw(
        &mut self,
        to: Output<'_>,
        pipeline: &Pipeline,
        len: usize,
        kind: DrawKind,
        (range, first_instance): (DrawRange, u32),
    ) {
        // SAFETY: passed on to the caller. A run that is full has been recorded.
        unsafe {
            let Output { core, list, belt } = to;
            if kind != self.kind {
                self.lead = self.lead.wrapping_sub(1);
                if self.lead < LEAD || !self.start(Output { core, list, belt }, pipeline, len, kind) {
                    let args = std::slice::from_raw_parts(self.rows.as_ptr(), len);
                    let instances = [first_instance, kind.instance_count()];
                    return range.record(list, pipeline.id, args, kind.indexed(), instances);
                }
            }
            if self.hold(range, first_instance) == MOST {
                self.record(Output { core, list, belt });
            }
        }
    }

    /// Whether a draw of this kind would only be [held](Self::hold).
    #[inline(always)]
    pub fn has_room(&self, kind: DrawKind) -> bool {
        kind == self.kind && self.ranges.len() < MOST - 1
    }

    /// Holds a draw, and gives the number that are held.
    ///
    /// # Safety
    ///
    /// As for [`draw`](Self::draw). It is of the run's kind, and fewer than [`MOST`] are held.
    #[inline(always)]
    pub unsafe fn hold(&mut self, range: DrawRange, first_instance: u32) -> usize {
        // SAFETY: `start` has made room for the rows, and none is longer than `ROW`.
        unsafe {
            let (count, row) = (self.ranges.len(), self.rows.as_mut_ptr().add(self.end));
            row.add(self.merged.args_size).cast::<u32>().write_unaligned(first_instance);
            self.end += self.merged.stride;
            self.ranges.as_mut_ptr().add(count).write(range);
            self.ranges.set_len(count + 1);
            self.first_instances.as_mut_ptr().add(count).write(first_instance);
            self.first_instances.set_len(count + 1);
            count + 1
        }
    }

    /// Lets draws of this kind join from now on, if it can.
    #[inline(never)]
    unsafe fn start(&mut self, to: Output<'_>, pipeline: &Pipeline, len: usize, kind: DrawKind) -> bool {
        self.lead = 0;
        if self.kind != DrawKind::NONE {
            // SAFETY: passed on to the caller.
            unsafe { self.flush(to) };
        }
        let merged = (self.lead == 0 && kind.instance_count() == 1).then(|| pipeline.merged()).flatten();
        let Some(merged) = merged.filter(|merged| merged.args_size <= len) else {
            self.reset();
            return false;
        };
        assert!(merged.args_size <= INLINE_ARGS_SIZE && merged.stride <= ROW);
        if self.ranges.capacity() == 0 {
            self.rows.resize((MOST + 1) * ROW, 0);
            self.ranges.reserve(MOST);
            self.first_instances.reserve(MOST);
        }
        (self.kind, self.plain, self.merged) = (kind, pipeline.id, merged);
        true
    }

    /// Records the draws that are held, before the list gets another command. After a long run, the next is held from
    /// its first draw.
    ///
    /// # Safety
    ///
    /// The list is the one that the draws were for.
    #[inline(always)]
    pub unsafe fn flush(&mut self, to: Output<'_>) {
        if self.kind == DrawKind::NONE {
            self.lead = LEAD;
        } else if self.end > 0 {
            // SAFETY: passed on to the caller.
            unsafe { self.record(to) };
        }
    }

    /// As [`flush`](Self::flush), before a draw of another pipeline or of another sort, or the end of the pass.
    #[inline(always)]
    pub unsafe fn end(&mut self, to: Output<'_>) {
        self.lead = LEAD;
        if self.kind != DrawKind::NONE {
            // SAFETY: passed on to the caller.
            unsafe { self.record(to) };
            self.reset();
        }
    }

    /// As [`end`](Self::end), with a call for each draw, which needs no memory.
    #[inline(always)]
    pub unsafe fn end_plainly(&mut self, list: &mut dyn CommandList) {
        if self.kind != DrawKind::NONE {
            // SAFETY: passed on to the caller.
            unsafe { self.record_plain(list) };
            self.reset();
        }
    }

    #[inline(never)]
    unsafe fn record(&mut self, Output { core, list, belt }: Output<'_>) {
        let (count, rows) = (self.ranges.len(), &self.rows[..self.end]);
        let vertices: u64 = self.ranges.iter().map(|range| u64::from(range.count)).sum();
        let is_light = vertices <= count as u64 * MOST_VERTICES;
        let pays = is_light && count >= if self.is_merging { 1 } else { FEWEST };
        // Where memory has run out, the draws are still made.
        let staged = pays.then(|| belt.stage(core, rows.len() as u64, 16).ok()).flatten();
        self.is_merging = staged.is_some();
        // SAFETY: each draw was valid, and the list's state is as it was then.
        unsafe {
            match staged {
                Some((table, bytes)) => {
                    bytes.copy_from_slice(rows);
                    self.record_merged(list, table.read_address);
                }
                None => self.record_plain(list),
            }
        }
        self.rows.copy_within(self.end..self.end + INLINE_ARGS_SIZE, 0);
        self.end = 0;
        self.ranges.clear();
        self.first_instances.clear();
        if count < FEWEST {
            self.reset();
        }
    }

    #[inline(never)]
    unsafe fn record_plain(&self, list: &mut dyn CommandList) {
        let Merged { args_size, stride, .. } = self.merged;
        for ((range, &first), row) in self.ranges.iter().zip(&self.first_instances).zip(self.rows.chunks(stride)) {
            // SAFETY: it was valid, and these are all of the inline bytes that its shaders read.
            unsafe { range.record(list, self.plain, &row[..args_size], self.kind.indexed(), [first, 1]) };
        }
    }

    /// Repeats of a range become instances, which also save the GPU's time, and what lies between them a multi-draw.
    unsafe fn record_merged(&self, list: &mut dyn CommandList, table: u64) {
        let (Merged { id, stride, .. }, kind) = (self.merged, self.kind);
        let args = |row: usize| (table + (row * stride) as u64).to_le_bytes();
        let multi_draw = |list: &mut dyn CommandList, rows: std::ops::Range<usize>| {
            let draws = MultiDraw::new(&self.ranges[rows.clone()], stride as u32).indexed(kind.indexed());
            if !rows.is_empty() {
                // SAFETY: a pipeline has a merged form only with the feature, and the table has these rows.
                unsafe { list.multi_draw(id, &args(rows.start), &draws) };
            }
        };
        let (mut recorded, mut row) = (0, 0);
        for repeats in self.ranges.chunk_by(PartialEq::eq) {
            if repeats.len() >= FEWEST_REPEATS {
                multi_draw(list, recorded..row);
                // SAFETY: the table has a row for each instance.
                unsafe { repeats[0].record(list, id, &args(row), kind.indexed(), [0, repeats.len() as u32]) };
                recorded = row + repeats.len();
            }
            row += repeats.len();
        }
        multi_draw(list, recorded..row);
    }
}

/// Where a run is recorded.
pub(crate) struct Output<'a> {
    pub core: &'a Core,
    pub list: &'a mut (dyn CommandList + 'static),
    pub belt: &'a mut StagingBelt,
}
