//! What takes several frames, or a device that lacks something, on small scenes of boxes.

use glam::{Mat4, Quat, Vec2, Vec3, vec3};
use halcyte::{Device, DeviceDesc, Features, Format, Texture, TextureDesc};
use halcyte_gltf::{Material, Mesh, Model, Primitive, Transform, Vertex};
use halcyte_testing::{gpu, gpu_with};

use super::{Renderer, Settings};
use crate::camera::Camera;
use crate::stage::{Lights, Stage};

const FRONT: Camera = Camera { target: Vec3::ZERO, distance: 4.0, yaw: 0.0, pitch: 0.0 };

/// No effect reaches from one pixel to another, and there is one sample.
const PLAIN: Settings = Settings { occlusion: false, bloom: false, temporal: false, ..Settings::new(false) };
const TEMPORAL: Settings = Settings { temporal: true, shadows: false, ..PLAIN };

/// A cube from -1 to 1.
fn cube() -> Primitive {
    let mut cube = Primitive::default();
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let [normal, u, v] = [Vec3::AXES[axis] * sign, Vec3::AXES[(axis + 1) % 3] * sign, Vec3::AXES[(axis + 2) % 3]];
        cube.indices.extend([0, 1, 3, 0, 3, 2].map(|corner| cube.vertices.len() as u32 + corner));
        cube.vertices.extend([-u - v, u - v, v - u, u + v].map(|at| Vertex::new((normal + at).into(), normal.into())));
    }
    cube
}

/// A box with this middle, these half sides and this colour.
type Block = (Vec3, Vec3, Vec3);

fn sunlight() -> Lights {
    Lights { sun_direction: vec3(-0.6, 0.64, 0.48), sun_color: Vec3::splat(2.5), ..Lights::default() }
}

struct Rig {
    device: Device,
    stage: Stage,
    renderer: Renderer,
    pose: Vec<Mat4>,
    target: Texture,
}

impl Rig {
    fn new(device: &Device, size: [u32; 2], lights: Lights, blocks: &[Block]) -> Self {
        let mut model = Model::default();
        for (index, &(middle, half, color)) in blocks.iter().enumerate() {
            let base_color = color.extend(1.0).into();
            model.materials.push(Material { base_color, metallic: 0.0, roughness: 1.0, ..Material::default() });
            model.meshes.push(Mesh { primitives: vec![Primitive { material: index, ..cube() }] });
            model.add_node(None, Transform::Parts(half, Quat::IDENTITY, middle), Some(index));
        }
        let stage = Stage::composed("blocks", model, lights, FRONT, 3.0, 0.02);
        let renderer = Renderer::new(device, &stage, Format::Rgba8Unorm, None).unwrap();
        Self { device: device.clone(), pose: stage.pose(None, 0.0), stage, renderer, target: target(device, size) }
    }

    /// The last of some frames.
    fn draw(&mut self, camera: Camera, settings: Settings, frames: u32) -> Vec<[u8; 4]> {
        (0..frames).for_each(|_| self.renderer.draw(&self.stage, &self.pose, &camera, settings, &self.target).unwrap());
        self.target.read().unwrap()
    }

    fn shown(&mut self) -> u32 {
        self.device.wait_idle().unwrap();
        self.renderer.shown().unwrap().unwrap().0
    }

    /// The mean light of 8 × 8 samples in each pixel.
    fn supersampled(&mut self, camera: Camera) -> Vec<[u8; 4]> {
        let (width, height) = (self.target.width(), self.target.height());
        let small = std::mem::replace(&mut self.target, target(&self.device, [8 * width, 8 * height]));
        let large = self.draw(camera, Settings { temporal: false, ..TEMPORAL }, 1);
        self.target = small;
        let mean = |pixel: u32, channel: usize| {
            let sample =
                |i: u32| large[(8 * width * (8 * (pixel / width) + i / 8) + 8 * (pixel % width) + i % 8) as usize];
            let light = (0..64).map(|i| (f32::from(sample(i)[channel]) / 255.0).powf(2.2)).sum::<f32>() / 64.0;
            (255.0 * light.powf(2.2f32.recip())).round() as u8
        };
        (0..width * height).map(|pixel| [0, 1, 2, 3].map(|channel| mean(pixel, channel))).collect()
    }

    /// The green of the pixel that shows a point.
    fn green_at(&self, picture: &[[u8; 4]], camera: Camera, point: Vec3) -> u8 {
        let size = [self.target.width(), self.target.height()];
        let clip = camera.world_to_clip(size).project_point3(point);
        assert!(clip.x.abs() < 1.0 && clip.y.abs() < 1.0, "{point} is out of view");
        let pixel = (Vec2::new(1.0 + clip.x, 1.0 - clip.y) / 2.0 * Vec2::from(size.map(|side| side as f32))).as_uvec2();
        picture[(pixel.y * size[0] + pixel.x) as usize][1]
    }
}

