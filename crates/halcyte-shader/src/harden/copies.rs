//! Loads just the part of an element, or of `Args`, that is used. Slang often copies the whole to a local first.

use std::collections::{BTreeSet, HashMap};

use crate::spirv::{Flow, Id, Inst, Module, Op, StorageClass};

/// Drivers drop the unused parts of a load that is no larger.
const MOST_LOADED_WHOLE: u64 = 128;

/// The load that a value is a part of, and the indices of that part.
pub(super) fn source(module: &Module, mut value: Id) -> Option<(&Inst, Vec<u32>)> {
    let mut path = Vec::new();
    loop {
        let def = module.def(value);
        match def.op {
            Op::Load => return Some((def, path)),
            Op::CompositeExtract => path = [def.args_from(1), path].concat(),
            Op::CopyLogical | Op::CopyObject => {}
            _ => return None,
        }
        value = def.arg(0);
    }
}

fn is_memory(module: &Module, pointer: Id) -> bool {
    matches!(module.class_of(pointer), Some(StorageClass::PushConstant | StorageClass::PhysicalStorageBuffer))
}

pub(super) fn forward(module: &mut Module) {
    // A copy may be of a copy.
    while skip_locals(module) {
        module.remove_dead_code();
    }
    split_loads(module);
}

/// Makes `value` stand for the result of `inst`, whose type may be the same but for a layout.
pub(super) fn replace(module: &mut Module, inst: &Inst, value: Id) {
    let value = if module.type_of(value) == inst.ty { value } else { module.op(Op::CopyLogical, inst.ty, &[value]) };
    module.alias(inst.id, value);
}

/// Reads memory in the place of each local that only holds a copy of it, and says whether there was one.
fn skip_locals(module: &mut Module) -> bool {
    let flow = Flow::new(module);
    // A span may overlap another, and other threads write too.
    let may_change_memory = |inst: &Inst| match inst.op {
        Op::Store => is_memory(module, inst.arg(0)),
        Op::TraceRayKHR | Op::ReportIntersectionKHR => true,
        op => inst.is_atomic() || inst.stores_matrix() || matches!(op, Op::ControlBarrier | Op::MemoryBarrier),
    };
    let copied = |&variable: &Id| {
        let mut writes = flow.uses(variable).filter(|inst| inst.op != Op::Load);
        let store = writes.next().filter(|store| store.op == Op::Store && store.arg(0) == variable)?;
        let (load, path) = source(module, store.arg(1)).filter(|(load, _)| is_memory(module, load.arg(0)))?;
        let unchanged = || {
            module.class_of(load.arg(0)) == Some(StorageClass::PushConstant)
                || flow.reads_follow(variable, |inst| inst.id == load.id, may_change_memory)
        };
        let is_copy = writes.next().is_none() && module.is_aggregate(module.pointee(variable));
        (is_copy && flow.is_assigned(variable) && unchanged()).then(|| (variable, (load.arg(0), path)))
    };
    let mut copies: HashMap<_, _> = module.functions[0].variables.iter().filter_map(copied).collect();
    copies.retain(|&variable, _| flow.uses(variable).any(|inst| inst.op == Op::Load));
    module.rewrite(|module, inst| {
        let (root, rest) = if inst.op == Op::Load { module.root(inst.arg(0)) } else { (0, Vec::new()) };
        let Some((pointer, path)) = copies.get(&root) else { return module.push(inst) };
        let pointer = module.chain_to(*pointer, path);
        let pointer = module.chain(pointer, &rest);
        let value = module.load(pointer);
        replace(module, &inst, value);
    });
    !copies.is_empty()
}

/// Loads each part that is taken from a large value by itself, at the point where the whole was loaded.
fn split_loads(module: &mut Module) {
    let (mut paths, mut parts) = (HashMap::<_, BTreeSet<_>>::new(), HashMap::new());
    for inst in module.code().filter(|inst| inst.op == Op::CompositeExtract) {
        if let Some((load, mut path)) = source(module, inst.id)
            && is_memory(module, load.arg(0))
            && module.size(load.ty) > MOST_LOADED_WHOLE
        {
            // A vector is loaded whole.
            let parent = path[..path.len() - 1].iter().fold(load.ty, |ty, &index| module.part(ty, index));
            let lane = path.pop_if(|_| module.lanes(parent) > 1);
            paths.entry(load.id).or_default().insert(path.clone());
            parts.insert(inst.id, ((load.id, path), lane));
        }
    }
    let mut loads = HashMap::new();
    module.rewrite(|module, inst| {
        if let Some((part, lane)) = parts.get(&inst.id) {
            let value = lane.map_or(loads[part], |lane| module.extract(loads[part], lane));
            return replace(module, &inst, value);
        }
        let (paths, id, whole) = (paths.remove(&inst.id).unwrap_or_default(), inst.id, inst.arg(0));
        module.push(inst);
        // The loads stand together, so that one bounds check serves them all.
        let pointers: Vec<_> = paths.iter().map(|path| module.chain_to(whole, path)).collect();
        loads.extend(paths.into_iter().zip(pointers).map(|(path, pointer)| ((id, path), module.load(pointer))));
    });
}
