//! Turns Slang's reflection into entry points and constants, and refuses what the binding model lacks.

mod stage_io;
mod types;

use halcyte_hal::{Features, Stage};

use self::types::Types;
use crate::format::MAX_ARGS_SIZE;
use crate::reflect::{Scalar, Type};
use crate::rewrite::Signature;
use crate::slang::reflection::{Entry, Program, VarLayout, category, kind};
use crate::source::Sources;
use crate::{Constant, EntryPoint, Value};

/// What is wrong, and what to write instead.
type Problem = String;

/// The program's constants. Any other global parameter is a problem.
pub(crate) fn constants(program: Program<'_>) -> Result<Vec<Constant>, Problem> {
    let mut constants = Vec::new();
    for global in program.globals() {
        let variable = global.variable();
        let name = variable.name();
        if name.starts_with("halcyte_") {
            continue;
        }
        if global.categories() != [category::CONSTANT] {
            return Err(format!(
                "`{name}` is a global shader parameter, and nothing binds those. Make it a field of the entry point's \
                 `uniform` struct: a buffer as `Span<T>` or `SpanMut<T>`, a texture or sampler as its `.Handle`. \
                 If it is a fixed value, write `static const`"
            ));
        }
        let integer = variable.default_int().unwrap_or(0);
        let ty = if variable.ty().kind() == kind::ENUM { variable.ty().element() } else { variable.ty() };
        let default = match types::scalar(ty) {
            Some(Scalar::U32) => Value::U32(integer as u32),
            Some(Scalar::I32) => Value::I32(integer as i32),
            Some(Scalar::F32) => Value::F32(variable.default_float().unwrap_or(integer as f32)),
            None if types::is_bool(ty) => Value::Bool(integer != 0),
            _ => return Err(format!("constant `{name}` is a {}. Make it a uint, int, float or bool", ty.full_name())),
        };
        constants.push(Constant { name, default, id: global.offset(category::CONSTANT) });
    }
    Ok(constants)
}

/// Everything about an entry point that does not need its code.
pub(crate) fn entry_point(entry: Entry<'_>, sources: &Sources) -> Result<(EntryPoint, Signature), Problem> {
    let name = entry.name();
    let stage = entry.stage().ok_or_else(|| {
        format!("`{name}` is in a geometry, tessellation or ray-tracing stage, which Halcyte lacks. Its stages are compute, vertex, fragment, amplification and mesh")
    })?;
    if entry.has_wave_size() {
        return Err(format!(
            "`{name}` has the attribute `WaveSize`. Give the size to `ComputePipelineDesc::subgroup_size`"
        ));
    }
    let mut signature = Signature { name: name.clone(), parameters: entry.parameters().count(), args: None };
    let mut result = EntryPoint::new(name, stage);
    for parameter in entry.parameters() {
        let name = parameter.variable().name();
        if is_uniform(parameter, stage) {
            add_args(&mut result, signature.args.replace(name), parameter, sources)?;
        } else {
            stage_io::add(&mut result, parameter, &name)?;
        }
    }
    if let Some(output) = entry.result() {
        stage_io::add(&mut result, output, "result")?;
    }
    Ok((result, signature))
}

fn is_uniform(parameter: VarLayout<'_>, stage: Stage) -> bool {
    let categories = parameter.categories();
    // A mesh shader's payload has no category on Vulkan, and neither has a system value.
    let uniform = |&found: &u32| found != category::INPUT && found != category::OUTPUT;
    categories.iter().any(uniform) && (stage != Stage::Mesh || categories.contains(&category::UNIFORM))
}

/// `first` is the name of an earlier `uniform` parameter.
fn add_args(
    entry: &mut EntryPoint,
    first: Option<String>,
    parameter: VarLayout<'_>,
    sources: &Sources,
) -> Result<(), Problem> {
    let (name, ty) = (parameter.variable().name(), parameter.variable().ty());
    let advice = "Put all of its arguments in one struct, and take that as `uniform Args args`";
    if let Some(first) = first {
        return Err(format!("`{}` has two uniform parameters, `{first}` and `{name}`. {advice}", entry.name));
    }
    let not_a_struct = || format!("`{}` takes `{name}` as a `{}`. {advice}", entry.name, ty.name());
    if ty.kind() != kind::STRUCT {
        return Err(not_a_struct());
    }
    let mut types = Types::new(sources);
    let args = types.args(ty)?;
    if !matches!(args, Type::Struct { .. }) {
        return Err(not_a_struct());
    }
    if args.size() > MAX_ARGS_SIZE {
        return Err(format!("`{args}` is larger than {} MiB. Pass its arrays as spans", MAX_ARGS_SIZE >> 20));
    }
    if types.found_pointer {
        entry.uses_raw_pointers = true;
        entry.features |= Features::RAW_POINTERS;
    }
    if args.contains(|ty| *ty == Type::AccelerationStructure) {
        entry.features |= Features::RAY_QUERIES;
    }
    entry.args = Some(args);
    Ok(())
}
