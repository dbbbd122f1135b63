//! A program as it is generated. Each step runs on stock wgpu at once, which tells the generator what is valid.

use std::collections::HashSet;

use super::side::{Action, Id, Outcome, Side};
use super::{buffers, draws, encoders, groups, layouts, pipelines, queries, scope, textures, views};

macro_rules! kinds {
    ($($kind:ident)*) => {
        /// The kinds of step. A run must see each accepted and refused, but for `Plain`, which cannot fail.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { Plain, $($kind),* }

        impl Kind {
            pub const FALLIBLE: &[Self] = &[$(Self::$kind),*];
        }
    };
}

kinds! {
    CreateBuffer Map WriteBuffer CreateTexture WriteTexture CreateView CreateSampler CreateGroupLayout CreateGroup
    CreatePipelineLayout CreateModule CreateComputePipeline CreateRenderPipeline CreateQuerySet CreateBundle Finish Submit
    CopyBuffer ClearBuffer ClearTexture BufferToTexture TextureToBuffer CopyTexture DebugGroup WriteTimestamp Resolve
    BeginCompute BeginRender SetPipeline SetGroup SetImmediates SetVertexBuffer SetIndexBuffer SetViewport SetScissor
    Dispatch DispatchIndirect Draw DrawIndexed DrawIndirect Occlusion ExecuteBundles
}

pub struct Step {
    pub kind: Kind,
    pub text: String,
    pub action: Action,
}

/// A step that is printed as its name and the listed values.
macro_rules! step {
    ($kind:expr, $name:literal($($value:ident),*), |$side:ident| $body:expr) => {{
        #[allow(unused_imports, reason = "the kind may be a variable")]
        use $crate::random::program::Kind::*;
        let values: &[String] = &[$(format!("{}: {:?}", stringify!($value), $value)),*];
        $crate::random::program::Step {
            kind: $kind,
            text: format!("{}({})", $name, values.join(", ")),
            action: Box::new(move |$side| {
                $body;
                Some(())
            }),
        }
    }};
}

/// What the generator knows of the objects that the program has not dropped.
#[derive(Default)]
pub struct Objects {
    pub buffers: Vec<buffers::Buffer>,
    pub textures: Vec<textures::Texture>,
    pub views: Vec<views::View>,
    pub samplers: Vec<views::Sampler>,
    pub layouts: Vec<layouts::Layout>,
    pub groups: Vec<groups::Group>,
    pub pipelines: Vec<pipelines::Pipeline>,
    pub bundles: Vec<draws::Bundle>,
    pub query_sets: Vec<queries::QuerySet>,
    pub encoders: Vec<encoders::Encoder>,
    pub command_buffers: Vec<Id>,
    /// Those that are invalid or destroyed.
    pub dead: HashSet<Id>,
    pub invalid: HashSet<Id>,
    pub mapped: HashSet<Id>,
    pub destructions: u32,
}

impl Objects {
    pub fn note_destruction(&mut self, id: Id) {
        self.dead.insert(id);
        self.destructions += 1;
    }
}

/// How far the action that is being generated is from its one flaw.
#[derive(Default)]
struct Flaw {
    /// How many more chances to pass up.
    countdown: Option<u32>,
    /// Whether the next step has it.
    taken: bool,
    /// The odds against a flaw, while the action may still have one.
    odds: Option<u32>,
}

pub struct Program<'a> {
    pub rng: fastrand::Rng,
    pub features: wgpu::Features,
    pub objects: Objects,
    pub scope: scope::Scope,
    pub steps: Vec<(Step, Outcome)>,
    /// The kinds that stock wgpu has accepted or refused.
    pub verdicts: Vec<(Kind, bool)>,
    stock: &'a mut Side,
    flaw: Flaw,
    last_id: u32,
}

impl<'a> Program<'a> {
    pub fn generate(seed: u64, stock: &'a mut Side, features: wgpu::Features) -> Self {
        let (objects, scope, steps, verdicts, flaw) = Default::default();
        let rng = fastrand::Rng::with_seed(seed);
        let mut program = Self { rng, features, objects, scope, steps, verdicts, stock, flaw, last_id: 0 };
        program.act();
        program.submit_everything();
        program.read_everything();
        program.stock.clear();
        program
    }

