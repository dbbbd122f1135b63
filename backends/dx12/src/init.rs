//! Finding adapters, and learning what they offer.

use std::sync::Mutex;

use halcyte_hal::{self as hal, *};
use windows::Win32::Foundation::LUID;
use windows::Win32::Graphics::{Direct3D::D3D_FEATURE_LEVEL_11_0, Direct3D12::*, Dxgi::*};
use windows::core::{GUID, Interface};

use crate::device::lock;
use crate::{conv, debug, descriptor, format};

/// The name of the workaround for Wine's own Direct3D 12, which skips the constants of an indirect command.
pub const IDS_IN_BUFFER: &str = "ids_in_buffer";
/// The name of the workaround for the same, which does not zero new memory.
pub const HOST_ZEROS: &str = "host_zeros";

/// The name of the workaround for Qualcomm's GPUs, whose raw views reach only the first 256 MiB of a buffer.
const SHORT_VIEWS: &str = "short_views";

/// The name of the workaround for Intel's Iris Xe, on which uploads through resources that share a heap
/// [have given wrong texels](https://github.com/gfx-rs/wgpu/issues/3552).
pub const COMMITTED_RESOURCES: &str = "committed_resources";

/// The vendor ids that Qualcomm's GPUs have on Windows and on the PCI bus.
const QUALCOMM: [u32; 2] = [u32::from_le_bytes(*b"QCOM"), 0x5143];

/// Direct3D 12 and DXGI.
#[derive(Debug)]
pub struct Instance {
    factory: IDXGIFactory4,
    validation: Option<Validation>,
    refused: Vec<String>,
    forced: Vec<String>,
}

impl Instance {
    /// Loads Direct3D 12. Its debug layer belongs to the whole process, so the first instance decides whether it is on.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] before Windows 10, or if a debug layer that was asked for is not installed.
    pub fn new(desc: &InstanceDesc) -> Result<Self> {
        debug::choose_layer(desc.validation.is_some())?;
        // SAFETY: it takes no pointers.
        let factory = unsafe { CreateDXGIFactory2(DXGI_CREATE_FACTORY_FLAGS(0)) };
        let factory =
            factory.map_err(|error| Error::Unavailable(format!("DXGI 1.4 of Windows 10 is needed: {error}")))?;
        Ok(Self { factory, validation: desc.validation.clone(), refused: Vec::new(), forced: Vec::new() })
    }

    /// The adapter with this `LUID`, by which OpenXR and other APIs name the GPU that they use. The high part is the
    /// upper 32 bits.
    ///
    /// # Errors
    ///
    /// [`Error::Native`] if DXGI cannot describe it.
    pub fn adapter_with_luid(&self, luid: u64) -> Result<Option<Box<dyn hal::Adapter>>> {
        // SAFETY: the result has the type of the interface that is asked for.
        let raw =
            unsafe { self.factory.EnumAdapterByLuid(LUID { LowPart: luid as u32, HighPart: (luid >> 32) as i32 }) };
        raw.ok().map(|raw| Ok(Box::new(Adapter::new(self, raw)?) as _)).transpose()
    }

    /// Turns on one of the [workarounds](AdapterInfo::workarounds) for every adapter, to see whether it mends a fault.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if there is none of that name.
    pub fn with_workaround(mut self, name: &str) -> Result<Self> {
        if ![IDS_IN_BUFFER, HOST_ZEROS, SHORT_VIEWS, COMMITTED_RESOURCES].contains(&name) {
            return Err(Error::Unsupported(format!("a workaround called {name:?}")));
        }
        self.forced.push(name.into());
        Ok(self)
    }

    /// Turns off one of the [workarounds](AdapterInfo::workarounds), to see whether a driver still needs it.
    ///
    /// # Safety
    ///
    /// No command is recorded that meets the fault which it works around.
    #[must_use]
    pub unsafe fn without_workaround(mut self, name: &str) -> Self {
        self.refused.push(name.into());
        self
    }
}

