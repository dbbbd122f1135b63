//! The header's enumerations.

use engine::wgt::{self, AstcBlock, AstcChannel};

use super::Table;

/// Enumerations that are the engine's own types, with their values in the header's order from the first one's number.
macro_rules! tables {
    ($($name:ident: $type:ident = $first:literal [$($value:ident)*] $(+ $more:expr)?;)*) => {
        $(impl Table for wgt::$type {
            const NAME: &str = stringify!($name);

            fn values() -> impl Iterator<Item = (u32, Self)> {
                ($first..).zip([$(Self::$value),*].into_iter()$(.chain($more))?)
            }
        })*

        #[cfg(test)]
        pub fn describe_tables(facts: &mut super::check::Facts) {
            $(facts.table::<wgt::$type>();)*
        }
    };
}

tables! {
    AdapterType: DeviceType = 1 [DiscreteGpu IntegratedGpu Cpu Other];
    AddressMode: AddressMode = 1 [ClampToEdge Repeat MirrorRepeat ClampToBorder];
    BlendFactor: BlendFactor = 1 [
        Zero One Src OneMinusSrc SrcAlpha OneMinusSrcAlpha Dst OneMinusDst DstAlpha OneMinusDstAlpha SrcAlphaSaturated
        Constant OneMinusConstant Src1 OneMinusSrc1 Src1Alpha OneMinusSrc1Alpha
    ];
    BlendOperation: BlendOperation = 1 [Add Subtract ReverseSubtract Min Max];
    CompareFunction: CompareFunction = 1 [Never Less Equal LessEqual Greater NotEqual GreaterEqual Always];
    CompositeAlphaMode: CompositeAlphaMode = 0 [Auto Opaque PreMultiplied PostMultiplied Inherit];
    FilterMode: FilterMode = 1 [Nearest Linear];
    FrontFace: FrontFace = 1 [Ccw Cw];
    IndexFormat: IndexFormat = 1 [Uint16 Uint32];
    MipmapFilterMode: MipmapFilterMode = 1 [Nearest Linear];
    PolygonMode: PolygonMode = 0 [Fill Line Point];
    PowerPreference: PowerPreference = 1 [LowPower HighPerformance];
    PresentMode: PresentMode = 1 [Fifo FifoRelaxed Immediate Mailbox];
    PrimitiveTopology: PrimitiveTopology = 1 [PointList LineList LineStrip TriangleList TriangleStrip];
    SamplerBorderColor: SamplerBorderColor = 1 [TransparentBlack OpaqueBlack OpaqueWhite Zero];
    StencilOperation: StencilOperation = 1 [
        Keep Zero Replace Invert IncrementClamp DecrementClamp IncrementWrap DecrementWrap
    ];
    StoreOp: StoreOp = 1 [Store Discard];
    TextureAspect: TextureAspect = 1 [All StencilOnly DepthOnly];
    TextureDimension: TextureDimension = 1 [D1 D2 D3];
    TextureFormat: TextureFormat = 1 [
        R8Unorm R8Snorm R8Uint R8Sint R16Unorm R16Snorm R16Uint R16Sint R16Float Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
        R32Float R32Uint R32Sint Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float Rgba8Unorm Rgba8UnormSrgb Rgba8Snorm
        Rgba8Uint Rgba8Sint Bgra8Unorm Bgra8UnormSrgb Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat Rgb9e5Ufloat Rg32Float
        Rg32Uint Rg32Sint Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float Rgba32Float Rgba32Uint Rgba32Sint
        Stencil8 Depth16Unorm Depth24Plus Depth24PlusStencil8 Depth32Float Depth32FloatStencil8 Bc1RgbaUnorm
        Bc1RgbaUnormSrgb Bc2RgbaUnorm Bc2RgbaUnormSrgb Bc3RgbaUnorm Bc3RgbaUnormSrgb Bc4RUnorm Bc4RSnorm Bc5RgUnorm
        Bc5RgSnorm Bc6hRgbUfloat Bc6hRgbFloat Bc7RgbaUnorm Bc7RgbaUnormSrgb Etc2Rgb8Unorm Etc2Rgb8UnormSrgb
        Etc2Rgb8A1Unorm Etc2Rgb8A1UnormSrgb Etc2Rgba8Unorm Etc2Rgba8UnormSrgb EacR11Unorm EacR11Snorm EacRg11Unorm
        EacRg11Snorm
    ] + astc_formats();
    TextureViewDimension: TextureViewDimension = 1 [D1 D2 D2Array Cube CubeArray D3];
    VertexFormat: VertexFormat = 1 [
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4 Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2 Snorm8x4 Uint16 Uint16x2
        Uint16x4 Sint16 Sint16x2 Sint16x4 Unorm16 Unorm16x2 Unorm16x4 Snorm16 Snorm16x2 Snorm16x4 Float16 Float16x2
        Float16x4 Float32 Float32x2 Float32x3 Float32x4 Uint32 Uint32x2 Uint32x3 Uint32x4 Sint32 Sint32x2 Sint32x3
        Sint32x4 Unorm10_10_10_2 Unorm8x4Bgra
    ];
    VertexStepMode: VertexStepMode = 1 [Vertex Instance];
}

fn astc_formats() -> impl Iterator<Item = wgt::TextureFormat> {
    use AstcBlock::*;
    let blocks = [B4x4, B5x4, B5x5, B6x5, B6x6, B8x5, B8x6, B8x8, B10x5, B10x6, B10x8, B10x10, B12x10, B12x12];
    let channels = [AstcChannel::Unorm, AstcChannel::UnormSrgb];
    blocks.into_iter().flat_map(move |block| channels.map(|channel| wgt::TextureFormat::Astc { block, channel }))
}

