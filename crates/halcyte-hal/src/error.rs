//! What a backend can fail with. Misuse is not here: it breaks a safety contract.

/// A failure of the driver or the hardware.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Host or device memory ran out. The device still works.
    #[error("out of memory")]
    OutOfMemory,
    /// A table of fixed size is full. The device still works.
    #[error("all {limit} {what} are in use")]
    Exhausted {
        /// What ran out, in the plural.
        what: &'static str,
        /// How many there are.
        limit: u64,
    },
    /// The device is gone for good, for the reason given. A backend says so only once all submitted work has stopped,
    /// so anything may then be destroyed.
    #[error("the device was lost: {0}")]
    DeviceLost(String),
    /// The named thing is not offered by this backend or device.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A shader needs these features, which the device lacks.
    #[error("the device lacks {0:?}")]
    MissingFeatures(crate::Features),
    /// The native API could not be loaded. The text says what to install.
    #[error("{0}")]
    Unavailable(String),
    /// The window behind a surface is gone.
    #[error("the surface was lost")]
    SurfaceLost,
    /// Any other failure of a native call, in the driver's words.
    #[error("{0}")]
    Native(String),
}

/// The result of a backend call.
pub type Result<T, E = Error> = std::result::Result<T, E>;
