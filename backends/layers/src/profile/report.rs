//! What a profiler has measured, and the table of it.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use halcyte_hal::Queue;

use super::trace::Trace;

/// What was timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProfileKind {
    /// A dispatch, under the label of its pipeline.
    Dispatch,
    /// A render pass.
    Pass,
    /// A debug group, with all that is in it.
    Group,
}

impl ProfileKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dispatch => "dispatch",
            Self::Pass => "pass",
            Self::Group => "group",
        }
    }
}

/// One run of a dispatch, a pass or a debug group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileEvent {
    /// Which of those it is.
    pub kind: ProfileKind,
    /// Its label, which may be empty.
    pub label: Arc<str>,
    /// The backend's queue that ran it.
    pub queue: Queue,
    /// When the commands before it had finished, since a second before the device's first event.
    pub start: Duration,
    /// The time from then until it had finished.
    pub duration: Duration,
}

/// All the events of one kind and label.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// Their kind.
    pub kind: ProfileKind,
    /// Their label.
    pub label: Arc<str>,
    /// How many there were.
    pub count: u64,
    /// The sum of their durations.
    pub total: Duration,
    /// The shortest.
    pub min: Duration,
    /// The longest.
    pub max: Duration,
}

impl ProfileRow {
    pub(super) fn new(kind: ProfileKind, label: &Arc<str>) -> Self {
        Self { kind, label: label.clone(), count: 0, total: Duration::ZERO, min: Duration::MAX, max: Duration::ZERO }
    }

    pub(super) fn add(&mut self, duration: Duration) {
        (self.count, self.total) = (self.count + 1, self.total.saturating_add(duration));
        (self.min, self.max) = (self.min.min(duration), self.max.max(duration));
    }

    /// The mean of their durations.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.total.as_nanos() / u128::from(self.count.max(1))) as u64)
    }
}

/// The GPU time of dispatches, render passes and debug groups. It displays as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// Every event is counted in one of these, and the largest total is first. Past 4096 rows, new labels are counted
    /// as `(other labels)`.
    pub rows: Vec<ProfileRow>,
    /// The latest 65,536 events. Those of one queue are in the order of their starts.
    pub events: Vec<ProfileEvent>,
    /// Why the trace that is written as events arrive has stopped, if it has.
    pub trace_error: Option<String>,
}

impl Profile {
    /// The row of this kind and label.
    pub fn row(&self, kind: ProfileKind, label: &str) -> Option<&ProfileRow> {
        self.rows.iter().find(|row| row.kind == kind && *row.label == *label)
    }

    /// Writes the events in the JSON of Chrome's Trace Event Format, which Perfetto opens.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    #[doc(alias("perfetto", "chrome"))]
    pub fn write_trace(&self, out: impl io::Write) -> io::Result<()> {
        let mut trace = Trace::new(io::BufWriter::new(out));
        trace.write(&self.events)?;
        trace.finish()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>10} {:>9} {:>10} {:>10} {:>10}  {:8}  label", "total", "count", "mean", "min", "max", "kind")?;
        for row @ ProfileRow { count, total, min, max, .. } in &self.rows {
            // The label is quoted, so that it can hold no line break and no command to a terminal.
            let (mean, kind, label) = (row.mean(), row.kind.name(), &row.label);
            writeln!(f, "{total:>10.2?} {count:>9} {mean:>10.2?} {min:>10.2?} {max:>10.2?}  {kind:8}  {label:?}")?;
        }
        self.trace_error.iter().try_for_each(|error| writeln!(f, "The trace is not complete: {error}"))
    }
}
