//! Begins a render pass, whole or in parts.

use super::RenderPass;
use crate::encoder::Recorder;
use crate::encoder::command_buffer::Phase;
use crate::error::{Name, require, within};
use crate::hal::{Access, State};
use crate::track::ImplicitReads;
use crate::{Encoder, RenderPassDesc, Result, TextureUsage, TextureView};

/// Checks that the user may draw to each view.
#[inline]
fn check_usage(desc: &RenderPassDesc<'_>) -> Result<()> {
    let colors = desc.colors.iter().flat_map(|color| [Some(color.view), color.resolve]);
    match colors
        .chain([desc.depth.map(|depth| depth.view), desc.depth.and_then(|depth| Some(depth.resolve?.0))])
        .flatten()
        .find(|view| !view.usage.contains(TextureUsage::ATTACHMENT))
    {
        Some(view) => Err(view.lacks(TextureUsage::ATTACHMENT, "an attachment")),
        None => Ok(()),
    }
}

impl Encoder {
    /// Begins a render pass, which ends when it is dropped.
    ///
    /// The pass waits for all earlier writes, so its draws can read anything and need no barriers of their own.
    ///
    /// # Errors
    ///
    /// [`Error::WrongQueue`](crate::Error::WrongQueue) off the main queue.
    /// [`Error::WrongUsage`](crate::Error::WrongUsage) for a view that cannot be an attachment,
    /// [`Error::SizeMismatch`](crate::Error::SizeMismatch) if attachments differ in size, samples or layers,
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) for an option that the device lacks,
    /// [`Error::Conflict`](crate::Error::Conflict) if one comes twice, and [`Error::Invalid`](crate::Error::Invalid) or
    /// [`Error::Limit`](crate::Error::Limit) for a description that breaks another rule.
    #[doc(alias = "vkCmdBeginRendering")]
    #[doc(alias = "begin_render_pass")]
    pub fn render_pass(&mut self, desc: &RenderPassDesc<'_>) -> Result<RenderPass<'_>> {
        check_usage(desc)?;
        self.internal_pass(desc, None)
    }

    /// Begins a pass on views that are attachments to the backend, whether or not they are to the user.
    /// If `reads` is given, it reads nothing else.
    pub(crate) fn internal_pass(
        &mut self,
        desc: &RenderPassDesc<'_>,
        reads: Option<&[&TextureView]>,
    ) -> Result<RenderPass<'_>> {
        let (core, recorder) = self.parts();
        recorder.check_pass(core, desc)?;
        for view in reads.unwrap_or_default() {
            recorder.declare_view(view, view.access(Access::FRAGMENT_READ, State::Read))?;
        }
        if reads.is_none() {
            recorder.redirect_references(core)?;
        }
        let position = recorder.current;
        recorder.open_pass(
            desc.label,
            if reads.is_some() { ImplicitReads::None } else { ImplicitReads::All },
            position..position + 1,
        );
        let Recorder { rules, pass, cmds, queries, serial, .. } = recorder;
        let mut pass = RenderPass::new(core, rules, pass, &mut cmds[position], position, *serial);
        pass.queries = Some(queries);
        pass.enter()?;
        Ok(pass)
    }

    /// Begins one render pass in `parts` parts, which threads can record at once. They are drawn in order.
    ///
    /// Each part starts with the default viewport and scissor. Drop a part on the thread that recorded it, which then
    /// also finishes its commands.
    ///
    /// ```
    /// # use halcyte::*;
    /// # let device = Device::new()?;
    /// # let target = device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 4, 4).attachment())?;
    /// # fn draw_share(_: &mut RenderPass, _: usize) -> Result<()> { Ok(()) }
    /// let mut encoder = device.encoder()?;
    /// let parts = encoder.split_render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&target)]), 4)?;
    /// std::thread::scope(|scope| {
    ///     for (index, mut part) in parts.enumerate() {
    ///         scope.spawn(move || draw_share(&mut part, index));
    ///     }
    /// });
    /// encoder.submit()?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`render_pass`](Self::render_pass). [`Error::Invalid`](crate::Error::Invalid) for no parts or for
    /// queries, and [`Error::Limit`](crate::Error::Limit) for more than 1,024 parts.
    #[doc(alias("secondary_command_buffer", "parallel_render_command_encoder"))]
    pub fn split_render_pass<'a>(
        &'a mut self,
        desc: &RenderPassDesc<'_>,
        parts: usize,
    ) -> Result<impl ExactSizeIterator<Item = RenderPass<'a>> + Send + use<'a>> {
        const MOST_PARTS: u64 = 1024;
        let (name, (core, recorder)) = (Name("render pass", desc.label), self.parts());
        require(
            parts > 0 && desc.occlusion.is_none(),
            name,
            "a split pass has at least one part, and no occlusion queries",
        )?;
        require(!recorder.queries.statistics.is_counting(), name, "no statistics query counts during a split pass")?;
        within(name, "the number of parts", parts as u64, MOST_PARTS)?;
        check_usage(desc)?;
        recorder.check_pass(core, desc)?;
        recorder.redirect_references(core)?;
        // The parts lie between the present command buffer and a new one, in which the encoder goes on.
        let positions = recorder.current + 1..recorder.current + 1 + parts;
        recorder.reserve_cmds(core, positions.end + 1)?;
        let next = &mut recorder.cmds[positions.end];
        next.begin(recorder.rules.mode, true).map_err(|error| {
            next.phase = Phase::Idle;
            core.fail(name, error)
        })?;
        recorder.open_pass(desc.label, ImplicitReads::All, positions.clone());
        recorder.cmd().end();
        recorder.current = positions.end;
        let Recorder { rules, pass, cmds, serial, .. } = recorder;
        let (rules, pass, serial) = (&*rules, &*pass, *serial);
        Ok(cmds[positions.clone()]
            .iter_mut()
            .zip(positions)
            .map(move |(cmd, position)| RenderPass::new(core, rules, pass, cmd, position, serial)))
    }
}
