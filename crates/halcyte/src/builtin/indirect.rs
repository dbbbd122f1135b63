//! Commands whose sizes the GPU reads. A small kernel first copies those sizes, clamped to what is safe.

use std::ops::Range;

use super::words;
use crate::args::as_bytes;
use crate::device::clamps;
use crate::device::core::Core;
use crate::device::staging::StagingSlice;
use crate::encoder::Recorder;
use crate::encoder::arguments::Inline;
use crate::error::{require, within};
use crate::hal::{self, Access, IndirectLayout, State};
use crate::pipeline::Typed;
use crate::track::{COMPUTE_WRITE, ImplicitReads, ResourceAccess};
use crate::{
    Args, ComputePipeline, Data, Draw, DrawIndexed, Encoder, Error, Features, Index, IndexFormat, Queue, RenderPass,
    RenderPipeline, Result, Span, UntypedSpan,
};

/// Keeps a clamped copy under 4 GiB.
pub(crate) const MAX_DRAWS: u32 = 1 << 26;

/// The commands whose three counts `clampGroups` copies, by their `Clamp` in `builtin.slang`.
#[derive(Clone, Copy)]
pub(crate) enum ClampedCommand {
    Dispatch = 0,
    Trace = 13,
}

/// Sixteen bytes of a kernel's arguments.
type Words = [u32; 4];

/// A span of `u32`s.
pub(crate) fn span_words(address: u64, size: u64) -> Words {
    let [low, high] = words(address);
    [low, high, (size / 4) as u32, 0]
}

pub(crate) fn source_words(span: &UntypedSpan<'_>) -> Words {
    span_words(span.buffer.address + span.offset, span.size)
}

/// Tells the shader where an indirect dispatch's counts are, if it must know, and gives how they are read.
fn give_counts(pipeline: &Typed, args: &mut [u8], address: u64) -> Access {
    if !pipeline.needs_group_counts() {
        return Access::INDIRECT;
    }
    args[..8].copy_from_slice(&address.to_le_bytes());
    Access::INDIRECT | Access::COMPUTE_READ
}

/// The one element that a span must have.
pub(crate) fn single<'a, T: Data>(span: Span<'a, T>, what: &'static str) -> Result<UntypedSpan<'a>> {
    if span.len() == 1 { Ok(span.bytes) } else { Err(Error::size(span.bytes.buffer.name(), what, span.len(), 1)) }
}

impl Recorder {
    pub(crate) fn read_by(&mut self, span: &UntypedSpan<'_>, access: Access) -> Result<ResourceAccess> {
        self.check_buffer(span, span.access(access, State::Read))
    }

    /// The `Report` that starts the arguments of a kernel that writes `target`, and the accesses to the two.
    pub(crate) fn clamp_into(
        &mut self,
        core: &Core,
        target: &StagingSlice,
    ) -> Result<([Words; 2], [ResourceAccess; 2])> {
        let write = target.access(COMPUTE_WRITE, State::Storage);
        let (address, size, stamp, access) = match core.clamp_report(self.rules.queue)? {
            Some(report) => {
                // The kernels only use atomics on it. With a range each, the tracker puts no barrier between them.
                let access = ResourceAccess::internal(report.buffer.id, self.clamps, 1, COMPUTE_WRITE, State::Storage);
                self.clamps += 1;
                (report.buffer.write_address, clamps::SIZE, report.stamp, access)
            }
            None => (target.write_address, 0, 0, write),
        };
        Ok(([span_words(address, size), [stamp, 0, 0, 0]], [write, access]))
    }

    /// Copies three counts to scratch memory, clamped along each axis and in all.
    pub(crate) fn clamp_counts(
        &mut self,
        core: &Core,
        command: ClampedCommand,
        source: &UntypedSpan<'_>,
        [x, y, z]: [u32; 3],
        in_all: u32,
    ) -> Result<StagingSlice> {
        let read = self.read_by(source, Access::COMPUTE_READ)?;
        let pipeline = core.builtin_compute(&core.builtins.clamp_groups, "clampGroups")?;
        let target = self.scratch.take(core, 12, 16)?;
        let ((report, writes), counts) = (self.clamp_into(core, &target)?, span_words(target.write_address, 12));
        let args = [report[0], report[1], source_words(source), counts, [x, y, z, in_all], [command as u32, 0, 0, 0]];
        let list = self.synchronize(&[read, writes[0], writes[1]], ImplicitReads::None);
        // SAFETY: these are the kernel's arguments, and the barrier readies its spans.
        unsafe { list.dispatch(pipeline, as_bytes(&args), [1; 3]) };
        Ok(target)
    }
}

