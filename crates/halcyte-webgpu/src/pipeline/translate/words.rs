//! SPIR-V as bare words: its header, its instructions, and the opcodes that the engine looks for.

pub const EXT_INST_IMPORT: u32 = 11;
pub const EXT_INST: u32 = 12;
pub const CAPABILITY: u32 = 17;
pub const TYPE_INT: u32 = 21;
pub const TYPE_VECTOR: u32 = 23;
pub const TYPE_IMAGE: u32 = 25;
pub const TYPE_ARRAY: u32 = 28;
pub const TYPE_RUNTIME_ARRAY: u32 = 29;
pub const TYPE_STRUCT: u32 = 30;
pub const TYPE_POINTER: u32 = 32;
pub const CONSTANT: u32 = 43;
pub const FUNCTION_PARAMETER: u32 = 55;
pub const VARIABLE: u32 = 59;
pub const LOAD: u32 = 61;
pub const STORE: u32 = 62;
pub const ACCESS_CHAIN: u32 = 65;
pub const ARRAY_LENGTH: u32 = 68;
pub const DECORATE: u32 = 71;
pub const MEMBER_DECORATE: u32 = 72;
pub const IMAGE_QUERY_SIZE_LOD: u32 = 103;
pub const IMAGE_QUERY_SIZE: u32 = 104;
pub const BIT_FIELD_INSERT: u32 = 201;
pub const BIT_COUNT: u32 = 205;
pub const CONTROL_BARRIER: u32 = 224;
pub const MEMORY_BARRIER: u32 = 225;
pub const COPY_LOGICAL: u32 = 400;

/// Where the header has the lowest unused id, and where it ends.
pub const BOUND: usize = 3;
pub const HEADER: usize = 5;

/// The opcode and the operands of each instruction.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &words[HEADER..];
    std::iter::from_fn(move || {
        let instruction = rest.split_off(..(rest.first()? >> 16) as usize)?;
        Some((instruction[0] & 0xffff, &instruction[1..]))
    })
}
