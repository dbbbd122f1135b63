//! Render pipelines.

use std::sync::{Arc, OnceLock};

use halcyte_shader::{Code, Stage};

use super::render_source::Source;
use super::{Arguments, HostLayout, Pipeline, handle, only};
#[cfg(doc)]
use crate::Error;
use crate::error::{Name, require, within};
use crate::{Args, Device, Features, RenderPipelineDesc, Result, hal};

handle! {
    /// A graphics pipeline: vertex and fragment shaders with their fixed-function state, ready to draw.
    #[doc(alias("GraphicsPipeline", "PipelineState", "PSO"))]
    RenderPipeline
}

impl<A> RenderPipeline<A> {
    /// Compiles the form that [batches](crate::RenderPass::draw_batch) use now, so that the first batch does not
    /// block.
    ///
    /// # Errors
    ///
    /// [`Error::Shader`] if the shader module has no such form, and [`Error::Invalid`] for a pipeline
    /// [made from code](Device::create_render_pipeline_from_code).
    pub fn prepare_batches(&self) -> Result<()> {
        self.inner.batched().map(drop)
    }

    /// Compiles the form that [merges draws](crate::RenderPass#merged-draws) now, and says whether there is one.
    ///
    /// No program needs this: the first long run of draws has it compiled in the background. It makes frames alike
    /// from the first, for a benchmark, or for a [`Recording`](crate::Recording) that is made once.
    pub fn prepare_merged_draws(&self) -> bool {
        self.inner.wait_for_merged().is_some()
    }
}

pub(crate) struct Prepared<'a> {
    pub name: Name<'a>,
    pub arguments: Arguments,
    pub uses_refs: bool,
    merges: bool,
    source: Source,
    pub code: Vec<Code>,
    pub task: Option<Code>,
}

impl Prepared<'_> {
    pub fn desc(&self) -> hal::RenderPipelineDesc<'_> {
        self.source.desc(self.name.1, &self.code).layout(self.source.layout())
    }
}

impl Device {
    /// Creates a render pipeline whose shaders take `A`. It blocks while the driver compiles.
    ///
    /// # Errors
    ///
    /// Those of [`create_compute_pipeline`](Self::create_compute_pipeline). Also [`Error::Shader`] if the stages'
    /// varyings differ, [`Error::Invalid`] if the targets do not match the fragment shader's outputs, and
    /// [`Error::Unsupported`] for a format or sample count that the device cannot draw to.
    #[doc(alias = "vkCreateGraphicsPipelines")]
    pub fn create_render_pipeline<A: Args>(&self, desc: &RenderPipelineDesc<'_>) -> Result<RenderPipeline<A::Static>> {
        only(self.create_render_pipelines::<A>(std::slice::from_ref(desc)))
    }