/// Draws that the GPU has described, ready for [`RenderPass::draw_indirect`]. From [`Encoder::prepare_draws`].
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws<'a> {
    source: Source<'a>,
    /// Which of the source's draws it starts at, and how many it has.
    first: u32,
    draws: u32,
    indices: Option<(UntypedSpan<'a>, IndexFormat)>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    /// A clamped copy, in the scratch memory of the encoder with this serial.
    Clamped {
        encoder: u64,
        piece: StagingSlice,
        counted: bool,
    },
    Unchecked {
        records: UntypedSpan<'a>,
        count: Option<UntypedSpan<'a>>,
    },
}

pub(crate) const COUNT: &str = "the length of the span that holds the count of draws";

impl<'a> IndirectDraws<'a> {
    /// Draws that a pass reads as they are, with no kernel before it. A `count` needs [`Features::INDIRECT_COUNT`].
    /// On Direct3D 12 shaders then see a first vertex and a first instance of 0.
    ///
    /// # Errors
    ///
    /// Those of [`Encoder::prepare_draws`], and [`Error::MissingFeatures`].
    ///
    /// # Safety
    ///
    /// When they are drawn, the count is at most the number of draws, and no draw's ids pass 32 bits.
    pub unsafe fn unchecked(draws: Span<'a, Draw>, count: Option<Span<'a, u32>>) -> Result<Self> {
        Self::as_they_are(draws, count, None)
    }

    /// As [`unchecked`](Self::unchecked), for indexed draws.
    ///
    /// # Errors
    ///
    /// As for [`unchecked`](Self::unchecked).
    ///
    /// # Safety
    ///
    /// As there, and each draw's indices lie in `indices`.
    pub unsafe fn unchecked_indexed<I: Index>(
        draws: Span<'a, DrawIndexed>,
        count: Option<Span<'a, u32>>,
        indices: &'a crate::Buffer<I>,
    ) -> Result<Self> {
        Self::as_they_are(draws, count, Some((indices.span().bytes, I::FORMAT)))
    }

    /// Some of the draws. So one preparation serves many pipelines and materials.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if `draws` is not among them, and [`Error::Invalid`] if they have a count.
    pub fn slice(self, draws: Range<u32>) -> Result<Self> {
        let counted =
            matches!(self.source, Source::Clamped { counted: true, .. } | Source::Unchecked { count: Some(_), .. });
        require(
            !counted,
            "indirect draws",
            "they have a count, which is for them all. Give a draw no instances instead",
        )?;
        if draws.start > draws.end || draws.end > self.draws {
            let end = format_args!("{} draws", self.draws);
            return Err(Error::out_of_range("a run of indirect draws", format_args!("the slice {draws:?}"), end));
        }
        Ok(Self { first: self.first + draws.start, draws: draws.end - draws.start, ..self })
    }

    fn as_they_are<D: Data>(
        draws: Span<'a, D>,
        count: Option<Span<'a, u32>>,
        indices: Option<(UntypedSpan<'a>, IndexFormat)>,
    ) -> Result<Self> {
        let count = count.map(|count| single(count, COUNT)).transpose()?;
        let (core, name) = (&draws.bytes.buffer.inner.resource.core, draws.bytes.buffer.name());
        core.require(name, if count.is_some() { Features::INDIRECT_COUNT } else { Features::empty() })?;
        within(name, "the number of indirect draws", draws.len() as u64, core.info.limits.max_indirect_draws)?;
        Ok(Self {
            source: Source::Unchecked { records: draws.bytes, count },
            first: 0,
            draws: draws.len() as u32,
            indices,
        })
    }
}

impl Encoder {
    /// An indirect dispatch: runs as many workgroups as the one element of `groups` says, when the GPU gets there.
    ///
    /// The counts are clamped to [`Limits::max_workgroups`](crate::Limits::max_workgroups), which may be as low as
    /// 65,535, and to [`DeviceDesc::max_indirect_workgroups`](crate::DeviceDesc::max_indirect_workgroups). If that
    /// leaves out any work, a later wait gives [`Error::Clamped`].
    ///
    /// # Errors
    ///
    /// Those of [`dispatch`](Self::dispatch), and [`Error::SizeMismatch`] unless `groups` has one element.
    #[doc(alias("dispatch_workgroups_indirect", "vkCmdDispatchIndirect"))]
    pub fn dispatch_indirect<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        groups: Span<'_, [u32; 3]>,
    ) -> Result<()> {
        let ((core, recorder), mut inline) = (self.parts(), Inline::uninit());
        let (args, implicit) = recorder.bind_compute(core, &pipeline.inner, args, &mut inline)?;
        let groups = single(groups, "the length of the span of workgroup counts")?;
        let (most, in_all) = (core.info.limits.max_workgroups, core.builtins.max_workgroups);
        let clamped = recorder.clamp_counts(core, ClampedCommand::Dispatch, &groups, most, in_all)?;
        recorder.accesses.push(clamped.access(give_counts(&pipeline.inner, args, clamped.read_address), State::Read));
        let list = recorder.before_dispatch(&pipeline.inner, implicit);
        // SAFETY: as in `dispatch`, and the counts are within the limits.
        unsafe { list.dispatch_indirect(pipeline.inner.id, args, clamped.range.buffer, clamped.range.offset) };
        Ok(())
    }

