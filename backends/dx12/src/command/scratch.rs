//! The host memory and descriptors that a list's own commands read. They last until the list is begun again.

use halcyte_hal::{self as hal, BufferDesc, Memory};
use windows::Win32::Graphics::Direct3D12::D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT;

use super::CommandList;
use crate::device::Shared;
use crate::memory::Place;
use crate::resource::{Buffer, Record};

pub const BLOCK: u64 = 64 << 10;
/// How many descriptors a list takes from the heap at a time.
const RUN: u32 = 256;

#[derive(Default)]
pub struct Scratch {
    blocks: Vec<hal::Buffer>,
    /// The bytes in use, counted through all the blocks.
    used: u64,
    /// The start of each run of descriptors, and how many are in use through them all.
    runs: Vec<u32>,
    descriptors: u32,
}

impl Scratch {
    pub fn rewind(&mut self) {
        (self.used, self.descriptors) = (0, 0);
    }

    pub fn release(&mut self, shared: &Shared) {
        // SAFETY: a list is not dropped while it runs.
        self.blocks.drain(..).for_each(|block| shared.destroy_buffer(unsafe { Buffer::take(block.id) }));
        self.runs.drain(..).for_each(|start| shared.descriptors.buffers.give_back_run(start, RUN));
    }
}

impl CommandList {
    /// The index of a descriptor that no work uses. A failure is kept for the end of the list.
    pub(super) fn scratch_descriptor(&mut self) -> Option<u32> {
        let Scratch { runs, descriptors: used, .. } = &mut self.scratch;
        let (run, place) = ((*used / RUN) as usize, *used % RUN);
        if run == runs.len() {
            runs.push(self.shared.descriptors.buffers.take_run(RUN).map_err(|error| self.failure = Some(error)).ok()?);
        }
        *used += 1;
        Some(runs[run] + place)
    }

    /// Puts `words`, `repeats` times over and in all at most a [`BLOCK`], where the GPU can read them. Returns the
    /// buffer and the offset, or else keeps the failure for the end of the list.
    #[cold]
    pub(super) fn upload<'a>(&mut self, words: &[u32], repeats: usize) -> Option<(&'a Buffer, u64)> {
        let scratch = &mut self.scratch;
        let size =
            ((size_of_val(words) * repeats) as u64).next_multiple_of(D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT.into());
        let start =
            if scratch.used % BLOCK + size > BLOCK { scratch.used.next_multiple_of(BLOCK) } else { scratch.used };
        let (index, offset) = ((start / BLOCK) as usize, start % BLOCK);
        if index == scratch.blocks.len() {
            let desc = BufferDesc::new(BLOCK).memory(Memory::Upload);
            // SAFETY: the description is valid.
            match unsafe { self.shared.create_buffer(&desc, Place::Anywhere(desc.memory)) } {
                Ok(block) => scratch.blocks.push(block),
                Err(error) => self.failure = Some(error),
            }
        }
        let block = scratch.blocks.get(index)?;
        scratch.used = start + size;
        // SAFETY: the range lies in the block, which no running work reads and which lasts as long as the list.
        unsafe {
            let target = block.mapped?.add(offset as usize).cast::<u32>().as_ptr();
            (0..repeats).for_each(|copy| target.add(copy * words.len()).copy_from(words.as_ptr(), words.len()));
            Some((Buffer::get(block.id), offset))
        }
    }
}
