//! Task and mesh shaders, which make a draw's primitives in workgroups.

use halcyte_shader::{Code, Stage};

use crate::args::as_bytes;
use crate::builtin::{COUNT, MAX_DRAWS, single, source_words, span_words};
use crate::device::core::Core;
use crate::encoder::arguments::Inline;
use crate::error::{Name, check_box, require, within};
pub use crate::hal::extension::{GroupLimits, MeshLimits};
use crate::hal::extension::{IndirectMeshDraws, MeshCommands, MeshPipelineDesc, MeshShading};
use crate::hal::{self, Access};
use crate::pipeline::{HostLayout, Pipeline, handle, only};
use crate::track::ImplicitReads;
use crate::{Args, Device, Encoder, Features, Queue, RenderPass, RenderPipelineDesc, Result, Span, UntypedSpan, error};

handle! {
    /// A mesh shader, any task and fragment shaders, and their fixed state, ready for [`RenderPass::draw_mesh`].
    MeshPipeline
}

impl Core {
    fn mesh_shading(&self, subject: impl std::fmt::Display) -> Result<&(dyn MeshShading + 'static)> {
        self.extension(subject, Features::MESH_SHADERS)
    }
}

impl Device {
    /// The limits of task and mesh shaders. It needs [`Features::MESH_SHADERS`].
    pub fn mesh_limits(&self) -> Result<MeshLimits> {
        Ok(self.core.mesh_shading("mesh shading")?.mesh_limits())
    }

    /// A pipeline whose shaders take `A`, and which has a mesh shader where `desc` would have a vertex shader. It needs
    /// [`Features::MESH_SHADERS`].
    ///
    /// ```no_run
    /// # use halcyte::*;
    /// # fn draw(device: &Device, shader: &Shader, pass: &mut RenderPass) -> Result<()> {
    /// let desc = RenderPipelineDesc::new(shader, "mesh", "fragment").task(shader, "cull").color(Format::Rgba8Unorm);
    /// let pipeline = device.create_mesh_pipeline::<()>(&desc)?;
    /// pass.draw_mesh(&pipeline, &(), [100, 1, 1])?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn create_mesh_pipeline<A: Args>(&self, desc: &RenderPipelineDesc<'_>) -> Result<MeshPipeline<A::Static>> {
        only(self.create_mesh_pipelines::<A>(std::slice::from_ref(desc)))
    }

    /// Many pipelines at once, each with its own result.
    pub fn create_mesh_pipelines<A: Args>(
        &self,
        descs: &[RenderPipelineDesc<'_>],
    ) -> Vec<Result<MeshPipeline<A::Static>>> {
        self.build_mesh(descs, A::fixed_layout).into_iter().map(|pipeline| pipeline.map(MeshPipeline::new)).collect()
    }

    fn build_mesh(&self, descs: &[RenderPipelineDesc<'_>], host: HostLayout) -> Vec<Result<Pipeline>> {
        let prepared = descs.iter().map(|desc| {
            let limits = self.core.mesh_shading(desc.name())?.mesh_limits();
            let ready = self.prepare_render(desc, Stage::Mesh, host)?;
            check_workgroup(ready.name, &ready.code[0], &limits.mesh, limits.max_payload)?;
            let mut task = ready.task.iter();
            task.try_for_each(|task| check_workgroup(ready.name, task, &limits.task, limits.max_payload))?;
            Ok((if ready.task.is_some() { limits.task } else { limits.mesh }, ready))
        });
        self.create_pipelines(
            prepared.collect(),
            |ready| {
                let descs = ready.iter().map(|(_, ready)| {
                    let hal::RenderPipelineDesc { label, vertex, fragment, state, layout, .. } = ready.desc();
                    MeshPipelineDesc::new(vertex, fragment, state)
                        .label(label)
                        .layout(layout)
                        .task(ready.task.as_ref().map(Code::as_hal))
                });
                let descs: Vec<_> = descs.collect();
                // SAFETY: our compiler made the code for this format, and it and the state were checked.
                let create = |device: &dyn MeshShading| unsafe { device.create_mesh_pipelines(&descs) };
                self.core.mesh_shading("a pipeline").map(create).unwrap_or_default()
            },
            |(limits, ready), id| {
                let id = id.map_err(|error| self.core.fail(ready.name, error))?;
                let mut pipeline = Pipeline::new(self, ready.name, id, ready.arguments.clone());
                pipeline.set_state(ready.desc().state);
                (pipeline.uses_refs, pipeline.mesh_groups) = (ready.uses_refs, Some(limits));
                Ok(pipeline)
            },
        )
    }
}

fn check_workgroup(name: Name<'_>, code: &Code, limits: &GroupLimits, max_payload: u32) -> Result<()> {
    let payload = code.payload_size().unwrap_or(0);
    within(name, "the size in bytes of its payload", payload, max_payload)?;
    let memory = code.workgroup_memory().unwrap_or(0).saturating_add(payload);
    within(name, "the size in bytes of its `groupshared` memory and payload", memory, limits.max_workgroup_memory)?;
    let size = code.as_hal().workgroup_size;
    require(!size.contains(&0), name, "a workgroup's size cannot be 0")?;
    let what = ["the size of a workgroup along one axis", "the number of threads in a workgroup"];
    check_box(name, what, size, limits.max_workgroup_size, limits.max_workgroup_threads)
}

/// Mesh draws that the GPU has described, ready for [`RenderPass::draw_mesh_indirect`]. From
/// [`Encoder::prepare_mesh_draws`].
#[derive(Clone, Copy, Debug)]
pub struct MeshDraws<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    /// A clamped copy, in the scratch memory of the encoder with this serial.
    Clamped(u64, IndirectMeshDraws),
    /// The records, and the count.
    Unchecked(UntypedSpan<'a>, Option<UntypedSpan<'a>>),
}

