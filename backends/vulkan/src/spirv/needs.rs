//! The features that a stage's SPIR-V needs, read from the code, since no reflection of a bundle need have them.

use std::collections::{HashMap, HashSet};

use ash::vk;
use halcyte_hal::Features;

use super::{CAPABILITY, has_one_entry, instructions};

const TYPE_INT: u32 = 21;
const TYPE_IMAGE: u32 = 25;
const TYPE_ARRAY: u32 = 28;
const TYPE_RUNTIME_ARRAY: u32 = 29;
const TYPE_STRUCT: u32 = 30;
const TYPE_POINTER: u32 = 32;
const FUNCTION: u32 = 54;
const VARIABLE: u32 = 59;
const STORE: u32 = 62;
const COPY_MEMORY: u32 = 63;
const DECORATE: u32 = 71;
const MEMBER_DECORATE: u32 = 72;
const ATOMIC_STORE: u32 = 228;
const ATOMIC_F_ADD: u32 = 6035;

const UNIFORM_CONSTANT: u32 = 0;
const WORKGROUP: u32 = 4;
const STORAGE_BUFFER: u32 = 12;
const PHYSICAL_STORAGE_BUFFER: u32 = 5349;
const BUILT_IN: u32 = 11;
const NON_WRITABLE: u32 = 24;
const DRAW_INDEX: u32 = 4426;

/// What a capability needs, where the interface has a feature for just that.
fn of_capability(capability: u32) -> Features {
    match capability {
        10 => Features::SHADER_F64,
        11 => Features::SHADER_I64,
        4427 => Features::SHADER_BASE_IDS,
        4439 => Features::MULTIVIEW,
        4472 => Features::RAY_QUERIES,
        5391 => Features::RAY_POSITION_FETCH,
        _ => Features::empty(),
    }
}

/// What the code needs as this stage, of the features that it can be held to.
pub fn stage_features(words: &[u32], stage: vk::ShaderStageFlags) -> Features {
    let needed = instructions(words).map(|instruction| match instruction {
        (CAPABILITY, &[capability]) => of_capability(capability),
        (DECORATE, [_, BUILT_IN, DRAW_INDEX]) => Features::SHADER_DRAW_INDEX,
        _ => Features::empty(),
    });
    let stores = match stage {
        vk::ShaderStageFlags::VERTEX => Some(Features::VERTEX_STORES),
        vk::ShaderStageFlags::FRAGMENT => Some(Features::FRAGMENT_STORES),
        _ => None,
    };
    let writes = writes(words);
    let by_address = writes.iter().any(|write| write.class == PHYSICAL_STORAGE_BUFFER);
    // With several entry points, a store may be another stage's.
    let stores = stores.filter(|_| has_one_entry(words) && (by_address || has_writable_binding(words)));
    needed.chain(stores).chain(writes.iter().map(Write::features)).collect()
}

/// Whether a storage buffer or image lacks `NonWritable`, which Vulkan takes for a write.
fn has_writable_binding(words: &[u32]) -> bool {
    let (mut read_only, mut read_only_members) = (HashSet::new(), HashMap::<u32, usize>::new());
    // The types that are a writable block or image, or an array of those, or a pointer to either.
    let mut writable = HashSet::new();
    instructions(words).take_while(|&(op, _)| op != FUNCTION).any(|instruction| {
        match instruction {
            (DECORATE, &[id, NON_WRITABLE]) => drop(read_only.insert(id)),
            (MEMBER_DECORATE, &[id, _, NON_WRITABLE]) => *read_only_members.entry(id).or_default() += 1,
            (TYPE_IMAGE, &[id, _, _, _, _, _, 2, ..]) => drop(writable.insert(id)),
            (TYPE_STRUCT, [id, members @ ..]) if read_only_members.get(id) != Some(&members.len()) => {
                writable.insert(*id);
            }
            (TYPE_ARRAY | TYPE_RUNTIME_ARRAY, &[id, part, ..]) | (TYPE_POINTER, &[id, _, part])
                if writable.contains(&part) =>
            {
                writable.insert(id);
            }
            (VARIABLE, [ty, id, UNIFORM_CONSTANT | STORAGE_BUFFER, ..]) => {
                return writable.contains(ty) && !read_only.contains(id);
            }
            _ => {}
        }
        false
    })
}

/// A store or an atomic.
struct Write {
    op: u32,
    /// The storage class of what it writes.
    class: u32,
    /// Whether that is a 64-bit integer.
    is_wide: bool,
}

impl Write {
    fn features(&self) -> Features {
        let [in_buffer, in_workgroup] = match self.op {
            ATOMIC_F_ADD => [Features::ATOMIC_F32, Features::WORKGROUP_ATOMIC_F32],
            op if self.is_wide && op != STORE && op != COPY_MEMORY => {
                [Features::ATOMIC_I64, Features::WORKGROUP_ATOMIC_I64]
            }
            _ => return Features::empty(),
        };
        match self.class {
            STORAGE_BUFFER | PHYSICAL_STORAGE_BUFFER => in_buffer,
            WORKGROUP => in_workgroup,
            _ => Features::empty(),
        }
    }
}

fn writes(words: &[u32]) -> Vec<Write> {
    // Each type of pointer, and then each pointer, has its class and whether it points at a 64-bit integer.
    let (mut wide, mut types, mut pointers) = (HashSet::new(), HashMap::new(), HashMap::new());
    let (mut writes, mut in_code) = (Vec::new(), false);
    for (op, operands) in instructions(words) {
        match (op, operands) {
            (TYPE_INT, &[id, 64, _]) => drop(wide.insert(id)),
            (TYPE_POINTER, &[id, class, pointee]) => drop(types.insert(id, (class, wide.contains(&pointee)))),
            (FUNCTION, _) => in_code = true,
            // The second are the atomics that have a result, those of floats last.
            (STORE | COPY_MEMORY | ATOMIC_STORE, [pointer, ..])
            | (227..=242 | 5614 | 5615 | ATOMIC_F_ADD, [_, _, pointer, ..]) => {
                writes.extend(pointers.get(pointer).map(|&(class, is_wide)| Write { op, class, is_wide }));
            }
            (_, &[ty, id, ..]) if in_code || op == VARIABLE => pointers.extend(types.get(&ty).map(|&to| (id, to))),
            _ => {}
        }
    }
    writes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_atomic_needs_the_feature_of_its_type_and_its_memory() {
        let needs = |op: u32, bits, class| {
            let [number, pointer, variable] = [1, 2, 3];
            let declared = [4 << 16 | TYPE_INT, number, bits, 0, 4 << 16 | TYPE_POINTER, pointer, class, number];
            let code = [4 << 16 | VARIABLE, pointer, variable, class, 7 << 16 | op, number, 4, variable, 5, 5, 5];
            stage_features(&[&[0; 5], &declared[..], &code].concat(), vk::ShaderStageFlags::COMPUTE)
        };
        const ATOMIC_I_ADD: u32 = 234;
        assert_eq!(needs(ATOMIC_I_ADD, 32, WORKGROUP), Features::empty());
        assert_eq!(needs(ATOMIC_I_ADD, 64, WORKGROUP), Features::WORKGROUP_ATOMIC_I64);
        assert_eq!(needs(ATOMIC_I_ADD, 64, STORAGE_BUFFER), Features::ATOMIC_I64);
        assert_eq!(needs(ATOMIC_F_ADD, 32, WORKGROUP), Features::WORKGROUP_ATOMIC_F32);
    }
}
