//! One lock for the whole process, held while an instance or a device is created or destroyed.
//!
//! NVIDIA's driver needs it, and which driver there is cannot be known before an instance exists. Seen in 580.178:
//!
//! - Threads that each create and destroy an instance and a device crash, in a call through a null pointer.
//! - It traces rays with CUDA. To create such a device, it takes a lock of its own and then CUDA's. To create a ray-tracing
//!   pipeline, on any device, it takes them in the other order.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

static LOCK: RwLock<()> = RwLock::new(());

/// For creating or destroying an instance or a device. Neither may be dropped while it is held.
pub fn exclusive() -> RwLockWriteGuard<'static, ()> {
    LOCK.write().unwrap_or_else(PoisonError::into_inner)
}

/// For creating or destroying what may be a ray-tracing pipeline.
pub fn shared() -> RwLockReadGuard<'static, ()> {
    LOCK.read().unwrap_or_else(PoisonError::into_inner)
}
