//! Rays, of queries and of ray-tracing stages: mends what Slang makes of those stages, reflects what they pass to each
//! other, and keeps invalid rays and hits from the driver.

use std::collections::HashMap;

use halcyte_hal::Stage;
use rspirv::spirv::{RayFlags, RayQueryCandidateIntersectionType, RayQueryIntersection};

use super::Checks;
use super::bindings::number;
use crate::EntryPoint;
use crate::rays::{Trace, operand};
use crate::reflect::{Scalar, Type};
use crate::spirv::{BuiltIn, Capability, Decoration, Glsl, Id, Inst, Module, Op, Operand, StorageClass, Ty};

/// The flags that skip a kind of primitive, which need a capability.
const SKIPS: RayFlags = RayFlags::SKIP_TRIANGLES_KHR.union(RayFlags::SKIP_AAB_BS_KHR);

/// A ray has at most one flag of each of these sets.
const EXCLUSIVE: [RayFlags; 3] = [
    SKIPS,
    RayFlags::SKIP_TRIANGLES_KHR
        .union(RayFlags::CULL_BACK_FACING_TRIANGLES_KHR)
        .union(RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR),
    RayFlags::OPAQUE_KHR
        .union(RayFlags::NO_OPAQUE_KHR)
        .union(RayFlags::CULL_OPAQUE_KHR)
        .union(RayFlags::CULL_NO_OPAQUE_KHR),
];

/// The flags from this one on belong to extensions.
const UNKNOWN: u32 = RayFlags::SKIP_AAB_BS_KHR.bits() << 1;

/// Slang puts a ray-tracing stage's `uniform` parameter in its shader record. This makes it the push constants.
pub(super) fn push_arguments(module: &mut Module) {
    let defs = [Op::TypePointer, Op::Variable].map(|op| module.all(op)).concat();
    for mut def in defs.into_iter().filter(|def| def.arg(0) == StorageClass::ShaderRecordBufferKHR as u32) {
        def.args[0] = Operand::StorageClass(StorageClass::PushConstant);
        module.define(def);
    }
}

/// Marks the built-ins that tracing a ray or reporting a hit can change. Vulkan requires it, and Slang 2026.12 forgets.
pub(super) fn mark_volatile(module: &mut Module, stage: Stage) {
    use BuiltIn::*;
    for input in module.variables(StorageClass::Input) {
        let changes = match module.built_in(input) {
            Some(RayTmaxKHR) => stage == Stage::Intersection,
            Some(SubgroupSize | SubgroupLocalInvocationId | SubgroupEqMask) => stage.is_ray_tracing(),
            Some(SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask) => stage.is_ray_tracing(),
            _ => false,
        };
        if changes {
            module.decorate(input, Decoration::Volatile, None);
        }
    }
}

/// Fills in the interface of `entry`. Later passes keep its traces, in their order.
pub(super) fn reflect(module: &mut Module, entry: &mut EntryPoint) {
    let mut problems = Vec::new();
    let mut type_of = |variable: Id| {
        let ty = convert(module, module.pointee(variable));
        let refusal = |problem| format!("a ray's payload or a hit's attributes {problem}");
        ty.map_err(|problem| problems.push(module.refusal(module.first_use(variable), refusal(problem)))).ok()
    };
    let [payloads, attributes] =
        [StorageClass::IncomingRayPayloadKHR, StorageClass::HitAttributeKHR].map(|class| module.used_variables(class));
    entry.rays.payload = payloads.first().and_then(|&variable| type_of(variable));
    entry.rays.attributes = attributes.first().and_then(|&variable| type_of(variable));
    for trace in module.code().filter(|inst| inst.op == Op::TraceRayKHR) {
        let [flags, ray_type, miss] =
            [operand::FLAGS, operand::RAY_TYPE, operand::MISS].map(|index| module.value(trace.arg(index)));
        let payload = type_of(trace.arg(operand::PAYLOAD));
        entry.rays.traces.extend(payload.map(|payload| Trace { payload, flags, ray_type, miss }));
    }
    if let Some(&second) = attributes.get(1) {
        let problem = format!("`{}` reports attributes of two types. Give every `ReportHit` the same", entry.name);
        problems.push(module.refusal(module.first_use(second), problem));
    }
    for call in module.code().filter(|inst| inst.op == Op::ExecuteCallableKHR) {
        problems.push(module.refusal(call.line, "`CallShader` is not offered. Call a function"));
    }
    module.report_all(problems);
}

