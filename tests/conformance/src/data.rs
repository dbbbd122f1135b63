//! Making test data, and comparing results with it.

use std::cell::Cell;
use std::fmt::Debug;

use bytemuck::Pod;

use crate::context::{Stop, Verdict};

/// Bytes with no pattern that a misplaced copy could match.
pub(crate) fn noise(seed: u32, length: usize) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9) | 1;
    let next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    std::iter::repeat_with(next).take(length).collect()
}

pub(crate) fn cast<A: Pod, B: Pod>(values: &[A]) -> Vec<B> {
    let bytes: &[u8] = bytemuck::cast_slice(values);
    bytes.chunks_exact(size_of::<B>()).map(bytemuck::pod_read_unaligned).collect()
}

/// The bytes of an argument struct, field by field.
#[derive(Clone, Default)]
pub(crate) struct Args(Vec<u8>);

impl Args {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with<T: Pod>(mut self, value: T) -> Self {
        self.0.extend(bytemuck::bytes_of(&value));
        self
    }

    pub(crate) fn span(self, address: u64, length: usize) -> Self {
        self.with(address).with([length as u32, 0])
    }
}

impl std::ops::Deref for Args {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Which of a case's checks count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Judging {
    All,
    /// The device executes nothing. What it says of itself still counts, up to the first value that is read back.
    UntilRead,
    Nothing,
}

thread_local! {
    /// Set before each case, and in each thread that a case starts.
    pub(crate) static JUDGING: Cell<Judging> = const { Cell::new(Judging::All) };
}

/// Notes that what the case checks from here on may rest on values from the device.
pub(crate) fn note_read() {
    if JUDGING.get() == Judging::UntilRead {
        JUDGING.set(Judging::Nothing);
    }
}

/// Fails unless it `holds`, or may rest on values that were never computed.
pub(crate) fn check(holds: bool, otherwise: impl Into<String>) -> Verdict {
    insist(holds || JUDGING.get() == Judging::Nothing, otherwise)
}

/// The same, for what must hold even where nothing is executed.
pub(crate) fn insist(holds: bool, otherwise: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(Stop::Failed(otherwise.into())) }
}

fn compare<T: Debug>(what: &str, got: &[T], wanted: &[T], agree: impl Fn(&T, &T) -> bool) -> Verdict {
    note_read();
    check(got.len() == wanted.len(), format!("{what}: {} values, not {}", got.len(), wanted.len()))?;
    match got.iter().zip(wanted).position(|(got, wanted)| !agree(got, wanted)) {
        Some(at) => check(false, format!("{what}: value {at} is {:?}, not {:?}", got[at], wanted[at])),
        None => Ok(()),
    }
}

pub(crate) fn same<T: PartialEq + Debug>(what: &str, got: &[T], wanted: &[T]) -> Verdict {
    compare(what, got, wanted, T::eq)
}

/// Compares within what 8-bit filtering and rounding allow.
pub(crate) fn near(what: &str, got: &[f32], wanted: &[f32]) -> Verdict {
    compare(what, got, wanted, |got, wanted| (got - wanted).abs() <= 0.006)
}

pub(crate) fn srgb_to_linear(byte: u8) -> f32 {
    let value = f32::from(byte) / 255.0;
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}
