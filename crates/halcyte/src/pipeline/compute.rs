//! Compute pipelines.

use std::sync::{Arc, OnceLock};

use halcyte_shader::{Code, CodeRequest, MergedCode, Stage, Value};

use super::{Arguments, HostLayout, Merged, Packing, Pipeline, ShaderStatistics, handle, only};
use crate::error::{Name, list, within};
use crate::{Args, Device, Error, Features, Result, Shader, hal};

handle! {
    /// A compute pipeline: one entry point, compiled for a device and ready to be dispatched.
    #[doc(alias("Kernel", "PipelineState"))]
    ComputePipeline
}

impl<A> ComputePipeline<A> {
    /// The number of threads in a workgroup, along each axis.
    #[inline]
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.inner.workgroup_size
    }

    /// Compiles the form that [merges dispatches](crate::Encoder#merged-dispatches) now, and says whether there is one.
    ///
    /// No program needs this: the first long run of dispatches has it compiled in the background. It makes frames alike
    /// from the first, for a benchmark, or for a [`Recording`](crate::Recording) that is made once.
    pub fn prepare_merged_dispatches(&self) -> bool {
        self.inner.wait_for_merged().is_some()
    }

    /// What the driver tells about the compiled shader, such as its registers and spills. It compiles the shader again,
    /// and blocks meanwhile. Only Vulkan drivers with `VK_KHR_pipeline_executable_properties` tell anything.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a pipeline from foreign code, and [`Error::Backend`] if the driver fails.
    #[doc(alias("registers", "spills", "vkGetPipelineExecutableStatisticsKHR"))]
    pub fn statistics(&self) -> Result<ShaderStatistics> {
        let (core, name) = (&self.inner.resource.core, self.inner.name());
        let foreign = || Error::invalid(name, "a pipeline made from foreign code has no statistics");
        let kernel = self.inner.kernel.as_deref().ok_or_else(foreign)?;
        let code = kernel.code(core.info.shader_format, false)?;
        // SAFETY: the pipeline was created from the same description.
        let figures = unsafe { core.hal().shader_statistics(&kernel.desc(name.1, &code)) };
        Ok(ShaderStatistics { figures: figures.map_err(|error| core.fail(name, error))? })
    }
}

/// How to create a [`ComputePipeline`].
#[doc(alias("ComputePipelineDescriptor", "VkComputePipelineCreateInfo"))]
#[derive(Clone, Debug)]
pub struct ComputePipelineDesc<'a> {
    label: &'a str,
    shader: &'a Shader,
    entry: &'a str,
    constants: Vec<(&'a str, Value)>,
    subgroup_size: Option<u32>,
    unchecked: bool,
    merge_dispatches: bool,
}

impl<'a> ComputePipelineDesc<'a> {
    /// The entry point of this name.
    pub fn new(shader: &'a Shader, entry: &'a str) -> Self {
        Self {
            label: entry,
            shader,
            entry,
            constants: Vec::new(),
            subgroup_size: None,
            unchecked: false,
            merge_dispatches: true,
        }
    }

    setters! {
        /// Its name in errors and in tools.
        label: &'a str,
        /// The size that its subgroups (waves, warps) must have. It needs [`Features::SUBGROUP_SIZE_CONTROL`].
        subgroup_size: u32,
        /// Whether long runs of its small dispatches are [merged](crate::Encoder#merged-dispatches), as they are by
        /// default.
        merge_dispatches: bool,
    }

    /// Sets a specialization constant, or WGSL's `override`. The size of a workgroup may be one.
    #[doc(alias = "override")]
    #[must_use]
    pub fn constant(mut self, name: &'a str, value: impl Into<Value>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// Allows the shader to use raw pointers and unchecked accesses.
    ///
    /// # Safety
    ///
    /// In every dispatch, the shader touches only memory inside the spans of its arguments, and writes only `SpanMut`s.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn name(&self) -> Name<'a> {
        Name("pipeline", self.label)
    }
}

/// All that is needed to compile a compute pipeline again.
pub(super) struct Kernel {
    /// Its split form, once a dispatch has needed that.
    pub split: OnceLock<hal::PipelineId>,
    shader: Shader,
    entry: String,
    constants: Vec<(String, Value)>,
    subgroup_size: Option<u32>,
    debug_id: u32,
    packing: Option<Arc<Packing>>,
}

impl Kernel {
    fn code(&self, format: hal::ShaderFormat, split: bool) -> halcyte_shader::Result<Code> {
        let constants: Vec<_> = self.constants.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        let request = CodeRequest::new(format, &self.entry).constants(&constants).split(split);
        let request = self.packing.as_ref().map_or(request, |packing| request.packed(&packing.packer));
        self.shader.code(&request.pipeline_id(self.debug_id))
    }

    fn desc<'a>(&self, label: &'a str, code: &'a Code) -> hal::ComputePipelineDesc<'a> {
        let layout = self.packing.as_ref().and_then(|packing| packing.layout);
        hal::ComputePipelineDesc::new(code.as_hal()).label(label).subgroup_size(self.subgroup_size).layout(layout)
    }

