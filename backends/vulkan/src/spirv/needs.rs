//! The features that a stage's SPIR-V needs, read from the code, since no reflection of a bundle need have them.

use std::collections::{HashMap, HashSet};

use ash::vk;
use halcyte_hal::Features;

use super::{CAPABILITY, has_one_entry, instructions};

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

const UNIFORM_CONSTANT: u32 = 0;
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
    // With several entry points, a store may be another stage's.
    let writes = || has_one_entry(words) && (has_writable_binding(words) || writes_by_address(words));
    needed.chain(stores.filter(|_| writes())).collect()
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

/// Whether it stores through a buffer device address, or has an atomic there.
fn writes_by_address(words: &[u32]) -> bool {
    let (mut types, mut addresses, mut in_code) = (HashSet::new(), HashSet::new(), false);
    instructions(words).any(|instruction| {
        match instruction {
            (TYPE_POINTER, &[id, PHYSICAL_STORAGE_BUFFER, _]) => drop(types.insert(id)),
            (FUNCTION, _) => in_code = true,
            (STORE | COPY_MEMORY | ATOMIC_STORE, [pointer, ..]) => return addresses.contains(pointer),
            // The atomics that have a result, those of floats last.
            (227..=242 | 5614 | 5615 | 6035, [_, _, pointer, ..]) => return addresses.contains(pointer),
            (_, [ty, id, ..]) if in_code && types.contains(ty) => drop(addresses.insert(id)),
            _ => {}
        }
        false
    })
}
