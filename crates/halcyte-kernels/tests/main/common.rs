//! Seeded inputs, and buffers with guards around the span under test.

use std::fmt::Debug;

pub use halcyte::*;
pub use halcyte_kernels::*;
pub use halcyte_testing::{gpu, gpu_with, require};

pub fn random(seed: usize, len: usize) -> impl Iterator<Item = u64> {
    (0..len as u64).map(move |index| {
        let mixed = (index + ((seed as u64) << 32) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 29
    })
}

pub fn words(seed: usize, len: usize) -> Vec<u32> {
    random(seed, len).map(|bits| bits as u32).collect()
}

/// Lengths at the edges of a tile of this size, and of many tiles. A real GPU also gets more tiles than it runs at once.
pub fn lengths(device: &Device, tile: u32) -> Vec<usize> {
    let (tile, many) = (tile as usize, if device.info().kind == AdapterKind::Software { 21 } else { 1500 });
    vec![0, 1, 2, 33, tile - 1, tile, tile + 1, 3 * tile + 5, many * tile - 7]
}

/// Kernels whose workgroups see nothing of six tiles in every nine, through a window of four.
pub fn starved(device: &Device) -> Kernels {
    Kernels::with_tuning(device, Tuning { starve: true, window: 4, ..Tuning::of(device) })
}

pub fn run(device: &Device, record: impl FnOnce(&mut Encoder) -> Result<()>) {
    let mut encoder = device.encoder().unwrap();
    record(&mut encoder).unwrap();
    encoder.submit().unwrap();
}

/// Elements at an offset in their buffer, between others that must not change.
pub struct Guarded<T> {
    buffer: Buffer<T>,
    range: std::ops::Range<usize>,
    guard: T,
}

impl<T: Data + PartialEq + Debug> Guarded<T> {
    pub fn new(device: &Device, offset: usize, elements: &[T], guard: T) -> Self {
        let buffer = device.buffer_from(&[&vec![guard; offset][..], elements, &[guard; 5]].concat()).unwrap();
        Self { buffer, range: offset..offset + elements.len(), guard }
    }

    pub fn span(&self) -> Span<'_, T> {
        self.span_mut().into()
    }

    pub fn span_mut(&self) -> SpanMut<'_, T> {
        self.buffer.slice_mut(self.range.clone()).unwrap()
    }

    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        let mut all = self.buffer.read().unwrap();
        let elements = all.drain(self.range.clone()).collect();
        assert!(all.iter().all(|element| *element == self.guard), "the guards are now {all:?}");
        elements
    }
}

/// Names the first difference, where `assert_eq` would print millions of numbers.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("element {at} of {} is {:?}, and must be {:?}", found.len(), found[at], expected[at]);
    }
}
