//! The backends and layers, driven through the interface with no GPU.

#![allow(clippy::undocumented_unsafe_blocks, reason = "the null backend is harmless whatever it is asked")]

mod callback;
mod faults;
mod forward;
mod null;
mod stats;
mod validate;

use halcyte_hal::*;

fn buffer(device: &dyn Device, memory: Memory, size: u64) -> Buffer {
    unsafe { device.create_buffer(&BufferDesc::new(size).memory(memory)) }.unwrap()
}

/// The first 16 bytes of a mapped buffer.
fn bytes(buffer: &Buffer) -> *mut [u8; 16] {
    buffer.mapped.unwrap().as_ptr().cast()
}

/// Records a list. It must be kept until its work is done.
fn record(
    device: &dyn Device,
    queue: Queue,
    commands: impl FnOnce(&mut (dyn CommandList + 'static)),
) -> (Box<dyn CommandList>, CommandsId) {
    let mut list = unsafe { device.create_command_list(queue) }.unwrap();
    unsafe { list.begin(&ListDesc::default()) }.unwrap();
    commands(&mut *list);
    let id = unsafe { list.end() }.unwrap();
    (list, id)
}

fn submit(device: &dyn Device, queue: Queue, commands: &[CommandsId]) -> u64 {
    unsafe { device.submit(queue, &Submission::new(commands)) }.unwrap()
}
