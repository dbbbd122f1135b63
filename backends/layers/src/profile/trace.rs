//! Writes events in the Trace Event Format: a JSON array.

use std::fmt::{self, Write as _};
use std::io::{self, Seek, Write};
use std::time::Duration;

use halcyte_hal::Queue;

use super::ProfileEvent;

/// Names the process, and a thread for each queue.
const HEAD: &str = r#"[{"ph":"M","pid":1,"name":"process_name","args":{"name":"GPU"}},
{"ph":"M","pid":1,"tid":2,"name":"thread_name","args":{"name":"Main queue"}},
{"ph":"M","pid":1,"tid":3,"name":"thread_name","args":{"name":"Compute queue"}}"#;

const END: &str = "]\n";

/// Where a trace goes as its events arrive.
pub(super) trait Output: Write + Seek + Send {}
impl<W: Write + Seek + Send> Output for W {}

pub(super) struct Trace<W> {
    out: W,
    has_events: bool,
}

impl<W: Write> Trace<W> {
    /// Nothing is written before the first event.
    pub fn new(out: W) -> Self {
        Self { out, has_events: false }
    }

    pub fn write(&mut self, events: &[ProfileEvent]) -> io::Result<()> {
        for event in events {
            let head = if std::mem::replace(&mut self.has_events, true) { "" } else { HEAD };
            let (thread, kind) = (if event.queue == Queue::Main { 2 } else { 3 }, event.kind.name());
            let name = Escaped(if event.label.is_empty() { kind } else { &event.label });
            let [start, duration] = [event.start, event.duration].map(Microseconds);
            writeln!(self.out, "{head},")?;
            write!(
                self.out,
                r#"{{"ph":"X","pid":1,"tid":{thread},"ts":{start},"dur":{duration},"cat":"{kind}","name":"{name}"}}"#
            )?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> io::Result<()> {
        write!(self.out, "{}{END}", if self.has_events { "" } else { "[" })?;
        self.out.flush()
    }
}

impl<W: Write + Seek> Trace<W> {
    /// Adds events, and an end that the next overwrite. So a program that never closes its device leaves a whole trace.
    pub fn append(&mut self, events: &[ProfileEvent]) -> io::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        if self.has_events {
            self.out.seek_relative(-(END.len() as i64))?;
        }
        self.write(events)?;
        self.finish()
    }
}

struct Microseconds(Duration);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1000)
    }
}

/// The inside of a JSON string.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | '\0'..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}
