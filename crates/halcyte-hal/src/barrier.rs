//! Barriers, said in two ways at once so that each backend can use its own idiom.

use crate::{BufferId, Subresources, TextureId};

bitflags::bitflags! {
    /// Pipeline stages and memory accesses in one mask: Vulkan's `VkPipelineStageFlags2` and `VkAccessFlags2` together.
    #[doc(alias = "VkAccessFlags2", alias = "VkPipelineStageFlags2")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u32 {
        /// The arguments of an indirect command are read.
        const INDIRECT = 1 << 0;
        /// Indices are read.
        const INDEX = 1 << 1;
        /// A vertex, task or mesh shader reads.
        const VERTEX_READ = 1 << 2;
        /// A vertex, task or mesh shader writes.
        const VERTEX_WRITE = 1 << 3;
        /// A fragment shader reads.
        const FRAGMENT_READ = 1 << 4;
        /// A fragment shader writes.
        const FRAGMENT_WRITE = 1 << 5;
        /// A compute or ray-tracing shader reads.
        const COMPUTE_READ = 1 << 6;
        /// A compute or ray-tracing shader writes.
        const COMPUTE_WRITE = 1 << 7;
        /// A colour attachment is loaded, cleared, drawn to, resolved or stored.
        const COLOR = 1 << 8;
        /// A depth or stencil attachment is loaded, cleared, tested, drawn to or stored.
        const DEPTH = 1 << 9;
        /// A copy reads.
        const COPY_READ = 1 << 10;
        /// A copy, a clear or the resolving of queries writes.
        const COPY_WRITE = 1 << 11;
        /// The host reads, once the submission is done.
        const HOST_READ = 1 << 12;
        /// The build of an acceleration structure reads.
        const BUILD_READ = 1 << 13;
        /// The build of an acceleration structure writes.
        const BUILD_WRITE = 1 << 14;
        /// Any command of the GPU, a native one included, reads or writes.
        const ANY = 1 << 15;
        /// Attributes are fetched from a vertex buffer.
        const VERTEX_INPUT = 1 << 16;
        /// A shader of any stage reads a uniform buffer. As what must finish, the reads of its stage include this.
        const UNIFORM = 1 << 17;
    }
}

/// The resource state of a whole buffer or of a texture subresource: an image layout in Vulkan, and
/// `D3D12_RESOURCE_STATES` in Direct3D.
///
/// Resources *rest* in [`Read`](Self::Read): they are in it whenever a list that is no continuation begins. Upload and
/// readback buffers have no state, and appear in no transition.
#[doc(alias("VkImageLayout", "D3D12_RESOURCE_STATES", "TextureUses"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// As `before` only: a new texture, a frame that was just acquired, or a placed resource that takes over its memory
    /// and is new or was left at rest. Any other transition names the true state, which Direct3D needs.
    Undefined,
    /// Read by any shader. A buffer may also give indices, indirect arguments, build inputs and the source of a copy.
    /// A depth texture may also be a read-only attachment. Textures that cannot be sampled rest here too.
    Read,
    /// Read and written by shaders: a buffer through its write address, a texture through a storage view.
    Storage,
    /// A texture is the source of a copy.
    CopySource,
    /// Written by copies and clears.
    CopyTarget,
    /// A texture is a writable attachment, or the target of a resolve.
    Attachment,
    /// As `after` only: a surface's texture is about to be shown.
    Present,
}

/// A transition barrier on a buffer.
#[doc(alias = "VkBufferMemoryBarrier2", alias = "BufferBarrier")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferTransition {
    /// The buffer.
    pub buffer: BufferId,
    /// Its state until now.
    pub before: State,
    /// Its state from now, which differs.
    pub after: State,
}

impl BufferTransition {
    /// The transition with these fields.
    #[inline]
    pub fn new(buffer: BufferId, before: State, after: State) -> Self {
        Self { buffer, before, after }
    }
}

/// A transition barrier, or image layout transition, on all aspects of some subresources.
#[doc(alias = "VkImageMemoryBarrier2", alias = "TextureBarrier")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureTransition {
    /// The texture.
    pub texture: TextureId,
    /// The part.
    pub range: Subresources,
    /// Its state until now.
    pub before: State,
    /// Its state from now, which differs.
    pub after: State,
    /// Whether the contents may be lost, because all of the part is about to be cleared.
    pub discard: bool,
}

impl TextureTransition {
    /// A transition that keeps the contents.
    #[inline]
    pub fn new(texture: TextureId, range: Subresources, before: State, after: State) -> Self {
        Self { texture, range, before, after, discard: false }
    }

    setters!(discard: bool);
}

/// A pipeline barrier: a global memory barrier, and the state transitions that go with it.
///
/// The two masks cover all memory, listed or not: each earlier access in `before` is finished and visible before any
/// later access in `after` starts. With `before` empty there is no hazard, and a backend to which the listed changes
/// mean nothing records nothing.
///
/// A texture's transition counts as a write made by an access in `after`. So whatever last touched that part is either
/// in `before`, or was ordered before such an access by an earlier barrier or by the start of the list.
#[doc(alias = "VkDependencyInfo")]
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Barrier<'a> {
    /// What must finish.
    pub before: Access,
    /// What waits. It is never empty.
    pub after: Access,
    /// Buffers that change state, each once.
    pub buffers: &'a [BufferTransition],
    /// Parts of textures that change state. They do not overlap.
    pub textures: &'a [TextureTransition],
}

impl<'a> Barrier<'a> {
    /// A barrier that changes no state.
    #[inline]
    pub fn new(before: Access, after: Access) -> Self {
        Self { before, after, buffers: &[], textures: &[] }
    }

    setters!(buffers: &'a [BufferTransition], textures: &'a [TextureTransition]);
}
