//! Loads glTF 2.0 and GLB files as plain data: indexed primitives, RGBA8 images, materials, skins and animations.
//!
//! Every index in a loaded [`Model`] is in range and every number is finite. A damaged file gives an [`Error`].
//!
//! ```no_run
//! let model = halcyte_gltf::load("helmet.glb")?;
//! let pose = model.rest_pose();
//! for (node, primitive) in model.instances() {
//!     let positions = model.world_positions(node, primitive, &pose);
//!     println!("{} vertices of {:?}", positions.len(), primitive.topology);
//! }
//! # Ok::<(), halcyte_gltf::Error>(())
//! ```

mod accessor;
mod animation;
mod error;
mod file;
mod material;
mod mesh;
mod model;
mod scene;
mod schema;

use std::path::Path;

pub use animation::{Animation, Channel, Interpolation, Property};
pub use error::{Error, Problem};
pub use material::{AlphaMode, Image, Material, Sampler, SpecularGlossiness, TextureUse, Wrap};
pub use mesh::{Influence, Mesh, Primitive, Topology, Vertex};
pub use model::{Bounds, Model};
pub use scene::{Node, Skin, Transform};

/// Loads the file's default scene. The content tells glTF from GLB; the extension does not matter.
pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
    load_with_progress(path, &|_| ())
}

/// Like [`load`], and calls `progress`, from several threads, with the fraction that is done.
pub fn load_with_progress(path: impl AsRef<Path>, progress: &(dyn Fn(f32) + Sync)) -> Result<Model, Error> {
    let path = path.as_ref();
    read(path, progress).map_err(|problem| Error { path: path.to_owned(), problem })
}

fn read(path: &Path, progress: &(dyn Fn(f32) + Sync)) -> Result<Model, Problem> {
    let file = file::File::open(path)?;
    progress(0.05);
    let mut warnings = Vec::new();
    let materials = material::read(&file)?;
    let meshes = mesh::read(&file, &materials.uv_sets)?;
    let (nodes, order) = scene::read_nodes(&file)?;
    let skins = scene::read_skins(&file, &nodes, &meshes)?;
    let animations = animation::read(&file, &mut warnings)?;
    progress(0.2);
    let images = material::decode_images(&file, &materials.images, &|done| progress(0.2 + 0.8 * done))?;
    warnings.dedup();
    let model = Model { nodes, order, meshes, materials: materials.list, images, skins, animations, warnings };
    let bounds = model.bounds(&model.rest_pose()).ok_or(Problem::Empty)?;
    if !bounds.radius().is_finite() {
        return Err(Problem::Invalid("its transforms put vertices at infinity".into()));
    }
    progress(1.0);
    Ok(model)
}
