//! Buffers, textures and samplers as untyped handles, and what every tracked object has in common.
//!
//! Nothing here records a command. `transfer` gives a new resource its contents.

mod buffer;
mod lease;
mod region;
mod sampler;
mod span;
mod stored_sampler;
mod texture;
mod texture_desc;
mod view;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use buffer::BufferInner;
pub use buffer::{BufferDesc, UntypedBuffer};
pub(crate) use lease::{AnyResource, Backup, Lease};
pub use region::TextureRegion;
pub(crate) use region::{Rows, Texels};
pub use sampler::{AnySampler, ComparisonSampler, Sampler};
pub use span::UntypedSpan;
pub use stored_sampler::{SamplerKind, StoredSampler};
pub use texture::Texture;
pub(crate) use texture::{Swapchain, TextureInner};
pub use texture_desc::TextureDesc;
pub(crate) use texture_desc::check_samples;
pub use view::{TextureView, ViewDesc};

use crate::device::core::Core;
use crate::device::lifetimes::{Garbage, Native, TrackerId, TrackerIndex};
use crate::device::queue::{FenceValues, index};
use crate::error::Name;
use crate::sync::Mutex;
use crate::{Device, Error, Point, Queue, Result, lock};

/// Which queue owns an object, and so where it may be used.
pub(crate) enum Ownership {
    Queue(Queue),
    /// Any queue may use it. Submits that name it are ordered.
    Shared(Arc<Mutex<LastUses>>),
    /// The main queue may use it, while it is acquired.
    Swapchain(AtomicBool),
    /// Any queue may use it, in any order, as a pipeline.
    None,
    /// Only a frontend that places its own barriers may use it. It keeps alive the heap that it is placed in.
    Aliased {
        _heap: Option<Arc<dyn Any + Send + Sync>>,
    },
}

impl Ownership {
    pub fn new(queue: Queue, shared: bool) -> Self {
        if shared { Self::Shared(Arc::default()) } else { Self::Queue(queue) }
    }
}

/// The latest submits on each queue that wrote a shared resource, and that used it at all.
#[derive(Default)]
pub(crate) struct LastUses {
    writes: FenceValues,
    pub uses: FenceValues,
}

/// Where an object's memory came from, and so what becomes of it when the object is dropped.
pub(crate) enum Origin {
    /// It was allocated for the object, and only the owner has used it.
    Allocated,
    /// Another queue has filled it, or it was adopted.
    Foreign,
    /// It is the device's own for a moment, and outside the budget.
    Scratch,
    /// It holds an acceleration structure, or what one is built from.
    Rays,
    Leased(Arc<Lease>),
    /// It is another object's, and is left alone.
    Alias,
    /// It lives as long as the device.
    Permanent,
}

/// The head of every tracked object.
pub(crate) struct Resource {
    pub core: Arc<Core>,
    pub ownership: Ownership,
    origin: Origin,
    id: TrackerId,
    pub index: TrackerIndex,
    /// When it was created, by the lifetime tracker's count.
    pub created: u64,
    /// Whether it may have contents that no submitted encoder gave it.
    pub uploaded: AtomicBool,
    /// Whether it is a [scratch buffer](BufferDesc::scratch).
    pub scratch: bool,
    noun: &'static str,
    label: Option<Arc<str>>,
    /// What it counts for in the memory report, which [`Core::allocate`] has been told.
    bytes: u64,
}

/// An object that an encoder can keep alive.
pub(crate) trait Tracked: Send + Sync + 'static {
    fn resource(&self) -> &Resource;

    /// Its handle, if it has contents that commands can copy or clear.
    fn handle(self: Arc<Self>) -> Option<AnyResource> {
        None
    }
}

impl Resource {
    #[inline]
    pub fn new(core: &Arc<Core>, name: Name<'_>, bytes: u64, ownership: Ownership) -> Self {
        Self::with_origin(core, name, bytes, ownership, if bytes > 0 { Origin::Allocated } else { Origin::Foreign })
    }

    #[inline]
    pub fn with_origin(core: &Arc<Core>, name: Name<'_>, bytes: u64, ownership: Ownership, origin: Origin) -> Self {
        let id = match (&ownership, &origin) {
            (Ownership::Swapchain(_), _) => (TrackerIndex::UNTRACKED.into(), 0),
            (Ownership::Aliased { .. }, _) => (TrackerIndex::ANYTHING.into(), 0),
            (_, Origin::Rays) => (TrackerIndex::RAYS.into(), 0),
            _ => {
                let mut lifetimes = lock(&core.lifetimes);
                (lifetimes.new_id(), lifetimes.now())
            }
        };
        Self::assemble(core, name, bytes, ownership, id, origin)
    }

