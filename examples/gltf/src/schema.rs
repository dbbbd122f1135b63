//! The parts of glTF's JSON that are read. Nothing here is checked yet.
//!
//! The `gltf` crate is not used: it panics on some damaged files and refuses some valid ones. The viewer's tests read
//! models with it, as a second opinion.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Declares structs whose fields are camel case in the file. A field with a value may be left out.
macro_rules! objects {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty $(= $default:expr)?,)* })*) => {$(
        #[derive(Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: objects!(@default $($default)?),)* }
            }
        }
    )*};
    (@default) => { Default::default() };
    (@default $value:expr) => { $value };
}

/// A required index that was left out, which no list is long enough for.
const ABSENT: usize = usize::MAX;

pub type Attributes = BTreeMap<String, usize>;

objects! {
    Root {
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
    }
    Scene { nodes: Vec<usize>, }
    Node {
        children: Vec<usize>,
        matrix: Option<[f32; 16]>,
        translation: [f32; 3],
        rotation: [f32; 4] = [0.0, 0.0, 0.0, 1.0],
        scale: [f32; 3] = [1.0; 3],
        mesh: Option<usize>,
        skin: Option<usize>,
    }
    Mesh { primitives: Vec<Primitive>, weights: Vec<f32>, }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: u32 = 4,
        targets: Vec<Attributes>,
    }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize>, }
    Animation { name: Option<String>, channels: Vec<Channel>, samplers: Vec<Curve>, }
    Channel { sampler: usize = ABSENT, target: Target, }
    Target { node: Option<usize>, path: String, }
    Curve { input: usize = ABSENT, output: usize = ABSENT, interpolation: String = "LINEAR".into(), }
    Material {
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureInfo>,
        occlusion_texture: Option<TextureInfo>,
        emissive_texture: Option<TextureInfo>,
        emissive_factor: [f32; 3],
        alpha_mode: String = "OPAQUE".into(),
        alpha_cutoff: f32 = 0.5,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: [f32; 4] = [1.0; 4],
        base_color_texture: Option<TextureInfo>,
        metallic_factor: f32 = 1.0,
        roughness_factor: f32 = 1.0,
        metallic_roughness_texture: Option<TextureInfo>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_unlit")]
        unlit: Option<serde::de::IgnoredAny>,
        #[serde(rename = "KHR_materials_emissive_strength")]
        emissive: EmissiveStrength,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
        specular_glossiness: Option<SpecularGlossiness>,
        #[serde(rename = "KHR_materials_transmission")]
        transmission: Transmission,
    }
    EmissiveStrength { emissive_strength: f32 = 1.0, }
    Transmission { transmission_factor: f32, }
    SpecularGlossiness {
        diffuse_factor: [f32; 4] = [1.0; 4],
        diffuse_texture: Option<TextureInfo>,
        specular_factor: [f32; 3] = [1.0; 3],
        glossiness_factor: f32 = 1.0,
        specular_glossiness_texture: Option<TextureInfo>,
    }
    TextureInfo {
        index: usize = ABSENT,
        tex_coord: u32,
        scale: f32 = 1.0,
        strength: f32 = 1.0,
        extensions: TextureExtensions,
    }
    TextureExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: [f32; 2] = [1.0; 2], tex_coord: Option<u32>, }
    Texture { source: Option<usize>, sampler: Option<usize>, extensions: OtherSources, }
    OtherSources {
        #[serde(rename = "EXT_texture_webp")]
        webp: OtherSource,
    }
    OtherSource { source: Option<usize>, }
    Sampler { mag_filter: u32, min_filter: u32, wrap_s: u32, wrap_t: u32, }
    Image { uri: Option<String>, buffer_view: Option<usize>, }
    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        #[serde(rename = "type")]
        shape: String,
        sparse: Option<Sparse>,
    }
    Sparse { count: usize, indices: SparsePart, values: SparsePart, }
    SparsePart { buffer_view: usize = ABSENT, byte_offset: usize, component_type: u32, }
    View { buffer: usize = ABSENT, byte_offset: usize, byte_length: usize, byte_stride: usize, }
    Buffer { uri: Option<String>, byte_length: usize, }
}
