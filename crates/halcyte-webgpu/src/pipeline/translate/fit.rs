//! Edits a shader to fit its pipeline: it gives only the outputs that are read, and its arrays have the layout's sizes.

use std::num::NonZeroU32;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Arena, ArraySize, Binding, Block, Expression, Handle, Span, Statement, Type, TypeInner};

use super::Fit;
use crate::layout::PipelineLayoutInner;
use crate::pipeline::stage::{Reflected, Stage};
use crate::shader::explain;
use crate::{Cause, Error, Result};

/// Which of a stage's outputs are read.
pub enum Outputs {
    All,
    /// These locations.
    Varyings(Vec<u32>),
    /// Those with a target. The backend has no holes among targets, so they are numbered again.
    Targets {
        colors: [Option<wgt::TextureFormat>; 8],
        dual_source: bool,
    },
}

impl Outputs {
    /// What a vertex shader must give to this fragment shader.
    pub fn for_stage(fragment: Option<&Stage<'_>>) -> Self {
        match fragment.map(|stage| &stage.reflected) {
            Some(Some(shader)) => Self::Varyings(shader.inputs().iter().filter_map(|input| input.location()).collect()),
            Some(None) => Self::All,
            None => Self::Varyings(Vec::new()),
        }
    }

    /// What an output becomes, if it is kept.
    fn rebind(&self, binding: &Binding) -> Option<Binding> {
        let mut binding = binding.clone();
        match (self, &mut binding) {
            (Self::Varyings(read), Binding::Location { location, .. }) if !read.contains(location) => return None,
            (Self::Targets { colors, dual_source }, Binding::Location { location, blend_src, .. }) => {
                if colors[*location as usize].is_none() || !dual_source && blend_src.take() == Some(1) {
                    return None;
                }
                *location = colors[..*location as usize].iter().flatten().count() as u32;
            }
            _ => {}
        }
        Some(binding)
    }
}

pub fn apply(shader: &mut Reflected<'_>, fit: &Fit<'_>) -> Result<()> {
    if fit_outputs(&mut shader.module, &fit.outputs) | size_arrays(&mut shader.module, fit.layout) {
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate_resolved_overrides(&shader.module);
        shader.info = info.map_err(|error| Error::new(Cause::Mismatch, explain(error.as_inner())))?;
    }
    Ok(())
}

/// Gives each binding array the size of its entry, so that indices can be clamped. Says whether any changed.
fn size_arrays(module: &mut naga::Module, layout: &PipelineLayoutInner) -> bool {
    let mut changed = false;
    for (_, variable) in module.global_variables.iter_mut() {
        let TypeInner::BindingArray { base, .. } = module.types[variable.ty].inner else { continue };
        let Some(entry) = variable.binding.and_then(|place| layout.entry(&place)) else { continue };
        let inner = TypeInner::BindingArray { base, size: ArraySize::Constant(entry.count.unwrap_or(NonZeroU32::MIN)) };
        let ty = module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
        changed |= std::mem::replace(&mut variable.ty, ty) != ty;
    }
    changed
}

/// Says whether anything changed.
fn fit_outputs(module: &mut naga::Module, outputs: &Outputs) -> bool {
    let function = &mut module.entry_points[0].function;
    let Some(result) = &mut function.result else { return false };
    let kept = match (&mut result.binding, &module.types[result.ty].inner) {
        (Some(binding), _) => match outputs.rebind(binding) {
            Some(new) => return std::mem::replace(binding, new.clone()) != new,
            None => None,
        },
        (None, &TypeInner::Struct { ref members, span }) => {
            let rebind = |(index, member): (u32, &naga::StructMember)| {
                let binding = Some(outputs.rebind(member.binding.as_ref()?)?);
                Some((index, naga::StructMember { binding, ..member.clone() }))
            };
            let (indices, kept): (Vec<_>, Vec<_>) = (0..).zip(members).filter_map(rebind).unzip();
            if kept == *members {
                return false;
            }
            // The old struct stays, since inputs and other functions may use it too.
            (!kept.is_empty()).then(|| {
                let ty = Type { name: Some("Outputs".into()), inner: TypeInner::Struct { members: kept, span } };
                (module.types.insert(ty, Span::UNDEFINED), indices)
            })
        }
        _ => return false,
    };
    function.result = kept.as_ref().map(|&(ty, _)| naga::FunctionResult { ty, binding: None });
    rewrite_returns(&mut function.body, &mut function.expressions, kept.as_ref());
    true
}

/// Makes each `return` give a struct of this type from these members of its value, or else nothing.
fn rewrite_returns(block: &mut Block, expressions: &mut Arena<Expression>, kept: Option<&(Handle<Type>, Vec<u32>)>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let mut visit = |inner: &mut Block| rewrite_returns(inner, expressions, kept);
        match &mut statement {
            Statement::Block(inner) | Statement::Loop { body: inner, .. } => visit(inner),
            Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(visit),
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| visit(&mut case.body)),
            Statement::Return { value } => {
                *value = value.zip(kept).map(|(base, (ty, indices))| {
                    let start = expressions.len();
                    let member = |&index| expressions.append(Expression::AccessIndex { base, index }, span);
                    let components = indices.iter().map(member).collect();
                    let composed = expressions.append(Expression::Compose { ty: *ty, components }, span);
                    block.push(Statement::Emit(expressions.range_from(start)), span);
                    composed
                });
            }
            _ => {}
        }
        block.push(statement, span);
    }
}
