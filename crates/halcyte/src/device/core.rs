//! The state behind a device. Every handle keeps it alive, so nothing in it may hold a handle.
//!
//! Locks are taken in this order: `shared_order`, a queue's `submit`, its `pending`, `collector`, `slots`, a pool, and
//! last any one of the others. No user code runs under any of them.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use halcyte_shader::Compiler;

use super::background::Background;
use super::builtins::Builtins;
use super::debug::Debugger;
use super::lifetimes::{Garbage, LifetimeTracker, Native};
use super::memory::Memory;
use super::queue::{QUEUES, QueueState};
use super::samplers::SamplerCache;
use super::slots::Slots;
use super::timestamps::Clock;
use super::uniforms::UniformLayout;
use crate::sync::Mutex;
use crate::{AdapterInfo, DeviceDesc, Error, Features, Result, error, hal, lock};

/// The backend, for the few things that outlive or live inside [`Core`].
pub(crate) struct Backend {
    pub raw: Box<dyn hal::Device>,
    /// Bytes of staging and scratch memory.
    pub staging: AtomicU64,
    pub uniform_layout: OnceLock<UniformLayout>,
    /// Why the device was lost.
    lost: OnceLock<String>,
}

impl Backend {
    /// Remembers a loss.
    pub fn note(&self, error: &hal::Error) {
        if let hal::Error::DeviceLost(reason) = error {
            self.lost.get_or_init(|| reason.clone());
        }
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }
}

pub(crate) struct Core {
    /// Unique in the process, and a multiple of 4: adding a queue's index gives the key of what belongs to that queue.
    pub id: u64,
    pub info: AdapterInfo,
    pub compiler: Compiler,
    pub cache_dir: Option<PathBuf>,
    pub memory: Memory,
    pub builtins: Builtins,
    pub background: Background,
    pub debugger: Option<Debugger>,
    /// Whether the profiler's table goes to standard error when the device closes.
    pub prints_profile: bool,
    pub queues: [QueueState; QUEUES.len()],
    /// Held while a submit that names shared resources, frames or leased memory works out its waits and is made.
    pub shared_order: Mutex<()>,
    /// How many batches of encoders and recordings have been submitted.
    pub batches: AtomicU64,
    pub lifetimes: Mutex<LifetimeTracker>,
    pub may_lease: Arc<AtomicBool>,
    pub samplers: SamplerCache,
    pub clock: Mutex<Clock>,
    /// Held while garbage is destroyed, so that it goes in the order in which it was dropped.
    pub collector: Mutex<Vec<Garbage>>,
    pub slots: Mutex<Slots>,
    pub slot_table: hal::BufferId,
    /// What lives as long as the device.
    pub permanent: Mutex<Vec<Native>>,
    /// Last, so that it is dropped after the command lists.
    pub backend: Arc<Backend>,
}

