//! Bind groups, dynamic offsets and vertex buffers: the binding model of WebGPU, and of most existing shaders.

use super::StructureId;
use crate::{BindGroupId, BindGroupLayoutId, BufferRange, PipelineLayoutId, Result, SamplerDesc, ViewId};

/// What the size of a buffer in a bind group is a multiple of. It suits every device's [offsets](BindingLimits::alignment) too.
pub const BINDING_ALIGNMENT: u64 = 256;

/// The most bind groups that any device takes in a pipeline layout. The shaders of a layout with this many cannot use
/// the heap, since many Vulkan drivers have no descriptor set left for it.
pub const MAX_BIND_GROUPS: usize = 8;

/// The most vertex buffers of a pipeline.
pub const MAX_VERTEX_BUFFERS: u32 = 8;

/// The most vertex attributes of a pipeline. Their locations are below this.
pub const MAX_VERTEX_ATTRIBUTES: u32 = 16;

/// The most bytes from one vertex to the next.
pub const MAX_VERTEX_STRIDE: u32 = 2048;

/// The limits of one pipeline layout, over all its groups, and what the shaders of its pipelines may do. The default is
/// what every device with the extension offers.
///
/// Each element of an array counts. Dynamic offsets count for the whole layout, and the rest for each stage that sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingLimits {
    /// The most bind groups.
    pub max_bind_groups: u32,
    /// The most uniform buffers.
    pub max_uniform_buffers: u32,
    /// The most of those that have a dynamic offset.
    pub max_dynamic_uniform_buffers: u32,
    /// The most storage buffers.
    pub max_storage_buffers: u32,
    /// The most of those that have a dynamic offset.
    pub max_dynamic_storage_buffers: u32,
    /// The most sampled textures.
    pub max_sampled_textures: u32,
    /// The most storage textures.
    pub max_storage_textures: u32,
    /// The most samplers.
    pub max_samplers: u32,
    /// The most bytes in the range of a uniform buffer.
    pub max_uniform_size: u32,
    /// The most bytes in the range of a storage buffer.
    pub max_storage_size: u32,
    /// What the offset of a uniform buffer is a multiple of, and so is each dynamic offset: a power of 2, from 32 to 256.
    pub uniform_alignment: u32,
    /// The same for storage buffers.
    pub storage_alignment: u32,
    /// Whether shaders may index arrays of buffers with variables, which for storage buffers need not be uniform.
    pub buffer_arrays: bool,
    /// Whether the shaders of a [`robust`](crate::ComputePipelineDesc::robust) pipeline may pass the ends of their
    /// buffers' ranges. They then read zeros, and write nothing.
    pub robust_buffers: bool,
    /// Whether a texture that nothing writes meanwhile may be sampled in `State::Storage`.
    pub sampled_storage: bool,
    /// Whether vertex shaders may write clip distances.
    pub clip_distances: bool,
    /// Whether fragment shaders may read the index of their primitive.
    pub primitive_index: bool,
}

impl Default for BindingLimits {
    fn default() -> Self {
        Self {
            max_bind_groups: 3,
            max_uniform_buffers: 12,
            max_dynamic_uniform_buffers: 8,
            max_storage_buffers: 8,
            max_dynamic_storage_buffers: 4,
            max_sampled_textures: 16,
            max_storage_textures: 4,
            max_samplers: 16,
            max_uniform_size: 16 << 10,
            max_storage_size: 128 << 20,
            uniform_alignment: BINDING_ALIGNMENT as u32,
            storage_alignment: BINDING_ALIGNMENT as u32,
            buffer_arrays: false,
            robust_buffers: false,
            sampled_storage: false,
            clip_distances: false,
            primitive_index: false,
        }
    }
}

impl BindingLimits {
    setters!(
        max_bind_groups: u32,
        max_uniform_buffers: u32,
        max_dynamic_uniform_buffers: u32,
        max_storage_buffers: u32,
        max_dynamic_storage_buffers: u32,
        max_sampled_textures: u32,
        max_storage_textures: u32,
        max_samplers: u32,
        max_uniform_size: u32,
        max_storage_size: u32,
        uniform_alignment: u32,
        storage_alignment: u32,
        buffer_arrays: bool,
        robust_buffers: bool,
        sampled_storage: bool,
        clip_distances: bool,
        primitive_index: bool,
    );

