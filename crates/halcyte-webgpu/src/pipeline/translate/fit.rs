//! Edits a shader to fit its pipeline and its backend, and validates it again.

use std::num::NonZeroU32;

use halcyte::hal::ShaderFormat;
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, ArraySize, Span, Type, TypeInner};

use super::{Fit, outputs};
use crate::layout::PipelineLayoutInner;
use crate::pipeline::stage::Reflected;
use crate::shader::explain;
use crate::{Cause, Error, Result};

/// Where HLSL has the immediate data, as a uniform buffer. No layout has such a group.
pub const IMMEDIATES: naga::ResourceBinding = naga::ResourceBinding { group: u32::MAX, binding: 0 };

pub fn apply(shader: &mut Reflected<'_>, fit: &Fit<'_>, format: ShaderFormat) -> Result<()> {
    let module = &mut shader.module;
    let changed = outputs::fit(module, fit) | size_arrays(module, fit.layout);
    if format != ShaderFormat::SpirV {
        // Text would declare even the resources that the entry point does not use, which the layout may lack.
        compact(module, KeepUnused::No);
    } else if !changed {
        return Ok(());
    }
    if format == ShaderFormat::Dxil {
        // Root constants are laid out as a uniform buffer is. This way any type will do, and validation refuses one
        // whose layout differs.
        for (_, variable) in
            module.global_variables.iter_mut().filter(|(_, each)| each.space == AddressSpace::Immediate)
        {
            (variable.space, variable.binding) = (AddressSpace::Uniform, Some(IMMEDIATES));
        }
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate_resolved_overrides(module);
    shader.info = info.map_err(|error| Error::new(Cause::Mismatch, explain(error.as_inner())))?;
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