    /// As [`dispatch_indirect`](Self::dispatch_indirect), with no clamping, which saves a dispatch and a barrier.
    /// The dispatch cannot write the buffer of `groups`.
    ///
    /// # Errors
    ///
    /// As there, and [`Error::Conflict`] if it does.
    ///
    /// # Safety
    ///
    /// The counts are within [`Limits::max_workgroups`](crate::Limits::max_workgroups).
    pub unsafe fn dispatch_indirect_unchecked<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        groups: Span<'_, [u32; 3]>,
    ) -> Result<()> {
        let ((core, recorder), mut inline) = (self.parts(), Inline::uninit());
        let groups = single(groups, "the length of the span of workgroup counts")?;
        let (args, implicit) = recorder.bind_compute(core, &pipeline.inner, args, &mut inline)?;
        if recorder.accesses.writes_buffer(groups.buffer.id()) {
            let fix = "use `dispatch_indirect`, or keep the counts in a buffer of their own";
            return Err(Error::conflict(groups.buffer.name(), "read for a dispatch's size", "written by it", fix));
        }
        let read =
            recorder.read_by(&groups, give_counts(&pipeline.inner, args, groups.buffer.address + groups.offset))?;
        recorder.accesses.push(read);
        // SAFETY: as in `dispatch`, and the caller vouches for the counts.
        unsafe {
            recorder.before_dispatch(&pipeline.inner, implicit).dispatch_indirect(
                pipeline.inner.id,
                args,
                groups.buffer.id(),
                groups.offset,
            )
        };
        Ok(())
    }

    /// Takes a copy of draws as they are at this point among the commands, for later passes of this encoder.
    ///
    /// If `count` is given, its one element says how many of them to draw. Each is clamped to
    /// [`DeviceDesc::max_indirect_vertices`](crate::DeviceDesc::max_indirect_vertices), and the count to the number of
    /// draws. If that leaves out any work, a later wait gives [`Error::Clamped`].
    ///
    /// ```
    /// # use halcyte::*;
    /// # fn draw(encoder: &mut Encoder, desc: &RenderPassDesc, pipeline: &RenderPipeline<()>, visible: &Buffer<Draw>, count: &Buffer<u32>) -> Result<()> {
    /// let draws = encoder.prepare_draws(visible.span(), Some(count.span()))?;
    /// encoder.render_pass(desc)?.draw_indirect(pipeline, &(), &draws)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] for more draws than [`Limits::max_indirect_draws`](crate::Limits::max_indirect_draws),
    /// [`Error::SizeMismatch`] unless `count` has one element, and [`Error::WrongQueue`] off the main queue.
    #[doc(alias("multi_draw_indirect_count", "vkCmdDrawIndirectCount"))]
    pub fn prepare_draws(
        &mut self,
        draws: Span<'_, Draw>,
        count: Option<Span<'_, u32>>,
    ) -> Result<IndirectDraws<'static>> {
        self.clamp_draws(draws.bytes, draws.len(), count, None)
    }

    /// As [`prepare_draws`](Self::prepare_draws), for indexed draws, each of which is also clamped to `indices`.
    ///
    /// # Errors
    ///
    /// As there, and [`Error::Limit`] for 4 GiB of indices.
    pub fn prepare_indexed_draws<'a, I: Index>(
        &mut self,
        draws: Span<'_, DrawIndexed>,
        count: Option<Span<'_, u32>>,
        indices: Span<'a, I>,
    ) -> Result<IndirectDraws<'a>> {
        self.clamp_draws(draws.bytes, draws.len(), count, Some((indices.bytes, I::FORMAT)))
    }

    fn clamp_draws<'a>(
        &mut self,
        records: UntypedSpan<'_>,
        draws: usize,
        count: Option<Span<'_, u32>>,
        indices: Option<(UntypedSpan<'a>, IndexFormat)>,
    ) -> Result<IndirectDraws<'a>> {
        let (core, recorder) = self.parts();
        recorder.rules.require_queue("an indirect draw", Queue::Main)?;
        within(
            records.buffer.name(),
            "the number of indirect draws",
            draws as u64,
            core.info.limits.max_indirect_draws.min(MAX_DRAWS),
        )?;
        let count = count.map(|count| single(count, COUNT)).transpose()?;
        let read = recorder.read_by(&records, Access::COMPUTE_READ)?;
        let read_count = count.map(|count| recorder.read_by(&count, Access::COMPUTE_READ)).transpose()?;
        let (first_index, index_count) =
            indices.map(|(span, format)| crate::pass::index_range(&span, format)).transpose()?.unwrap_or_default();

        let (draws, layout) = (draws as u32, core.indirect_layout());
        let size = 16 + u64::from(draws) * u64::from(layout.stride(indices.is_some()));
        let pipeline = core.builtin_compute(&core.builtins.clamp_draws, "clampDraws")?;
        let piece = recorder.scratch.take(core, size, 16)?;
        if draws > 0 {
            let count_words = count.map_or(source_words(&records.part(0, 0)), |count| source_words(&count));
            let (indexed, with_ids) = (indices.is_some().into(), (layout == IndirectLayout::WithIds).into());
            let (report, writes) = recorder.clamp_into(core, &piece)?;
            let args = [
                report[0],
                report[1],
                source_words(&records),
                count_words,
                span_words(piece.write_address, size),
                [draws, indexed, with_ids, index_count],
                [first_index, core.builtins.max_vertices, 0, 0],
            ];
            let list =
                recorder.synchronize(&[read, read_count.unwrap_or(read), writes[0], writes[1]], ImplicitReads::None);
            let groups = draws.div_ceil(64);
            // SAFETY: these are the kernel's arguments, and the barrier readies its spans.
            unsafe { list.dispatch(pipeline, as_bytes(&args), [groups.min(1024), groups.div_ceil(1024), 1]) };
        }
        Ok(IndirectDraws {
            source: Source::Clamped { encoder: recorder.serial, piece, counted: count.is_some() },
            first: 0,
            draws,
            indices,
        })
    }
}

