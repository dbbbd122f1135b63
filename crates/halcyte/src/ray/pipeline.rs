//! Ray-tracing pipelines: their descriptions, and creating them.

use std::collections::HashMap;
use std::fmt::Display;

use halcyte_shader::rays::{self, HitShaders, LinkError, RAY_TYPES, RayShaders};
use halcyte_shader::{Code, CodeRequest, EntryPoint, Stage, Value};

use super::RayPipelineLimits;
use crate::device::core::Core;
use crate::error::{Name, within};
use crate::hal::extension::{self, RayPipelines, ShaderGroup};
use crate::pipeline::{Arguments, HitHandles, HostLayout, Pipeline, RayGroups, handle, only};
use crate::{Args, Device, Error, Features, Result, Shader, error};

handle! {
    /// A ray-tracing pipeline: a generation shader, and the miss shaders and hit groups that its rays run. It is ready for
    /// [`Encoder::trace_rays`](crate::Encoder::trace_rays).
    #[doc(alias("RayTracingPipeline", "StateObject"))]
    RayPipeline
}

/// An entry point for a [`RayPipelineDesc`]: a name in the generation shader's module, or another module and a name.
#[derive(Clone, Copy, Debug)]
pub struct RayShader<'a> {
    shader: Option<&'a Shader>,
    entry: &'a str,
}

impl<'a> From<&'a str> for RayShader<'a> {
    fn from(entry: &'a str) -> Self {
        Self { shader: None, entry }
    }
}

impl<'a> From<(&'a Shader, &'a str)> for RayShader<'a> {
    fn from((shader, entry): (&'a Shader, &'a str)) -> Self {
        Self { shader: Some(shader), entry }
    }
}

/// The shaders that rays run where they meet some geometry.
///
/// It has its own any-hit and closest-hit shader for each *ray type*, the number from 0 to 7 that `TraceRay` takes after
/// the mask. A ray of a type that it has no shaders for still hits, as a shadow ray should.
#[derive(Clone, Debug)]
pub struct HitGroup<'a> {
    intersection: Option<RayShader<'a>>,
    shaders: Vec<(Stage, u32, RayShader<'a>)>,
}

impl<'a> HitGroup<'a> {
    /// A group for [`Triangles`](crate::Triangles), with no shaders yet.
    pub fn triangles() -> Self {
        Self { intersection: None, shaders: Vec::new() }
    }

    /// A group for [`Boxes`](crate::Boxes), in which this shader finds the hits of every ray type.
    #[doc(alias = "procedural")]
    pub fn boxes(intersection: impl Into<RayShader<'a>>) -> Self {
        Self { intersection: Some(intersection.into()), shaders: Vec::new() }
    }

    /// Sets the shader that runs for the nearest hit of a ray of this type.
    #[must_use]
    pub fn closest_hit(mut self, ray_type: u32, shader: impl Into<RayShader<'a>>) -> Self {
        self.shaders.push((Stage::ClosestHit, ray_type, shader.into()));
        self
    }

    /// Sets the shader that accepts or ignores each hit of a ray of this type, on geometry that is not opaque.
    #[must_use]
    pub fn any_hit(mut self, ray_type: u32, shader: impl Into<RayShader<'a>>) -> Self {
        self.shaders.push((Stage::AnyHit, ray_type, shader.into()));
        self
    }
}

/// How to create a [`RayPipeline`]. Each of its shaders takes the same `Args`, or none.
#[doc(alias = "VkRayTracingPipelineCreateInfoKHR")]
#[derive(Clone, Debug)]
pub struct RayPipelineDesc<'a> {
    label: &'a str,
    shader: &'a Shader,
    generation: &'a str,
    misses: Vec<RayShader<'a>>,
    hit_groups: Vec<HitGroup<'a>>,
    max_depth: Option<u32>,
    constants: Vec<(&'a str, Value)>,
    unchecked: bool,
}

impl<'a> RayPipelineDesc<'a> {
    /// The generation shader of this name, with no miss shaders or hit groups yet.
    pub fn new(shader: &'a Shader, generation: &'a str) -> Self {
        let (misses, hit_groups, constants) = Default::default();
        Self { label: generation, shader, generation, misses, hit_groups, max_depth: None, constants, unchecked: false }
    }

    setters! {
        /// Its name in errors and in tools.
        label: &'a str,
        /// How deeply calls of `TraceRay` may nest. The generation shader's have a depth of 1. A deeper one does
        /// nothing, and leaves its payload as it was.
        ///
        /// Only a pipeline in which a shader's rays can run that shader again needs this. Any other gets the depth of its
        /// longest chain.
        #[doc(alias = "maxPipelineRayRecursionDepth")]
        max_depth: u32,
    }

    /// Adds a miss shader. `TraceRay` names them by their order, from 0, and there are at most 32.
    #[must_use]
    pub fn miss(mut self, shader: impl Into<RayShader<'a>>) -> Self {
        self.misses.push(shader.into());
        self
    }

