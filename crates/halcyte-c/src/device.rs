//! Opening a device, and asking what it can do.

use std::ffi::CString;
use std::time::Duration;

use halcyte::shader::CompilerOptions;
use halcyte::{AdapterKind, Format, Instance, InstanceDesc, MemoryHint, Queue, TextureUsage};

use crate::abi::*;
use crate::status::Code;
use crate::{logging, worker};

pub struct Device {
    pub raw: halcyte::Device,
    /// The backend, the name and the driver, which C borrows.
    texts: [CString; 3],
}

enums! {
    /// A queue. Where the hardware lacks one, the main queue does its work under the same rules.
    Queue from 0 { Main, Compute, Transfer }
    /// Whether memory is taken in large blocks and kept, or in small ones and given back early.
    MemoryHint from 0 { Speed, Thrift }
    /// What sort of hardware an adapter is.
    AdapterKind from 0 { Other, Discrete, Integrated, Virtual, Software }
}

structs!(
    /// How to open a device.
    struct DeviceDesc {
        /// "vulkan", "dx12" or "metal". The default is any, or what HALCYTE_BACKEND names.
        backend: Text,
        /// Part of the adapter's name. The default is the best, or what HALCYTE_ADAPTER names.
        adapter: Text,
        /// A folder for the pipeline cache. By default there is none.
        cache_dir: Text,
        /// The folder that holds Slang. By default it is looked for, as where `halcyte setup` puts it.
        slang_dir: Text,
        /// The program that compiles shaders: the `halcyte` command, or one that calls halcyte_run_worker_if_asked.
        /// The shared library's default is the command that was installed with it. The static one needs none.
        worker: Text,
        /// Folders for shaders' imports and includes.
        include_dirs: Array<Text>,
        include_dir_count: usize,
        /// The most bytes that buffers and textures may take. By default there is no limit.
        memory_budget: u64,
        memory_hint: Enum<MemoryHint>,
        /// The compiler's time limit. The default is 60, or HALCYTE_COMPILE_SECONDS.
        compile_seconds: u32,
        /// Shaders report each access out of bounds to the log, as with HALCYTE_DEBUG=1.
        debug: Bool,
        /// It is no error when an indirect command's counts are clamped.
        allow_clamping: Bool,
        reserved: Reserved<8>,
    }

    /// What a device is and can do. The texts last as long as its handle.
    struct DeviceInfo {
        backend: Text,
        name: Text,
        driver: Text,
        /// HALCYTE_FEATURE bits.
        features: u64,
        max_buffer_size: u64,
        kind: Enum<AdapterKind>,
        vendor_id: u32,
        device_id: u32,
        max_texture_size: u32,
        max_texture_size_3d: u32,
        max_texture_layers: u32,
        max_color_attachments: u32,
        max_anisotropy: u32,
        max_workgroups: [u32; 3],
        max_workgroup_size: [u32; 3],
        max_workgroup_threads: u32,
        max_workgroup_memory: u32,
        min_subgroup_size: u32,
        max_subgroup_size: u32,
        reserved: Reserved<16>,
    }

    /// What a device can do with a format.
    struct FormatSupport {
        /// The sum of the sample counts that it offers.
        sample_counts: u32,
        sampled: Bool,
        storage: Bool,
        attachment: Bool,
        filter: Bool,
        blend: Bool,
        reserved: Reserved<2>,
    }
);

impl DeviceDesc {
    fn compiler(&self) -> Result<CompilerOptions> {
        let mut options = CompilerOptions::default();
        for dir in self.include_dirs.slice(self.include_dir_count, "include_dirs")? {
            options = options.include_dir(dir.get("include_dirs")?);
        }
        if let Some(dir) = self.slang_dir.optional("slang_dir")? {
            options = options.slang_dir(dir);
        }
        if let Some(seconds) = nonzero(self.compile_seconds) {
            options = options.time_limit(Duration::from_secs(seconds.into()));
        }
        if let Some(program) = self.worker.optional("worker")?.map(Into::into).or_else(worker::installed) {
            options = options.worker(program, ["--halcyte-shader-compiler"]);
        }
        Ok(options)
    }

