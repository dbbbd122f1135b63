//! Loading Vulkan, and creating or adopting an instance.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;

use ash::vk::{self, Handle};
use ash::{ext, khr};
use halcyte_hal::{self as hal, Error, InstanceDesc, Result, Validation};

use crate::{Adapter, conv, debug, setup_lock};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
/// A loader refuses an instance extension that is newer than itself, even one that a layer offers.
const KNOWS_LAYER_SETTINGS: u32 = vk::make_api_version(0, 1, 3, 272);

const INSTALL: &str = if cfg!(target_vendor = "apple") {
    "install MoltenVK, which is in the Vulkan SDK"
} else if cfg!(target_os = "linux") {
    "install your GPU's Vulkan driver (on Debian, `apt install libvulkan1 mesa-vulkan-drivers`)"
} else {
    "install or update your GPU's driver"
};

/// Instance extensions that are enabled wherever they are offered. Each comes after those that it needs.
const OPTIONAL: &[&CStr] = &[
    ext::debug_utils::NAME,
    khr::portability_enumeration::NAME,
    khr::surface::NAME,
    khr::xlib_surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    khr::android_surface::NAME,
    ext::metal_surface::NAME,
    ext::headless_surface::NAME,
    ext::swapchain_colorspace::NAME,
    khr::display::NAME,
    ext::direct_mode_display::NAME,
    ext::acquire_drm_display::NAME,
];

/// What to ask of Vulkan beyond [`InstanceDesc`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct InstanceOptions<'a> {
    /// More instance extensions, with those that they need.
    pub extensions: &'a [&'a CStr],
}

impl<'a> InstanceOptions<'a> {
    setters!(extensions: &'a [&'a CStr]);
}

/// An instance that the host program owns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HostInstance<'a> {
    /// The `vkGetInstanceProcAddr` that it was created through.
    pub get_instance_proc_addr: *const c_void,
    /// The `VkInstance`, created for Vulkan 1.3 or later.
    pub instance: u64,
    /// The extensions that it was created with.
    pub extensions: &'a [&'a CStr],
}

impl<'a> HostInstance<'a> {
    /// The instance with these fields.
    pub fn new(get_instance_proc_addr: *const c_void, instance: u64, extensions: &'a [&'a CStr]) -> Self {
        Self { get_instance_proc_addr, instance, extensions }
    }
}

/// A `VkInstance`, which lives until its last adapter and device are dropped.
#[derive(Clone)]
pub struct Instance(pub(crate) Arc<Loaded>);

debug_as_handle!(Instance, |this| this.0.raw.handle());

pub(crate) struct Loaded {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    extensions: Vec<CString>,
    messenger: vk::DebugUtilsMessengerEXT,
    /// What the messengers point at.
    validation: Option<Arc<Validation>>,
    owned: bool,
}

impl Loaded {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.owned {
            let _alone = setup_lock::exclusive();
            // SAFETY: every child of the instance holds this alive, so none is left.
            unsafe {
                if !self.messenger.is_null() {
                    let utils = ext::debug_utils::Instance::new(&self.entry, &self.raw);
                    utils.destroy_debug_utils_messenger(self.messenger, None);
                }
                self.raw.destroy_instance(None);
            }
        }
    }
}

pub(crate) fn names(extensions: &[vk::ExtensionProperties]) -> Vec<CString> {
    extensions.iter().filter_map(|extension| extension.extension_name_as_c_str().ok()).map(CString::from).collect()
}

/// The extensions and flags with which to create an instance.
fn choose<'a>(offered: &[CString], extra: &[&'a CStr]) -> Result<(Vec<&'a CStr>, vk::InstanceCreateFlags)> {
    let is_offered = |name: &CStr| offered.iter().any(|offer| **offer == *name);
    let mut chosen: Vec<&CStr> = OPTIONAL.iter().copied().filter(|name| is_offered(name)).collect();
    for &name in extra {
        if !is_offered(name) {
            return Err(Error::Unsupported(format!("the instance extension {}", name.to_string_lossy())));
        }
        if !chosen.contains(&name) {
            chosen.push(name);
        }
    }
    // Without the flag, the loader hides drivers such as MoltenVK that implement a subset of Vulkan.
    let portable = chosen.contains(&khr::portability_enumeration::NAME);
    Ok((chosen, if portable { vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR } else { Default::default() }))
}

fn no_driver() -> Error {
    Error::Unavailable(format!("no Vulkan driver was found: {INSTALL}"))
}

impl Instance {
    /// Loads Vulkan, and creates a `VkInstance`.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] says what to install if the loader, a driver, or a validation layer that was asked for is
    /// missing.
    pub fn new(desc: &InstanceDesc) -> Result<Self> {
        // SAFETY: there are no extra extensions.
        unsafe { Self::with_options(desc, &InstanceOptions::default()) }
    }