fn target(device: &Device, [width, height]: [u32; 2]) -> Texture {
    device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, width, height).attachment()).unwrap()
}

/// The root of the mean squared difference of the channels.
fn error(a: &[[u8; 4]], b: &[[u8; 4]]) -> f32 {
    let squares = a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| f32::from(a.abs_diff(*b)).powi(2));
    (squares.sum::<f32>() / (3 * a.len()) as f32).sqrt()
}

/// This device, and one without what the viewer can do without.
fn devices() -> [halcyte_testing::TestDevice; 2] {
    let lacks = Features::LAYERED_RENDERING | Features::SAMPLER_MIN_MAX;
    [gpu(), gpu_with(&DeviceDesc::default().without(lacks), |device| device)]
}

#[test]
fn culling_removes_what_is_hidden_and_never_changes_the_picture() {
    let (small, red) = (Vec3::splat(0.05), vec3(1.0, 0.1, 0.1));
    // Two walls with a slit of a pixel or two between them.
    let mut blocks = [-0.915, 0.915].map(|x| (vec3(x, 0.0, 0.5), vec3(0.9, 2.0, 0.001), Vec3::ONE)).to_vec();
    // Sixteen behind them, one behind the slit, one in front, one that they cut, and one behind the camera.
    let places = [-0.9, -0.5, 0.5, 0.9];
    blocks.extend(places.iter().flat_map(|&x| places.map(|y| (vec3(x, y, -0.5), small, red))));
    blocks.extend(
        [[0.0, 0.0, -0.5], [0.5, 0.0, 1.0], [-0.5, 0.0, 0.48], [0.0, 0.0, 9.0]].map(|at| (at.into(), small, red)),
    );
    // One so large that it is tested against a mip which spans several workgroups' tiles.
    blocks.push((vec3(1.3, 0.0, -1.0), vec3(0.5, 1.8, 0.1), red));
    for device in devices() {
        let mut rig = Rig::new(&device, [131, 75], sunlight(), &blocks);
        let all = Settings { culling: false, shadows: false, occlusion: true, ..PLAIN };
        let culled = Settings { culling: true, ..all };
        let whole = rig.draw(FRONT, all, 1);
        assert_eq!(rig.shown(), 23);
        assert!(rig.draw(FRONT, culled, 2) == whole);
        assert_eq!(rig.shown(), 5);

        // In the very frame in which the camera jumps, or a wall does.
        let behind = Camera { yaw: 2.5, pitch: 0.4, ..FRONT };
        for (camera, slide) in [(behind, 0.0), (FRONT, 1.0), (Camera { distance: 0.7, ..FRONT }, 0.0)] {
            rig.pose = rig.stage.pose(None, 0.0);
            rig.draw(FRONT, culled, 2);
            rig.pose[0].w_axis.x -= slide;
            let first = rig.draw(camera, culled, 1);
            assert!(first != whole && first == rig.draw(camera, all, 1), "{camera:?}");
        }

        (rig.pose, rig.target) = (rig.stage.pose(None, 0.0), target(&device, [600, 1100]));
        let tall = Camera { distance: 6.0, target: vec3(0.8, 0.0, 0.0), ..FRONT };
        let whole = rig.draw(tall, all, 1);
        rig.draw(tall, culled, 1);
        let with_it = rig.shown();
        // It now reaches the slit.
        rig.pose[22].x_axis.x = 1.6;
        assert!(rig.draw(tall, culled, 1) != whole);
        assert_eq!(rig.shown(), with_it + 1);
    }
}

/// Bars with slanted edges, before a wall.
fn fence(device: &Device) -> Rig {
    let bars = (-2..=2).map(|bar| (vec3(0.5 * bar as f32, 0.0, 0.3), vec3(0.1, 0.9, 0.02), vec3(0.9, 0.7, 0.2)));
    let blocks: Vec<_> = bars.chain([(Vec3::ZERO, vec3(9.0, 9.0, 0.01), vec3(0.1, 0.15, 0.3))]).collect();
    let mut rig = Rig::new(device, [64, 48], sunlight(), &blocks);
    rig.pose[..5].iter_mut().for_each(|bar| *bar = Mat4::from_rotation_z(0.3) * *bar);
    rig
}

