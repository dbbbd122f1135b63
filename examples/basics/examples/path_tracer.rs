//! Path-traces a model on a floor and saves `path_tracer.png` anew as the picture clears.
//!
//! It uses ray queries where the device has them, and otherwise a ray-tracing pipeline. `RAYS=pipeline` or `RAYS=queries`
//! in the environment chooses one.
//!
//! `cargo run -p examples --example path_tracer -- [MODEL.gltf]`

use examples::model::{Model, Surfaces};
use glam::{Mat4, Vec3, Vec4};
use halcyte::{
    Args, BottomLevelDesc, Buffer, ComputePipeline, Data, Device, DeviceDesc, Features, HitGroup, RayInstance,
    RayPipeline, RayPipelineDesc, Span, SpanMut, TopLevel, TopLevelDesc, Triangles,
};

/// The eye's distance from the model, in radii.
pub const DISTANCE: f32 = 2.6;

/// How rays are traced.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// By ray queries in a compute shader.
    Queries,
    /// By a ray-tracing pipeline.
    Pipeline,
}

/// The light and the floor.
#[derive(Clone, Copy, Data)]
#[repr(C)]
pub struct Stage {
    /// The radiance from every direction.
    pub sky: Vec3,
    /// The irradiance on a surface that faces the sun.
    pub sun: Vec3,
    /// The direction of the sun.
    pub to_sun: Vec3,
    /// The share of light that the floor gives back.
    pub floor_color: f32,
}

#[derive(Args)]
struct Trace<'a> {
    from_clip: Mat4,
    scene: &'a TopLevel,
    surfaces: Surfaces<'a>,
    triangles: Span<'a, [u32; 3]>,
    sums: SpanMut<'a, Vec4>,
    stage: Stage,
    eye: Vec3,
    gap: f32,
    size: u32,
}

enum Pipeline {
    Queries(ComputePipeline<Trace<'static>>),
    Rays(RayPipeline<Trace<'static>>),
}

/// A picture in the making.
pub struct Tracer<'a> {
    device: &'a Device,
    model: &'a Model,
    scene: TopLevel,
    pipeline: Pipeline,
    sums: Buffer<Vec4>,
    stage: Stage,
    size: u32,
}

impl<'a> Tracer<'a> {
    /// Builds the acceleration structures.
    pub fn new(device: &'a Device, model: &'a Model, stage: Stage, size: u32, mode: Mode) -> halcyte::Result<Self> {
        let floor =
            device.buffer_from(&[Vec3::new(-2.0, 0.0, -1.0), Vec3::new(0.0, 0.0, 2.0), Vec3::new(2.0, 0.0, -1.0)])?;
        let lists =
            [[Triangles::new(model.vertices.span()).indices(model.indices.span())], [Triangles::new(floor.span())]];
        let bottoms = device.compact_bottom_levels(
            &device.create_bottom_levels(&lists.each_ref().map(|list| BottomLevelDesc::new(list)))?,
        )?;
        let under = Mat4::from_translation(model.bounds.center().with_y(model.bounds.min.y));
        let under = under * Mat4::from_scale(Vec3::splat(200.0 * model.bounds.radius()));
        // A query tells the floor by its id, and the pipeline by its hit group.
        let floor = RayInstance::new(&bottoms[1]).transform(under.to_cols_array_2d()).id(1).hit_group(1);
        let instances = [RayInstance::new(&bottoms[0]), floor];
        // The top level keeps the bottom levels alive, and they need none of the buffers that they were built from.
        let scene = device.create_top_level(&TopLevelDesc::new(&instances).label("scene"))?;

        let shader = device.load_shader(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/path_tracer.slang"))?;
        let pipeline = match mode {
            Mode::Queries => Pipeline::Queries(device.compute_pipeline::<Trace>(&shader, "sample")?),
            Mode::Pipeline => {
                let desc = RayPipelineDesc::new(&shader, "generate")
                    .miss("missAll")
                    .miss("reachSun")
                    .hit_group(HitGroup::triangles().closest_hit(0, "hitModel"))
                    .hit_group(HitGroup::triangles().closest_hit(0, "hitFloor"));
                Pipeline::Rays(device.create_ray_pipeline::<Trace>(&desc)?)
            }
        };
        Ok(Self { device, model, scene, pipeline, sums: device.buffer((size * size) as usize)?, stage, size })
    }

    /// Adds samples to each pixel, and gives the mean of all so far, in linear light.
    pub fn refine(&self, samples: u32) -> halcyte::Result<Vec<Vec3>> {
        let (eye, to_clip) = self.model.camera(DISTANCE);
        let trace = Trace {
            from_clip: to_clip.inverse(),
            scene: &self.scene,
            surfaces: self.model.surfaces(),
            triangles: self.model.indices.span().cast()?,
            sums: self.sums.span_mut(),
            stage: self.stage,
            eye,
            gap: 1e-3 * self.model.bounds.radius(),
            size: self.size,
        };
        let mut encoder = self.device.encoder()?;
        for _ in 0..samples {
            match &self.pipeline {
                Pipeline::Queries(pipeline) => encoder.dispatch_threads(pipeline, &trace, [self.size, self.size, 1])?,
                Pipeline::Rays(pipeline) => encoder.trace_rays(pipeline, &trace, [self.size, self.size, 1])?,
            }
        }
        encoder.submit()?;
        Ok(self.sums.read()?.into_iter().map(|sum| sum.truncate() / sum.w).collect())
    }
}

fn main() -> std::process::ExitCode {
    examples::run_with(&DeviceDesc::default().with(Features::RAY_TRACING_PIPELINES), |device| {
        let model = Model::from_command_line(device)?;
        let (sky, sun) = (Vec3::new(0.45, 0.55, 0.7), Vec3::new(2.6, 2.3, 1.9));
        let stage = Stage { sky, sun, to_sun: Vec3::new(-2.0, 6.0, 3.0) / 7.0, floor_color: 0.6 };
        let mode = match std::env::var("RAYS").ok().as_deref() {
            Some("queries") => Mode::Queries,
            None if device.info().features.contains(Features::RAY_QUERIES) => Mode::Queries,
            Some("pipeline") | None => Mode::Pipeline,
            Some(other) => return Err(format!("RAYS is {other:?}, and must be `queries` or `pipeline`").into()),
        };
        let (tracer, mut total) = (Tracer::new(device, &model, stage, 512, mode)?, 0);
        for samples in [1, 3, 12, 16, 32] {
            let encode = |linear: &Vec3| (255.0 * linear.powf(1.0 / 2.2)).extend(255.0).as_u8vec4().to_array();
            let rgba: Vec<u8> = tracer.refine(samples)?.iter().flat_map(encode).collect();
            total += samples;
            print!("{total} samples. ");
            examples::save("path_tracer.png", [512; 2], &rgba)?;
        }
        Ok(())
    })
}