/// A type that has no layout in memory.
fn convert(module: &Module, ty: Id) -> Result<Type, String> {
    let scalar = || if module.ty(module.scalar(ty)) == Ty::Bool { Ok(Scalar::Bool) } else { number(module, ty) };
    Ok(match module.ty(ty) {
        Ty::Vector(_, lanes) => Type::Vector(scalar()?, lanes),
        // Slang's rows are SPIR-V's columns.
        Ty::Matrix(row, rows) => Type::Matrix { scalar: scalar()?, rows, columns: module.lanes(row) },
        Ty::Array(element, length) => {
            let length = module.value(length).ok_or("holds an array whose length is a specialization constant")?;
            Type::Array(Box::new(convert(module, element)?), length)
        }
        Ty::Struct(members) => {
            let field = |(index, member)| Ok((module.name(ty, Some(index)), convert(module, member)?));
            Type::structure(module.name(ty, None), (0..).zip(members).map(field).collect::<Result<_, String>>()?)
        }
        Ty::Pointer(..) => Type::Pointer,
        _ => Type::Scalar(scalar()?),
    })
}

/// Checks each ray and each hit that is reported or committed, and starts payloads and attributes as zeros.
pub(super) fn guard(module: &mut Module, checks: Checks, stage: Stage) {
    let generates = module.code().any(|inst| inst.op == Op::RayQueryGenerateIntersectionKHR);
    let mut ends = HashMap::new();
    let attributes =
        module.used_variables(StorageClass::HitAttributeKHR).pop().filter(|_| stage == Stage::Intersection);
    module.rewrite(|module, mut inst| {
        match inst.op {
            Op::TraceRayKHR => mend_ray(module, checks, &mut inst, operand::FLAGS, operand::ORIGIN),
            Op::RayQueryInitializeKHR => {
                mend_ray(module, checks, &mut inst, 2, 4);
                if generates && module.def(inst.arg(0)).op == Op::Variable {
                    let (float, far) = (module.float(), inst.arg(7));
                    let end =
                        *ends.entry(inst.arg(0)).or_insert_with(|| module.variable(StorageClass::Function, float));
                    module.effect(Op::Store, &[end, far]);
                }
            }
            Op::RayQueryGenerateIntersectionKHR if checks.arithmetic => {
                let valid = can_commit(module, &inst, ends.get(&inst.arg(0)).copied());
                return module.guard(valid, vec![inst]);
            }
            Op::ReportIntersectionKHR if checks.arithmetic => {
                // A distance outside the ray's range is rejected, and no range has a negative one.
                let (distance, kind) = (inst.arg(0), inst.arg(1));
                let is_number = module.compare(Op::FOrdEqual, distance, distance);
                let outside = module.constant(module.type_of(distance), (-1_f32).to_bits().into());
                inst.set(0, module.select(is_number, distance, outside));
                inst.set(1, module.immediate(Op::BitwiseAnd, kind, 127));
            }
            _ => {}
        }
        module.push(inst);
    });

    let mut unset = module.used_variables(StorageClass::RayPayloadKHR);
    unset.extend(attributes);
    if checks.zeroing && !unset.is_empty() {
        // These classes take no initializer.
        module.prepend(|module| {
            for variable in unset {
                let zero = module.zero(module.pointee(variable));
                module.effect(Op::Store, &[variable, zero]);
            }
        });
    }
}

