//! The loaded Slang library, and its global session.

use std::path::{Path, PathBuf};

use super::ffi::{self, Api, Ptr};
use super::glslang::SpirvTools;
use crate::{Error, Result};

/// A Slang library, which stays loaded for the life of the process, and one thread's session of it.
pub(crate) struct Slang {
    path: PathBuf,
    pub(super) api: &'static Api,
    pub(super) session: Ptr,
    pub tools: SpirvTools,
}

impl Slang {
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |reason: String| Error::CompilerUnusable { path: path.into(), reason };
        // SAFETY: the file is Slang's library, which the user installed, and it is never unloaded. The argument of
        // `spCreateSession` is unused, and may be null.
        let (api, session) = unsafe {
            let library = libloading::Library::new(path).map_err(|error| unusable(error.to_string()))?;
            let api: &Api = Box::leak(Box::new(Api::load(&library).map_err(|error| unusable(error.to_string()))?));
            std::mem::forget(library);
            (api, (api.spCreateSession)(std::ptr::null()))
        };
        if session.is_null() {
            return Err(unusable("it could not start".into()));
        }
        Ok(Self { path: path.into(), api, session, tools: SpirvTools::load(path).map_err(unusable)? })
    }

    /// The library's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn version(&self) -> String {
        // SAFETY: it gives a static C string.
        unsafe { ffi::string((self.api.spGetBuildTagString)()) }
    }
}
