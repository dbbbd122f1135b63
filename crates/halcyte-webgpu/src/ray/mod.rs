//! Acceleration structures, for wgpu's ray queries.
//!
//! For hazards they are one class with the other resources that shaders cannot write. So a dispatch that traces rays
//! costs the same however many bottom levels its scene has.

mod compaction;
mod geometry;
mod order;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

pub use geometry::{BlasAabbGeometry, BlasBuildEntry, BlasGeometries, BlasTriangleGeometry};
pub(crate) use geometry::{Indices, Inputs, Shape};
use halcyte::frontend::{HalBuffer, Part, ResourceAccess};
use halcyte::hal::extension::{BuildFlags, Geometry, Level, RayQueries, Structure, StructureSizes};
use halcyte::hal::{self, Access, State};
pub(crate) use order::{Action, Builds};
use wgt::{AccelerationStructureFlags as Flags, Features};

use crate::capabilities::select;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::{Device, Label, Result};

handle!(
    /// A bottom-level acceleration structure, of triangles or of boxes.
    Blas, BlasInner, "BLAS"
);

handle!(
    /// A top-level acceleration structure, of instances of bottom levels.
    Tlas, TlasInner, "TLAS"
);

/// A bottom level, placed in a top level.
#[derive(Clone, Copy, Debug)]
pub struct TlasInstance<'a> {
    /// The bottom level.
    pub blas: &'a Blas,
    /// The three rows of the matrix to the top level's space. Unless it has an inverse, no ray hits the instance.
    pub transform: [f32; 12],
    /// 24 bits that shaders can read.
    pub custom_data: u32,
    /// A ray hits it only if the ray's mask shares a bit with this.
    pub mask: u8,
}

/// A structure of the backend, and its memory.
pub(crate) struct Storage {
    pub raw: Structure,
    pub flags: Flags,
    size: u64,
    buffer: HalBuffer,
    pub head: Head,
}

pub(crate) struct BlasInner {
    /// The most that it can be built of. A compacted one cannot be built.
    pub sizes: Option<wgt::BlasGeometrySizeDescriptors>,
    /// The number of its last build that was submitted, or 0. It changes under the queue's lock.
    built: AtomicU64,
    compaction: Mutex<compaction::Compaction>,
    storage: Storage,
}

pub(crate) struct TlasInner {
    pub max_instances: u32,
    /// It changes under the queue's lock.
    contents: Mutex<order::Contents>,
    storage: Storage,
}

macro_rules! stored {
    ($($inner:ty),*) => {$(
        impl std::ops::Deref for $inner {
            type Target = Storage;

            fn deref(&self) -> &Storage {
                &self.storage
            }
        }
    )*};
}

stored!(BlasInner, TlasInner);

/// What a build does to its target and its scratch memory.
pub(crate) const BUILD: Access = Access::BUILD_READ.union(Access::BUILD_WRITE);

pub(crate) fn build_flags(flags: Flags) -> BuildFlags {
    select(&[
        (BuildFlags::COMPACT, flags.contains(Flags::ALLOW_COMPACTION)),
        (BuildFlags::FAST_BUILD, flags.contains(Flags::PREFER_FAST_BUILD)),
        (BuildFlags::POSITION_FETCH, flags.contains(Flags::ALLOW_RAY_HIT_VERTEX_RETURN)),
    ])
}

impl DeviceInner {
    fn rays(&self) -> Result<&(dyn RayQueries + 'static)> {
        self.require(Features::EXPERIMENTAL_RAY_QUERY)?;
        let Some(rays) = self.hal().extension::<dyn RayQueries>() else { bail!(Internal, "the backend has no rays") };
        Ok(rays)
    }

    /// Whether the driver loses the instances that follow a hidden or an empty one. A [point](Shape::point) then stands in.
    pub fn needs_stand_ins(&self) -> bool {
        self.rays().is_ok_and(|rays| rays.ray_limits().hidden_last)
    }

    /// # Safety
    ///
    /// The geometry has a shape that the backend takes. Its buffers are ignored.
    pub unsafe fn structure_sizes(&self, geometry: &Geometry<'_>, flags: Flags) -> Result<StructureSizes> {
        ensure!(Flags::all().contains(flags), Invalid, "its flags have bits that name nothing");
        if flags.contains(Flags::ALLOW_RAY_HIT_VERTEX_RETURN) {
            self.require(Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN)?;
        }
        // SAFETY: passed on to the caller, and the device has the feature for each flag.
        Ok(unsafe { self.rays()?.structure_sizes(geometry, build_flags(flags)) })
    }
}

