//! The backend's objects, from when they are dropped until they are destroyed.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{TrackerId, TrackerIndex};
use crate::device::pool::Commands;
use crate::hal::{self, Aspect, Format, Queue, Subresources, TextureUsage, ViewDimension};
use crate::sync::{Mutex, lock};

/// Something of the backend's that must be destroyed.
pub enum Native {
    Buffer(hal::Buffer),
    Texture(Arc<NativeTexture>),
    /// A pipeline, with its batched or split form and its merged one.
    Pipeline(hal::PipelineId, [Option<hal::PipelineId>; 2]),
    Commands(Box<dyn Commands>),
    /// An object of an extension, as the code that destroys it.
    Other(Box<Destroy>),
}

type Destroy = dyn FnOnce(&(dyn hal::Device + 'static)) + Send;

impl Native {
    /// # Safety
    ///
    /// The object is this device's, and nothing can use it any more.
    #[inline]
    pub unsafe fn destroy(self, device: &(dyn hal::Device + 'static)) {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Buffer(buffer) => device.destroy_buffer(buffer.id),
                Self::Texture(texture) => {
                    texture.views().into_iter().for_each(|view| device.destroy_view(view));
                    device.destroy_texture(texture.id);
                }
                Self::Pipeline(id, variants) => {
                    [id].into_iter().chain(variants.into_iter().flatten()).for_each(|id| device.destroy_pipeline(id))
                }
                Self::Commands(commands) => drop(commands),
                Self::Other(destroy) => destroy(device),
            }
        }
    }

    pub(super) fn class(&self) -> Class {
        if let Self::Texture(texture) = self { texture.class } else { BUFFERS }
    }
}

/// Equal for resources that can take each other's place, size aside: all buffers, or textures of one description.
pub type Class = [u32; 9];

pub const BUFFERS: Class = [0; 9];

/// What tells the views of a texture apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ViewKey {
    pub range: Subresources,
    pub format: Format,
    pub dimension: ViewDimension,
    pub aspect: Aspect,
    /// The first of a 3D texture's slices that it draws to, and the one after the last.
    pub slices: Option<(u32, u32)>,
}

/// A native view, and what it was created for.
pub type NativeView = (hal::View, ViewUses);

/// What a native view can be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewUses {
    pub usage: TextureUsage,
    /// A bit for each `TextureAccess` that it allows as a storage texture.
    pub storage: u8,
}

/// A texture of the backend, with its views, which live as long as it does.
pub struct NativeTexture {
    pub id: hal::TextureId,
    pub class: Class,
    /// The view of all of it, made with the texture. Most textures have no other.
    pub whole: OnceLock<(ViewKey, NativeView)>,
    /// The plain view of each layer of each mip, which commands look up with no lock.
    pub subresources: OnceLock<Box<[OnceLock<NativeView>]>>,
    pub others: Mutex<HashMap<ViewKey, NativeView>>,
    /// Those that other frontends have asked for.
    pub frontends: Mutex<HashMap<hal::ViewDesc, hal::View>>,
}

impl NativeTexture {
    pub fn new(id: hal::TextureId, class: Class) -> Arc<Self> {
        let (whole, subresources, others, frontends) = Default::default();
        Arc::new(Self { id, class, whole, subresources, others, frontends })
    }

    pub fn views(&self) -> Vec<hal::ViewId> {
        let (whole, others) = (self.whole.get().map(|(_, view)| view), lock(&self.others));
        let subresources = self.subresources.get().into_iter().flatten().filter_map(OnceLock::get);
        let ours = whole.into_iter().chain(subresources).chain(others.values()).map(|(view, _)| view.id);
        ours.chain(lock(&self.frontends).values().map(|view| view.id)).collect()
    }
}

/// An object that was dropped.
pub struct Garbage {
    pub native: Native,
    pub id: TrackerId,
    /// What it counts for in the memory report.
    pub bytes: u64,
    /// The slot through which stored references still reach it.
    pub slot: Option<u32>,
    /// The only queue that has used it, if that is known.
    pub queue: Option<Queue>,
    /// Whether a new resource of that queue may take it over.
    pub reusable: bool,
}

impl Garbage {
    /// An object that any queue may have used, and that encoders mark as `index`.
    pub fn new(native: Native, index: TrackerIndex) -> Self {
        Self { native, id: index.into(), bytes: 0, slot: None, queue: None, reusable: false }
    }
}
