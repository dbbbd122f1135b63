//! Worker processes, which keep a crash, a hang or runaway memory in a compiler away from the caller.
//!
//! A worker is the program's own executable, which a static constructor takes over before `main`. It serves one
//! request at a time over its standard streams, reads no shader file itself, and exits when its input closes.

mod client;
mod message;
mod os;
mod pool;
mod runner;
mod server;
mod task;

pub(crate) use self::client::{Launch, Limits};
pub(crate) use self::message::{Request, Task};
pub(crate) use self::runner::Runner;
pub use self::server::run_worker;
pub(crate) use self::task::Caller;

/// The environment variable that makes a process a worker. It holds the path of the Slang library, or [`NO_SLANG`].
const VARIABLE: &str = "HALCYTE_WORKER";
const NO_SLANG: &str = "none";

/// The version of this crate, and a hash of its sources. Messages have no other version: both ends must be one build.
pub(crate) const BUILD: &str = env!("HALCYTE_SHADER_BUILD");
