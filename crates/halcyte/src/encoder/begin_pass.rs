//! Checks a render pass's attachments, and records what goes before it.

use std::ops::Range;

use super::{ColorAttachment, DepthAttachment, Recorder, RenderPassDesc};
use crate::device::core::Core;
use crate::error::{Name, require, within};
use crate::hal::{self, Access, Load, QueryKind, State, Store};
use crate::pipeline::Targets;
use crate::track::{ImplicitReads, Part, ResourceAccess};
use crate::{Aspect, Encoder, Error, Features, Format, Queue, Result, SampleType, TextureView, Usage};

impl Recorder {
    /// Checks an attachment's size, samples and layers against the others', and adds its access.
    #[inline(always)]
    fn attach(&mut self, view: &TextureView, access: ResourceAccess, resolved: bool) -> Result<()> {
        let ([width, height, _], samples) = (view.size(), view.samples());
        if self.accesses.is_empty() {
            (self.pass.size, self.pass.targets.samples) = ([width, height], samples);
            self.pass.targets.layers = view.attachment_layers();
        } else if view.attachment_layers() != self.pass.targets.layers {
            let what = "the number of the attachment's layers";
            return Err(Error::size(view.name(), what, view.attachment_layers(), self.pass.targets.layers));
        }
        let expected = (self.pass.size, if resolved { 1 } else { self.pass.targets.samples });
        if ([width, height], samples) != expected {
            let describe =
                |([width, height], samples): ([u32; 2], u32)| format!("{width}×{height} with {samples} samples");
            return Err(Error::size(
                view.name(),
                "the attachment",
                describe(([width, height], samples)),
                describe(expected),
            ));
        }
        self.declare_view(view, access)
    }

    #[inline]
    fn attach_color(&mut self, color: &ColorAttachment<'_>) -> Result<()> {
        let (view, format) = (color.view, color.view.format());
        require(format.has(Aspect::Color), view.name(), "a depth or stencil texture cannot be a colour attachment")?;
        let store = store(view, color.load != Load::Keep, color.discard)?;
        // A state covers all slices of a mip.
        let discard = color.load != Load::Keep && view.slices().is_none();
        self.attach(view, ResourceAccess { discard, ..view.access(Access::COLOR, State::Attachment) }, false)?;
        if let Some(target) = color.resolve {
            let resolvable = view.samples() > 1 && format.sample_type(Aspect::Color) == SampleType::Float;
            require(resolvable, view.name(), "only a multisampled attachment that is not of integers can be resolved")?;
            self.attach_resolve(target, format, Access::COLOR)?;
        }
        self.pass.targets.colors[self.pass.colors.len()] = Some(format);
        self.pass.colors.push(
            hal::ColorAttachment::new(view.raw.id, color.load)
                .resolve(color.resolve.map(|view| view.raw.id))
                .store(store),
        );
        Ok(())
    }

    fn attach_resolve(&mut self, target: &TextureView, format: Format, access: Access) -> Result<()> {
        require(target.format() == format, target.name(), "the target of a resolve has the attachment's format")?;
        require(target.slices().is_none(), target.name(), "the target of a resolve is 2D")?;
        self.attach(target, ResourceAccess { discard: true, ..target.access(access, State::Attachment) }, true)
    }

