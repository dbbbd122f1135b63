//! A glTF model as one mesh in world space, on the host and on the GPU. `examples/model.slang` is the shaders' side.

use std::f32::consts::TAU;

use glam::{Mat4, Vec2, Vec3};
use halcyte::{
    AddressMode, Args, Buffer, Data, Device, Format, Sampler, SamplerDesc, Span, Texture, TextureDesc, TextureRef,
};
use halcyte_gltf::{self as gltf, Bounds};

/// A vertex in world space.
#[derive(Clone, Copy, Data)]
#[repr(C)]
pub struct Vertex {
    /// Where it is.
    pub position: Vec3,
    normal: Vec3,
    uv: Vec2,
    material: u32,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Material {
    color: Vec3,
    metallic: f32,
    texture: TextureRef,
}

/// The model, as a field of a shader's arguments.
#[derive(Args)]
pub struct Surfaces<'a> {
    vertices: Span<'a, Vertex>,
    materials: Span<'a, Material>,
    sampler: Sampler,
}

/// Every triangle of a model in its rest pose, with its base colours.
pub struct Model {
    /// The position of each vertex.
    pub positions: Vec<Vec3>,
    /// Three for each triangle.
    pub triangles: Vec<u32>,
    /// The vertices, on the GPU.
    pub vertices: Buffer<Vertex>,
    /// The triangles, on the GPU.
    pub indices: Buffer<u32>,
    /// The box around it.
    pub bounds: Bounds,
    materials: Buffer<Material>,
    sampler: Sampler,
    /// A stored reference keeps nothing alive.
    _textures: Vec<Texture>,
}

impl Model {
    /// The file that the program's first argument names, or else [`rings`].
    pub fn from_command_line(device: &Device) -> crate::Result<Self> {
        Self::new(device, &std::env::args_os().nth(1).map_or_else(|| Ok(rings()), gltf::load)?)
    }

    /// Uploads a model.
    pub fn new(device: &Device, model: &gltf::Model) -> crate::Result<Self> {
        let (pose, mut vertices, mut triangles) = (model.rest_pose(), Vec::new(), Vec::new());
        for (node, primitive) in model.instances().filter(|(_, part)| part.topology == gltf::Topology::Triangles) {
            triangles.extend(primitive.indices.iter().map(|index| index + vertices.len() as u32));
            let turn = pose[node].inverse().transpose();
            for (vertex, position) in primitive.vertices.iter().zip(model.world_positions(node, primitive, &pose)) {
                let normal = turn.transform_vector3(vertex.normal.into()).normalize_or(Vec3::Y);
                vertices.push(Vertex {
                    position,
                    normal,
                    uv: vertex.uv[0].into(),
                    material: primitive.material as u32,
                });
            }
        }
        let (mut materials, mut textures) = (Vec::new(), Vec::new());
        let white = gltf::Image { width: 1, height: 1, rgba: vec![255; 4] };
        for material in &model.materials {
            let image = material.base_color_texture.map_or(&white, |texture| &model.images[texture.image]);
            let desc = TextureDesc::d2(Format::Rgba8UnormSrgb, image.width, image.height).refs();
            let texture = device.create_texture_from(&desc, &image.rgba)?;
            // A factor that scales a texture, which is not read here, says nothing alone.
            let metallic = if material.metallic_roughness_texture.is_some() { 0.0 } else { material.metallic };
            materials.push(Material {
                color: Vec3::from_slice(&material.base_color),
                metallic,
                texture: texture.to_ref()?,
            });
            textures.push(texture);
        }
        Ok(Self {
            positions: vertices.iter().map(|vertex| vertex.position).collect(),
            vertices: device.buffer_from(&vertices)?,
            indices: device.buffer_from(&triangles)?,
            bounds: Bounds::of(triangles.iter().map(|&index| vertices[index as usize].position))
                .ok_or("the model has no triangles")?,
            triangles,
            materials: device.buffer_from(&materials)?,
            sampler: device.create_sampler(&SamplerDesc::default().address_mode(AddressMode::Repeat))?,
            _textures: textures,
        })
    }

    /// The model for a shader.
    pub fn surfaces(&self) -> Surfaces<'_> {
        Surfaces { vertices: self.vertices.span(), materials: self.materials.span(), sampler: self.sampler }
    }

    /// A square view of the model from the front and above, at a distance in radii: the eye, and the matrix to clip space.
    pub fn camera(&self, distance: f32) -> (Vec3, Mat4) {
        let (center, radius) = (self.bounds.center(), self.bounds.radius());
        let eye = center + distance * radius * Vec3::new(0.45, 0.35, 1.0).normalize();
        (eye, Mat4::perspective_rh(0.7, 1.0, 0.05 * radius, 10.0 * radius) * Mat4::look_at_rh(eye, center, Vec3::Y))
    }
}

/// Three rings at right angles, one of them of metal.
pub fn rings() -> gltf::Model {
    const AROUND: u32 = 96;
    const ACROSS: u32 = 24;
    let mut model = gltf::Model::default();
    let looks = [([0.8, 0.15, 0.1, 1.0], 0.0), ([0.95, 0.75, 0.35, 1.0], 1.0), ([0.1, 0.35, 0.75, 1.0], 0.0)];
    for (material, (base_color, metallic)) in looks.into_iter().enumerate() {
        let [axis, x, y] = [0, 1, 2].map(|turn| Vec3::AXES[(material + turn) % 3]);
        let vertex = |index: u32| {
            let around = Vec2::from_angle(TAU * (index / ACROSS) as f32 / AROUND as f32);
            let across = Vec2::from_angle(TAU * (index % ACROSS) as f32 / ACROSS as f32);
            let out = around.x * x + around.y * y;
            let normal = across.x * out + across.y * axis;
            gltf::Vertex::new(((1.0 - 0.29 * material as f32) * out + 0.14 * normal).into(), normal.into())
        };
        let corner = |cell: u32, (i, j): (u32, u32)| (cell / ACROSS + i) % AROUND * ACROSS + (cell + j) % ACROSS;
        let quad = |cell| [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)].map(|step| corner(cell, step));
        let (vertices, indices) =
            ((0..AROUND * ACROSS).map(vertex).collect(), (0..AROUND * ACROSS).flat_map(quad).collect());
        let primitives = vec![gltf::Primitive { vertices, indices, material, ..Default::default() }];
        model.meshes.push(gltf::Mesh { primitives });
        model.materials.push(gltf::Material { base_color, metallic, ..Default::default() });
        model.add_node(None, gltf::Transform::Matrix(Mat4::IDENTITY), Some(material));
    }
    model
}
