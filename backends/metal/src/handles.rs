//! The argument buffers that hold the resource ids of views and samplers.
//!
//! Metal Shading Language cannot make a texture from an integer, but it can load one from an argument buffer. So a
//! handle is the GPU address of the eight bytes that hold a resource id.

use std::ptr::NonNull;
use std::sync::Mutex;

use halcyte_hal::{BufferDesc, Error, Memory, Result};
use objc2_metal::MTLResourceID;

use crate::device::lock;
use crate::memory::{Allocator, Buffer};

/// How many handles are added when none is free.
const CHUNK: usize = 4096;

pub struct Handle {
    pub address: u64,
    cell: NonNull<MTLResourceID>,
}

#[derive(Default)]
pub struct Handles(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// They live as long as the device.
    chunks: Vec<Buffer>,
    free: Vec<Handle>,
}

impl Handles {
    pub fn insert(&self, allocator: &Allocator, id: MTLResourceID) -> Result<Handle> {
        let mut table = lock(&self.0);
        if table.free.is_empty() {
            let size = size_of::<MTLResourceID>();
            let chunk = allocator.buffer(&BufferDesc::new((CHUNK * size) as u64).memory(Memory::Upload))?;
            let (address, cells) = (chunk.address(), chunk.mapped().ok_or(Error::OutOfMemory)?.cast());
            // SAFETY: the chunk holds this many cells.
            let handle = |index| Handle { address: address + (index * size) as u64, cell: unsafe { cells.add(index) } };
            table.free.extend((0..CHUNK).rev().map(handle));
            table.chunks.push(chunk);
        }
        let handle = table.free.pop().ok_or(Error::OutOfMemory)?;
        // SAFETY: the cell is aligned and mapped, and no work reads a free one.
        unsafe { handle.cell.write(id) };
        Ok(handle)
    }

    pub fn remove(&self, handle: Handle) {
        lock(&self.0).free.push(handle);
    }
}
