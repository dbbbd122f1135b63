//! The names of the interface's methods.

macro_rules! calls {
    ($($name:ident)*) => {
        /// A method of the interface, or of an extension that layers pass on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each has its method's name")]
        pub enum Call { $($name),* }

        impl Call {
            /// Every method but `info` and `extensions`, which do no work.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

calls! {
    // Device
    FormatSupport CreateBuffer DestroyBuffer Flush Invalidate CreateTexture DestroyTexture CreateView DestroyView
    Sampler ReleaseSampler SetSlotTable CreateComputePipelines CreateRenderPipelines DestroyPipeline PipelineCache
    MergePipelineCache CreateQuerySet DestroyQuerySet CreateCommandList Submit Reached Wait Memory AllocatedBytes
    ShaderStatistics
    // CommandList
    Begin End Barrier CopyBuffer ZeroBuffers FillBuffer CopyBufferToTexture CopyTextureToBuffer CopyTexture Dispatch
    DispatchIndirect BeginRenderPass EndRenderPass SetViewport SetScissor SetViewports SetScissors SetStencilReference SetBlendConstant
    SetIndexBuffer Draw DrawIndexed MultiDraw DrawIndirect ResetQueries WriteTimestamp BeginOcclusionQuery EndOcclusionQuery
    ResolveQueries BeginStatisticsQuery EndStatisticsQuery ResolveStatistics PushDebugGroup PopDebugGroup
    // Aliasing
    BufferRequirements TextureRequirements CreateHeap DestroyHeap PlaceBuffer PlaceTexture
    // BindGroups and BindingCommands
    BindingLimits CreateBindGroupLayout DestroyBindGroupLayout CreatePipelineLayout DestroyPipelineLayout
    CreateBindGroup DestroyBindGroup SetBindGroup SetVertexBuffer
    // MeshShading and MeshCommands
    MeshLimits CreateMeshPipelines DrawMesh DrawMeshIndirect
    // RayQueries and RayCommands
    RayLimits StructureSizes CreateStructure DestroyStructure BuildStructures WriteCompactedSizes CompactStructure
    // RayPipelines and TraceCommands
    RayPipelineLimits CreateRayPipelines ShaderGroupHandles TraceRays TraceRaysIndirect
    // Presentation and Surface
    CreateSurface Capabilities Configure Acquire Present
}
