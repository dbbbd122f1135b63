//! One entry point of a module, with its overrides resolved, and what it takes and gives.

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Binding, ShaderStage, TypeInner};

use crate::device::DeviceInner;
use crate::shader::{Code, ShaderModuleInner, Validated, catch_panic, explain};
use crate::{Cause, Error, PipelineCompilationOptions, Result, ShaderModule};

pub struct Stage<'a> {
    pub kind: ShaderStage,
    pub name: &'a str,
    pub source: &'a ShaderModuleInner,
    /// `None` for passthrough code.
    pub reflected: Option<Reflected<'a>>,
    pub zero_workgroup_memory: bool,
}

pub struct Reflected<'a> {
    /// The module as it was written. Its resources count as used even where an override makes that use dead code.
    pub written: &'a Validated,
    pub uses: &'a FunctionInfo,
    /// This entry point alone, with no overrides.
    pub module: naga::Module,
    pub info: ModuleInfo,
}

/// An input or an output of an entry point.
#[derive(Clone, Copy)]
pub struct Varying<'a> {
    pub binding: &'a Binding,
    pub ty: &'a TypeInner,
}

impl Varying<'_> {
    pub fn location(&self) -> Option<u32> {
        location(self.binding)
    }

    pub fn components(&self) -> u8 {
        if let TypeInner::Vector { size, .. } = *self.ty { size as u8 } else { 1 }
    }

    /// Its type as WGSL spells it.
    pub fn type_name(&self) -> String {
        let scalar = self.ty.scalar().unwrap_or(naga::Scalar::BOOL);
        let letter = match scalar.kind {
            naga::ScalarKind::Sint => 'i',
            naga::ScalarKind::Uint => 'u',
            _ => 'f',
        };
        match (self.components(), u32::from(scalar.width) * 8) {
            (1, bits) => format!("{letter}{bits}"),
            (count, bits) => format!("vec{count}<{letter}{bits}>"),
        }
    }
}

pub fn location(binding: &Binding) -> Option<u32> {
    if let Binding::Location { location, .. } = *binding { Some(location) } else { None }
}

impl<'a> Stage<'a> {
    pub fn new(
        device: &DeviceInner,
        kind: ShaderStage,
        module: &'a ShaderModule,
        name: Option<&str>,
        options: &PipelineCompilationOptions<'_>,
    ) -> Result<Self> {
        let source = &**module.get(device)?;
        let mut found: Vec<(usize, &str)> = match &source.code {
            Code::Naga(written) => {
                let entries = written.module.entry_points.iter().enumerate();
                entries.filter(|(_, entry)| entry.stage == kind).map(|(index, entry)| (index, &*entry.name)).collect()
            }
            Code::SpirV { entry_points, .. } => entry_points.iter().map(String::as_str).enumerate().collect(),
        };
        found.retain(|&(_, found)| name.is_none_or(|name| name == found));
        let (head, noun) = (&source.head, noun(kind));
        let (index, name) = match (&*found, name) {
            (&[only], _) => only,
            ([], Some(name)) => bail!(Invalid, "{head} has no {noun} entry point named {name:?}"),
            ([], None) => bail!(Invalid, "{head} has no {noun} entry point"),
            _ => bail!(Invalid, "{head} has several {noun} entry points, so one must be named"),
        };
        let zero_workgroup_memory = options.zero_initialize_workgroup_memory;
        let mut stage = Self { kind, name, source, reflected: None, zero_workgroup_memory };
        if let Code::Naga(written) = &source.code {
            let resolved = catch_panic(|| resolve_overrides(written, kind, name, options.constants));
            let (module, info) = resolved.map_err(|error| error.within(&stage))?;
            stage.reflected = Some(Reflected { written, uses: written.info.get_entry_point(index), module, info });
        }
        Ok(stage)
    }

    pub fn visibility(&self) -> wgt::ShaderStages {
        match self.kind {
            ShaderStage::Vertex => wgt::ShaderStages::VERTEX,
            ShaderStage::Fragment => wgt::ShaderStages::FRAGMENT,
            _ => wgt::ShaderStages::COMPUTE,
        }
    }

    /// Runs a check on the shader, unless it is passthrough code, and names the stage in any error.
    pub fn check<'s>(&'s self, check: impl FnOnce(&'s Reflected<'a>) -> Result<()>) -> Result<()> {
        self.reflected.as_ref().map_or(Ok(()), check).map_err(|error| error.within(self))
    }
}

fn noun(kind: ShaderStage) -> &'static str {
    match kind {
        ShaderStage::Vertex => "vertex",
        ShaderStage::Fragment => "fragment",
        _ => "compute",
    }
}

impl std::fmt::Display for Stage<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} shader `{}`", noun(self.kind), self.name)
    }
}

fn resolve_overrides(
    written: &Validated,
    kind: ShaderStage,
    name: &str,
    constants: &[(&str, f64)],
) -> Result<(naga::Module, ModuleInfo)> {
    let constants = constants.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
    let resolve = naga::back::pipeline_constants::process_overrides;
    let (module, info) = resolve(&written.module, &written.info, Some((kind, name)), &constants)
        .map_err(|error| Error::new(Cause::Invalid, explain(&error)))?;
    Ok((module.into_owned(), info.into_owned()))
}

impl Reflected<'_> {
    pub fn entry(&self) -> &naga::EntryPoint {
        &self.module.entry_points[0]
    }

    pub fn inputs(&self) -> Vec<Varying<'_>> {
        self.entry().function.arguments.iter().flat_map(|input| self.flatten(input.ty, &input.binding)).collect()
    }

    pub fn outputs(&self) -> Vec<Varying<'_>> {
        self.entry().function.result.iter().flat_map(|output| self.flatten(output.ty, &output.binding)).collect()
    }

    fn flatten<'s>(&'s self, ty: naga::Handle<naga::Type>, binding: &'s Option<Binding>) -> Vec<Varying<'s>> {
        match (&self.module.types[ty].inner, binding) {
            (ty, Some(binding)) => vec![Varying { binding, ty }],
            (TypeInner::Struct { members, .. }, _) => {
                members.iter().flat_map(|member| self.flatten(member.ty, &member.binding)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The global variables of the module as written that the entry point uses.
    pub fn globals(&self) -> impl Iterator<Item = (naga::Handle<naga::GlobalVariable>, &naga::GlobalVariable)> {
        self.written.module.global_variables.iter().filter(|&(handle, _)| !self.uses[handle].is_empty())
    }
}
