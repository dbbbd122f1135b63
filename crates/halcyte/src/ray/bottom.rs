//! Bottom levels: acceleration structures of triangles or of boxes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::lists::{Lists, Shapes};
use super::table::Row;
use super::top::{TopLevel, WeakTop};
use super::triangles::CORNERS;
use super::{Boxes, Held, Stored, Triangles, Update, read, written};
use crate::device::queue::merge;
use crate::encoder::rules::Effect;
use crate::error::{Name, require, within};
use crate::hal::extension::{self, Build, BuildFlags, Level, STRUCTURE_ALIGNMENT};
use crate::resource::{Resource, Rows, Tracked};
use crate::sync::{Mutex, MutexGuard};
use crate::{Device, Encoder, Error, Result, UntypedBuffer, error, lock};

const NOUN: &str = "bottom level";

/// How much scratch memory one submit of new structures may take, unless a single one needs more.
const BATCH_BYTES: u64 = 256 << 20;

/// How to create a [`BottomLevel`].
#[derive(Clone, Copy, Debug)]
pub struct BottomLevelDesc<'a> {
    label: &'a str,
    lists: Lists<'a>,
    deforming: bool,
}

impl<'a> BottomLevelDesc<'a> {
    /// One or more lists of triangles that never change. A shader sees the position of a list as its geometry index.
    pub fn new(lists: &'a [Triangles<'a>]) -> Self {
        Self { label: "", lists: Lists::triangles(lists), deforming: false }
    }

    /// The same, of boxes.
    pub fn boxes(lists: &'a [Boxes<'a>]) -> Self {
        Self { label: "", lists: Lists::boxes(lists), deforming: false }
    }

    setters! {
        /// Its name in errors, in the memory report and in tools.
        label: &'a str,
    }

    /// Lets it be [updated](Encoder::update_bottom_levels). It then keeps its scratch memory, and is not compacted.
    #[must_use]
    pub fn deforming(self) -> Self {
        Self { deforming: true, ..self }
    }
}

/// A bottom-level acceleration structure (BLAS): triangles or boxes that rays can hit, once a [`TopLevel`] holds an
/// instance of them. It is built and updated on the main queue.
///
/// Clones are the same structure, and it is safe to drop while the GPU or a top level uses it.
#[derive(Clone)]
#[doc(alias("Blas", "AccelerationStructure", "Bvh"))]
pub struct BottomLevel(Stored<Bottom>);

struct Bottom {
    held: Held,
    /// One for each list.
    rows: Vec<Row>,
    deforming: Option<Deforming>,
}

pub(super) struct Deforming {
    shapes: Shapes,
    scratch: UntypedBuffer,
    /// The top levels that an update must refit.
    tops: Mutex<Vec<WeakTop>>,
    /// How many updates may yet be submitted. It grows only while `tops` is locked.
    pending: AtomicUsize,
}

/// An update that may yet be submitted. It would not refit a top level that is newer than itself, so there can be none.
struct Pending(BottomLevel);

impl Tracked for Pending {
    fn resource(&self) -> &Resource {
        &self.0.0.buffer.inner.resource
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.0.state.deforming.as_ref().inspect(|state| _ = state.pending.fetch_sub(1, Ordering::Release));
    }
}

impl BottomLevel {
    /// Its label.
    pub fn label(&self) -> &str {
        self.0.buffer.label()
    }

    /// The bytes that it takes, scratch memory aside.
    pub fn size(&self) -> u64 {
        self.0.buffer.size()
    }

    /// The backend's structure, which lives as long as this one.
    pub fn hal(&self) -> extension::Structure {
        self.0.state.held.raw
    }

