//! Which resources an open encoder has used, in a form that the thread which drops one can read.
//!
//! Each live resource has a small *tracker index*, and each open encoder a table with a byte for each index. A use
//! compares one byte, and the first use stores it. So recording takes no lock and counts no references.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, LazyLock};

/// A resource's position in usage tables. Past 65,536 live resources some share one, which only delays their freeing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackerIndex(u16);

impl TrackerIndex {
    /// An encoder that marks this may use anything: a frontend or native code records into it. What only a frontend
    /// can use has this index.
    pub const ANYTHING: Self = Self(0);
    /// An encoder that marks this follows stored references.
    pub const REFERENCES: Self = Self(1);
    /// Acceleration structures and their memory, since a use of one reaches others.
    pub const RAYS: Self = Self(2);
    /// What is not destroyed when it is dropped.
    pub const UNTRACKED: Self = Self(3);
    /// What no encoder can use.
    pub const NEVER_MARKED: Self = Self(4);
    const RESERVED: u32 = 5;
}

/// Tells a resource from all others that are not yet destroyed, unless it stands for a reserved index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrackerId(u32);

impl TrackerId {
    #[inline]
    pub fn index(self) -> TrackerIndex {
        const FIRST: u32 = TrackerIndex::RESERVED;
        let wrapped = || (FIRST + self.0 % ((1 << 16) - FIRST)) as u16;
        TrackerIndex(u16::try_from(self.0).unwrap_or_else(|_| wrapped()))
    }
}

impl From<TrackerIndex> for TrackerId {
    fn from(reserved: TrackerIndex) -> Self {
        Self(reserved.0.into())
    }
}

/// Hands out ids, and keeps them as few as the live resources.
#[derive(Default)]
pub(super) struct TrackerIds {
    count: u32,
    free: Vec<TrackerId>,
}

impl TrackerIds {
    #[inline]
    pub fn allocate(&mut self) -> TrackerId {
        self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            TrackerId(TrackerIndex::RESERVED + self.count - 1)
        })
    }

    #[inline]
    pub fn free(&mut self, id: TrackerId) {
        if id.0 >= TrackerIndex::RESERVED {
            self.free.push(id);
        }
    }

    /// How many indices have ever been in use.
    pub fn indices(&self) -> usize {
        (TrackerIndex::RESERVED + self.count).min(1 << 16) as usize
    }
}

#[repr(C)]
struct Table {
    /// Set while the encoder cannot leave a gap before its next command: in a render pass, and once it is being submitted.
    /// Whoever sets one of these two then reads the other, so at least one side sees both.
    gaps_blocked: AtomicBool,
    gap_wanted: AtomicBool,
    /// An index is marked if its byte is the generation, so a table is cleared only once in 255 encoders.
    marks: [AtomicU8; 1 << 16],
}

/// One encoder's usage table. Clones are the same table.
///
/// Marks need no ordering of their own: the marking thread borrows a handle, and the last drop of one acquires.
#[derive(Clone)]
pub struct UsageTable {
    table: Arc<Table>,
    generation: u8,
}

/// A table that nobody reads, for a recording, which holds references instead.
impl Default for UsageTable {
    fn default() -> Self {
        static UNREAD: LazyLock<UsageTable> = LazyLock::new(|| UsageTable { generation: 0, ..UsageTable::allocate() });
        UNREAD.clone()
    }
}

impl UsageTable {
    pub(super) fn allocate() -> Self {
        // SAFETY: it is nothing but atomic bytes.
        Self { table: unsafe { Arc::new_zeroed().assume_init() }, generation: 1 }
    }

    /// Unmarks everything, given that only the first `indices` can have been marked.
    pub(super) fn clear(&mut self, indices: usize) {
        self.table.gaps_blocked.store(false, Relaxed);
        self.table.gap_wanted.store(false, Relaxed);
        self.generation = self.generation.checked_add(1).unwrap_or_else(|| {
            self.table.marks[..indices].iter().for_each(|mark| mark.store(0, Relaxed));
            1
        });
    }

    #[inline(always)]
    pub fn mark(&self, index: TrackerIndex) {
        // The parts of a split pass share the table, and would take its cache lines from each other with every store.
        if !self.is_marked(index) {
            self.table.marks[usize::from(index.0)].store(self.generation, Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn is_marked(&self, index: TrackerIndex) -> bool {
        self.table.marks[usize::from(index.0)].load(Relaxed) == self.generation
    }

    /// Asks the encoder for a gap, and says whether that is sure to come before its next use of any resource.
    pub(super) fn ask_for_gap(&self) -> bool {
        self.table.gap_wanted.store(true, SeqCst);
        !self.table.gaps_blocked.load(SeqCst)
    }

    pub(super) fn gap_was_left(&self) {
        self.table.gap_wanted.store(false, Release);
    }

    /// Whether the encoder must leave a gap before its next command. A command that uses a resource which needs the gap
    /// got that resource after the request, and so sees it.
    #[inline(always)]
    pub fn wants_gap(&self) -> bool {
        self.table.gap_wanted.load(Relaxed)
    }

    /// Refuses requests for a gap from now on, and says whether one came first.
    #[inline]
    pub fn block_gaps(&self) -> bool {
        self.table.gaps_blocked.store(true, SeqCst);
        self.table.gap_wanted.load(SeqCst)
    }

    #[inline]
    pub fn allow_gaps(&self) {
        self.table.gaps_blocked.store(false, Release);
    }
}
