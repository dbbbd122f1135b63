//! Draws a textured cube with indices, mipmaps, a depth buffer and multisampling, and saves it as `cube.png`.

use glam::{Mat4, Vec2, Vec3};
use halcyte::{
    Args, ColorAttachment, Data, DepthAttachment, Device, Format, RenderPassDesc, RenderPipelineDesc, Sampler,
    SamplerDesc, Span, Texture2D, TextureDesc,
};

/// Where the camera is. The cube reaches from -1 to 1.
pub const EYE: Vec3 = Vec3::new(3.0, 2.5, 4.0);
/// The direction of the light.
pub const TO_LIGHT: Vec3 = Vec3::new(2.0 / 7.0, 6.0 / 7.0, 3.0 / 7.0);
/// The colours of the texture's 4 × 4 squares.
pub const SQUARES: [[u8; 4]; 2] = [[20, 150, 180, 255], [250, 140, 40, 255]];

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Vertex {
    position: Vec3,
    normal: Vec3,
    uv: Vec2,
}

#[derive(Args)]
struct Cube<'a> {
    to_clip: Mat4,
    vertices: Span<'a, Vertex>,
    texture: Texture2D<'a>,
    sampler: Sampler,
    to_light: Vec3,
}

fn face(normal: Vec3) -> [Vertex; 4] {
    let right = Vec3::new(normal.z, normal.x, normal.y).abs();
    [Vec2::new(-1.0, -1.0), Vec2::new(1.0, -1.0), Vec2::new(1.0, 1.0), Vec2::new(-1.0, 1.0)].map(|corner| Vertex {
        position: normal + corner.x * right + corner.y * normal.cross(right),
        normal,
        uv: corner * Vec2::new(0.5, -0.5) + 0.5,
    })
}

/// The picture's RGBA bytes.
pub fn render(device: &Device, size: u32) -> halcyte::Result<Vec<u8>> {
    let faces = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z].map(face);
    let vertices = device.buffer_from(faces.as_flattened())?;
    let indices: Vec<u16> = (0..6).flat_map(|face| [0, 1, 2, 0, 2, 3].map(|corner| 4 * face + corner)).collect();
    let indices = device.buffer_from(&indices)?;
    let texels: Vec<_> = (0..256 * 256).map(|texel| SQUARES[(texel / 64 + texel / (256 * 64)) % 2]).collect();
    let format = Format::Rgba8UnormSrgb;
    let texture = device.create_texture_from(&TextureDesc::d2(format, 256, 256).all_mips(), &texels)?;

    let target = device.create_texture(&TextureDesc::d2(format, size, size).attachment())?;
    let samples = device.create_texture(&TextureDesc::d2(format, size, size).samples(4).transient())?;
    let depth = device.create_texture(&TextureDesc::d2(Format::Depth32Float, size, size).samples(4).transient())?;
    let shader = device.compile_shader("cube.slang", include_str!("cube.slang"))?;
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(format).depth_stencil(depth.format());
    let pipeline = device.create_render_pipeline::<Cube>(&desc.samples(4))?;

    let cube = Cube {
        to_clip: Mat4::perspective_rh(0.7, 1.0, 1.0, 10.0) * Mat4::look_at_rh(EYE, Vec3::ZERO, Vec3::Y),
        vertices: vertices.span(),
        texture: texture.sampled(),
        sampler: device.create_sampler(&SamplerDesc::default().anisotropy(8))?,
        to_light: TO_LIGHT,
    };
    let mut encoder = device.encoder()?;
    encoder.generate_mips(&texture)?;
    let colors = [ColorAttachment::new(&samples).clear([0.0, 0.0, 0.0, 1.0]).resolve(&target)];
    let pass = RenderPassDesc::new(&colors).depth(DepthAttachment::new(&depth).clear(1.0));
    encoder.render_pass(&pass)?.draw_indexed(&pipeline, &cube, indices.span(), 0..36)?;
    encoder.submit()?;
    target.read()
}

fn main() -> std::process::ExitCode {
    examples::run(|device| examples::save("cube.png", [512, 512], &render(device, 512)?))
}
