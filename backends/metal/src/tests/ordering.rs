//! Checks random programs against a model of what Metal promises, which is only that a wait follows the latest update
//! of its fence, that a memory barrier orders its own encoder, and that a pass's fragment stage follows its vertex stage.

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::*;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Step {
    Copy,
    Dispatch,
    Pass,
    Barrier { vertex: bool },
    NewList,
    Continue,
    Submit,
}

/// The commands that are sure to be finished when each stage of a command starts.
#[derive(Clone, Default)]
struct Finished {
    first_stage: BTreeSet<u32>,
    last_stage: BTreeSet<u32>,
}

fn simulate(calls: &[Call]) -> HashMap<u32, Finished> {
    let (mut commands, mut fences) = (HashMap::new(), HashMap::<usize, BTreeSet<u32>>::new());
    let (mut now, mut encoded) = (Finished::default(), Vec::new());
    for call in calls {
        let number = match call {
            Call::Wait(fence, before) => {
                let behind = fences.get(fence).expect("a fence is updated before it is waited for");
                now.last_stage.extend(behind);
                now.first_stage.extend(behind.iter().filter(|_| *before == Before::Start));
                continue;
            }
            Call::MemoryBarrier => {
                now.first_stage.extend(&encoded);
                now.last_stage.extend(&encoded);
                continue;
            }
            Call::End(fence) => {
                fences
                    .insert(*fence, std::mem::take(&mut now).last_stage.into_iter().chain(encoded.drain(..)).collect());
                continue;
            }
            Call::Blit(Blit::Buffer(copy)) => copy.source.offset as u32 / 4,
            Call::Dispatch(Groups::Direct([number, ..])) | Call::Draw(number) => *number,
            _ => continue,
        };
        encoded.push(number);
        commands.insert(number, now.clone());
    }
    commands
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    // Some programs go for long with no barrier, or none for vertex work, so that the ring of fences comes round.
    (0_u32..8, 0_u32..2).prop_flat_map(|(often, vertex)| {
        let choices = [
            (4, Step::Copy),
            (6, Step::Dispatch),
            (6, Step::Pass),
            (often, Step::Barrier { vertex: false }),
            (vertex, Step::Barrier { vertex: true }),
            (vertex, Step::NewList),
            (1, Step::Continue),
            (vertex, Step::Submit),
        ];
        let choices: Vec<_> = choices.into_iter().flat_map(|(weight, step)| (0..weight).map(move |_| step)).collect();
        prop::collection::vec(prop::sample::select(choices), 0..120)
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_command_follows_all_that_a_barrier_or_a_new_list_puts_before_it(steps in steps()) {
        let steps: Vec<_> = [Step::Dispatch, Step::Barrier { vertex: true }].into_iter().chain(steps).collect();
        let (mut fences, mut calls, mut batch, mut list) = (Fences::default(), Vec::new(), Vec::new(), List::default());
        // For each command, how many must precede its first stage and its last.
        let (mut needs, mut before_vertex, mut before_rest) = (Vec::new(), 0, 0);
        for step in steps.into_iter().chain([Step::Submit]) {
            let number = needs.len() as u32;
            match step {
                Step::Copy | Step::Dispatch => needs.push((before_rest, before_rest)),
                Step::Pass => needs.push((before_vertex, before_rest)),
                Step::Barrier { vertex: false } => before_rest = number,
                Step::Continue => {}
                _ => (before_vertex, before_rest) = (number, number),
            }
            list = match step {
                Step::Copy => list.copy(u64::from(number) * 4, 4),
                Step::Dispatch => list.dispatch(1, &[], number),
                Step::Pass => list.pass(number),
                Step::Barrier { vertex } => list.barrier(if vertex { Access::ANY } else { Access::FRAGMENT_READ }),
                Step::NewList | Step::Continue | Step::Submit => {
                    batch.push(list);
                    if matches!(step, Step::Submit) {
                        calls.extend(submit(&mut fences, &std::mem::take(&mut batch)));
                    }
                    if matches!(step, Step::Continue) { List::continuation() } else { List::default() }
                }
            };
        }
        let commands = simulate(&calls);
        for (number, (first, last)) in (0..).zip(needs) {
            let finished = &commands[&number];
            prop_assert!((0..first).all(|earlier| finished.first_stage.contains(&earlier)), "start of {number}");
            prop_assert!((0..last).all(|earlier| finished.last_stage.contains(&earlier)), "rest of {number}");
        }
    }
}
