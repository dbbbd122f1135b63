//! Makes a shader's globals the fields of one `Args`, so that the other passes see what a shader of Halcyte's own has.
//!
//! Constant blocks become fields as they are, storage buffers become spans, and textures and samplers become handles.

mod buffers;
mod handles;
mod types;

use std::collections::HashMap;

use self::buffers::Buffer;
pub(crate) use self::handles::COMBINED;
use self::handles::Handles;
pub(crate) use self::types::Declarations;
use self::types::Reflector;
pub(super) use self::types::number;
use crate::EntryPoint;
use crate::pack::vertex::Table;
use crate::reflect::{Field, Type};
use crate::spirv::{Capability, Decoration, Id, Inst, Layout, Module, Op, StorageClass, Ty};

/// The most bytes of constants that a shader may declare.
const MAX_SIZE: u32 = 1 << 20;

/// A storage buffer in this descriptor set stands for a uniform block.
pub(crate) const CONSTANTS_SET: u32 = u32::MAX;

/// One member of the new push constants.
struct Slot {
    /// The names that lead to it. With none, its own fields are those of `Args`.
    path: Vec<String>,
    ty: Type,
    spirv: Id,
}

/// What a global has become. Each number is that of a slot.
enum Lowered {
    Constants(u32),
    Buffer(Buffer),
    Handles(Handles),
}

/// Fills in the arguments of `entry`, whose attributes are known.
pub(super) fn lower(module: &mut Module, entry: &mut EntryPoint, declarations: &Declarations) {
    use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
    const CLASSES: [StorageClass; 4] = [UniformConstant, StorageBuffer, PushConstant, Uniform];
    let (mut slots, mut lowered) = (Vec::new(), HashMap::new());
    let declared = CLASSES.map(|class| module.variables(class)).concat();
    let mut used = CLASSES.map(|class| module.used_variables(class)).concat();
    let is_buffer = |module: &Module, variable| {
        let block = arrays(module, module.pointee(variable)).0;
        (module.class_of(variable) == Some(StorageBuffer)
            || module.decoration(block, Decoration::BufferBlock).is_some())
            && module.decoration(variable, Decoration::DescriptorSet) != Some(CONSTANTS_SET)
    };
    // The first slots are the likeliest to travel with the command.
    used.sort_by_key(|&variable| module.class_of(variable) != Some(UniformConstant) && !is_buffer(module, variable));
    let reflector = Reflector::new(module, declarations, &used);
    let (accesses, compared) = (accesses(module), handles::compared(module));
    for variable in used {
        let uses = accesses.get(&variable).map_or(&[][..], Vec::as_slice);
        let result = if module.class_of(variable) == Some(UniformConstant) {
            Handles::new(module, &reflector, variable, &compared, &mut slots).map(Lowered::Handles)
        } else if is_buffer(module, variable) {
            Buffer::new(module, &reflector, variable, uses, &mut slots).map(Lowered::Buffer)
        } else {
            constants(module, &reflector, variable, &mut slots).map(Lowered::Constants)
        };
        match result {
            Ok(result) => _ = lowered.insert(variable, result),
            Err(problem) => module
                .report(module.first_use(variable), format!("`{}` {problem}", reflector.describe(module, variable))),
        }
    }
    let args = declare_args(module, entry, &reflector, slots);

    module.rewrite(|module, inst| {
        let found = inst.ids().find_map(|id| Some((lowered.get(&module.root(id).0)?, id)));
        let Some((global, pointer)) = found.filter(|_| !inst.is_chain() && inst.op != Op::CopyObject) else {
            return handles::push_use(module, inst);
        };
        let path = module.root(pointer).1;
        match (global, inst.op) {
            (Lowered::Buffer(buffer), op) if pointer == inst.arg(0) && (matches!(op, Op::Load | Op::Store | Op::ArrayLength) || inst.is_atomic()) => {
                buffer.access(module, args, inst, &path);
            }
            (Lowered::Constants(slot), Op::Load) => {
                let whole = module.chain_to(args, &[*slot]);
                let pointer = module.chain(whole, &path);
                let value = module.load(pointer);
                super::copies::replace(module, &inst, value);
            }
            (Lowered::Handles(handles), Op::Load) => {
                let value = handles.load(module, args, inst.ty, &path);
                module.alias(inst.id, value);
            }
            _ => {
                let problem = "this takes the address of a buffer's contents. Index the buffer instead, and load a cooperative matrix with `Span.loadMatrix`";
                module.report(inst.line, problem);
                module.push(inst);
            }
        }
    });
    module.remove_dead_code();
    declared.into_iter().for_each(|variable| module.forget(variable));
    drop_capabilities(module);
}

/// Each instruction that reads or writes through a global, with the path of its pointer.
fn accesses(module: &Module) -> HashMap<Id, Vec<(Inst, Vec<Id>)>> {
    let mut accesses = HashMap::<_, Vec<_>>::new();
    for inst in module.code().filter(|inst| !inst.is_chain() && inst.op != Op::CopyObject) {
        if let Some((root, path)) =
            inst.ids().next().filter(|&id| module.class_of(id).is_some()).map(|id| module.root(id))
        {
            accesses.entry(root).or_default().push((inst.clone(), path));
        }
    }
    accesses
}

