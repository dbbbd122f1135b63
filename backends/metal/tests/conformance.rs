//! The conformance suite, on the machine's Apple GPU.
#![cfg(target_vendor = "apple")]

use halcyte_conformance::Suite;
use halcyte_hal::{DeviceDesc, Instance as _, InstanceDesc, Validation};

#[test]
fn the_backend_passes_the_conformance_suite() {
    let validation = Validation::new();
    let instance = halcyte_metal::Instance::new(&InstanceDesc::default().validation(Some(validation.clone())));
    let adapters = instance.unwrap().adapters().unwrap();
    let adapter = adapters.iter().min_by_key(|adapter| adapter.info().lacks.len()).expect("Metal lists a GPU");
    // SAFETY: there is no pipeline cache.
    let suite = Suite::new(|| unsafe { adapter.open(&DeviceDesc::default()) });
    let report = suite.validation(validation).run_with(|case| println!("{case}"));
    report.assert_passed_except(&halcyte_testing::excused_cases(adapter.info()));
}
