//! The examples are in `examples/`: run one with `cargo run -p examples --example NAME`.
//!
//! This is the little that they share.

pub mod model;

use std::process::ExitCode;

use halcyte::{Device, DeviceDesc};

/// The result of an example, whose error may be of any type.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Opens the default device, runs an example on it, and prints any error.
pub fn run(example: impl FnOnce(&Device) -> Result) -> ExitCode {
    run_with(&DeviceDesc::default(), example)
}

/// The same, with a description of the device.
pub fn run_with(desc: &DeviceDesc, example: impl FnOnce(&Device) -> Result) -> ExitCode {
    match Device::with_desc(desc).map_err(Into::into).and_then(|device| example(&device)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Saves RGBA bytes as a picture in the current folder, and says so.
pub fn save(name: &str, [width, height]: [u32; 2], rgba: &[u8]) -> Result {
    let saved = image::save_buffer(name, rgba, width, height, image::ColorType::Rgba8);
    saved.map_err(|error| format!("cannot write {name}: {error}"))?;
    println!("Wrote {name}");
    Ok(())
}
