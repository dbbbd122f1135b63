//! Supplies what naga now asks for and shaders for older versions of wgpu leave out.

use naga::{Binding, Interpolation, ScalarKind, Type, TypeInner};

/// Enables binding arrays where they are used. Every line keeps its number.
pub(super) fn add_directives(text: &str) -> String {
    let is_missing = text.contains("binding_array") && !text.contains("wgpu_binding_array");
    [if is_missing { "enable wgpu_binding_array; " } else { "" }, text].concat()
}

/// Makes integer varyings flat, which is all that they can be.
pub(super) fn add_interpolation(module: &mut naga::Module) {
    let types = module.types.clone();
    let fill = |ty: &Type, binding: &mut Option<Binding>| {
        if let Some(Binding::Location { interpolation, .. }) = binding
            && matches!(ty.inner.scalar_kind(), Some(ScalarKind::Sint | ScalarKind::Uint))
        {
            interpolation.get_or_insert(Interpolation::Flat);
        }
    };
    for (handle, old) in types.iter() {
        let mut new = old.clone();
        if let TypeInner::Struct { members, .. } = &mut new.inner {
            members.iter_mut().for_each(|member| fill(&types[member.ty], &mut member.binding));
        }
        if new != *old {
            module.types.replace(handle, new);
        }
    }
    for function in module.entry_points.iter_mut().map(|entry| &mut entry.function) {
        function.arguments.iter_mut().for_each(|argument| fill(&types[argument.ty], &mut argument.binding));
        function.result.iter_mut().for_each(|result| fill(&types[result.ty], &mut result.binding));
    }
}
