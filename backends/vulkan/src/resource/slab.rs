//! Small buffers, cut from large native ones with no call to the driver.
//!
//! A slab is one native buffer in equal slots whose size is a power of two, and holds the record of each slot. So
//! creating a small buffer takes one short lock and allocates nothing.

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::Mutex;

use halcyte_hal::{BufferId, Memory, MemoryHint};

use super::{BufferRecord, Origin};
use crate::blocks::SlotAllocator;
use crate::lock;

/// The largest buffer that is cut from a slab.
const LARGEST: u64 = 64 << 10;
const SIZES: usize = LARGEST.ilog2() as usize + 1;

/// The slabs of one kind of memory and one size of slot.
#[derive(Clone, Copy)]
pub struct Class {
    index: usize,
    slot: u64,
}

impl Class {
    #[inline]
    pub fn of(size: u64, memory: Memory) -> Option<Self> {
        // The host's slots are whole cache lines and whole non-coherent atoms, so that neighbours never share one.
        let (kind, smallest) = match memory {
            Memory::Device => (0, 16),
            Memory::Upload => (1, 256),
            Memory::Readback => (2, 256),
            _ => return None,
        };
        let slot = (size <= LARGEST).then(|| size.max(smallest).next_power_of_two())?;
        Some(Self { index: kind * SIZES + slot.ilog2() as usize, slot })
    }

    pub fn slab_size(self) -> u64 {
        (self.slot * 4096).min(1 << 20)
    }
}

pub struct Slab {
    whole: BufferId,
    class: Class,
    /// The record of a slot belongs to whoever holds the slot.
    records: Box<[UnsafeCell<BufferRecord>]>,
    /// Touched only under the lock of the class.
    slots: UnsafeCell<SlotAllocator>,
}

#[derive(Default)]
struct Open {
    /// The slabs that have a free slot.
    slabs: Vec<NonNull<Slab>>,
    empty: usize,
}

// SAFETY: the slabs are on the heap, and what changes in them is guarded as their fields say.
unsafe impl Send for Open {}

pub struct Slabs {
    classes: [Mutex<Open>; 3 * SIZES],
    /// How many empty slabs a class keeps for reuse.
    keep: usize,
}

impl Slabs {
    pub fn new(hint: MemoryHint) -> Self {
        Self {
            classes: std::array::from_fn(|_| Mutex::default()),
            keep: if hint == MemoryHint::Thrift { 1 } else { 8 },
        }
    }

    /// The record of a free slot, now a buffer of `size`.
    #[inline]
    pub fn take(&self, class: Class, size: u64) -> Option<*mut BufferRecord> {
        let mut open = lock(&self.classes[class.index]);
        // SAFETY: a listed slab is alive, the lock is held, and a slot that was free has no other holder.
        unsafe {
            let slab = open.slabs.last()?.as_ref();
            let slots = &mut *slab.slots.get();
            let record = slab.records[slots.allocate()? as usize].get();
            open.empty -= usize::from(slots.used() == 1);
            if slots.used() == slots.capacity() {
                open.slabs.pop();
            }
            (*record).size = size;
            Some(record)
        }
    }

    /// Cuts up a live buffer of the class's slab size.
    pub unsafe fn add(&self, class: Class, whole: BufferId) {
        let count = class.slab_size() / class.slot;
        let slab = NonNull::from(Box::leak(Box::<Slab>::new_uninit())).cast::<Slab>();
        // SAFETY: the buffer is alive, each slot lies inside it, and `slab` is room for a `Slab`.
        unsafe {
            let of = BufferRecord::of(whole);
            let record = |slot: u64| {
                let offset = slot * class.slot;
                UnsafeCell::new(BufferRecord {
                    offset,
                    size: 0,
                    room: class.slot,
                    address: of.address + offset,
                    mapped: of.mapped.map(|start| start.add(offset as usize)),
                    origin: Origin::Slab(slab, slot as u32),
                    ..*of
                })
            };
            let slots = UnsafeCell::new(SlotAllocator::new(count as u32));
            slab.write(Slab { whole, class, records: (0..count).map(record).collect(), slots });
        }
        let mut open = lock(&self.classes[class.index]);
        open.slabs.push(slab);
        open.empty += 1;
    }

    /// Frees a slot that is in use. Returns the slab's native buffer, to destroy, if it is no longer wanted.
    #[inline]
    pub unsafe fn give_back(&self, slab: NonNull<Slab>, slot: u32) -> Option<BufferId> {
        // SAFETY: a slab with a slot in use is alive, and its slots are changed under the lock. An empty slab that is
        // off the list has no other holder.
        unsafe {
            let mut open = lock(&self.classes[slab.as_ref().class.index]);
            let slots = &mut *slab.as_ref().slots.get();
            if slots.used() == slots.capacity() {
                open.slabs.push(slab);
            }
            slots.free(slot);
            if slots.used() > 0 {
                return None;
            }
            if open.empty < self.keep {
                open.empty += 1;
                return None;
            }
            open.slabs.retain(|&other| other != slab);
            Some(Box::from_raw(slab.as_ptr()).whole)
        }
    }

    /// Gives up every empty slab, and returns their native buffers to destroy.
    pub fn trim(&self) -> Vec<BufferId> {
        let mut wholes = Vec::new();
        for class in &self.classes {
            let mut open = lock(class);
            // SAFETY: as in `give_back`.
            unsafe {
                let empty = open.slabs.extract_if(.., |slab| (*slab.as_ref().slots.get()).used() == 0);
                wholes.extend(empty.map(|slab| Box::from_raw(slab.as_ptr()).whole));
            }
            open.empty = 0;
        }
        wholes
    }
}
