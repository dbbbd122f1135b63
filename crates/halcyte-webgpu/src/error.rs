//! What a WebGPU call can fail with.

use std::fmt::Display;

use halcyte::hal;

/// A program's mistake, or a failure of the device. It displays as what went wrong, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
#[doc(alias = "GPUError")]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    message: String,
}

/// The kind of rule that was broken, or of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// An object whose creation failed was used.
    InvalidObject,
    /// An object of another device was used.
    WrongDevice,
    /// A resource was used after `destroy`.
    Destroyed,
    /// A resource lacks the usage for what was done with it.
    MissingUsage,
    /// A feature was not enabled, or the adapter lacks it.
    MissingFeature,
    /// One of the device's limits was passed.
    Limit,
    /// A range or an index lies outside its object.
    OutOfRange,
    /// An offset or a size is not the multiple that it must be.
    Misaligned,
    /// Two things that must agree do not, such as a pipeline and its pass.
    Mismatch,
    /// One usage scope writes a resource, and also uses it in another way.
    Conflict,
    /// The call came at the wrong time, as when a buffer is mapped, or a draw has no pipeline.
    State,
    /// A descriptor or an argument breaks a rule of its own.
    Invalid,
    /// A shader does not compile.
    Shader,
    /// A buffer was unmapped or destroyed before its mapping was ready.
    Aborted,
    /// Memory or descriptors ran out.
    OutOfMemory,
    /// The driver refused something that WebGPU allows.
    Internal,
    /// The device is lost.
    DeviceLost,
}

/// The result of a WebGPU call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with this message.
    #[cold]
    pub fn new(cause: Cause, message: impl Display) -> Self {
        Self(Box::new(Details { cause, message: message.to_string() }))
    }

    /// What kind of rule was broken.
    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    /// The filter of the error scopes that capture it.
    pub fn error_type(&self) -> wgt::error::ErrorType {
        use wgt::error::ErrorType;
        match self.0.cause {
            Cause::OutOfMemory => ErrorType::OutOfMemory,
            Cause::Internal => ErrorType::Internal,
            Cause::DeviceLost => ErrorType::DeviceLost,
            _ => ErrorType::Validation,
        }
    }

    /// Says where it happened, before the message.
    #[cold]
    pub(crate) fn within(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }
}

impl From<hal::Error> for Error {
    #[cold]
    fn from(error: hal::Error) -> Self {
        let cause = match error {
            hal::Error::OutOfMemory | hal::Error::Exhausted { .. } => Cause::OutOfMemory,
            hal::Error::DeviceLost(_) => Cause::DeviceLost,
            _ => Cause::Internal,
        };
        Self::new(cause, error)
    }
}

impl From<halcyte::Error> for Error {
    #[cold]
    fn from(error: halcyte::Error) -> Self {
        let cause = match error {
            halcyte::Error::OutOfMemory(_) => Cause::OutOfMemory,
            halcyte::Error::DeviceLost(_) => Cause::DeviceLost,
            halcyte::Error::WrongDevice(_) => Cause::WrongDevice,
            halcyte::Error::Invalid(_) => Cause::Invalid,
            _ => Cause::Internal,
        };
        Self::new(cause, error)
    }
}

/// Returns an error with this [`Cause`] and message.
macro_rules! bail {
    ($cause:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Cause::$cause, format_args!($($message)+)))
    };
}

/// Returns such an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $cause:ident, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            bail!($cause, $($message)+);
        }
    }};
}

/// Checks a value against one of the device's limits, which the error names.
macro_rules! ensure_limit {
    ($value:expr, $limits:expr, $limit:ident, $($what:tt)+) => {{
        let (value, most) = ($value as u64, $limits.$limit as u64);
        ensure!(value <= most, Limit, "{} is {value}, and {} is {most}", format_args!($($what)+), stringify!($limit));
    }};
}

#[inline]
pub(crate) fn check_aligned(what: &str, value: u64, alignment: u64) -> Result<()> {
    ensure!(value.is_multiple_of(alignment), Misaligned, "{what} is {value}, and must be a multiple of {alignment}");
    Ok(())
}
