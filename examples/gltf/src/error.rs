//! Why a model does not load.

use std::io;
use std::path::PathBuf;

/// A model that could not be loaded. Its message is one line, with the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("model \"{}\": {problem}", path.display())]
pub struct Error {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The model's own file cannot be read.
    #[error("cannot be read: {0}. Check the path; it should name a .gltf or .glb file")]
    Unreadable(io::Error),
    /// A buffer or image that it names cannot be read.
    #[error("it needs \"{}\", which cannot be read: {}. Copy the model together with its files", .0.display(), .1)]
    MissingPart(PathBuf, io::Error),
    /// Something is shorter than it says.
    #[error("{0}, so it is truncated. Copy or download it again")]
    Truncated(String),
    /// The file is of some other format.
    #[error("is not glTF or GLB ({0}). Export it as glTF 2.0")]
    NotGltf(String),
    /// The file breaks a rule of the format.
    #[error("{0}. The file is damaged: export it again")]
    Invalid(String),
    /// A node is its own ancestor.
    #[error("node {0} is its own ancestor. Remove that cycle from the nodes' children, or export it again")]
    Cycle(usize),
    /// The file is valid, but uses something that this loader lacks.
    #[error("{what} is not supported. {fix}")]
    Unsupported {
        /// The feature.
        what: String,
        /// How to do without it.
        fix: &'static str,
    },
    /// An image does not decode.
    #[error("{0} cannot be decoded: {1}. Copy it again if it is truncated, or save it as PNG, JPEG or WebP")]
    Image(String, String),
    /// There is nothing to draw.
    #[error("its scene has no triangles, lines or points. Export it with its meshes")]
    Empty,
}

/// Looks up an index that came from the file.
pub(crate) fn item<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T, Problem> {
    list.get(index).ok_or_else(|| Problem::Invalid(format!("it uses {kind} {index}, but has only {}", list.len())))
}

/// Returns [`Problem::Invalid`] with a formatted cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Problem::Invalid(format!($($cause)+)));
        }
    };
}
pub(crate) use require;
