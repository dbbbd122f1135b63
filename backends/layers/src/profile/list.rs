//! A list that writes a timestamp on either side of what is timed.

use std::sync::Arc;

use halcyte_hal::extension::RequestMut;
use halcyte_hal::*;

use super::{ProfileKind, Shared, label};
use crate::{Call, Command, Recorder, lock};

/// The start or the end of something that is timed. An end may be in a continuation of its start's list.
pub(super) struct Mark {
    pub starts: Option<(ProfileKind, Arc<str>)>,
    /// Its number among the list's timestamps, if one could be written.
    pub query: Option<u32>,
}

/// What a submit needs to know of a list.
pub(super) struct Ended {
    pub continues: bool,
    pub marks: Vec<Mark>,
    /// Each set in use, with the number of its timestamps. All but the last are full.
    pub sets: Vec<(QuerySetId, u32)>,
}

impl Ended {
    pub fn queries(&self) -> u32 {
        self.sets.iter().map(|set| set.1).sum()
    }
}

pub(super) struct TimedList {
    inner: Box<dyn CommandList>,
    shared: Arc<Shared>,
    /// Kept from one recording to the next.
    sets: Vec<QuerySetId>,
    queries: u32,
    marks: Vec<Mark>,
    continues: bool,
    /// Whether a timestamp can be written here.
    can_time: bool,
    /// Whether the open pass goes on in the next list.
    suspends: bool,
    id: Option<CommandsId>,
}

impl TimedList {
    pub fn new(inner: Box<dyn CommandList>, shared: Arc<Shared>) -> Self {
        let (sets, marks) = Default::default();
        Self { inner, shared, sets, marks, queries: 0, continues: false, can_time: true, suspends: false, id: None }
    }

    fn forget(&mut self) {
        if let Some(id) = self.id.take() {
            lock(&self.shared.ended).remove(&id);
        }
    }

    /// The list is recording.
    unsafe fn mark(&mut self, starts: Option<(ProfileKind, Arc<str>)>) {
        let index = (self.queries / MAX_QUERIES) as usize;
        if self.can_time && index == self.sets.len() {
            // SAFETY: the device has timestamps. With no memory for more, the commands are still recorded.
            self.sets.extend(unsafe { self.shared.device.create_query_set(QueryKind::Timestamp, MAX_QUERIES) });
        }
        let query = self.sets.get(index).filter(|_| self.can_time).map(|&set| {
            // SAFETY: the query is in the set, and each submit resets it first.
            unsafe { self.inner.write_timestamp(set, self.queries % MAX_QUERIES) };
            self.queries += 1;
            self.queries - 1
        });
        self.marks.push(Mark { starts, query });
    }
}

impl Drop for TimedList {
    fn drop(&mut self) {
        self.forget();
        // SAFETY: a list is not dropped while its submit runs.
        self.sets.iter().for_each(|&set| unsafe { self.shared.device.destroy_query_set(set) });
    }
}

// SAFETY: every call is passed on, and timestamps are added only where the interface allows them.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Recorder for TimedList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.forget();
        self.marks.clear();
        (self.queries, self.continues, self.can_time) = (0, desc.continues, true);
        self.inner.begin(desc)
    }

    unsafe fn record(&mut self, command: Command<'_>) {
        let call = command.call();
        match &command {
            Command::Dispatch { pipeline, .. }
            | Command::DispatchIndirect { pipeline, .. }
            | Command::TraceRays { pipeline, .. }
            | Command::TraceRaysIndirect { pipeline, .. } => {
                let label = lock(&self.shared.labels).get(pipeline).cloned().unwrap_or_default();
                self.mark(Some((ProfileKind::Dispatch, label)));
            }
            Command::BeginRenderPass { desc } => {
                if !desc.resumes {
                    self.mark(Some((ProfileKind::Pass, Arc::default())));
                }
                // With several views, a timestamp takes a query for each.
                let has_timestamps = self.shared.device.info().features.contains(Features::TIMESTAMPS_IN_PASSES);
                (self.can_time, self.suspends) = (has_timestamps && desc.view_mask == 0, desc.suspends);
            }
            Command::PushDebugGroup { label: text } => self.mark(Some((ProfileKind::Group, label(text)))),
            _ => {}
        }
        command.record(&mut *self.inner);
        match call {
            Call::Dispatch
            | Call::DispatchIndirect
            | Call::TraceRays
            | Call::TraceRaysIndirect
            | Call::PopDebugGroup => self.mark(None),
            Call::EndRenderPass if !self.suspends => {
                self.can_time = true;
                self.mark(None);
            }
            _ => {}
        }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        let id = self.inner.end()?;
        let counts = (0..self.queries).step_by(MAX_QUERIES as usize).map(|first| MAX_QUERIES.min(self.queries - first));
        let sets = self.sets.iter().copied().zip(counts).collect();
        let ended = Ended { continues: self.continues, marks: std::mem::take(&mut self.marks), sets };
        lock(&self.shared.ended).insert(*self.id.insert(id), Arc::new(ended));
        Ok(id)
    }

    fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
        self.inner.extensions(request);
    }
}