    pub(super) fn name(&self) -> Name<'_> {
        Name(NOUN, self.label())
    }

    /// Tells it from every other that is alive.
    pub(super) fn key(&self) -> usize {
        Arc::as_ptr(&self.0.state).addr()
    }

    pub(super) fn check_device(&self, device: &Device) -> Result<()> {
        let is_ours = self.0.state.held.core.id == device.core.id;
        if is_ours { Ok(()) } else { Err(error::WrongDevice { subject: self.name().to_string() }.into()) }
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.0.state.rows
    }

    pub(super) fn is_deforming(&self) -> bool {
        self.0.state.deforming.is_some()
    }

    /// If it can change, stops updates from being recorded, and gives the list that a new top level must join.
    pub(super) fn freeze(&self) -> Result<Option<MutexGuard<'_, Vec<WeakTop>>>> {
        let Some(state) = &self.0.state.deforming else { return Ok(None) };
        let mut tops = lock(&state.tops);
        let rule = "it cannot join a new top level while an encoder or a recording holds an update of it. Submit or \
                    drop that first";
        require(state.pending.load(Ordering::Acquire) == 0, self.name(), rule)?;
        let reached = self.0.state.held.core.reached();
        tops.retain(|top| !top.is_finished(reached));
        Ok(Some(tops))
    }
}

impl fmt::Debug for BottomLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.name(), self.size())
    }
}

fn flags(deforming: bool) -> BuildFlags {
    if deforming { BuildFlags::REFIT } else { BuildFlags::COMPACT }
}

/// The building of one bottom level, from lists that have the shapes that it was made for.
struct Job<'a> {
    bottom: &'a BottomLevel,
    lists: Lists<'a>,
    scratch: UntypedBuffer,
}

