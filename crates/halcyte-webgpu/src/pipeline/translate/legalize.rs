//! Mends three faults in naga's SPIR-V, each of which breaks a rule of Vulkan.
//!
//! naga gives every struct and array an explicit layout, which only those in buffers may have. So the types in buffers
//! get twins that take the layout, and a value is converted as it enters or leaves one. naga also asks for the layers of a
//! storage image at a mip, which that lacks.
//!
//! Last, it takes an index into a binding array of buffers for one into a buffer, which on a robust device it does not
//! clamp. And to measure such a buffer, for `arrayLength` or a bounds check, it picks it by an index that it never clamps
//! or decorates as `NonUniform`.

use std::collections::{HashMap, HashSet};

use super::words::*;

/// The first word of the name `GLSL.std.450`, and that set's `UMin`.
const GLSL: u32 = u32::from_le_bytes(*b"GLSL");
const U_MIN: u32 = 38;
const NON_UNIFORM: u32 = 5300;
/// `ShaderNonUniform` and `StorageBufferArrayNonUniformIndexing`. Every device that has arrays of buffers has both.
const NON_UNIFORM_CAPABILITIES: [u32; 2] = [5301, 5308];
/// `Uniform`, `PushConstant` and `StorageBuffer`.
const BUFFER_CLASSES: [u32; 3] = [2, 9, 12];

/// The types that an aggregate is made of.
fn parts(op: u32, operands: &[u32]) -> std::ops::Range<usize> {
    if op == TYPE_STRUCT { 1..operands.len() } else { 1..2 }
}

#[derive(Default)]
struct Legalizer<'a> {
    out: Vec<u32>,
    aggregates: HashMap<u32, (u32, &'a [u32])>,
    /// For each aggregate that is in a buffer, its form there. One that has no size is never a value, and is its own twin.
    twins: HashMap<u32, u32>,
    /// What each pointer type points to, as naga has it, and whether that is in a buffer.
    pointer_types: HashMap<u32, (u32, bool)>,
    /// The type of each pointer.
    pointers: HashMap<u32, u32>,
    /// The types of storage images, and the values that have one.
    storage_images: HashSet<u32>,
    glsl: u32,
    /// The type and the value of each constant of one word.
    constants: HashMap<u32, (u32, u32)>,
    /// The binding arrays of buffers, with their count as a type and a value.
    buffer_arrays: HashMap<u32, (u32, u32)>,
    /// The last index of each, as a constant.
    last_indices: HashMap<u32, u32>,
    /// The access chains into them whose first index is not constant.
    varying: HashSet<u32>,
    /// Those of them that are measured, until they are decorated.
    non_uniform: Vec<u32>,
    clamps: bool,
}

/// `clamps` says whether the module has bounds checks.
pub fn legalize(words: &[u32], clamps: bool) -> Vec<u32> {
    let mut legalizer = Legalizer { out: words[..HEADER].into(), clamps, ..Default::default() };
    instructions(words).for_each(|(op, operands)| legalizer.read(op, operands));
    for capability in NON_UNIFORM_CAPABILITIES {
        if !legalizer.varying.is_empty() && !instructions(words).any(|each| each == (CAPABILITY, &[capability])) {
            legalizer.write(CAPABILITY, &[capability]);
        }
    }
    instructions(words).for_each(|(op, operands)| legalizer.rewrite(op, operands));
    legalizer.out
}

