//! Command lists and their staging memory, which wait for the GPU and are then reused.

use std::any::Any;
use std::collections::VecDeque;
use std::time::Duration;

use super::core::Core;
use crate::Result;
use crate::hal::{CommandsId, Queue};
use crate::sync::{Mutex, lock};

/// Command lists with the memory that they need: all that the device knows of an encoder.
pub(crate) trait Commands: Any + Send {
    /// Ends the lists.
    fn finish(&mut self, core: &Core) -> Result<()>;

    /// Adds what to submit, once it is finished.
    fn append_to(&self, commands: &mut Vec<CommandsId>);

    /// Lets go of the resources that it used. `submit` is the value that it was submitted with, if it was.
    fn release(&mut self, core: &Core, submit: Option<u64>);

    fn staging_bytes(&self) -> u64;

    /// Frees its staging memory. The GPU is done with it.
    fn free_staging(&mut self);
}

/// One type of [`Commands`], for one queue.
pub(crate) struct Pool {
    queue: Queue,
    /// The most staging memory that the idle ones keep.
    keep_bytes: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Box<dyn Commands>>,
    idle_bytes: u64,
    in_flight: VecDeque<(u64, Box<dyn Commands>)>,
}

const MOST_IDLE: usize = 256;
/// Past this many submitted encoders, a new one gives the GPU a moment to catch up.
const MOST_IN_FLIGHT: usize = 256;

impl State {
    fn put(&mut self, mut commands: Box<dyn Commands>, keep_bytes: u64) {
        if self.idle.len() < MOST_IDLE {
            let bytes = commands.staging_bytes();
            if self.idle_bytes + bytes > keep_bytes {
                commands.free_staging();
            } else {
                self.idle_bytes += bytes;
            }
            self.idle.push(commands);
        }
    }

    fn recycle(&mut self, reached: u64, keep_bytes: u64) {
        while let Some((_, commands)) = self.in_flight.pop_front_if(|flight| flight.0 <= reached) {
            self.put(commands, keep_bytes);
        }
    }
}

impl Pool {
    pub fn new(queue: Queue, keep_bytes: u64) -> Self {
        Self { queue, keep_bytes, state: Mutex::default() }
    }

    /// One that the GPU is done with, or `None` if a new one must be made.
    pub fn take<T: Commands>(&self, core: &Core) -> Result<Option<Box<T>>> {
        let take = |reached| {
            let mut state = lock(&self.state);
            state.recycle(reached, self.keep_bytes);
            let backlog =
                state.in_flight.front().filter(|_| state.in_flight.len() >= MOST_IN_FLIGHT).map(|first| first.0);
            let idle = state.idle.pop().and_then(downcast::<T>).ok_or(backlog)?;
            state.idle_bytes -= idle.staging_bytes();
            Ok(idle)
        };
        match take(core.queue(self.queue).known_reached()) {
            Ok(idle) => return Ok(Some(idle)),
            Err(Some(oldest)) => _ = core.wait(self.queue, oldest, Some(Duration::from_millis(2)))?,
            Err(None) => {}
        }
        Ok(take(core.poll(self.queue)?).ok())
    }

    /// Takes one back, to be reused once the submit with this value is done, or at once if there was none.
    pub fn put(&self, core: &Core, mut commands: Box<dyn Commands>, submit: Option<u64>) {
        commands.release(core, submit);
        match submit {
            Some(value) => lock(&self.state).in_flight.push_back((value, commands)),
            None => lock(&self.state).put(commands, self.keep_bytes),
        }
    }

    /// Drops those that are done once the queue has reached this value.
    pub fn trim(&self, reached: u64) {
        let mut state = lock(&self.state);
        state.recycle(reached, 0);
        (state.idle, state.idle_bytes) = (Vec::new(), 0);
    }
}

#[inline]
pub(crate) fn downcast<T: Commands>(commands: Box<dyn Commands>) -> Option<Box<T>> {
    (commands as Box<dyn Any>).downcast().ok()
}

impl Core {
    /// Frees the command lists that the GPU is known to be done with, and their staging memory.
    pub fn trim_pools(&self) {
        for state in &self.queues {
            [&state.recorders, &state.init_lists, &state.hal_lists]
                .into_iter()
                .for_each(|pool| pool.trim(state.known_reached()));
        }
    }
}
