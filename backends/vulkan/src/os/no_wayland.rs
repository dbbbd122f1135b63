//! Stands in for `wayland` on a system that has none.

use std::ffi::c_void;
use std::ptr::NonNull;

use halcyte_hal::{Error, Result};

pub(crate) enum FrameCallbacks {}

impl FrameCallbacks {
    pub unsafe fn new(_display: NonNull<c_void>, _surface: NonNull<c_void>) -> Result<Self> {
        Err(Error::Unsupported("a Wayland window".into()))
    }

    pub fn pace(&mut self) {
        match *self {}
    }
}
