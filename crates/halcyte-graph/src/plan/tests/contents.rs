//! Checks that a plan computes what its passes would, run one by one. Contents are symbols: a pass writes a hash of
//! itself and of all that it read.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use halcyte::hal::State;

use super::hazards::{Checked, Command, Texels, commands, reached, texels};
use crate::plan::{Effect, Model, Origin, PassStatus, Plan, Use, span};

const ZERO: u64 = 0;
const GARBAGE: u64 = 1;

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What can be seen from outside after two runs, so that histories matter.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    imports: BTreeMap<Texels, u64>,
    /// For each run and each pass that must run, what it read.
    kept: BTreeMap<(u32, usize), u64>,
}

struct Machine<'a> {
    model: &'a Model,
    run: u32,
    contents: HashMap<Texels, u64>,
    seen: Seen,
}

impl Machine<'_> {
    fn get(&self, at: Texels) -> u64 {
        self.contents.get(&at).copied().unwrap_or_else(|| hash(at))
    }

    fn fill(&mut self, named: impl Iterator<Item = Texels>, value: u64) {
        self.contents.extend(named.map(|at| (at, value)));
    }

    fn pass(&mut self, index: usize) {
        let uses: &[Use] = self.model.uses_of(&self.model.passes[index]);
        let read = uses.iter().filter(|named| matches!(named.effect, Effect::Read | Effect::Modify));
        let inputs: Vec<u64> = read
            .flat_map(|named| texels(named.resource, named.part))
            .chain(reached(self.model, index))
            .map(|at| self.get(at))
            .collect();
        let result = hash((self.run, index, inputs));
        if self.model.passes[index].keep {
            self.seen.kept.insert((self.run, index), result);
        }
        for named in uses.iter().filter(|named| named.effect != Effect::Read) {
            self.fill(texels(named.resource, named.part), result);
        }
    }

    /// A disabled pass leaves zeros in a history, unless an enabled one writes there before any reads.
    fn disabled(&mut self, index: usize) {
        let model = self.model;
        let first = |at: Texels, writes: bool| {
            let covers =
                |named: &Use| named.effect.writes() == writes && texels(named.resource, named.part).any(|it| it == at);
            model.passes.iter().position(|pass| pass.enabled && model.uses_of(pass).iter().any(covers))
        };
        let is_history =
            |named: &Use| matches!(model.resources[named.resource as usize].origin, Origin::History { .. });
        for named in
            model.uses_of(&model.passes[index]).iter().filter(|named| named.effect.writes() && is_history(named))
        {
            let zeroed = |&at: &Texels| {
                first(at, true).is_none_or(|write| index < write && first(at, false).is_some_and(|read| read < write))
            };
            self.fill(texels(named.resource, named.part).filter(zeroed), ZERO);
        }
    }
}

/// Runs `body` for each of some frames, with transients that start as `blank`.
fn observe(model: &Model, frames: u32, blank: u64, mut body: impl FnMut(&mut Machine<'_>)) -> Seen {
    let mut machine = Machine { model, run: 0, contents: HashMap::new(), seen: Seen::default() };
    for run in 0..frames {
        machine.run = run;
        for (resource, index) in model.resources.iter().zip(0..) {
            if resource.origin == Origin::Transient {
                machine.fill(texels(index, resource.whole()), blank);
            }
        }
        body(&mut machine);
        for (resource, index) in model.resources.iter().zip(0..) {
            for at in texels(index, resource.whole()) {
                match resource.origin {
                    Origin::Imported => _ = machine.seen.imports.insert(at, machine.get(at)),
                    Origin::History { previous } => {
                        let (other, value) = ((previous, at.1, at.2), machine.get(at));
                        machine.contents.extend([(at, machine.get(other)), (other, value)]);
                    }
                    _ => {}
                }
            }
        }
    }
    machine.seen
}

fn one_by_one(model: &Model, frames: u32, runs: impl Fn(usize) -> bool) -> Seen {
    observe(model, frames, ZERO, |machine| {
        for index in (0..model.passes.len()).filter(|&index| runs(index)) {
            if model.passes[index].enabled { machine.pass(index) } else { machine.disabled(index) }
        }
    })
}

/// The plan's results are those of every enabled pass in declared order, though it culls, reorders and discards.
pub fn check(model: &Model, plan: &Plan) -> Checked {
    let commands: Vec<Command> = commands(plan).into_iter().flatten().collect();
    let mut uncleared = None;
    let planned = observe(model, 2, GARBAGE, |machine| {
        let mut fresh = Vec::new();
        for &command in &commands {
            match command {
                Command::Barrier(index) => {
                    for moved in &plan.barriers.transitions[span(&plan.barriers.list[index].transitions)] {
                        if moved.discard || moved.before == State::Undefined {
                            machine.fill(texels(moved.resource, moved.part), GARBAGE);
                        }
                        let resource = &model.resources[moved.resource as usize];
                        let straight = moved.after == State::Attachment && moved.part == resource.whole();
                        if moved.before == State::Undefined && resource.attachment.is_some() && !straight {
                            fresh.extend(texels(moved.resource, moved.part));
                        }
                    }
                }
                Command::Node(index) => {
                    let node = &plan.nodes[index];
                    for named in plan.uses_of(node).iter().map(|planned| planned.named) {
                        if node.zeroes || named.effect == Effect::Clear {
                            machine.fill(texels(named.resource, named.part), ZERO);
                        }
                        for at in texels(named.resource, named.part) {
                            uncleared =
                                uncleared.or((fresh.contains(&at) && named.effect != Effect::Clear).then_some(at));
                            fresh.retain(|&other| other != at);
                        }
                    }
                    if !node.zeroes {
                        machine.pass(node.pass as usize);
                    }
                    for planned in plan.uses_of(node).iter().filter(|planned| planned.discard) {
                        machine.fill(texels(planned.named.resource, planned.named.part), GARBAGE);
                    }
                }
            }
        }
    });
    if let Some(at) = uncleared {
        return Err(format!("the attachment {at:?} is used before it is cleared"));
    }
    if planned != one_by_one(model, 2, |_| true) {
        return Err("the results differ from those of the passes one by one".into());
    }
    Ok(())
}

/// Leaving out any pass that the plan runs changes what is seen. Passes that write histories are beyond this.
pub fn check_nothing_is_wasted(model: &Model, plan: &Plan) -> Checked {
    let all = one_by_one(model, 1, |_| true);
    let mut running = (0..model.passes.len()).filter(|&index| plan.statuses[index] == PassStatus::Runs);
    match running.find(|&left_out| one_by_one(model, 1, |index| index != left_out) == all) {
        Some(index) => Err(format!("pass {index} runs for nothing")),
        None => Ok(()),
    }
}
