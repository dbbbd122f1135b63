//! Copies to, from and between textures.

use super::prelude::*;

const RGBA: Format = Format::Rgba8Unorm;

/// Texels that any copy must keep: depth is from 0 to 1, and fills no more than its 24 bits.
fn texels(texture: Texture, region: &TextureRegion, seed: u32) -> Vec<u8> {
    let bytes = noise(seed, texture.bytes(region));
    match (texture.format, region.aspect) {
        (Format::Depth32Float | Format::Depth32FloatStencil8, Aspect::Depth) => {
            cast(&bytes.iter().step_by(4).map(|&byte| f32::from(byte) / 256.0).collect::<Vec<_>>())
        }
        _ => specified(texture, region, bytes),
    }
}

fn specified(texture: Texture, region: &TextureRegion, mut bytes: Vec<u8>) -> Vec<u8> {
    if (texture.format, region.aspect) == (Format::Depth24UnormStencil8, Aspect::Depth) {
        bytes.iter_mut().skip(3).step_by(4).for_each(|byte| *byte = 0);
    }
    bytes
}

/// Writes every region, and then reads every one, so that a write that strays is seen.
unsafe fn round_trip(cx: &Context<'_>, texture: Texture, regions: &[TextureRegion]) -> Verdict {
    for (seed, region) in (0..).zip(regions) {
        cx.write_texture(texture, *region, &texels(texture, region, seed))?;
    }
    (0..).zip(regions).try_for_each(|(seed, region)| {
        let TextureRegion { aspect, mip, layer, origin, .. } = *region;
        let what = format!("{:?}, {aspect:?}, mip {mip}, layer {layer}, at {origin:?}", texture.format);
        same(&what, &specified(texture, region, cx.read_texture(texture, *region)?), &texels(texture, region, seed))
    })
}

unsafe fn every_offered_format_keeps_its_bytes(cx: &Context<'_>) -> Verdict {
    cx.needs_format(&TextureDesc::new(RGBA, 1, 1))?;
    let offered =
        |format: Format| cx.has(format.required_features()) && !cx.device.format_support(format).usage.is_empty();
    for &format in Format::ALL.iter().filter(|&&format| offered(format)) {
        let [width, height] = format.block_size();
        let texture = cx.texture(&TextureDesc::new(format, 3 * width, 2 * height))?;
        let regions: Vec<_> = format.aspects().iter().map(|&aspect| texture.mip(0).aspect(aspect)).collect();
        round_trip(cx, texture, &regions)?;
    }
    Ok(())
}

unsafe fn each_mip_of_each_layer_is_its_own(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&TextureDesc::new(RGBA, 13, 6).mips(4).layers(3))?;
    round_trip(cx, texture, &(0..12).map(|n| texture.mip(n % 4).layer(n / 4)).collect::<Vec<_>>())
}

unsafe fn each_face_of_a_cube_is_its_own(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&TextureDesc::new(RGBA, 4, 4).layers(6).cube(true))?;
    round_trip(cx, texture, &[3, 0, 5, 1, 4, 2].map(|face| texture.mip(0).layer(face)))
}

unsafe fn each_slice_of_a_volume_is_its_own(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&TextureDesc::new(RGBA, 1, 1).dimension(TextureDimension::D3).size([5, 3, 4]).mips(2))?;
    let slices = |z, depth| TextureRegion::new(texture.id, [5, 3, depth]).origin([0, 0, z]);
    round_trip(cx, texture, &[slices(3, 1), slices(1, 2), slices(0, 1), texture.mip(1)])?;
    let second = texels(texture, &slices(1, 2), 1).split_off(60);
    same("one slice of two that were written together", &cx.read_texture(texture, slices(2, 1))?, &second)
}

unsafe fn a_row_keeps_its_bytes(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&TextureDesc::new(RGBA, 37, 1).dimension(TextureDimension::D1))?;
    let part = |x, width| TextureRegion::new(texture.id, [width, 1, 1]).origin([x, 0, 0]);
    round_trip(cx, texture, &[part(30, 7), part(0, 30)])
}

unsafe fn compressed_mips_that_are_not_whole_blocks_keep_their_bytes(cx: &Context<'_>) -> Verdict {
    // The mips are 20×12, 10×6, 5×3, 2×1 and 1×1; then 8×8, 4×4, 2×2 and 1×1.
    for (width, height, mips) in [(20, 12, 5), (8, 8, 4)] {
        let texture = cx.texture(&TextureDesc::new(Format::Bc7RgbaUnorm, width, height).mips(mips))?;
        let regions: Vec<_> = (0..mips).map(|mip| texture.mip(mip)).collect();
        round_trip(cx, texture, &regions)?;
        let copy = cx.texture(&TextureDesc::new(Format::Bc7RgbaUnorm, width, height).mips(mips))?;
        for (mip, region) in (0..).zip(&regions) {
            copy_between(cx, (texture, *region), (copy, copy.mip(mip)))?;
            same("a copied mip", &cx.read_texture(copy, copy.mip(mip))?, &texels(texture, region, mip))?;
        }
    }
    Ok(())
}