impl RenderPass<'_> {
    /// Makes the draws that the GPU described, in order, all with the same arguments.
    ///
    /// To give each its own data, put an index in its first instance, which `SV_InstanceID` includes.
    ///
    /// # Errors
    ///
    /// Those of [`draw_indexed`](Self::draw_indexed), and [`Error::Invalid`] if another encoder prepared the draws.
    #[doc(alias("multi_draw_indirect", "draw_indexed_indirect", "vkCmdDrawIndirect", "ExecuteIndirect"))]
    pub fn draw_indirect<A: Args>(
        &mut self,
        pipeline: &RenderPipeline<A::Static>,
        args: &A,
        draws: &IndirectDraws<'_>,
    ) -> Result<()> {
        let mut inline = Inline::uninit();
        let args = self.bind(&pipeline.inner, args, &mut inline)?;
        let mut records = match draws.source {
            Source::Clamped { encoder, piece, counted } => {
                require(encoder == self.encoder, "indirect draws", "they were prepared by another encoder")?;
                let hal::BufferRange { buffer, offset, .. } = piece.range;
                let counted = counted && self.core.info.features.contains(Features::INDIRECT_COUNT);
                let records =
                    hal::IndirectDraws::new(buffer, offset + 16, draws.draws).layout(self.core.indirect_layout());
                records.count_buffer(counted.then_some((buffer, offset)))
            }
            Source::Unchecked { records, count } => {
                for span in [records].iter().chain(&count) {
                    self.checker().0.input(span, Access::INDIRECT)?;
                }
                hal::IndirectDraws::new(records.buffer.id(), records.offset, draws.draws)
                    .count_buffer(count.map(|count| (count.buffer.id(), count.offset)))
            }
        };
        records.offset += u64::from(draws.first) * u64::from(records.layout.stride(draws.indices.is_some()));
        if let Some((indices, format)) = &draws.indices {
            self.bind_indices(&pipeline.inner, indices, *format)?;
        }
        if draws.draws > 0 && draws.indices.is_none_or(|(indices, _)| indices.size > 0) {
            // SAFETY: as in `draw`. The records were clamped in this encoder, or their maker vouched for them.
            unsafe { self.cmd.list.draw_indirect(pipeline.inner.id, args, &records.indexed(draws.indices.is_some())) };
        }
        Ok(())
    }
}
