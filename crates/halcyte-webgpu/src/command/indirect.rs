//! Validating indirect commands on the GPU. One dispatch serves all of a pass's draws from one buffer.

use std::ops::Range;

use halcyte::frontend::{ResourceAccess, StagingSlice};
use halcyte::hal::extension::Triangles;
use halcyte::hal::{self, Access, IndirectDraws, IndirectLayout, State};
use halcyte::shader::CodeRequest;

use super::recorder::Recorder;
use super::scope::COMPUTE;
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::ray::Indices;
use crate::{Cause, Error, Result};

const BUNDLE: &[u8] = include_bytes!("indirect.hcb");
/// The most records of one workgroup, and the most workgroups of one dispatch.
const JOB_RECORDS: u32 = 1024;
const MOST_JOBS: usize = 65_535;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Draw,
    DrawIndexed,
    Count,
    Dispatch,
    Indices16,
    Indices32,
}

/// Words of a program's buffer.
#[derive(Clone, Copy)]
pub(super) struct Source {
    /// The address of the buffer, and its length in words.
    span: (u64, u32),
    word: u32,
    access: ResourceAccess,
}

impl Source {
    pub fn new(buffer: &BufferInner, offset: u64, size: u64) -> Result<Self> {
        buffer.check_usage(wgt::BufferUsages::INDIRECT)?;
        let bytes = buffer.words(offset, Some(size))?;
        ensure!(bytes.end <= u32::MAX.into(), Limit, "indirect commands lie in the first 4 GiB of their buffer");
        Ok(Self::of(buffer, &bytes))
    }

    /// The bytes lie in the first 4 GiB.
    fn of(buffer: &BufferInner, bytes: &Range<u64>) -> Self {
        let span = (buffer.raw.read_address, buffer.size.min(u32::MAX.into()).div_ceil(4) as u32);
        Self { span, word: (bytes.start / 4) as u32, access: buffer.access(bytes, Access::COMPUTE_READ, State::Read) }
    }
}

/// An indirect draw, as the program gave it.
#[derive(Clone, Copy)]
pub(super) struct Indirect {
    pub kind: Kind,
    pub source: Source,
    pub count: Option<Source>,
    pub records: u32,
    /// How many vertices or indices there are, and how many instances.
    pub limits: [u32; 2],
}

/// The work of one workgroup.
struct Job {
    /// The buffers of its records and of its count, which a dispatch's jobs share. With no count, the second is zeros.
    spans: [(u64, u32); 2],
    /// Where it reads in each.
    words: [u32; 2],
    /// The other fields of `Job` in the kernel.
    fields: [u32; 6],
}

#[derive(Default)]
pub(super) struct Validation {
    jobs: Vec<Job>,
    accesses: Vec<ResourceAccess>,
    /// Where the backend finds each of the pass's indirect draws.
    pub draws: Vec<IndirectDraws>,
}

impl Validation {
    /// A failure may have left jobs behind.
    pub fn clear(&mut self) {
        self.jobs.clear();
        self.accesses.clear();
    }

    /// `stride` is the words of a record in the source and in the target.
    fn add(&mut self, kind: Kind, source: &Source, target: u32, (records, stride): (u32, [u32; 2]), limits: [u32; 2]) {
        self.accesses.push(source.access);
        self.jobs.extend((0..records).step_by(JOB_RECORDS as usize).map(|first| {
            let ([from, to], count) = (stride.map(|words| first * words), JOB_RECORDS.min(records - first));
            let fields = [kind as u32, target + to, count, first, limits[0], limits[1]];
            Job { spans: [source.span, (0, 0)], words: [source.word + from, 0], fields }
        }));
    }

    /// Adds a draw whose records go to `target`, and its count to the word before. Where the backend is not to be given
    /// that, the records past it are emptied.
    fn add_draw(&mut self, draw: &Indirect, target: u32, strides: [u32; 2], backend_counts: bool) {
        let first = self.jobs.len();
        self.add(draw.kind, &draw.source, target, (draw.records, strides), draw.limits);
        let Some(count) = &draw.count else { return };
        if backend_counts {
            return self.add(Kind::Count, count, target - 1, (1, [1; 2]), [draw.records; 2]);
        }
        self.accesses.push(count.access);
        self.jobs[first..].iter_mut().for_each(|job| (job.spans[1], job.words[1]) = (count.span, count.word));
    }
}

impl DeviceInner {
    fn create_kernel(&self) -> Result<hal::PipelineId> {
        let request = CodeRequest::new(self.halcyte.info().shader_format, "validate");
        let code = halcyte::Shader::from_bundle(BUNDLE).and_then(|shader| shader.code(&request));
        let code = code.map_err(|error| Error::new(Cause::Internal, error))?;
        let desc = hal::ComputePipelineDesc::new(code.as_hal()).label("indirect validation");
        // SAFETY: Halcyte's compiler made the code, which needs no feature.
        let created = unsafe { self.hal().create_compute_pipelines(&[desc]) }.pop();
        Ok(created.unwrap_or_else(|| Err(hal::Error::Native("the backend gave no pipeline".into())))?)
    }

    fn indirect_layout(&self) -> IndirectLayout {
        if self.halcyte.limits().indirect_needs_ids { IndirectLayout::WithIds } else { IndirectLayout::Plain }
    }
}

