//! Textures, samplers and acceleration structures: how they are passed around, and what is checked where they are used.

use std::collections::HashMap;

use halcyte_hal::abi;
use rspirv::spirv::{Dim, ImageOperands};

use super::{Checks, debug};
use crate::report::FaultKind;
use crate::spirv::{Capability, Id, Inst, Marked, Marker, Module, Op, Operand, StorageClass};

/// Makes every value of a resource's type its handle, and looks the resource up where it is used.
///
/// No target can keep a resource in an array or choose between two, and all can do so with a pair of words. A sampled
/// image becomes a struct of two handles.
pub(super) fn pass_as_handles(module: &mut Module, checks: Checks) {
    let mut real_types = HashMap::new();
    for def in [Op::TypeImage, Op::TypeSampler, Op::TypeAccelerationStructureKHR].map(|op| module.all(op)).concat() {
        let handle = module.words(2);
        module.define(Inst::new(Op::TypeStruct, 0, def.id, vec![Operand::IdRef(handle)]));
        real_types.insert(def.id, module.global(def.op, 0, def.args));
    }
    for def in module.all(Op::TypeSampledImage) {
        let sampler = module
            .all(Op::TypeSampler)
            .first()
            .and_then(|real| real_types.iter().find(|pair| *pair.1 == real.id))
            .map(|pair| *pair.0);
        module.define(Inst::new(Op::TypeStruct, 0, def.id, def.ids().chain(sampler).map(Operand::IdRef).collect()));
    }
    let nothing = module.uint(0);
    let look_up = |module: &mut Module, value: Id, compares: bool, texture: Option<Id>| {
        let (ty, handle) = (real_types[&module.type_of(value)], module.extract(value, 0));
        let texture = texture.filter(|_| checks.textures).map_or(nothing, |texture| module.extract(texture, 0));
        module.mark(Marker::Resource, compares, ty, [handle, texture])
    };
    module.rewrite(|module, mut inst| {
        let operand = usize::from(inst.op == Op::RayQueryInitializeKHR);
        match (inst.op, module.marker(&inst)) {
            (_, Some(Marked { kind: Marker::Resource, a, .. })) => {
                if !real_types.contains_key(&inst.ty) {
                    module.report(
                        inst.line,
                        "this uses the handle of a buffer or of a combined sampler. Use a span, or two handles",
                    );
                }
                (inst.op, inst.args) = (Op::CompositeConstruct, vec![Operand::IdRef(a)]);
            }
            (Op::SampledImage, _) => inst.op = Op::CompositeConstruct,
            (Op::Image, _) => {
                (inst.op, inst.args) = (Op::CompositeExtract, vec![inst.args[0].clone(), Operand::LiteralBit32(0)])
            }
            (op, _) if !matches!(op, Op::RayQueryInitializeKHR | Op::TraceRayKHR) && !inst.takes_texture() => {}
            _ if inst.is_image() && module.count(module.type_of(inst.arg(0))) == 2 => {
                let pair = module.def(inst.arg(0)).clone();
                let [texture, sampler] = [0, 1].map(|index| {
                    if pair.op == Op::CompositeConstruct {
                        pair.arg(index as usize)
                    } else {
                        module.extract(pair.id, index)
                    }
                });
                let image = look_up(module, texture, false, None);
                let sampler = look_up(module, sampler, inst.compares(), Some(texture));
                let ty = module.global(Op::TypeSampledImage, 0, vec![Operand::IdRef(module.type_of(image))]);
                inst.set(0, module.op(Op::SampledImage, ty, &[image, sampler]));
            }
            _ if real_types.contains_key(&module.type_of(inst.arg(operand))) => {
                inst.set(operand, look_up(module, inst.arg(operand), false, None));
            }
            _ => {}
        }
        module.push(inst);
    });
}

/// A mip or a sample that does not exist reads as zero, and has a size of zero.
pub(super) fn guard_levels(module: &mut Module, checks: Checks) {
    module.rewrite(|module, inst| {
        let checked = match (inst.op, inst.image_operand(ImageOperands::LOD)) {
            (Op::ImageQuerySizeLod, _) => Some((inst.arg(1), Op::ImageQueryLevels)),
            (Op::ImageFetch, Some(level)) => Some((level, Op::ImageQueryLevels)),
            _ => inst.image_operand(ImageOperands::SAMPLE).map(|sample| (sample, Op::ImageQuerySamples)),
        };
        let Some((index, query)) = checked.filter(|(index, _)| module.value(*index) != Some(0)) else {
            return module.push(inst);
        };
        module.capabilities.insert(Capability::ImageQuery);
        let (uint, index) = (module.words(1), module.word_of(index));
        let count = module.op(query, uint, &[inst.arg(0)]);
        let exists = module.compare(Op::ULessThan, index, count);
        debug::expect(module, checks, exists, FaultKind::Level, [index, count]);
        module.guard(exists, vec![inst]);
    });
}