/// What a binding is an array of, and the length of each level. That of an array with no fixed length is zero.
fn arrays(module: &Module, mut ty: Id) -> (Id, Vec<u32>) {
    let mut lengths = Vec::new();
    while matches!(module.def(ty).op, Op::TypeArray | Op::TypeRuntimeArray) {
        lengths.push(module.count(ty));
        ty = module.part(ty, 0);
    }
    (ty, lengths)
}

impl Slot {
    /// Adds a slot that is arrays of these lengths, and gives its number.
    fn push(mut self, module: &mut Module, lengths: &[u32], slots: &mut Vec<Self>) -> Result<u32, String> {
        for &length in lengths.iter().rev() {
            if length == 0 {
                return Err(
                    "is an array of buffers with no fixed length. Give it one, or use a `Span` of `SpanRef`s".into()
                );
            }
            (self.spirv, self.ty) =
                (module.array(self.spirv, length, self.ty.size()), Type::Array(Box::new(self.ty), length));
        }
        if self.ty.size() > MAX_SIZE {
            return Err(format!(
                "has over {} MiB of constants. Pass its arrays as storage buffers or spans",
                MAX_SIZE >> 20
            ));
        }
        slots.push(self);
        Ok(slots.len() as u32 - 1)
    }
}

fn constants(
    module: &mut Module,
    reflector: &Reflector<'_>,
    variable: Id,
    slots: &mut Vec<Slot>,
) -> Result<u32, String> {
    let ((block, lengths), path) = (arrays(module, module.pointee(variable)), reflector.path(module, variable));
    let mut ty = reflector.convert_constants(module, Layout::of(block), &path.join("."))?;
    if !lengths.is_empty() {
        ty = types::padded(ty, module.extent(Layout::of(block)).saturating_add(15) & !15)?;
    }
    module.undecorate(block, Decoration::Block);
    Slot { path, ty, spirv: block }.push(module, &lengths, slots)
}

/// Gives the new push constants, which end with the [`Table`] of vertex buffers.
fn declare_args(module: &mut Module, entry: &mut EntryPoint, reflector: &Reflector<'_>, slots: Vec<Slot>) -> Id {
    let (mut members, mut fields, mut end) = (Vec::new(), Vec::new(), 0_u32);
    for Slot { path, ty, spirv } in slots {
        let offset = end.next_multiple_of(16);
        end = offset + ty.size().max(module.extent(Layout::of(spirv)));
        if end > MAX_SIZE * 8 {
            module.report(Default::default(), format!("it has over {} MiB of constants", (MAX_SIZE * 8) >> 20));
            end = offset;
        }
        members.push((spirv, offset));
        fields.extend(
            reflector.fields(&path, ty).into_iter().map(|field| Field { offset: field.offset + offset, ..field }),
        );
    }
    entry.args = (!fields.is_empty()).then(|| Type::Struct { name: "Args".into(), fields });
    let (table, [word, span]) = (Table::of(entry), [1, 4].map(|lanes| module.words(lanes)));
    members.extend((0..table.buffers).map(|index| (span, table.buffer(index))));
    members.extend((0..table.formats).map(|index| (word, table.buffer(table.buffers) + 4 * index)));
    module.block(StorageClass::PushConstant, &members)
}

/// Drops what only descriptors need, and adds what addresses do.
fn drop_capabilities(module: &mut Module) {
    use Capability::*;
    module.use_addresses();
    module.capabilities.retain(|name| {
        let is_indexing = format!("{name:?}").ends_with("Indexing");
        !is_indexing
            && !matches!(
                name,
                RuntimeDescriptorArray | InputAttachment | SampledBuffer | ImageBuffer | Image1D | Sampled1D
            )
    });
    let images = module.all(Op::TypeImage);
    let is_1d = |image: &&Inst| image.arg(1) == rspirv::spirv::Dim::Dim1D as u32;
    module
        .capabilities
        .extend(images.iter().filter(is_1d).map(|image| if image.arg(5) == 2 { Image1D } else { Sampled1D }));
    for (of_uniforms, of_buffers) in [
        ([UniformAndStorageBuffer8BitAccess, StoragePushConstant8], StorageBuffer8BitAccess),
        ([UniformAndStorageBuffer16BitAccess, StoragePushConstant16], StorageBuffer16BitAccess),
    ] {
        if of_uniforms.map(|name| module.capabilities.remove(&name)).contains(&true) {
            module.capabilities.insert(of_buffers);
        }
    }
    // Constants are read as words, and then cut into narrower numbers.
    for ty in [Op::TypeInt, Op::TypeFloat].map(|op| module.all(op)).concat() {
        module.capabilities.extend(match module.ty(ty.id) {
            Ty::Int { bits: 8, .. } => Some(Int8),
            Ty::Int { bits: 16, .. } => Some(Int16),
            Ty::Float { bits: 16 } => Some(Float16),
            _ => None,
        });
    }
}