const RECORD: u64 = size_of::<[u32; 3]>() as u64;
const HOW_MANY: &str = "the number of indirect draws";

impl<'a> MeshDraws<'a> {
    /// Draws that a pass reads as they are, with no kernel before it. A `count` needs [`Features::INDIRECT_COUNT`].
    ///
    /// # Errors
    ///
    /// As for [`IndirectDraws::unchecked`](crate::IndirectDraws::unchecked).
    ///
    /// # Safety
    ///
    /// When they are drawn, the count is at most the number of draws, and each is within the [`GroupLimits`] of the
    /// pipeline's first stage.
    pub unsafe fn unchecked(draws: Span<'a, [u32; 3]>, count: Option<Span<'a, u32>>) -> Result<Self> {
        let count = count.map(|count| single(count, COUNT)).transpose()?;
        let (core, name) = (&draws.bytes.buffer.inner.resource.core, draws.bytes.buffer.name());
        core.require(name, if count.is_some() { Features::INDIRECT_COUNT } else { Features::empty() })?;
        within(name, HOW_MANY, draws.len() as u64, core.info.limits.max_indirect_draws)?;
        Ok(Self(Source::Unchecked(draws.bytes, count)))
    }
}

impl Encoder {
    /// Takes a copy of counts of workgroups as they are at this point among the commands, for later passes of this
    /// encoder.
    ///
    /// If `count` is given, its one element says how many of them to draw. Each is clamped to the limits of both task
    /// and mesh shaders, and to [`DeviceDesc::max_indirect_workgroups`](crate::DeviceDesc::max_indirect_workgroups).
    /// If that leaves out any work, a later wait gives [`Error::Clamped`](crate::Error::Clamped).
    ///
    /// # Errors
    ///
    /// As for [`prepare_draws`](Self::prepare_draws), and [`Error::MissingFeatures`](crate::Error::MissingFeatures)
    /// without mesh shaders.
    pub fn prepare_mesh_draws(
        &mut self,
        draws: Span<'_, [u32; 3]>,
        count: Option<Span<'_, u32>>,
    ) -> Result<MeshDraws<'static>> {
        const SUBJECT: &str = "an indirect mesh draw";
        let (core, recorder) = self.parts();
        let MeshLimits { task, mesh, .. } = core.mesh_shading(SUBJECT)?.mesh_limits();
        recorder.rules.require_queue(SUBJECT, Queue::Main)?;
        let (records, most) = (draws.bytes, core.info.limits.max_indirect_draws.min(MAX_DRAWS));
        within(records.buffer.name(), HOW_MANY, draws.len() as u64, most)?;
        let counter = count.map_or(Ok(records.part(0, 0)), |count| single(count, COUNT))?;
        let reads =
            [recorder.read_by(&records, Access::COMPUTE_READ)?, recorder.read_by(&counter, Access::COMPUTE_READ)?];
        let pipeline = core.builtin_compute(&core.builtins.clamp_mesh_draws, "clampMeshDraws")?;
        let (piece, draws) = (recorder.scratch.take(core, 16 + records.size, 16)?, draws.len() as u32);

