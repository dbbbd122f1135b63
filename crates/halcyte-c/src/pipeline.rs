//! Compute and render pipelines.

use halcyte::shader::Value;
use halcyte::{DynArgs, RawLayout};

use crate::abi::*;
use crate::args::{Field, Layout};
use crate::device::Device;
use crate::draw::DrawBody;
use crate::reflect::Type;
use crate::render_state::{ColorTarget, DepthStencil, Primitive};
use crate::shader::Shader;
use crate::vertex::VertexBuffer;

pub struct ComputePipeline {
    pub raw: halcyte::ComputePipeline<DynArgs>,
    pub layout: Layout,
}

pub struct RenderPipeline {
    pub raw: halcyte::RenderPipeline<DynArgs>,
    pub layout: Layout,
    pub draw: DrawBody,
}

structs!(
    /// The value of a specialization constant, or of WGSL's `override`.
    struct Constant {
        name: Text,
        /// It must be a value of the constant's type. That of a bool is 0 or 1.
        value: f64,
    }

    /// How to create a compute pipeline.
    struct ComputePipelineDesc {
        shader: Handle<Shader>,
        /// The default is "main".
        entry: Text,
        /// Its name in errors and in tools. The default is that of the entry point.
        label: Text,
        /// The fields of the program's struct of arguments. If they are given, they must be the shader's.
        fields: Array<Field>,
        field_count: usize,
        constants: Array<Constant>,
        constant_count: usize,
        /// By default the driver chooses.
        subgroup_size: u32,
        /// Allows raw pointers and unchecked accesses. The shader must then stay inside its spans by itself.
        unchecked: Bool,
        reserved: Reserved,
    }

    /// How to create a render pipeline.
    struct RenderPipelineDesc {
        shader: Handle<Shader>,
        /// The default is `shader`.
        fragment_shader: Handle<Shader>,
        /// The default is "vertex".
        vertex_entry: Text,
        /// The default is "fragment", or no fragment shader if there are no `colors`.
        fragment_entry: Text,
        /// Its name in errors and in tools. The default is that of the last entry point.
        label: Text,
        /// The fields of the program's struct of arguments. If they are given, they must be the pipeline's.
        fields: Array<Field>,
        field_count: usize,
        constants: Array<Constant>,
        constant_count: usize,
        /// By default, a shader that has attributes takes them end to end from one buffer, called "vertices".
        vertex_buffers: Array<VertexBuffer>,
        vertex_buffer_count: usize,
        colors: Array<ColorTarget>,
        color_count: usize,
        depth_stencil: DepthStencil,
        primitive: Primitive,
        /// The default is 1.
        samples: u32,
        alpha_to_coverage: Bool,
        /// Allows raw pointers and unchecked accesses. The shaders must then stay inside their spans by themselves.
        unchecked: Bool,
        reserved: Reserved<8>,
    }
);

impl Constant {
    /// Its name, and its value as the type that one of the shaders gives it.
    fn get(&self, shaders: &[&halcyte::Shader]) -> Result<(&str, Value)> {
        let (name, number) = (self.name.get("a constant's name")?, self.value);
        let declared = shaders.iter().flat_map(|shader| shader.constants()).find(|constant| constant.name == name);
        let value = match declared.map(|constant| constant.default) {
            Some(Value::U32(_)) => (f64::from(number as u32) == number).then_some(Value::U32(number as u32)),
            Some(Value::I32(_)) => (f64::from(number as i32) == number).then_some(Value::I32(number as i32)),
            Some(Value::Bool(_)) => (number == 0.0 || number == 1.0).then_some(Value::Bool(number == 1.0)),
            // Creating the pipeline refuses a name that is unknown, and lists those that there are.
            _ => Some(Value::F32(number as f32)),
        };
        Ok((name, value.ok_or_else(|| invalid(format!("{number} is not a value of the type of constant `{name}`")))?))
    }
}

impl ComputePipelineDesc {
    fn create(&self, device: &halcyte::Device) -> Result<ComputePipeline> {
        let shader = &self.shader.get()?.raw;
        let mut desc = halcyte::ComputePipelineDesc::new(shader, self.entry.optional("entry")?.unwrap_or("main"));
        if let Some(label) = self.label.optional("label")? {
            desc = desc.label(label);
        }
        for constant in self.constants.slice(self.constant_count, "constants")? {
            let (name, value) = constant.get(&[shader])?;
            desc = desc.constant(name, value);
        }
        if let Some(size) = nonzero(self.subgroup_size) {
            desc = desc.subgroup_size(size);
        }
        if self.unchecked.get() {
            // SAFETY: the header passes the promise on to C.
            desc = unsafe { desc.unchecked() };
        }
        let raw = device.create_compute_pipeline::<DynArgs>(&desc)?;
        let fields = self.fields.slice(self.field_count, "fields")?;
        Ok(ComputePipeline { layout: Layout::new(RawLayout::new(&raw.args())?, raw.args(), fields)?, raw })
    }
}

