//! The structs that carry a callback and its user data.

use std::ffi::c_void;

use engine::Result;

use crate::abi::*;
use crate::object::{Adapter, ComputePipeline, Device, RenderPipeline};
use crate::shader::CompilationInfo;

/// A callback of an operation that has a future.
pub trait Callback: Send + 'static {
    fn mode(&self) -> Result<CallbackMode>;
}

macro_rules! callbacks {
    ($($name:ident $([$mode:ident])? ($($arg:ident: $type:ty),*);)*) => {
        structs! {$(
            #[derive(Default)]
            struct $name {
                next_in_chain: Chain,
                $($mode: Enum<CallbackMode>,)?
                callback: Option<unsafe extern "C" fn($($type,)* *mut c_void, *mut c_void)>,
                userdata1: *mut c_void,
                userdata2: *mut c_void,
            }
        )*}

        $(
            // SAFETY: the user data is only handed back, on a thread that the header allows for the callback.
            unsafe impl Send for $name {}
            // SAFETY: as above.
            unsafe impl Sync for $name {}

            impl $name {
                /// A copy that may outlive the call that gave it, and so has no chain.
                #[allow(dead_code, reason = "only those in a descriptor are not passed by value")]
                pub fn copy(&self) -> Self {
                    Self { next_in_chain: Chain::default(), ..*self }
                }

                pub fn call(&self, $($arg: callbacks!(@parameter $arg $type)),*) {
                    if let Some(callback) = self.callback {
                        // SAFETY: C gave this function for these arguments, and a message outlives the call.
                        unsafe { callback($(callbacks!(@argument $arg $arg),)* self.userdata1, self.userdata2) }
                    }
                }
            }

            $(impl Callback for $name {
                /// wgpu-native ignores the mode, so programs for it leave that 0 and expect a spontaneous call.
                fn mode(&self) -> Result<CallbackMode> {
                    self.next_in_chain.none()?;
                    self.$mode.or(CallbackMode::AllowSpontaneous)
                }
            })?
        )*
    };
    (@parameter message $type:ty) => { &str };
    (@parameter $other:ident $type:ty) => { $type };
    (@argument message $arg:ident) => { StringView::lend(&terminated($arg)[..$arg.len()]) };
    (@argument $other:ident $arg:ident) => { $arg };
}

/// The header does not promise a zero after a message, but many programs print them as if it did.
pub fn terminated(message: &str) -> String {
    format!("{message}\0")
}

callbacks! {
    BufferMapCallbackInfo [mode] (status: MapAsyncStatus, message: StringView);
    CompilationInfoCallbackInfo [mode] (status: CompilationInfoRequestStatus, info: *const CompilationInfo);
    CreateComputePipelineAsyncCallbackInfo [mode]
        (status: CreatePipelineAsyncStatus, pipeline: Ptr<ComputePipeline>, message: StringView);
    CreateRenderPipelineAsyncCallbackInfo [mode]
        (status: CreatePipelineAsyncStatus, pipeline: Ptr<RenderPipeline>, message: StringView);
    DeviceLostCallbackInfo [mode] (device: *const *const Device, reason: DeviceLostReason, message: StringView);
    PopErrorScopeCallbackInfo [mode] (status: PopErrorScopeStatus, kind: ErrorType, message: StringView);
    QueueWorkDoneCallbackInfo [mode] (status: QueueWorkDoneStatus, message: StringView);
    RequestAdapterCallbackInfo [mode] (status: RequestAdapterStatus, adapter: Ptr<Adapter>, message: StringView);
    RequestDeviceCallbackInfo [mode] (status: RequestDeviceStatus, device: Ptr<Device>, message: StringView);
    UncapturedErrorCallbackInfo (device: *const *const Device, kind: ErrorType, message: StringView);
}

/// The message of a callback that is cancelled.
pub const CANCELLED: &str = "the instance was released first";
