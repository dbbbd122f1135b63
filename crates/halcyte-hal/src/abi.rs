//! The contract between compiled shaders, frontends and backends. Shader bundles depend on it, so it only grows.
//!
//! # Arguments
//!
//! A command carries up to [`INLINE_ARGS_SIZE`] bytes, laid out as C lays them out and visible to every stage. When a
//! shader's struct is larger, the inline bytes are the 8-byte address of the struct. In a batch they are the address of
//! a table of structs, [`batch_stride`] apart, which the shader indexes with the number of the draw.
//!
//! | In the struct | Bytes | Content |
//! |---|---|---|
//! | Span | 16 | An address, the length in elements, and a zero word |
//! | Texture, sampler, acceleration structure | 8 | The handle that the backend returned |
//! | Stored reference | 8 | A slot and a tag |
//!
//! All are aligned to 4. An *address* is [`Buffer::read_address`](crate::Buffer::read_address) or its writable twin,
//! plus a byte offset. On Vulkan and Metal that is a GPU address. On Direct3D 12 the low word is the offset and the
//! high word a descriptor index, whose top bit marks an unordered access view.
//!
//! # Geometry
//!
//! Clip space has x right, y up and depth from 0 to 1. Pixel (0, 0) is at the top left. Winding is judged as the
//! picture is seen. Vertex and instance ids include the draw's base vertex and first instance.

use crate::{SampleType, ViewDimension};

/// The most bytes of arguments that travel with a command.
pub const INLINE_ARGS_SIZE: usize = 128;

/// The distance between the argument structs of a batch.
pub const fn batch_stride(args_size: u32) -> u32 {
    args_size.next_multiple_of(16)
}

/// The inline bytes of a compute shader's *split form*, which runs one part of a dispatch that has more workgroups
/// along x than the device allows. There are always [`INLINE_ARGS_SIZE`], and they start with those of the usual form.
pub mod split {
    /// How many bytes of the usual form stay where they are.
    pub const KEPT: usize = 108;
    /// The offset of a word: the id along x of this part's first workgroup.
    pub const FIRST_GROUP: usize = 108;
    /// The offset of a word: the id along x of its first thread.
    pub const FIRST_THREAD: usize = 112;
    /// The offset of a word: the number of workgroups along x in the whole dispatch.
    pub const GROUPS: usize = 116;
    /// The offset of the address of the usual form's other bytes, if it has any.
    pub const REST: usize = 120;
}

/// The number of entries in the slot table.
pub const SLOT_COUNT: u32 = 1 << 20;

/// Slots below this one are never given to a resource. The slot whose number is the kind of a texture or of a sampler
/// holds the blank one that a stale reference of that kind gives.
pub const FIRST_FREE_SLOT: u32 = 256;

/// The slot that holds the writable address of the buffer to which checked shaders report.
pub const REPORT_SLOT: u32 = 255;

/// An entry of the table through which shaders resolve stored references.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Slot {
    /// A buffer's address, a texture's sampled handle or a sampler's handle.
    pub location: u64,
    /// A buffer's size. Zero in a free slot.
    pub bytes: u32,
    /// See [`tag`]. Zero in a free slot.
    pub tag: u32,
}

impl Slot {
    /// The entry as the GPU reads it.
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.location) | u128::from(self.bytes) << 64 | u128::from(self.tag) << 96).to_le_bytes()
    }
}

/// The last generation that a tag can hold.
pub const MAX_GENERATION: u32 = (1 << 24) - 1;

/// The kind of a buffer.
pub const BUFFER_KIND: u8 = 1;

/// The kind of a texture.
pub const fn texture_kind(dimension: ViewDimension, sample: SampleType) -> u8 {
    2 + 3 * dimension as u8 + sample as u8
}

/// The kind of a sampler, which may be one that compares.
pub const fn sampler_kind(comparison: bool) -> u8 {
    253 + comparison as u8
}

