//! Choosing cases, and surviving them.

use halcyte_conformance::{Outcome, Suite};
use halcyte_hal::{Buffer, BufferDesc, Device, Error, Features, Result, Validation};
use halcyte_layers::{Layer, Null, Validate};

fn null() -> Suite<'static> {
    Suite::new(|| Ok(Box::new(Null::new())))
}

#[test]
fn the_null_backend_passes_what_it_claims_and_names_what_it_lacks() {
    let validation = Validation::new();
    let open = || Ok(Validate::new(validation.clone()).wrap(Box::new(Null::new().queues().aliasing().presentation())));
    let report = Suite::new(open).validation(validation.clone()).run();
    report.assert_passed();
    let passed = |area| report.passed().filter(|case| case.name.starts_with(area)).count();
    assert_eq!(["device::", "timeline::", "present::"].map(passed), [8, 2, 3], "{report}");
    let outcome = |name: &str| report.cases.iter().find(|case| case.name.contains(name)).unwrap().outcome.clone();
    assert_eq!(outcome("every_thread_of_a_grid"), Outcome::Lacks("COMPUTE".into()));
    assert_eq!(outcome("frames_are_presented"), Outcome::Passed);
}

#[test]
fn filters_add_up_and_skips_take_away() {
    let names: Vec<_> =
        null().filter("queries::timestamps").filter("second_of_two").skip("inside_a_pass").names().collect();
    assert_eq!(
        names,
        ["buffers::the_second_of_two_copies_wins", "queries::timestamps_grow_across_work_and_across_resets"]
    );
}

#[test]
fn a_case_that_is_skipped_or_lacks_something_is_reported_and_passes_only_if_it_is_excused() {
    let report = null().filter("distinct").filter("queries::occlusion").filter("second_of_two").skip("second").run();
    assert_eq!(report.summary(), "2 passed, 0 failed, 1 lacking a capability, 1 skipped");
    report.assert_passed_except(&["queries::", "second_of_two"]);
    for (excused, missed) in [("queries::", "skipped buffers::the_second"), ("second_of_two", "lacks   queries::")] {
        let panic = std::panic::catch_unwind(|| report.assert_passed_except(&[excused])).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains(missed));
    }
}

#[test]
fn a_run_of_no_cases_is_no_success() {
    assert!(!null().filter("no such case").run().is_success());
}

#[test]
fn a_backend_that_does_not_open_fails_each_case_with_its_error() {
    let report = Suite::new(|| Err(Error::Unavailable("install a driver".into()))).filter("queries::timestamps").run();
    let outcomes: Vec<_> = report.cases.into_iter().map(|case| case.outcome).collect();
    assert_eq!(outcomes, vec![Outcome::Failed("install a driver".into()); 2]);
}

#[test]
fn a_panic_fails_one_case_and_the_rest_go_on() {
    struct Panicky(Box<dyn Device>);

    // SAFETY: it only panics.
    unsafe impl Layer for Panicky {
        fn inner(&self) -> &(dyn Device + 'static) {
            &*self.0
        }

        unsafe fn create_buffer(&self, _: &BufferDesc<'_>) -> Result<Buffer> {
            panic!("no buffers today")
        }
    }

    let report = Suite::new(|| Ok(Panicky(Box::new(Null::new())).into_device())).filter("distinct").run();
    let outcomes: Vec<_> = report.cases.into_iter().map(|case| case.outcome).collect();
    assert_eq!(outcomes, [Outcome::Failed("panicked: no buffers today".into()), Outcome::Passed]);
}

#[test]
fn a_validation_message_fails_the_case_that_caused_it() {
    let validation = Validation::new();
    validation.report("a complaint");
    let report = null().filter("distinct").validation(validation).run();
    let outcomes: Vec<_> = report.cases.into_iter().map(|case| case.outcome).collect();
    assert_eq!(outcomes, [Outcome::Failed("validation: a complaint".into()), Outcome::Passed]);
}

#[test]
fn a_device_that_executes_nothing_records_a_whole_case_and_passes_none() {
    let stats = halcyte_layers::Stats::new();
    let idle = || Ok(stats.wrap(Box::new(Null::new().features(Features::COPY | Features::RENDER))));
    let suite = || Suite::new(idle).exactly("draws::the_largest_index_restarts_a_strip");
    let draws = || stats.counts().calls(halcyte_layers::Call::DrawIndexed);
    assert_eq!((suite().run().summary().as_str(), draws()), ("0 passed, 1 failed, 0 lacking a capability", 1));
    stats.reset();
    let report = suite().record_only(true).run();
    assert_eq!((report.summary().as_str(), draws()), ("1 recorded, 0 failed, 0 lacking a capability", 2));
    assert!(!report.is_success());
}
