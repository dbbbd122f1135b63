//! Finding GPUs, and saying what each offers.

use halcyte_hal::{self as hal, *};
use objc2::rc::autoreleasepool;
use objc2_foundation::NSProcessInfo;
use objc2_metal::*;

use crate::device::{Device, Id};
use crate::format::{self, FormatCaps};
use crate::{conv, query};

/// Metal, which every Apple system has.
#[derive(Debug)]
pub struct Instance {
    validation: Option<Validation>,
}

impl Instance {
    /// Metal's validation layer cannot be turned on from inside a process: start it with `MTL_DEBUG_LAYER=1`. The layer
    /// then ends the process at the first misuse, and [`InstanceDesc::validation`] receives the faults of the GPU.
    ///
    /// # Errors
    ///
    /// None: Metal is part of the system. It returns a `Result` as the other backends' instances do.
    pub fn new(desc: &InstanceDesc) -> Result<Self> {
        if desc.validation.is_some() && std::env::var_os("MTL_DEBUG_LAYER").is_none() {
            log::warn!("Metal's validation layer is off: start the program with MTL_DEBUG_LAYER=1");
        }
        Ok(Self { validation: desc.validation.clone() })
    }
}

impl hal::Instance for Instance {
    fn adapters(&self) -> Result<Vec<Box<dyn hal::Adapter>>> {
        let adapter = |raw| Box::new(Adapter::new(raw, self.validation.clone())) as Box<dyn hal::Adapter>;
        Ok(autoreleasepool(|_| MTLCopyAllDevices().iter().map(adapter).collect()))
    }
}

#[derive(Clone)]
pub struct Adapter {
    pub raw: Id<dyn MTLDevice>,
    pub info: AdapterInfo,
    pub formats: FormatCaps,
    pub validation: Option<Validation>,
}

impl Adapter {
    pub fn new(raw: Id<dyn MTLDevice>, validation: Option<Validation>) -> Self {
        let mut info = AdapterInfo::new("metal", raw.name().to_string()).shader_format(ShaderFormat::Msl);
        let system = NSProcessInfo::processInfo().operatingSystemVersion();
        let system = format!("{}.{}.{}", system.majorVersion, system.minorVersion, system.patchVersion);
        info.driver = format!("Metal, system {system}");

        // Nothing more is asked of an older system, which may not know the question.
        if !objc2::available!(macos = 15.0, ios = 18.0, tvos = 18.0, visionos = 2.0) {
            info.lacks.push(format!("has system {system}, and macOS 15 or iOS 18 is needed"));
            return Self { raw, info, formats: FormatCaps::default(), validation };
        }
        info.kind = if raw.hasUnifiedMemory() { AdapterKind::Integrated } else { AdapterKind::Discrete };
        info.memory = vec![memory_heap(&raw)];
        if !raw.supportsFamily(MTLGPUFamily::Metal3) || !raw.supportsFamily(MTLGPUFamily::Apple7) {
            info.lacks.push("is not an Apple GPU of the M1 or A14 generation or later".into());
            return Self { raw, info, formats: FormatCaps::default(), validation };
        }

        info.vendor = 0x106b;
        info.features = features(&raw);
        info.limits = limits(&raw);
        let formats = FormatCaps {
            features: info.features,
            filters_f32: raw.supports32BitFloatFiltering(),
            multisamples_32_bits: raw.supports32BitMSAA(),
            mac: raw.supportsFamily(MTLGPUFamily::Mac2),
            wide_storage: raw.readWriteTextureSupport() == MTLReadWriteTextureTier::Tier2,
            sample_counts: [1, 2, 4, 8].into_iter().filter(|&n| raw.supportsTextureSampleCount(n as usize)).sum(),
        };
        Self { raw, info, formats, validation }
    }
}

impl hal::Adapter for Adapter {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    unsafe fn open(&self, desc: &DeviceDesc<'_>) -> Result<Box<dyn hal::Device>> {
        Ok(Box::new(Device::open(self.clone(), desc)?))
    }
}

