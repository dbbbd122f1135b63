//! Submits whose timestamps are on their way to the host.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use halcyte_hal::*;

use super::list::Ended;
use super::results::Results;
use crate::lock;

/// Results are resolved to a multiple of 256 bytes.
const ALIGNMENT: usize = 32;
const MOST_IDLE: usize = 16;

/// A list of a submit, and what is known of it. One that was recorded natively is unknown.
type Listed = (CommandsId, Option<Arc<Ended>>);

/// One submit, or once that is done the memory for another.
#[derive(Default)]
struct Flight {
    value: u64,
    /// Each list that has marks, and the position of its first timestamp in `results`.
    timed: Vec<(Arc<Ended>, usize)>,
    /// A readback buffer, and how many timestamps it holds.
    results: Option<(Buffer, usize)>,
    /// The lists that reset and resolve.
    lists: Vec<Box<dyn CommandList>>,
}

/// Those of one queue.
#[derive(Default)]
pub(super) struct Flights {
    under_way: VecDeque<Flight>,
    idle: Vec<Flight>,
}

impl Flights {
    /// The values of the submits that are under way, oldest first.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.under_way.iter().map(|flight| flight.value)
    }

    /// The contract of [`Device::submit`], for a submission of these lists.
    pub unsafe fn submit(
        &mut self,
        device: &dyn Device,
        queue: Queue,
        submission: &Submission<'_>,
        lists: &[Listed],
    ) -> Result<u64> {
        // SAFETY: the caller vouches for its lists. An idle flight is not running, and is kept for as long as it does.
        unsafe {
            if known(lists).all(|list| list.marks.is_empty()) {
                return device.submit(queue, submission);
            }
            let mut flight = self.idle.pop().unwrap_or_default();
            let submitted = flight.surround(device, queue, lists).and_then(|commands| {
                let mut whole = *submission;
                whole.commands = &commands;
                device.submit(queue, &whole)
            });
            match submitted {
                Ok(value) => self.under_way.push_back(Flight { value, ..flight }),
                Err(_) => flight.destroy(device),
            }
            submitted
        }
    }

    /// Adds the times of the submits up to a value that has been reached.
    pub fn land(&mut self, device: &dyn Device, queue: Queue, reached: u64, results: &Mutex<Results>) -> Result<()> {
        while let Some(mut flight) = self.under_way.pop_front_if(|flight| flight.value <= reached) {
            // SAFETY: its submit is done, and ended with a barrier for the host.
            let read = unsafe { flight.timestamps(device) }.map(|timestamps| {
                let marks = flight.timed.iter().flat_map(|(list, first)| {
                    list.marks
                        .iter()
                        .map(move |mark| (mark, mark.query.map(|query| timestamps[first + query as usize])))
                });
                lock(results).add(queue, marks);
            });
            flight.timed.clear();
            if self.idle.len() < MOST_IDLE {
                self.idle.push(flight);
            } else {
                // SAFETY: its submit is done.
                unsafe { flight.destroy(device) };
            }
            read?;
        }
        Ok(())
    }

    /// Nothing is running.
    pub unsafe fn destroy(self, device: &dyn Device) {
        // SAFETY: the caller's promise.
        self.under_way.into_iter().chain(self.idle).for_each(|flight| unsafe { flight.destroy(device) });
    }
}

fn known(lists: &[Listed]) -> impl Iterator<Item = &Arc<Ended>> {
    lists.iter().filter_map(|(_, list)| list.as_ref())
}

fn room(list: &Ended) -> usize {
    (list.queries() as usize).next_multiple_of(ALIGNMENT)
}

#[allow(unsafe_op_in_unsafe_fn, reason = "the flight is not running, and the sets live as long as their lists")]
impl Flight {
    /// Gives the lists to submit: around each list and its continuations, one that resets their queries and one that
    /// resolves them.
    unsafe fn surround(&mut self, device: &dyn Device, queue: Queue, lists: &[Listed]) -> Result<Vec<CommandsId>> {
        let buffer = self.reserve(device, known(lists).map(|list| room(list)).sum())?;
        let (mut commands, mut next, mut used) = (Vec::new(), 0, 0);
        for chain in lists.chunk_by(|_, (_, list)| list.as_ref().is_none_or(|list| list.continues)) {
            if known(chain).all(|list| list.marks.is_empty()) {
                commands.extend(chain.iter().map(|list| list.0));
                continue;
            }
            while self.lists.len() < used + 2 {
                self.lists.push(device.create_command_list(queue)?);
            }
            let [reset, resolve] = &mut self.lists[used..used + 2] else { unreachable!("the range has two") };
            used += 2;
            reset.begin(&ListDesc::default())?;
            resolve.begin(&ListDesc::default().continues(true))?;
            for list in known(chain) {
                for (&(set, count), first) in list.sets.iter().zip((next..).step_by(MAX_QUERIES as usize)) {
                    reset.reset_queries(set, 0..count);
                    resolve.resolve_queries(set, 0..count, buffer, 8 * first as u64);
                }
                self.timed.push((list.clone(), next));
                next += room(list);
            }
            resolve.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ));
            commands.extend([reset.end()?].into_iter().chain(chain.iter().map(|list| list.0)).chain([resolve.end()?]));
        }
        Ok(commands)
    }

    unsafe fn reserve(&mut self, device: &dyn Device, timestamps: usize) -> Result<BufferId> {
        if let Some((small, _)) = self.results.take_if(|(_, room)| *room < timestamps) {
            device.destroy_buffer(small.id);
        }
        if let Some((buffer, _)) = self.results {
            return Ok(buffer.id);
        }
        let room = timestamps.max(ALIGNMENT).next_power_of_two();
        let buffer =
            device.create_buffer(&BufferDesc::new(8 * room as u64).memory(Memory::Readback).label("profile"))?;
        Ok(self.results.insert((buffer, room)).0.id)
    }

    /// Its submit is done.
    unsafe fn timestamps(&self, device: &dyn Device) -> Result<&[u64]> {
        let Some((Buffer { id, mapped: Some(start), .. }, room)) = self.results else { return Ok(&[]) };
        device.invalidate(id, 0..8 * room as u64)?;
        Ok(std::slice::from_raw_parts(start.as_ptr().cast(), room))
    }

    unsafe fn destroy(self, device: &dyn Device) {
        drop(self.lists);
        self.results.inspect(|(buffer, _)| device.destroy_buffer(buffer.id));
    }
}
