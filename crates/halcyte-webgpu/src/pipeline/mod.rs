//! Compute and render pipelines.
//!
//! Each stage is reflected and checked against the descriptor, then fitted to the pipeline and translated.

mod cache;
mod compute;
mod descriptor;
mod interface;
mod render;
mod stage;
mod targets;
mod translate;
mod varyings;
mod vertex;

pub use cache::*;
pub use compute::*;
pub use descriptor::*;
use halcyte::hal;
pub(crate) use interface::Interface;
pub use render::*;
pub(crate) use targets::Targets;
pub(crate) use vertex::VertexSlot;

use crate::Result;

/// The result of a batch of one.
fn only(mut results: Vec<hal::Result<hal::PipelineId>>) -> Result<hal::PipelineId> {
    let Some(result) = results.pop() else { bail!(Internal, "the backend gave no pipeline") };
    Ok(result?)
}

/// Gives a pipeline's handle its layouts, its destruction and its two ways of creation.
macro_rules! pipeline {
    ($name:ident, $inner:ident, $desc:ident, $noun:literal, $create:ident, $try_create:ident) => {
        impl $name {
            /// The layout of one of its groups. If its layout is automatic, that suits no other pipeline.
            pub fn get_bind_group_layout(&self, index: u32) -> $crate::BindGroupLayout {
                let layout = self.0.as_ref().ok().map(|pipeline| &*pipeline.interface.layout);
                $crate::BindGroupLayout::of_pipeline(self.head(), layout, index)
            }
        }

        impl Drop for $inner {
            fn drop(&mut self) {
                let raw = self.raw;
                // SAFETY: no encoder holds it, and the work that was submitted with it is done by then.
                self.head.device.defer(move |hal| unsafe { hal.destroy_pipeline(raw) });
            }
        }

        impl $crate::Device {
            #[doc = concat!("Creates a ", $noun, ".")]
            pub fn $create(&self, desc: &$desc<'_>) -> $name {
                $name::create(&self.0, desc.label, |head| $inner::new(head, desc))
            }

            #[doc = concat!("Creates a ", $noun, " as WebGPU's asynchronous call does: no error scope sees its failure.")]
            ///
            /// # Errors
            ///
            /// The rule that the descriptor breaks, or the driver's failure.
            pub fn $try_create(&self, desc: &$desc<'_>) -> $crate::Result<$name> {
                let head = $crate::object::Head::new(&self.0, $noun, desc.label);
                let place = format!("creating {head}");
                let created = self.0.alive().and_then(|()| $inner::new(head, desc));
                created.map(|inner| $name(Ok(inner))).map_err(|error| error.within(place))
            }
        }
    };
}
use pipeline;
