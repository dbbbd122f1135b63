//! The inputs and outputs of a stage, where only its SPIR-V tells of them.

use std::collections::HashMap;

use halcyte_hal::Stage;

use super::bindings::number;
use crate::reflect::Type;
use crate::spirv::{Decoration, Id, Module, Op, Operand, StorageClass, Ty};
use crate::{ColorOutput, EntryPoint, Varying};

fn plain(module: &Module, ty: Id) -> Option<Type> {
    Some(match module.ty(ty) {
        Ty::Array(element, _) => Type::Array(Box::new(plain(module, element)?), module.count(ty)),
        Ty::Matrix(column, columns) => {
            Type::Matrix { scalar: number(module, ty).ok()?, rows: module.lanes(column), columns }
        }
        Ty::Vector(_, lanes) => Type::Vector(number(module, ty).ok()?, lanes),
        _ => Type::Scalar(number(module, ty).ok()?),
    })
}

/// A variable that has a location. `is_arrayed` says that it has an element for each vertex or primitive.
pub(super) fn reflect(module: &mut Module, variable: Id, is_arrayed: bool) -> Option<Varying> {
    let (location, ty) = (module.decoration(variable, Decoration::Location)?, module.pointee(variable));
    // DXC names each after its semantic.
    let name = module.name(variable, None).rsplit('.').next().filter(|name| !name.is_empty());
    let name = name.map_or(format!("location{location}"), String::from);
    let ty = plain(module, if is_arrayed { module.part(ty, 0) } else { ty });
    let ty = ty.filter(|_| module.decoration(variable, Decoration::Component).unwrap_or(0) == 0);
    if ty.is_none() {
        module.report(
            module.first_use(variable),
            format!(
                "`{name}` is an array of structs, or shares its location. Give each number, vector or matrix its own"
            ),
        );
    }
    Some(Varying { name, semantic: String::new(), location, explicit: true, ty: ty? })
}

/// Fills in the varyings and the colour outputs of `entry`.
pub(super) fn reflect_all(module: &mut Module, entry: &mut EntryPoint) {
    let listed = |module: &Module, class| {
        let declared: Vec<_> =
            module.header.iter().filter(|inst| inst.op == Op::EntryPoint).flat_map(|inst| inst.ids()).collect();
        module.variables(class).into_iter().filter(|id| declared.contains(id)).collect::<Vec<_>>()
    };
    let outputs = listed(module, StorageClass::Output);
    if entry.stage != Stage::Fragment {
        entry.varyings =
            outputs.into_iter().filter_map(|output| reflect(module, output, entry.stage == Stage::Mesh)).collect();
        return;
    }
    entry.varyings = module
        .used_variables(StorageClass::Input)
        .into_iter()
        .filter_map(|input| reflect(module, input, module.decoration(input, Decoration::PerVertexKHR).is_some()))
        .collect();
    for output in outputs {
        // The second source of dual-source blending shares the first's attachment.
        let is_first = module.decoration(output, Decoration::Index).unwrap_or(0) == 0;
        let Some(color) = reflect(module, output, false).filter(|_| is_first) else { continue };
        let element = if let Type::Array(element, _) = &color.ty { element } else { &color.ty };
        let (scalar, components) = match *element {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Vector(scalar, components) => (scalar, components),
            _ => continue,
        };
        let locations = (color.location..).take(color.locations().min(8) as usize);
        entry.color_outputs.extend(locations.map(|location| ColorOutput { location, scalar, components }));
    }
}

/// Makes a variable of each member of an interface block, such as `gl_PerVertex`. A built-in that is not used gets none.
pub(super) fn split_blocks(module: &mut Module, stage: Stage) {
    while let Some((block, levels)) = find_block(module, stage) {
        let (class, whole) = (module.def(block).arg(0), module.pointee(block));
        let ty = if levels == 1 { module.part(whole, 0) } else { whole };
        let class = StorageClass::from_u32(class).unwrap_or(StorageClass::Output);
        let (mut members, mut next) = (HashMap::new(), module.decoration(block, Decoration::Location));
        for member in 0..module.count(ty) {
            let mut own = module.part(ty, member);
            if levels == 1 {
                own = module.declare(Op::TypeArray, 0, vec![Operand::IdRef(own), module.def(whole).args[1].clone()]);
            }
            let variable = module.variable(class, own);
            module.inherit(variable, ty, member);
            use Decoration::{Centroid, Flat, Invariant, NoPerspective, PerPrimitiveEXT, Sample};
            for name in [Flat, NoPerspective, Centroid, Sample, Invariant, PerPrimitiveEXT] {
                module.decoration(block, name).inspect(|_| module.decorate(variable, name, None));
            }
            if let Some(location) = module.decoration(variable, Decoration::Location).or(next) {
                module.decorate(variable, Decoration::Location, Some(location));
                next = Some(location.saturating_add(locations(module, module.part(ty, member))));
            }
            members.insert(member, variable);
        }
        module.rewrite(|module, mut inst| {
            let (root, mut path) = module.root(inst.arg(0));
            if root != block || !(inst.is_chain() || matches!(inst.op, Op::Load | Op::Store)) {
                return module.push(inst);
            }
            if path.len() > levels {
                let member = module.value(path.remove(levels)).unwrap_or(0);
                inst.set(0, module.chain(members[&member], &path));
                return module.push(inst);
            }
            if inst.is_chain() {
                let mut path = [path, inst.args_from(1)].concat();
                if path.len() <= levels {
                    return module.push(inst);
                }
                let member = module.value(path.remove(levels)).unwrap_or(0);
                let pointer = module.chain(members[&member], &path);
                return module.alias(inst.id, pointer);
            }
            let parts = (0..module.count(ty)).map(|member| {
                let pointer = module.chain(members[&member], &path);
                if inst.op == Op::Load {
                    return module.load(pointer);
                }
                let part = module.extract(inst.arg(1), member);
                module.effect(Op::Store, &[pointer, part]);
                part
            });
            let parts: Vec<_> = parts.collect();
            if inst.op == Op::Load {
                let value = module.op(Op::CompositeConstruct, ty, &parts);
                module.alias(inst.id, value);
            }
        });
        module.remove_dead_code();
        module.forget(block);
        let (used, mut members) = (module.used_variables(class), Vec::from_iter(members.into_values()));
        members.sort_unstable();
        for member in members {
            if module.built_in(member).is_some() && !used.contains(&member) {
                module.forget(member);
            } else if let Some(entry) = module.header.iter_mut().find(|inst| inst.op == Op::EntryPoint) {
                entry.args.push(Operand::IdRef(member));
            }
        }
    }
}

/// A variable that is a block, with how many levels of array are around that.
fn find_block(module: &Module, stage: Stage) -> Option<(Id, usize)> {
    let variables = [StorageClass::Input, StorageClass::Output].map(|class| module.variables(class)).concat();
    variables.into_iter().find_map(|variable| {
        let levels = usize::from(stage == Stage::Mesh && module.class_of(variable) == Some(StorageClass::Output));
        let ty = (0..levels).fold(module.pointee(variable), |ty, _| module.part(ty, 0));
        (module.def(ty).op == Op::TypeStruct).then_some((variable, levels))
    })
}

fn locations(module: &Module, ty: Id) -> u32 {
    match module.ty(ty) {
        Ty::Struct(members) => members.iter().map(|&member| locations(module, member)).fold(0, u32::saturating_add),
        Ty::Array(part, _) | Ty::Matrix(part, _) => locations(module, part).saturating_mul(module.count(ty)),
        _ => module.size(ty).div_ceil(16) as u32,
    }
}
