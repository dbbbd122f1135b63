//! The checks on commands as they are recorded. What depends on earlier lists is kept as steps for the submit.

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

use halcyte_hal::extension::BindPoint;
use halcyte_hal::*;

use super::bindings::Bound;
use super::clock::TimelineValues;
use super::descs::{self, aligned, of};
use super::objects::{Id, Kind, Object, Registry, Serial};
use super::pass::{Attachments, Pass};
use super::{Call, Check, Shared};
use crate::{Command, Recorder};

/// Part of a resource.
#[derive(Clone)]
pub(super) enum Part {
    Bytes(Range<u64>),
    /// Subresources and, for a copy or an attachment of depth slices, the aspect and the box of texels.
    Texels(Subresources, Option<TextureRegion>),
}

impl Part {
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(a), Self::Bytes(b)) => a.start < b.end && b.start < a.end,
            (Self::Texels(a, Some(x)), Self::Texels(b, Some(y))) => {
                let meet = |i: usize| x.origin[i] < y.origin[i] + y.size[i] && y.origin[i] < x.origin[i] + x.size[i];
                a.overlaps(b) && x.aspect == y.aspect && (0..3).all(meet)
            }
            (Self::Texels(a, _), Self::Texels(b, _)) => a.overlaps(b),
            _ => false,
        }
    }
}

/// How a command accesses a resource.
#[derive(Clone, Copy)]
pub(super) struct Use {
    /// The states that allow it.
    pub(super) states: &'static [State],
    /// It is at least one of these.
    pub(super) access: Access,
    pub(super) writes: bool,
}

impl Use {
    pub(super) const fn read(access: Access) -> Self {
        Self { states: &[State::Read], access, writes: false }
    }

    pub(super) const fn attachment(access: Access) -> Self {
        Self { states: &[State::Attachment], access, writes: true }
    }

    pub(super) const COPY_TARGET: Self =
        Self { states: &[State::CopyTarget], access: Access::COPY_WRITE, writes: true };
    const TEXTURE_SOURCE: Self = Self { states: &[State::CopySource], access: Access::COPY_READ, writes: false };
}

pub(super) struct Transition {
    pub(super) object: Serial,
    pub(super) part: Part,
    pub(super) before: State,
    pub(super) after: State,
}

pub(super) enum Step {
    Use(Serial, Part, Use),
    Barrier(Access, Access, Vec<Transition>),
    ResetQueries(Serial, Range<u32>),
    WriteQuery(Serial, u32),
    ResolveQueries(Serial, Range<u32>),
    WriteStructure(Serial),
    ReadStructure(Serial),
    PushGroup,
    PopGroup,
}

/// What a submit needs to know of a list.
#[derive(Default)]
pub(super) struct ListState {
    /// The statistics query that is counting, and whether it began in a pass.
    pub(super) statistics: Option<(QuerySetId, u32, bool)>,
    pub(super) desc: ListDesc,
    pub(super) queue: Queue,
    pub(super) steps: Vec<(Call, Step)>,
    pub(super) referenced: HashMap<Serial, Arc<str>>,
    pub(super) resumes: Option<Attachments>,
    pub(super) suspends: Option<Attachments>,
    pub(super) slot_tables: u64,
    pub(super) bound: Bound,
    /// The open pass's attachment, if just one aspect is read-only, with that aspect.
    pub(super) read_only_aspect: Option<(ViewDesc, Aspect)>,
}

pub(super) struct Ended {
    pub(super) inner: CommandsId,
    pub(super) recorded: ListState,
    pub(super) used: TimelineValues,
}

/// The checks on one command.
pub(super) struct Checker<'a> {
    pub(super) device: &'a (dyn Device + 'static),
    pub(super) info: &'a AdapterInfo,
    pub(super) registry: &'a Registry,
    pub(super) recorded: &'a mut ListState,
    pub(super) call: Call,
}

impl<'a> Checker<'a> {
    pub(super) fn step(&mut self, step: Step) -> Check {
        self.recorded.steps.push((self.call, step));
        Ok(())
    }

