//! The rules on descriptions, which need no record of what is alive.

use halcyte_hal::extension::{MeshLimits, MeshPipelineDesc};
use halcyte_hal::*;

use super::Check;
use super::objects::Texture;

pub(super) fn has(info: &AdapterInfo, features: Features) -> Check {
    ensure!(info.features.contains(features), "the device lacks {:?}", features - info.features);
    Ok(())
}

fn has_if(info: &AdapterInfo, needed: bool, features: Features) -> Check {
    if needed { has(info, features) } else { Ok(()) }
}

pub(super) fn queue(info: &AdapterInfo, queue: Queue) -> Check {
    has_if(info, queue == Queue::Compute, Features::COMPUTE_QUEUE)?;
    has_if(info, queue == Queue::Transfer, Features::TRANSFER_QUEUE)
}

pub(super) fn buffer(info: &AdapterInfo, desc: &BufferDesc<'_>) -> Check {
    let (size, limit) = (desc.size, info.limits.max_buffer_size);
    ensure!((1..=limit).contains(&size), "its size, {size}, is not from 1 to {limit}");
    ensure!(size.is_multiple_of(16), "its size, {size}, is not a multiple of 16");
    Ok(())
}

pub(super) fn texture(device: &dyn Device, desc: &TextureDesc<'_>) -> Check {
    let TextureDesc { format, size, layers, mips, samples, usage, .. } = *desc;
    let (limits, support) = (&device.info().limits, device.format_support(format));
    ensure!(!support.usage.is_empty(), "the device does not offer {format:?}");
    let mut offered = support.all_usage();
    for &other in desc.view_formats {
        let usage = device.format_support(other).all_usage();
        let features = format.features_to_view_as(other).filter(|features| samples == 1 || features.is_empty());
        ensure!(features.is_some() && !usage.is_empty(), "{format:?} cannot be viewed as {other:?}");
        has(device.info(), features.unwrap_or_default())?;
        offered |= usage;
    }
    ensure!(offered.contains(usage), "{format:?} does not offer {:?}", usage - offered);

    let most = match desc.dimension {
        TextureDimension::D1 => [limits.max_texture_size, 1, 1],
        TextureDimension::D2 => [limits.max_texture_size, limits.max_texture_size, 1],
        _ => [limits.max_texture_size_3d; 3],
    };
    ensure!((0..3).all(|axis| (1..=most[axis]).contains(&size[axis])), "its size, {size:?}, is not from 1 to {most:?}");
    let most = limits.max_texture_layers;
    ensure!((1..=most).contains(&layers), "it has {layers} layers, and may have from 1 to {most}");
    let most = if desc.dimension == TextureDimension::D1 { 1 } else { size[0].max(size[1]).max(size[2]).ilog2() + 1 };
    ensure!((1..=most).contains(&mips), "it has {mips} mips, and may have from 1 to {most}");

    let attachment = usage.contains(TextureUsage::ATTACHMENT);
    let plain = layers == 1 && samples == 1 && format.has(Aspect::Color) && !format.is_compressed();
    ensure!(
        plain || desc.dimension == TextureDimension::D2,
        "only a 2D texture has layers, several samples, or a depth or compressed format"
    );
    ensure!(!attachment || desc.dimension != TextureDimension::D1, "a 1D texture has no attachment usage");
    let block = format.block_size();
    ensure!((0..2).all(|axis| size[axis].is_multiple_of(block[axis])), "its size, {size:?}, is not whole blocks");
    ensure!(samples == 1 || support.has_samples(samples), "{format:?} does not offer {samples} samples");
    ensure!(
        samples == 1 || (mips == 1 && attachment && !usage.contains(TextureUsage::STORAGE)),
        "a texture with several samples has one mip, attachment usage and no storage usage"
    );
    has_if(device.info(), samples > 1 && layers > 1, Features::MULTISAMPLED_LAYERS)?;
    has_if(device.info(), desc.shading_rate, Features::SHADING_RATE_IMAGE)?;
    let holds_rates =
        (desc.dimension, format, [mips, layers, samples]) == (TextureDimension::D2, Format::R8Uint, [1; 3]);
    ensure!(
        !desc.shading_rate || (holds_rates && usage.contains(TextureUsage::SAMPLED) && !attachment && !desc.shared),
        "a shading rate image is one sampled 2D subresource of R8Uint, and is neither an attachment nor shared"
    );
    ensure!(!desc.cube || (size[0] == size[1] && layers >= 6), "a cube is square, with at least six layers");
    Ok(())
}