    fn create_merged(&self, device: &dyn hal::Device, label: &str) -> Option<hal::Result<Merged>> {
        let code = MergedCode::dispatches(&self.code(hal::ShaderFormat::SpirV, false).ok()?)?;
        // SAFETY: it differs from the pipeline that was checked only in its ids, and in where it finds its arguments.
        let created = unsafe { device.create_compute_pipelines(&[self.desc(label, &code.stages[0])]) };
        created.into_iter().next().map(|id| Ok(Merged::new(id?, &code)))
    }
}

impl Pipeline {
    /// The [split form](hal::abi::split) of a compute pipeline, unless its code has none.
    pub fn split(&self) -> Result<Option<hal::PipelineId>> {
        let (core, Some(kernel)) = (&self.resource.core, self.kernel.as_deref()) else { return Ok(None) };
        if let Some(id) = kernel.split.get() {
            return Ok(Some(*id));
        }
        let code = match kernel.code(core.info.shader_format, true) {
            Err(halcyte_shader::Error::CodeUnavailable { .. }) => return Ok(None),
            code => code?,
        };
        // SAFETY: it differs from the pipeline that was checked only in its ids, and in where it finds its arguments.
        let created = unsafe { core.hal().create_compute_pipelines(&[kernel.desc(self.name().1, &code)]) };
        let id = only(created.into_iter().map(|id| id.map_err(|error| core.fail(self.name(), error))).collect())?;
        if *kernel.split.get_or_init(|| id) != id {
            // SAFETY: another thread was first, so nothing has seen ours.
            unsafe { core.hal().destroy_pipeline(id) };
        }
        Ok(kernel.split.get().copied())
    }
}

impl super::Typed {
    /// What a compute pipeline is proved to write in full, by the offsets of the type that it takes.
    pub fn overwrites(&self) -> &[halcyte_shader::Overwrite] {
        match (&self.packing, self.kernel.as_deref()) {
            (Some(packing), _) => packing.packer.overwrites(),
            (None, Some(kernel)) => kernel.shader.entry(&kernel.entry).map_or(&[], |entry| &entry.overwrites),
            (None, None) => &[],
        }
    }
}

struct Prepared<'a> {
    kernel: Kernel,
    desc: &'a ComputePipelineDesc<'a>,
    arguments: Arguments,
    uses_refs: bool,
    code: Code,
}

impl Device {
    /// Creates the compute pipeline of an entry point, which takes `A`.
    ///
    /// # Errors
    ///
    /// Those of [`create_compute_pipeline`](Self::create_compute_pipeline).
    pub fn compute_pipeline<A: Args>(&self, shader: &Shader, entry: &str) -> Result<ComputePipeline<A::Static>> {
        self.create_compute_pipeline::<A>(&ComputePipelineDesc::new(shader, entry))
    }

    /// Creates a compute pipeline that takes `A`. It blocks while the driver compiles, and on Direct3D 12 while DXC
    /// does.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`] if `A` is not the shader's struct, [`Error::Shader`] for an unknown entry point or constant,
    /// [`Error::Invalid`] for another stage or an unchecked shader, and [`Error::MissingFeatures`], [`Error::Limit`] or
    /// [`Error::Unsupported`] if the device cannot run it.
    #[doc(alias = "vkCreateComputePipelines")]
    pub fn create_compute_pipeline<A: Args>(
        &self,
        desc: &ComputePipelineDesc<'_>,
    ) -> Result<ComputePipeline<A::Static>> {
        only(self.create_compute_pipelines::<A>(std::slice::from_ref(desc)))
    }