    /// Creates many pipelines, each with its own result. It blocks until all are compiled, and starts no threads.
    ///
    /// For a mix of argument types, ask for
    /// [`DynArgs`](crate::DynArgs) and then make each [`typed`](RenderPipeline::typed).
    pub fn create_render_pipelines<A: Args>(
        &self,
        descs: &[RenderPipelineDesc<'_>],
    ) -> Vec<Result<RenderPipeline<A::Static>>> {
        let pipelines = self.build_render(descs, A::fixed_layout);
        pipelines.into_iter().map(|pipeline| pipeline.map(RenderPipeline::new)).collect()
    }

    /// A pipeline from SPIR-V, DXIL or MSL that Halcyte did not compile, which takes `A`. A
    /// [`LibraryBuilder`](halcyte_shader::LibraryBuilder) also serves [`DynArgs`](crate::DynArgs), with more checks.
    ///
    /// # Errors
    ///
    /// [`Error::Backend`] if the driver refuses it.
    ///
    /// # Safety
    ///
    /// `desc` keeps the contract of [`hal::Device::create_render_pipelines`]. The code reads its arguments as `A` lays
    /// them out, and touches no memory outside them.
    pub unsafe fn create_render_pipeline_from_code<A: Args>(
        &self,
        desc: &hal::RenderPipelineDesc<'_>,
    ) -> Result<RenderPipeline<A::Static>> {
        let name = Name("pipeline", desc.label);
        // SAFETY: passed on to the caller.
        let create = |_: &[&()]| unsafe { self.hal().create_render_pipelines(std::slice::from_ref(desc)) };
        only(self.create_pipelines(vec![Ok(())], create, |(), id| {
            let mut pipeline = Pipeline::new(
                self,
                name,
                id.map_err(|error| self.core.fail(name, error))?,
                Arguments::plain(A::fixed_layout().flatten()),
            );
            pipeline.set_state(desc.state);
            // Nothing says whether foreign code does.
            pipeline.uses_refs = true;
            Ok(RenderPipeline::new(pipeline))
        }))
    }

    fn build_render(&self, descs: &[RenderPipelineDesc<'_>], host: HostLayout) -> Vec<Result<Pipeline>> {
        let prepared = descs.iter().map(|desc| self.prepare_render(desc, Stage::Vertex, host)).collect();
        let create = |ready: &[&Prepared<'_>]| {
            let descs: Vec<_> = ready.iter().map(|ready| ready.desc()).collect();
            // SAFETY: our compiler made the code for this format, and it and the state were checked against the device.
            unsafe { self.hal().create_render_pipelines(&descs) }
        };
        self.create_pipelines(prepared, create, |Prepared { name, arguments, uses_refs, merges, source, .. }, id| {
            let mut pipeline = Pipeline::new(self, name, id.map_err(|error| self.core.fail(name, error))?, arguments);
            pipeline.set_state(&source.state);
            let source = Arc::new(source);
            (pipeline.uses_refs, pipeline.source) = (uses_refs, Some(source.clone()));
            if merges {
                pipeline.allow_merging(Features::MULTI_DRAW | Features::SHADER_DRAW_INDEX, move |device, label| {
                    source.create_merged(device, label)
                });
            }
            Ok(pipeline)
        })
    }

    /// `first` is the stage that makes vertices.
    pub(crate) fn prepare_render<'a>(
        &self,
        desc: &RenderPipelineDesc<'a>,
        first: Stage,
        host: HostLayout,
    ) -> Result<Prepared<'a>> {
        let name = desc.name();
        require(desc.task.is_none() || first == Stage::Mesh, name, "only a mesh pipeline has a task shader")?;
        let named = [(Some(desc.vertex), first), (desc.fragment, Stage::Fragment), (desc.task, Stage::Task)];
        let named: Vec<_> = named.into_iter().filter_map(|(source, stage)| Some((source?, stage))).collect();
        let shaders = named
            .iter()
            .map(|((shader, entry), _)| Ok((shader.specialize(&desc.constants)?, (*entry).to_owned())))
            .collect::<Result<Vec<_>>>()?;
        let stages = shaders
            .iter()
            .zip(&named)
            .map(|((shader, entry), &(_, stage))| self.entry(name, shader, entry, stage, desc.unchecked))
            .collect::<Result<Vec<_>>>()?;
        let (vertex, fragment) = (stages[0], desc.fragment.map(|_| stages[1]));
        within(
            name,
            "the number of locations of its varyings",
            vertex.varying_locations(),
            self.limits().max_varyings,
        )?;
        fragment.iter().try_for_each(|fragment| vertex.check_feeds(fragment))?;
        let arguments = Arguments::new(&self.core, name, &stages, host, &desc.vertex_buffers)?;
        let uses_refs = stages.iter().any(|stage| stage.uses_refs);
        let state = self.complete_state(name, &desc.state, (vertex, fragment))?;
        let in_shader = self.info().shader_format == hal::ShaderFormat::Msl && fragment.is_some();
        let sample_mask = (in_shader && state.sample_mask.trailing_ones() < state.samples).then_some(state.sample_mask);
        let source = Source {
            stages: shaders,
            packing: arguments.packing().cloned(),
            constants: desc.constants.iter().map(|(name, value)| ((*name).into(), *value)).collect(),
            debug_id: self.core.pipeline_id(desc.label),
            features: self.features(),
            state: if sample_mask.is_some() { state.sample_mask(u32::MAX) } else { state },
            sample_mask,
            batched: OnceLock::new(),
        };
        let mut code = source.code(self.info().shader_format, false)?;
        let task = desc.task.and_then(|_| code.pop());
        Ok(Prepared { name, arguments, uses_refs, merges: desc.merge_draws, code, task, source })
    }
}