pub(super) fn part(texture: &Texture, range: Subresources) -> Check {
    ensure!(
        range.mip_count > 0 && range.layer_count > 0 && texture.desc.subresources().contains(&range),
        "mips {:?} of layers {:?} are not among its {} mips and {} layers",
        range.mips(),
        range.layers(),
        texture.desc.mips,
        texture.desc.layers
    );
    Ok(())
}

pub(super) fn view(device: &dyn Device, texture: &Texture, view: &ViewDesc) -> Check {
    let (desc, ViewDesc { format, dimension, aspect, range, usage, .. }) = (&texture.desc, *view);
    ensure!(
        format == desc.format || texture.view_formats.contains(&format),
        "{format:?} is not among its view formats"
    );
    ensure!(format.has(aspect), "{format:?} has no {aspect:?} aspect");
    part(texture, range)?;
    let is_single = (range.mip_count, range.layer_count) == (1, 1) && !usage.contains(TextureUsage::ATTACHMENT);
    ensure!(
        is_single || format.is_compressed() == desc.format.is_compressed(),
        "a view of blocks has one mip, one layer and no attachment usage"
    );
    let offered = desc.usage & device.format_support(format).all_usage();
    ensure!(!usage.is_empty() && offered.contains(usage), "a view asks for {usage:?}, and {offered:?} is offered");
    let (flat, layers) = (desc.dimension == TextureDimension::D2 && desc.samples == 1, range.layer_count);
    let is_slice = desc.dimension == TextureDimension::D3 && usage.contains(TextureUsage::ATTACHMENT);
    let slices = if is_slice { mip_size(desc.size, range.base_mip)[2] } else { 1 };
    let last = view.slice.saturating_add(view.slices.saturating_sub(1));
    ensure!(view.slices > 0 && last < slices, "it has no slices, or slice {last} is not below {slices}");
    let of_slices = if view.slices > 1 { ViewDimension::D2Array } else { ViewDimension::D2 };
    ensure!(
        !is_slice || (dimension, usage) == (of_slices, TextureUsage::ATTACHMENT),
        "an attachment view of a 3D texture is 2D, and has no other usage"
    );
    let features = device.info().features;
    let fits = match dimension {
        ViewDimension::D1 => desc.dimension == TextureDimension::D1,
        ViewDimension::D2 => is_slice || (flat && layers == 1),
        ViewDimension::D2Array => {
            is_slice || flat || (desc.samples > 1 && features.contains(Features::MULTISAMPLED_LAYERS))
        }
        ViewDimension::D2Multisampled => desc.samples > 1 && layers == 1,
        ViewDimension::D3 => desc.dimension == TextureDimension::D3,
        ViewDimension::Cube => desc.cube && layers == 6,
        ViewDimension::CubeArray => desc.cube && layers.is_multiple_of(6),
        _ => true,
    };
    ensure!(fits, "{layers} of its layers cannot be viewed as {dimension:?}");
    let cube = matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray);
    let one_mip = range.mip_count == 1;
    ensure!(!usage.contains(TextureUsage::STORAGE) || (one_mip && !cube), "a storage view has one mip and is no cube");
    ensure!(
        !usage.contains(TextureUsage::ATTACHMENT)
            || (one_mip
                && (view.attachment_layers() == 1
                    || features.intersects(Features::MULTIVIEW | Features::LAYERED_RENDERING))),
        "an attachment view has one mip and one layer"
    );
    Ok(())
}

pub(super) fn sampler(info: &AdapterInfo, desc: &SamplerDesc) -> Check {
    let SamplerDesc { min_lod, max_lod, anisotropy, .. } = *desc;
    ensure!(
        (0.0..=max_lod).contains(&min_lod),
        "its levels of detail, {min_lod} to {max_lod}, are not in order from 0"
    );
    let most = info.limits.max_anisotropy;
    ensure!((1..=most).contains(&anisotropy), "its anisotropy, {anisotropy}, is not from 1 to {most}");
    ensure!(anisotropy == 1 || *desc == desc.filter(Filter::Linear), "anisotropy needs all three filters to be linear");
    let (bias, most) = (desc.lod_bias, info.limits.max_lod_bias);
    ensure!(bias.abs() <= most, "its bias, {bias}, is not from -{most} to {most}");
    ensure!(desc.compare.is_none() || desc.reduction == Reduction::Average, "a comparison takes no minimum or maximum");
    has(info, desc.required_features())
}

