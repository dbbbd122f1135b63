//! The outputs that send a primitive to a layer and a viewport, and that set its shading rate.
//!
//! Vulkan leaves a value out of range undefined. Here a layer or a viewport that does not exist means the first, as in
//! Direct3D.

use halcyte_hal::MAX_VIEWPORTS;

use super::{Checks, debug};
use crate::report::FaultKind;
use crate::spirv::{BuiltIn, Capability, Decoration, Id, Module, Op, Operand, StorageClass};
use crate::target::LAYERS_CONSTANT;

/// Declares one capability for each of the layer and the viewport, if it is used. Compilers choose among several, some
/// of which stand for both, or for a geometry stage.
pub(super) fn declare(module: &mut Module) {
    use Capability::{MultiViewport, ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT};
    let variables = [module.variables(StorageClass::Output), module.used_variables(StorageClass::Input)].concat();
    module.extensions.remove("SPV_EXT_shader_viewport_index_layer");
    module.capabilities.retain(|capability| {
        !matches!(capability, MultiViewport | ShaderLayer | ShaderViewportIndex | ShaderViewportIndexLayerEXT)
    });
    for variable in variables {
        match module.built_in(variable) {
            Some(BuiltIn::Layer) => _ = module.capabilities.insert(ShaderLayer),
            Some(BuiltIn::ViewportIndex) => _ = module.capabilities.insert(ShaderViewportIndex),
            _ => {}
        }
    }
}

/// Keeps each value that is written in range. One that a vertex shader does not write is 0.
pub(super) fn guard(module: &mut Module, checks: Checks) {
    use BuiltIn::{Layer, PrimitiveShadingRateKHR, ViewportIndex};
    let mut outputs = module.variables(StorageClass::Output);
    outputs.retain(|&output| matches!(module.built_in(output), Some(Layer | ViewportIndex | PrimitiveShadingRateKHR)));
    if outputs.is_empty() || !checks.indices {
        return;
    }
    let uint = module.words(1);
    let layers = module.declare(Op::SpecConstant, uint, vec![Operand::LiteralBit32(u32::MAX)]);
    module.decorate(layers, Decoration::SpecId, Some(LAYERS_CONSTANT));
    let viewports = module.uint(MAX_VIEWPORTS as u32);
    module.rewrite(|module, mut inst| {
        let root = module.root(inst.arg(0)).0;
        if inst.op == Op::Store && outputs.contains(&root) {
            let ty = module.type_of(inst.arg(1));
            if module.count(ty) > 0 {
                module.report(inst.line, "write the layer, viewport or shading rate of one primitive at a time");
                return module.push(inst);
            }
            let value = module.word_of(inst.arg(1));
            let value = match module.built_in(root) {
                Some(Layer) => or_first(module, checks, value, layers),
                Some(ViewportIndex) => or_first(module, checks, value, viewports),
                _ => valid_rate(module, value),
            };
            inst.set(1, module.bitcast(ty, value));
        }
        module.push(inst);
    });
    outputs.retain(|&output| module.count(module.pointee(output)) == 0);
    module.prepend(|module| {
        for output in outputs {
            let zero = module.zero(module.pointee(output));
            module.effect(Op::Store, &[output, zero]);
        }
    });
}

fn or_first(module: &mut Module, checks: Checks, index: Id, count: Id) -> Id {
    let (exists, first) = (module.compare(Op::ULessThan, index, count), module.uint(0));
    debug::expect(module, checks, exists, FaultKind::Index, [index, count]);
    module.select(exists, index, first)
}

/// A rate has two bits for each axis, which hold the logarithm of at most 4 pixels.
fn valid_rate(module: &mut Module, rate: Id) -> Id {
    let [height, width] = [0, 2].map(|shift| {
        let (bits, most) = (module.immediate(Op::BitwiseAnd, rate, 3 << shift), module.uint(2 << shift));
        module.min(bits, most)
    });
    module.binary(Op::BitwiseOr, width, height)
}
