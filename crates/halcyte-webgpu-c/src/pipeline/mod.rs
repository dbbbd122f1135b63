//! Creating pipelines, at once or on another thread.

mod owned;
pub mod state;

use engine::{Cause, Error, Label, Result};
pub use state::{ComputePipelineDescriptor, RenderPipelineDescriptor};

use crate::abi::*;
use crate::callbacks::*;
use crate::events::Future;
use crate::object::{BindGroupLayout, ComputePipeline, Device, Object, RenderPipeline, State};

impl Device {
    /// Runs `create` on another thread, and gives `call` what the callback takes.
    fn create_async<C: Callback, T: State + Send + Sync + 'static>(
        &self,
        create: impl FnOnce(&engine::Device) -> Result<T> + Send + 'static,
        invalid: fn(&engine::Device, Label<'_>, Error) -> T,
        callback: C,
        call: fn(&C, CreatePipelineAsyncStatus, Ptr<Object<T>>, &str),
    ) -> Future {
        use CreatePipelineAsyncStatus::*;
        let (device, owner) = (self.raw.clone(), self.owner.clone());
        let promise = self.owner.promise(callback, move |callback, outcome: Option<Result<T>>| match outcome {
            Some(Ok(pipeline)) => call(&callback, Success, owner.handle(pipeline), ""),
            Some(Err(error)) => {
                let mistake = error.error_type() == engine::wgt::error::ErrorType::Validation;
                call(
                    &callback,
                    if mistake { ValidationError } else { InternalError },
                    Ptr::default(),
                    &error.to_string(),
                );
            }
            None => call(&callback, CallbackCancelled, Ptr::default(), CANCELLED),
        });
        let Some(promise) = promise else { return Future::default() };
        let future = promise.future;
        self.owner.shared.workers.run(move || {
            let mut panic = None;
            let created = guard("creating a pipeline", || Some(create(&device)), |error| panic = Some(Err(error)));
            if let Some(created) = created.or(panic) {
                // A lost device raises no errors, and gives invalid objects.
                let lost = |error: &Error| error.cause() == Cause::DeviceLost;
                promise.resolve(
                    created.or_else(|error| if lost(&error) { Ok(invalid(&device, None, error)) } else { Err(error) }),
                );
            }
        });
        future
    }
}

methods!(
    impl Device {
        fn CreateComputePipeline(&self, desc: Ptr<ComputePipelineDescriptor>) -> Ptr<ComputePipeline> {
            self.owner.handle(self.create(&desc, engine::ComputePipeline::invalid, |desc| {
                Ok(owned::Compute::new(desc)?.with(|desc| self.raw.create_compute_pipeline(desc)))
            }))
        }

        fn CreateRenderPipeline(&self, desc: Ptr<RenderPipelineDescriptor>) -> Ptr<RenderPipeline> {
            self.owner.handle(self.create(&desc, engine::RenderPipeline::invalid, |desc| {
                Ok(owned::Render::new(desc)?.with(|desc| self.raw.create_render_pipeline(desc)))
            }))
        }

        fn CreateComputePipelineAsync(
            &self,
            desc: Ptr<ComputePipelineDescriptor>,
            callback: CreateComputePipelineAsyncCallbackInfo,
        ) -> Future {
            let desc = desc.required("the descriptor").and_then(owned::Compute::new);
            let create = |device: &engine::Device| desc?.with(|desc| device.try_create_compute_pipeline(desc));
            self.create_async(
                create,
                engine::ComputePipeline::invalid,
                callback,
                CreateComputePipelineAsyncCallbackInfo::call,
            )
        }

        fn CreateRenderPipelineAsync(
            &self,
            desc: Ptr<RenderPipelineDescriptor>,
            callback: CreateRenderPipelineAsyncCallbackInfo,
        ) -> Future {
            let desc = desc.required("the descriptor").and_then(owned::Render::new);
            let create = |device: &engine::Device| desc?.with(|desc| device.try_create_render_pipeline(desc));
            self.create_async(
                create,
                engine::RenderPipeline::invalid,
                callback,
                CreateRenderPipelineAsyncCallbackInfo::call,
            )
        }
    }

    impl ComputePipeline {
        fn GetBindGroupLayout(&self, index: u32) -> Ptr<BindGroupLayout> {
            self.owner.handle(self.get_bind_group_layout(index))
        }
    }

    impl RenderPipeline {
        fn GetBindGroupLayout(&self, index: u32) -> Ptr<BindGroupLayout> {
            self.owner.handle(self.get_bind_group_layout(index))
        }
    }
);
