//! What can go wrong with a graph. After an error it is as it was, and runs once the cause is mended.

use crate::explain::Label;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, in which pass and on which resource. Fields called `pass` and `resource` hold labels.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// Passes wait for each other. Each of `links` is a pass that must run before the next, and the last before the
    /// first, with the resource that orders them unless [`Graph::order`](crate::Graph::order) does.
    #[error("these passes form a cycle: {}. Remove an `order`, or add the passes in another order", cycle(.links))]
    #[non_exhaustive]
    Cycle { links: Vec<(String, Option<String>)> },

    /// A pass reads something that no earlier pass writes.
    #[error("pass {} reads {}{part}, which no earlier pass writes. {}", Label(.pass), Label(.resource),
    match (.later, .history) {
        (Some(later), false) => format!("Pass {} writes it later: add that pass first, or use a history", Label(later)),
        (None, false) => "Write or clear it first, or import it".into(),
        (_, true) => "Write it first, or read the history's `previous` for what the last run wrote".into(),
    })]
    #[non_exhaustive]
    NeverWritten { pass: String, resource: String, part: String, later: Option<String>, history: bool },

    /// A pass's closure uses something that the pass does not name, or does not name for that use.
    #[error("pass {} uses {resource}, which it does not name for that: it is {how}. {fix}", Label(.pass))]
    #[non_exhaustive]
    NotNamed { pass: String, resource: String, how: &'static str, fix: &'static str },

    /// A pass names a resource in a way that cannot work.
    #[error("pass {}: {} {problem}", Label(.pass), Label(.resource))]
    #[non_exhaustive]
    InvalidUse { pass: String, resource: String, problem: String },

    /// A resource cannot be created or imported.
    #[error("resource {}: {problem}", Label(.resource))]
    #[non_exhaustive]
    InvalidResource { resource: String, problem: String },

    /// A handle was made by another graph.
    #[error("{subject} belongs to another graph")]
    #[non_exhaustive]
    WrongGraph { subject: String },

    /// Recording a pass failed, so nothing of this run was submitted.
    #[error("pass {}: {source}", Label(.pass))]
    #[non_exhaustive]
    Pass { pass: String, source: Box<Error> },

    /// A pass's own error.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),

    /// The device refused. The loss of the device is always this, in a pass or not.
    #[error(transparent)]
    Device(#[from] halcyte::Error),
}

/// The message, since this is what `unwrap` shows, and a `main` that returns the error.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self}")
    }
}

fn cycle(links: &[(String, Option<String>)]) -> String {
    let pairs = links.iter().zip(links.iter().cycle().skip(1)).map(|((pass, resource), (next, _))| match resource {
        Some(resource) => format!("{} uses {} before {}", Label(pass), Label(resource), Label(next)),
        None => format!("{} is ordered before {}", Label(pass), Label(next)),
    });
    pairs.collect::<Vec<_>>().join(", and ")
}
