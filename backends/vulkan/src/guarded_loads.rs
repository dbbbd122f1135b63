//! Keeps a load through an address behind the branch that guards it.
//!
//! lavapipe runs an arm of fewer than eight instructions even if no lane takes it, and does not mask a load whose address
//! is the same in all lanes. So a bounds check would not stop it from reading outside its process. The first load of each
//! arm gets its address through an even number of bit reversals: those make the arm long enough, and LLVM then removes them.

use std::collections::{HashMap, HashSet};

use crate::spirv::instructions;

const TYPE_INT: u32 = 21;
const TYPE_VECTOR: u32 = 23;
const TYPE_POINTER: u32 = 32;
const LOAD: u32 = 61;
const ACCESS_CHAIN: u32 = 65;
const PTR_ACCESS_CHAIN: u32 = 67;
const CONVERT_U_TO_PTR: u32 = 120;
const BITCAST: u32 = 124;
const BIT_REVERSE: u32 = 204;
const SELECTION_MERGE: u32 = 247;
const LABEL: u32 = 248;
const BRANCH: u32 = 249;
const BRANCH_CONDITIONAL: u32 = 250;
const PHYSICAL_STORAGE_BUFFER: u32 = 5349;
/// Where the header has the lowest unused id.
const BOUND: usize = 3;

struct Patcher<'a> {
    out: Vec<u32>,
    /// The type of two 32-bit integers.
    pair: Option<u32>,
    /// The instructions that make addresses, by their results.
    addresses: HashMap<u32, (u32, &'a [u32])>,
}

pub fn lengthen_arms(words: &[u32]) -> Vec<u32> {
    let Some(header) = words.get(..5) else { return words.into() };
    let mut patcher = Patcher { out: header.into(), pair: None, addresses: HashMap::new() };
    let (mut integers, mut pointers, arms, mut is_short) =
        (Vec::new(), HashSet::new(), single_block_arms(words), false);
    for inst @ (op, operands) in instructions(words) {
        let mut copy = operands.to_vec();
        match inst {
            (TYPE_INT, &[id, 32, _]) => integers.push(id),
            (TYPE_VECTOR, &[id, lane, 2]) if integers.contains(&lane) => patcher.pair = Some(id),
            (TYPE_POINTER, &[id, PHYSICAL_STORAGE_BUFFER, _]) => drop(pointers.insert(id)),
            (ACCESS_CHAIN..=PTR_ACCESS_CHAIN | CONVERT_U_TO_PTR | BITCAST, &[ty, id, _, ..])
                if pointers.contains(&ty) =>
            {
                patcher.addresses.insert(id, inst);
            }

            (LABEL, [label]) => is_short = arms.contains(label),
            (LOAD, &[_, _, address, ..]) if is_short => {
                if let Some(remade) = patcher.remake(address) {
                    (copy[2], is_short) = (remade, false);
                }
            }
            _ => {}
        }
        patcher.write(op, &copy);
    }
    patcher.out
}

/// The labels of the arms that are one block. Only those run untaken. In a longer arm, the driver may reuse the new address
/// in later blocks, and crash on it.
fn single_block_arms(words: &[u32]) -> HashSet<u32> {
    let (mut merges, mut arms, mut merge, mut label) = (HashMap::new(), HashSet::new(), None, 0);
    for inst in instructions(words) {
        match inst {
            (LABEL, &[next]) => (label, merge) = (next, None),
            (SELECTION_MERGE, &[end, ..]) => merge = Some(end),
            (BRANCH_CONDITIONAL, &[_, yes, no, ..]) => merges.extend([(yes, merge), (no, merge)]),
            (BRANCH, &[target]) if merges.get(&label) == Some(&Some(target)) => drop(arms.insert(label)),
            _ => {}
        }
    }
    arms
}

impl Patcher<'_> {
    /// Computes an address again, from its root: a cast at the end would lose the layout of a matrix.
    fn remake(&mut self, address: u32) -> Option<u32> {
        let ((op, operands), pair) = (*self.addresses.get(&address)?, self.pair?);
        let ty = operands[0];
        if op <= PTR_ACCESS_CHAIN {
            let base = self.remake(operands[2])?;
            return Some(self.push(op, ty, &[&[base], &operands[3..]].concat()));
        }
        let bits = self.push(BITCAST, pair, &[address]);
        let same = (0..4).fold(bits, |bits, _| self.push(BIT_REVERSE, pair, &[bits]));
        Some(self.push(BITCAST, ty, &[same]))
    }

    fn push(&mut self, op: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.out[BOUND];
        self.out[BOUND] += 1;
        self.write(op, &[&[ty, id], operands].concat());
        id
    }

    fn write(&mut self, op: u32, operands: &[u32]) {
        self.out.push((1 + operands.len() as u32) << 16 | op);
        self.out.extend(operands);
    }
}