        let [x, y, z] = [0, 1, 2].map(|axis| task.max_workgroups[axis].min(mesh.max_workgroups[axis]));
        let in_all = task.max_total_workgroups.min(mesh.max_total_workgroups).min(core.builtins.max_workgroups);
        let target = span_words(piece.write_address, piece.range.size);
        let (report, writes) = recorder.clamp_into(core, &piece)?;
        let args = [report[0], report[1], source_words(&records), source_words(&counter), target, [x, y, z, in_all]];
        let list = recorder.synchronize(&[reads[0], reads[1], writes[0], writes[1]], ImplicitReads::None);
        // SAFETY: these are the kernel's arguments, and the barrier readies its spans.
        unsafe { list.dispatch(pipeline, as_bytes(&args), [draws.div_ceil(64).clamp(1, 1024), 1, 1]) };

        let hal::BufferRange { buffer, offset, .. } = piece.range;
        let counted = count.is_some() && core.info.features.contains(Features::INDIRECT_COUNT);
        let clamped =
            IndirectMeshDraws::new(buffer, offset + 16, draws).count_buffer(counted.then_some((buffer, offset)));
        Ok(MeshDraws(Source::Clamped(recorder.serial, clamped)))
    }
}

impl RenderPass<'_> {
    #[inline]
    fn mesh_commands(&mut self) -> Result<&mut (dyn MeshCommands + 'static)> {
        let missing =
            || error::MissingFeatures { subject: "a mesh draw".into(), features: Features::MESH_SHADERS }.into();
        self.cmd.list.extension().ok_or_else(missing)
    }

    /// Runs this many workgroups along each axis: of the pipeline's task shader, or without one of its mesh shader.
    ///
    /// # Errors
    ///
    /// As for [`draw`](Self::draw), and [`Error::Limit`](crate::Error::Limit) for too many workgroups.
    #[doc(alias("draw_mesh_tasks", "DispatchMesh"))]
    #[inline]
    pub fn draw_mesh<A: Args>(&mut self, pipeline: &MeshPipeline<A::Static>, args: &A, groups: [u32; 3]) -> Result<()> {
        let (pipeline, mut inline) = (&pipeline.inner, Inline::uninit());
        let limits = pipeline.mesh_groups.unwrap_or_default();
        let what = ["the number of workgroups along one axis", "the number of workgroups"];
        check_box(pipeline.name(), what, groups, limits.max_workgroups, limits.max_total_workgroups)?;
        let args = self.bind(pipeline, args, &mut inline)?;
        if !groups.contains(&0) {
            // SAFETY: the pipeline suits the pass and the arguments, and the counts are within its limits.
            unsafe { self.mesh_commands()?.draw_mesh(pipeline.id, args, groups) };
        }
        Ok(())
    }

    /// Makes the mesh draws that the GPU described, in order, all with the same arguments.
    ///
    /// # Errors
    ///
    /// As for [`draw_indirect`](Self::draw_indirect).
    pub fn draw_mesh_indirect<A: Args>(
        &mut self,
        pipeline: &MeshPipeline<A::Static>,
        args: &A,
        draws: &MeshDraws<'_>,
    ) -> Result<()> {
        let mut inline = Inline::uninit();
        let args = self.bind(&pipeline.inner, args, &mut inline)?;
        let draws = match draws.0 {
            Source::Clamped(encoder, draws) => {
                require(encoder == self.encoder, "indirect mesh draws", "they were prepared by another encoder")?;
                draws
            }
            Source::Unchecked(records, count) => {
                let mut check = |span| self.checker().0.input(&span, Access::INDIRECT);
                count.into_iter().chain([records]).try_for_each(&mut check)?;
                let draws = IndirectMeshDraws::new(records.buffer.id(), records.offset, (records.size / RECORD) as u32);
                draws.count_buffer(count.map(|count| (count.buffer.id(), count.offset)))
            }
        };
        if draws.count > 0 {
            // SAFETY: as in `draw_mesh`. The records were clamped in this encoder, or their maker vouched for them.
            unsafe { self.mesh_commands()?.draw_mesh_indirect(pipeline.inner.id, args, &draws) };
        }
        Ok(())
    }
}
