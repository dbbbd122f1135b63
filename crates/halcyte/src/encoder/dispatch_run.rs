//! Records a run of small, independent dispatches of one pipeline and size as few native ones.
//!
//! The first of a run go straight to the list. Later ones write their arguments into the table of the pipeline's
//! [merged form](halcyte_shader::MergedCode::dispatches). A barrier, or any other command, ends the run first.

use crate::device::core::Core;
use crate::device::staging::StagingBelt;
use crate::hal::CommandList;
use crate::pipeline::{Merged, Pipeline};

/// How many dispatches of a run go straight to the list.
const LEAD: u32 = 16;
/// The most in one native dispatch.
const MOST: u32 = 1024;
/// A dispatch of more workgroups keeps the GPU busy for longer than the host, and is best with its arguments inline.
const MOST_WORKGROUPS: u32 = 64;

pub(crate) struct DispatchRun {
    /// The serial of its pipeline, and the workgroups of each dispatch.
    key: (u64, [u32; 3]),
    /// How many dispatches of the run the list has.
    recorded: u32,
    /// How many it has yet to get, and how many more their table has room for.
    held: u32,
    room: u32,
    merged: Merged,
    /// The table's address, and the host's address of its next row.
    table: u64,
    next_row: *mut u8,
}

// SAFETY: the pointer is to staging memory of the same recorder, and is followed only through `&mut self`.
unsafe impl Send for DispatchRun {}
// SAFETY: as above.
unsafe impl Sync for DispatchRun {}

impl DispatchRun {
    pub fn new() -> Self {
        Self {
            key: (0, [0; 3]),
            recorded: 0,
            held: 0,
            room: 0,
            merged: Merged::NONE,
            table: 0,
            next_row: std::ptr::null_mut(),
        }
    }

    /// Records a dispatch, now or later.
    ///
    /// # Safety
    ///
    /// It is valid as a dispatch of the list. The run is [ended](Self::end) before any other command of the list, and
    /// before the belt is flushed or reset.
    #[inline(always)]
    pub unsafe fn dispatch(
        &mut self,
        (core, list, belt): (&Core, &mut dyn CommandList, &mut StagingBelt),
        pipeline: &Pipeline,
        args: &[u8],
        groups: [u32; 3],
    ) {
        // SAFETY: passed on to the caller. A row has room for the arguments that the shader reads.
        unsafe {
            if self.key != (pipeline.serial, groups) {
                self.end(list);
                self.key = (pipeline.serial, groups);
            }
            if self.room == 0 && (self.recorded < LEAD || !self.next_table((core, list, belt), pipeline)) {
                self.recorded += 1;
                return list.dispatch(pipeline.id, args, groups);
            }
            self.next_row.copy_from_nonoverlapping(args.as_ptr(), args.len().min(self.merged.stride));
            (self.next_row, self.held, self.room) =
                (self.next_row.add(self.merged.stride), self.held + 1, self.room - 1);
        }
    }

    /// Tables double in size, so that a run which ends early has wasted little.
    #[inline(never)]
    unsafe fn next_table(
        &mut self,
        (core, list, belt): (&Core, &mut dyn CommandList, &mut StagingBelt),
        pipeline: &Pipeline,
    ) -> bool {
        let (rows, [x, y, z]) = ((2 * (self.recorded + self.held)).min(MOST), self.key.1);
        // SAFETY: passed on to the caller.
        unsafe { self.end(list) };
        let is_small = z == 1 && x.saturating_mul(y) <= MOST_WORKGROUPS;
        let Some(merged) = is_small.then(|| pipeline.merged()).flatten() else { return false };
        // Where memory has run out, the dispatches are still made.
        let Ok((table, bytes)) = belt.stage(core, u64::from(rows) * merged.stride as u64, 16) else { return false };
        (self.merged, self.table, self.next_row) = (merged, table.read_address, bytes.as_mut_ptr());
        (self.recorded, self.room) = (LEAD, rows);
        true
    }

    /// Gives the list all dispatches so far.
    ///
    /// # Safety
    ///
    /// The list is the one that they were for.
    #[inline(always)]
    pub unsafe fn end(&mut self, list: &mut dyn CommandList) {
        self.recorded = 0;
        if self.held > 0 {
            let ([x, y, _], layers) = (self.key.1, std::mem::take(&mut self.held));
            self.room = 0;
            // SAFETY: each was valid, none depends on another, and the table has a row for each layer.
            unsafe { list.dispatch(self.merged.id, &self.table.to_le_bytes(), [x, y, layers]) };
        }
    }
}
