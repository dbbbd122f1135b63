//! Scaled and converted copies, and mip generation. They are draws, since only Vulkan has a command for them.

use std::fmt::Display;

use super::words;
use crate::args::as_bytes;
use crate::device::core::Core;
use crate::error::{list, require};
use crate::hal::{self, RenderState};
use crate::{
    Aspect, ColorAttachment, Draw, Encoder, Error, Filter, Format, RenderPassDesc, Result, SampleType, SamplerDesc,
    TextureDimension, TextureUsage, TextureView, ViewDimension,
};

impl Core {
    fn can_blit_to(&self, format: Format) -> bool {
        let float = format.has(Aspect::Color) && format.sample_type(Aspect::Color) == SampleType::Float;
        float && self.hal().format_support(format).usage.contains(TextureUsage::ATTACHMENT)
    }

    fn blit_pipeline(&self, format: Format, target: impl Display) -> Result<hal::PipelineId> {
        let cell = &self.builtins.blits[format as usize];
        if cell.get().is_none() && !self.can_blit_to(format) {
            let supported = list(Format::ALL.iter().filter(|format| self.can_blit_to(**format)));
            return Err(Error::unsupported(
                target,
                format!("blitting to {format:?}, or generating its mips,"),
                supported,
            ));
        }
        self.builtin(cell, &["blitVertex", "blitFragment"], |code| {
            let state = RenderState::default().color(format);
            let desc = hal::RenderPipelineDesc::new(code[0].as_hal(), Some(code[1].as_hal()), &state).label("blit");
            // SAFETY: our compiler made the code, and the format can be drawn to with floats.
            unsafe { self.hal().create_render_pipelines(&[desc]) }
        })
    }

    fn blit_sampler(&self, source: &TextureView, filter: Filter) -> Result<u64> {
        let (format, linear) = (source.format(), filter == Filter::Linear);
        if linear && !self.hal().format_support(format).filter {
            return Err(Error::unsupported(source.name(), format!("a linear filter on {format:?}"), "Nearest"));
        }
        let cell = &self.builtins.samplers[usize::from(linear)];
        if let Some(handle) = cell.get() {
            return Ok(*handle);
        }
        // SAFETY: the description keeps the rules.
        let handle = unsafe { self.hal().sampler(&SamplerDesc::default().filter(filter)) };
        let handle = handle.map_err(|error| self.fail("a sampler", error))?;
        Ok(*cell.get_or_init(|| handle))
    }

    /// The pipeline and the arguments of three vertices that fill a target of `format` with `source`.
    pub(crate) fn blit(
        &self,
        source: &TextureView,
        format: Format,
        target: impl Display,
        filter: Filter,
    ) -> Result<(hal::PipelineId, [[u32; 2]; 2])> {
        let pipeline = self.blit_pipeline(format, target)?;
        check_source(source)?;
        Ok((pipeline, [words(source.raw.sampled), words(self.blit_sampler(source, filter)?)]))
    }
}

impl Encoder {
    /// Blits: scales the first mip of a 2D view to fill an attachment, and converts between their formats, which are
    /// not integer ones. The first blit to each format blocks to create its pipeline.
    ///
    /// # Errors
    ///
    /// [`Error::WrongUsage`] for a view that cannot be that end, and [`Error::Unsupported`] for a format or a filter
    /// that the device lacks. Otherwise as for [`render_pass`](Self::render_pass).
    #[doc(alias = "vkCmdBlitImage")]
    pub fn blit(&mut self, source: &TextureView, target: &TextureView, filter: Filter) -> Result<()> {
        const TARGET: &str = "the target of a blit";
        if target.samples() > 1 {
            return Err(Error::usage(target.name(), TARGET, "it is multisampled: blit to a texture with one sample"));
        }
        if !target.usage.contains(TextureUsage::ATTACHMENT) {
            return Err(target.lacks(TextureUsage::ATTACHMENT, TARGET));
        }
        if target.attachment_layers() > 1 {
            return Err(Error::usage(
                target.name(),
                TARGET,
                "the view has several layers: choose one with `.layer(n)`",
            ));
        }
        self.draw_texture(source, target, filter)
    }

    /// Fills each further mip of a 2D texture, or of a view, by filtering the one before it, in every layer.
    ///
    /// Any texture whose format could be a blit's target will do; it need not be an attachment.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a texture that is not 2D, [`Error::Unsupported`] for a format that cannot be a blit's
    /// target, and [`Error::WrongQueue`] off the main queue.
    #[doc(alias = "generate_mipmaps")]
    pub fn generate_mips(&mut self, view: &TextureView) -> Result<()> {
        let mips = view.mips();
        require(
            mips.len() == 1 || view.texture.desc.dimension == TextureDimension::D2,
            view.name(),
            "only 2D textures have their mips generated",
        )?;
        let filter =
            if self.core.hal().format_support(view.format()).filter { Filter::Linear } else { Filter::Nearest };
        if mips.len() > 1 {
            view.create_subresources(view.format())?;
        }
        for mip in mips.skip(1) {
            for layer in view.layers() {
                self.draw_texture(
                    &view.subresource(mip - 1, layer, view.format())?,
                    &view.subresource(mip, layer, view.format())?,
                    filter,
                )?;
            }
        }
        Ok(())
    }

    fn draw_texture(&mut self, source: &TextureView, target: &TextureView, filter: Filter) -> Result<()> {
        let (pipeline, args) = self.core.blit(source, target.format(), target.name(), filter)?;
        require(
            target.texture.native_usage.contains(TextureUsage::ATTACHMENT),
            target.name(),
            "it was not created to be drawn to",
        )?;
        let color = [ColorAttachment::new(target).clear([0.0; 4])];
        let pass = self.internal_pass(&RenderPassDesc::new(&color), Some(&[source]))?;
        // SAFETY: the pass has begun with the pipeline's one format and sample, and has readied the source.
        unsafe { pass.cmd.list.draw(pipeline, as_bytes(&args), Draw::new(0..3, 0..1)) };
        Ok(())
    }
}

fn check_source(source: &TextureView) -> Result<()> {
    const SOURCE: &str = "the source of a blit";
    let fix = match source.dimension() {
        _ if !source.usage.contains(TextureUsage::SAMPLED) => return Err(source.lacks(TextureUsage::SAMPLED, SOURCE)),
        _ if source.sample_type() != SampleType::Float => "it holds integers: convert them in a shader",
        ViewDimension::D2 => return Ok(()),
        ViewDimension::D1 | ViewDimension::D3 => "it is not 2D: sample it in a shader",
        ViewDimension::D2Multisampled => "it is multisampled: resolve it, or load its samples in a shader",
        _ => "the view is an array or a cube: choose one layer with `.layer(n)`",
    };
    Err(Error::usage(source.name(), SOURCE, fix))
}
