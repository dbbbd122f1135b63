//! The log, which goes to the program's callback, or to standard error while it has none.

use std::ffi::c_void;
use std::io::Write;
use std::sync::{Mutex, Once};

use log::Level as LogLevel;

use crate::abi::*;
use crate::lock;

enums! {
    /// How grave a message is. The default lets warnings and errors through.
    LogLevel from 1 { Error, Warn, Info, Debug, Trace }
}

pub type LogCallback = Option<unsafe extern "C" fn(Enum<LogLevel>, Text, *mut c_void)>;

/// The callback, and the address of its user data.
struct Logger(Mutex<(LogCallback, usize)>);

static LOGGER: Logger = Logger(Mutex::new((None, 0)));

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let text = record.args().to_string();
        // The lock is held through the call, so that none is running once another callback has been set.
        match *lock(&self.0) {
            // SAFETY: C gave this function for these arguments, and the text outlives the call.
            (Some(callback), user) => unsafe {
                let user = std::ptr::with_exposed_provenance_mut(user);
                callback(record.level().into(), Text::lend(&terminated(&text)), user);
            },
            (None, _) => _ = writeln!(std::io::stderr(), "halcyte: {text}"),
        }
    }

    fn flush(&self) {}
}

pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if log::set_logger(&LOGGER).is_ok() {
            log::set_max_level(log::LevelFilter::Warn);
        }
    });
}

functions!(
    /// Sends messages of this level or graver to `callback`, or to standard error if it is null. It is called on any
    /// thread, one call at a time, and must not call Halcyte.
    fn halcyte_set_log(level: Enum<LogLevel>, callback: LogCallback, user: *mut c_void) {
        install();
        log::set_max_level(level.or(LogLevel::Warn)?.to_level_filter());
        *lock(&LOGGER.0) = (callback, user.expose_provenance());
        Ok(())
    }
);
