//! RenderDoc captures, started and ended from code.

use std::ffi::{CStr, CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Mutex;

use halcyte_hal::{Error, Result};
use renderdoc_sys::{RENDERDOC_API_1_4_0 as Api, eRENDERDOC_API_Version_1_4_0 as VERSION};

use crate::{Instance, from_id, lock, os};

/// RenderDoc has one capture and one file name for the whole process.
static TURN: Mutex<()> = Mutex::new(());

/// Calls an entry of RenderDoc's table, which is full for the version that was asked for.
macro_rules! call {
    ($entry:expr $(, $argument:expr)*) => {
        $entry.map(|function| function($($argument),*)).unwrap_or_default()
    };
}

/// A RenderDoc capture of all that an instance's devices do, until [`end`](Self::end). Dropping it discards it.
#[must_use = "dropping a capture discards it"]
pub struct Capture {
    api: Api,
    /// Until the capture ends, what RenderDoc knows the instance by.
    key: Option<*mut c_void>,
    instance: Instance,
    _library: libloading::Library,
}

debug_as_handle!(Capture, |this| this.instance);

impl Instance {
    /// Starts a RenderDoc capture, which will be saved under a name that begins with `prefix`.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] unless RenderDoc launched the program or was loaded by
    /// `ENABLE_VULKAN_RENDERDOC_CAPTURE=1`. [`Error::Unsupported`] during another capture, or if `prefix` is not UTF-8.
    /// [`Error::Native`] if no device is open.
    pub fn begin_capture(&self, prefix: impl AsRef<Path>) -> Result<Capture> {
        let absent = || {
            Error::Unavailable(
                "RenderDoc 1.4 or later is not in this process: launch the program from it, or install it and set \
                 ENABLE_VULKAN_RENDERDOC_CAPTURE=1"
                    .into(),
            )
        };
        let library = os::renderdoc().ok_or_else(absent)?;
        let prefix = (prefix.as_ref().to_str().and_then(|text| CString::new(text).ok()))
            .ok_or_else(|| Error::Unsupported("a capture's path that is not UTF-8 without NUL".into()))?;
        let _turn = lock(&TURN);
        // SAFETY: the calls are as renderdoc_app.h declares them, on a library that is kept open. It names an instance
        // by the dispatch table at which the handle points.
        unsafe {
            let get = library.get::<unsafe extern "C" fn(u32, *mut *mut Api) -> i32>(b"RENDERDOC_GetAPI\0");
            let mut api = null_mut();
            get.map_err(|_| absent())?(VERSION as _, &mut api);
            let api = *api.as_ref().ok_or_else(absent)?;
            if call!(api.IsFrameCapturing) != 0 {
                return Err(Error::Unsupported("starting a capture before the last one has ended".into()));
            }
            let key = *from_id::<*mut c_void>(self.raw());
            call!(api.__bindgen_anon_2.SetCaptureFilePathTemplate, prefix.as_ptr());
            call!(api.StartFrameCapture, key, null_mut());
            if call!(api.IsFrameCapturing) == 0 {
                return Err(Error::Native("RenderDoc did not start a capture: open a device first".into()));
            }
            Ok(Capture { api, key: Some(key), instance: self.clone(), _library: library })
        }
    }
}

impl Capture {
    /// Saves the capture, and returns its file.
    ///
    /// # Errors
    ///
    /// [`Error::Native`] if RenderDoc cannot save it.
    pub fn end(mut self) -> Result<PathBuf> {
        let (api, key, _turn) = (self.api, self.key.take().unwrap_or(null_mut()), lock(&TURN));
        // SAFETY: as in `begin_capture`. The name is written to a buffer of the length that RenderDoc gives for it.
        unsafe {
            if call!(api.EndFrameCapture, key, null_mut()) == 0 {
                return Err(Error::Native("RenderDoc could not save the capture: its log says why".into()));
            }
            let (last, mut length) = (call!(api.GetNumCaptures).saturating_sub(1), 0);
            call!(api.GetCapture, last, null_mut(), &mut length, null_mut());
            let mut name = vec![0u8; length as usize + 1];
            call!(api.GetCapture, last, name.as_mut_ptr().cast(), &mut length, null_mut());
            Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned().into())
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            let _turn = lock(&TURN);
            // SAFETY: as in `begin_capture`.
            unsafe { call!(self.api.DiscardFrameCapture, key, null_mut()) };
        }
    }
}
