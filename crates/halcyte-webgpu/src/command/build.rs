//! Building acceleration structures.

use std::collections::HashSet;
use std::sync::Arc;

use halcyte::frontend::{ImplicitReads, ResourceAccess};
use halcyte::hal::extension::{Build, Geometry, InstanceRecord, RayCommands};
use halcyte::hal::{Access, BufferId, State};
use wgt::AccelerationStructureFlags as Flags;

use super::CommandEncoder;
use super::recorder::Recorder;
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::ray::{Action, BUILD, BlasInner, Inputs, Shape, Storage, TlasInner, build_flags};
use crate::{BlasBuildEntry, Result, Tlas, TlasInstance};

fn instance_record(tlas: &TlasInner, instance: &TlasInstance<'_>) -> Result<InstanceRecord> {
    let (blas, id) = (instance.blas.get(&tlas.head.device)?, instance.custom_data);
    ensure!(id < 1 << 24, OutOfRange, "its custom data is {id}, which has over 24 bits");
    let lacking = (tlas.flags & Flags::ALLOW_RAY_HIT_VERTEX_RETURN) - blas.flags;
    ensure!(lacking.is_empty(), Mismatch, "{} lacks ALLOW_RAY_HIT_VERTEX_RETURN", blas.head);
    let rows: [[f32; 4]; 3] = std::array::from_fn(|row| std::array::from_fn(|at| instance.transform[4 * row + at]));
    let [a, b, c] = rows.map(|row| row.map(f64::from));
    let term = |i: usize| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]);
    let invertible = instance.transform.iter().all(|number| number.is_finite()) && (0..3).map(term).sum::<f64>() != 0.0;
    let record = InstanceRecord::new(blas.raw.handle).id(id);
    Ok(if invertible { record.transform(rows).mask(instance.mask) } else { record.mask(0) })
}

impl Recorder {
    /// Records the barrier that a command on structures needs, and gives the list for the command.
    pub fn ray_commands(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads) -> &mut dyn RayCommands {
        let (list, work) = self.parts();
        work.hazards.command(list, accesses, implicit);
        list.extension::<dyn RayCommands>().expect("the lists of a backend with structures can build them")
    }

