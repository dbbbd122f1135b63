//! Top levels: acceleration structures of instances, which shaders are given.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use halcyte_shader::reflect::Type;

use super::table::Layout;
use super::{
    BottomLevel, BottomLevelDesc, Held, InstanceFlags, Stored, Triangles, Update, WRITE, private, read, written,
};
use crate::args::binding::Binder;
use crate::device::queue::FenceValues;
use crate::encoder::Recorder;
use crate::error::{Name, within};
use crate::hal::extension::{self, Build, BuildFlags, Geometry, InstanceRecord, Level};
use crate::hal::{Access, State};
use crate::resource::{BufferInner, LastUses, Ownership};
use crate::sync::Mutex;
use crate::track::{ImplicitReads, ResourceAccess};
use crate::{ArgKey, Device, DynArgs, Encoder, Error, Field, Result, UntypedBuffer, lock};

const NOUN: &str = "top level";

/// An instance of a bottom level in a [`TopLevel`].
#[derive(Clone, Copy, Debug)]
pub struct RayInstance<'a> {
    bottom: &'a BottomLevel,
    record: InstanceRecord,
    hit_group: u32,
}

impl<'a> RayInstance<'a> {
    /// An instance that is not moved, whose id is 0, and that every ray can hit.
    pub fn new(bottom: &'a BottomLevel) -> Self {
        Self { bottom, record: InstanceRecord::new(bottom.hal().handle), hit_group: 0 }
    }

    /// Places it, by the columns of a matrix that has an inverse, as from `glam`'s `to_cols_array_2d`. The last row is
    /// taken to be 0, 0, 0, 1.
    #[must_use]
    pub fn transform(self, columns: [[f32; 4]; 4]) -> Self {
        Self { record: self.record.transform([0, 1, 2].map(|row| columns.map(|column| column[row]))), ..self }
    }

    /// Sets the number, below 2²⁴, that a shader reads as `InstanceID()` or `CommittedInstanceID()`.
    #[must_use]
    pub fn id(self, id: u32) -> Self {
        Self { record: self.record.id(id), ..self }
    }

    /// Lets a ray hit it only if the ray's mask shares a bit with this one.
    #[must_use]
    pub fn mask(self, mask: u8) -> Self {
        Self { record: self.record.mask(mask), ..self }
    }

    /// Sets how rays treat it.
    #[must_use]
    pub fn flags(self, flags: InstanceFlags) -> Self {
        Self { record: self.record.flags(flags), ..self }
    }

    /// Sets its [hit group](crate::RayPipelineDesc::hit_group), to which each of its lists adds
    /// [its own](Triangles::hit_group). It is 0 by default, and ray queries ignore it.
    #[must_use]
    pub fn hit_group(self, hit_group: u32) -> Self {
        Self { hit_group, ..self }
    }

    /// Checks it as an instance of `top`, and gives its record there.
    fn record(&self, top: &TopLevel, index: usize) -> Result<InstanceRecord> {
        let InstanceRecord { transform, id, flags, .. } = self.record;
        let [a, b, c] = transform.map(|row| row.map(f64::from));
        let minor = |i: usize, j: usize| b[i] * c[j] - b[j] * c[i];
        let determinant = (a[0] * minor(1, 2) - a[1] * minor(0, 2) + a[2] * minor(0, 1)) as f32;
        let Some(offset) = top.layout().offset(self.bottom, self.hit_group) else {
            let problem = match top.0.state.bottoms.binary_search_by_key(&self.bottom.key(), BottomLevel::key) {
                Err(_) if self.hit_group == 0 => "which it was not created with: add that to its `bottoms`".into(),
                _ => format!(
                    "in hit group {}, which it was not created for: add such a one to its `spares`",
                    self.hit_group
                ),
            };
            return Err(Error::invalid(
                top.name(),
                format!("instance {index} is of {}, {problem}", self.bottom.name()),
            ));
        };
        let problem = if !determinant.is_normal() || !transform.as_flattened().iter().all(|number| number.is_finite()) {
            "has a transform that is not finite or has no inverse. To hide an instance, give it a mask of 0".into()
        } else if id >= 1 << 24 {
            format!("has the id {id}, and ids have 24 bits")
        } else if flags.contains(InstanceFlags::OPAQUE | InstanceFlags::NOT_OPAQUE)
            || !InstanceFlags::all().contains(flags)
        {
            format!("has flags that do not go together: {flags:?}")
        } else {
            return Ok(self.record.table_offset(offset));
        };
        Err(Error::invalid(top.name(), format!("instance {index} {problem}")))
    }
}

