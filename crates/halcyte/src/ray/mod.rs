//! Acceleration structures, which shaders search with ray queries, and the pipelines that trace rays through them.
//!
//! Encoders are submitted in any order or not at all, and a structure must be sound whichever it is. So creating one
//! builds it, and nothing that an update depends on ever changes: its counts, and which bottom levels and hit groups
//! a top level may hold.

mod bottom;
mod boxes;
mod lists;
mod pipeline;
mod table;
mod top;
mod trace;
mod triangles;

use std::sync::Arc;

pub use bottom::{BottomLevel, BottomLevelDesc};
pub use boxes::Boxes;
pub use pipeline::{HitGroup, RayPipeline, RayPipelineDesc, RayShader};
pub use top::{RayInstance, TopLevel, TopLevelDesc};
pub use triangles::Triangles;

use crate::device::core::Core;
use crate::device::lifetimes::{Garbage, Native, TrackerIndex};
use crate::encoder::Recorder;
use crate::error::Name;
pub use crate::hal::extension::{InstanceFlags, RayLimits, RayPipelineLimits};
use crate::hal::extension::{Level, RayCommands, RayQueries, STRUCTURE_FEATURES, Structure};
use crate::hal::{self, Access, State};
use crate::resource::Origin;
use crate::track::{ImplicitReads, ResourceAccess};
use crate::{BufferDesc, Device, Features, Queue, Result, UntypedBuffer, error};

/// How to bring an acceleration structure up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// Keeps its tree and moves its bounds. This is quick, but rays slow down as things stray from where they were.
    Refit,
    /// Builds its tree anew.
    Rebuild,
}

/// A structure of the backend, which is retired when this is dropped.
struct Held {
    core: Arc<Core>,
    raw: Structure,
}

impl Drop for Held {
    fn drop(&mut self) {
        let id = self.raw.id;
        let destroy = move |device: &(dyn hal::Device + 'static)| {
            // SAFETY: garbage is destroyed once nothing can use it.
            device.extension::<dyn RayQueries>().inspect(|rays| unsafe { rays.destroy_structure(id) });
        };
        self.core.retire(Garbage::new(Native::Other(Box::new(destroy)), TrackerIndex::RAYS));
    }
}

/// A structure and its buffer. The buffer holds the state too, so whatever keeps it alive, as a recording does, keeps
/// the structure and all that the structure needs.
struct Stored<T> {
    // First, so that the structure is retired before its buffer.
    state: Arc<T>,
    buffer: UntypedBuffer,
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), buffer: self.buffer.clone() }
    }
}

const WRITE: Access = Access::BUILD_READ.union(Access::BUILD_WRITE);

/// A use of all of a buffer that no user can name, as is every one here but a top level's own.
fn private(buffer: &UntypedBuffer, access: Access, state: State) -> ResourceAccess {
    ResourceAccess::internal(buffer.id(), 0, buffer.size(), access, state)
}

fn read(buffer: &UntypedBuffer) -> ResourceAccess {
    private(buffer, Access::BUILD_READ, State::Read)
}

fn written(buffer: &UntypedBuffer) -> ResourceAccess {
    private(buffer, WRITE, State::Storage)
}

fn missing(subject: impl std::fmt::Display) -> crate::Error {
    let subject = format!("{subject}, unless `DeviceDesc::with` gives the device RAY_TRACING_PIPELINES,");
    error::MissingFeatures { subject, features: Features::RAY_QUERIES }.into()
}

impl Core {
    fn rays(&self, subject: impl std::fmt::Display) -> Result<&(dyn RayQueries + 'static)> {
        self.alive()?;
        match self.info.features & STRUCTURE_FEATURES {
            offered if offered.is_empty() => Err(missing(subject)),
            offered => self.extension(subject, offered),
        }
    }
}

impl Recorder {
    /// Checks that this encoder can build a structure that lives in `buffer`.
    fn check_build(&mut self, name: Name<'_>, buffer: &UntypedBuffer) -> Result<()> {
        if buffer.inner.resource.core.id != self.rules.device {
            return Err(error::WrongDevice { subject: name.to_string() }.into());
        }
        self.rules.require_queue(name, Queue::Main)?;
        self.rules.usage.mark(TrackerIndex::RAYS);
        self.list().extension::<dyn RayCommands>().map(drop).ok_or_else(|| missing(name))
    }

    /// Records the barrier for the uses in `accesses`, and then `record`. `check_build` has found the extension.
    fn build(&mut self, record: impl FnOnce(&mut dyn RayCommands)) {
        if let Some(commands) = self.synchronize_accesses(ImplicitReads::None).extension::<dyn RayCommands>() {
            record(commands);
        }
    }
}

impl Device {
    /// The limits of acceleration structures. They need [`Features::RAY_QUERIES`] or
    /// [`Features::RAY_TRACING_PIPELINES`].
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) with neither.
    pub fn ray_limits(&self) -> Result<RayLimits> {
        Ok(self.core.rays("an acceleration structure")?.ray_limits())
    }

    /// Memory that only builds touch, and so needs no zeroing.
    fn build_memory(&self, name: Name<'_>, size: u64) -> Result<UntypedBuffer> {
        self.raw_buffer(&BufferDesc::new(name.1), size, Origin::Rays)
    }

    /// An unbuilt structure, which no user may see until its build is submitted.
    fn store<T: Send + Sync + 'static>(
        &self,
        name: Name<'_>,
        level: Level,
        size: u64,
        shared: bool,
        state: impl FnOnce(Held) -> T,
    ) -> Result<Stored<T>> {
        let (rays, mut buffer) = (
            self.core.rays(name)?,
            self.raw_buffer(&BufferDesc { shared, ..BufferDesc::new(name.1) }, size, Origin::Rays)?,
        );
        // SAFETY: the buffer is new, and its size is one that the backend gave. `Stored` makes it outlive the structure.
        let raw = self.core.allocate(name, 0, || unsafe { rays.create_structure(name.1, level, buffer.id()) })?;
        let state = Arc::new(state(Held { core: self.core.clone(), raw }));
        Arc::get_mut(&mut buffer.inner).expect("a new buffer has one handle").structure = Some(state.clone());
        Ok(Stored { state, buffer })
    }
}
