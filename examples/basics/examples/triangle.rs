//! Draws a triangle, and saves it as `triangle.png`.

use halcyte::{Args, ColorAttachment, Data, Device, Format, RenderPassDesc, RenderPipelineDesc, Span, TextureDesc};

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Corner {
    position: [f32; 2],
    color: [f32; 3],
}

#[derive(Args)]
struct Triangle<'a> {
    corners: Span<'a, Corner>,
}

/// The picture's RGBA bytes.
pub fn render(device: &Device, size: u32) -> halcyte::Result<Vec<u8>> {
    let target = device.create_texture(&TextureDesc::d2(Format::Rgba8UnormSrgb, size, size).attachment())?;
    let shader = device.compile_shader("triangle.slang", include_str!("triangle.slang"))?;
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(target.format());
    let pipeline = device.create_render_pipeline::<Triangle>(&desc)?;
    let corners = device.buffer_from(&[
        Corner { position: [0.0, 0.8], color: [1.0, 0.0, 0.0] },
        Corner { position: [-0.8, -0.8], color: [0.0, 1.0, 0.0] },
        Corner { position: [0.8, -0.8], color: [0.0, 0.0, 1.0] },
    ])?;

    let mut encoder = device.encoder()?;
    let colors = [ColorAttachment::new(&target).clear([0.0, 0.0, 0.0, 1.0])];
    encoder.render_pass(&RenderPassDesc::new(&colors))?.draw(&pipeline, &Triangle { corners: corners.span() }, 0..3)?;
    encoder.submit()?;
    target.read()
}

fn main() -> std::process::ExitCode {
    examples::run(|device| examples::save("triangle.png", [512, 512], &render(device, 512)?))
}
