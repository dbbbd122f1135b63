//! Keeps the attributes of an intersection shader's accepted hit for lavapipe, which gives the closest-hit shader those
//! that were written last, even for a rejected hit.
//!
//! Other drivers must not get this: RADV 26.1 crashes on a store to the attributes after the last report.

use std::collections::HashMap;

use super::{ENTRY_POINT, Writer, instructions};

const TYPE_POINTER: u32 = 32;
const CONSTANT_NULL: u32 = 46;
const VARIABLE: u32 = 59;
const LOAD: u32 = 61;
const STORE: u32 = 62;
const SELECT: u32 = 169;
const REPORT_INTERSECTION: u32 = 5334;

const PRIVATE: u32 = 6;
const HIT_ATTRIBUTE: u32 = 5339;

/// The module with the attributes put back after each report that is rejected.
pub fn keep_accepted_attributes(words: &[u32]) -> Vec<u32> {
    let (mut out, mut pointees, mut attributes) = (Writer::new(words), HashMap::new(), None);
    let [pointer, zero, accepted] = [(); 3].map(|()| out.fresh());
    let has_attributes = instructions(words).any(|inst| matches!(inst, (VARIABLE, [_, _, HIT_ATTRIBUTE, ..])));
    for (op, operands) in instructions(words) {
        let is_listed = op == ENTRY_POINT && has_attributes;
        out.write(op, &[operands, is_listed.then_some(accepted).as_slice()].concat());
        match (op, operands, attributes) {
            (TYPE_POINTER, &[id, _, pointee], _) => drop(pointees.insert(id, pointee)),
            (VARIABLE, &[ty, id, HIT_ATTRIBUTE, ..], None) => {
                let ty = pointees.get(&ty).copied().unwrap_or_default();
                attributes = Some((ty, id));
                out.write(TYPE_POINTER, &[pointer, PRIVATE, ty]);
                out.write(CONSTANT_NULL, &[ty, zero]);
                out.write(VARIABLE, &[pointer, accepted, PRIVATE, zero]);
            }
            (REPORT_INTERSECTION, &[_, is_accepted, ..], Some((ty, attributes))) => {
                let [new, old] = [attributes, accepted].map(|variable| out.push(LOAD, ty, &[variable]));
                let kept = out.push(SELECT, ty, &[is_accepted, new, old]);
                [attributes, accepted].into_iter().for_each(|variable| out.write(STORE, &[variable, kept]));
            }
            _ => {}
        }
    }
    out.0
}
