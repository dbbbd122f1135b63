//! Runs the viewer as a user would, and checks the pictures and messages that come out.

mod command_line;
mod features;
mod models;
mod ray_caster;
#[cfg(target_os = "linux")]
mod window;

use std::path::Path;
use std::process::Command;

use image::RgbImage;

/// What `--unlit` shows where there is no model.
const BACKGROUND: [u8; 3] = [48, 52, 60];

/// The viewer, with no display, working in `folder`. Any validation message aborts it.
fn viewer(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_viewer"));
    command.current_dir(folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command.env("HALCYTE_VALIDATION", "strict");
    command
}

/// Runs a command that must succeed, and gives its standard error.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{messages}", output.status);
    messages
}

#[track_caller]
fn screenshot(model: &Path, options: &[&str]) -> RgbImage {
    let folder = tempfile::tempdir().unwrap();
    succeed(viewer(folder.path()).arg(model).args(["--screenshot", "out.png"]).args(options));
    image::open(folder.path().join("out.png")).unwrap().into_rgb8()
}

fn decode_srgb(byte: u8) -> f32 {
    let value = f32::from(byte) / 255.0;
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn encode_srgb(value: f32) -> u8 {
    (255.0 * if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }).round() as u8
}

/// The largest difference between two colours' channels.
fn gap(a: [u8; 3], b: [u8; 3]) -> u8 {
    (0..3).map(|channel| a[channel].abs_diff(b[channel])).max().unwrap()
}

/// The mean [`gap`] over the pixels where either picture is not [`BACKGROUND`].
fn difference(a: &RgbImage, b: &RgbImage) -> f32 {
    assert_eq!(a.dimensions(), b.dimensions());
    let covered = a.pixels().zip(b.pixels()).filter(|(a, b)| a.0 != BACKGROUND || b.0 != BACKGROUND);
    let (sum, count) = covered.fold((0.0, 0.0), |(sum, count), (a, b)| (sum + f32::from(gap(a.0, b.0)), count + 1.0));
    sum / count
}