    /// Finds an object, and notes that the list references it.
    pub(super) fn object(&mut self, id: Id) -> Check<(Serial, &'a Object)> {
        let (serial, object) = self.registry.get(id)?;
        self.recorded.referenced.entry(serial).or_insert_with(|| object.name.clone());
        Ok((serial, object))
    }

    pub(super) fn buffer(&mut self, range: BufferRange, how: Use) -> Check {
        let (serial, name, memory) = self.registry.range(range)?;
        let forbidden = if how.writes { Memory::Upload } else { Memory::Readback };
        ensure!(memory != forbidden, "{name} is in {memory:?} memory, which does not allow {:?}", how.access);
        self.object(Id::Buffer(range.buffer))?;
        self.step(Step::Use(serial, Part::Bytes(range.offset..range.offset + range.size), how))
    }

    /// A shader's use of a view. Sampling an attachment's read-only aspect is part of the pass's use of it.
    pub(super) fn use_view(&mut self, view: &ViewDesc, how: Use) -> Check {
        let (texture, _) = self.object(Id::Texture(view.texture))?;
        let attached = self.recorded.read_only_aspect;
        let Some((attached, _)) = attached.filter(|(it, aspect)| (it.texture, *aspect) == (view.texture, view.aspect))
        else {
            return self.step(Step::Use(texture, Part::Texels(view.range, None), how));
        };
        let parts =
            view.range.layers().flat_map(|layer| view.range.mips().map(move |mip| descs::subresource(mip, layer)));
        parts
            .filter(|part| !attached.range.contains(part))
            .try_for_each(|part| self.step(Step::Use(texture, Part::Texels(part, None), how)))
    }

    /// A read of words that the GPU interprets.
    pub(super) fn indirect(&mut self, buffer: BufferId, offset: u64, size: u64) -> Check {
        aligned("the offset", offset, 4)?;
        self.buffer(BufferRange::new(buffer, offset, size), Use::read(Access::INDIRECT))
    }

    /// Checks inline bytes, and notes a use of the first byte of whatever looks like a span.
    pub(super) fn args(&mut self, args: &[u8], access: Access) -> Check {
        let (size, most) = (args.len(), abi::INLINE_ARGS_SIZE);
        ensure!(
            size <= most && size.is_multiple_of(4),
            "arguments are at most {most} bytes in whole words, not {size}"
        );
        if self.info.shader_format == ShaderFormat::Dxil {
            return Ok(());
        }
        for window in args.windows(16).step_by(4) {
            let words = window.first_chunk().copied().map_or(0, u128::from_le_bytes);
            let (address, length) = (words as u64, (words >> 64) as u64);
            // A low address could be two ordinary numbers.
            if address >= 1 << 44
                && (1..=u32::MAX.into()).contains(&length)
                && let Some(byte) = self.registry.byte_at(address)
            {
                self.buffer(byte, Use { states: &[State::Read, State::Storage], access, writes: false })?;
            }
        }
        Ok(())
    }

    fn region(&mut self, region: &TextureRegion, how: Use) -> Check<(TextureDesc<'static>, [u32; 2])> {
        let (serial, name, texture) = self.registry.texture(region.texture)?;
        let blocks = of(name, descs::region(texture, region, self.recorded.queue))?;
        self.object(Id::Texture(region.texture))?;
        self.step(Step::Use(serial, Part::Texels(descs::subresource(region.mip, region.layer), Some(*region)), how))?;
        Ok((texture.desc, blocks))
    }

    fn buffer_and_texture(&mut self, copy: &BufferTextureCopy, buffer: Use, texture: Use) -> Check {
        let (desc, [width, height]) = self.region(&copy.region, texture)?;
        ensure!(desc.samples == 1, "a texture with several samples cannot be copied to or from a buffer");
        let (limits, block) = (&self.info.limits, desc.format.block_bytes(copy.region.aspect));
        let pitch = u64::from(copy.row_pitch);
        aligned("the offset", copy.offset, limits.copy_offset_alignment.max(block).max(4).into())?;
        aligned("the row pitch", pitch, limits.copy_row_alignment.max(block).into())?;
        ensure!(copy.row_pitch >= width * block, "the row pitch, {pitch}, is less than a row of {}", width * block);
        let size = pitch * u64::from(height) * u64::from(copy.region.size[2]);
        self.registry.range(BufferRange::new(copy.buffer, copy.offset, size))?;
        // The padding of the last row must exist, but is not accessed.
        self.buffer(BufferRange::new(copy.buffer, copy.offset, size - pitch + u64::from(width * block)), buffer)
    }

    fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion) -> Check {
        let (from, _) = self.region(source, Use::TEXTURE_SOURCE)?;
        let (to, _) = self.region(target, Use::COPY_TARGET)?;
        let features = from.format.features_to_copy_to(to.format);
        ensure!(features.is_some(), "{:?} and {:?} are not compatible", from.format, to.format);
        descs::has(self.info, features.unwrap_or_default())?;
        let in_blocks = from.format.is_compressed() != to.format.is_compressed();
        let size = |format: Format, size| if in_blocks { format.blocks(size) } else { size };
        ensure!(
            (size(from.format, source.size), source.aspect, from.dimension)
                == (size(to.format, target.size), target.aspect, to.dimension),
            "the regions differ in size, aspect or dimension"
        );
        ensure!(from.samples == to.samples, "the textures have {} and {} samples", from.samples, to.samples);
        let linear = |format: Format| format!("{format:?}").replace("Srgb", "");
        ensure!(
            from.samples == 1 || linear(from.format) == linear(to.format),
            "with several samples, the formats differ at most in being sRGB"
        );
        let place = |region: &TextureRegion| (region.texture, region.mip, region.layer);
        ensure!(place(source) != place(target), "the regions are in one subresource");
        Ok(())
    }

    fn barrier(&mut self, barrier: &Barrier<'_>) -> Check {
        ensure!(!barrier.after.is_empty(), "`after` is empty");
        let mut transitions = Vec::new();
        for &BufferTransition { buffer, before, after, .. } in barrier.buffers {
            let (_, name, memory) = self.registry.range(BufferRange::new(buffer, 0, 1))?;
            ensure!(memory == Memory::Device, "{name} is in {memory:?} memory, and has no state");
            let possible = matches!(after, State::Read | State::Storage | State::CopyTarget);
            ensure!(possible && before != after, "{name} cannot go from {before:?} to {after:?}");
            let (object, _) = self.object(Id::Buffer(buffer))?;
            transitions.push(Transition { object, part: Part::Bytes(0..u64::MAX), before, after });
        }
        for &TextureTransition { texture: id, range, before, after, .. } in barrier.textures {
            let (object, name, texture) = self.registry.texture(id)?;
            of(name, descs::part(texture, range))?;
            let possible = match after {
                State::Storage => texture.desc.usage.contains(TextureUsage::STORAGE),
                State::Attachment => texture.desc.usage.contains(TextureUsage::ATTACHMENT),
                State::CopySource | State::CopyTarget => texture.can_copy,
                State::Present => texture.of_surface,
                _ => after != State::Undefined,
            };
            let leaves = before != after && before != State::Present;
            ensure!(possible && leaves, "{name} cannot go from {before:?} to {after:?}");
            self.object(Id::Texture(id))?;
            transitions.push(Transition { object, part: Part::Texels(range, None), before, after });
        }
        transitions.sort_by_key(|transition| transition.object);
        for same in transitions.chunk_by(|a, b| a.object == b.object) {
            let twice = (1..same.len()).any(|i| same[..i].iter().any(|earlier| earlier.part.overlaps(&same[i].part)));
            ensure!(!twice, "part of {} changes state twice", self.recorded.referenced[&same[0].object]);
        }
        self.step(Step::Barrier(barrier.before, barrier.after, transitions))
    }

    fn compute(&mut self, pipeline: PipelineId, args: &[u8]) -> Check {
        ensure!(self.recorded.queue != Queue::Transfer, "the transfer queue does not dispatch");
        let (_, object) = self.object(Id::Pipeline(pipeline))?;
        let Kind::Compute(inputs) = &object.kind else { return Err(format!("{} is no compute pipeline", object.name)) };
        let access = Access::COMPUTE_READ | Access::COMPUTE_WRITE;
        self.use_inputs(inputs, access, [0; 2])?;
        self.args(args, access)
    }

    fn outside_pass(&mut self, command: &Command<'_>) -> Check {
        match *command {
            Command::Barrier { ref barrier } => self.barrier(barrier),
            Command::CopyBuffer { source, target, target_offset } => {
                ensure!(source.buffer != target, "the source and the target are one buffer");
                self.buffer(source, Use::read(Access::COPY_READ))?;
                self.buffer(BufferRange::new(target, target_offset, source.size), Use::COPY_TARGET)
            }
            Command::ZeroBuffers { ranges } => ranges.iter().try_for_each(|&range| {
                aligned("an offset", range.offset, 4)?;
                aligned("a size", range.size, 4)?;
                self.buffer(range, Use::COPY_TARGET)
            }),
            Command::FillBuffer { range, word } => {
                descs::has(self.info, Features::to_fill(word))?;
                ensure!(range.size > 0, "the range is empty");
                aligned("an offset", range.offset, 4)?;
                aligned("a size", range.size, 4)?;
                self.buffer(range, Use::COPY_TARGET)
            }
            Command::CopyBufferToTexture { ref copy } => {
                self.buffer_and_texture(copy, Use::read(Access::COPY_READ), Use::COPY_TARGET)
            }
            Command::CopyTextureToBuffer { ref copy } => {
                self.buffer_and_texture(copy, Use::COPY_TARGET, Use::TEXTURE_SOURCE)
            }
            Command::CopyTexture { ref source, ref target } => self.copy_texture(source, target),
            Command::Dispatch { pipeline, args, groups } => {
                let most = self.info.limits.max_workgroups;
                let within = (0..3).all(|axis| (1..=most[axis]).contains(&groups[axis]));
                ensure!(within, "{groups:?} workgroups are not from 1 to {most:?}");
                self.compute(pipeline, args)
            }
            Command::DispatchIndirect { pipeline, args, buffer, offset } => {
                self.indirect(buffer, offset, 12)?;
                self.compute(pipeline, args)
            }
            Command::SetBindGroup { slot, group, offsets } => {
                self.set_bind_group(BindPoint::Compute, slot, group, offsets)
            }
            Command::ResetQueries { set, ref queries } => {
                let set = self.queries(set, queries, None)?;
                self.step(Step::ResetQueries(set, queries.clone()))
            }
            Command::WriteTimestamp { .. }
            | Command::BeginStatisticsQuery { .. }
            | Command::EndStatisticsQuery { .. } => self.query_command(command, false),
            Command::ResolveQueries { set, ref queries, buffer, offset } => {
                self.resolve(set, None, queries, (buffer, offset))
            }
            Command::ResolveStatistics { set, counters, ref queries, buffer, offset } => {
                self.resolve(set, Some(counters), queries, (buffer, offset))
            }
            Command::BuildStructures { builds } => builds.iter().try_for_each(|build| self.build(build)),
            Command::WriteCompactedSizes { structures, buffer, offset } => {
                self.compacted_sizes(structures, buffer, offset)
            }
            Command::CompactStructure { source, target } => self.compact(source, target),
            Command::TraceRays { pipeline, args, ref table, size } => self.trace(pipeline, args, table, Some(size)),
            Command::TraceRaysIndirect { pipeline, args, ref table, buffer, offset } => {
                self.indirect(buffer, offset, 12)?;
                self.trace(pipeline, args, table, None)
            }
            Command::PushDebugGroup { .. } => self.step(Step::PushGroup),
            Command::PopDebugGroup {} => self.step(Step::PopGroup),
            _ => Err("it is outside a pass".into()),
        }
    }
}

