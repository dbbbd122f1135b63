//! Matches the arguments of a pipeline's stages with the type that its commands take.

use std::sync::Arc;

use halcyte_shader::EntryPoint;
use halcyte_shader::pack::{self, Packer, UNIFORM_BUFFERS};
use halcyte_shader::reflect::{self, Field, Type};

use crate::device::core::{Core, unique};
use crate::error::{Name, within};
use crate::hal::extension::BINDING_ALIGNMENT;
use crate::hal::{PipelineLayoutId, ShaderFormat};
use crate::{Error, Result, error};

/// [`Args::fixed_layout`](crate::Args::fixed_layout) of some type. Passing it along keeps the code that builds pipelines
/// from being generic.
pub(crate) type HostLayout = fn() -> Option<Option<Type>>;

/// How one type of arguments reaches a pipeline whose stages are in their packed form.
pub(crate) struct Packing {
    pub packer: Packer,
    /// Tells it from every other.
    pub serial: u64,
    /// The layout of the pipeline, if it reads any uniform buffer.
    pub layout: Option<PipelineLayoutId>,
    /// The size of the range that is bound for each uniform buffer.
    pub range: u64,
    /// The staging memory that all of those need, up to the end of the last one's range.
    pub room: u64,
    /// Whether a command's arguments can change one.
    pub varies: bool,
    /// Whether the inline bytes start with the address of a dispatch's counts of workgroups.
    pub needs_group_counts: bool,
}

impl Packing {
    fn new(core: &Core, name: Name<'_>, host: &Type, stages: &[&EntryPoint]) -> Result<Arc<Self>> {
        let packer = Packer::new(host, stages).map_err(|mismatch| layout_error(name, mismatch))?;
        let sizes: [_; UNIFORM_BUFFERS] = std::array::from_fn(|index| packer.uniform_template(index).len() as u64);
        let range = sizes.into_iter().fold(BINDING_ALIGNMENT, u64::max).next_power_of_two();
        let room = range + sizes.iter().map(|size| size.next_multiple_of(BINDING_ALIGNMENT)).sum::<u64>();
        let mut layout = None;
        if sizes != [0; UNIFORM_BUFFERS] {
            within(
                name,
                "the size in bytes of its uniform buffer",
                range,
                core.bind_groups()?.binding_limits().max_uniform_size,
            )?;
            layout = Some(core.uniform_layout()?.pipeline);
        }
        Ok(Arc::new(Self {
            varies: packer.packs_uniforms(),
            needs_group_counts: packer.reads_group_counts() && core.info.shader_format == ShaderFormat::Dxil,
            packer,
            serial: unique(),
            layout,
            range,
            room,
        }))
    }
}

/// What a pipeline takes.
#[derive(Clone, Default)]
pub(crate) struct Arguments {
    /// The struct that [`DynArgs`](crate::DynArgs) has.
    pub layout: Option<Type>,
    /// How those are packed, and how the type that it was created for is, unless the stages take that struct as it is.
    pub packings: Option<[Arc<Packing>; 2]>,
    /// The stages, if they are packed.
    stages: Vec<EntryPoint>,
}

impl Arguments {
    /// Those of code that takes this struct as it is.
    pub fn plain(layout: Option<Type>) -> Self {
        Self { layout, ..Self::default() }
    }

    /// `vertex_buffers` serve a `host` that is only known at run time.
    pub fn new(
        core: &Core,
        name: Name<'_>,
        stages: &[&EntryPoint],
        host: HostLayout,
        vertex_buffers: &[Field],
    ) -> Result<Self> {
        // Stages that take one struct may still differ in the textures that they use atomics on.
        let structs = || stages.iter().filter_map(|entry| entry.args.as_ref());
        let covers_all = |args: &&Type| structs().all(|other| reflect::check(args, other).is_ok());
        let first = structs().find(covers_all).or(structs().next());
        let mismatch = stages.iter().find_map(|entry| reflect::check(first?, entry.args.as_ref()?).err());
        if mismatch.is_none() && stages.iter().all(|entry| !entry.by_name) {
            return check_plain(name, host, first).map(|()| Self::plain(first.cloned()));
        }
        if let Some(entry) = stages.iter().find(|entry| !entry.can_be_packed()) {
            let path = mismatch.map_or(String::new(), |mismatch| format!(", and they differ at `{}`", mismatch.path));
            return Err(layout_error(
                name,
                format!("`{}` has no packed form, so all stages must take the same struct{path}", entry.name),
            ));
        }
        let (typed, mut buffers) = (host().map(or_empty), Vec::new());
        typed.iter().for_each(|typed| find_vertex_buffers(typed, &mut buffers));
        let merged = pack::merge(stages, if typed.is_some() { &buffers } else { vertex_buffers });
        let own = Packing::new(core, name, typed.as_ref().unwrap_or(&merged), stages)?;
        let (layout, dynamic) = match typed {
            None => (merged, own.clone()),
            Some(typed) => match Packing::new(core, name, &merged, stages) {
                Ok(dynamic) if dynamic.packer.has_vertex_layout_of(&own.packer) => (merged, dynamic),
                _ => (typed, own.clone()),
            },
        };
        let layout = Some(layout).filter(|layout| !layout.fields().is_empty());
        Ok(Self { layout, packings: Some([dynamic, own]), stages: stages.iter().copied().cloned().collect() })
    }

    /// The packing of the type that the pipeline was created for.
    pub fn packing(&self) -> Option<&Arc<Packing>> {
        self.packings.as_ref().map(|[_, own]| own)
    }

    /// Checks another type, and gives its packing.
    pub fn retype(&self, core: &Core, name: Name<'_>, host: HostLayout) -> Result<Option<Arc<Packing>>> {
        let Some([dynamic, _]) = &self.packings else {
            return check_plain(name, host, self.layout.as_ref()).map(|()| None);
        };
        let Some(host) = host().map(or_empty) else { return Ok(Some(dynamic.clone())) };
        let packing = Packing::new(core, name, &host, &self.stages.iter().collect::<Vec<_>>())?;
        if !packing.packer.has_vertex_layout_of(&dynamic.packer) {
            return Err(layout_error(name, format!("it was created for other vertex types than those of `{host}`")));
        }
        Ok(Some(packing))
    }
}

fn or_empty(host: Option<Type>) -> Type {
    host.unwrap_or_else(|| Type::structure("()", Vec::new()))
}

fn find_vertex_buffers(ty: &Type, found: &mut Vec<Field>) {
    for field in ty.fields() {
        found.extend(matches!(field.ty, Type::VertexBuffer { .. }).then(|| field.clone()));
        find_vertex_buffers(&field.ty, found);
    }
}

fn layout_error(name: Name<'_>, problem: impl ToString) -> Error {
    error::Layout { subject: name.to_string(), problem: problem.to_string() }.into()
}

/// Checks that `host` is the very struct that a shader takes.
fn check_plain(name: Name<'_>, host: HostLayout, shader: Option<&Type>) -> Result<()> {
    let problem = match (host(), shader) {
        (None, _) | (Some(None), None) => return Ok(()),
        (Some(Some(rust)), Some(shader)) => {
            return reflect::check(&rust, shader).map_err(|mismatch| layout_error(name, mismatch));
        }
        (Some(Some(rust)), None) => {
            format!("Rust has `{rust}`, and the shader has no `uniform` parameter: use `()`, or add one")
        }
        (Some(None), Some(shader)) => {
            format!("Rust has `()`, and the shader takes `{shader}`: derive `Args` for a struct like it")
        }
    };
    Err(layout_error(name, problem))
}
