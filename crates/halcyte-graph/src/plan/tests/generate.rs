//! Random graphs, with every sort of resource, use and pass that a model can have.

use halcyte::hal::{Access, State, Subresources};

use crate::plan::random::Random;
use crate::plan::*;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Buffer,
    Storage,
    Color,
    Depth,
}

struct Generator {
    random: Random,
    model: Model,
    sorts: Vec<Sort>,
    /// Parts that a pass may read, the latest last.
    readable: Vec<(u32, Subresources)>,
    classes: usize,
    /// Whether imports give references, and passes follow them.
    references: bool,
}

/// A graph of 2 to 150 passes whose transients are from 64 KiB to 32 MiB, and of up to `classes` sorts of memory.
pub fn graph(seed: u64, classes: usize) -> (Model, Options) {
    let mut generator = Generator {
        random: Random(seed),
        model: Model::default(),
        sorts: Vec::new(),
        readable: Vec::new(),
        classes,
        references: seed.is_multiple_of(4),
    };
    let passes = 2 + generator.random.below(149);
    let reach = generator.pick(&[2, 4, 8, 16, 64]);
    for _ in 0..passes {
        generator.pass(reach);
    }
    generator.model.passes[passes - 1].keep = true;
    for _ in 0..generator.random.below(4) {
        let second = 1 + generator.random.below(passes - 1);
        generator.model.orders.push((generator.random.below(second) as u32, second as u32));
    }
    let options = Options {
        order: generator.pick(&[Order::FewestBarriers, Order::FewestBarriers, Order::Declared, Order::Random(seed)]),
        async_compute: generator.pick(&[AsyncCompute::Off, AsyncCompute::Marked, AsyncCompute::Auto]),
        alias: true,
        heap_limit: 1 << 32,
    };
    (generator.model, options)
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.below(choices.len())]
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.random.below(odds) == 0
    }

    fn resource(&mut self, sort: Sort, origin: Origin) -> u32 {
        let (mips, layers) = match sort {
            Sort::Buffer => (1, 1),
            _ => self.pick(&[(1, 1), (1, 1), (1, 1), (3, 1), (1, 2), (2, 3)]),
        };
        let size = ((64 << 10) + 256 * self.random.below(256) as u64) << self.random.below(9);
        let alignment = self.pick(&[16, 256, 4096, 65536]);
        let footprint = Footprint { size, alignment, class: self.random.below(self.classes) as u32 };
        let attachment = match sort {
            Sort::Color => Some(Access::COLOR),
            Sort::Depth => Some(Access::DEPTH),
            _ => None,
        };
        let referenced = self.references && origin == Origin::Imported;
        let any_queue = origin != Origin::Imported || !self.one_in(3) && !referenced;
        self.model.resources.push(Resource { origin, mips, layers, attachment, any_queue, referenced, footprint });
        self.sorts.push(sort);
        let index = self.sorts.len() as u32 - 1;
        if matches!(origin, Origin::Imported | Origin::Previous) {
            self.readable.push((index, Subresources::new(0..mips, 0..layers)));
        }
        index
    }

    fn new_target(&mut self, sorts: &[Sort]) -> u32 {
        let sort = self.pick(sorts);
        let origin = match self.random.below(16) {
            0 | 1 => Origin::Imported,
            2 => Origin::History { previous: self.resource(sort, Origin::Previous) },
            _ => Origin::Transient,
        };
        self.resource(sort, origin)
    }

    fn part(&mut self, resource: u32, single: bool) -> Subresources {
        let Resource { mips, layers, .. } = self.model.resources[resource as usize];
        let mut axis = |all: u32| {
            let start = self.random.below(all as usize) as u32;
            if single { start..start + 1 } else { self.pick(&[0, start])..all }
        };
        Subresources::new(axis(mips), axis(layers))
    }

    fn recent(&mut self, reach: usize) -> Option<(u32, Subresources)> {
        let reach = if self.one_in(10) { usize::MAX } else { reach };
        let back = self.random.below(reach.min(self.readable.len()).max(1));
        self.readable.iter().rev().nth(back).copied()
    }

    fn pass(&mut self, reach: usize) {
        let work = self.pick(&[Work::Render, Work::Render, Work::Compute, Work::Compute, Work::Compute, Work::Main]);
        let mut uses: Vec<Use> = Vec::new();
        for _ in 0..self.random.below(5) {
            let Some((resource, part)) = self.recent(reach) else { break };
            let part = if self.one_in(4) { self.model.resources[resource as usize].whole() } else { part };
            let (state, access) = match (work, self.sorts[resource as usize]) {
                (Work::Render, Sort::Buffer) => (State::Read, self.pick(&[Access::INDEX, Access::VERTEX_READ])),
                (Work::Render, Sort::Depth) => (State::Read, self.pick(&[Access::DEPTH, Access::FRAGMENT_READ])),
                (Work::Render, _) => (State::Read, Access::FRAGMENT_READ),
                (_, Sort::Buffer) => (State::Read, self.pick(&[Access::COMPUTE_READ, Access::INDIRECT])),
                _ if self.one_in(4) => (State::CopySource, Access::COPY_READ),
                _ => (State::Read, Access::COMPUTE_READ),
            };
            uses.push(Use { resource, part, state, access, effect: Effect::Read, input: true });
        }
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let sorts = [Sort::Buffer, Sort::Storage, Sort::Color, Sort::Color, Sort::Depth];
            let old = self.recent(reach).filter(|_| self.one_in(3)).map(|(resource, _)| resource);
            let old = old.filter(|&old| self.model.resources[old as usize].origin != Origin::Previous);
            let resource = old.unwrap_or_else(|| self.new_target(&sorts));
            let attachment = self.model.resources[resource as usize].attachment.filter(|_| work == Work::Render);
            let (state, access) = match attachment {
                Some(access) => (State::Attachment, access),
                None if work == Work::Render => (State::Storage, Access::FRAGMENT_READ | Access::FRAGMENT_WRITE),
                None if self.one_in(4) => (State::CopyTarget, Access::COPY_WRITE),
                None => (State::Storage, Access::COMPUTE_READ | Access::COMPUTE_WRITE),
            };
            let replace = if attachment.is_some() && !self.one_in(4) { Effect::Clear } else { Effect::Overwrite };
            let (part, effect) = (self.part(resource, attachment.is_some()), self.pick(&[Effect::Modify, replace]));
            uses.push(Use { resource, part, state, access, effect, input: false });
        }

        let start = self.model.uses.len();
        for named in uses.into_iter().rev() {
            let clashes = |other: &Use| {
                let both_read = !other.effect.writes() && !named.effect.writes() && other.state == named.state;
                other.resource == named.resource && other.part.overlaps(&named.part) && !both_read
            };
            if !self.model.uses[start..].iter().any(clashes) {
                self.model.uses.push(named);
                self.readable.extend(named.effect.writes().then_some((named.resource, named.part)));
            }
        }
        let ref_reads = match work {
            _ if !self.references || self.one_in(3) => Access::empty(),
            Work::Render => Access::VERTEX_READ | Access::FRAGMENT_READ,
            Work::Main => Access::COMPUTE_READ,
            Work::Compute => Access::empty(),
        };
        for named in &mut self.model.uses[start..] {
            if !ref_reads.is_empty() && self.model.resources[named.resource as usize].referenced {
                if named.changes() && named.effect != Effect::Clear {
                    named.effect = Effect::Modify;
                }
                named.access |= ref_reads;
            }
        }
        let (enabled, keep, wants_async) = (!self.one_in(20), self.one_in(12), self.one_in(3));
        self.model.passes.push(Pass {
            uses: start as u32..self.model.uses.len() as u32,
            enabled,
            keep,
            work,
            wants_async,
            ref_reads,
        });
    }
}