enum Phase {
    Idle,
    Recording {
        pass: Option<Pass>,
        is_empty: bool,
    },
    /// A command was refused, so the rest are ignored.
    Failed(Error),
    Ended(CommandsId),
}

pub(super) struct ValidateList {
    inner: ManuallyDrop<Box<dyn CommandList>>,
    shared: Arc<Shared>,
    phase: Phase,
    recorded: ListState,
}

impl ValidateList {
    pub(super) fn new(inner: Box<dyn CommandList>, shared: Arc<Shared>, queue: Queue) -> Self {
        let recorded = ListState { queue, ..ListState::default() };
        Self { inner: ManuallyDrop::new(inner), shared, phase: Phase::Idle, recorded }
    }

    /// Gives up the ended commands, unless they are running.
    fn forget(&mut self) -> Check {
        if let Phase::Ended(id) = self.phase {
            let mut registry = self.shared.registry();
            registry.clock.is_done("the list", registry.ended[&id].used)?;
            registry.ended.remove(&id);
        }
        self.phase = Phase::Idle;
        Ok(())
    }

    fn check(&mut self, command: &Command<'_>) -> Check {
        let Phase::Recording { pass, is_empty } = &mut self.phase else { return Err("the list is not begun".into()) };
        let is_first = std::mem::replace(is_empty, false);
        let registry = self.shared.registry();
        let mut checker = Checker {
            device: &*self.shared.inner,
            info: self.shared.info(),
            registry: &registry,
            recorded: &mut self.recorded,
            call: command.call(),
        };
        ensure!(checker.recorded.suspends.is_none(), "it follows a suspended pass");
        if matches!(command, Command::BeginRenderPass { .. } | Command::EndRenderPass {}) {
            (checker.recorded.bound, checker.recorded.read_only_aspect) = (Bound::default(), None);
        }
        match (command, pass.as_mut()) {
            (Command::BeginRenderPass { desc }, None) => *pass = Some(Pass::begin(&mut checker, desc, is_first)?),
            (Command::EndRenderPass {}, Some(open)) => {
                open.end(&mut checker)?;
                *pass = None;
            }
            (_, Some(open)) => open.check(&mut checker, command)?,
            (_, None) => checker.outside_pass(command)?,
        }
        Ok(())
    }
}

