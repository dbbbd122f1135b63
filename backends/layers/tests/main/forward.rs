use std::collections::BTreeSet;
use std::path::Path;

use halcyte_hal::extension::*;
use halcyte_hal::*;
use halcyte_layers::{Call, Faults, Null, Stats, Validate};

/// A method with a default would compile without being forwarded, so this reads the interface's source.
#[test]
fn every_method_of_the_interface_is_a_call() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/halcyte-hal/src");
    let mut methods = BTreeSet::new();
    for file in [source.join("extension"), source].iter().flat_map(|folder| std::fs::read_dir(folder).unwrap()) {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        for body in text.split("\npub unsafe trait ").skip(1).filter_map(|rest| rest.split("\n}").next()) {
            let names = body.lines().filter_map(|line| line.trim().trim_start_matches("unsafe ").strip_prefix("fn "));
            methods.extend(names.filter_map(|rest| rest.split(['(', '<']).next()).map(|name| name.replace('_', "")));
        }
    }
    let calls = Call::ALL.iter().map(|call| format!("{call:?}").to_lowercase());
    assert_eq!(methods, calls.chain(["info".into(), "extensions".into()]).collect());
}

#[test]
fn a_stack_of_layers_offers_just_the_extensions_of_its_backend() {
    let offers = |null: Null| {
        let device = Stats::new().wrap(Faults::new().wrap(Validate::new(Validation::new()).wrap(Box::new(null))));
        [
            device.extension::<dyn Aliasing>().is_some(),
            device.extension::<dyn Presentation>().is_some(),
            device.extension::<dyn MeshShading>().is_some(),
            device.extension::<dyn RayQueries>().is_some(),
        ]
    };
    assert_eq!(offers(Null::new().aliasing().features(Features::MESH_SHADERS)), [true, false, true, false]);
    assert_eq!(offers(Null::new().presentation().features(Features::RAY_QUERIES)), [false, true, false, true]);
}
