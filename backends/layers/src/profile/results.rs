//! Turns timestamps into events, and keeps a bounded account of them.

use std::collections::{HashMap, VecDeque};
use std::io::BufWriter;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use halcyte_hal::{Limits, Queue};

use super::list::Mark;
use super::trace::{Output, Trace};
use super::{Profile, ProfileEvent, ProfileKind, ProfileRow};

const MOST_EVENTS: usize = 1 << 16;
const MOST_ROWS: usize = 4096;
/// The time of the first timestamp that is read. Another queue may have started a little earlier.
const FIRST_NANOSECONDS: f64 = 1e9;

pub(super) struct Results {
    period: f64,
    unused_bits: u32,
    /// The timestamp that was read last, and its ticks since the first.
    clock: Option<(u64, i64)>,
    rows: HashMap<(ProfileKind, Arc<str>), ProfileRow>,
    events: VecDeque<ProfileEvent>,
    trace: Option<Trace<BufWriter<Box<dyn Output>>>>,
    trace_error: Option<String>,
}

/// An event that has started, and perhaps ended.
struct Scope {
    kind: ProfileKind,
    label: Arc<str>,
    times: [Option<Duration>; 2],
    children: u32,
}

impl Results {
    pub fn new(limits: &Limits, trace: Option<Box<dyn Output>>) -> Self {
        Self {
            period: limits.timestamp_period,
            unused_bits: 64 - limits.timestamp_bits.clamp(1, 64),
            clock: None,
            rows: HashMap::new(),
            events: VecDeque::new(),
            trace: trace.map(|out| Trace::new(BufWriter::new(out))),
            trace_error: None,
        }
    }

    /// A timestamp is taken to be less than half a turn of the clock from the last.
    fn time(&mut self, timestamp: u64) -> Duration {
        let (last, ticks) = self.clock.unwrap_or((timestamp, 0));
        let step = (timestamp.wrapping_sub(last) << self.unused_bits).cast_signed() >> self.unused_bits;
        let (_, ticks) = *self.clock.insert((timestamp, ticks.wrapping_add(step)));
        Duration::from_nanos((FIRST_NANOSECONDS + ticks as f64 * self.period) as u64)
    }

    /// Adds the marks of one submit, each with its timestamp.
    pub fn add<'a>(&mut self, queue: Queue, marks: impl Iterator<Item = (&'a Mark, Option<u64>)>) {
        let (mut scopes, mut open) = (Vec::<Scope>::new(), Vec::<usize>::new());
        for (mark, timestamp) in marks {
            let time = timestamp.map(|timestamp| self.time(timestamp));
            if let Some((kind, label)) = mark.starts.clone() {
                open.last().inspect(|&&parent| scopes[parent].children += 1);
                open.push(scopes.len());
                scopes.push(Scope { kind, label, times: [time, None], children: 0 });
            } else if let Some(index) = open.pop() {
                scopes[index].times[1] = time;
                // A pass's label reaches a backend as a debug group that holds nothing else.
                if let [group @ Scope { kind: ProfileKind::Group, children: 1, .. }, pass, ..] = &mut scopes[index..]
                    && pass.kind == ProfileKind::Pass
                {
                    (pass.label, group.times) = (group.label.clone(), [None; 2]);
                }
            }
        }
        let events = scopes.into_iter().filter_map(|Scope { kind, label, times: [start, end], .. }| {
            Some(ProfileEvent { kind, label, queue, start: start?, duration: end?.saturating_sub(start?) })
        });
        let events: Vec<_> = events.collect();
        if let Some(Err(error)) = self.trace.as_mut().map(|trace| trace.append(&events)) {
            (self.trace, self.trace_error) = (None, Some(error.to_string()));
        }
        events.into_iter().for_each(|event| self.keep(event));
    }

    fn keep(&mut self, event: ProfileEvent) {
        let mut key = (event.kind, event.label.clone());
        if self.rows.len() >= MOST_ROWS && !self.rows.contains_key(&key) {
            key.1 = "(other labels)".into();
        }
        self.rows.entry(key).or_insert_with_key(|(kind, label)| ProfileRow::new(*kind, label)).add(event.duration);
        if self.events.len() == MOST_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }

    pub fn take(&mut self) -> Profile {
        let mut rows: Vec<_> = take(&mut self.rows).into_values().collect();
        rows.sort_by(|a, b| b.total.cmp(&a.total).then_with(|| a.label.cmp(&b.label)));
        Profile { rows, events: take(&mut self.events).into(), trace_error: self.trace_error.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mark(starts: Option<(ProfileKind, &str)>) -> Mark {
        Mark { starts: starts.map(|(kind, label)| (kind, label.into())), query: None }
    }

    #[test]
    fn times_are_right_across_a_wrap_of_the_clock() {
        let mut limits = Limits::default();
        (limits.timestamp_bits, limits.timestamp_period) = (36, 80.0);
        let (mut results, marks) =
            (Results::new(&limits, None), [mark(Some((ProfileKind::Dispatch, "a"))), mark(None)]);
        results.add(Queue::Main, marks.iter().zip([(1 << 36) - 5, 5 + (3 << 40)].map(Some)));
        results.add(Queue::Compute, marks.iter().zip([(1 << 36) - 15, 25].map(Some)));
        let Profile { rows, events, .. } = results.take();
        let times: Vec<_> =
            events.iter().map(|event| [event.start, event.duration].map(|time| time.as_nanos())).collect();
        assert_eq!(times, [[1_000_000_000, 800], [999_999_200, 3200]]);
        let row = [rows[0].total, rows[0].mean(), rows[0].min, rows[0].max].map(|time| time.as_nanos());
        assert_eq!((rows.len(), rows[0].count, row), (1, 2, [4000, 2000, 800, 3200]));
    }

    #[test]
    fn a_trace_that_fails_is_told_under_the_table_and_loses_no_time() {
        let full = Box::new(std::io::Cursor::new([0_u8; 64]));
        let (mut results, marks) =
            (Results::new(&Limits::default(), Some(full)), [mark(Some((ProfileKind::Pass, "a"))), mark(None)]);
        (0..2).for_each(|_| results.add(Queue::Main, marks.iter().zip([Some(0), Some(1)])));
        let profile = results.take();
        assert!(profile.rows[0].count == 2 && profile.to_string().contains("The trace is not complete"), "{profile}");
    }

    #[test]
    fn endless_events_and_labels_are_all_counted_in_bounded_memory() {
        let (mut results, count) = (Results::new(&Limits::default(), None), MOST_EVENTS as u64 + 100);
        for index in 0..count {
            let marks = [mark(Some((ProfileKind::Group, &format!("frame {index}")))), mark(None)];
            results.add(Queue::Main, marks.iter().zip([Some(index), Some(index + 1)]));
        }
        let Profile { rows, events, .. } = results.take();
        assert_eq!((rows.len(), events.len(), &*events[0].label), (MOST_ROWS + 1, MOST_EVENTS, "frame 100"));
        assert_eq!((&*rows[0].label, rows.iter().map(|row| row.count).sum()), ("(other labels)", count));
    }
}