    /// What the offsets of this type of buffer are multiples of.
    pub fn alignment(&self, ty: BindingType) -> u32 {
        if ty == BindingType::UniformBuffer { self.uniform_alignment } else { self.storage_alignment }
    }

    /// The first limit that these entries pass: what it counts, how many they have, and how many they may.
    pub fn exceeded(&self, entries: &[BindGroupLayoutEntry]) -> Option<(&'static str, u64, u32)> {
        use BindingType::*;
        let storage = &[StorageBuffer, ReadOnlyStorageBuffer][..];
        let rows = [
            ("uniform buffers", &[UniformBuffer][..], false, self.max_uniform_buffers),
            ("dynamic uniform buffers", &[UniformBuffer], true, self.max_dynamic_uniform_buffers),
            ("storage buffers", storage, false, self.max_storage_buffers),
            ("dynamic storage buffers", storage, true, self.max_dynamic_storage_buffers),
            ("sampled textures", &[SampledTexture], false, self.max_sampled_textures),
            ("storage textures", &[StorageTexture], false, self.max_storage_textures),
            ("samplers", &[Sampler], false, self.max_samplers),
        ];
        rows.into_iter().find_map(|(what, types, dynamic, most)| {
            let count = |stage| {
                let counts = |entry: &&BindGroupLayoutEntry| {
                    types.contains(&entry.ty) && if dynamic { entry.dynamic } else { entry.visibility.contains(stage) }
                };
                entries.iter().filter(counts).map(|entry| u64::from(entry.count)).sum()
            };
            Visibility::all().iter().map(count).find(|&count| count > most.into()).map(|count| (what, count, most))
        })
    }
}

bitflags::bitflags! {
    /// The stages that see a binding.
    #[doc(alias("ShaderStages", "VkShaderStageFlags"))]
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Visibility: u8 {
        /// Vertex shaders. Task and mesh shaders see only the bindings that all three of these do.
        const VERTEX = 1;
        /// Fragment shaders.
        const FRAGMENT = 2;
        /// Compute shaders.
        const COMPUTE = 4;
    }
}

/// The kind of resource at a binding, with the [`State`](crate::State) and [`Access`](crate::Access) of its use.
#[doc(alias = "VkDescriptorType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingType {
    /// A uniform (constant) buffer, read in `State::Read` by `Access::UNIFORM`.
    UniformBuffer,
    /// A storage buffer that shaders only read, in `State::Read`.
    ReadOnlyStorageBuffer,
    /// A storage buffer in `State::Storage`.
    StorageBuffer,
    /// A view with sampled usage, in `State::Read`.
    SampledTexture,
    /// A view with storage usage, in `State::Storage`.
    StorageTexture,
    /// A sampler.
    Sampler,
    /// A top-level acceleration structure, in `State::Read`. It needs [`RayLimits::max_bound`](super::RayLimits).
    AccelerationStructure,
}

impl BindingType {
    /// Whether its resource is a [`BindingResource::Buffer`].
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::UniformBuffer | Self::ReadOnlyStorageBuffer | Self::StorageBuffer)
    }
}

/// One binding of a bind group layout. Shaders find it at the place that [`abi::groups`](crate::abi::groups) gives.
#[doc(alias = "VkDescriptorSetLayoutBinding")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct BindGroupLayoutEntry {
    /// Its number.
    pub binding: u32,
    /// What it holds.
    pub ty: BindingType,
    /// How many of those: above 1, it is an array.
    pub count: u32,
    /// Whether it is one buffer, to whose offset each [`set_bind_group`](BindingCommands::set_bind_group) adds another.
    pub dynamic: bool,
    /// The stages that may use it.
    pub visibility: Visibility,
}

impl BindGroupLayoutEntry {
    /// One resource that every stage sees, with no dynamic offset.
    pub fn new(binding: u32, ty: BindingType) -> Self {
        Self { binding, ty, count: 1, dynamic: false, visibility: Visibility::all() }
    }

    setters!(count: u32, dynamic: bool, visibility: Visibility);

