//! SPIR-V from any compiler but our own Slang: from a file, from glslang or from naga.

use std::collections::{HashMap, HashSet};

use halcyte_hal::Stage;
use rspirv::spirv::{ExecutionMode, ExecutionModel};

use super::{Output, optimize};
use crate::slang::SpirvTools;
use crate::spirv::{Binary, BuiltIn, Decoration, Glsl, Id, Inst, Module, Op, Operand, Ty};
use crate::{Constant, EntryPoint, Value};

/// The extensions that are kept. Any other that matters declares a capability too, which is refused.
const EXTENSIONS: &[&str] = &[
    "SPV_KHR_non_semantic_info",
    "SPV_EXT_mesh_shader",
    "SPV_EXT_shader_viewport_index_layer",
    "SPV_KHR_fragment_shader_barycentric",
    "SPV_KHR_fragment_shading_rate",
    "SPV_KHR_ray_query",
    "SPV_KHR_cooperative_matrix",
    "SPV_NV_cooperative_matrix2",
    "SPV_NV_tensor_addressing",
    "SPV_KHR_bfloat16",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_image_int64",
];

/// Adds a file's SPIR-V, of which nothing is known.
pub(super) fn add_foreign(output: &mut Output<'_>, tools: &SpirvTools) {
    let mut bytes = output.analysis.sources.binary.to_vec();
    if bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_be_bytes()) {
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    if !bytes.len().is_multiple_of(4) || !tools.is_valid(&bytes) {
        return output.diagnostics.push("it is not valid SPIR-V for Vulkan".into());
    }
    add(output, &bytes, |module| optimize(tools, &module));
}

/// Adds each entry point of a valid module.
pub(super) fn add(output: &mut Output<'_>, bytes: &[u8], inline: impl Fn(Module) -> Result<Module, String>) {
    let mut whole = match read(bytes) {
        Ok(module) => module,
        Err(problem) => return output.problems.push(problem),
    };
    add_constants(&mut whole, &mut output.analysis.contents.constants);
    for (index, declaration) in whole.header.iter().enumerate().filter(|(_, inst)| inst.op == Op::EntryPoint) {
        let [Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..] = &declaration.args[..] else {
            continue;
        };
        let stage = match model {
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::TaskEXT => Stage::Task,
            ExecutionModel::MeshEXT => Stage::Mesh,
            _ => {
                output.skipped.push(name.clone());
                continue;
            }
        };
        if output.settings.wants(name, stage) {
            output.caller.begin_entry(name);
            let mut module = whole.clone();
            module.keep_entry(index);
            let entry = EntryPoint { by_name: true, ..EntryPoint::new(name, stage) };
            output.add(entry, module, None, |module| {
                let mut module = inline(module)?;
                module.strip_layouts();
                end_reachable_blocks(&mut module);
                Ok(module)
            });
        }
    }
}

fn read(bytes: &[u8]) -> Result<Module, String> {
    let mut binary = Binary::parse(bytes)?;
    binary.code = without_debug_info(&binary.code);
    if binary.code.iter().any(|inst| inst.op == Op::DecorationGroup) {
        return Err(
            "it has decoration groups, which are not offered. `spirv-opt --flatten-decorations` removes them".into()
        );
    }
    let mut module = Module::new(&binary)?;
    module.upgrade();
    module.extensions.retain(|name| EXTENSIONS.contains(&name.as_str()));
    module.retain_notes(|note| {
        let dropped = [Decoration::RelaxedPrecision, Decoration::NonUniform].map(Operand::Decoration);
        matches!(note.op, Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate)
            && !note.args.iter().any(|arg| dropped.contains(arg))
    });
    // The instruction that markers borrow must never come from outside.
    let is_unknown = |inst: &&Inst| {
        inst.op == Op::ExtInst && !module.is_print(inst) && module.glsl(inst).is_none_or(|op| op == Glsl::IMix)
    };
    if let Some(inst) = module.code().find(is_unknown) {
        return Err(format!(
            "it uses instruction {} of `{}`, which is not offered",
            inst.arg(1),
            module.string(inst.arg(0))
        ));
    }
    declare_workgroup_size(&mut module);
    Ok(module)
}