impl Drop for ValidateList {
    fn drop(&mut self) {
        match self.forget() {
            // SAFETY: it is not used again.
            Ok(()) => unsafe { ManuallyDrop::drop(&mut self.inner) },
            Err(rule) => {
                self.shared.registry().leaked = true;
                self.shared.validation.report(format!("dropping a list: {rule}"));
            }
        }
    }
}

// SAFETY: a call is either refused or passed on unchanged.
unsafe impl Recorder for ValidateList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        let check = self.forget();
        self.shared.report(Call::Begin, check)?;
        let slot_tables = self.shared.registry().slot_tables;
        self.recorded = ListState { desc: *desc, queue: self.recorded.queue, slot_tables, ..ListState::default() };
        let result = self.shared.watch(self.inner.begin(desc));
        self.phase = match &result {
            Ok(()) => Phase::Recording { pass: None, is_empty: true },
            Err(error @ Error::DeviceLost(_)) => Phase::Failed(error.clone()),
            Err(_) => Phase::Idle,
        };
        result
    }

    unsafe fn record(&mut self, command: Command<'_>) {
        if matches!(self.phase, Phase::Failed(_)) {
            return;
        }
        let check = self.check(&command);
        match self.shared.report(command.call(), check) {
            Ok(()) => command.record(&mut **self.inner),
            Err(error) if matches!(self.phase, Phase::Recording { .. }) => self.phase = Phase::Failed(error),
            Err(_) => {}
        }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        let check = match &self.phase {
            Phase::Failed(error) => return Err(error.clone()),
            Phase::Recording { .. } if self.recorded.statistics.is_some() => Err("a query is still counting".into()),
            Phase::Recording { pass: None, .. } => Ok(()),
            Phase::Recording { .. } => Err("a pass is not ended".into()),
            _ => Err("the list is not begun".into()),
        };
        self.shared.report(Call::End, check)?;
        self.phase = Phase::Idle;
        let inner = self.shared.watch(self.inner.end())?;
        let mut registry = self.shared.registry();
        // An id of the layer's own is never given twice, so a stale one is always noticed.
        let id = CommandsId(registry.next_serial());
        let next = ListState { queue: self.recorded.queue, ..ListState::default() };
        let recorded = std::mem::replace(&mut self.recorded, next);
        registry.ended.insert(id, Ended { inner, recorded, used: TimelineValues::default() });
        self.phase = Phase::Ended(id);
        Ok(id)
    }
}
