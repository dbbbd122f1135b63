//! Finding adapters, and requesting devices of them.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use halcyte::hal::extension::BindGroups;

use crate::capabilities::{Capabilities, adapter_info, remove_native};
use crate::device::DeviceInner;
use crate::{Device, Label, Queue, Result, Surface, lock};

/// The entry point: Halcyte's backends. `HALCYTE_BACKEND`, `HALCYTE_ADAPTER` and `HALCYTE_VALIDATION` apply to it.
#[derive(Clone)]
#[doc(alias = "GPU")]
pub struct Instance(Arc<InstanceInner>);

struct InstanceInner {
    /// With none, there is only the adapter that was given.
    halcyte: Option<halcyte::Instance>,
    given: Option<Adapter>,
    backends: wgt::Backends,
    strict: bool,
    /// By their position among Halcyte's.
    opened: Mutex<Vec<(usize, Weak<AdapterInner>)>>,
}

impl Instance {
    /// An instance whose adapters are those of these backends.
    pub fn new(backends: wgt::Backends) -> Self {
        Self::from_halcyte(halcyte::Instance::default(), backends)
    }

    /// The same with wgpu's flags, of which only `STRICT_WEBGPU_COMPLIANCE` has an effect. It hides adapters that have
    /// less than the specification demands, hides native features and limits, and refuses `LoadOp::DontCare`.
    pub fn with_flags(backends: wgt::Backends, flags: wgt::InstanceFlags) -> Self {
        Self::among(halcyte::Instance::default(), backends, flags)
    }

    /// The same as [`new`](Self::new), among the adapters of an instance of Halcyte.
    pub fn from_halcyte(halcyte: halcyte::Instance, backends: wgt::Backends) -> Self {
        Self::among(halcyte, backends, wgt::InstanceFlags::empty())
    }

    fn among(halcyte: halcyte::Instance, backends: wgt::Backends, flags: wgt::InstanceFlags) -> Self {
        let (strict, opened) = (flags.contains(wgt::InstanceFlags::STRICT_WEBGPU_COMPLIANCE), Mutex::default());
        Self(Arc::new(InstanceInner { halcyte: Some(halcyte), given: None, backends, strict, opened }))
    }

    /// An instance whose one adapter is a device that is open already.
    ///
    /// # Errors
    ///
    /// As for [`Adapter::from_halcyte`].
    pub fn from_device(device: &halcyte::Device) -> Result<Self> {
        let given = Adapter::from_halcyte(device)?;
        let opened = Mutex::new(vec![(0, Arc::downgrade(&given.0))]);
        let backends = wgt::Backends::all();
        Ok(Self(Arc::new(InstanceInner { halcyte: None, given: Some(given), backends, strict: false, opened })))
    }

    fn usable(&self, backends: wgt::Backends) -> impl Iterator<Item = (usize, &halcyte::Adapter)> {
        self.0.halcyte.iter().flat_map(halcyte::Instance::adapters).enumerate().filter(move |(_, adapter)| {
            let info = adapter.info();
            info.lacks.is_empty() && (backends & self.0.backends).contains(adapter_info(info).backend.into())
        })
    }

    /// Formats and surfaces are known only to an open device, so an adapter is one.
    fn open(&self, (position, adapter): (usize, &halcyte::Adapter)) -> Result<Adapter> {
        let mut opened = lock(&self.0.opened);
        opened.retain(|(_, adapter)| adapter.strong_count() > 0);
        let same = opened.iter().filter(|entry| entry.0 == position).filter_map(|entry| entry.1.upgrade());
        if let Some(adapter) = same.map(Adapter).find(|adapter| !adapter.is_lost()) {
            return Ok(adapter);
        }
        // WebGPU has no mesh shaders, which make NVIDIA's draws slower.
        let desc = halcyte::DeviceDesc::default().without(halcyte::Features::MESH_SHADERS);
        let adapter = Adapter::new(&adapter.open(&desc)?, self.0.strict)?;
        opened.push((position, Arc::downgrade(&adapter.0)));
        Ok(adapter)
    }

    /// Every adapter of these backends that opens.
    pub fn enumerate_adapters(&self, backends: wgt::Backends) -> Vec<Adapter> {
        let open = |found| self.open(found).inspect_err(|error| log::warn!("{error}")).ok();
        let given = self.0.given.clone().filter(|given| backends.contains(given.info().backend.into()));
        self.usable(backends).filter_map(open).chain(given).collect()
    }

    /// The adapter that best suits the options. With no preference, that is Halcyte's default.
    ///
    /// # Errors
    ///
    /// [`Cause::Internal`](crate::Cause::Internal), with the reason that none suits.
    pub fn request_adapter(&self, options: &wgt::RequestAdapterOptions<&Surface>) -> Result<Adapter> {
        use halcyte::AdapterKind::{Integrated, Software};
        let default = self.0.halcyte.as_ref().map(halcyte::Instance::default_adapter).transpose()?;
        let named = std::env::var_os("HALCYTE_ADAPTER").is_some_and(|name| !name.is_empty());
        let mut candidates: Vec<_> = self.usable(wgt::Backends::all()).collect();
        candidates.retain(|(_, adapter)| !named || default.is_some_and(|it| std::ptr::eq(*adapter, it)));
        candidates.retain(|(_, adapter)| !options.force_fallback_adapter || adapter.info().kind == Software);
        if options.power_preference == wgt::PowerPreference::LowPower {
            candidates.sort_by_key(|(_, adapter)| adapter.info().kind != Integrated);
        }
        let mut reason = format!("none is among {:?}", self.0.backends);
        if options.force_fallback_adapter {
            reason += " and runs in software";
        }
        let given = self.0.given.clone();
        let given = given.filter(|given| !options.force_fallback_adapter || given.0.halcyte.info().kind == Software);
        for opened in candidates.into_iter().map(|candidate| self.open(candidate)).chain(given.map(Ok)) {
            reason = match opened {
                Ok(adapter) if options.compatible_surface.is_none_or(|to| adapter.is_surface_supported(to)) => {
                    return Ok(adapter);
                }
                Ok(adapter) => format!("{:?} cannot present to the surface", adapter.0.caps.info.name),
                Err(error) => error.to_string(),
            };
        }
        bail!(Internal, "no adapter suits: {reason}")
    }

