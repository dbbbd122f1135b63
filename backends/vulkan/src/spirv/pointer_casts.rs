//! Keeps SwiftShader from a cast between two types of pointer. It takes the result for numbers, and crashes on its use.

use std::collections::HashSet;

use super::{Writer, instructions};

const TYPE_INT: u32 = 21;
const TYPE_VECTOR: u32 = 23;
const TYPE_POINTER: u32 = 32;
const FUNCTION: u32 = 54;
const BITCAST: u32 = 124;
const PHYSICAL_STORAGE_BUFFER: u32 = 5349;

/// The module with each such cast made by way of two words. One that has no type for those is left as it is.
pub fn cast_through_words(words: &[u32]) -> Vec<u32> {
    let (mut out, mut types, mut addresses) = (Writer::new(words), HashSet::new(), HashSet::new());
    let (mut uint, mut pair, mut in_code) = (None, None, false);
    for (op, operands) in instructions(words) {
        match (op, operands) {
            (TYPE_INT, &[id, 32, 0]) => uint = Some(id),
            (TYPE_VECTOR, &[id, part, 2]) if uint == Some(part) => pair = Some(id),
            (TYPE_POINTER, &[id, PHYSICAL_STORAGE_BUFFER, _]) => drop(types.insert(id)),
            (FUNCTION, _) => in_code = true,
            (_, [ty, id, ..]) if in_code && types.contains(ty) => drop(addresses.insert(id)),
            _ => {}
        }
        match (op, operands, pair) {
            (BITCAST, &[ty, id, from], Some(pair)) if types.contains(&ty) && addresses.contains(&from) => {
                let bits = out.push(BITCAST, pair, &[from]);
                out.write(BITCAST, &[ty, id, bits]);
            }
            _ => out.write(op, operands),
        }
    }
    out.0
}
