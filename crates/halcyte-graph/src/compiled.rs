//! A plan joined to the device's resources, in the form that recording reads: nothing is left to look up or work out.

use std::ops::Range;

use halcyte::hal::{BufferTransition, State, TextureTransition};
use halcyte::planned::PlannedUse;
use halcyte::{Point, TextureView, UntypedBuffer, ViewDesc};

use crate::Result;
use crate::declared::{Declared, Physical};
use crate::explain::Label;
use crate::job::{Attachment, Job};
use crate::lower::Lowered;
use crate::pass::Body;
use crate::plan::{Model, Origin, Plan, Use, span};
use crate::record::Segment;

pub(crate) struct Compiled<T> {
    pub bindings: Bindings,
    /// In the order of the sequence, so that threads can share them out.
    pub bodies: Vec<Body<T>>,
    /// The encoders of a run, and the number of parts that they were cut for.
    pub segments: Vec<Segment>,
    pub cut_for: usize,
    /// Room for the point of each batch.
    pub points: Vec<Point>,
}

impl<T> Compiled<T> {
    /// Borrows the bodies of the passes that run.
    pub fn new(bindings: Bindings, declared: &mut [Body<T>]) -> Self {
        let nodes = bindings.plan.sequence.iter().map(|&node| &bindings.plan.nodes[node as usize]);
        let bodies = nodes.map(|node| {
            if node.zeroes { Body::Zero } else { std::mem::replace(&mut declared[node.pass as usize], Body::Zero) }
        });
        Self { bodies: bodies.collect(), bindings, segments: Vec::new(), cut_for: 0, points: Vec::new() }
    }

    pub fn return_bodies(self, declared: &mut [Body<T>]) {
        let plan = &self.bindings.plan;
        for (node, body) in plan.sequence.iter().map(|&node| &plan.nodes[node as usize]).zip(self.bodies) {
            if !node.zeroes {
                declared[node.pass as usize] = body;
            }
        }
    }
}

/// Where a resource that can be swapped for another appears.
#[derive(Clone, Default)]
struct Sites {
    uses: Vec<u32>,
    /// Indices of the transitions of buffers, or of textures.
    transitions: Vec<u32>,
}

pub(crate) struct Bindings {
    pub model: Model,
    pub plan: Plan,
    pub physical: Vec<Option<Physical>>,
    /// One for each position of the sequence.
    pub jobs: Vec<Job>,
    pub attachments: Vec<Attachment>,
    /// For each resource that is a buffer. Passes look here, since it takes far less cache than `physical`.
    pub buffers: Vec<Option<UntypedBuffer>>,
    /// The resource and the index of each of the plan's uses. Those of one node are sorted.
    pub resources: Vec<(u32, u32)>,
    /// For each of the plan's uses.
    pub uses: Vec<PlannedUse>,
    pub views: Vec<Option<TextureView>>,
    /// Whether the use has no contents until its pass has proved that it overwrites it.
    unwritten: Vec<bool>,
    /// For each of the plan's barriers, its share of the two lists that follow.
    pub transitions: Vec<[Range<u32>; 2]>,
    pub buffer_transitions: Vec<BufferTransition>,
    pub texture_transitions: Vec<TextureTransition>,
    /// For each batch, the imports and histories that it uses, and whether it changes each.
    pub claims: Vec<Vec<(u32, bool)>>,
    /// The imports and histories that leave their resting state. It is empty unless some pass could read them unnamed.
    pub guarded: Vec<u32>,
    /// The histories whose halves trade places after a run.
    pub written_histories: Vec<[u32; 2]>,
    /// The halves of the histories that no pass which runs uses.
    pub idle_histories: Vec<u32>,
    sites: Vec<Sites>,
    /// Whether imports have changed since they were checked, and room for doing that.
    unchecked: bool,
    keys: Vec<((bool, u64), u32)>,
}