    /// Loads Vulkan with more instance extensions.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new). [`Error::Unsupported`] names an extension that is not offered.
    ///
    /// # Safety
    ///
    /// The extensions include all that they depend on.
    pub unsafe fn with_options(desc: &InstanceDesc, options: &InstanceOptions<'_>) -> Result<Self> {
        let alone = setup_lock::exclusive();
        // SAFETY: the system's Vulkan loader is trusted, and every structure outlives the call that is given it.
        unsafe {
            let entry = ash::Entry::load()
                .map_err(|cause| Error::Unavailable(format!("Vulkan could not be loaded ({cause}): {INSTALL}")))?;
            let loader = entry.try_enumerate_instance_version().map_err(conv::error)?.unwrap_or(0);
            if loader < vk::API_VERSION_1_3 {
                return Err(Error::Unavailable(format!("the Vulkan loader is older than 1.3: {INSTALL}")));
            }
            let mut offered = names(&entry.enumerate_instance_extension_properties(None).map_err(conv::error)?);
            let no_layer = || {
                Error::Unavailable(
                    "validation was asked for, but the Khronos validation layer could not be loaded: install the \
                     Vulkan SDK (on Debian, `apt install vulkan-validationlayers`), or unset HALCYTE_VALIDATION"
                        .into(),
                )
            };
            let validation = desc.validation.clone().map(Arc::new);
            if validation.is_some() {
                let of_layer = entry.enumerate_instance_extension_properties(Some(VALIDATION_LAYER));
                offered.extend(names(&of_layer.map_err(|_| no_layer())?));
            }
            let (mut extensions, flags) = choose(&offered, options.extensions)?;

            let application = vk::ApplicationInfo::default().engine_name(c"Halcyte").api_version(vk::API_VERSION_1_3);
            let mut info = vk::InstanceCreateInfo::default().application_info(&application).flags(flags);
            let layers = [VALIDATION_LAYER.as_ptr()];
            // With the limit on, the layer would fall silent after ten messages of a kind.
            let settings = [(c"validate_sync", &vk::TRUE), (c"enable_message_limit", &vk::FALSE)].map(|(name, on)| {
                vk::LayerSettingEXT {
                    p_layer_name: VALIDATION_LAYER.as_ptr(),
                    p_setting_name: name.as_ptr(),
                    ty: vk::LayerSettingTypeEXT::BOOL32,
                    value_count: 1,
                    p_values: std::ptr::from_ref(on).cast(),
                    ..Default::default()
                }
            });
            let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
            let synchronization = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
            let mut older = vk::ValidationFeaturesEXT::default().enabled_validation_features(&synchronization);
            let mut messenger = validation.as_deref().map(debug::messenger_info);
            if let Some(messenger) = &mut messenger {
                info = info.enabled_layer_names(&layers).push_next(messenger);
                if loader >= KNOWS_LAYER_SETTINGS && offered.iter().any(|name| **name == *ext::layer_settings::NAME) {
                    extensions.push(ext::layer_settings::NAME);
                    info = info.push_next(&mut settings);
                } else {
                    extensions.push(ext::validation_features::NAME);
                    info = info.push_next(&mut older);
                }
            }
            let pointers: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
            let raw = entry.create_instance(&info.enabled_extension_names(&pointers), None).map_err(|e| match e {
                vk::Result::ERROR_INCOMPATIBLE_DRIVER => no_driver(),
                vk::Result::ERROR_LAYER_NOT_PRESENT => no_layer(),
                other => conv::error(other),
            })?;
            drop(alone);

            let extensions = extensions.into_iter().map(CString::from).collect();
            let mut loaded = Loaded { entry, raw, extensions, messenger: Default::default(), validation, owned: true };
            if let Some(validation) = &loaded.validation {
                loaded.messenger = ext::debug_utils::Instance::new(&loaded.entry, &loaded.raw)
                    .create_debug_utils_messenger(&debug::messenger_info(validation), None)
                    .map_err(conv::error)?;
            }
            Ok(Self(Arc::new(loaded)))
        }
    }

    /// Works inside an instance that the host program owns, and never destroys it.
    ///
    /// # Safety
    ///
    /// `host` is as its fields say. The instance and its loader outlive this value and all that comes from it.
    pub unsafe fn adopt(host: &HostInstance<'_>) -> Self {
        // SAFETY: the caller vouches for the function and the handle.
        let (entry, raw) = unsafe {
            let function =
                std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(host.get_instance_proc_addr);
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: function });
            let raw = ash::Instance::load(entry.static_fn(), vk::Instance::from_raw(host.instance));
            (entry, raw)
        };
        let extensions = host.extensions.iter().copied().map(CString::from).collect();
        Self(Arc::new(Loaded { entry, raw, extensions, messenger: Default::default(), validation: None, owned: false }))
    }

    /// Every physical device, as this backend's own type.
    ///
    /// # Errors
    ///
    /// Those of `vkEnumeratePhysicalDevices`.
    pub fn enumerate_adapters(&self) -> Result<Vec<Adapter>> {
        // SAFETY: the instance is alive.
        match unsafe { self.0.raw.enumerate_physical_devices() } {
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(no_driver()),
            Err(other) => Err(conv::error(other)),
            Ok(devices) if devices.is_empty() => Err(no_driver()),
            Ok(devices) => devices.into_iter().map(|device| Adapter::new(self.clone(), device)).collect(),
        }
    }
}

impl hal::Instance for Instance {
    fn adapters(&self) -> Result<Vec<Box<dyn hal::Adapter>>> {
        Ok(self.enumerate_adapters()?.into_iter().map(|adapter| Box::new(adapter) as _).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn portability_drivers_are_listed_exactly_where_the_loader_knows_of_them() {
        let apple = [khr::surface::NAME, ext::metal_surface::NAME, khr::portability_enumeration::NAME];
        let (chosen, flags) = choose(&apple.map(CString::from), &[]).unwrap();
        assert!(apple.iter().all(|name| chosen.contains(name)) && chosen.len() == 3);
        assert_eq!(flags, vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        assert!(choose(&[khr::surface::NAME.into()], &[]).unwrap().1.is_empty());
    }

    #[test]
    fn an_extension_that_is_not_offered_is_named() {
        let error = choose(&[], &[c"VK_KHR_display"]).unwrap_err();
        assert_eq!(error.to_string(), "the instance extension VK_KHR_display is not supported");
    }
}