impl hal::Instance for Instance {
    fn adapters(&self) -> Result<Vec<Box<dyn hal::Adapter>>> {
        let ranked = self.factory.cast::<IDXGIFactory6>();
        // SAFETY: an index past the last adapter is an error, which ends the list.
        let adapter = |index| unsafe {
            let ranked = ranked.as_ref().ok().and_then(|factory| {
                factory.EnumAdapterByGpuPreference(index, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE).ok()
            });
            ranked.or_else(|| self.factory.EnumAdapters1(index).ok()?.cast().ok())
        };
        (0..).map_while(adapter).map(|raw| Ok(Box::new(Adapter::new(self, raw)?) as _)).collect()
    }
}

pub struct Adapter {
    /// The device that was made to fill in `info`. The first `open` takes it, since making one is slow, and since a
    /// lost device must have no holder left before the adapter gives a new one.
    probe: Mutex<Option<ID3D12Device>>,
    /// It is dropped after the device, since Wine unloads the driver with the last factory.
    pub factory: IDXGIFactory4,
    pub raw: IDXGIAdapter3,
    pub luid: u64,
    pub validation: Option<Validation>,
    pub info: AdapterInfo,
}

impl Adapter {
    fn new(instance: &Instance, raw: IDXGIAdapter3) -> Result<Self> {
        // SAFETY: both calls only fill in their results.
        let (desc, version) = unsafe { (raw.GetDesc1(), raw.CheckInterfaceSupport(&IDXGIDevice::IID)) };
        let desc = desc.map_err(|error| Error::Native(format!("an adapter cannot be described: {error}")))?;
        let name = desc.Description.split(|&unit| unit == 0).next().unwrap_or_default();
        let mut info = AdapterInfo::new("dx12", String::from_utf16_lossy(name)).shader_format(ShaderFormat::Dxil);
        (info.vendor, info.device) = (desc.VendorId, desc.DeviceId);
        info.driver = version.map_or_else(
            |_| "unknown".into(),
            |version| [48, 32, 16, 0].map(|shift| ((version >> shift) as u16).to_string()).join("."),
        );

        let probe = create_device(&raw)
            .inspect_err(|error| info.lacks.push(format!("has no Direct3D 12 driver: {error}")))
            .ok();
        let unified = probe.as_ref().is_some_and(|device| {
            feature(device, D3D12_FEATURE_ARCHITECTURE, D3D12_FEATURE_DATA_ARCHITECTURE::default())
                .is_some_and(|data| data.UMA.as_bool())
        });
        // WARP has no flag where it drives the display, and Mesa's software drivers have a vendor id of their own.
        let software = desc.Flags & DXGI_ADAPTER_FLAG_SOFTWARE.0 as u32 != 0
            || matches!((desc.VendorId, desc.DeviceId), (0x1414, 0x8c) | (0x10005, _));
        info.kind = match (software, unified) {
            (true, _) => AdapterKind::Software,
            (_, true) => AdapterKind::Integrated,
            _ => AdapterKind::Discrete,
        };
        let (own, host) = (desc.DedicatedVideoMemory as u64, desc.SharedSystemMemory as u64);
        info.memory = if unified {
            vec![MemoryHeap::new(own + host, true)]
        } else {
            vec![MemoryHeap::new(own, true), MemoryHeap::new(host, false)]
        };
        info.memory = budgets(&raw, &info.memory);
        if let Some(device) = &probe {
            describe(device, &mut info);
        }
        if is_wine(&raw) {
            info.driver = format!("Wine's vkd3d, as {}", info.driver);
            info.workarounds = vec![IDS_IN_BUFFER.into(), HOST_ZEROS.into()];
            // It refuses DXIL that names a layer or a viewport.
            info.features -= Features::LAYERED_RENDERING | Features::VIEWPORT_ARRAYS;
        }
        info.workarounds.extend(QUALCOMM.contains(&info.vendor).then(|| SHORT_VIEWS.into()));
        info.workarounds.extend(info.name.contains("Iris(R) Xe").then(|| COMMITTED_RESOURCES.into()));
        info.workarounds.extend(instance.forced.iter().cloned());
        info.workarounds.sort();
        info.workarounds.dedup();
        info.workarounds.retain(|name| !instance.refused.contains(name));
        if info.workarounds.iter().any(|name| name == SHORT_VIEWS) {
            info.limits.max_buffer_size = 256 << 20;
        }
        if info.workarounds.iter().any(|name| name == IDS_IN_BUFFER) {
            // That workaround issues each indirect draw by itself, which a count in a buffer cannot stop.
            info.features -= Features::INDIRECT_COUNT;
        }
        let (factory, validation) = (instance.factory.clone(), instance.validation.clone());
        let luid = u64::from(desc.AdapterLuid.HighPart as u32) << 32 | u64::from(desc.AdapterLuid.LowPart);
        Ok(Self { factory, raw, luid, validation, info, probe: Mutex::new(probe) })
    }
}