/// An 8×8 picture with the 3×2 texels of `patch` put at (4, 5).
fn patched(picture: &[u32], patch: impl Fn(usize, usize) -> u32) -> Vec<u32> {
    let texel = |i: usize| match (i % 8, i / 8) {
        (x @ 4..7, y @ 5..7) => patch(x - 4, y - 5),
        _ => picture[i],
    };
    (0..64).map(texel).collect()
}

fn patch_of(texture: Texture) -> TextureRegion {
    TextureRegion::new(texture.id, [3, 2, 1]).origin([4, 5, 0])
}

unsafe fn a_region_is_written_and_read_at_its_origin(cx: &Context<'_>) -> Verdict {
    let (picture, patch): (Vec<u32>, _) = (cast(&noise(1, 256)), [1_u32, 2, 3, 4, 5, 6]);
    let texture = cx.texture_with(&TextureDesc::new(RGBA, 8, 8), &picture)?;
    cx.write_texture(texture, patch_of(texture), &patch)?;
    same("the whole", &cx.read_texture(texture, texture.mip(0))?, &patched(&picture, |x, y| patch[3 * y + x]))?;
    same("the region", &cx.read_texture(texture, patch_of(texture))?, &patch)
}

unsafe fn offsets_and_pitches_are_kept_and_gaps_are_spared(cx: &Context<'_>) -> Verdict {
    let (offset, pitch) = (cx.limits().copy_offset_alignment.max(4) as usize * 3, cx.pitch(12) + cx.pitch(8));
    let size = offset + 4 * pitch;
    let (from, mut wanted) = (noise(1, size), noise(2, size));
    let (source, target) = (cx.buffer(&from)?, cx.buffer(&wanted)?);
    let texture = cx.texture(&TextureDesc::new(RGBA, 3, 4))?;
    let copy = |buffer: Buffer| BufferTextureCopy::new(buffer.id, offset as u64, pitch as u32, texture.mip(0));
    cx.run(|list| {
        list.next(COPY, &[(texture.into(), State::CopyTarget)]);
        list.copy_buffer_to_texture(&copy(source));
        list.next(COPY, &[(texture.into(), State::CopySource), (target.into(), State::CopyTarget)]);
        list.copy_texture_to_buffer(&copy(target));
    })?;
    let rows = [0, 1, 2, 3].map(|y| offset + y * pitch..offset + y * pitch + 12);
    rows.iter().for_each(|row| wanted[row.clone()].copy_from_slice(&from[row.clone()]));
    same("the texture", &cx.read_texture(texture, texture.mip(0))?, &rows.map(|row| &from[row]).concat())?;
    same("the buffer", &cx.read(target, size)?, &wanted)
}

pub(super) unsafe fn copy_between(
    cx: &Context<'_>,
    source: (Texture, TextureRegion),
    target: (Texture, TextureRegion),
) -> Verdict {
    cx.run(|list| {
        list.next(COPY, &[(source.0.into(), State::CopySource), (target.0.into(), State::CopyTarget)]);
        list.copy_texture(&source.1, &target.1);
    })
}

unsafe fn a_copy_between_compatible_formats_moves_bytes_unchanged(cx: &Context<'_>) -> Verdict {
    let [from, picture]: [Vec<u32>; 2] = [1, 2].map(|seed| cast(&noise(seed, 256)));
    for format in [RGBA, Format::Rgba8UnormSrgb, Format::Rgba8Uint] {
        let source = cx.texture_with(&TextureDesc::new(format, 8, 8), &from)?;
        let target = cx.texture_with(&TextureDesc::new(RGBA, 8, 8), &picture)?;
        copy_between(cx, (source, patch_of(source).origin([1, 2, 0])), (target, patch_of(target)))?;
        let wanted = patched(&picture, |x, y| from[8 * (y + 2) + x + 1]);
        same(&format!("from {format:?}"), &cx.read_texture(target, target.mip(0))?, &wanted)?;
    }
    Ok(())
}

