//! Commands as values, for a backend that runs them later and for a layer that looks at them.
//!
//! A [`Recorder`] gets each call of a [`CommandList`](crate::CommandList) as a [`Command`]. It may pass the command on
//! to another list, or keep it in a [`Recording`].

mod call;
mod command;
mod recording;

pub use call::Call;
pub use command::{Command, Recorder, RecorderList};
pub use recording::Recording;