    /// Builds structures side by side.
    ///
    /// # Safety
    ///
    /// Each geometry suits its target's level and the backend's rules. All that it reads is held, and is among the
    /// accesses or the implicit reads.
    unsafe fn build(
        &mut self,
        targets: &[(&Storage, Geometry<'_>)],
        mut accesses: Vec<ResourceAccess>,
        implicit: ImplicitReads,
    ) -> Result<()> {
        let (mut builds, mut seen, mut size) = (Vec::new(), HashSet::new(), 0);
        for &(target, geometry) in targets {
            ensure!(seen.insert(target.head.index), Conflict, "{} is built twice in one call", target.head);
            // SAFETY: passed on to the caller.
            let sizes = unsafe { self.device().structure_sizes(&geometry, target.flags) }?;
            target.check_room(&sizes)?;
            accesses.push(target.written());
            builds.push(Build::new(target.raw.id, geometry, build_flags(target.flags), (BufferId(0), size)));
            size += sizes.build_scratch;
        }
        let Some((first, _)) = targets.first() else { return Ok(()) };
        // A buffer has one state, so this cannot share one with the clamped indices.
        let head = Head::new(&first.head.device, "buffer", Some("build scratch"));
        let scratch = Arc::new(BufferInner::allocate(head, size, wgt::BufferUsages::STORAGE)?);
        self.work.used.buffer(&scratch, true)?;
        accesses.push(scratch.access(&(0..size), BUILD, State::Storage));
        builds.iter_mut().for_each(|build| build.scratch.0 = scratch.raw.id);
        // SAFETY: the targets differ and have room, and the barrier makes everything ready.
        unsafe { self.ray_commands(&accesses, implicit).build_structures(&builds) };
        Ok(())
    }

    fn build_bottoms(&mut self, device: &DeviceInner, entries: &[BlasBuildEntry<'_>]) -> Result<()> {
        let (mut inputs, mut shapes, mut accesses) = (Inputs::default(), Vec::new(), Vec::new());
        for entry in entries {
            let blas = entry.blas.get(device)?;
            shapes.push((
                blas,
                Shape::of_build(blas, &entry.geometry, &mut inputs).map_err(|error| error.within(&blas.head))?,
            ));
            self.work.used.structures.push(Action::BuildBottom(blas.clone()));
        }
        for (buffer, bytes) in &inputs.direct {
            self.work.used.buffer(buffer, false)?;
            accesses.extend((!bytes.is_empty()).then(|| buffer.access(bytes, Access::BUILD_READ, State::Read)));
        }
        let lists = shapes
            .iter_mut()
            .filter_map(|(_, shape)| if let Shape::Triangles(lists) = shape { Some(lists) } else { None });
        let indexed = lists.flatten().filter(|list| list.indices.is_some());
        accesses.extend(self.clamp_indices(indexed.zip(inputs.indices).collect())?);
        for (_, shape) in shapes.iter_mut().filter(|(_, shape)| shape.is_empty() && device.needs_stand_ins()) {
            *shape = Shape::point(device);
        }
        let targets: Vec<_> = shapes.iter().map(|(blas, shape)| (&****blas, shape.geometry())).collect();
        // SAFETY: the shapes have been checked against their buffers, and no index passes its list's vertices.
        unsafe { self.build(&targets, accesses, ImplicitReads::None) }
    }

    /// Builds a bottom level of one point.
    fn build_stand_in(&mut self, device: &Arc<DeviceInner>) -> Result<Arc<BlasInner>> {
        let nothing = wgt::BlasGeometrySizeDescriptors::Triangles { descriptors: Vec::new() };
        let blas = BlasInner::new(Head::new(device, "BLAS", Some("hidden instances")), Flags::empty(), nothing)?;
        self.work.used.structures.push(Action::BuildBottom(blas.clone()));
        // SAFETY: the point is in the device's zeros, which live as long as it does, and which nothing writes.
        unsafe { self.build(&[(&blas, Shape::point(device).geometry())], Vec::new(), ImplicitReads::None) }?;
        Ok(blas)
    }

    /// Stages the records of a top level's instances, each at the index that it was given at.
    fn stage_instances(&mut self, tlas: &Arc<TlasInner>, instances: &[TlasInstance<'_>]) -> Result<Geometry<'static>> {
        let (count, most) = (instances.len(), tlas.max_instances);
        ensure!(count <= most as usize, OutOfRange, "it has {count} instances, and room for {most}");
        let record = |(index, instance)| {
            instance_record(tlas, instance).map_err(|error| error.within(format_args!("instance {index}")))
        };
        let mut records = instances.iter().enumerate().map(record).collect::<Result<Vec<_>>>()?;
        let (device, mut stand_in) = (&tlas.head.device, None);
        if device.needs_stand_ins() && records.iter().any(|record| record.mask == 0) {
            let point = stand_in.insert(self.build_stand_in(device)?).raw.handle;
            for hidden in records.iter_mut().filter(|record| record.mask == 0) {
                *hidden = InstanceRecord::new(point).transform(hidden.transform);
            }
        }
        let (staged, bytes) = self.commands.stage((count.max(1) * InstanceRecord::SIZE) as u64, 16)?;
        bytes.as_chunks_mut().0.iter_mut().zip(&records).for_each(|(out, record)| *out = record.to_bytes());
        let mut seen = HashSet::new();
        let bottoms =
            instances.iter().flat_map(|instance| &instance.blas.0).filter(|blas| seen.insert(blas.head.index));
        self.work.used.structures.push(Action::BuildTop(tlas.clone(), bottoms.cloned().chain(stand_in).collect()));
        Ok(Geometry::Instances(staged.range.buffer, staged.range.offset, count as u32))
    }
}

impl CommandEncoder {
    /// Builds bottom levels, and then top levels of these instances. It needs the feature `EXPERIMENTAL_RAY_QUERY`.
    pub fn build_acceleration_structures(
        &self,
        bottoms: &[BlasBuildEntry<'_>],
        tops: &[(&Tlas, Vec<TlasInstance<'_>>)],
    ) {
        self.record("build_acceleration_structures", |recorder, device| {
            device.require(wgt::Features::EXPERIMENTAL_RAY_QUERY)?;
            recorder.build_bottoms(device, bottoms)?;
            let mut targets = Vec::new();
            for (tlas, instances) in tops {
                let tlas = tlas.get(device)?;
                targets.push((
                    &***tlas,
                    recorder.stage_instances(tlas, instances).map_err(|error| error.within(&tlas.head))?,
                ));
            }
            // SAFETY: each record names a bottom level that is held, and a submit checks that it has been built.
            unsafe { recorder.build(&targets, Vec::new(), ImplicitReads::Refs(Access::BUILD_READ)) }
        });
    }
}
