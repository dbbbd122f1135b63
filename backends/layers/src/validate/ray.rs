//! The checks on acceleration structures.

use halcyte_hal::extension::*;
use halcyte_hal::*;

use super::Check;
use super::descs::{aligned, has};
use super::list::{Checker, Step, Use};
use super::objects::{Id, Kind, Object, Registry, Serial};

const READ: Use = Use::read(Access::BUILD_READ);
const WRITE: Use = Use { states: &[State::Storage], access: Access::BUILD_WRITE, writes: true };

/// Checks that a buffer can hold a structure, and gives all of it.
pub(super) fn backing_range(registry: &Registry, buffer: BufferId) -> Check<(Serial, BufferRange)> {
    let (serial, Object { name, kind, children, .. }) = registry.get(Id::Buffer(buffer))?;
    let &Kind::Buffer { size, memory: Memory::Device, .. } = kind else {
        return Err(format!("{name} is not in device memory"));
    };
    ensure!(children.is_empty(), "{name} holds a structure already");
    aligned("its buffer's size", size, STRUCTURE_ALIGNMENT).map(|()| (serial, BufferRange::new(buffer, 0, size)))
}

/// Checks the shape of a geometry, and asks what it needs.
pub(super) fn sizes(
    device: &(dyn Device + 'static),
    geometry: &Geometry<'_>,
    flags: BuildFlags,
) -> Check<StructureSizes> {
    let rays = device.extension::<dyn RayQueries>().ok_or("the device has no acceleration structures")?;
    let RayLimits { max_geometries, max_triangles, max_instances, .. } = rays.ray_limits();
    if flags.contains(BuildFlags::POSITION_FETCH) {
        has(device.info(), Features::RAY_POSITION_FETCH)?;
    }
    let within_limits = |count: usize, primitives: u64, what: &str| {
        ensure!((1..=max_geometries as usize).contains(&count), "{count} lists are not from 1 to {max_geometries}");
        ensure!(primitives <= max_triangles.into(), "{primitives} {what} are more than {max_triangles}");
        Ok(())
    };
    match *geometry {
        Geometry::Boxes(lists) => {
            within_limits(lists.len(), lists.iter().map(|list| u64::from(list.count)).sum(), "boxes")?;
            for list in lists {
                ensure!(list.stride >= Boxes::SIZE, "a stride, {}, is less than {}", list.stride, Boxes::SIZE);
                aligned("a stride", list.stride.into(), 8)?;
            }
        }
        Geometry::Triangles(lists) => {
            within_limits(lists.len(), lists.iter().map(|list| u64::from(list.count)).sum(), "triangles")?;
            for list in lists {
                use VertexComponent::{Float16, Float32, Snorm16};
                ensure!(list.vertex_count > 0, "a list of triangles has no vertices");
                ensure!(matches!(list.component, Float32 | Float16 | Snorm16), "a position is of {:?}", list.component);
                let size = list.position_size();
                ensure!(list.stride >= size, "a stride, {}, is less than {size}", list.stride);
                aligned("a stride", list.stride.into(), list.component.size().into())?;
                let enough = list.indices.is_some() || list.vertex_count / 3 >= list.count;
                ensure!(enough, "{} vertices are too few for {} triangles", list.vertex_count, list.count);
            }
        }
        Geometry::Instances(_, _, count) => {
            ensure!(count <= max_instances, "{count} instances are more than {max_instances}");
        }
        _ => {}
    }
    // SAFETY: the geometry has just been checked.
    Ok(unsafe { rays.structure_sizes(geometry, flags) })
}

impl Checker<'_> {
    pub(super) fn structure(&mut self, id: StructureId, how: Use, needs_contents: bool) -> Check<(Level, u64)> {
        ensure!(self.info.features.intersects(STRUCTURE_FEATURES), "the device lacks both of {STRUCTURE_FEATURES:?}");
        ensure!(self.recorded.queue != Queue::Transfer, "the transfer queue does not build");
        let (serial, &Object { kind: Kind::Structure(level, range), .. }) = self.object(Id::Structure(id))? else {
            return Err(format!("{id:?} is no structure"));
        };
        self.buffer(range, how)?;
        self.step(if needs_contents { Step::ReadStructure(serial) } else { Step::WriteStructure(serial) })?;
        Ok((level, range.size))
    }

    fn input(&mut self, (buffer, offset): (BufferId, u64), alignment: u64, size: u64) -> Check {
        aligned("an input's offset", offset, alignment)?;
        if size == 0 { Ok(()) } else { self.buffer(BufferRange::new(buffer, offset, size), READ) }
    }

    pub(super) fn build(&mut self, build: &Build<'_>) -> Check {
        let (level, room) = self.structure(build.target, WRITE, build.refit)?;
        let needs = sizes(self.device, &build.geometry, build.flags)?;
        ensure!(!build.refit || build.flags.contains(BuildFlags::REFIT), "a refit needs the REFIT flag");
        // A compacted structure is smaller than its build needed, and can still be refitted.
        ensure!(
            build.refit || room >= needs.structure,
            "the structure has {room} bytes, and needs {}",
            needs.structure
        );
        let (buffer, offset) = build.scratch;
        aligned("the scratch offset", offset, STRUCTURE_ALIGNMENT)?;
        let scratch = if build.refit { needs.refit_scratch } else { needs.build_scratch };
        self.buffer(BufferRange::new(buffer, offset, scratch), WRITE)?;
        match (level, build.geometry) {
            (Level::Bottom, Geometry::Triangles(lists)) => lists.iter().try_for_each(|list| {
                let size = u64::from(list.vertex_count - 1) * u64::from(list.stride) + u64::from(list.position_size());
                self.input(list.vertices, list.component.size().into(), size)?;
                list.transform.map_or(Ok(()), |transform| self.input(transform, 16, 48))?;
                let Some((buffer, offset, format)) = list.indices else { return Ok(()) };
                let index = if format == IndexFormat::U16 { 2 } else { 4 };
                self.input((buffer, offset), index, 3 * index * u64::from(list.count))
            }),
            (Level::Bottom, Geometry::Boxes(lists)) => lists.iter().try_for_each(|list| {
                let gap = u64::from(list.stride - Boxes::SIZE);
                self.input(list.data, 8, (u64::from(list.count) * u64::from(list.stride)).saturating_sub(gap))
            }),
            (Level::Top, Geometry::Instances(buffer, offset, count)) => {
                self.input((buffer, offset), 16, u64::from(count) * InstanceRecord::SIZE as u64)
            }
            _ => Err(format!("the geometry does not suit a {level:?} level")),
        }
    }

    pub(super) fn compacted_sizes(&mut self, structures: &[StructureId], buffer: BufferId, offset: u64) -> Check {
        structures.iter().try_for_each(|&structure| self.structure(structure, READ, true).map(drop))?;
        aligned("the offset", offset, 8)?;
        self.buffer(BufferRange::new(buffer, offset, 8 * structures.len() as u64), Use::COPY_TARGET)
    }

    pub(super) fn compact(&mut self, source: StructureId, target: StructureId) -> Check {
        let (from, to) = (self.structure(source, READ, true)?.0, self.structure(target, WRITE, false)?.0);
        ensure!(from == to, "a {from:?} level is copied to a {to:?} level");
        Ok(())
    }
}
