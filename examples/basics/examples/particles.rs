//! Moves particles in a compute shader and draws them from the same buffer, with no barrier to write. They start as
//! two straight arms and wind into a spiral, which is saved as `particles.png`.

use glam::Vec2;
use halcyte::{
    Args, Blend, ColorAttachment, ColorTarget, Data, Device, Draw, Format, RenderPassDesc, RenderPipelineDesc, Span,
    SpanMut, TextureDesc, Topology,
};

/// The length of a step.
pub const SECONDS: f32 = 0.01;

/// `Particle` in the shader.
#[derive(Clone, Copy, Debug, Data)]
#[repr(C)]
pub struct Particle {
    /// In clip space.
    pub position: Vec2,
    /// For each second.
    pub velocity: Vec2,
}

#[derive(Args)]
struct Step<'a> {
    particles: SpanMut<'a, Particle>,
    seconds: f32,
}

#[derive(Args)]
struct Sprites<'a> {
    particles: Span<'a, Particle>,
    radius: f32,
}

/// Two arms of particles, each in a circular orbit.
pub fn arms(count: u32) -> Vec<Particle> {
    let particle = |index: u32| {
        let [along, across] = [0.754_877_666, 0.569_840_291].map(|step| (f64::from(index) * step).fract() as f32);
        let spread = (2.0 * across - 1.0).powi(5) + 0.4 * (2.0 * across - 1.0);
        let direction = Vec2::from_angle((index % 2) as f32 * std::f32::consts::PI + spread);
        let radius = 0.02 + 0.93 * (1.0 - along.sqrt());
        Particle { position: radius * direction, velocity: direction.perp() * radius / radius.hypot(0.1) }
    };
    (0..count).map(particle).collect()
}

/// The particles after some steps, and the RGBA bytes of their picture.
pub fn render(device: &Device, start: &[Particle], steps: u32, size: u32) -> halcyte::Result<(Vec<Particle>, Vec<u8>)> {
    let particles = device.buffer_from(start)?;
    let target = device.create_texture(&TextureDesc::d2(Format::Rgba8UnormSrgb, size, size).attachment())?;
    let shader = device.compile_shader("particles.slang", include_str!("particles.slang"))?;
    let simulate = device.compute_pipeline::<Step>(&shader, "simulate")?;
    let glow = ColorTarget::new(target.format()).blend(Blend::ADD);
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(glow).topology(Topology::TriangleStrip);
    let sprites = device.create_render_pipeline::<Sprites>(&desc)?;

    let count = start.len() as u32;
    let mut encoder = device.encoder()?;
    for _ in 0..steps {
        encoder.dispatch_threads(
            &simulate,
            &Step { particles: particles.span_mut(), seconds: SECONDS },
            [count, 1, 1],
        )?;
    }
    let colors = [ColorAttachment::new(&target).clear([0.0, 0.0, 0.0, 1.0])];
    let args = Sprites { particles: particles.span(), radius: 2.4 / size as f32 };
    encoder.render_pass(&RenderPassDesc::new(&colors))?.draw(&sprites, &args, Draw::new(0..4, 0..count))?;
    encoder.submit()?;
    Ok((particles.read()?, target.read()?))
}

fn main() -> std::process::ExitCode {
    examples::run(|device| examples::save("particles.png", [768, 768], &render(device, &arms(200_000), 220, 768)?.1))
}
