//! Says which condition a use of a resource fails, and what would mend it, in the graph's own terms.

use halcyte::hal::Access;
use halcyte::{Aspect, Device, SampleType, TextureDimension, TextureUsage};

use crate::declared::{Physical, Resource, Source};
use crate::pass::{Kind, Pass};
use crate::spec::TextureShape;

/// Fails unless a texture that lacks `usage` is the graph's own, and can be given it.
pub(crate) fn check_usage(
    device: &Device,
    resource: &Resource,
    texture: &TextureShape,
    usage: TextureUsage,
) -> Result<(), String> {
    let (storage, sampled) = (usage == TextureUsage::STORAGE, usage == TextureUsage::SAMPLED);
    let import = if let Source::Import(Physical::Texture(import)) = &resource.source { Some(import) } else { None };
    let frame = import.map_or(matches!(resource.source, Source::Released(_)), |import| import.is_frame());
    let allows = |format| device.format_support(format).all_usage().contains(usage);
    let is_viewed = storage && texture.view_format.is_some_and(allows);
    let fix = if frame && storage {
        "is a surface's frame: configure the surface with `SurfaceDesc::storage`"
    } else if frame {
        "this surface's frames do not allow that: use a texture of the graph, and `blit` that to the frame"
    } else if storage && texture.samples > 1 {
        "is multisampled: draw to it, or write a texture with one sample"
    } else if import.is_some() && !texture.usage.contains(TextureUsage::SAMPLED) {
        "is only an attachment: create it without `.transient()`"
    } else if !storage && texture.dimension == TextureDimension::D1 {
        "is not 2D: `write` it from a shader, or copy to it"
    } else if texture.format.is_compressed() && !is_viewed {
        "its format is compressed: make the blocks on the host or in a buffer, and name it with `copy_to`"
    } else if !allows(texture.format) && !is_viewed {
        "its format does not allow that on this device: choose one by `Device::format_support`"
    } else if !resource.is_external() {
        return Ok(());
    } else if storage {
        "lacks that usage: create it with `.storage()`"
    } else {
        "lacks that usage: create it with `.attachment()`"
    };
    let what = if storage {
        "written by shaders"
    } else if sampled {
        "sampled"
    } else {
        "drawn to"
    };
    Err(format!("is {what}, but {fix}"))
}

pub(crate) fn multisampled_copy(texture: &TextureShape) -> &'static str {
    if texture.format.has(Aspect::Color) && texture.format.sample_type(Aspect::Color) == SampleType::Float {
        "is multisampled, and cannot be copied: `resolve` it, and copy the result"
    } else {
        "is multisampled, and can be neither copied nor resolved: `read` its samples in a shader"
    }
}

/// How a pass must name a resource that one of its commands uses with `access`.
pub(crate) fn how_to_name(pass: &Pass, access: Access) -> &'static str {
    let renders = pass.kind == Kind::Render;
    let has = |some| access.intersects(some);
    if matches!(pass.kind, Kind::Node(_)) {
        "A replacement uses only its operation's resources, in the way that its `Technique` says"
    } else if !renders && has(Access::COLOR | Access::DEPTH | Access::FRAGMENT_READ) {
        "A compute pass cannot draw: add a pass with `Graph::render`, `blit`, `generate_mips` or `clear_texture`"
    } else if has(Access::COMPUTE_WRITE | Access::FRAGMENT_WRITE) {
        "Name it with `write`, or an acceleration structure with `update`"
    } else if has(Access::COPY_WRITE) {
        "Name it with `copy_to`"
    } else if has(Access::COPY_READ) {
        "Name it with `copy_from`"
    } else {
        // A render pass dispatches only to prepare indirect draws.
        let indirect = has(Access::INDIRECT) || renders && has(Access::COMPUTE_READ);
        match (indirect, has(Access::INDEX), pass.reads_static) {
            (true, _, true) => "Name it with `read_indirect`",
            (true, _, false) => "Name it with `read_indirect`, or, if no pass writes it, add `reads_static`",
            (_, true, true) => "Name it with `read_indices`",
            (_, true, false) => "Name it with `read_indices`, or, if no pass writes it, add `reads_static`",
            (.., true) => "Name it with `read` or `trace`: `reads_static` leaves out what a graph writes",
            (.., false) => "Name it with `read` or `trace`, or, if no pass writes it, add `reads_static`",
        }
    }
}