    /// Creates many pipelines, each with its own result. It blocks until all are compiled, and starts no threads.
    ///
    /// For a mix of argument types, ask for
    /// [`DynArgs`](crate::DynArgs) and then make each [`typed`](ComputePipeline::typed).
    pub fn create_compute_pipelines<A: Args>(
        &self,
        descs: &[ComputePipelineDesc<'_>],
    ) -> Vec<Result<ComputePipeline<A::Static>>> {
        let pipelines = self.build_compute(descs, A::fixed_layout);
        pipelines.into_iter().map(|pipeline| pipeline.map(ComputePipeline::new)).collect()
    }

    /// A pipeline from SPIR-V, DXIL or MSL that Halcyte did not compile, which takes `A`. A
    /// [`LibraryBuilder`](halcyte_shader::LibraryBuilder) also serves [`DynArgs`](crate::DynArgs), with more checks.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] for too large a workgroup, and [`Error::Backend`] if the driver refuses the code.
    ///
    /// # Safety
    ///
    /// The code keeps the rules on [`hal::ShaderCode`], reads its arguments as `A` lays them out, touches no memory
    /// outside them, and follows no stored references.
    pub unsafe fn create_compute_pipeline_from_code<A: Args>(
        &self,
        desc: &hal::ComputePipelineDesc<'_>,
    ) -> Result<ComputePipeline<A::Static>> {
        let name = Name("pipeline", desc.label);
        self.check_workgroup(name, desc.code.workgroup_size)?;
        // SAFETY: passed on to the caller.
        let create = |_: &[&()]| unsafe { self.hal().create_compute_pipelines(std::slice::from_ref(desc)) };
        only(self.create_pipelines(vec![Ok(())], create, |(), id| {
            let mut pipeline = Pipeline::new(
                self,
                name,
                id.map_err(|error| self.core.fail(name, error))?,
                Arguments::plain(A::fixed_layout().flatten()),
            );
            pipeline.workgroup_size = desc.code.workgroup_size;
            Ok(ComputePipeline::new(pipeline))
        }))
    }

    fn build_compute(&self, descs: &[ComputePipelineDesc<'_>], host: HostLayout) -> Vec<Result<Pipeline>> {
        let prepared = descs.iter().map(|desc| self.prepare_compute(desc, host)).collect();
        let create = |ready: &[&Prepared<'_>]| {
            let descs: Vec<_> =
                ready.iter().map(|Prepared { kernel, desc, code, .. }| kernel.desc(desc.label, code)).collect();
            // SAFETY: our compiler made the code for this format, and its needs were checked against the device.
            unsafe { self.hal().create_compute_pipelines(&descs) }
        };
        self.create_pipelines(prepared, create, |Prepared { kernel, desc, arguments, uses_refs, code }, id| {
            let id = id.map_err(|error| self.core.fail(desc.name(), error))?;
            let mut pipeline = Pipeline::new(self, desc.name(), id, arguments);
            (pipeline.uses_refs, pipeline.workgroup_size) = (uses_refs, code.workgroup_size());
            let kernel = Arc::new(kernel);
            pipeline.kernel = Some(kernel.clone());
            // Each dispatch binds its own uniform buffers.
            if desc.merge_dispatches && kernel.packing.as_ref().is_none_or(|packing| packing.layout.is_none()) {
                pipeline.allow_merging(Features::MERGED_DISPATCHES, move |device, label| {
                    kernel.create_merged(device, label)
                });
            }
            Ok(pipeline)
        })
    }

    fn prepare_compute<'d>(&self, desc: &'d ComputePipelineDesc<'d>, host: HostLayout) -> Result<Prepared<'d>> {
        let (name, limits) = (desc.name(), self.limits());
        let shader = desc.shader.specialize(&desc.constants)?;
        let entry = self.entry(name, &shader, desc.entry, Stage::Compute, desc.unchecked)?;
        let arguments = Arguments::new(&self.core, name, &[entry], host, &[])?;
        if let Some(size) = desc.subgroup_size {
            self.core.require(name, Features::SUBGROUP_SIZE_CONTROL)?;
            let sizes = (0..8)
                .map(|power| 1 << power)
                .filter(|size| (limits.min_subgroup_size..=limits.max_subgroup_size).contains(size));
            if !sizes.clone().any(|offered| offered == size) {
                return Err(Error::unsupported(name, format!("a subgroup size of {size}"), list(sizes)));
            }
        }
        let kernel = Kernel {
            split: OnceLock::new(),
            shader: shader.clone(),
            entry: desc.entry.into(),
            constants: desc.constants.iter().map(|&(name, value)| (name.into(), value)).collect(),
            subgroup_size: desc.subgroup_size,
            debug_id: self.core.pipeline_id(desc.label),
            packing: arguments.packing().cloned(),
        };
        let code = kernel.code(self.info().shader_format, false)?;
        self.check_workgroup(name, code.workgroup_size())?;
        let memory = code.workgroup_memory().unwrap_or(0);
        within(name, "the size in bytes of its `groupshared` memory", memory, self.limits().max_workgroup_memory)?;
        if entry.features.contains(Features::COOPERATIVE_MATRIX_2) {
            let left = limits.max_workgroup_memory.saturating_sub(limits.matrix_workgroup_memory);
            within(
                name,
                "the size in bytes of its `groupshared` memory, beside the driver's for matrices,",
                memory,
                left,
            )?;
        }
        let shapes: Vec<_> = limits.matrix_shapes().copied().collect();
        if let Some(matrix) = code.missing_matrix(&shapes) {
            let offered: Vec<_> = shapes.iter().map(ToString::to_string).collect();
            return Err(Error::unsupported(name, matrix, offered.join("; ")));
        }
        let (width, subgroup) = (code.workgroup_size()[0], desc.subgroup_size.unwrap_or(limits.max_subgroup_size));
        if entry.features.contains(Features::COOPERATIVE_MATRIX) && !width.is_multiple_of(subgroup) {
            let problem = format!(
                "cooperative matrices need whole subgroups, and its workgroup is {width} threads wide. Make that a \
                 multiple of the subgroup size, {subgroup}"
            );
            return Err(Error::invalid(name, problem));
        }
        Ok(Prepared { kernel, desc, arguments, uses_refs: entry.uses_refs, code })
    }
}
