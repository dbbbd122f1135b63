//! Dispatches.

use super::Recorder;
use super::lane::{Inline, encode};
use super::rules::{Named, Rules};
use crate::args::binding::{Binder, address, is_written};
use crate::builtin::WRITE;
use crate::device::core::Core;
use crate::error::within;
use crate::hal::{Access, State};
use crate::pipeline::Pipeline;
use crate::track::{Touch, Unnamed};
use crate::{Args, ComputePipeline, Encoder, Error, Queue, Result, TextureView, UntypedSpan};

/// Gathers the uses of a dispatch.
struct Gather<'a> {
    rules: &'a Rules,
    named: &'a mut Named,
    touches: &'a mut Vec<Touch>,
    /// Whether some buffer is read through another address while it is written, as on Direct3D 12.
    two_addresses: bool,
    /// Whether the uses are known already, and only the addresses are wanted.
    again: bool,
}

impl Binder for Gather<'_> {
    #[inline(always)]
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        if self.again {
            return Ok(address(span, is_written(span, self.touches)));
        }
        let touch =
            if write { span.touch(WRITE, State::Storage) } else { span.touch(Access::COMPUTE_READ, State::Read) };
        self.rules.admit_span(self.named, span, &touch)?;
        if span.size > 0 {
            self.touches.push(touch);
        }
        self.two_addresses |= write && span.buffer.address != span.buffer.inner.raw.write_address;
        Ok(address(span, write))
    }

    #[inline]
    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        if !self.again {
            let touch =
                if storage { view.touch(WRITE, State::Storage) } else { view.touch(Access::COMPUTE_READ, State::Read) };
            self.rules.admit_view(self.named, view, &touch)?;
            if view.writable
                && self
                    .touches
                    .iter()
                    .any(|other| other.state != touch.state && other.part.overlaps_texture(&touch.part))
            {
                return Err(Error::conflict(view.name(), "sampled by a dispatch", "written by it"));
            }
            self.touches.push(touch);
        }
        Ok(if storage { view.raw.storage } else { view.raw.sampled })
    }

    #[inline(always)]
    fn device(&self) -> u64 {
        self.rules.device
    }
}

impl Recorder {
    /// Checks a dispatch and gathers its uses in `touches`. It gives the inline bytes, and what else is read.
    #[inline(always)]
    pub(crate) fn bind_compute<'i, A: Args>(
        &mut self,
        core: &Core,
        pipeline: &std::sync::Arc<Pipeline>,
        args: &A,
        inline: &'i mut Inline,
    ) -> Result<(&'i [u8], Unnamed)> {
        let lane = &mut self.lanes[self.current];
        if self.rules.key == 0 || pipeline.device != self.rules.device {
            self.rules.admit(&mut lane.named, pipeline, None)?;
        }
        if self.rules.queue != Queue::Main {
            self.rules.require_queue("a dispatch", Queue::Compute)?;
            if pipeline.uses_refs {
                self.rules.require_queue(
                    format_args!("{}, which follows stored references,", pipeline.name()),
                    Queue::Main,
                )?;
            }
        }
        let size = args.size(pipeline.layout.as_ref())?;
        self.touches.clear();
        let mut gather = Gather {
            rules: &self.rules,
            named: &mut lane.named,
            touches: &mut self.touches,
            two_addresses: false,
            again: false,
        };
        let mut len = encode(core, &mut lane.upload, args, size, inline, &mut gather)?.len();
        if gather.two_addresses {
            gather.again = true;
            len = encode_again(core, &mut lane.upload, args, size, inline, &mut gather)?;
        }
        Ok((&inline[..len], if pipeline.uses_refs { Unnamed::Refs(Access::COMPUTE_READ) } else { Unnamed::Nothing }))
    }
}

#[inline(never)]
fn encode_again<A: Args>(
    core: &Core,
    upload: &mut super::staging::Ring,
    args: &A,
    size: usize,
    inline: &mut Inline,
    gather: &mut Gather<'_>,
) -> Result<usize> {
    encode(core, upload, args, size, inline, gather).map(<[u8]>::len)
}

impl Encoder {
    /// Runs this many workgroups along each axis.
    #[inline]
    #[doc(alias = "dispatch_workgroups")]
    pub fn dispatch<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        groups: [u32; 3],
    ) -> Result<()> {
        let (core, recorder) = self.parts();
        let pipeline = &pipeline.inner;
        for (count, limit) in groups.into_iter().zip(core.info.limits.max_workgroups) {
            if count > limit {
                return within(pipeline.name(), "the number of workgroups along one axis", count, limit);
            }
        }
        let mut inline = [0; _];
        let (args, unnamed) = recorder.bind_compute(core, pipeline, args, &mut inline)?;
        if groups.into_iter().all(|count| count > 0) {
            // SAFETY: the arguments match the pipeline, their resources are this queue's, and the barrier orders them.
            unsafe { recorder.synchronize_touches(unnamed).dispatch(pipeline.id, args, groups) };
        }
        Ok(())
    }

    /// Runs enough workgroups for this many threads along each axis.
    ///
    /// The last group may have threads to spare. That is harmless where they index spans, whose accesses are checked.
    #[inline]
    pub fn dispatch_threads<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        threads: [u32; 3],
    ) -> Result<()> {
        let size = pipeline.workgroup_size();
        self.dispatch(pipeline, args, [0, 1, 2].map(|axis| threads[axis].div_ceil(size[axis])))
    }
}
