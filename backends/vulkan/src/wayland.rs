//! Vertical sync on Wayland, by frame callbacks of our own.
//!
//! In `FIFO`, a driver waits inside `vkQueuePresentKHR` for the last frame's callback, which a hidden window never
//! gets. The queue is locked for that call, so every submit would hang with it. The swapchain is therefore made with
//! `MAILBOX`, which never waits, and the wait is made here: with no lock, and not for long.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};
use std::time::{Duration, Instant};

use halcyte_hal::{Error, Result};

/// How long a frame waits for the one before it to be shown. So a hidden window draws ten frames a second.
const PATIENCE: Duration = Duration::from_millis(100);
/// The opcode of `wl_surface.frame`.
const FRAME: u32 = 3;

type Object = *mut c_void;
type Listener = [unsafe extern "C" fn(*mut bool, Object, u32); 1];

macro_rules! client {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// `libwayland-client`, which the program has loaded to make its window.
        struct Client {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            wl_callback_interface: *const c_void,
            _library: libloading::Library,
        }

        impl Client {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the library has no initialisers, and its symbols have these types.
                unsafe {
                    let library = libloading::Library::new("libwayland-client.so.0")?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        wl_callback_interface: *library.get(b"wl_callback_interface")?,
                        _library: library,
                    })
                }
            }
        }
    };
}

client! {
    fn wl_display_create_queue(Object) -> Object;
    fn wl_display_prepare_read_queue(Object, Object) -> c_int;
    fn wl_display_flush(Object) -> c_int;
    fn wl_display_get_fd(Object) -> c_int;
    fn wl_display_read_events(Object) -> c_int;
    fn wl_display_cancel_read(Object);
    fn wl_display_dispatch_queue_pending(Object, Object) -> c_int;
    fn wl_event_queue_destroy(Object);
    fn wl_proxy_create_wrapper(Object) -> Object;
    fn wl_proxy_wrapper_destroy(Object);
    fn wl_proxy_set_queue(Object, Object);
    fn wl_proxy_marshal_array_constructor(Object, u32, *mut Object, *const c_void) -> Object;
    fn wl_proxy_add_listener(Object, *const Listener, *mut bool) -> c_int;
    fn wl_proxy_destroy(Object);
}

unsafe extern "C" fn mark_done(done: *mut bool, _callback: Object, _time: u32) {
    // SAFETY: it is `FrameCallbacks::done`, whose owner is dispatching.
    unsafe { *done = true };
}

static LISTENER: Listener = [mark_done];

/// The frame callbacks of one `wl_surface`. They have an event queue to themselves, so the program's loop sees none.
pub(crate) struct FrameCallbacks {
    client: Client,
    display: Object,
    queue: Object,
    /// A wrapper of the surface, whose callbacks go to `queue`.
    surface: Object,
    /// The callback that was asked for last, or null.
    callback: Object,
    done: *mut bool,
}

// SAFETY: libwayland may be called from any thread, and only the owner dispatches this queue.
unsafe impl Send for FrameCallbacks {}

impl FrameCallbacks {
    /// The `wl_display` and its `wl_surface` outlive the result.
    pub unsafe fn new(display: NonNull<c_void>, surface: NonNull<c_void>) -> Result<Self> {
        let client = Client::load().map_err(|error| Error::Native(error.to_string()))?;
        // SAFETY: the caller vouches for both objects. Dropping `this` frees whichever of the others was made.
        unsafe {
            let this = Self {
                display: display.as_ptr(),
                queue: (client.wl_display_create_queue)(display.as_ptr()),
                surface: (client.wl_proxy_create_wrapper)(surface.as_ptr()),
                callback: ptr::null_mut(),
                done: Box::into_raw(Box::new(true)),
                client,
            };
            if this.queue.is_null() || this.surface.is_null() {
                return Err(Error::OutOfMemory);
            }
            (this.client.wl_proxy_set_queue)(this.surface, this.queue);
            Ok(this)
        }
    }

    /// Waits a while for the last frame to be shown, and asks to be told of the one that is about to be committed.
    pub fn pace(&mut self) {
        // One that has not come stands for this frame too, or they would pile up in the compositor.
        if !self.wait(Instant::now() + PATIENCE) {
            return;
        }
        let client = &self.client;
        // SAFETY: the request takes one new id, and `done` outlives its callback.
        unsafe {
            let mut id = ptr::null_mut();
            let next =
                (client.wl_proxy_marshal_array_constructor)(self.surface, FRAME, &mut id, client.wl_callback_interface);
            if next.is_null() {
                return;
            }
            let last = std::mem::replace(&mut self.callback, next);
            if !last.is_null() {
                (client.wl_proxy_destroy)(last);
            }
            *self.done = false;
            (client.wl_proxy_add_listener)(next, &LISTENER, self.done);
        }
    }

    /// Whether the callback comes in time. If the connection is broken, presenting says so.
    fn wait(&mut self, deadline: Instant) -> bool {
        let (client, display) = (&self.client, self.display);
        // SAFETY: the objects are alive, and each read that is prepared is made or cancelled.
        unsafe {
            while (client.wl_display_dispatch_queue_pending)(display, self.queue) >= 0 && !*self.done {
                let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
                if (client.wl_display_prepare_read_queue)(display, self.queue) != 0 {
                    continue;
                }
                (client.wl_display_flush)(display);
                let mut socket =
                    libc::pollfd { fd: (client.wl_display_get_fd)(display), events: libc::POLLIN, revents: 0 };
                if libc::poll(&mut socket, 1, left.as_millis() as c_int + 1) > 0 {
                    (client.wl_display_read_events)(display);
                } else {
                    (client.wl_display_cancel_read)(display);
                }
            }
            *self.done
        }
    }
}

impl Drop for FrameCallbacks {
    fn drop(&mut self) {
        let client = &self.client;
        let objects = [
            (self.callback, client.wl_proxy_destroy),
            (self.surface, client.wl_proxy_wrapper_destroy),
            (self.queue, client.wl_event_queue_destroy),
        ];
        // SAFETY: each is ours, and goes before what it points at.
        unsafe {
            objects.into_iter().filter(|(object, _)| !object.is_null()).for_each(|(object, destroy)| destroy(object));
            drop(Box::from_raw(self.done));
        }
    }
}
