//! What must happen before the optimiser runs.

use rspirv::spirv::FunctionControl;

use super::Options;
use crate::spirv::{
    Capability, Decoration, Glsl, Id, Inst, Marker, Module, Op, Operand, Refusal, StorageClass, split, to_bytes,
    to_words,
};

/// The stride of a span's elements, and what its address is a multiple of, given their size and their own alignment.
pub(super) fn layout(stride: u32, align: u32) -> [u32; 2] {
    [stride, [16, 8].into_iter().find(|wide| stride.is_multiple_of(*wide)).unwrap_or(align)]
}

/// The [`layout`] of the elements that a pointer of this type points to. An `Alignment` of that type says that their
/// span was made for other elements.
pub(super) fn element_layout(module: &Module, pointer: Id) -> [u32; 2] {
    let [stride, align] = layout(module.pointer_stride(pointer), module.align(module.def(pointer).arg(1)));
    [stride, module.decoration(pointer, Decoration::Alignment).unwrap_or(align)]
}

/// The same, as the constant that a marker takes.
pub(super) fn layout_constant(module: &mut Module, pointer: Id) -> Id {
    let layout = element_layout(module, pointer).map(|value| Operand::IdRef(module.uint(value)));
    let pair = module.words(2);
    module.global(Op::ConstantComposite, pair, layout.into())
}

/// To make a `bool` of a `double`, Slang 2026.12 compares it with a zero that lacks its second word, and so does not parse.
pub(super) fn widen_zeros(bytes: &[u8]) -> Vec<u8> {
    let words = to_words(bytes);
    let Some((header, code)) = split(&words) else { return bytes.into() };
    let (mut mended, mut double) = (header.to_vec(), 0);
    for inst in code {
        match (Op::from_u32(inst[0] & 0xffff), &inst[1..]) {
            (Some(Op::Constant), &[ty, id, 0]) if ty == double => mended.extend([inst[0] + (1 << 16), ty, id, 0, 0]),
            (op, operands) => {
                if let (Some(Op::TypeFloat), &[id, 64]) = (op, operands) {
                    double = id;
                }
                mended.extend(inst);
            }
        }
    }
    to_bytes(&mended)
}

/// Slang 2026.12 takes the `abs` of an unsigned number as if it had a sign.
pub(super) fn keep_unsigned(module: &mut Module) {
    module.rewrite(|module, inst| match module.glsl(&inst) {
        Some(Glsl::SAbs) if !module.is_signed(inst.ty) => module.alias(inst.id, inst.arg(2)),
        _ => module.push(inst),
    });
}

/// Gives the bits of the checks that the shader disables.
pub(super) fn run(module: &mut Module, options: Options) -> Result<u32, Refusal> {
    for function in &mut module.functions {
        function.head[0].args[0] = Operand::FunctionControl(FunctionControl::NONE);
    }
    // Slang 2026.12 forgets the capability that the modifier `sample` needs.
    let varyings = [StorageClass::Input, StorageClass::Output].map(|class| module.variables(class)).concat();
    if varyings.iter().any(|&varying| module.decoration(varying, Decoration::Sample).is_some()) {
        module.capabilities.insert(Capability::SampleRateShading);
    }
    let (mut disabled, mut merge) = (0, None);
    module.try_rewrite(|module, mut inst| {
        if module.is_print(&inst) && !options.debug {
            return Ok(());
        }
        // Nothing may come between a merge and its branch, whose condition may be lifted.
        if matches!(inst.op, Op::SelectionMerge | Op::LoopMerge) {
            merge = Some(inst);
            return Ok(());
        }
        if inst.op != Op::Phi {
            lift_expressions(module, &mut inst);
        }
        merge.take().into_iter().for_each(|merge| module.push(merge));
        match_signs(module, &mut inst);
        // Slang drops `precise`, so nothing tells which operations lead to such a variable.
        if options.precise && is_float_arithmetic(inst.op) {
            module.decorate(inst.id, Decoration::NoContraction, None);
        }
        let Some(marked) = module.marker(&inst) else {
            module.push(inst);
            return Ok(());
        };
        let pointer = module.type_of(marked.b);
        match marked.kind {
            Marker::Disable => match module.value(marked.a) {
                Some(bits) => disabled |= bits,
                None => return module.refuse(inst.line, "give `disableChecks` a constant"),
            },
            Marker::Stride | Marker::Alignment => {
                let value = module.uint(element_layout(module, pointer)[marked.kind as usize]);
                module.alias(inst.id, value);
            }
            Marker::Open | Marker::Seal => {
                inst.set(4, layout_constant(module, pointer));
                module.push(inst);
            }
            _ => module.push(inst),
        }
        Ok(())
    })?;
    Ok(disabled)
}

fn is_float_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FDiv | FRem | FMod | FNegate | Dot)
        || (VectorTimesScalar as u32..=OuterProduct as u32).contains(&(op as u32))
}

/// Gives operands the sign of the result. The optimiser replaces `x + 0` by `x` even if that has the other sign, and
/// such a sum is how compilers cast a specialization constant.
fn match_signs(module: &mut Module, inst: &mut Inst) {
    let operands = match inst.op {
        Op::IAdd | Op::ISub | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => 2,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => 1,
        _ => 0,
    };
    for index in 0..operands {
        inst.set(index, module.bitcast(inst.ty, inst.arg(index)));
    }
}

/// Computes expressions of specialization constants where they are used, so that they get the checks of any other.
fn lift_expressions(module: &mut Module, inst: &mut Inst) {
    for id in inst.args.iter_mut().filter_map(Operand::id_ref_any_mut) {
        let def = module.def(*id);
        let (op, operands) = match (def.op, def.args.split_first()) {
            (Op::SpecConstantOp, Some((Operand::LiteralSpecConstantOpInteger(op), operands))) => (*op, operands),
            (Op::SpecConstantComposite, _) => (Op::CompositeConstruct, &def.args[..]),
            _ => continue,
        };
        let mut lifted = Inst::new(op, def.ty, def.id, operands.into());
        lift_expressions(module, &mut lifted);
        match_signs(module, &mut lifted);
        *id = module.push_copy(lifted);
    }
}
