//! The suite, run on the machine's own backend and on backends that are broken on purpose.

mod broken;
mod native;
mod runner;

use halcyte::{Adapter, Instance};
use halcyte_conformance::Suite;
use halcyte_hal::{Device, DeviceDesc, Features, InstanceDesc, Validation};

/// The machine's preferred adapter, and where its validation layer reports.
struct Native {
    adapter: Adapter,
    validation: Validation,
}

impl Native {
    fn new(validate: bool) -> Self {
        let validation = Validation::new();
        // `HALCYTE_VALIDATION=0` is for a driver that has no validation layer.
        let validate = validate && std::env::var_os("HALCYTE_VALIDATION").is_none_or(|value| value != "0");
        let instance = Instance::new(&InstanceDesc::default().validation(validate.then(|| validation.clone())));
        Self { adapter: instance.default_adapter().unwrap().clone(), validation }
    }

    fn suite<'a>(&'a self, layer: impl Fn(Box<dyn Device>) -> Box<dyn Device> + 'a) -> Suite<'a> {
        let desc = DeviceDesc::default().with(Features::ON_REQUEST);
        // SAFETY: there is no pipeline cache.
        Suite::new(move || unsafe { self.adapter.hal().open(&desc) }.map(&layer)).validation(self.validation.clone())
    }
}