/// What a reference must hold to match its slot.
pub const fn tag(generation: u32, kind: u8) -> u32 {
    generation << 8 | kind as u32
}

/// The high word of a texture's or a sampler's handle in SPIR-V and DXIL. The low word is an index into the heap.
///
/// In the bits of [`TWIN`](handle::TWIN), a sampler has there the index of its twin: one with its address modes and no linear filter.
pub mod handle {
    use crate::{Aspect, Filter, FormatSupport, Reduction, SamplerDesc};

    /// The most twins: one for each border colour, and each address mode along each axis.
    pub const TWINS: u32 = 3 * 4 * 4 * 4;
    /// Set in every handle, so that none is zero.
    pub const PRESENT: u32 = 1 << 31;
    /// The texture's format has no linear filter, so shaders sample it with a sampler's twin.
    pub const UNFILTERABLE: u32 = 1 << 0;
    /// The texture is not depth, so a comparison with it gives zero.
    pub const COLOR: u32 = 1 << 1;

    /// The texture's format has no minimum or maximum filter, so shaders sample it with the twin of a sampler that has one.
    pub const UNREDUCIBLE: u32 = 1 << 2;
    /// The sampler takes the minimum or the maximum.
    pub const REDUCES: u32 = 1 << 30;
    /// The bits that hold the index of a sampler's twin.
    pub const TWIN: u32 = REDUCES - 1;

    /// The handle of a view of one aspect, whose format has the filters of `support`.
    pub fn of_texture(index: u32, aspect: Aspect, support: FormatSupport) -> u64 {
        let flag = |flag: u32, holds: bool| if holds { flag } else { 0 };
        let is_stencil = aspect == Aspect::Stencil;
        let flags = flag(UNFILTERABLE, is_stencil || !support.filter)
            | flag(UNREDUCIBLE, is_stencil || !support.min_max)
            | flag(COLOR, aspect != Aspect::Depth);
        u64::from(PRESENT | flags) << 32 | u64::from(index)
    }

    /// A sampler's twin, unless it can be its own.
    pub fn twin(desc: &SamplerDesc) -> Option<SamplerDesc> {
        let twin = SamplerDesc::default().filter(Filter::Nearest).address_modes(desc.address_modes).border(desc.border);
        [desc.mag_filter, desc.min_filter, desc.mip_filter].contains(&Filter::Linear).then_some(twin)
    }

    /// The handle of a sampler.
    pub fn of_sampler(desc: &SamplerDesc, index: u32, twin: u32) -> u64 {
        let reduces = if desc.reduction == Reduction::Average { 0 } else { REDUCES };
        u64::from(PRESENT | reduces | twin) << 32 | u64::from(index)
    }
}

/// Bindings of descriptor set 0 in SPIR-V.
pub mod spirv {
    /// The slot table, a read-only storage buffer.
    pub const SLOT_TABLE: u32 = 0;
    /// The array of samplers.
    pub const SAMPLERS: u32 = 1;
    /// The array of sampled images.
    pub const SAMPLED_IMAGES: u32 = 2;
    /// The array of storage images.
    pub const STORAGE_IMAGES: u32 = 3;
}

/// Indices of `[[buffer(n)]]` in Metal Shading Language, the same in every stage.
///
/// A handle is the GPU address of an `MTLResourceID`, since a shader can load a texture but cannot cast to one.
pub mod msl {
    /// The inline bytes, padded with zeros to a multiple of 16.
    pub const ARGS: u32 = 0;
    /// The number of the draw within its indirect command, as a `uint`. It is 0 for a direct draw.
    pub const DRAW_NUMBER: u32 = 1;
    /// The slot table.
    pub const SLOT_TABLE: u32 = 30;
}

