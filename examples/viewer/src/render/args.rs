//! The shaders' structs. Creating a pipeline checks each against its twin in `shaders/`.

use glam::{Mat4, Vec2, Vec3};
use halcyte::{Args, ComparisonSampler, Data, Sampler, Span, Texture2D, Texture2DMs, TextureRef};
use halcyte_gltf::{Influence, Vertex};

use crate::stage::Lights;

#[derive(Clone, Copy, Default, Data)]
#[repr(C)]
pub struct Map {
    pub texture: TextureRef,
    pub transform: [[f32; 2]; 3],
    pub uv_set: u32,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
pub struct Material {
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub specular: [f32; 3],
    pub specular_glossiness: u32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub alpha_cutoff: f32,
    pub transmission: f32,
    pub blended: u32,
    pub unlit: u32,
    pub base_color_map: Map,
    pub metallic_roughness_map: Map,
    pub normal_map: Map,
    pub occlusion_map: Map,
    pub emissive_map: Map,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
pub struct View {
    pub world_to_clip: [[f32; 4]; 4],
    pub world_to_shadow: [[f32; 4]; 4],
    pub eye: Vec3,
    pub rays: [Vec3; 3],
    pub pixel: Vec2,
    pub floor_height: f32,
    pub shadow_texel: Vec2,
    pub lights: Lights,
}

#[derive(Args)]
pub struct Object<'a> {
    pub vertices: Span<'a, Vertex>,
    pub influences: Span<'a, Influence>,
    pub ends: Span<'a, u32>,
    pub ends_each: u32,
    pub matrices: Span<'a, Mat4>,
    pub materials: Span<'a, Material>,
    pub material: u32,
    pub handedness: f32,
    pub base_color_sampler: Sampler,
}

#[derive(Args)]
pub struct Flat<'a> {
    pub object: Object<'a>,
    pub view: Span<'a, View>,
    pub from_sun: u32,
}

#[derive(Clone, Copy, Args)]
pub struct Shade<'a> {
    pub view: Span<'a, View>,
    pub shadows: Texture2D<'a>,
    pub shadow_sampler: ComparisonSampler,
    pub occlusion: Texture2D<'a>,
}

#[derive(Args)]
pub struct Lit<'a> {
    pub object: Object<'a>,
    pub shade: Shade<'a>,
    pub metallic_roughness_sampler: Sampler,
    pub normal_sampler: Sampler,
    pub occlusion_sampler: Sampler,
    pub emissive_sampler: Sampler,
}

#[derive(Args)]
pub struct Occlusion<'a> {
    pub depth: Texture2D<'a>,
    pub noisy: Texture2D<'a>,
    pub size: [u32; 2],
    pub tan_half_view: Vec2,
    pub near: f32,
    pub radius: f32,
}

#[derive(Args)]
pub struct Blur<'a> {
    pub source: Texture2D<'a>,
    pub sampler: Sampler,
    pub texel: Vec2,
}

#[derive(Args)]
pub struct Encode<'a> {
    pub scene: Texture2DMs<'a>,
}

#[derive(Args)]
pub struct Tone<'a> {
    pub scene: Texture2DMs<'a>,
    pub bloom: Texture2D<'a>,
    pub sampler: Sampler,
    pub bloom_share: f32,
    pub exposure: f32,
}
