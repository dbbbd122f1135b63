//! Checks the counts and indices of mesh and task shaders.

use rspirv::spirv::ExecutionMode;

use super::{Checks, debug};
use crate::report::FaultKind;
use crate::spirv::{BuiltIn, Decoration, Glsl, Inst, Module, Op, StorageClass};

/// What every device with mesh shaders allows a task to launch, along one axis and in all.
const MOST_MESH_GROUPS: [u32; 2] = [65535, 1 << 22];

pub(super) fn guard(module: &mut Module, checks: Checks) {
    let most = [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT].map(|mode| module.mode(mode));
    if let ([Some(vertices), Some(primitives)], true) = (most, checks.indices) {
        guard_outputs(module, checks, [vertices[0], primitives[0]]);
    }
    module.rewrite(|module, mut inst| {
        if inst.op == Op::EmitMeshTasksEXT && checks.indices {
            limit_tasks(module, checks, &mut inst);
        }
        module.push(inst);
    });
}

/// Cuts the counts to the arrays, drops writes past the counts, and keeps each primitive on vertices that exist.
fn guard_outputs(module: &mut Module, checks: Checks, most: [u32; 2]) {
    let uint = module.words(1);
    let counts = [(); 2].map(|()| module.variable(StorageClass::Private, uint));
    module.rewrite(|module, mut inst| {
        if inst.op == Op::SetMeshOutputsEXT {
            let [vertices, primitives] = [0, 1].map(|index| {
                let (asked, most) = (inst.arg(index), module.uint(most[index]));
                let fits = module.compare(Op::ULessThanEqual, asked, most);
                debug::expect(module, checks, fits, FaultKind::MeshCount, [asked, most]);
                module.min(asked, most)
            });
            let any_vertex = module.compare_to(Op::INotEqual, vertices, 0);
            let primitives = module.select(any_vertex, primitives, vertices);
            for (index, count) in [vertices, primitives].into_iter().enumerate() {
                inst.set(index, count);
                module.effect(Op::Store, &[counts[index], count]);
            }
        } else if inst.op == Op::Store
            && let (root, path) = module.root(inst.arg(0))
            && let (Some(StorageClass::Output), Some(&index)) = (module.class_of(root), path.first())
        {
            use BuiltIn::{PrimitiveLineIndicesEXT, PrimitivePointIndicesEXT, PrimitiveTriangleIndicesEXT};
            let holds_indices = matches!(
                module.built_in(root),
                Some(PrimitivePointIndicesEXT | PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT)
            );
            if holds_indices {
                let (vertices, lanes) = (module.load(counts[0]), module.lanes(module.type_of(inst.arg(1))));
                let last = module.immediate(Op::ISub, vertices, 1);
                let last = if lanes == 1 { last } else { module.gather(&vec![last; lanes as usize]) };
                inst.set(1, module.min(inst.arg(1), last));
            }
            let per_primitive = holds_indices || module.decoration(root, Decoration::PerPrimitiveEXT).is_some();
            let (index, count) = (module.word_of(index), module.load(counts[usize::from(per_primitive)]));
            let exists = module.compare(Op::ULessThan, index, count);
            return module.guard(exists, vec![inst]);
        }
        module.push(inst);
    });
}

/// A task that asks for too many mesh workgroups launches none.
fn limit_tasks(module: &mut Module, checks: Checks, inst: &mut Inst) {
    let [x, y, z] = [0, 1, 2].map(|index| inst.arg(index));
    let [most, most_in_all] = MOST_MESH_GROUPS.map(|most| module.uint(most));
    let uint = module.words(1);
    let longest = [y, z].into_iter().fold(x, |a, b| module.extended(Glsl::UMax, uint, &[a, b]));
    // The product of all three may not fit a word.
    let (area, one) = (module.binary(Op::IMul, x, y), module.uint(1));
    let depth = module.extended(Glsl::UMax, uint, &[z, one]);
    let most_area = module.binary(Op::UDiv, most_in_all, depth);
    let fits = [(longest, most), (area, most_area)].map(|(count, most)| {
        let fits = module.compare(Op::ULessThanEqual, count, most);
        debug::expect(module, checks, fits, FaultKind::MeshCount, [count, most]);
        fits
    });
    let (fits, zero) = (module.all_of(&fits), module.uint(0));
    [x, y, z].into_iter().enumerate().for_each(|(index, count)| inst.set(index, module.select(fits, count, zero)));
}
