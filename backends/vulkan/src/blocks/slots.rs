//! Indices into a table of fixed size.

/// Gives out the indices below a limit, the most recently freed first, in constant time.
#[derive(Clone, Debug)]
pub struct SlotAllocator {
    free: Vec<u32>,
    next: u32,
    capacity: u32,
}

impl SlotAllocator {
    /// An allocator of the indices below `capacity`.
    pub fn new(capacity: u32) -> Self {
        Self { free: Vec::new(), next: 0, capacity }
    }

    /// An unused index, if there is one.
    #[inline]
    pub fn allocate(&mut self) -> Option<u32> {
        self.free.pop().or_else(|| {
            (self.next < self.capacity).then(|| {
                self.next += 1;
                self.next - 1
            })
        })
    }

    /// Takes back an index that is in use. Once all are back, they are given out in rising order again.
    #[inline]
    pub fn free(&mut self, slot: u32) {
        if self.used() <= 1 {
            self.free.clear();
            self.next = 0;
        } else {
            self.free.push(slot);
        }
    }

    /// How many indices are in use.
    #[inline]
    pub fn used(&self) -> u32 {
        self.next - self.free.len() as u32
    }

    /// How many indices there are.
    #[inline]
    pub fn capacity(&self) -> u32 {
        self.capacity
    }
}