/// A ray hits nothing if its numbers are not finite, its range is negative or backwards, or its flags disagree.
///
/// `flags` and `origin` are the positions of those operands. The mask follows the first, and the other numbers the second.
fn mend_ray(module: &mut Module, checks: Checks, inst: &mut Inst, flags: usize, origin: usize) {
    let known = module.value(inst.arg(flags));
    if known.is_none_or(|bits| bits & SKIPS.bits() != 0) {
        module.capabilities.insert(Capability::RayTraversalPrimitiveCullingKHR);
    }
    let disagree = |&bits: &u32| bits >= UNKNOWN || EXCLUSIVE.iter().any(|set| (bits & set.bits()).count_ones() > 1);
    if let Some(bits) = known.filter(disagree) {
        module.report(inst.line, format!("the ray flags {bits:#x} do not go together"));
    }
    if !checks.arithmetic {
        return;
    }
    let [start, near, direction, far] = [0, 1, 2, 3].map(|index| inst.arg(origin + index));
    let finite = [start, direction].map(|vector| {
        let size = module.extended(Glsl::FAbs, module.type_of(vector), &[vector]);
        module.compare_to(Op::FOrdLessThan, size, f32::INFINITY.to_bits().into())
    });
    let ordered =
        [module.compare_to(Op::FOrdGreaterThanEqual, near, 0), module.compare(Op::FOrdLessThanEqual, near, far)];
    let mut conditions = [finite, ordered].concat();
    if known.is_none() {
        conditions.push(module.compare_to(Op::ULessThan, inst.arg(flags), UNKNOWN.into()));
        for set in EXCLUSIVE {
            let chosen = module.immediate(Op::BitwiseAnd, inst.arg(flags), set.bits().into());
            let count = module.op(Op::BitCount, module.type_of(chosen), &[chosen]);
            conditions.push(module.compare_to(Op::ULessThanEqual, count, 1));
        }
    }
    let valid = module.all_of(&conditions);
    let zeros = (flags + usize::from(known.is_some())..=flags + 1).map(|index| (index, 0));
    for (index, bits) in zeros.chain((origin..origin + 4).map(|index| (index, 1_f32.to_bits()))) {
        let harmless = module.constant(module.type_of(inst.arg(index)), bits.into());
        inst.set(index, module.select(valid, inst.arg(index), harmless));
    }
}

/// Whether a query is at a box, and the hit that it is given lies between the start of its ray and its nearest hit.
/// With no hit yet, the variable `end` holds the end of the ray.
fn can_commit(module: &mut Module, inst: &Inst, end: Option<Id>) -> Id {
    let (query, distance, uint, float) = (inst.arg(0), inst.arg(1), module.words(1), module.float());
    let [candidate, committed] = [
        RayQueryIntersection::RayQueryCandidateIntersectionKHR,
        RayQueryIntersection::RayQueryCommittedIntersectionKHR,
    ]
    .map(|which| module.uint(which as u32));
    let [at, found] =
        [candidate, committed].map(|which| module.op(Op::RayQueryGetIntersectionTypeKHR, uint, &[query, which]));
    let nearest = |module: &mut Module| module.op(Op::RayQueryGetIntersectionTKHR, float, &[query, committed]);
    let far = match end {
        Some(end) => {
            let (end, has_hit) = (module.load(end), module.compare_to(Op::INotEqual, found, 0));
            module.choose(has_hit, end, nearest)
        }
        None => nearest(module),
    };
    let near = module.op(Op::RayQueryGetRayTMinKHR, float, &[query]);
    let a_box = RayQueryCandidateIntersectionType::RayQueryCandidateIntersectionAABBKHR as u64;
    let conditions = [
        module.compare_to(Op::IEqual, at, a_box),
        module.compare(Op::FOrdLessThanEqual, near, distance),
        module.compare(Op::FOrdLessThanEqual, distance, far),
    ];
    module.all_of(&conditions)
}