    /// Each entry, once for each resource that it takes.
    pub fn each_resource(entries: &[Self]) -> impl Iterator<Item = &Self> {
        entries.iter().flat_map(|entry| std::iter::repeat_n(entry, entry.count as usize))
    }
}

/// A resource in a bind group.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum BindingResource {
    /// Whole words of a buffer, at a multiple of [`BindingLimits::alignment`]. The size of that buffer is a multiple of
    /// [`BINDING_ALIGNMENT`].
    Buffer(BufferRange),
    /// A texture view.
    Texture(ViewId),
    /// A sampler that the caller has from [`Device::sampler`](crate::Device::sampler), and keeps while the group lives.
    Sampler(SamplerDesc),
    /// A top-level acceleration structure.
    Structure(StructureId),
}

/// An extension of a device: bind groups (descriptor sets or tables) beside the bindless heap. Its lists offer
/// [`BindingCommands`].
///
/// A pipeline with a [`layout`](crate::ComputePipelineDesc::layout) still has the heap and the inline arguments.
///
/// # Safety
///
/// As for [`Device`](crate::Device). The caller upholds the [common contract](crate), and destroys a layout after all that
/// was made with it. Shaders stay inside their arrays of bindings, and inside the ranges of their buffers unless
/// [`BindingLimits::robust_buffers`] frees them of that.
#[doc(alias("DescriptorSet", "RootSignature"))]
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait BindGroups: Send + Sync {
    /// The limits. They never change.
    fn binding_limits(&self) -> BindingLimits;

    /// Creates a layout of at least one entry, in rising order of their numbers.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or [`Error::Unsupported`](crate::Error::Unsupported) if the
    /// driver takes no group so large.
    #[doc(alias = "vkCreateDescriptorSetLayout")]
    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId>;

    /// Destroys it.
    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId);

    /// Creates the layout of pipelines that take these groups.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    #[doc(alias = "vkCreatePipelineLayout")]
    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId>;

    /// Destroys it.
    unsafe fn destroy_pipeline_layout(&self, layout: PipelineLayoutId);

    /// Creates a group with one resource for each of [`BindGroupLayoutEntry::each_resource`]. The resources outlive the
    /// work that uses it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or [`Error::Exhausted`](crate::Error::Exhausted) if the
    /// descriptor heap is full.
    #[doc(alias = "vkAllocateDescriptorSets")]
    unsafe fn create_bind_group(&self, layout: BindGroupLayoutId, resources: &[BindingResource])
    -> Result<BindGroupId>;

    /// Destroys it.
    unsafe fn destroy_bind_group(&self, group: BindGroupId);
}

/// The commands that a bind group is set for.
#[doc(alias = "VkPipelineBindPoint")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindPoint {
    /// Draws. The group is set in their pass.
    Render,
    /// Dispatches. The group is set outside a pass.
    Compute,
}

/// Where a bind group is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupSlot {
    /// For which commands.
    pub point: BindPoint,
    /// The layout of their pipelines.
    pub layout: PipelineLayoutId,
    /// Which of its groups it is.
    pub index: u32,
}

/// An extension of a list: sets bind groups and vertex buffers. A backend records each call as it comes.
///
/// # Safety
///
/// As for [`CommandList`](crate::CommandList). Each command has all the groups and vertex buffers of its pipeline set.
/// Unless its pipeline is [`robust`](crate::RenderPipelineDesc::robust), every vertex and instance that a draw fetches lies
/// in the range that was set.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait BindingCommands {
    /// Sets a group, with one offset for each dynamic entry, in order. Each range is still aligned and in its buffer.
    ///
    /// It stays set until a pass begins or ends, or its bind point sees another layout, in a group or in a pipeline.
    #[doc(alias("vkCmdBindDescriptorSets", "SetGraphicsRootDescriptorTable"))]
    unsafe fn set_bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]);

    /// In a pass: sets a vertex buffer, whose offset is a multiple of 4 and whose range is under 4 GiB. It is read in
    /// `State::Read` by `Access::VERTEX_INPUT`. `stride` is the one that the pipelines have for this slot.
    #[doc(alias("vkCmdBindVertexBuffers", "IASetVertexBuffers"))]
    unsafe fn set_vertex_buffer(&mut self, slot: u32, range: BufferRange, stride: u32);
}