impl hal::Adapter for Adapter {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    unsafe fn open(&self, desc: &DeviceDesc<'_>) -> Result<Box<dyn hal::Device>> {
        if !self.info.lacks.is_empty() {
            return Err(Error::Unsupported(format!("{:?}, which {},", self.info.name, self.info.lacks.join(" and "))));
        }
        let raw = lock(&self.probe).take().map_or_else(|| create_device(&self.raw), Ok);
        let raw = raw.map_err(|error| Error::Native(format!("D3D12CreateDevice failed: {error}")))?;
        Ok(Box::new(crate::Device::new(self, raw, desc)?))
    }
}

fn create_device(adapter: &IDXGIAdapter3) -> windows::core::Result<ID3D12Device> {
    // SAFETY: the result has the type of the interface that is asked for.
    crate::device::created(|device| unsafe { D3D12CreateDevice(adapter, D3D_FEATURE_LEVEL_11_0, device) })
}

fn is_wine(adapter: &IDXGIAdapter3) -> bool {
    const WINE_ADAPTER: GUID = GUID::from_u128(0x17399d75_964e_4c03_99f8_9d4fd196dd62);
    let mut interface = std::ptr::null_mut();
    // SAFETY: on success the pointer is a counted reference, which dropping the `IUnknown` gives back.
    unsafe {
        adapter.query(&WINE_ADAPTER, &mut interface).ok().map(|()| windows::core::IUnknown::from_raw(interface)).is_ok()
    }
}

/// Asks for a feature. `data` is the struct that goes with it, holding the question if there is one.
pub fn feature<T>(device: &ID3D12Device, feature: D3D12_FEATURE, mut data: T) -> Option<T> {
    // SAFETY: Direct3D checks the size against the feature, and writes only plain numbers.
    unsafe { device.CheckFeatureSupport(feature, (&raw mut data).cast(), size_of::<T>() as u32) }.ok().map(|()| data)
}

pub fn options<T: Default>(device: &ID3D12Device, options: D3D12_FEATURE) -> T {
    feature(device, options, T::default()).unwrap_or_default()
}

/// The newest Shader Model that the device runs: 0x65 is 6.5.
pub fn shader_model(device: &ID3D12Device) -> u8 {
    // A runtime refuses the question if it has never heard of the model.
    let answer = (D3D_SHADER_MODEL_6_0.0..=D3D_SHADER_MODEL_6_9.0).rev().find_map(|model| {
        let question = D3D12_FEATURE_DATA_SHADER_MODEL { HighestShaderModel: D3D_SHADER_MODEL(model) };
        feature(device, D3D12_FEATURE_SHADER_MODEL, question)
    });
    answer.map_or(D3D_SHADER_MODEL_5_1, |answer| answer.HighestShaderModel).0 as u8
}

