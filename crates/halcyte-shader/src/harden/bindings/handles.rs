//! Textures, samplers and acceleration structures as handles.
//!
//! An array of textures with no fixed length is a span of stored references. One sampler serves all of such an array.

use std::collections::{HashMap, HashSet};

use halcyte_hal::abi;
use rspirv::spirv::{Dim, ImageOperands};

use super::buffers::{VOLATILE, element_pointer, saturate};
use super::types::{Reflector, number};
use super::{Slot, arrays};
use crate::reflect::{TextureAccess, Type, ViewDimension};
use crate::spirv::{BuiltIn, Decoration, Flow, Id, Inst, Marker, Module, Op, Operand, StorageClass};

/// The name of the struct that stands for a combined image sampler.
pub(crate) const COMBINED: &str = "TextureAndSampler";

pub(super) struct Handles {
    slot: u32,
    /// For an array with no fixed length, the kind of its textures.
    unbounded: Option<u8>,
}

/// Whether each global sampler is used with a comparison, and whether it is used without.
pub(super) fn compared(module: &Module) -> HashMap<Id, [bool; 2]> {
    let (flow, mut found, mut seen) = (Flow::new(module), HashMap::<_, [bool; 2]>::new(), HashSet::new());
    let samples = |inst: &&Inst| inst.is_image() && !matches!(inst.op, Op::Image | Op::ImageQueryLod);
    let mut open: Vec<_> = module.code().filter(samples).map(|inst| (inst.arg(0), inst.compares())).collect();
    while let Some((id, compares)) = open.pop() {
        let def = module.def(id);
        match def.op {
            _ if !seen.insert((id, compares)) => {}
            Op::Load => open.push((module.root(def.arg(0)).0, compares)),
            Op::SampledImage => open.push((def.arg(1), compares)),
            Op::Variable if module.class_of(id) == Some(StorageClass::UniformConstant) => {
                found.entry(id).or_default()[usize::from(!compares)] = true;
            }
            Op::Variable => {
                open.extend(flow.uses(id).filter(|inst| inst.op == Op::Store).map(|inst| (inst.arg(1), compares)))
            }
            Op::Select => open.extend([1, 2].map(|index| (def.arg(index), compares))),
            Op::Phi | Op::CopyObject | Op::CompositeExtract | Op::CompositeConstruct | Op::CompositeInsert => {
                open.extend(def.ids().map(|id| (id, compares)));
            }
            _ => {}
        }
    }
    found
}

fn texture(module: &mut Module, ty: Id) -> Result<Type, String> {
    let mut def = module.def(ty).clone();
    if def.arg(1) == Dim::DimSubpassData as u32 {
        (def.args[1], def.args[5]) = (Operand::Dim(Dim::Dim2D), Operand::LiteralBit32(1));
        module.define(def.clone());
    }
    let storage = def.arg(5) == 2;
    let dimension =
        match (Dim::from_u32(def.arg(1)), def.arg(3), def.arg(4)) {
            (Some(Dim::Dim1D), 0, 0) => ViewDimension::D1,
            (Some(Dim::Dim2D), 0, 0) => ViewDimension::D2,
            (Some(Dim::Dim2D), 1, 0) => ViewDimension::D2Array,
            (Some(Dim::Dim2D), 0, 1) if !storage => ViewDimension::D2Multisampled,
            (Some(Dim::Dim3D), 0, 0) => ViewDimension::D3,
            (Some(Dim::DimCube), 0, 0) if !storage => ViewDimension::Cube,
            (Some(Dim::DimCube), 1, 0) if !storage => ViewDimension::CubeArray,
            (Some(Dim::DimBuffer), ..) => {
                return Err("is a texel buffer, which is not offered. Use a storage buffer".into());
            }
            _ => return Err(
                "is a 1D array, a multisampled array, or a cube or multisampled storage texture, which are not offered"
                    .into(),
            ),
        };
    // Reads and atomics are found in the code.
    let access = match (storage, module.bits(def.arg(0))) {
        (false, _) => TextureAccess::Sampled,
        (_, 64) => TextureAccess::Atomic64,
        _ => TextureAccess::WriteOnly,
    };
    Ok(Type::Texture { dimension, sample: number(module, def.arg(0))?.sample_type(), access })
}

