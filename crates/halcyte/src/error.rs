//! Everything that can go wrong. After any error but [`Error::DeviceLost`], the device and the encoder still work.
//!
//! Each struct holds the details of the [`Error`] variant with its name. A field called `subject` names the object as
//! messages do, with its label: `buffer "vertices"`.

use std::fmt::Display;

use crate::{Features, Queue, TextureUsage, hal, shader};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Declares [`Error`], and for each variant a struct of the same name that holds its details.
macro_rules! errors {
    ($($(#[doc = $doc:literal])+ #[error $message:tt] $name:ident { $($field:ident: $ty:ty),+ },)+) => {
        /// What failed, on which object, and what to do about it.
        ///
        /// Match a kind with `Error::OutOfMemory { .. }`, or get its details with `Error::Limit(details)`. They are
        /// boxed, so a `Result<()>` is returned in registers.
        #[derive(thiserror::Error)]
        #[non_exhaustive]
        pub enum Error {
            $($(#[doc = $doc])+ #[error(transparent)] $name(Box<$name>),)+

            /// A shader did not load or compile, or lacks what was asked of it.
            #[error(transparent)]
            Shader(Box<shader::Error>),

            /// A result was asked for, but its encoder is still open or was dropped.
            #[error("the encoder that was to read this back has not been submitted")]
            NotSubmitted,
        }

        $(
            $(#[doc = $doc])+
            #[derive(Debug, thiserror::Error)]
            #[error $message]
            #[non_exhaustive]
            #[allow(missing_docs, reason = "the message shows what the fields are")]
            pub struct $name { $(pub $field: $ty),+ }

            impl From<$name> for Error {
                #[cold]
                fn from(details: $name) -> Self {
                    Self::$name(Box::new(details))
                }
            }
        )+
    };
}

errors! {
    /// No adapter can be opened.
    #[error("no usable adapter: {reasons}. `halcyte info` lists each adapter and what it lacks")]
    NoAdapter { reasons: String },

    /// The GPU was reset or removed. Drop everything made from the device, and open a new one.
    #[error("the device was lost: {reason}. Drop it and open a new one")]
    DeviceLost { reason: String },

    /// Memory, a budget or a table ran out, even after finished work was reclaimed.
    #[error("{subject}: {cause}{}", .oldest_encoder.as_ref().map_or(String::new(), |name| {
        format!(". Dropped resources cannot be freed until {name} is submitted or dropped")
    }))]
    OutOfMemory { subject: String, cause: String, oldest_encoder: Option<String> },

    /// The driver refused for a reason of its own.
    #[error("{subject}: {error}")]
    Backend { subject: String, error: hal::Error },

    /// The Rust type of the arguments differs from the shader's.
    #[error("{subject}: {problem}")]
    Layout { subject: String, problem: String },

    /// The device lacks a feature.
    #[error("{subject} needs {}, which this device lacks{}", names(*.features), request(*.features))]
    MissingFeatures { subject: String, features: Features },

    /// The device cannot do this with a format, a sample count or a surface.
    #[error("{subject}: {what} is not supported. Supported: {supported}")]
    Unsupported { subject: String, what: String, supported: String },

    /// A number is larger than the device allows.
    #[error("{subject}: {what} is {value}, and the limit is {limit}")]
    Limit { subject: String, what: &'static str, value: u64, limit: u64 },

    /// Work that has finished did only a part of what a count in GPU memory asked for.
    ///
    /// It is given once, by the next wait, readback or [`Surface::acquire`](crate::Surface::acquire) on any thread,
    /// which works if it is called again. `value` stops at `u32::MAX`.
    #[error("{command} did only part of its work: {what} was {value}, and the limit is {limit}. \
             If that is intended, set `DeviceDesc::allow_clamping`")]
    Clamped { command: &'static str, what: &'static str, value: u32, limit: u32 },

    /// A range passes the end of what it is a range of.
    #[error("{subject}: {what} passes its end ({end})")]
    OutOfRange { subject: String, what: String, end: String },

    /// Two things that must be equally large are not.
    #[error("{subject}: {what} is {found}, and must be {expected}")]
    SizeMismatch { subject: String, what: &'static str, found: String, expected: String },

    /// A description or an argument breaks a rule that holds on every device.
    #[error("{subject}: {problem}")]
    Invalid { subject: String, problem: String },

    /// A field of [`RawArgs`](crate::RawArgs) stands for no resource.
    #[error("{subject}: `{path}` holds no {kind}. Its handle is null, was released, or is of another kind")]
    InvalidHandle { subject: String, path: String, kind: &'static str },

    /// An object was made by another device.
    #[error("{subject} belongs to another device")]
    WrongDevice { subject: String },

    /// A resource, a pipeline or a command was used on a queue that it is not for.
    #[error("{subject} is for the {expected:?} queue, and was used on the {used:?} queue. {fix}")]
    WrongQueue { subject: String, expected: Queue, used: Queue, fix: &'static str },

    /// A resource does not allow this use. `missing` is the usage that a texture was created without, if any.
    #[error("{subject} cannot be {wanted}: {fix}")]
    WrongUsage { subject: String, wanted: &'static str, fix: &'static str, missing: TextureUsage },

    /// A view's shape or type of number is not what the field takes.
    #[error("{subject} is a {found}, and the field takes a {expected}")]
    WrongTextureType { subject: String, found: String, expected: String },

    /// A pipeline was made for other attachments than the pass has.
    #[error("{subject} was made for {pipeline}, and the pass has {pass}")]
    IncompatiblePass { subject: String, pipeline: String, pass: String },

    /// One command or pass uses a resource in two ways that exclude each other.
    #[error("{subject} is {first} and also {second}: {fix}")]
    Conflict { subject: String, first: &'static str, second: &'static str, fix: &'static str },

    /// A pass uses a resource that it did not name when it began.
    #[error("{subject} is {how}, and the pass does not name it for that: {fix}")]
    NotNamed { subject: String, how: &'static str, access: hal::Access, fix: &'static str },

    /// A file could not be written.
    #[error("cannot write {}: {error}", .path.display())]
    Io { path: std::path::PathBuf, error: std::io::Error },
}

const _: () = assert!(size_of::<Result<()>>() <= 2 * size_of::<usize>());

fn names(features: Features) -> String {
    features.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(" and ")
}

fn request(features: Features) -> &'static str {
    if features.intersects(Features::ON_REQUEST) { ": ask for it with `DeviceDesc::with`" } else { "" }
}

/// The message, since this is what `unwrap` shows, and a `main` that returns the error.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self}")
    }
}

impl From<shader::Error> for Error {
    fn from(error: shader::Error) -> Self {
        Self::Shader(Box::new(error))
    }
}

/// The public ones are for libraries that record on an encoder, so that their errors are those of its own commands.
impl Error {
    /// An [`Error::Invalid`].
    #[cold]
    pub fn invalid(subject: impl Display, problem: impl Display) -> Self {
        Invalid { subject: subject.to_string(), problem: problem.to_string() }.into()
    }

    /// An [`Error::Unsupported`].
    #[cold]
    pub fn unsupported(subject: impl Display, what: impl Display, supported: impl Display) -> Self {
        Unsupported { subject: subject.to_string(), what: what.to_string(), supported: supported.to_string() }.into()
    }

    /// An [`Error::OutOfRange`].
    #[cold]
    pub fn out_of_range(subject: impl Display, what: impl Display, end: impl Display) -> Self {
        OutOfRange { subject: subject.to_string(), what: what.to_string(), end: end.to_string() }.into()
    }

    /// An [`Error::SizeMismatch`].
    #[cold]
    pub fn size(subject: impl Display, what: &'static str, found: impl Display, expected: impl Display) -> Self {
        SizeMismatch { subject: subject.to_string(), what, found: found.to_string(), expected: expected.to_string() }
            .into()
    }

    #[cold]
    pub(crate) fn usage(subject: impl Display, wanted: &'static str, fix: &'static str) -> Self {
        WrongUsage { subject: subject.to_string(), wanted, fix, missing: TextureUsage::empty() }.into()
    }

    /// An [`Error::Conflict`].
    #[cold]
    pub fn conflict(subject: impl Display, first: &'static str, second: &'static str, fix: &'static str) -> Self {
        Conflict { subject: subject.to_string(), first, second, fix }.into()
    }
}

/// Checks a number against a limit.
///
/// # Errors
///
/// [`Error::Limit`] if `value` is above `limit`.
#[inline]
pub fn within(subject: impl Display, what: &'static str, value: impl Into<u64>, limit: impl Into<u64>) -> Result<()> {
    let (value, limit) = (value.into(), limit.into());
    if value <= limit { Ok(()) } else { Err(Limit { subject: subject.to_string(), what, value, limit }.into()) }
}

/// Fails with [`Error::Invalid`] unless a rule holds.
#[inline]
pub(crate) fn require(holds: bool, subject: impl Display, rule: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(subject, rule)) }
}

/// Checks a size along each axis and then in all, which `what` describes in that order.
#[inline]
pub(crate) fn check_box(
    name: Name<'_>,
    what: [&'static str; 2],
    size: [u32; 3],
    most: [u32; 3],
    in_all: u32,
) -> Result<()> {
    size.into_iter().zip(most).try_for_each(|(side, most)| within(name, what[0], side, most))?;
    within(name, what[1], size.into_iter().map(u64::from).fold(1, u64::saturating_mul), in_all)
}

/// An object as messages name it: `buffer "vertices"`, or `an unnamed buffer`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a>(pub &'static str, pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const SHOWN: usize = 120;
        match (self.1, self.1.char_indices().nth(SHOWN)) {
            ("", _) => write!(f, "an unnamed {}", self.0),
            (label, None) => write!(f, "{} {label:?}", self.0),
            (label, Some((end, _))) => write!(f, "{} {:?}…", self.0, &label[..end]),
        }
    }
}

/// Lists values for a message.
pub(crate) fn list<T: std::fmt::Debug>(values: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = values.into_iter().map(|value| format!("{value:?}")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
