//! Fits a ray-tracing stage's finished SPIR-V to its pipeline. It needs no compiler, so it serves bundles too.

use std::collections::HashMap;

use crate::EntryPoint;
use crate::rays::{RAY_TYPES, RayLink, operand};
use crate::spirv::{Id, Module, Op, Operand, StorageClass};

/// The members of a payload that carries its ray's depth.
const USERS: u32 = 0;
const DEPTH: u32 = 1;

/// Gives each trace the table's stride, and skips it if it names what `link` does not allow or would go too deep.
pub(crate) fn link(code: &[u8], entry: &EntryPoint, link: &RayLink) -> Result<Vec<u8>, String> {
    let mut module = Module::parse(code)?;
    let is_whole = |inst: &&crate::spirv::Inst| inst.op == Op::TraceRayKHR && inst.args.len() > operand::PAYLOAD;
    let count = module.code().filter(is_whole).count();
    if module.functions.len() != 1 || [entry.rays.traces.len(), link.targets.len()] != [count; 2] {
        return Err("its code does not have the calls of `TraceRay` that its reflection and its link have".into());
    }
    let depth = link.max_depth.map(|most| (add_depths(&mut module), most));
    let mut traces = entry.rays.traces.iter().zip(&link.targets);
    module.rewrite(|module, mut inst| {
        let Some((trace, targets)) = is_whole(&&inst).then(|| traces.next()).flatten() else {
            return module.push(inst);
        };
        inst.set(operand::STRIDE, module.uint(RAY_TYPES as u32));
        let mut conditions = Vec::new();
        for (known, index, bits) in
            [(trace.ray_type, operand::RAY_TYPE, targets.ray_types), (trace.miss, operand::MISS, targets.misses)]
        {
            conditions.extend(known.is_none().then(|| has_bit(module, bits, inst.arg(index))));
        }
        if let Some((depth, most)) = depth {
            let (deeper, member) =
                (module.immediate(Op::IAdd, depth, 1), module.chain_to(inst.arg(operand::PAYLOAD), &[DEPTH]));
            module.effect(Op::Store, &[member, deeper]);
            conditions.push(module.compare_to(Op::ULessThan, depth, most.into()));
        }
        if conditions.is_empty() {
            return module.push(inst);
        }
        let allowed = module.all_of(&conditions);
        module.guard(allowed, vec![inst]);
    });
    Ok(module.to_bytes(false))
}

/// Whether `index` is the position of one of these bits.
fn has_bit(module: &mut Module, bits: u32, index: Id) -> Id {
    let (bits, shift) = (module.uint(bits), module.immediate(Op::BitwiseAnd, index, 31));
    let shifted = module.binary(Op::ShiftRightLogical, bits, shift);
    let bit = module.immediate(Op::BitwiseAnd, shifted, 1);
    let conditions = [module.compare_to(Op::ULessThan, index, 32), module.compare_to(Op::INotEqual, bit, 0)];
    module.all_of(&conditions)
}

/// Puts each payload in a struct with a depth, which the shader's own code cannot reach. Gives that of this shader.
fn add_depths(module: &mut Module) -> Id {
    let (uint, mut wrappers, mut incoming) = (module.words(1), HashMap::new(), None);
    for class in [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR] {
        for payload in module.used_variables(class) {
            let ty = module.declare(Op::TypeStruct, 0, [module.pointee(payload), uint].map(Operand::IdRef).into());
            let wrapper = module.variable(class, ty);
            wrappers.insert(payload, wrapper);
            incoming = (class == StorageClass::IncomingRayPayloadKHR).then_some(wrapper);
        }
    }
    module.rewrite(|module, mut inst| {
        let is_trace = inst.op == Op::TraceRayKHR;
        for id in inst.args.iter_mut().filter_map(Operand::id_ref_any_mut) {
            if let Some(&wrapper) = wrappers.get(id) {
                *id = if is_trace { wrapper } else { module.chain_to(wrapper, &[USERS]) };
            }
        }
        module.push(inst);
    });
    let Some(incoming) = incoming else { return module.uint(0) };
    module.prepend(|module| {
        let member = module.chain_to(incoming, &[DEPTH]);
        module.load(member)
    })
}
