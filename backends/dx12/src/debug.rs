//! The debug layer, and the errors of native calls.

use std::sync::Mutex;

use halcyte_hal::{Error, Result, Validation};
use windows::Win32::Foundation::E_OUTOFMEMORY;
use windows::Win32::Graphics::{Direct3D12::*, Dxgi::*};
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows::core::{HRESULT, Interface, s, w};

use crate::device::lock;

/// Whether the debug layer is on, once an instance has settled that for the process.
static LAYER: Mutex<Option<bool>> = Mutex::new(None);

/// Turns the debug layer on if `wanted`. Doing so while a device exists would remove that device, so the process's
/// first instance decides.
pub fn choose_layer(wanted: bool) -> Result<()> {
    let mut layer = lock(&LAYER);
    match *layer {
        Some(false) if wanted => {
            log::warn!("the Direct3D 12 debug layer stays off: it must be on before the first device")
        }
        Some(_) => {}
        None if wanted => {
            let mut debug: Option<ID3D12Debug> = None;
            // SAFETY: `debug` receives an interface of its own type, and no instance has made a device yet.
            let enabled =
                unsafe { D3D12GetDebugInterface(&mut debug).ok().and(debug).map(|debug| debug.EnableDebugLayer()) };
            if enabled.is_none() && !under_wine() {
                let fix =
                    "the Direct3D 12 debug layer is not installed: add Windows' optional feature \"Graphics Tools\"";
                return Err(Error::Unavailable(fix.into()));
            }
            if enabled.is_none() {
                log::info!("Wine has no Direct3D 12 debug layer, so nothing is validated");
            }
            *layer = Some(true);
        }
        None => *layer = Some(false),
    }
    Ok(())
}

fn under_wine() -> bool {
    // SAFETY: ntdll is always loaded, and the names end with NUL.
    unsafe {
        GetModuleHandleW(w!("ntdll.dll")).is_ok_and(|ntdll| GetProcAddress(ntdll, s!("wine_get_version")).is_some())
    }
}

/// Warnings about what the interface allows on purpose.
const EXPECTED: &[D3D12_MESSAGE_ID] = &[
    // A texture's clear value is not known when it is created.
    D3D12_MESSAGE_ID_CLEARRENDERTARGETVIEW_MISMATCHINGCLEARVALUE,
    D3D12_MESSAGE_ID_CLEARDEPTHSTENCILVIEW_MISMATCHINGCLEARVALUE,
    D3D12_MESSAGE_ID_CREATEGRAPHICSPIPELINESTATE_RENDERTARGETVIEW_NOT_SET,
    D3D12_MESSAGE_ID_DRAW_EMPTY_SCISSOR_RECTANGLE,
    D3D12_MESSAGE_ID_HEAP_ADDRESS_RANGE_INTERSECTS_MULTIPLE_BUFFERS,
    // Readback memory is coherent, and stays mapped.
    D3D12_MESSAGE_ID_EXECUTECOMMANDLISTS_GPU_WRITTEN_READBACK_RESOURCE_MAPPED,
    // A buffer that was kept, or a pipeline from the cache, gets a new name.
    D3D12_MESSAGE_ID_SETPRIVATEDATA_CHANGINGPARAMS,
    // Misses in the pipeline cache.
    D3D12_MESSAGE_ID_LOADPIPELINE_NAMENOTFOUND,
    D3D12_MESSAGE_ID_LOADPIPELINE_INVALIDDESC,
    D3D12_MESSAGE_ID_STOREPIPELINE_DUPLICATENAME,
    D3D12_MESSAGE_ID_CREATEPIPELINELIBRARY_DRIVERVERSIONMISMATCH,
    D3D12_MESSAGE_ID_CREATEPIPELINELIBRARY_ADAPTERVERSIONMISMATCH,
];

/// The debug layer's messages. They are polled, since Windows 10 has no callback for them.
pub struct Messages {
    queue: ID3D12InfoQueue,
    validation: Validation,
}

impl Messages {
    pub fn new(device: &ID3D12Device, validation: Option<&Validation>) -> Option<Self> {
        Some(Self { validation: validation?.clone(), queue: device.cast().ok()? })
    }

    /// Logs and reports what the layer has said since the last call.
    pub fn forward(&self) {
        // An adapter has one native device, and so one list of messages, however often it is opened.
        static READER: Mutex<()> = Mutex::new(());
        let _reader = lock(&READER);
        // SAFETY: each message is read into aligned memory of the size that the queue asked for, and its description
        // points into that memory.
        unsafe {
            let mut index = 0;
            while index < self.queue.GetNumStoredMessages() {
                let mut size = 0;
                let sized = self.queue.GetMessage(index, None, &mut size);
                let mut memory = vec![0u64; size.div_ceil(8)];
                let message = memory.as_mut_ptr().cast::<D3D12_MESSAGE>();
                if sized.and_then(|()| self.queue.GetMessage(index, Some(message), &mut size)).is_ok() {
                    let message = &*message;
                    let text = std::slice::from_raw_parts(message.pDescription, message.DescriptionByteLength);
                    self.report(message, String::from_utf8_lossy(text).trim_end_matches('\0'));
                }
                index += 1;
            }
            if index > 0 {
                self.queue.ClearStoredMessages();
            }
        }
    }

    fn report(&self, message: &D3D12_MESSAGE, text: &str) {
        let level = match message.Severity {
            _ if EXPECTED.contains(&message.ID) => log::Level::Trace,
            D3D12_MESSAGE_SEVERITY_CORRUPTION | D3D12_MESSAGE_SEVERITY_ERROR => log::Level::Error,
            D3D12_MESSAGE_SEVERITY_WARNING => log::Level::Warn,
            _ => log::Level::Debug,
        };
        log::log!(level, "{text}");
        if level <= log::Level::Warn {
            self.validation.report(text);
        }
    }
}

/// The error of a failed `call`. Once the device is gone, that is the cause of every failure.
pub fn error(device: &ID3D12Device, call: &str, error: &windows::core::Error) -> Error {
    match lost(device) {
        Some(lost) => lost,
        None if error.code() == E_OUTOFMEMORY => Error::OutOfMemory,
        None => Error::Native(format!("{call} failed: {error}")),
    }
}

/// Why the device was removed, if it was.
pub fn lost(device: &ID3D12Device) -> Option<Error> {
    // SAFETY: it takes no arguments.
    let reason = unsafe { device.GetDeviceRemovedReason() }.err()?;
    Some(Error::DeviceLost(format!("{} ({})", removal(reason.code()), reason.code())))
}

fn removal(reason: HRESULT) -> &'static str {
    match reason {
        DXGI_ERROR_DEVICE_HUNG => "the GPU took too long over this program's commands, or faulted in them",
        DXGI_ERROR_DEVICE_RESET => "the GPU was reset",
        DXGI_ERROR_DEVICE_REMOVED => "the GPU was unplugged, or its driver was replaced",
        DXGI_ERROR_DRIVER_INTERNAL_ERROR => "the driver failed",
        DXGI_ERROR_INVALID_CALL => "a native call was invalid, which HALCYTE_VALIDATION=1 may explain",
        DXGI_ERROR_ACCESS_DENIED => "a command wrote to a resource that it had no right to",
        E_OUTOFMEMORY => "memory ran out",
        _ => "Direct3D gave an unknown reason",
    }
}
