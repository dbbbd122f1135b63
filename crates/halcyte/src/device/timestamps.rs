//! Turns a queue's timestamps, which wrap at the device's valid bits, into times that do not.
//!
//! A clock of 36 bits wraps about once an hour. The host's clock tells how many times it has since it was last read.

use std::time::{Duration, Instant};

use super::queue::{QUEUES, index};
use crate::{Limits, Queue};

/// The latest timestamp that was read on each queue, unwrapped, and about when it was taken.
#[derive(Default)]
pub(crate) struct Clock([Option<(u128, Instant)>; QUEUES.len()]);

impl Clock {
    /// Unwraps timestamps, none of which was taken half a wrap or more from the first, or from `when`.
    pub fn times(
        &mut self,
        limits: &Limits,
        queue: Queue,
        when: Instant,
        timestamps: impl Iterator<Item = u64>,
    ) -> Vec<Duration> {
        let (wrap, period) = (1_u128 << limits.timestamp_bits.clamp(1, 64), limits.timestamp_period);
        let ticks = |time: Duration| (time.as_nanos() as f64 / period) as u128;
        // Queues mostly share a clock, and so should agree on how often it has wrapped.
        let latest = self.0[index(queue)].or(self.0.into_iter().flatten().next());
        let mut expected = latest.map(|(last, then)| {
            (last + ticks(when.saturating_duration_since(then)))
                .saturating_sub(ticks(then.saturating_duration_since(when)))
        });
        let mut first = None;
        let unwrap = |timestamp| {
            let low = u128::from(timestamp) % wrap;
            let ticks = match expected {
                _ if limits.timestamp_bits >= 64 => low,
                Some(expected) => (expected + wrap / 2).saturating_sub(low) / wrap * wrap + low,
                // Far enough from 0 for results that were taken earlier and are read later.
                None => low + wrap * (ticks(Duration::from_secs(1 << 20)) / wrap + 1),
            };
            expected = Some(*first.get_or_insert(ticks));
            // The period is split so that a clock that has run for years keeps its nanoseconds.
            Duration::from_nanos((ticks * period as u128 + (ticks as f64 * period.fract()) as u128) as u64)
        };
        let times = timestamps.map(unwrap).collect();
        if let Some(first) = first {
            self.0[index(queue)] = Some((first, when));
        }
        times
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_their_distances_across_any_number_of_wraps_in_any_order_of_reading() {
        let mut limits = Limits::default();
        (limits.timestamp_bits, limits.timestamp_period) = (36, 80.0);
        let (mut clock, start, near_wrap) = (Clock::default(), Instant::now(), (1_u64 << 36) - 5);
        // The host notes each time a few seconds before the GPU takes it. Bits that are not valid may be anything.
        let mut read = |seconds: u64| {
            let timestamps =
                [0, 10].map(|ticks| (near_wrap + seconds * 12_500_000 + ticks) % (1 << 36) + (seconds << 40));
            clock.times(
                &limits,
                QUEUES[seconds as usize % 2],
                start + Duration::from_secs(seconds - seconds % 7),
                timestamps.into_iter(),
            )
        };
        let origin = read(50_000)[0] - Duration::from_secs(50_000);
        for seconds in [0, 1, 5498, 200_000, 5497, 200_001] {
            let start = origin + Duration::from_secs(seconds);
            assert_eq!(read(seconds), [start, start + Duration::from_nanos(800)]);
        }
    }
}