fn describe(device: &ID3D12Device, info: &mut AdapterInfo) {
    let base: D3D12_FEATURE_DATA_D3D12_OPTIONS = options(device, D3D12_FEATURE_D3D12_OPTIONS);
    let waves: D3D12_FEATURE_DATA_D3D12_OPTIONS1 = options(device, D3D12_FEATURE_D3D12_OPTIONS1);
    let small: D3D12_FEATURE_DATA_D3D12_OPTIONS4 = options(device, D3D12_FEATURE_D3D12_OPTIONS4);
    let atomics: D3D12_FEATURE_DATA_D3D12_OPTIONS9 = options(device, D3D12_FEATURE_D3D12_OPTIONS9);
    let heap_atomics: D3D12_FEATURE_DATA_D3D12_OPTIONS11 = options(device, D3D12_FEATURE_D3D12_OPTIONS11);
    let positions: D3D12_FEATURE_DATA_D3D12_OPTIONS2 = options(device, D3D12_FEATURE_D3D12_OPTIONS2);
    let views: D3D12_FEATURE_DATA_D3D12_OPTIONS3 = options(device, D3D12_FEATURE_D3D12_OPTIONS3);
    let rates: D3D12_FEATURE_DATA_D3D12_OPTIONS6 = options(device, D3D12_FEATURE_D3D12_OPTIONS6);
    let model = shader_model(device);
    let has_model = |wanted: D3D_SHADER_MODEL| i32::from(model) >= wanted.0;
    // Shader Model 6.6 promises them only through root descriptors, and spans go through the heap.
    let wide_atomics = has_model(D3D_SHADER_MODEL_6_6)
        && heap_atomics.AtomicInt64OnDescriptorHeapResourceSupported.as_bool()
        && atomics.AtomicInt64OnGroupSharedSupported.as_bool();
    if base.ResourceBindingTier.0 < D3D12_RESOURCE_BINDING_TIER_3.0 {
        info.lacks.push(format!("has resource binding tier {}, and 3 is needed", base.ResourceBindingTier.0));
    }
    if !has_model(D3D_SHADER_MODEL_6_0) {
        info.lacks.push("has Shader Model 5.1, and 6.0 is needed".into());
    }

    info.features = Features::COPY
        | Features::COMPUTE
        | Features::RENDER
        | Features::COMPUTE_QUEUE
        | Features::TRANSFER_QUEUE
        | Features::OCCLUSION_QUERIES
        | Features::PIPELINE_STATISTICS
        | Features::MULTISAMPLED_LAYERS
        // Where the hardware needs a geometry shader for these two, the driver adds one.
        | Features::LAYERED_RENDERING
        | Features::VIEWPORT_ARRAYS
        | Features::INDIRECT_COUNT
        | Features::SHADER_DRAW_INDEX
        | Features::SHADER_BASE_IDS
        | Features::VERTEX_STORES
        | Features::FRAGMENT_STORES
        | Features::WIREFRAME
        | Features::DEPTH_CLAMP
        | Features::ATOMIC_F32
        | Features::SAMPLER_LOD_BIAS
        | Features::BLOCK_COPIES
        | Features::DUAL_SOURCE_BLENDING
        | Features::TEXTURE_COMPRESSION_BC;
    let frequency = timestamp_frequency(device);
    for (features, offered) in [
        (Features::TIMESTAMPS, frequency.is_some()),
        (Features::MULTIVIEW, views.ViewInstancingTier.0 > 0 && has_model(D3D_SHADER_MODEL_6_1)),
        (Features::BARYCENTRICS, views.BarycentricsSupported.as_bool() && has_model(D3D_SHADER_MODEL_6_1)),
        (Features::CONSERVATIVE_RASTERIZATION, base.ConservativeRasterizationTier.0 > 0),
        // That tier brings `ResolveSubresourceRegion`.
        (Features::DEPTH_RESOLVE_MIN_MAX, positions.ProgrammableSamplePositionsTier.0 > 0),
        (Features::SHADING_RATE, rates.VariableShadingRateTier.0 > 0),
        (
            Features::PRIMITIVE_SHADING_RATE | Features::SHADING_RATE_IMAGE,
            rates.VariableShadingRateTier.0 > 1 && has_model(D3D_SHADER_MODEL_6_4),
        ),
        (Features::SHADER_F64, base.DoublePrecisionFloatShaderOps.as_bool()),
        (Features::SHADER_I64, waves.Int64ShaderOps.as_bool()),
        (Features::ATOMIC_I64, waves.Int64ShaderOps.as_bool() && wide_atomics),
        (Features::TEXTURE_ATOMIC_I64, has_wide_texels(device)),
        (Features::REINTERPRETING_VIEWS | Features::BLOCK_VIEWS, crate::casting::is_offered(device)),
        (Features::SAMPLER_MIN_MAX, has_min_max(device)),
        (Features::SUBGROUPS, waves.WaveOps.as_bool()),
        (
            Features::SHADER_F16 | Features::SHADER_16BIT,
            small.Native16BitShaderOpsSupported.as_bool() && has_model(D3D_SHADER_MODEL_6_2),
        ),
    ] {
        info.features.set(features, offered);
    }

    let limits = &mut info.limits;
    // An address has 32 bits of offset, and no larger resource is promised.
    limits.max_buffer_size = u64::from(D3D12_REQ_RESOURCE_SIZE_IN_MEGABYTES_EXPRESSION_C_TERM) << 20;
    limits.max_texture_size = D3D12_REQ_TEXTURE2D_U_OR_V_DIMENSION;
    limits.max_texture_size_3d = D3D12_REQ_TEXTURE3D_U_V_OR_W_DIMENSION;
    limits.max_texture_layers = D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION;
    limits.max_color_attachments = D3D12_SIMULTANEOUS_RENDER_TARGET_COUNT;
    limits.max_render_layers = D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION;
    limits.max_views = D3D12_MAX_VIEW_INSTANCE_COUNT;
    limits.shading_rate_tile = rates.ShadingRateImageTileSize.max(1);
    // Four are kept for the position, clip distances and a batch's draw number.
    limits.max_varyings = D3D12_PS_INPUT_REGISTER_COUNT - 4;
    limits.max_sampled_views = descriptor::SAMPLED_VIEWS;
    limits.max_storage_views = descriptor::STORAGE_VIEWS;
    limits.max_samplers = D3D12_MAX_SHADER_VISIBLE_SAMPLER_HEAP_SIZE - abi::handle::TWINS;
    limits.max_anisotropy = D3D12_MAX_MAXANISOTROPY;
    limits.max_lod_bias = D3D12_MIP_LOD_BIAS_MAX;
    limits.max_workgroups = [D3D12_CS_DISPATCH_MAX_THREAD_GROUPS_PER_DIMENSION; 3];
    limits.max_workgroup_size = [D3D12_CS_THREAD_GROUP_MAX_X, D3D12_CS_THREAD_GROUP_MAX_Y, D3D12_CS_THREAD_GROUP_MAX_Z];
    limits.max_workgroup_threads = D3D12_CS_THREAD_GROUP_MAX_THREADS_PER_GROUP;
    limits.max_workgroup_memory = D3D12_CS_TGSM_REGISTER_COUNT * 4;
    if waves.WaveOps.as_bool() {
        (limits.min_subgroup_size, limits.max_subgroup_size) = (waves.WaveLaneCountMin, waves.WaveLaneCountMax);
    }
    limits.max_indirect_draws = 1 << 24;
    limits.copy_offset_alignment = D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT;
    limits.copy_row_alignment = D3D12_TEXTURE_DATA_PITCH_ALIGNMENT;
    limits.timestamp_period = frequency.map_or(1.0, |ticks| 1e9 / ticks as f64);
    limits.indirect_needs_ids = true;
}

