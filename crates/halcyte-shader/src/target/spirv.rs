//! SPIR-V, for Vulkan.

use std::collections::HashMap;

use halcyte_hal::{Features, abi};
use rspirv::spirv::{ExecutionMode, ImageFormat};

use super::arguments::{self, Batch};
use super::packed::Formats;
use super::{Job, Move, Target, matrices};
use crate::spirv::{Binary, Capability, Decoration, Id, Inst, Marked, Marker, Module, Op, Operand, StorageClass};
use crate::{Code, EntryPoint, Result, harden};

pub(super) struct SpirV;

impl Target for SpirV {
    fn bakes_constants(&self, _compiled: &[u8]) -> bool {
        false
    }

    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>> {
        Ok(lower(job.module("Vulkan", Features::empty())?, job.entry, job.batched, job.packed))
    }

    /// Constants become the module's defaults, so a backend has none to pass.
    fn finish(&self, code: &mut Code, moves: &[Move]) -> Result<(), String> {
        let mut binary = Binary::parse(&code.bytes)?;
        let mut module = Module::new(&binary)?;
        module.set_constants(&std::mem::take(&mut code.constants))?;
        // The one entry point of a module may have another name there, such as `main`.
        let entries: Vec<_> = module.header.iter().filter(|inst| inst.op == Op::EntryPoint).collect();
        if let [Inst { args, .. }] = entries[..]
            && let Some(Operand::LiteralString(name)) = args.get(2)
        {
            code.entry.clone_from(name);
        }
        binary.code.retain_mut(|inst| {
            match (inst.op, &inst.args[..]) {
                // Slang code in a bundle may declare these, and use none.
                (
                    _,
                    [
                        Operand::Capability(
                            Capability::SampledBuffer | Capability::InputAttachment | Capability::SampledRect,
                        ),
                    ],
                ) => return false,
                (
                    Op::Decorate,
                    &[
                        Operand::IdRef(input),
                        Operand::Decoration(Decoration::Location),
                        Operand::LiteralBit32(location),
                    ],
                ) if module.class_of(input) == Some(StorageClass::Input) => {
                    inst.args[2] = Operand::LiteralBit32(Move::apply(moves, location));
                }
                // Slang declares it for the handle of a ray query too, and a device may have only those.
                (Op::Extension, [Operand::LiteralString(name)]) => {
                    return name != "SPV_KHR_ray_tracing" || module.capabilities.contains(&Capability::RayTracingKHR);
                }
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                    *inst = module.def(inst.id).clone()
                }
                (_, [entry, Operand::ExecutionMode(ExecutionMode::LocalSizeId), ..]) => {
                    let mode = [entry.clone(), Operand::ExecutionMode(ExecutionMode::LocalSize)];
                    let args = mode.into_iter().chain(code.workgroup_size.map(Operand::LiteralBit32));
                    *inst = Inst::new(Op::ExecutionMode, 0, 0, args.collect());
                }
                _ => {}
            }
            true
        });
        // A Vulkan driver may do anything with a shader that has too much.
        [code.workgroup_memory, code.payload_size] = [StorageClass::Workgroup, StorageClass::TaskPayloadWorkgroupEXT]
            .map(|class| {
                Some(
                    module
                        .variables(class)
                        .iter()
                        .map(|&id| module.size(module.pointee(id)))
                        .fold(0, u64::saturating_add),
                )
            });
        code.matrices = matrices::uses(&module);
        code.bytes = binary.to_bytes();
        Ok(())
    }
}

/// The code that bundles hold.
pub(crate) fn lower(mut module: Module, entry: &EntryPoint, batched: bool, packed: bool) -> Vec<u8> {
    super::coherence::declare_in_spirv(&mut module);
    arguments::lower(&mut module, entry, batched.then_some(Batch::Varying), packed.then_some(Formats::Specialized));
    harden::guard_formats(&mut module);
    let mut bindings = Bindings::default();
    module.rewrite(|module, mut inst| {
        match (module.marker(&inst), inst.op) {
            (Some(Marked { kind: Marker::Address, a, .. }), _) => {
                (inst.op, inst.args) = (Op::Bitcast, vec![Operand::IdRef(a)])
            }
            (Some(marked), _) => {
                let value = bindings.look_up(module, inst.ty, marked);
                return module.alias(inst.id, value);
            }
            (_, Op::SampledImage) => {
                inst.ty = module.global(Op::TypeSampledImage, 0, vec![Operand::IdRef(module.type_of(inst.arg(0)))]);
                module.decorate(inst.id, Decoration::NonUniform, None);
            }
            (_, Op::ImageTexelPointer) => {
                inst.set(0, bindings.with_format(module, inst.arg(0)));
                module.decorate(inst.id, Decoration::NonUniform, None);
            }
            (_, Op::ImageRead) => drop(module.capabilities.insert(Capability::StorageImageReadWithoutFormat)),
            (_, Op::ImageWrite) => drop(module.capabilities.insert(Capability::StorageImageWriteWithoutFormat)),
            _ => {}
        }
        module.push(inst);
    });
    // An image that has atomics is then reached through two variables.
    if module.code().any(|inst| inst.op == Op::ImageTexelPointer) {
        for &variable in bindings.0.values() {
            if module.decoration(variable, Decoration::Binding) == Some(abi::spirv::STORAGE_IMAGES) {
                module.decorate(variable, Decoration::Aliased, None);
            }
        }
    }
    module.to_bytes(false)
}