pub(super) fn code(info: &AdapterInfo, code: &ShaderCode<'_>) -> Check {
    let (bytes, format) = (code.bytes, info.shader_format);
    let plausible = match format {
        ShaderFormat::SpirV => bytes.starts_with(&0x0723_0203_u32.to_ne_bytes()) && bytes.len().is_multiple_of(4),
        ShaderFormat::Dxil => bytes.starts_with(b"DXBC"),
        ShaderFormat::Msl => std::str::from_utf8(bytes).is_ok(),
        _ => true,
    };
    // A backend that runs no shaders does not read their code.
    let runs = info.features.intersects(Features::COMPUTE | Features::RENDER);
    ensure!(plausible || !runs, "the code of {:?} is not {format:?}", code.entry);
    ensure!(format != ShaderFormat::Dxil || code.constants.is_empty(), "DXIL has no constants to fill in");
    has_if(info, runs, code.features - (Features::COMPUTE | Features::RENDER))
}

pub(super) fn grid(what: &str, size: [u32; 3], most: [u32; 3], total: u32) -> Check {
    ensure!(
        (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]))
            && size.into_iter().map(u128::from).product::<u128>() <= total.into(),
        "{what}, {size:?}, are not from 1 to {most:?} with at most {total} in all"
    );
    Ok(())
}

pub(super) fn compute_pipeline(info: &AdapterInfo, desc: &ComputePipelineDesc<'_>) -> Check {
    code(info, &desc.code)?;
    let limits = &info.limits;
    grid("its threads", desc.code.workgroup_size, limits.max_workgroup_size, limits.max_workgroup_threads)?;
    if let Some(size) = desc.subgroup_size {
        has(info, Features::SUBGROUP_SIZE_CONTROL)?;
        let sizes = limits.min_subgroup_size..=limits.max_subgroup_size;
        ensure!(size.is_power_of_two() && sizes.contains(&size), "{size} is not among the subgroup sizes {sizes:?}");
    }
    Ok(())
}

pub(super) fn render_pipeline(device: &dyn Device, desc: &RenderPipelineDesc<'_>) -> Check {
    code(device.info(), &desc.vertex)?;
    render_state(device, desc.fragment.as_ref(), desc.state)
}

pub(super) fn mesh_pipeline(device: &dyn Device, limits: &MeshLimits, desc: &MeshPipelineDesc<'_>) -> Check {
    for (stage, limits) in desc.task.iter().map(|task| (task, limits.task)).chain([(&desc.mesh, limits.mesh)]) {
        code(device.info(), stage)?;
        grid("its threads", stage.workgroup_size, limits.max_workgroup_size, limits.max_workgroup_threads)?;
    }
    ensure!(desc.state.view_mask == 0, "a mesh pipeline has a view mask");
    ensure!(desc.state.layers <= limits.max_layers, "a mesh pipeline has over {} layers", limits.max_layers);
    render_state(device, desc.fragment.as_ref(), desc.state)
}

fn render_state(device: &dyn Device, fragment: Option<&ShaderCode<'_>>, state: &RenderState) -> Check {
    let (info, samples) = (device.info(), state.samples);
    fragment.map_or(Ok(()), |fragment| code(info, fragment))?;
    ensure!(fragment.is_some() || state.colors.is_empty(), "it has colour targets and no fragment shader");
    let most = info.limits.max_color_attachments as usize;
    ensure!(state.colors.len() <= most, "it has {} colour targets, and may have {most}", state.colors.len());
    let target = |format: Format, color: bool| {
        let support = device.format_support(format);
        let fits = support.usage.contains(TextureUsage::ATTACHMENT) && format.has(Aspect::Color) == color;
        ensure!(fits, "{format:?} cannot be a {} target", if color { "colour" } else { "depth" });
        ensure!(support.has_samples(samples), "{format:?} does not offer {samples} samples");
        Ok(support)
    };
    for color in &state.colors {
        let support = target(color.format, true)?;
        ensure!(support.blend || color.blend.is_none(), "{:?} cannot be blended", color.format);
    }
    if let Some(depth) = state.depth_stencil {
        target(depth.format, false)?;
    }
    ensure!(!state.alpha_to_coverage || samples > 1, "alpha to coverage needs several samples");
    let Primitive { conservative, topology, wireframe, .. } = state.primitive;
    ensure!(!conservative || (topology.is_triangles() && !wireframe), "only filled triangles are conservative");
    ensure!(!state.primitive_shading_rate || !state.viewport_array, "it has a viewport array and primitives' rates");
    state.required_features().iter().try_for_each(|feature| has(info, feature))?;
    layers(info, state.view_mask, state.layers)
}