    /// [Polls](Device::poll) every device, and says whether all their queues are empty.
    pub fn poll_all(&self, wait: bool) -> bool {
        let adapters: Vec<_> = lock(&self.0.opened).iter().filter_map(|entry| entry.1.upgrade()).collect();
        let devices = adapters.iter().flat_map(|adapter| lock(&adapter.devices).clone());
        let poll_type = || if wait { wgt::PollType::wait_indefinitely() } else { wgt::PollType::Poll };
        let is_busy = |device: &Device| !device.poll(poll_type()).is_ok_and(|status| status.is_queue_empty());
        devices.filter_map(|device| device.upgrade().map(Device)).filter(is_busy).count() == 0
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").field("backends", &self.0.backends).finish_non_exhaustive()
    }
}

/// A GPU. All the devices that are requested of it run on one [`halcyte::Device`].
#[derive(Clone)]
pub struct Adapter(pub(crate) Arc<AdapterInner>);

pub(crate) struct AdapterInner {
    pub halcyte: halcyte::Device,
    pub caps: Arc<Capabilities>,
    devices: Mutex<Vec<Weak<DeviceInner>>>,
}

impl Adapter {
    /// WebGPU on a device that is open already, on any backend or stack of layers.
    ///
    /// # Errors
    ///
    /// [`Cause::MissingFeature`](crate::Cause::MissingFeature) if its backend has no bind groups.
    pub fn from_halcyte(device: &halcyte::Device) -> Result<Self> {
        Self::new(device, false)
    }

    fn new(device: &halcyte::Device, strict: bool) -> Result<Self> {
        let has_groups = device.hal().extension::<dyn BindGroups>().is_some();
        ensure!(has_groups, MissingFeature, "the backend {:?} has no bind groups", device.info().backend);
        let mut caps = Capabilities::new(device);
        if strict {
            caps.make_strict()?;
        }
        Ok(Self(Arc::new(AdapterInner { halcyte: device.clone(), caps: caps.into(), devices: Mutex::default() })))
    }

    fn is_lost(&self) -> bool {
        // SAFETY: the main queue exists.
        unsafe { self.0.halcyte.hal().reached(halcyte::Queue::Main) }.is_err()
    }

    /// Its name, kind and driver.
    pub fn info(&self) -> &wgt::AdapterInfo {
        &self.0.caps.info
    }

    /// The features that a device may ask for.
    pub fn features(&self) -> wgt::Features {
        self.0.caps.features
    }

    /// The best limits that a device may ask for.
    pub fn limits(&self) -> &wgt::Limits {
        &self.0.caps.limits
    }

    /// Which parts of core WebGPU it has.
    pub fn downlevel_capabilities(&self) -> &wgt::DownlevelCapabilities {
        &self.0.caps.downlevel
    }

    /// What it can do with a format, which may be more than WebGPU guarantees.
    pub fn texture_format_features(&self, format: wgt::TextureFormat) -> wgt::TextureFormatFeatures {
        self.0.caps.format_features(format)
    }

    /// Whether it can present to a surface.
    pub fn is_surface_supported(&self, surface: &Surface) -> bool {
        !surface.capabilities(self).formats.is_empty()
    }

    /// Creates a device with just these features and limits, and its queue. As in wgpu, a
    /// [strict](Instance::with_flags) instance leaves out the native ones.
    ///
    /// # Errors
    ///
    /// [`Cause::MissingFeature`](crate::Cause::MissingFeature) or [`Cause::Limit`](crate::Cause::Limit) for what the
    /// adapter lacks, and [`Cause::DeviceLost`](crate::Cause::DeviceLost) if it must be requested again.
    pub fn request_device(&self, desc: &wgt::DeviceDescriptor<Label<'_>>) -> Result<(Device, Queue)> {
        let mut desc = desc.clone();
        if self.0.caps.strict {
            remove_native(&mut desc.required_features, &mut desc.required_limits);
        }
        let (lacking, limits) = (desc.required_features - self.features(), &desc.required_limits);
        ensure!(lacking.is_empty(), MissingFeature, "the adapter lacks {lacking}");
        let experimental = desc.required_features & wgt::Features::all_experimental_mask();
        let allowed = experimental.is_empty() || desc.experimental_features.is_enabled();
        ensure!(allowed, MissingFeature, "experimental features are not enabled, and {experimental} is one");
        let mut passed = Vec::new();
        limits.check_limits_with_fail_fn(self.limits(), false, |name, wanted, best| {
            passed.push(format!("{name} is {wanted}, and the adapter's is {best}"));
        });
        ensure!(passed.is_empty(), Limit, "{}", passed.join("; "));
        let alignments = [limits.min_uniform_buffer_offset_alignment, limits.min_storage_buffer_offset_alignment];
        ensure!(alignments.iter().all(|alignment| alignment.is_power_of_two()), Limit, "an alignment is a power of 2");

        let device = DeviceInner::new(self, &desc)?;
        let mut devices = lock(&self.0.devices);
        devices.retain(|device| device.strong_count() > 0);
        devices.push(Arc::downgrade(&device));
        Ok((Device(device.clone()), Queue::new(device)))
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.info().name).finish()
    }
}
