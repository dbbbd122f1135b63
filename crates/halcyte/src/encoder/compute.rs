//! Dispatches.

use super::Recorder;
use super::arguments::Inline;
use super::references::Redirects;
use super::rules::{ResourceSet, Rules};
use crate::args::as_bytes;
use crate::args::binding::{Binder, address};
use crate::device::core::Core;
use crate::error::within;
use crate::hal::abi::{INLINE_ARGS_SIZE, split};
use crate::hal::extension::BindPoint;
use crate::hal::{Access, CommandList, State};
use crate::pipeline::Typed;
use crate::track::{AccessList, COMPUTE_WRITE, ImplicitReads};
use crate::{AnySampler, Args, ComputePipeline, Encoder, Error, Queue, Result, TextureView, UntypedSpan};

/// Gathers the accesses of a dispatch.
struct Gather<'a> {
    core: &'a Core,
    rules: &'a Rules,
    used: &'a mut ResourceSet,
    accesses: &'a mut AccessList,
    /// Whether some buffer is read through another address while it is written, as on Direct3D 12.
    two_addresses: bool,
    /// Whether it writes a texture that gives references.
    writes_referenced: bool,
}

impl Binder for Gather<'_> {
    #[inline(always)]
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        let access = if write {
            span.access(COMPUTE_WRITE, State::Storage)
        } else {
            span.access(Access::COMPUTE_READ, State::Read)
        };
        self.rules.check_buffer(self.used, span, &access)?;
        if span.size > 0 {
            self.accesses.push(access);
        }
        self.two_addresses |= write && span.buffer.address != span.buffer.inner.raw.write_address;
        Ok(address(span, write))
    }

    #[inline]
    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        let (mask, state) = if storage { (COMPUTE_WRITE, State::Storage) } else { (Access::COMPUTE_READ, State::Read) };
        let access = view.access(mask, state);
        self.rules.check_texture(self.used, view, &access)?;
        if view.writable {
            self.accesses.index();
            if self.accesses.overlap(&access.part, |other| other != state).is_some() {
                let fix = "load it through its storage field, or sample another mip, layer or texture";
                return Err(Error::conflict(view.name(), "sampled by a dispatch", "written by it", fix));
            }
            self.writes_referenced |= storage && access.gives_refs;
        }
        self.accesses.push(access);
        Ok(if storage { view.raw.storage } else { view.raw.sampled })
    }

    #[inline(always)]
    fn sampler(&mut self, sampler: &AnySampler) -> Result<u64> {
        self.used.samplers.handle(self.core, sampler)
    }
}

impl Recorder {
    /// Checks a dispatch and gathers its accesses in `accesses`. It gives the inline bytes, and what else is read.
    #[inline(always)]
    pub(crate) fn bind_compute<'i, A: Args>(
        &mut self,
        core: &Core,
        pipeline: &Typed,
        args: &A,
        inline: &'i mut Inline,
    ) -> Result<(&'i mut [u8], ImplicitReads)> {
        let cmd = &mut self.cmds[self.current];
        self.rules.check_pipeline(&mut cmd.used, pipeline)?;
        if self.rules.queue != Queue::Main {
            self.rules.require_queue("a dispatch", Queue::Compute)?;
            if pipeline.uses_refs {
                self.rules.require_queue(
                    format_args!("{}, which follows stored references,", pipeline.name()),
                    Queue::Main,
                )?;
            }
        }

        self.accesses.clear();
        let mut gather = Gather {
            core,
            rules: &self.rules,
            used: &mut cmd.used,
            accesses: &mut self.accesses,
            two_addresses: false,
            writes_referenced: false,
        };
        let mut len = cmd.upload.encode(core, pipeline, args, inline, &mut gather)?.len();
        if gather.two_addresses || gather.writes_referenced && pipeline.uses_refs {
            len = self.encode_again(core, pipeline, args, inline)?;
        } else if pipeline.uses_refs {
            self.restore_references();
        }
        // SAFETY: `encode` has just initialised that many.
        let bytes = unsafe { std::slice::from_raw_parts_mut(inline.as_mut_ptr().cast(), len) };
        Ok((bytes, if pipeline.uses_refs { ImplicitReads::Refs(Access::COMPUTE_READ) } else { ImplicitReads::None }))
    }

    /// Readies the list for the dispatch that was [bound](Self::bind_compute) last.
    #[inline(always)]
    pub(crate) fn before_dispatch(&mut self, pipeline: &Typed, implicit: ImplicitReads) -> &mut dyn CommandList {
        self.set_uniforms(pipeline);
        self.synchronize_accesses(implicit)
    }

    #[inline(always)]
    fn set_uniforms(&mut self, pipeline: &Typed) {
        if pipeline.packing.as_ref().is_some_and(|packing| packing.layout.is_some()) {
            self.end_dispatches();
            // SAFETY: the list is outside a pass, and only a barrier comes before the dispatch.
            unsafe { self.cmd().set_uniforms(pipeline, BindPoint::Compute) };
        }
    }

    /// Encodes checked arguments so that each buffer that the dispatch writes is also read through its write address,
    /// and keeps stored references to what it writes safe to follow.
    #[inline(never)]
    fn encode_again<A: Args>(&mut self, core: &Core, pipeline: &Typed, args: &A, inline: &mut Inline) -> Result<usize> {
        self.accesses.index();
        self.redirects.clear();
        let cmd = &mut self.cmds[self.current];
        let mut binder =
            Readdress { accesses: &self.accesses, redirects: &mut self.redirects, core, used: &mut cmd.used };
        let len = cmd.upload.encode(core, pipeline, args, inline, &mut binder)?.len();
        if pipeline.uses_refs {
            self.redirect_references(core)?;
        }
        Ok(len)
    }
}