/// How to create a [`TopLevel`].
#[derive(Clone, Copy, Debug)]
pub struct TopLevelDesc<'a> {
    label: &'a str,
    instances: &'a [RayInstance<'a>],
    capacity: usize,
    bottoms: &'a [BottomLevel],
    spares: &'a [RayInstance<'a>],
    shared: bool,
}

impl<'a> TopLevelDesc<'a> {
    /// These instances, of which there may be none. A shader sees the position of each as its instance index.
    pub fn new(instances: &'a [RayInstance<'a>]) -> Self {
        Self { label: "", instances, capacity: 0, bottoms: &[], spares: &[], shared: false }
    }

    setters! {
        /// Its name in errors, in the memory report and in tools.
        label: &'a str,
        /// Room for updates with more instances than it starts with. Each update takes time for all of the room.
        capacity: usize,
        /// Bottom levels that updates may use, besides those that it starts with, in instances whose hit group is 0.
        bottoms: &'a [BottomLevel],
        /// Instances that it does not start with, and whose bottom level and [hit group](RayInstance::hit_group)
        /// updates may use together. Nothing else of them counts.
        spares: &'a [RayInstance<'a>],
    }

    /// Lets shaders on the compute queue use it too, as a [shared buffer](crate::BufferDesc::shared) does. One that has
    /// a deforming bottom level is always shared.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }
}

/// A top-level acceleration structure (TLAS): a scene for rays. It is built and updated on the main queue, and
/// keeps its bottom levels alive.
///
/// `&TopLevel` is a field of [`Args`](crate::Args), for a `RaytracingAccelerationStructure.Handle` in a shader of any
/// stage. Clones are the same structure, and it is safe to drop while the GPU uses it.
///
/// ```no_run
/// # use halcyte::*;
/// #[derive(Args)]
/// struct Trace<'a> { scene: &'a TopLevel, distances: SpanMut<'a, f32> }
///
/// # let device = Device::new()?;
/// let corners = device.buffer_from(&[[0.0f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])?;
/// let triangle = device.create_bottom_level(&BottomLevelDesc::new(&[Triangles::new(corners.span())]))?;
/// let scene = device.create_top_level(&TopLevelDesc::new(&[RayInstance::new(&triangle)]))?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[doc(alias("Tlas", "AccelerationStructure"))]
pub struct TopLevel(Stored<Top>);

struct Top {
    held: Held,
    /// In the order of their keys.
    bottoms: Vec<BottomLevel>,
    /// The instances of the latest update to have run, from which the update of a bottom level refits it.
    records: UntypedBuffer,
    scratch: UntypedBuffer,
    layout: Layout,
    /// A bottom level that no ray can hit, once a driver's fault has called for one.
    nothing: OnceLock<BottomLevel>,
}

impl Top {
    fn capacity(&self) -> usize {
        self.records.size() as usize / InstanceRecord::SIZE
    }
}

/// A top level, as its deforming bottom levels know it.
pub(super) struct WeakTop {
    buffer: Weak<BufferInner>,
    state: Weak<Top>,
    last: Arc<Mutex<LastUses>>,
}

impl WeakTop {
    /// Only a shared top level has one.
    fn new(TopLevel(Stored { state, buffer }): &TopLevel) -> Option<Self> {
        let Ownership::Shared(last) = &buffer.inner.resource.ownership else { return None };
        Some(Self { buffer: Arc::downgrade(&buffer.inner), state: Arc::downgrade(state), last: last.clone() })
    }

    /// The top level or, if it was dropped, the last submits whose rays went through it.
    pub fn upgrade(&self) -> Result<TopLevel, FenceValues> {
        let buffer = self.buffer.upgrade().map(UntypedBuffer::from_inner);
        let top = buffer.zip(self.state.upgrade()).map(|(buffer, state)| TopLevel(Stored { state, buffer }));
        top.ok_or_else(|| lock(&self.last).uses)
    }

    /// Whether an update has nothing to refit or to wait for, now that the queues have come this far.
    pub fn is_finished(&self, reached: FenceValues) -> bool {
        self.buffer.strong_count() == 0 && lock(&self.last).uses.iter().zip(reached).all(|(&last, now)| last <= now)
    }
}

impl TopLevel {
    /// Its label.
    pub fn label(&self) -> &str {
        self.0.buffer.label()
    }

    /// The most instances that an update can give it.
    pub fn capacity(&self) -> usize {
        self.0.state.capacity()
    }

