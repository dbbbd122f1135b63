//! `halcyte conformance`: runs the conformance suite on an adapter.

use anyhow::{Result, ensure};
use halcyte::{Instance, InstanceDesc, hal};
use halcyte_conformance::Suite;

use crate::output::print;

#[derive(clap::Args)]
pub struct Options {
    /// Run only the cases whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The backend to test: vulkan, dx12 or metal [default: this system's own]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// List the cases, and run none
    #[arg(long)]
    list: bool,
}

pub fn conformance(options: &Options) -> Result<()> {
    let desc = InstanceDesc::default();
    let instance = options.backend.iter().fold(Instance::new(&desc), |instance, name| instance.backend(name));
    let suite = Suite::new(|| {
        let adapter = instance.default_adapter().map_err(|error| hal::Error::Unavailable(error.to_string()))?;
        // SAFETY: there is no pipeline cache.
        unsafe { adapter.hal().open(&hal::DeviceDesc::default().with(hal::Features::ON_REQUEST)) }
    });
    let suite = options.filters.iter().fold(suite, Suite::filter);
    let suite = options.skip.iter().fold(suite, Suite::skip);
    let suite = desc.validation.into_iter().fold(suite, Suite::validation);
    ensure!(suite.names().next().is_some(), "no case is chosen. `halcyte conformance --list` shows their names");
    if options.list {
        return print(&suite.names().flat_map(|name| [name, "\n"]).collect::<String>());
    }

    let info = instance.default_adapter()?.info();
    // Without this, every case that has a shader would fail with the same message.
    halcyte::shader::Compiler::default().slang_path()?;
    print(&format!("{} ({}, {})\n", info.name, info.backend, info.driver))?;
    let mut printed = Ok(());
    let report = suite.run_with(|case| {
        if printed.is_ok() {
            printed = print(&format!("{case}\n"));
        }
    });
    printed.and(print(&format!("{}\n", report.summary())))?;
    let failed: Vec<_> = report.failed().map(|case| case.name).collect();
    ensure!(failed.is_empty(), "{:?} failed {}", info.name, failed.join(", "));
    ensure!(report.is_success(), "no case ran: {:?} lacks what each of them needs", info.name);
    Ok(())
}
