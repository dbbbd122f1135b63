//! Stream-ordered reuse: a new resource takes over the memory of one that an open encoder's earlier commands still use.
//!
//! The encoder leaves a *gap* between two of its command lists, after the old resource's last use and before the new
//! one's first. The gap is filled when the encoder is submitted, mostly with a clear. `queue::leases` does that, and
//! also deals with a new resource that something else uses first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Origin, Ownership, Resource, Texture, UntypedBuffer};
use crate::device::core::Core;
use crate::device::lifetimes::{Class, Native};
use crate::error::Name;
use crate::hal::Queue;
use crate::sync::{Mutex, lock};

/// A buffer or a texture.
#[derive(Clone)]
pub(crate) enum AnyResource {
    Buffer(UntypedBuffer),
    Texture(Texture),
}

impl AnyResource {
    pub fn resource(&self) -> &Resource {
        match self {
            Self::Buffer(buffer) => &buffer.inner.resource,
            Self::Texture(texture) => &texture.texture.resource,
        }
    }
}

/// What the new resource and the encoder share.
pub(crate) struct Lease {
    /// The encoder, as the lifetime tracker knows it.
    pub holder: u64,
    /// The memory, as a handle that does not own it. The encoder's mark keeps it alive.
    pub memory: AnyResource,
    /// Whether the memory is the new resource's for all work submitted from now on.
    settled: AtomicBool,
    pub backup: Mutex<Backup>,
}

/// A copy of what the encoder's first commands expect to find in the memory, if that had to be given up early.
pub(crate) enum Backup {
    None,
    Some(AnyResource),
    /// The encoder was submitted or dropped.
    Needless,
}

impl Lease {
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.settled.load(Ordering::Acquire)
    }

    /// The caller holds `shared_order`.
    pub fn settle(&self) {
        self.settled.store(true, Ordering::Release);
    }

    /// Says that the encoder is gone.
    pub fn close(&self) {
        let _backup = std::mem::replace(&mut *lock(&self.backup), Backup::Needless);
    }

    /// Whether the memory may be leased again. An encoder can make up for only one early use of it.
    pub(super) fn is_renewable(&self) -> bool {
        !matches!(*lock(&self.backup), Backup::Some(_))
    }
}

impl Resource {
    /// Leases at least `bytes` of memory of a class, as [`LifetimeTracker::lease`] finds it. `alias` makes a handle of
    /// what it is given, and must take no lock.
    ///
    /// [`LifetimeTracker::lease`]: crate::device::lifetimes::LifetimeTracker::lease
    #[inline]
    pub fn lease(
        core: &Arc<Core>,
        name: Name<'_>,
        (queue, class, bytes): (Queue, Class, u64),
        urgent: bool,
        alias: impl Fn(Resource, &Native) -> AnyResource,
    ) -> Option<AnyResource> {
        let mut lifetimes = lock(&core.lifetimes);
        let (garbage, lease) = lifetimes.lease((queue, class, bytes), urgent, |garbage, holder| {
            let head =
                Self::assemble(core, Name(name.0, ""), 0, Ownership::Queue(queue), (garbage.id, 0), Origin::Alias);
            let memory = alias(head, &garbage.native);
            Arc::new(Lease { holder, memory, settled: AtomicBool::new(false), backup: Mutex::new(Backup::None) })
        })?;
        let id = (garbage.id, lifetimes.now());
        drop(lifetimes);
        core.memory.revived(garbage.bytes);
        let head = Self::assemble(core, name, garbage.bytes, Ownership::Queue(queue), id, Origin::Leased(lease));
        Some(alias(head, &garbage.native))
    }

    /// Its lease, while only the encoder that granted that may use it without more ado.
    #[inline]
    pub fn open_lease(&self) -> Option<&Lease> {
        match &self.origin {
            Origin::Leased(lease) if !lease.is_settled() => Some(lease),
            _ => None,
        }
    }
}
