//! Turns Slang's reflection into entry points and constants, and refuses what the binding model lacks.

mod declarations;
mod stage_io;
mod types;

use halcyte_hal::{Features, Stage};

use self::stage_io::Interface;
use self::types::Types;
use crate::format::MAX_ARGS_SIZE;
use crate::harden::Declarations;
use crate::reflect::Scalar;
use crate::rewrite::{self, Signature};
use crate::slang::reflection::{Entry, Program, VarLayout, Variable, category, kind};
use crate::source::Sources;
use crate::{Constant, EntryPoint, Value};

/// What is wrong, and what to write instead.
type Problem = String;

/// A problem, after the place where `word` first comes.
fn at(sources: &Sources, word: &str, problem: Problem) -> Problem {
    rewrite::find_word(sources, word).map_or_else(|| problem.clone(), |location| format!("{location}: {problem}"))
}

fn is_constant(global: VarLayout<'_>) -> bool {
    global.categories() == [category::CONSTANT]
}

/// The program's specialization constants.
pub(crate) fn constants(program: Program<'_>, sources: &Sources) -> Vec<Result<Constant, Problem>> {
    let constant = |global: VarLayout<'_>| {
        let variable = global.variable();
        let (name, integer) = (variable.name(), variable.default_int().unwrap_or(0));
        let ty = if variable.ty().kind() == kind::ENUM { variable.ty().element() } else { variable.ty() };
        let default = match types::scalar(ty) {
            Some(Scalar::U32) => Value::U32(integer as u32),
            Some(Scalar::I32) => Value::I32(integer as i32),
            Some(Scalar::F32) => Value::F32(variable.default_float().unwrap_or(integer as f32)),
            None if types::is_bool(ty) => Value::Bool(integer != 0),
            _ => {
                return Err(at(
                    sources,
                    &name,
                    format!("constant `{name}` is a {}. Make it a uint, int, float or bool", ty.full_name()),
                ));
            }
        };
        Ok(Constant { name, default, id: global.offset(category::CONSTANT) })
    };
    program.globals().filter(|&global| is_constant(global)).map(constant).collect()
}

/// Everything about an entry point that does not need its code.
pub(crate) struct Reflected {
    pub entry: EntryPoint,
    pub signature: Signature,
    pub declarations: Declarations,
    /// Each colour output that Slang puts at another location than its semantic says, with both.
    pub misplaced: Vec<[u32; 2]>,
    pub problems: Vec<Problem>,
}

/// Gives nothing for a stage that Halcyte lacks, as it does a ray-tracing one with globals.
pub(crate) fn entry_point(program: Program<'_>, function: Entry<'_>, sources: &Sources) -> Option<Reflected> {
    let (name, stage) = (function.name(), function.stage()?);
    let (uniforms, varyings): (Vec<_>, Vec<_>) = function
        .parameters()
        .filter(|&parameter| !is_of_ray(parameter))
        .partition(|&parameter| is_uniform(parameter, stage));
    let uniforms: Vec<_> = uniforms.into_iter().map(VarLayout::variable).collect();
    let signature = Signature {
        name: name.clone(),
        parameters: function.parameters().count(),
        args: uniforms.first().map(|first| first.name()),
    };

    let mut interface = Interface::new(EntryPoint::new(&name, stage), sources);
    varyings.into_iter().for_each(|parameter| interface.add(parameter, &parameter.variable().name()));
    function.result().into_iter().for_each(|output| interface.add(output, "result"));
    let Interface { mut entry, misplaced, mut problems, .. } = interface;
    if function.has_wave_size() {
        let problem =
            format!("`{name}` has the attribute `WaveSize`. Give the size to `ComputePipelineDesc::subgroup_size`");
        problems.push(at(sources, "WaveSize", problem));
    }

    let globals: Vec<_> = program.globals().filter(|&global| !is_constant(global)).map(VarLayout::variable).collect();
    let only =
        uniforms.first().filter(|only| globals.is_empty() && uniforms.len() == 1 && only.ty().kind() == kind::STRUCT);
    let only = only.copied().filter(|only| !types::is_opaque(only.ty()));
    let takes_nothing = globals.is_empty() && uniforms.is_empty();
    entry.by_name = !entry.attributes.is_empty()
        || !(takes_nothing || only.is_some_and(|only| take_args(&mut entry, only, sources)));
    if stage.is_ray_tracing() && std::mem::take(&mut entry.by_name) {
        // A packed stage has a share of the inline bytes to itself, and there can be any number of these.
        if !globals.is_empty() {
            return None;
        }
        let cause = only.and_then(|only| Types::new(sources).args(only.ty()).err());
        let cause = cause.map_or_else(String::new, |cause| format!(", and {cause}"));
        problems.push(at(
            sources,
            &name,
            format!("the ray-tracing shader `{name}` must take one plain `uniform` struct{cause}"),
        ));
    }
    let mut declarations = Declarations::default();
    if entry.by_name {
        declarations = declarations::gather(globals.into_iter().chain(uniforms), sources, &mut problems);
        declarations.only_parameter = only.map(Variable::name);
    }
    Some(Reflected { entry, signature, declarations, misplaced, problems })
}

/// Whether it is a payload or hit attributes, which are reflected from the code.
fn is_of_ray(parameter: VarLayout<'_>) -> bool {
    parameter.categories().iter().any(|found| [category::RAY_PAYLOAD, category::HIT_ATTRIBUTES].contains(found))
}

fn is_uniform(parameter: VarLayout<'_>, stage: Stage) -> bool {
    let categories = parameter.categories();
    // A mesh shader's payload has no category on Vulkan, and neither has a system value.
    let uniform = |&found: &u32| found != category::INPUT && found != category::OUTPUT;
    categories.iter().any(uniform)
        && (stage != Stage::Mesh
            || categories.contains(&category::UNIFORM)
            || parameter.variable().ty().kind() != kind::STRUCT)
}

/// Makes a struct the entry point's arguments as it is, if it has one layout everywhere.
fn take_args(entry: &mut EntryPoint, parameter: Variable<'_>, sources: &Sources) -> bool {
    let mut types = Types::new(sources);
    let Some(args) = types.args(parameter.ty()).ok().filter(|args| args.size() <= MAX_ARGS_SIZE) else { return false };
    if types.found_pointer {
        entry.uses_raw_pointers = true;
        entry.features |= Features::RAW_POINTERS;
    }
    entry.args = Some(args);
    true
}
