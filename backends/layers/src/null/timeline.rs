//! The null device's queues: what is in flight, and how far it may run.

use std::collections::VecDeque;

use halcyte_hal::{BufferRange, Queue};

use super::NullState;
use crate::{Command, Recording};

#[derive(Clone, Copy)]
enum Step {
    /// The start of a submission, with its value.
    Start(u64),
    Wait(Queue, u64),
    Copy(BufferRange, BufferRange),
    Fill(BufferRange, u32),
    Signal(u64),
}

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) submitted: u64,
    pub(super) reached: u64,
    held_at: Option<u64>,
    steps: VecDeque<Step>,
}

pub(super) fn has_effect(command: &Command<'_>) -> bool {
    matches!(
        command,
        Command::CopyBuffer { .. }
            | Command::ZeroBuffers { .. }
            | Command::FillBuffer { .. }
            | Command::ResolveQueries { .. }
    )
}

impl Timeline {
    pub(super) fn hold(&mut self) {
        self.held_at = Some(self.submitted.min(self.held_at.unwrap_or(u64::MAX)));
    }

    pub(super) fn allow(&mut self, value: u64) {
        self.held_at = self.held_at.map(|held_at| held_at.max(value));
    }

    pub(super) fn submit<'a>(&mut self, waits: &[(Queue, u64)], lists: impl Iterator<Item = &'a Recording>) -> u64 {
        self.submitted += 1;
        self.steps.push_back(Step::Start(self.submitted));
        self.steps.extend(waits.iter().map(|&(queue, value)| Step::Wait(queue, value)));
        for command in lists.flat_map(Recording::commands) {
            match command {
                Command::CopyBuffer { source, target, target_offset } => {
                    self.steps.push_back(Step::Copy(source, BufferRange::new(target, target_offset, source.size)));
                }
                Command::ZeroBuffers { ranges } => self.steps.extend(ranges.iter().map(|&range| Step::Fill(range, 0))),
                Command::FillBuffer { range, word } => self.steps.push_back(Step::Fill(range, word)),
                Command::ResolveQueries { queries, buffer, offset, .. } => {
                    self.steps.push_back(Step::Fill(BufferRange::new(buffer, offset, 8 * queries.len() as u64), 0));
                }
                _ => {}
            }
        }
        self.steps.push_back(Step::Signal(self.submitted));
        self.submitted
    }
}

impl NullState {
    /// Runs every queue as far as it may go.
    pub(super) fn run(&mut self) {
        while (0..self.timelines.len()).any(|queue| self.step(queue)) {}
    }

    /// Takes a queue's next step, and says whether it could.
    fn step(&mut self, queue: usize) -> bool {
        match self.timelines[queue].steps.front().copied() {
            None => return false,
            Some(Step::Start(value)) if self.timelines[queue].held_at.is_some_and(|held| held < value) => return false,
            Some(Step::Wait(other, value)) if self.timelines[other as usize].reached < value => return false,
            Some(Step::Start(_) | Step::Wait(..)) => {}
            Some(Step::Copy(source, target)) => self.objects.copy(source, target),
            Some(Step::Fill(range, word)) => self.objects.fill(range, word),
            Some(Step::Signal(value)) => self.timelines[queue].reached = value,
        }
        self.timelines[queue].steps.pop_front();
        true
    }
}
