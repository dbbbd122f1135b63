//! DLPack capsules of CUDA memory, in the unversioned form that every consumer takes.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use pyo3::ffi;
use pyo3::prelude::*;

use crate::buffer::{Span, Storage};
use crate::error::{Result, failure};
use crate::fork::Local;

/// A consumer renames the capsule when it takes the tensor over.
const UNCONSUMED: &CStr = c"dltensor";
const CUDA_DEVICE: i32 = 2;
const MOST_AXES: usize = 64;

/// The numbers of a contiguous tensor.
pub struct Layout {
    shape: Vec<i64>,
    strides: Vec<i64>,
    code: u8,
    bits: u8,
}

impl Layout {
    /// Checks that the tensor is just the bytes of `span`, and that its numbers are aligned.
    pub fn new(shape: Vec<i64>, (code, bits): (u8, u8), span: &Span) -> Result<Self> {
        let (mut strides, mut count, size) = (vec![0; shape.len()], Some(1_i64), usize::from(bits / 8));
        for (stride, &len) in strides.iter_mut().zip(&shape).rev() {
            *stride = count.unwrap_or(0);
            count = count.filter(|_| len >= 0).and_then(|count| count.checked_mul(len));
        }
        let bytes = count.and_then(|count| size.checked_mul(count.try_into().ok()?));
        let is_number = bits >= 8 && bits.is_power_of_two() && span.offset.is_multiple_of(size);
        if bytes != Some(span.size) || !is_number || shape.len() > MOST_AXES {
            let Span { size, offset, .. } = span;
            return Err(failure(format!("{size} bytes at {offset} are no tensor of {shape:?} numbers of {bits} bits")));
        }
        Ok(Self { shape, strides, code, bits })
    }
}

/// A `DLManagedTensor`, and after it what that keeps alive.
#[repr(C)]
struct Managed {
    data: u64,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
    manager_ctx: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Managed),
    _owned: (Layout, Arc<Local<Storage>>),
}

unsafe extern "C" fn delete(managed: *mut Managed) {
    // SAFETY: it came from a box, and its owner deletes it once.
    drop(unsafe { Box::from_raw(managed) });
}

unsafe extern "C" fn delete_unconsumed(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes a capsule, which still owns its tensor if it has its first name.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNCONSUMED.as_ptr()) != 0 {
            delete(ffi::PyCapsule_GetPointer(capsule, UNCONSUMED.as_ptr()).cast());
        }
    }
}

/// A capsule of the tensor at `data` on the GPU `index`, which keeps `storage` alive.
pub fn capsule(
    py: Python<'_>,
    mut layout: Layout,
    index: i32,
    data: u64,
    storage: Arc<Local<Storage>>,
) -> PyResult<Bound<'_, PyAny>> {
    let managed = Box::into_raw(Box::new(Managed {
        data,
        device: [CUDA_DEVICE, index],
        ndim: layout.shape.len() as i32,
        code: layout.code,
        bits: layout.bits,
        lanes: 1,
        shape: layout.shape.as_mut_ptr(),
        strides: layout.strides.as_mut_ptr(),
        byte_offset: 0,
        manager_ctx: std::ptr::null_mut(),
        deleter: delete,
        _owned: (layout, storage),
    }));
    // SAFETY: the name is static. The capsule owns the tensor, and if there is no capsule nothing else does.
    unsafe {
        let capsule = ffi::PyCapsule_New(managed.cast(), UNCONSUMED.as_ptr(), Some(delete_unconsumed));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete(managed))
    }
}