impl<'a> Legalizer<'a> {
    fn read(&mut self, op: u32, operands: &'a [u32]) {
        match (op, operands) {
            (TYPE_ARRAY..=TYPE_STRUCT, &[id, ..]) => _ = self.aggregates.insert(id, (op, operands)),
            (TYPE_POINTER, &[id, class, pointee]) => {
                self.pointer_types.insert(id, (pointee, BUFFER_CLASSES.contains(&class)));
                if BUFFER_CLASSES.contains(&class) {
                    self.give_twin(pointee);
                }
            }
            (TYPE_IMAGE, &[id, _, _, _, _, _, 2, ..]) => _ = self.storage_images.insert(id),
            (LOAD | FUNCTION_PARAMETER, &[ty, id, ..]) if self.storage_images.contains(&ty) => {
                _ = self.storage_images.insert(id)
            }
            (EXT_INST_IMPORT, &[id, GLSL, ..]) => self.glsl = id,
            (CONSTANT, &[ty, id, value]) => _ = self.constants.insert(id, (ty, value)),
            (VARIABLE | ACCESS_CHAIN | FUNCTION_PARAMETER, &[ty, id, ..]) => {
                self.pointers.insert(id, ty);
                self.find_buffer_array(op, operands);
            }
            (ARRAY_LENGTH, &[_, _, buffer, _]) if self.varying.contains(&buffer) => self.non_uniform.push(buffer),
            _ => {}
        }
    }

    /// Notes a variable that is a binding array of buffers, or an access chain that varies within one.
    fn find_buffer_array(&mut self, op: u32, operands: &[u32]) {
        match (op, operands) {
            // Any other buffer is a struct, and each binding array has been given the count of its entry in the layout.
            (VARIABLE, &[ty, id, class]) if BUFFER_CLASSES.contains(&class) => {
                if let Some(&(TYPE_ARRAY, &[_, _, count])) = self.aggregates.get(&self.pointer_types[&ty].0) {
                    self.buffer_arrays.insert(id, self.constants[&count]);
                }
            }
            (ACCESS_CHAIN, &[_, id, array, index, ..]) if self.buffer_arrays.contains_key(&array) => {
                self.varying.extend((!self.constants.contains_key(&index)).then_some(id));
            }
            _ => {}
        }
    }

    /// Says whether the type has no size.
    fn give_twin(&mut self, ty: u32) -> bool {
        let Some(&(op, operands)) = self.aggregates.get(&ty) else { return false };
        if !self.twins.contains_key(&ty) {
            let unsized_parts = operands[parts(op, operands)].iter().filter(|&&part| self.give_twin(part)).count();
            let twin = if op == TYPE_RUNTIME_ARRAY || unsized_parts > 0 { ty } else { self.new_id() };
            self.twins.insert(ty, twin);
        }
        self.twins[&ty] == ty
    }

    fn twin(&self, ty: u32) -> u32 {
        self.twins.get(&ty).copied().unwrap_or(ty)
    }

    /// The twin that a pointer points to, if it does to one.
    fn pointee_twin(&self, pointer: u32) -> Option<u32> {
        let &(pointee, in_buffer) = self.pointer_types.get(self.pointers.get(&pointer)?)?;
        self.twins.get(&pointee).copied().filter(|_| in_buffer)
    }

