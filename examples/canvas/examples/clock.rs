//! Draws a clock with the 2D frontend, and saves it as `clock.png`.

use std::error::Error;
use std::f32::consts::TAU;

use canvas::Canvas;
use halcyte::Instance;
use halcyte::shader::{CodeRequest, Compiler};
use halcyte_hal::{Device, DeviceDesc};

fn open(instance: &Instance) -> Result<Box<dyn Device>, Box<dyn Error>> {
    // SAFETY: there is no pipeline cache.
    Ok(unsafe { instance.default_adapter()?.hal().open(&DeviceDesc::default()) }?)
}

fn canvas(device: Box<dyn Device>, size: [u32; 2]) -> Result<Canvas, Box<dyn Error>> {
    let library = Compiler::default().compile("canvas.slang", canvas::SHADER)?;
    let code = |entry| library.code(&CodeRequest::new(device.info().shader_format, entry));
    let (vertex, fragment) = (code("vertexMain")?, code("fragmentMain")?);
    // SAFETY: this is the canvas's own shader, compiled for this device.
    Ok(unsafe { Canvas::new(device, size, [vertex.as_hal(), fragment.as_hal()]) }?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (ink, center) = ([0.1, 0.12, 0.2, 1.0], [128.0; 2]);
    let at = |turns: f32, radius: f32| [128.0 + radius * (turns * TAU).sin(), 128.0 - radius * (turns * TAU).cos()];
    let pixels = canvas(open(&Instance::default())?, [256; 2])?.frame([0.0; 4], |painter| {
        painter.rect([8.0; 2], [240.0; 2], 48.0, ink);
        painter.circle(center, 104.0, [0.96, 0.95, 0.9, 1.0]);
        for hour in 0..12_u8 {
            painter.line(at(f32::from(hour) / 12.0, 84.0), at(f32::from(hour) / 12.0, 94.0), 4.0, ink);
        }
        painter.line(center, at(0.847, 50.0), 9.0, ink);
        painter.line(center, at(0.167, 76.0), 6.0, ink);
        painter.line(at(0.6, -16.0), at(0.6, 80.0), 2.0, [0.85, 0.2, 0.15, 1.0]);
    })?;
    image::save_buffer("clock.png", &pixels, 256, 256, image::ColorType::Rgba8)?;
    println!("wrote clock.png");
    Ok(())
}

#[test]
fn frames_show_their_own_shapes_and_break_no_contract() -> Result<(), Box<dyn Error>> {
    let messages = halcyte::Validation::new();
    let device = halcyte_layers::Validate::new(messages.clone()).wrap(open(&Instance::default())?);
    let mut canvas = canvas(device, [37, 24])?;
    let (black, red, half_blue) = ([0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.5]);

    let pixels = canvas.frame(black, |painter| {
        // Enough shapes to outgrow the first buffer.
        (0..40).for_each(|_| painter.rect([2.0, 3.0], [10.0, 6.0], 0.0, red));
        painter.circle([12.0, 9.0], 5.0, half_blue);
        painter.line([20.0, 4.0], [32.0, 20.0], 3.0, red);
    })?;
    for (index, pixel) in (0_u16..).zip(pixels.chunks(4)) {
        let (x, y) = (f32::from(index % 37) + 0.5, f32::from(index / 37) + 0.5);
        let covered = |radius: f32, distance: f32| (0.5 + radius - distance).clamp(0.0, 1.0);
        let along = (((x - 20.0) * 12.0 + (y - 4.0) * 16.0) / 400.0).clamp(0.0, 1.0);
        let line = covered(1.5, (x - 20.0 - 12.0 * along).hypot(y - 4.0 - 16.0 * along));
        let blue = 0.5 * covered(5.0, (x - 12.0).hypot(y - 9.0));
        let rect = f32::from((2.0..12.0).contains(&x) && (3.0..9.0).contains(&y));
        let wanted = [rect * (1.0 - blue) + line, 0.0, blue, 1.0].map(|channel| channel * 255.0);
        let close = pixel.iter().zip(wanted).all(|(&got, wanted)| (f32::from(got) - wanted).abs() <= 3.0);
        assert!(close, "({x}, {y}) is {pixel:?}, not {wanted:?}");
    }
    assert_eq!(canvas.frame(red, |_| {})?, [255, 0, 0, 255].repeat(37 * 24));
    drop(canvas);
    assert_eq!(messages.take(), [""; 0]);
    Ok(())
}
