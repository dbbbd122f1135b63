//! What `--unlit` should show, worked out with rays on the CPU. It shares no code with the viewer: even the file is
//! read by another library.

use std::path::Path;

use base64::Engine;
use glam::{Mat4, Vec2, Vec3, Vec4};
use gltf::material::AlphaMode;
use image::{RgbImage, RgbaImage};

use crate::{BACKGROUND, decode_srgb, encode_srgb};

/// Rays along each side of a pixel.
pub const RAYS: u32 = 3;

struct Triangle {
    corners: [Vec3; 3],
    uv: [Vec2; 3],
    material: usize,
}

pub struct Scene {
    document: gltf::Document,
    /// Each material's base colour texture.
    textures: Vec<Option<RgbaImage>>,
    triangles: Vec<Triangle>,
}

impl Scene {
    /// Reads the rest pose. It knows only what the shared models use.
    pub fn read(path: &Path) -> Self {
        let gltf::Gltf { document, blob } = gltf::Gltf::open(path).unwrap();
        let fetch = |uri: &str| match uri.split_once(";base64,") {
            Some((_, data)) => base64::engine::general_purpose::STANDARD.decode(data).unwrap(),
            None => std::fs::read(path.with_file_name(uri)).unwrap(),
        };
        let buffer = |buffer: gltf::Buffer| match buffer.source() {
            gltf::buffer::Source::Bin => blob.clone().unwrap(),
            gltf::buffer::Source::Uri(uri) => fetch(uri),
        };
        let buffers: Vec<_> = document.buffers().map(buffer).collect();
        let data = |buffer: gltf::Buffer| Some(&buffers[buffer.index()][..]);
        let texture = |material: gltf::Material| {
            let bytes = match material.pbr_metallic_roughness().base_color_texture()?.texture().source().source() {
                gltf::image::Source::View { view, .. } => data(view.buffer())?[view.offset()..][..view.length()].into(),
                gltf::image::Source::Uri { uri, .. } => fetch(uri),
            };
            Some(image::load_from_memory(&bytes).unwrap().into_rgba8())
        };
        let textures = document.materials().map(texture).collect();

        let mut triangles = Vec::new();
        for node in document.nodes() {
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
                let reader = primitive.reader(data);
                let points = reader.read_positions().unwrap().map(Vec3::from);
                let points: Vec<Vec3> = if let Some(skin) = node.skin() {
                    let binds = skin.reader(data).read_inverse_bind_matrices().unwrap();
                    let bind = |(joint, bind)| world(&document, &joint) * Mat4::from_cols_array_2d(&bind);
                    let joints: Vec<_> = skin.joints().zip(binds).map(bind).collect();
                    let pulls =
                        reader.read_joints(0).unwrap().into_u16().zip(reader.read_weights(0).unwrap().into_f32());
                    let blend =
                        |(j, w): ([u16; 4], [f32; 4])| (0..4).map(|i| joints[j[i] as usize] * w[i]).sum::<Mat4>();
                    points.zip(pulls.map(blend)).map(|(point, matrix)| matrix.transform_point3(point)).collect()
                } else {
                    let matrix = world(&document, &node);
                    points.map(|point| matrix.transform_point3(point)).collect()
                };
                let uv: Vec<_> = reader.read_tex_coords(0).unwrap().into_f32().map(Vec2::from).collect();
                let indices: Vec<_> = match reader.read_indices() {
                    Some(indices) => indices.into_u32().map(|index| index as usize).collect(),
                    None => (0..points.len()).collect(),
                };
                triangles.extend(indices.as_chunks::<3>().0.iter().map(|face| Triangle {
                    corners: face.map(|index| points[index]),
                    uv: face.map(|index| uv[index]),
                    material: primitive.material().index().unwrap(),
                }));
            }
        }
        Self { document, textures, triangles }
    }

    /// The documented camera: 35° high, on +Z, with 8% to spare around the front of the model's box.
    fn eye(&self, tan: Vec2) -> Vec3 {
        let corners = || self.triangles.iter().flat_map(|triangle| triangle.corners);
        let (low, high) = (corners().reduce(Vec3::min).unwrap(), corners().reduce(Vec3::max).unwrap());
        let back = 1.08 * ((high - low).truncate() / 2.0 / tan).max_element();
        ((low + high) / 2.0).with_z(high.z + back)
    }

    pub fn picture(&self, width: u32, height: u32) -> RgbImage {
        let grid = Vec2::new((width * RAYS) as f32, (height * RAYS) as f32);
        let tan = Vec2::new(grid.x / grid.y, 1.0) * 17.5f32.to_radians().tan();
        let (eye, flip) = (self.eye(tan), Vec2::new(1.0, -1.0));
        let materials: Vec<_> = self.document.materials().collect();

        // Each triangle meets only the rays inside the rectangle that it covers.
        let mut hits = vec![Vec::new(); (width * height * RAYS * RAYS) as usize];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.corners.map(|corner| corner - eye);
            let [p, q, r] =
                [a, b, c].map(|corner| (corner.truncate() / -corner.z / tan * flip + 1.0) / 2.0 * grid - 0.5);
            let (low, high) = (p.min(q).min(r).ceil().as_uvec2(), p.max(q).max(r).min(grid - 1.0).as_uvec2());
            for (x, y) in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| (x, y))) {
                let ray = (((Vec2::new(x as f32, y as f32) + 0.5) / grid * 2.0 - 1.0) * flip * tan).extend(-1.0);
                // The volumes between the ray and each edge are barycentric weights, all negative from the front.
                let volumes = Vec3::new(ray.dot(b.cross(c - b)), ray.dot(c.cross(a - c)), ray.dot(a.cross(b - a)));
                let back = volumes.min_element() > 0.0 && materials[triangle.material].double_sided();
                if volumes.max_element() < 0.0 || back {
                    let w = volumes / volumes.element_sum();
                    let uv = w.x * triangle.uv[0] + w.y * triangle.uv[1] + w.z * triangle.uv[2];
                    hits[(y * width * RAYS + x) as usize].push((
                        w.dot(Vec3::new(a.z, b.z, c.z)),
                        uv,
                        triangle.material,
                    ));
                }
            }
        }

        RgbImage::from_fn(width, height, |x, y| {
            let mut sum = Vec3::ZERO;
            for ray in 0..RAYS * RAYS {
                let hits = &mut hits[((y * RAYS + ray / RAYS) * width * RAYS + x * RAYS + ray % RAYS) as usize];
                hits.sort_by(|a, b| a.0.total_cmp(&b.0));
                sum += hits.iter().fold(Vec3::from(BACKGROUND.map(decode_srgb)), |behind, &(_, uv, material)| {
                    let color = self.base_color(&materials[material], uv);
                    let blended = materials[material].alpha_mode() == AlphaMode::Blend;
                    behind.lerp(color.truncate(), if blended { color.w } else { 1.0 })
                });
            }
            (sum / (RAYS * RAYS) as f32).to_array().map(encode_srgb).into()
        })
    }

    fn base_color(&self, material: &gltf::Material, uv: Vec2) -> Vec4 {
        let texel = self.textures[material.index().unwrap()].as_ref().map_or([255; 4], |image| {
            let at = (uv.rem_euclid(Vec2::ONE) * Vec2::new(image.width() as f32, image.height() as f32)).as_uvec2();
            image[(at.x % image.width(), at.y % image.height())].0
        });
        let color = Vec3::from([texel[0], texel[1], texel[2]].map(decode_srgb)).extend(f32::from(texel[3]) / 255.0);
        color * Vec4::from(material.pbr_metallic_roughness().base_color_factor())
    }
}

fn world(document: &gltf::Document, node: &gltf::Node) -> Mat4 {
    let parent = document.nodes().find(|parent| parent.children().any(|child| child.index() == node.index()));
    parent.map_or(Mat4::IDENTITY, |parent| world(document, &parent))
        * Mat4::from_cols_array_2d(&node.transform().matrix())
}
