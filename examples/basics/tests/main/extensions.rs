//! The examples of mesh shaders and of rays.

use examples::model::{Model, rings};
use glam::Vec3;
use halcyte::{DeviceDesc, Features};
use halcyte_gltf as gltf;
use halcyte_layers::Null;
use halcyte_testing::{gpu, gpu_tracing, require, shared, validated};

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/meshlets.rs"]
mod meshlets;
#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/path_tracer.rs"]
mod path_tracer;

#[test]
fn each_example_names_the_feature_that_a_device_lacks() {
    let device = validated(Box::new(Null::new()), &Default::default(), |device| device);
    let model = Model::new(&device, &rings()).unwrap();
    let stage = path_tracer::Stage { sky: Vec3::ONE, sun: Vec3::ONE, to_sun: Vec3::Y, floor_color: 0.5 };
    let mesh = meshlets::Renderer::new(&device, &model).err().unwrap().to_string();
    let rays =
        path_tracer::Tracer::new(&device, &model, stage, 8, path_tracer::Mode::Queries).err().unwrap().to_string();
    assert!(mesh.contains("MESH_SHADERS") && rays.contains("RAY_QUERIES"), "{mesh}\n{rays}");
}

fn meshlets_match_the_ordinary_draw(model: &gltf::Model) {
    const SIZE: u32 = 192;
    let device = gpu();
    let model = Model::new(&device, model).unwrap();
    require(&device, Features::MESH_SHADERS);
    let renderer = meshlets::Renderer::new(&device, &model).unwrap();
    // From afar only the cones cull, and from close by the sides of the view do too.
    let [far, near] = [3.0, 1.0].map(|distance| {
        let [(ordinary, _), (picture, drawn)] =
            [false, true].map(|mesh| renderer.render(SIZE, distance, mesh).unwrap());
        let covered = ordinary.chunks(4).filter(|pixel| pixel[3] == 255).count();
        let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
        let different = ordinary.chunks(4).zip(picture.chunks(4)).filter(differs).count();
        // Meshlets reorder the triangles, which shows where two have the same depth.
        assert!(covered > 3000 && different <= covered / 2000, "{different} of {covered} pixels differ");
        drawn
    });
    assert!(0 < near && near < far && far < renderer.count(), "{near}, {far} of {}", renderer.count());
}

#[test]
fn culled_meshlets_of_the_rings_match_the_ordinary_draw_given_mesh_shaders() {
    meshlets_match_the_ordinary_draw(&rings());
}

#[test]
fn culled_meshlets_of_the_flight_helmet_match_the_ordinary_draw_given_shared_files_and_given_mesh_shaders() {
    meshlets_match_the_ordinary_draw(&gltf::load(shared("models/FlightHelmet/FlightHelmet.gltf")).unwrap());
}

/// A matte roof of 2 by 2 at a height of 1, and a speck that puts the floor at 0.
fn roof(color: [f32; 4]) -> gltf::Model {
    let corners = [[-1.0, 1.0, -1.0], [-1.0, 1.0, 1.0], [1.0, 1.0, 1.0], [1.0, 1.0, -1.0], [0.0; 3]];
    let vertices = corners.map(|position| gltf::Vertex::new(position, [0.0, 1.0, 0.0])).to_vec();
    let primitive = gltf::Primitive { vertices, indices: vec![0, 1, 2, 0, 2, 3, 4, 4, 4], ..Default::default() };
    let mut model = gltf::Model::default();
    model.meshes.push(gltf::Mesh { primitives: vec![primitive] });
    model.materials.push(gltf::Material { base_color: color, metallic: 0.0, ..Default::default() });
    model.add_node(None, gltf::Transform::Matrix(glam::Mat4::IDENTITY), Some(0));
    model
}

#[test]
fn the_path_tracer_converges_on_the_light_that_geometry_predicts_given_ray_queries() {
    converges(path_tracer::Mode::Queries, Features::RAY_QUERIES, Features::RAY_TRACING_PIPELINES);
}

#[test]
fn the_path_tracer_converges_on_the_light_that_geometry_predicts_given_ray_tracing_pipelines() {
    converges(path_tracer::Mode::Pipeline, Features::RAY_TRACING_PIPELINES, Features::RAY_QUERIES);
}

