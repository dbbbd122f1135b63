//! The phases on random graphs, judged by checkers that share no code with them.

mod contents;
mod generate;
mod hazards;

use std::collections::HashSet;

use halcyte::hal::{Access, Queue, State};

use self::hazards::Checked;
use super::*;

fn check(model: &Model, plan: &Plan) -> Checked<u64> {
    let bound = hazards::check(model, plan)?;
    contents::check(model, plan)?;
    Ok(bound)
}

/// Checks graphs, and returns the mean of their transient memory over its lower bound.
fn check_graphs(seeds: Range<u64>, classes: usize) -> f64 {
    let (mut ratios, mut two_queues) = (Vec::new(), 0);
    for seed in seeds.clone() {
        let (model, options) = generate::graph(seed, classes);
        let plan = compile(&model, &options).unwrap();
        let bound = check(&model, &plan).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        let bytes: u64 = plan.memory.heaps.iter().map(|heap| heap.size).sum();
        assert!(bytes >= bound, "seed {seed}: {bytes} bytes are below the bound of {bound}");
        ratios.extend((bound > 0).then(|| bytes as f64 / bound as f64));
        two_queues += usize::from(plan.batches.iter().any(|batch| batch.queue == Queue::Compute));
    }
    assert!(two_queues > seeds.count() / 3, "only {two_queues} graphs use the compute queue");
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    println!("memory over the bound: mean {mean:.4}, worst {:.4}", ratios.iter().copied().fold(0.0, f64::max));
    mean
}

#[test]
fn random_graphs_order_every_hazard_and_stay_within_a_tenth_of_the_peak_of_live_bytes() {
    assert!(check_graphs(0..1500, 1) < 1.1);
}

#[test]
fn transients_of_different_sizes_alignments_and_memory_types_never_overlap_while_both_live() {
    assert!(check_graphs(1500..2000, 3) < 1.1);
}

#[test]
fn previous_owners_are_the_last_users_of_each_byte() {
    for seed in 0..100 {
        let (model, options) = generate::graph(seed, 2);
        let memory = compile(&model, &options).unwrap().memory;
        let owners = memory.previous_owners(&model);
        for new in &memory.placements {
            let earlier = memory.placements.iter().filter(|old| old.heap == new.heap && old.life.end <= new.life.start);
            // The owner of a byte can differ from that of the byte before only at an edge of some placement.
            let edges = memory.placements.iter().flat_map(|placed| [placed.offset, placed.bytes(&model).end]);
            let expected = edges.filter(|byte| new.bytes(&model).contains(byte)).filter_map(|byte| {
                earlier.clone().filter(|old| old.bytes(&model).contains(&byte)).max_by_key(|old| old.life.end)
            });
            let expected: HashSet<_> = expected.map(|old| old.resource).collect();
            assert_eq!(owners[new.resource as usize].iter().copied().collect::<HashSet<_>>(), expected, "seed {seed}");
        }
    }
}

#[test]
fn no_heap_passes_the_limit() {
    for seed in 0..50 {
        let (model, options) = generate::graph(seed, 2);
        let plan = compile(&model, &Options { heap_limit: 40 << 20, ..options }).unwrap();
        check(&model, &plan).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        assert!(plan.memory.heaps.iter().all(|heap| heap.size <= 40 << 20));
    }
}

#[test]
fn no_pass_runs_for_nothing() {
    for seed in 0..200 {
        let (mut model, options) = generate::graph(seed, 1);
        // Every write to a referenced import is kept.
        if model.passes.len() < 30 && !model.resources.iter().any(|resource| resource.referenced) {
            let histories =
                model.resources.iter_mut().filter(|resource| matches!(resource.origin, Origin::History { .. }));
            histories.for_each(|resource| resource.origin = Origin::Transient);
            let plan = compile(&model, &options).unwrap();
            contents::check_nothing_is_wasted(&model, &plan).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        }
    }
}

