//! What every WebGPU object has in common: a device, a label, and the chance of being invalid.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::device::DeviceInner;
use crate::{Result, lock};

/// An object's name in errors and in tools.
pub type Label<'a> = Option<&'a str>;

/// A kind of object and its label, as messages give them.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a>(pub &'static str, pub &'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1.is_empty() { write!(f, "the {}", self.0) } else { write!(f, "{} {:?}", self.0, self.1) }
    }
}

/// A label that was set after creation. Messages give it, and tools keep the first.
#[derive(Default)]
pub(crate) struct NewLabel(Mutex<Option<Box<str>>>);

impl NewLabel {
    pub fn set(&self, label: &str) {
        *lock(&self.0) = Some(label.into());
    }

    pub fn fmt(&self, Name(noun, first): Name<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = lock(&self.0).clone();
        fmt::Display::fmt(&Name(noun, label.as_deref().unwrap_or(first)), f)
    }
}

/// The head of every object. It displays as its name.
pub(crate) struct Head {
    pub device: Arc<DeviceInner>,
    noun: &'static str,
    pub label: Box<str>,
    pub new_label: NewLabel,
    /// Small, and unique among the device's live objects: its position in an encoder's table of what it has used.
    pub index: u32,
}

#[derive(Default)]
pub(crate) struct Indices {
    count: u32,
    free: Vec<u32>,
}

impl Head {
    pub fn new(device: &Arc<DeviceInner>, noun: &'static str, label: Label<'_>) -> Self {
        let Indices { count, free } = &mut *lock(&device.indices);
        let index = free.pop().unwrap_or_else(|| std::mem::replace(count, *count + 1));
        Self {
            device: device.clone(),
            noun,
            label: label.unwrap_or_default().into(),
            new_label: NewLabel::default(),
            index,
        }
    }

    #[inline]
    pub fn check_device(&self, device: &DeviceInner) -> Result<()> {
        ensure!(std::ptr::eq(&*self.device, device), WrongDevice, "{self} belongs to another device");
        Ok(())
    }
}

impl Drop for Head {
    fn drop(&mut self) {
        lock(&self.device.indices).free.push(self.index);
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.new_label.fmt(Name(self.noun, &self.label), f)
    }
}

/// An object, or the head of one whose creation failed.
pub(crate) type Handle<T> = Result<Arc<T>, Arc<Head>>;

/// Declares the public handle of `$inner`, a struct with a field `head`.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $inner:ty, $noun:literal) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name(pub(crate) $crate::object::Handle<$inner>);

        impl $name {
            /// Runs `create`. If that fails, it reports the error to the device and gives an invalid object.
            pub(crate) fn create(
                device: &std::sync::Arc<$crate::device::DeviceInner>,
                label: $crate::Label<'_>,
                create: impl FnOnce($crate::object::Head) -> $crate::Result<std::sync::Arc<$inner>>,
            ) -> Self {
                let created = device.alive().and_then(|()| create($crate::object::Head::new(device, $noun, label)));
                Self(created.map_err(|error| {
                    let head = $crate::object::Head::new(device, $noun, label);
                    device.report(error.within(format_args!("creating {head}")));
                    head.into()
                }))
            }

            /// An invalid object, for a binding that has itself refused the descriptor, for the reason given.
            pub fn invalid(device: &$crate::Device, label: $crate::Label<'_>, error: $crate::Error) -> Self {
                Self::create(&device.0, label, |_| Err(error))
            }

            /// Whether its creation succeeded.
            pub fn is_valid(&self) -> bool {
                self.0.is_ok()
            }

            /// Changes its name in errors.
            pub fn set_label(&self, label: &str) {
                self.head().new_label.set(label);
            }

            pub(crate) fn head(&self) -> &$crate::object::Head {
                self.0.as_ref().map_or_else(|head| &**head, |inner| &inner.head)
            }

            /// The object, if it is valid and this device's.
            #[inline]
            pub(crate) fn get(&self, device: &$crate::device::DeviceInner) -> $crate::Result<&std::sync::Arc<$inner>> {
                match &self.0 {
                    Ok(inner) => inner.head.check_device(device).map(|()| inner),
                    Err(head) => bail!(InvalidObject, "{head} is invalid"),
                }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self.head(), f)
            }
        }
    };
}
