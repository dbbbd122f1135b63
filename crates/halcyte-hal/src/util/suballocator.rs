//! Cuts small buffers from large ones, by two-level segregated fit (TLSF).

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{DeviceDesc, MemoryHint, Result};

/// Every offset and size is a multiple of this.
const GRANULE: u32 = 16;
/// Each power of two is divided among 2³ bins.
const BIN_BITS: u32 = 3;
const BINS: usize = 128;
const NONE: u32 = u32::MAX;

/// Part of a block, from [`Suballocator::allocate`].
#[derive(Debug)]
pub struct Suballocation {
    /// Where it starts in its block.
    pub offset: u64,
    /// Its size, rounded up to its alignment.
    pub size: u64,
    node: u32,
}

/// Hands out ranges of equally large blocks, each a `B`, in constant time. Any thread may use it.
///
/// Ranges of all sizes share the blocks, and free neighbours merge, so the holes that one size leaves serve another.
/// Ranges that are allocated in a row mostly lie in a row, and can be zeroed by one command.
#[derive(Debug)]
pub struct Suballocator<B> {
    block_size: u32,
    /// How many empty blocks it keeps for reuse.
    spare_blocks: usize,
    state: Mutex<State<B>>,
}

/// A range of a block, free or not. The links are positions in `nodes`, or `NONE`.
#[derive(Clone, Copy, Debug)]
struct Node {
    block: u32,
    offset: u32,
    size: u32,
    free: bool,
    /// Its neighbours in the block.
    before: u32,
    after: u32,
    /// Its neighbours in its bin, if it is free.
    previous: u32,
    next: u32,
}

#[derive(Debug)]
struct State<B> {
    blocks: Vec<Option<B>>,
    unused_blocks: Vec<u32>,
    empty_blocks: usize,
    nodes: Vec<Node>,
    unused_nodes: Vec<u32>,
    /// The first free node of each bin, and a bit for each bin that has one.
    bins: [u32; BINS],
    occupied: u128,
}

/// The bin of a free range. Sizes rise with the bins.
#[inline]
fn bin(size: u32) -> usize {
    let granules = size / GRANULE;
    let shift = (granules | 1).ilog2().saturating_sub(BIN_BITS);
    ((shift << BIN_BITS) + (granules >> shift)).min(BINS as u32 - 1) as usize
}

impl<B: Clone> Suballocator<B> {
    /// An allocator with no blocks yet. Their size is a power of two, from 4 KiB to 8 MiB.
    pub fn new(block_size: u32, desc: &DeviceDesc<'_>) -> Self {
        assert!(block_size.is_power_of_two() && (4 << 10..=8 << 20).contains(&block_size));
        let frugal = desc.memory_hint == MemoryHint::Thrift || desc.memory_budget.is_some();
        let state = State {
            blocks: Vec::new(),
            unused_blocks: Vec::new(),
            empty_blocks: 0,
            nodes: Vec::new(),
            unused_nodes: Vec::new(),
            bins: [NONE; BINS],
            occupied: 0,
        };
        let spare_blocks = if frugal { 1 } else { (16 << 20) / block_size as usize };
        Self { block_size, spare_blocks, state: Mutex::new(state) }
    }

    /// The size of the largest range that it hands out: an eighth of a block.
    #[inline]
    pub fn max_size(&self) -> u64 {
        (self.block_size / 8).into()
    }

    /// Allocates at most [`max_size`](Self::max_size) bytes, at a multiple of a power of two from 16 to 512.
    ///
    /// # Errors
    ///
    /// Those of `create`, which is given the size of a block if none has room. No lock is held while it runs.
    #[inline]
    pub fn allocate(
        &self,
        size: u64,
        alignment: u32,
        mut create: impl FnMut(u64) -> Result<B>,
    ) -> Result<(B, Suballocation)> {
        assert!(size <= self.max_size() && alignment.is_power_of_two() && (GRANULE..=512).contains(&alignment));
        let size = align(size.max(1) as u32, alignment);
        let mut state = self.lock();
        loop {
            if let Some(node) = state.find(size, alignment) {
                return Ok(state.take(node, size, alignment, self.block_size));
            }
            drop(state);
            let block = create(self.block_size.into())?;
            state = self.lock();
            state.add_block(block, self.block_size);
        }
    }

