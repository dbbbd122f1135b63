//! Instances and adapters.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;

use wgpu::custom::*;
use wgpu::wgc::instance::CreateSurfaceError;
use wgpu::wgt::WgpuHasDisplayHandle;
use wgpu::{Backends, WgslLanguageFeatures};

use crate::device::Device;
use crate::engine::{self, Result, halcyte};
use crate::handles::{Adapter, Handle, optional};
use crate::queue::Queue;
use crate::surface::Surface;

pub(crate) type Display = Arc<dyn WgpuHasDisplayHandle>;

#[derive(Debug)]
pub(crate) struct Instance {
    engine: engine::Instance,
    backends: Backends,
    display: Option<Display>,
}

impl Instance {
    pub fn on(device: &halcyte::Device) -> Result<Self> {
        Ok(Self { engine: engine::Instance::from_device(device)?, backends: Backends::all(), display: None })
    }

    fn find_adapter(&self, options: &wgpu::RequestAdapterOptions<'_, '_>) -> Result<engine::Adapter> {
        self.engine.request_adapter(&wgpu::RequestAdapterOptionsBase {
            power_preference: options.power_preference,
            force_fallback_adapter: options.force_fallback_adapter,
            compatible_surface: optional(options.compatible_surface)?,
            apply_limit_buckets: options.apply_limit_buckets,
        })
    }

    /// The nearest that wgpu's error, which holds no text, can say.
    fn not_found(&self, options: &wgpu::RequestAdapterOptions<'_, '_>) -> wgpu::RequestAdapterError {
        let adapters = self.engine.enumerate_adapters(self.backends);
        let found: Backends = adapters.iter().map(|adapter| Backends::from(adapter.info().backend)).collect();
        let found_if = |condition| if condition { found } else { Backends::empty() };
        wgpu::RequestAdapterError::NotFound {
            active_backends: found,
            requested_backends: self.backends,
            supported_backends: Backends::VULKAN | Backends::DX12 | Backends::METAL,
            no_fallback_backends: found_if(options.force_fallback_adapter),
            no_adapter_backends: !found,
            incompatible_surface_backends: found_if(options.compatible_surface.is_some()),
        }
    }
}

impl InstanceInterface for Instance {
    fn new(desc: wgpu::InstanceDescriptor) -> Self {
        let backends = desc.backends;
        Self {
            engine: engine::Instance::with_flags(backends, desc.flags),
            backends,
            display: desc.display.map(Arc::from),
        }
    }

    unsafe fn create_surface(
        &self,
        target: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        // wgpu's error cannot be given a message from outside.
        let refuse = |reason: &dyn std::fmt::Display| {
            log::error!("creating a surface: {reason}");
            CreateSurfaceError::FailedToCreateSurfaceForAnyBackend(Default::default())
        };
        #[allow(irrefutable_let_patterns, reason = "wgpu's features add variants")]
        let wgpu::SurfaceTargetUnsafe::RawHandle { raw_display_handle, raw_window_handle } = target else {
            return Err(refuse(&"Halcyte takes only raw window handles").into());
        };
        let own = || Some(self.display.as_ref()?.display_handle().ok()?.as_raw());
        let display = raw_display_handle.or_else(own).ok_or(CreateSurfaceError::MissingDisplayHandle)?;
        // SAFETY: the caller vouches for the handles that it gave, and the surface keeps the instance's display.
        let surface = unsafe { self.engine.create_surface(display, raw_window_handle) };
        Ok(DispatchSurface::custom(Surface::new(surface.map_err(|error| refuse(&error))?, self.display.clone())))
    }

    fn request_adapter(&self, options: &wgpu::RequestAdapterOptions<'_, '_>) -> Pin<Box<dyn RequestAdapterFuture>> {
        let adapter = self.find_adapter(options).map_err(|error| {
            log::warn!("{error}");
            self.not_found(options)
        });
        Box::pin(ready(adapter.map(Adapter).map(DispatchAdapter::custom)))
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        self.engine.poll_all(force_wait)
    }

    fn wgsl_language_features(&self) -> WgslLanguageFeatures {
        let flag = |name| match name {
            "readonly_and_readwrite_storage_textures" => WgslLanguageFeatures::ReadOnlyAndReadWriteStorageTextures,
            "packed_4x8_integer_dot_product" => WgslLanguageFeatures::Packed4x8IntegerDotProduct,
            "unrestricted_pointer_parameters" => WgslLanguageFeatures::UnrestrictedPointerParameters,
            "pointer_composite_access" => WgslLanguageFeatures::PointerCompositeAccess,
            _ => WgslLanguageFeatures::empty(),
        };
        engine::wgsl_language_features().map(flag).collect()
    }

    fn enumerate_adapters(&self, backends: Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let adapters = self.engine.enumerate_adapters(backends).into_iter();
        Box::pin(ready(adapters.map(Adapter).map(DispatchAdapter::custom).collect()))
    }
}

impl AdapterInterface for Adapter {
    fn request_device(&self, desc: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        Box::pin(ready(match self.0.request_device(desc) {
            Ok((device, queue)) => {
                let queue = DispatchQueue::custom(Queue { queue, device: device.clone() });
                Ok((DispatchDevice::custom(Device::new(device)), queue))
            }
            Err(error) => Err(wgpu::RequestDeviceError::from_message(error.to_string())),
        }))
    }

    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        surface.object().is_ok_and(|surface| self.0.is_surface_supported(surface))
    }

    fn features(&self) -> wgpu::Features {
        self.0.features()
    }

    fn limits(&self) -> wgpu::Limits {
        self.0.limits().clone()
    }

    fn downlevel_capabilities(&self) -> wgpu::DownlevelCapabilities {
        self.0.downlevel_capabilities().clone()
    }

    fn get_info(&self) -> wgpu::AdapterInfo {
        self.0.info().clone()
    }

    fn get_texture_format_features(&self, format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures {
        self.0.texture_format_features(format)
    }

    fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp {
        wgpu::PresentationTimestamp::INVALID_TIMESTAMP
    }

    fn cooperative_matrix_properties(&self) -> Vec<wgpu::CooperativeMatrixProperties> {
        Vec::new()
    }
}
