//! An X server with ten bits in each channel.

use std::process::Command;

use halcyte_testing::Xvfb;

use crate::{PROGRAM, Window, eventually, srgb};

/// Draws at two sizes, and waits each time until a rectangle of that size has the `shown` colour.
fn shows(api: &str, shown: impl Fn(f64) -> f64, tolerance: f64) {
    let screen = Xvfb::start("128x128x30");
    let mut window =
        Window::open(Command::new(PROGRAM).arg(api).env("DISPLAY", screen.name()).env_remove("WAYLAND_DISPLAY"));
    for (width, color @ [red, green, blue]) in [(40, [0.2, 0.5, 0.9]), (70, [0.7, 0.3, 0.25])] {
        window.tell(&format!("draw {width} 30 5 {red} {green} {blue}"));
        let right = |pixel: u32| {
            let channels = [20, 10, 0].map(|shift| f64::from(pixel >> shift & 1023) / 1023.0);
            channels.into_iter().zip(color).all(|(seen, drawn)| (seen - shown(drawn)).abs() <= tolerance)
        };
        eventually("the screen shows the frame", || {
            screen.pixels().concat().into_iter().filter(|&pixel| right(pixel)).count() == width * 30
        });
    }
    window.close();
}

#[test]
fn a_30_bit_desktop_shows_the_default_format_with_its_curve_given_xvfb() {
    shows("safe", srgb, 1.0 / 255.0);
}

#[test]
fn a_30_bit_desktop_shows_webgpu_given_xvfb() {
    shows("webgpu", srgb, 1.0 / 255.0);
}

#[test]
fn a_30_bit_desktop_shows_all_ten_bits_of_its_own_format_given_xvfb() {
    shows("ten-bits", |stored| stored, 0.6 / 1023.0);
}
