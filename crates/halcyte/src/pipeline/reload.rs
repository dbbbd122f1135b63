//! Hot reload: pipelines that follow their shader's files.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use halcyte_shader::{Compiler, Watch};

use crate::{Device, Error, Result, Shader, ShaderOptions};

type Build<T> = dyn FnMut(&Device, &Shader) -> Result<T> + Send + Sync;

/// Whatever is built from a shader file, usually pipelines, rebuilt when that file or one that it imports changes.
///
/// It dereferences to the last value that was built without error. From [`Device::watch_shader`].
pub struct Reloading<T> {
    value: T,
    error: Option<Error>,
    device: Device,
    path: PathBuf,
    compiler: Compiler,
    build: Box<Build<T>>,
    files: Watch,
}

impl Device {
    /// Loads a shader and builds something from it, such as its pipelines, which [`Reloading::poll`] keeps up to date.
    ///
    /// ```no_run
    /// # use halcyte::*;
    /// # let device = Device::new()?;
    /// let mut blur = device.watch_shader("blur.slang", |device, shader| device.compute_pipeline::<DynArgs>(shader, "main"))?;
    /// loop {
    ///     if blur.poll() && let Some(error) = blur.error() {
    ///         eprintln!("{error}");
    ///     }
    ///     // `&blur` is the last good pipeline.
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`load_shader`](Self::load_shader) and of `build`, since there is no earlier value to keep.
    #[doc(alias = "hot_reload")]
    pub fn watch_shader<T>(
        &self,
        path: impl AsRef<Path>,
        build: impl FnMut(&Device, &Shader) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Reloading<T>> {
        self.watch_shader_with(path, &ShaderOptions::new(), build)
    }

    /// As [`watch_shader`](Self::watch_shader), with defines or named entry points.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn watch_shader_with<T>(
        &self,
        path: impl AsRef<Path>,
        options: &ShaderOptions,
        mut build: impl FnMut(&Device, &Shader) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Reloading<T>> {
        let compiler = self.compiler().with(options);
        let (shader, files) = compiler.load_watched(&path);
        let path = std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().into());
        Ok(Reloading {
            value: build(self, &shader?)?,
            error: None,
            device: self.clone(),
            path,
            compiler,
            build: Box::new(build),
            files,
        })
    }
}

impl<T> Reloading<T> {
    /// Reads the files, and if any has changed, compiles and builds again before it returns. It says whether one had.
    ///
    /// If that fails, or the compiler crashes or passes its time limit, the old value stays, and
    /// [`error`](Self::error) says why. A few calls a second are enough.
    pub fn poll(&mut self) -> bool {
        let changed = self.files.has_changed();
        if changed {
            self.error = self.rebuild().err();
        }
        changed
    }

    /// Why the files as they are now could not be built, if they could not.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    fn rebuild(&mut self) -> Result<()> {
        let (loaded, files) = self.compiler.load_watched(&self.path);
        self.files = files;
        self.value = (self.build)(&self.device, &loaded?)?;
        Ok(())
    }
}

impl<T> Deref for Reloading<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Reloading<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reloading")
            .field("path", &self.path)
            .field("value", &self.value)
            .field("error", &self.error)
            .finish()
    }
}
