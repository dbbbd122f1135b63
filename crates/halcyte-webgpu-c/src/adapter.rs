//! Adapters: finding them, and what they say of themselves.

use engine::{Result, wgt};

use crate::abi::*;
use crate::callbacks::{CANCELLED, RequestAdapterCallbackInfo};
use crate::events::Future;
use crate::instance::backends;
use crate::limits::{self, Limits};
use crate::logging::logged;
use crate::object::{Adapter, Instance, Surface};

structs!(
    struct RequestAdapterOptions {
        next_in_chain: Chain,
        feature_level: Enum<FeatureLevel>,
        power_preference: Enum<wgt::PowerPreference>,
        force_fallback_adapter: Bool,
        backend_type: Enum<BackendType>,
        compatible_surface: Ptr<Surface>,
    }

    struct RequestAdapterWebXrOptions {
        chain: ChainedStruct,
        xr_compatible: Bool,
    }

    struct InstanceEnumerateAdapterOptions {
        next_in_chain: Chain,
        backends: u64,
    }

    struct AdapterInfo {
        next_in_chain: Chain,
        vendor: StringView,
        architecture: StringView,
        device: StringView,
        description: StringView,
        backend_type: Enum<BackendType>,
        adapter_type: Enum<wgt::DeviceType>,
        vendor_id: u32,
        device_id: u32,
        subgroup_min_size: u32,
        subgroup_max_size: u32,
    }

    struct SupportedFeatures {
        features: Array<Enum<Feature>>,
    }
);

fn backend_type(backend: wgt::Backend) -> BackendType {
    match backend {
        wgt::Backend::Vulkan => BackendType::Vulkan,
        wgt::Backend::Metal => BackendType::Metal,
        wgt::Backend::Dx12 => BackendType::D3d12,
        _ => BackendType::Null,
    }
}

pub fn give_info(info: &wgt::AdapterInfo, out: Option<&mut AdapterInfo>) -> Status {
    status(required(out).and_then(|out| {
        out.next_in_chain.none()?;
        *out = AdapterInfo {
            next_in_chain: Chain::default(),
            vendor: StringView::leak(&info.driver),
            architecture: StringView::leak(""),
            device: StringView::leak(&info.name),
            description: StringView::leak(&info.driver_info),
            backend_type: Enum::of(backend_type(info.backend)).unwrap_or_default(),
            adapter_type: Enum::of(info.device_type).or(Enum::of(wgt::DeviceType::Other)).unwrap_or_default(),
            vendor_id: info.vendor,
            device_id: info.device,
            subgroup_min_size: info.subgroup_min_size,
            subgroup_max_size: info.subgroup_max_size,
        };
        Ok(())
    }))
}

pub fn give_features(features: wgt::Features, out: Out<'_, SupportedFeatures>) {
    fill(out, || SupportedFeatures { features: Array::leak(Enum::all(|Feature(one)| features.contains(one))) });
}

pub fn has_feature(features: wgt::Features, feature: Enum<Feature>) -> Bool {
    feature.required().is_ok_and(|Feature(one)| features.contains(one)).into()
}

/// The outer error is a mistake in the options, and the inner one says why no adapter suits them.
fn request(instance: &engine::Instance, options: Option<&RequestAdapterOptions>) -> Result<Result<engine::Adapter>> {
    let Some(options) = options else { return Ok(instance.request_adapter(&Default::default())) };
    // A core adapter serves either level.
    options.feature_level.optional()?;
    if options.next_in_chain.only::<RequestAdapterWebXrOptions>()?.is_some_and(|xr| xr.xr_compatible.get()) {
        return Ok(Err(error!(MissingFeature, "no adapter is compatible with WebXR")));
    }
    let (surface, fallback) = (options.compatible_surface.optional(), options.force_fallback_adapter.get());
    let backend = options.backend_type.optional()?;
    let best = instance.request_adapter(&wgt::RequestAdapterOptions {
        power_preference: options.power_preference.or(wgt::PowerPreference::None)?,
        force_fallback_adapter: fallback,
        compatible_surface: surface.map(|surface| &surface.raw),
        ..Default::default()
    });
    let is_on = |adapter: &engine::Adapter| Some(backend_type(adapter.info().backend)) == backend;
    let Some(backend) = backend.filter(|_| !best.as_ref().is_ok_and(is_on)) else { return Ok(best) };
    let other = instance.enumerate_adapters(wgt::Backends::all()).into_iter().filter(is_on).find(|adapter| {
        let presents = surface.is_none_or(|surface| adapter.is_surface_supported(&surface.raw));
        presents && (!fallback || adapter.info().device_type == wgt::DeviceType::Cpu)
    });
    Ok(other.ok_or_else(|| error!(MissingFeature, "no adapter of the backend {backend:?} suits")))
}

functions!(
    fn wgpuAdapterInfoFreeMembers(info: AdapterInfo) {
        // SAFETY: the library filled it in.
        [info.vendor, info.architecture, info.device, info.description]
            .into_iter()
            .for_each(|text| unsafe { text.free() });
    }

    fn wgpuSupportedFeaturesFreeMembers(supported: SupportedFeatures) {
        // SAFETY: the library filled it in.
        unsafe { supported.features.free() }
    }
);

methods!(
    impl Instance {
        fn RequestAdapter(&self, options: Ptr<RequestAdapterOptions>, callback: RequestAdapterCallbackInfo) -> Future {
            use RequestAdapterStatus::*;
            let find = || request(&self.raw, options.optional()).map(|found| found.map(|raw| self.owner.object(raw)));
            self.owner.resolved(callback, find, |callback, outcome| match outcome {
                Some(Ok(Ok(adapter))) => callback.call(Success, Ptr::share(adapter), ""),
                Some(Ok(Err(reason))) => callback.call(Unavailable, Ptr::default(), &reason.to_string()),
                Some(Err(mistake)) => callback.call(Error, Ptr::default(), &mistake.to_string()),
                None => callback.call(CallbackCancelled, Ptr::default(), CANCELLED),
            })
        }

        fn EnumerateAdapters(&self, options: Ptr<InstanceEnumerateAdapterOptions>, out: *mut Ptr<Adapter>) -> usize {
            let bits =
                options.optional().map_or(Ok(0), |options| options.next_in_chain.none().map(|()| options.backends));
            let adapters = logged(bits).map(|bits| self.raw.enumerate_adapters(backends(bits))).unwrap_or_default();
            let count = adapters.len();
            for (index, adapter) in adapters.into_iter().enumerate().filter(|_| !out.is_null()) {
                // SAFETY: the caller has made room for as many as a call with a null array returned.
                unsafe { out.add(index).write(self.owner.handle(adapter)) };
            }
            count
        }
    }

    impl Adapter {
        fn GetFeatures(&self, out: Out<'_, SupportedFeatures>) {
            give_features(self.features(), out);
        }

        fn HasFeature(&self, feature: Enum<Feature>) -> Bool {
            has_feature(self.features(), feature)
        }

        fn GetInfo(&self, out: Option<&mut AdapterInfo>) -> Status {
            give_info(self.info(), out)
        }

        fn GetLimits(&self, out: Option<&mut Limits>) -> Status {
            limits::give(self.limits(), out)
        }
    }
);
