//! Tells the program when a built-in kernel has had to clamp a count that the GPU wrote.
//!
//! The kernels count each clamp in a small buffer, one for each queue. An encoder that ran any of them ends by copying
//! that buffer to the host, which compares the counts with those that it has already reported. So a replay needs no
//! work on the host, and a program with no indirect commands pays nothing.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::core::Core;
use super::lifetimes::Native;
use super::queue::index;
use crate::hal::{self, Access, Barrier, BufferRange, CommandList, Memory};
use crate::{Queue, Result, error, lock};

const DISPATCH: &str = "an indirect dispatch";
const MESH_DRAW: &str = "an indirect mesh draw";
const DRAW: &str = "an indirect draw";
const TRACE: &str = "an indirect trace of rays";

/// The command and the number of each kind of clamp, in the order of `Clamp` in `builtin.slang`.
const KINDS: [(&str, &str); 17] = [
    (DISPATCH, "the number of workgroups along x"),
    (DISPATCH, "the number of workgroups along y"),
    (DISPATCH, "the number of workgroups along z"),
    (DISPATCH, "the number of workgroups (see `DeviceDesc::max_indirect_workgroups`)"),
    (MESH_DRAW, "the number of workgroups along x"),
    (MESH_DRAW, "the number of workgroups along y"),
    (MESH_DRAW, "the number of workgroups along z"),
    (MESH_DRAW, "the number of workgroups (see `DeviceDesc::max_indirect_workgroups`)"),
    (DRAW, "the count of draws"),
    (DRAW, "the end of its range of indices"),
    (DRAW, "the number of vertices or of instances, whose ids must fit in 32 bits,"),
    (DRAW, "the number of vertices times instances (see `DeviceDesc::max_indirect_vertices`)"),
    ("a build of a bottom level", "the number of vertices that an index needs"),
    (TRACE, "the number of invocations along x"),
    (TRACE, "the number of invocations along y"),
    (TRACE, "the number of invocations along z"),
    (TRACE, "the number of invocations (see `Encoder::trace_rays_indirect`)"),
];

/// The words of a report: for each kind its count, then for each the last value, then the last limit, then the stamp.
const STAMP: usize = 3 * KINDS.len();
pub(crate) const SIZE: u64 = (4 * (STAMP as u64 + 1)).next_multiple_of(16);

/// The clamps of one queue.
pub(crate) struct ClampReport {
    pub buffer: hal::Buffer,
    copy: hal::Buffer,
    /// Kernels write this along with a clamp. Until the first copy arrives, the host's buffer holds anything else.
    pub stamp: u32,
    reported: [AtomicU32; KINDS.len()],
}

/// A report for each queue, made on first use. There are none where the program allows clamping.
pub(crate) type ClampReports = Option<[OnceLock<ClampReport>; 3]>;

impl ClampReport {
    fn new(core: &Core, queue: Queue) -> hal::Result<Self> {
        let create = |memory| {
            // SAFETY: the size is a small multiple of 16.
            let buffer =
                unsafe { core.hal().create_buffer(&hal::BufferDesc::new(SIZE).memory(memory).label("clamps")) };
            buffer.inspect(|buffer| lock(&core.permanent).push(Native::Buffer(*buffer)))
        };
        let (buffer, copy) = (create(Memory::Device)?, create(Memory::Readback)?);
        core.zero_new_buffer(queue, BufferRange::new(buffer.id, 0, SIZE));
        let stamp = RandomState::new().hash_one(core.id) as u32 | 1;
        Ok(Self { buffer, copy, stamp, reported: Default::default() })
    }

    /// Records an encoder's `last` barrier, and then the copy to the host.
    ///
    /// # Safety
    ///
    /// The list is recording for the report's queue, outside a pass, and `last` leaves everything at rest.
    pub unsafe fn copy_to_host(&self, list: &mut dyn CommandList, last: Option<Barrier<'_>>) {
        let mut last = last.unwrap_or(Barrier::new(Access::empty(), Access::empty()));
        last.before |= Access::COMPUTE_WRITE;
        last.after |= Access::COPY_READ;
        // An encoder that continues from this one starts with no barrier, and may write both buffers again.
        let next = Access::HOST_READ | Access::COPY_WRITE | Access::COMPUTE_WRITE;
        // SAFETY: the caller's promise, and both buffers live as long as the device.
        unsafe {
            list.barrier(&last);
            list.copy_buffer(BufferRange::new(self.buffer.id, 0, SIZE), self.copy.id, 0);
            list.barrier(&Barrier::new(Access::COPY_READ | Access::COPY_WRITE, next));
        }
    }

    #[inline(never)]
    fn check(&self, core: &Core) -> Result<()> {
        let Some(mapped) = self.copy.mapped else { return Ok(()) };
        // SAFETY: the range is the whole of a readback buffer, and a barrier for the host follows each copy.
        unsafe { core.hal().invalidate(self.copy.id, 0..SIZE) }.map_err(|error| core.fail("a readback", error))?;
        // SAFETY: each word is inside the mapping. A later copy may be under way, and either value will do.
        let word = |index: usize| unsafe { mapped.cast::<u32>().add(index).read_volatile() };
        if word(STAMP) != self.stamp {
            return Ok(());
        }
        // One command can cause several kinds. The first stands for all, so that the call succeeds when repeated.
        let is_new = |&kind: &usize| {
            let (count, reported) = (word(kind), &self.reported[kind]);
            reported.load(Ordering::Relaxed) != count && reported.swap(count, Ordering::Relaxed) != count
        };
        (0..KINDS.len()).filter(is_new).min().map_or(Ok(()), |kind| {
            let ((command, what), [value, limit]) = (KINDS[kind], [1, 2].map(|row| word(row * KINDS.len() + kind)));
            Err(error::Clamped { command, what, value, limit }.into())
        })
    }
}

impl Core {
    /// The report of a queue, unless the program allows clamping.
    pub fn clamp_report(&self, queue: Queue) -> Result<Option<&ClampReport>> {
        let Some(cell) = self.builtins.clamps.as_ref().map(|reports| &reports[index(queue)]) else { return Ok(None) };
        if cell.get().is_none() {
            let report = ClampReport::new(self, queue).map_err(|error| self.fail("an indirect command", error))?;
            // If another thread was first, this one is merely never used.
            cell.get_or_init(|| report);
        }
        Ok(cell.get())
    }

    /// Fails if finished work was clamped since the last such failure.
    #[inline]
    pub fn check_clamps(&self) -> Result<()> {
        self.builtins.clamps.iter().flatten().filter_map(OnceLock::get).try_for_each(|report| report.check(self))
    }
}
