//! Finds a transient its offset by looking at each that is born near it, which is fastest while those are few.

use std::ops::Range;

use super::{Footprint, Placement};

/// The most transients to look at for each one placed, on average. Tests have small graphs, and must meet both ways.
const MOST_LOOKS: usize = if cfg!(test) { 32 } else { 96 };

#[derive(Clone, Copy, Default)]
struct Neighbour {
    /// The end of its life, or 0 until it is placed.
    death: u32,
    class: u32,
    bytes: (u64, u64),
}

pub(super) struct Neighbours {
    /// In order of birth.
    all: Vec<Neighbour>,
    /// Where each placement is in `all`.
    ranks: Vec<u32>,
    /// For each level, how many are born before it.
    born_before: Vec<u32>,
    longest: usize,
    live: Vec<(u64, u64)>,
}

impl Neighbours {
    /// `None` if there would be too many to look at.
    pub fn new(placements: &[Placement], depth: u32, longest: usize) -> Option<Self> {
        let mut born_before = vec![0u32; depth as usize + 1];
        placements.iter().for_each(|placement| born_before[placement.life.start as usize + 1] += 1);
        (1..born_before.len()).for_each(|level| born_before[level] += born_before[level - 1]);
        let mut next = born_before.clone();
        let mut this = Self { all: Vec::new(), ranks: Vec::new(), born_before, longest, live: Vec::new() };
        let looks = placements.iter().map(|placement| this.near(&placement.life).len());
        let (total, most) = looks.fold((0, 0), |(total, most), looks| (total + looks, looks.max(most)));
        if total > MOST_LOOKS * placements.len() || most > 4 * MOST_LOOKS {
            return None;
        }
        this.ranks.extend(placements.iter().map(|placement| {
            next[placement.life.start as usize] += 1;
            next[placement.life.start as usize] - 1
        }));
        (this.all, this.live) = (vec![Neighbour::default(); placements.len()], vec![(0, 0); most + 1]);
        Some(this)
    }

    /// Those that are born early enough, and late enough, to meet `life`.
    fn near(&self, life: &Range<u32>) -> Range<usize> {
        let earliest = (life.start as usize + 1).saturating_sub(self.longest);
        self.born_before[earliest] as usize..self.born_before[life.end as usize] as usize
    }

    /// Gives a placement the lowest bytes that are free for all of `life` and cross no multiple of `stride`.
    pub fn take(&mut self, index: u32, life: &Range<u32>, footprint: Footprint, stride: u64) -> u64 {
        // Neither loop branches on a neighbour, since no processor could predict it.
        let mut count = 0;
        for neighbour in &self.all[self.near(life)] {
            self.live[count] = neighbour.bytes;
            count += usize::from((neighbour.death > life.start) & (neighbour.class == footprint.class));
        }
        let mut start = 0;
        loop {
            let tried = start;
            for &(from, to) in &self.live[..count] {
                start = start.max(to * u64::from(from < start + footprint.size));
            }
            start = (start + footprint.alignment - 1) & !(footprint.alignment - 1);
            if (start ^ (start + footprint.size - 1)) >= stride {
                start = start.next_multiple_of(stride);
            }
            if start == tried {
                break;
            }
        }
        let placed = Neighbour { death: life.end, class: footprint.class, bytes: (start, start + footprint.size) };
        self.all[self.ranks[index as usize] as usize] = placed;
        start
    }
}