unsafe fn parts_of_one_texture_have_states_of_their_own(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&TextureDesc::new(RGBA, 4, 4).mips(2).layers(2))?;
    let (source, target) = (TextureRegion::new(texture.id, [2, 2, 1]).layer(1), texture.mip(1));
    cx.write_texture(texture, source, &[1_u32, 2, 3, 4])?;
    let parts =
        [(Subresources::new(0..1, 1..2), State::CopySource), (Subresources::new(1..2, 0..1), State::CopyTarget)];
    cx.run(|list| {
        list.next(COPY, &parts.map(|(range, state)| (Resource::Texture(texture.id, range), state)));
        list.copy_texture(&source, &target);
    })?;
    same("the other mip", &cx.read_texture(texture, target)?, &[1_u32, 2, 3, 4])
}

unsafe fn depth_and_stencil_are_copied_separately(cx: &Context<'_>) -> Verdict {
    let desc = TextureDesc::new(cx.depth_stencil_format(), 5, 3).layers(2);
    let (source, target) = (cx.texture(&desc)?, cx.texture(&desc)?);
    for texture in [source, target] {
        let aspects = [Aspect::Stencil, Aspect::Depth].map(|aspect| texture.mip(0).aspect(aspect));
        round_trip(cx, texture, &[aspects, aspects.map(|region| region.layer(1))].concat())?;
    }
    let (depth, stencil) = (target.mip(0).layer(1), target.mip(0).layer(1).aspect(Aspect::Stencil));
    copy_between(cx, (source, source.mip(0)), (target, depth))?;
    same("copied depth", &specified(target, &depth, cx.read_texture(target, depth)?), &texels(target, &depth, 1))?;
    same("the stencil beside it", &cx.read_texture(target, stencil)?, &texels(target, &stencil, 2))
}

unsafe fn depth_and_stencil_are_copied_after_a_pass_to_a_slice_of_a_volume(cx: &Context<'_>) -> Verdict {
    let volume = cx.texture(&Target::desc(RGBA).dimension(TextureDimension::D3).size([SIDE, SIDE, 3]))?;
    let slice = cx.view(&volume.view().usage(TextureUsage::ATTACHMENT).slice(1))?;
    let clear_slice = || {
        cx.run(|list| {
            list.next(PASS, &[(volume.into(), State::Attachment)]);
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[ColorAttachment::new(slice.id, clear_to(GREEN))]));
            list.end_render_pass();
        })
    };
    for format in [cx.depth_stencil_format(), Format::Depth16Unorm] {
        let (source, target) = (cx.texture(&Target::desc(format))?, cx.texture(&Target::desc(format))?);
        for &aspect in format.aspects() {
            let [from, to] = [source, target].map(|texture| texture.mip(0).aspect(aspect));
            let wanted = texels(source, &from, 1);
            clear_slice()?;
            cx.write_texture(source, from, &wanted)?;
            clear_slice()?;
            copy_between(cx, (source, from), (target, to))?;
            clear_slice()?;
            same(&format!("{format:?}, {aspect:?}"), &specified(target, &to, cx.read_texture(target, to)?), &wanted)?;
        }
    }
    Ok(())
}

unsafe fn the_padding_of_a_last_row_is_free_for_another_copy(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture_with(&TextureDesc::new(Format::R32Uint, 1, 1), &[7_u32])?;
    let target = cx.buffer(&[1_u32; 384])?;
    cx.run(|list| {
        list.next(COPY, &[(texture.into(), State::CopySource), (target.into(), State::CopyTarget)]);
        for offset in [512, 0] {
            list.copy_texture_to_buffer(&BufferTextureCopy::new(target.id, offset, 1024, texture.mip(0)));
        }
    })?;
    let wanted: Vec<u32> = (0..384).map(|word| if word == 0 || word == 128 { 7 } else { 1 }).collect();
    same("the buffer", &cx.read(target, 384)?, &wanted)
}

cases![
    every_offered_format_keeps_its_bytes,
    each_mip_of_each_layer_is_its_own,
    each_face_of_a_cube_is_its_own,
    each_slice_of_a_volume_is_its_own,
    a_row_keeps_its_bytes,
    compressed_mips_that_are_not_whole_blocks_keep_their_bytes,
    a_region_is_written_and_read_at_its_origin,
    offsets_and_pitches_are_kept_and_gaps_are_spared,
    a_copy_between_compatible_formats_moves_bytes_unchanged,
    parts_of_one_texture_have_states_of_their_own,
    depth_and_stencil_are_copied_separately,
    depth_and_stencil_are_copied_after_a_pass_to_a_slice_of_a_volume,
    the_padding_of_a_last_row_is_free_for_another_copy,
];