    /// The backend's structure, which lives as long as this one.
    pub fn hal(&self) -> extension::Structure {
        self.0.state.held.raw
    }

    /// The buffer that stands for it where uses are declared. Rays read that buffer, and updates write it.
    ///
    /// # Safety
    ///
    /// Nothing reads or writes the buffer's bytes, except as this structure.
    pub unsafe fn memory(&self) -> &UntypedBuffer {
        &self.0.buffer
    }

    fn write(&self) -> ResourceAccess {
        self.0.buffer.span().access(WRITE, State::Storage)
    }

    pub(super) fn name(&self) -> Name<'_> {
        Name(NOUN, self.label())
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.0.state.layout
    }

    /// The top level that a buffer stands for, if there is one.
    pub(super) fn stored_in(buffer: &UntypedBuffer) -> Option<Self> {
        let state = buffer.inner.structure.clone()?.downcast().ok()?;
        Some(Self(Stored { state, buffer: buffer.clone() }))
    }

    /// The handle of a bottom level of one point, which is built before this returns.
    fn nothing(&self) -> Result<u64> {
        let Top { held, nothing, .. } = &*self.0.state;
        if let Some(bottom) = nothing.get() {
            return Ok(bottom.hal().handle);
        }
        let device = Device { core: held.core.clone() };
        let point = device.buffer::<[f32; 3]>(3)?;
        let bottom = device.create_bottom_level(&BottomLevelDesc::new(&[Triangles::new(point.span())]))?;
        Ok(nothing.get_or_init(|| bottom).hal().handle)
    }
}

impl fmt::Debug for TopLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} instances", self.name(), self.capacity())
    }
}

// SAFETY: it writes the handle of a built structure, and shows the binder the buffer that stands for it.
unsafe impl Field for &TopLevel {
    const SIZE: usize = 8;
    const ALIGN: usize = 4;

    fn layout() -> Type {
        Type::AccelerationStructure
    }

    #[inline]
    fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        binder.span(&self.0.buffer.span(), false)?;
        out.copy_from_slice(&self.hal().handle.to_le_bytes());
        Ok(())
    }
}

impl DynArgs {
    /// Sets a top-level acceleration structure.
    pub fn set_top_level(&mut self, key: impl ArgKey, top: &TopLevel) -> Result<&mut Self> {
        self.set_acceleration_structure(key, top.0.buffer.clone(), top.hal().handle)
    }
}