/// Enumerations that have no such type. They go to C as they are, and come from it in an [`Enum`](super::Enum).
macro_rules! codes {
    ($($name:ident { $($value:ident $(= $number:literal)?),* })*) => {
        $(
            #[repr(u32)]
            #[derive(Clone, Copy, Debug, PartialEq)]
            #[allow(clippy::enum_variant_names, reason = "the header's names")]
            pub enum $name { $($value $(= $number)?),* }

            impl Table for $name {
                const NAME: &str = stringify!($name);

                fn values() -> impl Iterator<Item = (u32, Self)> {
                    [$(Self::$value),*].into_iter().map(|value| (value as u32, value))
                }
            }
            spelled!($name, stringify!($name));
        )*

        #[cfg(test)]
        pub fn describe_codes(facts: &mut super::check::Facts) {
            $(facts.table::<$name>();)*
        }
    };
}

codes! {
    BackendType { Null = 1, WebGpu, D3d11, D3d12, Metal, Vulkan, OpenGl, OpenGlEs }
    BufferBindingType { Undefined = 1, Uniform, Storage, ReadOnlyStorage }
    BufferMapState { Unmapped = 1, Pending, Mapped }
    CallbackMode { WaitAnyOnly = 1, AllowProcessEvents, AllowSpontaneous }
    CompilationInfoRequestStatus { Success = 1, CallbackCancelled }
    CompilationMessageType { Error = 1, Warning, Info }
    ComponentSwizzle { Zero = 1, One, R, G, B, A }
    CreatePipelineAsyncStatus { Success = 1, CallbackCancelled, ValidationError, InternalError }
    CullMode { None = 1, Front, Back }
    DeviceLostReason { Unknown = 1, Destroyed, CallbackCancelled, FailedCreation }
    ErrorFilter { Validation = 1, OutOfMemory, Internal }
    ErrorType { NoError = 1, Validation, OutOfMemory, Internal, Unknown }
    FeatureLevel { Compatibility = 1, Core }
    InstanceFeatureName { TimedWaitAny = 1, ShaderSourceSpirv, MultipleDevicesPerAdapter }
    LoadOp { Load = 1, Clear }
    LogLevel { Off, Error, Warn, Info, Debug, Trace }
    MapAsyncStatus { Success = 1, CallbackCancelled, Error, Aborted }
    OptionalBool { False, True, Undefined }
    PipelineStatisticName {
        VertexShaderInvocations, ClipperInvocations, ClipperPrimitivesOut, FragmentShaderInvocations,
        ComputeShaderInvocations
    }
    PopErrorScopeStatus { Success = 1, CallbackCancelled, Error }
    PredefinedColorSpace { Srgb = 1, DisplayP3 }
    QueryType { Occlusion = 1, Timestamp, PipelineStatistics = 0x30000 }
    QueueWorkDoneStatus { Success = 1, CallbackCancelled, Error }
    RequestAdapterStatus { Success = 1, CallbackCancelled, Unavailable, Error }
    RequestDeviceStatus { Success = 1, CallbackCancelled, Error }
    SamplerBindingType { Undefined = 1, Filtering, NonFiltering, Comparison }
    Status { Success = 1, Error }
    StorageTextureAccess { Undefined = 1, WriteOnly, ReadOnly, ReadWrite }
    SType {
        ShaderSourceSpirv = 1, ShaderSourceWgsl, RenderPassMaxDrawCount, SurfaceSourceMetalLayer,
        SurfaceSourceWindowsHwnd, SurfaceSourceXlibWindow, SurfaceSourceWaylandSurface,
        SurfaceSourceAndroidNativeWindow, SurfaceSourceXcbWindow, SurfaceColorManagement, RequestAdapterWebXrOptions,
        TextureComponentSwizzleDescriptor, ExternalTextureBindingLayout, ExternalTextureBindingEntry,
        CompatibilityModeLimits, TextureBindingViewDimension,
        DeviceExtras = 0x30001, NativeLimits, ShaderSourceGlsl, InstanceExtras, BindGroupEntryExtras,
        BindGroupLayoutEntryExtras, QuerySetDescriptorExtras, SurfaceConfigurationExtras, SurfaceSourceSwapChainPanel,
        PrimitiveStateExtras, SamplerDescriptorExtras
    }
    SurfaceGetCurrentTextureStatus {
        SuccessOptimal = 1, SuccessSuboptimal, Timeout, Outdated, Lost, Error, Occluded = 0x30001
    }
    TextureSampleType { Undefined = 1, Float, UnfilterableFloat, Depth, Sint, Uint }
    ToneMappingMode { Standard = 1, Extended }
    WaitStatus { Success = 1, TimedOut, Error }
    WgslLanguageFeatureName {
        ReadonlyAndReadwriteStorageTextures = 1, Packed4x8IntegerDotProduct, UnrestrictedPointerParameters,
        PointerCompositeAccess, UniformBufferStandardLayout, SubgroupId, TextureAndSamplerLet, SubgroupUniformity,
        TextureFormatsTier1, LinearIndexing
    }
}

/// What a call returns if it fails.
macro_rules! defaults {
    ($($name:ident::$value:ident),*) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self::$value
            }
        }
    )*};
}

defaults!(BufferMapState::Unmapped, Status::Error, WaitStatus::Error);