impl Storage {
    /// The size is one that the backend gave.
    fn new(head: Head, level: Level, flags: Flags, size: u64) -> Result<Self> {
        let device = &head.device;
        ensure!(size <= device.halcyte.limits().max_buffer_size, OutOfMemory, "no buffer can have {size} bytes");
        // SAFETY: the size is aligned and within the limit, and the buffer has no other use.
        let (raw, buffer) = unsafe {
            let buffer = device.halcyte.create_hal_buffer(&hal::BufferDesc::new(size).label(&head.label), 0)?;
            (device.rays()?.create_structure(&head.label, level, buffer.raw().id)?, buffer)
        };
        Ok(Self { raw, flags, size, buffer, head })
    }

    pub fn check_room(&self, sizes: &StructureSizes) -> Result<()> {
        let (needed, room) = (sizes.structure, self.size);
        ensure!(needed <= room, OutOfRange, "the build takes {needed} bytes, and {} has {room}", self.head);
        Ok(())
    }

    /// The access by which a build writes it.
    pub fn written(&self) -> ResourceAccess {
        let part = Part::Buffer { id: self.buffer.raw().id, range: (0, self.size) };
        let mut access = ResourceAccess::new(part, BUILD, State::Storage);
        access.gives_refs = true;
        access
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let id = self.raw.id;
        self.head.device.defer(move |hal| {
            // SAFETY: no encoder or top level has it, submitted work is done when this runs, and its buffer goes after.
            hal.extension::<dyn RayQueries>().inspect(|rays| unsafe { rays.destroy_structure(id) });
        });
    }
}

impl BlasInner {
    /// A bottom level with room for these sizes, and for a point if the driver may need that.
    pub fn new(head: Head, flags: Flags, sizes: wgt::BlasGeometrySizeDescriptors) -> Result<Arc<Self>> {
        let (device, mut size) = (&head.device, 0);
        device.rays()?;
        let point = device.needs_stand_ins().then(|| Shape::point(device));
        for shape in [Shape::largest(device, &sizes, flags)?].iter().chain(&point) {
            // SAFETY: the largest shape has been checked, and a point is within every limit.
            size = size.max(unsafe { device.structure_sizes(&shape.geometry(), flags) }?.structure);
        }
        let storage = Storage::new(head, Level::Bottom, flags, size)?;
        Ok(Arc::new(Self { sizes: Some(sizes), built: 0.into(), compaction: Mutex::default(), storage }))
    }
}

impl Blas {
    /// What an instance record holds to name it, unless it is invalid.
    pub fn handle(&self) -> Option<u64> {
        self.0.as_ref().ok().map(|blas| blas.raw.handle)
    }
}

impl Device {
    /// Creates a bottom level with room for geometry of these sizes. Every build starts afresh, whatever the update mode.
    pub fn create_blas(
        &self,
        desc: &wgt::CreateBlasDescriptor<Label<'_>>,
        sizes: wgt::BlasGeometrySizeDescriptors,
    ) -> Blas {
        Blas::create(&self.0, desc.label, |head| BlasInner::new(head, desc.flags, sizes))
    }

    /// Creates a top level.
    pub fn create_tlas(&self, desc: &wgt::CreateTlasDescriptor<Label<'_>>) -> Tlas {
        Tlas::create(&self.0, desc.label, |head| {
            let (flags, max_instances) = (desc.flags, desc.max_instances);
            self.0.rays()?;
            ensure_limit!(max_instances, self.0.limits, max_tlas_instance_count, "the most instances");
            ensure!(!flags.contains(Flags::USE_TRANSFORM), Invalid, "USE_TRANSFORM is for a bottom level");
            let geometry = Geometry::Instances(hal::BufferId(0), 0, max_instances);
            // SAFETY: the count is within the limit.
            let size = unsafe { self.0.structure_sizes(&geometry, flags) }?.structure;
            let storage = Storage::new(head, Level::Top, flags, size)?;
            Ok(Arc::new(TlasInner { max_instances, contents: Mutex::default(), storage }))
        })
    }
}