impl Bindings {
    pub fn new(declared: &Declared, lowered: Lowered, plan: Plan, physical: Vec<Option<Physical>>) -> Result<Self> {
        let (nodes, mut attachments) = (plan.sequence.iter().map(|&node| &plan.nodes[node as usize]), Vec::new());
        let jobs = nodes.map(|node| Job::new(declared, &lowered.model, &plan, node, &mut attachments)).collect();
        let mut resources: Vec<_> = plan.uses.iter().map(|planned| planned.named.resource).zip(0..).collect();
        plan.nodes.iter().for_each(|node| resources[span(&node.uses)].sort_unstable());
        let mut bindings = Self {
            jobs,
            attachments,
            buffers: physical.iter().map(|physical| physical.as_ref()?.buffer().cloned()).collect(),
            resources,
            uses: Vec::with_capacity(plan.uses.len()),
            views: Vec::with_capacity(plan.uses.len()),
            unwritten: unwritten(declared, &lowered.model, &plan),
            transitions: Vec::with_capacity(plan.barriers.list.len()),
            buffer_transitions: Vec::new(),
            texture_transitions: Vec::new(),
            claims: Vec::new(),
            guarded: Vec::new(),
            written_histories: Vec::new(),
            idle_histories: Vec::new(),
            sites: vec![Sites::default(); physical.len()],
            unchecked: true,
            keys: Vec::new(),
            model: lowered.model,
            plan,
            physical,
        };
        for at in 0..bindings.plan.uses.len() {
            let named = bindings.plan.uses[at].named;
            let (planned, view) = bind(bindings.physical(named.resource), &named, bindings.unwritten[at])?;
            bindings.uses.push(planned);
            bindings.views.push(view);
            if bindings.outlives_run(named.resource) {
                bindings.sites[named.resource as usize].uses.push(at as u32);
            }
        }
        bindings.lower_barriers(crate::memory::places(&declared.overrides.device));
        bindings.find_claims(declared);
        Ok(bindings)
    }

    /// The resource behind one that a running pass names.
    #[inline]
    pub fn physical(&self, resource: u32) -> &Physical {
        self.physical[resource as usize].as_ref().expect("each resource that the plan uses is created")
    }

    fn outlives_run(&self, resource: u32) -> bool {
        self.model.resources[resource as usize].origin != Origin::Transient
    }

    fn changes(&self, resource: u32) -> bool {
        self.sites[resource as usize].uses.iter().any(|&at| self.plan.uses[at as usize].named.changes())
    }

    /// `placed` says whether transients take over memory. If not, each finds its resource at rest.
    fn lower_barriers(&mut self, placed: bool) {
        for barrier in 0..self.plan.barriers.list.len() {
            let starts = [self.buffer_transitions.len() as u32, self.texture_transitions.len() as u32];
            for at in span(&self.plan.barriers.list[barrier].transitions) {
                let moved = self.plan.barriers.transitions[at];
                let before = if moved.before == State::Undefined && !placed { State::Read } else { moved.before };
                let site = match self.physical(moved.resource).clone() {
                    _ if before == moved.after => continue,
                    Physical::Buffer(buffer) => {
                        self.buffer_transitions.push(BufferTransition::new(buffer.hal().id, before, moved.after));
                        self.buffer_transitions.len() - 1
                    }
                    Physical::Texture(texture) => {
                        let transition = TextureTransition::new(texture.hal(), moved.part, before, moved.after);
                        self.texture_transitions.push(transition.discard(moved.discard));
                        self.texture_transitions.len() - 1
                    }
                };
                if self.outlives_run(moved.resource) {
                    self.sites[moved.resource as usize].transitions.push(site as u32);
                }
            }
            let ends = [self.buffer_transitions.len() as u32, self.texture_transitions.len() as u32];
            self.transitions.push([starts[0]..ends[0], starts[1]..ends[1]]);
        }
    }

