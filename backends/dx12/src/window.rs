//! The window that a surface presents to.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use halcyte_hal::{Error, Result, extension};
use windows::Win32::Foundation::{HWND, LPARAM, RECT, WPARAM};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::w;

pub struct Window {
    hwnd: isize,
    /// DXGI presents only to windows, so a headless surface has a hidden one, which belongs to this thread.
    owner: Option<JoinHandle<()>>,
}

impl Window {
    pub fn new(window: extension::Window) -> Result<Self> {
        match window {
            extension::Window::Win32 { hwnd, .. } => Ok(Self { hwnd, owner: None }),
            extension::Window::Headless => Self::hidden(),
            _ => Err(Error::Unsupported("presenting from Direct3D 12 to anything but a Win32 window".into())),
        }
    }

    fn hidden() -> Result<Self> {
        let failed =
            |error: &dyn std::fmt::Display| Error::Native(format!("a hidden window could not be made: {error}"));
        let (send, receive) = mpsc::channel();
        // SAFETY: the window is made, served and destroyed by this one thread.
        let serve = move || unsafe {
            let window = CreateWindowExW(
                WINDOW_EX_STYLE(0),
                w!("STATIC"),
                w!(""),
                WS_POPUP,
                0,
                0,
                64,
                64,
                None,
                None,
                None,
                None,
            );
            let _ = send.send(window.clone().map(|hwnd| hwnd.0 as isize));
            let (Ok(hwnd), mut message) = (window, MSG::default()) else { return };
            while GetMessageW(&mut message, None, 0, 0).0 > 0 && message.message != WM_APP {
                DispatchMessageW(&message);
            }
            let _ = DestroyWindow(hwnd);
        };
        let owner =
            thread::Builder::new().name("halcyte hidden window".into()).spawn(serve).map_err(|error| failed(&error))?;
        let hwnd = receive.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        Ok(Self { hwnd, owner: Some(owner) })
    }

    pub fn hwnd(&self) -> HWND {
        HWND(self.hwnd as _)
    }

    /// The size that frames should have, unless the window is hidden and so any will do.
    pub fn size(&self) -> Result<Option<[u32; 2]>> {
        let mut area = RECT::default();
        // SAFETY: it only fills in the rectangle, and fails for a window that is gone.
        unsafe { GetClientRect(self.hwnd(), &mut area) }.map_err(|_| Error::SurfaceLost)?;
        Ok(self.owner.is_none().then_some([area.right, area.bottom].map(|side| side.max(0) as u32)))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the window is this one's own, and the message carries nothing.
        let stop = |_: &_| unsafe { PostMessageW(Some(self.hwnd()), WM_APP, WPARAM(0), LPARAM(0)) }.is_ok();
        if self.owner.as_ref().is_some_and(stop) {
            let _ = self.owner.take().map(JoinHandle::join);
        }
    }
}