/// Checks the view mask and the layers of a pass or a pipeline.
pub(super) fn layers(info: &AdapterInfo, mask: u32, layers: u32) -> Check {
    let Limits { max_views, max_render_layers, selective_views, .. } = info.limits;
    has_if(info, mask != 0, Features::MULTIVIEW)?;
    has_if(info, layers > 1, Features::LAYERED_RENDERING)?;
    ensure!(u64::from(mask) < 1 << max_views, "the view mask, {mask:#b}, has over {max_views} bits");
    ensure!(selective_views || mask & mask.wrapping_add(1) == 0, "the view mask, {mask:#b}, has a gap");
    let most = if mask == 0 { max_render_layers } else { 1 };
    ensure!((1..=most).contains(&layers), "it has {layers} layers, and may have from 1 to {most}");
    Ok(())
}

pub(super) fn query_set(info: &AdapterInfo, kind: QueryKind, count: u32) -> Check {
    if let QueryKind::Statistics(counters) = kind {
        has(info, Features::PIPELINE_STATISTICS)?;
        ensure!(!counters.is_empty(), "a statistics query has no counters");
    }
    has_if(info, kind == QueryKind::Timestamp, Features::TIMESTAMPS)?;
    has_if(info, kind == QueryKind::Occlusion, Features::OCCLUSION_QUERIES)?;
    ensure!((1..=MAX_QUERIES).contains(&count), "a set has from 1 to {MAX_QUERIES} queries, not {count}");
    Ok(())
}

/// Checks a region, and gives its width and height in blocks.
pub(super) fn region(texture: &Texture, region: &TextureRegion, queue: Queue) -> Check<[u32; 2]> {
    let (desc, TextureRegion { aspect, mip, layer, origin, size, .. }) = (&texture.desc, *region);
    ensure!(texture.can_copy, "it cannot be copied");
    ensure!(texture.desc.samples == 1 || region.size == texture.desc.size, "several samples are copied only whole");
    ensure!(desc.format.has(aspect), "{:?} has no {aspect:?} aspect", desc.format);
    part(texture, subresource(mip, layer))?;
    let (whole, [width, height]) = (mip_size(desc.size, mip), desc.format.block_size());
    for (axis, block) in [width, height, 1].into_iter().enumerate() {
        let end = origin[axis].saturating_add(size[axis]);
        ensure!(size[axis] > 0 && end <= whole[axis], "{size:?} texels at {origin:?} are not within {whole:?}");
        ensure!(
            origin[axis].is_multiple_of(block) && (end.is_multiple_of(block) || end == whole[axis]),
            "{size:?} texels at {origin:?} are not whole blocks"
        );
    }
    ensure!(aspect == Aspect::Color || queue == Queue::Main, "only the main queue copies depth and stencil");
    ensure!(
        size == whole || (aspect == Aspect::Color && queue != Queue::Transfer),
        "a copy of depth or stencil, or on the transfer queue, is of a whole mip"
    );
    Ok([size[0].div_ceil(width), size[1].div_ceil(height)])
}

pub(super) fn subresource(mip: u32, layer: u32) -> Subresources {
    Subresources { base_mip: mip, mip_count: 1, base_layer: layer, layer_count: 1 }
}

pub(super) fn aligned(what: &str, value: u64, alignment: u64) -> Check {
    ensure!(value.is_multiple_of(alignment), "{what}, {value}, is not a multiple of {alignment}");
    Ok(())
}

/// Puts the name of what was checked before a broken rule.
pub(super) fn of<T>(name: &str, check: Check<T>) -> Check<T> {
    check.map_err(|rule| format!("{name}: {rule}"))
}