    fn find_claims(&mut self, declared: &Declared) {
        let plan = &self.plan;
        let claims = plan.batches.iter().map(|batch| {
            let nodes = plan.sequence[span(&plan.positions(batch))].iter().map(|&node| &plan.nodes[node as usize]);
            let uses = nodes.flat_map(|node| plan.uses_of(node)).map(|planned| planned.named);
            let claims = uses.filter(|named| self.outlives_run(named.resource));
            let mut claims: Vec<_> = claims.map(|named| (named.resource, named.changes())).collect();
            claims.sort_unstable_by_key(|&(resource, changes)| (resource, !changes));
            claims.dedup_by_key(|claim| claim.0);
            claims
        });
        self.claims = claims.collect();
        if plan.nodes.iter().any(|node| declared.passes[node.pass as usize].reads_static) {
            self.guarded = (0..self.sites.len() as u32).filter(|&resource| self.changes(resource)).collect();
        }
        for (resource, index) in self.model.resources.iter().zip(0..) {
            let writes = |&at: &u32| plan.uses[at as usize].named.effect.writes();
            let Origin::History { previous } = resource.origin else { continue };
            if self.sites[index as usize].uses.iter().any(writes) {
                self.written_histories.push([index, previous]);
            } else if self.physical[index as usize].is_none() {
                self.idle_histories.extend([index, previous]);
            }
        }
    }

    /// Puts a resource of the same shape in the place of an import, or of half of a history. If this fails, the
    /// bindings must be dropped.
    pub fn rebind(&mut self, resource: u32, new: Physical) -> Result<()> {
        let sites = &self.sites[resource as usize];
        for &at in &sites.uses {
            let at = at as usize;
            (self.uses[at], self.views[at]) = bind(&new, &self.plan.uses[at].named, self.unwritten[at])?;
        }
        for &at in &sites.transitions {
            match &new {
                Physical::Buffer(buffer) => self.buffer_transitions[at as usize].buffer = buffer.hal().id,
                Physical::Texture(texture) => self.texture_transitions[at as usize].texture = texture.hal(),
            }
        }
        self.buffers[resource as usize] = new.buffer().cloned();
        self.physical[resource as usize] = Some(new);
        self.unchecked = true;
        Ok(())
    }

    /// Drops every handle to an import.
    pub fn release(&mut self, resource: u32) {
        self.sites[resource as usize].uses.iter().for_each(|&at| self.views[at as usize] = None);
        (self.physical[resource as usize], self.unchecked) = (None, true);
    }

    /// Each import must be there, and under one name: a second would hide its hazards from the plan.
    pub fn check_imports(&mut self, declared: &Declared) -> Result<()> {
        if self.unchecked {
            if let Some(&(resource, _)) =
                self.claims.iter().flatten().find(|claim| self.physical[claim.0 as usize].is_none())
            {
                return Err(declared.resources[resource as usize].missing_frame());
            }
            let mut keys = std::mem::take(&mut self.keys);
            keys.clear();
            keys.extend(self.claims.iter().flatten().map(|&(resource, _)| (self.physical(resource).key(), resource)));
            keys.sort_unstable();
            let same =
                |pair: &&[(_, u32)]| pair[0].1 != pair[1].1 && self.physical(pair[0].1) == self.physical(pair[1].1);
            if let Some(pair) =
                keys.windows(2).filter(same).find(|pair| self.changes(pair[0].1) || self.changes(pair[1].1))
            {
                let [first, second] = [pair[0].1, pair[1].1].map(|resource| &declared.resources[resource as usize]);
                return Err(second.invalid(format!(
                    "it is the same resource as {}, and is not only read: import it once",
                    Label(&first.label)
                )));
            }
            (self.keys, self.unchecked) = (keys, false);
        }
        Ok(())
    }
}

/// Which of the plan's uses are checked overwrites. One that its pass also names otherwise is planned as any write.
fn unwritten(declared: &Declared, model: &Model, plan: &Plan) -> Vec<bool> {
    let mut unwritten = vec![false; plan.uses.len()];
    for node in plan.nodes.iter().filter(|node| !node.zeroes) {
        let checked = declared.passes[node.pass as usize].checked.iter();
        for at in checked.filter_map(|target| target.find(model, plan, &node.uses)) {
            unwritten[at] = !plan.uses[at].named.effect.needs_contents();
        }
    }
    unwritten
}

fn bind(physical: &Physical, named: &Use, unwritten: bool) -> Result<(PlannedUse, Option<TextureView>)> {
    let planned = PlannedUse::new(physical.borrow(), named.part, named.state, named.access, named.effect.writes());
    let planned = if unwritten { planned.unwritten() } else { planned };
    let Physical::Texture(texture) = physical else { return Ok((planned, None)) };
    Ok((planned, Some(texture.view(&ViewDesc::default().mips(named.part.mips()).layers(named.part.layers()))?)))
}
