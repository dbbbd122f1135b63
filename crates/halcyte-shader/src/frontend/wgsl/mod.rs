//! WGSL, through naga.
//!
//! An `override` can size an array and enter any constant expression, so each set of values is compiled by itself.

mod older;
mod returns;

use std::error::Error;

use halcyte_hal::Stage;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Literal, Override, ResourceBinding, ScalarKind, ShaderStage, StorageAccess};

use super::{Output, spirv};
use crate::harden::CONSTANTS_SET;
use crate::source::{self, Sources};
use crate::spirv::to_bytes;
use crate::{Constant, Value};

pub(super) fn add(output: &mut Output<'_>) {
    let mut sources = output.analysis.sources.clone();
    sources.main = older::add_directives(&sources.main).into();
    let (module, info) = match parse(&sources.main, source::file_name(&sources.name)) {
        Ok(parsed) => parsed,
        Err(diagnostics) => return output.diagnostics.push(diagnostics.trim().into()),
    };
    output.analysis.contents.fixes_constants = true;
    let (values, unset) = add_overrides(output, &module);
    for function in &module.entry_points {
        let stage = match function.stage {
            ShaderStage::Compute => Stage::Compute,
            ShaderStage::Vertex => Stage::Vertex,
            ShaderStage::Fragment => Stage::Fragment,
            ShaderStage::Task => Stage::Task,
            ShaderStage::Mesh => Stage::Mesh,
            _ => {
                output.skipped.push(function.name.clone());
                continue;
            }
        };
        if !output.settings.wants(&function.name, stage) {
            continue;
        }
        let resolved = process_overrides(&module, &info, Some((function.stage, &function.name)), &values);
        let added = resolved
            .map_err(Into::into)
            .and_then(|(resolved, _)| add_entry(output, &sources, resolved.into_owned(), &unset));
        if let Err(error) = added {
            let causes: Vec<_> =
                std::iter::successors(Some(&*error), |&error| error.source()).map(ToString::to_string).collect();
            output.diagnostics.push(format!("`{}`: {}", function.name, causes.join(": ")));
        }
    }
}

fn parse(text: &str, name: &str) -> Result<(naga::Module, ModuleInfo), String> {
    let mut module = naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string_with_path(text, name))?;
    older::add_interpolation(&mut module);
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    Ok((module, info.map_err(|error| error.emit_to_string_with_path(text, name))?))
}

/// Gives the values for naga, and the ids of the constants that have none yet. Those are compiled as 1.
fn add_overrides(output: &mut Output<'_>, module: &naga::Module) -> (PipelineConstants, Vec<u32>) {
    let (mut values, mut unset) = (PipelineConstants::default(), Vec::new());
    for (_, Override { name, id, ty, init }) in module.overrides.iter() {
        let (Some(name), constants) = (name, &mut output.analysis.contents.constants) else { continue };
        let given =
            output.settings.shader.defines.iter().find(|define| define.0 == *name).map(|define| define.1.trim());
        let number = match given.map(|text| text.parse::<bool>().map(f64::from).or_else(|_| text.parse())) {
            Some(Err(_)) => {
                output.problems.push(format!(
                    "the override `{name}` is defined as `{}`, which is no number",
                    given.unwrap_or_default()
                ));
                Some(1.0)
            }
            number => number.and_then(Result::ok).or(init.is_none().then_some(1.0)),
        };
        unset.extend((given.is_none() && init.is_none()).then_some(constants.len() as u32));
        values.extend(number.map(|number| (id.map_or(name.clone(), |id| id.to_string()), number)));
        let like = match module.types[*ty].inner.scalar_kind() {
            Some(ScalarKind::Uint) => Value::U32(0),
            Some(ScalarKind::Sint) => Value::I32(0),
            Some(ScalarKind::Bool) => Value::Bool(false),
            _ => Value::F32(0.0),
        };
        let default =
            number.or_else(|| literal(&module.global_expressions[(*init)?])).map_or(like, |number| value(like, number));
        constants.push(Constant::new(name, constants.len() as u32, default));
    }
    (values, unset)
}

fn literal(expression: &Expression) -> Option<f64> {
    Some(match *expression {
        Expression::Literal(Literal::F32(number)) => number.into(),
        Expression::Literal(Literal::F16(number)) => number.into(),
        Expression::Literal(Literal::U32(number)) => number.into(),
        Expression::Literal(Literal::I32(number)) => number.into(),
        Expression::Literal(Literal::Bool(number)) => number.into(),
        _ => return None,
    })
}

fn value(like: Value, number: f64) -> Value {
    match like {
        Value::U32(_) => Value::U32(number as u32),
        Value::I32(_) => Value::I32(number as i32),
        Value::F32(_) => Value::F32(number as f32),
        Value::Bool(_) => Value::Bool(number != 0.0),
    }
}

/// Adds the one entry point of a module whose overrides have become constants.
fn add_entry(
    output: &mut Output<'_>,
    sources: &Sources,
    mut module: naga::Module,
    unset: &[u32],
) -> Result<(), Box<dyn Error>> {
    let mut required = Vec::new();
    for constant in &mut output.analysis.contents.constants {
        if let Some((_, used)) = module.constants.iter().find(|(_, used)| used.name.as_ref() == Some(&constant.name)) {
            constant.default = literal(&module.global_expressions[used.init])
                .map_or(constant.default, |number| value(constant.default, number));
            required.extend(unset.contains(&constant.id).then_some(constant.id));
        }
    }
    // In a uniform block, naga would cut a matrix of two rows into columns with names of their own.
    for (handle, global) in module.global_variables.iter_mut() {
        if global.space == AddressSpace::Uniform {
            global.space = AddressSpace::Storage { access: StorageAccess::LOAD };
            global.binding = Some(ResourceBinding { group: CONSTANTS_SET, binding: handle.index() as u32 });
        }
    }
    returns::merge(&mut module);
    let info = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate_resolved_overrides(&module)?;

    // Hardening adds the checks, as for every language.
    let options = spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        debug_info: Some(spv::DebugInfo {
            source_code: &sources.main,
            file_name: source::file_name(&sources.name),
            language: spv::SourceLanguage::WGSL,
        }),
        ..spv::Options::default()
    };
    let bytes = to_bytes(&spv::write_vec(&module, &info, &options, None)?);
    let before = output.analysis.contents.entries.len();
    spirv::add(output, &bytes, |mut module| {
        module.inline_calls();
        Ok(module)
    });
    output.analysis.contents.entries[before..]
        .iter_mut()
        .for_each(|entry| entry.required_constants.clone_from(&required));
    Ok(())
}