/// Gives the addresses of a dispatch whose accesses are all known.
struct Readdress<'a> {
    accesses: &'a AccessList,
    redirects: &'a mut Redirects,
    core: &'a Core,
    used: &'a mut ResourceSet,
}

impl Binder for Readdress<'_> {
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        if write {
            self.redirects.add_span(span);
        }
        Ok(address(span, self.accesses.writes_buffer(span.buffer.id())))
    }

    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        if storage {
            self.redirects.add_texture(view);
        }
        Ok(if storage { view.raw.storage } else { view.raw.sampled })
    }

    fn sampler(&mut self, sampler: &AnySampler) -> Result<u64> {
        self.used.samplers.handle(self.core, sampler)
    }
}

impl Recorder {
    /// Records the dispatch that was [bound](Self::bind_compute) last, which is empty or passes a limit. Along x it is
    /// split into parts, with no barrier between them.
    #[cold]
    fn dispatch_in_parts(
        &mut self,
        core: &Core,
        pipeline: &Typed,
        args: &[u8],
        implicit: ImplicitReads,
        [x, y, z]: [u32; 3],
    ) -> Result<()> {
        let (name, [most, most_y, most_z]) = (pipeline.name(), core.info.limits.max_workgroups);
        within(name, "the number of workgroups along y", y, most_y)?;
        within(name, "the number of workgroups along z", z, most_z)?;
        if [x, y, z].contains(&0) {
            return Ok(());
        }
        let width = pipeline.workgroup_size[0];
        within(name, "the number of threads along x", u64::from(x) * u64::from(width), 1_u64 << 32)?;
        let Some(id) = pipeline.split()? else {
            return within(name, "the number of workgroups along x, for foreign code or an older bundle,", x, most);
        };
        let (mut inline, (kept, rest)) = ([0; INLINE_ARGS_SIZE], args.split_at(args.len().min(split::KEPT)));
        let put =
            |inline: &mut [u8], offset: usize, bytes: &[u8]| inline[offset..][..bytes.len()].copy_from_slice(bytes);
        put(&mut inline, 0, kept);
        put(&mut inline, split::GROUPS, &x.to_le_bytes());
        if !rest.is_empty() {
            let (slice, bytes) = self.cmd().upload.belt.stage(core, rest.len() as u64, 16)?;
            bytes.copy_from_slice(rest);
            put(&mut inline, split::REST, &slice.read_address.to_le_bytes());
        }
        let list = self.before_dispatch(pipeline, implicit);
        for first in (0..x).step_by(most as usize) {
            put(&mut inline, split::FIRST_GROUP, &first.to_le_bytes());
            put(&mut inline, split::FIRST_THREAD, &(first * width).to_le_bytes());
            // SAFETY: as for any dispatch. The bytes are those of the split form, and each count is within its limit.
            unsafe { list.dispatch(id, &inline, [most.min(x - first), y, z]) };
        }
        Ok(())
    }
}

impl Encoder {
    /// Dispatches a compute shader: this many workgroups (thread groups) along each axis.
    ///
    /// Along x there may be more than [`Limits::max_workgroups`](crate::Limits::max_workgroups), up to 2³² threads. The
    /// first such dispatch of a pipeline blocks while the driver compiles a second form of it.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] for too many workgroups. [`Error::WrongDevice`] or [`Error::WrongQueue`] for a resource that
    /// this encoder cannot use, or on the transfer queue. [`Error::WrongUsage`] or [`Error::WrongTextureType`] for a
    /// view that does not fit its field, and [`Error::Conflict`] for one that is both sampled and written.
    #[doc(alias = "vkCmdDispatch")]
    #[inline]
    #[doc(alias = "dispatch_workgroups")]
    pub fn dispatch<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        groups: [u32; 3],
    ) -> Result<()> {
        let (core, recorder) = self.parts_for_dispatch();
        let pipeline = &pipeline.inner;
        let mut inline = Inline::uninit();
        let (args, implicit) = recorder.bind_compute(core, pipeline, args, &mut inline)?;
        if pipeline.needs_group_counts() {
            let (slice, bytes) = recorder.cmd().upload.belt.stage(core, 12, 16)?;
            bytes.copy_from_slice(as_bytes(&groups));
            args[..8].copy_from_slice(&slice.read_address.to_le_bytes());
        }
        // A count of zero wraps, so one comparison finds both that and too many.
        if groups.into_iter().zip(core.info.limits.max_workgroups).any(|(count, limit)| count.wrapping_sub(1) >= limit)
        {
            return recorder.dispatch_in_parts(core, pipeline, args, implicit, groups);
        }
        recorder.set_uniforms(pipeline);
        // SAFETY: the arguments match the pipeline, and their resources are this queue's.
        unsafe { recorder.dispatch(core, pipeline, args, implicit, groups) };
        Ok(())
    }

    /// Dispatches enough workgroups for this many threads (invocations) along each axis.
    ///
    /// The last group may have threads to spare. That is harmless where they index spans, whose accesses are checked.
    ///
    /// # Errors
    ///
    /// As for [`dispatch`](Self::dispatch).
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
