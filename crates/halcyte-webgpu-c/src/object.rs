//! Objects: what a handle points to, its reference count and its label.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use engine::{Error, Result};

use crate::abi::{Export, Ptr, StringView, guard};
use crate::events::Events;
use crate::logging::complain;
use crate::workers::Workers;
use crate::{buffer, device, instance, pass, queue, surface, texture};

/// What all the objects of an instance share. It outlives the instance's last handle.
#[derive(Default)]
pub struct Shared {
    pub events: Events,
    pub workers: Workers,
    /// The live objects of each [`Kind`].
    pub counts: [AtomicUsize; Kind::TextureView as usize + 1],
}

/// The instance of an object, and its device if it has one.
pub struct Owner {
    pub shared: Arc<Shared>,
    pub device: Option<engine::Device>,
}

impl Owner {
    /// Raises an error on the device, or logs it for want of one.
    pub fn report(&self, error: Error) {
        match &self.device {
            Some(device) => device.report_error(error),
            None => complain(&error),
        }
    }

    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    pub fn object<T: State>(self: &Arc<Self>, state: T) -> Arc<Object<T>> {
        self.shared.counts[T::KIND as usize].fetch_add(1, Relaxed);
        Arc::new(Object { state, owner: self.clone() })
    }

    /// A new object, whose one reference is the caller's.
    pub fn handle<T: State>(self: &Arc<Self>, state: T) -> Ptr<Object<T>> {
        Ptr::share(self.object(state))
    }
}

/// What the objects of one kind hold.
pub trait State {
    const KIND: Kind;
}

/// What a handle points to. It lives in an `Arc`, whose count is the handle's.
pub struct Object<T: State> {
    pub state: T,
    pub owner: Arc<Owner>,
}

impl<T: State> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.state
    }
}

impl<T: State> Drop for Object<T> {
    fn drop(&mut self) {
        self.owner.shared.counts[T::KIND as usize].fetch_sub(1, Relaxed);
    }
}

/// Declares each kind of object, with `AddRef` and `Release`. After `=>` comes what `SetLabel` does, if it has that.
macro_rules! objects {
    ($($name:ident: $state:ty $(=> $rename:expr)?;)*) => {
        #[derive(Clone, Copy)]
        pub enum Kind { $($name),* }

        $(
            pub type $name = Object<$state>;

            impl State for $state {
                const KIND: Kind = Kind::$name;
            }
            spelled!($name, concat!(stringify!($name), "Impl"));
        )*

        pub const ALL_METHODS: &[&[Export]] = &[$(
            &[
                export!(concat!("wgpu", stringify!($name), "AddRef"), fn(object: Ptr<$name>) {
                    // SAFETY: it is a handle, and keeps its reference.
                    std::mem::forget(unsafe { object.unshare() }.map(|object| (object.clone(), object)));
                }),
                export!(concat!("wgpu", stringify!($name), "Release"), fn(object: Ptr<$name>) {
                    // SAFETY: it is a handle, whose reference the caller gives up.
                    guard("a release", || drop(unsafe { object.unshare() }), |error| complain(&error));
                }),
            ],
            $({
                methods!(impl $name {
                    fn SetLabel(&self, label: StringView) {
                        let rename: fn(&$state, &str) = $rename;
                        rename(self, label.label().unwrap_or_default());
                    }
                });
                METHODS
            },)?
        )*];
    };
}

/// The header has no function that creates one.
pub enum NoExternalTexture {}

/// A label cannot be read back. Messages call a pass by its first, and the others by none.
fn unnamed<T>(_: &T, _: &str) {}

objects! {
    Adapter: engine::Adapter;
    BindGroup: engine::BindGroup => engine::BindGroup::set_label;
    BindGroupLayout: engine::BindGroupLayout => engine::BindGroupLayout::set_label;
    Buffer: buffer::State => |buffer, label| buffer.raw.set_label(label);
    CommandBuffer: engine::CommandBuffer => engine::CommandBuffer::set_label;
    CommandEncoder: engine::CommandEncoder => engine::CommandEncoder::set_label;
    ComputePassEncoder: pass::Encoder<engine::ComputePass> => unnamed;
    ComputePipeline: engine::ComputePipeline => engine::ComputePipeline::set_label;
    Device: device::State => unnamed;
    ExternalTexture: NoExternalTexture => unnamed;
    Instance: instance::State;
    PipelineLayout: engine::PipelineLayout => engine::PipelineLayout::set_label;
    QuerySet: queue::QueryState => |set, label| set.raw.set_label(label);
    Queue: engine::Queue => unnamed;
    RenderBundle: pass::Bundle => |bundle, label| bundle.raw.set_label(label);
    RenderBundleEncoder: pass::Encoder<engine::RenderBundleEncoder> => unnamed;
    RenderPassEncoder: pass::Encoder<engine::RenderPass> => unnamed;
    RenderPipeline: engine::RenderPipeline => engine::RenderPipeline::set_label;
    Sampler: engine::Sampler => engine::Sampler::set_label;
    ShaderModule: engine::ShaderModule => engine::ShaderModule::set_label;
    Surface: surface::State => unnamed;
    Texture: texture::State => |texture, label| texture.raw.set_label(label);
    TextureView: texture::ViewState => |view, label| view.raw.set_label(label);
}