    fn open(&self) -> Result<halcyte::Device> {
        // C has no ray tracing, which makes a device slower to open.
        let mut desc = halcyte::DeviceDesc::default()
            .without(halcyte::Features::RAY_QUERIES)
            .compiler(self.compiler()?)
            .memory_hint(self.memory_hint.get()?)
            .allow_clamping(self.allow_clamping.get());
        if let Some(bytes) = nonzero(self.memory_budget) {
            desc = desc.memory_budget(bytes);
        }
        if let Some(dir) = self.cache_dir.optional("cache_dir")? {
            desc = desc.cache_dir(dir);
        }
        if self.debug.get() {
            desc = desc.debug(true);
        }
        let mut instance = Instance::new(&InstanceDesc::default());
        if let Some(backend) = self.backend.optional("backend")? {
            instance = instance.backend(backend);
        }
        let Some(wanted) = self.adapter.optional("adapter")? else {
            return Ok(instance.default_adapter()?.open(&desc)?);
        };
        let mut adapters = instance.adapters();
        let found = adapters.find(|adapter| adapter.info().name.to_lowercase().contains(&wanted.to_lowercase()));
        let adapter = found.ok_or_else(|| {
            let names: Vec<_> = instance.adapters().map(|adapter| &adapter.info().name).collect();
            Failure::new(Code::NoAdapter, format!("no adapter's name holds {wanted:?}. They are {names:?}"))
        })?;
        Ok(adapter.open(&desc)?)
    }
}

functions!(
    /// Opens a device. `desc` may be null.
    fn halcyte_device_create(desc: In<DeviceDesc>, out: Out<Handle<Device>>) {
        logging::install();
        out.fill(|| {
            let raw = desc.or_default("desc")?.open()?;
            let texts = [&raw.info().backend, &raw.info().name, &raw.info().driver].map(|text| terminated(text));
            Handle::new(Device { raw, texts })
        })
    }

    /// The device closes once all that was made from it has been released too.
    fn halcyte_device_release(device: Handle<Device>) {
        device.release()
    }

    /// Gives its name, features and limits.
    fn halcyte_device_info(device: Handle<Device>, out: Out<DeviceInfo>) {
        out.fill(|| {
            let Device { raw, texts } = device.get()?;
            let (info, limits) = (raw.info(), raw.limits());
            let [backend, name, driver] = texts.each_ref().map(|text| Text::lend(text));
            Ok(DeviceInfo {
                backend,
                name,
                driver,
                features: raw.features().bits(),
                max_buffer_size: limits.max_buffer_size,
                kind: info.kind.into(),
                vendor_id: info.vendor,
                device_id: info.device,
                max_texture_size: limits.max_texture_size,
                max_texture_size_3d: limits.max_texture_size_3d,
                max_texture_layers: limits.max_texture_layers,
                max_color_attachments: limits.max_color_attachments,
                max_anisotropy: limits.max_anisotropy,
                max_workgroups: limits.max_workgroups,
                max_workgroup_size: limits.max_workgroup_size,
                max_workgroup_threads: limits.max_workgroup_threads,
                max_workgroup_memory: limits.max_workgroup_memory,
                min_subgroup_size: limits.min_subgroup_size,
                max_subgroup_size: limits.max_subgroup_size,
                reserved: Plain::zeroed(),
            })
        })
    }

    /// Says what it can do with a format.
    fn halcyte_device_format_support(device: Handle<Device>, format: Enum<Format>, out: Out<FormatSupport>) {
        out.fill(|| {
            let support = device.get()?.raw.format_support(format.get()?);
            Ok(FormatSupport {
                sample_counts: (0..7).map(|power| 1 << power).filter(|&samples| support.has_samples(samples)).sum(),
                sampled: support.usage.contains(TextureUsage::SAMPLED).into(),
                storage: support.usage.contains(TextureUsage::STORAGE).into(),
                attachment: support.usage.contains(TextureUsage::ATTACHMENT).into(),
                filter: support.filter.into(),
                blend: support.blend.into(),
                reserved: Plain::zeroed(),
            })
        })
    }

    /// Blocks until all that has been submitted is done.
    fn halcyte_device_wait_idle(device: Handle<Device>) {
        Ok(device.get()?.raw.wait_idle()?)
    }

    /// Saves the driver's compiled pipelines in the device's `cache_dir`.
    fn halcyte_device_save_pipeline_cache(device: Handle<Device>) {
        Ok(device.get()?.raw.save_pipeline_cache()?)
    }
);