    #[inline]
    fn assemble(
        core: &Arc<Core>,
        name: Name<'_>,
        bytes: u64,
        ownership: Ownership,
        (id, created): (TrackerId, u64),
        origin: Origin,
    ) -> Self {
        let label =
            if bytes > 0 { core.memory.label(name.1, bytes) } else { (!name.1.is_empty()).then(|| name.1.into()) };
        let (index, uploaded) = (id.index(), AtomicBool::new(matches!(origin, Origin::Foreign)));
        Self {
            core: core.clone(),
            ownership,
            origin,
            id,
            index,
            created,
            uploaded,
            scratch: false,
            noun: name.0,
            label,
            bytes,
        }
    }

    pub fn device(&self) -> Device {
        Device { core: self.core.clone() }
    }

    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> Name<'_> {
        Name(self.noun, self.label())
    }

    /// What an encoder compares with its own key. If they are equal, the use needs no further check.
    #[inline]
    pub fn key(&self) -> u64 {
        match self.ownership {
            Ownership::Queue(queue) if self.open_lease().is_none() => self.core.key(queue),
            _ => u64::MAX,
        }
    }

    /// The queue on which the host's reads and writes run.
    pub fn queue(&self) -> Queue {
        if let Ownership::Queue(queue) = self.ownership { queue } else { Queue::Main }
    }

    /// The error for asking it for a stored reference. `could` says whether its description allows one, queues aside.
    #[cold]
    pub fn gives_no_refs(&self, could: bool) -> Error {
        let fix = match self.ownership {
            Ownership::Queue(Queue::Main) if could => "create it with `.refs()`",
            Ownership::Queue(_) | Ownership::Shared(_) if could => {
                "only the main queue's own can be, so pass it in `Args`"
            }
            _ => "only a buffer under 4 GiB, or a lasting texture with one sample, can be, so pass it in `Args`",
        };
        Error::usage(self.name(), "stored as a reference", fix)
    }

    /// Whether a submit that names it has to look at it.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        matches!(self.ownership, Ownership::Shared(_) | Ownership::Swapchain(_)) || self.open_lease().is_some()
    }

    /// The values that a submit which names it must wait for. The caller holds `shared_order`.
    pub fn must_follow(&self, write: bool) -> Result<FenceValues> {
        match &self.ownership {
            Ownership::Shared(last) => Ok(if write { lock(last).uses } else { lock(last).writes }),
            Ownership::Swapchain(acquired) if !acquired.load(Ordering::Relaxed) => Err(Error::invalid(
                self.name(),
                "it is no longer acquired: submit what draws a frame before presenting it",
            )),
            _ => Ok(FenceValues::default()),
        }
    }

    pub fn note_submit(&self, point: Point, write: bool) {
        if let Ownership::Shared(last) = &self.ownership {
            let mut last = lock(last);
            last.uses[index(point.queue)] = point.value;
            if write {
                last.writes[index(point.queue)] = point.value;
            }
        }
    }

    /// Submits a new shared resource's zeroing or upload, which other queues would not otherwise wait for.
    #[inline]
    pub fn publish_if_shared(&self) -> Result<()> {
        if let Ownership::Shared(_) = self.ownership {
            self.note_submit(self.core.flush(Queue::Main)?, true);
        }
        Ok(())
    }

    /// Gives up the native object, once, from the owner's `Drop`. `copyable` says whether commands could back it up.
    #[inline]
    pub fn retire(&self, native: Native, slot: Option<u32>, copyable: bool) {
        let (exclusive, renewable) = match &self.origin {
            Origin::Allocated => (true, true),
            Origin::Leased(lease) => (true, lease.is_renewable()),
            Origin::Foreign | Origin::Scratch | Origin::Rays => (false, false),
            Origin::Alias => return,
            Origin::Permanent => return lock(&self.core.permanent).push(native),
        };
        if self.bytes > 0 {
            self.core.memory.dropped(self.label.as_deref(), self.bytes);
        }
        let queue = (exclusive && matches!(self.ownership, Ownership::Queue(_))).then(|| self.queue());
        let reusable = renewable && copyable && slot.is_none();
        self.core.retire(Garbage { native, id: self.id, bytes: self.bytes, slot, queue, reusable });
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name())
    }
}

const REFS_NEED_MAIN: &str = "a resource that gives references belongs to the main queue alone";