impl Handles {
    pub fn new(
        module: &mut Module,
        reflector: &Reflector<'_>,
        variable: Id,
        compared: &HashMap<Id, [bool; 2]>,
        slots: &mut Vec<Slot>,
    ) -> Result<Self, String> {
        if module.decoration(variable, Decoration::Volatile).is_some() {
            return Err(VOLATILE.into());
        }
        let (ty, mut lengths) = arrays(module, module.pointee(variable));
        let (path, [handle, span]) = (reflector.path(module, variable), [2, 4].map(|lanes| module.words(lanes)));
        let mut unbounded = (lengths == [0]).then_some(0);
        lengths.retain(|_| unbounded.is_none());
        let sampler = match compared.get(&variable).copied().unwrap_or_default() {
            [true, true] => return Err("samples both with a comparison and without. Use two samplers".into()),
            [comparison, _] => Type::Sampler { comparison },
        };
        let mut image = |module: &mut Module, ty: Id| match (texture(module, ty)?, &mut unbounded) {
            (Type::Texture { dimension, sample, access: TextureAccess::Sampled }, Some(kind)) => {
                *kind = abi::texture_kind(dimension, sample);
                Ok((Type::Span { element: Box::new(Type::TextureRef { dimension, sample }), writable: false }, span))
            }
            (_, Some(_)) => Err("is an array of storage textures with no fixed length. Give it one".to_owned()),
            (texture, None) => Ok((texture, handle)),
        };
        let (ty, spirv) = match module.def(ty).op {
            Op::TypeSampler => (sampler, handle),
            Op::TypeImage => image(module, ty)?,
            Op::TypeSampledImage => {
                let (texture, spirv) = image(module, module.part(ty, 0))?;
                let spirv = module.structure(&[(spirv, 0), (handle, texture.size())]);
                (Type::structure(COMBINED, vec![("texture", texture), ("sampler", sampler)]), spirv)
            }
            Op::TypeAccelerationStructureKHR if unbounded.is_none() => (Type::AccelerationStructure, handle),
            _ => return Err("is a kind of resource that is not offered".into()),
        };
        Ok(Self { slot: Slot { path, ty, spirv }.push(module, &lengths, slots)?, unbounded })
    }

    /// The value of type `ty` that lies at this path in the global.
    pub fn load(&self, module: &mut Module, args: Id, ty: Id, mut path: &[Id]) -> Id {
        let reference = self.unbounded.and_then(|kind| Some((kind, *path.split_off_first()?)));
        let whole = module.chain_to(args, &[self.slot]);
        let pointer = module.chain(whole, path);
        build(module, ty, pointer, reference)
    }
}

/// A value of resources, whose handles `pointer` leads to. With a `reference`, the texture is that element of a span.
fn build(module: &mut Module, ty: Id, pointer: Id, reference: Option<(u8, Id)>) -> Id {
    let parts = match module.def(ty).op {
        Op::TypeSampledImage => vec![module.part(ty, 0), module.global(Op::TypeSampler, 0, Vec::new())],
        Op::TypeArray => vec![module.part(ty, 0); module.count(ty) as usize],
        op => {
            let (value, nothing) = (module.load(pointer), module.uint(0));
            let handle = reference
                .filter(|_| op == Op::TypeImage)
                .map_or(value, |(kind, index)| follow(module, value, kind, index));
            return module.mark(Marker::Resource, false, ty, [handle, nothing]);
        }
    };
    let part = |(index, ty)| {
        let pointer = module.chain_to(pointer, &[index]);
        build(module, ty, pointer, reference)
    };
    let parts: Vec<_> = (0..).zip(parts).map(part).collect();
    module.op(if module.is_aggregate(ty) { Op::CompositeConstruct } else { Op::SampledImage }, ty, &parts)
}

/// The handle behind a stored reference in a span, as `TextureRef.get` of the `halcyte` module finds it.
fn follow(module: &mut Module, span: Id, kind: u8, index: Id) -> Id {
    let (pair, index, blank) = (module.words(2), saturate(module, index), module.uint(kind.into()));
    let pointer = element_pointer(module, pair, 8);
    let element = module.mark(Marker::Element, false, pointer, [span, index]);
    let reference = module.load(element);
    let [slot, tag] = [0, 1].map(|index| module.extract(reference, index));
    let slot = module.immediate(Op::UMod, slot, abi::SLOT_COUNT.into());
    let (entry, own_kind) = (module.slot(slot), module.immediate(Op::BitwiseAnd, tag, 0xff));
    let live = [(module.extract(entry, 3), tag), (own_kind, blank)].map(|(a, b)| module.compare(Op::IEqual, a, b));
    let live = module.all_of(&live);
    let chosen = module.select(live, slot, blank);
    let entry = module.slot(chosen);
    let handle = module.low_pair(entry);
    module.mark(Marker::SealHandle, false, pair, [handle, blank])
}

/// Pushes an instruction. If it reads an input attachment, it fetches the fragment's texel of what is now a texture.
pub(super) fn push_use(module: &mut Module, mut inst: Inst) {
    if inst.op == Op::ImageRead && module.def(module.type_of(inst.arg(0))).arg(5) != 2 {
        let (float, pair) = (module.float(), module.words(2));
        let vector = module.vector(float, 4);
        let position = module.read_built_in(BuiltIn::FragCoord, vector);
        let texel = [0, 1].map(|axis| {
            let (lane, uint) = (module.extract(position, axis), module.scalar(pair));
            module.op(Op::ConvertFToU, uint, &[lane])
        });
        inst.op = Op::ImageFetch;
        inst.set(1, module.gather(&texel));
        if inst.image_operand(ImageOperands::SAMPLE).is_none() {
            inst.args.splice(2.., [Operand::ImageOperands(ImageOperands::LOD), Operand::IdRef(module.uint(0))]);
        }
    }
    module.push(inst);
}
