//! What a render pipeline is made from, kept so that its other forms can be made when they are first needed.

use std::sync::{Arc, OnceLock};

use halcyte_shader::{Code, CodeRequest, MergedCode, Stage, Value};

use super::{Merged, Packing, Pipeline, only};
use crate::{Error, Features, RenderState, Result, Shader, hal};

pub(super) struct Source {
    /// The vertex stage, and then any fragment stage, and then any task stage.
    pub stages: Vec<(Shader, String)>,
    pub constants: Vec<(String, Value)>,
    pub debug_id: u32,
    /// The device's, which say in which stages debug checks can report.
    pub features: Features,
    pub packing: Option<Arc<Packing>>,
    pub state: RenderState,
    /// A sample mask that the fragment shader applies, and the state then lacks.
    pub sample_mask: Option<u32>,
    /// The form for batches, once one has needed it.
    pub batched: OnceLock<hal::PipelineId>,
}

impl Source {
    pub fn code(&self, format: hal::ShaderFormat, batched: bool) -> Result<Vec<Code>> {
        let declares = |shader: &Shader, name: &str| shader.constants().iter().any(|constant| constant.name == name);
        let code = |(shader, entry): &(Shader, String)| {
            // Each library gets the constants that it declares. One that neither does is passed on, to be refused.
            let wanted =
                |name: &str| declares(shader, name) || !self.stages.iter().any(|(other, _)| declares(other, name));
            let constants: Vec<_> = self
                .constants
                .iter()
                .map(|(name, value)| (name.as_str(), *value))
                .filter(|(name, _)| wanted(name))
                .collect();
            let request =
                CodeRequest::new(format, entry).constants(&constants).batched(batched).layers(self.state.layers);
            let request = self.packing.as_ref().map_or(request, |packing| request.packed(&packing.packer));
            let request = self.sample_mask.map_or(request, |mask| request.sample_mask(mask));
            let (first, is_fed) = (&self.stages[0], shader.entry(entry)?.stage == Stage::Fragment);
            let request = if is_fed { request.fed_by(first.0.entry(&first.1)?) } else { request };
            let code = shader.code(&request.pipeline_id(self.debug_id))?;
            let can_write = self.features.contains(match shader.entry(entry)?.stage {
                Stage::Vertex => Features::VERTEX_STORES,
                Stage::Fragment => Features::FRAGMENT_STORES,
                _ => Features::empty(),
            });
            Ok(if can_write || !shader.has_debug_checks() { code } else { code.without_reports() })
        };
        self.stages.iter().map(code).collect()
    }

    pub fn desc<'a>(&'a self, label: &'a str, code: &'a [Code]) -> hal::RenderPipelineDesc<'a> {
        hal::RenderPipelineDesc::new(code[0].as_hal(), code.get(1).map(Code::as_hal), &self.state).label(label)
    }

    /// The layout of the forms that read uniform buffers as such.
    pub fn layout(&self) -> Option<hal::PipelineLayoutId> {
        self.packing.as_ref().and_then(|packing| packing.layout)
    }

    pub fn create_merged(&self, device: &dyn hal::Device, label: &str) -> Option<hal::Result<Merged>> {
        let plain = self.code(hal::ShaderFormat::SpirV, false).ok()?;
        let mut stages = self.stages.iter().filter_map(|(shader, entry)| shader.entry(entry).ok()).zip(&plain);
        let code = MergedCode::draws(stages.next()?, stages.next())?;
        // SAFETY: it differs from the pipeline that was checked only in where it finds its arguments and ids. The limit
        // on varyings leaves room for one more.
        let created =
            unsafe { device.create_render_pipelines(&[self.desc(label, &code.stages).layout(self.layout())]) };
        created.into_iter().next().map(|id| Ok(Merged::new(id?, &code)))
    }
}

impl Pipeline {
    /// The form of a render pipeline that batches use. Where they are drawn one by one, that is the usual form.
    pub fn batched(&self) -> Result<hal::PipelineId> {
        let foreign = || Error::invalid(self.name(), "a pipeline made from foreign code cannot draw batches");
        let source @ Source { batched, .. } = self.source.as_deref().ok_or_else(foreign)?;
        if (self.layout.is_none() && source.packing.is_none()) || !source.features.contains(Features::SHADER_DRAW_INDEX)
        {
            return Ok(self.id);
        }
        if let Some(id) = batched.get() {
            return Ok(*id);
        }
        let core = &self.resource.core;
        let code = source.code(core.info.shader_format, true)?;
        // SAFETY: it differs from the pipeline that was checked only in where it finds its arguments.
        let created = unsafe { core.hal().create_render_pipelines(&[source.desc(self.name().1, &code)]) };
        let id = only(created.into_iter().map(|id| id.map_err(|error| core.fail(self.name(), error))).collect())?;
        if *batched.get_or_init(|| id) != id {
            // SAFETY: another thread was first, so nothing has seen ours.
            unsafe { core.hal().destroy_pipeline(id) };
        }
        self.batched()
    }
}
