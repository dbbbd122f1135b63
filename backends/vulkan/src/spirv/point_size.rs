//! Gives points a size of one pixel, on a driver without `VK_KHR_maintenance5`, where they would otherwise have none.

use super::{ENTRY_POINT, Writer, instructions};

const LINE: u32 = 8;
const TYPE_VOID: u32 = 19;
const TYPE_FLOAT: u32 = 22;
const TYPE_POINTER: u32 = 32;
const TYPE_FORWARD_POINTER: u32 = 39;
const CONSTANT: u32 = 43;
const FUNCTION: u32 = 54;
const VARIABLE: u32 = 59;
const STORE: u32 = 62;
const DECORATE: u32 = 71;
const MEMBER_DECORATE: u32 = 72;
const LABEL: u32 = 248;
const NO_LINE: u32 = 317;

const VERTEX: u32 = 0;
const OUTPUT: u32 = 3;
const BUILT_IN: u32 = 11;
const POINT_SIZE: u32 = 1;

/// The module with each vertex entry point writing a `PointSize` of 1, unless it declares that output itself.
pub fn with_point_size(words: Vec<u32>) -> Vec<u32> {
    let declares = |inst: (u32, &[u32])| {
        matches!(inst, (DECORATE, &[_, BUILT_IN, POINT_SIZE]) | (MEMBER_DECORATE, &[_, _, BUILT_IN, POINT_SIZE]))
    };
    if instructions(&words).any(declares) {
        return words;
    }
    let mut out = Writer::new(&words);
    let known = instructions(&words).find_map(|inst| if let (TYPE_FLOAT, &[id, 32]) = inst { Some(id) } else { None });
    let (float, [pointer, size, one]) = (known.unwrap_or_else(|| out.fresh()), [(); 3].map(|()| out.fresh()));
    let (mut entries, mut in_types, mut in_code, mut owes_store) = (Vec::new(), false, false, false);
    for (op, operands) in instructions(&words) {
        if (TYPE_VOID..=TYPE_FORWARD_POINTER).contains(&op) && !std::mem::replace(&mut in_types, true) {
            out.write(DECORATE, &[size, BUILT_IN, POINT_SIZE]);
        }
        if op == FUNCTION && !std::mem::replace(&mut in_code, true) {
            out.write_if(known.is_none(), TYPE_FLOAT, &[float, 32]);
            out.write(CONSTANT, &[float, one, 1_f32.to_bits()]);
            out.write(TYPE_POINTER, &[pointer, OUTPUT, float]);
            out.write(VARIABLE, &[pointer, size, OUTPUT]);
        }
        // A function's variables come first in it.
        if ![LABEL, VARIABLE, LINE, NO_LINE].contains(&op) && std::mem::take(&mut owes_store) {
            out.write(STORE, &[size, one]);
        }
        let is_vertex = matches!((op, operands), (ENTRY_POINT, [VERTEX, _, ..]));
        entries.extend(is_vertex.then(|| operands[1]));
        owes_store |= op == FUNCTION && operands.get(1).is_some_and(|function| entries.contains(function));
        out.write(op, &[operands, is_vertex.then_some(size).as_slice()].concat());
    }
    out.0
}
