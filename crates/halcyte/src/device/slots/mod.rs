//! The table through which shaders resolve stored references. It changes only by copies on the main queue.

mod allocator;

use allocator::Allocator;

use super::core::Core;
use super::lifetimes::Garbage;
use crate::hal::abi::{self, Slot};
use crate::hal::{self, Queue};
use crate::sync::lock;

pub(crate) struct Slots {
    allocator: Allocator,
    /// Changes for the next submit to make, in order.
    pub updates: Vec<(u32, Slot)>,
    /// A holder that stays open until then, and so keeps alive what the table still points to.
    pub holder: Option<u64>,
}

impl Default for Slots {
    fn default() -> Self {
        let allocator = Allocator::new(abi::FIRST_FREE_SLOT..abi::SLOT_COUNT, abi::MAX_GENERATION);
        Self { allocator, updates: Vec::new(), holder: None }
    }
}

impl Core {
    /// Reserves a slot, and gives the two words of a reference to it. It resolves once it is published.
    pub fn reserve_slot(&self, kind: u8) -> hal::Result<[u32; 2]> {
        let limit = (abi::SLOT_COUNT - abi::FIRST_FREE_SLOT).into();
        let slot = lock(&self.slots).allocator.allocate();
        let (slot, generation) = slot.ok_or(hal::Error::Exhausted { what: "slots for stored references", limit })?;
        Ok([slot, abi::tag(generation, kind)])
    }

    pub fn publish_slot(&self, [slot, tag]: [u32; 2], location: u64, bytes: u32) {
        self.update_slot(&mut lock(&self.slots), slot, Slot { location, bytes, tag });
    }

    /// Clears a slot, and destroys what it pointed to once the GPU has seen that.
    pub fn release_slot(&self, slot: u32, garbage: Garbage) {
        let mut slots = lock(&self.slots);
        self.update_slot(&mut slots, slot, Slot::default());
        slots.allocator.free(slot);
        self.retire(garbage);
    }

    fn update_slot(&self, slots: &mut Slots, slot: u32, entry: Slot) {
        slots.holder.get_or_insert_with(|| lock(&self.lifetimes).open());
        slots.updates.push((slot, entry));
        self.queue(Queue::Main).mark_pending();
    }
}
