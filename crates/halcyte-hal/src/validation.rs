//! Where the native API's validation layer sends its complaints.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Collects the messages of Vulkan's validation layer or Direct3D's debug layer, so that a test can fail on them.
/// Clones share one list.
#[doc(alias = "VkDebugUtilsMessengerEXT")]
#[derive(Clone, Debug, Default)]
pub struct Validation {
    messages: Arc<Mutex<Vec<String>>>,
    abort: bool,
    /// The file that each message is appended to.
    log: Option<Arc<Path>>,
}

impl Validation {
    /// A program that never takes its messages must not grow without bound.
    const KEPT: usize = 256;

    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// What `HALCYTE_VALIDATION` asks for: nothing if it is unset, empty or `0`; with `strict`, a list whose first
    /// message ends the process; otherwise a plain list. If `HALCYTE_VALIDATION_LOG` names a file, each message is also
    /// appended to that as one line, after the name of its thread and a tab.
    pub fn from_env() -> Option<Self> {
        let value = std::env::var_os("HALCYTE_VALIDATION").filter(|value| !value.is_empty() && value != "0")?;
        let log = std::env::var_os("HALCYTE_VALIDATION_LOG").filter(|path| !path.is_empty());
        Some(Self { abort: value == "strict", log: log.map(|path| PathBuf::from(path).into()), ..Self::default() })
    }

    /// Adds a message. A backend calls this for each warning and error, after logging it.
    pub fn report(&self, message: impl Into<String>) {
        let message = message.into();
        // A message that cannot be written down ends the process too, so that an empty file means that there were none.
        let unwritten = self.log.as_ref().and_then(|path| append(path, &message).err().map(|error| (path, error)));
        if self.abort || unwritten.is_some() {
            let cause = unwritten.map(|(path, error)| format!("HALCYTE_VALIDATION_LOG: {}: {error}\n", path.display()));
            // Straight to the stream: a test harness would capture `eprintln!` and lose it in the abort.
            let _ = write!(std::io::stderr(), "validation: {message}\n{}", cause.unwrap_or_default());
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

/// One write, so that the lines of several processes do not mix.
fn append(path: &Path, message: &str) -> std::io::Result<()> {
    let line = format!("{}\t{}\n", std::thread::current().name().unwrap_or("a thread"), message.replace('\n', " "));
    std::fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_every_message_of_every_list_on_a_line_of_its_own() {
        let path = std::env::temp_dir().join(format!("halcyte-validation-{}.log", std::process::id()));
        for message in ["first\nof two", "second"] {
            let validation = Validation { log: Some(path.as_path().into()), ..Validation::new() };
            (0..300).for_each(|_| validation.report(message));
            assert_eq!(validation.take().len(), Validation::KEPT);
        }
        let log = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        let messages: Vec<_> = log.lines().map(|line| line.split_once('\t').unwrap().1).collect();
        assert_eq!(messages, [["first of two"; 300], ["second"; 300]].concat());
    }
}