/// Whether typed views in the descriptor heap have 64-bit atomics. Shaders that use them need `ATOMIC_I64` too.
fn has_wide_texels(device: &ID3D12Device) -> bool {
    let atomics: D3D12_FEATURE_DATA_D3D12_OPTIONS9 = options(device, D3D12_FEATURE_D3D12_OPTIONS9);
    let heap: D3D12_FEATURE_DATA_D3D12_OPTIONS11 = options(device, D3D12_FEATURE_D3D12_OPTIONS11);
    i32::from(shader_model(device)) >= D3D_SHADER_MODEL_6_6.0
        && atomics.AtomicInt64OnTypedResourceSupported.as_bool()
        && atomics.AtomicInt64OnGroupSharedSupported.as_bool()
        && heap.AtomicInt64OnDescriptorHeapResourceSupported.as_bool()
}

/// Direct3D ties minimum and maximum filters to the second tier of tiled resources.
fn has_min_max(device: &ID3D12Device) -> bool {
    let base: D3D12_FEATURE_DATA_D3D12_OPTIONS = options(device, D3D12_FEATURE_D3D12_OPTIONS);
    base.TiledResourcesTier.0 >= D3D12_TILED_RESOURCES_TIER_2.0
}

fn timestamp_frequency(device: &ID3D12Device) -> Option<u64> {
    // SAFETY: the default description is a valid direct queue.
    let frequency = unsafe {
        device
            .CreateCommandQueue::<ID3D12CommandQueue>(&D3D12_COMMAND_QUEUE_DESC::default())
            .ok()?
            .GetTimestampFrequency()
    };
    frequency.ok().filter(|&ticks| ticks > 0)
}

