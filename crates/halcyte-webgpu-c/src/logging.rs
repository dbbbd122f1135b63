//! The log, which goes to the program's callback, or to standard error until there is one.

use std::ffi::c_void;
use std::io::Write;
use std::sync::{Mutex, Once};

use log::LevelFilter;

use crate::abi::{Enum, LogLevel, StringView};
use crate::callbacks::terminated;
use crate::lock;

type LogCallback = unsafe extern "C" fn(LogLevel, StringView, *mut c_void);

/// The callback, and the address of its user data.
struct Logger(Mutex<Option<(LogCallback, usize)>>);

static LOGGER: Logger = Logger(Mutex::new(None));

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let Some((callback, userdata)) = *lock(&self.0) else {
            _ = writeln!(std::io::stderr(), "halcyte: {}", record.args());
            return;
        };
        let level = match record.level() {
            log::Level::Error => LogLevel::Error,
            log::Level::Warn => LogLevel::Warn,
            log::Level::Info => LogLevel::Info,
            log::Level::Debug => LogLevel::Debug,
            log::Level::Trace => LogLevel::Trace,
        };
        let (text, userdata) =
            (terminated(&record.args().to_string()), std::ptr::with_exposed_provenance_mut(userdata));
        // SAFETY: C gave this function for these arguments, and the text outlives the call.
        unsafe { callback(level, StringView::lend(&text[..text.len() - 1]), userdata) };
    }

    fn flush(&self) {}
}

pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if log::set_logger(&LOGGER).is_ok() {
            log::set_max_level(LevelFilter::Warn);
        }
    });
}

/// Logs a mistake that no device can raise.
#[cold]
pub fn complain(error: &engine::Error) {
    install();
    log::error!("{error}");
}

/// The value, or `None` after logging the mistake.
pub fn logged<T>(result: engine::Result<T>) -> Option<T> {
    result.inspect_err(complain).ok()
}

functions!(
    fn wgpuSetLogCallback(callback: Option<LogCallback>, userdata: *mut c_void) {
        install();
        *lock(&LOGGER.0) = callback.map(|callback| (callback, userdata.expose_provenance()));
    }

    fn wgpuSetLogLevel(level: Enum<LogLevel>) {
        install();
        log::set_max_level(match logged(level.required()) {
            Some(LogLevel::Off) => LevelFilter::Off,
            Some(LogLevel::Error) => LevelFilter::Error,
            Some(LogLevel::Warn) => LevelFilter::Warn,
            Some(LogLevel::Info) => LevelFilter::Info,
            Some(LogLevel::Debug) => LevelFilter::Debug,
            Some(LogLevel::Trace) => LevelFilter::Trace,
            None => log::max_level(),
        });
    }
);
