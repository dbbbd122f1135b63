//! Statuses, and the message of each thread's last failure.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use halcyte::Error;

use crate::abi::{Bool, Enum, In, Text, kind_of, live_handles, terminated};

macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $name:ident $(= $pattern:pat)?,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Code { $($(#[doc = $doc])+ $name,)+ }

        impl crate::abi::CEnum for Code {
            const NAME: &str = "Status";
            const FIRST: u32 = 0;
            const VALUES: &[Self] = &[$(Self::$name),+];
        }

        impl From<&Error> for Code {
            fn from(error: &Error) -> Self {
                match error {
                    $($($pattern => Self::$name,)?)+
                    _ => Self::Invalid,
                }
            }
        }

        #[cfg(test)]
        pub fn codes() -> String {
            crate::abi::header::statuses(&[$((stringify!($name), [$($doc),+].concat())),+])
        }
    };
}

codes! {
    /// The call worked.
    Ok,
    /// A pointer is null, a text is not UTF-8, an enum has no such value, or a call breaks another rule.
    Invalid,
    /// A handle is null, was released, or is of another kind.
    InvalidHandle = Error::InvalidHandle(_),
    /// No adapter can be used.
    NoAdapter = Error::NoAdapter(_),
    /// The device was lost. Release what was made from it, and create another.
    DeviceLost = Error::DeviceLost(_),
    /// Memory ran out.
    OutOfMemory = Error::OutOfMemory(_),
    /// The native API failed.
    Backend = Error::Backend(_),
    /// A shader or a bundle cannot be loaded or compiled, or lacks what was named.
    Shader = Error::Shader(_),
    /// The arguments are not the struct that the shader takes.
    Layout = Error::Layout(_),
    /// The device lacks a feature, a format or a mode.
    Unsupported = Error::Unsupported(_) | Error::MissingFeatures(_),
    /// A number is past a limit.
    Limit = Error::Limit(_),
    /// An earlier indirect command did only part of its work. The same call now works.
    Clamped = Error::Clamped(_),
    /// A range passes the end of a buffer or a texture.
    OutOfRange = Error::OutOfRange(_),
    /// Sizes that must agree do not.
    SizeMismatch = Error::SizeMismatch(_),
    /// An object belongs to another device.
    WrongDevice = Error::WrongDevice(_),
    /// An object or a command is for another queue.
    WrongQueue = Error::WrongQueue(_),
    /// A resource was not created for this use.
    WrongUsage = Error::WrongUsage(_),
    /// A texture has another shape or type than the shader's field.
    WrongTextureType = Error::WrongTextureType(_),
    /// A pipeline was made for other attachments than the pass has.
    IncompatiblePass = Error::IncompatiblePass(_),
    /// A resource is used in two ways at once, or is written by a pass that does not list it.
    Conflict = Error::Conflict(_) | Error::NotNamed(_),
    /// A readback's encoder has not been submitted.
    NotSubmitted = Error::NotSubmitted,
    /// A file cannot be written.
    Io = Error::Io(_),
    /// Halcyte has a bug. Release the objects that the call was given, and report the message.
    Internal,
}

pub type Status = Enum<Code>;
pub type Result<T = ()> = std::result::Result<T, Failure>;

/// It is one word, so that a result is passed in registers.
pub struct Failure(Box<(Code, String)>);

impl Failure {
    #[cold]
    pub fn new(code: Code, message: String) -> Self {
        Self(Box::new((code, message)))
    }
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self::new((&error).into(), error.to_string())
    }
}

impl From<halcyte::shader::Error> for Failure {
    fn from(error: halcyte::shader::Error) -> Self {
        Error::from(error).into()
    }
}

#[cold]
pub fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(Code::Invalid, message.into())
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
#[inline(always)]
pub fn guard(function: &'static &str, body: impl FnOnce() -> Result) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::ZERO,
        Ok(Err(failure)) => report(function, failure),
        Err(panic) => report(function, panicked(panic)),
    }
}

#[cold]
#[inline(never)]
fn panicked(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    Failure::new(Code::Internal, format!("Halcyte has a bug: {}", text.unwrap_or("it panicked")))
}

#[cold]
#[inline(never)]
fn report(function: &&str, Failure(failure): Failure) -> Status {
    // A destructor of C++ can call after this thread's variables have gone.
    _ = MESSAGE.try_with(|message| message.replace(terminated(&format!("{function}: {}", failure.1))));
    failure.0.into()
}

pub fn last_error() -> String {
    MESSAGE.try_with(|message| message.borrow().to_string_lossy().into_owned()).unwrap_or_default()
}

plain_functions!(
    /// The message of this thread's last call that failed, or "". It lasts until the next one that fails.
    fn halcyte_last_error() -> Text {
        MESSAGE.try_with(|message| Text::lend(&message.borrow())).unwrap_or(Text::lend(c""))
    }

    /// The version of the library, such as "0.1.0".
    fn halcyte_version() -> Text {
        let version = std::ffi::CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
        Text::lend(version.unwrap_or_default())
    }

    /// Whether the handle that has this `id`, of any kind, has been made and not released.
    fn halcyte_is_live(id: In<u32>) -> Bool {
        id.slice(2, "id").is_ok_and(|id| kind_of(u64::from(id[0]) | u64::from(id[1]) << 32).is_some()).into()
    }

    /// How many handles have not been released, for finding leaks.
    fn halcyte_live_handles() -> usize {
        live_handles()
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        let status = guard(&"halcyte_example", || panic!("slot {} is\0 missing", 7));
        assert!(status == Code::Internal.into());
        // SAFETY: it takes nothing.
        let message = unsafe { halcyte_last_error() };
        assert_eq!(message.get("").ok(), Some("halcyte_example: Halcyte has a bug: slot 7 is\u{fffd} missing"));
    }
}