    /// Adds a hit group. [Instances](crate::RayInstance::hit_group) and [lists](crate::Triangles::hit_group) name them
    /// by their order, from 0.
    #[must_use]
    pub fn hit_group(mut self, group: HitGroup<'a>) -> Self {
        self.hit_groups.push(group);
        self
    }

    /// Sets a specialization constant in each shader that has it.
    #[must_use]
    pub fn constant(mut self, name: &'a str, value: impl Into<Value>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// Allows the shaders to use raw pointers and unchecked accesses.
    ///
    /// # Safety
    ///
    /// As for [`ComputePipelineDesc::unchecked`](crate::ComputePipelineDesc::unchecked). A shader that disables
    /// `Checks.Arithmetic` traces only valid rays, and reports only valid hits.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn name(&self) -> Name<'a> {
        Name("pipeline", self.label)
    }
}

/// The distinct shaders of a description.
struct Stages<'a> {
    device: &'a Device,
    desc: &'a RayPipelineDesc<'a>,
    shaders: Vec<&'a Shader>,
    entries: Vec<&'a EntryPoint>,
}

impl<'a> Stages<'a> {
    /// Checks a shader, and gives its position.
    fn add(&mut self, stage: Stage, named: RayShader<'a>) -> Result<usize> {
        let shader = named.shader.unwrap_or(self.desc.shader);
        let entry = self.device.entry(self.desc.name(), shader, named.entry, stage, self.desc.unchecked)?;
        Ok(self.entries.iter().position(|&known| std::ptr::eq(known, entry)).unwrap_or_else(|| {
            self.shaders.push(shader);
            self.entries.push(entry);
            self.entries.len() - 1
        }))
    }

    fn add_group(&mut self, group: &HitGroup<'a>) -> Result<HitShaders> {
        let intersection = group.intersection.map(|shader| self.add(Stage::Intersection, shader)).transpose()?;
        let mut added = HitShaders { intersection, ..HitShaders::default() };
        for &(stage, ray_type, shader) in &group.shaders {
            within(self.desc.name(), "a ray type", ray_type, RAY_TYPES as u64 - 1)?;
            let by_type = if stage == Stage::AnyHit { &mut added.any_hit } else { &mut added.closest_hit };
            by_type[ray_type as usize] = Some(self.add(stage, shader)?);
        }
        Ok(added)
    }

    /// The constants that a shader has. One that none has goes to each, whose error then lists its own.
    fn constants(&self, shader: &Shader) -> Vec<(&'a str, Value)> {
        let has = |shader: &Shader, name: &str| shader.constants().iter().any(|constant| constant.name == name);
        let is_given = |name: &str| has(shader, name) || !self.shaders.iter().any(|other| has(other, name));
        self.desc.constants.iter().copied().filter(|(name, _)| is_given(name)).collect()
    }
}

/// A description that has passed every check.
struct Prepared {
    stages: Vec<(Stage, Code)>,
    /// Each distinct group. The generation shader's is the first.
    groups: Vec<ShaderGroup>,
    /// The positions among those of each miss shader's.
    misses: Vec<usize>,
    /// For each hit group, whether it is for boxes, and those of each ray type's.
    hit_groups: Vec<(bool, Vec<usize>)>,
    depth: u32,
    traces: bool,
    arguments: Arguments,
    uses_refs: bool,
}

impl Core {
    fn ray_pipelines(&self, subject: impl Display) -> Result<&(dyn RayPipelines + 'static)> {
        self.extension(subject, Features::RAY_TRACING_PIPELINES)
    }
}

