//! Draws a city of 50,000 buildings, of which the GPU chooses the ones worth drawing. It saves `gpu_driven.png`, and
//! prints the host's time for a frame of 5,000 and of 50,000.
//!
//! A frame first draws what was visible in the last one. It reduces that depth to a pyramid, tests every building
//! against the pyramid, and draws those that have come into view. So nothing appears late, however the camera moves.

use std::time::{Duration, Instant};

use glam::{Mat4, Vec3, vec3};
use halcyte::{
    Args, Buffer, ColorAttachment, Compare, ComputePipeline, Data, DepthAttachment, DepthStencil, Device, DrawIndexed,
    Encoder, Face, Format, RenderPassDesc, RenderPipeline, RenderPipelineDesc, Result, RwTexture2D, Span, SpanMut,
    Texture, Texture2D, TextureDesc, TextureView,
};

const HAZE: Vec3 = vec3(0.62, 0.66, 0.72);

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Vertex {
    position: Vec3,
    normal: Vec3,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Instance {
    low: Vec3,
    high: Vec3,
    color: Vec3,
    mesh: u32,
}

#[derive(Args)]
struct Cull<'a> {
    to_clip: Mat4,
    instances: Span<'a, Instance>,
    visible: SpanMut<'a, u32>,
    draws: SpanMut<'a, DrawIndexed>,
    chosen: SpanMut<'a, u32>,
    pyramid: Texture2D<'a>,
    size: [u32; 2],
}

#[derive(Args)]
struct Reduce<'a> {
    source: Texture2D<'a>,
    target: RwTexture2D<'a>,
    source_size: [u32; 2],
    target_size: [u32; 2],
}

#[derive(Args)]
struct Buildings<'a> {
    to_clip: Mat4,
    vertices: Span<'a, Vertex>,
    instances: Span<'a, Instance>,
    chosen: Span<'a, u32>,
    haze: Vec3,
}

/// The scene, and all that is needed to draw it.
pub struct City {
    /// The latest frame.
    pub picture: Texture,
    depth: Texture,
    pyramid: Texture,
    pyramid_mips: Vec<TextureView>,
    vertices: Buffer<Vertex>,
    indices: Buffer<u16>,
    instances: Buffer<Instance>,
    visible: Buffer<u32>,
    chosen: Buffer<u32>,
    /// A draw of no instances for each mesh.
    empty_draws: Buffer<DrawIndexed>,
    /// The draws of the first and second half of the frame.
    draws: [Buffer<DrawIndexed>; 2],
    choose_all: ComputePipeline<Cull<'static>>,
    choose_old: ComputePipeline<Cull<'static>>,
    choose_new: ComputePipeline<Cull<'static>>,
    reduce: ComputePipeline<Reduce<'static>>,
    buildings: RenderPipeline<Buildings<'static>>,
}

