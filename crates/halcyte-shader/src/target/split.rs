//! Makes the [split form](abi::split) of a compute shader, which runs one part of a long dispatch.

use halcyte_hal::abi::{self, split};

use super::arguments::{inline_word, inline_words};
use crate::harden;
use crate::spirv::{BuiltIn, Decoration, Id, Inst, Module, Op, StorageClass};

/// Each built-in that differs along x, where the inline bytes say how, and whether that is added to it.
const MOVED: [(BuiltIn, usize, bool); 3] = [
    (BuiltIn::WorkgroupId, split::FIRST_GROUP, true),
    (BuiltIn::GlobalInvocationId, split::FIRST_THREAD, true),
    (BuiltIn::NumWorkgroups, split::GROUPS, false),
];

/// Whether a module reads its arguments as [`arguments::lower`](super::arguments::lower) leaves them, and only loads
/// its inputs. Code from elsewhere may not.
pub(crate) fn is_possible(module: &Module) -> bool {
    let is_word = |pointer: Id| {
        let (root, path) = module.root(pointer);
        let (block, word) = (module.pointee(root), module.pointee(pointer));
        let array = module.part(block, 0);
        matches!(path[..], [member, index] if module.value(member) == Some(0) && module.value(index).is_some())
            && module.member_decoration(block, 0, Decoration::Offset) == Some(0)
            && module.decoration(array, Decoration::ArrayStride) == Some(4)
            && module.bits(word) == 32
    };
    let is_plain = |inst: &Inst, id: Id| match module.class_of(id) {
        Some(StorageClass::PushConstant) => inst.is_chain() || (inst.op == Op::Load && is_word(id)),
        Some(StorageClass::Input) => inst.is_chain() || inst.op == Op::Load,
        _ => true,
    };
    module.functions.len() == 1 && module.code().all(|inst| inst.ids().all(|id| is_plain(inst, id)))
}

/// The arguments have been lowered.
pub(super) fn lower(module: &mut Module) {
    let words = inline_words(module, abi::INLINE_ARGS_SIZE as u32 / 4);
    let word_at = |module: &mut Module, offset: usize| inline_word(module, words, offset as u32 / 4);
    module.rewrite(|module, inst| {
        if inst.op != Op::Load || module.class_of(inst.arg(0)) != Some(StorageClass::PushConstant) {
            return module.push(inst);
        }
        let offset = 4 * module.value(module.root(inst.arg(0)).1[1]).unwrap_or(0) as usize;
        let word = match offset.checked_sub(split::KEPT) {
            None => word_at(module, offset),
            Some(rest) => {
                let pair = [0, 4].map(|half| word_at(module, split::REST + half));
                let (address, rest) = (module.gather(&pair), module.uint(rest as u32));
                harden::load_words(module, address, rest, 1)
            }
        };
        let word = module.bitcast(inst.ty, word);
        module.alias(inst.id, word);
    });
    for input in module.used_variables(StorageClass::Input) {
        let Some((built_in, offset, adds)) = MOVED.into_iter().find(|moved| module.built_in(input) == Some(moved.0))
        else {
            continue;
        };
        let ty = module.pointee(input);
        let copy = module.variable(StorageClass::Private, ty);
        module.redirect_loads(input, copy);
        module.prepend(|module| {
            let native = module.read_built_in(built_in, ty);
            let [x, y, z] = [0, 1, 2].map(|axis| module.extract(native, axis));
            let given = word_at(module, offset);
            let given = module.bitcast(module.type_of(x), given);
            let x = if adds { module.binary(Op::IAdd, x, given) } else { given };
            let whole = module.op(Op::CompositeConstruct, ty, &[x, y, z]);
            module.effect(Op::Store, &[copy, whole]);
        });
    }
    module.remove_dead_code();
}