    /// Frees one of its ranges, once. It returns the range's block, to destroy, if that is no longer wanted.
    #[inline]
    pub fn free(&self, allocation: &Suballocation) -> Option<B> {
        let mut state = self.lock();
        let mut node = allocation.node;
        let Node { before, after, .. } = state.nodes[node as usize];
        if state.is_free(after) {
            state.unlink(after);
            state.merge(node, after);
        }
        if state.is_free(before) {
            state.unlink(before);
            state.merge(before, node);
            node = before;
        }
        if state.nodes[node as usize].size == self.block_size {
            if state.empty_blocks == self.spare_blocks {
                return state.remove_block(node);
            }
            state.empty_blocks += 1;
        }
        state.link(node);
        None
    }

    /// Gives up every empty block, to destroy.
    pub fn trim(&self) -> Vec<B> {
        let (mut state, mut blocks) = (self.lock(), Vec::new());
        let mut node = state.bins[bin(self.block_size)];
        while let Some(&Node { size, next, .. }) = state.nodes.get(node as usize) {
            if size == self.block_size {
                state.unlink(node);
                blocks.extend(state.remove_block(node));
            }
            node = next;
        }
        state.empty_blocks = 0;
        blocks
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State<B>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[inline]
fn align(value: u32, alignment: u32) -> u32 {
    (value + alignment - 1) & !(alignment - 1)
}

impl<B: Clone> State<B> {
    #[inline]
    fn is_free(&self, node: u32) -> bool {
        self.nodes.get(node as usize).is_some_and(|node| node.free)
    }

    /// A free node with room: the first of the size's own bin if it fits, or else one from a bin where all do.
    #[inline]
    fn find(&self, size: u32, alignment: u32) -> Option<u32> {
        let first = self.bins[bin(size)];
        let fits = |node: &Node| align(node.offset, alignment) + size <= node.offset + node.size;
        if self.nodes.get(first as usize).is_some_and(fits) {
            return Some(first);
        }
        let larger = self.occupied & !1 << bin(size + alignment - GRANULE);
        self.bins.get(larger.trailing_zeros() as usize).copied()
    }

    #[inline]
    fn take(&mut self, mut node: u32, size: u32, alignment: u32, block_size: u32) -> (B, Suballocation) {
        self.unlink(node);
        let Node { block, offset: start, size: room, .. } = self.nodes[node as usize];
        self.empty_blocks -= usize::from(room == block_size);
        let offset = align(start, alignment);
        if offset > start {
            let padding = node;
            node = self.split(padding, offset - start);
            self.link(padding);
        }
        if offset + size < start + room {
            let rest = self.split(node, size);
            self.link(rest);
        }
        let block = self.blocks[block as usize].clone().expect("a block stays while it has a node");
        (block, Suballocation { offset: offset.into(), size: size.into(), node })
    }

    /// Shortens a node that is in no bin to `size`, and returns a new one for the rest.
    #[inline]
    fn split(&mut self, node: u32, size: u32) -> u32 {
        let old = self.nodes[node as usize];
        let rest = Node { offset: old.offset + size, size: old.size - size, before: node, ..old };
        let rest = insert(&mut self.nodes, &mut self.unused_nodes, rest);
        if let Some(after) = self.nodes.get_mut(old.after as usize) {
            after.before = rest;
        }
        self.nodes[node as usize] = Node { size, after: rest, ..old };
        rest
    }

    /// Adds a node to the one before it. Neither is in a bin.
    #[inline]
    fn merge(&mut self, first: u32, second: u32) {
        let Node { size, after, .. } = self.nodes[second as usize];
        self.nodes[first as usize].size += size;
        self.nodes[first as usize].after = after;
        if let Some(after) = self.nodes.get_mut(after as usize) {
            after.before = first;
        }
        self.unused_nodes.push(second);
    }

    #[inline]
    fn link(&mut self, node: u32) {
        let entry = &mut self.nodes[node as usize];
        let bin = bin(entry.size);
        let next = std::mem::replace(&mut self.bins[bin], node);
        (entry.free, entry.previous, entry.next) = (true, NONE, next);
        if let Some(next) = self.nodes.get_mut(next as usize) {
            next.previous = node;
        }
        self.occupied |= 1 << bin;
    }

    #[inline]
    fn unlink(&mut self, node: u32) {
        let Node { size, previous, next, .. } = self.nodes[node as usize];
        self.nodes[node as usize].free = false;
        if let Some(next) = self.nodes.get_mut(next as usize) {
            next.previous = previous;
        }
        if let Some(previous) = self.nodes.get_mut(previous as usize) {
            previous.next = next;
        } else {
            self.bins[bin(size)] = next;
            self.occupied &= !(u128::from(next == NONE) << bin(size));
        }
    }

    #[cold]
    fn add_block(&mut self, block: B, size: u32) {
        let block = insert(&mut self.blocks, &mut self.unused_blocks, Some(block));
        let node = Node { block, offset: 0, size, free: false, before: NONE, after: NONE, previous: NONE, next: NONE };
        let node = insert(&mut self.nodes, &mut self.unused_nodes, node);
        self.link(node);
        self.empty_blocks += 1;
    }

    /// Removes the block of a node that is all of it, and in no bin.
    fn remove_block(&mut self, node: u32) -> Option<B> {
        let block = self.nodes[node as usize].block;
        self.unused_nodes.push(node);
        self.unused_blocks.push(block);
        self.blocks[block as usize].take()
    }
}

/// Puts a value in an unused position, or in a new one.
#[inline]
fn insert<T>(values: &mut Vec<T>, unused: &mut Vec<u32>, value: T) -> u32 {
    if let Some(position) = unused.pop() {
        values[position as usize] = value;
        return position;
    }
    values.push(value);
    values.len() as u32 - 1
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::Error;

    fn thrifty(block_size: u32) -> Suballocator<u32> {
        Suballocator::new(block_size, &DeviceDesc::default().memory_hint(MemoryHint::Thrift))
    }

    #[test]
    fn live_ranges_are_aligned_and_apart_and_every_block_comes_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for block_size in [4 << 10, 64 << 10, 8 << 20] {
            let (allocator, created) = (thrifty(block_size), Cell::new(0));
            let (mut live, mut returned) = (Vec::<(u32, Suballocation)>::new(), 0);
            for step in 0..20_000 {
                if live.is_empty() || rng.u32(..10) < if step / 500 % 2 == 0 { 6 } else { 3 } {
                    let (size, alignment) = (rng.u64(..=allocator.max_size()) >> rng.u32(..4), 16 << rng.u32(..6));
                    let (block, new) =
                        allocator.allocate(size, alignment, |_| Ok(created.replace(created.get() + 1))).unwrap();
                    let end = new.offset + new.size;
                    assert!(
                        new.offset.is_multiple_of(alignment.into()) && new.size >= size && end <= block_size.into()
                    );
                    let apart = |old: &Suballocation| old.offset + old.size <= new.offset || end <= old.offset;
                    assert!(live.iter().all(|(other, old)| *other != block || apart(old)));
                    live.push((block, new));
                } else if let Some(block) = allocator.free(&live.swap_remove(rng.usize(..live.len())).1) {
                    assert!(live.iter().all(|(other, _)| *other != block));
                    returned += 1;
                }
            }
            returned += live.iter().filter_map(|(_, old)| allocator.free(old)).count() as u32;
            assert_eq!((created.get() - returned, allocator.trim().len(), allocator.trim().len()), (1, 1, 0));
        }
    }

    #[test]
    fn the_holes_of_one_size_serve_another_and_a_failed_block_changes_nothing() {
        let (allocator, full) = (thrifty(1 << 20), |_| Err(Error::OutOfMemory));
        assert_eq!(allocator.allocate(16, 16, full).unwrap_err(), Error::OutOfMemory);
        let large: Vec<_> = (0..31).map(|_| allocator.allocate(32_769, 16, |_| Ok(0)).unwrap().1).collect();
        assert!(large.iter().zip(0..).all(|(range, index)| range.offset == index * 32_784));
        assert!(large.iter().enumerate().all(|(index, range)| index % 16 == 0 || allocator.free(range).is_none()));
        let small = std::iter::from_fn(|| allocator.allocate(4097, 16, full).ok()).count();
        assert_eq!(small, 15 * 32_784 / 4112 + ((1 << 20) - 17 * 32_784) / 4112);
    }
}