    fn act(&mut self) {
        // Each has a weight, and about the most chances of a flaw that it offers.
        type Row = (u32, u32, fn(&mut Program<'_>) -> Option<()>);
        let mut rows: Vec<Row> = vec![
            (2, 4, |it| it.any_buffer()),
            (4, 5, |it| it.write_buffer()),
            (3, 6, |it| it.map()),
            (2, 2, |it| it.unmap()),
            (3, 1, |it| it.any_texture()),
            (5, 5, |it| it.write_texture()),
            (3, 2, |it| it.any_view()),
            (1, 1, |it| it.create_sampler(wgpu::SamplerBindingType::Filtering).map(drop)),
            (2, 1, |it| it.any_layout()),
            (4, 14, |it| it.any_group()),
            (2, 3, |it| it.any_pipeline()),
            (1, 1, |it| it.any_query_set()),
            (3, 6, |it| it.copy_buffer()),
            (2, 4, |it| it.clear_buffer()),
            (2, 2, |it| it.clear_texture()),
            (5, 6, |it| it.copy_buffer_and_texture(true)),
            (5, 6, |it| it.copy_buffer_and_texture(false)),
            (5, 6, |it| it.copy_texture()),
            (1, 2, |it| it.debug_group()),
            (1, 2, |it| it.write_timestamp()),
            (2, 4, |it| it.resolve()),
            (6, 6, |it| it.compute_pass()),
            (12, 14, |it| it.render_pass()),
            (3, 8, |it| it.any_bundle()),
            (2, 1, |it| it.destroy()),
            (4, 1, |it| it.release()),
            (1, 1, |it| it.read_one()),
        ];
        // Programs that leave out some kinds of action go deeper into the others.
        rows.retain(|_| self.rng.u32(..4) > 0);
        rows.extend::<[Row; 2]>([(7, 1, |it| it.finish()), (7, 1, |it| it.submit())]);
        let (total, odds) = (rows.iter().map(|row| row.0).sum::<u32>(), self.one_of(&[3, 6, 16]));
        while self.steps.len() < 400 {
            let mut ticket = self.rng.u32(..total);
            let is_drawn = |row: &&Row| ticket.checked_sub(row.0).inspect(|&rest| ticket = rest).is_none();
            let &(_, chances, action) = rows.iter().find(is_drawn).unwrap();
            self.flaw =
                Flaw { countdown: self.one_in(odds).then(|| self.rng.u32(..chances)), taken: false, odds: Some(odds) };
            self.scope = Default::default();
            action(self);
            // An encoder with a flaw is lost, so little more is spent on it.
            if self.objects.encoders.iter().any(encoders::Encoder::is_flawed) {
                self.finish_flawed();
            }
        }
        self.flaw = Flaw::default();
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        Id(self.last_id)
    }

    /// Adds a step, and tells whether stock wgpu accepts it.
    pub fn run(&mut self, step: Step) -> bool {
        let (kind, (accepted, _)) = (step.kind, self.run_deferred(step));
        self.verdicts.push((kind, accepted));
        accepted
    }

    /// Adds a step whose verdict comes later. Tells whether it gave no error yet, and whether it has a flaw.
    pub fn run_deferred(&mut self, step: Step) -> (bool, bool) {
        let outcome = self.stock.run_step(&step);
        let accepted = outcome.error.is_none() && outcome.panic.is_none();
        self.steps.push((step, outcome));
        (accepted, std::mem::take(&mut self.flaw.taken))
    }

    /// Adds a step that creates an object.
    pub fn create(&mut self, id: Id, step: Step) -> bool {
        let accepted = self.run(step);
        if !accepted {
            self.objects.dead.insert(id);
            self.objects.invalid.insert(id);
        }
        accepted
    }

    /// A chance to break a rule. An action takes one at most.
    pub fn flaw(&mut self) -> bool {
        let now = self.flaw.countdown == Some(0);
        self.flaw.countdown = self.flaw.countdown.and_then(|left| left.checked_sub(1));
        if now {
            self.flaw = Flaw { taken: true, ..Flaw::default() };
        }
        now
    }

    /// Lets a long action have its flaw among the next few chances, which it would otherwise seldom reach.
    pub fn tempt(&mut self, chances: u32) {
        if self.flaw.odds.is_some_and(|odds| self.one_in(3 * odds)) {
            self.flaw.countdown = Some(self.rng.u32(..chances));
        }
    }

    /// A chance to break one of `count` rules.
    pub fn flaw_of(&mut self, count: u32) -> Option<u32> {
        self.flaw().then(|| self.rng.u32(..count))
    }

    /// `right`, or as a flaw one of `wrong`.
    pub fn or<T: Clone>(&mut self, right: T, wrong: &[T]) -> T {
        if self.flaw() { self.one_of(wrong) } else { right }
    }

    /// Generates steps that have no flaw, for the sake of one that may.
    pub fn intact<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let flaw = std::mem::take(&mut self.flaw);
        let result = generate(self);
        self.flaw = flaw;
        result
    }

    pub fn is_usable(&self, id: Id) -> bool {
        !self.objects.dead.contains(&id) && !self.objects.mapped.contains(&id)
    }

    /// Whether an object is usable and `fits`, or if it is to be `wrong`, fails in just one of those ways. Using what is
    /// destroyed is an error only at the submit, and may hide another.
    pub fn serves(&self, id: Id, fits: bool, wrong: bool) -> bool {
        if wrong { self.is_usable(id) != fits } else { self.is_usable(id) && fits }
    }

    pub fn has(&self, features: wgpu::Features) -> bool {
        self.features.contains(features)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn one_of<T: Clone>(&mut self, values: &[T]) -> T {
        values[self.rng.usize(..values.len())].clone()
    }

    /// Some multiple of `step`, from 0 to `most`.
    pub fn multiple(&mut self, step: u64, most: u64) -> u64 {
        step * self.rng.u64(..=most / step)
    }

    /// A range within `0..count` that is not empty, and often all.
    pub fn part(&mut self, count: u32) -> std::ops::Range<u32> {
        let start = if self.rng.bool() { 0 } else { self.rng.u32(..count) };
        start..if self.rng.bool() { count } else { self.rng.u32(start + 1..=count) }
    }

    /// One of the objects in a list that `fits`.
    pub fn find<T: Clone>(&mut self, list: fn(&Objects) -> &Vec<T>, fits: impl Fn(&Self, &T) -> bool) -> Option<T> {
        let fitting: Vec<_> = list(&self.objects).iter().filter(|it| fits(self, it)).collect();
        (!fitting.is_empty()).then(|| fitting[self.rng.usize(..fitting.len())].clone())
    }
}

/// Bytes that are either noise, or small numbers that make sense as indices and counts, with a wild one at times.
pub fn data(seed: u16, length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let word = || match rng.u32(..24) {
        _ if seed.is_multiple_of(2) => rng.u32(..),
        0 => [u32::MAX, 1 << 31, u32::MAX - 2, 70_000][rng.usize(..4)],
        _ => rng.u32(..7),
    };
    std::iter::repeat_with(word).flat_map(u32::to_le_bytes).take(length).collect()
}
