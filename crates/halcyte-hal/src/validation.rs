//! Where the native API's validation layer sends its complaints.

use std::sync::{Arc, Mutex, PoisonError};

/// Collects the messages of Vulkan's validation layer or Direct3D's debug layer, so that a test can fail on them.
/// Clones share one list.
#[doc(alias = "VkDebugUtilsMessengerEXT")]
#[derive(Clone, Debug, Default)]
pub struct Validation {
    messages: Arc<Mutex<Vec<String>>>,
    abort: bool,
}

impl Validation {
    /// A program that never takes its messages must not grow without bound.
    const KEPT: usize = 256;

    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// What `HALCYTE_VALIDATION` asks for: nothing if it is unset, empty or `0`; with `strict`, a list whose first
    /// message ends the process; otherwise a plain list.
    pub fn from_env() -> Option<Self> {
        let value = std::env::var_os("HALCYTE_VALIDATION").filter(|value| !value.is_empty() && value != "0")?;
        Some(Self { abort: value == "strict", ..Self::default() })
    }

    /// Adds a message. A backend calls this for each warning and error, after logging it.
    pub fn report(&self, message: impl Into<String>) {
        let message = message.into();
        if self.abort {
            // Straight to the stream: a test harness would capture `eprintln!` and lose it in the abort.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("validation: {message}\n").as_bytes());
            std::process::abort();
        }
        let mut messages = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
        if messages.len() < Self::KEPT {
            messages.push(message);
        }
    }

    /// Removes and returns the messages so far: the first 256, if there were more.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