#[test]
fn frames_converge_on_the_supersampled_picture_and_follow_what_moves() {
    let device = gpu();
    let mut rig = fence(&device);
    let ideal = rig.supersampled(FRONT);
    let [one, four, all] = [1, 3, 28].map(|more| error(&rig.draw(FRONT, TEMPORAL, more), &ideal));
    assert!(four < 0.6 * one && all < four && all < 0.3 * one, "{one} {four} {all}");
    assert!(rig.renderer.has_converged() && rig.draw(FRONT, TEMPORAL, 1) == rig.draw(FRONT, TEMPORAL, 1));

    // The camera pans, and then the bars slide, by over a pixel in each frame.
    let mut camera = FRONT;
    for (pan, slide) in [(0.07, 0.0), (0.0, 0.07)] {
        let frames = (0..12).map(|_| {
            camera.target.x += pan;
            rig.pose[..5].iter_mut().for_each(|bar| bar.w_axis.x += slide);
            rig.draw(camera, TEMPORAL, 1)
        });
        let (moving, ideal) = (frames.last().unwrap(), rig.supersampled(camera));
        let [moving, one] = [moving, rig.draw(camera, TEMPORAL, 1)].map(|picture| error(&picture, &ideal));
        assert!(moving < 0.7 * one, "{pan} {slide}: {moving} {one}");
    }
}

#[test]
fn a_cut_leaves_no_ghost() {
    let device = gpu();
    let (mut rig, other) = (fence(&device), Camera { yaw: 0.6, distance: 3.0, ..FRONT });
    let fresh = [1, 3].map(|more| rig.draw(other, TEMPORAL, more));
    rig.draw(FRONT, TEMPORAL, 8);
    rig.renderer.cut();
    assert!([1, 3].map(|more| rig.draw(other, TEMPORAL, more)) == fresh);
    rig.draw(FRONT, TEMPORAL, 8);
    assert!(rig.draw(other, TEMPORAL, 1) != fresh[0], "without the cut, the history shows");
}

#[test]
fn shadows_lie_where_rays_from_the_lights_say() {
    // Cubes above a floor, in each of the sun's cascades and on all sides of the lamp.
    let cubes =
        [[0.0, 0.1], [1.0, 0.3], [-0.9, -0.4], [0.3, -0.9], [-0.4, 1.0], [1.2, 1.6]].map(|[x, z]| vec3(x, 0.25, z));
    let floor = (Vec3::NEG_Y, vec3(2.9, 1.0, 2.9), Vec3::ONE);
    let blocks: Vec<_> = cubes.iter().map(|&at| (at, Vec3::splat(0.2), Vec3::ZERO)).chain([floor]).collect();
    // Whether a ray from the floor meets a cube whose faces are moved out by `margin`.
    let meets = |from: Vec3, toward: Vec3, margin: f32| {
        cubes.iter().any(|&cube| {
            let [a, b] = [-1.0, 1.0].map(|side| (cube + side * (0.2 + margin) - from) / toward);
            a.min(b).max_element() < a.max(b).min_element()
        })
    };
    let (lamp, camera) = (vec3(0.11, 0.9, 0.01), Camera { distance: 9.0, pitch: 1.5, ..FRONT });
    let glow = Lights { sun_color: Vec3::ZERO, glow_position: lamp, glow_color: Vec3::splat(8.0), ..sunlight() };
    for device in devices() {
        let mut rig = Rig::new(&device, [160, 160], glow, &blocks);
        for lights in [glow, sunlight()] {
            rig.stage.lights = lights;
            let [shaded, open] = [true, false].map(|shadows| rig.draw(camera, Settings { shadows, ..PLAIN }, 1));
            let mut counts = [0; 2];
            for point in (0..120 * 120).map(|at| vec3((at % 120 - 60) as f32, 0.0, (at / 120 - 60) as f32) * 0.04) {
                let to_light = if lights.glow_color == Vec3::ZERO { lights.sun_direction } else { lamp - point };
                // Edges are soft, and the filter's offset moves them.
                let [inside, near] = [-0.11, 0.11].map(|margin| meets(point, to_light, margin));
                if inside == near && !meets(point, camera.eye() - point, 0.04) {
                    let [shaded, open] = [&shaded, &open].map(|picture| rig.green_at(picture, camera, point));
                    let as_expected = if inside { shaded < open / 2 } else { shaded.abs_diff(open) <= 2 };
                    assert!(as_expected, "at {point}, which is in shadow: {inside}, there is {shaded} of {open}");
                    counts[usize::from(inside)] += 1;
                }
            }
            assert!(counts[0] > 3000 && counts[1] > 30, "{counts:?}");
        }
    }
}