/// `heaps`, with their present use and budget.
pub fn budgets(adapter: &IDXGIAdapter3, heaps: &[MemoryHeap]) -> Vec<MemoryHeap> {
    let update = |heap: &MemoryHeap| {
        let group =
            if heap.device_local { DXGI_MEMORY_SEGMENT_GROUP_LOCAL } else { DXGI_MEMORY_SEGMENT_GROUP_NON_LOCAL };
        let mut now = DXGI_QUERY_VIDEO_MEMORY_INFO::default();
        // SAFETY: it only fills in `now`.
        let known = unsafe { adapter.QueryVideoMemoryInfo(0, group, &mut now) }.is_ok();
        if known { heap.budget(now.Budget).used(now.CurrentUsage) } else { *heap }
    };
    heaps.iter().map(update).collect()
}

pub fn format_support(device: &ID3D12Device, format: Format) -> FormatSupport {
    if format::to_dxgi(format).is_none() {
        return FormatSupport::default();
    }
    if format == Format::R64Uint {
        let support = FormatSupport::new(TextureUsage::SAMPLED | TextureUsage::STORAGE).atomics(true);
        return if has_wide_texels(device) { support } else { FormatSupport::default() };
    }
    let ask = |native| {
        let question = D3D12_FEATURE_DATA_FORMAT_SUPPORT { Format: native, ..Default::default() };
        feature(device, D3D12_FEATURE_FORMAT_SUPPORT, question).unwrap_or_default()
    };
    let aspect = format.aspects()[0];
    let (typed, sampled) = (ask(conv::typed(format)), ask(conv::dxgi(format::sampled(format, aspect))));
    if !typed.Support1.contains(D3D12_FORMAT_SUPPORT1_TEXTURE2D) {
        return FormatSupport::default();
    }
    let attachment =
        (typed.Support1 & (D3D12_FORMAT_SUPPORT1_RENDER_TARGET | D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL)).0 != 0;
    let storage = typed.Support2.contains(D3D12_FORMAT_SUPPORT2_UAV_TYPED_LOAD | D3D12_FORMAT_SUPPORT2_UAV_TYPED_STORE);
    let mut usage = TextureUsage::SAMPLED;
    usage.set(TextureUsage::ATTACHMENT, attachment);
    usage.set(TextureUsage::STORAGE, storage && aspect == Aspect::Color);

    let has_samples = |&count: &u32| {
        let question = D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS {
            Format: conv::typed(format),
            SampleCount: count,
            ..Default::default()
        };
        attachment
            && feature(device, D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS, question)
                .is_some_and(|answer| answer.NumQualityLevels > 0)
    };
    let float = format.sample_type(aspect) == SampleType::Float;
    let filter = float && sampled.Support1.contains(D3D12_FORMAT_SUPPORT1_SHADER_SAMPLE);
    FormatSupport::new(usage)
        .write_only(typed.Support2.contains(D3D12_FORMAT_SUPPORT2_UAV_TYPED_STORE) && aspect == Aspect::Color)
        .atomics(matches!(format, Format::R32Uint | Format::R32Sint))
        .filter(filter)
        .min_max(filter && has_min_max(device))
        .blend(attachment && typed.Support1.contains(D3D12_FORMAT_SUPPORT1_BLENDABLE))
        .sample_counts(1 + [2, 4, 8, 16].into_iter().filter(has_samples).sum::<u32>())
}