impl Device {
    /// Builds a bottom level, after what has been submitted to the main queue. It needs
    /// [`Features::RAY_QUERIES`](crate::Features::RAY_QUERIES) or
    /// [`Features::RAY_TRACING_PIPELINES`](crate::Features::RAY_TRACING_PIPELINES).
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`] with neither. [`Error::Invalid`] for no lists or a malformed one, [`Error::Limit`] past
    /// the [limits](Device::ray_limits), and [`Error::OutOfMemory`].
    pub fn create_bottom_level(&self, desc: &BottomLevelDesc<'_>) -> Result<BottomLevel> {
        Ok(self.create_bottom_levels(std::slice::from_ref(desc))?.remove(0))
    }

    /// Builds many side by side, which is faster.
    ///
    /// # Errors
    ///
    /// As for [`create_bottom_level`](Self::create_bottom_level). If one fails, none is given.
    pub fn create_bottom_levels(&self, descs: &[BottomLevelDesc<'_>]) -> Result<Vec<BottomLevel>> {
        let mut bottoms = Vec::with_capacity(descs.len());
        while bottoms.len() < descs.len() {
            let (first, mut scratches, mut bytes) = (bottoms.len(), Vec::new(), 0);
            while let Some(desc) = descs.get(bottoms.len()).filter(|_| bytes < BATCH_BYTES) {
                let (bottom, scratch, primitives) = self.unbuilt_bottom(desc)?;
                bytes += scratch.size() + primitives * CORNERS;
                bottoms.push(bottom);
                scratches.push(scratch);
            }
            let jobs = (first..).zip(scratches);
            let jobs = jobs.map(|(index, scratch)| Job { bottom: &bottoms[index], lists: descs[index].lists, scratch });
            let mut encoder = self.encoder()?;
            encoder.build_bottoms(&jobs.collect::<Vec<_>>(), Update::Rebuild, &[])?;
            encoder.submit()?;
        }
        Ok(bottoms)
    }

    /// The structure, its scratch memory, and the number of its triangles or boxes.
    fn unbuilt_bottom(&self, desc: &BottomLevelDesc<'_>) -> Result<(BottomLevel, UntypedBuffer, u64)> {
        let name = Name(NOUN, desc.label);
        let rays = self.core.rays(name)?;
        let (shapes, rows) = (desc.lists.shapes(name)?, Vec::from_iter(desc.lists.rows()));
        require(!rows.is_empty(), name, "it needs at least one list of triangles or boxes")?;
        let (limits, primitives) = (rays.ray_limits(), shapes.counts().map(u64::from).sum::<u64>());
        within(name, "the number of its lists", rows.len() as u64, limits.max_geometries)?;
        within(name, "the number of its triangles or boxes", primitives, limits.max_triangles)?;
        // SAFETY: the counts are within the limits.
        let sizes = unsafe { rays.structure_sizes(&shapes.geometry(), flags(desc.deforming)) };
        let scratch = self.build_memory(name, sizes.build_scratch.max(sizes.refit_scratch))?;
        let deforming = desc.deforming.then(|| {
            let (tops, pending) = Default::default();
            Deforming { shapes, scratch: scratch.clone(), tops, pending }
        });
        let stored =
            self.store(name, Level::Bottom, sizes.structure, false, |held| Bottom { held, rows, deforming })?;
        Ok((BottomLevel(stored), scratch, primitives))
    }

    /// Gives a compacted copy of each bottom level, often about half as large. It blocks until the GPU says how much.
    ///
    /// One that is deforming, or can be made no smaller, is given back as it is. The others are freed once they and the
    /// top levels that hold them are dropped, so compact before making those.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] and [`Error::OutOfMemory`].
    pub fn compact_bottom_levels(&self, bottoms: &[BottomLevel]) -> Result<Vec<BottomLevel>> {
        bottoms.iter().try_for_each(|bottom| bottom.check_device(self))?;
        let mut results = bottoms.to_vec();
        let mut chosen: Vec<_> = results.iter_mut().filter(|bottom| !bottom.is_deforming()).collect();
        if chosen.is_empty() {
            return Ok(results);
        }
        let mut encoder = self.encoder()?;
        let (piece, sizes) = encoder.readback::<u64>(Rows::flat(8 * chosen.len() as u64), 8)?;
        let ids: Vec<_> = chosen.iter().map(|bottom| bottom.hal().id).collect();
        let recorder = encoder.parts().1;
        recorder.check_build(chosen[0].name(), &chosen[0].0.buffer)?;
        recorder.accesses.clear();
        recorder.accesses.extend(chosen.iter().map(|bottom| read(&bottom.0.buffer)));
        // SAFETY: each was built for compaction and never changes, and the piece has room for all.
        recorder.build(|list| unsafe { list.write_compacted_sizes(&ids, piece.range.buffer, piece.range.offset) });
        encoder.submit()?;

        let (sizes, mut encoder) = (sizes.wait()?, self.encoder()?);
        for (bottom, size) in chosen.iter_mut().zip(sizes) {
            let size = size.max(1).next_multiple_of(STRUCTURE_ALIGNMENT);
            if size < bottom.size() {
                let stored = self.store(bottom.name(), Level::Bottom, size, false, |held| Bottom {
                    held,
                    rows: bottom.rows().into(),
                    deforming: None,
                })?;
                let (compact, recorder) = (BottomLevel(stored), encoder.parts().1);
                recorder.accesses.clear();
                recorder.accesses.extend([read(&bottom.0.buffer), written(&compact.0.buffer)]);
                // SAFETY: the target has the size that the backend asked for.
                recorder.build(|list| unsafe { list.compact_structure(bottom.hal().id, compact.hal().id) });
                **bottom = compact;
            }
        }
        encoder.submit()?;
        Ok(results)
    }
}

impl Encoder {
    /// Gives [deforming](BottomLevelDesc::deforming) bottom levels new triangles, side by side, and then refits every
    /// top level that holds one of them.
    ///
    /// Each has as many lists as it was created with, and each list as many triangles and the same options.
    ///
    /// # Errors
    ///
    /// [`Error::WrongUsage`] for one that is not deforming, [`Error::SizeMismatch`] or [`Error::Invalid`] if its lists
    /// differ from the first ones or it comes twice, and [`Error::WrongQueue`] off the main queue.
    pub fn update_bottom_levels(&mut self, updates: &[(&BottomLevel, &[Triangles<'_>])], how: Update) -> Result<()> {
        self.update_bottoms(updates.iter().map(|&(bottom, lists)| (bottom, Lists::triangles(lists))).collect(), how)
    }

    /// As [`update_bottom_levels`](Self::update_bottom_levels), for bottom levels of boxes.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn update_boxes(&mut self, updates: &[(&BottomLevel, &[Boxes<'_>])], how: Update) -> Result<()> {
        self.update_bottoms(updates.iter().map(|&(bottom, lists)| (bottom, Lists::boxes(lists))).collect(), how)
    }

    fn update_bottoms(&mut self, updates: Vec<(&BottomLevel, Lists<'_>)>, how: Update) -> Result<()> {
        let (mut jobs, mut tokens, mut tops) = (Vec::new(), Vec::new(), Vec::new());
        let mut waits = self.recorder.waits;
        for (bottom, lists) in updates {
            let name = bottom.name();
            let fixed = || Error::usage(name, "updated", "create it with `.deforming()`");
            let state = bottom.0.state.deforming.as_ref().ok_or_else(fixed)?;
            let (count, shapes) = (lists.rows().count(), lists.shapes(name)?);
            if count != bottom.rows().len() {
                return Err(Error::size(name, "the number of its lists", count, bottom.rows().len()));
            }
            if let Some((new, old)) = shapes.counts().zip(state.shapes.counts()).find(|(new, old)| new != old) {
                return Err(Error::size(name, "the number of triangles or boxes in a list", new, old));
            }
            let is_same = shapes == state.shapes && lists.rows().eq(bottom.rows().iter().copied());
            require(is_same, name, "a list keeps its options and its kind, and if unchecked the layout of its spans")?;
            let holders = lock(&state.tops);
            state.pending.fetch_add(1, Ordering::Relaxed);
            tokens.push(Arc::new(Pending(bottom.clone())));
            for holder in holders.iter() {
                match holder.upgrade() {
                    Ok(top) => tops.push(top),
                    Err(rays) => merge(&mut waits, rays),
                }
            }
            jobs.push(Job { bottom, lists, scratch: state.scratch.clone() });
        }
        jobs.sort_unstable_by_key(|job| job.bottom.key());
        if let Some(pair) = jobs.windows(2).find(|pair| pair[0].bottom.key() == pair[1].bottom.key()) {
            return Err(Error::invalid(pair[0].bottom.name(), "one call updates it twice"));
        }
        tops.sort_unstable_by_key(|top| top.hal().id);
        tops.dedup_by_key(|top| top.hal().id);
        self.build_bottoms(&jobs, how, &tops)?;
        self.recorder.waits = waits;
        tokens.iter().for_each(|token| self.recorder.cmd().used.add(token, Effect::Read));
        Ok(())
    }

    fn build_bottoms(&mut self, jobs: &[Job<'_>], how: Update, tops: &[TopLevel]) -> Result<()> {
        let (core, recorder) = self.parts();
        let (mut shapes, mut gathers, mut accesses) = (Vec::new(), Vec::new(), Vec::new());
        for job in jobs {
            recorder.check_build(job.bottom.name(), &job.bottom.0.buffer)?;
            shapes.push(recorder.prepare_lists(core, job.bottom.name(), job.lists, &mut accesses, &mut gathers)?);
            accesses.extend([written(&job.bottom.0.buffer), written(&job.scratch)]);
        }
        for top in tops {
            // Rays that went through a top level were reading its bottom levels, and must finish first.
            accesses.push(recorder.check_top(top)?);
        }
        if jobs.is_empty() {
            return Ok(());
        }

        let builds = jobs.iter().zip(&shapes).map(|(job, shapes)| {
            let flags = flags(job.bottom.is_deforming());
            Build::new(job.bottom.hal().id, shapes.geometry(), flags, (job.scratch.id(), 0)).refit(how == Update::Refit)
        });
        let builds: Vec<_> = builds.collect();
        gathers.iter().for_each(|gather| recorder.gather(gather));
        recorder.accesses.clear();
        recorder.accesses.extend(accesses.iter().copied());
        // SAFETY: each structure and scratch buffer was sized for these shapes and appears once. The kernel has made
        // the lists sound, or their maker has vouched for them.
        recorder.build(|list| unsafe { list.build_structures(&builds) });
        for top in tops {
            recorder.build_top(top, Update::Refit, jobs.iter().map(|job| read(&job.bottom.0.buffer)));
        }
        Ok(())
    }
}