impl City {
    /// A city of `count` buildings.
    pub fn new(device: &Device, count: u32, [width, height]: [u32; 2]) -> Result<Self> {
        let (mut vertices, mut indices, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        for (mesh, taper) in (0..).zip([0.0, 0.22]) {
            let first = indices.len() as u32;
            tower(taper, &mut vertices, &mut indices);
            draws.push(DrawIndexed::new(first..indices.len() as u32, 0, mesh * count..mesh * count));
        }
        // With sides that are powers of two, each texel covers exactly four of the mip before it.
        let [across, down] = [width, height].map(|side| side.div_ceil(2).next_power_of_two());
        let pyramid = device.create_texture(&TextureDesc::d2(Format::R32Float, across, down).all_mips().storage())?;
        let picture = device.create_texture(&TextureDesc::d2(Format::Rgba8UnormSrgb, width, height).attachment())?;
        let depth = device.create_texture(&TextureDesc::d2(Format::Depth32Float, width, height).attachment())?;
        let shader = device.compile_shader("gpu_driven.slang", include_str!("gpu_driven.slang"))?;
        let buildings = RenderPipelineDesc::new(&shader, "vertex", "fragment")
            .color(picture.format())
            .depth_stencil(DepthStencil::new(depth.format()).compare(Compare::Greater))
            .cull(Face::Back);
        Ok(Self {
            pyramid_mips: pyramid.mips().map(|mip| pyramid.mip(mip)).collect::<Result<_>>()?,
            picture,
            depth,
            pyramid,
            vertices: device.buffer_from(&vertices)?,
            indices: device.buffer_from(&indices)?,
            instances: device.buffer_from(&(0..count).map(|index| building(index, count)).collect::<Vec<_>>())?,
            visible: device.buffer(count as usize)?,
            chosen: device.buffer(draws.len() * count as usize)?,
            empty_draws: device.buffer_from(&draws)?,
            draws: [device.buffer(draws.len())?, device.buffer(draws.len())?],
            choose_all: device.compute_pipeline::<Cull>(&shader, "chooseAll")?,
            choose_old: device.compute_pipeline::<Cull>(&shader, "chooseOld")?,
            choose_new: device.compute_pipeline::<Cull>(&shader, "chooseNew")?,
            reduce: device.compute_pipeline::<Reduce>(&shader, "reduce")?,
            buildings: device.create_render_pipeline::<Buildings>(&buildings)?,
        })
    }

    /// Submits a frame, seen from `eye` toward the middle of the city.
    pub fn frame(&self, device: &Device, eye: Vec3, cull: bool) -> Result<()> {
        let aspect = self.picture.width() as f32 / self.picture.height() as f32;
        let to_clip =
            Mat4::perspective_infinite_reverse_rh(0.9, aspect, 0.1) * Mat4::look_at_rh(eye, Vec3::ZERO, Vec3::Y);
        let mut encoder = device.encoder()?;
        if cull {
            self.choose_and_draw(&mut encoder, &self.choose_old, to_clip, 0)?;
            self.build_pyramid(&mut encoder)?;
            self.choose_and_draw(&mut encoder, &self.choose_new, to_clip, 1)?;
        } else {
            encoder.clear(self.draws[1].span_mut())?;
            self.choose_and_draw(&mut encoder, &self.choose_all, to_clip, 0)?;
        }
        encoder.submit().map(drop)
    }

    /// How many buildings the latest frame drew.
    pub fn drawn(&self) -> Result<u32> {
        Ok([self.draws[0].read()?, self.draws[1].read()?].iter().flatten().map(|draw| draw.instance_count).sum())
    }

    fn choose_and_draw(
        &self,
        encoder: &mut Encoder,
        choose: &ComputePipeline<Cull<'static>>,
        to_clip: Mat4,
        half: usize,
    ) -> Result<()> {
        let (instances, draws) = (self.instances.span(), &self.draws[half]);
        encoder.copy(self.empty_draws.span(), draws.span_mut())?;
        let cull = Cull {
            to_clip,
            instances,
            visible: self.visible.span_mut(),
            draws: draws.span_mut(),
            chosen: self.chosen.span_mut(),
            pyramid: self.pyramid.sampled(),
            size: [self.depth.width(), self.depth.height()],
        };
        encoder.dispatch_threads(choose, &cull, [instances.len() as u32, 1, 1])?;
        let draws = encoder.prepare_indexed_draws(draws.span(), None, self.indices.span())?;

        let (mut color, mut depth) = (ColorAttachment::new(&self.picture), DepthAttachment::new(&self.depth));
        if half == 0 {
            (color, depth) = (color.clear(HAZE.extend(1.0).to_array()), depth.clear(0.0));
        }
        let args =
            Buildings { to_clip, vertices: self.vertices.span(), instances, chosen: self.chosen.span(), haze: HAZE };
        encoder.render_pass(&RenderPassDesc::new(&[color]).depth(depth))?.draw_indirect(&self.buildings, &args, &draws)
    }

    fn build_pyramid(&self, encoder: &mut Encoder) -> Result<()> {
        let mut source: &TextureView = &self.depth;
        for target in &self.pyramid_mips {
            let [source_size, target_size] = [source, target].map(|view| [view.width(), view.height()]);
            let args = Reduce { source: source.sampled(), target: target.storage(), source_size, target_size };
            encoder.dispatch_threads(&self.reduce, &args, target.size())?;
            source = target;
        }
        Ok(())
    }
}

/// Adds four walls and a roof inside the unit cube. The roof is inset by `taper`.
fn tower(taper: f32, vertices: &mut Vec<Vertex>, indices: &mut Vec<u16>) {
    let ring = |y, near, far| [vec3(near, y, far), vec3(far, y, far), vec3(far, y, near), vec3(near, y, near)];
    let (base, roof) = (ring(0.0, 0.0, 1.0), ring(1.0, taper, 1.0 - taper));
    let walls =
        [(0, 1), (1, 2), (2, 3), (3, 0)].map(|(left, right)| [base[left], base[right], roof[right], roof[left]]);
    for quad in walls.into_iter().chain([roof]) {
        let normal = (quad[1] - quad[0]).cross(quad[2] - quad[0]).normalize();
        indices.extend([0, 1, 2, 0, 2, 3].map(|corner| vertices.len() as u16 + corner));
        vertices.extend(quad.map(|position| Vertex { position, normal }));
    }
}

/// One building of a square grid around the origin.
fn building(index: u32, count: u32) -> Instance {
    let random = |salt: u32| {
        let mixed = (0..3).fold(4 * index + salt + 1, |x, _| (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d));
        mixed as f32 / u32::MAX as f32
    };
    let side = count.isqrt();
    let low = 1.2 * (vec3((index % side) as f32, 0.0, (index / side) as f32) - vec3(0.5, 0.0, 0.5) * side as f32);
    let color =
        if random(1) < 0.12 { vec3(0.9, 0.3, 0.08) } else { vec3(0.05, 0.3, 0.4).lerp(Vec3::splat(0.7), random(2)) };
    let height = 1.2 + 1.5 * random(3) + 5.0 * random(0).powi(12);
    Instance { low, high: low + vec3(1.0, height, 1.0), color, mesh: u32::from(height > 4.0) }
}

/// The median time to record and submit a frame of each city. They take turns, and the GPU is idle at each start.
fn host_times(device: &Device, cities: &[City; 2], eye: Vec3) -> Result<[Duration; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..102 {
        device.wait_idle()?;
        let start = Instant::now();
        cities[turn % 2].frame(device, eye, true)?;
        times[turn % 2].push(start.elapsed());
    }
    Ok(times.map(|mut times| *times.select_nth_unstable(25).1))
}

fn main() -> std::process::ExitCode {
    examples::run(|device| {
        let (size, eye, counts) = ([1280, 720], vec3(20.0, 8.0, 36.0), [5_000, 50_000]);
        let cities = [City::new(device, counts[0], size)?, City::new(device, counts[1], size)?];
        for (index, time) in host_times(device, &cities, eye)?.into_iter().enumerate() {
            println!("{} buildings: {} drawn, {time:.1?} of host time a frame", counts[index], cities[index].drawn()?);
        }
        examples::save("gpu_driven.png", size, &cities[1].picture.read()?)
    })
}
