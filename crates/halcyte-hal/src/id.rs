//! Ids: 64 bits that mean something to the backend alone, such as a native handle or a pointer to its own record.
//! No two live objects of one kind share an id.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $name(pub u64);
    )*};
}

ids! {
    /// Identifies a buffer.
    #[doc(alias = "VkBuffer")]
    BufferId
    /// Identifies a texture.
    #[doc(alias = "VkImage")]
    TextureId
    /// Identifies a texture view.
    #[doc(alias = "VkImageView")]
    ViewId
    /// Identifies a pipeline of any kind.
    #[doc(alias = "VkPipeline")]
    PipelineId
    /// Identifies a query pool.
    #[doc(alias = "VkQueryPool")]
    QuerySetId
    /// Identifies the commands of an ended [`CommandList`](crate::CommandList), until the list is begun again or
    /// dropped.
    CommandsId
    /// Identifies a block of device memory in which resources are placed.
    #[doc(alias = "VkDeviceMemory", alias = "ID3D12Heap")]
    HeapId
    /// Identifies a bind group layout.
    #[doc(alias = "VkDescriptorSetLayout")]
    BindGroupLayoutId
    /// Identifies a bind group.
    #[doc(alias = "VkDescriptorSet")]
    BindGroupId
    /// Identifies a pipeline layout.
    #[doc(alias = "VkPipelineLayout", alias = "ID3D12RootSignature")]
    PipelineLayoutId
}
