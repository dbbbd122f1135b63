//! Cuts a model into meshlets, culls them in a task shader, draws the rest with a mesh shader, and saves `meshlets.png`.
//!
//! `cargo run -p examples --example meshlets -- [MODEL.gltf]`

use examples::model::{Model, Surfaces};
use glam::{Mat4, Vec3};
use halcyte::{
    Args, Buffer, ColorAttachment, Data, DepthAttachment, Device, Face, Format, MeshPipeline, RenderPassDesc,
    RenderPipeline, RenderPipelineDesc, Span, SpanMut, TextureDesc,
};

const COLOR: Format = Format::Rgba8UnormSrgb;
const DEPTH: Format = Format::Depth32Float;

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Meshlet {
    center: Vec3,
    radius: f32,
    axis: Vec3,
    cutoff: f32,
    first_vertex: u32,
    vertex_count: u32,
    first_triangle: u32,
    triangle_count: u32,
}

#[derive(Args)]
struct Frame<'a> {
    to_clip: Mat4,
    surfaces: Surfaces<'a>,
    meshlets: Span<'a, Meshlet>,
    vertex_numbers: Span<'a, u32>,
    triangles: Span<'a, u32>,
    drawn: SpanMut<'a, u32>,
    eye: Vec3,
}

/// Draws one model, with meshlets or in the ordinary way.
pub struct Renderer<'a> {
    device: &'a Device,
    model: &'a Model,
    meshlets: Buffer<Meshlet>,
    vertex_numbers: Buffer<u32>,
    triangles: Buffer<u32>,
    mesh: MeshPipeline<Frame<'static>>,
    ordinary: RenderPipeline<Frame<'static>>,
}

impl<'a> Renderer<'a> {
    /// Builds the meshlets and the pipelines.
    pub fn new(device: &'a Device, model: &'a Model) -> examples::Result<Self> {
        let shader = device.load_shader(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/meshlets.slang"))?;
        let desc = |first| {
            RenderPipelineDesc::new(&shader, first, "fragment").color(COLOR).depth_stencil(DEPTH).cull(Face::Back)
        };
        let mesh = device.create_mesh_pipeline::<Frame>(&desc("expand").task(&shader, "cull"))?;

        let positions: Vec<u8> = model.positions.iter().flat_map(Vec3::to_array).flat_map(f32::to_ne_bytes).collect();
        let positions = meshopt::VertexDataAdapter::new(&positions, size_of::<Vec3>(), 0)?;
        let (mut meshlets, mut vertex_numbers, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
        for meshlet in meshopt::build_meshlets(&model.triangles, &positions, 64, 124, 0.5).iter() {
            let bounds = meshopt::compute_meshlet_bounds(meshlet, &positions);
            meshlets.push(Meshlet {
                center: bounds.center.into(),
                radius: bounds.radius,
                axis: bounds.cone_axis.into(),
                cutoff: bounds.cone_cutoff,
                first_vertex: vertex_numbers.len() as u32,
                vertex_count: meshlet.vertices.len() as u32,
                first_triangle: triangles.len() as u32,
                triangle_count: meshlet.triangles.len() as u32 / 3,
            });
            vertex_numbers.extend(meshlet.vertices);
            triangles.extend(meshlet.triangles.as_chunks().0.iter().map(|&[a, b, c]| u32::from_le_bytes([a, b, c, 0])));
        }
        Ok(Self {
            device,
            model,
            meshlets: device.buffer_from(&meshlets)?,
            vertex_numbers: device.buffer_from(&vertex_numbers)?,
            triangles: device.buffer_from(&triangles)?,
            mesh,
            ordinary: device.create_render_pipeline::<Frame>(&desc("vertex"))?,
        })
    }

    /// How many meshlets there are.
    pub fn count(&self) -> u32 {
        self.meshlets.len() as u32
    }

    /// The RGBA bytes of a picture from a distance in radii, and how many meshlets were drawn.
    pub fn render(&self, size: u32, distance: f32, with_meshlets: bool) -> halcyte::Result<(Vec<u8>, u32)> {
        let target = self.device.create_texture(&TextureDesc::d2(COLOR, size, size).attachment())?;
        let depth = self.device.create_texture(&TextureDesc::d2(DEPTH, size, size).transient())?;
        let ((eye, to_clip), drawn) = (self.model.camera(distance), self.device.buffer(1)?);
        let frame = Frame {
            to_clip,
            surfaces: self.model.surfaces(),
            meshlets: self.meshlets.span(),
            vertex_numbers: self.vertex_numbers.span(),
            triangles: self.triangles.span(),
            drawn: drawn.span_mut(),
            eye,
        };

        let mut encoder = self.device.encoder()?;
        let (colors, writes) = ([ColorAttachment::new(&target).clear([0.0; 4])], [drawn.span_mut().into()]);
        let desc = RenderPassDesc::new(&colors).depth(DepthAttachment::new(&depth).clear(1.0)).writes(&writes[..]);
        let mut pass = encoder.render_pass(&desc)?;
        if with_meshlets {
            pass.draw_mesh(&self.mesh, &frame, [self.count().div_ceil(32), 1, 1])?;
        } else {
            pass.draw_indexed(&self.ordinary, &frame, self.model.indices.span(), 0..self.model.triangles.len() as u32)?;
        }
        drop(pass);
        encoder.submit()?;
        Ok((target.read()?, drawn.read()?[0]))
    }
}

fn main() -> std::process::ExitCode {
    examples::run(|device| {
        let model = Model::from_command_line(device)?;
        let renderer = Renderer::new(device, &model)?;
        let (picture, drawn) = renderer.render(768, 2.9, true)?;
        println!("Drew {drawn} of {} meshlets", renderer.count());
        examples::save("meshlets.png", [768; 2], &picture)
    })
}
