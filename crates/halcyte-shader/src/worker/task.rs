//! What a worker does with each request.

use std::sync::Arc;

use super::message::{Request, Task};
use crate::slang::Slang;
use crate::target::run_dxc;
use crate::{Result, frontend};

/// The process that sent the request.
pub(crate) trait Caller {
    /// The text of a file that the shader imports, if there is such a file.
    fn read(&self, path: &str) -> Option<String>;

    /// Says which entry point a crash would now be in, and starts the time limit again.
    fn begin_entry(&self, name: &str);
}

/// The caller fills in the dependencies of an error, and adds whatever the worker printed.
pub(super) fn perform(
    slang: Option<&Slang>,
    Request { task, sources }: &Request,
    caller: Arc<dyn Caller>,
) -> Result<Vec<u8>> {
    match task {
        Task::Analyze(settings) => Ok(frontend::analyze(slang, settings, sources, caller)?.to_bytes()),
        Task::Dxc { entry, hlsl, arguments } => run_dxc(slang.map(Slang::path), &sources.name, entry, hlsl, arguments),
    }
}