#[test]
fn an_order_against_the_declared_one_is_kept_or_is_a_true_cycle() {
    let (mut kept, mut cycles) = (0, 0);
    for seed in 0..200 {
        let (mut model, options) = generate::graph(seed, 1);
        let last = model.passes.len() as u32 - 1;
        model.orders.push((last, last.saturating_sub(1 + seed as u32 % 12)));
        match compile(&model, &options) {
            Ok(plan) => kept += check(&model, &plan).map(|_| 1).unwrap_or_else(|fault| panic!("seed {seed}: {fault}")),
            Err(Fault::Cycle(links)) => {
                cycles += 1;
                for (&(pass, resource), &(next, _)) in links.iter().zip(links.iter().cycle().skip(1)) {
                    let names = |pass: u32| {
                        model.uses_of(&model.passes[pass as usize]).iter().any(|named| Some(named.resource) == resource)
                    };
                    let uses = |pass: u32| {
                        let referenced = resource.is_some_and(|resource| model.resources[resource as usize].referenced);
                        names(pass) || referenced && !model.passes[pass as usize].ref_reads.is_empty()
                    };
                    let by_data = pass < next && uses(pass) && uses(next);
                    assert!(by_data || (resource.is_none() && model.orders.contains(&(pass, next))), "seed {seed}");
                }
            }
            Err(fault) => panic!("seed {seed}: {fault:?}"),
        }
    }
    assert!(kept > 20 && cycles > 20, "{kept} kept and {cycles} cycles");
}

#[test]
fn a_seed_picks_one_order_and_other_seeds_pick_others() {
    let (model, options) =
        (0..).map(|seed| generate::graph(seed, 1)).find(|(model, _)| model.passes.len() > 100).unwrap();
    let sequence = |seed| compile(&model, &Options { order: Order::Random(seed), ..options }).unwrap().sequence;
    assert_eq!(sequence(7), sequence(7));
    assert_eq!((0..20).map(sequence).collect::<HashSet<_>>().len(), 20);
}

#[test]
fn the_default_order_has_no_more_steps_than_any_other() {
    for seed in 0..100 {
        let (model, options) = generate::graph(seed, 1);
        let options = Options { async_compute: AsyncCompute::Off, ..options };
        let steps = |order| compile(&model, &Options { order, ..options }).unwrap().steps.len();
        assert!(steps(Order::FewestBarriers) <= steps(Order::Declared).min(steps(Order::Random(seed))));
    }
}

#[test]
fn the_checkers_catch_each_sort_of_broken_plan() {
    type Break = fn(&mut Plan);
    let breaks: [(Break, &str); 7] = [
        (|plan| plan.barriers.list.iter_mut().for_each(|barrier| barrier.before.remove(Access::COLOR)), "races"),
        (|plan| plan.barriers.list.iter_mut().for_each(|barrier| barrier.after.remove(Access::INDEX)), "races"),
        (|plan| plan.barriers.transitions[0].after = State::Present, "to be"),
        (|plan| plan.memory.placements.iter_mut().for_each(|placement| placement.offset = 0), "overlap"),
        (|plan| plan.uses.iter_mut().for_each(|planned| planned.discard = true), "results differ"),
        (|plan| plan.barriers.transitions.iter_mut().for_each(|moved| moved.discard = true), "results differ"),
        (|plan| plan.batches.iter_mut().filter(|b| b.queue != Queue::Main).for_each(|b| b.waits_for = None), "races"),
    ];
    for (index, (break_plan, message)) in breaks.into_iter().enumerate() {
        let caught = (0..40).filter(|&seed| {
            let (model, options) = generate::graph(seed, 1);
            let mut plan = compile(&model, &options).unwrap();
            break_plan(&mut plan);
            check(&model, &plan).is_err_and(|fault| fault.contains(message))
        });
        assert_eq!(caught.take(5).count(), 5, "break {index} goes unseen");
    }
}
