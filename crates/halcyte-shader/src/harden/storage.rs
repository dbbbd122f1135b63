//! Learns from an entry point's code which storage textures it reads, and which it uses atomics on.
//!
//! A format may allow neither, and a handle does not say what its format is. So the host must know, to check each view.

use std::collections::{HashMap, HashSet};

use super::origins;
use crate::reflect::{TextureAccess, Type};
use crate::spirv::{Capability, Marker, Module, Op};

/// Refuses the 64-bit texels that no format has, and declares what atomics on the others need.
pub(super) fn check_wide_texels(module: &mut Module) {
    let uses: Vec<_> = module.code().filter(|inst| inst.takes_texture()).cloned().collect();
    for inst in uses {
        let pair = module.def(inst.arg(0));
        let image = module.def(if pair.op == Op::SampledImage { module.type_of(pair.arg(0)) } else { pair.ty });
        let (texel, is_storage) = (image.arg(0), image.arg(5) == 2);
        if module.bits(texel) != 64 {
            continue;
        }
        if !is_storage || module.is_signed(texel) || module.is_float(texel) {
            let problem = "only a storage texture of `uint64_t` has 64-bit texels. Sampled, they are `uint2`";
            module.report(inst.line, problem);
        }
        module.capabilities.extend((inst.op == Op::ImageTexelPointer).then_some(Capability::Int64Atomics));
    }
}

/// Raises the access of each texture in `args` to what the code does with it, and flags the lookups of those that stay
/// write-only.
pub(super) fn find_accesses(module: &mut Module, args: &mut Type) {
    if !module.uses_storage_textures() {
        return;
    }
    // A field is known by its address, which the elements of an array share.
    let fields: HashMap<_, Vec<_>> = (origins::fields(module, args).into_iter())
        .map(|(lookup, fields)| (lookup, fields.into_iter().map(std::ptr::from_ref).collect()))
        .collect();
    let mut needs = HashSet::new();
    for inst in module.code() {
        let need = match inst.op {
            Op::ImageRead => TextureAccess::ReadWrite,
            Op::ImageTexelPointer => TextureAccess::Atomic,
            _ => continue,
        };
        needs.extend(fields.get(&inst.arg(0)).into_iter().flatten().map(|&field| (field, need)));
    }
    let mut write_only = HashSet::new();
    raise(args, &needs, &mut write_only);

    let only_writes = |fields: &Vec<_>| !fields.is_empty() && fields.iter().all(|field| write_only.contains(field));
    module.rewrite(|module, inst| match module.marker(&inst) {
        Some(marked) if fields.get(&inst.id).is_some_and(only_writes) => {
            let flagged = module.mark(Marker::Resource, true, inst.ty, [marked.a, marked.b]);
            module.alias(inst.id, flagged);
        }
        _ => module.push(inst),
    });
}

fn raise(ty: &mut Type, needs: &HashSet<(*const Type, TextureAccess)>, write_only: &mut HashSet<*const Type>) {
    let field = std::ptr::from_ref(ty);
    match ty {
        Type::Array(inner, _) | Type::Padded(inner, _) => raise(inner, needs, write_only),
        Type::Struct { fields, .. } => fields.iter_mut().for_each(|field| raise(&mut field.ty, needs, write_only)),
        Type::Texture { access, .. } => {
            for need in [TextureAccess::ReadWrite, TextureAccess::Atomic] {
                if needs.contains(&(field, need)) && need.covers(*access) {
                    *access = need;
                }
            }
            write_only.extend((*access == TextureAccess::WriteOnly).then_some(field));
        }
        _ => {}
    }
}
