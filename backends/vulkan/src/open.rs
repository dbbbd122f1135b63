//! Creating a `VkDevice` on an adapter, or adopting the host program's.

use std::ffi::{CStr, c_void};

use ash::vk::{self, Handle};
#[cfg(doc)]
use halcyte_hal::{self as hal, Queue};
use halcyte_hal::{DeviceDesc, Error, Features, Result};

use crate::features::FeatureSet;
use crate::{Adapter, Device, conv, setup_lock};

/// What to ask of a device beyond [`DeviceDesc`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions<'a> {
    /// More device extensions, with those that they need.
    pub extensions: &'a [&'a CStr],
    /// Pointers to feature structures, whose features are enabled beside the backend's. Core features go in
    /// `VkPhysicalDeviceFeatures2` and `VkPhysicalDeviceVulkan11Features` to `13`. Each `pNext` is overwritten.
    pub features: &'a [*mut c_void],
}

impl<'a> DeviceOptions<'a> {
    setters!(extensions: &'a [&'a CStr], features: &'a [*mut c_void]);
}

/// A device that the host program owns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HostDevice {
    /// The `VkDevice`.
    pub device: u64,
    /// The `VkDeviceCreateInfo` that it was created with, from which its extensions and features are read. Core
    /// features are looked for in `VkPhysicalDeviceFeatures` and `VkPhysicalDeviceVulkan11Features` to `13`.
    pub create_info: *const c_void,
    /// The family and index of the queue that becomes [`Queue::Main`]. It does graphics and compute.
    pub main_queue: (u32, u32),
    /// The queue that becomes [`Queue::Compute`].
    pub compute_queue: Option<(u32, u32)>,
    /// The queue that becomes [`Queue::Transfer`].
    pub transfer_queue: Option<(u32, u32)>,
}

impl HostDevice {
    /// A device that lends one queue.
    pub fn new(device: u64, create_info: *const c_void, main_queue: (u32, u32)) -> Self {
        Self { device, create_info, main_queue, compute_queue: None, transfer_queue: None }
    }

    setters!(compute_queue: Option<(u32, u32)>, transfer_queue: Option<(u32, u32)>);
}

impl Adapter {
    fn usable(&self) -> Result<()> {
        if self.info.lacks.is_empty() {
            return Ok(());
        }
        Err(Error::Unsupported(format!("{:?}, which {},", self.info.name, self.info.lacks.join(" and "))))
    }

    /// A copy that lacks those of `features` that make a device slower.
    fn without(&self, features: Features) -> Self {
        let mut adapter = self.clone();
        for (queue, feature) in adapter.queues[1..].iter_mut().zip([Features::COMPUTE_QUEUE, Features::TRANSFER_QUEUE])
        {
            queue.take_if(|_| features.contains(feature));
        }
        adapter.enabled.remove_rays(features);
        if features.contains(Features::MESH_SHADERS) {
            adapter.enabled.remove_mesh_shaders();
        }
        adapter.describe();
        adapter
    }

    /// Opens a device with more extensions and features.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] names an extension that is not offered, or what the adapter lacks.
    ///
    /// # Safety
    ///
    /// As for [`open`](hal::Adapter::open). `options` is as its fields say, and is valid in a `VkDeviceCreateInfo`.
    pub unsafe fn open_with(&self, desc: &DeviceDesc<'_>, options: &DeviceOptions<'_>) -> Result<Device> {
        self.usable()?;
        let mut adapter = self.without(desc.unwanted());
        for &name in options.extensions {
            if !self.offers_extension(name) {
                return Err(Error::Unsupported(format!("the device extension {}", name.to_string_lossy())));
            }
            if !adapter.enabled.has(name) {
                adapter.enabled.extensions.push(name.into());
            }
        }
        let queues: Vec<_> = (adapter.queues.iter().flatten())
            .map(|&(family, _)| {
                vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])
            })
            .collect();
        let names = adapter.enabled.extensions.clone();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        // SAFETY: the caller vouches for its structures, and everything that `info` points at outlives the call.
        unsafe {
            let mut tail = std::ptr::null_mut::<c_void>();
            for &structure in options.features {
                if !adapter.enabled.merge(structure) {
                    (*structure.cast::<vk::BaseOutStructure<'_>>()).p_next = tail.cast();
                    tail = structure;
                }
            }
            let created = adapter.enabled.chained(tail, |chain| {
                let _alone = setup_lock::exclusive();
                info.p_next = chain;
                self.instance.0.raw.create_device(self.raw, &info, None)
            });
            let raw = created.map_err(|result| match result {
                vk::Result::ERROR_FEATURE_NOT_PRESENT => Error::Unsupported("one of the extra features".into()),
                other => conv::error(other),
            })?;
            Device::new(adapter, raw, true, desc)
        }
    }

    /// Works inside a device that the host program owns, and never destroys it. It offers only what the host enabled.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] names each needed feature that the host did not enable.
    ///
    /// # Safety
    ///
    /// As for [`open`](hal::Adapter::open). `host` is as its fields say, was created on this adapter, and outlives the
    /// result. Its queues are distinct, and while another thread may submit the host uses them only inside
    /// [`Device::with_queue`].
    pub unsafe fn adopt(&self, desc: &DeviceDesc<'_>, host: &HostDevice) -> Result<Device> {
        self.usable()?;
        let mut adapter = self.clone();
        adapter.enabled = FeatureSet::default();
        adapter.queues = [Some(host.main_queue), host.compute_queue, host.transfer_queue];
        // SAFETY: the caller vouches for the structure and the handle.
        unsafe {
            let info = &*host.create_info.cast::<vk::DeviceCreateInfo<'_>>();
            for index in 0..info.enabled_extension_count as usize {
                adapter.enabled.extensions.push(CStr::from_ptr(*info.pp_enabled_extension_names.add(index)).into());
            }
            adapter.enabled.v10.features = info.p_enabled_features.as_ref().copied().unwrap_or_default();
            let mut next = info.p_next;
            while let Some(structure) = next.cast::<vk::BaseInStructure<'_>>().as_ref() {
                adapter.enabled.merge(next);
                next = structure.p_next.cast();
            }
            let missing = adapter.enabled.missing();
            if !missing.is_empty() {
                return Err(Error::Unsupported(format!("adopting a device created without {}", missing.join(", "))));
            }
            adapter.describe();
            let raw = ash::Device::load(self.instance.0.raw.fp_v1_0(), vk::Device::from_raw(host.device));
            Device::new(adapter, raw, false, desc)
        }
    }
}
