//! Gives some items of one kind to the driver that this process runs on.
//!
//! It prints the adapter, and then a line for each item as it ends. So a crash is the fault of the first without a line.

use std::path::Path;

use halcyte::{Device, DeviceDesc, Features, Instance, InstanceDesc, Validation, hal};
use halcyte_conformance::{self as conformance, Suite};
use halcyte_layers::Validate;
use halcyte_vulkan::SavedPipeline;

use crate::item::{Item, Outcome};
use crate::kernels;

/// A worker's first argument. The second is [`EXECUTES`] or anything else, and the rest are items.
pub const FLAG: &str = "--worker";
pub const EXECUTES: &str = "executes";
/// Starts the line that names the adapter.
pub const ADAPTER: &str = "adapter: ";

pub fn run(executes: bool, items: &[String]) -> Result<(), String> {
    let native = Validation::new();
    let instance = Instance::new(&InstanceDesc::default().validation(Some(native.clone()))).backend("vulkan");
    let adapter = instance.default_adapter().map_err(|error| error.to_string())?;
    println!("{ADAPTER}{} ({})", adapter.info().name, adapter.info().driver.trim());
    // SAFETY: there is no pipeline cache.
    let open = || unsafe { adapter.hal().open(&hal::DeviceDesc::default().with(hal::Features::ON_REQUEST)) };
    // The native layer's word outweighs whatever else came of an item.
    let report = |outcome| println!("{}", native.take().into_iter().next().map_or(outcome, Outcome::Failed));

    let items: Vec<_> = items.iter().filter_map(|item| Item::parse(item)).collect();
    let (contract, mut raw, mut safe) = (Validation::new(), None, None);
    let names: Vec<_> =
        items.iter().filter_map(|it| if let Item::Case(name) = it { Some(name) } else { None }).collect();
    if !names.is_empty() {
        let suite = names.iter().fold(Suite::new(open), |suite, name| suite.exactly(*name)).validation(native.clone());
        drop(suite.record_only(!executes).run_with(|case| report(of_case(&case.outcome))));
    }
    for item in &items {
        match item {
            Item::Pipeline(file) => {
                let device = raw.get_or_insert_with(|| open().map(|it| Validate::new(contract.clone()).wrap(it)));
                report(build(&**device.as_ref().map_err(ToString::to_string)?, &contract, file));
            }
            Item::Kernel(name) => {
                let opened = || {
                    Device::from_hal(open().map_err(|it| it.to_string())?, &DeviceDesc::default())
                        .map_err(|it| it.to_string())
                };
                report(of_kernel(kernels::record(safe.get_or_insert_with(opened).as_ref()?, name)));
            }
            Item::Case(_) => {}
        }
    }
    drop((raw, safe));
    native.take().into_iter().next().map_or(Ok(()), Err)
}

fn of_case(outcome: &conformance::Outcome) -> Outcome {
    match outcome {
        conformance::Outcome::Passed | conformance::Outcome::Recorded => Outcome::Done,
        conformance::Outcome::Lacks(what) => Outcome::Lacks(what.clone()),
        conformance::Outcome::Failed(why) => Outcome::Failed(why.clone()),
        other => Outcome::Failed(format!("{other:?}")),
    }
}

fn of_kernel(result: halcyte::Result<()>) -> Outcome {
    match result {
        Ok(()) => Outcome::Done,
        Err(halcyte::Error::MissingFeatures(missing)) => lacks(missing.features),
        Err(error) => Outcome::Failed(error.to_string()),
    }
}

fn lacks(features: Features) -> Outcome {
    Outcome::Lacks(features.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(", "))
}

/// Builds the pipeline in a file. `device` is under a validate layer that reports to `contract`.
pub fn build(device: &(dyn hal::Device + 'static), contract: &Validation, file: &Path) -> Outcome {
    let pipeline = match SavedPipeline::read(file) {
        Ok(pipeline) => pipeline,
        Err(error) => return Outcome::Failed(error.to_string()),
    };
    let missing = pipeline.features() - device.info().features;
    if !missing.is_empty() {
        return lacks(missing);
    }
    // The kernels build the products that suit this driver.
    if pipeline.features().contains(Features::COOPERATIVE_MATRIX) {
        return Outcome::Lacks("the shapes of another driver's cooperative matrices".into());
    }
    // SAFETY: a driver has accepted the code, and the layer stops a description that is beyond this device.
    let built = unsafe { pipeline.build(device) };
    match (built, contract.take().pop()) {
        (Ok(()), None) => Outcome::Done,
        // The rule follows the names of the call and of the pipeline.
        (Err(_), Some(rule)) => Outcome::Lacks(rule.rsplit(": ").next().unwrap_or_default().into()),
        (Err(hal::Error::MissingFeatures(features)), None) => lacks(features),
        (Err(hal::Error::Unsupported(what)), None) => Outcome::Lacks(what),
        (Err(error), None) => Outcome::Failed(format!("{:?} was refused: {error}", pipeline.label())),
        (Ok(()), Some(rule)) => Outcome::Failed(rule),
    }
}