impl Recorder {
    /// Runs the jobs, which write `target`.
    fn validate(&mut self, target: &StagingSlice) -> Result<()> {
        let device = self.device();
        let kernel = device.indirect_kernel.get_or_init(|| device.create_kernel()).clone()?;
        let with_ids = device.indirect_layout() == IndirectLayout::WithIds;
        let first_instance = device.features.contains(wgt::Features::INDIRECT_FIRST_INSTANCE);
        let Validation { mut jobs, mut accesses, draws } = std::mem::take(&mut self.work.validation);
        accesses.push(target.access(COMPUTE, State::Storage));
        self.synchronize(&accesses);
        jobs.sort_unstable_by_key(|job| job.spans);
        for run in jobs.chunk_by(|a, b| a.spans == b.spans).flat_map(|run| run.chunks(MOST_JOBS)) {
            let (staged, bytes) = self.commands.stage((run.len() * size_of::<[u32; 8]>()) as u64, 16)?;
            // A span starts at a word that is read, since a layer that checks hazards takes its start to be.
            let first = [0, 1].map(|span| run.iter().fold(u32::MAX, |first, job| first.min(job.words[span])));
            let rebased = |job: &Job| [0, 1].map(|span| job.words[span] - first[span]);
            put_words(bytes, run.iter().flat_map(|job| rebased(job).into_iter().chain(job.fields)));
            let [source, counts] = [0, 1].map(|span| {
                let (address, words) = run[0].spans[span];
                (address + 4 * u64::from(first[span]), words.saturating_sub(first[span]))
            });
            let spans = [
                source,
                counts,
                (staged.read_address, run.len() as u32),
                (target.write_address, (target.range.size / 4) as u32),
            ];
            let spans = spans.into_iter().flat_map(|(address, len)| [address as u32, (address >> 32) as u32, len, 0]);
            let mut args = [0; 72];
            put_words(&mut args, spans.chain([with_ids, first_instance].map(u32::from)));
            // SAFETY: these are the kernel's arguments, and it stays inside their spans, which are held and ready.
            unsafe { self.list().dispatch(kernel, &args, [run.len() as u32, 1, 1]) };
        }
        jobs.clear();
        accesses.clear();
        self.work.validation = Validation { jobs, accesses, draws };
        Ok(())
    }

    /// Gives the counts that the dispatch is to use.
    pub(super) fn validate_dispatch(&mut self, source: Source) -> Result<StagingSlice> {
        let (target, most) =
            (self.commands.scratch(12, 16)?, self.device().limits.max_compute_workgroups_per_dimension);
        self.work.validation.add(Kind::Dispatch, &source, 0, (1, [3; 2]), [most; 2]);
        self.validate(&target).map(|()| target)
    }

    /// Points each list at a 32-bit copy of its indices, in which none passes its vertices. Gives the access by which
    /// a build reads those.
    pub(super) fn clamp_indices(
        &mut self,
        lists: Vec<(&mut Triangles, Indices<'_>)>,
    ) -> Result<Option<ResourceAccess>> {
        if lists.is_empty() {
            return Ok(None);
        }
        let size: u64 = lists.iter().map(|(list, _)| 12 * u64::from(list.count)).sum();
        ensure!(size <= u32::MAX.into(), OutOfMemory, "its indices take {size} bytes");
        let (target, mut word) = (self.commands.scratch(size + 4, 16)?, 0);
        for (list, Indices { buffer, bytes, format }) in lists {
            self.work.used.buffer(buffer, false)?;
            ensure!(bytes.end <= u32::MAX.into(), Limit, "indices lie in the first 4 GiB of their buffer");
            let kind = if format == wgt::IndexFormat::Uint16 { Kind::Indices16 } else { Kind::Indices32 };
            let limits = [list.vertex_count - 1, (bytes.start % 4 / 2) as u32];
            if list.count > 0 {
                self.work.validation.add(kind, &Source::of(buffer, &bytes), word, (3 * list.count, [0, 1]), limits);
            }
            list.indices =
                Some((target.range.buffer, target.range.offset + 4 * u64::from(word), hal::IndexFormat::U32));
            word += 3 * list.count;
        }
        self.validate(&target).map(|()| Some(target.access(Access::BUILD_READ, State::Read)))
    }

    /// Validates the indirect draws of the pass that is about to be recorded.
    #[inline]
    pub(super) fn validate_draws(&mut self) -> Result<()> {
        self.work.validation.draws.clear();
        if self.work.stream.indirect.is_empty() {
            return Ok(());
        }
        let (layout, native) = (self.device().indirect_layout(), self.device().halcyte.info());
        let has_counts = native.features.contains(hal::Features::INDIRECT_COUNT);
        let most_counted = if has_counts { native.limits.max_indirect_draws } else { 0 };
        // Each starts with a word for its count.
        let bytes =
            |draw: &Indirect| 4 + u64::from(draw.records) * u64::from(layout.stride(draw.kind == Kind::DrawIndexed));
        let size: u64 = self.work.stream.indirect.iter().map(bytes).sum();
        ensure!(size <= u32::MAX.into(), OutOfMemory, "its indirect draws take {size} bytes");
        let (target, mut offset) = (self.commands.scratch(size, 16)?, 0);
        let work = &mut *self.work;
        for draw in &work.stream.indirect {
            let (indexed, word) = (draw.kind == Kind::DrawIndexed, (offset / 4) as u32);
            let strides = [IndirectLayout::Plain, layout].map(|layout| layout.stride(indexed) / 4);
            let backend_counts = draw.count.is_some() && draw.records <= most_counted;
            work.validation.add_draw(draw, word + 1, strides, backend_counts);
            let (buffer, start) = (target.range.buffer, target.range.offset + offset);
            let native = IndirectDraws::new(buffer, start + 4, draw.records).indexed(indexed).layout(layout);
            work.validation.draws.push(native.count_buffer(backend_counts.then_some((buffer, start))));
            offset += bytes(draw);
        }
        self.validate(&target)
    }
}

fn put_words(bytes: &mut [u8], words: impl Iterator<Item = u32>) {
    bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(out, word)| *out = word.to_le_bytes());
}
