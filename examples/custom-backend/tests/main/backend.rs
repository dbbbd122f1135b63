use halcyte_conformance::Suite;
use halcyte_hal::{Device, DeviceDesc, Instance, Result, Validation};
use halcyte_layers::{Stats, Validate};
use host_backend::Host;

fn open() -> Result<Box<dyn Device>> {
    // SAFETY: there is no pipeline cache.
    unsafe { Host.adapters()?[0].open(&DeviceDesc::default()) }
}

#[test]
fn it_conforms() {
    let report = Suite::new(open).run();
    report.assert_passed();
    // A case that is skipped proves nothing, so check that those about copies did run.
    assert!(report.lacking().all(|case| !case.name.starts_with("buffers::")), "{report}");
    assert!(report.passed().any(|case| case.name == "textures::every_offered_format_keeps_its_bytes"));
}

#[test]
fn the_safe_api_runs_on_it_under_layers() -> halcyte::Result<()> {
    let (messages, stats) = (Validation::new(), Stats::new());
    let layered = stats.wrap(Validate::new(messages.clone()).wrap(open().unwrap()));
    let device = halcyte::Device::from_hal(layered, &halcyte::DeviceDesc::default())?;

    let (source, target) = (device.buffer_from(&[1_u32, 2, 3])?, device.buffer::<u32>(4)?);
    let mut encoder = device.encoder()?;
    encoder.copy(source.span(), target.slice_mut(1..)?)?;
    encoder.submit()?;
    assert_eq!(target.read()?, [0, 1, 2, 3]);

    drop((device, source, target));
    assert_eq!(stats.counts().live().count, 0);
    assert_eq!(messages.take(), [""; 0]);
    Ok(())
}