/// Registers in DXIL, which is for Shader Model 6.0 unless it needs more, and does not index the heaps directly.
///
/// Each register space from 1 holds the whole descriptor heap as an unbounded array at `t0` and another at `u0`, so that
/// a shader can declare one array for each type of resource. A handle's low word is an index into them.
pub mod dxil {
    /// The `b` register, in space 0, of the inline bytes.
    pub const ARGS: u32 = 0;
    /// The `b` register, in space 0, of three words: a draw's base vertex, its first instance and its number.
    pub const DRAW_IDS: u32 = 1;
    /// The number of spaces that hold the heap.
    pub const RESOURCE_SPACES: u32 = 24;
    /// The number of spaces, from 1, that hold the heap of samplers at `s0`.
    pub const SAMPLER_SPACES: u32 = 2;
    /// The descriptor of the slot table, a raw shader resource view.
    pub const SLOT_TABLE: u32 = 0;
    /// The bit of an address's high word that marks an unordered access view.
    pub const WRITABLE: u32 = 1 << 31;
}

/// Where shaders find [bind groups](crate::extension::BindGroups) and vertex attributes. naga can write all three.
///
/// | | SPIR-V | DXIL | MSL |
/// |---|---|---|---|
/// | Group `g` | Set `g +` [`first_set`](groups::first_set) | Space `g +` [`DXIL_SPACE`](groups::DXIL_SPACE) | |
/// | An entry | Its binding | [`dxil_register`](groups::dxil_register) | [`msl_index`](groups::msl_index) |
/// | Attribute `n` | Location `n` | The semantic `LOC`*n* | `[[attribute(n)]]` |
///
/// In DXIL, storage buffers are byte-address buffers, and are always robust. Samplers stay in their one heap, since it is
/// too small to copy them: a `StructuredBuffer<uint>` at `t`[`DXIL_SAMPLERS`](groups::DXIL_SAMPLERS) holds the index of each of a group's.
pub mod groups {
    use crate::extension::{BindGroupLayoutEntry, BindingType, MAX_BIND_GROUPS};

    /// The descriptor set of the first group, in a layout of this many. It follows the heap's, if there is one.
    pub const fn first_set(groups: usize) -> u32 {
        (groups < MAX_BIND_GROUPS) as u32
    }

    /// The register space of the first group.
    pub const DXIL_SPACE: u32 = 32;
    /// The `t` register, in a group's space, of the indices of its samplers.
    pub const DXIL_SAMPLERS: u32 = 1 << 20;
    /// The `t` register, in space 0, of a `ByteAddressBuffer` that starts with a dispatch's three counts of workgroups.
    pub const DXIL_WORKGROUPS: u32 = 0;
    /// The `[[buffer(n)]]` of the first buffer.
    pub const MSL_BUFFERS: u32 = 2;
    /// The buffer index of vertex buffer 0. The others follow.
    pub const MSL_VERTEX_BUFFERS: u32 = 22;
    /// The buffer index of a `uint` for each of [`ShaderCode::sized_buffers`](crate::ShaderCode::sized_buffers): the bytes
    /// in its range. A pipeline with any of those has no slot table.
    pub const MSL_SIZES: u32 = super::msl::SLOT_TABLE;

    /// The `b`, `t` or `u` register of an entry that follows these in its group, or its place among the samplers.
    pub fn dxil_register(before: &[BindGroupLayoutEntry], ty: BindingType) -> u32 {
        let class = |ty| match ty {
            BindingType::ReadOnlyStorageBuffer => BindingType::SampledTexture,
            BindingType::StorageBuffer => BindingType::StorageTexture,
            other => other,
        };
        before.iter().filter(|entry| class(entry.ty) == class(ty)).map(|entry| entry.count).sum()
    }

    /// The buffer, texture or sampler index of an entry that follows these: those of its own group and of all earlier
    /// ones that the stage sees.
    pub fn msl_index(before: &[BindGroupLayoutEntry], ty: BindingType) -> u32 {
        let class = |ty: BindingType| (ty.is_buffer(), ty == BindingType::Sampler);
        let taken: u32 = before.iter().filter(|entry| class(entry.ty) == class(ty)).map(|entry| entry.count).sum();
        taken + if ty.is_buffer() { MSL_BUFFERS } else { 0 }
    }
}
