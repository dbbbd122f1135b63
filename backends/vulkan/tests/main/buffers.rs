//! Buffers that share native buffers or memory.

use std::collections::HashSet;

use halcyte_hal::extension::{Aliasing as _, STRUCTURE_ALIGNMENT};
use halcyte_hal::{CommandList as _, Device as _, *};
use halcyte_vulkan::Workarounds;

use crate::common::*;

#[test]
fn ten_thousand_small_buffers_share_three_native_ones_and_never_overlap() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let create = || unsafe { device.create_buffer(&BufferDesc::new(240)) }.unwrap();
    let mut buffers: Vec<_> = (0..10_000).map(|_| create()).collect();
    for buffer in buffers.iter_mut().step_by(3) {
        unsafe { device.destroy_buffer(buffer.id) };
        *buffer = create();
    }
    let native: HashSet<_> = buffers.iter().map(|buffer| unsafe { device.raw_buffer(buffer.id) }.buffer).collect();
    assert_eq!(native.len(), 3);
    buffers.sort_by_key(|buffer| buffer.read_address);
    assert!(buffers.windows(2).all(|pair| pair[0].read_address + 240 <= pair[1].read_address));
    buffers.iter().for_each(|buffer| unsafe { device.destroy_buffer(buffer.id) });
}

#[test]
fn threads_never_get_the_same_slot() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let churn = |mark: u8| unsafe {
        for _ in 0..20 {
            let desc = BufferDesc::new(32 << 10).memory(Memory::Upload);
            let buffers: Vec<_> = (0..200).map(|_| device.create_buffer(&desc).unwrap()).collect();
            buffers.iter().for_each(|buffer| buffer.mapped.unwrap().write_volatile(mark));
            for buffer in buffers {
                assert_eq!(buffer.mapped.unwrap().read_volatile(), mark);
                device.destroy_buffer(buffer.id);
            }
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|mark| drop(scope.spawn(move || churn(mark)))));
}

#[test]
fn zeroing_spares_the_neighbours_under_every_workaround() {
    let (_silence, adapter) = adapter();
    for workarounds in [Workarounds::empty(), Workarounds::ALIGNED_FILLS, Workarounds::all()] {
        let device = open(&adapter.clone().with_workarounds(adapter.workarounds() | workarounds));
        const SIZE: u64 = 6000;
        let ids = [(); 5].map(|()| unsafe { device.create_buffer(&BufferDesc::new(SIZE)) }.unwrap().id);
        ids.iter().for_each(|&id| write(&device, id, &[7; SIZE as usize]));
        let zeroed = [4..SIZE, 0..SIZE, 0..0, 0..SIZE - 4, 0..SIZE];
        let ranges = ids.iter().zip(&zeroed).filter(|(_, range)| !range.is_empty());
        let ranges: Vec<_> = ranges.map(|(&id, r)| BufferRange::new(id, r.start, r.end - r.start)).collect();
        run(&device, |list| unsafe { list.zero_buffers(&ranges) });
        for (id, zeroed) in ids.into_iter().zip(zeroed) {
            let expected: Vec<u8> = (0..SIZE).map(|at| if zeroed.contains(&at) { 0 } else { 7 }).collect();
            assert!(read(&device, id, SIZE) == expected, "{workarounds:?}, {zeroed:?}");
            unsafe { device.destroy_buffer(id) };
        }
    }
}

#[test]
fn a_placed_buffer_is_aligned_for_an_acceleration_structure_and_lies_where_its_heap_says() {
    let (_silence, adapter) = adapter();
    let (device, desc) = (open(&adapter), BufferDesc::new(16));
    unsafe {
        let needs = device.buffer_requirements(&desc).unwrap();
        let heaps = [(); 2].map(|()| device.create_heap(needs).unwrap());
        let buffers = heaps.map(|heap| device.place_buffer(&desc, heap, 0).unwrap());
        assert_eq!(buffers.map(|buffer| buffer.read_address % STRUCTURE_ALIGNMENT), [0; 2]);
        let [(memory, first), (same, second)] = heaps.map(|heap| device.raw_heap(heap));
        assert_eq!((memory, second - first), (same, buffers[1].read_address - buffers[0].read_address));
        buffers.into_iter().for_each(|buffer| device.destroy_buffer(buffer.id));
        heaps.into_iter().for_each(|heap| device.destroy_heap(heap));
    }
}
