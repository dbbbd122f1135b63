//! Compute pipelines.

use halcyte_shader::{Code, CodeRequest, Stage, Value};

use super::{Arguments, HostLayout, Pipeline, handle, only};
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
}

impl<'a> ComputePipelineDesc<'a> {
    /// The entry point of this name.
    pub fn new(shader: &'a Shader, entry: &'a str) -> Self {
        Self { label: entry, shader, entry, constants: Vec::new(), subgroup_size: None, unchecked: false }
    }

    setters! {
        /// Its name in errors and in tools.
        label: &'a str,
        /// The size that its subgroups (waves, warps) must have. It needs [`Features::SUBGROUP_SIZE_CONTROL`].
        subgroup_size: u32,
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

struct Prepared<'a> {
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
            let descs: Vec<_> = ready
                .iter()
                .map(|Prepared { desc, arguments, code, .. }| {
                    let layout = arguments.packing().and_then(|packing| packing.layout);
                    hal::ComputePipelineDesc::new(code.as_hal())
                        .label(desc.label)
                        .subgroup_size(desc.subgroup_size)
                        .layout(layout)
                })
                .collect();
            // SAFETY: our compiler made the code for this format, and its needs were checked against the device.
            unsafe { self.hal().create_compute_pipelines(&descs) }
        };
        self.create_pipelines(prepared, create, |Prepared { desc, arguments, uses_refs, code }, id| {
            let id = id.map_err(|error| self.core.fail(desc.name(), error))?;
            let mut pipeline = Pipeline::new(self, desc.name(), id, arguments);
            (pipeline.uses_refs, pipeline.workgroup_size) = (uses_refs, code.workgroup_size());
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
        let request = CodeRequest::new(self.info().shader_format, desc.entry).constants(&desc.constants);
        let request = arguments.packing().map_or(request, |packing| request.packed(&packing.packer));
        let code = shader.code(&request.pipeline_id(self.core.pipeline_id(desc.label)))?;
        self.check_workgroup(name, code.workgroup_size())?;
        let memory = code.workgroup_memory().unwrap_or(0);
        within(name, "the size in bytes of its `groupshared` memory", memory, self.limits().max_workgroup_memory)?;
        if let Some(matrix) = code.missing_matrix(&limits.cooperative_matrices) {
            let shapes =
                limits.cooperative_matrices.iter().map(|hal::MatrixShape { m, n, k, accumulator_bits, .. }| {
                    format!("{m}×{k} and {k}×{n} of 16-bit floats into {accumulator_bits}-bit floats")
                });
            return Err(Error::unsupported(name, matrix, list(shapes)));
        }
        let (width, subgroup) = (code.workgroup_size()[0], desc.subgroup_size.unwrap_or(limits.max_subgroup_size));
        if entry.features.contains(Features::COOPERATIVE_MATRIX) && !width.is_multiple_of(subgroup) {
            let problem = format!(
                "cooperative matrices need whole subgroups, and its workgroup is {width} threads wide. Make that a \
                 multiple of the subgroup size, {subgroup}"
            );
            return Err(Error::invalid(name, problem));
        }
        Ok(Prepared { desc, arguments, uses_refs: entry.uses_refs, code })
    }
}