impl RenderPipelineDesc {
    fn state(&self) -> Result<halcyte::RenderState> {
        let mut state = halcyte::RenderState::default();
        let colors = self.colors.slice(self.color_count, "colors")?;
        state.colors = colors.iter().map(ColorTarget::get).collect::<Result<_>>()?;
        state.depth_stencil = self.depth_stencil.get()?;
        state.primitive = self.primitive.get()?;
        state.samples = self.samples.max(1);
        state.alpha_to_coverage = self.alpha_to_coverage.get();
        Ok(state)
    }

    fn create(&self, device: &halcyte::Device) -> Result<RenderPipeline> {
        let shader = &self.shader.get()?.raw;
        let fragment_shader = self.fragment_shader.optional()?.map_or(shader, |shader| &shader.raw);
        let vertex = self.vertex_entry.optional("vertex_entry")?.unwrap_or("vertex");
        let mut desc = halcyte::RenderPipelineDesc::vertex_only(shader, vertex).state(self.state()?);
        let usual = (self.color_count > 0 || !self.fragment_shader.is_null()).then_some("fragment");
        if let Some(entry) = self.fragment_entry.optional("fragment_entry")?.or(usual) {
            desc = desc.fragment(fragment_shader, entry).label(entry);
        }
        if let Some(label) = self.label.optional("label")? {
            desc = desc.label(label);
        }
        for constant in self.constants.slice(self.constant_count, "constants")? {
            let (name, value) = constant.get(&[shader, fragment_shader])?;
            desc = desc.constant(name, value);
        }
        for (index, buffer) in self.vertex_buffers.slice(self.vertex_buffer_count, "vertex_buffers")?.iter().enumerate()
        {
            let (name, vertex) = buffer.get(index)?;
            desc = desc.vertex_buffer(&name, vertex, buffer.per_instance.get());
        }
        if self.unchecked.get() {
            // SAFETY: the header passes the promise on to C.
            desc = unsafe { desc.unchecked() };
        }
        let raw = device.create_render_pipeline::<DynArgs>(&desc)?;
        RenderPipeline::new(raw, self.fields.slice(self.field_count, "fields")?)
    }
}

impl RenderPipeline {
    pub fn new(raw: halcyte::RenderPipeline<DynArgs>, fields: &[Field]) -> Result<Self> {
        let layout = Layout::new(RawLayout::for_draws(&raw)?, raw.args(), fields)?;
        Ok(Self { draw: DrawBody::new(&layout.raw), layout, raw })
    }
}

functions!(
    /// Creates a compute pipeline.
    fn halcyte_compute_pipeline_create(
        device: Handle<Device>,
        desc: In<ComputePipelineDesc>,
        out: Out<Handle<ComputePipeline>>,
    ) {
        out.fill(|| Handle::new(desc.get("desc")?.create(&device.get()?.raw)?))
    }

    /// Commands that have used it still work.
    fn halcyte_compute_pipeline_release(pipeline: Handle<ComputePipeline>) {
        pipeline.release()
    }

    /// Compiles the form that merges its dispatches now, and says whether there is one. Otherwise the first long run has that
    /// done in the background, which is too late for a recording. `out` may be null.
    fn halcyte_compute_pipeline_prepare_merged(pipeline: Handle<ComputePipeline>, out: Out<Bool>) {
        out.fill_optional(|| Ok(pipeline.get()?.raw.prepare_merged_dispatches().into()))
    }

    /// Gives the struct that its dispatches take, or null if they take none. It lasts as long as the handle.
    fn halcyte_compute_pipeline_args(pipeline: Handle<ComputePipeline>, out: Out<In<Type>>) {
        out.fill(|| Ok(pipeline.get()?.layout.reflection()))
    }

    /// Creates a render pipeline.
    fn halcyte_render_pipeline_create(
        device: Handle<Device>,
        desc: In<RenderPipelineDesc>,
        out: Out<Handle<RenderPipeline>>,
    ) {
        out.fill(|| Handle::new(desc.get("desc")?.create(&device.get()?.raw)?))
    }

    /// Commands that have used it still work.
    fn halcyte_render_pipeline_release(pipeline: Handle<RenderPipeline>) {
        pipeline.release()
    }

    /// Compiles the form that merges its draws now, and says whether there is one. Otherwise the first long run has that
    /// done in the background, which is too late for a recording. `out` may be null.
    fn halcyte_render_pipeline_prepare_merged(pipeline: Handle<RenderPipeline>, out: Out<Bool>) {
        out.fill_optional(|| Ok(pipeline.get()?.raw.prepare_merged_draws().into()))
    }

    /// Gives the struct that its draws take, or null if they take none. It lasts as long as the handle.
    fn halcyte_render_pipeline_args(pipeline: Handle<RenderPipeline>, out: Out<In<Type>>) {
        out.fill(|| Ok(pipeline.get()?.layout.reflection()))
    }
);