/// A number that nothing else in the process has, above 0.
pub(crate) fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Core {
    pub fn new(
        raw: Box<dyn hal::Device>,
        desc: &DeviceDesc,
        compiler: Compiler,
        debug: bool,
        knows_budget: bool,
    ) -> Result<Self> {
        let raw = desc.with_profiler(raw)?;
        let mut info = raw.info().clone();
        info.features -= desc.without;
        // The profiler times each dispatch.
        if raw.extension::<halcyte_layers::Profiler>().is_some() {
            info.features -= Features::MERGED_DISPATCHES;
        }
        if debug {
            info.features -= Features::COMPUTE_QUEUE;
        }
        let size = u64::from(hal::abi::SLOT_COUNT) * size_of::<hal::abi::Slot>() as u64;
        // SAFETY: the size is a multiple of 16, and far below any device's limit.
        let table = unsafe { raw.create_buffer(&hal::BufferDesc::new(size).label("slot table")) };
        let table = table.map_err(|error| convert("the device", error))?;
        // SAFETY: we own the device, and have recorded nothing. The table is destroyed with the device.
        unsafe { raw.set_slot_table(table.id) };
        let lifetimes = LifetimeTracker::default();
        let mut core = Self {
            id: unique() * 4,
            compiler,
            cache_dir: desc.cache_dir.clone(),
            builtins: Builtins::new(desc),
            background: Background::default(),
            debugger: None,
            prints_profile: desc.trace_path().is_some(),
            memory: Memory::new(desc, &info, size, knows_budget),
            queues: QUEUES.map(|queue| QueueState::new(queue, info.features, desc.memory_hint)),
            info,
            shared_order: Mutex::default(),
            batches: AtomicU64::new(0),
            may_lease: lifetimes.may_lease.clone(),
            lifetimes: Mutex::new(lifetimes),
            clock: Mutex::default(),
            samplers: SamplerCache::default(),
            collector: Mutex::default(),
            slots: Mutex::default(),
            slot_table: table.id,
            permanent: Mutex::new(vec![Native::Buffer(table)]),
            backend: Arc::new(Backend {
                raw,
                staging: AtomicU64::new(0),
                uniform_layout: OnceLock::new(),
                lost: OnceLock::new(),
            }),
        };
        core.zero_new_buffer(hal::Queue::Main, hal::BufferRange::new(table.id, 0, size));
        if debug {
            core.debugger = Some(Debugger::new(&core, desc).map_err(|error| convert("the debug mode", error))?);
        }
        Ok(core)
    }

    #[inline]
    pub fn hal(&self) -> &(dyn hal::Device + 'static) {
        &*self.backend.raw
    }

    /// Fails if the device is known to be lost.
    #[inline]
    pub fn alive(&self) -> Result<()> {
        self.backend.lost.get().map_or(Ok(()), |reason| Err(error::DeviceLost { reason: reason.clone() }.into()))
    }

    /// Turns a backend's error into ours, and remembers a loss.
    #[cold]
    pub fn fail(&self, subject: impl Display, error: hal::Error) -> Error {
        self.backend.note(&error);
        let mut error = convert(subject, error);
        if let Error::OutOfMemory(details) = &mut error {
            details.oldest_encoder = lock(&self.lifetimes).oldest_encoder();
        }
        error
    }

    /// The backend's extension behind a feature.
    pub fn extension<T: ?Sized + 'static>(&self, subject: impl Display, features: Features) -> Result<&T> {
        let offered = self.backend.raw.extension().filter(|_| self.info.features.contains(features));
        offered.ok_or_else(|| error::MissingFeatures { subject: subject.to_string(), features }.into())
    }

    pub fn require(&self, subject: impl Display, features: Features) -> Result<()> {
        let features = features - self.info.features;
        if features.is_empty() {
            Ok(())
        } else {
            Err(error::MissingFeatures { subject: subject.to_string(), features }.into())
        }
    }
}

fn convert(subject: impl Display, error: hal::Error) -> Error {
    let subject = subject.to_string();
    match error {
        hal::Error::DeviceLost(reason) => error::DeviceLost { reason }.into(),
        hal::Error::OutOfMemory | hal::Error::Exhausted { .. } => {
            error::OutOfMemory { subject, cause: error.to_string(), oldest_encoder: None }.into()
        }
        hal::Error::MissingFeatures(features) => error::MissingFeatures { subject, features }.into(),
        error => error::Backend { subject, error }.into(),
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.background.finish();
        // A wait fails only if the device is lost, and then nothing runs.
        if self.wait_for_all().is_ok() {
            self.check_clamps().unwrap_or_else(|error| log::warn!("{error}"));
        }
        self.print_profile();
        if let Some(debugger) = self.debugger.take() {
            let _ = debugger.collect(self, true);
            debugger.finish(self.hal());
        }
        self.queues.iter().for_each(QueueState::close);
        let garbage = lock(&self.lifetimes).take_all();
        let permanent = std::mem::take(&mut *lock(&self.permanent));
        for native in garbage.into_iter().map(|garbage| garbage.native).chain(permanent) {
            // SAFETY: the GPU is idle, and no encoder is left.
            unsafe { native.destroy(self.hal()) };
        }
    }
}
