//! Compute and render pipelines.

use halcyte::shader::Value;
use halcyte::shader::reflect::{Field, Scalar, Type};
use halcyte::{Blend, ColorTarget, ComputePipelineDesc, DepthStencil, DynArgs, Face, RenderPipelineDesc, RenderState};
use halcyte::{Primitive, Topology};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat};

use crate::arguments::Signature;
use crate::device::Device;
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::names::{self, choose};
use crate::shader::Shader;
use crate::wait;

fn constant_values(constants: Vec<(String, Bound<'_, PyAny>)>) -> Result<Vec<(String, Value)>> {
    let convert = |(name, value): (String, Bound<'_, PyAny>)| {
        let number = if value.is_instance_of::<PyBool>() {
            value.extract().map(Value::Bool)
        } else if value.is_instance_of::<PyFloat>() {
            value.extract().map(Value::F32)
        } else {
            value.extract().map(Value::I32).or_else(|_| value.extract().map(Value::U32))
        };
        let refuse = |_| failure(format!("the constant `{name}` must be a bool, a float or an integer of 32 bits"));
        number.map_err(refuse).map(|number| (name.clone(), number))
    };
    constants.into_iter().map(convert).collect()
}

/// A compute shader that is ready to run.
#[pyclass(frozen, module = "halcyte._native")]
pub struct ComputePipeline {
    pub pipeline: Local<halcyte::ComputePipeline<DynArgs>>,
    pub signature: Local<Signature>,
}

#[pymethods]
impl ComputePipeline {
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        shader: &Shader,
        entry: String,
        label: String,
        constants: Vec<(String, Bound<'_, PyAny>)>,
        subgroup_size: Option<u32>,
    ) -> Result<Self> {
        let (device, shader, constants) = (device.inner()?.clone(), shader.0.clone(), constant_values(constants)?);
        let pipeline = wait::for_work(py, move || {
            let desc = ComputePipelineDesc::new(&shader, &entry).label(&label);
            let desc = constants.iter().fold(desc, |desc, (name, value)| desc.constant(name, *value));
            let desc = subgroup_size.into_iter().fold(desc, ComputePipelineDesc::subgroup_size);
            Ok(device.create_compute_pipeline::<DynArgs>(&desc)?)
        })?;
        Ok(Self { signature: Local::new(Signature::new(py, pipeline.args())), pipeline: Local::new(pipeline) })
    }

    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.signature.describe(py)
    }

    fn workgroup_size(&self) -> (u32, u32, u32) {
        self.pipeline.workgroup_size().into()
    }

    fn statistics(&self, py: Python<'_>) -> Result<Vec<(String, f64)>> {
        let pipeline = self.pipeline.ours()?.clone();
        let statistics = wait::for_work(py, move || Ok(pipeline.statistics()?))?;
        Ok(statistics.figures.into_iter().map(|figure| (figure.name, figure.value)).collect())
    }
}

/// The fixed-function state of a render pipeline.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct State {
    colors: Vec<String>,
    blend: Option<String>,
    depth: Option<String>,
    depth_compare: String,
    depth_write: bool,
    topology: String,
    cull: Option<String>,
    samples: u32,
}

impl State {
    fn convert(&self) -> Result<RenderState> {
        use Topology::*;
        #[derive(Clone, Copy, Debug)]
        enum Mode {
            Alpha,
            PremultipliedAlpha,
            Add,
        }
        let blend =
            self.blend.as_ref().map(|mode| choose("blend", mode, &[Mode::Alpha, Mode::PremultipliedAlpha, Mode::Add]));
        let blend = blend.transpose()?.map(|mode| match mode {
            Mode::Alpha => Blend::ALPHA,
            Mode::PremultipliedAlpha => Blend::PREMULTIPLIED_ALPHA,
            Mode::Add => Blend::ADD,
        });
        let topologies = [PointList, LineList, LineStrip, TriangleList, TriangleStrip];
        let mut primitive = Primitive::default().topology(choose("topology", &self.topology, &topologies)?);
        if let Some(face) = &self.cull {
            primitive = primitive.cull(choose("cull", face, &[Face::Front, Face::Back])?);
        }
        let mut state = RenderState::default().primitive(primitive).samples(self.samples);
        for format in &self.colors {
            state = state.color(blend.into_iter().fold(ColorTarget::new(names::format(format)?), ColorTarget::blend));
        }
        if let Some(format) = &self.depth {
            let depth = DepthStencil::new(names::format(format)?).compare(names::compare(&self.depth_compare)?);
            state = state.depth_stencil(depth.write(self.depth_write));
        }
        Ok(state)
    }
}

/// The name, offset, type of number and shape of a vertex attribute, and whether it is normalized.
type Attribute = (String, u16, String, Vec<u16>, bool);

fn vertex_type(attributes: Vec<Attribute>) -> Result<Type> {
    use Scalar::*;
    let field = |(name, offset, scalar, shape, is_normalized): Attribute| {
        let number = Type::Scalar(choose(&name, &scalar, &[U8, I8, U16, I16, F16, U32, I32, F32])?);
        if shape.len() > 2 {
            return Err(failure(format!("the attribute `{name}` has more axes than a matrix")));
        }
        let ty = shape.iter().rfold(number, |element, &len| Type::Array(Box::new(element), len.into()));
        let ty = if is_normalized { Type::structure("Norm", vec![("0", ty)]) } else { ty };
        Ok(Field::new(name, offset.into(), ty))
    };
    Ok(Type::Struct { name: "Vertex".into(), fields: attributes.into_iter().map(field).collect::<Result<_>>()? })
}

/// A vertex and a fragment shader, with their state.
#[pyclass(frozen, module = "halcyte._native")]
pub struct RenderPipeline {
    pub pipeline: Local<halcyte::RenderPipeline<DynArgs>>,
    pub signature: Local<Signature>,
}

#[pymethods]
impl RenderPipeline {
    /// Each buffer has a name, its attributes, and whether it has an element for each instance.
    #[new]
    fn new(
        device: &Device,
        vertex: (Bound<'_, Shader>, String),
        fragment: Option<(Bound<'_, Shader>, String)>,
        label: String,
        state: State,
        constants: Vec<(String, Bound<'_, PyAny>)>,
        buffers: Vec<(String, Vec<Attribute>, bool)>,
    ) -> Result<Self> {
        let (py, stage) = (vertex.0.py(), |(shader, entry): (Bound<'_, Shader>, _)| (shader.get().0.clone(), entry));
        let (vertex, fragment): ((_, String), _) = (stage(vertex), fragment.map(stage));
        let (device, state, constants) = (device.inner()?.clone(), state.convert()?, constant_values(constants)?);
        let pipeline = wait::for_work(py, move || {
            let mut desc = RenderPipelineDesc::vertex_only(&vertex.0, &vertex.1).label(&label).state(state);
            desc = fragment.iter().fold(desc, |desc, (shader, entry)| desc.fragment(shader, entry));
            desc = constants.iter().fold(desc, |desc, (name, value)| desc.constant(name, *value));
            for (name, attributes, per_instance) in buffers {
                desc = desc.vertex_buffer(&name, vertex_type(attributes)?, per_instance);
            }
            Ok(device.create_render_pipeline::<DynArgs>(&desc)?)
        })?;
        Ok(Self { signature: Local::new(Signature::new(py, pipeline.args())), pipeline: Local::new(pipeline) })
    }

    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.signature.describe(py)
    }
}
