//! A vector clock: what is known to have happened before what, among the queues and the host.

use std::collections::VecDeque;

use halcyte_hal::Queue;

use super::Check;
use crate::QUEUES;

/// A value on each queue's timeline.
pub(super) type TimelineValues = [u64; QUEUES.len()];

fn merge(into: &mut TimelineValues, other: TimelineValues) {
    into.iter_mut().zip(other).for_each(|(into, other)| *into = other.max(*into));
}

#[derive(Default)]
pub(super) struct Clock {
    pub(super) submitted: TimelineValues,
    /// The highest values that the backend has shown. Presenting may use up some.
    shown: TimelineValues,
    /// What the frontend has been told is done.
    done: TimelineValues,
    /// For each queue, what each submit that is not known to be done runs after, itself included.
    running: [VecDeque<TimelineValues>; QUEUES.len()],
    pub(super) lost: bool,
}

impl Clock {
    pub(super) fn lose(&mut self) {
        self.lost = true;
    }

    /// What is done once a queue reaches a value.
    fn implied_by(&self, queue: Queue, value: u64) -> TimelineValues {
        let earlier = self.running[queue as usize].iter().rev().find(|points| points[queue as usize] <= value);
        earlier.copied().unwrap_or(self.done)
    }

    pub(super) fn observe(&mut self, queue: Queue, value: u64) {
        self.shown[queue as usize] = value.max(self.shown[queue as usize]);
        let implied = self.implied_by(queue, value);
        merge(&mut self.done, implied);
        for (queue, running) in self.running.iter_mut().enumerate() {
            running.drain(..running.partition_point(|points| points[queue] <= self.done[queue]));
        }
    }

    /// What the next submit to a queue would run after.
    pub(super) fn before(&self, queue: Queue, waits: &[(Queue, u64)]) -> TimelineValues {
        let mut points = self.done;
        for &(queue, value) in waits.iter().chain([&(queue, u64::MAX)]) {
            merge(&mut points, self.implied_by(queue, value));
        }
        points
    }

    pub(super) fn submit(&mut self, queue: Queue, value: u64, mut before: TimelineValues) {
        before[queue as usize] = value;
        self.submitted[queue as usize] = value;
        self.running[queue as usize].push_back(before);
    }

    pub(super) fn was_submitted(&self, queue: Queue, value: u64) -> Check {
        let last = self.submitted[queue as usize].max(self.shown[queue as usize]);
        ensure!(value <= last, "the {queue:?} queue's last submit is {last}, so it would never reach {value}");
        Ok(())
    }

    /// Checks that the work at `points`, which uses `what`, is known to be done.
    pub(super) fn is_done(&self, what: &str, points: TimelineValues) -> Check {
        for ((queue, value), done) in QUEUES.into_iter().zip(points).zip(self.done) {
            ensure!(
                value <= done || self.lost,
                "{what} is in use by submit {value} of the {queue:?} queue, which is only known to have reached {done}"
            );
        }
        Ok(())
    }
}
