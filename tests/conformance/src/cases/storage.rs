//! Storage textures: coherence, atomics, and formats that can only be written.

use super::prelude::*;

fn storage(format: Format, width: u32, height: u32) -> TextureDesc<'static> {
    TextureDesc::new(format, width, height).usage(TextureUsage::SAMPLED | TextureUsage::STORAGE)
}

unsafe fn handle(cx: &Context<'_>, texture: Texture) -> Verdict<u64> {
    Ok(cx.view(&texture.view().usage(TextureUsage::STORAGE))?.storage)
}

/// Runs a shader that takes a storage texture and then a span of words, and gives those.
unsafe fn run(cx: &Context<'_>, entry: &str, texture: Texture, words: usize, groups: [u32; 3]) -> Verdict<Vec<u32>> {
    let (pipeline, target) = (cx.compute_pipeline(entry)?, cx.buffer(&vec![0_u32; words])?);
    let args = Args::new().with(handle(cx, texture)?).span(target.write_address, words);
    cx.run(|list| {
        list.next(COMPUTE, &[(texture.into(), State::Storage), (target.into(), State::Storage)]);
        list.dispatch(pipeline, &args, groups);
    })?;
    cx.read(target, words)
}

unsafe fn the_last_workgroup_sees_the_texels_that_the_others_released(cx: &Context<'_>) -> Verdict {
    let parts = cx.texture_with(&storage(Format::R32Uint, 128, 128), &vec![0_u32; 128 * 128])?;
    same("the count and the sum", &run(cx, "gatherTiles", parts, 2, [16, 16, 1])?, &[256, (0..128 * 128).sum()])
}

cases![the_last_workgroup_sees_the_texels_that_the_others_released];