/// The split form of a compute shader, from the code that bundles hold. It needs no compiler.
pub(crate) fn split(usual: &[u8]) -> Result<Vec<u8>, String> {
    const VERSION_1_6: [u8; 4] = [0, 6, 1, 0];
    let mut module = Module::parse(usual)?;
    let entries = module.header.iter().filter(|inst| inst.op == Op::EntryPoint).count();
    if usual[4..8] != VERSION_1_6 || entries != 1 || !super::split::is_possible(&module) {
        return Err("its code was made elsewhere, or by an early release, and has no split form".into());
    }
    super::split::lower(&mut module);
    module.rewrite(|module, mut inst| {
        if let Some(address) = module.marker(&inst) {
            (inst.op, inst.args) = (Op::Bitcast, vec![Operand::IdRef(address.a)]);
        }
        module.push(inst);
    });
    Ok(module.to_bytes(false))
}

/// The variables of descriptor set 0, by the type of their elements. Those of one kind share a binding.
#[derive(Default)]
struct Bindings(HashMap<Id, Id>);

impl Bindings {
    fn look_up(&mut self, module: &mut Module, ty: Id, marked: Marked) -> Id {
        let mut def = module.def(ty).clone();
        let (binding, capability) = match def.op {
            Op::TypeAccelerationStructureKHR => {
                return module.op(Op::ConvertUToAccelerationStructureKHR, ty, &[marked.a]);
            }
            Op::TypeSampler => (abi::spirv::SAMPLERS, Capability::SampledImageArrayNonUniformIndexing),
            Op::TypeImage if def.arg(5) == 2 => {
                (abi::spirv::STORAGE_IMAGES, Capability::StorageImageArrayNonUniformIndexing)
            }
            Op::TypeImage => (abi::spirv::SAMPLED_IMAGES, Capability::SampledImageArrayNonUniformIndexing),
            _ => {
                let (table, member) = (self.variable(module, ty, abi::spirv::SLOT_TABLE), module.uint(0));
                let pointer = module.chain(table, &[member, marked.a]);
                return module.load(pointer);
            }
        };
        // Slang guesses a format for a type that says `unorm`, and a handle may be of any. Only one has 64-bit texels.
        let is_wide = module.bits(def.arg(0)) == 64;
        if let Some(format) = def.args.get_mut(6) {
            *format = Operand::ImageFormat(if is_wide { ImageFormat::R64ui } else { ImageFormat::Unknown });
        }
        module.capabilities.extend([capability, Capability::RuntimeDescriptorArray, Capability::ShaderNonUniform]);
        let ty = module.global(def.op, 0, def.args);
        let (array, index) = (self.variable(module, ty, binding), module.extract(marked.a, 0));
        let pointer = module.chain(array, &[index]);
        let resource = module.load(pointer);
        [index, pointer, resource].into_iter().for_each(|id| module.decorate(id, Decoration::NonUniform, None));
        resource
    }

    /// A pointer to a storage image that has been looked up, whose type names its format as an atomic needs.
    fn with_format(&mut self, module: &mut Module, image: Id) -> Id {
        let (index, mut def) = (module.def(module.def(image).arg(0)).arg(1), module.def(module.type_of(image)).clone());
        if module.bits(def.arg(0)) == 32 {
            let format = if module.is_signed(def.arg(0)) { ImageFormat::R32i } else { ImageFormat::R32ui };
            def.args[6] = Operand::ImageFormat(format);
        }
        let ty = module.global(def.op, 0, def.args);
        let array = self.variable(module, ty, abi::spirv::STORAGE_IMAGES);
        let pointer = module.chain(array, &[index]);
        module.decorate(pointer, Decoration::NonUniform, None);
        pointer
    }

    fn variable(&mut self, module: &mut Module, element: Id, binding: u32) -> Id {
        *self.0.entry(element).or_insert_with(|| {
            let array = module.declare(Op::TypeRuntimeArray, 0, vec![Operand::IdRef(element)]);
            let variable = if binding == abi::spirv::SLOT_TABLE {
                module.decorate(array, Decoration::ArrayStride, Some(size_of::<abi::Slot>() as u32));
                let table = module.block(StorageClass::StorageBuffer, &[(array, 0)]);
                module.decorate(table, Decoration::NonWritable, None);
                table
            } else {
                module.variable(StorageClass::UniformConstant, array)
            };
            module.decorate(variable, Decoration::DescriptorSet, Some(0));
            module.decorate(variable, Decoration::Binding, Some(binding));
            variable
        })
    }
}