/// Keeps only the lines of the non-semantic instructions, and `printf`.
fn without_debug_info(code: &[Inst]) -> Vec<Inst> {
    const DEBUG_LINE: u32 = 103;
    let defs: HashMap<Id, &Inst> = code.iter().map(|inst| (inst.id, inst)).collect();
    let operand = |id: Id, index| defs.get(&id).map_or(0, |def| def.arg(index));
    let keep = |inst: &Inst| {
        let set = defs.get(&inst.arg(0)).filter(|_| matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR));
        match set.and_then(|set| set.args.first()) {
            Some(Operand::LiteralString(set))
                if set.starts_with("NonSemantic.") && set != "NonSemantic.DebugPrintf" =>
            {
                let [number, column] = [operand(inst.arg(3), 0), 0].map(Operand::LiteralBit32);
                let (file, is_line) = (operand(inst.arg(2), 2), set.contains("DebugInfo") && inst.arg(1) == DEBUG_LINE);
                let is_named = defs.get(&file).is_some_and(|file| file.op == Op::String);
                (is_line && is_named).then(|| Inst::new(Op::Line, 0, 0, vec![Operand::IdRef(file), number, column]))
            }
            _ => Some(inst.clone()),
        }
    };
    code.iter().filter_map(keep).collect()
}

/// The constant `WorkgroupSize` overrides the execution mode, which is all that the other passes read.
fn declare_workgroup_size(module: &mut Module) {
    let composites = [Op::ConstantComposite, Op::SpecConstantComposite].map(|op| module.all(op)).concat();
    let Some(size) = composites.iter().find(|size| module.built_in(size.id) == Some(BuiltIn::WorkgroupSize)) else {
        return;
    };
    module.undecorate(size.id, Decoration::BuiltIn);
    let sizes = [ExecutionMode::LocalSize, ExecutionMode::LocalSizeId].map(Operand::ExecutionMode);
    module.header.retain(|inst| !inst.args.iter().any(|arg| sizes.contains(arg)));
    let models =
        [ExecutionModel::GLCompute, ExecutionModel::TaskEXT, ExecutionModel::MeshEXT].map(Operand::ExecutionModel);
    let mode = |entry: &Inst| {
        Inst::new(Op::ExecutionModeId, 0, 0, [&[entry.args[1].clone(), sizes[1].clone()], &size.args[..]].concat())
    };
    let modes: Vec<_> = module.header.iter().filter(|inst| models.contains(&inst.args[0])).map(mode).collect();
    module.header.extend(modes);
}

/// A constant with no name goes by its id, or by the axis of the workgroup that it sizes. One of another width than 32
/// bits keeps its default.
fn add_constants(module: &mut Module, constants: &mut Vec<Constant>) {
    let (mut found, sides) = (module.spec_ids(), module.mode(ExecutionMode::LocalSizeId).unwrap_or_default());
    found.sort_by_key(|&(id, number)| (number, module.name(id, None).is_empty(), !sides.contains(&id), id));
    for (id, number) in found {
        let like = match module.ty(module.type_of(id)) {
            Ty::Bool => Value::Bool(false),
            Ty::Int { bits: 32, signed: false } => Value::U32(0),
            Ty::Int { bits: 32, signed: true } => Value::I32(0),
            Ty::Float { bits: 32 } => Value::F32(0.0),
            _ => {
                module.undecorate(id, Decoration::SpecId);
                module.define(Inst { op: Op::Constant, ..module.def(id).clone() });
                continue;
            }
        };
        let name = match (module.name(id, None), sides.iter().position(|&side| side == id)) {
            (name, _) if !name.is_empty() && constants.iter().all(|other| other.name != name) => name.into(),
            (_, Some(axis)) => format!("local_size_{}", ["x", "y", "z"][axis]),
            _ => format!("constant{number}"),
        };
        let constant = Constant { name, id: number, default: like.with_bits(module.evaluate(id).unwrap_or(0)) };
        constants.extend(constants.iter().all(|other| other.id != number).then_some(constant));
    }
}

/// A driver may do anything once a thread gets to an `OpUnreachable`, so that becomes a return.
fn end_reachable_blocks(module: &mut Module) {
    let targets: HashSet<_> = module
        .functions
        .iter()
        .flat_map(|function| &function.blocks)
        .filter_map(|block| block.code.last())
        .flat_map(Inst::ids)
        .collect();
    for block in module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks)
        .filter(|block| targets.contains(&block.label))
    {
        block
            .code
            .last_mut()
            .filter(|last| last.op == Op::Unreachable)
            .into_iter()
            .for_each(|last| last.op = Op::Return);
    }
}
