//! Checks the accesses that `Validate` cannot see, since it does not know the shaders: those to textures, and those
//! through stored references. It shares no code with the tracker that it checks.
//!
//! It knows the pipelines of `stress.slang` by their labels. A resource labelled [`REFS`] gives references, and the
//! pipelines that follow them count as reading every such resource, but for a texture that they write.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use halcyte::hal::*;
use halcyte_layers::{Command, Layer, Recorder};

pub const REFS: &str = "refs";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Texture {
        id: TextureId,
        range: Subresources,
        refs: bool,
    },
    /// Some of a buffer that gives references.
    RefBuffer,
    /// All that references reach, which leaves out a texture that the command writes.
    AllRefs {
        but: Option<TextureId>,
    },
}

impl Place {
    fn meets(self, other: Self) -> bool {
        match (self, other) {
            (Self::Texture { id, range, .. }, Self::Texture { id: other, range: its, .. }) => {
                id == other && range.overlaps(&its)
            }
            (Self::AllRefs { but }, place) | (place, Self::AllRefs { but }) => match place {
                Self::Texture { id, refs, .. } => refs && but != Some(id),
                _ => true,
            },
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Use {
    place: Place,
    access: Access,
    state: State,
}

impl Use {
    fn writes(&self) -> bool {
        !matches!(self.state, State::Read | State::CopySource)
    }
}

enum Step {
    /// The uses of one command, or of all the draws of a part of a pass, among which there is no order to check.
    Uses {
        uses: Vec<Use>,
        resumes: bool,
    },
    Barrier {
        before: Access,
        after: Access,
        moves: Vec<(Place, State)>,
    },
}

#[derive(Default)]
struct Known {
    pipelines: HashMap<PipelineId, String>,
    ref_textures: HashMap<TextureId, bool>,
    /// The write addresses of buffers that give references.
    ref_buffers: HashMap<BufferId, Range<u64>>,
    views: HashMap<ViewId, Place>,
    /// By handle, and whether that is for storage.
    handles: HashMap<(u64, bool), Place>,
    /// Whether each list is a continuation, and its steps.
    lists: HashMap<CommandsId, (bool, Vec<Step>)>,
}

impl Known {
    fn texture(&self, id: TextureId, range: Subresources) -> Place {
        Place::Texture { id, range, refs: self.ref_textures.get(&id) == Some(&true) }
    }

    fn copied(&self, region: &TextureRegion, write: bool) -> Use {
        let range = Subresources::new(region.mip..region.mip + 1, region.layer..region.layer + 1);
        let (access, state) =
            if write { (Access::COPY_WRITE, State::CopyTarget) } else { (Access::COPY_READ, State::CopySource) };
        Use { place: self.texture(region.texture, range), access, state }
    }

    fn overwritten(&self, buffer: BufferId) -> Option<Use> {
        let written = Use { place: Place::RefBuffer, access: Access::COPY_WRITE, state: State::CopyTarget };
        self.ref_buffers.contains_key(&buffer).then_some(written)
    }

    /// What a shader does, which reads as `read` and writes as `write`.
    fn shaded(&self, pipeline: PipelineId, args: &[u8], read: Access, write: Access) -> Vec<Use> {
        let long = |at: usize| args.get(at..).and_then(<[u8]>::first_chunk).map(|bytes| u64::from_le_bytes(*bytes));
        let texture = |at, storage| {
            let (access, state) = if storage { (write, State::Storage) } else { (read, State::Read) };
            Some(Use { place: *self.handles.get(&(long(at)?, storage))?, access, state })
        };
        let span = || {
            let (address, _) = (long(0)?, long(8).filter(|len| *len > 0)?);
            let gives_refs = self.ref_buffers.values().any(|addresses| addresses.contains(&address));
            gives_refs.then_some(Use { place: Place::RefBuffer, access: write, state: State::Storage })
        };
        let follow = |but| Some(Use { place: Place::AllRefs { but }, access: read, state: State::Read });
        let uses = match self.pipelines.get(&pipeline).map_or("", String::as_str) {
            "mix" => [span(), None],
            "gather" | "points" => [span(), texture(16, false)],
            "convert" => [texture(0, true), texture(8, false)],
            "follow" => [span(), follow(None)],
            "relay" => match texture(0, true) {
                written @ Some(Use { place: Place::Texture { id, .. }, .. }) => [written, follow(Some(id))],
                _ => [None; 2],
            },
            "blit" => [texture(0, false), None],
            _ => [None; 2],
        };
        uses.into_iter().flatten().collect()
    }
}

/// An earlier use or change of state, and the accesses that barriers have put after it.
struct Earlier {
    what: Use,
    writes: bool,
    precedes: Access,
}

/// A list and its continuations, as far as they have been checked.
#[derive(Default)]
struct Chain {
    earlier: Vec<Earlier>,
    /// The uses of the latest command or pass, which join `earlier` once it is over.
    current: Vec<Use>,
    /// The layers of mips that are not at rest.
    states: Vec<(Place, State)>,
}

impl Chain {
    fn order(&self, what: Use, writes: bool) -> Result<(), String> {
        let unordered = |earlier: &&Earlier| {
            (writes || earlier.writes)
                && what.place.meets(earlier.what.place)
                && !earlier.precedes.intersects(what.access)
        };
        self.earlier.iter().find(unordered).map_or(Ok(()), |earlier| Err(format!("{what:?} races {:?}", earlier.what)))
    }

    fn check_state(&self, what: Use) -> Result<(), String> {
        let mut moved = self.states.iter().filter(|(place, _)| place.meets(what.place)).peekable();
        let at_rest = moved.peek().is_none() && matches!(what.place, Place::Texture { .. });
        if at_rest && what.state != State::Read || moved.any(|(_, state)| *state != what.state) {
            return Err(format!("{what:?} finds another state"));
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<(), String> {
        if !matches!(step, Step::Uses { resumes: true, .. }) {
            let done = self.current.drain(..);
            self.earlier.extend(done.map(|what| Earlier { what, writes: what.writes(), precedes: Access::empty() }));
        }
        match *step {
            Step::Uses { ref uses, .. } => {
                uses.iter().try_for_each(|&what| self.check_state(what).and(self.order(what, what.writes())))?;
                self.current.extend(uses);
            }
            Step::Barrier { before, after, ref moves } => {
                for earlier in &mut self.earlier {
                    if before.intersects(earlier.what.access | earlier.precedes) {
                        earlier.precedes |= after;
                    }
                }
                for &(place, state) in moves {
                    let what = Use { place, access: after, state };
                    self.order(what, true)?;
                    // Whatever follows the change also follows what it waited for.
                    self.earlier.retain(|earlier| earlier.what.place != place);
                    self.earlier.push(Earlier { what, writes: true, precedes: after });
                    self.states.retain(|(other, _)| *other != place);
                    self.states.extend((state != State::Read).then_some((place, state)));
                }
            }
        }
        Ok(())
    }
}

/// Each layer of each mip of part of a texture, or else the place itself.
fn cells(place: Place) -> Vec<Place> {
    let Place::Texture { id, range, refs } = place else { return vec![place] };
    let cell = |mip, layer| Place::Texture { id, range: Subresources::new(mip..mip + 1, layer..layer + 1), refs };
    range.mips().flat_map(|mip| range.layers().map(move |layer| cell(mip, layer))).collect()
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Known>>);

impl Shared {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

struct Audit {
    inner: Box<dyn Device>,
    validation: Validation,
    shared: Shared,
}

/// Puts the audit on a device. Its messages start with `audit:`.
pub fn wrap(inner: Box<dyn Device>, validation: Validation) -> Box<dyn Device> {
    Audit { inner, validation, shared: Shared::default() }.into_device()
}

impl Audit {
    fn name<'a>(&self, labels: impl Iterator<Item = &'a str>, ids: Vec<Result<PipelineId>>) -> Vec<Result<PipelineId>> {
        let named = ids.iter().zip(labels).filter_map(|(id, label)| Some((*id.as_ref().ok()?, label.to_owned())));
        self.shared.known().pipelines.extend(named);
        ids
    }

    fn check(&self, commands: &[CommandsId]) -> Result<(), String> {
        let (known, mut chain) = (self.shared.known(), Chain::default());
        for (continues, steps) in commands.iter().filter_map(|id| known.lists.get(id)) {
            if !continues {
                chain = Chain::default();
            }
            steps.iter().try_for_each(|step| chain.step(step))?;
        }
        Ok(())
    }
}

// SAFETY: every call is passed on as it is, under the same contract.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method takes a note, and calls its twin")]
unsafe impl Layer for Audit {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.inner
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let buffer = self.inner.create_buffer(desc)?;
        if desc.label == REFS {
            self.shared.known().ref_buffers.insert(buffer.id, buffer.write_address..buffer.write_address + desc.size);
        }
        Ok(buffer)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        self.shared.known().ref_buffers.remove(&buffer);
        self.inner.destroy_buffer(buffer);
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        let texture = self.inner.create_texture(desc)?;
        self.shared.known().ref_textures.insert(texture, desc.label == REFS);
        Ok(texture)
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        let mut known = self.shared.known();
        let other = |place: &mut Place| !matches!(place, Place::Texture { id, .. } if *id == texture);
        known.ref_textures.remove(&texture);
        known.views.retain(|_, place| other(place));
        known.handles.retain(|_, place| other(place));
        drop(known);
        self.inner.destroy_texture(texture);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let (view, mut known) = (self.inner.create_view(desc)?, self.shared.known());
        let place = known.texture(desc.texture, desc.range);
        known.views.insert(view.id, place);
        for (usage, handle) in [(TextureUsage::SAMPLED, view.sampled), (TextureUsage::STORAGE, view.storage)] {
            if desc.usage.contains(usage) {
                known.handles.insert((handle, usage == TextureUsage::STORAGE), place);
            }
        }
        Ok(view)
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.name(descs.iter().map(|desc| desc.label), self.inner.create_compute_pipelines(descs))
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.name(descs.iter().map(|desc| desc.label), self.inner.create_render_pipelines(descs))
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        let (inner, shared) = (self.inner.create_command_list(queue)?, self.shared.clone());
        Ok(Notes { inner, shared, continues: false, steps: Vec::new(), ended: None }.into_list())
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        if let Err(fault) = self.check(submission.commands) {
            self.validation.report(format!("audit: {fault}"));
        }
        self.inner.submit(queue, submission)
    }
}

/// A list that notes what its commands use.
struct Notes {
    inner: Box<dyn CommandList>,
    shared: Shared,
    continues: bool,
    steps: Vec<Step>,
    ended: Option<CommandsId>,
}

impl Notes {
    fn forget(&mut self) {
        if let Some(id) = self.ended.take() {
            self.shared.known().lists.remove(&id);
        }
    }

    fn step(&self, command: &Command<'_>) -> Option<Step> {
        let (known, mut resumes) = (self.shared.known(), false);
        let uses = match *command {
            Command::Barrier { barrier: Barrier { before, after, textures, .. } } => {
                let moves = textures.iter().flat_map(|change| {
                    cells(known.texture(change.texture, change.range)).into_iter().map(|cell| (cell, change.after))
                });
                let [before, after] =
                    [before, after].map(|mask| if mask.contains(Access::ANY) { Access::all() } else { mask });
                return Some(Step::Barrier { before, after, moves: moves.collect() });
            }
            Command::CopyBuffer { target, .. } => known.overwritten(target).into_iter().collect(),
            Command::FillBuffer { range, .. } => known.overwritten(range.buffer).into_iter().collect(),
            Command::ZeroBuffers { ranges } => {
                ranges.iter().filter_map(|range| known.overwritten(range.buffer)).collect()
            }
            Command::CopyBufferToTexture { copy } => vec![known.copied(&copy.region, true)],
            Command::CopyTextureToBuffer { copy } => {
                known.overwritten(copy.buffer).into_iter().chain([known.copied(&copy.region, false)]).collect()
            }
            Command::CopyTexture { source, target } => vec![known.copied(&source, false), known.copied(&target, true)],
            Command::Dispatch { pipeline, args, .. } | Command::DispatchIndirect { pipeline, args, .. } => {
                known.shaded(pipeline, args, Access::COMPUTE_READ, Access::COMPUTE_WRITE)
            }
            Command::BeginRenderPass { desc } => {
                resumes = desc.resumes;
                let colors = desc.colors.iter().map(|color| (color.view, Access::COLOR));
                let views = colors.chain(desc.depth.map(|depth| (depth.view, Access::DEPTH)));
                views
                    .map(|(view, access)| Use { place: known.views[&view], access, state: State::Attachment })
                    .collect()
            }
            Command::Draw { pipeline, args, .. }
            | Command::DrawIndexed { pipeline, args, .. }
            | Command::DrawIndirect { pipeline, args, .. } => {
                resumes = true;
                known.shaded(pipeline, args, Access::FRAGMENT_READ, Access::FRAGMENT_WRITE)
            }
            _ => return None,
        };
        let uses =
            uses.into_iter().flat_map(|what| cells(what.place).into_iter().map(move |place| Use { place, ..what }));
        Some(Step::Uses { uses: uses.collect(), resumes })
    }
}

impl Drop for Notes {
    fn drop(&mut self) {
        self.forget();
    }
}

// SAFETY: every call is passed on as it is, under the same contract.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method takes a note, and calls its twin")]
unsafe impl Recorder for Notes {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.forget();
        self.continues = desc.continues;
        self.steps.clear();
        self.inner.begin(desc)
    }

    unsafe fn record(&mut self, command: Command<'_>) {
        self.steps.extend(self.step(&command));
        command.record(&mut *self.inner);
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        let id = *self.ended.insert(self.inner.end()?);
        self.shared.known().lists.insert(id, (self.continues, std::mem::take(&mut self.steps)));
        Ok(id)
    }
}
