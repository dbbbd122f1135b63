//! Views and copies that take a texture's bytes as those of another format.

use super::prelude::*;
use super::sampling::{load_integer, middle};
use super::storage::{paint, storage};
use super::textures::copy_between;

/// What `writeWords` puts in the first `lanes` channels of each texel.
fn words([width, height, _]: [u32; 3], lanes: u32) -> Vec<u32> {
    let texels = (0..height).flat_map(|y| (0..width).map(move |x| 4 * x + 32 * y));
    texels.flat_map(|first| (1..=lanes).map(move |lane| 0x0102_0304_u32.wrapping_mul(first + lane))).collect()
}

unsafe fn a_view_with_other_channels_reads_and_writes_the_same_bytes(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::REINTERPRETING_VIEWS)?;
    let desc = TextureDesc::new(Format::Rgba8Unorm, 1, 1).view_formats(&[Format::Rg16Uint, Format::R32Float]);
    let texture = cx.texture_with(&desc, &[0.75_f32])?;
    same("as halves", &load_integer(cx, &ViewDesc::new(texture.id, Format::Rg16Uint))?[..2], &[0, 0x3f40])?;
    near("as a float", &middle(cx, &ViewDesc::new(texture.id, Format::R32Float))?[..1], &[0.75])?;

    // Few GPUs can write this format as it is.
    let shared = cx.texture(&storage(Format::Rgb9e5Ufloat, 3, 2).view_formats(&[Format::R32Uint]))?;
    paint(cx, "writeWords", shared, ViewDesc::new(shared.id, Format::R32Uint))?;
    same("what was written as words", &cx.read_texture(shared, shared.mip(0))?, &words(shared.size, 1))
}

unsafe fn a_view_of_blocks_has_a_texel_for_each(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::BLOCK_VIEWS)?;
    for (format, view, lanes) in
        [(Format::Bc1RgbaUnorm, Format::Rg32Uint, 2), (Format::Bc7RgbaUnorm, Format::Rgba32Uint, 4)]
    {
        // The mips have 5×3, 3×2 and 2×1 blocks, which is more than halving the first would give.
        let views = [view];
        let texture = cx.texture(&storage(format, 20, 12).mips(3).layers(2).view_formats(&views))?;
        for (mip, layer) in [(0, 0), (1, 1), (2, 0)] {
            let range = Subresources::new(mip..mip + 1, layer..layer + 1);
            let (view, region) = (ViewDesc::new(texture.id, view).range(range), texture.mip(mip).layer(layer));
            paint(cx, "writeWords", texture, view)?;
            let (what, wanted) = (format!("mip {mip} of {format:?}"), words(format.blocks(region.size), lanes));
            same(&what, &cx.read_texture(texture, region)?, &wanted)?;
            same(&format!("{what}, sampled"), &load_integer(cx, &view)?[..2], &wanted[..2])?;
        }
    }
    Ok(())
}

unsafe fn a_copy_between_formats_of_one_size_moves_bytes_unchanged(cx: &Context<'_>) -> Verdict {
    use Format::*;
    cx.needs(Features::REINTERPRETING_COPIES)?;
    let pairs = [
        (Rgba8Unorm, R32Uint),
        (R32Uint, Rgb9e5Ufloat),
        (Rg8Uint, R16Unorm),
        (Rgba16Uint, Bc1RgbaUnorm),
        (Bc3RgbaUnorm, Bc7RgbaUnorm),
    ];
    for (from, to) in pairs.into_iter().filter(|pair| cx.has(pair.1.required_features())) {
        let [source, target] = [from, to].map(|format| {
            let [width, height] = format.block_size();
            cx.texture(&TextureDesc::new(format, 3 * width, 2 * height))
        });
        let (source, target) = (source?, target?);
        let bytes = noise(1, source.bytes(&source.mip(0)));
        cx.write_texture(source, source.mip(0), &bytes)?;
        copy_between(cx, (source, source.mip(0)), (target, target.mip(0)))?;
        same(&format!("{from:?} to {to:?}"), &cx.read_texture(target, target.mip(0))?, &bytes)?;
    }
    Ok(())
}

unsafe fn a_copy_turns_texels_into_blocks_and_back(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::BLOCK_COPIES)?;
    let blocks: Vec<[u32; 4]> = cast(&noise(1, 16 * 16));
    let desc = TextureDesc::new(Format::Rgba32Uint, 4, 4);
    let (source, back) = (cx.texture_with(&desc, &blocks)?, cx.texture(&desc)?);
    let compressed = cx.texture(&TextureDesc::new(Format::Bc7RgbaUnorm, 20, 12).mips(4))?;
    let inner = TextureRegion::new(compressed.id, [8, 8, 1]).origin([12, 4, 0]);
    // The mips end inside a block, at 10×6 and 2×1.
    for region in [inner, compressed.mip(1), compressed.mip(3)] {
        let size @ [width, height, _] = compressed.format.blocks(region.size);
        let part = |texture: Texture| TextureRegion::new(texture.id, size).origin([1, 2, 0]);
        let wanted: Vec<_> =
            (0..width * height).map(|i| blocks[(4 * (i / width + 2) + i % width + 1) as usize]).collect();
        copy_between(cx, (source, part(source)), (compressed, region))?;
        same(&format!("the blocks of mip {}", region.mip), &cx.read_texture(compressed, region)?, &wanted)?;
        cx.write_texture(back, back.mip(0), &[[0_u32; 4]; 16])?;
        copy_between(cx, (compressed, region), (back, part(back)))?;
        same(&format!("the texels from mip {}", region.mip), &cx.read_texture(back, part(back))?, &wanted)?;
    }
    Ok(())
}

cases![
    a_view_with_other_channels_reads_and_writes_the_same_bytes,
    a_view_of_blocks_has_a_texel_for_each,
    a_copy_between_formats_of_one_size_moves_bytes_unchanged,
    a_copy_turns_texels_into_blocks_and_back,
];