    fn attach_depth(&mut self, core: &Core, depth: &DepthAttachment<'_>) -> Result<()> {
        let (view, format) = (depth.view, depth.view.format());
        require(!format.has(Aspect::Color), view.name(), "a colour texture cannot be a depth attachment")?;
        if let Load::Clear(value) = depth.depth {
            require((0.0..=1.0).contains(&value), view.name(), "depth is cleared to a value from 0 to 1")?;
        }
        let clears = [(Aspect::Depth, depth.depth != Load::Keep), (Aspect::Stencil, depth.stencil != Load::Keep)];
        let mut clears = clears.into_iter().filter(|(aspect, _)| format.has(*aspect)).map(|(_, cleared)| cleared);
        let cleared = clears.clone().all(|cleared| cleared);
        let store = store(view, cleared, depth.discard)?;
        let mut native = hal::DepthAttachment::new(view.raw.id, depth.depth, depth.stencil).store(store);
        native.read_only = depth.read_only;
        if let Some(aspect) = depth.read_only_aspect {
            let rule = "its read-only aspect must be one that its format has";
            require(format.has(aspect), view.name(), rule)?;
            native.read_only |= format.aspects().len() == 1;
            native.read_only_aspect = (!native.read_only).then_some(aspect);
            let is_kept = if aspect == Aspect::Depth { depth.depth == Load::Keep } else { depth.stencil == Load::Keep };
            require(is_kept, view.name(), "a read-only aspect cannot be cleared")?;
            self.pass.sampled_aspect = native.read_only_aspect.map(|aspect| (view.texture.id, aspect));
        }
        let untouched = store == Store::Keep && !clears.any(|cleared| cleared);
        require(!native.read_only || untouched, view.name(), "a read-only attachment cannot be cleared or discarded")?;
        let state = if native.read_only { State::Read } else { State::Attachment };
        let access = if depth.resolve.is_some() { Access::DEPTH | Access::COLOR } else { Access::DEPTH };
        self.attach(view, ResourceAccess { discard: cleared, ..view.access(access, state) }, false)?;
        if let Some((target, mode)) = depth.resolve {
            core.require(view.name(), mode.required_features())?;
            let is_written = !native.read_only && native.read_only_aspect.is_none();
            let rule = "only multisampled depth can be resolved, in a pass where none of it is read-only";
            require(view.samples() > 1 && format.has(Aspect::Depth) && is_written, view.name(), rule)?;
            self.attach_resolve(target, format, access)?;
            native.resolve = Some((target.raw.id, mode));
        }
        (self.pass.targets.depth, self.pass.depth) = (Some(format), Some(native));
        Ok(())
    }

