//! Finding adapters, and choosing one.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::backends::BACKENDS;
use crate::error::list;
use crate::{AdapterInfo, Device, DeviceDesc, InstanceDesc, Result, error, hal};

/// The backends of this program. Each is loaded when its adapters are first needed.
///
/// `HALCYTE_BACKEND` keeps only the backend of that name. `HALCYTE_ADAPTER` chooses an adapter, by its number in
/// [`adapters`](Self::adapters) or by part of its name in any case.
pub struct Instance {
    desc: InstanceDesc,
    only: Option<String>,
    found: Vec<OnceLock<hal::Result<Vec<Adapter>>>>,
}

impl Default for Instance {
    fn default() -> Self {
        Self::new(&InstanceDesc::default())
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().trim().to_lowercase()).filter(|value| !value.is_empty())
}

impl Instance {
    /// The built-in backends.
    pub fn new(desc: &InstanceDesc) -> Self {
        let found = BACKENDS.iter().map(|_| OnceLock::new()).collect();
        Self { desc: desc.clone(), only: variable("HALCYTE_BACKEND"), found }
    }

    /// Keeps only the backend of this name, whatever `HALCYTE_BACKEND` says.
    #[must_use]
    pub fn backend(mut self, name: &str) -> Self {
        self.only = Some(name.to_lowercase());
        self
    }

    /// Each backend's name, with its adapters or the reason that it did not load.
    pub fn backends(&self) -> impl Iterator<Item = (&'static str, Result<&[Adapter], &hal::Error>)> {
        let wanted = BACKENDS
            .iter()
            .zip(&self.found)
            .filter(|((name, _), _)| self.only.as_deref().is_none_or(|only| only == *name));
        wanted.map(|((name, load), found)| {
            let found = found.get_or_init(|| {
                let mut adapters: Vec<_> = load(&self.desc)?.adapters()?.into_iter().map(Adapter::from_hal).collect();
                adapters.sort_by_key(|adapter| adapter.info().kind);
                Ok(adapters)
            });
            (*name, found.as_deref())
        })
    }

    /// Every adapter, usable or not: the platform's own backend first, and within a backend the fastest kind first.
    pub fn adapters(&self) -> impl Iterator<Item = &Adapter> {
        self.backends().flat_map(|(_, adapters)| adapters.unwrap_or_default())
    }

    /// The first usable adapter that `HALCYTE_ADAPTER` allows.
    ///
    /// # Errors
    ///
    /// [`Error::NoAdapter`](crate::Error::NoAdapter), with the reason for each adapter or backend that was passed over.
    #[doc(alias = "request_adapter")]
    pub fn default_adapter(&self) -> Result<&Adapter> {
        let wanted = variable("HALCYTE_ADAPTER");
        let chosen = |(index, adapter): &(usize, &Adapter)| {
            let name = adapter.info().name.to_lowercase();
            // A model number such as "4090" is a name, not a position.
            wanted.as_deref().is_none_or(|wanted| match wanted.parse::<usize>() {
                Ok(number) if number < 32 => number == *index,
                _ => name.contains(wanted),
            })
        };
        let mut reasons = Vec::new();
        for (_, adapter) in self.adapters().enumerate().filter(chosen) {
            match adapter.unusable() {
                None => return Ok(adapter),
                Some(reason) => reasons.push(reason),
            }
        }
        if let Some(wanted) = wanted.filter(|_| reasons.is_empty()) {
            let names = list(self.adapters().map(|adapter| &adapter.info().name));
            reasons.push(format!("HALCYTE_ADAPTER is {wanted:?}, and the adapters are: {names}"));
        }
        for (name, adapters) in self.backends() {
            match adapters {
                Ok([]) => reasons.push(format!("{name} found no GPU; install a driver for it")),
                Ok(_) => {}
                Err(error) => reasons.push(format!("{name}: {error}")),
            }
        }
        if self.backends().next().is_none() {
            let built = list(BACKENDS.iter().map(|(name, _)| name));
            let asked = self.only.as_ref().map_or(String::new(), |only| format!("there is no backend {only:?}, and "));
            reasons.push(format!("{asked}this program was built with: {built}"));
        }
        Err(error::NoAdapter { reasons: reasons.join("; ") }.into())
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").field("backend", &self.only).finish_non_exhaustive()
    }
}

/// A physical device: a GPU that can be opened as a [`Device`], unless its [`AdapterInfo::lacks`] says why not.
#[derive(Clone)]
#[doc(alias("PhysicalDevice", "VkPhysicalDevice"))]
pub struct Adapter(Arc<dyn hal::Adapter>);

impl Adapter {
    /// An adapter of any backend.
    pub fn from_hal(adapter: Box<dyn hal::Adapter>) -> Self {
        Self(adapter.into())
    }

    /// The backend's adapter, from which a device can be opened and wrapped in layers.
    pub fn hal(&self) -> &dyn hal::Adapter {
        &*self.0
    }

    /// What it is and what it offers.
    pub fn info(&self) -> &AdapterInfo {
        self.0.info()
    }

    fn unusable(&self) -> Option<String> {
        let info = self.info();
        (!info.lacks.is_empty()).then(|| format!("{:?} {}", info.name, info.lacks.join(", and ")))
    }

    /// Opens a device.
    ///
    /// # Errors
    ///
    /// [`Error::NoAdapter`](crate::Error::NoAdapter) if it [lacks](AdapterInfo::lacks) something, and
    /// [`Error::Backend`](crate::Error::Backend) or [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the driver
    /// refuses.
    #[doc(alias = "request_device")]
    pub fn open(&self, desc: &DeviceDesc) -> Result<Device> {
        if let Some(reasons) = self.unusable() {
            return Err(error::NoAdapter { reasons }.into());
        }
        let cache =
            desc.cache_dir.as_deref().map(|dir| crate::pipeline::cache::load(dir, self.info())).unwrap_or_default();
        let hal_desc = hal::DeviceDesc::default()
            .memory_hint(desc.memory_hint)
            .memory_budget(desc.memory_budget)
            .pipeline_cache(&cache)
            .with(desc.with)
            .without(desc.without);
        // SAFETY: `load` gives only data that this adapter and driver wrote, and that is undamaged.
        let device = unsafe { self.0.open(&hal_desc) };
        Device::open(
            device.map_err(|error| error::Backend { subject: format!("{:?}", self.info().name), error })?,
            desc,
            true,
        )
    }
}

impl Device {
    /// Opens the [default adapter](Instance::default_adapter).
    ///
    /// # Errors
    ///
    /// As for [`Instance::default_adapter`] and [`Adapter::open`].
    pub fn new() -> Result<Self> {
        Self::with_desc(&DeviceDesc::default())
    }

    /// Opens the default adapter, as `desc` says.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn with_desc(desc: &DeviceDesc) -> Result<Self> {
        Instance::default().default_adapter()?.open(desc)
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.info().name).finish()
    }
}