/// Outside a texture, an atomic does nothing and gives zero. No API promises both.
pub(super) fn guard_atomics(module: &mut Module) {
    module.rewrite(|module, inst| {
        if !inst.is_atomic() || module.class_of(inst.arg(0)) != Some(StorageClass::Image) {
            return module.push(inst);
        }
        module.capabilities.insert(Capability::ImageQuery);
        let texel = module.def(module.root(inst.arg(0)).0).clone();
        let inside = is_inside(module, &texel);
        module.guard(inside, vec![inst]);
    });
}

/// Whether the texel that an instruction names exists.
fn is_inside(module: &mut Module, inst: &Inst) -> Id {
    let (image, ty) = (inst.arg(0), module.words(module.lanes(module.type_of(inst.arg(1)))));
    let size = match inst.image_operand(ImageOperands::LOD) {
        Some(level) => module.op(Op::ImageQuerySizeLod, ty, &[image, level]),
        None => module.op(Op::ImageQuerySize, ty, &[image]),
    };
    let inside = module.compare(Op::ULessThan, inst.arg(1), size);
    module.all_of(&[inside])
}

/// Outside a texture, reads give zero and writes do nothing. Vulkan and Direct3D see to that themselves.
///
/// It also adds each offset to the coordinates.
pub(crate) fn guard_texels(module: &mut Module) {
    module.rewrite(|module, mut inst| {
        if !matches!(inst.op, Op::ImageFetch | Op::ImageRead | Op::ImageWrite) {
            return module.push(inst);
        }
        let def = module.def(module.type_of(inst.arg(0)));
        let axes = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D].iter().position(|&dim| dim as u32 == def.arg(1));
        let (axes, arrayed) = (axes.unwrap_or(1) as u32 + 1, def.arg(3));
        if let Some(offset) = inst.offset() {
            let mut lanes = vec![offset];
            lanes.extend((arrayed == 1).then(|| module.null(module.scalar(module.type_of(offset)))));
            let widened = module.vector(module.scalar(module.type_of(offset)), axes + arrayed);
            let offset = if arrayed == 1 { module.op(Op::CompositeConstruct, widened, &lanes) } else { offset };
            inst.set(1, module.binary(Op::IAdd, inst.arg(1), offset));
        }
        let inside = is_inside(module, &inst);
        module.guard(inside, vec![inst]);
    });
}

/// Follows the flags in the high word of a texture's handle. Without the filter that a sampler has, it is sampled with
/// the sampler's unfiltered twin, and a comparison with colour gives zero.
pub(crate) fn guard_formats(module: &mut Module) {
    let test_flag = |module: &mut Module, test: Op, texture: Id, flag: Id| {
        let flags = module.extract(texture, 1);
        let masked = module.binary(Op::BitwiseAnd, flags, flag);
        module.compare_to(test, masked, 0)
    };
    let checked = |module: &Module, sampler: Id| {
        module.marker_of(sampler, Marker::Resource).filter(|marked| module.lanes(module.type_of(marked.b)) == 2)
    };
    module.rewrite(|module, mut inst| {
        if let Some(Marked { a: sampler, b: texture, flag: false, .. }) = checked(module, inst.id) {
            let [usual, high] = [0, 1].map(|index| module.extract(sampler, index));
            let twin = module.immediate(Op::BitwiseAnd, high, abi::handle::TWIN.into());
            let least = abi::handle::PRESENT | abi::handle::REDUCES;
            let reduces = module.compare_to(Op::UGreaterThanEqual, high, least.into());
            let flags = [abi::handle::UNREDUCIBLE, abi::handle::UNFILTERABLE].map(|flag| module.uint(flag));
            let flag = module.select(reduces, flags[0], flags[1]);
            let unfilterable = test_flag(module, Op::INotEqual, texture, flag);
            let index = module.select(unfilterable, twin, usual);
            inst.set(3, module.gather(&[index, high]));
        } else if inst.compares()
            && let sampled = module.def(inst.arg(0)).clone()
            && let Some(Marked { b: texture, .. }) = checked(module, sampled.arg(1))
        {
            let color = module.uint(abi::handle::COLOR);
            let is_depth = test_flag(module, Op::IEqual, texture, color);
            let (id, zero) = (inst.id, module.null(inst.ty));
            // An `OpSampledImage` must be in the block that uses it.
            let value = module.choose(is_depth, zero, |module| {
                inst.set(0, module.push_copy(sampled));
                module.push_copy(inst)
            });
            return module.alias(id, value);
        }
        module.push(inst);
    });
    module.remove_dead_code();
}