    /// Checks a pass that has no attachment, a size of its own, several layers or views.
    #[inline(never)]
    fn check_shape(&mut self, core: &Core, desc: &RenderPassDesc<'_>, name: Name<'_>) -> Result<()> {
        let (pass, limits) = (&mut self.pass, &core.info.limits);
        if self.accesses.is_empty() {
            let size =
                desc.size.ok_or_else(|| Error::invalid(name, "it needs at least one attachment, or a `size`"))?;
            require(!size.contains(&0), name, "its size cannot be 0")?;
            within(name, "its longest side", size[0].max(size[1]), limits.max_texture_size)?;
            require(!desc.multiview, name, "a multiview pass needs an attachment")?;
            (pass.size, pass.targets.samples, pass.targets.layers) = (size, 1, 1);
        } else if let Some(size) = desc.size.filter(|size| *size != pass.size) {
            let [found, expected] = [size, pass.size].map(|[width, height]| format!("{width}×{height}"));
            return Err(Error::size(name, "its size, which is that of any attachment,", found, expected));
        }
        if desc.multiview {
            core.require(name, Features::MULTIVIEW)?;
            within(name, "the number of views", pass.targets.layers, limits.max_views)?;
            let rule = "a multiview pass has no occlusion queries, and no statistics query counts during it";
            require(desc.occlusion.is_none() && !pass.counts_statistics, name, rule)?;
            (pass.targets.view_mask, pass.targets.layers) = (u32::MAX >> (32 - pass.targets.layers), 1);
        } else if pass.targets.layers > 1 {
            core.require(name, Features::LAYERED_RENDERING)?;
            within(name, "the number of layers", pass.targets.layers, limits.max_render_layers)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn attach_shading_rates(&mut self, core: &Core, view: &TextureView) -> Result<()> {
        if !view.texture.desc.shading_rate {
            return Err(Error::usage(view.name(), "a shading rate image", "create it with `.shading_rate()`"));
        }
        require(view.format() == Format::R8Uint, view.name(), "a shading rate image is viewed as R8Uint")?;
        let [width, height] = self.pass.size.map(|side| side.div_ceil(core.info.limits.shading_rate_tile));
        if view.width() < width || view.height() < height {
            let (found, tiles) = (format!("{}×{}", view.width(), view.height()), format!("{width}×{height} or more"));
            return Err(Error::size(view.name(), "the shading rate image", found, tiles));
        }
        self.declare_view(view, view.access(Access::FRAGMENT_READ, State::Read))?;
        self.pass.shading_rate_image = Some(view.raw.id);
        Ok(())
    }

    #[inline(never)]
    fn declare_writes(&mut self, desc: &RenderPassDesc<'_>, name: Name<'_>) -> Result<()> {
        for write in desc.writes {
            require(write.usage == Usage::RenderWrite, name, "its `writes` all have the usage `RenderWrite`")?;
            self.declare(write)?;
        }
        Ok(())
    }

    /// Checks a pass whose views are all native attachments, and fills in `pass` and `accesses`. It records nothing
    /// that has an effect of its own.
    pub fn check_pass(&mut self, core: &Core, desc: &RenderPassDesc<'_>) -> Result<()> {
        // A draw may use a resource that is created during its pass, where no gap can be left.
        self.block_gaps(core);
        let name = Name("render pass", desc.label);
        self.rules.require_queue(name, Queue::Main)?;
        within(
            name,
            "the number of colour attachments",
            desc.colors.len() as u64,
            core.info.limits.max_color_attachments.min(8),
        )?;
        self.accesses.clear();
        self.redirects.clear();
        self.pass.colors.clear();
        (self.pass.targets, self.pass.depth, self.pass.occlusion) = (Targets::default(), None, None);
        (self.pass.sampled_aspect, self.pass.shading_rate_image) = (None, None);
        self.pass.counts_statistics = self.queries.statistics.is_counting();
        desc.colors.iter().try_for_each(|color| self.attach_color(color))?;
        desc.depth.iter().try_for_each(|depth| self.attach_depth(core, depth))?;
        if self.pass.targets.layers != 1 || desc.multiview || desc.size.is_some() {
            self.check_shape(core, desc, name)?;
        }
        desc.shading_rate_image.map_or(Ok(()), |view| self.attach_shading_rates(core, view))?;
        if !desc.writes.is_empty() {
            self.declare_writes(desc, name)?;
        }
        if let Some((start, end)) = desc.occlusion {
            self.rules.require_once("an occlusion query")?;
            self.pass.occlusion = Some((self.queries.set(core, QueryKind::Occlusion, end)?.id, start..end));
        }
        Ok(())
    }

    /// Records what goes before a checked pass, which will be recorded in `cmds`.
    pub fn open_pass(&mut self, label: &str, implicit: ImplicitReads, cmds: Range<usize>) {
        self.synchronize_accesses(implicit);
        self.accesses.index();
        std::mem::swap(&mut self.accesses, &mut self.pass.accesses);
        self.pass.writes_buffers = self.pass.accesses.iter().any(|access| matches!(access.part, Part::Buffer { .. }));
        self.pass.split = cmds.start != self.current;
        self.pass.labeled = (!label.is_empty()).then_some(if self.pass.split { cmds.end } else { self.current });
        self.pass.cmds = cmds;
        let list = &mut self.cmds[self.current].list;
        // SAFETY: the list is recording, outside a pass. `close` closes the group. The queries are in the set.
        unsafe {
            if !label.is_empty() {
                list.push_debug_group(label);
            }
            if let (Some((id, queries)), Some(set)) = (self.pass.occlusion.clone(), &mut self.queries.occlusion) {
                set.mark(queries.clone(), false);
                list.reset_queries(id, queries);
            }
        }
    }
}

/// How an attachment ends. A transient one must also start by being cleared.
#[inline]
fn store(view: &TextureView, cleared: bool, discard: bool) -> Result<Store> {
    let transient = view.texture.desc.transient;
    require(
        cleared || !transient,
        view.name(),
        "a transient attachment holds nothing, so each pass must clear all of it",
    )?;
    Ok(if transient || discard { Store::Discard } else { Store::Keep })
}

impl Encoder {
    /// Zeroes an attachment with an empty pass.
    pub(crate) fn clear_by_drawing(&mut self, view: &TextureView) -> Result<()> {
        let color = [ColorAttachment::new(view).clear([0.0; 4])];
        let desc = if view.format().has(Aspect::Color) {
            RenderPassDesc::new(&color)
        } else {
            RenderPassDesc::new(&[]).depth(DepthAttachment::new(view).clear(0.0).clear_stencil(0))
        };
        let (core, recorder) = self.parts();
        recorder.check_pass(core, &desc)?;
        let position = recorder.current;
        recorder.open_pass("", ImplicitReads::None, position..position + 1);
        let entered = recorder.pass.enter(recorder.rules.mode, &mut recorder.cmds[position], position);
        recorder.end_command();
        entered.map_err(|error| core.fail("a render pass", error))
    }
}
