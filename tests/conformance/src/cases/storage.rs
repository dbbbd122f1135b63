//! Storage textures: coherence, atomics, and formats that can only be written.

use super::prelude::*;
use super::sampling::load_integer;
use crate::shaders;

pub(super) fn storage(format: Format, width: u32, height: u32) -> TextureDesc<'static> {
    TextureDesc::new(format, width, height).usage(TextureUsage::SAMPLED | TextureUsage::STORAGE)
}

/// Runs a shader that takes one storage view, on 8×8 texels.
pub(super) unsafe fn paint(cx: &Context<'_>, entry: &str, texture: Texture, view: ViewDesc) -> Verdict {
    let (pipeline, view) = (cx.compute_pipeline(entry)?, cx.view(&view.usage(TextureUsage::STORAGE))?);
    cx.run(|list| list.compute(pipeline, &Args::new().with(view.storage), [1; 3], texture))
}

/// Runs a shader that takes a storage texture and then a span of words, and gives those.
unsafe fn run(
    cx: &Context<'_>,
    pipeline: PipelineId,
    texture: Texture,
    words: usize,
    groups: [u32; 3],
) -> Verdict<Vec<u32>> {
    let (view, target) = (cx.view(&texture.view().usage(TextureUsage::STORAGE))?, cx.buffer(&vec![0_u32; words])?);
    let args = Args::new().with(view.storage).span(target.write_address, words);
    cx.run(|list| {
        list.next(COMPUTE, &[(texture.into(), State::Storage), (target.into(), State::Storage)]);
        list.dispatch(pipeline, &args, groups);
    })?;
    cx.read(target, words)
}

unsafe fn the_last_workgroup_sees_the_texels_that_the_others_released(cx: &Context<'_>) -> Verdict {
    if !cx.device.format_support(Format::R32Uint).usage.contains(TextureUsage::STORAGE) {
        return Err(Stop::Lacks("R32Uint as storage that is read".into()));
    }
    let parts = cx.texture_with(&storage(Format::R32Uint, 128, 128), &vec![0_u32; 128 * 128])?;
    let tally = run(cx, cx.compute_pipeline("gatherTiles")?, parts, 2, [16, 16, 1])?;
    same("the count and the sum", &tally, &[256, (0..128 * 128).sum()])
}

/// A row of texels in a format that has atomics.
unsafe fn atomic_row<T: bytemuck::Pod>(cx: &Context<'_>, format: Format, texels: &[T]) -> Verdict<Texture> {
    cx.needs(format.required_features())?;
    if !cx.device.format_support(format).atomics {
        return Err(Stop::Lacks(format!("atomics on {format:?}")));
    }
    cx.texture_with(&storage(format, texels.len() as u32, 1), texels)
}

unsafe fn atomics_on_a_texel_lose_no_update_and_do_nothing_outside(cx: &Context<'_>) -> Verdict {
    let row = atomic_row(cx, Format::R32Uint, &[0_u32, 100_000, u32::MAX, 0, 0xff, 0x100, 0, 7, 1000])?;
    let results = run(cx, cx.compute_pipeline("texelAtomics")?, row, 4, [4, 1, 1])?;
    let (sum, squares) = ((0..256).sum(), (0..256).fold(0, |all, id| all ^ (id * id)));
    same("the tickets, the first to exchange and to compare, and what lay outside", &results, &[sum, 1, 1, 0])?;
    let wanted = [256, 100_000 - sum, 0x7fff_ff80, 0x8000_007f, 0xe0, 0x11f, squares, 9, 5];
    same("the texels", &cx.read_texture(row, row.mip(0))?, &wanted)
}

unsafe fn atomics_on_a_signed_texel_compare_with_its_sign(cx: &Context<'_>) -> Verdict {
    let row = atomic_row(cx, Format::R32Sint, &[5, -500, -7])?;
    same("a plain read", &run(cx, cx.compute_pipeline("signedAtomics")?, row, 1, [4, 1, 1])?, &[-7_i32 as u32])?;
    same("the texels", &cx.read_texture(row, row.mip(0))?, &[-100, 155, -7])
}

unsafe fn atomics_on_a_wide_texel_change_both_words_at_once(cx: &Context<'_>) -> Verdict {
    let row = atomic_row(cx, Format::R64Uint, &[0_u64, 0, (7 << 32) - 1, 0])?;
    let pipeline = cx.compute_pipeline_of(&shaders::WIDE, "wideAtomics")?;
    same("what lay outside", &run(cx, pipeline, row, 1, [4, 1, 1])?, &[0])?;
    let nearest = (0..256_u64).map(|id| (id * 37 % 256) << 32 | id).fold(0, u64::max);
    same("the texels", &cx.read_texture(row, row.mip(0))?, &[nearest, 256 * 0xffff_ffff, (7 << 32) - 1, 7 << 32])?;
    same("the first texel, sampled", &load_integer(cx, &row.view())?[..2], &cast(&[nearest]))
}

unsafe fn a_format_that_shaders_may_not_read_is_still_written(cx: &Context<'_>) -> Verdict {
    // Each has the bits of a full red, green, blue and alpha. Some GPUs read none of them as storage.
    let formats = [
        (Format::Rgba8Unorm, [0xff, 0xff << 8, 0xff << 16, 0xff << 24]),
        (Format::Bgra8Unorm, [0xff << 16, 0xff << 8, 0xff, 0xff << 24]),
        (Format::Rgb10a2Unorm, [0x3ff, 0x3ff << 10, 0x3ff << 20, 3 << 30]),
        (Format::Rg11b10Ufloat, [15 << 6, 15 << 17, 15 << 27, 0]),
    ];
    cx.needs_format(&storage(Format::Rgba8Unorm, 8, 8))?;
    for (format, [r, g, b, a]) in formats.into_iter().filter(|it| cx.device.format_support(it.0).write_only) {
        let texture = cx.texture(&storage(format, 8, 8))?;
        paint(cx, "paintWriteOnly", texture, texture.view())?;
        let wanted: Vec<u32> = (0..64).map(|i| r * (i & 1) + g * (i / 8 % 2) + b * (i / 2 % 2) + a).collect();
        same(&format!("{format:?}"), &cx.read_texture(texture, texture.mip(0))?, &wanted)?;
    }
    Ok(())
}

cases![
    the_last_workgroup_sees_the_texels_that_the_others_released,
    atomics_on_a_texel_lose_no_update_and_do_nothing_outside,
    atomics_on_a_signed_texel_compare_with_its_sign,
    atomics_on_a_wide_texel_change_both_words_at_once,
    a_format_that_shaders_may_not_read_is_still_written,
];