    fn rewrite(&mut self, op: u32, operands: &[u32]) {
        if op == DECORATE {
            std::mem::take(&mut self.non_uniform).into_iter().for_each(|id| self.write(DECORATE, &[id, NON_UNIFORM]));
        }
        let mut new = operands.to_vec();
        match (op, operands) {
            // All that naga says of an aggregate is about its layout.
            (DECORATE | MEMBER_DECORATE, [ty, ..]) if self.aggregates.contains_key(ty) => match self.twins.get(ty) {
                Some(&twin) => new[0] = twin,
                None => return,
            },
            (TYPE_ARRAY..=TYPE_STRUCT, &[id, ..]) if self.twins.contains_key(&id) => {
                new[..parts(op, operands).end].iter_mut().for_each(|ty| *ty = self.twin(*ty));
                if new[0] != id {
                    self.write(op, operands);
                }
            }
            (TYPE_POINTER, &[_, class, pointee]) if BUFFER_CLASSES.contains(&class) => new[2] = self.twin(pointee),
            (VARIABLE, &[_, id, _]) if self.clamps && self.buffer_arrays.contains_key(&id) => {
                let (integer, count) = self.buffer_arrays[&id];
                let last = self.add(CONSTANT, integer, &[count - 1]);
                self.last_indices.insert(id, last);
            }
            (ACCESS_CHAIN, &[_, _, array, index, ..]) => {
                if let Some(&last) = self.last_indices.get(&array) {
                    let (integer, count) = self.buffer_arrays[&array];
                    new[3] = match self.constants.get(&index) {
                        Some(&(_, value)) => {
                            if value < count {
                                index
                            } else {
                                last
                            }
                        }
                        None => self.add(EXT_INST, integer, &[self.glsl, U_MIN, index, last]),
                    };
                }
            }
            (LOAD, &[ty, id, pointer, ..]) => {
                if let Some(twin) = self.pointee_twin(pointer) {
                    let loaded = self.add(LOAD, twin, &operands[2..]);
                    return self.write(COPY_LOGICAL, &[ty, id, loaded]);
                }
            }
            (IMAGE_QUERY_SIZE_LOD, &[ty, id, image, _]) if self.storage_images.contains(&image) => {
                return self.write(IMAGE_QUERY_SIZE, &[ty, id, image]);
            }
            (STORE, &[pointer, value, ..]) => {
                new[1] = self.pointee_twin(pointer).map_or(value, |twin| self.add(COPY_LOGICAL, twin, &[value]));
            }
            _ => {}
        }
        self.write(op, &new);
    }

    fn new_id(&mut self) -> u32 {
        self.out[BOUND] += 1;
        self.out[BOUND] - 1
    }

    /// Writes an instruction that has a type and a new result, and gives that.
    fn add(&mut self, op: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.write(op, &[&[ty, id], operands].concat());
        id
    }

    fn write(&mut self, op: u32, operands: &[u32]) {
        self.out.push((1 + operands.len() as u32) << 16 | op);
        self.out.extend(operands);
    }
}

#[cfg(test)]
mod tests {
    use naga::back::spv;
    use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    /// No test on lavapipe can show this: it is robust, and gives a subgroup one length whatever the decoration.
    #[test]
    fn a_buffer_that_is_measured_is_picked_by_a_clamped_index_that_need_not_be_uniform() {
        let source = "enable wgpu_binding_array;
            struct List { words: array<u32> }
            @group(0) @binding(0) var<storage, read_write> lists: binding_array<List, 3>;
            @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
                lists[i].words[i] = arrayLength(&lists[i].words);
            }";
        let module = naga::front::wgsl::parse_str(source).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        for (buffer, clamps, lengths) in
            [(BoundsCheckPolicy::Restrict, true, 2), (BoundsCheckPolicy::Unchecked, false, 1)]
        {
            let bounds_check_policies = BoundsCheckPolicies { buffer, ..Default::default() };
            let options = spv::Options { bounds_check_policies, ..Default::default() };
            let words = legalize(&spv::write_vec(&module, &info, &options, None).unwrap(), clamps);
            let all = |wanted| instructions(&words).filter(move |&(op, _)| op == wanted).map(|(_, operands)| operands);
            let find = |op, id| all(op).find(|operands| operands[1] == id);
            assert_eq!(all(ARRAY_LENGTH).count(), lengths);
            for chain in all(ARRAY_LENGTH).map(|length| find(ACCESS_CHAIN, length[2]).unwrap()) {
                let last = find(EXT_INST, chain[3]).map(|least| find(CONSTANT, least[5]).unwrap()[2]);
                assert_eq!(last, clamps.then_some(2));
                assert!(all(DECORATE).any(|operands| operands == [chain[1], NON_UNIFORM]));
            }
            assert_eq!(
                NON_UNIFORM_CAPABILITIES.map(|one| all(CAPABILITY).filter(|each| each[0] == one).count()),
                [1; 2]
            );
        }
    }
}
