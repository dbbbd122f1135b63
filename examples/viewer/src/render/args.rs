//! The shaders' structs. Creating a pipeline checks each against its twin in `shaders/`.

use glam::{Mat4, Vec2, Vec3};
use halcyte::{
    Args, ComparisonSampler, Data, DrawIndexed, RwTexture2D, Sampler, Span, SpanMut, Texture2D, Texture2DMs,
    TextureRef, WTexture2D, shape,
};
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
    pub world_to_previous: [[f32; 4]; 4],
    pub eye: Vec3,
    pub rays: [Vec3; 3],
    pub pixel: Vec2,
    pub floor_height: f32,
    pub mip_bias: f32,
    pub turn: f32,
    pub lights: Lights,
}

#[derive(Clone, Copy, Default, Data)]
#[repr(C)]
pub struct ShadowView {
    pub world_to_map: [[f32; 4]; 4],
    pub map: TextureRef<shape::D2Array>,
    pub layer: u32,
    pub reach: f32,
    pub fade: f32,
    pub texel: Vec2,
}

#[derive(Clone, Copy, Default, Data)]
#[repr(C)]
pub struct Candidate {
    pub low: Vec3,
    pub high: Vec3,
    pub first_index: u32,
    pub index_count: u32,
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
}

#[derive(Args)]
pub struct Caster<'a> {
    pub object: Object<'a>,
    pub views: Span<'a, ShadowView>,
    pub layers: u32,
}

#[derive(Args)]
pub struct Moving<'a> {
    pub object: Object<'a>,
    pub view: Span<'a, View>,
    pub previous_matrices: Span<'a, Mat4>,
}

#[derive(Clone, Copy, Args)]
pub struct Shade<'a> {
    pub view: Span<'a, View>,
    pub sun_views: Span<'a, ShadowView>,
    pub glow_views: Span<'a, ShadowView>,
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
    pub turn: f32,
}

#[derive(Args)]
pub struct FirstPhase<'a> {
    pub candidates: Span<'a, Candidate>,
    pub was_visible: Span<'a, u32>,
    pub draws: SpanMut<'a, DrawIndexed>,
}

#[derive(Args)]
pub struct Pyramid<'a> {
    pub depth: Texture2D<'a>,
    pub sampler: Sampler,
    pub samples_minimum: u32,
    pub mip_count: u32,
    pub size: [u32; 2],
    /// Enough for a picture of 32,768 pixels a side. The last mip fills the rest.
    pub mips: [RwTexture2D<'a>; 15],
    pub finished: SpanMut<'a, u32>,
}

#[derive(Args)]
pub struct SecondPhase<'a> {
    pub world_to_clip: Mat4,
    pub candidates: Span<'a, Candidate>,
    pub was_visible: Span<'a, u32>,
    pub visible: SpanMut<'a, u32>,
    pub late: SpanMut<'a, DrawIndexed>,
    pub shown: SpanMut<'a, DrawIndexed>,
    pub count: SpanMut<'a, u32>,
    pub pyramid: Texture2D<'a>,
    pub size: [u32; 2],
    pub enabled: u32,
}

#[derive(Args)]
pub struct Resolve<'a> {
    pub clip_to_previous: Mat4,
    pub light: Texture2D<'a>,
    pub depth: Texture2D<'a>,
    pub motion: Texture2D<'a>,
    pub history: Texture2D<'a>,
    pub target: WTexture2D<'a>,
    pub sampler: Sampler,
    pub size: [u32; 2],
    pub weights: Vec2,
    pub moved: u32,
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
    pub scene: Texture2D<'a>,
    pub bloom: Texture2D<'a>,
    pub sampler: Sampler,
    pub bloom_share: f32,
    pub exposure: f32,
}