impl Device {
    /// Builds a top level, after what has been submitted to the main queue. It needs
    /// [`Features::RAY_QUERIES`](crate::Features::RAY_QUERIES) or
    /// [`Features::RAY_TRACING_PIPELINES`](crate::Features::RAY_TRACING_PIPELINES).
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`] with neither. [`Error::Invalid`] for an instance that breaks a rule of [`RayInstance`],
    /// or while an open encoder updates one of its bottom levels. [`Error::Limit`] past the
    /// [limits](Device::ray_limits), and [`Error::OutOfMemory`].
    pub fn create_top_level(&self, desc: &TopLevelDesc<'_>) -> Result<TopLevel> {
        let name = Name(NOUN, desc.label);
        let (rays, capacity) = (self.core.rays(name)?, desc.capacity.max(desc.instances.len()).max(1));
        within(name, "the number of its instances", capacity as u64, rays.ray_limits().max_instances)?;
        let uses = desc.instances.iter().chain(desc.spares).map(|instance| (instance.bottom, instance.hit_group));
        let mut uses: Vec<_> = uses.chain(desc.bottoms.iter().map(|bottom| (bottom, 0))).collect();
        uses.sort_unstable_by_key(|(bottom, hit_group)| (bottom.key(), *hit_group));
        uses.dedup_by_key(|(bottom, hit_group)| (bottom.key(), *hit_group));
        let (layout, mut bottoms) = (Layout::new(name, &uses)?, Vec::from_iter(uses.iter().map(|used| used.0)));
        bottoms.dedup_by_key(|bottom| bottom.key());
        bottoms.iter().try_for_each(|bottom| bottom.check_device(self))?;

        let records = self.build_memory(name, (capacity * InstanceRecord::SIZE) as u64)?;
        // SAFETY: the count is within the limit.
        let sizes =
            unsafe { rays.structure_sizes(&Geometry::Instances(records.id(), 0, capacity as u32), BuildFlags::REFIT) };
        let scratch = self.build_memory(name, sizes.build_scratch.max(sizes.refit_scratch))?;
        let state = |held| Top {
            held,
            bottoms: bottoms.iter().copied().cloned().collect(),
            records,
            scratch,
            layout,
            nothing: OnceLock::new(),
        };
        // An encoder holds the shared resources that it names. So until its rays are submitted, the update of a bottom
        // level still finds this one to refit and to wait for, even if its user has dropped it.
        let shared = desc.shared || bottoms.iter().any(|bottom| bottom.is_deforming());
        let top = TopLevel(self.store(name, Level::Top, sizes.structure, shared, state)?);

        let mut encoder = self.encoder()?;
        encoder.update_top_level(&top, desc.instances, Update::Rebuild)?;
        // Held until it is built, so that no update can refit it before that. They are locked in the order of the keys.
        let holders = bottoms.iter().map(|bottom| bottom.freeze()).collect::<Result<Vec<_>>>()?;
        encoder.submit()?;
        holders.into_iter().flatten().for_each(|mut tops| tops.extend(WeakTop::new(&top)));
        Ok(top)
    }
}

impl Encoder {
    /// Replaces the instances of a top level, with at most its [capacity](TopLevel::capacity) of them.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] for more, [`Error::Invalid`] for an instance that breaks a rule of [`RayInstance`] or is of a
    /// bottom level and a hit group that it was not created for, and [`Error::WrongQueue`] off the main queue.
    pub fn update_top_level(&mut self, top: &TopLevel, instances: &[RayInstance<'_>], how: Update) -> Result<()> {
        within(top.name(), "the number of its instances", instances.len() as u64, top.capacity() as u64)?;
        self.parts().1.check_top(top)?;
        // Where the driver needs it, an instance of nothing stands in for a hidden one that comes before a visible one.
        let shown = instances.iter().rposition(|instance| instance.record.mask != 0).unwrap_or(0);
        let has_gaps = instances[..shown].iter().any(|instance| instance.record.mask == 0);
        let nothing =
            (has_gaps && self.core.rays(top.name())?.ray_limits().hidden_last).then(|| top.nothing()).transpose()?;

        let ((core, recorder), Top { bottoms, records, .. }) = (self.parts(), &*top.0.state);
        let (piece, bytes) = recorder.cmd().upload.belt.stage(core, records.size(), 16)?;
        let (given, rest) = bytes.as_chunks_mut().0.split_at_mut(instances.len());
        for (index, (out, instance)) in given.iter_mut().zip(instances).enumerate() {
            let record = instance.record(top, index)?;
            let stand_in = nothing.filter(|_| record.mask == 0 && index < shown);
            *out =
                stand_in.map_or(record, |nothing| InstanceRecord::new(nothing).transform(record.transform)).to_bytes();
        }
        // A refit cannot change the count, or make an instance of nothing into one of something. So the rest of the
        // room holds real instances that no ray can hit.
        rest.fill(InstanceRecord::new(bottoms.first().map_or(0, |bottom| bottom.hal().handle)).mask(0).to_bytes());
        let list =
            recorder.synchronize(&[private(records, Access::COPY_WRITE, State::CopyTarget)], ImplicitReads::None);
        // SAFETY: the ranges are equally long, and the target is ordered by the barrier.
        unsafe { list.copy_buffer(piece.range, records.id(), 0) };
        recorder.build_top(top, how, std::iter::empty());
        Ok(())
    }
}

impl Recorder {
    /// Checks that this encoder may write a top level, and gives that use.
    pub(super) fn check_top(&mut self, top: &TopLevel) -> Result<ResourceAccess> {
        self.check_build(top.name(), &top.0.buffer)?;
        self.check_buffer(&top.0.buffer.span(), top.write())
    }

    /// Builds a checked top level from its records. `changed` are the reads of bottom levels that were just written.
    /// No others need naming: each write to one is followed by this, for every top level that holds it.
    pub(super) fn build_top(&mut self, top: &TopLevel, how: Update, changed: impl Iterator<Item = ResourceAccess>) {
        let Top { held, records, scratch, .. } = &*top.0.state;
        self.accesses.clear();
        self.accesses.extend(changed.chain([top.write(), written(scratch), read(records)]));
        let geometry = Geometry::Instances(records.id(), 0, top.capacity() as u32);
        let build = Build::new(held.raw.id, geometry, BuildFlags::REFIT, (scratch.id(), 0));
        // SAFETY: it and its scratch memory were sized for this many records. Each record was checked, and names a
        // built bottom level that it keeps alive.
        self.build(|list| unsafe { list.build_structures(&[build.refit(how == Update::Refit)]) });
    }
}
