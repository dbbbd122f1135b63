//! Turns the [profiler](Profiler) on, by a switch or by `HALCYTE_PROFILE`. When it is off, it is not there at all.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use halcyte_layers::{Profile, Profiler};

use super::core::Core;
use crate::{Device, DeviceDesc, Error, Features, Result, error, hal};

const VARIABLE: &str = "HALCYTE_PROFILE";

impl DeviceDesc {
    /// Where the variable says to write a trace, unless the program has made the choice.
    pub(super) fn trace_path(&self) -> Option<PathBuf> {
        let path = self.profile.is_none().then(|| std::env::var_os(VARIABLE))?;
        path.filter(|path| !path.is_empty() && path != "0").map(PathBuf::from)
    }

    /// Puts the profiler over a backend, if that is asked for.
    pub(super) fn with_profiler(&self, device: Box<dyn hal::Device>) -> Result<Box<dyn hal::Device>> {
        let path = self.trace_path();
        if path.is_none() && self.profile != Some(true) {
            return Ok(device);
        }
        if path.is_some() && !device.info().features.contains(Features::TIMESTAMPS) {
            // The program did not ask, so it goes on.
            let _ = writeln!(io::stderr(), "halcyte: {} has no timestamps, and is not profiled", device.info().name);
            return Ok(device);
        }
        let trace = path.as_deref().map(TraceFile::new).transpose()?;
        Profiler::wrap(device, trace).map_err(|_| {
            error::MissingFeatures { subject: "the profiler".into(), features: Features::TIMESTAMPS }.into()
        })
    }
}

/// The trace of one device. It gets its name with its first event, since some programs open devices that they never use.
struct TraceFile {
    path: PathBuf,
    file: Option<File>,
}

impl TraceFile {
    /// The first in the process writes an empty trace, so that a bad path is an error at once.
    fn new(path: &Path) -> Result<Self> {
        static FIRST: OnceLock<io::Result<PathBuf>> = OnceLock::new();
        match FIRST.get_or_init(|| fs::write(path, "[]\n").and_then(|()| std::path::absolute(path))) {
            Ok(path) => Ok(Self { path: path.clone(), file: None }),
            Err(error) => Err(Error::invalid(VARIABLE, format!("cannot write {}: {error}", path.display()))),
        }
    }
}

impl Write for TraceFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        static TRACES: AtomicU32 = AtomicU32::new(0);
        if let Some(file) = &mut self.file {
            return file.write(bytes);
        }
        if let number @ 2.. = TRACES.fetch_add(1, Ordering::Relaxed) + 1 {
            let extension = self.path.extension().unwrap_or("json".as_ref()).to_owned();
            self.path.set_extension(number.to_string());
            self.path.add_extension(extension);
        }
        self.file.insert(File::create(&self.path)?).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for TraceFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.as_mut().map_or(Ok(0), |file| file.seek(position))
    }
}

impl Core {
    fn profiler(&self) -> Option<&Profiler> {
        self.hal().extension()
    }

    /// Shows the table of a device that the variable has profiled.
    pub(super) fn print_profile(&self) {
        let profile = self.profiler().filter(|_| self.prints_profile).and_then(|profiler| profiler.take().ok());
        if let Some(profile) = profile.filter(|profile| !profile.rows.is_empty()) {
            // A closed pipe is no reason to fail.
            let _ = write!(io::stderr(), "halcyte: GPU time on {}\n{profile}", self.info.name);
        }
    }
}

impl Device {
    /// Whether the device is being [profiled](DeviceDesc::profile).
    pub fn is_profiling(&self) -> bool {
        self.core.profiler().is_some()
    }

    /// Blocks until submitted work is done, and gives the GPU time of each dispatch, render pass and debug group since
    /// the last call.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the device is being [profiled](DeviceDesc::profile), and [`Error::DeviceLost`].
    pub fn take_profile(&self) -> Result<Profile> {
        let off =
            || Error::invalid("the device", "GPU time is only measured with `DeviceDesc::profile` or HALCYTE_PROFILE");
        self.core.profiler().ok_or_else(off)?.take().map_err(|error| self.core.fail("the profile", error))
    }
}