impl Device {
    /// The limits of ray-tracing pipelines.
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`] without [`Features::RAY_TRACING_PIPELINES`].
    pub fn ray_pipeline_limits(&self) -> Result<RayPipelineLimits> {
        Ok(self.core.ray_pipelines("a ray-tracing pipeline")?.ray_pipeline_limits())
    }

    /// Creates a ray-tracing pipeline whose shaders take `A`. It blocks while the driver compiles.
    ///
    /// ```no_run
    /// # use halcyte::*;
    /// # fn create(device: &Device, shader: &Shader) -> Result<RayPipeline<()>> {
    /// let solid = HitGroup::triangles().closest_hit(0, "shade");
    /// device.create_ray_pipeline::<()>(&RayPipelineDesc::new(shader, "camera").miss("sky").hit_group(solid))
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`create_compute_pipeline`](Self::create_compute_pipeline), with [`Error::MissingFeatures`] for
    /// [`Features::RAY_TRACING_PIPELINES`]. [`Error::Layout`] if shaders disagree on a payload or on hit attributes.
    /// [`Error::Invalid`] if a ray names a miss shader or a ray type that is not there, or can recurse with no
    /// [`max_depth`](RayPipelineDesc::max_depth). [`Error::Limit`] past the [limits](Self::ray_pipeline_limits).
    #[doc(alias = "vkCreateRayTracingPipelinesKHR")]
    pub fn create_ray_pipeline<A: Args>(&self, desc: &RayPipelineDesc<'_>) -> Result<RayPipeline<A::Static>> {
        self.build_rays(desc, A::fixed_layout).map(RayPipeline::new)
    }

    fn build_rays(&self, desc: &RayPipelineDesc<'_>, host: HostLayout) -> Result<Pipeline> {
        let name = desc.name();
        let backend = self.core.ray_pipelines(name)?;
        let limits = backend.ray_pipeline_limits();
        let create = |ready: &[&Prepared]| {
            let stages: Vec<_> = ready[0].stages.iter().map(|(stage, code)| (*stage, code.as_hal())).collect();
            let native = extension::RayPipelineDesc::new(&stages, &ready[0].groups).max_depth(ready[0].depth);
            // SAFETY: our compiler made and linked the code, and its needs were checked against the device.
            unsafe { backend.create_ray_pipelines(&[native.label(desc.label)]) }
        };
        only(self.create_pipelines(vec![self.prepare_rays(desc, host, &limits)], create, |ready, id| {
            let fail = |error| self.core.fail(name, error);
            let mut pipeline = Pipeline::new(self, name, id.map_err(fail)?, ready.arguments);
            // SAFETY: the pipeline has that many groups.
            let handles =
                unsafe { backend.shader_group_handles(pipeline.id, ready.groups.len() as u32) }.map_err(fail)?;
            let pick = |positions: &[usize]| positions.iter().map(|&position| handles[position]).collect();
            let hit_groups =
                ready.hit_groups.iter().map(|(boxes, each)| HitHandles { boxes: *boxes, handles: pick(each) });
            pipeline.uses_refs = ready.uses_refs;
            pipeline.ray_groups = Some(Box::new(RayGroups {
                generation: handles[0],
                misses: pick(&ready.misses),
                hit_groups: hit_groups.collect(),
                traces: ready.traces,
                limits,
            }));
            Ok(pipeline)
        }))
    }

    fn prepare_rays(
        &self,
        desc: &RayPipelineDesc<'_>,
        host: HostLayout,
        limits: &RayPipelineLimits,
    ) -> Result<Prepared> {
        let (name, mut stages) = (desc.name(), Stages { device: self, desc, shaders: Vec::new(), entries: Vec::new() });
        let generation = stages.add(Stage::RayGeneration, desc.generation.into())?;
        let misses = desc.misses.iter().map(|&miss| stages.add(Stage::Miss, miss)).collect::<Result<Vec<_>>>()?;
        let hit_groups = desc.hit_groups.iter().map(|group| stages.add_group(group)).collect::<Result<Vec<_>>>()?;
        let entries = &stages.entries;
        let arguments = Arguments::new(&self.core, name, entries, host, &[])?;
        let linked =
            rays::link(&RayShaders { stages: entries, misses: &misses, hit_groups: &hit_groups }, desc.max_depth);
        let linked = linked.map_err(|error| match error {
            LinkError::Mismatch(problem) => error::Layout { subject: name.to_string(), problem }.into(),
            other => Error::invalid(name, other.to_string()),
        })?;
        within(name, "the depth of its rays", linked.depth, limits.max_depth)?;
        for attributes in entries.iter().filter_map(|entry| entry.rays.attributes.as_ref()) {
            within(name, "the size in bytes of its hit attributes", attributes.size(), limits.max_attribute_size)?;
        }

        let id = self.core.pipeline_id(desc.label);
        let code = stages.shaders.iter().zip(entries).zip(&linked.links).map(|((shader, entry), link)| {
            let (request, constants) =
                (CodeRequest::new(self.info().shader_format, &entry.name), stages.constants(shader));
            Ok((entry.stage, shader.code(&request.constants(&constants).linked(link).pipeline_id(id))?))
        });
        let (mut groups, mut positions) = (Vec::new(), HashMap::new());
        let mut position = |group| {
            *positions.entry(group).or_insert_with(|| {
                groups.push(group);
                groups.len() - 1
            })
        };
        position(ShaderGroup::General(generation as u32));
        let misses = misses.into_iter().map(|miss| position(ShaderGroup::General(miss as u32))).collect();
        let hit_groups = hit_groups.iter().map(|group| {
            let of_type = |ray: usize| {
                let [intersection, any_hit, closest_hit] =
                    [group.intersection, group.any_hit[ray], group.closest_hit[ray]]
                        .map(|stage| stage.map(|stage| stage as u32));
                position(ShaderGroup::Hit { intersection, any_hit, closest_hit })
            };
            (group.intersection.is_some(), (0..linked.ray_types).map(of_type).collect())
        });
        let hit_groups = hit_groups.collect();
        Ok(Prepared {
            stages: code.collect::<Result<_>>()?,
            groups,
            misses,
            hit_groups,
            depth: linked.depth,
            traces: linked.ray_types > 0,
            arguments,
            uses_refs: entries.iter().any(|entry| entry.uses_refs),
        })
    }
}
