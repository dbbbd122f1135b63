//! Cuts small buffers from large ones.

use std::ops::Range;

use halcyte_hal::Result;
use range_alloc::RangeAllocator;

/// What every buffer's start and room are multiples of: the strictest alignment that Metal asks of an offset.
pub const ALIGNMENT: u64 = 256;

/// Blocks of one size, each a `B`.
pub struct Pool<B> {
    /// An empty place keeps the positions of the others.
    blocks: Vec<Option<(B, RangeAllocator<u64>)>>,
    /// The block that last had room, which is asked first.
    recent: usize,
    block_size: u64,
    keep_spare: bool,
}

/// Part of a block.
#[derive(Debug)]
pub struct Piece {
    block: usize,
    pub range: Range<u64>,
}

impl<B: Clone> Pool<B> {
    pub fn new(block_size: u64, keep_spare: bool) -> Self {
        Self { blocks: Vec::new(), recent: 0, block_size, keep_spare }
    }

    /// Cuts a piece, calling `create` with the size of a block if none has room. A size that deserves a buffer of its
    /// own gives `None`.
    pub fn cut(&mut self, size: u64, create: impl FnOnce(u64) -> Result<B>) -> Result<Option<(B, Piece)>> {
        if size > self.block_size / 4 {
            return Ok(None);
        }
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        for block in (self.recent..self.blocks.len()).chain(0..self.recent) {
            if let Some(found) = self.cut_from(block, size) {
                return Ok(Some(found));
            }
        }
        let fresh = (create(self.block_size)?, RangeAllocator::new(0..self.block_size));
        let block = self.blocks.iter().position(Option::is_none).unwrap_or(self.blocks.len());
        self.blocks.resize_with(self.blocks.len().max(block + 1), || None);
        self.blocks[block] = Some(fresh);
        Ok(self.cut_from(block, size))
    }

    fn cut_from(&mut self, block: usize, size: u64) -> Option<(B, Piece)> {
        let (native, ranges) = self.blocks[block].as_mut()?;
        let range = ranges.allocate_range(size).ok()?;
        self.recent = block;
        Some((native.clone(), Piece { block, range }))
    }

    /// Takes a piece back, and returns its block if that is no longer needed.
    pub fn free(&mut self, piece: Piece) -> Option<B> {
        let (_, ranges) = self.blocks[piece.block].as_mut()?;
        ranges.free_range(piece.range);
        if !ranges.is_empty() {
            return None;
        }
        let unused = self.blocks.iter().flatten().filter(|(_, ranges)| ranges.is_empty()).count();
        self.blocks[piece.block].take_if(|_| unused > usize::from(self.keep_spare)).map(|(native, _)| native)
    }
}

/// Sorts ranges of blocks, and joins those that touch.
pub fn join_neighbours<B: Ord + Copy>(ranges: &mut Vec<(B, Range<u64>)>) {
    ranges.sort_unstable_by_key(|(block, range)| (*block, range.start));
    ranges.dedup_by(|(block, range), (last_block, last)| {
        let touches = block == last_block && range.start == last.end;
        if touches {
            last.end = range.end;
        }
        touches
    });
}
