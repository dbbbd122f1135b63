//! How the work of recording grows, counted in the steps of its loops.

use std::cell::Cell;

thread_local!(pub(super) static STEPS: Cell<usize> = const { Cell::new(0) });