#[test]
fn the_path_tracers_modes_differ_by_less_than_noise_given_ray_queries_and_given_ray_tracing_pipelines() {
    let device = gpu_tracing(Features::empty(), &DeviceDesc::default(), |device| device);
    require(&device, Features::RAY_QUERIES | Features::RAY_TRACING_PIPELINES);
    let model = Model::new(&device, &rings()).unwrap();
    let stage = path_tracer::Stage { sky: Vec3::ONE, sun: Vec3::splat(3.0), to_sun: Vec3::Y, floor_color: 0.5 };
    let [queries, pipeline] = [path_tracer::Mode::Queries, path_tracer::Mode::Pipeline]
        .map(|mode| path_tracer::Tracer::new(&device, &model, stage, 64, mode).unwrap());
    let distance = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).sum::<f32>() / a.len() as f32;
    // Both draw the same random numbers, so only rounding can send a path another way. More samples show the noise.
    let [first, other, longer] = [&queries, &pipeline, &queries].map(|tracer| tracer.refine(8).unwrap());
    let (between, noise) = (distance(&first, &other), distance(&first, &longer));
    assert!(noise > 0.01 && between < noise / 10.0, "the modes differ by {between}, and the noise is {noise}");
}

/// On a device that has the mode's feature, and not the `other`.
fn converges(mode: path_tracer::Mode, feature: Features, other: Features) {
    const SIZE: u32 = 48;
    let device = gpu_tracing(other, &DeviceDesc::default(), |device| device);
    // The roof gives back no red, so in red the floor is lit by the sun and the open sky alone.
    let model = Model::new(&device, &roof([0.0, 0.25, 0.5, 1.0])).unwrap();
    let stage = path_tracer::Stage {
        sky: Vec3::ONE,
        sun: Vec3::splat(3.0),
        to_sun: Vec3::new(0.0, 0.8, -0.6),
        floor_color: 0.5,
    };
    require(&device, feature);
    let tracer = path_tracer::Tracer::new(&device, &model, stage, SIZE, mode).unwrap();
    let sunlight = 3.0 * 0.8 / std::f32::consts::PI;
    let (eye, to_clip) = model.camera(path_tracer::DISTANCE);
    let on_plane = |pixel: u32, height: f32| {
        let [x, y] = [pixel % SIZE, pixel / SIZE].map(|at| (2.0 * at as f32 + 1.0) / SIZE as f32 - 1.0);
        let direction = to_clip.inverse().project_point3(Vec3::new(x, -y, 0.5)) - eye;
        (direction.y < -0.01).then(|| eye + direction * (height - eye.y) / direction.y)
    };
    let from_middle = |point: Vec3| point.x.abs().max(point.z.abs());
    // The share of the sky that the roof hides from a point of the floor, summed over 400 patches.
    let hidden = |point: Vec3| {
        let patch = |index: u32| Vec3::new((index % 20) as f32 / 10.0 - 0.95, 1.0, (index / 20) as f32 / 10.0 - 0.95);
        (0..400).map(|index| 0.01 / std::f32::consts::PI / patch(index).distance_squared(point).powi(2)).sum::<f32>()
    };
    let (mut roof, mut floor, mut shaded) = (Vec::new(), Vec::new(), 0);
    for pixel in 0..SIZE * SIZE {
        let (Some(high), Some(low)) = (on_plane(pixel, 1.0), on_plane(pixel, 0.0)) else { continue };
        let shadow = from_middle(low + stage.to_sun / stage.to_sun.y);
        if from_middle(high) < 0.7 {
            roof.push(pixel as usize);
        } else if from_middle(high) > 1.3 && from_middle(low) < 3.0 && (shadow - 1.0).abs() > 0.25 {
            shaded += u32::from(shadow < 1.0);
            floor.push((pixel as usize, 0.5 * (1.0 - hidden(low) + if shadow < 1.0 { 0.0 } else { sunlight })));
        }
    }
    assert!(roof.len() > 30 && shaded > 30 && floor.len() > 300, "{} {shaded} {}", roof.len(), floor.len());

    let [early, late] = [2, 62].map(|samples| {
        let picture = tracer.refine(samples).unwrap();
        let lit = Vec3::new(0.0, 0.25, 0.5) * (1.0 + sunlight);
        assert!(roof.iter().all(|&pixel| picture[pixel].abs_diff_eq(lit, 0.02)));
        floor.iter().map(|&(pixel, red)| (picture[pixel].x - red).abs()).sum::<f32>() / floor.len() as f32
    });
    assert!(late < 0.025 && late < early / 3.0, "the mean error went from {early} to {late}");
}