/// Metal tells only how much it advises, which stands in for the size.
pub fn memory_heap(raw: &Id<dyn MTLDevice>) -> MemoryHeap {
    MemoryHeap::new(raw.recommendedMaxWorkingSetSize(), true).used(raw.currentAllocatedSize() as u64)
}

fn features(raw: &Id<dyn MTLDevice>) -> Features {
    let mut features = Features::COPY
        | Features::COMPUTE
        | Features::RENDER
        | Features::COMPUTE_QUEUE
        | Features::TRANSFER_QUEUE
        | Features::OCCLUSION_QUERIES
        | Features::LAYERED_RENDERING
        | Features::VIEWPORT_ARRAYS
        | Features::MULTISAMPLED_LAYERS
        | Features::DEPTH_RESOLVE_SAMPLE_ZERO
        | Features::DEPTH_RESOLVE_MIN_MAX
        | Features::BYTE_FILL
        | Features::SHADER_DRAW_INDEX
        | Features::SHADER_BASE_IDS
        | Features::VERTEX_STORES
        | Features::FRAGMENT_STORES
        | Features::WIREFRAME
        | Features::DEPTH_CLAMP
        | Features::DUAL_SOURCE_BLENDING
        | Features::TEXTURE_COMPRESSION_ETC2
        | Features::TEXTURE_COMPRESSION_ASTC
        | Features::SHADER_F16
        | Features::SHADER_8BIT
        | Features::SHADER_16BIT
        | Features::SHADER_I64
        | Features::ATOMIC_F32
        | Features::REINTERPRETING_VIEWS
        | Features::REINTERPRETING_COPIES
        | Features::BLOCK_COPIES
        | Features::SUBGROUPS
        | Features::RAW_POINTERS;
    features.set(Features::TEXTURE_COMPRESSION_BC, raw.supportsBCTextureCompression());
    let has_calls = objc2::available!(macos = 26.0, ios = 26.0, tvos = 26.0, visionos = 26.0);
    let recent_samplers = Features::SAMPLER_LOD_BIAS | Features::SAMPLER_MIN_MAX;
    features.set(recent_samplers, has_calls && raw.supportsFamily(MTLGPUFamily::Apple10));
    features.set(Features::MULTIVIEW, raw.supportsVertexAmplificationCount(2));
    features.set(Features::BARYCENTRICS, raw.supportsShaderBarycentricCoordinates());
    features.set(Features::TIMESTAMPS, query::timestamp_counters(raw).is_some());
    features
}

fn limits(raw: &Id<dyn MTLDevice>) -> Limits {
    let narrow = |value: usize| u32::try_from(value).unwrap_or(u32::MAX);
    let threads = raw.maxThreadsPerThreadgroup();
    let mut limits = Limits::default();
    limits.max_buffer_size = raw.maxBufferLength() as u64;
    limits.max_texture_size = format::MAX_SIZE;
    limits.max_texture_size_3d = format::MAX_SIZE_3D;
    limits.max_texture_layers = 2048;
    limits.max_color_attachments = 8;
    limits.max_render_layers = limits.max_texture_layers;
    limits.max_views =
        (2..=conv::MAX_VIEWS).rev().find(|&views| raw.supportsVertexAmplificationCount(views)).map_or(2, narrow);
    limits.max_samplers = narrow(raw.maxArgumentBufferSamplerCount());
    limits.max_anisotropy = 16;
    limits.max_lod_bias = 15.99;
    limits.max_workgroup_size = [threads.width, threads.height, threads.depth].map(narrow);
    limits.max_workgroup_threads = narrow(threads.width);
    // A fragment function takes 124 components, of which a batch's draw number and the built-in values take some.
    limits.max_varyings = 27;
    limits.max_workgroup_memory = narrow(raw.maxThreadgroupMemoryLength());
    limits.min_subgroup_size = 32;
    limits.max_subgroup_size = 32;
    limits
}
