//! A few seconds of random programs, and proof that their checks can fail.

use stress::{Backend, Config, Report, Sabotage};

#[global_allocator]
static ALLOCATOR: halcyte_testing::CountingAllocator = halcyte_testing::CountingAllocator;

fn null() -> Config {
    Config { backend: Backend::Null, ..Config::default() }
}

fn passes(config: Config, seeds: std::ops::Range<u64>) {
    let Report { programs, refusals, reuses, bytes, failures, .. } = stress::run(&config, seeds.clone(), 3).unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(programs, seeds.end - seeds.start);
    assert!(refusals > programs && bytes > 100 * programs, "{refusals} refusals and {bytes} bytes show too little");
    assert!(reuses > programs / 2, "only {reuses} resources reused memory");
}

fn is_caught(config: Config, words: &str) {
    let failures = stress::run(&config, 0..200, 1).unwrap().failures;
    assert!(failures.iter().any(|failure| failure.contains(words)), "no {words:?} in {failures:#?}");
}

#[test]
fn random_programs_match_the_model_on_the_adapter() {
    passes(Config::default(), 0..60);
}

#[test]
fn random_programs_match_the_model_on_the_adapter_with_the_limits_of_direct3d() {
    passes(Config { direct3d_limits: true, ..Config::default() }, 100..140);
}

#[test]
fn random_programs_are_ordered_on_three_queues() {
    passes(null(), 200..400);
}

#[test]
fn random_programs_keep_to_the_limits_of_direct3d() {
    passes(Config { direct3d_limits: true, ..null() }, 400..500);
}

#[test]
fn a_lost_copy_is_a_wrong_byte() {
    is_caught(Config { sabotage: Some(Sabotage::Copy), ..null() }, "wrong byte");
}

#[test]
fn a_lost_barrier_is_found_by_validation() {
    is_caught(Config { sabotage: Some(Sabotage::Barrier), ..null() }, "no barrier orders");
}

#[test]
fn a_lost_barrier_is_found_by_the_audit_alone() {
    is_caught(Config { sabotage: Some(Sabotage::Barrier), no_validate: true, ..null() }, "audit:");
}

#[test]
fn memory_stays_flat_from_frame_to_frame() {
    let soak = stress::soak(&Config { no_validate: true, ..null() }, 20_000).unwrap();
    assert!(soak.failures.is_empty() && soak.early.heap_bytes > 0 && soak.early.objects > 0, "{soak:#?}");
}
