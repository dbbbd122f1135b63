//! Keeps lavapipe from loading through an address where no invocation has reached the load.
//!
//! lavapipe runs some code with every lane masked off: a short arm that none takes, and the rest of a loop's body once all
//! have left it. It masks a load only if the address may differ among lanes. Any other goes ahead, past a failed bounds
//! check or through an address that was never computed, and crashes the process. So each address gets a zero added that is
//! made from the lane's number. Mesa cannot tell that it is zero, and masks the load. LLVM can, and removes the sum.

use std::collections::{HashMap, HashSet};

use crate::spirv::{Writer, instructions};

const ENTRY_POINT: u32 = 15;
const EXECUTION_MODE: u32 = 16;
const CAPABILITY: u32 = 17;
const TYPE_VOID: u32 = 19;
const TYPE_INT: u32 = 21;
const TYPE_VECTOR: u32 = 23;
const TYPE_POINTER: u32 = 32;
const TYPE_FORWARD_POINTER: u32 = 39;
const FUNCTION: u32 = 54;
const VARIABLE: u32 = 59;
const LOAD: u32 = 61;
const DECORATE: u32 = 71;
const COMPOSITE_CONSTRUCT: u32 = 80;
const COMPOSITE_EXTRACT: u32 = 81;
const CONVERT_U_TO_PTR: u32 = 120;
const BITCAST: u32 = 124;
const I_ADD: u32 = 128;
const BITWISE_AND: u32 = 199;
const BIT_REVERSE: u32 = 204;
const EXECUTION_MODE_ID: u32 = 331;

const FRAGMENT: u32 = 4;
const GROUP_NON_UNIFORM: u32 = 61;
const INPUT: u32 = 1;
const PHYSICAL_STORAGE_BUFFER: u32 = 5349;
const BUILT_IN: u32 = 11;
const FLAT: u32 = 14;
const SUBGROUP_LOCAL_INVOCATION_ID: u32 = 41;
/// The first version that has that built-in.
const VERSION_1_3: u32 = 0x1_0300;
/// Where the header has the version.
const VERSION: usize = 1;

/// What the module already declares. None of it may be declared twice.
#[derive(Default)]
struct Declared {
    /// The types of addresses.
    addresses: HashSet<u32>,
    uint: Option<u32>,
    pair: Option<u32>,
    /// The variable that holds the lane's number, and the type of that number.
    lane: Option<(u32, u32)>,
    is_flat: bool,
}

impl Declared {
    fn read(words: &[u32]) -> Self {
        let (mut found, mut lane, mut flat, mut inputs) = (Self::default(), None, HashSet::new(), HashMap::new());
        for inst in instructions(words).take_while(|inst| inst.0 != FUNCTION) {
            match inst {
                (DECORATE, &[id, BUILT_IN, SUBGROUP_LOCAL_INVOCATION_ID]) => lane = Some(id),
                (DECORATE, &[id, FLAT]) => drop(flat.insert(id)),
                (TYPE_INT, &[id, 32, 0]) => found.uint = Some(id),
                (TYPE_VECTOR, &[id, part, 2]) if found.uint == Some(part) => found.pair = Some(id),
                (TYPE_POINTER, &[id, PHYSICAL_STORAGE_BUFFER, _]) => drop(found.addresses.insert(id)),
                (TYPE_POINTER, &[id, INPUT, pointee]) => drop(inputs.insert(id, pointee)),
                (VARIABLE, &[ty, id, INPUT]) if lane == Some(id) => {
                    (found.lane, found.is_flat) = (lane.zip(inputs.get(&ty).copied()), flat.contains(&id));
                }
                _ => {}
            }
        }
        found
    }
}

/// The module with every address made to depend on the lane. It serves either fragment shaders or the other stages, since
/// only the former may have a `Flat` input, and must.
pub fn vary_addresses(words: Vec<u32>, is_fragment: bool) -> Vec<u32> {
    let declared = Declared::read(&words);
    if declared.addresses.is_empty() {
        return words;
    }
    let mut out = Writer::new(&words);
    out.0[VERSION] = words[VERSION].max(VERSION_1_3);
    out.write(CAPABILITY, &[GROUP_NON_UNIFORM]);
    let [uint, pair] = [declared.uint, declared.pair].map(|known| known.unwrap_or_else(|| out.fresh()));
    let (lane, lane_type) = declared.lane.unwrap_or_else(|| (out.fresh(), uint));

    let (mut entries, mut in_types, mut in_code) = (HashSet::new(), false, false);
    for (op, operands) in instructions(&words) {
        if (TYPE_VOID..=TYPE_FORWARD_POINTER).contains(&op) && !std::mem::replace(&mut in_types, true) {
            out.write_if(declared.lane.is_none(), DECORATE, &[lane, BUILT_IN, SUBGROUP_LOCAL_INVOCATION_ID]);
            out.write_if(is_fragment && !declared.is_flat, DECORATE, &[lane, FLAT]);
        }
        if op == FUNCTION && !std::mem::replace(&mut in_code, true) {
            let pointer = out.fresh();
            out.write_if(declared.uint.is_none(), TYPE_INT, &[uint, 32, 0]);
            out.write_if(declared.pair.is_none(), TYPE_VECTOR, &[pair, uint, 2]);
            out.write_if(declared.lane.is_none(), TYPE_POINTER, &[pointer, INPUT, uint]);
            out.write_if(declared.lane.is_none(), VARIABLE, &[pointer, lane, INPUT]);
        }
        match (op, operands) {
            (ENTRY_POINT, [model, ..]) if (*model == FRAGMENT) != is_fragment => {}
            (ENTRY_POINT, [_, function, rest @ ..]) => {
                entries.insert(function);
                // The name ends with the first word whose last byte is zero.
                let is_listed = rest.iter().skip_while(|&word| word >> 24 != 0).skip(1).any(|&id| id == lane);
                out.write(op, &[operands, (!is_listed).then_some(lane).as_slice()].concat());
            }
            (EXECUTION_MODE | EXECUTION_MODE_ID, [function, ..]) => {
                out.write_if(entries.contains(function), op, operands)
            }
            // Every other address is derived from one of these.
            (BITCAST | CONVERT_U_TO_PTR | LOAD | COMPOSITE_EXTRACT, &[ty, id, ref rest @ ..])
                if declared.addresses.contains(&ty) =>
            {
                let address = out.push(op, ty, rest);
                let bits = out.push(BITCAST, pair, &[address]);
                // A number below 2^16 has no bit in common with its reverse.
                let number = out.push(LOAD, lane_type, &[lane]);
                let reversed = out.push(BIT_REVERSE, lane_type, &[number]);
                let zero = out.push(BITWISE_AND, uint, &[number, reversed]);
                let zeros = out.push(COMPOSITE_CONSTRUCT, pair, &[zero, zero]);
                let sum = out.push(I_ADD, pair, &[bits, zeros]);
                out.write(BITCAST, &[ty, id, sum]);
            }
            _ => out.write(op, operands),
        }
    }
    out.0
}
